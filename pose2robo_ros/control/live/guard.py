"""Check each of a follower's plans for collisions and effort, before it is sent.

Every plan ends at rest, so the robot always has a checked way to stop. A plan that fails is
dropped, and the robot goes on along the one before.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ..drive.transition_planner import LIVE_CLEARANCE, Pair

CollisionTest = Callable[[Trajectory, float], Pair | None]
"""Names two links that come within a clearance (m) on a move, if any do."""

_MAX_USAGE = 0.95  # of a constraint at a plan's points, so that it holds between them too
_AIMED_USAGE = 0.85
_MAX_GROWTH = 1.03  # of the effort scale, from one plan to the next
_MAX_CUT = 0.5
_MIN_EFFORT_SCALE = 1e-3
_MIN_REACH_SHARE = 1 / 16
_REACH_GROWTH = 1.2


class PlanGuard:
    """Checks plans, and says how the next one should differ so that it passes.

    Attributes:
        effort_scale: The part of the acceleration limits that the effort limits leave.
        reach_share: The part of its usual reach that a plan should have. It shrinks near an
            obstacle, so that the robot can come close.
        hindrance: What keeps the robot from its target; empty if nothing.
    """

    def __init__(self, limits: Limits, collision: CollisionTest) -> None:
        self.effort_scale = 1.0
        self.reach_share = 1.0
        self.hindrance = ""
        self._constraints = limits.constraints
        self._collision = collision

    def allows(self, plan: Trajectory) -> bool:
        """Check a plan, and adjust the attributes to what it shows."""
        usage, kind = self._usage(plan)
        if np.isinf(usage):
            return self._stop_short(f"the robot could not hold the pose within its {kind} limits")
        # Inertial loads are in proportion to the acceleration.
        factor = np.clip(_AIMED_USAGE / max(usage, 1e-9), _MAX_CUT, _MAX_GROWTH)
        self.effort_scale = float(np.clip(self.effort_scale * factor, _MIN_EFFORT_SCALE, 1.0))
        if usage > _MAX_USAGE:
            return False
        if pair := self._collision(plan, LIVE_CLEARANCE):
            return self._stop_short(f'"{pair[0]}" would hit "{pair[1]}"')
        self.reach_share = min(self.reach_share * _REACH_GROWTH, 1.0)
        if self.reach_share == 1:
            self.hindrance = ""
        return True

    def clear(self) -> None:
        """Forget any hindrance: the robot's plan ends at its target."""
        self.reach_share = 1.0
        self.hindrance = ""

    def _usage(self, plan: Trajectory) -> tuple[float, str]:
        """Return the largest part of any constraint that the plan uses, and that one's kind."""
        usages = [
            (float(each.demand(plan.joint_names, plan.points).usage.max(initial=0.0)), each.kind)
            for each in self._constraints
        ]
        return max(usages, default=(0.0, ""))

    def _stop_short(self, hindrance: str) -> bool:
        self.hindrance = hindrance
        self.reach_share = max(self.reach_share / 2, _MIN_REACH_SHARE)
        return False

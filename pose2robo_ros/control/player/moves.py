"""Find and check the moves that a player adds to its clips, through the one preparation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.balance.body import LeggedBody
from ...trajectory.balance.check import BalanceCheck
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.preparation.options import BALANCE
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.finding import Finding
from ..drive.transition_planner import TransitionPlanner
from .cycle import slowed_by

_NO_MOVE = 1e-3  # rad or m: the robot is in the clip's pose already, as after a pause
_SLOWINGS = (1.0, 2.0, 4.0)  # that are tried on a move in which a legged robot would tip


class Moves:
    """Lead-ins and transitions for one robot. `standing` is where the other joints are."""

    def __init__(self, preparation: Preparation) -> None:
        self.preparation = preparation
        self._routes = TransitionPlanner(preparation)

    def between(
        self, start: Array, goal: Array, limits: Limits, standing: Mapping[str, float]
    ) -> Trajectory:
        """Find a way from rest to rest, for the joints of `limits`.

        Raises:
            SafetyError: If no way passes the checks.
        """
        move = self._routes.between(start, goal, limits, standing)
        if np.abs(goal - start).max(initial=0.0) < _NO_MOVE:
            return move
        for factor in _SLOWINGS:
            slowed = slowed_by(move, factor)
            finding = self._violation(slowed, standing)
            if finding is None:
                return slowed
            problem = _in_words(finding)
            if finding.kind != BALANCE:
                break
        raise SafetyError(f"the move to the clip was not sent: {problem}")

    def problem(
        self, move: Trajectory, standing: Mapping[str, float], root: Array | None = None
    ) -> str:
        """Say why this move must not be sent. Empty if it passes every check.

        `root` is as for `Preparation.check_move`.
        """
        finding = self._violation(move, standing, root)
        return "" if finding is None else _in_words(finding)

    def legged_body(self, joint_names: Iterable[str]) -> LeggedBody | None:
        """Return the robot's body if its balance is checked and these joints include a leg's."""
        check = self.preparation.find_check(BalanceCheck)
        body = None if check is None else check.body
        return body if body is not None and body.has_leg_joint(joint_names) else None

    def _violation(
        self, move: Trajectory, standing: Mapping[str, float], root: Array | None = None
    ) -> Finding | None:
        for finding in self.preparation.check_move(move, standing, root).violations:
            # A lead-in may begin just outside a joint's range, and the gate says by how much.
            if finding.kind != "position" or finding.cause:
                return finding
        return None


def _in_words(finding: Finding) -> str:
    if finding.kind != BALANCE:
        return f"{finding.title} after {finding.time:.2f} s"
    return (
        f"the robot would lose its balance and tip {finding.direction} after {finding.time:.2f} s; "
        "stand it near the clip's first pose, or, if it hangs or a policy balances it, give "
        '`skip="balance"`'
    )

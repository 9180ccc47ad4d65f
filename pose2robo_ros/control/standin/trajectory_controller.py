"""The rules of joint_trajectory_controller: what it accepts, and how it replaces a trajectory.

Like the real one, it checks no limit, no NaN and no distance from where the robot is.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import pairwise

import numpy as np

from ...model.arrays import Array
from .controller import StandinController
from .outcome import GoalOutcome, GoalState
from .trajectory import Goal, Point, RunningTrajectory, in_order

# FollowJointTrajectory's error codes.
INVALID_GOAL = -1
PATH_TOLERANCE_VIOLATED = -4
GOAL_TOLERANCE_VIOLATED = -5

_MAX_END_SPEED = float(np.finfo(np.float32).eps)


class Distro(Enum):
    """A ROS release, whose controller is imitated. Kilted behaves as Jazzy does."""

    HUMBLE = "humble"
    JAZZY = "jazzy"
    LYRICAL = "lyrical"

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters that only this version of the controller declares."""
        if self is Distro.HUMBLE:
            return {}
        scaling = {"speed_scaling.initial_scaling_factor": 1.0}
        return scaling | ({"allow_trajectory_replacement": True} if self is Distro.LYRICAL else {})


@dataclass(frozen=True)
class Tolerances:
    """Position errors by joint, while moving and at the end; `goal_time` is in seconds.

    As in the action, 0 means unset, and in a goal -1 erases the controller's own tolerance.
    """

    path: Mapping[str, float] = field(default_factory=dict)
    goal: Mapping[str, float] = field(default_factory=dict)
    goal_time: float = 0.0


@dataclass(frozen=True)
class Rules:
    """The controller's version and parameters.

    Humble calls `interpolate_from_desired_state` `open_loop_control`.
    """

    distro: Distro = Distro.JAZZY
    interpolate_from_desired_state: bool = False
    tolerances: Tolerances = field(default_factory=Tolerances)
    allow_integration_in_goal_trajectories: bool = False


class TrajectoryController(StandinController):
    """An imitation of joint_trajectory_controller.

    `reference` is where the trajectory is in this cycle, and `speed` is the speed scaling.

    `cycle` is the nominal time between updates. From Jazzy on, the hardware is given the point
    that is due one cycle from now.
    """

    def __init__(
        self,
        joint_names: Sequence[str],
        positions: Array,
        cycle: float,
        speed: float = 1.0,
        rules: Rules | None = None,
    ) -> None:
        super().__init__(joint_names, positions)
        self.rules = rules or Rules()
        self.speed = speed
        self.reference = _at_rest(self.positions)
        self._look_ahead = 0.0 if self.rules.distro is Distro.HUMBLE else cycle
        self._last_command = self.reference  # its time is that of the cycle that wrote it
        self._trajectory: RunningTrajectory | None = None
        self._clock = 0.0  # set by each new trajectory, and then the sum of the scaled periods
        self._waiting: Goal | None = None
        self._outcome: GoalOutcome | None = None
        self._tolerances = self.rules.tolerances
        self._holding = True
        self._hold(self.positions)

    @property
    def running(self) -> RunningTrajectory | None:
        """The trajectory that it has taken up, or the hold that has replaced that."""
        return self._trajectory

    def rejection_reason(self, goal: Goal, now: float) -> str:
        """Say why the trajectory is rejected; empty if it is not."""
        count = len(self.joint_names)
        if not self.active:
            return "the controller is not active"
        if len(goal.joint_names) != count:
            return f"it names {len(goal.joint_names)} joints, not {count}"
        if not goal.points:
            return "it has no points"
        for name in goal.joint_names:
            if name not in self.joint_names:
                return f'"{name}" is not one of its joints'
        ends_moving = any(abs(speed) > _MAX_END_SPEED for speed in goal.points[-1].velocities)
        if ends_moving and self.rules.distro is not Distro.HUMBLE:
            return "its last point is not at rest"
        if goal.start is not None and goal.start + goal.points[-1].time < now:
            return "it ends in the past"
        if any(later.time <= earlier.time for earlier, later in pairwise(goal.points)):
            return "its times do not rise strictly"
        for index, point in enumerate(goal.points):
            optional = {len(point.velocities), len(point.accelerations)}
            may_integrate = self.rules.allow_integration_in_goal_trajectories
            is_integrated = may_integrate and len(point.positions) == 0
            required = point.velocities if is_integrated else point.positions
            if len(required) != count or not optional <= {0, count}:
                return f"point {index} has a field of the wrong length"
            if len(point.effort):
                return f"point {index} has efforts, and there is no effort interface"
        return ""

    def take_message(self, goal: Goal) -> None:
        """Run an acceptable trajectory from the next cycle. An action's goal stays active."""
        self._waiting = replace(
            goal, joint_names=self.joint_names, points=in_order(goal, self.joint_names)
        )
        self._holding = False

    def take_goal(self, goal: Goal, tolerances: Tolerances | None = None) -> GoalOutcome:
        """Run an acceptable trajectory as the action's goal, which pre-empts any other."""
        if self.rules.distro is Distro.HUMBLE:
            self._outcome = None  # the result of a pre-empted goal may never come
        self._end_goal(GoalState.ABORTED, INVALID_GOAL, "pre-empted by a new goal")
        self.take_message(goal)
        self._tolerances = self._merged(tolerances or Tolerances())
        self._outcome = GoalOutcome()
        return self._outcome

    def cancel(self, outcome: GoalOutcome) -> None:
        """Cancel the goal. The set-point steps to the measured position."""
        if outcome is self._outcome:
            self._end_goal(GoalState.CANCELED)
            self._hold(self.measured)

    def deactivate(self) -> None:
        super().deactivate()
        self._end_goal(GoalState.ABORTED, INVALID_GOAL, "the controller was deactivated")
        self._trajectory = None
        self._waiting = None

    def activate(self, measured: Array) -> None:
        super().activate(measured)
        self._hold(measured)

    def is_busy(self) -> bool:
        if self._waiting is not None:
            return not self._holding
        return self._trajectory is not None and self._clock < self._trajectory.end

    def update(self, now: float, period: float, measured: Array, speeds: Array) -> None:
        self.measured = measured
        is_new = self._waiting is not None
        if self._waiting is not None:
            self._take_up(self._waiting, Point(now, measured, speeds, np.zeros(len(speeds))))
        else:
            self._clock += period * self.speed
        if self._trajectory is None:
            return
        self.reference = self._trajectory.sample(self._clock)
        command = self._trajectory.sample(self._clock + self._look_ahead)
        overtime = self._clock - self._trajectory.end
        is_moving = overtime + self._look_ahead < 0
        if self._holding or self._check_tolerances(is_new, is_moving, overtime):
            self._last_command = replace(command, time=now)
            self.positions = np.asarray(command.positions)
            self.velocities = np.asarray(command.velocities) * self.speed

    def _take_up(self, goal: Goal, measured: Point) -> None:
        """Begin a trajectory in the cycle at `measured.time`."""
        now = measured.time
        old = self._trajectory
        is_running = old is not None and len(old.points) > 1 and not self._holding
        if old is not None and is_running and self.rules.distro is Distro.LYRICAL:
            goal = self._joined(old, goal, now)
        before = measured
        if self.rules.interpolate_from_desired_state:
            # The last command looked one cycle ahead, and yet counts from the time when it was
            # written. So the new trajectory skips a cycle, except on Humble.
            before = self._last_command
            if self.rules.distro is Distro.HUMBLE:
                before = replace(before, time=now)
        start = now if goal.start is None else goal.start
        self._trajectory = RunningTrajectory(goal.points, start, before, goal.stamp_ns)
        self._clock = now
        self._waiting = None

    def _joined(self, old: RunningTrajectory, goal: Goal, now: float) -> Goal:
        """Join a goal to the running trajectory, as Lyrical does.

        A past stamp counts as now, and `old` runs on until a future stamp.

        The result counts from the last cycle's place on `old`, so that one cycle is repeated.
        """
        wait = 0.0 if goal.start is None else max(goal.start - now, 0.0) * self.speed
        place = self._clock - old.start
        points = [
            replace(point, time=point.time - place)
            for point in old.points
            if place < point.time < place + wait
        ]
        if goal.points[0].time > 0:
            points.append(replace(old.sample(self._clock + wait), time=wait))
        points += [replace(point, time=point.time + wait) for point in goal.points]
        return Goal(goal.joint_names, points)

    def _check_tolerances(self, is_new: bool, is_moving: bool, overtime: float) -> bool:
        """End the goal if the tolerances say so. Returns whether the command is written."""
        tolerances = self._tolerances
        if (is_moving or is_new) and self._breaks(tolerances.path):
            self._end_goal(GoalState.ABORTED, PATH_TOLERANCE_VIOLATED, "path tolerance violated")
            self._hold(self.measured)
            return False
        if is_moving:
            return True
        if not self._breaks(tolerances.goal):
            if self._outcome is not None and self._trajectory is not None:
                self._end_goal(GoalState.SUCCEEDED)
                self._hold(np.asarray(self._trajectory.points[-1].positions))
            return True
        if 0 < tolerances.goal_time < overtime:
            self._end_goal(GoalState.ABORTED, GOAL_TOLERANCE_VIOLATED, "goal tolerance violated")
            self._hold(self.measured)
            return False
        return True

    def _breaks(self, tolerances: Mapping[str, float]) -> bool:
        if not tolerances:
            return False
        errors = np.abs(np.asarray(self.reference.positions) - self.measured)
        return any(
            0 < tolerances.get(name, 0.0) < error
            for name, error in zip(self.joint_names, errors, strict=True)
        )

    def _merged(self, given: Tolerances) -> Tolerances:
        """Lay a goal's tolerances over the controller's own. One unknown joint drops them all."""
        own = self.rules.tolerances
        if not {*given.path, *given.goal} <= set(self.joint_names):
            return own
        return Tolerances(
            {**own.path, **{name: value for name, value in given.path.items() if value}},
            {**own.goal, **{name: value for name, value in given.goal.items() if value}},
            given.goal_time or own.goal_time,
        )

    def _hold(self, positions: Array) -> None:
        self._waiting = Goal(self.joint_names, [_at_rest(positions)])
        self._holding = True

    def _end_goal(self, status: GoalState, code: int = 0, text: str = "") -> None:
        if self._outcome is not None:
            self._outcome.end(status, code, text)
        self._outcome = None


def _at_rest(positions: Array) -> Point:
    return Point(0.0, positions, np.zeros(len(positions)), np.zeros(len(positions)))

"""The stand-in's trajectory controller, with the checks and the brake that real servos need."""

from __future__ import annotations

import math

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.moves import brake
from ...trajectory.safety.splice import shifted
from ..standin import Goal, Point, Rules, Tolerances, TrajectoryController
from ..standin.trajectory import RunningTrajectory, in_order

_RANGE_SLACK = 0.005  # rad, or three ticks: a goal this far outside the range is clamped to it
_MAX_STEP = 0.1  # rad that a trajectory may be ahead of the speed limit, as after a late message
_SPEED_SLACK = 1.05
_MAX_SAG = 0.06  # rad that a loaded hobby servo may stand off its goal, and still have arrived
_FADE_SECONDS = 0.15  # the time constant with which a step of the set-point is passed on


class ServoController(TrajectoryController):
    """A trajectory controller for real servos, which checks its trajectories and can brake.

    It rejects what joint_trajectory_controller would pass on, and brakes when it is deactivated.

    Args:
        limits: Of its joints: the range and the speed that it accepts, and what it brakes with.
        positions: Where it holds at first.
        cycle: The seconds between updates.

    Attributes:
        refusal: While this is set, it cannot be activated, and rejects all with this reason.
    """

    def __init__(self, limits: Limits, positions: Array, cycle: float) -> None:
        # Under load a servo sags, so a trajectory that began at the measured state would step.
        sag = dict(zip(limits.joint_names, (_MAX_SAG * limits.per_radian).tolist(), strict=True))
        rules = Rules(interpolate_from_desired_state=True, tolerances=Tolerances(goal=sag))
        super().__init__(limits.joint_names, positions, cycle, rules=rules)
        self.limits = limits
        self.refusal = ""
        self._last = Point(0.0, self.positions, self.velocities)  # the last cycle's set-point
        self._brake: Trajectory | None = None
        self._step_left = np.zeros(len(positions))

    def update(self, now: float, period: float, measured: Array, speeds: Array) -> None:
        """Run one cycle, and note a step of a set-point at rest.

        A player that cannot see the set-point begins at the measured pose, which sags below it.
        """
        before = self.positions
        was_at_rest = not self.velocities.any()
        super().update(now, period, measured, speeds)
        if was_at_rest and not self.velocities.any():
            self._step_left = self._step_left + before - self.positions

    def command(self, now: float) -> Array:
        """Return the positions to send in the cycle at this time."""
        elapsed = max(now - self._last.time, 0.0)
        self._step_left = self._step_left * math.exp(-elapsed / _FADE_SECONDS)
        if self._brake is not None:
            self.positions = self._brake.sample(now)
            if now >= self._brake.times[-1]:
                self._brake = None
        self._last = Point(now, self.positions, self.velocities)
        return np.asarray(self.positions + self._step_left)

    def is_busy(self) -> bool:
        return self._brake is not None or super().is_busy()

    def deactivate(self) -> None:
        """Take no more trajectories, and bring the set-point to rest within the limits."""
        if self.active and self.velocities.any():
            accelerations = np.asarray(self.reference.accelerations) * self.speed**2
            state = State(self.positions, self.velocities, accelerations)
            self._brake = shifted(brake(self.joint_names, state, self.limits), self._last.time)
        super().deactivate()

    def activate(self, measured: Array) -> None:
        """Go on from the last set-point, since the measured position sags below it."""
        if not self.refusal and self._brake is None:
            super().activate(self.positions)

    def hold_at(self, positions: Array) -> None:
        """Drop the trajectory and any brake, for servos that stand at these positions."""
        super().deactivate()
        self._brake = None
        self._step_left = np.zeros(len(positions))
        self.positions = positions
        self._last = Point(self._last.time, positions, self.velocities)
        self.activate(positions)

    def rejection_reason(self, goal: Goal, now: float) -> str:
        return self.refusal or super().rejection_reason(goal, now) or self._danger(goal, now)

    def _danger(self, goal: Goal, now: float) -> str:
        if len(set(goal.joint_names)) < len(self.joint_names):
            return "it names a joint twice"
        points = in_order(goal, self.joint_names)
        fields = [values for each in points for values in (each.velocities, each.accelerations)]
        positions = np.array([each.positions for each in points])
        if not (np.isfinite(positions).all() and np.isfinite(np.concatenate(fields)).all()):
            return "it has a number that is not finite"
        if any(len(each.accelerations) and not len(each.velocities) for each in points):
            return "it has accelerations without velocities"

        # An action's goal is checked on another thread, so cycles may have run since `now`.
        before = self._last
        now = max(now, before.time)
        start = now if goal.start is None else goal.start
        times = start + np.array([each.time for each in points])
        first = np.asarray(RunningTrajectory(points, start, before).sample(now).positions)
        # A gripper that holds something is far from its set-point, and may start from either.
        present = np.clip(first, *np.sort([before.positions, self.measured], axis=0))
        is_ahead = times > now
        times = np.concatenate([[before.time, now], times[is_ahead]])
        positions = np.concatenate([[present, first], positions[is_ahead]])
        return self._range_problem(positions[1:]) or self._speed_problem(times, positions)

    def _range_problem(self, positions: Array) -> str:
        limits = self.limits
        slack = _RANGE_SLACK * limits.per_radian
        # A joint that stands outside its range may come back from there.
        lower = np.min([limits.lower, self.measured, self.positions], axis=0) - slack
        upper = np.max([limits.upper, self.measured, self.positions], axis=0) + slack
        outside = np.maximum(lower - positions, positions - upper)
        if outside.max() <= 0:
            return ""
        point, joint = np.unravel_index(outside.argmax(), outside.shape)
        return (
            f'"{self.joint_names[joint]}" would go to {positions[point, joint]:.3f}, outside its '
            f"range of {limits.lower[joint]:.3f} to {limits.upper[joint]:.3f}; play it without "
            "`urdf=`, so that it is checked against the calibrated range"
        )

    def _speed_problem(self, times: Array, positions: Array) -> str:
        limits = self.limits
        allowed = np.diff(times)[:, None] * limits.velocity * _SPEED_SLACK
        # The lead over a joint that follows at its limit: it adds up, and never falls below zero.
        gained = np.cumsum(np.abs(np.diff(positions, axis=0)) - allowed, axis=0)
        lead = gained - np.minimum(np.minimum.accumulate(gained, axis=0), 0.0)
        too_fast = np.flatnonzero((lead > _MAX_STEP * limits.per_radian).any(axis=0))
        if not len(too_fast):
            return ""
        joint = too_fast[0]
        return (
            f'"{self.joint_names[joint]}" would jump, or move faster than its limit of '
            f"{limits.velocity[joint]:.3g} a second; begin where it stands, and give it more time"
        )

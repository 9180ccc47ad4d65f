"""Chase a live target within all four limits, on a curve that always ends at rest.

Ruckig plans to a resting goal just beyond where each joint could stop. Its positions, sampled
every `STEP`, are the control points of a cubic B-spline. That spline's position, velocity,
acceleration and jerk are averages of ruckig's, so it keeps every limit between the points too,
and a controller's quintics reproduce it exactly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import needs
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.moves import GENTLE, firm
from .target import Target

STEP = 0.01
LONGEST_STOP = 2.0  # seconds; a joint is kept slow enough for this, so that trajectories are short
REACH = 0.06  # a trajectory ends within this many seconds at full speed of the shortest stop
_KEPT_LAG = 0.02  # s: predicting all of the lag away only adds overshoot
_HEADROOM = 0.995  # for times rounded to nanoseconds
_PAST_STEPS = 4  # control points that are kept before a new plan
_FORESIGHT_STEP = 0.1  # s between the points of a way that is only looked at
_SAME_GOAL = 1e-9  # rad
_ROUNDING = 1e-10  # rad that a plan may pass a limit by
_SAME_STEP = 1e-6  # of a step, for times that differ only by rounding


class _Pace:
    """The limits that ruckig plans within."""

    def __init__(self, velocity: Array, acceleration: Array, jerk: Array) -> None:
        self.acceleration = acceleration * _HEADROOM
        # A ramp of acceleration that is shorter than a step would be lost between the samples.
        self.jerk = np.minimum(jerk * _HEADROOM, self.acceleration / STEP)
        # A stop takes at most v / a + a / j. Each term gets half of LONGEST_STOP.
        stoppable = np.minimum(self.acceleration, self.jerk * LONGEST_STOP / 2) * LONGEST_STOP / 2
        self.velocity = np.minimum(velocity * _HEADROOM, stoppable)

    def lead(self, velocities: Array, seconds: float) -> Array:
        """How far a joint at these velocities gets if it goes on for `seconds` and then stops."""
        # A target that outruns the joint leaves it behind anyway: aim at it, not ahead of it.
        # So the speed that counts falls from the limit to 0 as the target's rises to twice that.
        speeds = np.abs(velocities)
        speeds = np.maximum(np.minimum(speeds, 2 * self.velocity - speeds), 0)
        # A jerk-limited stop is symmetric, so it covers half of the speed times its duration.
        ramp_seconds = np.minimum(self.acceleration / self.jerk, np.sqrt(speeds / self.jerk))
        deceleration = np.maximum(ramp_seconds * self.jerk, 1e-12)
        stop_seconds = ramp_seconds + speeds / deceleration
        return np.asarray(np.sign(velocities) * speeds * (seconds + stop_seconds / 2))


@dataclass(frozen=True, eq=False)
class _Spline:
    """Control points from step `first` on; the last one holds for ever.

    Those after `plan_step` are samples of `plan`, ruckig's trajectory from that step.
    """

    first: int
    points: Array
    plan: Any = None
    plan_step: int = -1

    @property
    def end(self) -> int:
        return self.first + len(self.points)

    def points_between(self, first: int, end: int) -> Array:
        rows = np.arange(first, end) - self.first
        return self.points.take(rows, axis=0, mode="clip")


def _first_free_step(earliest: float) -> int:
    """The step to plan from. The next control point bends the spline from two steps before it."""
    return max(math.ceil(earliest / STEP - _SAME_STEP), 0) + 1


def import_ruckig() -> Any:
    with needs("live", "following a live pose on a robot"):
        import ruckig
    return ruckig


class Follower:
    """At rest at `positions` at time 0. Holds no clock: call `follow` about every `STEP`."""

    def __init__(self, limits: Limits, positions: Array) -> None:
        self._ruckig = import_ruckig()
        self._limits = limits
        rates = [firm(limits).rate(order) for order in (1, 2, 3)]
        self._full = _Pace(*rates)
        gentle_rates = [
            np.minimum(rate / 2, most * limits.per_radian)
            for rate, most in zip(rates, GENTLE, strict=True)
        ]
        self._gentle = _Pace(*gentle_rates)
        self._planner = self._ruckig.Ruckig(len(positions))
        self._input = self._ruckig.InputParameter(len(positions))
        self._input.synchronization = self._ruckig.Synchronization.No
        self._spline = _Spline(0, np.array([positions], dtype=float))
        self._spline_before = self._spline

    def follow(self, earliest: float, target: Target, gently: bool = False) -> Trajectory | None:
        """Head for the target, but for its NaN joints. None if the last trajectory still stands.

        The result leaves the last one at `earliest` or a little later, and ends at rest.
        """
        step = _first_free_step(earliest)
        pace = self._gentle if gently else self._full
        ahead = step * STEP - target.time - _KEPT_LAG
        goal = target.positions + pace.lead(target.velocities, ahead)
        goal = np.clip(goal, self._limits.lower, self._limits.upper)
        last_goal = self._spline.points[-1]
        goal = np.where(np.isnan(goal), last_goal, goal)
        if step <= self._spline.plan_step or np.abs(goal - last_goal).max() < _SAME_GOAL:
            return None
        stop = self._stop_from(step, pace)
        if stop is None:
            return None
        nearest = np.array(stop.at_time(stop.duration)[0])
        reach = pace.velocity * REACH
        goal = np.clip(goal, nearest - reach, nearest + reach)
        goal = np.clip(goal, *self._bounds(step))
        self._input.control_interface = self._ruckig.ControlInterface.Position
        self._input.target_position = goal.tolist()
        return self._trajectory(step - 1) if self._adopt(self._calculate(), step) else None

    def stop(self, earliest: float) -> Trajectory | None:
        """The shortest stop, from `earliest` or a little later. None if the last one stands."""
        step = max(_first_free_step(earliest), self._spline.plan_step + 1)
        if step >= self._spline.end:
            return None  # at rest by then
        plan = self._stop_from(step, self._full)
        return self._trajectory(step - 1) if self._adopt(plan, step) else None

    def foresee_approach(self, goal: Array) -> Trajectory | None:
        """The way that a gentle `follow` would take from rest, if the target stayed at `goal`.

        It is for looking at, not for sending. None if the robot is there, or there is no plan.
        """
        here = self._spline.points[-1]
        goal = np.clip(goal, self._limits.lower, self._limits.upper)
        self._stop_from(self._spline.end, self._gentle)
        self._input.control_interface = self._ruckig.ControlInterface.Position
        self._input.target_position = np.where(np.isnan(goal), here, goal).tolist()
        plan = self._calculate()
        if plan is None or plan.duration < STEP:
            return None
        times = np.linspace(0.0, plan.duration, math.ceil(plan.duration / _FORESIGHT_STEP) + 1)
        states = np.array([plan.at_time(time) for time in times.tolist()])
        return Trajectory.through(self._limits.joint_names, times, states.swapaxes(0, 1))

    def withdraw(self) -> None:
        """The last trajectory was not sent, so the robot is still on the one before."""
        self._spline = self._spline_before

    def _bounds(self, step: int) -> tuple[Array, Array]:
        """A joint that began outside its limits may come in, but go no further out."""
        (here,) = self._spline.points_between(step, step + 1)
        return np.minimum(self._limits.lower, here), np.maximum(self._limits.upper, here)

    def _stop_from(self, step: int, pace: _Pace) -> Any:
        """Ruckig's shortest stop from this step, or None. Its input is left at that state."""
        spline = self._spline
        elapsed = (step - spline.plan_step) * STEP
        if spline.plan is not None and elapsed < spline.plan.duration:
            position, velocity, acceleration = spline.plan.at_time(elapsed)
        else:
            position = spline.points[-1].tolist()
            velocity = acceleration = [0.0] * len(position)
        self._input.current_position = self._input.target_position = position
        self._input.current_velocity = velocity
        self._input.current_acceleration = acceleration
        self._input.max_velocity = pace.velocity.tolist()
        self._input.max_acceleration = pace.acceleration.tolist()
        self._input.max_jerk = pace.jerk.tolist()
        self._input.control_interface = self._ruckig.ControlInterface.Velocity
        return self._calculate()

    def _calculate(self) -> Any:
        plan = self._ruckig.Trajectory(len(self._limits.joint_names))
        try:
            result = self._planner.calculate(self._input, plan)
        except Exception:  # its error's base class differs between releases
            return None
        return plan if result == self._ruckig.Result.Working else None

    def _adopt(self, plan: Any, step: int) -> bool:
        """Refusing a plan is always safe, since the one before ends at rest within the limits."""
        self._spline_before = self._spline
        if plan is None or not plan.duration < 4 * LONGEST_STOP:
            return False
        times = np.minimum(np.arange(1, plan.duration / STEP + 1) * STEP, plan.duration)
        points = np.array([plan.at_time(time)[0] for time in times.tolist()])
        points = points.reshape(len(times), len(self._limits.joint_names))
        inside = np.clip(points, *self._bounds(step))
        if not (np.abs(points - inside) < _ROUNDING).all():
            return False
        first = step - _PAST_STEPS
        past = self._spline.points_between(first, step + 1)
        self._spline = _Spline(first, np.concatenate([past, inside]), plan, step)
        return True

    def _trajectory(self, first: int) -> Trajectory:
        """The spline's states at its knots, from this step until it is at rest.

        At a knot with control points p, q, r, a uniform cubic B-spline has the position
        (p + 4 q + r) / 6, the velocity (r - p) / (2 STEP), and the acceleration
        (p - 2 q + r) / STEP^2.
        """
        last = max(self._spline.end, first + 1)
        points = self._spline.points_between(first - 1, last + 2)
        steps = np.diff(points, axis=0)
        bends = np.diff(steps, axis=0)
        return Trajectory(
            self._limits.joint_names,
            np.arange(first, last + 1) * STEP,
            points[1:-1] + bends / 6,
            (steps[1:] + steps[:-1]) / (2 * STEP),
            bends / STEP**2,
        )

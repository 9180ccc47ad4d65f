"""Chase a live target within all four limits, on a curve that always ends at rest.

Ruckig plans to a resting goal just beyond where each joint could stop. That is time-optimal, so it
would chatter around a target that moves smoothly. A joint that is near such a target follows a
linear tracker instead, for the first steps of the plan, and ruckig only adds the stop.

The plan's positions, sampled every `STEP`, are the control points of a cubic B-spline. That
spline's position, velocity, acceleration and jerk are averages of the plan's, so it keeps every
limit between the points too, and a controller's quintics reproduce it exactly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import needs
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.moves import GENTLE, firm
from .pace import LONGEST_STOP, STEP, Pace
from .target import Target

REACH = 0.06  # a trajectory ends within this many seconds at full speed of the shortest stop
_TRACKED_SHARE = 2 / 3  # of a plan's reach in time, so that it has room to stop
_MOVING_FOR = 0.15  # s that a target counts as moving after it had a velocity, as at a reversal
_KEPT_LAG = 0.02  # s: predicting all of the lag away only adds overshoot
_PAST_STEPS = 4  # control points that are kept before a new plan
_FORESIGHT_STEP = 0.1  # s between the points of a way that is only looked at
_SAME_GOAL = 1e-9  # rad
_ROUNDING = 1e-10  # rad that a plan may pass a limit by
_SAME_STEP = 1e-6  # of a step, for times that differ only by rounding


@dataclass(frozen=True, eq=False)
class _Plan:
    """A way to rest. `head` is (steps + 1, 3, joints), and ruckig's `tail` continues it."""

    head: Array
    tail: Any

    def state(self, step: int) -> Array | None:
        """Return (3, joints) at this step from the plan's start, or None once it is at rest."""
        if step < len(self.head):
            return np.asarray(self.head[step])
        elapsed = (step - len(self.head) + 1) * STEP
        return np.array(self.tail.at_time(elapsed)) if elapsed < self.tail.duration else None

    def positions(self) -> Array:
        """Return the positions at every step after the first state."""
        duration = self.tail.duration
        times = np.minimum(np.arange(1, duration / STEP + 1) * STEP, duration)
        rows = [self.tail.at_time(time)[0] for time in times.tolist()]
        return np.concatenate([self.head[1:, 0], np.reshape(rows, (-1, self.head.shape[2]))])

    @property
    def end(self) -> Array:
        """The pose in which it comes to rest."""
        return np.array(self.tail.at_time(self.tail.duration)[0])


@dataclass(frozen=True, eq=False)
class _Spline:
    """Control points from step `first` on; the last one holds for ever.

    Those after `plan_step` are samples of `plan`, which begins at that step.
    """

    first: int
    points: Array
    plan: _Plan | None = None
    plan_step: int = -1

    @property
    def end(self) -> int:
        return self.first + len(self.points)

    def points_between(self, first: int, end: int) -> Array:
        rows = np.arange(first, end) - self.first
        return self.points.take(rows, axis=0, mode="clip")

    def state(self, step: int) -> Array:
        moving = None if self.plan is None else self.plan.state(step - self.plan_step)
        return State.at_rest(self.points[-1]).rows if moving is None else moving


def _first_free_step(earliest: float) -> int:
    """Return the step to plan from. A control point bends the spline from two steps before it."""
    return max(math.ceil(earliest / STEP - _SAME_STEP), 0) + 1


def _extrapolated(target: Target, seconds: float, joints: Array) -> Array:
    """Return the target's state (3, joints) this much later. It is NaN but for these joints."""
    assert target.trend is not None
    velocity, acceleration = target.trend
    position = target.positions + velocity * seconds + acceleration * seconds**2 / 2
    return np.where(joints, [position, velocity + acceleration * seconds, acceleration], np.nan)


def import_ruckig() -> Any:
    """Import ruckig, or raise the error that names the extra to install."""
    with needs("live", "following a live pose on a robot"):
        import ruckig
    return ruckig


class Follower:
    """Plans a robot's way to a live target. It is at rest at `positions` at path time 0.

    It holds no clock: call `follow` about every `STEP`.

    Attributes:
        effort_scale: The part of the acceleration limits to use. Speeds scale with its root.
    """

    def __init__(self, limits: Limits, positions: Array) -> None:
        self.effort_scale = 1.0
        self._ruckig = import_ruckig()
        self._limits = limits
        self._full_rates = [firm(limits).rate(order) for order in (1, 2, 3)]
        self._gentle_rates = [
            np.minimum(rate / 2, most * limits.per_radian)
            for rate, most in zip(self._full_rates, GENTLE, strict=True)
        ]
        self._planner = self._ruckig.Ruckig(len(positions))
        self._input = self._ruckig.InputParameter(len(positions))
        self._input.synchronization = self._ruckig.Synchronization.No
        self._spline = _Spline(0, np.array([positions], dtype=float))
        self._spline_before = self._spline
        self._target_moved_at = np.full(len(positions), -np.inf)

    def follow(
        self, earliest: float, target: Target, gently: bool = False, reach: float = REACH
    ) -> Trajectory | None:
        """Plan towards the target. Joints that are NaN in it keep their goal.

        Args:
            earliest: The result leaves the last trajectory at this path time, or a little later.
            gently: Use at most half of each limit.
            reach: How far it may end beyond the shortest stop, in seconds at full speed.

        Returns:
            A trajectory that ends at rest, or None if the last one still stands.
        """
        step = _first_free_step(earliest)
        pace = self._pace(gently)
        ahead = step * STEP - target.time - _KEPT_LAG
        goal = target.positions + pace.lead(target.velocities, ahead + max(reach - REACH, 0.0))
        goal = np.clip(goal, self._limits.lower, self._limits.upper)
        last_goal = self._spline.points[-1]
        goal = np.where(np.isnan(goal), last_goal, goal)
        self._target_moved_at[np.abs(target.velocities) > 0] = earliest
        if step <= self._spline.plan_step or np.abs(goal - last_goal).max() < _SAME_GOAL:
            return None
        start = self._spline.state(step)[None]
        stop = self._plan(start, pace)
        if stop is None:
            return None
        distance = pace.velocity * reach
        lower, upper = np.clip([stop.end - distance, stop.end + distance], *self._bounds(step))
        goal = np.clip(goal, lower, upper)
        quickest = self._plan(start, pace, goal)
        if quickest is not None and target.trend is not None:
            is_moving = earliest < self._target_moved_at + _MOVING_FOR
            aim = _extrapolated(target, ahead, is_moving)
            steps = math.ceil(_TRACKED_SHARE * reach / STEP - _SAME_STEP)
            if self._adopt(self._smoothed(quickest, aim, steps, pace, (lower, upper)), step):
                return self._trajectory(step - 1)
        return self._trajectory(step - 1) if self._adopt(quickest, step) else None

    def stop(self, earliest: float) -> Trajectory | None:
        """Plan the shortest stop, from about `earliest`. None if the last trajectory stands."""
        step = max(_first_free_step(earliest), self._spline.plan_step + 1)
        if step >= self._spline.end:
            return None  # at rest by then
        plan = self._plan(self._spline.state(step)[None], self._pace(gently=False))
        return self._trajectory(step - 1) if self._adopt(plan, step) else None

    def foresee_approach(self, goal: Array) -> Trajectory | None:
        """Return the way that a gentle `follow` would take from rest to a target at `goal`.

        It is for checking, not for sending. None if the robot is there, or there is no plan.
        """
        here = self._spline.points[-1]
        goal = np.clip(goal, self._limits.lower, self._limits.upper)
        goal = np.where(np.isnan(goal), here, goal)
        plan = self._plan(State.at_rest(here).rows[None], self._pace(gently=True), goal)
        if plan is None or plan.tail.duration < STEP:
            return None
        duration = plan.tail.duration
        times = np.linspace(0.0, duration, math.ceil(duration / _FORESIGHT_STEP) + 1)
        states = np.array([plan.tail.at_time(time) for time in times.tolist()])
        return Trajectory.through(self._limits.joint_names, times, states.swapaxes(0, 1))

    def withdraw(self) -> None:
        """Forget the last trajectory: it was not sent, so the robot is still on the one before."""
        self._spline = self._spline_before

    def _pace(self, gently: bool) -> Pace:
        velocity, acceleration, jerk = self._gentle_rates if gently else self._full_rates
        return Pace(velocity * math.sqrt(self.effort_scale), acceleration * self.effort_scale, jerk)

    def _bounds(self, step: int) -> tuple[Array, Array]:
        """Return the position limits. A joint that began outside may come in, but not go out."""
        (here,) = self._spline.points_between(step, step + 1)
        return np.minimum(self._limits.lower, here), np.maximum(self._limits.upper, here)

    def _smoothed(
        self, quickest: _Plan, aim: Array, steps: int, pace: Pace, bounds: tuple[Array, Array]
    ) -> _Plan | None:
        """Let the linear tracker take each joint that it can, and leave the others on `quickest`.

        Args:
            aim: (3, joints), the target's state at the plan's start; NaN where it is not to be
                tracked.
            steps: The number of steps for which it is tracked.
            bounds: The poses between which the plan must end.
        """
        tracked, is_smooth = pace.track(quickest.head[0], aim, steps)
        if not is_smooth.any():
            return None
        at_goal = State.at_rest(quickest.end).rows
        states = [quickest.state(step) for step in range(steps + 1)]
        head = np.array([at_goal if state is None else state for state in states])
        stop = self._plan(np.where(is_smooth, tracked, head), pace)
        if stop is None:
            return None
        is_smooth &= (bounds[0] <= stop.end) & (stop.end <= bounds[1])
        goal = np.where(is_smooth, np.nan, quickest.end)
        return self._plan(np.where(is_smooth, tracked, head), pace, goal)

    def _plan(self, head: Array, pace: Pace, goal: Array | None = None) -> _Plan | None:
        """Continue `head` to rest at `goal`. A joint with no goal, or NaN, stops where it can."""
        position, velocity, acceleration = head[-1]
        goal = np.full(len(position), np.nan) if goal is None else goal
        stops = np.isnan(goal)
        interfaces = self._ruckig.ControlInterface
        self._input.per_dof_control_interface = [
            interfaces.Velocity if each else interfaces.Position for each in stops.tolist()
        ]
        self._input.current_position = position.tolist()
        self._input.current_velocity = velocity.tolist()
        self._input.current_acceleration = acceleration.tolist()
        self._input.target_position = np.where(stops, position, goal).tolist()
        self._input.max_velocity = pace.velocity.tolist()
        self._input.max_acceleration = pace.acceleration.tolist()
        self._input.max_jerk = pace.jerk.tolist()
        tail = self._ruckig.Trajectory(len(position))
        try:
            result = self._planner.calculate(self._input, tail)
        except Exception:  # its error's base class differs between releases
            return None
        return _Plan(head, tail) if result == self._ruckig.Result.Working else None

    def _adopt(self, plan: _Plan | None, step: int) -> bool:
        """Make a plan the spline's future, unless it leaves the position limits.

        Refusing a plan is always safe, since the one before ends at rest within the limits.
        """
        self._spline_before = self._spline
        if plan is None or not plan.tail.duration < 4 * LONGEST_STOP:
            return False
        points = plan.positions()
        inside = np.clip(points, *self._bounds(step))
        if not (np.abs(points - inside) < _ROUNDING).all():
            return False
        first = step - _PAST_STEPS
        past = self._spline.points_between(first, step + 1)
        self._spline = _Spline(first, np.concatenate([past, inside]), plan, step)
        return True

    def _trajectory(self, first: int) -> Trajectory:
        """Return the spline's states at its knots, from this step until it is at rest.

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

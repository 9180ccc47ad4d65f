"""Estimate how far along its command the robot is, from its joint states alone.

This is needed where the controller does not report its speed scaling. A teach pendant may then
slow the robot, and only the joints show it.

For a measured pose q and the command c(t), the estimate is the time t that minimises

    |q - c(t)|^2 + (w (t - e))^2

where e is the last estimate, moved on at the last known speed. The second term decides where the
command is slower than w, as in a hold, in which the joints say nothing of the time. A grid finds
the right valley, and one Gauss-Newton step the bottom of it. The speed is the slope of these
estimates over the last 0.3 s in which the robot moved.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from .measured import Measured
from .path_clock import PathClock

NOTICEABLE = 0.002  # rad
_BEHIND, _AHEAD, _GRID = 0.1, 0.3, 0.02  # s: the search, around the expected time
_MAX_SLIP = 0.25  # s that the estimate may fall back
_PRIOR_WEIGHT = 0.02  # rad/s: w in the module's formula
_START_SECONDS = 2.0  # that a slowed robot may take to move noticeably
_STALL_SECONDS = 0.2  # that it may then take to move again
_SPEED_SECONDS = 0.3
_SPEED_DOUBT = 0.8  # the robot is expected to keep at least this part of its estimated speed
_UPDATE_SECONDS = 0.005
_LATE_SECONDS = 0.15  # a joint that was measured this long before the others is left out


class Progress:
    """An estimate of the robot's path time and speed scaling.

    Attributes:
        time: The path time that the robot was at, at the node time `at`.
        speed: The robot's speed scaling, as seen.
        due: Where it would be at least, had it kept that speed since it last moved.
    """

    def __init__(self, limits: Limits, clock: PathClock, position: Array) -> None:
        self._limits = limits
        self.at = self._moved_at = clock.at
        self.time = self.due = self._furthest = self._moved_time = clock.time
        self.speed = clock.speed
        self.has_started = False
        self._moved_position = position
        self._speed_mark = (clock.at, clock.time)

    @property
    def advancing(self) -> bool:
        """Whether the robot has lately moved along its path."""
        return self.has_started and self.at - self._moved_at < _STALL_SECONDS

    def update(self, command: Trajectory, latest: float, measured: Measured, used: Array) -> None:
        """Match the `used` joints (a mask) to the command, up to the path time `latest`."""
        when = float(measured.times.max())
        if when < self.at + _UPDATE_SECONDS:
            return
        ages = when - measured.times  # joints of several publishers are not measured together
        weights = (used & (ages < _LATE_SECONDS)) / self._limits.per_radian
        expected = min(self.time + self.speed * (when - self.at), latest)
        position = measured.positions + measured.velocities * np.minimum(ages, _LATE_SECONDS)
        self.time, position = self._match(command, position, weights, expected, latest)
        self.at = when
        self._furthest = max(self._furthest, self.time)
        self._note_movement(position, weights)

        patience = _STALL_SECONDS if self.has_started else _START_SECONDS
        overdue = max(when - self._moved_at - patience, 0.0)
        self.due = self._moved_time + _SPEED_DOUBT * self.speed * overdue

    def _match(
        self, command: Trajectory, position: Array, weights: Array, expected: float, latest: float
    ) -> tuple[float, Array]:
        """Return the path time that fits best, and the position unwrapped to the command."""
        earliest = min(self._furthest - _MAX_SLIP, latest)
        grid = expected + np.arange(-_BEHIND, _AHEAD, _GRID)
        times = np.clip(grid, earliest, latest)
        commanded, velocities, _ = command.states(times)
        position = nearest_turn(position, commanded[0], self._limits.continuous)
        misses = (position - commanded) * weights
        costs = (misses**2).sum(axis=1) + (_PRIOR_WEIGHT * (times - expected)) ** 2
        best = int(costs.argmin())

        slope = velocities[best] * weights
        gradient = slope @ misses[best] + _PRIOR_WEIGHT**2 * (expected - times[best])
        step = np.clip(gradient / (slope @ slope + _PRIOR_WEIGHT**2), -_GRID, _GRID)
        return float(np.clip(times[best] + step, earliest, latest)), position

    def _note_movement(self, position: Array, weights: Array) -> None:
        distance = (np.abs(position - self._moved_position) * weights).max()
        if self.time <= self._moved_time or distance < NOTICEABLE:
            return
        self._moved_at = self.at
        self._moved_time = self.time
        self._moved_position = position
        marked_at, marked_time = self._speed_mark
        if not self.has_started:
            self.has_started = True
            self._speed_mark = (self.at, self.time)
        elif self.at - marked_at >= _SPEED_SECONDS:
            self.speed = float(np.clip((self.time - marked_time) / (self.at - marked_at), 0.02, 1))
            self._speed_mark = (self.at, self.time)

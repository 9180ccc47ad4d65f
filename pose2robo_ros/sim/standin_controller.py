"""What joint_trajectory_controller accepts, and the curve that it runs.

This shares no code with the sender on purpose: it must be able to disagree.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays import Array

_MOST_END_SPEED = float(np.finfo(np.float32).eps)
# By the number of fields at each end of a span: end conditions to coefficients, in unit time.
_HERMITE = {
    fields: np.linalg.inv(
        [
            [np.polyval(np.polyder(power, order), end) for power in np.eye(2 * fields)[::-1]]
            for end in (0.0, 1.0)
            for order in range(fields)
        ]
    )
    for fields in (1, 2, 3)
}


@dataclass(frozen=True)
class Point:
    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


@dataclass(frozen=True)
class Goal:
    """`start` is None for a stamp of zero."""

    joint_names: Sequence[str]
    points: Sequence[Point]
    start: float | None = None


class TrajectoryController:
    """Like the real one, it checks no limit, no NaN and no distance from where the robot is."""

    def __init__(self, joint_names: Sequence[str], positions: Array, speed: float = 1.0) -> None:
        self.joint_names, self._speed = tuple(joint_names), speed
        self._held = np.array(positions, dtype=float)
        self._points: list[Point] = []
        self._times: list[float] = []
        self._order: list[int] = []
        self._began = self._start = 0.0

    def objection(self, goal: Goal, now: float) -> str:
        """Why the goal is rejected; empty if it is not."""
        if len(goal.joint_names) != len(self.joint_names):
            return f"it names {len(goal.joint_names)} joints, not {len(self.joint_names)}"
        if not goal.points:
            return "it has no points"
        for name in goal.joint_names:
            if name not in self.joint_names:
                return f'"{name}" is not one of its joints'
        if any(abs(speed) > _MOST_END_SPEED for speed in goal.points[-1].velocities):
            return "its last point is not at rest"
        if goal.start is not None and goal.start + goal.points[-1].time < now:
            return "it ends in the past"
        if any(later.time <= earlier.time for earlier, later in pairwise(goal.points)):
            return "its times do not rise strictly"
        count = len(self.joint_names)
        for index, point in enumerate(goal.points):
            optional = {len(point.velocities), len(point.accelerations)}
            if len(point.positions) != count or not optional <= {0, count}:
                return f"point {index} has a field of the wrong length"
            if len(point.effort):
                return f"point {index} has efforts, and there is no effort interface"
        return ""

    def start(self, goal: Goal, now: float, positions: Array, velocities: Array) -> None:
        """Replace what is running with an accepted goal, from this measured state."""
        self._order = [self.joint_names.index(name) for name in goal.joint_names]
        self._began, self._start = now, now if goal.start is None else goal.start
        self._held = np.array(positions, dtype=float)
        self._points = list(goal.points)
        if now < self._start + goal.points[0].time:
            state = [values[self._order].tolist() for values in (positions, velocities)]
            rest = [0.0] * len(self._order)
            self._points.insert(0, Point(now - self._start, state[0], state[1], rest))
        self._times = [point.time for point in self._points]

    def is_busy(self, now: float) -> bool:
        return bool(self._times) and self._time_at(now) < self._times[-1]

    def _time_at(self, now: float) -> float:
        return self._began - self._start + max(now - self._began, 0.0) * self._speed

    def command(self, now: float) -> tuple[Array, Array]:
        """Positions and velocities, in the order of `joint_names`."""
        positions, velocities = self._held.copy(), np.zeros(len(self._held))
        if not self._points:
            return positions, velocities
        time = self._time_at(now)
        after = max(bisect_right(self._times, time), 1)
        if after == len(self._points):
            positions[self._order] = self._points[-1].positions
        else:
            position, velocity = _between(self._points[after - 1], self._points[after], time)
            positions[self._order], velocities[self._order] = position, velocity * self._speed
        return positions, velocities


def _between(first: Point, second: Point, time: float) -> tuple[Array, Array]:
    has_velocities = len(first.velocities) > 0 and len(second.velocities) > 0
    has_accelerations = len(first.accelerations) > 0 and len(second.accelerations) > 0
    if has_accelerations and not has_velocities:  # the real one has no such case, and commands 0
        return np.zeros(len(first.positions)), np.zeros(len(first.positions))
    fields, span = 1 + has_velocities + has_accelerations, second.time - first.time
    ends = [
        np.asarray(values) * span**order
        for point in (first, second)
        for order, values in enumerate(
            (point.positions, point.velocities, point.accelerations)[:fields]
        )
    ]
    coefficients = _HERMITE[fields] @ np.array(ends)
    powers = ((time - first.time) / span) ** np.arange(2 * fields)
    slope = (np.arange(1, 2 * fields) * powers[:-1]) @ coefficients[1:] / span
    return powers @ coefficients, slope

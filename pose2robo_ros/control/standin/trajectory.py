"""A trajectory message, and the curve that joint_trajectory_controller runs through its points."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...model.arrays import Array

Values: TypeAlias = "Sequence[float] | Array"


@dataclass(frozen=True)
class Point:
    """A trajectory point. `time` is in seconds from the start, and an absent field is empty."""

    time: float
    positions: Values
    velocities: Values = ()
    accelerations: Values = ()
    effort: Values = ()


@dataclass(frozen=True)
class Goal:
    """A JointTrajectory. `start` is its stamp on the stand-in's clock, and None for stamp zero.

    `stamp_ns` is the same stamp in ROS time, which `controller_state` must give back exactly.
    """

    joint_names: Sequence[str]
    points: Sequence[Point]
    start: float | None = None
    stamp_ns: int = 0


class RunningTrajectory:
    """Points in the controller's order of joints, whose times count from `start`.

    Until the first point is due it comes from `before`, the state when it was taken up.
    """

    def __init__(
        self, points: Sequence[Point], start: float, before: Point, stamp_ns: int = 0
    ) -> None:
        self.start = start
        self.stamp_ns = stamp_ns
        self._before = replace(before, time=before.time - start)
        self.points = _integrated(points, self._before)
        self._times = [point.time for point in points]

    @property
    def end(self) -> float:
        return self.start + self._times[-1]

    def sample(self, clock: float) -> Point:
        """Sample the state at this reading of the controller's clock."""
        time = clock - self.start
        following = bisect_right(self._times, time)
        if following == len(self.points):
            return _filled(self.points[-1], time)
        if following == 0:
            return _between(self._before, self.points[0], time)
        return _between(self.points[following - 1], self.points[following], time)


def in_order(goal: Goal, joint_names: Sequence[str]) -> Sequence[Point]:
    """Return the goal's points, with their values in this order of joints."""
    if tuple(goal.joint_names) == tuple(joint_names):
        return goal.points
    columns = [joint_names.index(name) for name in goal.joint_names]

    def ordered(values: Values) -> Values:
        if len(values) == 0:
            return values
        result = np.zeros(len(columns))
        result[columns] = values
        return result

    return [
        Point(each.time, *map(ordered, (each.positions, each.velocities, each.accelerations)))
        for each in goal.points
    ]


def _integrated(points: Sequence[Point], before: Point) -> list[Point]:
    """Give each point that has only velocities its positions, by the trapezoid rule."""
    result = []
    for point in points:
        if len(point.positions) == 0:
            mean = (np.asarray(_filled(before, 0.0).velocities) + np.asarray(point.velocities)) / 2
            positions = np.asarray(before.positions) + mean * (point.time - before.time)
            before = replace(point, positions=positions)
        else:
            before = point
        result.append(before)
    return result


def _filled(point: Point, time: float) -> Point:
    """Return the point, with zeros for the fields that it leaves out."""
    fields = np.zeros((3, len(point.positions)))
    for row, values in enumerate((point.positions, point.velocities, point.accelerations)):
        if len(values):
            fields[row] = values
    return Point(time, *fields)


def _hermite_matrix(fields: int) -> Array:
    """Return the matrix from `fields` derivatives at 0 and 1 to a polynomial's coefficients.

    The constant comes first.
    """
    monomials = np.eye(2 * fields)[::-1]
    conditions = [
        [np.polyval(np.polyder(monomial, order), end) for monomial in monomials]
        for end in (0.0, 1.0)
        for order in range(fields)
    ]
    return np.linalg.inv(conditions)


# Positions give a line; with velocities, a cubic; with accelerations too, a quintic.
_HERMITE = {fields: _hermite_matrix(fields) for fields in (1, 2, 3)}


def _between(first: Point, second: Point, time: float) -> Point:
    has_velocities = len(first.velocities) > 0 and len(second.velocities) > 0
    has_accelerations = len(first.accelerations) > 0 and len(second.accelerations) > 0
    if has_accelerations and not has_velocities:  # the real one has no such case, and commands 0
        return Point(time, *np.zeros((3, len(first.positions))))
    fields = 1 + has_velocities + has_accelerations
    span = second.time - first.time
    ends = [
        np.asarray(values) * span**order
        for point in (first, second)
        for order, values in enumerate(
            (point.positions, point.velocities, point.accelerations)[:fields]
        )
    ]
    coefficients = _HERMITE[fields] @ np.array(ends)
    degrees = np.arange(2 * fields)
    powers = ((time - first.time) / span) ** degrees
    positions = powers @ coefficients
    velocities = (degrees[1:] * powers[:-1]) @ coefficients[1:] / span
    accelerations = (degrees[2:] * degrees[1:-1] * powers[:-2]) @ coefficients[2:] / span**2
    return Point(time, positions, velocities, accelerations)

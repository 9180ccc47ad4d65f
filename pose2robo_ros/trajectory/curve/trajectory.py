"""The curve that a joint_trajectory_controller runs through a list of points.

Each point has a position, a velocity and an acceleration. Two points fix six numbers, so the span
between them is a quintic, and the whole has a continuous acceleration.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import perm

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array, frozen

# Row k gives the term in u^k, for u from 0 to 1, from the six values of `Trajectory.ends`.
_QUINTIC = (
    (1, 0, 0, 0, 0, 0),
    (0, 0, 1, 0, 0, 0),
    (0, 0, 0, 0, 0.5, 0),
    (0, 10, -6, -4, -1.5, 0.5),
    (0, -15, 8, 7, 1.5, -1),
    (0, 6, -3, -3, -0.5, 0.5),
)
_TERMS = len(_QUINTIC)
_POWERS = np.arange(float(_TERMS))[:, None]
_FEW_MOMENTS = 128
_MAX_EXPANDED = 2000  # points, up to which a few moments justify computing all `coefficients`
_BLOCK_VALUES = 8192
_SAME_TIME = 1e-6  # s: a cut this near to a point is made at the point, and leaves no sliver


@cache
def derivative_from_ends(order: int) -> Array:
    """Return the matrix from `Trajectory.ends` to a derivative's terms, constant first."""
    terms = np.array(_QUINTIC, dtype=float)
    return frozen([terms[power] * perm(power, order) for power in range(order, _TERMS)])


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Cut a table's rows into slices that are small enough to stay in the processor's cache."""
    step = max(_BLOCK_VALUES // max(columns, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True, eq=False)
class State:
    """The joints' positions, velocities and accelerations at one moment. Each is (joints,)."""

    position: Array
    velocity: Array
    acceleration: Array

    def __post_init__(self) -> None:
        for name in ("position", "velocity", "acceleration"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @staticmethod
    def at_rest(position: ArrayLike) -> State:
        pose = frozen(position)
        return State(pose, np.zeros_like(pose), np.zeros_like(pose))

    @property
    def rows(self) -> Array:
        """Position, velocity and acceleration as one array (3, joints)."""
        return np.stack([self.position, self.velocity, self.acceleration])


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A quintic spline through joint states, in rad, m and s.

    Attributes:
        times: (points,), rising strictly.
        positions, velocities, accelerations: (points, joints).
    """

    joint_names: tuple[str, ...]
    times: Array
    positions: Array
    velocities: Array
    accelerations: Array

    def __post_init__(self) -> None:
        for name in ("times", "positions", "velocities", "accelerations"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @staticmethod
    def through(joint_names: Sequence[str], times: ArrayLike, points: Array) -> Trajectory:
        """Make a trajectory from positions, velocities and accelerations (3, points, joints)."""
        return Trajectory(tuple(joint_names), frozen(times), *frozen(points))

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def points(self) -> Array:
        """A new array (3, points, joints), as `through` takes it."""
        return np.stack([self.positions, self.velocities, self.accelerations])

    @property
    def resting(self) -> Array:
        """A mask of the points at which every joint is exactly at rest."""
        return np.asarray(~(self.velocities.any(axis=1) | self.accelerations.any(axis=1)))

    def sample(self, at: ArrayLike, order: int = 0) -> Array:
        """Sample position (order 0) or a derivative (..., joints), at times clamped to the ends."""
        if not isinstance(at, float) and order == 0 and 1 < len(self.times) <= _MAX_EXPANDED:
            moments = np.asarray(at, dtype=float)
            if moments.ndim == 1 and len(moments) <= _FEW_MOMENTS:
                return self._few_positions(moments)
        if not isinstance(at, float) or len(self.times) == 1:
            return np.asarray(self._derivatives(at, [order])[0])
        # A player asks for one moment a thousand times a second.
        when = min(max(at, self.times[0]), self.times[-1])
        span = min(int(self.times.searchsorted(when, "right")), len(self.times) - 1) - 1
        elapsed = float(when - self.times[span])
        weights = [perm(k, order) * elapsed ** max(k - order, 0) for k in range(_TERMS)]
        return np.asarray(np.dot(weights, self.coefficients[:, span]))

    def states(self, at: ArrayLike) -> Array:
        """Sample position, velocity and acceleration (3, ..., joints) at these times."""
        when = np.asarray(at, dtype=float)
        result = self._derivatives(when, range(3))
        # The last span's polynomial ends a rounding error from rest, and rest must be exact.
        for order, given in enumerate((self.positions, self.velocities, self.accelerations)):
            result[order][when >= self.times[-1]] = given[-1]
        return result

    def state(self, at: float) -> State:
        return State(*self.states(at))

    def after(self, time: float) -> Trajectory:
        """Return the part from this time on, with times from 0."""
        start = float(np.clip(time, self.times[0], self.times[-1]))
        nearest = self.times[np.argmin(np.abs(self.times - start))]
        if abs(nearest - start) < _SAME_TIME:
            start = nearest
        later = self.times > start
        points = np.concatenate([self.states([start]), self.points[:, later]], axis=1)
        return Trajectory.through(self.joint_names, np.r_[0.0, self.times[later] - start], points)

    def covering(self, start: float, end: float) -> Trajectory:
        """Return the whole spans that cover these times, with their times kept."""
        first = max(int(self.times.searchsorted(start, "right")) - 1, 0)
        rows = slice(first, int(self.times.searchsorted(end)) + 1)
        fields = (self.times, self.positions, self.velocities, self.accelerations)
        return Trajectory(self.joint_names, *(field[rows] for field in fields))

    def backwards(self) -> Trajectory:
        points = self.points[:, ::-1]
        points[1] *= -1
        return Trajectory.through(self.joint_names, self.times[-1] - self.times[::-1], points)

    def ends(self, spans: Array | slice, joints: Array | None = None) -> Array:
        """Return the six values (6, ...) that fix these spans' quintics, as if each lasted 1 s.

        That is the start, the change, both velocities and both accelerations, of every joint or
        of one joint for each span.
        """
        length = self.times[1:][spans] - self.times[:-1][spans]
        chosen: Array | slice | tuple[Array | slice, Array] = spans
        if joints is None:
            length = length[..., None]
        else:
            chosen = (spans, joints)
        start = self.positions[:-1][chosen]
        ends = np.empty((_TERMS, *start.shape))
        ends[0] = start
        np.subtract(self.positions[1:][chosen], start, out=ends[1])
        np.multiply(self.velocities[:-1][chosen], length, out=ends[2])
        np.multiply(self.velocities[1:][chosen], length, out=ends[3])
        np.multiply(self.accelerations[:-1][chosen], length**2, out=ends[4])
        np.multiply(self.accelerations[1:][chosen], length**2, out=ends[5])
        return ends

    @cached_property
    def coefficients(self) -> Array:
        """Each span's quintic (6, spans, joints) in the time since its start, constant first."""
        powers = np.diff(self.times)[:, None] ** np.arange(_TERMS)[:, None, None]
        return np.asarray(np.tensordot(derivative_from_ends(0), self.ends(slice(None)), 1) / powers)

    def inside(self, spans: Array, parts: Array, orders: Sequence[int]) -> Array:
        """Sample derivatives (orders, spans, joints) at these parts, 0 to 1, of these spans."""
        result = np.empty((len(orders), len(spans), len(self.joint_names)))
        for block in blocks(*result.shape[1:]):
            some = spans[block]
            first = some.min()
            last = some.max()
            # Many moments share a span, and neighbours are read faster than a list of spans.
            if last - first < len(some):
                ends = self.ends(slice(first, last + 1)).take(some - first, axis=1)
            else:
                ends = self.ends(some)
            length = self.times[some + 1] - self.times[some]
            powers = np.vander(parts[block], _TERMS, increasing=True)
            for row, order in enumerate(orders):
                terms = derivative_from_ends(order)
                weights = powers[:, : len(terms)] @ terms / length[:, None] ** order
                result[row, block] = (weights[:, None] @ ends.transpose(1, 0, 2))[:, 0]
        return result

    def _few_positions(self, moments: Array) -> Array:
        """Sample with few NumPy calls, since the tracking monitor does so at every tick."""
        times = self.times
        when = np.minimum(np.maximum(moments, times[0]), times[-1])
        spans = times[1:-1].searchsorted(when, "right")
        powers = (when - times[spans]) ** _POWERS
        return np.asarray((powers[..., None] * self.coefficients.take(spans, axis=1)).sum(axis=0))

    def _derivatives(self, at: ArrayLike, orders: Sequence[int]) -> Array:
        when = np.clip(np.asarray(at, dtype=float), self.times[0], self.times[-1])
        shape = (len(orders), *when.shape, len(self.joint_names))
        if len(self.times) == 1:
            standing = np.zeros(shape)
            standing[np.equal(orders, 0)] = self.positions[0]
            return standing
        when = when.ravel()
        spans = np.minimum(np.searchsorted(self.times, when, "right"), len(self.times) - 1) - 1
        parts = (when - self.times[spans]) / (self.times[spans + 1] - self.times[spans])
        return self.inside(spans, parts, orders).reshape(shape)


def join(first: Trajectory, *others: Trajectory) -> Trajectory:
    """Join trajectories, with times from 0. Each must begin in the state that the last ends in."""
    times = [first.times - first.times[0]]
    points = [first.points]
    for other in others:
        if len(other.times) > 1:
            times.append(other.times[1:] - other.times[0] + times[-1][-1])
            points.append(other.points[:, 1:])
    return Trajectory.through(first.joint_names, np.concatenate(times), np.concatenate(points, 1))

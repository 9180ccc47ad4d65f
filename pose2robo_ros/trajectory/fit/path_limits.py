"""Each kind of limit, as inequalities on the squared speed x along a path. See `retime`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.robot.constraint import Constraint, Demand
from ...model.robot.limits import ORDERS, Limits
from ..curve.loads import peak_loads
from ..curve.peaks import beyond, ceiling
from ..curve.trajectory import Trajectory
from ..safety.finding import Finding
from .cells import Cells
from .interior_point import Rows

_NEVER = 1e30  # the height of a line that is not to be the lowest
_TINY = 1e-9
_RISE_TIME = 0.015  # s, for a change of speed to take a constraint from no load to its bound
_ROOM_FOR_ROWS = 0.005  # of a constraint: what sampling and rounding the result usually add
_ENVELOPE_ROUNDS = 4  # each can double the lines that are found
_JERK_JOINTS = 6  # at most, in each cell and for each quickness
_JERK_QUICKNESS = (2.0, 10.0, 50.0)  # cells, over which the speed might change
_JERK_SHARE = 0.3  # of the largest jerk in a cell: a smaller one is not likely to bind


@dataclass(eq=False)
class Station:
    """A collocation point in each of some cells, with the inequalities imposed there so far.

    Attributes:
        most_x: (cells,), the largest x that those rows allow. Later limits need not look beyond it.
        guess: (cells,), roughly what x will be.
    """

    path: Trajectory
    cells: Cells
    part: float
    guess: Array
    most_x: Array
    highest_order: int
    linear: list[Rows] = field(default_factory=list)
    jerk: list[Rows] = field(default_factory=list)
    x_at_jerk: list[Rows] = field(default_factory=list)

    @cached_property
    def tangents(self) -> Array:
        """The path's derivatives q', q'' and so on, as (highest_order, cells, joints)."""
        return self.cells.derivatives(self.path, self.part, range(1, self.highest_order + 1))

    @cached_property
    def x(self) -> Array:
        return self.cells.basis(self.part)

    @cached_property
    def x_slope(self) -> Array:
        return self.cells.basis(self.part, 1)

    def add_lowest(self, on_x: Array, on_slope: Array, reach: Array) -> None:
        """Impose on_x x + on_slope x' <= 1, where each is (cells, columns).

        Each column bounds x' on one side by a line in x, of height `reach` at x = 0. Only those
        that are the lowest at some allowed x can bind, and they are few; the others are left out.
        """
        rise = -on_x * np.where(reach < _NEVER, reach, 0.0) * self.most_x[:, None]
        cell, column = _lowest_lines(reach, rise)
        terms = on_x[cell, column, None] * self.x[cell]
        terms += on_slope[cell, column, None] * self.x_slope[cell]
        self.linear.append(Rows(self.cells.first[cell], terms))

    def add_jerk(self, cell: Array, terms: Array) -> None:
        """Impose |terms @ unknowns| sqrt(x) <= 1 in these cells."""
        for side in (1, -1):
            self.jerk.append(Rows(self.cells.first[cell], side * terms))
            self.x_at_jerk.append(Rows(self.cells.first[cell], self.x[cell]))


class Overrun(NamedTuple):
    """Where an attempt breaks a limit: the spans, the columns, and the multiples of the limit."""

    spans: Array
    columns: Array
    multiples: Array


class PathLimit(ABC):
    """One kind of limit on a path, with a column for each joint or row that it bounds.

    Attributes:
        limit: (columns,), what the result must keep. The retimer imposes a little less, cell by
            cell.
        order: Slowing to k times the speed takes the quantity down by about k ** order.
        is_continuous: Whether it has the same value at a cell's end as at the next one's start.
        headroom: A further fraction of the limit that is not imposed, so that a first attempt will
            do.
    """

    kind: str
    names: Sequence[str]
    limit: Array
    order: int
    is_continuous = True
    headroom = 0.0

    @abstractmethod
    def sizes(self, trajectory: Trajectory) -> Array:
        """Estimate the peak (spans, columns) in each span."""

    @abstractmethod
    def overruns(self, trajectory: Trajectory) -> Overrun:
        """Find where a trajectory breaks the limit."""

    @abstractmethod
    def impose(self, station: Station, allowed: Array) -> None:
        """Add its rows to the station. `allowed` is (cells, columns)."""

    def prepare(self, stations: Sequence[Station]) -> None:  # noqa: B027
        """Compute in one batch what `impose` will need at these stations. By default, nothing."""

    def multiple(self, violation: Finding, curve: Trajectory, spans: slice) -> float:
        """Return the multiple of its limit that a violation in these spans of a curve reaches."""
        return violation.severity[1]

    def slowing(self, path: Trajectory) -> Array:
        """Return the factor by which each span, slowed evenly, would just keep this limit."""
        return np.asarray((self.sizes(path) / self.limit).max(axis=1) ** (1 / self.order))


def path_limits(limits: Limits) -> list[PathLimit]:
    """List the limits on a path. Velocity is first, as it tells the others how large x can be."""
    found: list[PathLimit] = [VelocityLimit(limits), AccelerationLimit(limits)]
    if np.isfinite(limits.jerk).any():
        found.append(JerkLimit(limits))
    return found + [ConstraintLimit(each) for each in limits.constraints if each.rows]


class _RateLimit(PathLimit):
    def __init__(self, limits: Limits) -> None:
        self.kind = ORDERS[self.order]
        self.names = limits.joint_names
        self.limit = limits.rate(self.order)

    def sizes(self, trajectory: Trajectory) -> Array:
        return ceiling(trajectory, self.order)

    def overruns(self, trajectory: Trajectory) -> Overrun:
        excess = beyond(trajectory, self.order, -self.limit, self.limit)
        return Overrun(excess.spans, excess.joints, abs(excess.values) / self.limit[excess.joints])


class VelocityLimit(_RateLimit):
    """The velocity limit: q'^2 x <= limit^2, for the joint that is nearest to it."""

    order = 1

    def impose(self, station: Station, allowed: Array) -> None:
        load = np.abs(station.tangents[0] / allowed).max(axis=1) ** 2
        binds = load > 1
        station.linear.append(
            Rows(station.cells.first[binds], station.x[binds] * load[binds, None])
        )
        station.most_x = np.minimum(station.most_x, 1 / np.maximum(load, 1.0))


class AccelerationLimit(_RateLimit):
    """The acceleration limit: |q'' x + q' x' / 2| <= limit."""

    order = 2

    def impose(self, station: Station, allowed: Array) -> None:
        first, second = station.tangents[:2] / allowed
        on_slope = np.abs(first) / 2
        on_x = second * np.copysign(1.0, first)
        reach = 1 / np.maximum(on_slope, _TINY)
        station.add_lowest(on_x, on_slope, reach)  # speeding up
        station.add_lowest(-on_x, -on_slope, reach)  # slowing down


class JerkLimit(_RateLimit):
    """The jerk limit: |q''' x + 3 q'' x' / 2 + q' x'' / 2| <= limit / sqrt(x)."""

    order = 3
    is_continuous = False

    def impose(self, station: Station, allowed: Array) -> None:
        cells = station.cells
        first, second, third = station.tangents
        loads = np.stack([third, 1.5 * second, first / 2]) / allowed
        cell, joint = np.nonzero(_likely_to_bind(np.abs(loads), cells.width))
        terms = np.zeros((len(cell), 3))
        bases = (station.x, station.x_slope, cells.basis(station.part, 2))
        for load, basis in zip(loads, bases, strict=True):
            terms += load[cell, joint, None] * basis[cell]
        station.add_jerk(cell, terms)


class ConstraintLimit(PathLimit):
    """Any `Constraint`, as a fraction of the room that its static load leaves. See `Demand`.

    With a its quadratic load for the acceleration q' from rest, and b and d its quadratic and
    linear load at authored speed, on each side: a x' / 2 + b x + d sqrt(x) <= room. That is made
    linear, and only stricter. Where d > 0, sqrt(x) lies under its tangent at the guess. Where d <
    0, it lies above x, since x <= 1.

    The quickest timing would flip the load from one bound to the other at once, which no motor
    does. So the rate at which the change of speed adds load, a x'' sqrt(x) / 2, is bounded too.
    """

    order = 2
    headroom = 0.011

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint
        self._demands: dict[Station, Demand] = {}
        self.kind = constraint.kind
        self.names = constraint.rows
        self.limit = np.ones(len(constraint.rows))

    def sizes(self, trajectory: Trajectory) -> Array:
        return np.minimum(peak_loads(trajectory, self._constraint).usage, 1 / _TINY)

    def overruns(self, trajectory: Trajectory) -> Overrun:
        usage = self.sizes(trajectory) / (1 - _ROOM_FOR_ROWS)
        spans, rows = np.nonzero(usage > 1)
        return Overrun(spans, rows, usage[spans, rows])

    def multiple(self, violation: Finding, curve: Trajectory, spans: slice) -> float:
        return float(self.sizes(curve)[spans, self.names.index(violation.subject)].max())

    def prepare(self, stations: Sequence[Station]) -> None:
        """Compute each station's demand at authored speed, and for accelerating from rest."""
        states = []
        for station in stations:
            (position,) = station.cells.derivatives(station.path, station.part, [0])
            first, second = station.tangents[:2]
            states += [[position, first, second], [position, 0 * first, first]]
        names = stations[0].path.joint_names
        demand = self._constraint.demand(names, np.concatenate(states, axis=1))
        edges = np.cumsum([0, *(2 * len(station.cells) for station in stations)])
        for station, ends in zip(stations, pairwise(edges), strict=True):
            self._demands[station] = demand.take(slice(*ends))

    def impose(self, station: Station, allowed: Array) -> None:
        demand = self._demands.pop(station)
        authored = slice(None, len(station.cells))
        from_rest = slice(len(station.cells), None)

        def both_sides(values: Array) -> Array:
            return np.hstack([values, -values])

        room = np.hstack([demand.upper - demand.static, demand.static - demand.lower])[authored]
        room = np.maximum(room * np.tile(allowed, 2), _TINY)
        a = both_sides(demand.quadratic[from_rest]) / room
        b = both_sides(demand.quadratic[authored]) / room
        d = both_sides(demand.linear[authored]) / room
        # The tangent's point must itself be allowed, so that its constant takes at most half of 1.
        speed = np.minimum(np.sqrt(station.guess)[:, None], 1 / np.maximum(d, 1.0))
        left = 1 - np.maximum(d, 0.0) * speed / 2
        on_x = (b + np.where(d > 0, d / speed / 2, d)) / left
        on_slope = a / 2 / left
        reach = 1 / np.maximum(np.abs(on_slope), _TINY)
        station.add_lowest(on_x, on_slope, np.where(on_slope >= 0, reach, _NEVER))
        station.add_lowest(on_x, on_slope, np.where(on_slope < 0, reach, _NEVER))
        if station.part == 0.5:  # x'' is the same all over a cell
            jolt = np.abs(a).max(axis=1, keepdims=True) / 2 * _RISE_TIME
            station.add_jerk(np.arange(len(jolt)), jolt * station.cells.basis(0.5, 2))


def _lowest_lines(start: Array, rise: Array) -> tuple[Array, Array]:
    """Find the lines start + rise * u that are their row's lowest for some u from 0 to 1.

    Where the lowest lines at the two ends differ, any other must be the lowest where those cross.
    """
    rows = np.arange(len(start))
    left = start.argmin(axis=1)
    right = (start + rise).argmin(axis=1)
    differ = left != right
    found_rows = [rows, rows[differ]]
    found_lines = [left, right[differ]]
    rows, left, right = (values[differ] for values in (rows, left, right))
    for _ in range(_ENVELOPE_ROUNDS):
        closing = np.maximum(rise[rows, left] - rise[rows, right], np.finfo(float).tiny)
        crossing = np.minimum(start[rows, right] - start[rows, left], closing) / closing
        middle = (start[rows] + rise[rows] * crossing[:, None]).argmin(axis=1)
        new = (middle != left) & (middle != right)
        found_rows.append(rows[new])
        found_lines.append(middle[new])
        rows = np.tile(rows[new], 2)
        left = np.concatenate([left[new], middle[new]])
        right = np.concatenate([middle[new], right[new]])
    return np.concatenate(found_rows), np.concatenate(found_lines)


def _likely_to_bind(loads: Array, width: Array) -> Array:
    """Mark (cells, joints) where jerk may bind. One that is missed is added by a later attempt."""
    chosen = np.zeros(loads.shape[1:], dtype=bool)
    for cells_to_change in _JERK_QUICKNESS:
        quickness = 1 / (cells_to_change * width[:, None])
        score = loads[0] + quickness * (loads[1] + quickness * loads[2])
        bar = np.sort(score, axis=1)[:, -min(_JERK_JOINTS, score.shape[1]), None]
        chosen |= (score >= bar) & (score > _JERK_SHARE * score.max(axis=1, keepdims=True))
    return chosen

"""A path cut into cells, and its joints' limits as constraints on the speed in each.

With s the authored time and x = (ds/dt)^2, a joint q(s) has
    velocity      q' sqrt(x)
    acceleration  q'' x + q' x' / 2
    jerk          (q''' x + 3 q'' x' / 2 + q' x'' / 2) sqrt(x).
x is a quadratic B-spline, so acceleration is continuous and each cell depends on three unknowns.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import perm

import numpy as np

from ..arrays import Array
from .interior_point import Constraints, Rows
from .trajectory import Trajectory

_PARTS = (0.0, 0.5, 1.0)  # where in a cell the limits are imposed
_STEEPEST = 2.5  # the ratio of neighbouring unknowns, which keeps a cell's duration well defined
_BLOCK = 1024
_JERK_JOINTS = 6


@dataclass(frozen=True, eq=False)
class Cells:
    """Each array is (cells,). A run of cells ends where the path is at rest, and x may jump.

    span: the path's span that holds the cell. offset, width: its place in that span.
    first: the first of its three unknowns. opens, closes: whether it begins or ends a run.
    """

    span: Array
    offset: Array
    width: Array
    first: Array
    opens: Array
    closes: Array
    from_before: Array
    from_after: Array

    @staticmethod
    def cut(path: Trajectory, counts: Array) -> Cells:
        span = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
        width = (np.diff(path.times) / counts)[span]
        opens = (place == 0) & (~path.points[1:].any(axis=(0, 2)))[span]
        opens[0] = True
        closes = np.roll(opens, -1)
        first = np.arange(len(span)) + 2 * (np.cumsum(opens) - 1)
        before = width / (width + np.roll(width, 1) * ~opens)
        after = width / (width + np.roll(width, -1) * ~closes)
        return Cells(span, place * width, width, first, opens, closes, before, after)

    def take(self, chosen: Array | slice) -> Cells:
        return Cells(*(values[chosen] for values in vars(self).values()))

    def apart(self) -> Cells:
        """Cells taken from among others, as runs of their own, with unknowns counted anew."""
        opens = np.diff(self.first, prepend=-2) > 1
        first = np.arange(len(opens)) + 2 * (np.cumsum(opens) - 1)
        return replace(self, first=first, opens=opens, closes=np.roll(opens, -1))

    @property
    def unknowns(self) -> Array:
        """(cells, 3)."""
        return np.asarray(self.first[:, None] + np.arange(3))

    def basis(self, part: float, order: int = 0) -> Array:
        """(cells, 3): what each unknown adds to x, x' or x'' at this part of its cell."""
        left, middle, right = (
            ((1 - part) ** 2, 2 * part * (1 - part), part**2),
            (2 * part - 2, 2 - 4 * part, 2 * part),
            (2, -4, 2),
        )[order]
        before, after = left * self.from_before, right * self.from_after
        terms = np.stack([before, left + middle + right - before - after, after], axis=1)
        return np.asarray(terms / self.width[:, None] ** order)

    def derivative(self, path: Trajectory, part: float, order: int) -> Array:
        """(cells, joints), from inside the cell."""
        local, value = (self.offset + part * self.width)[:, None], np.zeros(1)
        for power in range(5, order - 1, -1):
            value = value * local + perm(power, order) * path.coefficients[power, self.span]
        return value


def _tightest(on_x: Array, on_slope: Array, most_x: Array) -> tuple[Array, Array]:
    """Points and joints whose on_x * x + on_slope * x' <= 1 can bind for some x up to `most_x`."""
    steep = np.maximum(np.abs(on_slope), 1e-9)
    room, use = 1 / steep, np.where(on_slope < 0, -on_x, on_x) * most_x[:, None] / steep
    chosen = np.zeros((2, *on_x.shape), dtype=bool)
    points = np.arange(len(on_x))
    for share in (0.0, 0.3, 0.55, 0.75, 0.9, 1.0):
        chosen[0, points, (room - share * use).argmin(axis=1)] = True
        chosen[1, points, (room + share * use).argmin(axis=1)] = True
    return chosen[0], chosen[1]


def _fastest(on_x: Array, on_slope: Array, most_x: Array) -> Array:
    """(points,): about the largest x for which some x' keeps every acceleration limit."""
    steep = np.maximum(np.abs(on_slope), 1e-9)
    room, use = 1 / steep, np.where(on_slope < 0, -on_x, on_x) / steep
    points, x = np.arange(len(on_x)), most_x
    for _ in range(3):
        upper = points, (room - x[:, None] * use).argmin(axis=1)
        lower = points, (room + x[:, None] * use).argmin(axis=1)
        x = np.minimum(x, (room[upper] + room[lower]) / np.maximum(use[upper] - use[lower], 1e-30))
    return x


def _block_rows(path: Trajectory, cells: Cells, rates: Array) -> tuple[list[Rows], ...]:
    unit, jerk, at_jerk = [], [], []
    for part in _PARTS:
        q1, q2 = cells.derivative(path, part, 1), cells.derivative(path, part, 2)
        x0, x1, x2 = (cells.basis(part, order) for order in range(3))
        own = cells.closes | (part < 1)  # elsewhere, the next cell begins with the same rows
        load = (np.abs(q1 / rates[0]).max(axis=1)) ** 2
        unit.append(Rows(cells.first[own & (load > 1)], (x0 * load[:, None])[own & (load > 1)]))
        if np.isfinite(rates[1]).any() and own.any():
            on_x, on_slope = (q2 / rates[1])[own], (q1 / rates[1] / 2)[own]
            most_x = _fastest(on_x, on_slope, 1 / np.maximum(load[own], 1.0))
            for side, chosen in zip((1, -1), _tightest(on_x, on_slope, most_x), strict=True):
                point, joint = np.nonzero(chosen & (np.abs(on_x) + np.abs(on_slope) > 0))
                cell = np.flatnonzero(own)[point]
                a, b = on_x[point, joint, None], on_slope[point, joint, None]
                terms = np.where(b < 0, -side, side) * (a * x0[cell] + b * x1[cell])
                unit.append(Rows(cells.first[cell], terms))
        if np.isfinite(rates[2]).any():
            loads = np.stack([cells.derivative(path, part, 3), 1.5 * q2, q1 / 2]) / rates[2]
            cell, joint = np.nonzero(_jerkiest(np.abs(loads), cells.width))
            terms = sum(loads[k, cell, joint, None] * x[cell] for k, x in enumerate((x0, x1, x2)))
            jerk += [Rows(cells.first[cell], side * np.asarray(terms)) for side in (1, -1)]
            at_jerk += [Rows(cells.first[cell], x0[cell])] * 2
    return unit, jerk, at_jerk


def _jerkiest(loads: Array, width: Array) -> Array:
    """(cells, joints): those likely to bind. Lowering the limit of a missed one adds it."""
    chosen = np.zeros(loads.shape[1:], dtype=bool)
    for cells_to_change in (2.0, 10.0, 50.0):
        quickness = 1 / (cells_to_change * width[:, None])
        score = loads[0] + quickness * (loads[1] + quickness * loads[2])
        bar = np.sort(score, axis=1)[:, -min(_JERK_JOINTS, score.shape[1]), None]
        chosen |= (score >= bar) & (score > 0.3 * score.max(axis=1, keepdims=True))
    return chosen


def constraints(path: Trajectory, cells: Cells, rates: Array) -> Constraints:
    """`rates` is (3, cells, joints): the velocity, acceleration and jerk limits in each cell."""
    none = Rows(np.zeros(0, dtype=int), np.zeros((0, 3)))
    unit, jerk, at_jerk = [none], [none], [none]
    for start in range(0, len(cells.span), _BLOCK):
        block = slice(start, start + _BLOCK)
        found = _block_rows(path, cells.take(block), rates[:, block])
        for gathered, rows in zip((unit, jerk, at_jerk), found, strict=True):
            gathered += rows

    def alike(first: Array, *terms: float) -> Rows:
        return Rows(first, np.tile(terms, (len(first), 1)))

    every, last = cells.first, cells.first[cells.closes]
    unit += [alike(every, 1, 0, 0), alike(last, 0, 1, 0), alike(last, 0, 0, 1)]
    zero = [alike(every, 1, -_STEEPEST, 0), alike(every, -_STEEPEST, 1, 0)]
    zero += [alike(last, 0, 1, -_STEEPEST), alike(last, 0, -_STEEPEST, 1)]
    return Constraints(*map(Rows.stack, (unit, zero, jerk, at_jerk)))

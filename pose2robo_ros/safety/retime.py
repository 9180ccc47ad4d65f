"""The quickest timing of a path that keeps the limits and is never faster than authored."""

from __future__ import annotations

import numpy as np
from scipy.special import roots_legendre

from ..arrays import Array
from ..robot.limits import Limits
from .interior_point import minimise
from .peaks import beyond, ceiling
from .speed_limits import Cells, constraints
from .spline import widened
from .time_map import Retimed, TimeMap, retimed_points
from .trajectory import Trajectory

# A cell's length in s of the new time, and the part of each limit that is imposed at its ends and
# middle. Coarse cells add about 0.5% to slowed stretches, and take half as long to solve.
_FINE, _COARSE = (0.02, (0.996, 0.996, 0.99)), (0.05, (0.996, 0.988, 0.98))
_MOST_FINE_SPANS = 1000
_MOST_CELLS = 32  # in a span
_FIRST_REACH = 40.0  # cells
_SUDDEN = 0.04  # s: without an acceleration limit, slowing adds no quicker change of full speed
_NODES, _WEIGHTS = roots_legendre(8)


def _spread(values: Array) -> Array:
    """The greatest of each value and its neighbours along the first axis."""
    result = values.copy()
    np.maximum(result[1:], values[:-1], out=result[1:])
    np.maximum(result[:-1], values[1:], out=result[:-1])
    return result


class Retimer:
    """Finds a timing, and finds it again once limits have been lowered where it fell short."""

    def __init__(self, path: Trajectory, limits: Limits) -> None:
        self._path, self._limits = path, limits
        sizes = [ceiling(path, order) for order in (1, 2)]
        sizes += [ceiling(path, 3)] if np.isfinite(limits.jerk).any() else []
        slowing = [
            (size / limits.rate(k)).max(axis=1) ** (1 / k) for k, size in enumerate(sizes, 1)
        ]
        too_fast = np.max(slowing, axis=0)
        still = ~sizes[0].any(axis=1)
        near = widened(too_fast > 1, 10)
        length, margins = _FINE if near.sum() <= _MOST_FINE_SPANS else _COARSE
        wanted = _spread(np.maximum(too_fast, 1.0)) * np.diff(path.times)
        wanted /= np.where(near, length, _COARSE[0])
        counts = np.where(still, 1, np.clip(np.ceil(wanted), 1, _MOST_CELLS)).astype(int)
        cells = self._cells = Cells.cut(path, counts)
        self._slowing = np.maximum(too_fast, 1.0)[cells.span]
        self._rates = np.empty((3, len(cells.span), len(limits.joint_names)))
        for order in (1, 2, 3):
            self._rates[order - 1] = limits.rate(order) * margins[order - 1]
        free = np.isinf(limits.acceleration)
        evenly_slowed = sizes[1][:, free] / _spread(np.maximum(slowing[0], 1.0))[:, None] ** 2
        smooth = np.maximum(limits.velocity[free] / _SUDDEN, 1.5 * evenly_slowed)
        self._rates[1][:, free] = smooth[cells.span]
        self._run = np.cumsum(cells.opens) - 1
        self._x = np.ones(cells.first[-1] + 3)
        self._stale = too_fast[cells.span] > 1
        self._caution, self._reach = 1.001, np.inf

    def attempt(self) -> Retimed | None:
        """A timing within the limits, or None after lowering them where this attempt broke one."""
        self._solve()
        result = self._timed()
        for order in (1, 2, 3):
            limit = self._limits.rate(order)
            excess = beyond(result.trajectory, order, -limit, limit)
            self.lower(
                order, excess.spans, excess.joints, abs(excess.values) / limit[excess.joints]
            )
        self._caution = 1 + (self._caution - 1) * 1.7
        return None if self._stale.any() else result

    def lower(self, order: int, cells: Array, joints: Array, by: Array | float) -> None:
        """Divide a limit in and beside these cells, which are the spans of the last attempt."""
        rates, factor = self._rates[order - 1], np.minimum(by, 2.0**order) * self._caution
        around = np.clip(cells + np.array([[-1], [0], [1]]), 0, len(rates) - 1), joints
        np.minimum.at(rates, around, rates[around] / factor)
        self._stale[cells] = True

    def _solve(self) -> None:
        stale, self._stale = self._stale, np.zeros_like(self._stale)
        if not stale.any():
            return
        # After the first time, solve only around what changed, and fade that into what stands.
        rows, places = np.arange(len(stale)), np.flatnonzero(stale)
        next_one = np.minimum(np.searchsorted(places, rows), len(places) - 1)
        away = np.minimum(abs(places[next_one] - rows), abs(places[next_one - 1] - rows))
        away = away / self._reach
        self._reach = 2 * self._reach if np.isfinite(self._reach) else _FIRST_REACH
        chosen = np.isin(self._run, self._run[stale]) & (away < 3)
        cells = self._cells.take(chosen)
        own = cells.apart()
        weights = np.bincount(own.unknowns.ravel(), np.repeat(own.width / 3, 3))
        depth = np.zeros(len(weights))
        np.maximum.at(depth, own.unknowns, 2 * np.log(self._slowing[chosen])[:, None])
        climb = 0.1 * np.arange(len(depth))  # a guess that changes slowly is nearly feasible
        depth = np.maximum.accumulate(depth + climb) - climb
        depth = np.maximum.accumulate(depth[::-1] + climb)[::-1] - climb[::-1]
        x = minimise(weights, constraints(self._path, own, self._rates[:, chosen]), np.exp(-depth))
        x = np.where(x > 1 - 2e-5, 1.0, x)[own.unknowns]
        fade = np.clip(away[chosen] - 1, 0.0, 1.0)[:, None]
        self._x[cells.unknowns] = x + fade**2 * (3 - 2 * fade) * (self._x[cells.unknowns] - x)

    def _timed(self) -> Retimed:
        cells, path = self._cells, self._path
        unknowns = self._x[cells.unknowns]

        def x(part: float, order: int = 0) -> Array:
            return np.asarray((cells.basis(part, order) * unknowns).sum(axis=1))

        pace = sum(w / np.sqrt(x((u + 1) / 2)) for u, w in zip(_NODES, _WEIGHTS, strict=True)) / 2
        clip_times = np.r_[path.times[cells.span] + cells.offset, path.times[-1]]
        times = clip_times + np.r_[0.0, np.cumsum(cells.width * (pace - 1))]
        speeds = np.sqrt(np.minimum([x(0.0), x(1.0)], 1.0))
        speed, change = np.r_[speeds[0], speeds[1, -1]], np.r_[x(0.0, 1), x(1.0, 1)[-1]] / 2
        points = retimed_points(path.states(clip_times), speed, change)
        trajectory = Trajectory.through(path.joint_names, times, points)
        return Retimed(trajectory, TimeMap(trajectory.times, clip_times, speeds))

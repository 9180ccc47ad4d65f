"""Find the quickest timing of a path that keeps the limits and is never faster than authored.

This is time-optimal path parameterisation, in its convex form. Let s be the authored time, q(s) the
path, and x(s) = (ds/dt)^2 the squared speed along it. Then d2s/dt2 = x'/2, and by the chain rule

    velocity        q' sqrt(x)
    acceleration    q'' x + q' x' / 2
    jerk            (q''' x + 3 q'' x' / 2 + q' x'' / 2) sqrt(x)
    torque          M q' x' / 2 + (M q'' + C q') x + damping q' sqrt(x) + gravity

The new duration is the integral of ds / sqrt(x), which is convex in x. "Never faster than
authored" is x <= 1. The limits of velocity (squared), acceleration and undamped torque are linear
in x. Those of jerk and damping are made linear by tangents that only make them stricter.

The path is cut into cells, and x is a quadratic B-spline over them (`cells`). So acceleration is
continuous, and every inequality (`path_limits`) has only three unknowns, which are neighbours. That
is why the solver (`interior_point`) takes time in proportion to the clip.

The limits are imposed, a little lowered, at each cell's ends and middle. Between those a limit may
still be passed. So nothing is trusted: each result is checked as the gate will check it, and solved
again with lower limits wherever it fails.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...model.signals import smoothstep
from ..curve.masks import widened
from ..curve.peaks import ceiling, reuse_loads
from ..curve.time_map import Retimed, TimeMap, retimed_points
from ..curve.trajectory import Trajectory
from ..safety.finding import Finding
from .cells import Cells
from .interior_point import Inequalities, Rows, minimise
from .path_limits import PathLimit, Station, path_limits


class _Grid(NamedTuple):
    """The resolution of the retimer's grid.

    Attributes:
        cell_length: In seconds of the new time.
        shares: The fractions of the velocity, acceleration and jerk limits that are imposed.
    """

    cell_length: float
    shares: tuple[float, float, float]


# Coarse cells add about 0.5% to slowed stretches, and take half as long to solve.
_FINE = _Grid(0.02, (0.996, 0.996, 0.99))
_COARSE = _Grid(0.05, (0.996, 0.988, 0.98))
_MAX_FINE_SPANS = 1000
_NEAR = 10  # spans from one that is too fast, within which the speed is likely to change
_MAX_CELLS = 32  # in a span
_MAX_BULGE = 0.01  # of the acceleration
_BLOCK_CELLS = 1024  # keeps the work in the processor's cache
_STEEPEST = 2.5  # the ratio of neighbouring unknowns, which keeps a cell's duration well defined
_GUESS_SLOPE = 0.1  # in log x for each unknown: a guess that changes slowly is nearly feasible
_FULL_SPEED = 1 - 2e-5  # an interior point only comes near 1; an x above this is 1
_FIRST_REACH = 40.0  # cells: at first, a change of speed is taken to have no effect further away
_CORRECTION_REACH = 8.0  # the same for the small changes of later attempts
_UNFELT = 1e-2  # of x
# A broken limit is lowered by the amount of the violation plus this fraction.
_FIRST_EXTRA = 0.001
_EXTRA_GROWTH = 1.7  # multiplies that fraction in each further attempt, so that attempts end
# Without an acceleration limit, slowing takes at least this many seconds for a change of full
# speed.
_SUDDEN = 0.04
# That rule always allows this multiple of the acceleration that the evenly slowed path has.
_OWN_ACCELERATION = 1.5
_NODES, _WEIGHTS = leggauss(8)  # type: ignore[no-untyped-call]


class Retimer:
    """Finds a timing, and finds it again once limits have been lowered where it fell short."""

    def __init__(self, path: Trajectory, limits: Limits) -> None:
        self._path = path
        self._limits = {limit.kind: limit for limit in path_limits(limits)}
        slowing = {kind: limit.slowing(path) for kind, limit in self._limits.items()}
        most_slowing = np.maximum(np.max([*slowing.values()], axis=0), 1.0)
        cells, grid = _cut(path, most_slowing, by_shape=bool(limits.constraints))
        self._cells = cells
        self._slowing = most_slowing[cells.span]
        # By kind, (cells, columns): what is imposed in each cell.
        self._allowed: dict[str, Array] = {}
        for kind, limit in self._limits.items():
            share = grid.shares[limit.order - 1] - limit.headroom
            self._allowed[kind] = np.tile(limit.limit * share, (len(cells), 1))
        unlimited = np.isinf(limits.acceleration)
        smooth = _smooth_acceleration(path, limits, slowing["velocity"])[:, unlimited]
        self._allowed["acceleration"][:, unlimited] = smooth[cells.span]
        self._x = np.ones(cells.first[-1] + 3)
        self._unsolved = self._slowing > 1
        self._extra = _FIRST_EXTRA
        self._reach = _FIRST_REACH
        self._all_limits = limits
        self._last = path

    def attempt(self) -> Retimed | None:
        """Return a timing within the limits, or None after lowering those that it broke."""
        self._solve()
        self._reach = _CORRECTION_REACH
        result = self._timed()
        reuse_loads(result.trajectory, self._last, self._all_limits)
        self._last = result.trajectory
        for limit in self._limits.values():
            self._lower(limit, *limit.overruns(result.trajectory))
        self._extra = min(self._extra * _EXTRA_GROWTH, 1.0)
        return None if self._unsolved.any() else result

    def slow_down(self, last: Trajectory, violation: Finding, rows: Trajectory) -> None:
        """Lower the limits where `check` found a violation in the last attempt's rows."""
        limit = self._limits.get(violation.kind)
        if limit is None:
            return
        column = limit.names.index(violation.subject)
        spans = slice(int(violation.first_frame) - 1, int(violation.last_frame) - 1)
        first, final = np.searchsorted(last.times[1:-1], rows.times[[spans.start, spans.stop]])
        cells = np.arange(first, final + 1)
        allowed = self._allowed[limit.kind][:, column]
        # The limit may be far from binding there, and lowering it a little would do nothing.
        peak = limit.sizes(last)[cells, column].max()
        allowed[cells] = np.minimum(allowed[cells], max(peak, allowed[cells].max() / 2))
        multiple = limit.multiple(violation, rows, spans)
        self._lower(limit, cells, np.full_like(cells, column), multiple)

    def _lower(self, limit: PathLimit, cells: Array, columns: Array, by: Array | float) -> None:
        """Divide a limit in and beside these cells, which are the spans of the last attempt."""
        allowed = self._allowed[limit.kind]
        at_most_half_speed = 2.0**limit.order
        factor = np.minimum(by, at_most_half_speed) * (1 + self._extra + limit.headroom)
        around = np.clip(cells + np.array([[-1], [0], [1]]), 0, len(allowed) - 1)
        np.minimum.at(allowed, (around, columns), allowed[around, columns] / factor)
        self._unsolved[cells] = True

    def _solve(self) -> None:
        """Solve a window around the unsolved cells, and blend it into the existing solution.

        The new x counts fully within one reach, and fades out over the second. The third keeps the
        free ends of the piece away. If the old and new x differ where they fade, the reach grows.
        """
        unsolved = self._unsolved
        self._unsolved = np.zeros_like(unsolved)
        if not unsolved.any():
            return
        distance = _distance_to(unsolved)
        run = np.cumsum(self._cells.opens)
        in_same_run = np.isin(run, run[unsolved])
        while True:
            chosen = in_same_run & (distance < 3 * self._reach)
            cells = self._cells.take(chosen)
            new = self._optimum(cells.renumbered(), chosen)
            old = self._x[cells.unknowns]
            fade = np.clip(distance[chosen] / self._reach - 1, 0.0, 1.0)
            fading = (fade > 0) & (fade < 1)
            if np.abs(new / old - 1)[fading].max(initial=0.0) < _UNFELT:
                break
            self._reach *= 4
        self._x[cells.unknowns] = new + smoothstep(fade)[:, None] * (old - new)

    def _optimum(self, cells: Cells, chosen: Array) -> Array:
        """Solve for each cell's three unknowns."""
        guess = _guess(cells, self._slowing[chosen])
        allowed = {limit: self._allowed[kind][chosen] for kind, limit in self._limits.items()}
        stations = []
        for start in range(0, len(cells), _BLOCK_CELLS):
            block = slice(start, start + _BLOCK_CELLS)
            in_block = {limit: values[block] for limit, values in allowed.items()}
            stations += _imposed(self._path, cells.take(block), in_block, guess)
        weights = np.bincount(cells.unknowns.ravel(), np.repeat(cells.width / 3, 3))
        x = minimise(weights, _inequalities(cells, stations), guess)
        return np.asarray(np.where(x > _FULL_SPEED, 1.0, x)[cells.unknowns])

    def _timed(self) -> Retimed:
        """Put the path on its new clock, with a point at each cell's ends."""
        cells = self._cells
        path = self._path
        unknowns = self._x[cells.unknowns]

        def x(part: float, order: int = 0) -> Array:
            return np.asarray((cells.basis(part, order) * unknowns).sum(axis=1))

        # A cell's new length is the integral of 1 / sqrt(x), by Gauss-Legendre quadrature.
        stretch = np.zeros(len(cells))
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            stretch += weight / 2 / np.sqrt(x((node + 1) / 2))
        clip_times = np.r_[path.times[cells.span] + cells.offset, path.times[-1]]
        times = clip_times + np.r_[0.0, np.cumsum(cells.width * (stretch - 1))]
        speeds = np.sqrt(np.minimum([x(0.0), x(1.0)], 1.0))
        speed = np.r_[speeds[0], speeds[1, -1]]
        speed_change = np.r_[x(0.0, 1), x(1.0, 1)[-1]] / 2
        points = retimed_points(path.states(clip_times), speed, speed_change)
        trajectory = Trajectory.through(path.joint_names, times, points)
        return Retimed(trajectory, TimeMap(trajectory.times, clip_times, speeds))


def _cut(path: Trajectory, slowing: Array, by_shape: bool) -> tuple[Cells, _Grid]:
    """Cut the path into cells that last about the same, once each span is slowed by its factor.

    Args:
        by_shape: Cut finer where the acceleration bulges between a cell's ends and middle. That
            spares attempts, which is worth it where they are costly.
    """
    near = widened(slowing > 1, _NEAR)
    grid = _FINE if near.sum() <= _MAX_FINE_SPANS else _COARSE
    new_length = _with_neighbours(slowing) * np.diff(path.times)
    wanted = np.ceil(new_length / np.where(near, grid.cell_length, _COARSE.cell_length))
    if by_shape:
        wanted = np.maximum(wanted, near * _cells_for_shape(path))
    still = ~ceiling(path, 1).any(axis=1)
    counts = np.where(still, 1, np.clip(wanted, 1, _MAX_CELLS))
    return Cells.cut(path, counts.astype(int)), grid


def _cells_for_shape(path: Trajectory) -> Array:
    """Count each span's cells. Over a width w, a curve leaves its chord by curvature * w^2 / 8."""
    snap = np.linalg.norm(ceiling(path, 4), axis=1)
    acceleration = np.maximum(np.linalg.norm(ceiling(path, 2), axis=1), np.finfo(float).tiny)
    half_cells = np.diff(path.times) * np.sqrt(snap / (8 * _MAX_BULGE * acceleration))
    return np.asarray(np.ceil(half_cells / 2))


def _smooth_acceleration(path: Trajectory, limits: Limits, for_velocity: Array) -> Array:
    """Choose a limit (spans, joints) for joints that have none, so that slowing adds no jolt."""
    slowing = _with_neighbours(np.maximum(for_velocity, 1.0))
    own = ceiling(path, 2) / slowing[:, None] ** 2
    return np.asarray(np.maximum(limits.velocity / _SUDDEN, _OWN_ACCELERATION * own))


def _with_neighbours(values: Array) -> Array:
    """Return the greatest of each value and the two beside it."""
    padded = np.pad(values, 1, "edge")
    return np.asarray(np.max([padded[:-2], values, padded[2:]], axis=0))


def _distance_to(flags: Array) -> Array:
    """Count for each row how many rows away the nearest true one is."""
    rows = np.arange(len(flags))
    places = np.flatnonzero(flags)
    following = np.minimum(np.searchsorted(places, rows), len(places) - 1)
    return np.asarray(np.minimum(abs(places[following] - rows), abs(places[following - 1] - rows)))


def _guess(cells: Cells, slowing: Array) -> Array:
    """Guess the unknowns: each cell is slowed evenly, and its neighbours with it."""
    depth = np.zeros(cells.first[-1] + 3)  # -log x
    for unknown in cells.unknowns.T:
        depth[unknown] = np.maximum(depth[unknown], 2 * np.log(slowing))
    climb = _GUESS_SLOPE * np.arange(len(depth))
    depth = np.maximum.accumulate(depth + climb) - climb
    depth = np.maximum.accumulate(depth[::-1] + climb)[::-1] - climb[::-1]
    return np.asarray(np.exp(-depth))


def _imposed(
    path: Trajectory, cells: Cells, allowed: dict[PathLimit, Array], guess: Array
) -> list[Station]:
    """Impose every limit at each cell's start, middle and end."""
    every = slice(None)
    continuous = [limit for limit in allowed if limit.is_continuous]
    jumping = [limit for limit in allowed if not limit.is_continuous]
    plan: list[tuple[float, Array | slice, list[PathLimit]]] = [
        (0.0, every, [*allowed]),
        (0.5, every, [*allowed]),
        (1.0, cells.closes, continuous),  # elsewhere the next cell begins with the same rows
        (1.0, every, jumping),
    ]
    stations: dict[Station, tuple[Array | slice, list[PathLimit]]] = {}
    for part, chosen, limits in plan:
        some = cells.take(chosen)
        if limits and len(some):
            order = max(limit.order for limit in limits)
            station = Station(path, some, part, guess[some.first + 1], np.ones(len(some)), order)
            stations[station] = (chosen, limits)
    for limit in allowed:
        own = {station: chosen for station, (chosen, limits) in stations.items() if limit in limits}
        limit.prepare(list(own))
        for station, chosen in own.items():
            limit.impose(station, allowed[limit][chosen])
    return list(stations)


def _inequalities(cells: Cells, stations: Sequence[Station]) -> Inequalities:
    """Gather the stations' rows, x <= 1, and the bound on the ratio of neighbouring unknowns."""

    def alike(first: Array, *terms: float) -> Rows:
        return Rows(first, np.tile(terms, (len(first), 1)))

    every = cells.first
    last = cells.first[cells.closes]
    at_most_one = [rows for station in stations for rows in station.linear]
    at_most_one += [alike(every, 1, 0, 0), alike(last, 0, 1, 0), alike(last, 0, 0, 1)]
    at_most_zero = [
        alike(every, 1, -_STEEPEST, 0),
        alike(every, -_STEEPEST, 1, 0),
        alike(last, 0, 1, -_STEEPEST),
        alike(last, 0, -_STEEPEST, 1),
    ]
    return Inequalities(
        Rows.stack(at_most_one),
        Rows.stack(at_most_zero),
        Rows.stack([rows for station in stations for rows in station.jerk]),
        Rows.stack([rows for station in stations for rows in station.x_at_jerk]),
    )

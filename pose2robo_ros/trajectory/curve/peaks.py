"""Find where a trajectory exceeds its limits, between its points too.

In each span a derivative is a polynomial, which stays between its lowest and highest Bezier control
point. That cheap bound clears most spans. In the others the extremes are found by Newton's method.
"""

from __future__ import annotations

from functools import cache
from math import comb
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.robot.limits import Limits
from .loads import peak_loads
from .trajectory import Trajectory, blocks, derivative_from_ends

POSITION_SLACK = 2e-5  # rad or m: what Blender's single precision leaves in a solved angle
RATE_SLACK = 1e-3  # of a velocity, acceleration or jerk limit, or of a constraint
_NEWTON_STEPS = 6
_FLAT = 1e-200  # a second derivative that is not to be divided by
_SHORT_SPAN = 9e-4  # s: in a shorter one, the last bit of a position or a time looks like jerk
_FLOAT_ERROR = 1e-13  # of a position's size
_LARGEST_POSITION = 1e4  # rad or m: a larger one earns no more allowance for that
_PLAINLY_TOO_FAST = 1.01  # of a velocity limit

# The check, the retimer and the gate all ask about the same immutable trajectories.
_HULLS: WeakKeyDictionary[Trajectory, dict[int, Array]] = WeakKeyDictionary()


class Excess(NamedTuple):
    """The worst value and its time, for each span and joint that exceeds a bound, in that order."""

    spans: Array
    joints: Array
    values: Array
    times: Array

    def where(self, chosen: Array) -> Excess:
        return Excess(*(part[chosen] for part in self))


def is_within(trajectory: Trajectory, limits: Limits) -> bool:
    """Test a trajectory against every limit and constraint, given in its joints' order."""
    if (np.abs(trajectory.velocities) > _PLAINLY_TOO_FAST * limits.velocity).any():
        return False
    for order in (2, 1, 3, 0):  # the likeliest to be broken first
        if len(breaches(trajectory, limits, order).spans):
            return False
    return constraint_usage(trajectory, limits) <= 1 + RATE_SLACK


def constraint_usage(trajectory: Trajectory, limits: Limits) -> float:
    """Return the largest fraction that is used of any constraint, or 0 if there are none."""
    peaks = [peak_loads(trajectory, each).usage.max(initial=0.0) for each in limits.constraints]
    return float(max(peaks, default=0.0))


def reuse_loads(trajectory: Trajectory, earlier: Trajectory, limits: Limits) -> None:
    """Evaluate the constraints for later checks, taking over the spans that `earlier` has too."""
    for constraint in limits.constraints:
        peak_loads(trajectory, constraint, earlier)


def broken_spans(trajectory: Trajectory, limits: Limits) -> Array:
    """Mark (spans, joints) where a joint breaks a position or rate limit."""
    broken = np.zeros(trajectory.positions[1:].shape, dtype=bool)
    for order in range(4):
        excess = breaches(trajectory, limits, order)
        broken[excess.spans, excess.joints] = True
    return broken


def breaches(trajectory: Trajectory, limits: Limits, order: int) -> Excess:
    """Find where the limit of position (order 0) or of one of its derivatives is broken."""
    if order == 0:
        return beyond(trajectory, 0, limits.lower - POSITION_SLACK, limits.upper + POSITION_SLACK)
    most = limits.rate(order) * (1 + RATE_SLACK)
    span = np.diff(trajectory.times)
    short = np.flatnonzero(span < _SHORT_SPAN)
    if len(short) and np.isfinite(most).any():
        from_time = np.abs(trajectory.velocities[short] * trajectory.times[short, None])
        size = np.minimum(np.abs(trajectory.positions[short]) + from_time + 1, _LARGEST_POSITION)
        most = np.tile(most, (len(span), 1))
        most[short] += size * _FLOAT_ERROR / span[short, None] ** order
    return beyond(trajectory, order, -most, most)


def beyond(trajectory: Trajectory, order: int, lower: ArrayLike, upper: ArrayLike) -> Excess:
    """Find where a derivative leaves these bounds, which are per joint, or per span and joint.

    Comparisons are so written that NaN counts as beyond.
    """
    spans, joints = _suspects(trajectory, order, lower, upper)
    if not len(spans):
        return Excess(spans, joints, np.zeros(0), np.zeros(0))
    shape = trajectory.positions[1:].shape
    least = np.broadcast_to(lower, shape)[spans, joints]
    most = np.broadcast_to(upper, shape)[spans, joints]
    length = np.diff(trajectory.times)[spans]
    values = np.zeros(len(spans))
    parts = np.zeros(len(spans))
    for block in blocks(len(spans), 4):
        ends = trajectory.ends(spans[block], joints[block])
        terms = derivative_from_ends(order) @ ends / length[block] ** order
        candidates = _turning_points(terms)
        value = _evaluated(terms, candidates)
        over = np.maximum(value - most[block], least[block] - value)
        worst = (over.argmax(axis=0), np.arange(value.shape[1]))
        values[block] = value[worst]
        parts[block] = candidates[worst]
    times = trajectory.times[spans] + parts * length
    return Excess(spans, joints, values, times).where(~((values >= least) & (values <= most)))


def ceiling(trajectory: Trajectory, order: int) -> Array:
    """Return a quick upper bound (spans, joints) on the size of a derivative."""
    low, high = _hull(trajectory, order)
    return np.asarray(np.maximum(-low, high))


def _suspects(trajectory: Trajectory, order: int, lower: ArrayLike, upper: ArrayLike) -> Array:
    """Find the spans and joints (2, n) whose Bezier control points leave the bounds."""
    is_bounded = np.isfinite(lower).any() or np.isfinite(upper).any()
    if len(trajectory.times) < 2 or not is_bounded:
        return np.zeros((2, 0), dtype=int)
    low, high = _hull(trajectory, order)
    cleared = (low >= lower) & (high <= upper)
    return np.array(np.divmod(np.flatnonzero(~cleared), low.shape[1]))


def _hull(trajectory: Trajectory, order: int) -> Array:
    """Return the lowest and highest Bezier control point (2, spans, joints) of a derivative."""
    known = _HULLS.setdefault(trajectory, {})
    if order in known:
        return known[order]
    orders = (1, 2) if order in (1, 2) else (order,)  # whoever asks for one asks for both
    shape = trajectory.positions[1:].shape
    length = np.diff(trajectory.times)[:, None]
    hulls = {each: np.empty((2, *shape)) for each in orders}
    for block in blocks(*shape):
        ends = trajectory.ends(block)
        for each, hull in hulls.items():
            flat = _controls_from_ends(each) @ ends.reshape(len(ends), -1)
            controls = flat.reshape(len(flat), *ends.shape[1:])
            controls.min(axis=0, out=hull[0, block])
            controls.max(axis=0, out=hull[1, block])
            hull[:, block] *= length[block] ** -each
    known.update(hulls)
    return known[order]


@cache
def _controls_from_ends(order: int) -> Array:
    """Return the matrix from `Trajectory.ends` to a derivative's Bezier control points."""
    count = len(derivative_from_ends(order))
    from_terms = [[comb(i, k) / comb(count - 1, k) for k in range(count)] for i in range(count)]
    return np.asarray(np.array(from_terms) @ derivative_from_ends(order))


def _evaluated(terms: Array, parts: Array) -> Array:
    """Evaluate polynomials (terms, n), constant first, at `parts` (candidates, n)."""
    value = np.zeros_like(parts) + terms[-1]
    for term in terms[-2::-1]:
        value *= parts
        value += term
    return np.asarray(value)


def _turning_points(terms: Array) -> Array:
    """Return parts of the span (candidates, n) that include both ends and every extreme."""
    degree = len(terms) - 1
    starts = np.linspace(0.0, 1.0, 2 * degree + 1)
    grid = np.repeat(starts[:, None], terms.shape[1], axis=1)
    if degree < 2:
        return grid
    first_derivative = terms[1:] * np.arange(1, degree + 1)[:, None]
    second_derivative = first_derivative[1:] * np.arange(1, degree)[:, None]
    # Up to a cubic, Newton's method finds every extreme from the two ends.
    parts = grid if degree > 3 else grid[[0, -1]]
    for _ in range(1 if degree == 2 else _NEWTON_STEPS):
        curvature = _evaluated(second_derivative, parts)
        curvature[np.abs(curvature) < _FLAT] = 1.0
        parts = np.clip(parts - _evaluated(first_derivative, parts) / curvature, 0.0, 1.0)
    return np.concatenate([grid, parts])

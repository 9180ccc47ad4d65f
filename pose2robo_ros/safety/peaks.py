"""Where a trajectory goes beyond bounds, between its points too."""

from __future__ import annotations

from functools import cache
from math import comb, perm
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..robot.limits import Limits
from .trajectory import Trajectory

POSITION_SLACK = 2e-5  # rad or m: what Blender's single precision leaves in a solved angle
RATE_SLACK = 1e-3  # of a velocity, acceleration or jerk limit
_BLOCK = 8192


class Excess(NamedTuple):
    """For each span and joint that goes beyond: the worst value, and when. By span, then joint."""

    spans: Array
    joints: Array
    values: Array
    times: Array


def _shape(trajectory: Trajectory, order: int) -> Array:
    """(terms, spans, joints): a derivative as a polynomial in the part of its span gone by."""
    span = np.diff(trajectory.times)[:, None]
    terms = trajectory.coefficients[order:]
    return np.stack([term * (perm(k + order, order) * span**k) for k, term in enumerate(terms)])


@cache
def _to_bezier(terms: int) -> Array:
    degree = terms - 1
    return np.array([[comb(i, k) / comb(degree, k) for k in range(terms)] for i in range(terms)])


def _hull(shape: Array) -> tuple[Array, Array]:
    controls = np.einsum("ik,k...->i...", _to_bezier(len(shape)), shape)
    return controls.min(axis=0), controls.max(axis=0)


def ceiling(trajectory: Trajectory, order: int) -> Array:
    """(spans, joints): a quick bound that the derivative's size stays under."""
    low, high = _hull(_shape(trajectory, order))
    return np.asarray(np.maximum(-low, high))


def _at(shape: Array, part: Array) -> Array:
    value = np.zeros_like(part) + shape[-1]
    for term in shape[-2::-1]:
        value *= part
        value += term
    return np.asarray(value)


def _turning_points(shape: Array) -> Array:
    """(candidates, n) parts of the span, among which are both ends and every extreme."""
    starts = np.linspace(0.0, 1.0, max(2 * len(shape) - 5, 1))
    part = np.repeat(starts[:, None], shape.shape[1], axis=1)
    if len(shape) > 2:
        slope = shape[1:] * np.arange(1, len(shape))[:, None]
        bend = slope[1:] * np.arange(1, len(slope))[:, None]
        for _ in range(1 if len(shape) == 3 else 5):
            curvature = _at(bend, part)
            step = _at(slope, part) / np.where(np.abs(curvature) < 1e-200, 1.0, curvature)
            part = np.clip(part - step, 0.0, 1.0)
    grid = np.linspace(0.0, 1.0, 2 * len(shape) + 1)[:, None]
    return np.concatenate([np.broadcast_to(grid, (len(grid), shape.shape[1])), part])


def beyond(trajectory: Trajectory, order: int, lower: ArrayLike, upper: ArrayLike) -> Excess:
    """The bounds are per joint, or per span and joint."""
    none = np.zeros(0, dtype=int)
    if len(trajectory.times) < 2 or not (np.isfinite(lower).any() or np.isfinite(upper).any()):
        return Excess(none, none, np.zeros(0), np.zeros(0))
    shape = _shape(trajectory, order)
    least, most = (np.broadcast_to(bound, shape.shape[1:]) for bound in (lower, upper))
    low, high = _hull(shape)
    spans, joints = np.nonzero(~((low >= least) & (high <= most)))
    values, parts = np.zeros((2, len(spans)))
    for start in range(0, len(spans), _BLOCK):
        block = slice(start, start + _BLOCK)
        rows, columns = spans[block], joints[block]
        suspects = shape[:, rows, columns]
        part = _turning_points(suspects)
        value = _at(suspects, part)
        over = np.maximum(value - most[rows, columns], least[rows, columns] - value)
        worst = over.argmax(axis=0), np.arange(len(rows))
        values[block], parts[block] = value[worst], part[worst]
    # Written so that a value that overflowed to NaN counts as beyond.
    out = ~((values >= least[spans, joints]) & (values <= most[spans, joints]))
    times = trajectory.times[spans] + parts * np.diff(trajectory.times)[spans]
    return Excess(spans[out], joints[out], values[out], times[out])


def breaches(trajectory: Trajectory, limits: Limits, order: int) -> Excess:
    """Where one kind of limit is broken. `limits` has the trajectory's joints, in its order."""
    if order == 0:
        return beyond(trajectory, 0, limits.lower - POSITION_SLACK, limits.upper + POSITION_SLACK)
    most = limits.rate(order) * (1 + RATE_SLACK)
    span = np.diff(trajectory.times)[:, None]
    if len(span) and span.min() < 1e-3:
        # In a span of microseconds, the last bit of a position or a time looks like jerk.
        size = np.abs(trajectory.positions) + np.abs(trajectory.velocities.T * trajectory.times).T
        most = most + np.minimum(size[1:] + 1, 1e4) * 1e-13 / span**order
    return beyond(trajectory, order, -most, most)


def broken_spans(trajectory: Trajectory, limits: Limits) -> Array:
    """(spans, joints): True where any limit is broken."""
    broken = np.zeros(trajectory.positions[1:].shape, dtype=bool)
    for order in range(4):
        broken[breaches(trajectory, limits, order)[:2]] = True
    return broken


def is_within(trajectory: Trajectory, limits: Limits) -> bool:
    return not any(len(breaches(trajectory, limits, order).spans) for order in (2, 1, 3, 0))

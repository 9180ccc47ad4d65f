"""Fit a cubic spline through frames. `confine` then limits its overshoot."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array

RINGING = 4  # frames, after which a ripple in a cubic spline is below 1% of itself


def cubic_spline(times: Array, positions: Array) -> Array:
    """Return the not-a-knot spline's points (3, frames, joints). Its ends need not be at rest."""
    points: Array = np.stack([positions, np.zeros_like(positions), np.zeros_like(positions)])
    if len(times) == 1:
        return points
    span = np.diff(times)[:, None]
    slope = np.diff(positions, axis=0) / span
    _, velocity, acceleration = points
    if len(times) == 3:
        acceleration[:] = 2 * (slope[1] - slope[0]) / span.sum()
    elif len(times) > 3:
        acceleration[:] = _accelerations(span, slope)
    velocity[:-1] = slope - span * (2 * acceleration[:-1] + acceleration[1:]) / 6
    velocity[-1] = slope[-1] + span[-1] * (acceleration[-2] + 2 * acceleration[-1]) / 6
    return points


def _accelerations(span: Array, slope: Array) -> Array:
    """Solve for the acceleration a at each frame, from the spans' lengths h and mean slopes m.

    Velocity is continuous at an inner frame i if
        h[i-1] a[i-1] + 2 (h[i-1] + h[i]) a[i] + h[i] a[i+1] = 6 (m[i] - m[i-1]).
    Not-a-knot means that the two spans at each end share one jerk, which gives a at the ends.
    """
    below = span[:-1].copy()
    middle = 2 * (span[:-1] + span[1:])
    above = span[1:].copy()
    first_ratio = span[0] / span[1]
    last_ratio = span[-1] / span[-2]
    middle[0] += span[0] * (1 + first_ratio)
    above[0] -= span[0] * first_ratio
    middle[-1] += span[-1] * (1 + last_ratio)
    below[-1] -= span[-1] * last_ratio
    below[0] = above[-1] = 0.0
    inner = _solve_tridiagonal(below, middle, above, 6 * np.diff(slope, axis=0))
    first = inner[0] + first_ratio * (inner[0] - inner[1])
    last = inner[-1] + last_ratio * (inner[-1] - inner[-2])
    return np.vstack([first, inner, last])


def _solve_tridiagonal(below: Array, middle: Array, above: Array, right: Array) -> Array:
    """Solve by cyclic reduction, as Blender has no SciPy. Diagonals are (n, 1), `right` (n, m).

    Eliminating the even unknowns leaves a tridiagonal system of half the size in the odd ones.
    """
    count = len(middle)
    if count == 1:
        return np.asarray(right / middle)
    if count % 2 == 0:  # an equation "x = 0" at the end gives every odd row two neighbours
        below, above, right = (np.vstack([part, part[:1] * 0]) for part in (below, above, right))
        middle = np.vstack([middle, [[1.0]]])
    back = below[1::2] / middle[:-1:2]
    ahead = above[1::2] / middle[2::2]
    odd = _solve_tridiagonal(
        -back * below[:-1:2],
        middle[1::2] - back * above[:-1:2] - ahead * below[2::2],
        -ahead * above[2::2],
        right[1::2] - back * right[:-1:2] - ahead * right[2::2],
    )
    result = right / middle
    result[1::2] = odd
    result[2::2] -= below[2::2] / middle[2::2] * odd
    result[:-1:2] -= above[:-1:2] / middle[:-1:2] * odd
    return np.asarray(result[:count])

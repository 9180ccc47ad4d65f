"""Separate real limit violations from those that rounding to six decimals causes.

A derivative of order k multiplies the frames' rounding by about 1 / spacing^k. At 1 kHz, the sixth
decimal alone gives a jerk of thousands. Two facts help. A k-th divided difference of frames is the
k-th derivative somewhere among them, for every curve through them; so a large one is proof. And an
average with positive weights has no larger derivative than the motion itself, while rounding fades.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from .peaks import RATE_SLACK
from .spline import cubic_spline
from .trajectory import Trajectory

ROUNDING = 1e-6  # rad, m or s: twice what six decimals lose
MAX_CHANGE = 1e-3  # rad: how far a softened curve may pass from a frame
_SPLINE_GAIN = (1.0, 4.0, 16.0, 64.0)  # of a rounding error, in each derivative, for unit spans
_SPARE = 1.01  # for a comparison that floating point must not decide
_BELL_REACH = 3.6  # standard deviations, for weights (1 - u^2)^5
_FIRST_SPREAD = 0.45  # frames: the narrowest bell that has three weights worth the name
_SPREAD_GROWTH = 1.3
_FELT = 1e-3  # of a correction's largest effect


def is_even(times: Array) -> bool:
    """Test whether times are evenly spaced, apart from rounding."""
    grid = np.linspace(times[0], times[-1], len(times))
    quarter_span = np.ptp(times) / len(times) / 4
    return bool(np.abs(times - grid).max() <= min(_SPARE * ROUNDING, quarter_span))


def _uncertainty(times: Array, positions: Array) -> Array:
    """Estimate the error (joints,) of a frame, from its rounded position and its rounded time."""
    if is_even(times):
        return np.full(positions.shape[1], ROUNDING)
    speed = np.abs(np.diff(positions, axis=0) / np.diff(times)[:, None]).max(axis=0)
    return np.asarray(ROUNDING * (1 + speed / 2))


def noise(times: Array, positions: Array, order: int) -> Array:
    """Bound what rounding adds to a derivative of the curve, for each span and joint."""
    span = np.pad(np.diff(times), 1, "edge")
    shortest = np.minimum(span[1:-1], np.minimum(span[:-2], span[2:]))[:, None]
    return np.asarray(_SPLINE_GAIN[order] * _uncertainty(times, positions) / shortest**order)


def proven(times: Array, positions: Array, limit: Array, order: int) -> Array:
    """Return a derivative's size (spans, joints) where the frames alone prove a violation.

    It is 0 elsewhere. Differences over ever wider strides find violations that rounding noise hides
    between neighbouring frames.
    """
    found = np.zeros_like(positions[1:])
    if len(times) <= order or not np.isfinite(limit).any():
        return found
    uncertainty = _uncertainty(times, positions)
    stride = 1
    while (reach := order * stride) < len(times):
        size, gain = _differences(times, positions, order, stride)
        doubt = gain * uncertainty
        broken = size > limit * (1 + RATE_SLACK) + doubt
        if broken.any():
            # A wide difference that takes in a known violation is only its echo.
            known_before = np.pad(np.cumsum(found > 0, axis=0), ((1, 0), (0, 0)))
            broken &= known_before[reach:] == known_before[:-reach]
            found[reach // 2 :][: len(size)] += size * broken
        if (doubt.max(axis=0, initial=0.0) <= limit * RATE_SLACK).all():
            break
        stride *= 2
    return found


def _differences(times: Array, positions: Array, order: int, stride: int) -> tuple[Array, Array]:
    """Estimate a derivative from frames `stride` apart, and how much that magnifies errors."""
    value = positions
    gain = np.ones((len(times), 1))
    for level in range(1, order + 1):
        width = (times[level * stride :] - times[: -level * stride])[:, None] / level
        value = (value[stride:] - value[:-stride]) / width
        gain = (gain[stride:] + gain[:-stride]) / width
    return np.abs(value), gain


def needed_spread(times: Array, limits: Limits, share: float) -> Array:
    """Compute the averaging time (joints,), in s, that cuts rounding to `share` of each limit."""
    by_order = [(ROUNDING / (share * limits.rate(order))) ** (1 / order) for order in (1, 2, 3)]
    return np.asarray(np.minimum(np.max(by_order, axis=0), np.ptp(times) / 4))


def bell(spread: float) -> Array:
    """Make smooth, positive averaging weights with this standard deviation, in frames."""
    reach = _BELL_REACH * spread
    offsets = np.arange(-int(reach), int(reach) + 1)
    weights = (1 - (offsets / max(reach, 1.0)) ** 2) ** 5
    return np.asarray(weights / weights.sum())


def plainly_within(times: Array, positions: Array, limits: Limits) -> Array:
    """Mark the joints whose finite differences prove that the least softened curve is in limits.

    That is the B-spline with the frames as its controls. Its derivatives stay within the frames'
    differences, and it passes each frame at a sixth of the second difference.
    """
    if len(times) < 4 or not is_even(times):
        return np.zeros(len(limits.joint_names), dtype=bool)
    step = times[-1] / (len(times) - 1)
    within = np.ones(len(limits.joint_names), dtype=bool)
    change = np.pad(positions, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
    for order in (1, 2, 3):
        change = np.diff(change, axis=0)
        size = np.maximum(change.max(axis=0), -change.min(axis=0))
        within &= size <= limits.rate(order) * step**order
        if order == 2:
            within &= _SPARE * size / 6 < MAX_CHANGE * limits.per_radian
    return within


def softened(times: Array, frames: Array, limits: Limits, widest: float) -> Iterator[Array]:
    """Yield ever smoother curves for one joint's frames (frames, 1), as points (3, frames, 1).

    They end when they leave the frames by MAX_CHANGE, or average over more than `widest` seconds.
    """
    grid = np.linspace(times[0], times[-1], len(times))
    step = grid[1] - grid[0]
    even = is_even(times)
    on_grid = frames
    if not even:
        spline = Trajectory.through(limits.joint_names, times, cubic_spline(times, frames))
        on_grid = spline.sample(grid)
    spread = 0.0
    while spread <= widest / step:
        points = _averaged(on_grid[:, 0], bell(spread), step, limits.jerk[0])[..., None]
        if not even:
            points = Trajectory.through(limits.joint_names, grid, points).states(times)
        if np.abs(points[0] - frames).max() > MAX_CHANGE * limits.per_radian[0]:
            return
        yield points
        spread = max(_FIRST_SPREAD, spread * _SPREAD_GROWTH)


def _averaged(values: Array, weights: Array, step: float, most_jerk: float) -> Array:
    """Return the points (3, frames) of the B-spline over values averaged with `weights`."""
    reach = len(weights) // 2 + 1
    mirrored = np.pad(values, reach, "reflect", reflect_type="odd")
    points = _b_spline(mirrored, weights, step)
    if not np.isfinite(most_jerk) or len(values) <= reach:
        return points
    # The mirror takes the acceleration to 0 at each end, which costs jerk. A parabola added to the
    # mirrored part gives acceleration back: the least amount of it that keeps the jerk limit.
    parabola = np.r_[(np.arange(reach, 0, -1) * step) ** 2, np.zeros(2 * reach + 1)]
    correction = _b_spline(parabola, weights, step)
    effect = np.diff(correction[2]) / step
    felt = np.abs(effect) > _FELT * np.abs(effect).max()
    for from_end, direction in ((points, 1.0), (points[:, ::-1], -1.0)):
        jerk = np.diff(from_end[2, : reach + 1])[felt] / step
        amounts = (np.array([[-most_jerk], [most_jerk]]) - jerk) / effect[felt]
        amount = np.clip(0.0, amounts.min(axis=0).max(), amounts.max(axis=0).min())
        from_end[:, : reach + 1] += amount * correction * np.array([[1.0], [direction], [1.0]])
    return points


def _b_spline(extended: Array, weights: Array, step: float) -> Array:
    """Evaluate a uniform cubic B-spline and two derivatives at its inner control points."""
    controls = np.convolve(extended, weights, "valid")
    first_difference = (controls[2:] - controls[:-2]) / 2
    second_difference = np.diff(controls, 2)
    position = controls[1:-1] + second_difference / 6
    return np.stack([position, first_difference / step, second_difference / step**2])

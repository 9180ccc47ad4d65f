"""Prepare the path to retime: the motion's curve, without artefacts that look like motion.

It passes within 0.001 rad of every frame, and keeps by the frames as the curve does.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ..curve.confine import STILL, confined, interpolate, strays
from ..curve.masks import at_ends, widened
from ..curve.peaks import broken_spans
from ..curve.rounding import MAX_CHANGE, bell, is_even, needed_spread
from ..curve.spline import RINGING, cubic_spline
from ..curve.stamps import bursts
from ..curve.trajectory import Trajectory
from .reshape import clamped

_ROUNDING_SHARE = 0.01  # of a limit: rounding that is not worth removing
_MIN_SPREAD = 0.4  # frames: an average that is narrower changes nothing
_MAX_CORRECTION = 1e-4  # rad: what differs by more is motion, not rounding
_EXACTLY_STILL = 1e-13  # rad: averaged frames have no rounding noise, so a hold is exact
_FINEST = 0.01  # s between the points of a path, where that loses nothing
_THINNING_ERROR = 2e-6  # rad or m
_JUMP_SPEED = 3.0  # times the speed around it: a burst that is faster is a jump


def clean_path(motion: Motion, curve: Trajectory, limits: Limits) -> Trajectory:
    """Return the path to retime. `curve` is the motion's, with a point for each frame."""
    limits = limits.kinematic
    step = curve.duration / (len(curve.times) - 1)
    path = _with_still_holds(motion, curve, limits)
    path = _without_rounding(motion, path, limits)
    path = _stopping_at_jumps(path, limits)
    return _thinned(path, int(_FINEST / step))


def _with_still_holds(motion: Motion, curve: Trajectory, limits: Limits) -> Trajectory:
    """Make holds beside a slowed stretch exactly still, or they would be slowed too."""
    points = curve.points
    holds = at_ends((np.abs(np.diff(motion.positions, axis=0)) <= STILL).all(axis=1))
    if points[1:, holds].any():
        holds &= widened(at_ends(broken_spans(curve, limits)).any(axis=1), 2 * RINGING)
    if not points[1:, holds].any():
        return curve
    exact = interpolate(curve.times, motion.positions, limits)
    restless = points[1:, holds].any(axis=(0, 1))
    softened = (points[0] != motion.positions).any(axis=0)
    replaced = restless & (widened(holds, 2 * RINGING)[:, None] | softened)
    points[:, replaced] = exact[:, replaced]
    mixed = Trajectory.through(curve.joint_names, curve.times, points)
    reference = Trajectory.through(curve.joint_names, curve.times, exact)
    spoilt = strays(mixed, reference, limits, MAX_CHANGE)
    points[..., spoilt] = exact[..., spoilt]
    return Trajectory.through(curve.joint_names, curve.times, points)


def _without_rounding(motion: Motion, path: Trajectory, limits: Limits) -> Trajectory:
    """Smooth dense frames, whose sixth decimal alone can break an acceleration or jerk limit."""
    times = path.times
    spreads = needed_spread(times, limits, _ROUNDING_SHARE) * (len(times) - 1) / path.duration
    dense = spreads > _MIN_SPREAD
    if not dense.any():
        return path
    points = path.points
    for joint in np.flatnonzero(dense & broken_spans(path, limits).any(axis=0)):
        own = limits.select([limits.joint_names[joint]])
        most = _MAX_CORRECTION * own.per_radian[0]
        values = _denoised(motion.positions[:, joint], bell(spreads[joint]), most)[:, None]
        values = clamped(values, own.lower, own.upper, own.per_radian)
        smoother = interpolate(times, values, own, still=_EXACTLY_STILL)
        trial = Trajectory.through(own.joint_names, times, smoother)
        before = Trajectory.through(own.joint_names, times, points[..., [joint]])
        if is_even(times) or not strays(trial, before, own, MAX_CHANGE).any():
            points[..., [joint]] = smoother
    return Trajectory.through(path.joint_names, times, points)


def _denoised(values: Array, weights: Array, most: float) -> Array:
    """Average with `weights`, except around frames that this would move by more than `most`."""
    reach = len(weights) // 2

    def averaged(signal: Array) -> Array:
        return np.convolve(np.pad(signal, reach, "reflect", reflect_type="odd"), weights, "valid")

    smooth = averaged(values)
    smooth = smooth + averaged(values - smooth)  # puts back the curvature that averaging takes
    real = widened(np.abs(values - smooth) > most, 2 * reach)
    share = np.convolve(np.pad(real, reach, "edge"), weights, "valid")
    return np.asarray(smooth + share * (values - smooth))


def _stopping_at_jumps(path: Trajectory, limits: Limits) -> Trajectory:
    """Come to rest on both sides of a jump between rows that were stamped almost together.

    A spline through such a jump rings in the frames around it. And the speed along the path can
    only change smoothly, except at rest, so a crawl through the jump would slow its neighbours.
    """
    times = path.times
    in_burst = bursts(times)
    if not in_burst.any():
        return path
    step = np.diff(path.positions, axis=0)
    speed = np.abs(step / limits.per_radian).max(axis=1) / np.diff(times)
    usual = np.interp(times[:-1], times[:-1][~in_burst], speed[~in_burst])
    jumps = in_burst & (speed > _JUMP_SPEED * usual) & broken_spans(path, limits).any(axis=1)
    if not jumps.any():
        return path
    # The velocities come from a spline through the motion that is left without its jumps.
    jumped = np.pad(np.cumsum(step * jumps[:, None], axis=0), ((1, 0), (0, 0)))
    kept = np.r_[True, ~jumps]
    points = path.points
    points[1:, kept] = cubic_spline(times[kept], (path.positions - jumped)[kept])[1:]
    points[1:, at_ends(jumps)] = 0.0
    return Trajectory.through(path.joint_names, times, confined(times, points, limits))


def _thinned(path: Trajectory, stride: int) -> Trajectory:
    """Keep every `stride`th point, and those that the shape needs, for a smaller problem."""
    if stride < 2:
        return path
    points = path.points
    rows = np.arange(len(path.times))
    resting = path.resting
    edge_of_rest = resting & ~(np.roll(resting, 1) & np.roll(resting, -1))
    edge_of_gap = at_ends(np.diff(path.times) > _FINEST)
    kept = (rows % stride == 0) | edge_of_rest | edge_of_gap
    kept[-1] = True
    thin = Trajectory.through(path.joint_names, path.times[kept], points[:, kept])
    missed = np.abs(thin.sample(path.times) - path.positions).max(axis=1) > _THINNING_ERROR
    kept |= np.isin(rows // stride, rows[missed] // stride)
    return Trajectory.through(path.joint_names, path.times[kept], points[:, kept])

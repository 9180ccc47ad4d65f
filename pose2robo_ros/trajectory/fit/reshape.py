"""The changes to a path that a user asks for: clamping and smoothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import continuous_quats, unit
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ..curve.masks import runs
from ..curve.rounding import is_even
from ..curve.through_frames import mimic_positions

_WIDEST_ROUNDING = 0.15  # rad: how far inside a limit clamping may begin
_MIN_CUTOFF = 1e-6  # of the frame rate: below that, the filter's coefficients lose their digits
_MAX_CUTOFF = 0.4  # of the frame rate: a filter needs a cutoff below half of it
_GRID_RATE = 20.0  # times the cutoff: uneven frames are resampled at least this densely
_MAX_GRID_POINTS = 1_000_000
_SETTLING = 3  # periods of the cutoff, by which the ends are padded for the filter to settle


def reshaped(
    motion: Motion, limits: Limits, clamp: bool, smooth: float | None
) -> tuple[Motion, list[str]]:
    """Smooth above `smooth` Hz and then clamp, as asked. Also return a note on each change."""
    notes = []
    if smooth is not None:
        result = _smoothed(motion, limits, smooth)
        notes.append(f"smoothed above {smooth:g} Hz: {_largest_change(motion, result, limits)}")
        motion = result
    if clamp:
        inside = clamped(motion.positions, limits.lower, limits.upper, limits.per_radian)
        result = replace(motion, positions=mimic_positions(inside, limits))
        notes.append(f"clamped: {_largest_change(motion, result, limits)}")
        motion = result
    return motion, notes


def _largest_change(before: Motion, after: Motion, limits: Limits) -> str:
    size = np.abs(after.positions - before.positions)
    if not size.any():
        return "nothing changed"
    row, joint = np.unravel_index(np.argmax(size / limits.per_radian), size.shape)
    unit_name = "m" if limits.slides[joint] else "rad"
    return (
        f"the largest change is {size[row, joint]:.4g} {unit_name}, in "
        f"{before.joint_names[joint]} at frame {before.frame_numbers[row]:.10g}"
    )


def clamped(positions: Array, lower: Array, upper: Array, per_radian: Array) -> Array:
    """Round each excursion into its limit. Frames away from an excursion are not touched."""
    result = np.array(positions)
    widest = np.minimum(_WIDEST_ROUNDING * per_radian, (upper - lower) / 4)
    for sign, ends in ((1.0, upper), (-1.0, lower)):
        for joint in np.flatnonzero((sign * (result - ends) > 0).any(axis=0)):
            over = sign * (result[:, joint] - ends[joint])
            for run in runs(over >= -min(widest[joint], over.max())):
                width = min(widest[joint], over[run].max())
                if width > 0:
                    result[run, joint] = ends[joint] + sign * _soft_minimum(over[run], width)
    return np.asarray(np.clip(result, lower, upper))


def _soft_minimum(over: Array, width: float) -> Array:
    """Return min(over, 0), with the corner between -width and width made smooth."""
    part = np.clip((over + width) / (2 * width), 0.0, 1.0)
    return np.asarray(np.minimum(over - width * part**3 * (2 - part), 0.0))


def _smoothed(motion: Motion, limits: Limits, cutoff: float) -> Motion:
    """Remove what is above `cutoff` Hz, and go no further beyond a position limit than before."""
    if len(motion) < 4:
        return motion
    lower = np.minimum(limits.lower, motion.positions.min(axis=0))
    upper = np.maximum(limits.upper, motion.positions.max(axis=0))
    positions = _low_pass(motion.times, motion.positions, cutoff)
    root = motion.root
    if root is not None:
        coordinates = np.hstack([root[:, :3], continuous_quats(root[:, 3:])])
        root = _low_pass(motion.times, coordinates, cutoff)
        root[:, 3:] = unit(root[:, 3:])
    return replace(motion, positions=clamped(positions, lower, upper, limits.per_radian), root=root)


def _low_pass(times: Array, table: Array, cutoff: float) -> Array:
    """Filter the frames. Uneven ones go onto an even grid and come back."""
    from scipy.interpolate import CubicSpline, interp1d

    duration = times[-1] - times[0]
    if is_even(times):
        return _butterworth(table, (len(times) - 1) / duration, cutoff)
    rate = max(_GRID_RATE * cutoff, 1 / float(np.quantile(np.diff(times), 0.75)))
    count = max(min(int(duration * rate), _MAX_GRID_POINTS), len(times))
    grid = np.linspace(times[0], times[-1], count)
    on_grid = interp1d(times, table, axis=0)(grid)
    return np.asarray(
        CubicSpline(grid, _butterworth(on_grid, (count - 1) / duration, cutoff))(times)
    )


def _butterworth(table: Array, rate: float, cutoff: float) -> Array:
    """Filter forwards and then backwards, which leaves no lag."""
    from scipy.signal import butter, sosfiltfilt

    sections = butter(
        2, np.clip(cutoff, _MIN_CUTOFF * rate, _MAX_CUTOFF * rate), fs=rate, output="sos"
    )
    padding = min(int(_SETTLING * rate / cutoff) + 3, len(table) - 1)
    return np.asarray(sosfiltfilt(sections, table, axis=0, padlen=padding))

"""Remove a capture's glitches: a limb that flips for a frame, or a T pose before the clip."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.masks import runs, widened
from .anatomy import ARM, LEG, SIDES
from .signals import bridged
from .tracks import Tracks
from .vectors import direction, length

GLITCH_ANGLE = 0.7  # rad
_GLITCH_SPEED = 6.0  # leg lengths a second, beyond the speed in the frames around
_MEDIAN_FRAMES = 7  # a median over these passes motion, and removes up to three stray frames


def without_glitches(tracks: Tracks, period: float) -> tuple[Tracks, Array]:
    """Bridge what strays far from the frames around it. Also says in which frames that was."""
    hips = tracks.middle("hip")
    if len(hips) < _MEDIAN_FRAMES:
        return tracks, np.zeros(len(hips), dtype=bool)
    body = _strays(np.stack([tracks.trunk, tracks.across("hip")], axis=1), GLITCH_ANGLE)
    strays = dict.fromkeys(tracks.points, body)
    for side in SIDES:
        for limb, beyond in ((LEG, ("toe",)), (ARM, ())):
            points = np.stack([tracks.points[f"{side}_{part}"] for part in limb], axis=1)
            own = body | _strays(direction(np.diff(points, axis=1)), GLITCH_ANGLE)
            strays |= {f"{side}_{part}": own for part in (*limb, *beyond)}

    # The hips' steps are tested and not their places, so that a leap that lasts is removed too.
    steps = np.diff(hips, axis=0)
    leaps = _strays(steps[:, None], _GLITCH_SPEED * period)
    shifts = np.vstack([np.zeros(3), (bridged(steps, leaps) - steps).cumsum(axis=0)])
    path = hips + shifts - np.median(shifts, axis=0)

    glitches = np.concatenate([[False], leaps])
    mended = Tracks({}, {})
    for part, axes in tracks.axes.items():
        twisted = strays[part] | _strays(axes.transpose(0, 2, 1), GLITCH_ANGLE)
        mended.points[part] = path + bridged(tracks.points[part] - hips, strays[part])
        mended.axes[part] = bridged(axes, twisted)
        glitches |= twisted
    return mended, glitches


def _strays(vectors: Array, farthest: float) -> Array:
    """Flag the frames in which one of (frames, n, 3) is far from its running median (Hampel).

    A sprinter's limb is that far from it too, at the end of each swing. But it gets there smoothly,
    so a run of such frames counts only beside a kink: a second difference as large as the distance.
    """
    half = _MEDIAN_FRAMES // 2
    padded = np.pad(vectors, ((half, half), (0, 0), (0, 0)), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _MEDIAN_FRAMES, axis=0)
    medians = np.sort(windows, axis=-1)[..., half]
    far = (length(vectors - medians) > farthest).any(axis=1)
    kinks = np.pad((length(np.diff(vectors, 2, axis=0)) > farthest).any(axis=1), 1)
    beside_kink = widened(kinks, 1)
    for run in runs(far):
        far[run] = beside_kink[run].any()
    return np.asarray(far)

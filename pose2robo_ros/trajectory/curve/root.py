"""Interpolate the root's pose between frames, for fits, rehearsals, exports and displays."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.geometry.rotations import continuous_quats, unit
from ...model.motion import Motion
from .through_frames import trajectory_of

_COORDINATES = ("x", "y", "z", "qx", "qy", "qz", "qw")


class RootCurve:
    """A spline through root poses (frames, 7), as x, y, z, qx, qy, qz, qw, at times (frames,).

    Each coordinate follows the same kind of curve as a joint, so the root keeps in step with the
    joints, holds still where they do, and has a continuous acceleration. Each quaternion is first
    given the sign nearer to the one before it, so that every rotation goes the short way.
    """

    def __init__(self, times: Array, root: Array) -> None:
        coordinates = np.hstack([root[:, :3], continuous_quats(unit(root[:, 3:]))])
        self._start = float(times[0])
        self._curve = trajectory_of(Motion(_COORDINATES, times, coordinates))

    def at(self, times: ArrayLike) -> Array:
        """Sample the poses (..., 7) at these times, which are clamped to the frames' ends."""
        poses = self._curve.sample(np.asarray(times, dtype=float) - self._start)
        poses[..., 3:] = unit(poses[..., 3:])
        return poses


def root_at(motion: Motion, times: ArrayLike) -> Array | None:
    """Sample a motion's root at these times of its own clock. None if it has no root."""
    if motion.root is None:
        return None
    return RootCurve(motion.times, motion.root).at(times)

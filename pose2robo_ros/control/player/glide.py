"""Blend what is only shown, such as the root, from one clip's pose to the next one's."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.transforms import interpolate_poses
from ...model.signals import smoothstep

_FROM_TO = np.array([0.0, 1.0])


def glide(start: Array, goal: Array, part: float) -> Array:
    """Interpolate joint positions for this part of the time, from 0 to 1."""
    return np.asarray(start + smoothstep(part) * (goal - start))


def glide_root(start: Array, goal: Array, part: float) -> Array:
    """Interpolate a root pose (x, y, z, qx, qy, qz, qw) likewise."""
    return interpolate_poses(_FROM_TO, np.stack([start, goal]), smoothstep(part))

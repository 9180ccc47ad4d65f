"""Rigid transforms as (..., 4, 4) matrices, and as (..., 7) poses: x, y, z, qx, qy, qz, qw."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .rotations import matrix_to_quat_xyzw, quat_xyzw_to_matrix, slerp


def transform(rotation: ArrayLike, position: ArrayLike) -> Array:
    """Build transforms (..., 4, 4) from rotations (..., 3, 3) and positions (..., 3)."""
    batch = np.broadcast_shapes(np.shape(rotation)[:-2], np.shape(position)[:-1])
    matrix = np.zeros((*batch, 4, 4))
    matrix[..., :3, :3] = rotation
    matrix[..., :3, 3] = position
    matrix[..., 3, 3] = 1.0
    return matrix


def invert(matrix: Array) -> Array:
    back = np.swapaxes(matrix[..., :3, :3], -1, -2)
    return transform(back, -(back @ matrix[..., :3, 3:])[..., 0])


def pose_to_matrix(pose: Array) -> Array:
    return transform(quat_xyzw_to_matrix(pose[..., 3:]), pose[..., :3])


def matrix_to_pose(matrix: Array) -> Array:
    return np.concatenate([matrix[..., :3, 3], matrix_to_quat_xyzw(matrix[..., :3, :3])], axis=-1)


def interpolate_poses(times: Array, poses: Array, at: ArrayLike) -> Array:
    """Interpolate poses (frames, 7) linearly and by slerp, and hold them beyond both ends."""
    place = np.interp(np.asarray(at, dtype=float), times, np.arange(len(times)))
    before = np.floor(place).astype(int)
    start = poses[before]
    end = poses[np.minimum(before + 1, len(times) - 1)]
    part = np.asarray(place - before)
    position = start[..., :3] + (end[..., :3] - start[..., :3]) * part[..., None]
    return np.concatenate([position, slerp(start[..., 3:], end[..., 3:], part)], axis=-1)

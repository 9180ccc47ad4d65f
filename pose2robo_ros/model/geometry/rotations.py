"""Rotations with any leading batch shape. Matrices are (..., 3, 3) and act on columns."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen


def _bilinear_table() -> Array:
    """Build the table (4, 4, 3, 3) for which R(q) is the sum of q[a] * q[b] * table[a, b]."""
    table = np.zeros((4, 4, 3, 3))
    eye = np.eye(3)
    table[3, 3] = eye
    for a in range(3):
        table[a, 3] = table[3, a] = np.cross(eye, eye[a])
        for b in range(3):
            table[a, b] = np.outer(eye[a], eye[b]) + np.outer(eye[b], eye[a]) - eye[a, b] * eye
    return table


_OUTER_TO_MATRIX = _bilinear_table().reshape(16, 9)


def unit(vectors: ArrayLike) -> Array:
    """Scale vectors (..., n) to unit length."""
    values = np.asarray(vectors, dtype=float)
    return np.asarray(values / np.sqrt((values * values).sum(axis=-1, keepdims=True)))


def to_wxyz(quat_xyzw: ArrayLike) -> Array:
    """Reorder quaternions so that w is first, as in MuJoCo, Blender and viser."""
    return np.asarray(quat_xyzw)[..., [3, 0, 1, 2]]


def to_xyzw(quat_wxyz: ArrayLike) -> Array:
    """Reorder quaternions so that w is last, as in ROS and this package."""
    return np.asarray(quat_wxyz)[..., [1, 2, 3, 0]]


def quat_xyzw_to_matrix(quat_xyzw: ArrayLike) -> Array:
    """Convert quaternions (..., 4) of any non-zero length to rotation matrices."""
    quat = unit(quat_xyzw)
    outer = (quat[..., :, None] * quat[..., None, :]).reshape(*quat.shape[:-1], 16)
    return np.asarray(outer @ _OUTER_TO_MATRIX).reshape(*quat.shape[:-1], 3, 3)


def matrix_to_quat_xyzw(matrix: ArrayLike) -> Array:
    """Convert rotation matrices to unit quaternions with w >= 0, by Shepperd's method."""
    matrices = np.asarray(matrix, dtype=float)
    if matrices.size == 9:  # a live frame: the same sums in fewer calls
        rows = (_OUTER_TO_MATRIX @ matrices.ravel()).tolist()
        best = max(range(4), key=lambda a: rows[5 * a])
        rows[5 * best] += 1.0
        row = rows[4 * best : 4 * best + 4]
        length = math.copysign(math.hypot(*row), row[3])
        return np.array([part / length for part in row]).reshape(*matrices.shape[:-2], 4)
    # Row a of this is 4 * q[a] * q; the row with the largest diagonal is the best conditioned.
    outer = matrices.reshape(-1, 9) @ _OUTER_TO_MATRIX.T
    outer[:, ::5] += 1.0
    quat = outer.reshape(-1, 4, 4)[np.arange(len(outer)), outer[:, ::5].argmax(axis=1)]
    quat /= np.copysign(np.sqrt((quat * quat).sum(axis=1)), quat[:, 3])[:, None]
    return np.asarray(quat).reshape(*matrices.shape[:-2], 4)


def rotvec_to_quat_xyzw(rotvec: ArrayLike) -> Array:
    vector = np.asarray(rotvec, dtype=float)
    angle = np.linalg.norm(vector, axis=-1, keepdims=True)
    return np.concatenate([vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2)], axis=-1)


def quat_xyzw_to_rotvec(quat_xyzw: ArrayLike) -> Array:
    """Convert quaternions to rotation vectors of at most pi rad."""
    quat = unit(quat_xyzw)
    vector = quat[..., :3]
    w = quat[..., 3:]
    half = np.arctan2(np.linalg.norm(vector, axis=-1, keepdims=True), np.abs(w))
    return np.asarray(np.where(w < 0, -2.0, 2.0) * vector / np.sinc(half / np.pi))


def rotvec_to_matrix(rotvec: ArrayLike) -> Array:
    return quat_xyzw_to_matrix(rotvec_to_quat_xyzw(rotvec))


def matrix_to_rotvec(matrix: ArrayLike) -> Array:
    return quat_xyzw_to_rotvec(matrix_to_quat_xyzw(matrix))


def rpy_to_matrix(rpy: ArrayLike) -> Array:
    """Convert roll, pitch and yaw about the fixed X, Y and Z axes to rotation matrices.

    This is URDF's `rpy`, and Blender's XYZ Euler.
    """
    steps = rotvec_to_matrix(np.asarray(rpy, dtype=float)[..., :, None] * np.eye(3))
    return np.asarray(steps[..., 2, :, :] @ steps[..., 1, :, :] @ steps[..., 0, :, :])


def matrix_to_rpy(matrix: ArrayLike) -> Array:
    """Convert rotation matrices to roll, pitch and yaw. At gimbal lock, yaw is 0."""
    m = np.asarray(matrix, dtype=float)
    level = np.hypot(m[..., 0, 0], m[..., 1, 0])
    yaw = np.where(level < 1e-12, 0.0, np.arctan2(m[..., 1, 0], m[..., 0, 0]))
    sin = np.sin(yaw)
    cos = np.cos(yaw)
    roll = np.arctan2(
        sin * m[..., 0, 2] - cos * m[..., 1, 2], cos * m[..., 1, 1] - sin * m[..., 0, 1]
    )
    return np.stack([roll, np.arctan2(-m[..., 2, 0], level), yaw], axis=-1)


def nearest_rotation(matrix: ArrayLike) -> Array:
    """Find the proper rotation closest to each matrix."""
    left, _, right = np.linalg.svd(np.asarray(matrix, dtype=float))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)


def basis_about(axis: ArrayLike) -> Array:
    """Return a rotation matrix whose third column is along `axis` (3,)."""
    return _basis_about(*np.asarray(axis, dtype=float).tolist())


@lru_cache(maxsize=1024)  # a robot has few different axes, and each is asked for many times
def _basis_about(*axis: float) -> Array:
    z = unit(axis)
    x = unit(np.cross(np.eye(3)[np.argmin(np.abs(z))], z))
    return frozen(np.stack([x, np.cross(z, x), z], axis=1))


def continuous_quats(quats: Array, previous: Array | None = None) -> Array:
    """Flip the signs of quaternions (frames, 4), so that each is near the one before."""
    if len(quats) == 1:
        return quats if previous is None or quats[0] @ previous >= 0 else -quats
    before = np.concatenate([quats[:1] if previous is None else previous[None], quats[:-1]])
    signs = np.where((quats * before).sum(axis=1) < 0, -1.0, 1.0).cumprod()
    return np.asarray(quats * signs[:, None])


def slerp(start: ArrayLike, end: ArrayLike, fraction: ArrayLike) -> Array:
    """Interpolate unit quaternions (..., 4) the short way round, in either component order."""
    a = np.asarray(start, dtype=float)
    b = np.asarray(end, dtype=float)
    part = np.asarray(fraction, dtype=float)[..., None]
    dot = (a * b).sum(axis=-1, keepdims=True)
    arc = np.arccos(np.minimum(np.abs(dot), 1.0)) / np.pi
    toward = np.where(dot < 0, -b, b)
    # sin(x) is x * sinc(x), and that form needs no special case where the two are equal.
    return unit(a * (1 - part) * np.sinc((1 - part) * arc) + toward * part * np.sinc(part * arc))

"""The orientation servo's arithmetic, on w-first quaternions (..., 4)."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

# With w first, conjugate(a) * b is (a[_PRODUCT_ROWS] * _PRODUCT_SIGNS) @ b.
_PRODUCT_ROWS = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
_PRODUCT_SIGNS = np.array([[1.0, 1, 1, 1], [-1, 1, 1, -1], [-1, -1, 1, 1], [-1, 1, -1, 1]])
_TINY = 1e-300  # so that the identity divides by no zero


def servo_law(kp: Array, kv: Array, quat_wxyz: Array, target_wxyz: Array, omega: Array) -> Array:
    """Compute kp * log(q^-1 * target) - kv * omega, in N m, with no check and no limit."""
    error = log(seen_from(quat_wxyz, target_wxyz))
    return np.asarray(kp[..., None] * error - kv[..., None] * omega)


def seen_from(frame_wxyz: Array, quat_wxyz: Array) -> Array:
    """Express a rotation in another frame: frame^-1 * quat, up to scale."""
    rows = frame_wxyz.take(_PRODUCT_ROWS, axis=-1) * _PRODUCT_SIGNS
    return np.asarray(rows @ quat_wxyz[..., None])[..., 0]


def log(quat_wxyz: Array) -> Array:
    """Convert a quaternion of any scale but zero to the rotation vector of at most pi rad."""
    w = quat_wxyz[..., :1]
    vector = quat_wxyz[..., 1:]
    sine = np.sqrt((vector * vector).sum(axis=-1, keepdims=True)) + _TINY
    return np.asarray(vector * np.copysign(2 * np.arctan2(sine, np.abs(w)) / sine, w))

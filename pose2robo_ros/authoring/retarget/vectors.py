"""Vectors (..., 3) in a body's own axes: X forward, Y left, Z up."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array, frozen

FORWARD, LEFT, UP = frozen(np.eye(3))
_NEXT = np.array([1, 2, 0])
_LAST = np.array([2, 0, 1])


def dot(first: Array, second: Array) -> Array:
    """Return the dot products."""
    return np.asarray(np.einsum("...i,...i->...", first, second))


def cross(first: Array, second: Array) -> Array:
    """Return the cross products. `np.cross` takes five times as long on a few vectors."""
    return np.asarray(
        first.take(_NEXT, -1) * second.take(_LAST, -1)
        - first.take(_LAST, -1) * second.take(_NEXT, -1)
    )


def length(vectors: Array) -> Array:
    """Return the lengths."""
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def direction(vectors: Array) -> Array:
    """Scale to length 1. A zero vector stays zero."""
    return np.asarray(vectors / (length(vectors)[..., None] + 1e-300))


def perpendicular(vectors: Array, to: Array) -> Array:
    """Return the part that is at right angles to a unit vector."""
    return np.asarray(vectors - to * dot(vectors, to)[..., None])


def angle_between(first: Array, second: Array) -> Array:
    """Return the angles, in rad."""
    return np.asarray(np.arctan2(length(cross(first, second)), dot(first, second)))


def rotated(rotations: Array, vectors: Array) -> Array:
    """Apply rotation matrices (..., 3, 3)."""
    return np.asarray(np.einsum("...ij,...j->...i", rotations, vectors))


def unrotated(rotations: Array, vectors: Array) -> Array:
    """Apply the inverses of rotation matrices (..., 3, 3)."""
    return np.asarray(np.einsum("...ji,...j->...i", rotations, vectors))


def frame_from(*, up: Array, left: Array) -> Array:
    """Return the rotation whose Z is `up` and whose Y is nearest to `left`."""
    forward = direction(cross(left, up))
    left = cross(up, forward)
    return np.stack(np.broadcast_arrays(forward, left, up), axis=-1)

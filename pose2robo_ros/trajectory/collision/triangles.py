"""A solid's surface as triangles, and the tests on them. Triangles are (n, 3 corners, 3)."""

from __future__ import annotations

import numpy as np

from ...formats.description.solids import Solid
from ...model.arrays import Array

_SIDES = 48  # of a round primitive, whose surface then lies within 0.5% of its radius
_ARC_STEPS = 12  # in a quarter circle
_MIN_WINDING = 0.75  # of a full winding: a mesh with small holes still has an inside
_MIN_AXIS_LENGTH = 1e-18  # a shorter cross product has no direction
_NEXT = [1, 2, 0]
_PREVIOUS = [2, 0, 1]


def surface_of(solid: Solid) -> Array:
    """Give a solid's triangles in its shape's frame, in m."""
    if solid.is_mesh:
        return np.asarray(solid.vertices.astype(np.float32).take(solid.faces, axis=0))
    size = solid.shape.size
    if solid.shape.kind == "box":
        prism = _revolved(np.array([0.0, 1, 1, 0]) / np.sqrt(2), np.array([-1, -1, 1, 1]) / 2, 4)
        return np.asarray(prism * size, np.float32)
    radius = size[0]
    half_length = 0.0 if solid.shape.kind == "sphere" else size[1] / 2
    if solid.shape.kind == "cylinder":
        radii = radius * np.array([0.0, 1, 1, 0])
        heights = half_length * np.array([-1, -1, 1, 1])
    else:
        arc = np.linspace(0.0, np.pi / 2, _ARC_STEPS + 1)
        radii = radius * np.r_[np.sin(arc), np.sin(arc[::-1])]
        heights = half_length + radius * np.cos(arc)
        heights = np.r_[-heights, heights[::-1]]
    return _revolved(radii, heights, _SIDES).astype(np.float32)


def _revolved(radii: Array, heights: Array, sides: int) -> Array:
    """Revolve a profile about Z, leaving out triangles that have no area."""
    angles = (np.arange(sides + 1) % sides + 0.5) * (2 * np.pi / sides)
    x = np.outer(radii, np.cos(angles))
    y = np.outer(radii, np.sin(angles))
    grid = np.stack([x, y, np.broadcast_to(heights[:, None], x.shape)], axis=-1)
    lower = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:]], axis=2)
    upper = np.stack([grid[:-1, :-1], grid[1:, 1:], grid[1:, :-1]], axis=2)
    triangles = np.concatenate([lower, upper]).reshape(-1, 3, 3)
    return np.asarray(triangles[normals_of(triangles).any(axis=1)])


def normals_of(triangles: Array) -> Array:
    """Give each triangle's unit normal (n, 3), or zero if it has no area."""
    corners = triangles.T.astype(float)
    return _unit(_cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).T


def triangle_gaps(first: Array, second: Array) -> Array:
    """Bound the distance (n,) between pairs of triangles from below. It is 0 where they meet.

    By the separating axis theorem, triangles that do not meet are apart along a normal, along the
    cross product of an edge of each, or along an edge's normal in its triangle's plane.
    """
    corners = np.stack([first, second]).transpose(3, 0, 2, 1).astype(float)  # (3, 2, corner, n)
    edges = corners[:, :, _NEXT] - corners
    normals = _cross(edges[:, :, :1], edges[:, :, 1:2])
    across = _cross(edges[:, 0, :, None], edges[:, 1, None])
    candidates = [
        each.reshape(3, -1, len(first)) for each in (normals, _cross(normals, edges), across)
    ]
    axes = _unit(np.concatenate(candidates, axis=1))
    extents = np.einsum("xtcn,xan->tcan", corners, axes)
    low = extents.min(axis=1)
    high = extents.max(axis=1)
    return np.asarray(np.maximum(low[0] - high[1], low[1] - high[0]).max(axis=0).clip(min=0.0))


def encloses(triangles: Array, point: Array) -> bool:
    """Test whether a surface winds around a point."""
    a, b, c = _unit((triangles - point).T).transpose(1, 0, 2)
    # Half of each triangle's solid angle, by Van Oosterom and Strackee's formula.
    volumes = (a * _cross(b, c)).sum(axis=0)
    half_angles = np.arctan2(volumes, 1 + (a * b + b * c + c * a).sum(axis=0))
    return bool(abs(half_angles.sum()) > _MIN_WINDING * 2 * np.pi)


# These two take the coordinate as the first axis, so that each step is a long vector operation.


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[_NEXT] * second[_PREVIOUS] - first[_PREVIOUS] * second[_NEXT])


def _unit(vectors: Array) -> Array:
    lengths = np.sqrt((vectors * vectors).sum(axis=0))
    return np.asarray(vectors / np.where(lengths > _MIN_AXIS_LENGTH, lengths, np.inf))

"""The area moments of a triangle mesh, which tell where a shape lies and which way it faces.

They are the integral of h @ h.T over the surface, where h = (x, y, z, 1): a symmetric (4, 4)
matrix. It does not depend on how the surface is cut into triangles, and the matrices of several
shapes add up. Its last entry is the area.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array


def surface_moments(vertices: Array, faces: Array) -> Array:
    """Return the moments (4, 4) of the triangles `faces` (m, 3), which index `vertices` (n, 3)."""
    points = np.column_stack([vertices, np.ones(len(vertices))])
    first, second, third = points[faces.T]
    normals = np.cross((second - first)[:, :3], (third - first)[:, :3])
    areas = np.linalg.norm(normals, axis=1, keepdims=True) / 2
    # Over one triangle, the mean of h @ h.T is that of its corners and of their sum, over 12.
    terms = (first, second, third, first + second + third)
    return np.asarray(sum((areas * term).T @ term for term in terms) / 12)


def moved_moments(moments: Array, similarity: Array) -> Array:
    """Return the moments of the same surface after a rotation, uniform scale and shift (4, 4)."""
    area_scale = similarity[:3, 0] @ similarity[:3, 0]
    return np.asarray(area_scale * similarity @ moments @ similarity.T)


def centroid_and_covariance(moments: Array) -> tuple[Array, Array]:
    """Return the surface's mean point (3,), and the covariance (3, 3) of its points about that."""
    means = moments / moments[3, 3]
    centroid = means[:3, 3]
    return centroid, means[:3, :3] - np.outer(centroid, centroid)

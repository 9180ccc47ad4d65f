"""The triangles that every mesh reader gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array

MAX_BYTES = 256 << 20  # of one mesh file


@dataclass(frozen=True, eq=False)
class MeshPart:
    """The triangles of one material.

    Attributes:
        vertices: (n, 3), in m.
        faces: (m, 3) indices of vertices, anticlockwise from outside.
        rgba: The file's own colour from 0 to 1, or None where it has none.
        texture: The path of the image that colours it instead, as the file gives it.
    """

    vertices: Array
    faces: Array
    rgba: tuple[float, ...] | None = None
    texture: str = ""

    def transformed(self, matrix: Array) -> MeshPart:
        """Apply a (4, 4) matrix, which may scale and mirror."""
        if np.array_equal(matrix, np.eye(4)):
            return self
        vertices = self.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        if np.linalg.det(matrix[:3, :3]) < 0:  # a mirror turns each face inside out
            return replace(self, vertices=vertices, faces=self.faces[:, ::-1])
        return replace(self, vertices=vertices)


def joined(parts: list[MeshPart]) -> MeshPart:
    """Join parts into one, in the first one's colour."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
    vertices = np.concatenate([part.vertices for part in parts])
    return replace(parts[0], vertices=vertices, faces=np.concatenate(faces))


def triangulated(corner_counts: Array, as_strips: bool = False) -> Array:
    """Split faces with this many corners each into triangles: (n, 3) places among all corners.

    Triangle k of a fan or a polygon has its corners 0, k + 1 and k + 2. That of a strip has k,
    k + 1 and k + 2, with the first two swapped for odd k, so that all face the same way.
    """
    triangle_counts = np.maximum(corner_counts - 2, 0)
    first_corner = np.repeat(corner_counts.cumsum() - corner_counts, triangle_counts)
    first_triangle = np.repeat(triangle_counts.cumsum() - triangle_counts, triangle_counts)
    k = np.arange(triangle_counts.sum()) - first_triangle
    if as_strips:
        odd = k % 2
        places = [k + odd, k + 1 - odd, k + 2]
    else:
        places = [np.zeros_like(k), k + 1, k + 2]
    return np.asarray(first_corner[:, None] + np.column_stack(places))

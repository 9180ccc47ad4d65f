"""The triangles that every mesh reader gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array

MAX_BYTES = 256 << 20  # of one mesh file


@dataclass(frozen=True, eq=False)
class MeshPart:
    """Triangles of one material. vertices: (n, 3), m. faces: (m, 3), anticlockwise from outside.

    rgba: the file's own colour from 0 to 1, or None where it has none.
    texture: the path of the image that colours it instead, as the file gives it.
    """

    vertices: Array
    faces: Array
    rgba: tuple[float, ...] | None = None
    texture: str = ""

    def transformed(self, matrix: Array) -> MeshPart:
        """By a (4, 4) matrix, which may scale and mirror."""
        vertices = self.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        if np.linalg.det(matrix[:3, :3]) < 0:  # a mirror turns each face inside out
            return replace(self, vertices=vertices, faces=self.faces[:, ::-1])
        return replace(self, vertices=vertices)


def joined(parts: list[MeshPart]) -> MeshPart:
    """As one part, in the first one's colour."""
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
    vertices = np.concatenate([part.vertices for part in parts])
    return replace(parts[0], vertices=vertices, faces=np.concatenate(faces))

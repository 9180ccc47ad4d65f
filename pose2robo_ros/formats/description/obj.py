"""Read the triangles and colours of a Wavefront OBJ file, with NumPy alone."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.text import encoding_of, read_bytes
from .mesh_part import MAX_BYTES, MeshPart, triangulated

_AFTER_VERTEX_INDEX = re.compile(r"/\S*")  # a corner is vertex/texture/normal
_COMMENT = re.compile(r"#[^\r\n]*")
_CONTINUATION = re.compile(r"\\(?:\r\n?|\n)")


def read_obj(path: Path) -> list[MeshPart]:
    """Read an OBJ file as one part for each material. Raises ValueError if it is damaged."""
    points: list[str] = []
    # By material: each face's text, and how many vertices came before it.
    faces: dict[str, list[tuple[str, int]]] = defaultdict(list)
    material = library = ""
    for line in _lines(path):
        keyword, _, rest = line.lstrip().partition(" ")
        if keyword == "v":
            points.append(rest)
        elif keyword == "f":
            faces[material].append((rest, len(points)))
        elif keyword == "usemtl":
            material = rest.strip()
        elif keyword == "mtllib":
            library = rest.strip()
    if not faces:
        return []
    if not points:
        raise ValueError("it has faces but no vertices")
    vertices = np.loadtxt(points, usecols=(0, 1, 2), ndmin=2)
    materials = _materials(path.parent / library) if library else {}
    parts = []
    for name, listed in faces.items():
        used, renumbered = np.unique(_triangles(listed), return_inverse=True)
        if len(used) == 0 or used[0] < 0 or used[-1] >= len(vertices):
            raise ValueError("a face names a vertex that does not exist")
        part = MeshPart(vertices[used], renumbered.reshape(-1, 3))
        if rgb := materials.get((name, "Kd")):
            part = replace(part, rgba=_rgba(rgb))
        parts.append(replace(part, texture=materials.get((name, "map_Kd"), "")))
    return parts


def _lines(path: Path) -> list[str]:
    data = read_bytes(path, MAX_BYTES)
    text = data.decode(encoding_of(data), errors="backslashreplace")  # names may be in any encoding
    return _CONTINUATION.sub(" ", _COMMENT.sub("", text)).replace("\t", " ").splitlines()


def _triangles(faces: list[tuple[str, int]]) -> Array:
    """Split faces into triangles (n, 3) of vertex indices from 0."""
    texts, vertices_before = zip(*faces, strict=True)
    corner_counts = np.array([len(text.split()) for text in texts])
    corners = np.array(_AFTER_VERTEX_INDEX.sub("", " ".join(texts)).split(), np.int64)
    from_the_end = corners + np.repeat(vertices_before, corner_counts)
    corners = np.where(corners < 0, from_the_end, corners - 1)
    return np.asarray(corners[triangulated(corner_counts)])


def _materials(path: Path) -> dict[tuple[str, str], str]:
    """Read an MTL file's values by material and keyword. A lost file costs only the colours."""
    try:
        lines = _lines(path) if path.is_file() else []
    except (InputError, OSError):
        return {}
    values = {}
    name = ""
    for line in lines:
        keyword, _, rest = line.strip().partition(" ")
        if keyword == "newmtl":
            name = rest.strip()
        values[name, keyword] = rest.strip()
    return values


def _rgba(text: str) -> tuple[float, ...] | None:
    try:
        red, green, blue = map(float, text.split())
    except ValueError:
        return None
    return red, green, blue, 1.0

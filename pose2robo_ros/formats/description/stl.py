"""Read the triangles of an STL file, binary or text, with NumPy alone."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from ..base.text import encoding_of, read_bytes
from .mesh_part import MAX_BYTES, MeshPart

_HEADER_BYTES = 84  # 80 of free text, then the number of triangles
# The nine floats of the corners are unaligned, and are copied out faster as plain bytes.
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "V36"), ("attribute", "<u2")])
_VERTEX = re.compile(r"vertex\s+(\S+)\s+(\S+)\s+(\S+)")


def read_stl(path: Path) -> list[MeshPart]:
    """Read an STL file as one part, with three vertices of its own for each triangle.

    Raises ValueError if the file is damaged.
    """
    data = read_bytes(path, MAX_BYTES)
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    # Binary files may begin with "solid" too. Text in the count's place gives an absurd count.
    if count and len(data) >= _HEADER_BYTES + count * _RECORD.itemsize:
        packed = np.frombuffer(data, _RECORD, count, _HEADER_BYTES)["corners"].copy()
        corners = packed.view("<f4").reshape(-1, 3, 3).astype(float)
    else:
        text = data.decode(encoding_of(data), errors="replace").lower()
        if "endsolid" not in text.rpartition("endloop")[2]:
            raise ValueError("it is cut off, or is no STL file")
        corners = np.array(_VERTEX.findall(text), float).reshape(-1, 3, 3)
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return [MeshPart(corners.reshape(-1, 3), faces)] if len(faces) else []

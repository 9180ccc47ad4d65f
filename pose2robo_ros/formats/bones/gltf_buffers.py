"""The container of a glTF 2.0 file: its JSON document, and the numbers behind its accessors."""

from __future__ import annotations

import base64
import json
import struct
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.text import read_bytes

MAX_BYTES = 512 << 20
MAX_VALUES = 50_000_000  # in all the accessors that are read
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_GLB_HEADER_BYTES = 12
_MAX_INTEGER = 2**53


def entry(items: list[Any], index: object) -> Any:
    """Return an item of a glTF list. A negative index raises ValueError too."""
    if not isinstance(index, int) or not 0 <= index < len(items):
        raise ValueError(f"index {index!r} is outside a list of {len(items)}")
    return items[index]


def _number(text: str) -> float:
    """Parse a number with a point. glTF allows 1.0 wherever it wants the integer 1."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < _MAX_INTEGER else value


class GltfFile:
    """A .gltf or a binary .glb. Damage shows as a ValueError, KeyError, TypeError or the like."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self._path = Path(path)
        self._buffers: dict[int, bytes] = {}
        self._read: dict[int, Array] = {}
        self._values = 0
        content = read_bytes(path, MAX_BYTES)
        if content.startswith(b"glTF"):
            content, *binary = _glb_chunks(content)
            self._buffers.update(enumerate(binary[:1]))
        self.document: dict[str, Any] = json.loads(content, parse_float=_number)
        version = str(self.document["asset"]["version"])
        if not version.startswith("2"):
            raise InputError(f"{path}: is glTF {version}; export it as glTF 2.0")

    def accessor(self, index: int) -> Array:
        """Return an accessor's values as floats (count, width)."""
        if index not in self._read:
            self._read[index] = self._decode(entry(self.document["accessors"], index))
        return self._read[index]

    def _decode(self, accessor: dict[str, Any]) -> Array:
        count, width = int(accessor["count"]), _WIDTHS[accessor["type"]]
        kind = np.dtype(_COMPONENTS[accessor["componentType"]])
        self._values += abs(count) * width
        if self._values > MAX_VALUES:
            raise InputError(f"{self._path}: over {MAX_VALUES:,} key values; split the animation")
        values = np.zeros((count, width))
        if "bufferView" in accessor:
            values[:] = self._view(accessor, kind, count, width)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._view(sparse["indices"], index_kind, sparse["count"], 1)[:, 0]
            values[rows] = self._view(sparse["values"], kind, sparse["count"], width)
        if accessor.get("normalized"):
            values = np.maximum(values / np.iinfo(kind).max, -1.0)
        if not np.isfinite(values).all():
            raise ValueError("a key is not a finite number")
        return values

    def _view(self, place: dict[str, Any], kind: np.dtype[Any], count: int, width: int) -> Array:
        view = entry(self.document["bufferViews"], place["bufferView"])
        if any("meshopt" in name for name in view.get("extensions", ())):
            raise InputError(
                f"{self._path}: the animation is packed with meshopt; export it uncompressed"
            )
        start = view.get("byteOffset", 0)
        data = memoryview(self._buffer(view["buffer"]))[start : start + view["byteLength"]]
        stride = view.get("byteStride", width * kind.itemsize)
        offset = place.get("byteOffset", 0)
        if min(start, offset, stride) < 0:
            raise ValueError("an offset is negative")
        if offset + (count - 1) * stride + width * kind.itemsize > len(data):
            raise ValueError("an accessor reaches past the end of its buffer")
        return np.ndarray((count, width), kind, data, offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> bytes:
        uri = entry(self.document["buffers"], index).get("uri")
        if uri is not None and index not in self._buffers:
            if uri.startswith("data:"):
                self._buffers[index] = base64.b64decode(uri.partition(",")[2])
            elif "://" in uri:
                raise InputError(
                    f'{self._path}: its buffer is at "{uri[:80]}", and nothing is fetched; '
                    "put the buffer beside the file, or export a .glb"
                )
            else:
                room = MAX_BYTES - sum(map(len, self._buffers.values()))
                self._buffers[index] = read_bytes(self._path.parent / unquote(uri), max(room, 0))
        return self._buffers[index]


def _glb_chunks(content: bytes) -> list[bytes]:
    """Return the JSON chunk, and the binary one if there is any."""
    chunks: list[bytes] = []
    start = _GLB_HEADER_BYTES
    while start + 8 <= len(content) and len(chunks) < 2:
        (length,) = struct.unpack_from("<I", content, start)
        start += 8
        if start + length > len(content):
            raise ValueError("it is cut off")
        chunks.append(content[start : start + length])
        start += length
    return chunks

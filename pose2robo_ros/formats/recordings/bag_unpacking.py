"""Unpack a bag's compressed parts within a size limit.

rosbags unpacks a part whole before it looks at its size, and has no setting for that. So packed
files and messages are unpacked here, and an MCAP file's chunks are measured before it is opened.
"""

from __future__ import annotations

import io
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ...model.errors import InputError

MAX_CHUNK_BYTES = 128 << 20  # a recorder's chunk is under 1 MiB, plus at most one large message
MAX_PACKING_RATIO = 1000  # the joint states of a still robot pack 100 to 1 at most
_PIECE_BYTES = 1 << 20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # a plain message begins with a zero

# From the MCAP specification. A record is an opcode and a length, then its content.
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_FOOTER = 0x02
_CHUNK = 0x06
_CHUNK_INDEX = 0x08
_RECORD_HEAD_BYTES = 9
_CHUNK_FIXED_BYTES = 40  # all of a chunk's fields but the name of its compression and its data
_SUMMARY_POINTER = -28  # from the file's end: where the footer says that the summary starts
_Chunk = tuple[str, int, int]  # the compression, and the packed data's offset and size


class Unpacker:
    """Unpacks the parts of one bag, and raises InputError once they exceed the limits."""

    def __init__(self, source: str, bag_bytes: int) -> None:
        self._source = source
        self._left = MAX_CHUNK_BYTES + MAX_PACKING_RATIO * bag_bytes

    def file(self, packed: Path, folder: Path) -> Path:
        """Unpack a storage file such as `run_0.db3.zstd` into `folder`, and return its path."""
        path = folder / packed.stem
        with open(packed, "rb") as source, open(path, "wb") as target:
            target.writelines(self._pieces("zstd", source, self._left))
        return path

    def message(self, data: bytes) -> bytes:
        """Return a message's bytes, unpacked if the recorder packed each message."""
        if data[: len(_ZSTD_MAGIC)] != _ZSTD_MAGIC:
            return data
        return b"".join(self._pieces("zstd", io.BytesIO(data), MAX_CHUNK_BYTES))

    def measure_chunks(self, mcap: Path) -> None:
        """Count what an MCAP file's chunks unpack to, without keeping it."""
        with open(mcap, "rb") as file:
            for compression, offset, size in sorted(set(_chunks(file))):
                if compression in ("zstd", "lz4"):
                    file.seek(offset)
                    packed = io.BytesIO(file.read(size))
                    for _ in self._pieces(compression, packed, MAX_CHUNK_BYTES):
                        pass

    def _pieces(self, compression: str, packed: IO[bytes], max_bytes: int) -> Iterator[bytes]:
        length = 0
        with _codec(compression).open(packed) as stream:
            while piece := stream.read(_PIECE_BYTES):
                length += len(piece)
                self._left -= len(piece)
                if length > max_bytes or self._left < 0:
                    raise InputError(
                        f"{self._source}: a compressed chunk unpacks to over "
                        f"{MAX_CHUNK_BYTES >> 20} MiB, or the bag to over {MAX_PACKING_RATIO} "
                        "times its size; if it is a real recording, copy only its joint states "
                        "and /tf with `ros2 bag convert`"
                    )
                yield piece


def _codec(compression: str) -> Any:
    """Return the module for `"zstd"` or `"lz4"`. Both come with rosbags."""
    if compression == "lz4":
        import lz4.frame  # type: ignore[import-untyped]

        return lz4.frame
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _chunks(file: IO[bytes]) -> Iterator[_Chunk]:
    """Yield an MCAP file's chunks, both as they lie in it and as its index describes them."""
    begins_well = file.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC
    end = file.seek(0, os.SEEK_END)
    file.seek(max(0, end - len(_MCAP_MAGIC)))
    if not begins_well or file.read() != _MCAP_MAGIC:
        return  # rosbags refuses it, and says why
    file.seek(_SUMMARY_POINTER, os.SEEK_END)
    summary = _number(file, "<Q")
    for start in {len(_MCAP_MAGIC), summary or len(_MCAP_MAGIC)}:
        for opcode in _records(file, start, end):
            if opcode == _CHUNK:
                file.seek(28, os.SEEK_CUR)  # two times, the stated size and a checksum
                compression = _name(file)
                size = _number(file, "<Q")
                yield compression, file.tell(), min(size, end)
            elif opcode == _CHUNK_INDEX:
                file.seek(16, os.SEEK_CUR)  # two times
                record = _number(file, "<Q")
                file.seek(8, os.SEEK_CUR)  # the record's length
                file.seek(_number(file, "<I") + 8, os.SEEK_CUR)  # the messages' indexes
                compression = _name(file)
                offset = record + _RECORD_HEAD_BYTES + _CHUNK_FIXED_BYTES + len(compression)
                yield compression, offset, min(_number(file, "<Q"), end)


def _records(file: IO[bytes], start: int, end: int) -> Iterator[int]:
    """Yield each record's opcode, with the file at the record's content."""
    while start + _RECORD_HEAD_BYTES <= end:
        file.seek(start)
        opcode, length = struct.unpack("<BQ", file.read(_RECORD_HEAD_BYTES))
        if opcode == _FOOTER:
            return
        yield opcode
        start += _RECORD_HEAD_BYTES + length


def _number(file: IO[bytes], layout: str) -> int:
    return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[0])


def _name(file: IO[bytes]) -> str:
    return file.read(min(_number(file, "<I"), _PIECE_BYTES)).decode()

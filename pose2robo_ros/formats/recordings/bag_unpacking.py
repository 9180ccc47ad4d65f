"""Bounds on what a bag's compressed parts may unpack to.

rosbags unpacks a chunk whole before it looks at its size, and has no setting for that. So while a
bag is read, its calls into zstd and LZ4 go through the functions here.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import IO, Any
from unittest.mock import patch

from ...model.errors import InputError

MAX_CHUNK_BYTES = 128 << 20  # a recorder's chunk is under 1 MiB, plus at most one large message
MAX_PACKING_RATIO = 1000  # the joint states of a still robot pack 100 to 1 at most


class _Budget:
    """What a bag may still unpack to in all. Chunks whose times overlap are held together."""

    def __init__(self, source: str, bag_bytes: int) -> None:
        self._source = source
        self._left = MAX_CHUNK_BYTES + MAX_PACKING_RATIO * bag_bytes

    def read(self, stream: IO[bytes], size: int = MAX_CHUNK_BYTES + 1) -> bytes:
        """The whole of a chunk or a message, or the next piece of a file."""
        pieces = []
        length = 0
        while length < size and (piece := stream.read(min(size - length, 1 << 20))):
            pieces.append(piece)
            length += len(piece)
        self._left -= length
        if length > MAX_CHUNK_BYTES or self._left < 0:
            raise InputError(
                f"{self._source}: a compressed chunk unpacks to over {MAX_CHUNK_BYTES >> 20} MiB, "
                f"or the bag to over {MAX_PACKING_RATIO} times its size; if it is a real "
                "recording, copy only its joint states and /tf with `ros2 bag convert`"
            )
        return b"".join(pieces)


@contextmanager
def bounded_unpacking(source: str, bag_bytes: int) -> Iterator[None]:
    import lz4.frame  # type: ignore[import-untyped]
    from rosbags.rosbag2 import reader, storage_mcap

    budget = _Budget(source, bag_bytes)
    zstd = reader.zstd

    def unpack_zstd(data: bytes, _stated_size: int = 0) -> bytes:
        return budget.read(zstd.open(io.BytesIO(data)))

    def unpack_lz4(data: bytes, _stated_size: int) -> bytes:
        return budget.read(lz4.frame.open(io.BytesIO(data)))

    @contextmanager
    def open_zstd(file: IO[bytes], mode: str) -> Iterator[Any]:
        with zstd.open(file, mode) as stream:
            yield SimpleNamespace(read=lambda size: budget.read(stream, size))

    with ExitStack() as stack:
        chunks = {"zstd": unpack_zstd, "lz4": unpack_lz4}
        stack.enter_context(patch.dict(storage_mcap.DECOMPRESSORS, chunks))
        files_and_messages = SimpleNamespace(open=open_zstd, decompress=unpack_zstd)
        stack.enter_context(patch.object(reader, "zstd", files_and_messages))
        yield

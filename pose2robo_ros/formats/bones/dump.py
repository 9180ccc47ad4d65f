"""Dump files, plain or gzipped, read in chunks."""

from __future__ import annotations

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, cast

import numpy as np

from ...model.errors import InputError
from ...model.rig import BoneFrames, Rig
from ..base.text import encoding_of, reading
from .frame_parser import FrameParser
from .wire import MAX_LINE_BYTES, parse_object, rig_from_header

MAX_FRAMES = 10_000_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_PACKING_RATIO = 500  # a motionless clip packs 250 to 1 at most; one repeated byte, 1000 to 1
_CHUNK_MATRICES = 16_384
_BLOCK_CHARACTERS = 1 << 17
_MAX_BLANK_LINES = 10_000
_GZIP_START = b"\x1f\x8b"
_Lines = Iterator[tuple[int, bytes]]


@contextmanager
def open_dump(
    path: str | os.PathLike[str], progress: Callable[[float], None] | None = None
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """Open a dump as a rig and its frames in chunks. `progress` hears the share that is read."""
    with reading(path):
        file = open(path, "rb", buffering=1 << 20)  # noqa: SIM115
    with file:
        lines = _lines(cast(io.BufferedReader, file), str(path))
        number, line = next(lines, (0, b""))
        if not line:
            raise InputError(f"{path}: the file is empty; export the dump again")
        place = f"{path}:{number}"
        rig = rig_from_header(parse_object(line, place), str(path), place)
        size = os.fstat(file.fileno()).st_size

        def report() -> None:
            if progress and size:
                progress(1.0 if file.closed else file.tell() / size)

        yield rig, _chunks(lines, rig, report)


def _lines(file: io.BufferedReader, source: str) -> _Lines:
    """Yield numbered lines as UTF-8, without the blank ones."""
    number = 0
    total_bytes = 0
    blank_run = 0
    try:
        stream, most_bytes = _unpacked(file)
        with io.TextIOWrapper(stream, encoding_of(stream.peek(4))) as text:
            for line in _utf8_lines(text):
                number += 1
                total_bytes += len(line)
                if len(line) > MAX_LINE_BYTES:
                    parse_object(line, f"{source}:{number}")  # which refuses it
                blank_run = blank_run + 1 if line.isspace() else 0
                if total_bytes > most_bytes or blank_run > _MAX_BLANK_LINES:
                    raise InputError(
                        f"{source}:{number}: unpacks to over {most_bytes >> 20} MiB, or is mostly "
                        "blank lines; is it a dump? A long one can be split"
                    )
                if not blank_run:
                    yield number, line
    except (EOFError, zlib.error, OSError, UnicodeError) as error:
        raise InputError(
            f"{source}:{number + 1}: cut off or corrupt ({error}); copy or export the dump again"
        ) from error


def _utf8_lines(text: io.TextIOWrapper) -> Iterator[bytes]:
    """Yield lines, reading a block at a time for speed. An endless line comes in pieces."""
    while block := text.read(_BLOCK_CHARACTERS):
        *lines, unfinished = io.BytesIO(block.encode()).readlines()
        yield from lines
        if not unfinished.endswith(b"\n"):
            unfinished += text.readline(MAX_LINE_BYTES + 1).encode()
        yield unfinished


def _unpacked(file: io.BufferedReader) -> tuple[Any, int]:
    """Return the file's content, and how many bytes of it are believable."""
    if file.peek(2)[:2] != _GZIP_START:
        return file, MAX_UNPACKED_BYTES
    stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=file)), 1 << 18)
    size = os.fstat(file.fileno()).st_size
    if not size:  # a pipe
        return stream, MAX_UNPACKED_BYTES
    return stream, min(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * size + (64 << 20))


def _chunks(lines: _Lines, rig: Rig, report: Callable[[], None]) -> Iterator[BoneFrames]:
    parser = FrameParser(rig)
    last = -np.inf
    count = 0
    size = max(1, _CHUNK_MATRICES // len(rig.bone_names))
    while batch := _batch(lines, size):
        frames = parser.parse(batch)
        falling = np.flatnonzero(np.diff(frames.numbers, prepend=last) <= 0)
        if len(falling):
            raise InputError(
                f"{rig.source}:{batch[falling[0]][0]}: frame {frames.numbers[falling[0]]:g} "
                "is not after the one before it; frames in a file must rise, so export it again"
            )
        last = frames.numbers[-1]
        count = count + len(frames)
        if count > MAX_FRAMES:
            raise InputError(f"{rig.source}: more than {MAX_FRAMES:,} frames; split the clip")
        report()
        yield frames
    if not count:
        raise InputError(f"{rig.source}: there is a header but no frame; export the dump again")


def _batch(lines: _Lines, most: int) -> list[tuple[int, bytes]]:
    batch = []
    room = 4 * MAX_LINE_BYTES
    for entry in islice(lines, most):
        batch.append(entry)
        room -= len(entry[1])
        if room < 0:
            break
    return batch

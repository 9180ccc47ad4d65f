"""Open files as people save them, and say plainly why one cannot be opened."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from ...model.errors import InputError
from .protected import note_input


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[None]:
    """Convert an OSError in the block to InputError, and protect the file from overwriting."""
    note_input(path)
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"{path}: cannot be read ({reason}); check the path") from error


def encoding_of(start: bytes) -> str:
    """Detect UTF-8, UTF-16 or UTF-32 from a text's first bytes, with or without a BOM."""
    return json.detect_encoding(start[:4])


def read_bytes(path: str | PathLike[str], most_bytes: int) -> bytes:
    with reading(path), open(path, "rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise InputError(f"{path}: larger than {most_bytes >> 20} MiB; is it the right file?")
    return data


def read_text(path: str | PathLike[str], most_bytes: int) -> str:
    data = read_bytes(path, most_bytes)
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 or UTF-16 text; save it as UTF-8") from error

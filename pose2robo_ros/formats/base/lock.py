"""Let one process at a time change a file."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ...model.errors import InputError

_WAIT_SECONDS = 120


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock of `path` for the block, by an empty hidden file beside it.

    The lock is SQLite's, which is the standard library's only one that works on every system and
    ends with a killed process. Raises InputError if it cannot be had.
    """
    lock_file = path.with_name(f".{path.name}.lock")
    try:
        with closing(sqlite3.connect(lock_file, timeout=_WAIT_SECONDS)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: cannot be locked ({error}); choose a folder that you may write to, or wait "
            "for the other run"
        ) from error

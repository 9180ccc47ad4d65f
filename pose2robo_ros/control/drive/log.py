"""A CSV that grows while a node runs, a whole row at a time."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress

import numpy as np

from ...formats.base.atomic import replacing
from ...formats.base.output_kinds import JOINT_CSV, LOG
from ...formats.tables.decimals import number_lines
from ...formats.tables.joint_csv_writer import header_line
from ...model.arrays import Array
from ...model.errors import InputError, warn

_FLUSH_SECONDS = 0.05
_ROWS_AT_ONCE = 8  # formatting holds the interpreter, which the publishing thread needs


class _NothingLoggedError(Exception):
    """Raised to leave a `replacing` block, so that the old file stays."""


class CsvLog:
    """A CSV log that never blocks its caller: `add` only queues.

    A file that is already at `path` stays as it is until there is a first row.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.rows = path, 0
        self._draft = ExitStack()
        with ExitStack() as opening:
            draft = opening.enter_context(replacing(path, LOG, JOINT_CSV))
            self._file = os.open(draft, os.O_WRONLY)
            self._draft = opening.pop_all()
        self._names: Sequence[str] = ()
        self._queue: deque[Array] = deque()
        self._size = 0
        self._failure: InputError | None = None
        self._closing = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)
        self._thread.start()

    def add(self, names: Sequence[str], row: Array) -> None:
        """Queue a row. The first row's names become the header, and NaN is an empty cell."""
        self._names = self._names or names
        if self._failure is None:
            self._queue.append(row)
            # Woken from a tick, the writer works in the pause that follows, and delays no tick.
            if len(self._queue) == _ROWS_AT_ONCE:
                self._wake.set()

    def close(self) -> None:
        """Write the remaining rows and close the file. Raises InputError if rows were lost."""
        self._closing = True
        self._wake.set()
        self._thread.join()
        os.close(self._file)
        self._draft.__exit__(_NothingLoggedError, _NothingLoggedError(), None)
        if self._failure is not None:
            raise self._failure

    def _run(self) -> None:
        try:
            while not self._closing:
                self._wake.wait(_FLUSH_SECONDS)
                self._wake.clear()
                self._flush()
            self._flush()
        except (OSError, InputError) as error:
            with suppress(OSError):
                os.ftruncate(self._file, self._size)
            reason = getattr(error, "strerror", None) or error
            self._failure = InputError(
                f"{self.path}: the log ends after {self.rows} rows ({reason}); "
                "make room, or choose another file"
            )
            warn(str(self._failure))

    def _flush(self) -> None:
        while self._queue:
            rows = [self._queue.popleft() for _ in range(min(len(self._queue), _ROWS_AT_ONCE))]
            lines = number_lines(np.array(rows)).replace(b"nan", b"")
            data = (b"" if self.rows else header_line(self._names)) + lines
            written = 0
            while written < len(data):
                written += os.write(self._file, data[written:])
            self._size += written
            self.rows += len(rows)
            self._draft.close()

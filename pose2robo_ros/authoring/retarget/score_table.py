"""Keep a dataset's `scores.csv`: a row for each output, with its clip's score or error.

The table also records what is done, and which clip each output belongs to. So a row is appended
as soon as its clip ends, and a later row replaces an earlier one of the same output. Every change
is made under a lock, since several runs may share the folder.
"""

from __future__ import annotations

import csv
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO

from ...formats.base.atomic import replacing, writing
from ...formats.base.lock import locked
from ...formats.tables.joint_csv_writer import FORMULA_STARTS
from ...model.errors import InputError
from .score import Score

FILE_NAME = "scores.csv"
COLUMNS = (
    "clip",
    "output",
    "frames",
    "seconds",
    *(field.name for field in fields(Score)),
    "error",
    "fingerprint",  # of the clip and the settings
    "checksum",  # of the output
    "source",  # the clip's path from this folder, whichever folder the command was run in
)
_UNFINISHED = "not retargeted yet"


class ScoreTable:
    """The table of one output folder. Other clips' rows, and columns that a user added, stay."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._folder = os.path.realpath(folder)
        self._columns = list(COLUMNS)
        self._rows: dict[str, dict[str, str]] = {}

    @property
    def outputs(self) -> list[str]:
        """The names of all outputs that belong to a clip."""
        return list(self._rows)

    @staticmethod
    def checksum(output: Path) -> str:
        """Return the hash of an output that tells whether it is still as it was written."""
        with writing(output):
            return "h" + hashlib.sha256(output.read_bytes()).hexdigest()[:15]

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Lock and read the table, and after the block write it with one row for each output."""
        with locked(self.path):
            self._read()
            yield
            with replacing(self.path) as draft, _open(draft, "w") as file:
                writer = csv.DictWriter(file, self._columns, lineterminator="\n")
                writer.writeheader()
                writer.writerows(row for _, row in sorted(self._rows.items()))

    def tidy(self) -> None:
        """Sort the rows, and drop those that later ones replace."""
        with self.editing():
            pass

    def outputs_of(self, fingerprints: Mapping[str, str]) -> dict[str, str]:
        """Return the output of each clip that has a row. `fingerprints` has each clip's.

        A clip is known by its path, or if it has been moved, by its fingerprint.
        """
        by_path = {self._clip_of(row): output for output, row in self._rows.items()}
        moved = {
            self._rows[output].get("fingerprint"): output
            for path, output in by_path.items()
            if not os.path.exists(path)
        }
        outputs = {}
        for clip, fingerprint in fingerprints.items():
            if output := by_path.get(os.path.realpath(clip)) or moved.pop(fingerprint, None):
                outputs[clip] = output
        return outputs

    def claim(self, clip: str, output: str) -> None:
        """Inside `editing`, enter an output as this clip's, so that no other run takes the name."""
        row = self._rows.setdefault(output, {"error": _UNFINISHED})
        row.update(self._identity(clip, output))

    def row(self, output: str) -> dict[str, str]:
        """Return an output's cells, by column."""
        return dict(self._rows.get(output, {}))

    def is_done(self, output: str, fingerprint: str) -> bool:
        """Return whether the output was made from this input, and is still as it was written."""
        row = self.row(output)
        path = self.path.parent / output
        if row.get("fingerprint") != fingerprint or not path.is_file():
            return False
        return row.get("checksum") == self.checksum(path)

    def add(self, clip: str, output: str, values: Mapping[str, object]) -> None:
        """Append a clip's row. Those of our columns that `values` lacks are left empty."""
        cells = {column: _cell(values.get(column)) for column in COLUMNS}
        row = self.row(output) | cells | self._identity(clip, output)
        with locked(self.path), writing(self.path), _open(self.path, "a") as file:
            csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)

    def _identity(self, clip: str, output: str) -> dict[str, str]:
        source = os.path.realpath(clip)
        if Path(source).drive == Path(self._folder).drive:  # or there is no relative path
            source = os.path.relpath(source, self._folder)
        return {"clip": _cell(clip), "output": _cell(output), "source": _cell(source)}

    def _clip_of(self, row: Mapping[str, str]) -> str:
        """Return the real path of a row's clip. Release 0.2.0 stored it only as it was typed."""
        if row.get("source"):
            return os.path.realpath(os.path.join(self._folder, _text(row["source"])))
        return os.path.realpath(_text(row.get("clip", "")))

    def _read(self) -> None:
        if not self.path.exists():
            return
        try:
            with writing(self.path), _open(self.path, "r") as file:
                reader = csv.DictReader(file, restval="")
                header = reader.fieldnames or COLUMNS
                rows = list(reader)
        except csv.Error as error:
            raise InputError(f"{self.path}: is damaged ({error}); move it away") from error
        if not {"output", "fingerprint"} <= set(header):
            raise InputError(
                f"{self.path}: is no table of scores with commas between its cells; save it so, "
                "or move it away"
            )
        self._columns = list(dict.fromkeys([*COLUMNS, *header]))
        self._rows = {
            _text(row["output"]): {column: row[column] for column in header}
            for row in rows
            if row["output"]
        }


def _cell(value: object) -> str:
    """Format a value. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, float):
        return f"{value:.2f}"
    text = "" if value is None else str(value)
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def _text(cell: str) -> str:
    """Undo the apostrophe of `_cell`."""
    return cell.removeprefix("'") if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def _open(path: Path, mode: str) -> IO[str]:
    encoding = "utf-8-sig" if mode == "r" else "utf-8"  # a spreadsheet saves a byte-order mark
    return open(path, mode, newline="", encoding=encoding, errors="surrogateescape")

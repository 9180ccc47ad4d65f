"""A dataset's table: a row for each clip, with its score or its error. It is also the record of
what is done, so each row is appended as soon as its clip ends."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import IO

from ...formats.base.atomic import replacing, writing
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
    "fingerprint",
)


def _cell(value: object) -> str:
    """A name that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, float):
        return f"{value:.2f}"
    text = "" if value is None else str(value)
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def _open(path: Path, mode: str) -> IO[str]:
    return open(path, mode, newline="", encoding="utf-8", errors="surrogateescape")


class ScoreTable:
    """Rows of earlier runs stay, unless this run writes the same output again."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._rows: dict[str, dict[str, str]] = {}
        if self.path.exists():
            with writing(self.path), _open(self.path, "r") as file:
                reader = csv.DictReader(file, restval="")
                if "fingerprint" not in (reader.fieldnames or COLUMNS):
                    raise InputError(f"{self.path}: is no table of scores; move it away")
                self._rows = {row.get("output", ""): row for row in reader}
        self.save()

    def is_done(self, output: str, fingerprint: str) -> bool:
        row = self._rows.get(_cell(output), {})
        return row.get("fingerprint") == fingerprint and (self.path.parent / output).is_file()

    def add(self, values: Mapping[str, object]) -> None:
        row = {column: _cell(values.get(column)) for column in COLUMNS}
        self._rows[row["output"]] = row
        with writing(self.path), _open(self.path, "a") as file:
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)

    def save(self) -> None:
        """One row for each output, in order."""
        with replacing(self.path) as draft, _open(draft, "w") as file:
            writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(row for _, row in sorted(self._rows.items()))

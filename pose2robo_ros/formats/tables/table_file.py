"""Read a CSV of numbers as people save it, in blocks of lines to bound the memory."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.text import encoding_of, reading
from .number_text import ROWS_TO_COMPARE, ends_inside_number, spreadsheet_number
from .table import MAX_CELLS, MAX_ROWS, ColumnNotes, Table
from .table_layout import TableLayout, cells_of, find_layout, rows_of

MAX_BYTES = 2 << 30
MAX_LINE_CHARACTERS = 1 << 20
MAX_COLUMNS = 16_384
_NUMBER_BYTES = b"0123456789+-.eE \n"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a table with any separator, decimal mark and line end. Raises InputError."""
    with _opened(path) as text:
        return _Reader(text, str(path)).table()


def read_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield the lines of a text that is no table, within the same size limits."""
    with _opened(path) as text:
        count = 0
        while lines := _next_block(text, str(path), count):
            count += len(lines)
            yield from lines


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[io.TextIOWrapper]:
    with reading(path), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES >> 30} GiB; split it")
        start = file.peek(4)[:4]
        if start in _WORKBOOK_STARTS:
            raise InputError(f"{path}: a workbook or an archive, not text; save it as CSV")
        with io.TextIOWrapper(file, encoding_of(start), errors="replace") as text:
            yield text


def _next_block(text: io.TextIOWrapper, source: str, lines_before: int) -> list[str]:
    block = text.read(MAX_LINE_CHARACTERS // 2) + text.readline(MAX_LINE_CHARACTERS + 1)
    lines = io.StringIO(block).readlines()
    if "\0" in block or "\ufffd" in block:
        bad = next(at for at, line in enumerate(lines) if "\0" in line or "\ufffd" in line)
        raise InputError(
            f"{source}:{lines_before + bad + 1}: not UTF-8 or UTF-16 text; save it as UTF-8 CSV"
        )
    if lines and len(lines[-1]) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"{source}:{lines_before + len(lines)}: the line is over "
            f"{MAX_LINE_CHARACTERS:,} characters; is it a CSV?"
        )
    return lines


class _Reader:
    def __init__(self, text: io.TextIOWrapper, source: str) -> None:
        self._text = text
        self._source = source
        self._line = 0  # how many lines have become rows
        self._size = 0  # characters read
        self._notes: list[ColumnNotes] = []
        self._shortest_row: tuple[int, int] | None = None  # its line and cells, if it lacks some
        self._unended_line = 0  # the last line, if it has no line end

    def table(self) -> Table:
        try:
            lines = self._block()
            layout = find_layout(lines, self._source)
            if layout.width > MAX_COLUMNS:
                raise InputError(f"{self._source}: over {MAX_COLUMNS:,} columns; is it a CSV?")
            self._notes = [ColumnNotes() for _ in range(layout.width)]
            self._line = layout.start
            opening = lines[layout.start :]
            blocks = list(self._parsed_blocks(opening, layout))
        except csv.Error as error:
            raise InputError(
                f"{self._source}: not a CSV after line {self._line} ({error}); "
                "look for a quotation mark that is never closed"
            ) from error
        if not any(len(values) for values, _ in blocks):
            raise InputError(f"{self._source}: there is a header but no row of numbers; add one")
        values, numbers = (np.concatenate(part) for part in zip(*blocks, strict=True))
        if self._shortest_row:
            line, cells = self._shortest_row
            # A row may leave out its last remarks; one that lacks a number may have shifted.
            if not np.isnan(values[:, cells:]).all():
                cure = "fill in what is missing"
                if line == self._unended_line:
                    cure = "the file seems cut off; copy it again, or remove this line"
                raise self._wrong_width(line, cells, layout, cure)
        return Table(
            self._source, layout.names, values, numbers, self._notes, opening, layout.separator
        )

    def _parsed_blocks(
        self, lines: list[str], layout: TableLayout
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the values and line numbers of these lines, and then of all the rest."""
        rows = 0
        above: list[str] = []
        lines = lines or self._block()
        while lines:
            if not lines[-1].endswith("\n"):
                self._require_whole_last_row(lines, above, layout)
            block = self._parse(lines, layout)
            rows += len(block[0])
            self._require_room(rows, layout)
            yield block
            above = lines
            lines = self._block()

    def _require_whole_last_row(
        self, lines: list[str], above: list[str], layout: TableLayout
    ) -> None:
        """Check the file's last line, which has no line end."""
        self._unended_line = self._line + len(lines)
        ending = (above + lines)[-ROWS_TO_COMPARE - 1 :]
        *others, last = (cells_of(line, layout.separator) for line in ending)
        if last and ends_inside_number(last, others):
            raise InputError(
                f"{self._source}:{self._unended_line}: the file is cut off in a number "
                f'("{last[-1]}"); copy it again or remove this line, or if it is whole, end it'
            )

    def _require_room(self, rows: int, layout: TableLayout) -> None:
        if rows > MAX_ROWS or rows * layout.width > MAX_CELLS or self._size > MAX_BYTES:
            raise InputError(
                f"{self._source}: more than {MAX_ROWS:,} rows, {MAX_CELLS:,} cells or "
                f"{MAX_BYTES >> 30} GiB; split it"
            )

    def _wrong_width(self, line: int, cells: int, layout: TableLayout, cure: str) -> InputError:
        other = "the header has" if layout.names else "other rows have"
        return InputError(
            f"{self._source}:{line}: {cells} cells, but {other} {layout.width}; {cure}"
        )

    def _block(self) -> list[str]:
        lines = _next_block(self._text, self._source, self._line)
        self._size += sum(map(len, lines))
        return lines

    def _rows(self, lines: list[str], layout: TableLayout) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and cells. A quoted cell may run on past these lines."""
        count = len(lines)
        more = iter(lambda: self._text.readline(MAX_LINE_CHARACTERS), "")
        quoted = any('"' in line for line in lines)
        for taken, cells in rows_of(chain(lines, more) if quoted else lines, layout.separator):
            if quoted:
                self._refuse_swallowed_rows(self._line + taken, cells, layout)
            if not cells[0].startswith("# "):
                yield self._line + taken, cells
            if taken >= count:
                count = taken
                break
        self._line += count

    def _parse(self, lines: list[str], layout: TableLayout) -> tuple[Array, Array]:
        numbers = []
        rows = []
        width = layout.width
        for line, cells in self._rows(lines, layout):
            if any(map(str.strip, cells[width:])):
                cure = "name every column, and separate cells by ; if numbers have decimal commas"
                raise self._wrong_width(line, len(cells), layout, cure)
            if len(cells) < (self._shortest_row[1] if self._shortest_row else width):
                self._shortest_row = (line, len(cells))
            numbers.append(line)
            rows.append(cells[:width] + [""] * (width - len(cells)))
            self._require_room(len(rows), layout)
        values = np.empty((len(rows), width))
        for column, cells_below in enumerate(zip(*rows, strict=True)):
            values[:, column] = _column(cells_below, numbers, self._notes[column])
        return values, np.array(numbers, dtype=int)

    def _refuse_swallowed_rows(self, line: int, cells: list[str], layout: TableLayout) -> None:
        """Refuse an unclosed quotation mark in a remark, which would hide the rows below it."""
        below = "".join(cells).rstrip("\n").split("\n")[1:]
        if any(part.count(layout.separator) >= layout.width - 1 for part in below):
            raise InputError(
                f"{self._source}:{line - len(below)}: a quotation mark is never closed; remove it"
            )


def _column(cells: Sequence[str], lines: list[int], notes: ColumnNotes) -> Sequence[float]:
    """Parse a column, with NaN for cells that are no number, and fill in its `notes`."""
    # As one text, the column is searched and converted in a few calls. No cell holds a NUL.
    text = "\0".join(cells)

    def first_with(mark: str) -> tuple[int, str] | None:
        if mark not in text:
            return None
        row = text.count("\0", 0, text.index(mark))
        return lines[row], cells[row].strip()[:40]

    notes.with_point = notes.with_point or first_with(".")
    notes.with_comma = notes.with_comma or first_with(",")
    if not text.encode().translate(None, _NUMBER_BYTES + b",\0"):
        with suppress(ValueError):
            return list(map(float, text.replace(",", ".").split("\0")))
    values = []
    for line, cell in zip(lines, map(str.strip, cells), strict=True):
        value = spreadsheet_number(cell)
        if value is None and cell and not notes.not_number:
            notes.not_number = (line, cell)
        values.append(np.nan if value is None else value)
    return values

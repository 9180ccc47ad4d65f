"""Find a CSV's separator and header from its first lines.

`csv.Sniffer` cannot do this: decimal commas and titles above the header mislead it.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...model.errors import InputError
from .column_names import clock_word

MAX_TITLE_LINES = 200
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+([.,][0-9]+|\.)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_SEPARATORS = "\t;,| "  # a tie goes to the first, because a comma may be a decimal mark
_SAMPLE_ROWS = 10


@dataclass(frozen=True)
class TableLayout:
    """The separator, header and width of a CSV.

    Attributes:
        names: The header's cells, or None if there is no header.
        start: The number of lines above the first row of numbers.
    """

    separator: str
    names: tuple[str, ...] | None
    width: int
    start: int


def rows_of(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that holds anything, with the count of lines read so far."""
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(map(str.strip, cells)):
            yield reader.line_num, cells


def cells_of(line: str, separator: str) -> list[str]:
    """Split one line by itself, so that a stray quotation mark in it cannot swallow the next."""
    try:
        return next(rows_of([line.removeprefix("# ")], separator), (0, []))[1]
    except csv.Error:  # one over-long cell: this is not the separator
        return []


def find_layout(lines: list[str], source: str) -> TableLayout:
    filled = [at for at, line in enumerate(lines) if line.strip(' \t;,"\n')]
    filled = filled[: MAX_TITLE_LINES + _SAMPLE_ROWS]
    if not filled:
        raise InputError(f"{source}: the file is empty; save it again with a header and rows")
    sample = [lines[at] for at in filled[-_SAMPLE_ROWS:]]
    separator = max(_SEPARATORS, key=lambda mark: _share_of_numbers(sample, mark))
    rows = [cells_of(lines[at], separator) for at in filled]
    counts = [0 if _names_a_clock(row) else _count_numbers(row) for row in rows]
    if not any(counts):
        raise InputError(f"{source}: no rows of numbers; a CSV needs a header and one row or more")
    header, first = _find_header(rows, counts)
    if header is None:
        return TableLayout(separator, None, len(rows[counts.index(max(counts))]), filled[first])
    above = filled[header]
    from_header = [lines[above].removeprefix("# "), *lines[above + 1 :]]
    header_lines, cells = next(rows_of(from_header, separator))  # a quoted name may span lines
    return TableLayout(separator, tuple(map(_name, cells)), len(cells), above + header_lines)


def _find_header(rows: list[list[str]], counts: list[int]) -> tuple[int | None, int]:
    """Return the header's row, if any, and the first of data. `counts` are of numbers.

    Titles may hold numbers (`fps,30`) and a clock's name (`time,12:00`), so the header is the
    fullest row that names a clock above the data, or else one that is as wide as the data.
    """
    most = max(counts)
    only_numbers = [at for at, count in enumerate(counts) if count == _count_filled(rows[at]) > 1]
    first = next(at for at, count in enumerate(counts) if 2 * count >= most or at in only_numbers)
    clocks = [at for at, row in enumerate(rows) if _names_a_clock(row)]
    surely_data = min([counts.index(most), *(at for at in only_numbers if at - 1 in clocks)])
    candidates = [at for at in clocks if at < surely_data]
    if not candidates:
        candidates = [at for at in range(first) if _count_filled(rows[at]) >= most - 1]
    header = max(reversed(candidates), key=lambda at: _count_filled(rows[at]), default=None)
    return header, first


def _name(cell: str) -> str:
    """Return a header cell without the apostrophe that stops a spreadsheet from running it."""
    return re.sub(r"\A'(?='*[-=+@\t\r\n])", "", cell.strip()).strip()


def _names_a_clock(cells: list[str]) -> bool:
    words = (clock_word(cell)[0] for cell in cells if not NUMBER.fullmatch(cell))
    return any(word in ("frame", "time") for word in words)


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _share_of_numbers(lines: list[str], separator: str) -> float:
    rows = [cells_of(line, separator) for line in lines]
    return sum(_count_numbers(row) / _count_filled(row) for row in rows if len(row) > 1)

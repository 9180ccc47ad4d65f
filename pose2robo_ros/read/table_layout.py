"""Find a CSV's separator and header from its first lines."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..errors import InputError

MOST_TITLE_LINES = 200
SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3}  # by the unit that `split_unit` finds
METRES = {"": 1.0, "m": 1.0, "mm": 1e-3}
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+([.,][0-9]+|\.)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_SEPARATORS = "\t;,| "  # a tie goes to the first, because a comma may be a decimal mark
_UNIT = re.compile(r"(.*[^ ]) ?[(\[](s|sec|ms|m|mm|rad|radians?|deg|degrees?|°)[)\]]", re.I)


@dataclass(frozen=True)
class Layout:
    """names: None without a header. start: how many lines lie above the first row of numbers."""

    separator: str
    names: tuple[str, ...] | None
    width: int
    start: int


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_unit(name: str) -> tuple[str, str]:
    """`elbow (deg)` as `elbow` and `deg`. The unit is s, ms, m, mm, rad, deg or empty."""
    match = _UNIT.fullmatch(name)
    if not match:
        return name, ""
    unit = match[2].lower()[:3]
    return match[1], {"sec": "s", "°": "deg"}.get(unit, unit)


def rows_of(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the count of lines read so far."""
    tidy = (" ".join(line.split()) for line in lines) if separator == " " else lines
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(map(str.strip, cells)):
            yield reader.line_num, cells


def find_layout(lines: list[str], source: str) -> Layout:
    # One line at a time, so that a stray quotation mark in a title cannot swallow the table.
    filled = [(at, line) for at, line in enumerate(lines) if line.strip(' \t;,"\n')]
    filled = filled[: MOST_TITLE_LINES + 10]
    if not filled:
        raise InputError(f"{source}: the file is empty; save it again with a header and rows")
    ending = [line for _, line in filled[-10:]]
    separator = max(_SEPARATORS, key=lambda mark: _share_of_numbers(ending, mark))
    rows = [_cells(line, separator) for _, line in filled]
    counts = [0 if _names_a_clock(row) else _count_numbers(row) for row in rows]
    most = max(counts)
    if not most:
        raise InputError(f"{source}: no rows of numbers; a CSV needs a header and one row or more")
    # A row of nothing but numbers is never skipped as a title, unless a header follows it.
    pure = [at for at, count in enumerate(counts) if count == _count_filled(rows[at]) > 1]
    clocks = [at for at, row in enumerate(rows) if _names_a_clock(row)]
    end = min([counts.index(most), *(at for at in pure if at - 1 in clocks)])
    headers = [at for at in clocks if at < end]
    first = next(at for at, count in enumerate(counts) if 2 * count >= most or at in pure)
    headers = headers or [at for at in range(first) if _count_filled(rows[at]) >= most - 1]
    if not headers:
        return Layout(separator, None, len(rows[counts.index(most)]), filled[first][0])
    header = max(reversed(headers), key=lambda at: _count_filled(rows[at]))
    above = filled[header][0]
    taken, cells = next(rows_of([lines[above].removeprefix("# "), *lines[above + 1 :]], separator))
    return Layout(separator, tuple(map(_name, cells)), len(cells), above + taken)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(rows_of([line.removeprefix("# ")], separator), (0, []))[1]
    except csv.Error:  # one over-long cell: this is not the separator
        return []


def _name(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"\A'(?='*[-=+@\t\r\n])", "", cell.strip()).strip()


def _names_a_clock(cells: list[str]) -> bool:
    return any(folded(split_unit(cell.strip())[0]) in ("frame", "time") for cell in cells)


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _share_of_numbers(lines: list[str], separator: str) -> float:
    rows = [_cells(line, separator) for line in lines]
    return sum(_count_numbers(row) / _count_filled(row) for row in rows if len(row) > 1)

"""Parse a spreadsheet's numbers, and detect thousands separators and cut-off numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .table_layout import NUMBER

ROWS_TO_COMPARE = 200  # how many rows above a last row show the format of its numbers
THOUSANDS_CURE = "save the numbers without a thousands separator"
_ONE_GROUP = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,'\N{RIGHT SINGLE QUOTATION MARK}\s]\d{3})+([.,]\d+)?")
_UNFINISHED = re.compile(r"[-+]|[-+]?\d*[.,]\d*[eE][-+]?")
# Only a program with a fixed format writes a zero after this many decimals, or before an exponent.
_PADDED = re.compile(r"[-+]?\d+[.,]\d{3,}(0|[eE][-+]\d+)")
_WHOLE_PART = re.compile(r"^[-+]?\d*")


def spreadsheet_number(cell: str) -> float | None:
    """Parse a number with a decimal point or comma and either minus sign, or return None."""
    if NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if cell.lower() in ("nan", "-nan", "inf", "-inf"):
        return float(cell)
    return None


def has_thousands_separator(cell: str) -> bool:
    """Return whether a cell that is no plain number is one such as `1.000,5` or `12 500`."""
    return bool(_GROUPED.fullmatch(cell))


def find_grouped_thousands(
    cells: Sequence[str], other_cells: Sequence[str], separator: str
) -> int | None:
    """Return the index of a column's first cell, such as `1,000`, that may mean a thousand.

    That needs every cell with a point or comma to have three digits after it. The mark is a decimal
    mark all the same if the table's `other_cells` prove it, as `0,5` does, or if it is the usual
    one beside this `separator`. But a program pads all numbers with zeros or none, so `500` beside
    `1.250` shows thousands in any case.
    """
    marked = [at for at, cell in enumerate(cells) if "." in cell or "," in cell]
    if not marked or not all(_ONE_GROUP.fullmatch(cells[at]) for at in marked):
        return None
    padded = [cells[at].endswith("0") for at in marked]
    if len(marked) < len(cells) and any(padded):
        return marked[0]
    mark = cells[marked[0]][-4]
    for cell in other_cells:
        if mark in cell and NUMBER.fullmatch(cell) and not _ONE_GROUP.fullmatch(cell):
            return None
    is_usual_point = mark == "." and separator in ", "
    is_usual_comma = mark == "," and separator == ";" and not all(padded)
    return None if is_usual_point or is_usual_comma else marked[0]


def ends_inside_number(last: list[str], above: list[list[str]]) -> bool:
    """Return whether a last row with no line end is proved to stop inside its last number.

    The proof is a number that is unfinished, or shorter than the fixed format of its column.
    """
    cell = last[-1].strip()
    rows = [[each.strip() for each in row] for row in above if len(row) == len(last)]
    column = [row[-1] for row in rows if NUMBER.fullmatch(row[-1])]
    if not column:
        return False
    if _UNFINISHED.fullmatch(cell):
        return True
    formats = set(map(_format_of, column))
    if not NUMBER.fullmatch(cell.rstrip(",")) or len(formats) > 1:
        return False
    (usual,) = formats
    if len(_format_of(cell)) >= len(usual):
        return False
    padded = (each for row in rows for each in row if _PADDED.fullmatch(each))
    one_format = all(_format_of(each) == usual for each in last[:-1] if NUMBER.fullmatch(each))
    return (
        cell.endswith((".", ","))
        or any(map(_PADDED.fullmatch, column))
        or (one_format and usual in map(_format_of, padded))
    )


def _format_of(number: str) -> str:
    """Return what follows a number's whole part, without its digits: `.###` for `-12.500`."""
    return re.sub(r"[-+\d]", "#", _WHOLE_PART.sub("", number))

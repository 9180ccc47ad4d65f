"""Numbers whose text betrays that they are not what they parse as."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .table_layout import NUMBER

LINES_ABOVE_CUT = 200  # among these lie the rows whose format a last row is judged by
_JUDGING_ROWS = 8
THOUSANDS_CURE = "save the numbers without a thousands separator"
_ONE_GROUP = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,'\N{RIGHT SINGLE QUOTATION MARK}\s]\d{3})+([.,]\d+)?")
_UNFINISHED = re.compile(r"[-+]|[-+]?\d*[.,]\d*[eE][-+]?")
_FIXED_DECIMALS = 3  # people do not type this many in every row; programs do
_FULL_PRECISION = 9  # a program that prints all digits prints at least this many


def spreadsheet_number(cell: str) -> float | None:
    """With a decimal point or comma, and either minus sign. None if it is no number."""
    if NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if cell.lower() in ("nan", "-nan", "inf", "-inf"):
        return float(cell)
    return None


def has_thousands_separator(cell: str) -> bool:
    """For a cell that is no plain number, such as `1.000,5` or `12 500`."""
    return bool(_GROUPED.fullmatch(cell))


def find_grouped_thousands(cells: Sequence[str]) -> int | None:
    """In a column of large units, the first cell such as `1.000` that means a thousand.

    A program that prints decimals pads all numbers with zeros or none. So where `500` stands beside
    `1.250`, and every number with a mark has three digits after it, the mark groups thousands.
    """
    marked = [at for at, cell in enumerate(cells) if "." in cell or "," in cell]
    if not 0 < len(marked) < len(cells) or not all(
        _ONE_GROUP.fullmatch(cells[at]) for at in marked
    ):
        return None
    return marked[0] if any(cells[at].endswith("0") for at in marked) else None


def is_cut_off(last: list[str], above: list[list[str]]) -> bool:
    """Whether a last row that has no line end stops in the middle of its last number."""
    cell = last[-1].strip()
    column = [row[-1].strip() for row in above if len(row) == len(last)]
    column = list(filter(NUMBER.fullmatch, column))[-_JUDGING_ROWS:]
    if not column or not (NUMBER.fullmatch(cell) or _UNFINISHED.fullmatch(cell)):
        return False
    usual = min(map(_decimals, column))
    if _UNFINISHED.fullmatch(cell) or (cell.endswith((".", ",")) and usual):
        return True
    by_program = len(column) == _JUDGING_ROWS or _decimals(last[0].strip()) >= _FIXED_DECIMALS
    if usual < _FIXED_DECIMALS or not by_program:
        return False
    if all("e" in other.lower() for other in column):
        exponent = min(len(other.lower().partition("e")[2]) for other in column)
        return len(cell.lower().partition("e")[2]) < exponent
    return "e" not in cell.lower() and _decimals(cell) < min(usual, _FULL_PRECISION)


def _decimals(cell: str) -> int:
    match = re.search(r"[.,](\d*)", cell)
    return len(match[1]) if match else 0

"""A table of numbers. A bad cell is an error only in a column that is used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from .column_names import folded, split_unit
from .number_text import THOUSANDS_CURE, find_grouped_thousands, has_thousands_separator
from .table_layout import cells_of

MAX_ROWS = 10_000_000
MAX_CELLS = 200_000_000
LARGEST_NUMBER = 1e15
_LINES_TO_SEARCH = 2000  # for thousands separators


@dataclass
class ColumnNotes:
    """The first line and text of each kind of cell in one column."""

    not_number: tuple[int, str] | None = None
    with_point: tuple[int, str] | None = None
    with_comma: tuple[int, str] | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a CSV as numbers.

    Attributes:
        names: The header, or None.
        values: (rows, columns), NaN where a cell holds no number.
        lines: (rows,), each row's line in the file.
        opening: The text of the first rows.
    """

    source: str
    names: tuple[str, ...] | None
    values: Array
    lines: Array
    notes: list[ColumnNotes] = field(repr=False)
    opening: list[str] = field(repr=False)
    separator: str

    def __len__(self) -> int:
        return len(self.values)

    def place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}"

    def label(self, column: int) -> str:
        named = self.names and self.names[column]
        return f'column "{named[:80]}"' if named else f"column {column + 1}"

    def duplicate(self, name: str, first: int, second: int) -> InputError:
        return InputError(
            f'{self.source}: columns {first + 1} and {second + 1} are both "{name}"; '
            "remove the duplicate"
        )

    def find(self, name: str) -> int | None:
        """Return the column with this name, in any letter case and spacing."""
        found = [at for at, other in enumerate(self.names or ()) if folded(other) == folded(name)]
        if len(found) > 1:
            raise InputError(f'{self.source}: two columns are named "{name}"; remove one')
        return found[0] if found else None

    def named(self, names: Sequence[str]) -> Array:
        """Return (rows, names) from the columns with these names, which must all be there."""
        columns = [self.find(name) for name in names]
        if None in columns:
            raise InputError(
                f'{self.source}: no column "{names[columns.index(None)]}"; the header needs '
                f"{', '.join(names)}, but has {listing(self.names or ())}"
            )
        return self.numbers([column for column in columns if column is not None])

    def numbers(
        self, columns: Sequence[int], gaps: bool = False, largest: float = LARGEST_NUMBER
    ) -> Array:
        """Return (rows, columns), all finite. With `gaps`, an empty cell or `nan` comes as NaN."""
        for column in columns:
            if found := self.notes[column].not_number:
                line, cell = found
                cure = "correct the cell or remove the row"
                if has_thousands_separator(cell):
                    cure = THOUSANDS_CURE
                raise InputError(
                    f'{self.source}:{line}: {self.label(column)} holds "{cell[:40]}", '
                    f"which is not a number; {cure}"
                )
        self.require_one_decimal_mark(columns)
        values = self.values[:, list(columns)]
        bad = (values > largest) | (values < -largest)
        if not gaps:
            bad |= np.isnan(values)
        if bad.any():
            row, at = np.unravel_index(np.argmax(bad), bad.shape)
            what = "is empty or NaN" if np.isnan(values[row, at]) else "is too large a number"
            raise InputError(
                f"{self.place(int(row))}: {self.label(columns[int(at)])} {what}; "
                "fill in the value or remove the row"
            )
        return values

    def unit(self, column: int) -> str:
        """Return the unit in the column's name, or "" if it states none."""
        return split_unit(self.names[column])[1] if self.names else ""

    def to_si(self, column: int, factors: dict[str, float], unit: str = "") -> float:
        """Return the factor that takes a column to SI units. `unit` counts if it states none."""
        unit = self.unit(column) or unit
        if unit not in factors:
            raise InputError(
                f"{self.source}: {self.label(column)} cannot be in {unit}; "
                f"use {' or '.join(filter(None, factors))}"
            )
        if factors[unit] != 1:  # a small unit has large numbers
            self.require_no_thousands(column)
        return factors[unit]

    def require_one_decimal_mark(self, columns: Sequence[int]) -> None:
        """Refuse decimal commas beside decimal points: beside 0.5, "1,234" is no fraction."""
        point = min(filter(None, (self.notes[at].with_point for at in columns)), default=None)
        comma = min(filter(None, (self.notes[at].with_comma for at in columns)), default=None)
        if point and comma:
            raise InputError(
                f'{self.source}:{comma[0]}: "{comma[1]}" has a comma, but line {point[0]} has '
                "decimal points; use one decimal mark, and no thousands separator"
            )

    def require_no_thousands(self, column: int) -> None:
        """Refuse what may be a thousands separator, in a column that may well reach 1000."""
        sizes = np.abs(self.values[:, column])
        # A number with a separator would have been read as 1 to 1000, with three decimals.
        if (sizes >= 1000).any() or ((sizes > 0) & (sizes < 1)).any():
            return
        lines = self.opening[:_LINES_TO_SEARCH]
        rows = [[cell.strip() for cell in cells_of(line, self.separator)] for line in lines]
        cells = [row[column] for row in rows if len(row) > column and row[column]]
        row = find_grouped_thousands(cells, [cell for row in rows for cell in row], self.separator)
        if row is not None:
            raise InputError(
                f'{self.place(min(row, len(self) - 1))}: "{cells[row]}" in {self.label(column)} '
                f"seems to mean thousands, but would be read as a fraction; {THOUSANDS_CURE}, or "
                "with another count of decimals"
            )

    def require_rising(self, values: Array, what: str) -> None:
        """Raise InputError at the first row whose value is not above the one before it."""
        falling = np.flatnonzero(np.diff(values) <= 0)
        if not len(falling):
            return
        row = falling[0] + 1
        before, value = values[row - 1], values[row]
        cure = f"sort the rows by {what}, and remove repeated ones"
        if 100 <= before < 1000 and 1 <= value < 2 and value * 1000 < 2 * before:
            cure = f"if it means {value * 1000:.0f}, {THOUSANDS_CURE}; if not, {cure}"
        raise InputError(
            f"{self.place(row)}: {what} {value:.15g} is not after {before:.15g}; {cure}"
        )

    def without_repeated_rows(self, clock: int) -> Table:
        """Drop exact repeats of a row, which loggers and clips joined end to end have."""
        same_time = np.flatnonzero(np.diff(self.values[:, clock]) == 0)
        copies = [
            row + 1
            for row in same_time
            if np.array_equal(self.values[row], self.values[row + 1], equal_nan=True)
        ]
        if not copies:
            return self
        return self.only(np.delete(np.arange(len(self)), copies))

    def only(self, rows: Array) -> Table:
        """Return the table with only these rows, given as indices or as a mask."""
        return replace(self, values=self.values[rows], lines=self.lines[rows])

"""Format tables as comma-separated text with six decimals."""

from __future__ import annotations

from functools import cache

import numpy as np

from ...model.arrays import Array

_FEW_NUMBERS = 4000  # fewer do not repay building the look-up tables
_LARGEST_BY_LOOKUP = 999_999  # two groups of three digits


def number_lines(table: Array, whole_first: bool = False) -> bytes:
    """Format each row as a CSV line. With `whole_first`, the first column has no decimals."""
    if table.size > _FEW_NUMBERS and np.abs(table).max() < _LARGEST_BY_LOOKUP:
        return _by_lookup(table, whole_first)
    row = ",".join(["%.0f" if whole_first else "%.6f"] + ["%.6f"] * (table.shape[1] - 1)) + "\n"
    rounded = np.round(table, 6) + 0.0  # adding zero removes the sign of -0.0
    return (row * len(table) % tuple(rounded.ravel().tolist())).encode()


@cache
def _pieces() -> tuple[Array, ...]:
    """Build look-up tables of four bytes for each group of three digits, padded with zeros."""
    groups = range(1000)
    texts = (
        [f"{sign}{group or ''}" for sign in ("", "-") for group in groups],
        [f"{group:{width}}." for width in ("", "03") for group in groups],
        [f"{group:03}" for group in groups],
        [f"{group:03}," for group in groups],
    )
    return tuple(np.array(text, dtype="S4").view(np.uint32) for text in texts)


def _by_lookup(table: Array, whole_first: bool) -> bytes:
    """Return the same text as `%` gives, several times faster.

    A number is four groups of three digits: thousands, units, and two of decimals. Each group is
    looked up as four bytes, with its sign, point or comma, and the padding is removed at the end.
    """
    micro = np.rint(table * 1e6).astype(np.int64)
    size = np.abs(micro)
    milli = size // 1000
    units = milli // 1000
    thousands = units // 1000
    rows = (
        thousands + 1000 * (micro < 0),
        units - 1000 * (thousands - (thousands > 0)),
        milli - 1000 * units,
        size - 1000 * milli,
    )
    words = np.stack([piece[row] for piece, row in zip(_pieces(), rows, strict=True)], axis=2)
    text = np.ascontiguousarray(words).view(np.uint8)
    text[:, -1, -1] = ord("\n")
    if whole_first:  # blank the point and the six decimals, and keep the comma
        first = text[:, 0]
        first[first == ord(".")] = 0
        first[:, 8:15] = 0
    return text.tobytes().translate(None, b"\0")

"""The joint CSV: `frame` or `time`, seven root columns if there is a root, then the joints."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from ..arrays import Array
from ..mapping import ROOT_COLUMNS
from ..motion import Motion
from .atomic import replacing
from .decimals import number_lines

_BLOCK_ROWS = 512
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class CsvLayout:
    """in_degrees: the joints to write in degrees."""

    root_columns: tuple[str, ...] = ROOT_COLUMNS
    in_degrees: frozenset[str] = frozenset()


def header_line(names: Sequence[str]) -> bytes:
    """A name that a spreadsheet would run gets a leading apostrophe, which our reader removes."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{name}" if name.lstrip("'").startswith(FORMULA_STARTS) else name for name in names
    )
    return line.getvalue().removesuffix("\r\n").encode("utf-8", "replace") + b"\n"


def write_table(path: str | PathLike[str], names: Sequence[str], columns: Sequence[Array]) -> None:
    """Write these (rows,) or (rows, n) arrays side by side, whole or not at all."""
    whole_first = names[0] == "frame" and bool((columns[0] % 1 == 0).all())
    with replacing(path) as draft, open(draft, "wb") as file:
        file.write(header_line(names))
        for start in range(0, len(columns[0]), _BLOCK_ROWS):
            block = np.column_stack([column[start : start + _BLOCK_ROWS] for column in columns])
            file.write(number_lines(block, whole_first))


def write_csv(motion: Motion, path: str | PathLike[str], layout: CsvLayout | None = None) -> None:
    """The first column is `frame` if the motion has frame numbers, and `time` if not."""
    layout = layout or CsvLayout()
    names = ["time" if motion.frames is None else "frame"]
    columns = [motion.times - motion.times[0] if motion.frames is None else motion.frames]
    if motion.root is not None:
        names += layout.root_columns
        columns.append(motion.root)
    factors = [180 / np.pi if name in layout.in_degrees else 1.0 for name in motion.joint_names]
    columns.append(motion.positions * factors if layout.in_degrees else motion.positions)
    write_table(path, [*names, *motion.joint_names], columns)

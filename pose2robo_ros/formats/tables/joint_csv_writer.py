"""The joint CSV: `frame` or `time`, seven root columns if there is a root, then the joints."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.mapping import ROOT_COLUMNS
from ...model.motion import Motion
from ..base.atomic import all_or_none, replacing
from . import side_file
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
    with replacing(path) as draft:
        _write_rows(draft, names, columns)


def write_csv(motion: Motion, path: str | PathLike[str], layout: CsvLayout | None = None) -> None:
    """The first column is `frame` if the motion has frame numbers, and `time` if not.

    The frame rate and the markers go into `PATH.pose2robo.json`, where `load_motion` finds them.
    """
    layout = layout or CsvLayout()
    if motion.frames is None:
        names = ["time"]
        clock = motion.times - motion.times[0]
    else:
        names = ["frame"]
        clock = motion.frames
    columns = [clock]
    if motion.root is not None:
        names += layout.root_columns
        columns.append(motion.root)
    positions = motion.positions
    if layout.in_degrees:
        in_degrees = [name in layout.in_degrees for name in motion.joint_names]
        positions = positions * np.where(in_degrees, 180 / np.pi, 1.0)
    with all_or_none(), replacing(path) as draft:
        _write_rows(draft, [*names, *motion.joint_names], [*columns, positions])
        if os.path.isfile(draft):  # a pipe has no "beside"
            _write_side_file(motion, clock, path, side_file.fingerprint(draft))


def _write_rows(path: PathLike[str], names: Sequence[str], columns: Sequence[Array]) -> None:
    whole_first = names[0] == "frame" and bool((columns[0] % 1 == 0).all())
    with open(path, "wb") as file:
        file.write(header_line(names))
        for start in range(0, len(columns[0]), _BLOCK_ROWS):
            block = np.column_stack([column[start : start + _BLOCK_ROWS] for column in columns])
            file.write(number_lines(block, whole_first))


def _write_side_file(
    motion: Motion, clock: Array, csv_path: str | PathLike[str], fingerprint: str
) -> None:
    content: dict[str, object] = {}
    per_second = 1.0
    if motion.frames is not None and clock[-1] > clock[0]:
        per_second = float(f"{(clock[-1] - clock[0]) / motion.duration:.12g}")
        content["fps"] = per_second
    if motion.markers:
        content["markers"] = [
            {"name": marker.name, "at": clock[0] + (marker.time - motion.times[0]) * per_second}
            for marker in motion.markers
        ]
    path = side_file.side_path(csv_path)
    if not content and not os.path.exists(path):  # an earlier clip's must not stay
        return
    heading = {"format": side_file.FORMAT, "version": side_file.VERSION, "csv": fingerprint}
    with replacing(path) as draft:
        draft.write_text(json.dumps(heading | content, indent=1) + "\n", encoding="ascii")

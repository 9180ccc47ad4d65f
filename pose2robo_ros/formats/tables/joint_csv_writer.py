"""Write a joint CSV: `frame` or `time`, seven root columns if there is a root, then the joints."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.mapping import ROOT_COLUMNS
from ...model.motion import Motion
from ..base.atomic import all_or_none, replacing
from ..base.output_kinds import JOINT_CSV
from .decimals import number_lines
from .side_file import SideFile, samples_of, write_side_file

_BLOCK_ROWS = 512
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class CsvLayout:
    """How `write_csv` lays out a motion.

    Attributes:
        root_columns: The names of the seven columns for the root's x, y, z, qx, qy, qz and qw.
        in_degrees: The names of the joints to write in degrees.
        retargeting: The record of the person, for the side file. `Retargeting.write_csv` sets it.
    """

    root_columns: tuple[str, ...] = ROOT_COLUMNS
    in_degrees: frozenset[str] = frozenset()
    retargeting: Mapping[str, Any] | None = None


def header_line(names: Sequence[str]) -> bytes:
    """Return a CSV's header. A name that a spreadsheet would run gets a leading apostrophe."""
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
    """Write a motion as a joint CSV.

    The first column is `frame` if the motion has frame numbers, and `time` if not. The frame rate,
    the unit and the markers go into `PATH.pose2robo.json`, where `load_motion` finds them.

    Args:
        motion: The motion.
        path: The file to write.
        layout: A `CsvLayout`. By default, positions are written in rad and m.

    Raises:
        InputError: If `path` cannot be written, or holds anything but an earlier joint CSV.
    """
    layout = layout or CsvLayout()
    if motion.frames is None:
        motion.require_rate()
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
    side = _side_file(motion, clock, positions, layout)
    with all_or_none(), replacing(path, JOINT_CSV) as draft:
        _write_rows(draft, [*names, *motion.joint_names], [*columns, positions])
        if side.fps or side.markers or side.degrees or side.retargeting:
            write_side_file(side, path, draft)


def _write_rows(path: PathLike[str], names: Sequence[str], columns: Sequence[Array]) -> None:
    whole_first = names[0] == "frame" and bool((columns[0] % 1 == 0).all())
    with open(path, "wb") as file:
        file.write(header_line(names))
        for start in range(0, len(columns[0]), _BLOCK_ROWS):
            block = np.column_stack([column[start : start + _BLOCK_ROWS] for column in columns])
            file.write(number_lines(block, whole_first))


def _side_file(motion: Motion, clock: Array, written: Array, layout: CsvLayout) -> SideFile:
    fps = None
    if motion.frames is not None and clock[-1] > clock[0]:
        fps = float(f"{(clock[-1] - clock[0]) / motion.duration:.12g}")
    markers = [
        (marker.name, float(clock[0] + (marker.time - motion.times[0]) * (fps or 1.0)))
        for marker in motion.markers
    ]
    return SideFile(
        fps=fps if motion.rate_is_known else None,
        markers=tuple(markers),
        degrees=tuple(name for name in motion.joint_names if name in layout.in_degrees),
        retargeting=layout.retargeting,
        samples=samples_of(clock, motion.joint_names, written),
    )

"""Paths of links, as `fk` writes them: time, x, y, z and perhaps qx, qy, qz, qw."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from .column_names import METRES, SECONDS, folded, split_unit
from .root_pose import unit_quats
from .table import Table
from .table_file import read_table

_ROUNDING_SECONDS = 2e-6  # times have six decimals
_QUAT = ("qx", "qy", "qz", "qw")
_OTHER_ORIENTATIONS = ("roll", "pitch", "yaw", "rx", "ry", "rz")


def read_link_csvs(paths: Sequence[str | PathLike[str]]) -> tuple[Array, list[Array]]:
    """Read links' paths: the times that all files share, and each one's (frames, 3 or 7)."""
    tables = [read_table(path) for path in paths]
    clocks = [_column(table, "time", SECONDS) for table in tables]
    for table, clock in zip(tables, clocks, strict=True):
        table.require_rising(clock, "time")
        if len(clock) != len(clocks[0]) or np.abs(clock - clocks[0]).max() > _ROUNDING_SECONDS:
            raise InputError(
                f"{table.source}: its times are not those of {tables[0].source}; "
                "give every link a row at each time"
            )
    return clocks[0] - clocks[0][0], [_path(table) for table in tables]


def _column(table: Table, name: str, units: dict[str, float]) -> Array:
    """Return a column in SI units. A header such as `x (mm)` says what it is written in."""
    for header in table.names or ():
        bare, unit = split_unit(header)
        if unit and folded(bare) == name and table.find(name) is None:
            if unit not in units:
                known = " or ".join(filter(None, units))
                raise InputError(f'{table.source}: "{name}" cannot be in {unit}; use {known}')
            return np.asarray(table.named([header])[:, 0] * units[unit])
    if table.find(name) is None:
        table.named([name, *(other for other in ("time", "x", "y", "z") if other != name)])
    return np.asarray(table.named([name])[:, 0])


def _path(table: Table) -> Array:
    positions = np.column_stack([_column(table, name, METRES) for name in "xyz"])
    if all(table.find(name) is None for name in _QUAT):
        for header in table.names or ():
            bare = folded(split_unit(header)[0])
            if bare in _OTHER_ORIENTATIONS or bare.startswith(("quat", "orientation", "rot")):
                raise InputError(
                    f'{table.source}: column "{header}" looks like an orientation; write it as '
                    "qx, qy, qz, qw, or remove it to follow the position alone"
                )
        return positions
    quats = unit_quats(
        table.named(_QUAT),
        lambda row: f"{table.place(row)}: the quaternion",
        "correct qx, qy, qz and qw",
    )
    return np.hstack([positions, quats])

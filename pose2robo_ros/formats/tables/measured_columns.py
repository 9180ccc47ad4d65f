"""Read what the robot did from the measured columns of a log."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from .joint_columns import Columns
from .table import Table


def read_measured(
    table: Table, columns: Columns, clock: Array, per_second: float, scales: tuple[Array, Array]
) -> Motion | None:
    """Return the joints that were ever measured, in the rows where all of them were, or None.

    `clock` is the first column as written, with `per_second` units in a second. `scales` are the
    factors and offsets of the commanded columns, which the measured ones share.
    """
    is_measured = [name in columns.measured for name in columns.joints]
    factors, offsets = (part[is_measured] for part in scales)
    values = table.numbers(list(columns.measured.values()), gaps=True) * factors + offsets
    heard = ~np.isnan(values).all(axis=0)
    rows = ~np.isnan(values[:, heard]).any(axis=1)
    if not heard.any() or not rows.any():
        return None
    names = tuple(name for name, kept in zip(columns.measured, heard, strict=True) if kept)
    values = values[rows][:, heard]
    row_clock = clock[rows]
    if all(name in columns.measured_times for name in names):
        stamps = table.numbers([columns.measured_times[name] for name in names], gaps=True)[rows]
        if np.isfinite(stamps).all():
            row_clock, values = _at_own_stamps(stamps, values)
    return Motion(names, (row_clock - clock[0]) / per_second, values, source=table.source)


def _at_own_stamps(stamps: Array, values: Array) -> tuple[Array, Array]:
    """Place measurements at the robot's stamps. A row's own time is later, by the latency."""
    tracks = []
    for joint_stamps, joint_values in zip(stamps.T, values.T, strict=True):
        times, first_rows = np.unique(joint_stamps, return_index=True)
        tracks.append((times, joint_values[first_rows]))
    clock = max((times for times, _ in tracks), key=len)
    return clock, np.column_stack([np.interp(clock, *track) for track in tracks])

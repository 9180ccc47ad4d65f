"""Read joint CSVs, logs of runs, other tools' tables and headerless Unitree clips."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, warn
from ...model.motion import Marker, Motion, RunLog
from ...model.robot.model import Robot
from ..base.atomic import side_path
from ..base.foreign import refuse_other_table
from ..base.frame_rate import NOMINAL_FPS, checked_fps
from ..base.name_list import joints_in_order
from ..base.options import File
from .column_names import SECONDS, clock_word
from .joint_columns import MEASURED, Columns, find_columns
from .joint_units import joint_scales
from .lerobot import one_episode
from .measured_columns import read_measured
from .root_columns import RootColumns, read_root
from .side_file import SideFile, read_side_file
from .table import Table
from .table_file import read_table

_ROOT_WIDTH = 7
_LARGEST_CLOCK = 1e19  # nanoseconds since 1970
_SECONDS_SINCE_1970 = (1e9, 4e9)  # from 2001 to 2096
_FEW_ROWS = 50  # waypoints may well be seconds apart, but not this many of them
_SLOW_ROW_SECONDS = 5.0


def read_joint_csv(
    path: File,
    robot: Robot | None = None,
    *,
    fps: float | None = None,
    degrees: bool = False,
    percent: bool = False,
    columns: str | None = None,
    episode: int | None = None,
    input_joint_order: str | Sequence[str] | None = None,
    input_quaternion_order: str | None = None,
    measured: bool = False,
    strict_unit: bool = False,
) -> Motion:
    """Read a CSV as a motion whose times start at 0. `ReadOptions` describes the options.

    Raises InputError, also for a unit or an order that the file leaves in doubt.
    """
    if fps is not None:
        checked_fps(fps, path)
    with _naming_other_layouts(path):
        table = one_episode(read_table(path), episode)
        side = read_side_file(path)
        if table.names is None:
            found = _unitree_columns(table, robot, input_joint_order or side.joints or "urdf")
        else:
            found = find_columns(table, robot, needs_clock=fps is None, pattern=columns)
        clock = np.arange(1.0, len(table) + 1)
        if found.clock is not None:
            table = table.without_repeated_rows(found.clock)
            clock = _clock(table, found, found.clock)
        positions = table.numbers(list(found.joints.values()))
    side = side.compared_with(clock, dict(zip(found.joints, positions.T, strict=True)))
    per_second, rate_is_known = _clock_rate(table, found, side, fps)
    times = (clock - clock[0]) / per_second
    known_times = times if rate_is_known else None
    scales = joint_scales(
        table, found, side, robot, known_times, degrees=degrees, percent=percent, strict=strict_unit
    )
    positions *= scales[0]
    positions += scales[1]
    positions.flags.writeable = False  # so that Motion need not copy it
    root = None
    if found.root is not None:
        is_as_written = side.degrees is not None and not side.is_stale
        order = input_quaternion_order or ("xyzw" if is_as_written else None)
        root = read_root(table, found.root, robot, degrees=degrees, quaternion_order=order)
    run = read_measured(table, found, clock, per_second, scales)
    names = tuple(found.joints)
    log = None
    if found.measured or found.clip_time is not None:
        log = RunLog(Motion(names, times, positions, source=str(path)), _clip_times(table, found))
        run = run and replace(run, log=log)
    if measured and found.measured:
        if run is None:
            raise InputError(f"{path}: its measured columns are empty; record a run with a robot")
        return replace(run, rate_is_known=rate_is_known)
    frames = None if found.timed else clock
    is_another_clip = side.is_stale and bool(side.samples)
    stored = () if is_another_clip else side.markers
    markers = tuple(Marker(name, float((at - clock[0]) / per_second)) for name, at in stored)
    _warn_if_stale(path, side, uses_rate=not rate_is_known)
    return Motion(
        names, times, positions, root, frames, str(path), markers, rate_is_known, run, log
    )


def has_measured_columns(path: File) -> bool:
    """Return whether a CSV is a log that holds what the robot did."""
    names = read_table(path).names or ()
    return any(name.endswith(MEASURED) or name.startswith("observation") for name in names)


@contextmanager
def _naming_other_layouts(path: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        refuse_other_table(path)
        raise


def _unitree_columns(table: Table, robot: Robot | None, order: str | Sequence[str]) -> Columns:
    filled = np.flatnonzero(~np.isnan(table.values).all(axis=0))
    width = int(filled[-1]) + 1 if len(filled) else 0
    wanted = "pass `robot=`"
    if robot is not None:
        names = joints_in_order(robot, order, mimics=False)
        if width == _ROOT_WIDTH + len(names):
            joints = {name: at for at, name in enumerate(names, _ROOT_WIDTH)}
            return Columns(None, False, RootColumns([0, 1, 2], [3, 4, 5, 6]), joints)
        wanted = f"it needs {_ROOT_WIDTH + len(names)} columns for {robot.source}, not {width}"
    raise InputError(
        f"{table.source}: there is no header; add a line with frame or time and the joints' "
        f"names. If it is a Unitree clip (root pose, then joints in the URDF's order), {wanted}"
    )


def _clock(table: Table, columns: Columns, column: int) -> Array:
    """Return the frames or times as written."""
    clock = table.numbers([column], largest=_LARGEST_CLOCK)[:, 0]
    used = [column, *columns.joints.values()]
    if columns.root is not None:
        used += [*columns.root.position, *columns.root.rotation]
    table.require_one_decimal_mark([at for at in used if not table.notes[at].not_number])
    if not columns.timed or _clock_unit(table, column) not in ("", "s"):
        table.require_no_thousands(column)
    table.require_rising(clock, "time" if columns.timed else "frame")
    return clock


def _clip_times(table: Table, columns: Columns) -> Array | None:
    if columns.clip_time is None:
        return None
    return table.numbers([columns.clip_time], gaps=True)[:, 0]


def _clock_unit(table: Table, column: int) -> str:
    return clock_word(table.names[column])[1] if table.names else ""


def _clock_rate(
    table: Table, columns: Columns, side: SideFile, fps: float | None
) -> tuple[float, bool]:
    """Return how many units of the clock make a second, and whether that is certain."""
    if columns.clock is not None and columns.timed:
        return 1 / _seconds_per_unit(table, columns.clock), True
    if fps is not None:
        return fps, True
    return side.fps or NOMINAL_FPS, side.fps is not None and not side.is_stale


def _seconds_per_unit(table: Table, column: int) -> float:
    """Return the unit of a column of times. A time since 1970 shows it by its size."""
    if unit := _clock_unit(table, column):
        return table.to_si(column, SECONDS, unit)
    clock = table.values[:, column]
    earliest, latest = _SECONDS_SINCE_1970
    for seconds in SECONDS.values():
        if earliest < clock[0] * seconds < latest:
            return seconds
    if len(clock) > _FEW_ROWS and np.median(np.diff(clock)) >= _SLOW_ROW_SECONDS:
        raise InputError(
            f"{table.source}: read as seconds, {table.label(column)} makes the motion last "
            f'{(clock[-1] - clock[0]) / 60:,.0f} minutes; name it "time (ms)" or "time (s)"'
        )
    return 1.0


def _warn_if_stale(path: File, side: SideFile, uses_rate: bool) -> None:
    name = side_path(path).name
    if side.is_stale and side.fps and uses_rate:
        warn(f"{path}: has changed since {name} gave it {side.fps:g} fps, so that is not trusted")
    if side.is_stale and side.markers and side.samples:
        warn(f"{path}: is no longer the clip that {name} describes, so its markers are left out")
    elif side.is_stale and side.markers:  # the side file has no samples to tell by
        warn(
            f"{path}: has changed since {name} was written, but still takes its markers from "
            "there; if it is another clip now, remove that file"
        )

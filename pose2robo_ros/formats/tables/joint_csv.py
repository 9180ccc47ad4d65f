"""Joint CSVs, logs of runs, other tools' tables and headerless Unitree clips to a `Motion`."""

from __future__ import annotations

from math import inf, pi
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, warn
from ...model.motion import Marker, Motion
from ...model.robot.model import Robot
from ...model.robot.orders import joint_order
from ..base.foreign import refuse_other_table
from ..base.frame_rate import assumed_fps
from .angle_units import check_angle_unit
from .column_names import METRES, SECONDS, clock_word, split_unit
from .joint_columns import MEASURED, Columns, find_columns
from .root_pose import root_from_base, seems_w_first, unit_quats, uprightness
from .side_file import read_side_file
from .table import Table
from .table_file import read_table

_RADIANS = {"": 1.0, "rad": 1.0, "deg": pi / 180}
_ROOT_WIDTH = 7
_LARGEST_CLOCK = 1e19  # nanoseconds since 1970
_SECONDS_SINCE_1970 = (1e9, 4e9)  # from 2001 to 2096
_ON_ITS_SIDE = 0.2  # named columns are doubted only if the robot is tilted at least this far
_FEW_ROWS = 50  # waypoints may well be seconds apart, but not this many of them
_SLOW_ROW_SECONDS = 5.0


def read_joint_csv(
    path: str | PathLike[str],
    robot: Robot | None = None,
    *,
    fps: float | None = None,
    degrees: bool = False,
    measured: bool = False,
) -> Motion:
    """Times start at 0. Raises InputError.

    `fps` is the rate of a file that has no times, in place of the one stored beside it. `degrees`
    leaves sliding joints in metres. With `measured`, a log gives what the robot did in place of
    what it was told.
    """
    if fps is not None and not 0 < fps < inf:
        raise InputError(f"{path}: fps must be a number above 0, not {fps}")
    try:
        return _read(path, robot, fps, degrees, measured)
    except InputError:
        refuse_other_table(path)
        raise


def _read(
    path: str | PathLike[str], robot: Robot | None, fps: float | None, degrees: bool, measured: bool
) -> Motion:
    table = read_table(path)
    side = read_side_file(path)
    if table.names is None:
        columns = _unitree_columns(table, robot)
    else:
        columns = find_columns(table, robot, needs_clock=fps is None)
    clock = np.arange(1.0, len(table) + 1)
    if columns.clock is not None:
        table = table.without_repeated_rows(columns.clock)
        clock = _clock(table, columns, columns.clock)
    if columns.clock is not None and columns.timed:
        per_second = 1 / _seconds_per_unit(table, columns.clock, clock)
    else:
        per_second = fps or side.fps or assumed_fps(table.source, len(table))
    times = (clock - clock[0]) / per_second
    positions = table.numbers(list(columns.joints.values()))
    factors = _joint_factors(table, columns, robot, degrees, times, positions)
    root = _root(table, columns.root, robot) if columns.root else None
    if measured and columns.measured:
        return _measured(table, columns, clock, per_second, factors)
    positions *= factors
    positions.flags.writeable = False  # so that Motion need not copy it
    frames = None if columns.timed else clock
    markers = tuple(Marker(name, float((at - clock[0]) / per_second)) for name, at in side.markers)
    return Motion(tuple(columns.joints), times, positions, root, frames, str(path), markers)


def has_measured_columns(path: str | PathLike[str]) -> bool:
    names = read_table(path).names or ()
    return any(name.endswith(MEASURED) or name.startswith("observation") for name in names)


def _unitree_columns(table: Table, robot: Robot | None) -> Columns:
    filled = np.flatnonzero(~np.isnan(table.values).all(axis=0))
    width = int(filled[-1]) + 1 if len(filled) else 0
    wanted = "pass --urdf"
    if robot is not None:
        names = joint_order(robot, "urdf", mimics=False)
        if width == _ROOT_WIDTH + len(names):
            joints = {name: at for at, name in enumerate(names, _ROOT_WIDTH)}
            return Columns(None, False, list(range(_ROOT_WIDTH)), joints)
        wanted = f"it needs {_ROOT_WIDTH + len(names)} columns for {robot.source}, not {width}"
    raise InputError(
        f"{table.source}: there is no header; add a line with frame or time and the joints' "
        f"names. If it is a Unitree clip (root pose, then joints in the URDF's order), {wanted}"
    )


def _clock(table: Table, columns: Columns, column: int) -> Array:
    """The frames or times as written."""
    clock = table.numbers([column], largest=_LARGEST_CLOCK)[:, 0]
    used = [column, *columns.root, *columns.joints.values()]
    table.require_one_decimal_mark([at for at in used if not table.notes[at].not_number])
    if not columns.timed or _clock_unit(table, column) not in ("", "s"):
        table.require_no_thousands(column)
    table.require_rising(clock, "time" if columns.timed else "frame")
    return clock


def _clock_unit(table: Table, column: int) -> str:
    return clock_word(table.names[column])[1] if table.names else ""


def _seconds_per_unit(table: Table, column: int, clock: Array) -> float:
    """A time since 1970 shows its unit by its size."""
    if unit := _clock_unit(table, column):
        return _factor(table, column, SECONDS, unit)
    earliest, latest = _SECONDS_SINCE_1970
    for seconds in SECONDS.values():
        if earliest < clock[0] * seconds < latest:
            return seconds
    if len(clock) > _FEW_ROWS and np.median(np.diff(clock)) >= _SLOW_ROW_SECONDS:
        warn(
            f"{table.source}: {table.label(column)} is read as seconds, so the motion lasts "
            f'{(clock[-1] - clock[0]) / 60:,.0f} minutes; if it is in ms, name it "time (ms)"'
        )
    return 1.0


def _unit(table: Table, column: int) -> str:
    return split_unit(table.names[column])[1] if table.names else ""


def _factor(table: Table, column: int, factors: dict[str, float], unit: str) -> float:
    if unit not in factors:
        raise InputError(
            f"{table.source}: {table.label(column)} cannot be in {unit}; "
            f"use {' or '.join(filter(None, factors))}"
        )
    if unit == "mm":
        table.require_no_thousands(column)
    return factors[unit]


def _joint_factors(
    table: Table, columns: Columns, robot: Robot | None, degrees: bool, times: Array, written: Array
) -> Array:
    """What takes each joint's column to radians or metres. A unit in the header wins."""
    turning = {**_RADIANS, "": _RADIANS["deg" if degrees else "rad"]}
    factors = []
    unstated = {}
    for index, (name, at) in enumerate(columns.joints.items()):
        unit = _unit(table, at) or columns.unit
        if robot is None:
            allowed = METRES | turning
        elif robot.axes[name].slides:
            allowed = METRES
        else:
            allowed = turning
            if not unit:
                unstated[index] = robot.axes[name]
        factors.append(_factor(table, at, allowed, unit))
    if degrees and robot is not None and not unstated:
        warn(f"{table.source}: --degrees has no effect, as no angle's column lacks a unit")
    axes = list(unstated.values())
    check_angle_unit(axes, times, written[:, list(unstated)], degrees, table.source)
    return np.array(factors)


def _root(table: Table, columns: list[int], robot: Robot | None) -> Array:
    root = table.numbers(columns)
    root[:, :3] *= [_factor(table, at, METRES, _unit(table, at)) for at in columns[:3]]
    root[:, 3:] = unit_quats(
        root[:, 3:],
        lambda row: f"{table.place(row)}: the root's quaternion",
        "the root's columns must be x, y, z, qx, qy, qz, qw",
    )
    headerless = table.names is None
    if seems_w_first(root[:, 3:]):
        problem = (
            f"{table.source}: the root's quaternion seems to have w first (w, x, y, z): the robot "
            "then stands upright, but as x, y, z, w it does not; if so, move w to the end, or name "
            "the columns in a header, such as frame, x, y, z, qw, qx, qy, qz and the joints"
        )
        # An arm may hang from a ceiling, but no Unitree clip has its robot on its head throughout.
        upright = uprightness(root[:, 3:])
        if headerless and upright < 0:
            raise InputError(problem)
        if headerless or upright < _ON_ITS_SIDE:
            warn(problem)
    return root_from_base(root, robot if headerless else None)


def _measured(
    table: Table, columns: Columns, clock: Array, per_second: float, factors: Array
) -> Motion:
    """Only the joints that were ever measured, in the rows where all of those were."""
    values = table.numbers(list(columns.measured.values()), gaps=True)
    values *= factors[[name in columns.measured for name in columns.joints]]
    heard = ~np.isnan(values).all(axis=0)
    rows = ~np.isnan(values[:, heard]).any(axis=1)
    if not heard.any() or not rows.any():
        raise InputError(
            f"{table.source}: the log's measured columns are empty; record a run with a robot"
        )
    if not rows.all():
        warn(f"{table.source}: leaving out {np.count_nonzero(~rows)} rows that lack a measurement")
    names = tuple(name for name, kept in zip(columns.measured, heard, strict=True) if kept)
    values = values[rows][:, heard]
    row_clock = clock[rows]
    if all(name in columns.measured_times for name in names):
        stamps = table.numbers([columns.measured_times[name] for name in names], gaps=True)[rows]
        if np.isfinite(stamps).all():
            row_clock, values = _at_own_stamps(stamps, values)
    return Motion(names, (row_clock - clock[0]) / per_second, values, source=table.source)


def _at_own_stamps(stamps: Array, values: Array) -> tuple[Array, Array]:
    """A row holds the last state heard, which is late by its time in transit, and may repeat."""
    tracks = []
    for joint_stamps, joint_values in zip(stamps.T, values.T, strict=True):
        times, first_rows = np.unique(joint_stamps, return_index=True)
        tracks.append((times, joint_values[first_rows]))
    clock = max((times for times, _ in tracks), key=len)
    return clock, np.column_stack([np.interp(clock, *track) for track in tracks])

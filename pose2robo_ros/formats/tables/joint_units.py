"""Find the unit of each joint's column in a joint CSV."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, warn
from ...model.robot.model import Robot
from ..base.atomic import side_path
from . import lerobot
from .angle_units import check_angle_unit
from .column_names import METRES, RADIANS
from .joint_columns import Columns
from .side_file import SideFile
from .table import Table


def joint_scales(
    table: Table,
    columns: Columns,
    side: SideFile,
    robot: Robot | None,
    times: Array | None,
    *,
    degrees: bool,
    percent: bool,
    strict: bool,
) -> tuple[Array, Array]:
    """Return the factors and offsets (joints,) that take the joints' columns to rad and m.

    A unit that the file states wins over `degrees` and `percent`. `times` is None if the rate is
    unknown. `strict` is as for `check_angle_unit`. Raises InputError if the unit is in doubt.
    """
    if degrees and percent:
        raise InputError("`degrees=True` and `percent=True` exclude each other; keep one")
    stated = {name: _stated_unit(name, table, columns, side, robot) for name in columns.joints}
    written = {name: table.values[:, at] for name, at in columns.joints.items() if not stated[name]}
    if side.degrees and not degrees and any(not _slides(name, robot) for name in written):
        raise InputError(
            f"{table.source}: has changed since it was written in degrees; if it is still in "
            f"degrees, pass `degrees=True`, and if not, remove {side_path(table.source).name}"
        )
    in_percent = []
    if written and (percent or lerobot.is_lerobots(columns.affix)):
        in_percent = lerobot.percent_joints(written, degrees, percent, table.source)
        degrees = True  # for all that is not in per cent
    factors = np.ones(len(columns.joints))
    offsets = np.zeros(len(columns.joints))
    unstated_angles = []
    for index, (name, at) in enumerate(columns.joints.items()):
        if name in in_percent:
            scale = lerobot.from_percent(name, written[name], robot, table.source)
            factors[index], offsets[index] = scale
        elif _slides(name, robot):
            factors[index] = table.to_si(at, METRES, stated[name])
        else:
            allowed = METRES | RADIANS if robot is None else RADIANS
            factors[index] = table.to_si(at, allowed, stated[name] or ("deg" if degrees else "rad"))
            if not stated[name]:
                unstated_angles.append(name)
    if robot is not None and unstated_angles:
        angles = np.column_stack([written[name] for name in unstated_angles])
        axes = [robot.axes[name] for name in unstated_angles]
        check_angle_unit(axes, times, angles, table.source, degrees=degrees, strict=strict)
    elif degrees and not written and "deg" not in stated.values():
        warn(f"{table.source}: `degrees=True` has no effect, as the file states its units")
    return factors, offsets


def _stated_unit(
    joint: str, table: Table, columns: Columns, side: SideFile, robot: Robot | None
) -> str:
    """Return the unit that the header, the layout or the side file gives a joint, or ""."""
    if unit := table.unit(columns.joints[joint]):
        return unit
    if columns.affix is not None and columns.affix.unit:
        return columns.affix.unit
    if _slides(joint, robot):
        return ""
    if columns.root is not None and columns.root.is_seed:
        return "deg"
    if side.degrees is not None and not side.is_stale:
        if joint in side.degrees:
            return "deg"
        # In a CSV that was written in degrees, any other angle's column was added or renamed.
        if not side.degrees or robot is None or not side.was_edited:
            return "rad"
    return ""


def _slides(joint: str, robot: Robot | None) -> bool:
    return robot is not None and robot.axes[joint].slides

"""Read LeRobot's episodes, and its positions in per cent of a joint's range.

A column `NAME.pos` runs from -100 to 100 over its motor's range, or is in degrees if it was
recorded with `use_degrees`. A gripper's runs from 0 to 100 either way. No file says which it is.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.robot.model import Robot
from .column_names import Affix
from .table import Table

_FULL = 100.0
_ROUNDING = 0.5  # per cent


def is_lerobots(affix: Affix | None) -> bool:
    return affix is not None and affix.suffix.lower() == ".pos" and not affix.unit


def one_episode(table: Table, episode: int | None) -> Table:
    """Return the rows of one episode. Raises InputError if there are several and none is chosen."""
    column = table.find("episode_index")
    if column is None:
        if episode is not None:
            raise InputError(f'{table.source}: no column "episode_index"; leave out `episode=`')
        return table
    indices = table.numbers([column])[:, 0]
    episodes = np.unique(indices)
    if episode is None and len(episodes) == 1:
        return table
    if episode is None or episode not in episodes:
        raise InputError(
            f"{table.source}: holds the episodes {listing(f'{each:g}' for each in episodes)}; "
            "choose one of them with `episode=`"
        )
    return table.only(indices == episode)


def percent_joints(
    written: dict[str, Array], degrees: bool, percent: bool, source: str
) -> list[str]:
    """Return the joints that are in per cent; the others of `written` are in degrees.

    Raises InputError if neither the options nor the values say which.
    """
    if percent:
        return list(written)
    grippers = [name for name in written if is_gripper(name) and _fits(name, written[name])]
    proves_degrees = any(np.abs(values).max() > _FULL + _ROUNDING for values in written.values())
    if not degrees and not proves_degrees:
        raise InputError(
            f"{source}: LeRobot's columns NAME.pos do not state their unit; pass `degrees=True` if "
            "it was recorded with use_degrees, and `percent=True` if not. If they are radians, "
            'name them like "elbow.pos (rad)"'
        )
    return grippers


def from_percent(
    joint: str, values: Array, robot: Robot | None, source: str
) -> tuple[float, float]:
    """Return the factor and the offset that take a joint's per cent to rad or m."""
    if robot is None:
        raise InputError(f'{source}: "{joint}" is in per cent of its range, which needs `robot=`')
    limits = robot.axes[joint].limits
    span = limits.upper - limits.lower
    if not np.isfinite(span):
        raise InputError(
            f'{source}: "{joint}" is in per cent of its range, but {robot.source} gives it none; '
            "add its lower and upper limit"
        )
    lowest = _lowest_percent(joint)
    if not _fits(joint, values):
        raise InputError(
            f'{source}: "{joint}" is not in per cent, as it leaves {lowest:g} to {_FULL:g}; '
            "leave out `percent=True`"
        )
    factor = span / (_FULL - lowest)
    return factor, limits.lower - factor * lowest


def is_gripper(joint: str) -> bool:
    """Return whether LeRobot counts this joint from 0 to 100 per cent, whatever its settings."""
    return "gripper" in joint.lower()


def _lowest_percent(joint: str) -> float:
    return 0.0 if is_gripper(joint) else -_FULL


def _fits(joint: str, values: Array) -> bool:
    """Return whether these values can be the joint's per cent."""
    lowest = _lowest_percent(joint) - _ROUNDING
    return bool(lowest <= values.min() and values.max() <= _FULL + _ROUNDING)

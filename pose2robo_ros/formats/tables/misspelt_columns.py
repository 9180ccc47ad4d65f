"""Refuse a column that seems to be a joint under a wrong name, so that it is not ignored."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.robot.model import Robot
from .column_names import OTHER_BODY, folded, joint_inside, split_unit
from .table import Table

_SIMILAR = 0.6  # by difflib's ratio
_LONGEST_NAME = 200  # difflib's time is quadratic
_POSE_PART = re.compile(r"[\W_](q|quat)?[xyzw]$")


def refuse_misspelt(
    table: Table, free: dict[int, str], joints: dict[str, int], robot: Robot
) -> None:
    """Raise InputError if a left-over column has the name or the place of a missing joint.

    `free` names the columns that are left, and `joints` gives the columns of the joints found.
    """
    missing = [name for name in robot.joint_names if name not in joints]
    if not missing:
        return
    for at, name in free.items():
        values = table.values[:, at]
        values = values[np.isfinite(values)]
        if name in robot.joints or not len(values) or _is_about_known_joint(name, joints, robot):
            continue
        meant = _lookalike(name, missing, list(joints))
        if not meant and not _is_part_of_a_pose(name):
            meant = _absent_at(at, values, joints, robot)
        if meant:
            raise InputError(
                f"{table.source}: {table.label(at)} is no joint of {robot.source}; did you mean "
                f'"{meant}"? Rename the column, or remove it'
            )


def _is_part_of_a_pose(name: str) -> bool:
    """Return whether a column is one such as `tcp_x` or `camera.qw`."""
    name = split_unit(name)[0].lower()
    return bool(OTHER_BODY.search(name) and _POSE_PART.search(name))


def _is_about_known_joint(name: str, joints: dict[str, int], robot: Robot) -> bool:
    """Return whether a column is one such as `elbow_vel`, or `elbow_cmd` beside `elbow`."""
    found = joint_inside(name, robot.axes)
    if found is None:
        return False
    joint, affix = found
    another_position = affix.says_position or affix.says_commanded or affix.says_measured
    return affix.says_other_quantity or (joint in joints and another_position)


def _lookalike(name: str, missing: Sequence[str], present: Sequence[str]) -> str | None:
    """Return the missing joint that this name resembles more than any joint that is there."""
    written = folded(name)[:_LONGEST_NAME]

    def likeness(joint: str) -> float:
        proper = folded(joint)[:_LONGEST_NAME]
        ratio = SequenceMatcher(None, written, proper).ratio()
        if min(len(written), len(proper)) > 2 and (proper in written or written in proper):
            return max(ratio, _SIMILAR)
        return ratio

    best = max(missing, key=likeness)
    return best if likeness(best) >= max([_SIMILAR, *map(likeness, present)]) else None


def _absent_at(at: int, values: Array, joints: dict[str, int], robot: Robot) -> str | None:
    """Return the missing joint in whose place this column stands, if the values could be its."""
    order = robot.joint_names
    name_at = {column: name for name, column in joints.items() if name in order}
    places = [order.index(name_at[at + side]) - side for side in (-1, 1) if at + side in name_at]
    for place in places:
        if 0 <= place < len(order) and order[place] not in joints:
            limits = robot.axes[order[place]].limits
            margin = (limits.upper - limits.lower) / 10
            between = len(places) == 2 and places[0] <= places[1]
            if (
                between
                or limits.lower - margin <= values.min() <= values.max() <= limits.upper + margin
            ):
                return order[place]
    return None

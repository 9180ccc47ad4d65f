"""Find joints whose columns all have the same prefix and suffix, such as `action.NAME.pos`."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ...model.errors import InputError, listing, suggest
from ...model.robot.model import Robot
from .column_names import Affix, joint_inside, split_unit
from .table import Table

_LEROBOT_JOINT = re.compile(r"(action[._]|observation[._]state[._]|observation[._]|)(.+)(\.pos)")


@dataclass(frozen=True)
class AffixedJoints:
    """Each joint's column, and for each of those the column of its measured positions."""

    affix: Affix
    joints: dict[str, int]
    measured: dict[int, int]


def take_affixed_joints(
    table: Table, free: dict[int, str], robot: Robot | None, pattern: str | None
) -> AffixedJoints | None:
    """Remove the joints' columns from `free`, or return None if there are none.

    `pattern` is the user's choice of an affix. Without it, InputError is raised unless exactly one
    affix says that its columns are positions.
    """
    groups = _groups_by_affix(table, free, robot)
    affix = (
        _only_positions(table, list(groups)) if pattern is None else _named(table, groups, pattern)
    )
    if affix is None:
        return None
    joints = groups[affix]
    others = [other for other in groups if _measures(other, affix)]
    measured = groups[others[0]] if len(others) == 1 else {}
    for at in (*joints.values(), *measured.values()):
        del free[at]
    pairs = {joints[name]: at for name, at in measured.items() if name in joints}
    return AffixedJoints(affix, joints, pairs)


def _named(table: Table, groups: dict[Affix, dict[str, int]], pattern: str) -> Affix:
    by_pattern = {str(affix): affix for affix in groups}
    if pattern not in by_pattern:
        raise InputError(f'{table.source}: no columns "{pattern}"; {suggest(pattern, by_pattern)}')
    return by_pattern[pattern]


def _only_positions(table: Table, affixes: list[Affix]) -> Affix | None:
    if not affixes:
        return None
    possible = [affix for affix in affixes if not affix.says_other_quantity]
    positions = [affix for affix in possible if affix.says_position]
    if not positions:
        raise InputError(
            f"{table.source}: no joint among the columns has its plain name, and nothing says that "
            f"{listing(map(str, affixes))} are positions; if one set is, in rad and m, choose it "
            f'with `columns="{(possible or affixes)[0]}"`'
        )
    commanded = [affix for affix in positions if not affix.says_measured] or positions
    commanded = [affix for affix in commanded if affix.says_commanded] or commanded
    if len(commanded) > 1:
        raise InputError(
            f"{table.source}: the joints' positions could be the columns "
            f"{listing(map(str, commanded))}; choose one set with `columns=`"
        )
    return commanded[0]


def _measures(other: Affix, commanded: Affix) -> bool:
    """Return whether the `other` columns are measurements of the `commanded` ones."""
    is_position = other.says_position and not other.says_other_quantity
    same_unit = other.unit == commanded.unit
    return commanded.says_commanded and not other.says_commanded and is_position and same_unit


def _groups_by_affix(
    table: Table, free: dict[int, str], robot: Robot | None
) -> dict[Affix, dict[str, int]]:
    groups: dict[Affix, dict[str, int]] = {}
    for at, header in free.items():
        name = split_unit(header)[0]
        found = None
        if robot is not None:
            found = joint_inside(name, robot.axes)
        elif match := _LEROBOT_JOINT.fullmatch(name):
            found = match[2], Affix(match[1], match[3])
        is_empty = np.isnan(table.values[:, at]).all() and not table.notes[at].not_number
        if found is None or is_empty:
            continue
        joint, affix = found
        first = groups.setdefault(affix, {}).setdefault(joint, at)
        if first != at:
            raise table.duplicate(name, first, at)
    return groups

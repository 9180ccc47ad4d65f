"""What each column of a joint CSV means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from ..arrays import Array
from ..errors import InputError, listing, suggest, warn
from ..mapping import ROOT_COLUMNS
from ..robot.model import Robot
from .table import Table
from .table_layout import folded, split_unit

MEASURED = " measured"  # a log's column `elbow measured` is what the robot did with `elbow`
_ROOT = re.compile(
    r"(root|base|pelvis)?[./]?(?:(?:pos|position|p|t|translation|loc|location)?[./]?([xyz])"
    r"|(?:rot|rotation|q|quat|quaternion|ori|orientation)[./]?([xyzw]))"
)
_SIMILAR = 0.6


@dataclass(frozen=True)
class Columns:
    """Column numbers. `root` is empty, or x, y, z, qx, qy, qz, qw; `timed` is False for frames."""

    clock: int
    timed: bool
    root: list[int]
    joints: dict[str, int]
    measured: dict[str, int]


def find_columns(table: Table, robot: Robot | None) -> Columns:
    """Warns of the columns that it leaves out, and raises InputError if one may be a joint."""
    free = dict(enumerate(table.names or ()))
    clocks = _take_clocks(table, free, robot)
    joints = {} if robot is None else _take_joints(table, free, robot)
    root = _take_named_root(table, free) or _take_leading_root(table, free)
    measured = _take_measured(free, joints)
    if robot is None:
        joints = _take_numeric(table, free)
    else:
        _refuse_misspelt(table, free, joints, robot)
    empty = np.isnan(table.values[:, list(free)]).all(axis=0)
    ignored = [
        name or f"column {at + 1}"
        for (at, name), blank in zip(free.items(), empty, strict=True)
        if name or not blank
    ]
    if not joints and (ignored or not root):
        hint = "add one" if robot is None else suggest("".join(ignored[:1]), robot.joint_names)
        raise InputError(f"{table.source}: no joint among the columns ({listing(ignored)}); {hint}")
    if ignored:
        what = "no joint's angles" if robot is None else f"no movable joint of {robot.source}"
        warn(f"{table.source}: ignoring the columns that are {what}: {listing(ignored)}")
    by_joint = {name: measured[at] for name, at in joints.items() if at in measured}
    return Columns(
        clocks.get("time", clocks.get("frame", 0)), "time" in clocks, root, joints, by_joint
    )


def _twice(table: Table, name: str, first: int, second: int) -> InputError:
    return InputError(
        f'{table.source}: columns {first + 1} and {second + 1} are both "{name}"; '
        "remove the duplicate"
    )


def _take_clocks(table: Table, free: dict[int, str], robot: Robot | None) -> dict[str, int]:
    clocks: dict[str, int] = {}
    for at, name in list(free.items()):
        word = folded(split_unit(name)[0])
        if word in ("time", "frame") and not (clocks and robot and name in robot.axes):
            if word in clocks:
                raise _twice(table, word, clocks[word], at)
            clocks[word] = at
            del free[at]
    if not clocks:
        raise InputError(
            f'{table.source}: no column "frame" or "time" among {listing(free.values())}; '
            'name the column of frame numbers "frame", or that of seconds "time"'
        )
    return clocks


def _take_joints(table: Table, free: dict[int, str], robot: Robot) -> dict[str, int]:
    alike: dict[str, list[str]] = {}
    for joint in robot.axes:
        alike.setdefault(folded(joint), []).append(joint)
    joints: dict[str, int] = {}
    for at, name in list(free.items()):
        bare = name if name in robot.axes else split_unit(name)[0]
        meant = [bare] if bare in robot.axes else alike.get(folded(bare), [])
        if len(meant) > 1:
            raise InputError(
                f'{table.source}: column "{name}" could be {listing(meant)}; spell it as one does'
            )
        for joint in meant:
            if joint in joints:
                raise _twice(table, joint, joints[joint], at)
            joints[joint] = at
            del free[at]
    return joints


def _take_numeric(table: Table, free: dict[int, str]) -> dict[str, int]:
    """With no robot to ask, every named column that holds a number is a joint."""
    joints: dict[str, int] = {}
    for at, name in list(free.items()):
        if name and not np.isnan(table.values[:, at]).all():
            joint = split_unit(name)[0]
            if joint in joints:
                raise _twice(table, joint, joints[joint], at)
            joints[joint] = at
            del free[at]
    return joints


def _take_measured(free: dict[int, str], joints: dict[str, int]) -> dict[int, int]:
    """From a joint's column to that of its measured values."""
    owners = {**{name: at for at, name in free.items()}, **joints}
    logged = {folded(name + MEASURED): at for name, at in owners.items()}
    measured = {logged[folded(name)]: at for at, name in free.items() if folded(name) in logged}
    for at in measured.values():
        del free[at]
    return measured


def _take_named_root(table: Table, free: dict[int, str]) -> list[int]:
    """The default names, or others that say as plainly what they are, in any order."""
    slots: dict[int, int] = {}
    matches = {at: _ROOT.fullmatch(folded(split_unit(name)[0])) for at, name in free.items()}
    says_root = any(match and match[1] == "root" and match[3] for match in matches.values())
    for at, match in matches.items():
        if match and (match[1] == "root" or not says_root):
            slot = "xyz".index(match[2]) if match[2] else 3 + "xyzw".index(match[3])
            if slots.setdefault(slot, at) != at and says_root:
                raise _twice(table, ROOT_COLUMNS[slot], slots[slot], at)
    if len(slots) == 7:
        for at in slots.values():
            del free[at]
        return [slots[slot] for slot in range(7)]
    default = {folded(name) for name in ROOT_COLUMNS}
    if any(folded(name) in default for name in free.values()):
        leading = _take_leading_root(table, free)  # a mapping may rename only some of the seven
        if not leading:
            lacking = listing(name for slot, name in enumerate(ROOT_COLUMNS) if slot not in slots)
            raise InputError(f"{table.source}: the root pose lacks the columns {lacking}; add them")
        return leading
    return []


def _take_leading_root(table: Table, free: dict[int, str]) -> list[int]:
    """Under a mapping's own names, a root is known by its place and its unit quaternions."""
    root = list(range(1, 8))
    if not all(at in free for at in root):
        return []
    with np.errstate(all="ignore"):
        is_unit = np.abs(np.linalg.norm(table.values[:, 4:8], axis=1) - 1) < 1e-3
    if is_unit.mean() <= 0.9:
        return []
    for start, parts in ((0, "xyz"), (3, "xyzw")):
        group = slice(start, start + len(parts))
        by_letter = {folded(split_unit(free[at])[0])[-1:]: at for at in root[group]}
        if sorted(by_letter) == sorted(parts):
            root[group] = [by_letter[part] for part in parts]
    names = listing([free.pop(at) for at in root])
    warn(f"{table.source}: taking {names} for the root's x, y, z, qx, qy, qz, qw")
    return root


def _refuse_misspelt(
    table: Table, free: dict[int, str], joints: dict[str, int], robot: Robot
) -> None:
    missing = [name for name in robot.joint_names if name not in joints]
    for at, name in free.items() if missing else ():
        values = table.values[:, at]
        values = values[np.isfinite(values)]
        if name in robot.joints or not len(values):
            continue
        meant = _lookalike(name, missing, list(joints)) or _absent_at(at, values, joints, robot)
        if meant:
            raise InputError(
                f"{table.source}: {table.label(at)} is no joint of {robot.source}; did you mean "
                f'"{meant}"? Rename the column, or remove it'
            )


def _lookalike(name: str, missing: Sequence[str], present: Sequence[str]) -> str | None:
    written = folded(name)[:200]

    def likeness(joint: str) -> float:
        proper = folded(joint)[:200]
        inside = min(len(written), len(proper)) > 2 and (proper in written or written in proper)
        return max(SequenceMatcher(None, written, proper).ratio(), _SIMILAR * inside)

    best = max(missing, key=likeness)
    return best if likeness(best) >= max(_SIMILAR, 0, *map(likeness, present)) else None


def _absent_at(at: int, values: Array, joints: dict[str, int], robot: Robot) -> str | None:
    """The missing joint in whose place this column stands, if the values could be its."""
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

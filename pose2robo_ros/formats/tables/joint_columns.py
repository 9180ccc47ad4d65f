"""Find out what each column of a joint CSV means."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...model.errors import InputError, listing, suggest, warn
from ...model.robot.model import Robot
from ..base.foreign import LEROBOT_CURE
from .affixed_columns import take_affixed_joints
from .column_names import OTHER_FRAMES, OTHER_TIMES, Affix, clock_word, folded, split_unit
from .misspelt_columns import refuse_misspelt
from .root_columns import RootColumns, take_root
from .table import Table

MEASURED = " measured"  # a log's column `elbow measured` is what the robot did with `elbow`
MEASURED_TIME = "measured time"  # when it did so, by the robot's own stamp
CLIP_TIME = "clip time"  # where in its clip a log's row was, in seconds; empty outside the clip
_LEROBOT_COUNTERS = ("frame_index", "episode_index", "index", "task_index")
_LEROBOT_LISTS = ("action", "observation.state")


@dataclass(frozen=True)
class Columns:
    """The indices of a joint CSV's columns, by their meaning.

    Attributes:
        clock: None where the rows are simply frames.
        timed: Whether it has times, and not frames.
        measured, measured_times: By joint, where a log has them.
        affix: Around the joints' names.
        clip_time: A log's `CLIP_TIME`, if it has one.
    """

    clock: int | None
    timed: bool
    root: RootColumns | None
    joints: dict[str, int]
    measured: dict[str, int] = field(default_factory=dict)
    measured_times: dict[str, int] = field(default_factory=dict)
    affix: Affix | None = None
    clip_time: int | None = None


def find_columns(
    table: Table, robot: Robot | None, needs_clock: bool = True, pattern: str | None = None
) -> Columns:
    """Assign the columns of a table that has a header. `pattern` is `load_motion`'s `columns`.

    It warns of the columns that it leaves out, and raises InputError if one may be a joint.
    Each `_take` function removes the columns that it finds from `free`.
    """
    free = dict(enumerate(table.names or ()))
    clip_time = _take_clip_time(free)
    clock, timed = _take_clock(table, free, robot)
    if clock is None and needs_clock:
        raise InputError(
            f'{table.source}: no column "frame" or "time" among {listing(free.values())}; name the '
            'column of frame numbers "frame", or that of seconds "time"; with neither, pass `fps=`'
        )
    joints = {} if robot is None or pattern else _take_joints(table, free, robot)
    measured_times = _take_measured_times(free)
    measured_by_column = _take_measured(free, joints)
    affix = None
    # Without a robot, the columns of a table in our own layout are joints under any name.
    clock_name = "" if clock is None else clock_word((table.names or ())[clock])[0]
    own_layout = clock_name in ("time", "frame") and not pattern
    may_have_affix = not joints and (robot is not None or not own_layout)
    if may_have_affix and (found := take_affixed_joints(table, free, robot, pattern)):
        affix = found.affix
        joints = found.joints
        measured_by_column |= found.measured
    root = take_root(table, free, robot)
    if robot is not None:
        refuse_misspelt(table, free, joints, robot)
    elif not joints:
        joints = _take_numeric(table, free)
    _report_ignored(table, free, robot, found_any=bool(joints), has_root=root is not None)
    measured = {
        name: measured_by_column[at] for name, at in joints.items() if at in measured_by_column
    }
    times = {name: measured_times.get(folded(name), measured_times.get("")) for name in measured}
    stamped = {name: at for name, at in times.items() if at is not None}
    return Columns(clock, timed, root, joints, measured, stamped, affix, clip_time)


def _report_ignored(
    table: Table, free: dict[int, str], robot: Robot | None, found_any: bool, has_root: bool
) -> None:
    empty = np.isnan(table.values[:, list(free)]).all(axis=0)
    ignored = [
        name or f"column {at + 1}"
        for (at, name), blank in zip(free.items(), empty, strict=True)
        if name or not blank
    ]
    if not found_any and (ignored or not has_root):
        if any(name.startswith(_LEROBOT_LISTS) for name in ignored):
            hint = LEROBOT_CURE
        elif robot is None:
            hint = "add one"
        else:
            hint = suggest("".join(ignored[:1]), robot.joint_names)
        raise InputError(f"{table.source}: no joint among the columns ({listing(ignored)}); {hint}")
    if ignored:
        what = "no joint's angles" if robot is None else f"no movable joint of {robot.source}"
        warn(f"{table.source}: ignoring the columns that are {what}: {listing(ignored)}")


def _take_clock(table: Table, free: dict[int, str], robot: Robot | None) -> tuple[int | None, bool]:
    """Take the clock's column, and return whether it has times. Times count before frames."""
    clocks: dict[str, int] = {}
    plain_names_first = sorted(free.items(), key=lambda column: "_" in column[1].strip("_"))
    for at, name in plain_names_first:
        word, _ = clock_word(name)
        is_joint = bool(clocks) and robot is not None and name in robot.axes
        if word in ("time", "frame") and not is_joint:
            if word not in clocks:
                clocks[word] = at
                del free[at]
            elif folded(split_unit(name)[0]) == word:
                raise table.duplicate(word, clocks[word], at)
    if clocks:
        timed = "time" in clocks
        return clocks["time" if timed else "frame"], timed
    words = {clock_word(name)[0]: at for at, name in reversed(free.items())}
    for word in (*OTHER_TIMES, *OTHER_FRAMES):
        if word in words:
            for at, name in list(free.items()):
                if at == words[word] or name in _LEROBOT_COUNTERS:
                    del free[at]
            return words[word], word in OTHER_TIMES
    return None, False


def _take_clip_time(free: dict[int, str]) -> int | None:
    """Take a log's column of clip times. It is matched exactly: `clip_time` may be a clock."""
    column = next((at for at, name in free.items() if name == CLIP_TIME), None)
    if column is not None:
        del free[column]
    return column


def _take_measured_times(free: dict[int, str]) -> dict[str, int]:
    """Take the measurements' stamps, by folded joint name; "" is the column that serves all."""
    ending = folded(MEASURED_TIME)
    columns = {at: folded(name) for at, name in free.items() if folded(name).endswith(ending)}
    for at in columns:
        del free[at]
    return {name.removesuffix(ending): at for at, name in columns.items()}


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
                raise table.duplicate(joint, joints[joint], at)
            joints[joint] = at
            del free[at]
    return joints


def _take_numeric(table: Table, free: dict[int, str]) -> dict[str, int]:
    """Take every named column that holds a number as a joint, since there is no robot to ask."""
    joints: dict[str, int] = {}
    for at, name in list(free.items()):
        if name and not np.isnan(table.values[:, at]).all():
            joint = split_unit(name)[0]
            if joint in joints:
                raise table.duplicate(joint, joints[joint], at)
            joints[joint] = at
            del free[at]
    return joints


def _take_measured(free: dict[int, str], joints: dict[str, int]) -> dict[int, int]:
    """Take a log's measured columns, and return them by their joints' columns."""
    owners = {**{name: at for at, name in free.items()}, **joints}
    logged = {folded(name + MEASURED): at for name, at in owners.items()}
    measured = {logged[folded(name)]: at for at, name in free.items() if folded(name) in logged}
    for at in measured.values():
        del free[at]
    return measured

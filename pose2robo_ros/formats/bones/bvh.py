"""Read Biovision Hierarchy (BVH) files, as the same rig and frames that a dump gives.

A joint becomes a bone, and an End Site a bone named `<joint>_end`. The rest pose is the one with
every channel at zero. A position channel replaces the joint's offset, as it does in Blender.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.transforms import transform
from ...model.rig import BoneFrames, Rig
from ..base.text import read_text
from .node_tree import Z_UP_FROM_Y_UP, composed, distinct, frame_chunks
from .wire import MAX_BONES

MAX_BYTES = 512 << 20
_MAX_VALUE = 1e9
_FRAME_TIMES = (1e-4, 10.0)  # s
_CHANNELS = ("xposition", "yposition", "zposition", "xrotation", "yrotation", "zrotation")
_WORD = re.compile(r"[{}]|[^\s{}]+")
_NAN = re.compile(
    r"[-+]?(nan(\(\w*\))?|1\.#(IND|QNAN)\d*)", re.IGNORECASE
)  # also as Windows prints it
_HEADER = re.compile(r"\s*(frames|frame\s*time)\s*:\s*(\S+)\s*$", re.IGNORECASE)


@dataclass
class _Joint:
    """`channels` holds, for each of its columns in the motion, an index into `_CHANNELS`."""

    name: str
    parent: int
    offset: list[float] | None = None
    channels: dict[int, int] = field(default_factory=dict)


@contextmanager
def open_bvh(
    path: str | PathLike[str], progress: Callable[[float], None] | None = None
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """Open a file as its rig and its frames in chunks, with Z up. Raises InputError."""
    source = str(path)
    lines = read_text(path, MAX_BYTES).splitlines()
    motion_row = next((n for n, line in enumerate(lines) if line.strip().upper() == "MOTION"), None)
    if motion_row is None:
        raise InputError(f"{source}: has no MOTION line; is it a BVH file, and is it whole?")
    joints = _Hierarchy(lines[:motion_row], source).joints()
    frame_time, table = _motion(lines, motion_row + 1, _tip_columns(joints), source)
    del lines

    parents = tuple(joint.parent for joint in joints)
    rest = composed(transform(np.eye(3), [_rest_offset(joint, table) for joint in joints]), parents)
    root_path = _local_transforms(joints[:1], table)[:, 0, :3, 3]
    upright = np.eye(4) if _is_z_up(rest[:, :3, 3], root_path) else Z_UP_FROM_Y_UP
    names = distinct([joint.name for joint in joints])
    rig = Rig(
        names,
        parents,
        (upright @ rest)[:, :3],
        fps=_rate(frame_time),
        action=Path(path).stem,
        source=source,
    )

    def chunks() -> Iterator[BoneFrames]:
        for rows in frame_chunks(len(table), len(joints), progress):
            pose = upright @ composed(_local_transforms(joints, table[rows]), parents)
            numbers = np.arange(rows.start, rows.stop) + 1.0
            yield BoneFrames(numbers, np.tile(np.eye(3, 4), (len(numbers), 1, 1)), pose[:, :, :3])

    yield rig, chunks()


def _rest_offset(joint: _Joint, table: Array) -> list[float]:
    """Return a joint's offset. Some tools write zeros, and its true one in position channels."""
    offset = list(joint.offset or ())
    if joint.parent >= 0 and not any(offset):
        for column, channel in joint.channels.items():
            if channel < 3:
                offset[channel] = float(np.median(table[:, column]))
    return offset


def _tip_columns(joints: list[_Joint]) -> Array:
    """Flag the columns of rotations that move no other joint, such as a hand's or a toe's.

    A converter from joint positions cannot know those, and may write NaN.
    """
    above_a_joint = {joint.parent for joint in joints if joint.channels}
    is_tip = np.zeros(sum(len(joint.channels) for joint in joints), dtype=bool)
    for row, joint in enumerate(joints):
        for column, channel in joint.channels.items():
            is_tip[column] = channel >= 3 and row not in above_a_joint
    return is_tip


def _rate(frame_time: float) -> float:
    """Return frames a second. Files round 1/30 s to 0.033333 or so, which means 30."""
    rate = 1 / frame_time
    return float(round(rate)) if abs(rate - round(rate)) < 1e-4 * rate else rate


def _is_z_up(rest_points: Array, root_path: Array) -> bool:
    """Recognise a file from Blender, which has Z up although the format has Y.

    Such a skeleton is longer along Z than along Y, and its root stays at a height along Z.
    """
    along_x, along_y, along_z = np.ptp(rest_points, axis=0)
    heights = root_path[:, 2]
    is_tall = along_z > max(along_y, along_x / 2)
    return bool(is_tall and heights.min() >= 0 and np.ptp(heights) < along_z)


def _local_transforms(joints: list[_Joint], table: Array) -> Array:
    """Return parent_from_joint (frames, joints, 4, 4). Rotations apply in the channels' order."""
    local = np.zeros((len(joints), 4, 4, len(table)))  # frames last, so each step is a long vector
    for own, joint in zip(local, joints, strict=True):
        own[:] = transform(np.eye(3), np.array(joint.offset))[..., None]
        for column, channel in joint.channels.items():
            if channel < 3:
                own[channel, 3] = table[:, column]
            else:
                angles = np.radians(table[:, column])
                cos, sin = np.cos(angles), np.sin(angles)
                x, y = own[:3, (channel + 1) % 3], own[:3, (channel + 2) % 3]
                x[:], y[:] = cos * x + sin * y, cos * y - sin * x
    return np.ascontiguousarray(local.transpose(3, 0, 1, 2))


def _number(word: str, place: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not abs(value) < _MAX_VALUE:
        raise InputError(
            f'{place}: "{word[:40]}" is not a usable number; write it with a decimal point, '
            "or export the file again"
        )
    return value


class _Hierarchy:
    """Reads the words above MOTION. Line breaks matter only in that they end a joint's name."""

    def __init__(self, lines: list[str], source: str) -> None:
        self._source = source
        self._line = 1
        self._words = (
            (number, word.group())
            for number, line in enumerate(lines, 1)
            for word in _WORD.finditer(line)
        )

    @property
    def _place(self) -> str:
        return f"{self._source}:{self._line}"

    def _next(self) -> str:
        """Read the next word, or an empty one at the end."""
        self._line, word = next(self._words, (self._line, ""))
        return word

    def _unexpected(self, word: str, wanted: str) -> InputError:
        found = f'"{word[:40]}"' if word else "MOTION"
        return InputError(f"{self._place}: {found} where {wanted} belongs; export the file again")

    def joints(self) -> list[_Joint]:
        if (word := self._next()).upper() != "HIERARCHY":
            raise self._unexpected(word, "HIERARCHY")
        joints: list[_Joint] = []
        inside: list[int] = []
        columns = 0
        while word := self._next():
            keyword = word.upper()
            if keyword in (("JOINT", "END") if inside else ("ROOT",)):
                name = self._name()
                if keyword == "END":
                    name = f"{joints[inside[-1]].name}_end"
                joints.append(_Joint(name, inside[-1] if inside else -1))
                inside.append(len(joints) - 1)
                if len(joints) > MAX_BONES:
                    raise InputError(f"{self._place}: over {MAX_BONES} joints; remove some")
            elif not inside:
                raise self._unexpected(word, "ROOT or MOTION")
            elif keyword == "OFFSET":
                joints[inside[-1]].offset = self._offset(joints[inside[-1]])
            elif keyword == "CHANNELS":
                for channel in self._channels():
                    joints[inside[-1]].channels[columns] = channel
                    columns += 1
            elif keyword == "}" and joints[inside[-1]].offset is not None:
                inside.pop()
            else:
                raise self._unexpected(word, "OFFSET, CHANNELS, JOINT or End Site")
        if inside or not joints:
            raise self._unexpected("", '"}"' if joints else "ROOT")
        return joints

    def _name(self) -> str:
        """Read the rest of the line, which may hold spaces, and then the opening brace."""
        line = self._line
        words = []
        while (word := self._next()) != "{":
            if self._line != line or not word:
                raise self._unexpected(word, '"{"')
            words.append(word)
        return " ".join(words) or "joint"

    def _offset(self, joint: _Joint) -> list[float]:
        """Read three numbers. An End Site whose place is not known lies at its joint."""
        words = [self._next() for _ in range(3)]
        if joint.name.endswith("_end") and any(map(_NAN.fullmatch, words)):
            return [0.0, 0.0, 0.0]
        return [_number(word, self._place) for word in words]

    def _channels(self) -> Iterator[int]:
        count = self._next()
        if count not in set("0123456"):
            raise self._unexpected(count, "a count of channels up to 6")
        for _ in range(int(count)):
            if (word := self._next()).lower() not in _CHANNELS:
                raise self._unexpected(word, "a channel such as Zrotation")
            yield _CHANNELS.index(word.lower())


def _motion(lines: list[str], start: int, is_tip: Array, source: str) -> tuple[float, Array]:
    """Read the frame time and the table (frames, columns). `is_tip` is from `_tip_columns`."""
    columns = len(is_tip)
    rows = [row for row in range(start, len(lines)) if lines[row].strip()]
    header = {}
    for row in rows[:2]:
        if found := _HEADER.match(lines[row]):
            header[found[1].lower() == "frames"] = _number(found[2], f"{source}:{row + 1}")
    if len(header) < 2:
        raise InputError(
            f'{source}:{start + 1}: "Frames:" and "Frame Time:" must follow MOTION; add them'
        )
    declared, frame_time = header[True], header[False]
    if not _FRAME_TIMES[0] <= frame_time <= _FRAME_TIMES[1]:
        raise InputError(
            f"{source}: a Frame Time of {frame_time:g} is not plausible; give it in seconds, "
            "such as 0.033333"
        )
    rows = rows[2:]
    if not rows or not columns:
        raise InputError(f"{source}: has a skeleton but no motion; export it with its animation")
    if len(rows) < declared - 1:  # some tools count one too many
        raise InputError(
            f"{source}: declares {declared:g} frames but holds {len(rows)}, so it is cut off; copy "
            f'it again, or if that is meant, write "Frames: {len(rows)}"'
        )
    # Each value takes two characters at least, so this bounds the table by the file's size.
    for row in rows:
        if len(lines[row]) < 2 * columns - 1:
            _frame(lines[row], is_tip, f"{source}:{row + 1}")
    table = np.empty((len(rows), columns))
    for frame, row in enumerate(rows):
        table[frame] = _frame(lines[row], is_tip, f"{source}:{row + 1}")
    _fill_unknown(table)
    return frame_time, table


def _frame(line: str, is_tip: Array, place: str) -> Array:
    """Read one row. Where a tip has no rotation, it is NaN."""
    words = line.split()
    if len(words) != len(is_tip):
        raise InputError(
            f"{place}: {len(words)} values, but the hierarchy has {len(is_tip)} channels; "
            "the file is cut off or damaged, so export it again"
        )
    try:
        values = np.array(words, dtype=float)
        if np.abs(values).max() < _MAX_VALUE:
            return values
    except ValueError:
        pass
    unknown = is_tip & [bool(_NAN.fullmatch(word)) for word in words]
    pairs = zip(words, unknown, strict=True)
    return np.array(
        [math.nan if is_unknown else _number(word, place) for word, is_unknown in pairs]
    )


def _fill_unknown(table: Array) -> None:
    """Replace each NaN by its column's last known value, or its first, or by 0 if it has none."""
    for column in np.flatnonzero(np.isnan(table).any(axis=0)):
        known = np.flatnonzero(~np.isnan(table[:, column]))
        latest = (known.searchsorted(np.arange(len(table)), "right") - 1).clip(0)
        table[:, column] = table[known[latest], column] if len(known) else 0.0

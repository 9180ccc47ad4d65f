"""A rig, and its poses over some frames. Matrices are Blender's top three rows: (3, 4).

A rig is one tree of bones in one space, called armature space. Where a scene has several armatures
or parented objects, the export has already turned them into bones of that one tree.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from .arrays import Array


@dataclass(frozen=True)
class FrameMarker:
    """A timeline marker or an action's pose marker, on the clock of `BoneFrames.numbers`."""

    name: str
    frame: float


@dataclass(frozen=True)
class RigProperty:
    """A custom property or a shape key, which can stand for a joint that has no bone.

    Attributes:
        name: Unique in its rig. Where two have one name, it is `owner/name`.
        fraction: It runs from 0 to 1, as a shape key does, and is not an angle or a length.
    """

    name: str
    fraction: bool = False


class RestSource(Enum):
    """Where a bone's rest matrix comes from. Only an armature's bones have a true rest pose."""

    BONE = "bone"
    OBJECT = "object"  # an object as it is placed, with its joint's channel at 0
    GUESS = "guess"  # an object that may have been in any pose
    ZERO = "zero"  # an object that the user posed at the robot's zero


@dataclass(frozen=True)
class RotationRange:
    """How far a bone may rotate from its rest pose, in rad, about a unit axis of the armature."""

    axis: tuple[float, ...]
    lower: float
    upper: float


@dataclass(frozen=True)
class RestClues:
    """What a file shows of the joint position at which a bone rests.

    Attributes:
        ranges: From its Limit Rotation constraints.
        surface: The 16 `surface_moments` of the meshes that it carries, in the armature at rest.
    """

    source: RestSource = RestSource.BONE
    ranges: tuple[RotationRange, ...] = ()
    surface: tuple[float, ...] = ()


_NO_CLUES = RestClues()


@dataclass(frozen=True, eq=False)
class Rig:
    """A rig's bones, rest pose and settings: all but its animation. It is a dump's header.

    Attributes:
        parents: Each bone's parent as an index, or -1.
        rest: (bones, 3, 4), in armature space.
        mapping: The mapping that the dump carries, as plain data.
        urdf, root: The robot and the choice of root columns that a .blend file stores.
        clues: By name, for the bones that have any.
        has_rotations: False if only the bones' heads are known, as in an array of joint positions.
        up_is_known: False if the format does not define an up axis, so that Z may not be up.
    """

    bone_names: tuple[str, ...]
    parents: tuple[int, ...]
    rest: Array
    fps: float = 30.0
    meters_per_unit: float = 1.0
    armature: str = ""
    action: str = ""
    mapping: dict[str, Any] | None = None
    source: str = "rig"
    urdf: str = ""
    root: bool | None = None
    markers: tuple[FrameMarker, ...] = ()
    has_rotations: bool = True
    up_is_known: bool = True
    properties: tuple[RigProperty, ...] = ()
    clues: Mapping[str, RestClues] = field(default_factory=dict)

    def clues_of(self, bone: int) -> RestClues:
        """Return the clues of the bone with this index, which are empty if the file has none."""
        return self.clues.get(self.bone_names[bone], _NO_CLUES)


@dataclass(frozen=True, eq=False)
class BoneFrames:
    """The poses of a rig's bones in some frames.

    Attributes:
        numbers: (frames,), the frame numbers.
        world: (frames, 3, 4), the armature's pose in the world.
        pose: (frames, bones, 3, 4), in armature space.
        values: (frames, properties), or None if the rig has no properties.
        turn_hints: (frames, bones, 3), or None for all zeros. Two poses cannot tell a step of 200
            degrees from one of -160, but the keys can. A bone's hint is the sum of all such large
            steps against its parent so far, as a rotation vector in the axes of the armature at
            rest. So a joint's angle less its hint changes by under half a turn from frame to frame.
    """

    numbers: Array
    world: Array
    pose: Array
    values: Array | None = None
    turn_hints: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, frames: slice | Array) -> BoneFrames:
        return BoneFrames(
            self.numbers[frames],
            self.world[frames],
            self.pose[frames],
            None if self.values is None else self.values[frames],
            None if self.turn_hints is None else self.turn_hints[frames],
        )

    @staticmethod
    def join(parts: Sequence[BoneFrames]) -> BoneFrames:
        values = [part.values for part in parts if part.values is not None]
        turn_hints = None
        if any(part.turn_hints is not None for part in parts):
            turn_hints = np.concatenate([part._hints_or_zeros() for part in parts])
        return BoneFrames(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.world for part in parts]),
            np.concatenate([part.pose for part in parts]),
            np.concatenate(values) if values else None,
            turn_hints,
        )

    def _hints_or_zeros(self) -> Array:
        if self.turn_hints is None:
            return np.zeros((*self.pose.shape[:2], 3))
        return self.turn_hints

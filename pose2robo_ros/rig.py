"""An armature, and its poses over some frames. Matrices are Blender's top three rows: (3, 4)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Rig:
    """A dump's header.

    parents: each bone's parent as an index, or -1. rest: (bones, 3, 4), in armature space.
    mapping: the mapping that the dump carries, as plain data.
    urdf, root: the robot and the choice of root columns that a .blend file stores.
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


@dataclass(frozen=True, eq=False)
class BoneFrames:
    """numbers: (frames,). world: (frames, 3, 4). pose: (frames, bones, 3, 4), armature space."""

    numbers: Array
    world: Array
    pose: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, frames: slice | Array) -> BoneFrames:
        return BoneFrames(self.numbers[frames], self.world[frames], self.pose[frames])

    @staticmethod
    def join(parts: Sequence[BoneFrames]) -> BoneFrames:
        return BoneFrames(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.world for part in parts]),
            np.concatenate([part.pose for part in parts]),
        )

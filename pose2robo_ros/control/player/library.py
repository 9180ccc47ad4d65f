"""All the clips that one player can play."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ..drive.plan import on_robot
from .cues import Cue
from .prepared_clip import PreparedClip
from .show_file import Entry


@dataclass(frozen=True, eq=False)
class ClipLibrary:
    """The prepared clips of a show, or the one clip of `play`.

    Attributes:
        idle: What loops whenever nothing is cued.
        clips: What can be cued, by name, in the file's order.
        entries: Those clips as a show's file has them. None for a single clip, which is cued at
            the start, or is the idle if it loops.
        unchecked: In the preview of a single clip, the motion that is shown as it is.
    """

    idle: PreparedClip | None = None
    clips: Mapping[str, PreparedClip] = field(default_factory=dict)
    entries: tuple[Entry, ...] | None = None
    unchecked: Motion | None = None

    @classmethod
    def of_one(
        cls, prepared: PreparedClip, loop: bool, unchecked: Motion | None = None
    ) -> ClipLibrary:
        """Make the library of a single clip."""
        if loop:
            return cls(idle=prepared, unchecked=unchecked)
        return cls(clips={prepared.name: prepared}, unchecked=unchecked)

    @property
    def is_show(self) -> bool:
        """Whether the player stays up and takes cues."""
        return self.entries is not None

    @property
    def all_clips(self) -> list[PreparedClip]:
        """The idle, if there is one, and then the others."""
        return [prepared for prepared in (self.idle, *self.clips.values()) if prepared]

    @property
    def joint_names(self) -> list[str]:
        """The joints that any clip sends."""
        names = [name for prepared in self.all_clips for name in prepared.clip.curve.joint_names]
        return list(dict.fromkeys(names))

    @property
    def moving(self) -> list[str]:
        """The joints that any clip moves."""
        names = [name for prepared in self.all_clips for name in prepared.clip.moving]
        return list(dict.fromkeys(names))

    @property
    def sounds(self) -> list[Path]:
        """The sound files of the clips."""
        return [prepared.script.sound for prepared in self.all_clips if prepared.script.sound]

    def clip_for(self, cue: Cue | None) -> PreparedClip:
        """Return the cue's clip, or for None the idle."""
        prepared = self.idle if cue is None else self.clips[cue.name]
        assert prepared is not None
        return prepared

    def first_pose(self, limits: Limits) -> Array:
        """Return the first pose of the idle or else the first clip, for these joints."""
        first = self.all_clips[0].clip
        others = [first.standing.get(name, 0.0) for name in limits.joint_names]
        return np.asarray(on_robot(first.curve, limits, np.array(others)).positions[0])

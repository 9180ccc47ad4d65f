"""All that the reading of a motion can be told."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from .frame_rate import DEFAULT_FPS

if TYPE_CHECKING:
    from ...model.robot.limits import Limits

File = str | os.PathLike[str]
Progress = Callable[[float], None]


class _AssumedRate(float):
    """A default, told by its type from the same number chosen by the caller."""


ASSUMED_FPS: float = _AssumedRate(DEFAULT_FPS)
BONE_OPTIONS = ("mapping", "rest", "pin", "retarget")
# What a user chooses, and so is told about if it has no effect.
CHOICES = (*BONE_OPTIONS, "action", "scene", "armature", "fps", "degrees", "topic")


@dataclass(frozen=True)
class ReadOptions:
    """All that a reader or the solve can be told. Most are the command line's options.

    root: forces the root pose in or out. force: accepts a rest pose that seems not the robot's.
    limits: for the choice of turn and branch, and for IK. A file, if the clip names its own robot.
    measured: a log gives what the robot did in place of what it was told.
    say: hears a line on how well a retargeting went.
    """

    mapping: File | None = None
    rest: File | None = None
    pin: Sequence[str] = ()
    retarget: bool = False
    action: str | None = None
    scene: str | None = None
    armature: str | None = None
    fps: float = ASSUMED_FPS
    degrees: bool = False
    topic: str | None = None
    root: bool | None = None
    force: bool = False
    limits: Limits | File | None = None
    measured: bool = False
    progress: Progress | None = None
    say: Callable[[str], None] | None = None

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        given = {name: value for name, value in values.items() if value}
        given["fps"] = self.fps  # a rate of 0 is for the reader to refuse
        if isinstance(self.fps, _AssumedRate):
            del given["fps"]
        return given

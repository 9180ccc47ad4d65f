"""The options for reading a motion."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...model.robot.limits import Limits

File = str | os.PathLike[str]
Progress = Callable[[float], None]

QUATERNION_ORDERS = ("wxyz", "xyzw")
BONE_OPTIONS = ("mapping", "rest", "pin", "retarget", "lossy")
UP_AXES = ("z", "y", "camera")
# The options that say how to read a table or an array.
TABLE_OPTIONS = (
    "fps",
    "degrees",
    "percent",
    "columns",
    "episode",
    "input_joint_order",
    "input_quaternion_order",
)
# The options that a user sets. Each gets a warning if it has no effect on the file.
CHOICES = (
    *BONE_OPTIONS,
    *TABLE_OPTIONS,
    "up",
    "body_model",
    "action",
    "scene",
    "armature",
    "topic",
)


@dataclass(frozen=True)
class ReadOptions:
    """The options of all readers and of the solver.

    `load_motion` and `solve_dump` describe those that are not listed here.

    Attributes:
        limits: A limit file may stand in their place, for a clip that names its own robot.
        strict_unit: Refuse angles that may be in degrees, because no range check will follow.
        say: Called with a line on how well a retargeting went, or on what a rig leaves out.
    """

    mapping: File | None = None
    rest: File | Mapping[str, float] | None = None
    pin: Sequence[str] = ()
    retarget: bool = False
    lossy: bool = False
    action: str | None = None
    scene: str | None = None
    armature: str | None = None
    up: str | None = None
    body_model: File | None = None
    fps: float | None = None
    degrees: bool = False
    percent: bool = False
    columns: str | None = None
    episode: int | None = None
    input_joint_order: str | Sequence[str] | None = None
    input_quaternion_order: str | None = None
    topic: str | None = None
    root: bool | None = None
    force: bool = False
    limits: Limits | File | None = None
    measured: bool = False
    strict_unit: bool = False
    progress: Progress | None = None
    say: Callable[[str], None] | None = None

    def given(self) -> dict[str, Any]:
        """Return the options that are set, by name. The number 0 counts as set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value or _is_number(value)}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)

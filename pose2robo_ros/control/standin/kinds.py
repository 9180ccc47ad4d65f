"""The kinds of controller that the stand-in can be asked for."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    """A kind of controller. Each value is the option that asks for it."""

    TRAJECTORY = "controller"
    FORWARD = "forward_controller"
    EFFORT = "effort_controller"
    GRIPPER = "gripper"
    PARALLEL_GRIPPER = "parallel_gripper"
    JOINT_COMMANDS = "joint_commands"


@dataclass(frozen=True)
class ControllerSpec:
    kind: Kind
    name: str
    joints: tuple[str, ...]

"""What a command and the page's process send to each other, as pickles through two pipes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..model.arrays import Array
from ..model.robot.limits import Limits
from ..model.robot.model import Robot

if TYPE_CHECKING:
    from .review import Review

FRAME_SECONDS = 1 / 30  # between two batches of updates, and between two drawings


@dataclass(frozen=True, eq=False)
class Setup:
    """The command's first message. After it come lists of `Update`."""

    robot: Robot
    limits: Limits
    review: Review | None
    port: int


@dataclass(frozen=True, eq=False)
class CommandedPose:
    joint_names: tuple[str, ...]
    positions: Array
    root: Array | None


@dataclass(frozen=True, eq=False)
class MeasuredPose:
    """expected: the commanded positions at the instant of the measurement, if they are known."""

    joint_names: tuple[str, ...]
    positions: Array
    expected: Array | None


@dataclass(frozen=True)
class RunStatus:
    """state: as on `diagnostics`. progress: from 0 to 1. ended: nothing more will come.

    tracking_error: the largest so far, in rad, as the terminal reports it.
    """

    state: str = ""
    fault: str = ""
    warning: str = ""
    note: str = ""
    frame: float | None = None
    progress: float | None = None
    tracking_error: float | None = None
    speed_scaling: float | None = None
    ended: bool = False


Update = CommandedPose | MeasuredPose | RunStatus


@dataclass(frozen=True)
class Serving:
    """The page's first answer, unless that is an error. problems: the unreadable meshes."""

    url: str
    problems: list[str]


@dataclass(frozen=True)
class BrowserConnected:
    """The page's answer each time that a browser shows it."""

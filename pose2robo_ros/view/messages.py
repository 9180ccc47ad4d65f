"""What a command and the page's process send to each other, as pickles through two pipes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from ..control.player.show_control import ShowStatus
from ..model.arrays import Array
from ..model.robot.limits import Limits
from ..model.robot.model import Robot

if TYPE_CHECKING:
    from .review import Review

FRAME_SECONDS = 1 / 30  # between two batches of updates, and between two drawings
OPERATOR_PATH = "/operator/"  # followed by the key, it is the address of the page with buttons
FAREWELL_SECONDS = 10.0  # that the page waits, at the end, for a browser that is still loading


@dataclass(frozen=True, eq=False)
class Setup:
    """The command's first message. After it come lists of `Update`.

    Attributes:
        obstacles: Fixed shapes in the frame of the robot's root link.
        cues: Each clip's key, if the page operates a player; for a single clip it is empty.
        key: The secret in the operator's address.
    """

    robot: Robot
    limits: Limits
    review: Review | None
    port: int
    obstacles: Robot | None
    cues: dict[str, str] | None
    key: str


@dataclass(frozen=True, eq=False)
class CommandedPose:
    """What the robot is told, in rad or m. root: x, y, z, qx, qy, qz, qw."""

    joint_names: tuple[str, ...]
    positions: Array
    root: Array | None


@dataclass(frozen=True, eq=False)
class MeasuredPose:
    """What the robot does. expected: the commands of that same instant, if they are known."""

    joint_names: tuple[str, ...]
    positions: Array
    expected: Array | None


@dataclass(frozen=True)
class RunStatus:
    """How a run stands.

    Attributes:
        state: As on `diagnostics`.
        ended: Nothing more will come.
        frame, progress: The place in the clip, or that of the fault; progress is from 0 to 1.
        tracking_error: The largest so far, in rad, as the terminal reports it.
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


Update = CommandedPose | MeasuredPose | RunStatus | ShowStatus


@dataclass(frozen=True)
class Serving:
    """The page's first answer, unless that is an error.

    Attributes:
        problems: A line for each mesh that could not be read.
        verdict: The review's, if there is one.
    """

    url: str
    problems: list[str]
    verdict: str


@dataclass(frozen=True)
class BrowserArriving:
    """The page's answer each time that a browser begins to load it."""


@dataclass(frozen=True)
class BrowserConnected:
    """The page's answer each time that a browser shows it."""


class Action(Enum):
    """What an operator can do with a player."""

    CUE = auto()
    PAUSE = auto()
    RESUME = auto()
    STOP = auto()


@dataclass(frozen=True)
class OperatorRequest:
    """The page's answer when the operator presses a button. clip: the one to cue."""

    action: Action
    clip: str = ""

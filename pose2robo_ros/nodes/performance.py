"""What `play` and `show` share: finding the robot, running a player on it, and how that ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..control.drive.drive import Drive
from ..control.drive.monitor import Cause
from ..control.drive.sender import Timing
from ..control.player.states import PlayerState
from ..model.errors import SafetyError, warn
from .robot_link import RobotLink
from .session import say
from .stage import NodeContext


@dataclass(frozen=True)
class Outcome:
    """`state` is done or stopped; `signal` is the one that stopped it, if any.

    `tracking_error` is the robot's greatest distance from the path, in rad.
    """

    state: PlayerState
    signal: int = 0
    tracking_error: float = 0.0


class Ended(Protocol):
    """A player that has run. `fault` is the drive's, with its place in the clip; or empty."""

    state: PlayerState

    @property
    def fault(self) -> str: ...


def prepare(stage: NodeContext) -> None:
    stage.serve_controls()
    stage.status.report(PlayerState.WAITING.value)
    stage.wait_for_page()


def connect(
    stage: NodeContext, link: RobotLink, wanted: Sequence[str], moving: Sequence[str]
) -> bool:
    """Wait for the robot. False if the node is stopped first. Raises SafetyError."""

    def is_cancelled() -> bool:
        stage.status.report(PlayerState.WAITING.value)
        return stage.is_stopping()

    if not link.connect(wanted, moving, is_cancelled):
        stage.status.report(PlayerState.STOPPED.value)
        return False
    stage.outputs.wait_for_subscribers()
    return True


def run_on_robot(
    stage: NodeContext, link: RobotLink, run: Callable[[Drive], Ended], timing: Timing | None = None
) -> Outcome:
    """Call `run` with a new drive, and again if the controller's joints were guessed wrongly.

    However it ends, the robot is at rest. Raises SafetyError if it ends in a fault.
    """
    while True:
        say(link.describe())
        drive = Drive(link, stage.settings, timing)
        try:
            player = run(drive)
        except Exception:
            stage.come_to_rest(drive)
            raise
        finally:
            link.flush()
        if drive.fault is None:
            return outcome_of(stage, player, drive.monitor.worst)
        if drive.fault.cause is not Cause.IGNORED:
            raise SafetyError(player.fault)
        if stage.is_stopping() or not link.try_next_layout(drive.monitor.unmoved):
            raise SafetyError(player.fault + link.advice())
        warn("the controller does not list its joints, and ignored us; trying with more joints")


def outcome_of(stage: NodeContext, player: Ended, tracking_error: float = 0.0) -> Outcome:
    """A player that has not reached its end was stopped."""
    state = PlayerState.DONE if player.state is PlayerState.DONE else PlayerState.STOPPED
    if state is not player.state:
        stage.status.report(state.value)
    return Outcome(state, stage.session.interrupted, tracking_error)

"""What every node that shows or drives a robot has: its outputs, its status and its controls."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Protocol

from ..control.drive.controls import Controls, RequestedState
from ..control.drive.drive import Phase
from ..control.drive.log import CsvLog
from ..control.drive.settings import NodeSettings
from ..control.player.show_control import ShowControl
from ..formats.base.options import File
from ..model.errors import InputError, needs
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from .log import say
from .outputs import Outputs
from .session import Session
from .status import Status

_WATCH_RATE = 100.0  # Hz: a low --rate must not delay a brake
_FROZEN_SECONDS = 2.0


class Brakeable(Protocol):
    """A drive, or what stands in for one in a preview."""

    phase: Phase

    @property
    def time(self) -> float: ...

    def brake(self) -> None: ...

    def step(self) -> None: ...


@dataclass(frozen=True)
class NodeContext:
    """A running node, with its settings, outputs, status and controls."""

    session: Session
    settings: NodeSettings
    outputs: Outputs
    status: Status
    controls: Controls

    def is_stopping(self) -> bool:
        """Whether a signal or `~/stop` has come."""
        if self.session.interrupted and self.controls.requested is not RequestedState.STOP:
            self.controls.stop()
            self.status.note = f"Stopped by {signal.Signals(self.session.interrupted).name}."
        return self.controls.requested is RequestedState.STOP

    def wait_for_page(self) -> None:
        """Wait for the viewer's page, if there is one, so that it does not miss the beginning."""
        if self.outputs.viewer is not None:
            self.outputs.viewer.wait_for_page(self.session.wait_until, say)

    def drive_ticks(self, drive: Brakeable) -> Iterator[tuple[float, bool]]:
        """Yield the time of each tick of a drive, and whether a pose is to be shown at it.

        It ends only if a stop is asked for while the robot's time stands still, as in a paused
        simulator. The brake waits there for the robot.
        """
        every = max(1, round(_WATCH_RATE / self.settings.rate + 0.49))
        count = 0
        last = None
        advanced_at = time.monotonic()
        for now in self.session.ticks(self.settings.rate * every):
            if now != last or drive.phase is Phase.IDLE:
                advanced_at = time.monotonic()
            if self.is_stopping() and time.monotonic() - advanced_at > _FROZEN_SECONDS:
                return
            yield now, now != last and count % every == 0
            count += now != last
            last = now

    def come_to_rest(self, drive: Brakeable) -> None:
        """Brake, and stay until the robot is at rest. For when the caller itself has failed."""
        self.controls.stop()
        drive.brake()
        for _ in self.drive_ticks(drive):
            if drive.phase is Phase.IDLE:
                break
            drive.step()


@contextmanager
def open_context(
    session: Session,
    robot: Robot | None,
    settings: NodeSettings,
    limits: Limits | None = None,
    player: ShowControl | None = None,
    obstacles: File | None = None,
) -> Iterator[NodeContext]:
    """Open a node's outputs, its log and its page, which operates the `player` if there is one.

    An error that ends the block is published on `diagnostics` and shown on the page.
    """
    with ExitStack() as stack:
        viewer = None
        if settings.view and robot is not None:
            with needs("view", "`view=True`"):
                from ..view.viewer import Viewer

                viewer = stack.enter_context(
                    Viewer(robot, limits=limits, obstacles=obstacles, control=player)
                )
        status = Status(session, robot.name if robot else "", viewer)
        stack.enter_context(status.reporting_errors())
        log = stack.enter_context(_open_log(settings.log)) if settings.log else None
        outputs = Outputs(session, robot, settings, log, viewer)
        stack.callback(outputs.close)
        controls = Controls() if player is None else player.controls
        yield NodeContext(session, settings, outputs, status, controls)


@contextmanager
def _open_log(path: str) -> Iterator[CsvLog]:
    log = CsvLog(path)
    try:
        yield log
    except BaseException:
        try:
            log.close()
        except InputError as lost_rows:  # a full disk must not hide a robot's fault
            say(f"warning: {lost_rows}", problem=True)
        raise
    log.close()

"""A node's state and faults, on `diagnostics` and on the terminal."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from ..model.errors import Pose2RoboError
from .log import say, worded
from .messages import time_message
from .session import Session

if TYPE_CHECKING:
    from ..view.viewer import Viewer

_REPEAT_SECONDS = 0.5


class Status:
    """Publishes each change at once, and else twice a second. Call `report` at every tick."""

    def __init__(self, session: Session, hardware: str = "", viewer: Viewer | None = None) -> None:
        self._session = session
        self._hardware = hardware
        self._viewer = viewer
        self.note = ""  # for the page only
        self._publisher = session.node.create_publisher(DiagnosticArray, "diagnostics", 20)
        self._shown: tuple[str, str, str] | None = None
        self._due = 0.0

    def report(self, state: str, *, fault: str = "", warning: str = "", **values: Any) -> None:
        """Report the state. The message is the fault, or else the warning, or else the state."""
        fault = fault and worded(fault)
        if self._viewer is not None:
            self._viewer.show_status(state, fault=fault, warning=warning, note=self.note, **values)
        if (state, fault, warning) == self._shown and time.monotonic() < self._due:
            return
        level = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if fault else level,
            name=self._session.node.get_name(),
            message=fault or warning or state,
            hardware_id=self._hardware,
            values=[
                KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
                for key, value in {"state": state, **values}.items()
            ],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = time_message(self._session.stamp_ns())
        self._publisher.publish(message)
        if self._shown is None or state != self._shown[0]:
            say(state)
        self._shown = (state, fault, warning)
        self._due = time.monotonic() + _REPEAT_SECONDS

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Publish the error that ends the block, and see the last report delivered."""
        try:
            yield
        except Pose2RoboError as error:
            self.report("failed", fault=str(error))
            raise
        finally:
            self._session.flush(self._publisher, seconds=0.5)

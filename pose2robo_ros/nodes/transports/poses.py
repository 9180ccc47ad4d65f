"""What the topics that take one pose at a time share.

The last pose holds for ever. If we die or stall, the robot stops as abruptly as its servos can.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ...model.arrays import Array
from ..session import Session
from .base import Endpoint, Transport

_MAX_TICK = 0.05  # s: after a longer one, a joint catches up no faster than it may move


class PoseTransport(Transport):
    """Publishes the present pose at each tick. A subclass defines `message_type` and `message`."""

    message_type: ClassVar[Any]

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        super().__init__(session, endpoint)
        self._publisher = session.node.create_publisher(self.message_type, endpoint.name, 10)
        self._position = np.zeros(0)
        self._sent_at = 0.0

    def message(self, position: Array) -> Any:
        """Build the message for a pose of the controller's joints."""
        raise NotImplementedError

    def is_matched(self) -> bool:
        return self.session.is_matched(self._publisher)

    def caveat(self) -> str:
        return (
            f"{self.endpoint.name} takes one pose at a time, so if this program is killed or the "
            "network fails, the robot stops at the last pose with no brake"
        )

    def begin(self, position: Array) -> None:
        super().begin(position)
        self._position = position
        self._sent_at = self.session.now()

    def stream(self, position: Array, is_final: bool) -> None:
        now = self.session.now()
        reach = self.assignment.limits.velocity * np.clip(now - self._sent_at, 1e-3, _MAX_TICK)
        self._position = np.clip(position, self._position - reach, self._position + reach)
        self._sent_at = now
        self._publisher.publish(self.message(self._position))

    def flush(self) -> None:
        self.session.flush(self._publisher)

"""Keep a second pose2robo off a controller that we use.

Each one says on a hidden topic of the controller that it is there. A publisher alone would not do,
since one that was killed stays in the graph for many seconds.
"""

from __future__ import annotations

import os
import time
from typing import Any

from rclpy.clock import Clock
from std_msgs.msg import String

from .graph import LATE_MATCH_SECONDS

_BEAT_SECONDS = 0.1
_ASKING = "asking"
_HOLDING = "holding"
_RELEASED = "released"


class Claim:
    """Our claim on one controller. Of two that ask at once, the lower token gets it."""

    def __init__(self, node: Any, controller: str) -> None:
        self._node = node
        self._token = f"{os.urandom(4).hex()} {node.get_fully_qualified_name()}"
        self._state = _ASKING
        self._others_since: float | None = None
        self.rival = ""  # the node that has the controller
        self._topic = f"{controller}/_pose2robo"
        self._publisher = node.create_publisher(String, self._topic, 1)
        self._subscription = node.create_subscription(String, self._topic, self._hear, 10)
        self._timer: Any = None

    def ask(self) -> bool:
        """Ask for the controller. Returns whether it is settled who has it; then see `rival`."""
        if self._state == _HOLDING:
            return True
        self._state = _ASKING
        if self._timer is None:
            # On the wall's clock, since a simulator may be paused.
            self._timer = self._node.create_timer(_BEAT_SECONDS, self._beat, clock=Clock())
        if self.rival or self._node.count_publishers(self._topic) <= 1:
            return True
        self._others_since = self._others_since or time.monotonic()
        return time.monotonic() - self._others_since > LATE_MATCH_SECONDS

    def hold(self) -> None:
        """Take the controller, after `ask` has found no rival."""
        self._state = _HOLDING

    def release(self) -> None:
        """Let others have the controller, until we `ask` again."""
        self._state = _RELEASED
        self._others_since = None
        self.rival = ""

    def _beat(self) -> None:
        is_wanted = self._state != _RELEASED and not self.rival
        if is_wanted and self._publisher.get_subscription_count() > 1:
            self._publisher.publish(String(data=f"{self._state} {self._token}"))

    def _hear(self, message: Any) -> None:
        state, _, token = message.data.partition(" ")
        wins = state == _HOLDING or token < self._token
        if token != self._token and self._state == _ASKING and wins:
            self.rival = token.partition(" ")[2]

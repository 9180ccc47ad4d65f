"""What the user last asked of a player."""

from __future__ import annotations

import threading
from enum import Enum


class RequestedState(Enum):
    """The state that the user asked for. The values are the words that the services answer with."""

    PLAY = "playing"
    PAUSE = "paused"
    STOP = "stopped"


class Controls:
    """Holds the requested state. Any thread may set it, and the player obeys at its next step.

    A stop cannot be taken back.
    """

    def __init__(self) -> None:
        self.requested = RequestedState.PLAY
        self._lock = threading.Lock()

    def play(self) -> tuple[bool, str]:
        return self._ask(RequestedState.PLAY)

    def pause(self) -> tuple[bool, str]:
        return self._ask(RequestedState.PAUSE)

    def stop(self) -> tuple[bool, str]:
        return self._ask(RequestedState.STOP)

    def _ask(self, requested: RequestedState) -> tuple[bool, str]:
        with self._lock:
            if self.requested is RequestedState.STOP and requested is not RequestedState.STOP:
                return False, "it is stopping; start the player again"
            self.requested = requested
            return True, requested.value

"""What a player can be doing."""

from __future__ import annotations

from enum import Enum


class PlayerState(Enum):
    """The values are the words on `diagnostics` and on the terminal."""

    WAITING = "waiting"
    LEAD_IN = "lead-in"
    PLAYING = "playing"
    BRAKING = "braking"
    PAUSED = "paused"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"

    @property
    def is_final(self) -> bool:
        return self in (PlayerState.DONE, PlayerState.STOPPED, PlayerState.FAILED)

"""What a player can be doing."""

from __future__ import annotations

from enum import Enum


class PlayerState(Enum):
    """A player's state. The values are the words on `diagnostics` and on the terminal."""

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
        """Whether a run ends in this state. Only a show goes on after `FAILED`."""
        return self in (PlayerState.DONE, PlayerState.STOPPED, PlayerState.FAILED)

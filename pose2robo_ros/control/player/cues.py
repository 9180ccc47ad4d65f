"""Which clips have been asked for, in the order that they are to play."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from ..drive.controls import Controls, RequestedState
from .show_file import WhenBusy

MAX_WAITING = 32
_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class Cue:
    """One request. Two for the same clip are two cues."""

    name: str


class Cues:
    """Any thread may cue. The answer is given at once, and the player acts at its next step."""

    def __init__(self, clips: Mapping[str, WhenBusy], controls: Controls) -> None:
        self._clips = clips
        self._controls = controls
        self._lock = threading.Lock()
        self.agenda: tuple[Cue, ...] = ()  # the first plays, or is about to

    def cue(self, name: str) -> tuple[bool, str]:
        """Whether it was taken, and a sentence on it. One that is not taken changes nothing."""
        if name not in self._clips:
            known = ", ".join(self._clips) or "none"
            return False, f'there is no clip "{name[:_LONGEST_NAME]}"; the clips are: {known}'
        when_busy = self._clips[name]
        with self._lock:
            if self._controls.wish is not RequestedState.PLAY:
                return False, f'"{name}" is refused, as the show is not playing; call ~/play first'
            if not self.agenda or when_busy is WhenBusy.INTERRUPT:
                self.agenda = (Cue(name), *self.agenda[1:])
                return True, f'playing "{name}"'
            if when_busy is WhenBusy.REFUSE:
                return False, f'"{name}" is refused while "{self.agenda[0].name}" plays'
            if len(self.agenda) > MAX_WAITING:
                return False, f'"{name}" is refused, as {MAX_WAITING} cues are waiting'
            last = self.agenda[-1]
            self.agenda = (*self.agenda, Cue(name))
            return True, f'"{name}" waits for "{last.name}"'

    def remove(self, cue: Cue | None) -> None:
        with self._lock:
            self.agenda = tuple(other for other in self.agenda if other is not cue)

    def clear(self) -> None:
        with self._lock:
            self.agenda = ()

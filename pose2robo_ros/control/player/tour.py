"""Cue each clip of a show once, as the demo does."""

from __future__ import annotations

from collections import deque

from .show_control import ShowControl
from .states import PlayerState

_IDLE_SECONDS = 2.0  # between two clips


class Tour:
    """Cues the clips in turn, with some of the idle in between. Call it with each tick's time.

    With `then_stop` it ends the show after the last clip.
    """

    def __init__(self, control: ShowControl, then_stop: bool) -> None:
        self._control = control
        self._names = deque(control.keys)
        self._then_stop = then_stop
        self._busy_at = 0.0

    def __call__(self, now: float) -> None:
        control = self._control
        if control.cues.agenda or control.status.state is not PlayerState.PLAYING:
            self._busy_at = now
        elif now - self._busy_at > _IDLE_SECONDS and self._names:
            control.try_cue(self._names.popleft())
        elif now - self._busy_at > _IDLE_SECONDS and self._then_stop:
            control.controls.stop()

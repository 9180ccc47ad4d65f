"""Cue each clip of a show once, as the demo does."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

from .cues import Cues
from .show_player import ShowPlayer
from .states import PlayerState

_IDLE_SECONDS = 2.0  # between two clips


class Tour:
    """Call it at each tick. `finish` is called once the last clip is over."""

    def __init__(
        self, names: Iterable[str], say: Callable[[str], None], finish: Callable[[], object] | None
    ) -> None:
        self._names = deque(names)
        self._say = say
        self._finish = finish
        self._busy_at = 0.0

    def __call__(self, player: ShowPlayer, cues: Cues) -> None:
        now = player.drive.now()
        if cues.agenda or player.state is not PlayerState.PLAYING:
            self._busy_at = now
        elif now - self._busy_at > _IDLE_SECONDS and self._names:
            self._say(cues.cue(self._names.popleft())[1])
        elif now - self._busy_at > _IDLE_SECONDS and self._finish is not None:
            self._finish()

"""Operate a running player, for its services, its action, the keyboard, the page and Python."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...model.errors import InputError, warn
from ..drive.controls import Controls, RequestedState
from .cues import Cue, Cues
from .library import ClipLibrary
from .player import Player
from .show_file import WhenBusy
from .states import PlayerState


@dataclass(frozen=True)
class ShowStatus:
    """What an operator needs to know of a player, at one moment.

    Attributes:
        state: What the player is doing.
        clip: The clip that is playing, paused or being approached. Empty if there is none.
        is_idling: Whether that clip is the idle.
        progress: How far the robot is through it, from 0 to 1.
        waiting: The clips that are cued to follow it, in order.
        refused: Why the latest cue was refused. Empty if it was taken.
        fault: The fault that stands. Empty if there is none.
    """

    state: PlayerState = PlayerState.WAITING
    clip: str = ""
    is_idling: bool = False
    progress: float = 0.0
    waiting: tuple[str, ...] = ()
    refused: str = ""
    fault: str = ""


class ShowControl:
    """The controls of one clip or show. Any thread may use them, and no call blocks.

    Args:
        library: What is played. A single clip is cued at once.
        controls: Takes the requests to play, pause and stop.
        say: Is given a line about each cue that is taken.

    Attributes:
        controls: As given.
        cues: The queue of cues.
        keys: For each clip that can be cued, its key in the terminal, or "" if it has none.
    """

    def __init__(
        self, library: ClipLibrary, controls: Controls, say: Callable[[str], None]
    ) -> None:
        self.controls = controls
        self.keys = {entry.name: entry.key for entry in library.entries or ()}
        self._say = say
        self._refused = ""
        self._status = ShowStatus()
        self._has_left_idle = False
        policies = dict.fromkeys(library.clips, WhenBusy.REFUSE)
        policies |= {entry.name: entry.when_busy for entry in library.entries or ()}
        self.cues = Cues(policies, controls)
        if not library.is_show:
            for name in library.clips:
                self.cues.add(name)

    @property
    def status(self) -> ShowStatus:
        """The player's status, as of its last tick."""
        return replace(self._status, refused=self._refused)

    def observe(self, player: Player) -> None:
        """Take the status from the player. Call it after each step, on the player's thread."""
        waiting = tuple(cue.name for cue in self.cues.agenda if cue is not player.cue)
        self._status = ShowStatus(
            player.state, player.clip, player.is_idling, player.progress, waiting, "", player.fault
        )
        if player.cue is not None:
            self._has_left_idle = True
        elif self._has_left_idle and player.is_idling:
            self._has_left_idle = False
            self._say("back to the idle")

    def cue(self, name: str) -> Cue:
        """Cue a clip. Raises InputError, with nothing changed, if the cue is refused."""
        return self._add(name)[0]

    def try_cue(self, name: str) -> tuple[bool, str]:
        """Cue a clip, or warn that it is refused. Returns whether it was taken, and a sentence."""
        try:
            return True, self._add(name)[1]
        except InputError as refusal:
            warn(str(refusal))
            return False, str(refusal)

    def press(self, key: str) -> None:
        """Act on a key: a clip's key cues it, and the space bar pauses or resumes."""
        if key == " " and self.controls.requested is RequestedState.PLAY:
            self.controls.pause()
        elif key == " ":
            self.controls.play()
        for name, own_key in self.keys.items():
            if key == own_key:
                self.try_cue(name)

    def _add(self, name: str) -> tuple[Cue, str]:
        try:
            cue, answer = self.cues.add(name)
        except InputError as refusal:
            self._refused = str(refusal)
            raise
        self._refused = ""
        self._say(answer)
        return cue, answer

"""The queue of cues: which clips have been asked for, in what order, and how each one ended."""

from __future__ import annotations

import threading
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import Enum

from ...model.errors import InputError, SafetyError
from ..drive.controls import Controls, RequestedState
from .show_file import WhenBusy

MAX_WAITING = 32
_MAX_NAME_LENGTH = 60


class CueOutcome(Enum):
    """How a cue ended, if nothing went wrong. The values are the words that users get."""

    DONE = "done"
    INTERRUPTED = "interrupted"  # by another cue, or by the end of the show
    CANCELLED = "cancelled"


@dataclass(frozen=True, eq=False)
class Cue:
    """One request to play a clip. Two requests for the same clip are two cues.

    Attributes:
        name: The clip's name.
        ended: Gets the outcome once the robot has left the clip, or a SafetyError after a fault.
    """

    name: str
    ended: Future[CueOutcome] = field(default_factory=Future)


class Cues:
    """The cues of one show. Any thread may add or cancel one; the player acts at its next step.

    Args:
        clips: For each clip, what its cue does while another clip plays.
        controls: Cues are refused unless these say play.

    Attributes:
        agenda: The cues to be played. The first is playing, or is about to.
    """

    def __init__(self, clips: Mapping[str, WhenBusy], controls: Controls) -> None:
        self._clips = clips
        self._controls = controls
        self._lock = threading.Lock()
        self.agenda: tuple[Cue, ...] = ()
        self._dropped: dict[Cue, CueOutcome] = {}  # off the agenda, but maybe still under way

    def refusal(self, name: str) -> str:
        """Say why a cue for this clip would be refused now. Empty if it would be taken."""
        if name not in self._clips:
            known = ", ".join(self._clips) or "none"
            return f'there is no clip "{name[:_MAX_NAME_LENGTH]}"; the clips are: {known}'
        if self._controls.requested is not RequestedState.PLAY:
            return f'"{name}" is refused, as the show is not playing; resume it first (~/play)'
        agenda = self.agenda
        if agenda and self._clips[name] is WhenBusy.REFUSE:
            return f'"{name}" is refused while "{agenda[0].name}" plays'
        if len(agenda) > MAX_WAITING and self._clips[name] is WhenBusy.WAIT:
            return f'"{name}" is refused, as {MAX_WAITING} cues are waiting'
        return ""

    def add(self, name: str) -> tuple[Cue, str]:
        """Cue a clip. Returns the cue, and a sentence that says when it plays.

        Raises:
            InputError: If the cue is refused. Nothing has changed then.
        """
        cue = Cue(name)
        with self._lock:
            if refusal := self.refusal(name):
                raise InputError(refusal)
            before = self.agenda
            if before and self._clips[name] is WhenBusy.WAIT:
                self.agenda = (*before, cue)
                return cue, f'"{name}" waits for "{before[-1].name}"'
            if before:
                self._dropped[before[0]] = CueOutcome.INTERRUPTED
            self.agenda = (cue, *before[1:])
            return cue, f'playing "{name}"'

    def cancel(self, cue: Cue) -> None:
        """Take a cue back. If it is playing, the robot goes on to what follows, or brakes."""
        with self._lock:
            if cue in self.agenda:
                self._remove(cue)
                self._dropped[cue] = CueOutcome.CANCELLED

    def finish(self, cue: Cue, outcome: CueOutcome | SafetyError) -> None:
        """End a cue, unless it has ended already."""
        with self._lock:
            is_open = cue in self.agenda or cue in self._dropped
            self._remove(cue)
            self._dropped.pop(cue, None)
        if is_open and isinstance(outcome, SafetyError):
            cue.ended.set_exception(outcome)
        elif is_open and isinstance(outcome, CueOutcome):
            cue.ended.set_result(outcome)

    def finish_dropped(self, under_way: Collection[Cue | None]) -> None:
        """End the interrupted and cancelled cues that are no longer `under_way`."""
        for cue, outcome in self._dropped.copy().items():
            if cue not in under_way:
                self.finish(cue, outcome)

    def finish_all(self, fault: str = "") -> None:
        """End every cue, because the show has ended or has had this fault."""
        with self._lock:
            open_cues = dict.fromkeys(self.agenda, CueOutcome.INTERRUPTED) | self._dropped
        for cue, outcome in open_cues.items():
            self.finish(cue, SafetyError(fault) if fault else outcome)

    def _remove(self, cue: Cue) -> None:
        self.agenda = tuple(other for other in self.agenda if other is not cue)

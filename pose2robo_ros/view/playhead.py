"""Keep the place in a clip that the page shows. It needs no clock and no browser."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..model.motion import Motion
from ..trajectory.safety.finding import Finding

_SAME_TIME = 1e-6  # s: findings round their times to this
_CLICK_REACH = 0.02  # of the clip: a click this near to a finding means that finding


class Playhead:
    """A place in a clip, which plays or stands.

    Attributes:
        time: Seconds from the first frame.
        chosen: The finding that was jumped to, while the playhead stays there. It need not be
            one of `findings`: a run's largest difference may be within its tolerance.
    """

    def __init__(self, motion: Motion, findings: Sequence[Finding] = ()) -> None:
        self._times = motion.times - motion.times[0]
        self._frames = motion.frame_numbers
        self.duration = motion.duration
        self._findings = findings
        self._by_time = sorted(findings, key=lambda finding: finding.time)
        self.time = 0.0
        self.playing = len(motion) > 1
        self.looping = True
        self.speed = 1.0
        self.chosen: Finding | None = None

    @property
    def frame(self) -> float:
        """The frame number, with a fraction between two frames."""
        return float(np.interp(self.time, self._times, self._frames))

    @property
    def row(self) -> int:
        """The index of the nearest frame."""
        return int(np.abs(self._times - self.time).argmin())

    def advance(self, seconds: float) -> None:
        """Move on by this much wall time, if it is playing."""
        if not self.playing:
            return
        self.time += seconds * self.speed
        if self.time < self.duration:
            return
        if self.looping and self.duration > 0:
            self.time %= self.duration
        else:
            self.stop_at(self.duration)

    def toggle(self) -> None:
        """Play or pause. A pause lands on a frame, which the animator can find again."""
        if self.playing:
            self.step(0)
            return
        self.playing = True
        self.chosen = None
        if self.time >= self.duration:
            self.time = 0.0

    def stop_at(self, time: float) -> None:
        """Pause at these seconds."""
        self.time = time
        self.playing = False
        self.chosen = None

    def stop_near(self, time: float) -> None:
        """Pause at the frame that is nearest to these seconds."""
        self.time = time
        self.step(0)

    def jump_near(self, time: float) -> None:
        """Jump to the finding that is at or beside these seconds, or else pause there."""
        self.stop_near(time)
        reach = _CLICK_REACH * self.duration
        beside = [each for each in self._findings if abs(each.time - time) <= reach]
        if found := beside or self.active():
            self.jump_to(min(found, key=lambda each: abs(each.time - time)))

    def seek(self, frame: float) -> None:
        """Pause at this frame number, or at the clip's nearer end."""
        self.stop_at(float(np.interp(frame, self._frames, self._times)))

    def step(self, rows: int) -> None:
        """Pause this many frames further on."""
        self.seek(self._frames[np.clip(self.row + rows, 0, len(self._frames) - 1)])

    def jump_to(self, finding: Finding) -> None:
        """Pause at a finding's worst moment, which may lie between two frames."""
        self.stop_at(finding.time)
        self.chosen = finding

    def jump_along(self, direction: int) -> None:
        """Jump to the next (1) or previous (-1) finding in time, and round at the ends."""
        findings = self._by_time[::direction]
        if not findings:
            return
        if self.chosen is None or self.chosen not in findings:
            ahead = [each for each in findings if (each.time - self.time) * direction > -_SAME_TIME]
        else:
            ahead = findings[findings.index(self.chosen) + 1 :]
        self.jump_to((ahead or findings)[0])

    def active(self) -> list[Finding]:
        """List the findings at the playhead: the chosen one, then the others in their order."""
        frame = self.frame
        here = [
            finding
            for finding in self._findings
            if finding.first_frame - 0.5 <= frame <= finding.last_frame + 0.5
            and finding != self.chosen
        ]
        if self.chosen is not None and self.chosen in self._findings:
            here.insert(0, self.chosen)
        return here

"""The place in a clip that the page shows. No clock and no browser."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..model.motion import Motion
from ..trajectory.safety.finding import Finding

_SAME_TIME = 1e-6  # s: findings round their times to this


class Playhead:
    """time: in seconds from the first frame. chosen: the finding last jumped to, while there."""

    def __init__(self, motion: Motion, findings: Sequence[Finding] = ()) -> None:
        self._times = motion.times - motion.times[0]
        self._frames = motion.frame_numbers
        self._duration = motion.duration
        self._findings = findings
        self._by_time = sorted(findings, key=lambda finding: finding.time)
        self.time = 0.0
        self.playing = len(motion) > 1
        self.looping = True
        self.speed = 1.0
        self.chosen: Finding | None = None

    @property
    def frame(self) -> float:
        return float(np.interp(self.time, self._times, self._frames))

    def advance(self, seconds: float) -> None:
        if not self.playing:
            return
        self.time += seconds * self.speed
        if self.time < self._duration:
            return
        if self.looping and self._duration > 0:
            self.time %= self._duration
        else:
            self.stop_at(self._duration)

    def toggle(self) -> None:
        """Pausing lands on a frame, so that the pose shown is one that the animator can find."""
        if self.playing:
            self.step(0)
            return
        self.playing = True
        self.chosen = None
        if self.time >= self._duration:
            self.time = 0.0

    def stop_at(self, time: float) -> None:
        self.time = time
        self.playing = False
        self.chosen = None

    def seek(self, frame: float) -> None:
        self.stop_at(float(np.interp(frame, self._frames, self._times)))

    def step(self, rows: int) -> None:
        nearest = int(np.abs(self._times - self.time).argmin())
        self.seek(self._frames[np.clip(nearest + rows, 0, len(self._frames) - 1)])

    def jump_to(self, finding: Finding) -> None:
        """To its worst moment, which may lie between two frames."""
        self.stop_at(finding.time)
        self.chosen = finding

    def jump_along(self, direction: int) -> None:
        """To the next (1) or previous (-1) finding in time, and round at the ends."""
        findings = self._by_time[::direction]
        if not findings:
            return
        if self.chosen is None:
            ahead = [each for each in findings if (each.time - self.time) * direction > -_SAME_TIME]
        else:
            ahead = findings[findings.index(self.chosen) + 1 :]
        self.jump_to((ahead or findings)[0])

    def active(self) -> list[Finding]:
        """The findings at the playhead: the one jumped to, then the others in their own order."""
        frame = self.frame
        here = [
            finding
            for finding in self._findings
            if finding.first_frame - 0.5 <= frame <= finding.last_frame + 0.5
            and finding != self.chosen
        ]
        if self.chosen is not None:
            here.insert(0, self.chosen)
        return here

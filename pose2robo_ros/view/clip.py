"""A motion as the viewer plays it, with what is wrong in it. No clock and no browser."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry.transforms import interpolate_poses
from ..motion import Motion


@dataclass(frozen=True)
class Finding:
    """Something wrong on these links from one frame to another, and worst at `frame`."""

    title: str
    detail: str
    links: tuple[str, ...]
    frame: float
    first_frame: float
    last_frame: float


@dataclass(frozen=True, eq=False)
class Clip:
    """findings: worst first. measured: what a robot made of the motion, on the same clock.

    notes: what was checked and what could not be, a sentence each.
    """

    motion: Motion
    findings: tuple[Finding, ...] = ()
    measured: Motion | None = None
    notes: tuple[str, ...] = ()


def sample(motion: Motion, time: float) -> tuple[Array, Array | None]:
    """Positions and root between the two nearest frames, held beyond both ends."""
    after = int(np.searchsorted(motion.times, time))
    near = slice(max(after - 1, 0), after + 1)
    times, positions = motion.times[near], motion.positions[near]
    part = float(np.interp(time, times, np.arange(len(times))))
    root = None if motion.root is None else interpolate_poses(times, motion.root[near], time)
    return positions[0] + (positions[-1] - positions[0]) * part, root


class Playhead:
    def __init__(self, clip: Clip) -> None:
        self._times, self._frames = clip.motion.times, clip.motion.frame_numbers
        self._findings = clip.findings
        self._in_order = sorted(clip.findings, key=lambda finding: finding.frame)
        self.time = float(self._times[0])
        self.playing = len(self._times) > 1
        self.looping, self.speed = True, 1.0
        self.chosen: Finding | None = None

    @property
    def frame(self) -> float:
        return float(np.interp(self.time, self._times, self._frames))

    def advance(self, seconds: float) -> None:
        if not self.playing:
            return
        start, end = float(self._times[0]), float(self._times[-1])
        self.time += seconds * self.speed
        if self.time >= end and self.looping and end > start:
            self.time = start + (self.time - start) % (end - start)
        elif self.time >= end:
            self.time, self.playing = end, False

    def toggle(self) -> None:
        """Pausing lands on a frame, so that the pose shown is one that the animator can find."""
        if self.playing:
            self.step(0)
            return
        self.playing, self.chosen = True, None
        if self.time >= self._times[-1]:
            self.time = float(self._times[0])

    def seek(self, frame: float) -> None:
        self.time = float(np.interp(frame, self._frames, self._times))
        self.playing, self.chosen = False, None

    def step(self, rows: int) -> None:
        row = int(np.abs(self._times - self.time).argmin()) + rows
        self.seek(self._frames[min(max(row, 0), len(self._frames) - 1)])

    def jump_to(self, finding: Finding) -> None:
        self.seek(finding.frame)
        self.chosen = finding

    def jump_along(self, way: int) -> None:
        """To the next (1) or previous (-1) finding in time, and round at the ends."""
        findings = self._in_order[::way]
        if self.chosen is None:
            ahead = [found for found in findings if (found.frame - self.frame) * way >= 0]
        else:
            ahead = findings[[found is self.chosen for found in findings].index(True) + 1 :]
        if findings:
            self.jump_to((ahead or findings)[0])

    def active(self) -> list[Finding]:
        """The findings at the playhead: the one jumped to, then the others, worst first."""
        frame = self.frame
        here = [
            found
            for found in self._findings
            if found.first_frame - 0.5 <= frame <= found.last_frame + 0.5
            and found is not self.chosen
        ]
        return here if self.chosen is None else [self.chosen, *here]

"""Playback with no robot: the clip's pose at any time, with pause and loop."""

from __future__ import annotations

from ..drive.controls import Controls
from .clip import Pose, Poses
from .states import PlayerState


class Preview:
    """Holds no clock. The first step gives the first frame, and the last step the last.

    `time` is the place in the clip, in seconds, and `passes` how often it reached the end.
    """

    def __init__(self, poses: Poses, controls: Controls, loop: bool = False) -> None:
        self._poses = poses
        self._controls = controls
        self._loop = loop
        self.state = PlayerState.PLAYING
        self.time = 0.0
        self.passes = 0
        self._last: float | None = None

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.time / max(self._poses.motion.duration, 1e-9)

    def step(self, now: float) -> Pose:
        if self.state is PlayerState.PLAYING:
            self._advance(0.0 if self._last is None else now - self._last)
        self._last = now
        if not self.state.is_final:
            self.state = PlayerState(self._controls.wish.value)
        return self._poses.at(self.time)

    def _advance(self, elapsed: float) -> None:
        duration = self._poses.motion.duration
        self.time += elapsed
        if self._loop and self.time > duration > 0:
            self.time %= duration
            self.passes += 1
        elif not self._loop and self.time >= duration - 1e-6:
            self.time = duration
            self.passes += 1
            self.state = PlayerState.DONE

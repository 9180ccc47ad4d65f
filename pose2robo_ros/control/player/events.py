"""Announce a clip's start, markers and end, and play its sound, as the robot passes them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ...model.arrays import Array
from ...model.errors import warn
from ...trajectory.curve.time_map import TimeMap
from .clip import Poses

_DRIFT = 0.08  # s between picture and sound, from which people notice
_FULL_SPEED = 0.99

Event = dict[str, Any]


class Speaker(Protocol):
    """Plays one sound at a time."""

    def play(self, sound: Path, offset: float) -> None:
        """Start this many seconds in, in place of what is playing."""

    def stop(self) -> None:
        """End the sound that is playing, if any."""


@dataclass(frozen=True, eq=False)
class Script:
    """What is announced with one clip. Times are those of `poses`, from its first frame.

    Attributes:
        speed: The factor by which the clip's file was sped up.
        fit_map: From the times of `poses` to those before fitting, if `poses` is a fitted motion.
    """

    name: str
    poses: Poses
    sound: Path | None = None
    speed: float = 1.0
    fit_map: TimeMap | None = None

    def file_time(self, time: float) -> float:
        """Convert a time of `poses` to seconds from the first frame of the clip's file."""
        if self.fit_map is not None:
            time = max(float(self.fit_map.clip_time(time)), 0.0)
        return time * self.speed


class Announcer:
    """Publishes a clip's events and plays its sound.

    Call `reach` while the clip plays, and `end` when it is over. The times are those that the robot
    has reached, so markers keep to their frames however it is slowed.
    """

    def __init__(self, publish: Callable[[Event], None], speaker: Speaker | None = None) -> None:
        self._publish = publish
        self._speaker = speaker
        self._script: Script | None = None
        self._markers: deque[tuple[float, str]] = deque()
        self._time = 0.0
        self._silenced = False
        self._has_warned = False

    def reach(self, script: Script, time: float, speed: float = 1.0, silent: bool = False) -> None:
        """Announce all up to this time of the clip.

        `speed` is the robot's speed scaling. With `silent`, as in a brake, no sound starts.
        """
        if self._script is None:
            self._begin(script)
            if not silent:
                self._start_sound(script, 0.0)
        elif self._silenced and not silent:
            self._start_sound(script, time)
        self._pass_markers(script, time)
        if script.sound and speed < _FULL_SPEED and not self._has_warned:
            self._has_warned = True
            warn(f"the robot's speed scaling is {speed:.0%}, so its sound runs ahead of it")

    def end(self, interrupted: bool = False) -> None:
        """Announce the clip's end. Its sound may ring out, unless the clip was interrupted."""
        script = self._script
        if script is None:
            return
        if interrupted:
            self.silence()
        else:
            self._pass_markers(script, script.poses.motion.duration)
        self._publish(_event("end", script, self._time) | {"interrupted": interrupted})
        self._script = None

    def silence(self) -> None:
        """Stop the sound. If the clip goes on later, the sound does from the same place."""
        if self._speaker is not None:
            self._speaker.stop()
        self._silenced = True

    def _begin(self, script: Script) -> None:
        motion = script.poses.motion
        times = [marker.time - motion.times[0] for marker in motion.markers]
        inside = np.clip(times, 0.0, motion.duration).tolist()
        self._markers = deque(zip(inside, (marker.name for marker in motion.markers), strict=True))
        self._script = script
        self._publish(_event("start", script, 0.0))

    def _start_sound(self, script: Script, offset: float) -> None:
        self._silenced = False
        if self._speaker is not None and script.sound is not None:
            self._speaker.play(script.sound, offset)

    def _pass_markers(self, script: Script, time: float) -> None:
        self._time = time
        while self._markers and self._markers[0][0] <= time:
            at, name = self._markers.popleft()
            self._publish(_event("marker", script, at) | {"name": name})


def warn_of_drift(source: str, played: Array, authored: Array) -> None:
    """Warn if retiming pulls a clip from its sound. Both arrays have each frame's time."""
    drift = played - authored
    worst = int(np.abs(drift).argmax())
    if abs(drift[worst]) > _DRIFT:
        side = "behind" if drift[worst] > 0 else "ahead of"
        warn(
            f"{source}: the motion is up to {abs(drift[worst]):.2f} s {side} its sound, which is "
            "not retimed; ease the frames that are slowed, or edit the sound to match"
        )


def _event(kind: str, script: Script, time: float) -> Event:
    frame = script.poses.at(time).frame
    return {"event": kind, "clip": script.name, "time": round(time, 6), "frame": frame}

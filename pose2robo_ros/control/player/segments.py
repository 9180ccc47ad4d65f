"""The parts of a planned path: which clip the robot is in at each time, and where in it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.time_map import TimeMap
from ...trajectory.curve.trajectory import Trajectory
from .cues import Cue
from .prepared_clip import PreparedClip

_SAME_TIME = 1e-7  # s


@dataclass(frozen=True, eq=False)
class Segment:
    """One pass of one clip, with the way to it. Times are seconds on the path's clock.

    Attributes:
        cue: What asked for it, or None for the idle.
        prepared: The clip.
        begin: When the way to the clip begins.
        start: When the clip itself starts.
        end: When the clip ends, or is left.
        origin: The time from which `time_map` counts.
        time_map: From the path's time, less `origin`, to that of the clip's curve. None means
            that they are the same.
        is_cut_short: The robot leaves the clip before its end.
    """

    cue: Cue | None
    prepared: PreparedClip
    begin: float
    start: float
    end: float
    origin: float
    time_map: TimeMap | None = None
    is_cut_short: bool = False

    def clip_time(self, time: float) -> float:
        """Convert a time of the path to one of the clip's curve."""
        local = min(max(time, self.start), self.end) - self.origin
        if self.time_map is not None:
            local = float(self.time_map.clip_time(local))
        return min(max(local, 0.0), self.prepared.duration)

    def root_at(self, times: Array) -> Array | None:
        """Return the root's planned poses at these times of the path, or None with no plan."""
        local = np.clip(times, self.start, self.end) - self.origin
        if self.time_map is not None:
            local = self.time_map.clip_time(local)
        return self.prepared.clip.root_at(local)

    def until(self, time: float) -> Segment:
        """Return the segment, cut short at this time if it lasts longer."""
        if time >= self.end - _SAME_TIME:
            return self
        return replace(self, end=time, is_cut_short=True)


@dataclass(frozen=True, eq=False)
class Stretch:
    """A part of the path, which replaces all that was planned from its first time on."""

    trajectory: Trajectory
    segments: tuple[Segment, ...]

    @property
    def end(self) -> float:
        """When its last clip ends. The trajectory may go on with a brake."""
        return self.segments[-1].end

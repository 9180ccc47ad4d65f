"""The same path on another clock."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class TimeMap:
    """At each of `times` the clip is at `clip_times`; both are (points,) and rise.

    speeds: (2, points - 1), the part of authored speed where each span begins and ends.
    """

    times: Array
    clip_times: Array
    speeds: Array

    @staticmethod
    def of(times: Array, clip_times: Array, speed: Array) -> TimeMap:
        """From the speed at each point."""
        return TimeMap(times, clip_times, np.stack([speed[:-1], speed[1:]]))

    def clip_time(self, at: ArrayLike) -> Array:
        """The time in the clip that is shown at these new times."""
        when = np.clip(np.asarray(at, dtype=float), self.times[0], self.times[-1])
        if len(self.times) == 1:
            return np.asarray(when * 0 + self.clip_times[0])
        span = np.minimum(np.searchsorted(self.times, when, "right"), len(self.times) - 1) - 1
        length = self.times[span + 1] - self.times[span]
        gain = self.clip_times[span + 1] - self.clip_times[span]
        part = (when - self.times[span]) / length
        begin, end = np.minimum(self.speeds[:, span] * length, 3 * gain) - gain
        bow = part * (1 - part) * (begin * (1 - part) - end * part)
        return np.asarray(self.clip_times[span] + gain * part + bow)

    def new_time(self, clip_time: ArrayLike) -> Array:
        """When these times of the clip are shown: exact at its frames, linear between points."""
        return np.asarray(np.interp(np.asarray(clip_time, float), self.clip_times, self.times))


@dataclass(frozen=True, eq=False)
class Retimed:
    """The trajectory's times begin at 0."""

    trajectory: Trajectory
    time_map: TimeMap


def retimed_points(points: Array, speed: Array, speed_change: Array) -> Array:
    """A path's points (3, n, joints), passed at this part of its speed, changing so per second."""
    position, velocity, acceleration = points
    speed, speed_change = speed[:, None], speed_change[:, None]
    return np.stack([position, velocity * speed, acceleration * speed**2 + velocity * speed_change])

"""The same path on another clock."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from .trajectory import Trajectory

_STEEPEST = 3.0  # times its chord: a cubic with steeper ends may run backwards
_NEWTON_STEPS = 8
_EXACT = 1e-11  # s
_CRAWL = 1e-9  # of authored speed: what stands in for rest, as a divisor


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
        return self._clip_time_and_speed(at)[0]

    def _clip_time_and_speed(self, at: ArrayLike) -> tuple[Array, Array]:
        """In each span, the cubic with those speeds at its ends: the chord, and a bow on it."""
        when = np.clip(np.asarray(at, dtype=float), self.times[0], self.times[-1])
        if len(self.times) == 1:
            return np.full_like(when, self.clip_times[0]), np.zeros_like(when)
        span = np.minimum(np.searchsorted(self.times, when, "right"), len(self.times) - 1) - 1
        length = self.times[span + 1] - self.times[span]
        chord = self.clip_times[span + 1] - self.clip_times[span]
        gone = (when - self.times[span]) / length
        left = 1 - gone
        # How much steeper than the chord each end is.
        begin, end = np.minimum(self.speeds[:, span] * length, _STEEPEST * chord) - chord
        bow = gone * left * (begin * left - end * gone)
        slope = chord + begin * left * (1 - 3 * gone) + end * gone * (1 - 3 * left)
        return np.asarray(self.clip_times[span] + chord * gone + bow), np.asarray(slope / length)

    def after(self, earlier: TimeMap) -> TimeMap:
        """The map to the first clip, when this one retimes what `earlier` had retimed."""
        clip_times, speed = earlier._clip_time_and_speed(self.clip_times)
        return TimeMap(self.times, clip_times, self.speeds * np.stack([speed[:-1], speed[1:]]))

    def new_time(self, clip_time: ArrayLike) -> Array:
        """When these times of the clip are shown."""
        wanted = np.clip(np.asarray(clip_time, float), self.clip_times[0], self.clip_times[-1])
        when = np.interp(wanted, self.clip_times, self.times)
        span = np.clip(np.searchsorted(self.clip_times, wanted), 1, None)
        earliest = self.times[span - 1]
        latest = self.times[np.minimum(span, len(self.times) - 1)]
        for _ in range(_NEWTON_STEPS):  # Newton's method; at a point, there is nothing to do
            reached, speed = self._clip_time_and_speed(when)
            miss = np.where(np.abs(reached - wanted) > _EXACT, reached - wanted, 0.0)
            if not miss.any():
                break
            when = np.clip(when - miss / np.maximum(speed, _CRAWL), earliest, latest)
        return np.asarray(when)


@dataclass(frozen=True, eq=False)
class Retimed:
    """The trajectory's times begin at 0."""

    trajectory: Trajectory
    time_map: TimeMap


def retimed_points(points: Array, speed: Array, speed_change: Array) -> Array:
    """Bring points (3, n, joints), in place, to this part of their speed and its rate of change."""
    points[2] *= speed[:, None] ** 2
    points[2] += points[1] * speed_change[:, None]
    points[1] *= speed[:, None]
    points.flags.writeable = False  # so that a trajectory takes them without a copy
    return points

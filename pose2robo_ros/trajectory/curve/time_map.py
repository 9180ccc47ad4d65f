"""Map the times of a retimed path to those of the clip, and back."""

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
    """A map from new `times` to `clip_times`. Both are (points,) and rise.

    Attributes:
        speeds: (2, points - 1), the fraction of the authored speed where each span begins and ends.
    """

    times: Array
    clip_times: Array
    speeds: Array

    @staticmethod
    def of(times: Array, clip_times: Array, speed: Array) -> TimeMap:
        """Make the map from the path speed at each point."""
        return TimeMap(times, clip_times, np.stack([speed[:-1], speed[1:]]))

    def clip_time(self, at: ArrayLike) -> Array:
        """Return the clip's times that are shown at these new times."""
        return self._clip_time_and_speed(at)[0]

    def _clip_time_and_speed(self, at: ArrayLike) -> tuple[Array, Array]:
        """Interpolate by the cubic that has the given speeds at each span's ends."""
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
        """Compose the maps, where this one retimes what `earlier` had retimed."""
        clip_times, speed = earlier._clip_time_and_speed(self.clip_times)
        return TimeMap(self.times, clip_times, self.speeds * np.stack([speed[:-1], speed[1:]]))

    def new_time(self, clip_time: ArrayLike) -> Array:
        """Return the new times at which these times of the clip are shown."""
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
    """A retimed trajectory, with times from 0, and its map to the clip's times."""

    trajectory: Trajectory
    time_map: TimeMap


def retimed_points(points: Array, speed: Array, speed_change: Array) -> Array:
    """Scale points (3, n, joints), in place, to a path speed and its rate of change."""
    points[2] *= speed[:, None] ** 2
    points[2] += points[1] * speed_change[:, None]
    points[1] *= speed[:, None]
    points.flags.writeable = False  # so that a trajectory takes them without a copy
    return points

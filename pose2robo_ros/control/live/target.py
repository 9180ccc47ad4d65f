"""Estimate where a moving target is now, from frames that are already old when they arrive."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array

_LONGEST_GAP = 0.25  # s: frames further apart are separate poses, not a motion
_SHORTEST_GAP = 0.004  # s: frames closer together were held up on the way
_KEPT_FRAMES = 10
_OVERDUE = 1.6  # in frame intervals: by then the animation has stopped


@dataclass(frozen=True)
class Target:
    """A pose at `time`, moving at `velocities` until `expires` unless another frame comes.

    `velocities` are cautious: a jump or a reversal gives 0. `trend` is (2, joints): the velocities
    and accelerations of the parabola through the last three frames, which suits a smooth motion.
    """

    positions: Array
    velocities: Array
    time: float
    expires: float
    trend: Array | None = None

    def as_of(self, now: float) -> Target:
        """Return this target, standing still if it has expired by `now`."""
        if now < self.expires:
            return self
        return replace(self, velocities=np.zeros_like(self.velocities), trend=None)


class TargetEstimator:
    """Estimates a target's motion by differences over the last three frames."""

    def __init__(self) -> None:
        # When each frame arrived, its number and its pose.
        self._seen: deque[tuple[float, float, Array]] = deque(maxlen=_KEPT_FRAMES)

    def update(self, arrived: float, frame_number: float, positions: Array) -> Target:
        """Take a frame that arrived at this node time, and return the target."""
        if self._seen and arrived - self._seen[-1][0] > _LONGEST_GAP:
            self._seen.clear()
        if self._seen and arrived - self._seen[-1][0] < _SHORTEST_GAP:
            arrived = self._seen.pop()[0]
        self._seen.append((arrived, frame_number, positions))
        if len(self._seen) < 3:
            return Target(positions, np.zeros_like(positions), arrived, arrived)
        arrivals, numbers, poses = zip(*self._seen, strict=True)
        times = _steadied(np.array(arrivals), np.array(numbers))[-3:]
        before, latest = np.diff(poses[-3:], axis=0) / np.diff(times)[:, None]
        # One step alone is a jump, not a speed: believe only what two in a row agree on.
        trusted = np.minimum(np.abs(latest), 2 * np.abs(before))
        velocities = np.where(before * latest > 0, np.sign(latest) * trusted, 0.0)
        interval = (times[-1] - times[0]) / 2
        accelerations = (latest - before) / interval
        trend = np.stack([latest + accelerations * (times[-1] - times[1]) / 2, accelerations])
        return Target(positions, velocities, float(times[-1]), arrived + _OVERDUE * interval, trend)


def _steadied(arrivals: Array, numbers: Array) -> Array:
    """Return the frames' times without the network's jitter, which frame numbers show in playback.

    The times are a least-squares line through the arrivals against the numbers, if it fits.
    """
    steps = np.diff(numbers)
    if not ((steps > 0).all() or (steps < 0).all()):
        return arrivals
    centred = (numbers - numbers.mean()) / np.ptp(numbers)
    slope = centred @ (arrivals - arrivals[0]) / (centred @ centred)
    fitted = arrivals.mean() + slope * centred
    steady = np.abs(fitted - arrivals).max() < np.diff(fitted).min() / 2
    return np.asarray(fitted if steady else arrivals)

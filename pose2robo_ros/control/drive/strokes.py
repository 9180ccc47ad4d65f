"""Cut a gripper's motion into strokes, for a gripper that must get one goal for each."""

from __future__ import annotations

import numpy as np

from ...trajectory.curve.trajectory import Trajectory

_STEADY_SECONDS = 0.1  # a stroke's end is sent once it has been the same for this long
_GRID = 0.02  # s
_HOLD_SAMPLES = 6  # with no progress in this many, a stroke has ended
_MAX_STROKE_SECONDS = 30.0
_STANDING = 0.02  # of the smallest stroke: less progress than this is none


class Strokes:
    """Finds the goals of one joint during one motion. Call `next_goal` at each tick.

    A stroke ends where the joint stands still or turns back. In a clip that is known ahead, so its
    goal goes out as the stroke begins. A live path's end moves on until the stroke is nearly over.

    Args:
        joint: The joint's column in the paths.
        position: Where it is at the start, in rad or m.
        min_stroke: A shorter one gets no goal, in rad or m.
    """

    def __init__(self, joint: int, position: float, min_stroke: float) -> None:
        self._joint = joint
        self._min_stroke = min_stroke
        self._goal = self._end = position
        self._end_since = -np.inf
        self._path: Trajectory | None = None
        self._valid_until = -np.inf  # the path time up to which `_end` holds for `_path`

    def next_goal(self, path: Trajectory, time: float) -> float | None:
        """Return the position to send at this path time, or None if no goal is due."""
        ahead = time + _STEADY_SECONDS
        if path is not self._path or ahead > self._valid_until:
            self._path = path
            end, self._valid_until = self._stroke_end(path, ahead)
            if abs(end - self._end) > _STANDING * self._min_stroke:
                self._end = end
                self._end_since = time
        is_steady = time - self._end_since >= _STEADY_SECONDS - _GRID
        if not is_steady or abs(self._end - self._goal) < self._min_stroke:
            return None
        self._goal = self._end
        return self._goal

    def _stroke_end(self, path: Trajectory, time: float) -> tuple[float, float]:
        """Return the position and the path time at which the stroke at `time` ends."""
        noise = _STANDING * self._min_stroke
        hold = _GRID * _HOLD_SAMPLES
        here, soon = path.sample([time, time + _GRID])[:, self._joint]
        if abs(soon - here) <= noise / _HOLD_SAMPLES:
            return float(here), time
        duration = min(float(path.times[-1]) - time, _MAX_STROKE_SECONDS)
        times = time + np.arange(0.0, duration + 2 * hold, _GRID)
        positions = path.sample(times)[:, self._joint]
        progress = np.sign(soon - here) * positions
        furthest = np.maximum.accumulate(progress)
        has_ended = furthest[_HOLD_SAMPLES:] - furthest[:-_HOLD_SAMPLES] <= noise
        last = int(has_ended.argmax()) + _HOLD_SAMPLES if has_ended.any() else len(times) - 1
        row = int(progress[: last + 1].argmax())
        return float(positions[row]), float(times[row])

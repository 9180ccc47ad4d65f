"""Turn a curve into a few poses, for a player that comes to rest at every pose it is given."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ..curve.loads import peak_loads
from ..curve.masks import runs
from ..curve.trajectory import Trajectory
from ..safety.moves import rest_to_rest_durations

MAX_DEVIATION = 0.02  # rad, of any joint, between the path and the lines through the poses
_STILL_SPEED = 0.005  # rad/s
_MIN_HOLD = 0.15  # s
_MIN_MOVE = 0.02  # s: two cycles of a usual controller
_MAX_USAGE = 0.98  # of each limit, which leaves room for a file's rounding
_MAX_SLOWINGS = 20
_MIN_SLOWING = 1.02


def stop_and_go(curve: Trajectory, times: Array, limits: Limits) -> Trajectory:
    """Approximate a curve by straight moves from rest to rest, each within the limits.

    Every stop costs time, so as few poses are kept as the path and its holds need. A move keeps
    its authored duration unless a limit needs a longer one.

    Args:
        curve: The motion to follow.
        times: (n,) rising times of the curve, in s, from which the poses are chosen.
        limits: Of the curve's joints, in its order.
    """
    samples = curve.sample(times)
    rows = _key_rows(times, samples / limits.per_radian)
    poses = samples[rows]
    if len(rows) == 1:
        return _stopping_at(poses, np.zeros(0), limits)
    allowed = [limits.rate(order) * _MAX_USAGE for order in (1, 2, 3)]
    shortest = rest_to_rest_durations(np.diff(poses, axis=0), allowed)
    durations = np.maximum(np.diff(times[rows]), np.maximum(shortest, _MIN_MOVE))
    for _ in range(_MAX_SLOWINGS):
        usage = _constraint_usage(_stopping_at(poses, durations, limits), limits)
        too_fast = np.isfinite(usage) & (usage > _MAX_USAGE)
        if not too_fast.any():
            break
        durations[too_fast] *= np.maximum(np.sqrt(usage[too_fast] / _MAX_USAGE), _MIN_SLOWING)
    return _stopping_at(poses, durations, limits)


def _stopping_at(poses: Array, durations: Array, limits: Limits) -> Trajectory:
    rest = np.zeros_like(poses)
    times = np.r_[0.0, np.cumsum(durations)]
    return Trajectory(limits.joint_names, times, poses, rest, rest)


def _constraint_usage(trajectory: Trajectory, limits: Limits) -> Array:
    """Return the largest fraction of any constraint that each span uses."""
    usage = np.zeros(len(trajectory.times) - 1)
    for constraint in limits.constraints:
        peaks = peak_loads(trajectory, constraint).usage.max(axis=1, initial=0.0)
        usage = np.maximum(usage, peaks)
    return usage


def _key_rows(times: Array, path: Array) -> Array:
    """Choose the ends of the path and of its holds, and then its corners by Douglas-Peucker."""
    speeds = np.abs(np.diff(path, axis=0)).max(axis=1, initial=0.0) / np.diff(times)
    rows = {0, len(times) - 1}
    for hold in runs(speeds < _STILL_SPEED):
        if times[hold.stop] - times[hold.start] >= _MIN_HOLD:
            rows |= {hold.start, hold.stop}
    waiting = list(pairwise(sorted(rows)))
    while waiting:
        first, last = waiting.pop()
        corner = _corner(path[first : last + 1])
        if corner is not None:
            rows.add(first + corner)
            waiting += [(first, first + corner), (first + corner, last)]
    return np.array(sorted(rows))


def _corner(path: Array) -> int | None:
    """Return the row at which a path most leaves its chord or turns back; None if it does not."""
    offsets = path - path[0]
    chord = offsets[-1]
    progress = np.clip(offsets @ chord / max(chord @ chord, np.finfo(float).tiny), 0.0, 1.0)
    deviation = np.abs(offsets - progress[:, None] * chord).max(axis=1)
    if deviation.max() > MAX_DEVIATION:
        return int(deviation.argmax())
    retreat = (np.maximum.accumulate(progress) - progress) * np.abs(chord).max()
    return int(retreat.argmax()) if retreat.max() > MAX_DEVIATION else None

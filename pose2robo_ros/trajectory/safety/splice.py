"""Cut and join trajectories that share one clock, without changing their curves."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ..curve.trajectory import State, Trajectory

_SAME_TIME = 1e-7  # s: two times this close differ only by rounding
_SLIVER = 0.002  # s: in a shorter span, rounding looks like jerk


def standstill(
    joint_names: tuple[str, ...], position: Array, begin: float, end: float
) -> Trajectory:
    rest = State.at_rest(position).rows
    return Trajectory.through(joint_names, [begin, end], np.stack([rest, rest], axis=1))


def shifted(trajectory: Trajectory, seconds: float) -> Trajectory:
    return replace(trajectory, times=trajectory.times + seconds)


def holding(trajectory: Trajectory, joints: Array, position: Array) -> Trajectory:
    """Return the same curve with these joints (a mask) standing at `position` throughout."""
    points = np.where(joints, State.at_rest(position).rows[:, None], trajectory.points)
    return Trajectory.through(trajectory.joint_names, trajectory.times, points)


def clear_of_points(trajectory: Trajectory, time: float) -> float:
    """Return `time` or a little later, so that a cut there leaves no sliver of a span."""
    times = trajectory.times
    following = int(times.searchsorted(time))
    if following > 0:
        time = max(time, float(times[following - 1]) + _SLIVER)
    if following < len(times) and times[following] < time + _SLIVER:
        return float(times[following])
    return time


def between(trajectory: Trajectory, begin: float, end: float) -> Trajectory:
    """Cut out the part from `begin` to `end`, with its times kept. The ends' poses are held."""
    times = trajectory.times
    first = int(times.searchsorted(begin + _SAME_TIME))
    last = int(times.searchsorted(end - _SAME_TIME))
    inner = _points(trajectory, slice(first, last))
    ends = trajectory.states([begin, end])
    points = np.concatenate([ends[:, :1], inner, ends[:, 1:]], axis=1)
    new_times = np.concatenate([[begin], times[first:last], [end]])
    return Trajectory.through(trajectory.joint_names, new_times, points)


def spliced(old: Trajectory, new: Trajectory, keep_from: float = -np.inf) -> Trajectory:
    """Follow `old` until `new` begins, and then `new`. Spans before `keep_from` are dropped.

    The curves are unchanged if `new` begins in the state that `old` is in then.
    """
    last = int(old.times.searchsorted(new.times[0] - _SAME_TIME))
    first = max(int(old.times.searchsorted(keep_from)) - 1, 0)
    times = np.concatenate([old.times[first:last], new.times])
    points = np.concatenate([_points(old, slice(first, last)), new.points], axis=1)
    return Trajectory.through(old.joint_names, times, points)


def _points(trajectory: Trajectory, rows: slice) -> Array:
    """Return some rows of `Trajectory.points`, without copying the whole of a long clip."""
    fields = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    return np.stack([field[rows] for field in fields])

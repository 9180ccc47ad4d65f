"""Plan a transition from one motion into the next, without stopping."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.peaks import is_within
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.moves import GENTLE, firm

_MIN_DURATION = 0.1  # s
_MAX_DURATION = 20.0
_GROWTH = 1.15  # from one duration that is tried to the next
_FACTORS = _GROWTH ** np.arange(np.log(_MAX_DURATION / _MIN_DURATION) / np.log(_GROWTH))
_GENTLE_PART = 0.5  # of each limit, as for all our own moves
_SCREENED_PARTS = np.linspace(0.0, 1.0, 17)  # of a quintic's duration
_PLAINLY_BEYOND = 1.01  # of a limit


def transition(start: State, goal: State, limits: Limits) -> Trajectory | None:
    """Find the shortest gentle quintic between two moving states. None if there is none.

    A quintic matches position, velocity and acceleration at both ends. It is gentle if it adds no
    more to the speeds and accelerations of its ends than a move between poses may use.
    """
    ends = np.maximum(np.abs(start.rows), np.abs(goal.rows))
    usual = firm(limits)
    added_speed = np.minimum(_GENTLE_PART * limits.velocity, GENTLE[0] * limits.per_radian)
    gentle = replace(
        usual,
        velocity=np.minimum(limits.velocity, added_speed + ends[1]),
        acceleration=np.minimum(limits.acceleration, _GENTLE_PART * usual.acceleration + ends[2]),
    )
    points = np.stack([start.rows, goal.rows], axis=1)
    at_full_speed = (np.abs(goal.position - start.position) / gentle.velocity).max()
    durations = max(float(at_full_speed), _MIN_DURATION) * _FACTORS
    durations = durations[durations < _MAX_DURATION]
    for duration in durations[~_are_plainly_too_short(durations, points, gentle)]:
        way = Trajectory.through(limits.joint_names, [0.0, duration], points)
        if is_within(way, gentle.kinematic) and (not limits.constraints or is_within(way, gentle)):
            return way
    return None


def _are_plainly_too_short(durations: Array, points: Array, limits: Limits) -> Array:
    """Screen all durations at once, since a cue waits for this and the exact check is slow.

    Each quintic is scaled to last one second, so that they are the columns of one trajectory.
    """
    count = len(durations)
    stretch = np.repeat(durations, len(limits.joint_names))
    scaled = np.tile(points, count) * stretch ** np.arange(3)[:, None, None]
    all_ways = Trajectory.through(limits.joint_names * count, [0.0, 1.0], scaled)
    is_beyond = np.zeros(len(stretch), dtype=bool)
    for order in (1, 2, 3):
        peaks = np.abs(all_ways.sample(_SCREENED_PARTS, order)).max(axis=0) / stretch**order
        is_beyond |= peaks > _PLAINLY_BEYOND * np.tile(limits.rate(order), count)
    return np.asarray(is_beyond.reshape(count, len(limits.joint_names)).any(axis=1))

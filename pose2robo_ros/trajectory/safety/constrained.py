"""Make the moves that we add to a clip keep `limits.constraints`, such as the effort limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ..curve.peaks import RATE_SLACK, constraint_usage, is_within
from ..curve.time_map import retimed_points
from ..curve.trajectory import Trajectory
from .check import check_trajectory

_OWN_SHARE = 0.5  # fraction of the torque left after gravity that a move between poses uses
_MAX_SLOWINGS = 20
_MIN_SLOWING = 1.05
_STRETCHES = 1.35 ** np.arange(10)  # of the stop that was asked for
_ONSETS = (0.01, 0.05)  # s, in which a stop sheds the acceleration that it begins with
_MAX_ONSET = 0.25  # of the stop


def slowed_for_constraints(move: Trajectory, limits: Limits) -> Trajectory:
    """Slow a move from rest to rest evenly, until it uses half of what each constraint leaves.

    Raises SafetyError if the robot could not even stand somewhere on it.
    """
    for _ in range(_MAX_SLOWINGS):
        usage = constraint_usage(move, limits)
        if usage <= _OWN_SHARE:
            return move
        if np.isinf(usage):
            break
        # Inertia falls with the square of the speed. Damping falls less, and takes more rounds.
        slowing = max(np.sqrt(usage / _OWN_SHARE), _MIN_SLOWING)
        speed = np.full(len(move.times), 1 / slowing)
        points = retimed_points(move.points, speed, np.zeros_like(speed))
        move = Trajectory.through(move.joint_names, move.times * slowing, points)
    violations = check_trajectory(move, limits).violations
    if not violations:
        return move
    worst = violations[0]
    raise SafetyError(
        f'on the way to the next pose, the {worst.kind} of "{worst.subject}" would be '
        f"{worst.value:.4g} {worst.unit}, above its limit of {worst.limit:.4g}, however slowly it "
        "moved; bring the robot nearer to that pose first, or lighten the payload"
    )


def within_constraints(stop: Trajectory, limits: Limits) -> Trajectory:
    """Lengthen the brake `stop` until it keeps the constraints too, without their margins.

    It never raises, since a robot must always be stopped. If no stop keeps them, as when a position
    limit is near, it is the one that overloads least. Every result keeps the joints' own limits,
    provided that `stop` does.
    """
    if not limits.constraints or len(stop.times) == 1:
        return stop
    limits = limits.select(stop.joint_names)
    limits = replace(limits, constraints=tuple(each.for_braking() for each in limits.constraints))
    best = stop
    least_usage = constraint_usage(stop, limits)
    start = stop.points[:, 0]
    own_limits = replace(  # a joint that stands outside a limit may go no further out
        limits.kinematic,
        lower=np.minimum(limits.lower, start[0]),
        upper=np.maximum(limits.upper, start[0]),
    )
    for candidate in _longer_stops(stop.joint_names, start, stop.duration):
        if least_usage <= 1 + RATE_SLACK:
            break
        if is_within(candidate, own_limits):
            usage = constraint_usage(candidate, limits)
            if usage < least_usage:
                best = candidate
                least_usage = usage
    return best


def _longer_stops(names: tuple[str, ...], start: Array, shortest: float) -> Iterator[Trajectory]:
    """Yield ever longer stops, each with a few onsets, which matter if a joint still speeds up."""
    for duration in shortest * _STRETCHES:
        for onset in np.unique(np.minimum([*_ONSETS, duration], _MAX_ONSET * duration))[::-1]:
            yield _even_stop(names, start, float(onset), float(duration))


def _even_stop(names: tuple[str, ...], start: Array, onset: float, duration: float) -> Trajectory:
    """Make a stop whose deceleration rises linearly, holds steady, and fades to nothing.

    That has the lowest peak for its length. The area under it must cancel the first velocity.
    """
    fade = _MAX_ONSET * duration
    steady = duration - onset - fade
    _, first_velocity, first_acceleration = start
    level = -(first_velocity + first_acceleration * onset / 2) / (onset / 2 + steady + fade / 2)
    points = [start]
    for length, goal in ((onset, level), (steady, level), (fade, 0 * level)):
        position, velocity, acceleration = points[-1]
        travel = length * velocity + length**2 * (2 * acceleration + goal) / 6
        gain = length * (acceleration + goal) / 2
        points.append(np.stack([position + travel, velocity + gain, goal]))
    points[-1][1:] = 0.0
    times = [0.0, onset, onset + steady, duration]
    return Trajectory.through(names, times, np.stack(points, axis=1))

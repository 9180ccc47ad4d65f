"""Start, resume, pause and end a clip at rest, by easing time along the clip's own path.

The path q(s) is kept, and only the clip's time s(t) changes. In a ramp the pace ds/dt follows the
smoothstep 3u^2 - 2u^3, where u is the part of the ramp's time that has gone. The mean of that is
one half, so a ramp over L seconds of the clip takes 2L. The joints then move at q' ds/dt, and
accelerate at q'' (ds/dt)^2 + q' d2s/dt2. Both are zero at the ramp's foot, and are the clip's own
at its top.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...model.signals import smoothstep
from ..curve.peaks import is_within, reuse_loads
from ..curve.time_map import Retimed, TimeMap, retimed_points
from ..curve.trajectory import Trajectory
from .check import check_trajectory
from .gate import allowing
from .moves import FIRM, firm

_SHORTEST_RAMP = 0.002  # s of the clip
_LONGEST_RAMP = 5.0
_RAMP_SPANS = 8  # at least, so that the quintics between a ramp's points keep to the path
_NEAREST_POINTS = 0.4 / _RAMP_SPANS  # of a ramp's time
_NEWTON_STEPS = 8
_SAME_TIME = 1e-9  # s
_SNAP = 0.1  # of a ramp's length, by which it may change to end on one of the clip's points
_GROWTH = 1.25  # from one length of ramp that is tried to the next
_LAST_GROWTH = 1.15  # at least, to the longest
_SPEEDS = (1.0, 0.99, 0.95, *(0.85 ** np.arange(1, 80)))  # tried for a clip too short for its ramps
_SETTLING_SECONDS = 0.05  # at most, in which an end that is as good as at rest could have stopped
_MAX_STRAY = 1e-3  # rad, from the path, for bringing such an end to rest


class _Pacing(NamedTuple):
    """A time scaling: at each of `times`, the clip is at `clip_times`.

    `pace` is the path speed ds/dt, and `change` is its derivative.
    """

    times: Array
    clip_times: Array
    pace: Array
    change: Array


def from_rest(trajectory: Trajectory, limits: Limits, start: float = 0.0) -> Retimed:
    """Ease a path, from time `start` on, so that it runs from rest to rest within the limits.

    A clip too short for its ramps is slowed as a whole. Raises SafetyError if it breaks a limit.
    """
    limits = limits.select(trajectory.joint_names)
    start = float(np.clip(start, trajectory.times[0], trajectory.times[-1]))
    path = trajectory.after(start)
    is_one_pose = len(path.times) == 1
    if is_one_pose:
        still = np.zeros_like(path.positions)
        path = Trajectory(path.joint_names, path.times, path.positions, still, still)
    if start > trajectory.times[0]:
        limits = allowing(limits, path.positions[0])
    reuse_loads(path, trajectory, limits)
    if is_one_pose or not is_within(path, limits):
        check_trajectory(path, limits).require()

    path = settled(path, limits)
    backwards = path.backwards()  # a ramp down is a ramp up of this
    longest = min(path.duration / 2, _LONGEST_RAMP)
    for speed in _SPEEDS:
        lead = _shortest_ramp_up(path, limits, speed, longest)
        if lead is None:
            continue
        tail = _shortest_ramp_up(backwards, limits, speed, longest)
        if tail is None:
            continue
        result = eased(path, lead, tail, speed)
        local = result.time_map
        time_map = TimeMap(local.times, local.clip_times + start, local.speeds)
        return Retimed(result.trajectory, time_map)
    raise SafetyError("the clip cannot be started and ended at rest; run `pose2robo fit` on it")


def eased(path: Trajectory, lead: float, tail: float, speed: float = 1.0) -> Retimed:
    """Ramp up over the first `lead` seconds of a path with times from 0, down over its `tail`."""
    knots = path.times
    if not lead and not tail and speed == 1:
        return Retimed(path, TimeMap.of(knots, knots, np.ones_like(knots)))
    times, clip_times, pace, change = _pacing(knots, lead, tail)
    points = retimed_points(path.states(clip_times), pace * speed, change * speed**2)
    trajectory = Trajectory.through(path.joint_names, times / speed, points)
    return Retimed(trajectory, TimeMap.of(trajectory.times, clip_times, pace * speed))


def settled(path: Trajectory, limits: Limits) -> Trajectory:
    """Bring to exact rest each end that is as good as at rest, if the limits allow that."""
    if len(path.times) == 1 or path.resting[[0, -1]].all():
        return path
    points = path.points
    deceleration = np.minimum(limits.acceleration, FIRM[0] * limits.per_radian)
    for end, rows in ((0, slice(0, 2)), (-1, slice(-2, None))):
        times = path.times[rows]
        span = times[1] - times[0]
        velocity, acceleration = np.abs(points[1:, end])
        is_slow = velocity <= deceleration * min(span, _SETTLING_SECONDS) / 4
        # A quintic strays by about this much when its end is brought to rest.
        stray = span * (velocity / 5 + acceleration * span / 50)
        if not is_slow.all() or not (stray <= _MAX_STRAY * limits.per_radian).all():
            continue
        trial = points[:, rows].copy()
        trial[1:, end] = 0.0
        if is_within(Trajectory.through(path.joint_names, times, trial), limits):
            points[:, rows] = trial
    return Trajectory.through(path.joint_names, path.times, points)


def cautious_length(velocity: Array, limits: Limits) -> float:
    """Return the shortest ramp, in clip time, between rest and this velocity."""
    # At a steady v, a ramp of length L peaks at 0.75 v / L and at a jerk of 1.5 v / L^2.
    usual = firm(limits)
    speed = np.abs(velocity)
    for_acceleration = (0.75 * speed / usual.acceleration).max()
    for_jerk = np.sqrt(1.5 * speed / usual.jerk).max()
    return float(max(for_acceleration, for_jerk, _SHORTEST_RAMP))


def _shortest_ramp_up(
    path: Trajectory, limits: Limits, speed: float, longest: float
) -> float | None:
    """Find a ramp's length: 0 if the path begins at rest, and None if no ramp keeps the limits."""
    start = path.state(0.0)
    if not start.velocity.any() and not start.acceleration.any():
        return 0.0
    shortest = cautious_length(start.velocity * speed, limits) * speed
    if shortest > longest and shortest > _SHORTEST_RAMP * speed:
        return None
    for length in _lengths_to_try(path.times, shortest, longest):
        ramp = eased(path.covering(0.0, length), length, 0.0, speed)
        if is_within(ramp.trajectory, limits):
            return length
    return None


def _lengths_to_try(knots: Array, shortest: float, longest: float) -> Iterator[float]:
    length = shortest
    while length < longest / _LAST_GROWTH:
        # A ramp that ends just beside a knot would leave a sliver of a span.
        nearest = float(knots[np.argmin(np.abs(knots - length))])
        yield nearest if abs(nearest - length) < _SNAP * length else length
        length *= _GROWTH
    yield longest


def _pacing(knots: Array, lead: float, tail: float) -> _Pacing:
    """Plan a ramp up, full speed, and a ramp down. `knots` are the times of the clip's points."""
    end = float(knots[-1])
    parts = [_ramp_up(knots, lead) if lead else _full_speed(np.zeros(1), delay=0.0)]

    steady = knots[(knots > lead + _SAME_TIME) & (knots < end - tail - _SAME_TIME)]
    if end - tail > lead + _SAME_TIME:
        steady = np.append(steady, end - tail)
    parts.append(_full_speed(steady, delay=lead))

    if tail:
        mirrored = _ramp_up(end - knots[::-1], tail)
        # Backwards, and without its top, which is the last point so far.
        times, clip_times, pace, change = (values[-2::-1] for values in mirrored)
        parts.append(_Pacing(end + lead + tail - times, end - clip_times, pace, -change))
    return _Pacing(*(np.concatenate(values) for values in zip(*parts, strict=True)))


def _full_speed(clip_times: Array, delay: float) -> _Pacing:
    ones = np.ones_like(clip_times)
    return _Pacing(clip_times + delay, clip_times, ones, np.zeros_like(clip_times))


def _ramp_up(knots: Array, length: float) -> _Pacing:
    """Plan a ramp from rest to full speed, with a point at each knot, where jerk may jump."""
    shares = knots[(knots > 0) & (knots < length - _SAME_TIME)] / length
    # Newton's method for the u at which the ramp passes each knot.
    at_knots = np.cbrt(shares)
    for _ in range(_NEWTON_STEPS):
        at_knots -= (_covered(at_knots) - shares) / (2 * smoothstep(at_knots))

    evenly = np.linspace(0.0, 1.0, _RAMP_SPANS + 1)[1:-1]
    distances = np.abs(evenly[:, None] - at_knots).min(axis=1, initial=1.0)
    gone = np.unique(np.concatenate([[0.0, 1.0], at_knots, evenly[distances > _NEAREST_POINTS]]))
    return _Pacing(2 * length * gone, *ramp_profile(gone, length))


def ramp_profile(gone: Array, length: float) -> tuple[Array, Array, Array]:
    """Return the clip's time, the pace and its rate, after these parts of a ramp from rest."""
    return length * _covered(gone), smoothstep(gone), 3 * gone * (1 - gone) / length


def _covered(gone: Array) -> Array:
    """Return how much of a ramp's length is covered after this part of its time."""
    return np.asarray(gone**3 * (2 - gone))

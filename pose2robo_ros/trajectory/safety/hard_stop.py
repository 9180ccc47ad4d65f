"""Stop each joint as quickly as its own limits allow, for when a position limit is near.

This is the time-optimal stop under a jerk limit. The jerk is always at its limit or zero: it builds
up a deceleration, holds that, and takes it away just as the speed reaches zero. If that overruns a
position limit, the joint keeps its full deceleration for longer, reverses, and stops on the way
back. That goes less far, since it does not ease off before the furthest point.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ..curve.peaks import POSITION_SLACK, RATE_SLACK
from ..curve.trajectory import State, Trajectory

_HOLD_SECONDS = 0.02  # at rest after the last joint, so that there is always a span
_TIME_DECIMALS = 9  # a message counts in nanoseconds
_BISECTIONS = 30
_ROUNDING = 1e-9  # rad
_FULL = 1 + RATE_SLACK / 2  # of a limit: a clip that rides it may be a little above
_HARDER = (1, 1.5, 2, 3, 5, 10, 20, 50, 100)  # times the default for an unknown limit
_SLOWER = (0.999, 0.99, 0.95, 0.9, 0.8, 0.65, 0.5, 0.3, 0.1)  # of a speed that cannot be stopped


class _JointState(NamedTuple):
    position: float
    velocity: float
    acceleration: float


class _Segment(NamedTuple):
    """A time of constant jerk."""

    duration: float
    jerk: float


@dataclass(frozen=True)
class _Bounds:
    lower: float
    upper: float
    velocity: float
    acceleration: float
    jerk: float


def stop_each_joint(start: State, limits: Limits, usual: Limits) -> Trajectory:
    """Plan the stop. `usual` has defaults for unknown limits, which yield to a position limit."""
    stops = []
    switches = [0.0]
    for joint, state in enumerate(start.rows.T.tolist()):
        first, segments = _stop_joint(_JointState(*state), _bounds_to_try(limits, usual, joint))
        stops.append((first, segments))
        switches.extend(np.cumsum([segment.duration for segment in segments]))
    switches.append(max(switches) + _HOLD_SECONDS)
    # With a point wherever any jerk changes, the controller's quintics are these very cubics.
    times = np.unique(np.round(switches, _TIME_DECIMALS))
    points = np.stack([_states_at(first, segments, times) for first, segments in stops], axis=2)
    return Trajectory.through(limits.joint_names, times, points)


def _bounds_to_try(limits: Limits, usual: Limits, joint: int) -> list[_Bounds]:
    """List rate limits, from the gentlest to the hardest that the gate would pass."""
    lower = float(limits.lower[joint])
    upper = float(limits.upper[joint])
    velocity = float(limits.velocity[joint]) * _FULL
    choices = []
    for harder in _HARDER:
        acceleration = min(limits.acceleration[joint] * _FULL, usual.acceleration[joint] * harder)
        jerk = min(limits.jerk[joint] * _FULL, usual.jerk[joint] * harder**2)
        bounds = _Bounds(
            lower - _ROUNDING, upper + _ROUNDING, velocity, float(acceleration), float(jerk)
        )
        if bounds not in choices:
            choices.append(bounds)
    slack = 0.9 * POSITION_SLACK
    return [*choices, replace(choices[-1], lower=lower - slack, upper=upper + slack)]


def _stop_joint(state: _JointState, choices: list[_Bounds]) -> tuple[_JointState, list[_Segment]]:
    """Return one joint's starting state, slower than `state` only if it must be, and its stop."""
    for bounds in choices:
        segments = _stop_within(state, bounds)
        if segments is not None:
            return state, segments
    for share in _SLOWER:
        slower = _JointState(state.position, state.velocity * share, state.acceleration * share)
        segments = _stop_within(slower, choices[-1])
        if segments is not None:
            return slower, segments
    return _JointState(state.position, 0.0, 0.0), []


def _stop_within(state: _JointState, bounds: _Bounds) -> list[_Segment] | None:
    """Plan one joint's stop, or return None if none keeps the bounds."""
    segments = _direct_stop(state, bounds)
    lowest, highest, _ = _extremes(state, segments)
    longest = 2 * sum(segment.duration for segment in segments)
    if highest > bounds.upper:
        segments = _least_turning_back(state, bounds, 1.0, longest)
    elif lowest < bounds.lower:
        segments = _least_turning_back(state, bounds, -1.0, longest)
    lowest, highest, speed = _extremes(state, segments)
    if bounds.lower <= lowest and highest <= bounds.upper and speed <= bounds.velocity:
        return [segment for segment in segments if segment.duration > 0]
    return None


def _direct_stop(state: _JointState, bounds: _Bounds) -> list[_Segment]:
    jerk = bounds.jerk
    # The joint's direction is that of the speed that is left once its acceleration is taken away.
    direction = copysign(
        1.0, state.velocity + state.acceleration * abs(state.acceleration) / (2 * jerk)
    )
    velocity = state.velocity * direction
    acceleration = state.acceleration * direction
    # With no hold, the two ramps shed the speed v at a peak deceleration of sqrt(j v + a^2 / 2).
    squared_peak = max(jerk * velocity + acceleration**2 / 2, 0.0)
    peak = min(sqrt(squared_peak), max(bounds.acceleration, -acceleration))
    hold = (squared_peak - peak * peak) / (jerk * peak) if peak else 0.0
    return [
        _Segment((acceleration + peak) / jerk, -direction * jerk),
        _Segment(hold, 0.0),
        _Segment(peak / jerk, direction * jerk),
    ]


def _least_turning_back(
    state: _JointState, bounds: _Bounds, direction: float, longest: float
) -> list[_Segment]:
    """Bisect for the shortest push that keeps the position limit in this direction."""
    too_short = 0.0
    enough = longest
    for _ in range(_BISECTIONS):
        middle = (too_short + enough) / 2
        lowest, highest, _ = _extremes(state, _turning_back(state, bounds, direction, middle))
        overruns = highest > bounds.upper if direction > 0 else lowest < bounds.lower
        if overruns:
            too_short = middle
        else:
            enough = middle
    return _turning_back(state, bounds, direction, enough)


def _turning_back(
    state: _JointState, bounds: _Bounds, direction: float, duration: float
) -> list[_Segment]:
    """Plan segments that accelerate against `direction` for a given time, and then stop."""
    to_full_push = max(state.acceleration * direction + bounds.acceleration, 0.0) / bounds.jerk
    ramp = min(duration, to_full_push)
    push = [_Segment(ramp, -direction * bounds.jerk), _Segment(duration - ramp, 0.0)]
    for segment in push:
        state = _advance(state, segment.duration, segment.jerk)
    return push + _direct_stop(state, bounds)


def _extremes(state: _JointState, segments: list[_Segment]) -> tuple[float, float, float]:
    """Return the lowest and highest position, and the highest speed."""
    seen = [state]
    for duration, jerk in segments:
        for time in _stationary_times(state, jerk):
            if 0 < time < duration:
                seen.append(_advance(state, time, jerk))
        state = _advance(state, duration, jerk)
        seen.append(state)
    positions = [each.position for each in seen]
    return min(positions), max(positions), max(abs(each.velocity) for each in seen)


def _stationary_times(state: _JointState, jerk: float) -> list[float]:
    """Find when the velocity or the acceleration is zero, under this jerk."""
    _, velocity, acceleration = state
    if jerk:
        root = sqrt(max(acceleration**2 - 2 * jerk * velocity, 0.0))
        return [-acceleration / jerk, (root - acceleration) / jerk, (-root - acceleration) / jerk]
    if acceleration:
        return [-velocity / acceleration]
    return []


def _advance(state: _JointState, time: float, jerk: float) -> _JointState:
    position, velocity, acceleration = state
    return _JointState(
        position + time * (velocity + time * (acceleration / 2 + time * jerk / 6)),
        velocity + time * (acceleration + time * jerk / 2),
        acceleration + time * jerk,
    )


def _states_at(first: _JointState, segments: list[_Segment], times: Array) -> Array:
    """Sample the states (3, times), which are exactly at rest after the last segment."""
    starts = [first]
    for segment in segments:
        starts.append(_advance(starts[-1], segment.duration, segment.jerk))
    starts[-1] = _JointState(starts[-1].position, 0.0, 0.0)
    begins = np.cumsum([0.0, *(segment.duration for segment in segments)])
    jerks = [*(segment.jerk for segment in segments), 0.0]
    states = []
    for time in times:
        index = int(begins.searchsorted(time, "right")) - 1
        states.append(_advance(starts[index], time - begins[index], jerks[index]))
    return np.array(states).T

"""Plan a stop, and a retreat from an obstacle. Both begin on the commanded path."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ..curve.peaks import is_within
from ..curve.time_map import TimeMap, retimed_points
from ..curve.trajectory import Trajectory
from .constrained import within_constraints
from .ease import cautious_length, eased, from_rest
from .gate import allowing
from .moves import brake
from .splice import between, clear_of_points, shifted

# A ramp covers this much of the path's time, and takes twice as long.
_SHORTEST_RAMP = 0.125  # s
_HEADROOM = 1.3  # over the quickest ramp, for the jitter of a controller's clock
_STRETCHES = (1.0, 1.5, 2.25)
_URGENT_STRETCHES = (1.0, 1.15, 1.3, 1.6, 2.0, 2.9)
_DELAYS = (0.0, 0.08, 0.2)  # s to go on first, where the path is at a limit already
_PATIENCE = 0.6  # s that a stop along the path may take, beyond twice the quickest stop
_RETREAT_SPEED = 0.4  # of the speed at which the robot came
_RETREAT_GRID = 0.005  # s


@dataclass(frozen=True, eq=False)
class Stop:
    """A trajectory that comes to rest, on the clock of the path that it leaves.

    `time_map` leads from that clock to the place on the path, which a brake passes more slowly.
    """

    trajectory: Trajectory
    time_map: TimeMap


def stop_along(path: Trajectory, time: float, limits: Limits, urgent: bool = False) -> Stop:
    """Brake from the state at `time`, by slowing down on the path, which must end at rest.

    Only the path has been checked for collisions, so the stop leaves it only if the limits do not
    allow stopping on it soon. It keeps the effort limits too wherever some stop can, and may use
    up their margin. An `urgent` stop keeps no headroom below the limits.
    """
    state = path.state(time)
    limits = allowing(limits, state.position)
    remaining = path.times[-1] - time
    shortest = cautious_length(state.velocity, limits)
    if not urgent:
        shortest = max(_HEADROOM * shortest, _SHORTEST_RAMP)
    if remaining <= 2 * shortest:
        return _run_out(path, time)

    direct = within_constraints(brake(path.joint_names, state, limits.kinematic), limits)
    if limits.constraints:
        shortest = max(shortest, direct.duration / 2)
    braking = replace(limits, constraints=tuple(each.for_braking() for each in limits.constraints))
    patience = 2 * direct.duration + _PATIENCE
    stretches = _URGENT_STRETCHES if urgent else _STRETCHES
    ramps = [(delay, shortest * stretch) for delay, stretch in product(_DELAYS, stretches)]
    for delay, length in sorted(ramps, key=lambda ramp: ramp[0] + 2 * ramp[1]):
        if delay + 2 * length > min(patience, remaining):
            break
        stop = ramp_down(path, time, delay, length)
        if is_within(stop.trajectory, braking):
            return stop

    # Right at a position limit, the path itself may be the only way that keeps them all.
    if remaining <= patience:
        return _run_out(path, time)
    if not np.allclose(direct.points[:, 0], state.rows, rtol=0, atol=1e-9):
        return _after_going_on(path, time, limits)
    direct = shifted(direct, time)
    ends = direct.times[[0, -1]]
    places = np.array([time, time + direct.duration / 2])  # about where the robot comes to rest
    return Stop(direct, TimeMap.of(ends, places, np.array([1.0, 0.0])))


def _at_full_speed(times: Array) -> TimeMap:
    return TimeMap.of(times, times, np.ones_like(times))


def _run_out(path: Trajectory, time: float) -> Stop:
    end = float(path.times[-1])
    if end <= time:
        end = time + _SHORTEST_RAMP
    rest = between(path, time, end)
    return Stop(rest, _at_full_speed(rest.times[[0, -1]]))


def ramp_down(path: Trajectory, time: float, delay: float, length: float) -> Stop:
    """Follow the path from `time` for `delay` seconds, and slow to rest over `length` more."""
    begin = clear_of_points(path, time + delay) if delay else time
    end = clear_of_points(path, begin + length)
    slowed = eased(shifted(between(path, time, end), -time), lead=0.0, tail=end - begin)
    local = slowed.time_map
    time_map = TimeMap(local.times + time, local.clip_times + time, local.speeds)
    return Stop(shifted(slowed.trajectory, time), time_map)


def _after_going_on(path: Trajectory, time: float, limits: Limits) -> Stop:
    begin = clear_of_points(path, time + _SHORTEST_RAMP)
    later = stop_along(path, begin, limits)
    going_on = between(path, time, begin)
    times = np.concatenate([going_on.times[:-1], later.trajectory.times])
    points = np.concatenate([going_on.points[:, :-1], later.trajectory.points], axis=1)
    time_map = TimeMap(
        np.r_[time, later.time_map.times],
        np.r_[time, later.time_map.clip_times],
        np.c_[np.ones(2), later.time_map.speeds],
    )
    return Stop(Trajectory.through(path.joint_names, times, points), time_map)


def retreat(
    commanded: Trajectory, joint: int, position: float, limits: Limits
) -> tuple[Trajectory, float] | None:
    """Plan a slow way back along `commanded`, to where `joint` last passed `position`.

    Returns the way, with times from 0, and the time of `commanded` that it leads to. Returns None
    if the joint never passed there. Raises SafetyError if the limits allow no way back.
    """
    times = np.arange(commanded.times[-1], commanded.times[0], -_RETREAT_GRID)
    sides = np.sign(commanded.sample(times)[:, joint] - position)
    passed = np.flatnonzero(sides != sides[0])
    if not len(passed):
        return None
    begin = clear_of_points(commanded, float(times[passed[0]]))
    back = between(commanded, begin, float(commanded.times[-1])).backwards()
    speed = np.full(len(back.times), _RETREAT_SPEED)
    points = retimed_points(back.points, speed, np.zeros_like(speed))
    slow = Trajectory.through(back.joint_names, back.times / _RETREAT_SPEED, points)
    return from_rest(slow, allowing(limits, slow.positions[-1])).trajectory, begin

"""Limit a spline's overshoot between its frames, whatever their spacing.

A cubic spline rings after a step, and swings far out in a span much longer than its neighbours.
So each span gets a corridor: the range of its two frames, and a little more only where the frames
show a smooth turning point. Where the spline leaves the corridor, the velocity and acceleration
at the span's ends are reduced, and the span becomes a quintic.

A polynomial stays between its lowest and highest Bezier control point. The three controls of a
quintic that belong to an end with position p, velocity v and acceleration a are

    p,    p + v h / 5,    p + 2 v h / 5 + a h^2 / 20,

with h the span's length, negative for the span before that end. So putting them inside the
corridor bounds the whole span, and it never conflicts with the next span: v = a = 0 suits both.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from .masks import at_ends
from .peaks import POSITION_SLACK, beyond
from .spline import cubic_spline
from .trajectory import Trajectory

MAX_OVERSHOOT = 0.008  # rad beyond a span's frames: what 58 rad/s^2 gives between frames at 30 Hz
STILL = 1.5e-6  # rad or m: frames this close are the same pose
LONG_SPAN = 0.15  # s: frames further apart are waypoints, or have a gap between them
_RIPPLE = 1e-4  # rad or m: an overshoot too small to be worth a less smooth curve


class _Corridor(NamedTuple):
    """The lowest and highest position allowed in each span: (spans, joints)."""

    low: Array
    high: Array


def interpolate(times: Array, positions: Array, limits: Limits, still: float = STILL) -> Array:
    """Return the points (3, frames, joints) of a smooth curve through every frame."""
    return confined(times, cubic_spline(times, positions), limits, still)


def confined(times: Array, points: Array, limits: Limits, still: float = STILL) -> Array:
    """Change a spline's points in place, so that it stays close to its frames.

    Holds are still, steps and corners do not ring, and a long span that would swing is crossed in
    one direction. Between frames that are within the position limits, it is within them too.
    """
    positions = points[0]
    if len(times) == 1:
        return points
    below, above = _turning_room(times, positions, limits)
    is_long = np.diff(times) > LONG_SPAN
    same = np.abs(np.diff(positions, axis=0)) <= still
    beside = np.pad(same, ((1, 1), (0, 0)))
    straddles_a_turn = (below + above > 0) & ~is_long[:, None] & ~beside[:-2] & ~beside[2:]
    points[1:, at_ends(same & ~straddles_a_turn)] = 0.0

    frames = _between_frames(positions)
    floor = np.minimum(limits.lower, frames.low)
    roof = np.maximum(limits.upper, frames.high)
    corridor = _Corridor(
        np.maximum(frames.low - below, floor), np.minimum(frames.high + above, roof)
    )
    alarm_low = np.maximum(corridor.low - _RIPPLE, floor - POSITION_SLACK / 10)
    alarm_high = np.minimum(corridor.high + _RIPPLE, roof + POSITION_SLACK / 10)
    one_way = is_long[:, None] & (below + above == 0)
    handled = np.zeros_like(same)
    while True:  # a change at a frame can push the span on its other side out
        curve = Trajectory.through(limits.joint_names, times, points)
        excess = beyond(curve, 0, alarm_low, alarm_high)
        straying = _reversing(curve, one_way)
        straying[excess.spans, excess.joints] = True
        straying &= ~handled
        if not straying.any():
            return points
        one_way |= straying & is_long[:, None]
        _pull_in(points, np.diff(times), corridor, one_way, at_ends(straying))
        handled |= straying


def strays(changed: Trajectory, curve: Trajectory, limits: Limits, slack: float) -> Array:
    """Mark the joints in which a change undoes what `confined` did, by over `slack` rad.

    That is, it overshoots further than any span may, or crosses a long span another way.
    """
    frames = _between_frames(curve.positions)
    room = (MAX_OVERSHOOT + slack) * limits.per_radian
    excess = beyond(changed, 0, frames.low - room, frames.high + room)
    straying = np.bincount(excess.joints, minlength=len(curve.joint_names)) > 0
    if (np.diff(curve.times) > LONG_SPAN).any():
        change = Trajectory.through(curve.joint_names, curve.times, changed.points - curve.points)
        is_long = np.diff(curve.times)[:, None] > LONG_SPAN
        most = np.where(is_long, slack * limits.per_radian, np.inf)
        straying[beyond(change, 0, -most, most).joints] = True
    return straying


def _between_frames(positions: Array) -> _Corridor:
    starts = positions[:-1]
    ends = positions[1:]
    return _Corridor(np.minimum(starts, ends), np.maximum(starts, ends))


def _turning_room(times: Array, positions: Array, limits: Limits) -> tuple[Array, Array]:
    """Compute how far below and above its two frames each span may go.

    Only a smooth reversal may leave their range. A parabola with acceleration a does so by at most
    a h^2 / 8. Twice that is allowed, up to MAX_OVERSHOOT, where the four frames around the span all
    accelerate the same way. A quick shake has too few frames in each reversal for that. There the
    motion must come towards the span and go back, and the smaller a of its two frames counts.
    """
    if len(times) < 4:
        return np.zeros_like(positions[1:]), np.zeros_like(positions[1:])
    span = np.diff(times)[:, None]
    step = np.diff(positions, axis=0)
    inner = 2 * np.diff(step / span, axis=0) / (span[1:] + span[:-1])
    acceleration = np.pad(inner, ((2, 2), (0, 0)), "edge")
    beside = np.pad(step, ((1, 1), (0, 0)))
    reverses = (beside[:-2] * beside[2:] < 0) & (np.abs(step) > STILL) & (span <= LONG_SPAN)

    def room(towards: Array) -> Array:
        at_start = towards[1:-2]
        at_end = towards[2:-1]
        way = towards > 0
        steady = way[:-3] & way[1:-2] & way[2:-1] & way[3:]
        twice = np.where(steady, at_start + at_end, 2 * np.minimum(at_start, at_end) * reverses)
        return np.asarray(np.clip(twice * (span**2 / 8), 0.0, MAX_OVERSHOOT * limits.per_radian))

    return room(acceleration), room(-acceleration)


def _reversing(curve: Trajectory, one_way: Array) -> Array:
    """Mark those `one_way` spans (spans, joints) that move against their own direction."""
    reversing = np.zeros_like(one_way)
    if one_way.any():
        step = np.diff(curve.positions, axis=0)
        creep = _RIPPLE / np.diff(curve.times)[:, None]
        slowest = np.where(one_way & (step > 0), -creep, -np.inf)
        fastest = np.where(one_way & (step < 0), creep, np.inf)
        excess = beyond(curve, 1, slowest, fastest)
        reversing[excess.spans, excess.joints] = True
    return reversing


class _Side(NamedTuple):
    """The span on one side of some frames, seen from them: each array is (frames,).

    Attributes:
        length: Negative for the span before.
        down, up: How far a control may lie from the frame.
    """

    length: Array
    down: Array
    up: Array
    one_way: Array


def _pull_in(
    points: Array, span: Array, corridor: _Corridor, one_way: Array, chosen: Array
) -> None:
    """Put the Bezier controls beside the chosen frames inside the corridors on both sides.

    In a `one_way` span each end's controls keep to its own half, and in order. The controls then
    rise or fall throughout, and so does the curve.
    """
    rows, joints = np.nonzero(chosen)
    position, velocity, acceleration = points[:, rows, joints]
    sides = []
    for direction, neighbour in ((-1, rows - 1), (1, rows)):
        index = np.clip(neighbour, 0, len(span) - 1)
        exists = index == neighbour
        in_order = exists & one_way[index, joints]
        halfway = (points[0, index, joints] + points[0, index + 1, joints]) / 2
        low = np.where(in_order, np.minimum(position, halfway), corridor.low[index, joints])
        high = np.where(in_order, np.maximum(position, halfway), corridor.high[index, joints])
        down = np.where(exists, low - position, -np.inf)
        up = np.where(exists, high - position, np.inf)
        sides.append(_Side(direction * span[index], down, up, in_order))
    for side in sides:
        lever = 2 * side.length / 5
        velocity = np.clip(velocity * lever, side.down, side.up) / lever
    for side in sides:
        second = velocity * side.length / 5
        down = np.where(side.one_way & (second > 0), second, side.down)
        up = np.where(side.one_way & (second < 0), second, side.up)
        lever = side.length**2 / 20
        acceleration = np.clip(acceleration * lever, down - 2 * second, up - 2 * second) / lever
    points[1, rows, joints] = velocity
    points[2, rows, joints] = acceleration

"""Two moves that we add to a clip: the straight way between poses, and the quickest stop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ..curve.peaks import POSITION_SLACK, is_within
from ..curve.trajectory import State, Trajectory
from .gate import allowing, require_near_limits
from .hard_stop import stop_each_joint

GENTLE = (0.75, 2.0, 20.0)  # rad/s, rad/s^2, rad/s^3
FIRM = (10.0, 200.0)  # rad/s^2, rad/s^3
DEFAULTS = (
    f"moves between poses use half of each limit, and at most {GENTLE[0]:g} rad/s, "
    f"{GENTLE[1]:g} rad/s^2 and {GENTLE[2]:g} rad/s^3; where a limit is unknown, starting and "
    f"braking use {FIRM[0]:g} rad/s^2 and {FIRM[1]:g} rad/s^3 (a quarter, in m, for sliding joints)"
)
_SHORTEST = 0.02  # s: two cycles of a usual controller
_QUINTIC_PEAKS = (1.875, 5.7736, 60.0)  # velocity, acceleration and jerk, going 1 rad in 1 s
_STRETCHES = (1.0, 1.15, 1.35, 1.6, 2.05)  # of a stop's least duration, tried in turn


def firm(limits: Limits) -> Limits:
    """Return the limits with cautious defaults for unknown accelerations and jerks."""
    acceleration = _or_default(limits.acceleration, FIRM[0] * limits.per_radian)
    jerk = _or_default(limits.jerk, FIRM[1] * limits.per_radian)
    return replace(limits, acceleration=acceleration, jerk=jerk)


def straight_move(start: Array, goal: Array, limits: Limits) -> Trajectory:
    """Plan a gentle line in joint space, from rest to rest. Poses have the joints of `limits`.

    `start` may be slightly outside the position limits, and `goal` not. Raises SafetyError.
    """
    names = limits.joint_names
    require_near_limits(start, limits)
    outside = np.maximum(limits.lower - goal, goal - limits.upper)
    for joint in np.flatnonzero(~(outside <= POSITION_SLACK)):
        raise SafetyError(
            f'"{names[joint]}" would end at {goal[joint]:.6g}, outside its limits of '
            f"{limits.lower[joint]:g} to {limits.upper[joint]:g}; bring it inside, or check "
            "the URDF and the robot's calibration"
        )
    allowed = [
        np.minimum(limits.rate(order) / 2, gentle * limits.per_radian)
        for order, gentle in enumerate(GENTLE, 1)
    ]
    duration = float(rest_to_rest_durations(goal - start, allowed))
    return _quintic(names, State.at_rest(start), State.at_rest(goal), _in_whole_ms(duration))


def rest_to_rest_durations(steps: Array, allowed: Sequence[Array]) -> Array:
    """Compute the shortest time of a quintic from rest to rest, for each step (..., joints).

    `allowed` holds the joints' velocity, acceleration and jerk limits.
    """
    # Over a distance d in a time T, the quintic's k-th derivative peaks at peak_k d / T^k.
    durations = [
        (np.abs(steps) * peak / limit).max(axis=-1) ** (1 / order)
        for order, (peak, limit) in enumerate(zip(_QUINTIC_PEAKS, allowed, strict=True), 1)
    ]
    return np.asarray(np.max(durations, axis=0))


def brake(joint_names: Sequence[str], start: State, limits: Limits) -> Trajectory:
    """Plan a quick stop that never passes a position limit. The gate passes it for any state.

    From a state that the limits cannot stop in time, it begins at a speed that they can.
    """
    for _, joint in np.argwhere(~np.isfinite(start.rows)):
        raise SafetyError(
            f'the state of "{joint_names[joint]}" is not finite; check its joint states'
        )
    limits = allowing(limits.select(joint_names), start.position)
    velocity = np.clip(start.velocity, -limits.velocity, limits.velocity)
    acceleration = np.clip(start.acceleration, -limits.acceleration, limits.acceleration)
    start = State(start.position, velocity, acceleration)

    # A default must not forbid the acceleration that a joint already has.
    usual = firm(limits)
    usual = replace(usual, acceleration=np.maximum(usual.acceleration, np.abs(acceleration)))
    return _stop_together(start, usual) or stop_each_joint(start, limits, usual)


def _stop_together(start: State, limits: Limits) -> Trajectory | None:
    """Stop all joints at once, each with a cubic velocity. None if that breaks a limit."""
    # From a steady speed v, a stop that takes T peaks at 1.5 v / T and at a jerk of 6 v / T^2.
    speed = np.abs(start.velocity)
    least = max(
        (1.5 * speed / limits.acceleration).max(),
        np.sqrt(6 * speed / limits.jerk).max(),
        (2 * np.abs(start.acceleration) / limits.jerk).max(),
    )
    for stretch in _STRETCHES:
        duration = _in_whole_ms(least * stretch)
        travel = duration * (start.velocity / 2 + start.acceleration * duration / 12)
        rest = State.at_rest(start.position + travel)
        stop = _quintic(limits.joint_names, start, rest, duration)
        if is_within(stop, limits):
            return stop
    return None


def _or_default(limit: Array, default: Array) -> Array:
    return np.where(np.isinf(limit), default, limit)


def _quintic(names: Sequence[str], start: State, goal: State, duration: float) -> Trajectory:
    return Trajectory.through(names, [0.0, duration], np.stack([start.rows, goal.rows], axis=1))


def _in_whole_ms(duration: float) -> float:
    return float(np.ceil(max(duration, _SHORTEST) * 1000) / 1000)

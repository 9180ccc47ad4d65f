"""Cautious velocity and acceleration limits for the joints that have none."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import listing
from ...model.robot.end_stops import EndStopSpeeds
from ...model.robot.inertia import size_of
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.plausible import MAX_VELOCITY

_TIP_SPEED = 2.0  # m/s, of the furthest link that a hinge moves
_HINGE_SPEEDS = (1.5, 6.0)  # rad/s: a large arm's base, and a hobby servo
_SLIDE_SPEED = 0.5  # m/s
_RAMP_TIME = 0.2  # s, from rest to full speed

# Makers of large, geared arms allow less than that; docs/figures.md compares their limits.
_GEARED_RAMP_TIME = 0.3  # s
_GEARED_MAX_ACCELERATION = 9.9  # rad/s^2
_GEARED_MIN_SIZE = 0.7  # m, of the robot
_GEARED_MIN_EFFORT = 5.0  # N m
_GEARED_MAX_VELOCITY = 3.5  # rad/s
_ARM_MAX_VELOCITY = 6.0  # rad/s: on an arm, a joint up to this speed counts as geared too
_ARM_MAX_JOINTS = 10
_LARGE_ARM = 1.5  # m: beyond this size, an arm's ramp time grows as its size to the power of 1.5


def with_assumed_limits(limits: Limits, robot: Robot) -> Limits:
    """Replace each unknown velocity and acceleration limit, and record that in `assumed`.

    A velocity limit that no joint reaches, such as 1000 rad/s, counts as unknown.
    """
    full = limits.scaled(1 / limits.scale)
    is_motor = np.array([name in robot.joint_names for name in full.joint_names], dtype=bool)
    is_absurd = (full.velocity > MAX_VELOCITY * full.per_radian) & ~full.continuous
    no_velocity = is_motor & (np.isinf(full.velocity) | is_absurd)
    no_acceleration = is_motor & np.isinf(full.acceleration)
    if not (no_velocity | no_acceleration).any():
        return limits

    velocity = np.where(no_velocity, _velocities(full, robot), full.velocity)
    acceleration = np.where(no_acceleration, _accelerations(full, robot, velocity), np.inf)
    velocity = np.minimum(limits.velocity, _with_followers(velocity, full) * limits.scale)
    acceleration = _with_followers(acceleration, full) * limits.scale
    acceleration = np.minimum(limits.acceleration, acceleration)

    parts = [
        _description(kind, values, unknown, limits, is_motor)
        for kind, values, unknown in (
            ("velocity", velocity, no_velocity),
            ("acceleration", acceleration, no_acceleration),
        )
        if unknown.any()
    ]
    line = f"{' and '.join(parts)}, since none is known; give the real ones with `limits=`"
    return replace(
        limits, velocity=frozen(velocity), acceleration=frozen(acceleration), assumed=(line,)
    )


def _velocities(limits: Limits, robot: Robot) -> Array:
    """Choose a speed for each joint, which is lower the further its links reach."""
    reach = dict.fromkeys(robot.link_names, 0.0)
    for link in reversed(robot.link_names[1:]):
        joint = robot.joint_above[link]
        length = float(np.linalg.norm(joint.parent_from_joint[:3, 3]))
        reach[joint.parent] = max(reach[joint.parent], reach[link] + length)
    levers = np.array([reach[robot.axes[name].joint.child] for name in limits.joint_names])
    slowest, fastest = _HINGE_SPEEDS
    hinge_speeds = np.maximum(_TIP_SPEED / np.maximum(levers, _TIP_SPEED / fastest), slowest)
    return np.where(limits.slides, _SLIDE_SPEED, hinge_speeds)


def _accelerations(limits: Limits, robot: Robot, velocity: Array) -> Array:
    """Choose an acceleration for each joint, in proportion to its speed limit."""
    has_end_stops = any(isinstance(each, EndStopSpeeds) for each in limits.constraints)
    is_arm = len(robot.joint_names) <= _ARM_MAX_JOINTS or has_end_stops
    is_slow = velocity < (_ARM_MAX_VELOCITY if is_arm else _GEARED_MAX_VELOCITY)
    is_strong = (limits.effort >= _GEARED_MIN_EFFORT) & ~limits.slides
    size = size_of(robot)
    is_geared = is_slow & is_strong & (size >= _GEARED_MIN_SIZE)
    ramp_time = _GEARED_RAMP_TIME
    if is_arm and size > _LARGE_ARM:
        ramp_time *= (size / _LARGE_ARM) ** 1.5
    geared = np.minimum(velocity / ramp_time, _GEARED_MAX_ACCELERATION)
    return np.where(is_geared, geared, velocity / _RAMP_TIME)


def _with_followers(rates: Array, limits: Limits) -> Array:
    """Give each mimic joint the rate that its leader's implies."""
    rates = np.array(rates)
    names = limits.joint_names
    for name, mimic in limits.mimics.items():
        if mimic.multiplier and name in names and mimic.leader in names:
            rates[names.index(name)] = abs(mimic.multiplier) * rates[names.index(mimic.leader)]
    return rates


def _description(kind: str, values: Array, unknown: Array, limits: Limits, is_motor: Array) -> str:
    """Describe them, as in: acceleration limits of 7.25 to 8.7 rad/s^2 for every joint."""
    per_time = "/s" if kind == "velocity" else "/s^2"
    ranges = []
    for unit, chosen in (("rad", unknown & ~limits.slides), ("m", unknown & limits.slides)):
        if chosen.any():
            ends = dict.fromkeys(f"{end:.3g}" for end in np.sort(values[chosen])[[0, -1]])
            ranges.append(f"{' to '.join(ends)} {unit}{per_time}")
    names = [limits.joint_names[joint] for joint in np.flatnonzero(unknown)]
    joints = "every joint" if len(names) == is_motor.sum() > 1 else listing(names, most=4)
    return f"{kind} limits of {' or '.join(ranges)} for {joints}"

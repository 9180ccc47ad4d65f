"""Build the one curve through a motion's frames, which is checked, retimed and sent to a robot."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import TURN, wrapped
from ...model.motion import Motion
from ...model.robot.limits import Limits
from .confine import confined, interpolate, strays
from .jumps import wraps
from .masks import at_ends, widened
from .peaks import POSITION_SLACK, RATE_SLACK, breaches, broken_spans, is_within
from .rounding import MAX_CHANGE, is_even, needed_spread, proven, softened
from .spline import RINGING, cubic_spline
from .stamps import repeated_rows
from .trajectory import Trajectory

_SPARE_SPREAD = 1.5  # times the averaging that rounding is expected to need
_DENSE = 0.004  # s between frames: any closer, and the sixth decimal is worth 1% of an arm's torque
_DENSE_SPREAD = 0.003  # s, over which such frames are averaged


def trajectory_of(motion: Motion, limits: Limits | None = None) -> Trajectory:
    """Build a motion's curve, with times from 0. It may begin and end in motion: see `from_rest`.

    It passes through the frames, and leaves the range of the two around it by less than 0.01 rad
    (`confine.MAX_OVERSHOOT`, and `MAX_CHANGE` on top). Without limits it has a point for each
    frame; with them, one for each frame of `tidied`. A joint whose frames keep the limits while
    the curve through them does not, because of rounding or ringing, gets a softer curve that
    passes very near them. With a constraint such as torque, dense frames are always softened.
    """
    if limits is None:
        return _unlimited_curve(motion)
    limits = limits.select(motion.joint_names, motion.source)
    curve = _curve_within(motion, limits.kinematic)
    if limits.constraints and len(curve.times) > 2 and np.median(np.diff(curve.times)) < _DENSE:
        return _without_rounding(curve, limits.kinematic)
    return curve


def tidied(motion: Motion, limits: Limits) -> Motion:
    """Remove the artefacts of recording and rounding from a motion, and start its times at 0.

    Rows that only repeat are gone, continuous joints do not wrap, and rounding takes no joint past
    a position limit or away from the leader that it mimics.
    """
    limits = limits.select(motion.joint_names, motion.source)
    markers = tuple(replace(mark, time=mark.time - motion.times[0]) for mark in motion.markers)
    motion = _without_repeats(motion)
    times = _even_times(motion)
    positions = motion.positions
    if limits.continuous.any():
        turns = np.cumsum(wraps(times, positions, limits) * limits.continuous, axis=0)
        positions = positions - TURN * np.pad(turns, ((1, 0), (0, 0)))
    if (positions < limits.lower).any() or (positions > limits.upper).any():
        inside = np.clip(positions, limits.lower, limits.upper)
        positions = np.where(np.abs(inside - positions) <= POSITION_SLACK, inside, positions)
    if limits.mimics.keys() & limits.joint_names:
        demanded = mimic_positions(positions, limits)
        gap = positions - demanded
        gap = np.where(limits.continuous, wrapped(gap), gap)
        agrees = np.abs(gap).max(axis=0) <= MAX_CHANGE * limits.per_radian
        positions = np.where(agrees, demanded, positions)
    return replace(motion, times=times, positions=positions, markers=markers)


def mimic_positions(positions: Array, limits: Limits) -> Array:
    """Return the positions with each mimic joint where its leader's column puts it."""
    names = limits.joint_names
    demanded = np.array(positions)
    for column, name in enumerate(names):
        mimic = limits.mimics.get(name)
        if mimic and mimic.leader in names:
            leader = positions[..., names.index(mimic.leader)]
            demanded[..., column] = leader * mimic.multiplier + mimic.offset
    return demanded


def _even_times(motion: Motion) -> Array:
    """Return the times from 0, evenly spaced if only rounding says otherwise."""
    times = motion.times - motion.times[0]
    if is_even(times):
        times = np.linspace(0.0, times[-1], len(times))
    return np.asarray(times)


def _without_repeats(motion: Motion) -> Motion:
    """Drop repeated rows until none is left. The others keep their frame numbers, for messages."""
    while (repeated := repeated_rows(motion)).any():
        kept = ~repeated
        motion = replace(
            motion,
            times=motion.times[kept],
            positions=motion.positions[kept],
            root=None if motion.root is None else motion.root[kept],
            frames=motion.frame_numbers[kept],
        )
    return motion


def _unlimited_curve(motion: Motion) -> Trajectory:
    names = motion.joint_names
    free = np.full(len(names), np.inf)
    limits = Limits(names, -free, free, free, free, free, free, np.zeros(len(names), dtype=bool))
    distinct = _without_repeats(motion)
    times = _even_times(distinct)
    curve = Trajectory.through(names, times, interpolate(times, distinct.positions, limits))
    if distinct is motion:
        return curve
    every_time = _even_times(motion)
    return Trajectory.through(names, every_time, curve.states(every_time))


def _curve_within(motion: Motion, limits: Limits) -> Trajectory:
    tidy = tidied(motion, limits)
    spline = cubic_spline(tidy.times, tidy.positions)
    points = confined(tidy.times, spline.copy(), limits)
    curve = Trajectory.through(motion.joint_names, tidy.times, points)
    broken = broken_spans(curve, limits)
    if len(tidy) < 3 or not broken.any():
        return curve
    rippling = _with_ripple(curve, spline, broken, limits)
    if rippling is not curve:
        broken = broken_spans(rippling, limits)
    return _with_softer_joints(rippling, np.flatnonzero(broken.any(axis=0)), limits)


def _with_ripple(curve: Trajectory, spline: Array, broken: Array, limits: Limits) -> Trajectory:
    """Restore the plain spline where a limit is broken only by holding exactly still.

    An ease that ends between two frames needs a little of the hold to die away in.
    """
    names = curve.joint_names
    points = curve.points
    was_confined = (spline != points).any(axis=0)
    joints = np.flatnonzero((widened(at_ends(broken), RINGING) & was_confined).any(axis=0))
    if not len(joints):
        return curve
    own = limits.select([names[joint] for joint in joints])
    plain = Trajectory.through(own.joint_names, curve.times, spline[..., joints])
    middles = curve.times[:-1] + np.diff(curve.times) / 2
    ripple = np.abs(plain.sample(middles) - curve.sample(middles)[:, joints])
    no_better = broken_spans(plain, own) | (ripple > MAX_CHANGE * own.per_radian)
    cured = at_ends(broken[:, joints] & ~widened(no_better, RINGING + 1))
    if not cured.any():
        return curve
    released = np.zeros_like(was_confined)
    released[:, joints] = widened(cured, RINGING)
    points[:, released] = spline[:, released]
    # A span from a released frame to a held one is new, and must not overshoot either.
    trial = Trajectory.through(names, curve.times, points)
    spoilt = strays(trial, curve, limits, MAX_CHANGE)
    spoilt[breaches(trial, limits, 0).joints] = True
    points[..., spoilt] = curve.points[..., spoilt]
    return Trajectory.through(names, curve.times, points)


def _with_softer_joints(curve: Trajectory, joints: Array, limits: Limits) -> Trajectory:
    """Soften those of `joints` whose frames do not themselves prove that a limit is broken."""
    times = curve.times
    for order in (1, 2, 3):
        evidence = proven(times, curve.positions[:, joints], limits.rate(order)[joints], order)
        joints = joints[~evidence.any(axis=0)]
    if not len(joints):
        return curve
    points = curve.points
    for joint in joints:
        own = limits.select([curve.joint_names[joint]])
        exact = Trajectory.through(own.joint_names, times, points[..., [joint]])
        widest = _SPARE_SPREAD * needed_spread(times, own, RATE_SLACK)[0]
        for softer in softened(times, exact.positions, own, widest):
            trial = Trajectory.through(own.joint_names, times, softer)
            if is_within(trial, own) and not strays(trial, exact, own, MAX_CHANGE).any():
                points[..., [joint]] = softer
                break
    return Trajectory.through(curve.joint_names, times, points)


def _without_rounding(curve: Trajectory, limits: Limits) -> Trajectory:
    """Soften every joint, limited or not, since a constraint feels all their accelerations."""
    points = curve.points
    was_within = ~broken_spans(curve, limits).any(axis=0)
    for joint, name in enumerate(curve.joint_names):
        own = limits.select([name])
        exact = Trajectory.through(own.joint_names, curve.times, points[..., [joint]])
        for softer in reversed([*softened(curve.times, exact.positions, own, _DENSE_SPREAD)]):
            trial = Trajectory.through(own.joint_names, curve.times, softer)
            if was_within[joint]:
                is_no_worse = is_within(trial, own)
            else:
                is_no_worse = not len(breaches(trial, own, 0).spans)
            if is_no_worse and not strays(trial, exact, own, MAX_CHANGE).any():
                points[..., [joint]] = softer
                break
    return Trajectory.through(curve.joint_names, curve.times, points)

"""Check the curve that a controller would run against the limits and constraints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...model.motion import Motion
from ...model.robot.limits import ORDERS, Limits
from ..curve.jumps import wraps
from ..curve.peaks import breaches, constraint_usage
from ..curve.stamps import is_noisy
from ..curve.through_frames import tidied, trajectory_of
from ..curve.trajectory import Trajectory
from .finding import Finding
from .report import Report, worst_first
from .violations import ViolationFinder

_NOISE_ADVICE = (
    "the frames or their time stamps jitter, as a recording's do; a fit with `smooth=` removes that"
)


def check_motion(motion: Motion, limits: Limits) -> Report:
    """Check a motion against exactly these limits, between its frames too.

    Collisions and balance are for `Preparation.check`, which calls this. If the report is ok, its
    trajectory passes the gate once `from_rest` has eased its ends.

    Raises:
        InputError: If `limits` lacks one of the motion's joints.
    """
    limits = limits.select(motion.joint_names, motion.source)
    tidy = tidied(motion, limits)
    curve = trajectory_of(motion, limits)
    finder = ViolationFinder(tidy.times, tidy.frame_numbers, tidy.positions, limits)
    found = [*finder.positions(curve), *finder.mimics(), *finder.constraints(curve)]
    doubtful = []
    for order in (1, 2, 3):
        sure, unsure = finder.rates(curve, order)
        found += sure
        doubtful += unsure
    # A violation that rounding may explain is listed only if its joint has no real one. It cannot
    # be dropped altogether, because the gate would refuse the curve.
    failing = {violation.joint for violation in found}
    found += [violation for violation in doubtful if violation.joint not in failing]

    notes = [*_wrap_notes(motion, limits, failing), *_constraint_notes(motion, limits)]
    too_fast = any(violation.kind != "position" for violation in found)
    if too_fast and is_noisy(tidy.times, tidy.positions):
        notes.append(_NOISE_ADVICE)
    return _report(found, limits, curve, notes, motion.source)


def check_poses(motion: Motion, curve: Trajectory, limits: Limits) -> Report:
    """Check only the limits that slowing cannot satisfy. `curve` is the motion's."""
    tidy = tidied(motion, limits)
    finder = ViolationFinder(tidy.times, tidy.frame_numbers, tidy.positions, limits)
    found = [*finder.frames_outside(), *finder.mimics()]
    if np.isinf(constraint_usage(curve, limits)):
        found += [finding for finding in finder.constraints(curve) if finding.cause == "static"]
    notes = tuple(_constraint_notes(motion, limits))
    return _report(found, limits, curve, notes, motion.source)


def check_trajectory(trajectory: Trajectory, limits: Limits) -> Report:
    """Check a trajectory exactly as it is. Its points count as frames, from 1."""
    limits = limits.select(trajectory.joint_names, "trajectory")
    times = trajectory.times - trajectory.times[0]
    finder = ViolationFinder(times, np.arange(1.0, len(times) + 1), trajectory.positions, limits)
    trajectory = replace(trajectory, times=times)
    found = [*finder.positions(trajectory), *finder.constraints(trajectory)]
    for order in (1, 2, 3):
        found += finder.runs(order, breaches(trajectory, limits, order))
    return _report(found, limits, trajectory, (), "trajectory")


def _report(
    found: Iterable[Finding], limits: Limits, curve: Trajectory, notes: Iterable[str], source: str
) -> Report:
    return Report(
        violations=worst_first(found),
        unchecked=_unchecked(limits),
        trajectory=curve,
        notes=tuple(notes),
        source=source,
        assumed=limits.assumed,
        not_checked=limits.not_checked,
    )


def _unchecked(limits: Limits) -> dict[str, tuple[str, ...]]:
    unknown = {}
    for order in (1, 2, 3):
        joints = np.flatnonzero(np.isinf(limits.rate(order)))
        unknown[ORDERS[order]] = tuple(limits.joint_names[joint] for joint in joints)
    unknown |= {constraint.kind: constraint.unchecked for constraint in limits.constraints}
    return {kind: names for kind, names in unknown.items() if names}


def _constraint_notes(motion: Motion, limits: Limits) -> Iterator[str]:
    for constraint in limits.constraints:
        yield from constraint.notes(has_root=motion.root is not None)


def _wrap_notes(motion: Motion, limits: Limits, failing: set[str | None]) -> Iterator[str]:
    turns = wraps(motion.times, motion.positions, limits)
    for joint in np.flatnonzero(turns.any(axis=0)):
        name = motion.joint_names[joint]
        frame = motion.frame_numbers[np.flatnonzero(turns[:, joint])[0] + 1]
        if limits.continuous[joint]:
            yield f'continuous joint "{name}" wraps, first at frame {frame:.10g}; it was unwrapped'
        elif name not in failing:
            yield f'"{name}" wraps at frame {frame:.10g}, and would swing back a whole turn there'

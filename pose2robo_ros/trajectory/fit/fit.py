"""Turn any motion into one that the robot can do, slowed only where it must be."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, SafetyError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ..curve.jumps import flips, wraps
from ..curve.peaks import is_within, reuse_loads
from ..curve.stamps import is_noisy
from ..curve.through_frames import tidied, trajectory_of
from ..curve.time_map import Retimed
from ..curve.trajectory import Trajectory
from ..safety.check import check_poses
from ..safety.ease import cautious_length, eased, from_rest, settled
from ..safety.finding import CAUSES, Finding
from ..safety.gate import approve
from ..safety.report import worst_first
from .path import clean_path
from .reshape import reshaped
from .result import Fit
from .retime import Retimer
from .rows import failed_check, rows_of, with_room_for_rounding

HIGHEST_RATE = 10_000.0  # Hz; times have six decimals
_LOWEST_CUTOFF = 0.01  # Hz
_MAX_ATTEMPTS = 30
_MAX_FLIP = 1.0  # rad: a smaller flip may be a twitch that is meant, or noise
_MAX_FLIP_TIME = 0.15  # s: rows that are further apart are waypoints, which may well go to and fro
_MUCH_LONGER = 1.2  # times the authored length: from here on, noise is worth a word
_NOISE_ADVICE = (
    "note: the frames or their time stamps jitter, as a recording's do, and the robot would "
    "follow each jolt slowly; `smooth=` removes the jitter first, and keeps more of the timing"
)


class _Timing(NamedTuple):
    """One timing of a motion.

    Attributes:
        rows: The sampled motion, for the CSV.
        frame_times: When the rows show each authored frame.
        retimed: The curve, for a robot.
    """

    rows: Motion
    frame_times: Array
    retimed: Retimed


def fit_motion(
    motion: Motion,
    limits: Limits,
    *,
    rate: float = 100.0,
    clamp: bool = False,
    smooth: float | None = None,
    check_path: Callable[[Motion, Trajectory], Iterable[Finding]] | None = None,
) -> Fit:
    """Retime a motion to keep all limits, never faster than authored, as rows at `rate` Hz.

    `clamp` rounds positions into their limits; without it they raise SafetyError.
    `smooth` first removes jitter above that many Hz. `check_path` is given the path that
    results, before it is retimed; what it finds raises SafetyError.
    """
    _check_arguments(motion, rate, smooth)
    limits = limits.select(motion.joint_names, motion.source)
    shaped, notes = reshaped(tidied(motion, limits), limits, clamp, smooth)
    if notes:  # rows that were stamped almost together may now repeat each other
        shaped = tidied(shaped, limits)
    curve = trajectory_of(shaped, limits)
    report = check_poses(shaped, curve, limits)
    if check_path is not None:
        found = [*report.violations, *check_path(shaped, curve)]
        report = replace(report, violations=worst_first(found))
    report.require()

    authored_times = motion.times - motion.times[0]
    timing = _unchanged(shaped, curve, limits, rate, authored_times)
    if timing is None:
        _refuse_jumps(shaped, limits)
        timing = _slowed(shaped, curve, limits, rate, authored_times)
    trajectory = timing.retimed.trajectory
    approve(trajectory, limits)

    much_longer = timing.rows.duration > _MUCH_LONGER * motion.duration
    if much_longer and smooth is None and is_noisy(shaped.times, shaped.positions):
        notes.append(_NOISE_ADVICE)
    return Fit(
        timing.rows,
        trajectory,
        timing.retimed.time_map,
        motion,
        timing.frame_times,
        tuple(notes),
        report,
    )


def _check_arguments(motion: Motion, rate: float, smooth: float | None) -> None:
    if not 0 < rate <= HIGHEST_RATE:
        raise InputError(
            f"the rate is {rate:g} Hz; it must be above 0, and {HIGHEST_RATE:g} at most"
        )
    if smooth is not None and not _LOWEST_CUTOFF <= smooth < inf:
        raise InputError(
            f"the smoothing cutoff is {smooth:g} Hz; it must be {_LOWEST_CUTOFF:g} or more"
        )
    if not motion.joint_names:
        raise InputError(f"{motion.source}: there are no joints to fit; is it the right file?")


def _refuse_jumps(motion: Motion, limits: Limits) -> None:
    """Raise SafetyError for a wrap or a large flip, which slowing would turn into a real swing."""
    large = np.abs(np.diff(motion.positions, axis=0)) > _MAX_FLIP * limits.per_radian
    if not large.any():
        return
    is_brief = np.diff(motion.times)[:, None] < _MAX_FLIP_TIME
    jumps_by_cause = {
        "wrap": wraps(motion.times, motion.positions, limits) != 0,
        "flip": flips(motion.positions, limits)[1:] & large & is_brief,
    }
    for cause, jumps in jumps_by_cause.items():
        if jumps.any():
            span, joint = np.argwhere(jumps)[0]
            raise SafetyError(
                f"{motion.source}: at frame {motion.frame_numbers[span + 1]:.10g}, "
                f'"{motion.joint_names[joint]}" has {CAUSES[cause]}. Slowed down, it would be a '
                "real swing; if that is meant, spread it over more frames"
            )


def _unchanged(
    motion: Motion, curve: Trajectory, limits: Limits, rate: float, authored_times: Array
) -> _Timing | None:
    """Return the authored timing if it keeps the limits, and else None."""
    if not is_within(curve, limits):
        return None
    path = settled(curve, limits)
    if _has_sudden_end(path, limits):
        return None
    reuse_loads(path, curve, limits)
    rows = rows_of(motion, eased(path, 0.0, 0.0), limits, rate)
    if failed_check(rows, path, limits) is not None:
        return None
    return _Timing(rows, authored_times, from_rest(path, limits))


def _has_sudden_end(path: Trajectory, limits: Limits) -> bool:
    """Test whether starting or ending in motion breaks a limit."""
    moves, accelerates = path.points[1:, [0, -1]].any(axis=1)
    acceleration_is_bounded = np.isfinite(limits.acceleration) | bool(limits.constraints)
    breaks_acceleration = moves & acceleration_is_bounded
    breaks_jerk = (moves | accelerates) & np.isfinite(limits.jerk)
    return bool((breaks_acceleration | breaks_jerk).any())


def _ramp_length(path: Trajectory, end: int, limits: Limits) -> float:
    """Choose the first length of an end's ramp. Retiming stretches it where a limit is known."""
    if path.resting[end]:
        return 0.0
    unlimited = np.isinf(limits.acceleration) & np.isinf(limits.jerk)
    speed = np.minimum(np.abs(path.velocities[end]), limits.velocity)
    return min(cautious_length(speed * unlimited, limits), path.duration / 2)


def _slowed(
    motion: Motion, curve: Trajectory, limits: Limits, rate: float, authored_times: Array
) -> _Timing:
    """Retime, and retime again wherever the rounded rows would still fail `check`."""
    path = settled(clean_path(motion, curve, limits), limits.kinematic)
    ramped = eased(path, _ramp_length(path, 0, limits), _ramp_length(path, -1, limits))
    reuse_loads(ramped.trajectory, curve, limits)
    retimer = Retimer(ramped.trajectory, with_room_for_rounding(limits, rate))
    for _ in range(_MAX_ATTEMPTS):
        found = retimer.attempt()
        if found is None:
            continue
        retimed = replace(found, time_map=found.time_map.after(ramped.time_map))
        rows = rows_of(motion, retimed, limits, rate, soften=bool(limits.constraints))
        failure = failed_check(rows, found.trajectory, limits)
        if failure is None:
            return _Timing(rows, retimed.time_map.new_time(authored_times), retimed)
        for violation in failure.violations:
            retimer.slow_down(found.trajectory, violation, failure.trajectory)
    raise SafetyError(
        f"{motion.source}: no timing was found whose rows at {rate:g} Hz keep the limits; "
        "try `smooth=`, or another `rate=`"
    )

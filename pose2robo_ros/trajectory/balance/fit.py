"""Change a motion as little as it takes for a legged robot to stay up.

The first attempt keeps the clip's timing and its footholds, and moves only the legs and the root.
Wherever that still fails, the next one is slower. Last of all the stride is shortened.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.signals import maximum_filter
from ..collision.checker import CollisionChecker
from ..curve.through_frames import trajectory_of
from ..curve.time_map import TimeMap
from ..curve.trajectory import Trajectory
from ..fit.fit import fit_motion
from ..preparation.motion_check import Correction
from ..safety.check import check_motion
from .assess import MARGINAL, Balance, assess_motion
from .body import LeggedBody
from .changes import describe_changes
from .findings import frames_at
from .rebalance import Attempt, Rebalancer
from .robustness import count_steps, robustness_note
from .separation import Clash
from .signals import RATE, smoothed

_SOLID_MARGIN = 0.03  # of the body's height: a clip with this much, and no step, is left alone
_THIN_MARGIN = 0.033  # of the body's height
_MIN_GAIN = 0.002  # of the body's height
_MAX_FOOT_ERROR = 0.01  # of the body's height
_MAX_LOAD = 0.96  # of an effort limit
_USABLE = 0.9  # of each rate limit
_MAX_LATER_SLOWING = 1.3
_END_SECONDS = 0.2
_SLOWING_REACH = 0.8  # s before and after a failure
_SLOWING_BLEND = 0.25  # s
# Each retry's slowing factor, for wherever the previous attempt failed, and its stride factor.
_RETRIES = ((1.4, 1.0), (1.9, 1.0), (2.4, 1.0), (2.4, 0.7), (2.4, 0.5))
_MAX_CLASH_RETRIES = 3
_CLASH_REACH = 0.3  # s before and after a collision


def balanced(
    body: LeggedBody, limits: Limits, motion: Motion, sag: float, checker: CollisionChecker | None
) -> Correction:
    """Return a motion in which the robot stays up, with notes on what was changed.

    Args:
        body: The robot.
        limits: Of all `robot.joint_names`. An effort is infinite where it is not known.
        motion: With or without a root. Leg joints that it lacks are added.
        sag: The position error, in rad, at which a servo gives its full effort.
        checker: Finds the collisions that changed legs cause, so that they are avoided.

    Raises:
        SafetyError: With the time at which no attempt stays up, or at which the clip jumps.
    """
    curve = trajectory_of(motion)
    authored = assess_motion(body, motion, curve)
    if authored.jumping.any():
        time = authored.times[authored.jumping.argmax()]
        raise _refusal(motion, time, "the clip jumps, and stiff servos cannot land a jump")
    is_solid = authored.margin.min() >= max(MARGINAL, _SOLID_MARGIN * body.height)
    if is_solid and not count_steps(body, authored) and not _failing(body, limits, authored).any():
        note = "balance: it stays up as it is, so nothing was changed for that"
        return Correction(motion, notes=(note, robustness_note(body, limits, authored, sag)))

    rebalancer = Rebalancer(body, limits, curve, authored, sag)
    pace = _pace_for_limits(limits, motion, rebalancer.free_joints(), authored.times)
    attempt, result = _search(body, limits, motion, rebalancer, pace, checker)
    time_map = _time_map(attempt)
    markers = tuple(
        replace(marker, time=float(time_map.new_time(marker.time - motion.times[0])))
        for marker in motion.markers
    )
    notes = (
        *describe_changes(body, motion, authored, attempt, result),
        robustness_note(body, limits, result, sag),
    )
    return Correction(
        replace(attempt.motion, source=motion.source, markers=markers), time_map, notes
    )


def _search(
    body: LeggedBody,
    limits: Limits,
    motion: Motion,
    rebalancer: Rebalancer,
    pace: Array,
    checker: CollisionChecker | None,
) -> tuple[Attempt, Balance]:
    """Return the first attempt that stays up, and its assessment, or raise SafetyError."""
    stride = 1.0
    retries = list(_RETRIES)
    clashes: list[Clash] = []
    clash_retries = _MAX_CLASH_RETRIES
    margin_to_beat = -np.inf
    while True:
        attempt = rebalancer.attempt(pace, stride, clashes)
        curve = trajectory_of(attempt.motion)
        result = assess_motion(body, attempt.motion, curve)
        margin = result.margin.min()

        failing = _failing(body, limits, result)
        failing |= attempt.foot_error > _MAX_FOOT_ERROR * body.height
        # These two are worth a slower pace, but neither a shorter stride nor a refusal.
        can_slow = bool(retries) and retries[0][1] == 1
        if can_slow:
            # The retiming that follows may slow a little more, but much would upset the balance.
            failing |= _too_fast(limits, curve, result.times) > _MAX_LATER_SLOWING
        if can_slow and margin > margin_to_beat:
            failing |= result.margin < min(MARGINAL, _THIN_MARGIN * body.height)
        margin_to_beat = margin + _MIN_GAIN * body.height

        # The collisions of an attempt that tips say nothing about the next. One that remains
        # after the last retry is refused by the check that follows.
        found = []
        if checker and clash_retries and margin >= 0:
            found = _clashes(body, checker, attempt, curve)
        if found:
            clashes += found
            clash_retries -= 1
        elif not failing.any():
            return attempt, result

        if failing.any():
            if not retries:
                problem = "it tips or overloads a leg even when slowed and with half the stride"
                raise _refusal(motion, attempt.clip_times[failing.argmax()], problem)
            slower, stride = retries.pop(0)
            wanted = np.ones(len(pace))
            wanted[np.rint(attempt.clip_times[failing] * RATE).astype(int)] = slower
            pace = np.maximum(pace, _spread(wanted, _SLOWING_REACH))


def _failing(body: LeggedBody, limits: Limits, balance: Balance) -> Array:
    """Return (samples,): True where the ZMP is outside, or a motor has too little in reserve."""
    overloaded = (np.abs(balance.torques) > _MAX_LOAD * limits.effort).any(axis=1)
    return np.asarray((balance.margin < 0) | balance.airborne | overloaded)


def _clashes(
    body: LeggedBody, checker: CollisionChecker, attempt: Attempt, curve: Trajectory
) -> list[Clash]:
    """Find where a leg hits another part of the robot in this attempt."""
    rows = np.arange(len(attempt.motion))
    leg_links = {link for leg in body.legs for link in leg.links}
    return [
        Clash(
            finding.links,
            attempt.clip_times[int(finding.first_frame)] - _CLASH_REACH,
            attempt.clip_times[int(finding.last_frame)] + _CLASH_REACH,
        )
        for finding in checker.findings(curve, attempt.motion.times, rows)
        if leg_links.intersection(finding.links) and set(finding.links) <= set(body.hulls)
    ]


def _too_fast(limits: Limits, curve: Trajectory, times: Array) -> Array:
    """Return the factor by which each sample would have to be slowed to keep the rate limits."""
    columns = [
        column for column, name in enumerate(curve.joint_names) if name in limits.joint_names
    ]
    own = limits.select([curve.joint_names[column] for column in columns])
    factors = np.zeros(len(times))
    for order in (1, 2):
        usage = np.abs(curve.sample(times, order)[:, columns]) / own.rate(order)
        factors = np.maximum(factors, usage.max(axis=1, initial=0.0) ** (1 / order))
    return factors


def _pace_for_limits(limits: Limits, motion: Motion, free: list[str], times: Array) -> Array:
    """Return by how much to slow each sample for the joints that are not `free` to change."""
    kept = [name for name in motion.joint_names if name in limits.joint_names and name not in free]
    own = limits.kinematic.select(kept)
    if not kept or len(times) < 2 or check_motion(motion.select(kept), own).ok:
        return np.ones(len(times))
    fit = fit_motion(motion.select(kept), own.scaled(_USABLE), rate=RATE, clamp=True)
    pace = np.maximum(np.gradient(fit.time_map.new_time(times)) * RATE, 1.0)
    # That fit slows both ends to rest. An attempt does so itself, so ignore the ends.
    ends = min(round(_END_SECONDS * RATE), (len(pace) - 1) // 2)
    return np.pad(pace[ends : len(pace) - ends], ends, mode="edge")


def _spread(pace: Array, seconds: float) -> Array:
    """Extend each slow sample's pace to both sides, and blend it into its neighbours'."""
    extended = maximum_filter(pace, round(seconds * RATE))
    return np.maximum(smoothed(extended, _SLOWING_BLEND), 1.0)


def _time_map(attempt: Attempt) -> TimeMap:
    """Return the map from the attempt's times to the clip's, without the holds at its ends."""
    advancing = np.flatnonzero(np.diff(attempt.clip_times) > 0)
    rows = slice(advancing[0], advancing[-1] + 2) if len(advancing) else slice(0, 1)
    speeds = np.gradient(attempt.clip_times) * RATE
    return TimeMap.of(attempt.motion.times[rows], attempt.clip_times[rows], speeds[rows])


def _refusal(motion: Motion, time: float, problem: str) -> SafetyError:
    (frame,) = frames_at(motion, np.array([time]))
    return SafetyError(
        f"{motion.source}: its balance cannot be rescued at {time:.2f} s (frame {frame:.10g}): "
        f"{problem}; keep a foot on the floor there, with the body over it"
    )

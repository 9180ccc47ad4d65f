"""Put a `Balance` into words: where the robot tips, overloads a leg, or could not pause."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ..curve.masks import runs
from ..safety.finding import Finding, frame_number
from .assess import MARGINAL, Balance
from .body import LeggedBody
from .signals import RATE

_DIRECTIONS = (
    "forwards",
    "forwards and left",
    "left",
    "backwards and left",
    "backwards",
    "backwards and right",
    "right",
    "forwards and right",
)
_SAME_EVENT = 0.2  # s: runs of samples that are closer together are reported as one
_MAX_LISTED_RUNS = 4


def direction_of(heading: float) -> str:
    """Name a heading, in rad from the robot's +X towards its +Y, such as "forwards"."""
    sector = round(heading / (2 * np.pi) * len(_DIRECTIONS))
    return _DIRECTIONS[sector % len(_DIRECTIONS)]


def frames_at(motion: Motion, times: Array) -> list[float]:
    """Return the number of the motion's frame that is nearest to each time from its start."""
    rows = np.interp(times, motion.times - motion.times[0], np.arange(len(motion)))
    return [frame_number(frame) for frame in motion.frame_numbers[np.rint(rows).astype(int)]]


def tipping_findings(body: LeggedBody, motion: Motion, balance: Balance) -> list[Finding]:
    """Report each run of frames in which the robot tips, the earliest first.

    A finding's frame and time are where the run begins, since the robot is lost from there. Its
    value is the furthest that the ZMP gets outside the support.
    """
    findings = []
    for run in _events(balance.tipping):
        first, last = frames_at(motion, balance.times[[run.start, run.stop - 1]])
        outside = max(-float(balance.margin[run].min()), 0.0)
        cause = ""
        if balance.airborne[run].any():
            cause = "airborne"
        elif outside < MARGINAL:
            cause = "marginal"
        # Early in the run, the support is still the one that the robot has.
        onset = balance.margin[run][: round(_SAME_EVENT * RATE)]
        findings.append(
            Finding(
                joint=None,
                kind="balance",
                frame=first,
                time=min(float(balance.times[run.start]), motion.duration),
                value=outside,
                limit=0.0,
                first_frame=first,
                last_frame=last,
                unit="m",
                cause=cause,
                links=(body.base,),
                direction=direction_of(balance.heading[run.start + onset.argmin()]),
            )
        )
    return findings


def overload_findings(
    body: LeggedBody, motion: Motion, balance: Balance, efforts: Array
) -> list[Finding]:
    """Report where a leg joint lacks the torque to carry the robot.

    Args:
        efforts: (joints,), what each of `robot.joint_names` may give, in N m or N.
    """
    findings = []
    for name in body.leg_joints:
        column = body.robot.joint_names.index(name)
        torques = balance.torques[:, column]
        # The torques of a robot that is falling say nothing about its motors.
        for run in _events((np.abs(torques) > efforts[column]) & ~balance.tipping):
            worst = run.start + int(np.abs(torques[run]).argmax())
            frame, first, last = frames_at(motion, balance.times[[worst, run.start, run.stop - 1]])
            findings.append(
                Finding(
                    joint=name,
                    kind="torque",
                    frame=frame,
                    time=float(balance.times[worst]),
                    value=float(torques[worst]),
                    limit=float(efforts[column]),
                    first_frame=first,
                    last_frame=last,
                    unit="N" if body.robot.axes[name].slides else "N m",
                    cause="weight",
                )
            )
    return findings


def margin_note(balance: Balance) -> str:
    """Say by how much a robot that does not tip stays up, and where that is least."""
    worst = int(balance.margin.argmin())
    margin = float(balance.margin[worst])
    where = f"at {balance.times[worst]:.2f} s, {direction_of(balance.heading[worst])}"
    if margin >= MARGINAL:
        return f"balance: it stays up, with {margin * 100:.1f} cm to spare ({where})"
    if margin >= 0:
        return f"balance is marginal: it has only {margin * 100:.1f} cm to spare ({where})"
    return f"balance is marginal: a jolt rocks the robot on its feet, but it settles ({where})"


def pause_notes(balance: Balance) -> list[str]:
    """Say at which times a robot that is stopped would not stay up, if there are any."""
    events = _events(balance.pause_margin < 0)
    if not events:
        return []
    listed = events[:_MAX_LISTED_RUNS]
    spans = [f"{run.start / RATE:.2f} to {run.stop / RATE:.2f} s" for run in listed]
    if len(events) > len(listed):
        spans.append(f"and {len(events) - len(listed)} more")
    return [
        f"no brake can leave the robot standing from {', '.join(spans)}, where it stays up only "
        "by moving on: a pause first goes on to a pose that stands, and so does a stop if one is "
        "near, but a fault may topple it"
    ]


def _events(mask: Array) -> list[slice]:
    """Return the runs of True in a mask of samples, with close ones joined."""
    events: list[slice] = []
    for run in runs(mask):
        start = run.start
        if events and start - events[-1].stop < _SAME_EVENT * RATE:
            start = events.pop().start
        events.append(slice(start, run.stop))
    return events

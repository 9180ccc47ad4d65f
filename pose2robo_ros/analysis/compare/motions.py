"""How far a recorded run is from its clip."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from math import inf, isfinite
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.turns import nearest_turn
from ...model.motion import Motion
from ...model.robot.limits import robot_limits
from ...model.robot.model import Robot
from ...trajectory.curve.through_frames import trajectory_of
from .offset import find_offset

_ROUNDING_SECONDS = 1e-5  # times in a CSV have six decimals
END_SECONDS = 0.1  # that a run may lack at either end: a log ends with the clip, and robots lag


@dataclass(frozen=True)
class JointError:
    """Run minus clip, in rad or m. `time` is when, in the clip, the error was largest."""

    joint: str
    max: float
    time: float
    rms: float
    mean: float


@dataclass(frozen=True)
class Comparison:
    """offset: seconds from the run's start to the clip's. covered: the part of the clip that the
    run holds, from 0 to 1. joints: worst first. missing: the clip's joints that the run lacks."""

    offset: float
    covered: float
    joints: tuple[JointError, ...]
    missing: tuple[str, ...]
    tolerance: float | None = None

    @property
    def ok(self) -> bool:
        """Whether the whole clip was recorded within the tolerance; True if none was given."""
        return self.tolerance is None or (
            self.joints[0].max <= self.tolerance and self.covered == 1 and not self.missing
        )

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def lines(self) -> list[str]:
        width = max(len("joint"), *(len(error.joint) for error in self.joints))
        side = "into" if round(self.offset, 3) >= 0 else "before"
        lines = [
            f"The clip starts {abs(self.offset):.3f} s {side} the run. Errors are in rad or m.",
            f"{'joint':{width}}  {'largest':>9}  {'at (s)':>8}  {'rms':>9}  {'mean':>9}",
        ]
        for error in self.joints:
            worst = f"{error.max:9.5f}  {error.time:8.3f}"
            lines.append(f"{error.joint:{width}}  {worst}  {error.rms:9.5f}  {error.mean:+9.5f}")
        if self.covered < 1:
            lines.append(f"The run holds only {int(100 * self.covered)}% of the clip.")
        if self.missing:
            lines.append(f"The run lacks {listing(self.missing)}.")
        if self.tolerance is not None:
            verdict = "followed" if self.ok else "did not follow"
            lines.append(f"The run {verdict} the whole clip within {self.tolerance:g}.")
        return lines


def compare_motions(
    clip: Motion,
    run: Motion,
    robot: Robot | None = None,
    *,
    offset: float | None = None,
    speed: float = 1.0,
    tolerance: float | None = None,
) -> Comparison:
    """Measure how far a run is from its clip, at each of the run's samples inside the clip.

    run: a recording or a log. Of a log, what the robot did counts, not what it was told.
    robot: with it, whole turns of continuous joints do not count.
    offset: when the clip starts in the run, in seconds; by default, the time that fits best.
    speed: at which the clip was played. tolerance: the largest error that is `ok`, in rad or m.

    Raises InputError if the two share no joint or no time.
    """
    clip.require_rate()
    run.require_rate()
    run = run.measured or run
    if not 0 < speed < inf or not isfinite(offset or 0.0):
        raise InputError("the speed must be above 0, and the offset a finite number")
    pair = _Pair(clip, run, robot, speed)
    if offset is None:
        offset = find_offset(pair.curve, pair.run_times, pair.measured)
    errors = pair.differences(offset)
    joints = [
        _summary(name, errors.times, column)
        for name, column in zip(errors.joint_names, errors.positions.T, strict=True)
    ]
    joints.sort(key=lambda error: -error.max)
    missing = [name for name in clip.joint_names if name not in errors.joint_names]
    if robot is not None:  # drivers often leave mimic joints out
        missing = [name for name in missing if name in robot.joint_names]
    covered = _covered(pair.curve.duration, run.duration, offset)
    return Comparison(offset, covered, tuple(joints), tuple(missing), tolerance)


def differences(
    clip: Motion, run: Motion, robot: Robot | None, offset: float, speed: float = 1.0
) -> Motion:
    """The errors that `compare_motions` sums up: run minus clip, for the joints that both have.

    Its times are the run's samples inside the clip, in the clip's seconds from its first frame.
    """
    return _Pair(clip, run, robot, speed).differences(offset)


class _Pair:
    """The shared joints: the clip's as the curve that was played, and the run's as samples."""

    def __init__(self, clip: Motion, run: Motion, robot: Robot | None, speed: float) -> None:
        names = [name for name in clip.joint_names if name in run.joint_names]
        if not names:
            raise InputError(
                f"{run.source}: has {listing(run.joint_names)}, and no joint of {clip.source} "
                f"({listing(clip.joint_names)}); is it a run of this clip?"
            )
        limits = None
        self._continuous = np.zeros(len(names), bool)
        if robot is not None:
            limits = robot_limits(robot).select(names, clip.source)
            self._continuous = limits.continuous
        self._speed = speed
        self._source = run.source
        played = replace(clip.select(names), times=(clip.times - clip.times[0]) / speed)
        self.curve = trajectory_of(played, limits)
        self.run_times = run.times - run.times[0]
        self.measured = run.select(names).positions.copy()
        self.measured[:, self._continuous] = np.unwrap(self.measured[:, self._continuous], axis=0)

    def differences(self, offset: float) -> Motion:
        times = self.run_times - offset
        inside = (times > -_ROUNDING_SECONDS) & (times < self.curve.duration + _ROUNDING_SECONDS)
        if not inside.any():
            raise InputError(f"{self._source}: no sample lies inside the clip; correct --offset")
        errors = self.measured[inside] - self.curve.sample(times[inside])
        # Which turn a continuous joint began in is no error; one that it loses on the way is.
        usual = np.median(errors, axis=0)
        errors += nearest_turn(usual, 0.0, self._continuous) - usual
        clip_times = times[inside] * self._speed
        return Motion(self.curve.joint_names, clip_times, errors, source=self._source)


def _summary(joint: str, times: Array, errors: Array) -> JointError:
    worst = np.abs(errors).argmax()
    return JointError(
        joint,
        max=float(abs(errors[worst])),
        time=max(0.0, float(times[worst])),
        rms=float(np.sqrt(np.mean(errors**2))),
        mean=float(errors.mean()),
    )


def _covered(clip_duration: float, run_duration: float, offset: float) -> float:
    lost_at_start = max(0.0, -offset)
    lost_at_end = max(0.0, offset + clip_duration - run_duration)
    if max(lost_at_start, lost_at_end) <= END_SECONDS or not clip_duration:
        return 1.0
    return max(0.0, 1 - (lost_at_start + lost_at_end) / clip_duration)

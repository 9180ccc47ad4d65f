"""Measure how far a recorded run is from its clip."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from ...model.motion import Motion
from ...model.robot.model import Robot
from .alignment import align


@dataclass(frozen=True)
class JointError:
    """One joint's error in a comparison: the run's position minus the clip's.

    Attributes:
        joint: Its name.
        max, rms, mean: In rad or m.
        time: When the error was largest, in seconds of the clip.
    """

    joint: str
    max: float
    time: float
    rms: float
    mean: float


@dataclass(frozen=True)
class Comparison:
    """How closely a run followed its clip.

    Attributes:
        offset: Seconds from the start of the run to that of the clip.
        covered: The part of the clip that the run holds, from 0 to 1.
        joints: Each joint's errors, worst first.
        missing: The clip's joints that the run lacks.
        tolerance: The largest error that is `ok`, in rad or m.
        lag: The robot's delay in seconds, if the run is a log that places its rows in the clip.
        notes: Reasons to doubt that the errors are the robot's.
    """

    offset: float
    covered: float
    joints: tuple[JointError, ...]
    missing: tuple[str, ...]
    tolerance: float | None = None
    lag: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the whole clip was recorded within the tolerance; True if none was given."""
        return self.tolerance is None or (
            self.joints[0].max <= self.tolerance and self.covered == 1 and not self.missing
        )

    def to_json(self) -> dict[str, Any]:
        """Return the result as plain data, for `json.dumps`."""
        return {"ok": self.ok, **asdict(self)}

    def lines(self) -> list[str]:
        """Return the result as the lines that `pose2robo compare` prints."""
        width = max(len("joint"), *(len(error.joint) for error in self.joints))
        lines = [
            f"{timing_in_words(self.offset, self.lag)} Errors are in rad or m.",
            f"{'joint':{width}}  {'largest':>9}  {'at (s)':>8}  {'rms':>9}  {'mean':>9}",
        ]
        for error in self.joints:
            worst = f"{error.max:9.5f}  {error.time:8.3f}"
            lines.append(f"{error.joint:{width}}  {worst}  {error.rms:9.5f}  {error.mean:+9.5f}")
        if self.covered < 1:
            lines.append(f"The run holds only {int(100 * self.covered)}% of the clip.")
        if self.missing:
            lines.append(f"The run lacks {listing(self.missing)}.")
        lines += self.notes
        if self.tolerance is not None:
            verdict = "followed" if self.ok else "did not follow"
            lines.append(f"The run {verdict} the whole clip within {self.tolerance:g}.")
        return lines


def timing_in_words(offset: float, lag: float | None) -> str:
    """Say where the clip starts in the run, and the robot's lag if that is known."""
    side = "into" if round(offset, 3) >= 0 else "before"
    sentence = f"The clip starts {abs(offset):.3f} s {side} the run"
    if lag is not None:
        sentence += f", and the robot lags by {round(lag * 1000)} ms"
    return sentence + "."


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

    A log of `play` says where in the clip each row was, so it may have been fitted, paused, looped
    or stopped. Any other run is taken to hold the clip once, at a constant speed. Either way, a
    constant lag of the robot is no error.

    Args:
        clip: What the robot was to do. If it is the run's own log, that is the log's commands.
        run: A recording or a log. Of a log, what the robot did counts, not what it was told.
        robot: With it, whole turns of continuous joints do not count.
        offset: When the clip starts in the run, in seconds. It overrides what a log says.
        speed: At which the clip was played, for a run that is placed by its offset.
        tolerance: The largest error that is `ok`, in rad or m.

    Raises:
        InputError: If the two share no joint or no time.
    """
    aligned = align(clip, run, robot, offset, speed)
    errors = aligned.errors
    joints = [
        _summary(name, aligned.clip_times, column)
        for name, column in zip(errors.joint_names, errors.positions.T, strict=True)
    ]
    joints.sort(key=lambda error: -error.max)
    missing = missing_joints(clip, errors, robot)
    return Comparison(
        aligned.offset,
        aligned.covered,
        tuple(joints),
        missing,
        tolerance,
        aligned.lag,
        aligned.notes,
    )


def missing_joints(clip: Motion, run: Motion, robot: Robot | None) -> tuple[str, ...]:
    """List the clip's joints that the run lacks. Drivers often leave out mimic joints."""
    missing = [name for name in clip.joint_names if name not in run.joint_names]
    return tuple(name for name in missing if robot is None or name in robot.joint_names)


def _summary(joint: str, times: Array, errors: Array) -> JointError:
    worst = np.abs(errors).argmax()
    return JointError(
        joint,
        max=float(abs(errors[worst])),
        time=float(times[worst]),
        rms=float(np.sqrt(np.mean(errors**2))),
        mean=float(errors.mean()),
    )

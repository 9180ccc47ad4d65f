"""Find where in its clip each sample of a run was, and how far from the clip."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.turns import nearest_turn
from ...model.motion import Motion, RunLog
from ...model.robot.limits import robot_limits
from ...model.robot.model import Robot
from ...trajectory.curve.through_frames import trajectory_of
from .lag import clip_times_at, find_lag
from .offset import find_offset

END_SECONDS = 0.1  # that a run may lack at either end: a log ends with the clip, and robots lag
_ROUNDING_SECONDS = 1e-5  # times in a CSV have six decimals
_SAME_COMMAND = 0.02  # rad or m; a fit rounds the clip's corners by less


@dataclass(frozen=True, eq=False)
class Alignment:
    """The samples of a run that lie inside its clip, in the order in which they were measured.

    Attributes:
        clip_times: (samples,), each one's seconds from the clip's first frame. They stand still
            in a pause, and go back in a loop or after a fault.
        measured: The samples, with all of the run's joints.
        errors: Run minus clip at those samples, in rad or m, for the joints that both have.
        offset: Seconds from the start of the run to that of the clip.
        lag: The robot's delay in seconds, if the log placed its own rows. Otherwise None.
        covered: The part of the clip that the run reached, from 0 to 1.
        notes: Reasons to doubt that the errors are the robot's.
    """

    clip_times: Array
    measured: Motion
    errors: Motion
    offset: float
    lag: float | None
    covered: float
    notes: tuple[str, ...]


def align(
    clip: Motion,
    run: Motion,
    robot: Robot | None = None,
    offset: float | None = None,
    speed: float = 1.0,
) -> Alignment:
    """Lay a run over its clip. The arguments and errors are those of `compare_motions`."""
    clip.require_rate()
    run.require_rate()
    run = run.measured or run
    if not 0 < speed < inf or not isfinite(offset or 0.0):
        raise InputError("the speed must be above 0, and the offset a finite number")
    pair = _Pair(clip, run, robot)
    log = _log_of(clip, run)
    if offset is None and log is not None and log.clip_times is not None:
        return pair.by_log(log)
    return pair.by_offset(offset, speed)


def _log_of(clip: Motion, run: Motion) -> RunLog | None:
    """Return the run's log. If the clip is that very log, each row's own time is its clip time."""
    if run.log is not None and np.array_equal(run.log.commands.positions, clip.positions):
        times = run.log.commands.times
        if np.array_equal(times, clip.times):
            return replace(run.log, clip_times=times)
    return run.log


class _Pair:
    """The shared joints: the clip's as the curve that was played, and the run's as samples."""

    def __init__(self, clip: Motion, run: Motion, robot: Robot | None) -> None:
        names = [name for name in clip.joint_names if name in run.joint_names]
        if not names:
            raise InputError(
                f"{run.source}: has {listing(run.joint_names)}, and no joint of {clip.source} "
                f"({listing(clip.joint_names)}); is it a run of this clip?"
            )
        self._limits = None
        self._continuous = np.zeros(len(names), bool)
        if robot is not None:
            self._limits = robot_limits(robot).select(names, clip.source)
            self._continuous = self._limits.continuous
        self._run = run
        self._clip = replace(clip.select(names), times=clip.times - clip.times[0])
        self._curve = trajectory_of(self._clip, self._limits)
        self._measured = self._unwrapped(run)

    def by_log(self, log: RunLog) -> Alignment:
        """Place each sample where the log says that the command was, one lag earlier."""
        assert log.clip_times is not None
        run = self._run
        reached = np.flatnonzero(self._is_inside(log.clip_times))
        lag = find_lag(log.commands.times, self._unwrapped(log.commands), run.times, self._measured)
        clip_times = clip_times_at(log.commands.times, log.clip_times, run.times - lag)
        if not len(reached) or not self._is_inside(clip_times).any():
            raise InputError(
                f"{run.source}: the run ended before it reached the clip; compare the log with "
                "itself to see how the robot followed its lead-in"
            )
        offset = float(log.commands.times[reached[0]] - run.times[0]) + lag
        extent = log.clip_times[reached]
        covered = self._covered(float(extent.min()), float(extent.max()), END_SECONDS)
        return self._aligned(clip_times, offset, lag, covered, self._other_commands(log))

    def by_offset(self, offset: float | None, speed: float) -> Alignment:
        """Place the samples as if the clip was played once, at a constant speed."""
        run = self._run
        times = run.times - run.times[0]
        if offset is None:
            played = replace(self._clip, times=self._clip.times / speed)
            offset = find_offset(trajectory_of(played, self._limits), times, self._measured)
        clip_times = (times - offset) * speed
        if not self._is_inside(clip_times).any():
            raise InputError(f"{run.source}: no sample lies inside the clip; correct `offset=`")
        covered = self._covered(clip_times[0], clip_times[-1], END_SECONDS * speed)
        return self._aligned(clip_times, offset, None, covered, ())

    def _aligned(
        self,
        clip_times: Array,
        offset: float,
        lag: float | None,
        covered: float,
        notes: tuple[str, ...],
    ) -> Alignment:
        run = self._run
        inside = self._is_inside(clip_times)
        times = run.times[inside]
        errors = self._from_clip(self._measured[inside], clip_times[inside])
        return Alignment(
            clip_times=np.clip(clip_times[inside], 0.0, self._clip.duration),
            measured=Motion(run.joint_names, times, run.positions[inside], source=run.source),
            errors=Motion(self._clip.joint_names, times, errors, source=run.source),
            offset=offset,
            lag=lag,
            covered=covered,
            notes=notes,
        )

    def _other_commands(self, log: RunLog) -> tuple[str, ...]:
        """Say so if the robot was told something else than this clip."""
        assert log.clip_times is not None
        advancing = np.flatnonzero(np.diff(log.clip_times) > 0)
        if not len(advancing):
            return ()
        told = self._unwrapped(log.commands)[advancing]
        gaps = np.abs(self._from_clip(told, log.clip_times[advancing])).max(axis=0)
        if gaps.max() <= _SAME_COMMAND:
            return ()
        joint = self._clip.joint_names[gaps.argmax()]
        return (
            f'The robot was not sent this clip: the commands for "{joint}" are up to '
            f"{gaps.max():.3f} from it. The run is of another clip, or of one that was smoothed, "
            "clamped or balanced. Compare the log with itself to see how well the robot followed.",
        )

    def _unwrapped(self, motion: Motion) -> Array:
        positions = motion.select(self._clip.joint_names).positions.copy()
        positions[:, self._continuous] = np.unwrap(positions[:, self._continuous], axis=0)
        return positions

    def _from_clip(self, positions: Array, clip_times: Array) -> Array:
        """Subtract the clip.

        Which turn a continuous joint begins a pass in is no error. One that it loses on the way is.
        """
        errors = positions - self._curve.sample(clip_times)
        new_passes = np.flatnonzero(np.diff(clip_times) < -self._clip.duration / 2) + 1
        for one_pass in np.split(errors, new_passes):
            usual = np.median(one_pass, axis=0)
            one_pass += nearest_turn(usual, 0.0, self._continuous) - usual
        return np.asarray(errors)

    def _is_inside(self, clip_times: Array) -> Array:
        end = self._clip.duration + _ROUNDING_SECONDS
        return np.asarray((clip_times > -_ROUNDING_SECONDS) & (clip_times < end))

    def _covered(self, first: float, last: float, slack: float) -> float:
        duration = self._clip.duration
        lost_at_start = max(0.0, first)
        lost_at_end = max(0.0, duration - last)
        if max(lost_at_start, lost_at_end) <= slack or not duration:
            return 1.0
        return float(max(0.0, 1 - (lost_at_start + lost_at_end) / duration))

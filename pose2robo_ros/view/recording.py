"""A recorded run laid over its clip: where it differs, and what it does not hold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..analysis.compare.alignment import END_SECONDS, align
from ..analysis.compare.motions import missing_joints, timing_in_words
from ..model.arrays import Array
from ..model.errors import listing
from ..model.motion import Motion
from ..model.robot.limits import Limits, robot_limits
from ..model.robot.model import Robot
from ..trajectory.curve.jumps import wraps
from ..trajectory.safety.finding import Finding, frame_number

DEFAULT_TOLERANCE = 0.05  # rad, as for tracking in a rehearsal
_GAP_SECONDS = 0.25  # a longer silence is a gap, unless the run's samples are always that rare
_GAP_SAMPLES = 3  # so a gap also lasts this many of the usual intervals
_SAME_RUN_SECONDS = 0.1  # noise around the tolerance must not split one finding into many
_COPY_TOLERANCE = 1e-3  # rad or m: a preview logs its commands, to within the error of the offset
_MAX_GAPS_NAMED = 4
_SAME_PLACE_SECONDS = 0.01  # of the clip


@dataclass(frozen=True, eq=False)
class AlignedRun:
    """A run on its clip's clock: all times are seconds from the clip's first frame.

    Of several samples at one place, as in a pause or a loop, the worst counts.

    Attributes:
        measured: The run's samples inside the clip.
        differences: Run minus clip, at those samples.
        limits: The robot's.
        lacking: The clip's joints that the run does not have.
        timing: A sentence on where the clip starts in the run.
        notes: Reasons to doubt that the differences are the robot's.
        gap_seconds: How much of the clip may pass between two samples with no gap.
        tolerance: The difference that is no finding, in rad (see `Limits.per_radian`).
    """

    clip: Motion
    measured: Motion
    differences: Motion
    limits: Limits
    lacking: tuple[str, ...]
    timing: str
    notes: tuple[str, ...]
    gap_seconds: float
    tolerance: float

    @cached_property
    def sizes(self) -> Array:
        """(samples, joints): how large each difference is, with slides made comparable to rad."""
        per_radian = self.limits.select(self.differences.joint_names).per_radian
        return np.asarray(np.abs(self.differences.positions) / per_radian)

    @cached_property
    def stretches(self) -> Array:
        """(stretches, 2): the first and last second of each part of the run that has no gap."""
        times = self.measured.times
        intervals = np.diff(times)
        usual = float(np.median(intervals)) if len(intervals) else 0.0
        gaps = np.flatnonzero(intervals > max(self.gap_seconds, _GAP_SAMPLES * usual))
        return np.column_stack([times[np.r_[0, gaps + 1]], times[np.r_[gaps, -1]]])

    def covers(self, times: Array | float) -> Array:
        """Return whether the robot was measured at each of these times."""
        wanted = np.asarray(times)[..., None]
        begun = wanted >= self.stretches[:, 0] - END_SECONDS
        not_over = wanted <= self.stretches[:, 1] + END_SECONDS
        return np.asarray((begun & not_over).any(axis=-1))

    def positions_at(self, time: float) -> Array:
        """Return the measured joints at these seconds of the clip."""
        return self.measured.positions_at(time, self._wraps)

    def differences_at(self, time: float) -> Array:
        """Return the nearest sample's differences. Between samples, none are known."""
        nearest = np.abs(self.differences.times - time).argmin()
        return np.asarray(self.differences.positions[nearest])

    def worst(self) -> Finding:
        """Return the largest difference, even if it is within the tolerance."""
        if findings := self.findings():
            return findings[0]
        row, column = np.unravel_index(self.sizes.argmax(), self.sizes.shape)
        return self._finding(int(column), np.array([row]))

    def findings(self) -> list[Finding]:
        """List each run of samples in which a joint is beyond the tolerance, worst first."""
        found = []
        for column in np.flatnonzero((self.sizes > self.tolerance).any(axis=0)):
            rows = np.flatnonzero(self.sizes[:, column] > self.tolerance)
            interrupted = np.diff(rows) > 1
            for_long = np.diff(self.differences.times[rows]) > _SAME_RUN_SECONDS
            runs = np.split(rows, np.flatnonzero(interrupted & for_long) + 1)
            found += [self._finding(int(column), run) for run in runs]
        return sorted(found, key=lambda finding: finding.severity, reverse=True)

    def missing(self) -> list[str]:
        """Say which frames and joints were not measured, and what else is in doubt."""
        sentences = []
        unmeasured = np.flatnonzero(~self.covers(self.clip.times - self.clip.times[0]))
        if len(unmeasured):
            frames = self.clip.frame_numbers
            runs = np.split(unmeasured, np.flatnonzero(np.diff(unmeasured) > 1) + 1)
            gaps = [f"{frames[run[0]]:.10g} to {frames[run[-1]]:.10g}" for run in runs]
            named = ", ".join(gaps[:_MAX_GAPS_NAMED])
            if len(gaps) > _MAX_GAPS_NAMED:
                named += f" and {len(gaps) - _MAX_GAPS_NAMED} more gaps"
            share = int(100 * (1 - len(unmeasured) / len(frames)))
            sentences.append(
                f"The run holds only {share}% of the clip: nothing was measured in frames {named}."
            )
        if self.lacking:
            sentences.append(
                f"The run lacks {listing(self.lacking)}, "
                "so the measured robot is drawn without those links."
            )
        return [*sentences, *self.notes]

    def repeats_the_clip(self) -> bool:
        """Return whether the run is a copy of the clip, on its curve or straight between frames."""
        times = self.differences.times
        clip = self.clip.select(self.differences.joint_names)
        turns = wraps(clip.times, clip.positions, self.limits.select(clip.joint_names))
        straight = clip.positions_at(clip.times[0] + times, turns)
        off_straight = self.measured.select(clip.joint_names).positions_at(times) - straight
        nearest = min(np.abs(off_straight).max(), np.abs(self.differences.positions).max())
        return bool(nearest < _COPY_TOLERANCE)

    @cached_property
    def _wraps(self) -> Array:
        run = self.measured
        return wraps(run.times, run.positions, self.limits.select(run.joint_names))

    def _finding(self, column: int, rows: Array) -> Finding:
        worst = rows[self.sizes[rows, column].argmax()]
        times = self.differences.times[[worst, rows[0], rows[-1]]]
        clip_times = self.clip.times - self.clip.times[0]
        nearest = np.rint(np.interp(times, clip_times, np.arange(len(clip_times)))).astype(int)
        frame, first_frame, last_frame = map(frame_number, self.clip.frame_numbers[nearest])
        name = self.differences.joint_names[column]
        joint = self.limits.select([name])
        return Finding(
            joint=name,
            kind="difference",
            frame=frame,
            time=float(times[0]),
            value=float(self.differences.positions[worst, column]),
            limit=float(self.tolerance * joint.per_radian[0]),
            first_frame=first_frame,
            last_frame=last_frame,
            unit="m" if joint.slides[0] else "rad",
        )


def align_run(
    clip: Motion,
    run: Motion,
    robot: Robot,
    *,
    offset: float | None = None,
    speed: float = 1.0,
    tolerance: float = DEFAULT_TOLERANCE,
) -> AlignedRun:
    """Lay the run over the clip as `compare_motions` does. Raises InputError."""
    aligned = align(clip, run, robot, offset, speed)
    limits = robot_limits(robot)
    errors = aligned.errors
    sizes = np.abs(errors.positions) / limits.select(errors.joint_names).per_radian
    rows = _worst_at_each_place(aligned.clip_times, sizes.max(axis=1))

    def on_clip_clock(motion: Motion) -> Motion:
        times = aligned.clip_times[rows]
        return Motion(motion.joint_names, times, motion.positions[rows], source=motion.source)

    return AlignedRun(
        clip=clip,
        measured=on_clip_clock(aligned.measured),
        differences=on_clip_clock(errors),
        limits=limits,
        lacking=missing_joints(clip, errors, robot),
        timing=timing_in_words(aligned.offset, aligned.lag),
        notes=aligned.notes,
        gap_seconds=_GAP_SECONDS * speed,
        tolerance=tolerance,
    )


def _worst_at_each_place(clip_times: Array, sizes: Array) -> Array:
    """Choose samples whose clip times rise strictly."""
    if (np.diff(clip_times) > 0).all():
        return np.arange(len(clip_times))
    places = np.round(clip_times / _SAME_PLACE_SECONDS)
    worst_first = np.argsort(-sizes, kind="stable")
    _, firsts = np.unique(places[worst_first], return_index=True)
    return np.asarray(worst_first[firsts])

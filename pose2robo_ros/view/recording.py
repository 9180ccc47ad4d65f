"""A recorded run laid over its clip: where it differs, and what it does not hold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..analysis.compare.motions import END_SECONDS, compare_motions, differences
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


@dataclass(frozen=True, eq=False)
class AlignedRun:
    """All times are the clip's seconds from its first frame, whatever the speed of the run.

    measured: the run. differences: run minus clip, at the run's samples inside the clip.
    limits: the robot's. tolerance: the difference that is no finding, in rad (see `per_radian`).
    lacking: the clip's joints that the run does not have.
    offset: seconds from the start of the run to that of the clip.
    """

    clip: Motion
    measured: Motion
    differences: Motion
    limits: Limits
    lacking: tuple[str, ...]
    offset: float
    speed: float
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
        gaps = np.flatnonzero(intervals > max(_GAP_SECONDS * self.speed, _GAP_SAMPLES * usual))
        return np.column_stack([times[np.r_[0, gaps + 1]], times[np.r_[gaps, -1]]])

    def covers(self, times: Array | float) -> Array:
        """Whether the robot was measured at each of these times."""
        wanted = np.asarray(times)[..., None]
        begun = wanted >= self.stretches[:, 0] - END_SECONDS
        not_over = wanted <= self.stretches[:, 1] + END_SECONDS
        return np.asarray((begun & not_over).any(axis=-1))

    def positions_at(self, time: float) -> Array:
        return self.measured.positions_at(time, self._wraps)

    def differences_at(self, time: float) -> Array:
        """Those of the nearest sample, since only there are run and clip of the same instant."""
        nearest = np.abs(self.differences.times - time).argmin()
        return np.asarray(self.differences.positions[nearest])

    def worst(self) -> Finding:
        """The largest difference, even if it is within the tolerance."""
        row, column = np.unravel_index(self.sizes.argmax(), self.sizes.shape)
        return self._finding(int(column), np.array([row]))

    def findings(self) -> list[Finding]:
        """Each run of samples in which a joint is beyond the tolerance, worst first."""
        found = []
        for column in np.flatnonzero((self.sizes > self.tolerance).any(axis=0)):
            rows = np.flatnonzero(self.sizes[:, column] > self.tolerance)
            interrupted = np.diff(rows) > 1
            for_long = np.diff(self.differences.times[rows]) > _SAME_RUN_SECONDS
            runs = np.split(rows, np.flatnonzero(interrupted & for_long) + 1)
            found += [self._finding(int(column), run) for run in runs]
        return sorted(found, key=lambda finding: finding.severity, reverse=True)

    def missing(self) -> list[str]:
        """Sentences about the frames and the joints that were not measured."""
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
        return sentences

    def repeats_the_clip(self) -> bool:
        """Whether it has the clip's own values, on the curve or straight between the frames."""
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
    comparison = compare_motions(clip, run, robot, offset=offset, speed=speed)
    on_clip_clock = (run.times - run.times[0] - comparison.offset) * speed
    return AlignedRun(
        clip=clip,
        measured=replace(run, times=on_clip_clock),
        differences=differences(clip, run, robot, comparison.offset, speed),
        limits=robot_limits(robot),
        lacking=comparison.missing,
        offset=comparison.offset,
        speed=speed,
        tolerance=tolerance,
    )

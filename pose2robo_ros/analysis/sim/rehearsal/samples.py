"""Sample a motion's curve at the times that a rehearsal evaluates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import matrix_to_rotvec, quat_xyzw_to_matrix
from ....model.motion import Motion
from ....model.robot.limits import Limits
from ....model.robot.model import Robot
from ....trajectory.curve.masks import runs
from ....trajectory.curve.root import root_at
from ....trajectory.curve.through_frames import trajectory_of
from ....trajectory.curve.trajectory import Trajectory
from ....trajectory.safety.finding import Finding, frame_number

_CLOSEST = 0.0049  # s: any closer, and the rounding of a root would read as acceleration
_WIDEST = 0.0501  # s: frames further apart get samples between them,
_FILLING_RATE = 50.0  # this many a second


@dataclass(frozen=True, eq=False)
class Samples:
    """The motion's own frames, thinned where they are dense, and filled in where they are sparse.

    Attributes:
        curve: The curve of the robot's pose vector.
        times: (samples,) from 0.
        frames: (samples,), the nearest frame's number.
        poses, velocities, accelerations: (samples, joints), from the curve.
        root: (samples, 7) or None.
        root_velocities, root_accelerations: (samples, 6), linear in the world and then angular in
            the root's frame.
    """

    curve: Trajectory
    times: Array
    frames: Array
    poses: Array
    velocities: Array
    accelerations: Array
    root: Array | None
    root_velocities: Array
    root_accelerations: Array

    def findings(self, kind: str, values: Array, limit: float) -> Iterator[Finding]:
        """Report each run of samples in which the size of `values` (samples,) is over a limit."""
        for run in runs(np.abs(values) > limit * (1 + 1e-9)):
            yield self.finding(kind, values, limit, run)

    def finding(self, kind: str, values: Array, limit: float, run: slice) -> Finding:
        """Report one run of samples, by its largest value."""
        worst = run.start + int(np.abs(values[run]).argmax())
        frame, first, last = map(frame_number, self.frames[[worst, run.start, run.stop - 1]])
        time = float(self.times[worst])
        return Finding(None, kind, frame, time, float(values[worst]), float(limit), first, last)


def sample_motion(motion: Motion, robot: Robot, limits: Limits) -> Samples:
    """Sample a motion's curve, with every joint of the robot."""
    own_times = motion.times - motion.times[0]
    times = _spaced(own_times)
    whole = Motion(robot.joint_names, own_times, robot.poses(motion), source=motion.source)
    curve = trajectory_of(whole, limits)
    poses, velocities, accelerations = curve.states(times)
    root = root_at(motion, motion.times[0] + times)
    root_steps = np.zeros((len(times) - 1, 6))
    if root is not None:
        rotations = quat_xyzw_to_matrix(root[:, 3:])
        root_steps[:, :3] = np.diff(root[:, :3], axis=0)
        root_steps[:, 3:] = matrix_to_rotvec(rotations[:-1].swapaxes(1, 2) @ rotations[1:])
    frames = motion.frame_numbers[nearest(own_times, times)]
    return Samples(
        curve, times, frames, poses, velocities, accelerations, root, *rates(times, root_steps)
    )


def nearest(times: Array, at: Array) -> Array:
    """Return the row of `times` closest to each of `at`."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, at)


def _spaced(times: Array) -> Array:
    kept = [0.0]
    for time in times[1:].tolist():
        gap = time - kept[-1]
        if gap > _WIDEST:
            kept += np.linspace(kept[-1], time, int(gap * _FILLING_RATE) + 2)[1:].tolist()
        elif gap >= _CLOSEST:
            kept.append(time)
    if len(kept) > 1:
        kept[-1] = times[-1]
    return np.array(kept)


def rates(times: Array, steps: Array) -> tuple[Array, Array]:
    """Return velocities and accelerations from the steps between samples.

    They are those of the parabola through each sample and its neighbours.
    The ends share the next one's. So a clip that starts in motion is taken as already moving, not
    as jerked into motion.
    """
    spans = np.diff(times)[:, None]
    slopes = steps / spans
    if len(times) < 3:
        still = np.zeros((len(times), steps.shape[1]))
        return still + slopes.sum(axis=0), still
    inner = 2 * np.diff(slopes, axis=0) / (spans[:-1] + spans[1:])
    accelerations = np.concatenate([inner[:1], inner, inner[-1:]])
    leaving = slopes - accelerations[:-1] * spans / 2
    arriving = slopes[-1:] + inner[-1:] * spans[-1] / 2
    return np.concatenate([leaving, arriving]), accelerations

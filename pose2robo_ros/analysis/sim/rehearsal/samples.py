"""The curve that a robot would be sent, at the moments at which a rehearsal looks at it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import matrix_to_rotvec, quat_xyzw_to_matrix
from ....model.motion import Motion
from ....model.robot.limits import Limits
from ....model.robot.model import Robot
from ....trajectory.curve.root import root_at
from ....trajectory.curve.through_frames import trajectory_of
from ....trajectory.curve.trajectory import Trajectory

_CLOSEST = 0.0049  # s: any closer, and the rounding of a root would read as acceleration
_WIDEST = 0.0501  # s: frames further apart get samples between them,
_FILLING_RATE = 50.0  # this many a second


@dataclass(frozen=True, eq=False)
class Samples:
    """The motion's own frames, thinned where they are dense, and filled in where they are sparse.

    curve: of the robot's pose vector. times: (samples,) from 0. frames: (samples,), the nearest
    frame's number. poses, velocities, accelerations: (samples, joints), from the curve.
    root: (samples, 7) or None. root_velocities and root_accelerations: (samples, 6), linear in the
    world and then angular in the root's frame.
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


def sample_motion(motion: Motion, robot: Robot, limits: Limits) -> Samples:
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
        curve, times, frames, poses, velocities, accelerations, root, *_rates(times, root_steps)
    )


def nearest(times: Array, at: Array) -> Array:
    """The row of `times` closest to each of `at`."""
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


def _rates(times: Array, steps: Array) -> tuple[Array, Array]:
    """Velocities and accelerations, by the parabola through each sample and its neighbours.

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

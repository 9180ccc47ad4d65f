"""Sample a robot's joints and root at a list of times, and compute its bodies' motion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import (
    continuous_quats,
    matrix_to_quat_xyzw,
    matrix_to_rotvec,
    to_wxyz,
)
from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot
from ...trajectory.curve.root import RootCurve
from ...trajectory.curve.trajectory import Trajectory

_BLOCK_FRAMES = 2048
_INSTANT = 1e-5  # s: velocities are central differences over this, good to about 1e-8


@dataclass(frozen=True, eq=False)
class Sampled:
    """A robot's state at a list of times.

    Attributes:
        poses, pose_rates: (frames, joints) pose vectors, and their derivatives per second.
        root, root_rates: (frames, 7) root poses and their derivatives, or None.
    """

    robot: Robot
    times: Array
    poses: Array
    pose_rates: Array
    root: Array | None
    root_rates: Array | None

    def joints(self, names: Sequence[str]) -> tuple[Array, Array]:
        """Return the positions and velocities (frames, names) of any of `robot.axes`."""
        columns = [list(self.robot.axes).index(name) for name in names]
        states = np.stack([self.poses, self.pose_rates, np.zeros_like(self.poses)])
        positions, velocities, _ = self.robot.axis_states(states)[0]
        return positions[:, columns], velocities[:, columns]

    def blocks(self, size: int = _BLOCK_FRAMES) -> Iterator[slice]:
        count = len(self.times)
        return (slice(start, min(start + size, count)) for start in range(0, count, size))

    def links(self, frames: slice, rows: Sequence[int], later: float = 0.0) -> tuple[Array, Array]:
        """Compute these links' world rotations and positions, `later` seconds after each frame."""
        root = None
        if self.root is not None and self.root_rates is not None:
            root = self.root[frames] + later * self.root_rates[frames]
        found = link_poses(self.robot, self.poses[frames] + later * self.pose_rates[frames], root)
        return found.rotations[:, list(rows)], found.positions[:, list(rows)]


def sample(curve: Trajectory, motion: Motion, robot: Robot, times: Array) -> Sampled:
    """Sample the joints from `curve` and the root from `motion`, at seconds from the start."""

    def pose_vectors(values: Array) -> Array:
        return robot.poses(Motion(curve.joint_names, times, values))

    positions = curve.sample(times)
    poses = pose_vectors(positions)
    # A pose vector is affine in the joints, so this difference is exact.
    rates = pose_vectors(positions + curve.sample(times, 1)) - poses
    if motion.root is None:
        return Sampled(robot, times, poses, rates, None, None)
    path = RootCurve(motion.times - motion.times[0], motion.root)
    earlier = np.clip(times - _INSTANT / 2, 0, max(0.0, motion.duration - _INSTANT))
    root_rates = (path.at(earlier + _INSTANT) - path.at(earlier)) / _INSTANT
    return Sampled(robot, times, poses, rates, path.at(times), root_rates)


def body_states(
    sampled: Sampled, bodies: Sequence[str], com_velocity: bool = False
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Yield the bodies' positions, orientations, and linear and angular velocities, in blocks.

    Each is (frames, bodies, 3 or 4), in world axes, and the quaternions have w first. The linear
    velocity is that of the link's origin or, with `com_velocity`, of its centre of mass.
    """
    rows = [sampled.robot.link_index(body) for body in bodies]
    centres = _centres_of_mass(sampled.robot, bodies) if com_velocity else None
    previous: list[Array | None] = [None] * len(bodies)
    for frames in sampled.blocks():
        rotations, positions = sampled.links(frames, rows)
        rotations_before, before = sampled.links(frames, rows, -_INSTANT / 2)
        rotations_after, after = sampled.links(frames, rows, _INSTANT / 2)
        linear = (after - before) / _INSTANT
        change = rotations_after @ np.swapaxes(rotations_before, -1, -2)
        angular = matrix_to_rotvec(change) / _INSTANT
        if centres is not None:
            linear += np.cross(angular, (rotations @ centres[..., None])[..., 0])
        quats = to_wxyz(matrix_to_quat_xyzw(rotations))
        for body in range(len(bodies)):
            quats[:, body] = continuous_quats(quats[:, body], previous[body])
            previous[body] = quats[-1, body]
        yield positions, quats, linear, angular


def _centres_of_mass(robot: Robot, bodies: Sequence[str]) -> Array:
    """Compute each body's centre of mass (bodies, 3) in its own frame, with its fixed links."""
    world_from_link = link_poses(robot, robot.neutral()).matrices()[0]
    centres = np.zeros((len(bodies), 3))
    for row, body in enumerate(bodies):
        links = robot.merged_links(body)
        apart = {part for link in links[1:] if link in bodies for part in robot.merged_links(link)}
        moment = np.zeros(4)  # the sum of mass * (x, y, z, 1), which ends in the total mass
        for link in links:
            if link not in apart and (inertial := robot.links[link].inertial):
                centre = world_from_link[robot.link_index(link)] @ inertial.link_from_centre[:, 3]
                moment += inertial.mass * centre
        if moment[3] > 0:
            in_body = np.linalg.solve(world_from_link[robot.link_index(body)], moment / moment[3])
            centres[row] = in_body[:3]
    return centres

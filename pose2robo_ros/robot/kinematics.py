"""Forward kinematics and Jacobians, for many pose vectors at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.rotations import basis_about, rotvec_to_matrix
from ..geometry.transforms import pose_to_matrix, transform
from ..motion import Motion
from .model import Axis, Robot

_BLOCK_FRAMES = 1024  # keeps one link's work in the processor's cache


@dataclass(frozen=True, eq=False)
class LinkPoses:
    """In the world: rotations (frames, links, 3, 3) and positions (frames, links, 3)."""

    rotations: Array
    positions: Array

    def matrices(self, link: int | slice = slice(None)) -> Array:
        """world_from_link as (frames, 4, 4) for one link, or (frames, links, 4, 4)."""
        return transform(self.rotations[:, link], self.positions[:, link])


def link_poses(robot: Robot, poses: ArrayLike, root: Array | None = None) -> LinkPoses:
    """Every link's pose, in the order of `robot.link_names`.

    poses: (frames, joints) pose vectors, or a single one. root: (frames, 7), or None for identity.
    """
    vectors = np.atleast_2d(np.asarray(poses, dtype=float))
    if vectors.ndim != 2 or vectors.shape[1] != len(robot.joint_names):
        wanted = len(robot.joint_names)
        raise InputError(f"{robot.source}: poses must be (frames, {wanted}), not {vectors.shape}")
    count = len(vectors)
    # Links, then matrix columns, rows and frames: a fixed transform is then one matrix product.
    result = np.empty((len(robot.links), 4, 3, count))
    result[0] = np.eye(4, 3)[..., None] if root is None else pose_to_matrix(root)[:, :3].T
    link_rows = {name: row for row, name in enumerate(robot.link_names)}
    axis_rows = {name: row for row, name in enumerate(robot.axes)}
    for start in range(0, count, _BLOCK_FRAMES):
        frames = slice(start, start + _BLOCK_FRAMES)
        values = np.ascontiguousarray(robot.axis_values(vectors[frames]).T)
        cosines, sines = np.cos(values), np.sin(values)
        block = [np.ascontiguousarray(result[0, ..., frames])]
        for row, link in enumerate(robot.link_names[1:], 1):
            joint = robot.joint_above[link]
            frame = _times(block[link_rows[joint.parent]], joint.parent_from_joint)
            for axis in robot.axes_of[joint.name]:
                at = axis_rows[axis.name]
                frame = _moved(frame, axis, values[at], cosines[at], sines[at])
            block.append(frame)
            result[row, ..., frames] = frame
    by_frame = result.transpose(3, 0, 2, 1)
    by_frame.flags.writeable = False
    return LinkPoses(by_frame[..., :3], by_frame[..., 3])


def _times(frame: Array, constant: Array) -> Array:
    return np.asarray(constant.T @ frame.reshape(4, -1)).reshape(frame.shape)


def _moved(frame: Array, axis: Axis, value: Array, cos: Array, sin: Array) -> Array:
    if axis.slides:
        frame[3] += np.tensordot(axis.direction, frame[:3], 1) * value
        return frame
    direction = axis.direction.tolist()
    if direction.count(0.0) < 2:
        basis = transform(basis_about(direction), np.zeros(3))
        return _times(_turned(_times(frame, basis), 0, 1, cos, sin), basis.T)
    along = next(index for index, part in enumerate(direction) if part)
    first, second = (along + 1) % 3, (along + 2) % 3
    if direction[along] < 0:
        first, second = second, first
    return _turned(frame, first, second, cos, sin)


def _turned(frame: Array, first: int, second: int, cos: Array, sin: Array) -> Array:
    x, y = frame[first], frame[second]
    x_sin = x * sin
    x *= cos
    x += y * sin
    y *= cos
    y -= x_sin
    return frame


def link_path(robot: Robot, motion: Motion, link: str) -> Array:
    """world_from_link (frames, 4, 4) through a motion, its root pose included."""
    index, poses, parts = robot.link_index(link), robot.poses(motion), []
    for start in range(0, len(motion), 8 * _BLOCK_FRAMES):
        frames = slice(start, start + 8 * _BLOCK_FRAMES)
        root = None if motion.root is None else motion.root[frames]
        parts.append(link_poses(robot, poses[frames], root).matrices(index))
    return np.concatenate(parts)


def axis_lines(robot: Robot, poses: ArrayLike, links: LinkPoses) -> dict[str, tuple[Array, Array]]:
    """For each of `robot.axes`, a point on it and its direction in the world: (frames, 3) each."""
    values = dict(zip(robot.axes, robot.axis_values(np.atleast_2d(poses)).T, strict=True))
    lines = {}
    for name, axes in robot.axes_of.items():
        if not axes:
            continue
        child = robot.link_index(robot.joints[name].child)
        rotation, point = links.rotations[:, child], links.positions[:, child]
        for axis in reversed(axes):
            lines[axis.name] = (point, rotation @ axis.direction)
            if axis is not axes[0] and not axis.slides:
                rotation = rotation @ rotvec_to_matrix(-values[axis.name][:, None] * axis.direction)
    return lines


def jacobian(robot: Robot, poses: ArrayLike, link: str, root: Array | None = None) -> Array:
    """(frames, 6, joints): the link origin's linear, then angular, velocity in world axes."""
    links = link_poses(robot, poses, root)
    tip = links.positions[:, robot.link_index(link)]
    lines = axis_lines(robot, poses, links)
    result = np.zeros((len(tip), 6, len(robot.joint_names)))
    for joint in robot.chain(link):
        for axis in robot.axes_of[joint.name]:
            point, direction = lines[axis.name]
            rate = axis.multiplier * direction
            if axis.slides:
                result[:, :3, axis.column] += rate
            else:
                result[:, :3, axis.column] += np.cross(rate, tip - point)
                result[:, 3:, axis.column] += rate
    return result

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
from .model import Robot

_BLOCK_FRAMES = 2048  # keeps one link's work in the processor's cache
_UNTURNED = np.eye(3)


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
    # Frames are last, so that each step is a few long vector operations.
    result = np.empty((len(robot.links), 3, 4, count))
    if root is None:
        result[0] = np.eye(3, 4)[..., None]
    else:
        result[0] = pose_to_matrix(root)[:, :3].transpose(1, 2, 0)
    link_rows = {name: row for row, name in enumerate(robot.link_names)}
    joints = [robot.joint_above[link] for link in robot.link_names[1:]]
    upright = [np.array_equal(joint.parent_from_joint[:3, :3], _UNTURNED) for joint in joints]
    for start in range(0, count, _BLOCK_FRAMES):
        block = result[..., start : start + _BLOCK_FRAMES]
        rows = np.ascontiguousarray(robot.axis_values(vectors[start : start + _BLOCK_FRAMES]).T)
        values = dict(zip(robot.axes, rows, strict=True))
        for frame, joint, unturned in zip(block[1:], joints, upright, strict=True):
            parent = block[link_rows[joint.parent]]
            np.matmul(joint.parent_from_joint[:, 3], parent, out=frame[:, 3])
            # `rotation` is the parent's own until a step writes the link's into `axes`.
            axes = frame[:, :3]
            rotation = parent[:, :3]
            if not unturned:
                rotation = np.matmul(joint.parent_from_joint[:3, :3].T, rotation, out=axes)
            for axis in robot.axes_of[joint.name]:
                if axis.slides:
                    frame[:, 3] += axis.direction @ rotation * values[axis.name]
                else:
                    rotation = _turned(rotation, axis.direction.tolist(), values[axis.name], axes)
            if rotation is not axes:
                axes[...] = rotation
    by_frame = result.transpose(3, 0, 1, 2)
    by_frame.flags.writeable = False
    return LinkPoses(by_frame[..., :3], by_frame[..., 3])


def _turned(rotation: Array, direction: list[float], angle: Array, out: Array) -> Array:
    """Rotations (3, 3, frames) turned about one of their own directions; `out` may be the input."""
    is_coordinate_axis = direction.count(0.0) == 2
    if not is_coordinate_axis:
        basis = basis_about(direction)
        out[...] = basis @ _turned(basis.T @ rotation, [0.0, 0.0, 1.0], angle, out)
        return out
    along = next(index for index, part in enumerate(direction) if part)
    first = (along + 1) % 3
    second = (along + 2) % 3
    # One tangent of the half angle is cheaper than a sine and a cosine.
    tangent = np.tan(angle * (direction[along] / 2))
    one_plus_cos = 2 / (1 + tangent * tangent)
    sin = tangent * one_plus_cos
    cos = one_plus_cos - 1
    x = rotation[:, first]
    y = rotation[:, second]
    x_sin = x * sin
    y_sin = y * sin
    np.add(x * cos, y_sin, out=out[:, first])
    np.subtract(y * cos, x_sin, out=out[:, second])
    if rotation is not out:
        out[:, along] = rotation[:, along]
    return out


def link_path(robot: Robot, motion: Motion, link: str) -> Array:
    """world_from_link (frames, 4, 4) through a motion, its root pose included."""
    index = robot.link_index(link)
    poses = robot.poses(motion)
    parts = []
    for start in range(0, len(motion), 4 * _BLOCK_FRAMES):
        frames = slice(start, start + 4 * _BLOCK_FRAMES)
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
        rotation = links.rotations[:, child]
        point = links.positions[:, child]
        # A joint with several axes is undone from its last, to find the frame of each.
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

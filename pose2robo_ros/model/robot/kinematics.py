"""Forward kinematics and Jacobians, for many pose vectors at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..geometry.rotations import rotvec_to_matrix
from ..geometry.transforms import pose_to_matrix, transform
from ..motion import Motion
from .frame_tree import FrameTree
from .model import Robot

_PATH_FRAMES = 2048  # bounds the memory for the links that `link_path` discards


@dataclass(frozen=True, eq=False)
class LinkPoses:
    """The poses of a robot's links in the world, in the order of `robot.link_names`.

    Attributes:
        rotations: (frames, links, 3, 3).
        positions: (frames, links, 3), in m.
    """

    rotations: Array
    positions: Array

    def matrices(self, link: int | slice = slice(None)) -> Array:
        """Return world_from_link as (frames, 4, 4) for one link, or (frames, links, 4, 4)."""
        return transform(self.rotations[:, link], self.positions[:, link])


def link_poses(robot: Robot, poses: ArrayLike, root: Array | None = None) -> LinkPoses:
    """Compute every link's pose in the world, for many poses at once.

    Args:
        robot: The robot. Its linkages are closed.
        poses: (frames, joints) pose vectors in rad or m, or a single one.
        root: (frames, 7) poses of the root link, or None for the identity.

    Returns:
        The `LinkPoses`.

    Raises:
        InputError: If `poses` has another shape.
    """
    vectors = np.atleast_2d(np.asarray(poses, dtype=float))
    if vectors.ndim != 2 or vectors.shape[1] != len(robot.joint_names):
        wanted = len(robot.joint_names)
        raise InputError(f"{robot.source}: poses must be (frames, {wanted}), not {vectors.shape}")
    frame_tree, axis_nodes, link_nodes = _layout(robot)
    values = np.zeros((len(frame_tree.parents), len(vectors)))
    values[axis_nodes] = robot.axis_values(vectors).T
    frames = frame_tree.frames(values.T, None if root is None else pose_to_matrix(root))
    if len(frames) > len(link_nodes):  # a joint with several axes has a node for each
        frames = frames[link_nodes]
    by_frame = frames.swapaxes(0, 1)
    by_frame.flags.writeable = False
    return LinkPoses(by_frame[..., :3, :3], by_frame[..., :3, 3])


@lru_cache(maxsize=16)
def _layout(robot: Robot) -> tuple[FrameTree, list[int], list[int]]:
    """Build a node for each axis and each fixed joint. Also lists the axes' and links' nodes."""
    still = np.zeros(3)
    nodes = [(-1, np.eye(4), still, False)]
    link_nodes = {robot.root: 0}
    axis_nodes = {}
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        parent = link_nodes[joint.parent]
        placement = joint.parent_from_joint
        if not robot.axes_of[joint.name]:
            nodes.append((parent, placement, still, False))
        for axis in robot.axes_of[joint.name]:
            nodes.append((parent, placement, axis.direction, axis.slides))
            parent = axis_nodes[axis.name] = len(nodes) - 1
            placement = np.eye(4)
        link_nodes[link] = len(nodes) - 1
    frame_tree = FrameTree(*zip(*nodes, strict=True))
    return frame_tree, [axis_nodes[name] for name in robot.axes], list(link_nodes.values())


def link_path(robot: Robot, motion: Motion, link: str) -> Array:
    """Compute one link's pose in the world at every frame of a motion.

    Args:
        robot: The robot. Its linkages are closed.
        motion: The motion. Its root pose is applied, and joints that it lacks are at neutral.
        link: The link's name.

    Returns:
        world_from_link, as (frames, 4, 4) homogeneous matrices in m.

    Raises:
        InputError: If the robot has no such link, or lacks a joint of the motion.
    """
    index = robot.link_index(link)
    poses = robot.poses(motion)
    parts = []
    for start in range(0, len(motion), _PATH_FRAMES):
        frames = slice(start, start + _PATH_FRAMES)
        root = None if motion.root is None else motion.root[frames]
        parts.append(link_poses(robot, poses[frames], root).matrices(index))
    return np.concatenate(parts)


def axis_lines(robot: Robot, poses: ArrayLike, links: LinkPoses) -> dict[str, tuple[Array, Array]]:
    """Compute a point on each of `robot.axes` and its direction in the world, (frames, 3) each."""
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
    """Compute a link's geometric Jacobian, for many poses at once.

    Args:
        robot: The robot. Its linkages are closed.
        poses: (frames, joints) pose vectors in rad or m, or a single one.
        link: The link's name.
        root: (frames, 7) poses of the root link, or None for the identity.

    Returns:
        (frames, 6, joints). The rows are the linear and then the angular velocity of the link's
        origin, in world axes.

    Raises:
        InputError: If the robot has no such link, or `poses` has another shape.
    """
    if robot.linkages:
        vectors = np.atleast_2d(np.asarray(poses, dtype=float))
        coupling = robot.axis_states(np.stack([vectors, 0 * vectors, 0 * vectors]))[1]
        rows = [list(robot.axes).index(name) for name in robot.tree.joint_names]
        of_tree = jacobian(robot.tree, robot.tree_poses(vectors), link, root)
        return np.asarray(of_tree @ coupling[:, rows])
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

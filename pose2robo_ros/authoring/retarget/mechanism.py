"""The robot cut down to the joints that follow the person, with a free base.

A body is all that moves with one axis. Its frame sits on that axis, and is upright and faces +X
when every joint is at zero. So "the foot's Z" is the sole's normal on any robot.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import rotvec_to_matrix
from ...model.geometry.transforms import transform
from ...model.robot.frame_tree import FrameTree
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Axis, Robot
from .normal_equations import SINGLE
from .robot_parts import ZeroPose
from .vectors import cross, length

BASE = 6  # the unknowns of a frame are the base's shift and its rotation vector, then the joints
BETWEEN = np.array([0.0, 0.25, 0.5, 0.75])  # shares of the way from a frame to the next
_MAX_SLIDE = 1.0  # m: of a sliding joint in a humanoid


def postures_between(joints: Array) -> Array:
    """Return the joint positions at each of `BETWEEN` in each span of frames, in order."""
    steps = BETWEEN[:, None] * np.diff(joints, axis=0)[:, None]
    return np.asarray((joints[:-1, None] + steps).reshape(-1, joints.shape[1]))


@dataclass(frozen=True, eq=False)
class Postures:
    """The base's position (frames, 3) and rotation (frames, 3, 3), and joints (frames, joints)."""

    position: Array
    rotation: Array
    joints: Array

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, frames: slice | Array) -> Postures:
        return Postures(self.position[frames], self.rotation[frames], self.joints[frames])

    def stepped(self, step: Array) -> Postures:
        """Return the postures after a step (frames, unknowns), whose base part is in world axes."""
        rotation = rotvec_to_matrix(step[:, 3:BASE]) @ self.rotation
        return Postures(self.position + step[:, :3], rotation, self.joints + step[:, BASE:])

    @staticmethod
    def join(parts: Sequence[Postures]) -> Postures:
        """Put runs of frames one after another."""
        return Postures(
            np.concatenate([part.position for part in parts]),
            np.concatenate([part.rotation for part in parts]),
            np.concatenate([part.joints for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Placed:
    """The bodies in the world: rotations (frames, bodies, 3, 3), positions (frames, bodies, 3).

    `directions` (axes, 3) has each axis in its body's frame, and `slides` which of them slide.
    """

    rotations: Array
    positions: Array
    directions: Array
    slides: Array

    @cached_property
    def twists(self) -> Array:
        """The twist of a unit rate of each axis, the base's six first: (frames, 6, axes).

        A twist is the velocity of the point at the world's origin, and the angular velocity.
        """
        count, bodies = self.positions.shape[:2]
        axes = self.vectors(np.arange(1, bodies), self.directions).swapaxes(1, 2)
        origins = self.positions[:, 1:].swapaxes(1, 2).astype(SINGLE, order="C")
        twists = np.zeros((count, 6, BASE + bodies - 1), SINGLE)
        twists[:, :, :BASE] = np.eye(6)
        twists[:, :3, 3:BASE] = cross(self.positions[:, :1], np.eye(3)).swapaxes(1, 2)
        for row, (second, third) in enumerate(((1, 2), (2, 0), (0, 1))):  # origin x axis
            moment = origins[:, second] * axes[:, third] - origins[:, third] * axes[:, second]
            twists[:, row, BASE:] = moment
        twists[:, 3:, BASE:] = axes
        slides = np.flatnonzero(self.slides)
        twists[:, :3, BASE + slides] = axes[..., slides]
        twists[:, 3:, BASE + slides] = 0.0
        return twists

    def points(self, bodies: Array, in_body: Array) -> Array:
        """Return points in the world (frames, points, 3), given each one's body and place there."""
        return np.asarray(self.positions.take(bodies, 1) + self.vectors(bodies, in_body))

    def vectors(self, bodies: Array, in_body: Array) -> Array:
        """Return vectors in the world (frames, vectors, 3), each of which is fixed in a body."""
        # One matrix product: each vector is a sum over the columns of its body's rotation.
        table = np.zeros((self.positions.shape[1], 3, len(bodies)), SINGLE)
        table[bodies, :, np.arange(len(bodies))] = in_body
        products = self._rows @ table.reshape(-1, len(bodies))
        return np.asarray(products.reshape(len(self.positions), 3, -1).swapaxes(1, 2))

    @cached_property
    def _rows(self) -> Array:
        """The rows of all rotations side by side: (frames * 3, bodies * 3)."""
        rows = self.rotations.swapaxes(1, 2).astype(SINGLE, order="C")
        return rows.reshape(3 * len(rows), -1)


class Mechanism:
    """The bodies and axes between a robot's base and its `end_links`.

    Args:
        held: The position of each joint that does not take part.
        still: Joints that are held although they lead to an end link.
        floats: Whether the base is free to move.
    """

    def __init__(
        self,
        robot: Robot,
        zero: ZeroPose,
        upright_from_root: Array,
        end_links: Sequence[str],
        held: Mapping[str, float],
        still: Sequence[str],
        floats: bool,
    ) -> None:
        leading = {
            robot.joint_names[axis.column]
            for link in end_links
            for joint in robot.chain(link)
            for axis in robot.axes_of[joint.name]
            if axis.name in zero.names
        }
        # In the order of the bodies, so that without mimic joints each axis is one unknown.
        self.joint_names = tuple(name for name in zero.names if name in leading - set(still))
        pose = [0.0 if name in self.joint_names else held[name] for name in robot.joint_names]
        links = link_poses(robot, pose)
        upright_from_link = transform(upright_from_root, np.zeros(3)) @ links.matrices()[0]
        self.upright_from_link = dict(zip(robot.link_names, upright_from_link, strict=True))
        self.upright_from_root = upright_from_root

        self.body_of_link = {robot.root: 0}
        self.body_of_axis: dict[str, int] = {}
        self.parents = [-1]
        origins = [np.zeros(3)]
        axes: list[Axis] = []
        directions = []
        for link in robot.link_names[1:]:
            joint = robot.joint_above[link]
            body = self.body_of_link[joint.parent]
            for axis in robot.axes_of[joint.name]:
                if robot.joint_names[axis.column] in self.joint_names:
                    axes.append(axis)
                    origins.append(self.upright_from_link[link][:3, 3])
                    directions.append(self.upright_from_link[link][:3, :3] @ axis.direction)
                    self.parents.append(body)
                    body = len(self.parents) - 1
                self.body_of_axis[axis.name] = body
            self.body_of_link[link] = body
        self.origins = np.array(origins)
        self._directions = np.array(directions).reshape(-1, 3)
        self._slides = np.array([axis.slides for axis in axes], dtype=bool)
        self._frame_tree = FrameTree(
            self.parents,
            transform(np.eye(3), self.origins - self.origins[[0, *self.parents[1:]]]),
            np.vstack([np.zeros(3), self._directions]),
            [False, *self._slides],
        )

        # moves[body, axis] is 1 if that axis, counting the base's six first, moves that body.
        self.moves = np.zeros((len(origins), BASE + len(axes)), SINGLE)
        self.moves[0, :BASE] = floats
        for body, parent in enumerate(self.parents[1:], 1):
            self.moves[body] = self.moves[parent]
            self.moves[body, BASE + body - 1] = 1.0
        self.unknowns = BASE + len(self.joint_names)
        self._axes_from_unknowns = np.zeros((BASE + len(axes), self.unknowns))
        self._axes_from_unknowns[:BASE, :BASE] = np.eye(BASE)
        for row, axis in enumerate(axes, BASE):
            column = self.joint_names.index(robot.joint_names[axis.column])
            self._axes_from_unknowns[row, BASE + column] = axis.multiplier

    def body_from_link(self, link: str) -> Array:
        """Return a link's pose (4, 4) in the frame of its body."""
        shift = transform(np.eye(3), -self.origins[self.body_of_link[link]])
        return np.asarray(shift @ self.upright_from_link[link])

    def place(self, postures: Postures) -> Placed:
        """Compute the bodies' poses in the world."""
        # The base's own node is fixed, and takes the zeros of the row before the joints'.
        values = postures.joints @ self._axes_from_unknowns[BASE - 1 :, BASE:].T
        world_from_base = transform(postures.rotation, postures.position)
        frames = self._frame_tree.frames(values, world_from_base).swapaxes(0, 1)
        rotations = np.ascontiguousarray(frames[..., :3, :3])
        positions = np.ascontiguousarray(frames[..., :3, 3])
        return Placed(rotations, positions, self._directions, self._slides)

    def place_joints(self, joints: Array) -> Placed:
        """Compute the bodies' poses with the base at the origin."""
        count = len(joints)
        return self.place(Postures(np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1)), joints))

    def levers(self, bodies: Array, points: Array) -> Array:
        """Bound how far a unit of each axis can move sets of points, in any posture.

        `points` (sets, n, 3) are in the frames of `bodies` (sets,). Returns (sets, axes), with
        zeros for the base's axes and for those that do not move the set.
        """
        levers = np.zeros((len(bodies), self.moves.shape[1]))
        for row, (body, own) in enumerate(zip(bodies.tolist(), points, strict=True)):
            reach = 0.0  # from `own` to the farthest point
            while body > 0:
                axis = body - 1
                arm = reach + length(cross(own, self._directions[axis])).max()
                levers[row, BASE + axis] = 1.0 if self._slides[axis] else arm
                reach += length(own).max() + self._slides[axis] * _MAX_SLIDE
                parent = self.parents[body]
                own = self.origins[[body]] - self.origins[parent]
                body = parent
        return levers

    def gradients(self, twists: Array, points: Array, along: Array, moves: Array) -> Array:
        """Return how fast points move along directions for each unknown: (..., rows, unknowns).

        A force f at a point p is the wrench (f, p x f), and its product with a twist is that
        speed. points, along: (..., rows, 3). moves: (..., rows, axes), rows of `self.moves`.
        """
        wrenches = np.empty((*np.broadcast_shapes(points.shape, along.shape)[:-1], 6), SINGLE)
        wrenches[..., :3] = along
        x, y, z = np.moveaxis(points.astype(SINGLE), -1, 0)
        force_x, force_y, force_z = np.moveaxis(wrenches[..., :3], -1, 0)
        wrenches[..., 3] = y * force_z - z * force_y
        wrenches[..., 4] = z * force_x - x * force_z
        wrenches[..., 5] = x * force_y - y * force_x
        speeds = wrenches @ twists
        speeds *= moves
        return self.by_unknowns(speeds)

    def by_unknowns(self, by_axes: Array) -> Array:
        """Sum derivatives by axes into ones by unknowns. A mimic joint's goes to its leader."""
        if by_axes.shape[-1] == self.unknowns:
            return by_axes
        return np.asarray(by_axes @ self._axes_from_unknowns.astype(by_axes.dtype))

    def columns_to(self, body: int) -> list[int]:
        """List the joints between the base and this body."""
        return list(np.flatnonzero(self.by_unknowns(self.moves[body])[BASE:]).tolist())

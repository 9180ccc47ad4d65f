"""The robot's frames when its joints are bent away from the expected rest pose.

By the product of exponentials, each joint rotates about its axis as it lies at that pose.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import rotvec_to_matrix
from ..groups import Pairing
from ..skeleton import Skeleton


class BentFrames(NamedTuple):
    """For each axis, the motion of all below it (the root's comes last), and the axis itself."""

    rotation: Array
    translation: Array
    direction: Array
    origin: Array


class BendableJoints:
    """Forward kinematics of the joints that have bones, as a function of their bends.

    `joint_names` are the bends' columns; `slides` marks the lengths.

    Rows are axes, from the root outwards; a mimic joint has a row but no column.

    Attributes:
        sliding: (axes,).
        axis_from_joint: (axes, joints), how far a bend moves each axis.
        moved_by: (axes + 1, axes), 1 where the column's axis moves the row's frame.
    """

    def __init__(self, skeleton: Skeleton, pairing: Pairing) -> None:
        self._skeleton = skeleton
        robot = skeleton.robot
        axes = [axis for group in pairing.groups for axis in group.axes]
        self._row_of = {axis.name: row for row, axis in enumerate(axes)}
        self._directions = np.array([skeleton.direction[axis.name] for axis in axes])
        self._origins = np.array([skeleton.origin[axis.joint.child] for axis in axes])
        self.sliding = np.array([axis.slides for axis in axes])
        self.moved_by = np.zeros((len(axes) + 1, len(axes)))
        self._parents = []
        for row, axis in enumerate(axes):
            above = [up for up in self._axes_above(axis.joint.child) if up < row]
            self._parents.append(above[-1] if above else -1)
            self.moved_by[row, [*above, row]] = 1.0

        self.joint_names = robot.leaders(self._row_of)
        self.slides = np.array([robot.axes[name].slides for name in self.joint_names])
        self.axis_from_joint = np.zeros((len(axes), len(self.joint_names)))
        for row, axis in enumerate(axes):
            column = self.joint_names.index(robot.leader_of(axis.name))
            self.axis_from_joint[row, column] = axis.multiplier

    def _axes_above(self, link: str) -> list[int]:
        names = (axis.name for axis in self._skeleton.axes_between(None, link))
        return [self._row_of[name] for name in names if name in self._row_of]

    def frame_of(self, link: str) -> int:
        """Return the row of the last axis above the link, or -1 for the root's frame."""
        return max(self._axes_above(link), default=-1)

    def half_turns(self) -> Array:
        """Return changes of the bends (n, joints): each hinge alone, and with the one above."""
        own = np.pi * (self.axis_from_joint != 0) * ~self.slides
        with_parent = own + np.concatenate([own, 0 * own[:1]])[self._parents]
        changes = np.unique(np.concatenate([own, with_parent]), axis=0)
        return np.asarray(changes[changes.any(axis=1)])

    def pose(self, bends: Array) -> BentFrames:
        """Return the frames for each row of `bends` (n, joints)."""
        values = (bends @ self.axis_from_joint.T)[..., None] * self._directions
        own_rotation = rotvec_to_matrix(values * ~self.sliding[:, None])
        own_translation = self._origins - times_vectors(own_rotation, self._origins)
        own_translation += values * self.sliding[:, None]
        rotation = np.tile(np.eye(3), (len(bends), len(self._parents) + 1, 1, 1))
        translation = np.zeros(rotation.shape[:3])
        for row, parent in enumerate(self._parents):
            rotation[:, row] = rotation[:, parent] @ own_rotation[:, row]
            moved = times_vectors(rotation[:, parent], own_translation[:, row])
            translation[:, row] = translation[:, parent] + moved
        direction = times_vectors(rotation[:, :-1], self._directions)
        origin = times_vectors(rotation[:, :-1], self._origins) + translation[:, :-1]
        return BentFrames(rotation, translation, direction, origin)


def times_vectors(matrices: Array, vectors: Array) -> Array:
    """Multiply matrices (..., 3, 3) by vectors (..., 3)."""
    return np.asarray((matrices @ vectors[..., None])[..., 0])

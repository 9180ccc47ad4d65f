"""Inverse dynamics for many states at once, with a fixed or a floating root link.

This is the recursive Newton-Euler algorithm in spatial vectors, as in Featherstone's "Rigid Body
Dynamics Algorithms". A spatial vector has six rows, angular then linear, and here one column for
each state. Every axis of the robot carries one body, whose frame has that axis as its Z; links on
fixed joints are part of the body above them. With X the change of frame from parent to child,
S the unit motion of the axis and I the body's inertia:

    outwards    v = X v_parent + S q'       a = X a_parent + S q'' + v x S q'
    inwards     f = I a + v x* I v + sum of X^T f_child        torque = S^T f

Gravity is an upward acceleration of the root. It goes through both passes beside the motion's own
acceleration, so that the two torques come out apart: slowing changes only one of them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.rotations import basis_about
from ..geometry.transforms import transform
from .inertia import Inertias
from .model import Robot
from .parts import Inertial

GRAVITY = 9.81  # m/s^2
_BLOCK_STATES = 2048  # keeps one body's work in the processor's cache
_ROOT = -1
_ANGULAR_X, _ANGULAR_Y, _ANGULAR_Z, _LINEAR_X, _LINEAR_Y, _LINEAR_Z = range(6)
_X_ROWS = slice(0, 6, 3)  # of the angular and the linear part together
_Y_ROWS = slice(1, 6, 3)


class RigidTorques(NamedTuple):
    """Each is (states, axes), in N m or N. `inertial` includes centrifugal and Coriolis terms."""

    gravity: Array
    inertial: Array


class RootStates(NamedTuple):
    """The motion of a floating root link. Vectors are (states, 3), in the world's frame.

    rotation: (states, 3, 3), world_from_root. acceleration: of the root link's origin.
    """

    rotation: Array
    angular_velocity: Array
    angular_acceleration: Array
    acceleration: Array


class FloatingLoads(NamedTuple):
    """What a motion with a floating root needs, gravity included.

    torques: (states, axes), in N m or N.
    root_wrench: (states, 6), the moment and then the force that would have to act on the root
        link, about its origin and in its frame. Zero if the external wrenches explain the motion.
    """

    torques: Array
    root_wrench: Array


@dataclass(frozen=True, eq=False)
class _Body:
    """parent: an earlier body, or _ROOT. axis: its place in `robot.axes`.

    from_parent: (6, 6), the change of frame with the axis at 0. inertia: (6, 6).
    """

    parent: int
    axis: int
    slides: bool
    from_parent: Array
    inertia: Array

    @property
    def free_row(self) -> int:
        return _LINEAR_Z if self.slides else _ANGULAR_Z


class NewtonEuler:
    """The inverse dynamics of a robot's tree. `Robot.axis_states` gives the states it takes.

    Attributes:
        damping, friction: (axes,), the description's viscous and dry friction.
    """

    def __init__(self, robot: Robot, inertias: Inertias) -> None:
        self._armature = np.array([axis.joint.armature for axis in robot.axes.values()])
        self.damping = np.maximum([axis.joint.damping for axis in robot.axes.values()], 0.0)
        self.friction = np.maximum([axis.joint.friction for axis in robot.axes.values()], 0.0)

        self._bodies: list[_Body] = []
        axis_places = {name: place for place, name in enumerate(robot.axes)}
        carriers = {robot.root: (_ROOT, np.eye(4))}  # by link: its body, and body_from_link
        for link in robot.link_names[1:]:
            joint = robot.joint_above[link]
            body, body_from_parent = carriers[joint.parent]
            body_from_link = body_from_parent @ joint.parent_from_joint
            for axis in robot.axes_of[joint.name]:
                joint_from_axis = transform(basis_about(axis.direction), np.zeros(3))
                from_parent = _motion_transform(body_from_link @ joint_from_axis)
                self._bodies.append(
                    _Body(body, axis_places[axis.name], axis.slides, from_parent, np.zeros((6, 6)))
                )
                body = len(self._bodies) - 1
                body_from_link = joint_from_axis.T
            carriers[link] = (body, body_from_link)
        self._carriers = carriers
        self._root_inertia = np.zeros((6, 6))
        for link, inertial in inertias.usable.items():
            body, body_from_link = carriers[link]
            total = self._root_inertia if body == _ROOT else self._bodies[body].inertia
            total += _spatial(inertial, body_from_link)

    def torques(self, states: Array) -> RigidTorques:
        """Compute the axes' torques with the root held still and upright.

        Args:
            states: (3, states, axes), the position, velocity and acceleration of each axis.
        """
        root = np.zeros((3, 6, states.shape[1]))
        root[0, _LINEAR_Z] = GRAVITY
        torques, _ = self._in_blocks(states, root, {})
        return RigidTorques(*torques)

    def floating(
        self, states: Array, root: RootStates, external: Mapping[str, Array] | None = None
    ) -> FloatingLoads:
        """Compute the axes' torques and the root's wrench while the root moves.

        Args:
            states: (3, states, axes), the position, velocity and acceleration of each axis.
            root: The root link's motion.
            external: By link, (states, 6): the moment and then the force that act on it from
                outside, about its origin and in its own frame.
        """

        def in_root(vectors: Array) -> Array:
            return np.asarray(np.einsum("nji,nj->in", root.rotation, vectors))

        # Seen from a frame that moves with the origin's present velocity, which changes no force.
        motion = np.zeros((3, 6, states.shape[1]))
        motion[0, 3:] = GRAVITY * root.rotation[:, 2].T
        motion[1, :3] = in_root(root.angular_acceleration)
        motion[1, 3:] = in_root(root.acceleration)
        motion[2, :3] = in_root(root.angular_velocity)
        on_bodies: dict[int, Array] = {}
        for link, wrench in (external or {}).items():
            body, body_from_link = self._carriers[link]
            in_body = _motion_transform(body_from_link).T @ wrench.T
            on_bodies[body] = on_bodies.get(body, 0.0) + in_body
        torques, wrench = self._in_blocks(states, motion, on_bodies)
        return FloatingLoads(torques.sum(axis=0), wrench.sum(axis=0))

    def _in_blocks(
        self, states: Array, root: Array, external: Mapping[int, Array]
    ) -> tuple[Array, Array]:
        """Return torques (2, states, axes) and root wrenches (2, states, 6): gravity, inertial."""
        torques = np.empty((2, *states.shape[1:]))
        wrenches = np.empty((2, states.shape[1], 6))
        for start in range(0, states.shape[1], _BLOCK_STATES):
            block = slice(start, start + _BLOCK_STATES)
            by_axis = np.ascontiguousarray(states[:, block].transpose(0, 2, 1))
            pushes = {body: wrench[:, block] for body, wrench in external.items()}
            torque, wrench = self._both_passes(by_axis, root[..., block], pushes)
            torques[:, block] = torque.transpose(0, 2, 1)
            wrenches[:, block] = wrench.transpose(0, 2, 1)
        if self._armature.any():
            torques[1] += self._armature * states[2]
        return torques, wrenches

    def _both_passes(
        self, states: Array, root: Array, external: Mapping[int, Array]
    ) -> tuple[Array, Array]:
        """Run the recursion on (3, axes, states). The results too have the states last."""
        positions, velocities, accelerations = states
        sines = np.sin(positions)
        cosines = np.cos(positions)
        # A body's motion is three spatial vectors: gravity, its acceleration, and its velocity.
        motions = {_ROOT: root}
        forces = []
        for index, body in enumerate(self._bodies):
            axis = body.axis
            motion = motions[index] = body.from_parent @ motions[body.parent]
            _, acceleration, velocity = motion
            if body.slides:
                motion[:, _LINEAR_X] += positions[axis] * motion[:, _ANGULAR_Y]
                motion[:, _LINEAR_Y] -= positions[axis] * motion[:, _ANGULAR_X]
                acceleration[_LINEAR_X] += velocities[axis] * velocity[_ANGULAR_Y]
                acceleration[_LINEAR_Y] -= velocities[axis] * velocity[_ANGULAR_X]
            else:
                _rotate_about_z(motion, cosines[axis], -sines[axis])
                acceleration[_X_ROWS] += velocities[axis] * velocity[_Y_ROWS]
                acceleration[_Y_ROWS] -= velocities[axis] * velocity[_X_ROWS]
            velocity[body.free_row] += velocities[axis]
            acceleration[body.free_row] += accelerations[axis]
            forces.append(_body_forces(body.inertia, motion))
        forces.append(_body_forces(self._root_inertia, root))  # last, so that _ROOT indexes it
        for index, wrench in external.items():
            forces[index][0] -= wrench

        torques = np.empty((2, *positions.shape))
        for body, force in zip(self._bodies[::-1], forces[-2::-1], strict=True):
            axis = body.axis
            torques[:, axis] = force[:, body.free_row]
            if body.slides:
                force[:, _ANGULAR_X] -= positions[axis] * force[:, _LINEAR_Y]
                force[:, _ANGULAR_Y] += positions[axis] * force[:, _LINEAR_X]
            else:
                _rotate_about_z(force, cosines[axis], sines[axis])
            forces[body.parent] += body.from_parent.T @ force
        return torques, forces[_ROOT]


def cross_matrix(vector: Array) -> Array:
    """Return the matrix that multiplies as a cross product with this vector does."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _body_forces(inertia: Array, motion: Array) -> Array:
    """(2, 6, states): the force that carries a body's weight, and the one that accelerates it."""
    loads = inertia @ motion
    _add_force_cross(loads[1], velocity=motion[2], momentum=loads[2])
    return np.asarray(loads[:2])


def _motion_transform(parent_from_child: Array) -> Array:
    """(6, 6): takes a spatial velocity from the parent's frame to the child's."""
    rotation = parent_from_child[:3, :3].T
    shift = -rotation @ cross_matrix(parent_from_child[:3, 3])
    return np.block([[rotation, np.zeros((3, 3))], [shift, rotation]])


def _spatial(inertial: Inertial, body_from_link: Array) -> Array:
    """(6, 6): a link's inertia in the frame of its body."""
    at_centre = np.zeros((6, 6))
    at_centre[:3, :3] = inertial.inertia
    at_centre[3:, 3:] = inertial.mass * np.eye(3)
    to_centre = _motion_transform(body_from_link @ inertial.link_from_centre)
    return np.asarray(to_centre.T @ at_centre @ to_centre)


def _rotate_about_z(vectors: Array, cosine: Array, sine: Array) -> None:
    """In place, for spatial vectors (count, 6, states)."""
    x = vectors[:, _X_ROWS].copy()
    y = vectors[:, _Y_ROWS].copy()
    np.subtract(x * cosine, y * sine, out=vectors[:, _X_ROWS])
    np.add(y * cosine, x * sine, out=vectors[:, _Y_ROWS])


def _add_force_cross(force: Array, velocity: Array, momentum: Array) -> None:
    """force += v x* h, which is (w x L + v x p, w x p) for v = (w, v) and h = (L, p)."""
    _add_cross(force[:3], velocity[:3], momentum[:3])
    _add_cross(force[:3], velocity[3:], momentum[3:])
    _add_cross(force[3:], velocity[:3], momentum[3:])


def _add_cross(total: Array, left: Array, right: Array) -> None:
    total[0] += left[1] * right[2] - left[2] * right[1]
    total[1] += left[2] * right[0] - left[0] * right[2]
    total[2] += left[0] * right[1] - left[1] * right[0]

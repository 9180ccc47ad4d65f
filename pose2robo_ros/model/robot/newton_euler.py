"""Inverse dynamics for many states at once, with the root link held still and upright.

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

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.rotations import basis_about
from ..geometry.transforms import transform
from .dynamics import GRAVITY, cross_matrix
from .inertia import Inertias
from .model import Robot
from .parts import Inertial

_BLOCK_STATES = 2048  # keeps one body's work in the processor's cache
_ROOT = -1
_ANGULAR_X, _ANGULAR_Y, _ANGULAR_Z, _LINEAR_X, _LINEAR_Y, _LINEAR_Z = range(6)
_X_ROWS = slice(0, 6, 3)  # of the angular and the linear part together
_Y_ROWS = slice(1, 6, 3)


class RigidTorques(NamedTuple):
    """Each is (states, axes), in N m or N. `inertial` includes centrifugal and Coriolis terms."""

    gravity: Array
    inertial: Array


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
    """coupling: (axes, joints), each axis's speed for a unit speed of each of the joints.

    It brings the axes' torques back too, a mimic joint's onto its leader.
    damping, friction: (axes,), the URDF's.
    """

    def __init__(self, robot: Robot, inertias: Inertias) -> None:
        self._robot = robot
        self.coupling = np.zeros((len(robot.axes), len(robot.joint_names)))
        for place, axis in enumerate(robot.axes.values()):
            self.coupling[place, axis.column] = axis.multiplier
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
            if body != _ROOT and link in inertias.usable:
                self._bodies[body].inertia[:] += _spatial(inertias.usable[link], body_from_link)

    def axis_states(self, states: Array) -> Array:
        """From the pose vector's (3, states, joints) to (3, states, axes)."""
        if len(self._robot.axes) == len(self._robot.joint_names):
            return states
        return np.stack([self._robot.axis_values(states[0]), *(states[1:] @ self.coupling.T)])

    def torques(self, states: Array) -> RigidTorques:
        """`states` is (3, states, axes): the position, velocity and acceleration of each axis."""
        result = np.empty((2, *states.shape[1:]))
        for start in range(0, states.shape[1], _BLOCK_STATES):
            block = slice(start, start + _BLOCK_STATES)
            by_axis = np.ascontiguousarray(states[:, block].transpose(0, 2, 1))
            result[:, block] = self._both_passes(*by_axis).transpose(0, 2, 1)
        return RigidTorques(*result)

    def _both_passes(self, positions: Array, velocities: Array, accelerations: Array) -> Array:
        """From (axes, states) each to (2, axes, states): the gravity and the inertial torque."""
        sines = np.sin(positions)
        cosines = np.cos(positions)
        # A body's motion is three spatial vectors: gravity, its acceleration, and its velocity.
        motions = {_ROOT: np.zeros((3, 6, positions.shape[1]))}
        motions[_ROOT][0, _LINEAR_Z] = GRAVITY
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
            # Its weight, the force that accelerates it, and its momentum.
            loads = body.inertia @ motion
            _add_force_cross(loads[1], velocity, momentum=loads[2])
            forces.append(loads[:2])

        torques = np.empty((2, *positions.shape))
        for body, force in zip(self._bodies[::-1], forces[::-1], strict=True):
            axis = body.axis
            torques[:, axis] = force[:, body.free_row]
            if body.parent == _ROOT:
                continue
            if body.slides:
                force[:, _ANGULAR_X] -= positions[axis] * force[:, _LINEAR_Y]
                force[:, _ANGULAR_Y] += positions[axis] * force[:, _LINEAR_X]
            else:
                _rotate_about_z(force, cosines[axis], sines[axis])
            forces[body.parent] += body.from_parent.T @ force
        return torques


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

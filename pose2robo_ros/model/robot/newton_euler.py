"""Inverse dynamics for many states at once, with a fixed or a floating root link.

This is the recursive Newton-Euler algorithm. Every axis of the robot carries one body, whose frame
has that axis as its Z; links on fixed joints are part of the body above them. With w a body's
angular velocity and a the acceleration of its origin, both in its own frame:

    outwards    a point p of the body accelerates by a + w' x p + w x (w x p)
    inwards     force = m (a + w' x c + w x (w x c))        moment = I w' + w x I w + m c x a

Here c is the centre of mass, and I the inertia about the origin. All of this is linear in w', a and
the six products of w's components. So a body's "motion" is a column of those, and each step is one
product with a constant matrix, followed by the joint's own rotation about Z. That is what makes it
fast in NumPy.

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
_BLOCK_STATES = 2048  # keeps the work in the processor's cache
_ROOT = -1

# A motion and a load each begin with four vectors: their x rows, then y, then z.
_VECTOR_ROWS = 12
_SPIN, _SPIN_RATE, _ACCELERATION, _GRAVITY = (slice(k, _VECTOR_ROWS, 4) for k in range(4))
_GRAVITY_MOMENT, _INERTIAL_MOMENT, _GRAVITY_FORCE, _INERTIAL_FORCE = (
    slice(k, _VECTOR_ROWS, 4) for k in range(4)
)
# A motion ends with the products of these components of its angular velocity.
_PRODUCTS = ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2))
_MOTION_ROWS = _VECTOR_ROWS + len(_PRODUCTS)


class RigidTorques(NamedTuple):
    """Each is (states, axes), in N m or N. `inertial` includes centrifugal and Coriolis terms."""

    gravity: Array
    inertial: Array


class RootStates(NamedTuple):
    """The motion of a floating root link. Vectors are (states, 3), in the world's frame.

    Attributes:
        rotation: (states, 3, 3), world_from_root.
        acceleration: Of the root link's origin.
    """

    rotation: Array
    angular_velocity: Array
    angular_acceleration: Array
    acceleration: Array


class FloatingLoads(NamedTuple):
    """What a motion with a floating root needs, gravity included.

    Attributes:
        torques: (states, axes), in N m or N.
        root_wrench: (states, 6), the moment and then the force that would have to act on the root
            link, about its origin and in its frame. Zero if the external wrenches explain the
            motion.
    """

    torques: Array
    root_wrench: Array


@dataclass(frozen=True, eq=False)
class _Body:
    """One axis, and all that it carries rigidly.

    Attributes:
        parent: An earlier body, or _ROOT.
        axis: Its place in `robot.axes`.
        from_parent: (12, 18), from the parent's motion to its own vectors, with the axis at 0.
        to_parent: (12, 12), from its load to the same load on the parent, with the axis at 0.
        inertia: (12, 18), from its motion to its load.
    """

    parent: int
    axis: int
    slides: bool
    from_parent: Array
    to_parent: Array
    inertia: Array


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
                parent_from_body = body_from_link @ joint_from_axis
                self._bodies.append(
                    _Body(
                        parent=body,
                        axis=axis_places[axis.name],
                        slides=axis.slides,
                        from_parent=_motion_transform(parent_from_body),
                        to_parent=_load_transform(parent_from_body),
                        inertia=np.zeros((_VECTOR_ROWS, _MOTION_ROWS)),
                    )
                )
                body = len(self._bodies) - 1
                body_from_link = joint_from_axis.T
            carriers[link] = (body, body_from_link)
        self._carriers = carriers
        self._root_inertia = np.zeros((_VECTOR_ROWS, _MOTION_ROWS))
        for link, inertial in inertias.usable.items():
            body, body_from_link = carriers[link]
            total = self._root_inertia if body == _ROOT else self._bodies[body].inertia
            total += _inertia_matrix(inertial, body_from_link)

    def torques(self, states: Array) -> RigidTorques:
        """Compute the axes' torques with the root held still and upright.

        Args:
            states: (3, states, axes), the position, velocity and acceleration of each axis.
        """
        still = np.zeros((_MOTION_ROWS, 1))
        still[_GRAVITY][2] = GRAVITY
        root = np.broadcast_to(still, (_MOTION_ROWS, states.shape[1]))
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

        motion = np.empty((_MOTION_ROWS, states.shape[1]))
        motion[_SPIN] = in_root(root.angular_velocity)
        motion[_SPIN_RATE] = in_root(root.angular_acceleration)
        motion[_ACCELERATION] = in_root(root.acceleration)
        motion[_GRAVITY] = GRAVITY * root.rotation[:, 2].T
        _fill_products(motion)
        on_bodies: dict[int, Array] = {}
        for link, wrench in (external or {}).items():
            body, body_from_link = self._carriers[link]
            load = np.zeros((_VECTOR_ROWS, len(wrench)))
            load[_GRAVITY_MOMENT] = wrench.T[:3]
            load[_GRAVITY_FORCE] = wrench.T[3:]
            on_bodies[body] = on_bodies.get(body, 0.0) + _load_transform(body_from_link) @ load
        torques, load = self._in_blocks(states, motion, on_bodies)
        moment = load[_GRAVITY_MOMENT] + load[_INERTIAL_MOMENT]
        force = load[_GRAVITY_FORCE] + load[_INERTIAL_FORCE]
        return FloatingLoads(torques.sum(axis=0), np.vstack([moment, force]).T)

    def _in_blocks(
        self, states: Array, root: Array, external: Mapping[int, Array]
    ) -> tuple[Array, Array]:
        """Return the gravity and inertial torques (2, states, axes), and the root's load."""
        torques = np.empty((2, *states.shape[1:]))
        root_load = np.empty((_VECTOR_ROWS, states.shape[1]))
        for start in range(0, states.shape[1], _BLOCK_STATES):
            block = slice(start, start + _BLOCK_STATES)
            by_axis = np.ascontiguousarray(states[:, block].transpose(2, 0, 1))
            cos_sin = np.stack([np.cos(by_axis[:, 0]), np.sin(by_axis[:, 0])], axis=1)
            loads = self._outwards(by_axis, cos_sin, np.ascontiguousarray(root[:, block]))
            for body, load in external.items():
                loads[body] -= load[:, block]
            torques[:, block] = self._inwards(by_axis, cos_sin, loads).transpose(1, 2, 0)
            root_load[:, block] = loads[_ROOT]
        if self._armature.any():
            torques[1] += self._armature * states[2]
        return torques, root_load

    def _outwards(self, states: Array, cos_sin: Array, root: Array) -> list[Array]:
        """Compute the load (12, states) that each body's own motion needs, and last the root's.

        Args:
            states: (axes, 3, states), the position, velocity and acceleration of each axis.
            cos_sin: (axes, 2, states), the cosine and the sine of each position.
            root: The root's motion.
        """
        motions = {_ROOT: root}
        loads = []
        for index, body in enumerate(self._bodies):
            position, velocity, acceleration = states[body.axis]
            motion = motions[index] = np.empty_like(root)
            np.matmul(body.from_parent, motions[body.parent], out=motion[:_VECTOR_ROWS])
            spin = motion[_SPIN]
            if body.slides:
                _fill_products(motion)
                motion[_ACCELERATION] += position * (_ALONG_Z @ motion)
                motion[_ACCELERATION][0] += 2 * velocity * spin[1]
                motion[_ACCELERATION][1] -= 2 * velocity * spin[0]
                motion[_ACCELERATION][2] += acceleration
            else:
                cosine, sine = cos_sin[body.axis]
                _rotate_about_z(motion, cosine, -sine)
                spin_rate = motion[_SPIN_RATE]
                spin_rate[0] += velocity * spin[1]
                spin_rate[1] -= velocity * spin[0]
                spin_rate[2] += acceleration
                spin[2] += velocity
                _fill_products(motion)
            loads.append(body.inertia @ motion)
        return [*loads, self._root_inertia @ root]

    def _inwards(self, states: Array, cos_sin: Array, loads: list[Array]) -> Array:
        """Add each body's load to its parent's, and return the torques (axes, 2, states)."""
        torques = np.empty_like(cos_sin)
        for body, load in zip(self._bodies[::-1], loads[-2::-1], strict=True):
            # Both are (xyz, 2, states): for gravity, and for inertia.
            moments, forces = load.reshape(3, 2, 2, -1).swapaxes(0, 1)
            if body.slides:
                torques[body.axis] = forces[2]
                moments[0] -= states[body.axis, 0] * forces[1]
                moments[1] += states[body.axis, 0] * forces[0]
            else:
                torques[body.axis] = moments[2]
                _rotate_about_z(load, *cos_sin[body.axis])
            loads[body.parent] += body.to_parent @ load
        return torques


def cross_matrix(vector: Array) -> Array:
    """Return the matrix that multiplies as a cross product with this vector does."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _fill_products(motion: Array) -> None:
    """Write a motion's last six rows, in the order of `_PRODUCTS`."""
    spin = motion[_SPIN]
    products = motion[_VECTOR_ROWS:]
    np.multiply(spin, spin, out=products[:3])
    np.multiply(spin[:2], spin[1:], out=products[3:5])
    np.multiply(spin[0], spin[2], out=products[5])


def _rotate_about_z(vectors: Array, cosine: Array, sine: Array) -> None:
    """Rotate the four vectors of a motion or a load, in place."""
    crossed = vectors[:8] * sine
    vectors[:8] *= cosine
    vectors[:4] -= crossed[4:]
    vectors[4:8] += crossed[:4]


def _spin_cross(matrix: Array) -> Array:
    """Return the matrix (3, 18) from a motion to w x (matrix @ w)."""
    result = np.zeros((3, _MOTION_ROWS))
    for row, (i, j) in enumerate(_PRODUCTS, _VECTOR_ROWS):
        for left, right in {(i, j), (j, i)}:
            result[:, row] += _UNIT_CROSSES[left] @ matrix[:, right]
    return result


def _relative_acceleration(point: Array) -> Array:
    """Return the matrix (3, 18) from a motion to w' x point + w x (w x point)."""
    result = _spin_cross(-cross_matrix(point))
    result[:, _SPIN_RATE] = -cross_matrix(point)
    return result


def _motion_transform(parent_from_child: Array) -> Array:
    """Return the matrix (12, 18) from a motion to its four vectors in a frame fixed to the body."""
    shifted = np.eye(_VECTOR_ROWS, _MOTION_ROWS)
    shifted[_ACCELERATION] += _relative_acceleration(parent_from_child[:3, 3])
    return np.asarray(parent_from_child[:3, :3].T @ shifted.reshape(3, -1)).reshape(shifted.shape)


def _load_transform(parent_from_child: Array) -> Array:
    """Return the matrix (12, 12) that takes a load from the child's frame to the parent's."""
    result = np.kron(parent_from_child[:3, :3], np.eye(4))
    lever = cross_matrix(parent_from_child[:3, 3])
    result[_GRAVITY_MOMENT] += lever @ result[_GRAVITY_FORCE]
    result[_INERTIAL_MOMENT] += lever @ result[_INERTIAL_FORCE]
    return result


def _inertia_matrix(inertial: Inertial, body_from_link: Array) -> Array:
    """Return the matrix (12, 18) from a body's motion to the load that one of its links needs."""
    body_from_centre = body_from_link @ inertial.link_from_centre
    rotation = body_from_centre[:3, :3]
    centre = body_from_centre[:3, 3]
    inertia = rotation @ inertial.inertia @ rotation.T
    load = np.zeros((_VECTOR_ROWS, _MOTION_ROWS))
    load[_GRAVITY_FORCE, _GRAVITY] = inertial.mass * np.eye(3)
    load[_INERTIAL_FORCE] = inertial.mass * _relative_acceleration(centre)
    load[_INERTIAL_FORCE, _ACCELERATION] = inertial.mass * np.eye(3)
    load[_INERTIAL_MOMENT] = _spin_cross(inertia)
    load[_INERTIAL_MOMENT, _SPIN_RATE] = inertia
    return np.asarray(_load_transform(transform(np.eye(3), centre)) @ load)


_UNIT_CROSSES = [cross_matrix(unit) for unit in np.eye(3)]
_ALONG_Z = _relative_acceleration(np.array([0.0, 0.0, 1.0]))

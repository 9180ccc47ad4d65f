"""The mass matrix and the gravity torques at one pose, from the inverse dynamics."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ..arrays import Array
from .inertia import Inertias
from .model import Robot
from .newton_euler import GRAVITY as GRAVITY
from .newton_euler import NewtonEuler, RigidTorques
from .newton_euler import cross_matrix as cross_matrix


def mass_matrix(robot: Robot, pose: Array) -> Array:
    """Compute the joint-space inertia (joints, joints) at one pose vector."""
    return _torques_from_rest(robot, pose, np.eye(len(pose))).inertial


def gravity_torques(robot: Robot, pose: Array) -> Array:
    """Compute the torques (joints,) that hold one pose vector still, with the root upright."""
    return np.asarray(_torques_from_rest(robot, pose, np.zeros((1, len(pose)))).gravity[0])


def onto_joints(axis_torques: Array, coupling: Array) -> Array:
    """Bring torques (states, axes) onto the joints, by the coupling of `Robot.axis_states`."""
    if coupling.ndim == 2:
        return np.asarray(axis_torques @ coupling)
    return np.asarray(np.einsum("na,naj->nj", axis_torques, coupling))


def _torques_from_rest(robot: Robot, pose: Array, accelerations: Array) -> RigidTorques:
    states = np.zeros((3, *accelerations.shape))
    states[0] = pose
    states[2] = accelerations
    axis_states, coupling = robot.axis_states(states)
    torques = _dynamics_of(robot).torques(axis_states)
    return RigidTorques(*(onto_joints(part, coupling) for part in torques))


@lru_cache(maxsize=4)
def _dynamics_of(robot: Robot) -> NewtonEuler:
    return NewtonEuler(robot, Inertias(robot))

"""The little dynamics that a servo needs, from the URDF's inertias, with the root held upright.

These are for one pose at a time. The torques along a whole motion are `newton_euler`'s.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .kinematics import axis_lines, link_poses
from .model import Robot

GRAVITY = 9.81  # m/s^2


def _bodies(robot: Robot, pose: Array) -> Iterator[tuple[float, Array, Array, Array]]:
    """Each link's mass, inertia, and linear and angular Jacobians (joints, 3) at its centre."""
    links = link_poses(robot, pose)
    lines = axis_lines(robot, pose, links)
    # For each link: its angular Jacobian, and the linear one of its point at the world's origin.
    screws = {robot.root: np.zeros((2, len(pose), 3))}
    for row, (name, link) in enumerate(robot.links.items()):
        if joint := robot.joint_above.get(name):
            screws[name] = screws[joint.parent].copy()
            for axis in robot.axes_of[joint.name]:
                point, direction = (part[0] for part in lines[axis.name])
                rate = axis.multiplier * direction
                if axis.slides:
                    screws[name][1, axis.column] += rate
                else:
                    screws[name][0, axis.column] += rate
                    screws[name][1, axis.column] += cross_matrix(point) @ rate
        if link.inertial and 0 < link.inertial.mass < np.inf:
            rotation = links.rotations[0, row]
            placed = link.inertial.link_from_centre
            centre = links.positions[0, row] + rotation @ placed[:3, 3]
            axes = rotation @ placed[:3, :3]
            angular, at_origin = screws[name]
            linear = at_origin + angular @ cross_matrix(centre)
            yield link.inertial.mass, axes @ link.inertial.inertia @ axes.T, linear, angular


def cross_matrix(vector: Array) -> Array:
    """The matrix that multiplies as a cross product with this vector does."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def mass_matrix(robot: Robot, pose: Array) -> Array:
    """(joints, joints) at one pose vector."""
    total = np.zeros((len(pose), len(pose)))
    for mass, inertia, linear, angular in _bodies(robot, pose):
        total += mass * linear @ linear.T + angular @ inertia @ angular.T
    return total


def gravity_torques(robot: Robot, pose: Array) -> Array:
    """(joints,): what holds one pose vector still."""
    total = np.zeros(len(pose))
    for mass, _, linear, _ in _bodies(robot, pose):
        total += GRAVITY * mass * linear[:, 2]
    return total

"""The forces on a standing robot, from its sampled link poses: the ZMP and the joints' torques.

A floating root has no curve of its own to differentiate exactly, and its rounding would read as
acceleration. So these are differences of each link's momentum, which can then be smoothed. A wrench
is a force and its moment about the world's origin, so that wrenches simply add.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.robot.dynamics import GRAVITY
from ...model.robot.kinematics import LinkPoses, axis_lines
from ...model.robot.model import Robot
from .body import LeggedBody
from .signals import RATE, held

MIN_LIFT = 0.1  # of the robot's weight: with less on its feet, they leave the floor


def link_wrenches(body: LeggedBody, links: LinkPoses, inertias: Array) -> Array:
    """Compute the wrench (samples, links, 6) that supports and accelerates each link, force first.

    Args:
        inertias: `body.link_inertias(links)`.
    """
    centres = body.link_centres(links)
    accelerations = np.diff(held(centres, 1), 2, axis=0) * RATE**2
    forces = body.masses[:, None] * (accelerations + np.array([0.0, 0.0, GRAVITY]))

    # Angular velocities and momenta belong midway between samples.
    rotations = held(links.rotations, 1)
    steps = rotations[1:] @ rotations[:-1].swapaxes(-1, -2)
    spins = (steps[..., [2, 0, 1], [1, 2, 0]] - steps[..., [1, 2, 0], [2, 0, 1]]) * RATE / 2
    inertias = held(inertias, 1)
    momenta = np.einsum("flij,flj->fli", (inertias[1:] + inertias[:-1]) / 2, spins)
    moments = np.cross(centres, forces) + np.diff(momenta, axis=0) * RATE
    return np.concatenate([forces, moments], axis=-1)


def zero_moment_point(body: LeggedBody, wrench: Array, centre: Array, floor: Array) -> Array:
    """Return where on the floor the whole robot's wrench (samples, 6) acts: (samples, 2)."""
    force = wrench[:, :3]
    below = np.column_stack([centre[:, :2], floor])
    moment = wrench[:, 3:] - np.cross(below, force)
    lift = np.maximum(force[:, 2:], MIN_LIFT * body.mass * GRAVITY)
    return np.asarray(below[:, :2] + moment[:, [1, 0]] * [-1.0, 1.0] / lift)


def floor_wrenches(wrench: Array, points: Array, shares: Array) -> Array:
    """Compute the ground reaction wrench on each contact point: (samples, points, 6).

    Each point takes its share of the force, and friction supplies the moment about the vertical.
    """
    forces = shares[..., None] * wrench[:, None, :3]
    twist = wrench[:, 5] - np.cross(points, forces)[..., 2].sum(axis=1)
    around = np.cross([0.0, 0.0, 1.0], points - shares[:, None] @ points)
    spread = (shares * (around**2).sum(axis=-1)).sum(axis=1)
    per_lever = np.divide(twist, spread, out=np.zeros_like(twist), where=spread > 1e-6)
    forces += (per_lever[:, None] * shares)[..., None] * around
    return np.concatenate([forces, np.cross(points, forces)], axis=-1)


def joint_torques(
    body: LeggedBody, poses: Array, links: LinkPoses, needed: Array, pushes: Array, rows: Array
) -> Array:
    """Return the torque of each of `robot.joint_names`: (samples, joints), in N m or N.

    Args:
        needed: `link_wrenches`.
        pushes: `floor_wrenches`, of points on the links in `rows`.
    """
    robot = body.robot
    beyond = body.carried @ needed - body.carried[:, rows] @ pushes
    origins, directions, slides = axis_arrays(robot, poses, links)
    moments = beyond[..., 3:] - np.cross(origins, beyond[..., :3])
    along_axes = (directions * np.where(slides[:, None], beyond[..., :3], moments)).sum(axis=-1)
    return np.asarray((along_axes[:, None] @ axis_coupling(robot, poses))[:, 0])


def axis_arrays(robot: Robot, poses: Array, links: LinkPoses) -> tuple[Array, Array, Array]:
    """Return a point on each axis and its direction (samples, axes, 3), and whether it slides."""
    lines = axis_lines(robot, poses, links)
    origins = np.stack([lines[name][0] for name in robot.axes], axis=1)
    directions = np.stack([lines[name][1] for name in robot.axes], axis=1)
    return origins, directions, np.array([axis.slides for axis in robot.axes.values()])


def axis_coupling(robot: Robot, poses: Array) -> Array:
    """Return each axis's speed for a unit speed of each joint: ([samples,] axes, joints)."""
    still = np.zeros_like(poses)
    return np.asarray(robot.axis_states(np.stack([poses, still, still]))[1])

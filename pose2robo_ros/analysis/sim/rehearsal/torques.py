"""The torque that each joint needs to follow a motion exactly: inverse dynamics.

It is the computation that `check` and `fit` use, with the root held or on the robot's legs. Here
the root may also be carried along its path.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.errors import listing
from ....model.geometry.rotations import quat_xyzw_to_matrix
from ....model.robot.dynamics import onto_joints
from ....model.robot.effort import NO_EFFORT_LIMIT
from ....model.robot.inertia import Inertias
from ....model.robot.limits import Limits
from ....model.robot.model import Robot
from ....model.robot.newton_euler import NewtonEuler, RootStates
from ....trajectory.balance.assess import SERVO_SECONDS, Balance
from ....trajectory.balance.signals import smoothed
from .samples import Samples

_CREEP = 0.01  # rad/s or m/s: friction builds up over this speed
# The parts of the way to the next sample (or back to the last) at which torque is looked at too.
# The acceleration of a step between two frames has its peaks very near 0.2 from each.
_BETWEEN = (-0.4, -0.2, 0.2, 0.4)


@dataclass(frozen=True, eq=False)
class Torques:
    """The torques that a motion needs, in N m or N. A mimic joint's is carried by its leader.

    Attributes:
        needed: (samples, joints). A peak between two samples goes to the nearer.
        from_root: The part that comes from the root's pose and motion, and from the floor.
        fine: What is needed at `fine_times`, which are several for each sample.
    """

    needed: Array
    from_root: Array
    fine_times: Array
    fine: Array


def needed_torques(robot: Robot, samples: Samples, balance: Balance | None) -> Torques:
    """Compute the torques. With a `balance` the floor carries the robot, and else its root does."""
    dynamics = _Dynamics(robot)
    states = np.stack([samples.poses, samples.velocities, samples.accelerations])
    rigid, losses = dynamics.held(states)
    from_root = np.zeros_like(rigid)
    if balance is not None:
        from_root = _from_standing(dynamics, samples, balance)
    elif samples.root is not None:
        from_root = dynamics.carried(states, _root_states(samples.root, samples)) - rigid
    rows = np.arange(len(samples.times))
    needed = rigid + losses + from_root
    at_samples = np.abs(needed)
    by_part = {0.0: needed}
    for part in _BETWEEN:
        times = np.interp(rows + part, rows, samples.times)
        neighbours = np.clip(rows + int(np.sign(part)), 0, len(rows) - 1)
        between = by_part[part] = from_root + abs(part) * (from_root[neighbours] - from_root)
        between += dynamics.held(samples.curve.states(times)).sum(axis=0)
        is_peak = np.abs(between) > np.maximum(np.abs(needed), at_samples[neighbours])
        needed = np.where(is_peak, between, needed)

    parts = sorted(by_part)
    places = (rows[:, None] + parts).ravel()
    within = (places >= 0) & (places <= rows[-1])
    fine = np.stack([by_part[part] for part in parts], axis=1).reshape(len(places), -1)
    fine_times = np.interp(places[within], rows, samples.times)
    return Torques(needed, from_root, fine_times, fine[within])


class _Dynamics:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = NewtonEuler(robot, Inertias(robot))

    def held(self, states: Array) -> Array:
        """Return (2, n, joints) with the root held: the rigid bodies' torques, and the losses."""
        dynamics = self._dynamics
        axes, coupling = self._robot.axis_states(states)
        gravity, inertial = dynamics.torques(axes)
        velocity = axes[1]
        losses = velocity * dynamics.damping + np.tanh(velocity / _CREEP) * dynamics.friction
        return np.stack([onto_joints(part, coupling) for part in (gravity + inertial, losses)])

    def carried(self, states: Array, root: RootStates) -> Array:
        """Return the rigid bodies' torques (n, joints) while something moves the root."""
        axes, coupling = self._robot.axis_states(states)
        return onto_joints(self._dynamics.floating(axes, root).torques, coupling)


def _root_states(root: Array, samples: Samples) -> RootStates:
    rotations = quat_xyzw_to_matrix(root[:, 3:])
    return RootStates(
        rotation=rotations,
        acceleration=samples.root_accelerations[:, :3],
        angular_velocity=np.einsum("nij,nj->ni", rotations, samples.root_velocities[:, 3:]),
        angular_acceleration=np.einsum("nij,nj->ni", rotations, samples.root_accelerations[:, 3:]),
    )


def _from_standing(dynamics: _Dynamics, samples: Samples, balance: Balance) -> Array:
    """Return what standing on the floor adds to the torques of a held root: (samples, joints)."""
    rigid, _ = dynamics.held(samples.curve.states(balance.times))
    added = balance.torques - smoothed(rigid, SERVO_SECONDS)
    return np.column_stack([np.interp(samples.times, balance.times, joint) for joint in added.T])


def torque_caveats(robot: Robot, limits: Limits) -> list[str]:
    """Say what the URDF leaves out, and so what these torques cannot tell."""
    inertias = Inertias(robot)
    lines = []
    if unloaded := inertias.unloaded_joints:
        lines.append(
            f"torque and tracking of {listing(unloaded)}: no link that they move has an <inertial>"
        )
    lines += inertias.caveats()
    efforts = limits.select(robot.joint_names).effort
    if unlimited := [robot.joint_names[column] for column in np.flatnonzero(np.isinf(efforts))]:
        lines.append(NO_EFFORT_LIMIT.format(listing(unlimited)))
    return lines

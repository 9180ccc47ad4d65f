"""The torque that each joint needs to follow a motion exactly: inverse dynamics.

With the root held, it is the very computation by which `check --torque` and `fit --torque` judge.
MuJoCo adds what comes from a moving root and from the floor.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.errors import listing
from ....model.robot.dynamics import GRAVITY, cross_matrix, onto_joints
from ....model.robot.effort import NO_EFFORT_LIMIT
from ....model.robot.inertia import Inertias
from ....model.robot.limits import Limits
from ....model.robot.model import Robot
from ....model.robot.newton_euler import NewtonEuler
from ..model import Model, ModelBuilder, mujoco
from .floor import Footing, floor_forces
from .report import FLOOR_TOLERANCE
from .samples import Samples

_CREEP = 0.01  # rad/s or m/s: friction builds up over this speed
# The parts of the way to the next sample (or back to the last) at which torque is looked at too.
# The acceleration of a step between two frames has its peaks very near 0.2 from each.
_BETWEEN = (-0.4, -0.2, 0.2, 0.4)


@dataclass(frozen=True, eq=False)
class Torques:
    """needed: (samples, joints), N m or N. A peak between two samples goes to the nearer.

    Each mimic joint's is carried by its leader.
    from_root: the part that comes from the root's pose and motion, and from the floor.
    lift: (samples,), the upward force that the whole robot needs, as a part of its weight.
    fine: what is needed at `fine_times`, which are several for each sample.
    """

    needed: Array
    from_root: Array
    lift: Array
    fine_times: Array
    fine: Array


def needed_torques(robot: Robot, samples: Samples, footing: Footing | None) -> Torques:
    """Links on the floor carry the robot. Whatever they do not supply acts on the root."""
    held = _HeldRoot(robot)
    states = np.stack([samples.poses, samples.velocities, samples.accelerations])
    rigid, losses = held.torques(states)
    from_root = np.zeros_like(rigid)
    lift = np.ones(len(rigid))
    if samples.root is not None or footing is not None:
        built = ModelBuilder(robot, free_root=True).compile()
        free, lift = _inverse_dynamics(built, samples, footing)
        from_root = free - rigid
    rows = np.arange(len(samples.times))
    needed = rigid + losses + from_root
    at_samples = np.abs(needed)
    by_part = {0.0: needed}
    for part in _BETWEEN:
        times = np.interp(rows + part, rows, samples.times)
        neighbours = np.clip(rows + int(np.sign(part)), 0, len(rows) - 1)
        between = by_part[part] = from_root + abs(part) * (from_root[neighbours] - from_root)
        between += held.torques(samples.curve.states(times)).sum(axis=0)
        is_peak = np.abs(between) > np.maximum(np.abs(needed), at_samples[neighbours])
        needed = np.where(is_peak, between, needed)

    parts = sorted(by_part)
    places = (rows[:, None] + parts).ravel()
    within = (places >= 0) & (places <= rows[-1])
    fine = np.stack([by_part[part] for part in parts], axis=1).reshape(len(places), -1)
    fine_times = np.interp(places[within], rows, samples.times)
    return Torques(needed, from_root, lift, fine_times, fine[within])


class _HeldRoot:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = NewtonEuler(robot, Inertias(robot))

    def torques(self, states: Array) -> Array:
        """From (3, n, joints) to (2, n, joints): of the rigid bodies, and of the joints' losses."""
        dynamics = self._dynamics
        axes, coupling = self._robot.axis_states(states)
        gravity, inertial = dynamics.torques(axes)
        velocity = axes[1]
        losses = velocity * dynamics.damping + np.tanh(velocity / _CREEP) * dynamics.friction
        return np.stack([onto_joints(part, coupling) for part in (gravity + inertial, losses)])


def _inverse_dynamics(
    built: Model, samples: Samples, footing: Footing | None
) -> tuple[Array, Array]:
    """The joints' torques with a free root, and the lift."""
    model = built.model
    data = built.data
    places = built.qpos(samples.poses, samples.root)
    velocities = samples.velocities @ built.coupling.T
    velocities[:, :6] = samples.root_velocities
    accelerations = samples.accelerations @ built.coupling.T
    accelerations[:, :6] = samples.root_accelerations
    forces = np.zeros_like(velocities)
    upward = np.zeros(len(forces))
    for sample, force in enumerate(forces):
        data.qpos[:] = places[sample]
        data.qvel[:] = velocities[sample]
        data.qacc[:] = accelerations[sample]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, force)
        upward[sample] = force[2]
        if footing is not None and upward[sample] > 0:
            _stand_on_floor(built, footing, sample, force)
    weight = GRAVITY * model.body_subtreemass[built.body_ids[built.robot.root]]
    return forces @ built.coupling, upward / weight


def _stand_on_floor(built: Model, footing: Footing, sample: int, force: Array) -> None:
    """Let the links that are down supply what the root needs, and take that out of `force`."""
    down = np.flatnonzero(footing.heights[sample] <= FLOOR_TOLERANCE)
    if not len(down):
        return
    data = built.data
    root = built.body_ids[built.robot.root]
    centre = data.subtree_com[root]
    about_root = data.xmat[root].reshape(3, 3) @ force[3:6]
    about_centre = about_root + cross_matrix(data.xpos[root] - centre) @ force[:3]
    points = footing.points[sample, down]
    pushes = floor_forces(points - centre, force[:3], about_centre)
    for column, point, push in zip(down, points, pushes, strict=True):
        body = built.body_ids[footing.links[column]]
        mujoco.mj_applyFT(built.model, data, -push, np.zeros(3), point, body, force)


def torque_caveats(robot: Robot, limits: Limits) -> list[str]:
    """What the URDF leaves out, and so what these torques cannot tell."""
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

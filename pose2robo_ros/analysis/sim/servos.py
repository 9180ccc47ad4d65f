"""The robot with a position servo on each joint, as the rehearsal and the stand-in run it.

A URDF gives no gains, so every servo is tuned alike: it reaches its effort limit at an error of
`FULL_EFFORT_ERROR` and is critically damped. A larger error therefore means too little effort,
never too low a gain.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.robot.dynamics import GRAVITY, mass_matrix
from ...model.robot.kinematics import link_poses
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .model import ModelBuilder, has_mass, mujoco

TIMESTEP = 0.002
FULL_EFFORT_ERROR = 0.02  # rad
METRES_PER_RADIAN = 0.1  # converts a hinge's tolerance to a prismatic joint's
# A stiff servo on a light link would chatter. Rotor inertia keeps every servo under this frequency
# (rad/s); the force that it takes is supplied from outside, so it costs the joint no effort.
_MAX_SERVO_FREQUENCY = 100.0
_STIFF = (2.5 * TIMESTEP, 1.0)  # MuJoCo's solref, for end stops and mimic joints


class ServoedRobot:
    """A MuJoCo model of the robot with its servos. The root is fixed and nothing collides.

    Arrays are in the order of the pose vector. Raises InputError for a robot with linkages.

    Args:
        loads: The largest torque expected of each joint; it tunes those with no effort limit.
        alike: Sets of pose-vector columns that are tuned for the strongest among them.
    """

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        loads: Array | None = None,
        alike: Sequence[Sequence[int]] = (),
    ) -> None:
        if robot.linkages:
            raise InputError(
                f"{robot.source}: the simulation cannot close linkages; use `pose2robo check`, "
                "which computes the torques through them, or the stand-in without physics"
            )
        own = limits.select(robot.joint_names)
        self.robot, self.limits = robot, own
        inertia = np.maximum(np.diag(mass_matrix(robot, robot.neutral())), 0.0)
        ample = np.maximum(2 * (_heaviest_loads(robot, inertia) if loads is None else loads), 0.1)
        strength = np.where(np.isfinite(own.effort), own.effort, ample)
        for columns in alike:
            strength[list(columns)] = strength[list(columns)].max()
        self.kp = strength / (FULL_EFFORT_ERROR * np.where(own.slides, METRES_PER_RADIAN, 1.0))
        self.rotors = self.kp / _MAX_SERVO_FREQUENCY**2
        self.kv = 2 * np.sqrt(self.kp * (inertia + self.rotors))
        self.built = self._builder().compile()
        self.model, self.data = self.built.model, self.built.data
        rows = [list(robot.axes).index(name) for name in robot.joint_names]
        self.dofs = self.built.dofs[rows]

    def _builder(self) -> ModelBuilder:
        builder = ModelBuilder(self.robot, free_root=False)
        spec = builder.spec
        spec.option.timestep = TIMESTEP
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        for name, axis in self.robot.axes.items():
            joint, column = builder.joints[name], axis.column
            joint.frictionloss = max(axis.joint.friction, 0.0)
            if axis.joint.mimic:
                joint.armature = 1e-3 * self.rotors[column] / max(axis.multiplier**2, 1.0)
                tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, solref=_STIFF)
                tie.objtype, tie.name1 = mujoco.mjtObj.mjOBJ_JOINT, joint.name
                tie.name2 = builder.joints[self.robot.joint_names[column]].name
                tie.data[:5] = (axis.offset, axis.multiplier, 0.0, 0.0, 0.0)
            else:
                joint.armature = self.rotors[column]
                lower, upper = self.limits.lower[column], self.limits.upper[column]
                joint.range = (max(lower, -1e9), min(max(upper, lower + 1e-9), 1e9))
                joint.limited, joint.solref_limit = True, _STIFF
            joint.damping[0] = max(axis.joint.damping, 0.0)
        for column, name in enumerate(self.robot.joint_names):
            servo = spec.add_actuator(
                target=builder.joints[name].name,
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            )
            servo.biasprm[1:3] = -self.kp[column], -self.kv[column]
            if np.isfinite(effort := self.limits.effort[column]):
                servo.forcelimited, servo.forcerange = True, (-effort, effort)
        return builder

    def place(self, positions: Array, velocities: Array) -> None:
        """Set the joints' state, with positions clipped to their limits."""
        self.data.qpos[:] = self.built.qpos(
            np.clip(positions, self.limits.lower, self.limits.upper)
        )
        self.data.qvel[:] = self.built.coupling @ velocities

    def controls(self, positions: Array, velocities: Array) -> Array:
        """Compute MuJoCo's `ctrl` for these targets. Each servo subtracts its own feedback."""
        return np.asarray(self.kp * positions + self.kv * velocities)

    def release(self, columns: Sequence[int]) -> None:
        """Switch off these joints' servos, so that their `ctrl` is a torque."""
        self.model.actuator_biasprm[list(columns)] = 0.0


def _heaviest_loads(robot: Robot, inertia: Array) -> Array:
    """Estimate each joint's largest load: all beyond it held straight out, and briskly moved."""
    mass, moment = dict.fromkeys(robot.links, 0.0), dict.fromkeys(robot.links, 0.0)
    origins = dict(zip(robot.links, link_poses(robot, robot.neutral()).positions[0], strict=True))
    loads = 20.0 * inertia
    for name, link in reversed(robot.links.items()):
        if link.inertial and has_mass(link):
            mass[name] += link.inertial.mass
            lever = float(np.linalg.norm(link.inertial.link_from_centre[:3, 3]))
            moment[name] += link.inertial.mass * lever
        if joint := robot.joint_above.get(name):
            for axis in robot.axes_of[joint.name]:
                held = mass[name] if axis.slides else moment[name]
                loads[axis.column] += GRAVITY * abs(axis.multiplier) * held
            lever = float(np.linalg.norm(origins[name] - origins[joint.parent]))
            mass[joint.parent] += mass[name]
            moment[joint.parent] += moment[name] + mass[name] * lever
    return np.asarray(loads)

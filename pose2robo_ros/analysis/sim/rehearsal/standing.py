"""Let a legged robot stand free on a floor in MuJoCo, play a motion, and see whether it falls.

Only the joints are commanded. Each has a stiff position servo, with no feed-forward and no balance
feedback. The robot is set down in the first pose, settles, plays, and then holds the last pose.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....formats.description.solids import Solid
from ....model.arrays import Array
from ....model.geometry.transforms import pose_to_matrix
from ....model.robot.dynamics import GRAVITY
from ....model.robot.kinematics import link_poses
from ....model.robot.limits import Limits
from ....trajectory.balance.assess import Balance
from ....trajectory.balance.body import LeggedBody
from ....trajectory.balance.signals import RATE
from ....trajectory.curve.trajectory import Trajectory
from ..model import Model, ModelBuilder, mujoco, placement, quietly
from ..servos import TIMESTEP

FALLEN_TILT = np.radians(30.0)  # from the motion's own lean

_FALLEN_HEIGHT = 0.5  # of the base's height in the motion
_SETTLING = 1.0  # s in the first pose
_HOLDING = 2.0  # s in the last pose, in which a robot that was left swaying may still fall
_FRICTION = 0.8
_CONTACT_TIME = 0.01  # s: MuJoCo's time constant for a hard floor
_CONTACT_IMPEDANCE = 0.99
_SERVO_LAG = 0.02  # s: a servo's damping over its stiffness
_ROTOR_TIME = 0.005  # s: squared, a rotor's inertia over its servo's stiffness
_AMPLE_EFFORT = 2.0  # times weight x height: what a joint with no effort limit is tuned for
_STEPS_PER_SAMPLE = round(1 / (RATE * TIMESTEP))


@dataclass(frozen=True)
class Stand:
    """The result of simulating a free-standing robot.

    Attributes:
        fell: Whether the base tipped by `FALLEN_TILT`, or came half-way down.
        time: When it fell, or else leaned furthest, in s from the first frame. It is negative
            before the motion has begun, and may be after its end.
        tilt: The angle between the base's true and planned sense of up at that time, in rad.
        heading: The way in which it leaned, in rad from the base's +X towards its +Y.
    """

    fell: bool
    time: float
    tilt: float
    heading: float


def stand_free(
    body: LeggedBody,
    solids: Sequence[Solid],
    limits: Limits,
    curve: Trajectory,
    plan: Balance,
    sag: float,
) -> Stand:
    """Simulate a motion with the robot standing on the floor.

    Args:
        body: The robot.
        solids: Its shapes. They touch the floor, and not each other.
        limits: Of all `robot.joint_names`, for their efforts.
        curve: Of the robot's pose vector, from time 0.
        plan: The motion's assessment, which says where the base ought to be.
        sag: The position error, in rad, at which a servo gives its full effort.
    """
    robot = body.robot
    built, servoed = _build(body, solids, limits, plan, sag)
    data = built.data
    data.qpos[built.places] = robot.axis_values(plan.poses[0])
    base = built.body_ids[body.base]
    base_row = robot.link_index(body.base)

    worst = Stand(False, 0.0, 0.0, 0.0)
    last = len(plan.times) - 1
    for second in np.arange(-_SETTLING, curve.duration + _HOLDING):
        steps = second + TIMESTEP * np.arange(round(1 / TIMESTEP))
        targets = robot.axis_values(curve.sample(np.clip(steps, 0.0, curve.duration)))[:, servoed]
        positions, ups = _run(built, base, targets)

        times = steps[_STEPS_PER_SAMPLE - 1 :: _STEPS_PER_SAMPLE]
        rows = np.clip(np.rint(times * RATE).astype(int), 0, last)
        planned = link_poses(robot, plan.poses[rows], plan.root[rows])
        planned_ups = planned.rotations[:, base_row, 2]
        tilts = np.arccos(np.clip((ups * planned_ups).sum(axis=1), -1.0, 1.0))
        is_high = positions[:, 2] > _FALLEN_HEIGHT * planned.positions[:, base_row, 2]
        is_down = ~(is_high & (tilts < FALLEN_TILT))  # a simulation that blew up is down too
        row = int(is_down.argmax() if is_down.any() else tilts.argmax())
        # A base that leans forwards sees the world's up lean backwards.
        lean = np.nan_to_num(planned_ups[row] - ups[row])
        tilt = float(np.nan_to_num(tilts[row]))
        now = Stand(
            bool(is_down[row]), float(times[row]), tilt, float(np.arctan2(lean[1], lean[0]))
        )
        if now.fell:
            return now
        worst = max(worst, now, key=lambda stand: stand.tilt)
    return worst


def _run(built: Model, base: int, targets: Array) -> tuple[Array, Array]:
    """Take a step for each row of targets.

    Returns the base's position, and the world's up in its frame, for each sample of a `Balance`.
    """
    model = built.model
    data = built.data
    ctrl = data.ctrl
    positions = []
    ups = []
    with quietly():
        for steps in targets.reshape(-1, _STEPS_PER_SAMPLE, targets.shape[1]):
            for target in steps:
                ctrl[:] = target
                mujoco.mj_step(model, data)
            positions.append(data.xpos[base].copy())
            ups.append(data.xmat[base, 6:].copy())
    return np.array(positions), np.array(ups)


def _build(
    body: LeggedBody, solids: Sequence[Solid], limits: Limits, plan: Balance, sag: float
) -> tuple[Model, list[int]]:
    """Build the robot on its floor. Also returns which of `robot.axes` have a servo."""
    robot = body.robot
    floating = robot.floating_base
    builder = ModelBuilder(robot, free_root=floating is None)
    spec = builder.spec
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET

    first = link_poses(robot, plan.poses[:1], plan.root[:1])
    world_from_root = pose_to_matrix(plan.root[0])
    world_from_root[2, 3] -= min(float(body.lowest(first, link)[0]) for link in body.hulls)
    root = builder.bodies[robot.root]
    root.pos, root.quat = placement(world_from_root).values()

    floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), priority=1)
    floor.contype = 0
    floor.friction[0] = _FRICTION
    floor.solref[0] = _CONTACT_TIME
    floor.solimp[:2] = _CONTACT_IMPEDANCE
    for index, solid in enumerate(solids):
        _add_shape(builder, solid, f"shape {index}")

    ample = _AMPLE_EFFORT * body.mass * GRAVITY * body.height
    servoed = [row for row, axis in enumerate(robot.axes.values()) if axis.joint is not floating]
    for row in servoed:
        axis = list(robot.axes.values())[row]
        effort = limits.effort[axis.column]
        per_radian = limits.per_radian[axis.column]
        stiffness = (effort if np.isfinite(effort) else ample / per_radian) / (sag * per_radian)
        _add_servo(spec, builder.joints[axis.name], stiffness, effort)
    return builder.compile(), servoed


def _add_servo(spec: Any, joint: Any, stiffness: float, effort: float) -> None:
    joint.armature = stiffness * _ROTOR_TIME**2
    servo = spec.add_actuator(
        target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, biastype=mujoco.mjtBias.mjBIAS_AFFINE
    )
    servo.gainprm[0] = stiffness
    servo.biasprm[1:3] = -stiffness, -stiffness * _SERVO_LAG
    if np.isfinite(effort):
        servo.forcelimited = True
        servo.forcerange = (-effort, effort)


def _add_shape(builder: ModelBuilder, solid: Solid, name: str) -> None:
    """Add a shape that touches only the floor. A mesh is its convex hull."""
    kinds = mujoco.mjtGeom
    size = solid.shape.size
    shape: dict[str, Any]
    if solid.is_mesh:
        points, _ = solid.outline
        if np.linalg.matrix_rank(points - points[0], tol=1e-5) < 3:
            return  # a flat mesh has no hull
        builder.spec.add_mesh(name=name, uservert=points.ravel())
        shape = {"type": kinds.mjGEOM_MESH, "meshname": name}
    elif solid.shape.kind == "box":
        shape = {"type": kinds.mjGEOM_BOX, "size": np.divide(size, 2)}
    elif solid.shape.kind == "sphere":
        shape = {"type": kinds.mjGEOM_SPHERE, "size": (size[0], 0, 0)}
    else:
        kind = kinds.mjGEOM_CAPSULE if solid.shape.kind == "capsule" else kinds.mjGEOM_CYLINDER
        shape = {"type": kind, "size": (size[0], size[1] / 2, 0)}
    place = placement(solid.shape.link_from_shape)
    builder.bodies[solid.link].add_geom(conaffinity=0, **shape, **place)

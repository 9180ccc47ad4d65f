"""Run a motion in physics, and check its torques, tracking, self-collisions and balance."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike

import numpy as np

from ....model.arrays import Array
from ....model.errors import InputError, listing
from ....model.motion import Motion
from ....model.robot.effort import with_torque
from ....model.robot.limits import Limits, robot_limits
from ....model.robot.model import Robot
from ....model.servo.groups import find_groups
from ....trajectory.balance.assess import assess_motion
from ....trajectory.balance.body import LeggedBody, find_feet, legged_body, missing_for_balance
from ....trajectory.balance.findings import direction_of, frames_at
from ....trajectory.collision.checker import CollisionChecker
from ....trajectory.preparation.options import SafetyOptions
from ....trajectory.safety.check import check_motion
from ....trajectory.safety.finding import Finding
from ....trajectory.safety.report import worst_first
from ..servos import METRES_PER_RADIAN
from .floor import find_clearance, floating_findings, sinking_findings
from .report import FLOOR_TOLERANCE, Rehearsal
from .samples import Samples, sample_motion
from .standing import FALLEN_TILT, Stand, stand_free
from .torques import needed_torques, torque_caveats
from .tracking import tracking_errors

TRACKING_TOLERANCE = 0.05  # rad
_LONGEST = 4 * 3600.0  # s
_CARRIED = "torques are with the root carried along its path, as by a crane"


def rehearse(
    motion: Motion,
    robot: Robot,
    limits: Limits | None = None,
    *,
    srdf: str | PathLike[str] | None = None,
    rest: Mapping[str, float] | None = None,
    floor: float | None = 0.0,
    tolerance: float = TRACKING_TOLERANCE,
    servo_sag: float = SafetyOptions.servo_sag,
    orientation_servo: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Rehearsal:
    """Simulate a motion, and report what goes wrong. A motion that fails raises no error.

    Args:
        motion: The motion, with any of the robot's joints.
        robot: The robot. One with legs stands free on the floor.
        limits: By default, the description's.
        srdf: An SRDF file, whose disabled pairs of links may touch.
        rest: Joint positions of a pose in which touching is normal.
        floor: The floor's height in m, or None for a robot that hangs from its root.
        tolerance: The tracking error allowed, in rad. A slide gets a tenth of the number, in m.
        servo_sag: The position error, in rad, at which a standing robot's servo gives its effort.
        orientation_servo: Drive each three-axis group by one `OrientationServo`.
        progress: Is called with the fraction that is done.

    Returns:
        The findings and the torques; see its `ok` and `lines()`.

    Raises:
        InputError: If an argument is wrong, or MuJoCo cannot build the robot.
    """
    _check_arguments(motion, robot, floor, tolerance, servo_sag)
    limits = robot_limits(robot) if limits is None else limits.kinematic
    own = limits.select(robot.joint_names)
    samples = sample_motion(motion, robot, with_torque(limits, robot))
    checker = CollisionChecker(robot, srdf, rest=_rest_pose(robot, rest) if rest else None)
    body, not_standing = _standing_body(robot, motion, floor)
    balance = assess_motion(body, motion, samples.curve) if body else None
    groups = find_groups(robot) if orientation_servo else []

    torques = needed_torques(robot, samples, balance)
    errors = tracking_errors(robot, limits, samples, torques, groups, progress)
    tolerances = tolerance * np.where(own.slides, METRES_PER_RADIAN, 1.0)
    by_kind = [
        _joint_findings(robot, samples, "torque", torques.needed, own.effort),
        _joint_findings(robot, samples, "tracking", errors, tolerances),
        checker.findings(samples.curve, samples.times, samples.frames),
    ]
    notes = []
    clearance = None
    if body is not None and balance is not None:
        stand = stand_free(body, checker.solids, own, samples.curve, balance, servo_sag)
        by_kind.insert(0, _fall_findings(body, motion, stand))
        notes.append(_standing_note(stand, servo_sag))
    elif _has_root(robot, motion):
        notes.append(_CARRIED)
    if body is not None and floor is not None and _has_root(robot, motion):
        clearance = find_clearance(body, samples, floor)
        by_kind += [sinking_findings(samples, clearance), floating_findings(samples, clearance)]
        if (np.abs(clearance.lowest) > FLOOR_TOLERANCE).all():
            notes.append(f"it never stands at z = {floor:g}; for another floor, give `floor=`")
    if orientation_servo:
        notes.append(f"groups on the orientation servo: {listing(g.name for g in groups)}")
    if not check_motion(motion, limits).ok:
        notes.append("it breaks position or speed limits, which `pose2robo check` lists")

    return Rehearsal(
        source=motion.source,
        joint_names=robot.joint_names,
        slides=own.slides,
        times=samples.times,
        frames=samples.frames,
        torques=torques.needed,
        efforts=own.effort,
        errors=errors,
        tolerances=tolerances,
        clearance=clearance.lowest if clearance else None,
        violations=tuple(fault for faults in by_kind for fault in worst_first(faults)),
        unchecked=(
            *torque_caveats(robot, limits),
            *checker.unloaded,
            *checker.notes,
            *not_standing,
        ),
        notes=tuple(notes),
        touching_at_rest=tuple(checker.touching_at_rest),
    )


def _check_arguments(
    motion: Motion, robot: Robot, floor: float | None, tolerance: float, sag: float
) -> None:
    if not (0 < tolerance < np.inf and 0 < sag < np.inf and np.isfinite(floor or 0.0)):
        raise InputError("`tolerance=` and `servo_sag=` must be above 0, and `floor=` finite")
    if not robot.joint_names:
        raise InputError(f"{robot.source}: no joint moves; is it the right robot?")
    if motion.duration > _LONGEST:
        raise InputError(
            f"{motion.source}: lasts {motion.duration / 3600:.3g} hours, too long to rehearse; "
            "check that its times are in seconds, or split it"
        )
    if motion.root is not None and not motion.root[:, 3:].any(axis=1).all():
        raise InputError(f"{motion.source}: a root quaternion is zero; identity is 0, 0, 0, 1")


def _rest_pose(robot: Robot, rest: Mapping[str, float]) -> Array:
    pose = Motion(tuple(rest), np.zeros(1), np.array([[*rest.values()]]), source="rest pose")
    return np.asarray(robot.poses(pose)[0])


def _standing_body(
    robot: Robot, motion: Motion, floor: float | None
) -> tuple[LeggedBody | None, list[str]]:
    """Return the robot's legs if it stands on them in this motion, and else what is not checked."""
    feet = find_feet(robot)
    if not feet:
        return None, ["the floor: the robot has no legs"] if _has_root(robot, motion) else []
    if floor is None:
        return None, ["balance and the floor: there is no floor"]
    if missing := missing_for_balance(robot, feet):
        return None, [f"balance and the floor: {missing}"]
    body = legged_body(robot, feet)
    if not _has_root(robot, motion) and not body.has_leg_joint(motion.joint_names):
        return None, ["balance and the floor: the motion has no root, and does not drive the legs"]
    return body, []


def _has_root(robot: Robot, motion: Motion) -> bool:
    return motion.root is not None or robot.floating_base is not None


def _fall_findings(body: LeggedBody, motion: Motion, stand: Stand) -> list[Finding]:
    if not stand.fell:
        return []
    frame, last = frames_at(motion, np.array([stand.time, motion.duration]))
    fall = Finding(None, "balance", frame, stand.time, stand.tilt, FALLEN_TILT, frame, last)
    return [replace(fall, links=(body.base,), direction=direction_of(stand.heading))]


def _standing_note(stand: Stand, sag: float) -> str:
    outcome = f"stayed up, and leaned by at most {np.degrees(stand.tilt):.1f} degrees"
    if stand.fell:
        outcome = "could not hold its first pose" if stand.time < 0 else "fell"
    return f"standing free on servos with a sag of {sag:g} rad, the robot {outcome}"


def _joint_findings(
    robot: Robot, samples: Samples, kind: str, values: Array, limits: Array
) -> list[Finding]:
    return [
        replace(finding, joint=name)
        for column, name in enumerate(robot.joint_names)
        for finding in samples.findings(kind, values[:, column], limits[column])
    ]

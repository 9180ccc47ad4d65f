"""Run a motion in physics, and judge its torques, tracking, self-collisions and feet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from ....formats.description.solids import Solid
from ....model.arrays import Array
from ....model.errors import InputError, listing
from ....model.motion import Motion
from ....model.robot.effort import with_torque
from ....model.robot.limits import Limits, robot_limits
from ....model.robot.model import Robot
from ....model.servo.groups import find_groups
from ....trajectory.collision.checker import CollisionChecker
from ....trajectory.curve.masks import runs
from ....trajectory.safety.check import check_motion
from ....trajectory.safety.finding import Finding, frame_number
from ..servos import METRES_PER_RADIAN
from .floor import Footing, find_feet, find_footing
from .report import FLOOR_TOLERANCE, Rehearsal
from .samples import Samples, sample_motion
from .torques import needed_torques, torque_caveats
from .tracking import tracking_errors

TRACKING_TOLERANCE = 0.05  # rad
_LONGEST = 4 * 3600.0  # s
_SHORTEST_HOVER = 0.1  # s: a shorter time in the air has too few frames to show a fall
_HOVER_LIFT = 0.5  # of its weight: a robot in the air that needs more is hanging, not falling
_ON_FEET = "torques are with the links on the floor carrying the robot; in the air, the root does"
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
    orientation_servo: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Rehearsal:
    """Raises InputError. A motion that fails is no error: see the result's `ok` and `lines()`.

    limits: by default, the URDF's. rest: joint positions of the pose in which touching is normal.
    floor: its height under a robot with a root pose and feet; None for no floor.
    tolerance: of tracking, in rad; a slide is allowed a tenth of the number, in m.
    orientation_servo: drive each three-axis group by one OrientationServo.
    """
    _check_arguments(motion, robot, floor, tolerance)
    limits = robot_limits(robot) if limits is None else limits.kinematic
    own = limits.select(robot.joint_names)
    rest_pose = _rest_pose(robot, rest or {})
    samples = sample_motion(motion, robot, with_torque(limits, robot))
    checker = CollisionChecker(robot, srdf, rest=rest_pose if rest else None)
    unchecked = [*checker.unloaded, *checker.notes]
    notes = []
    footing = None
    if motion.root is not None or robot.floating_base is not None:
        footing, unsure = _stand(robot, checker.solids, rest_pose, samples, floor)
        unchecked += unsure
        notes.append(_ON_FEET if footing else _CARRIED)
        if footing and (np.abs(footing.heights.min(axis=1)) > FLOOR_TOLERANCE).all():
            notes.append(
                f"it never stands at z = {floor:g}; if the floor is elsewhere, give --floor"
            )
    groups = find_groups(robot) if orientation_servo else []
    if orientation_servo:
        notes.append(f"groups on the orientation servo: {listing(g.name for g in groups)}")

    if not check_motion(motion, limits).ok:
        notes.append("it breaks position or speed limits, which are for `pose2robo check` to judge")

    torques = needed_torques(robot, samples, footing)
    errors = tracking_errors(robot, limits, samples, torques, groups, progress)
    tolerances = tolerance * np.where(own.slides, METRES_PER_RADIAN, 1.0)
    by_kind = [
        _joint_faults(robot, samples, "torque", torques.needed, own.effort),
        _joint_faults(robot, samples, "tracking", errors, tolerances),
        checker.findings(samples.curve, samples.times, samples.frames),
        *(_floor_faults(samples, footing, torques.lift) if footing else ()),
    ]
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
        clearance=footing.heights.min(axis=1) if footing else None,
        violations=tuple(fault for faults in by_kind for fault in _worst_first(faults)),
        unchecked=(*torque_caveats(robot, limits), *unchecked, "balance"),
        notes=tuple(notes),
        touching_at_rest=tuple(checker.touching_at_rest),
    )


def _check_arguments(motion: Motion, robot: Robot, floor: float | None, tolerance: float) -> None:
    if not 0 < tolerance < np.inf or not np.isfinite(floor or 0.0):
        raise InputError("rehearse: tolerance must be a number above 0, and floor a finite height")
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


def _stand(
    robot: Robot, solids: Sequence[Solid], rest: Array, samples: Samples, floor: float | None
) -> tuple[Footing | None, list[str]]:
    feet = find_feet(robot, solids, rest)
    shaped = {solid.link for solid in solids}
    if floor is None or not feet:
        return None, [f"the floor: {'there is none' if feet else 'the robot has no feet'}"]
    bare = [foot[-1] for foot in feet if shaped.isdisjoint(foot)]
    unsure = [f"the soles of {listing(bare)}: no shapes, so their origins stand in"] if bare else []
    return find_footing(robot, solids, bare, samples, floor), unsure


def _faults(samples: Samples, kind: str, values: Array, limit: float) -> Iterator[Finding]:
    for run in runs(np.abs(values) > limit * (1 + 1e-9)):
        yield _fault(samples, kind, values, limit, run)


def _fault(samples: Samples, kind: str, values: Array, limit: float, run: slice) -> Finding:
    worst = run.start + int(np.abs(values[run]).argmax())
    frame, first, last = map(frame_number, samples.frames[[worst, run.start, run.stop - 1]])
    time = float(samples.times[worst])
    value = float(values[worst])
    return Finding(None, kind, frame, time, value, float(limit), first, last)


def _joint_faults(
    robot: Robot, samples: Samples, kind: str, values: Array, limits: Array
) -> list[Finding]:
    return [
        replace(fault, joint=name)
        for column, name in enumerate(robot.joint_names)
        for fault in _faults(samples, kind, values[:, column], limits[column])
    ]


def _floor_faults(samples: Samples, footing: Footing, lift: Array) -> Sequence[list[Finding]]:
    sinking = [
        replace(fault, links=(link,))
        for link, heights in zip(footing.links, footing.heights.T, strict=True)
        for fault in _faults(samples, "sink", np.maximum(-heights, 0.0), FLOOR_TOLERANCE)
    ]
    clearance = footing.heights.min(axis=1)
    floating = []
    for run in runs(clearance > FLOOR_TOLERANCE):
        seconds = np.ptp(samples.times[run])
        lasts = seconds >= _SHORTEST_HOVER or len(lift[run]) == len(lift)
        # The median leaves out the frames that straddle the take-off and the landing.
        if lasts and np.median(lift[run]) > _HOVER_LIFT:
            fault = _fault(samples, "float", clearance, FLOOR_TOLERANCE, run)
            lowest = footing.heights[run][clearance[run].argmax()].argmin()
            floating.append(replace(fault, links=(footing.links[lowest],)))
    return sinking, floating


def _worst_first(faults: Sequence[Finding]) -> list[Finding]:
    return sorted(faults, key=lambda fault: fault.severity, reverse=True)

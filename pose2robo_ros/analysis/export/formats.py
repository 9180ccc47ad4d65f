"""Export a motion in another tool's format, at any rate and in a stated order."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...formats.base.frame_rate import NOMINAL_FPS
from ...formats.base.options import QUATERNION_ORDERS
from ...formats.description.calibration import PULSES, read_calibration
from ...formats.description.limits import load_limits
from ...formats.tables.table import MAX_ROWS
from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest, warn
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.orders import ORDERS
from ...trajectory.curve.through_frames import trajectory_of
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.preparation.options import SafetyOptions
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.check import check_motion
from .bag import write_bag
from .learning import write_npz, write_unitree
from .orders import Order, chosen_bodies, chosen_joints
from .play_motion2 import checked_curve, runnable_poses, write_play_motion2
from .pwm import checked_pulses, write_pulses
from .sampled import sample

MAX_POSES = 20_000_000  # frames times links
MAX_RATE = 100_000.0
_MIN_INTERVAL = 5e-6  # s: times must still rise when they are written to the microsecond
_PERIOD_ROUNDING = 1e-3  # of a period: a clip that ends this little before a sample still has it


@dataclass(frozen=True)
class _Format:
    """What the tool that reads a format expects.

    Attributes:
        rate: In Hz, or None for the motion's own.
        timed: The file has times, and not only a rate.
        mimics: The file lists mimic joints too, as a simulator or a viewer needs them.
        com_velocity: A body's linear velocity is its centre of mass's, as PhysX reports it.
    """

    order: str
    rate: float | None = None
    timed: bool = False
    has_bodies: bool = False
    mimics: bool = True
    com_velocity: bool = False


FORMATS = {
    "bag": _Format("urdf", timed=True),
    "unitree": _Format("urdf", 30.0, mimics=False),
    "beyondmimic": _Format("breadth-first", 50.0, has_bodies=True, com_velocity=True),
    "mjlab": _Format("depth-first", 50.0, has_bodies=True),
    "amp": _Format("breadth-first", has_bodies=True, com_velocity=True),
    "play_motion2": _Format("urdf", timed=True, mimics=False),
    "pwm": _Format("urdf", 50.0),
}


@dataclass(frozen=True)
class Exported:
    """What `export_motion` wrote.

    Attributes:
        frames: The number of frames.
        rate: In Hz, or None if the frames have their own times.
        joint_names, body_names: In the file's order.
        duration: In seconds.
    """

    frames: int
    rate: float | None
    joint_names: tuple[str, ...]
    body_names: tuple[str, ...]
    duration: float


def export_motion(
    motion: Motion,
    robot: Robot,
    format: str,
    path: str | PathLike[str],
    *,
    rate: float | None = None,
    joint_order: str | Sequence[str] | None = None,
    body_order: str | Sequence[str] | None = None,
    com_velocity: bool | None = None,
    quaternion_order: str | None = None,
    name: str | None = None,
    calibration: str | PathLike[str] | None = None,
    limits: Limits | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Exported:
    """Write a motion as a rosbag or as another tool's motion file.

    Args:
        motion: The motion, with any of the robot's joints.
        robot: The robot.
        format: "bag", "unitree", "beyondmimic", "mjlab", "amp", "play_motion2" or "pwm".
        path: Where to write it.
        rate: In Hz. By default the tool's usual rate, or else the motion's own.
        joint_order, body_order: "urdf", "depth-first", "breadth-first", or a list of names. By
            default, the tool's own order.
        com_velocity: Whether a body's linear velocity is that of its centre of mass, and not of its
            link's origin. By default, what the tool expects.
        quaternion_order: "wxyz" or "xyzw". "amp" requires it, because Isaac Lab 2 reads the first
            and Isaac Lab 3 the second. The other tools read "wxyz".
        name: The name of a play_motion2 motion, or the namespace of a pwm header. A motion is named
            after the clip's file by default.
        calibration: For "pwm", the file with each servo's pulse widths.
        limits: In place of the URDF's.
        progress: Called with the fraction that is done, from 0 to 1.
        **options: For "play_motion2" and "pwm", those of `prepare`, such as `payload` or `skip`.

    Returns:
        An `Exported`, which describes the file.

    Raises:
        InputError: If an argument is wrong or does not apply to the format, or the file cannot be
            written.
        SafetyError: If a "play_motion2" or "pwm" motion fails the check.
    """
    if format not in FORMATS:
        raise InputError(f'no format "{format}"; {suggest(format, FORMATS)}')
    layout = FORMATS[format]
    _check_body_options(format, body_order, com_velocity, quaternion_order)
    motion.require_rate()
    if name is not None and format not in ("play_motion2", "pwm"):
        raise InputError(f"{format} has no name inside it; leave out `name=`")
    key = _motion_key(name, motion.source)
    if (calibration is None) == (format == "pwm"):
        raise InputError("`calibration=` is for the format pwm, which needs it")
    robot.check_joint_names(motion.joint_names, motion.source)
    if calibration is not None:
        if joint_order is not None:
            raise InputError("pwm goes by the servos' IDs; leave out `joint_order=`")
        preparation = Preparation(
            robot, SafetyOptions(**options), on_robot=True, known_limits=limits
        )
        return _export_pwm(
            motion, preparation, calibration, path, _rate(motion, layout, rate), name
        )
    moved = set(robot.leaders(motion.joint_names))
    driven = [joint for joint in robot.joint_names if joint in moved]
    joints = _joints(robot, format, joint_order, driven, motion.source)
    bodies = chosen_bodies(robot, body_order, layout.order) if layout.has_bodies else ()

    rate = _rate(motion, layout, rate)
    if format == "play_motion2":
        preparation = Preparation(
            robot, SafetyOptions(**options), on_robot=True, known_limits=limits
        )
        curve = checked_curve(motion, preparation)
        times = _times(curve, rate, layout.timed, len(robot.links), motion.source)
        curve = runnable_poses(curve, times, preparation)
        times = curve.times
        rate = None
    else:
        if idle := sorted(options.keys() - {"trust_limits"}):
            raise InputError(f"{format} moves no robot; leave out `{idle[0]}=`")
        limits = (limits or load_limits(robot)).select(motion.joint_names, motion.source)
        curve = _exact_curve(motion, limits)
        times = _times(curve, rate, layout.timed, len(robot.links), motion.source)
    sampled = sample(curve, motion, robot, times)
    if not layout.timed and motion.root is None and robot.floating_base is None:
        warn(f"{motion.source}: there is no root pose, so the base stands still at the origin")

    report = progress or (lambda _: None)
    if format == "bag":
        write_bag(sampled, joints, [joint for joint in joints if joint in driven], path, report)
    elif format == "unitree":
        write_unitree(sampled, joints, path, rate)
    elif format == "play_motion2":
        write_play_motion2(key, joints, times, sampled.joints(joints)[0], path)
    else:
        assert rate is not None
        write_npz(
            sampled,
            joints,
            bodies,
            path,
            rate=rate,
            amp=format == "amp",
            com_velocity=layout.com_velocity if com_velocity is None else com_velocity,
            w_first=quaternion_order != "xyzw",
            progress=report,
        )
    return Exported(len(times), rate, joints, bodies, float(times[-1]))


def _export_pwm(
    motion: Motion,
    preparation: Preparation,
    calibration: str | PathLike[str],
    path: str | PathLike[str],
    rate: float | None,
    namespace: str | None,
) -> Exported:
    assert rate is not None
    servos = read_calibration(calibration, preparation.robot, PULSES)
    pulses = checked_pulses(motion, preparation, servos, rate)
    write_pulses(pulses, servos, rate, path, namespace)
    joints = tuple(servo.joint for servo in servos)
    return Exported(len(pulses), rate, joints, (), (len(pulses) - 1) / rate)


def _check_body_options(
    format: str, order: Order | None, com_velocity: bool | None, quaternion_order: str | None
) -> None:
    given = {
        "body_order": order,
        "com_velocity": com_velocity,
        "quaternion_order": quaternion_order,
    }
    for argument, value in given.items():
        if value is not None and not FORMATS[format].has_bodies:
            raise InputError(f"{format} has no bodies; leave out `{argument}=`")
    if format == "amp" and quaternion_order is None:
        raise InputError(
            "amp's readers differ, and none notices the wrong order; pass "
            '`quaternion_order="wxyz"` for Isaac Lab 2, or `quaternion_order="xyzw"` for 3'
        )
    if quaternion_order not in (None, *QUATERNION_ORDERS):
        raise InputError(f"the quaternion order must be one of {listing(QUATERNION_ORDERS)}")


def _joints(
    robot: Robot, format: str, order: Order | None, driven: list[str], source: str
) -> tuple[str, ...]:
    layout = FORMATS[format]
    order = layout.order if order is None else order
    joints = chosen_joints(robot, order, driven, layout.mimics)
    if format == "play_motion2" and isinstance(order, str) and order in ORDERS:
        joints = tuple(joint for joint in joints if joint in driven)
    held = [joint for joint in joints if robot.leader_of(joint) not in driven]
    if format == "play_motion2" and (held or not joints):
        raise InputError(
            f"{source}: play_motion2 would move joints that the motion lacks ({listing(held)}), "
            "or none; list only joints that the motion has"
        )
    if held:
        warn(f"{source}: lacks {listing(held)}, which stay at 0 or at the limit nearest to it")
    return joints


def _rate(motion: Motion, layout: _Format, asked: float | None) -> float | None:
    """Return the rate to sample at, or None to keep the motion's own times."""
    rate = layout.rate if asked is None else asked
    if rate is not None or layout.timed:
        return rate
    if len(motion) == 1:
        return NOMINAL_FPS
    return round((len(motion) - 1) / motion.duration, 3)


def _exact_curve(motion: Motion, limits: Limits) -> Trajectory:
    """Return the curve through every frame, whatever the limits; it is only shown or trained on."""
    if violations := check_motion(motion, limits).violations:
        broken = listing(dict.fromkeys(str(violation.joint) for violation in violations))
        warn(f"{motion.source}: breaks the limits of {broken}; `pose2robo check` lists where")
    unknown = np.full(len(limits.joint_names), inf)
    return trajectory_of(
        motion, replace(limits, velocity=unknown, acceleration=unknown, jerk=unknown)
    )


def _times(curve: Trajectory, rate: float | None, timed: bool, links: int, source: str) -> Array:
    """Return the sample times from 0. Where a format has times, the last is the curve's end."""
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise InputError(f"the rate must be above 0 and at most {MAX_RATE:g} Hz, not {rate}")
    count = len(curve.times) if rate is None else 1 + curve.duration * rate + _PERIOD_ROUNDING
    if count > MAX_ROWS or count * links > MAX_POSES:
        raise InputError(
            f"{source}: {count:,.0f} frames of {links} links are too many for one export; "
            "lower `rate=` or split the clip"
        )
    times = curve.times if rate is None else np.arange(int(count)) / rate
    if not timed:
        return times
    apart = np.diff(times, prepend=-inf) > _MIN_INTERVAL
    before_end = times < curve.duration - _MIN_INTERVAL
    return np.append(times[apart & before_end], curve.duration)


def _motion_key(name: str | None, source: str) -> str:
    """Return a play_motion2 motion's key, which may have no dot: that would nest the parameter."""
    if name is None:
        return re.sub(r"\W", "_", Path(source).name.split(".")[0], flags=re.ASCII) or "motion"
    if not re.fullmatch(r"\w+", name, flags=re.ASCII):
        raise InputError(f'"{name}" cannot name a motion; use letters, digits and underscores')
    return name

"""Read and write the calibration of a robot's servos: our own YAML, and LeRobot's JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

from ...model.calibration import TICKS_PER_TURN, ServoCalibration, ServoIdentity
from ...model.errors import suggest, warn
from ...model.robot.model import Robot
from ..base.atomic import replacing
from ..base.fields import Field
from ..base.output_kinds import CALIBRATION, MADE_UP_CALIBRATION
from ..base.text import read_text
from ..base.yaml_file import parse_yaml
from ..tables.lerobot import is_gripper

TICKS = "ticks"
PULSES = "pulses"
MAX_BYTES = 1 << 20
_VERSION = 1
_MAX_ID = {TICKS: 252, PULSES: 255}
_COUNT_RANGE = {TICKS: (-(1 << 20), 1 << 20), PULSES: (0, 32767)}
_MAX_REGISTER = 1 << 20
_IDENTITY_KEYS = ("model", "homing_offset", "drive_mode")
_LEROBOT_KEYS = ("id", "drive_mode", "homing_offset", "range_min", "range_max")
# LeRobot divides a turn by the highest tick, and not by the number of ticks. We do the same, so
# that our angles agree with its.
_LEROBOT_RAD_PER_TICK = math.tau / (TICKS_PER_TURN - 1)
_MAX_SERVO_TRAVEL = 4 * math.tau  # rad: a longer range is in degrees


def read_calibration(
    path: str | PathLike[str], robot: Robot, counts: str = TICKS
) -> tuple[ServoCalibration, ...]:
    """Read a calibration file of at most `MAX_BYTES`.

    Args:
        path: Our own format, or for serial servos LeRobot's.
        robot: The robot whose joints it names.
        counts: `TICKS` for serial servos, or `PULSES` for PWM servos.

    Returns:
        The servos, in the order of the robot's joints.

    Raises:
        InputError: If the file is wrong, or does not fit the robot.
    """
    top = parse_yaml(read_text(path, MAX_BYTES), str(path))
    entries = top.entries()
    if "motor_names" in entries:
        raise top.error("is in LeRobot's format of before 2025; run lerobot-calibrate again")
    is_ours = counts == PULSES or bool({"version", "unit", "joints"} & entries.keys())
    in_degrees = is_ours and _is_in_degrees(top)
    joints = entries["joints"].entries() if is_ours else entries
    if not joints:
        raise top.error("has no servo; add one for each joint")

    servos: dict[int, ServoCalibration] = {}
    for joint, entry in joints.items():
        _require_joint(joint, entry, robot, counts)
        if is_ours:
            scale = math.radians(1) if in_degrees and not robot.axes[joint].slides else 1.0
            servo = _our_servo(joint, entry, counts, scale)
        else:
            servo = _lerobot_servo(joint, entry, robot)
        _require_fit(servo, entry, robot, counts)
        if servo.id in servos:
            raise entry.error(f'"{joint}" has the ID of {servos[servo.id].label}; correct one')
        servos[servo.id] = servo
    order = list(robot.axes)
    return tuple(sorted(servos.values(), key=lambda servo: order.index(servo.joint)))


def write_calibration(
    servos: Sequence[ServoCalibration],
    robot: Robot,
    path: str | PathLike[str],
    made_up: bool = False,
) -> None:
    """Write the calibration of serial servos in our own format. Raises InputError.

    One that is `made_up`, for emulated servos, never replaces one that was measured.
    """
    label = "Made-up calibration" if made_up else "Servo calibration"
    lines = [f"# {label} by pose2robo", f"version: {_VERSION}", "unit: degree", "joints:"]
    for servo in servos:
        scale = 1.0 if robot.axes[servo.joint].slides else math.degrees(1)
        entry = {
            "id": servo.id,
            TICKS: servo.counts,
            "positions": [round(scale * position, 5) for position in servo.positions],
            **{key: getattr(servo.identity, key) for key in _IDENTITY_KEYS},
        }
        known = [f"{key}: {json.dumps(value)}" for key, value in entry.items() if value is not None]
        lines.append(f"  {json.dumps(servo.joint, ensure_ascii=False)}: {{{', '.join(known)}}}")
    with replacing(path, MADE_UP_CALIBRATION if made_up else CALIBRATION) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _is_in_degrees(top: Field) -> bool:
    entries = top.entries(("version", "unit", "joints"), required=("unit", "joints"))
    if "version" in entries and entries["version"].number() != _VERSION:
        raise entries["version"].error(f"only version {_VERSION} is known; update pose2robo_ros")
    return entries["unit"].choice(("degree", "radian")) == "degree"


def _require_joint(joint: str, entry: Field, robot: Robot, counts: str) -> None:
    if joint not in robot.axes:
        raise entry.error(
            f'{robot.source} has no joint "{joint}"; rename it here: {suggest(joint, robot.axes)}'
        )
    if counts == TICKS and joint not in robot.joint_names:
        raise entry.error(
            f'"{joint}" follows "{robot.leader_of(joint)}", so it cannot have a serial servo of '
            "its own; remove it here, or remove its <mimic>"
        )


def _our_servo(joint: str, entry: Field, counts: str, scale: float) -> ServoCalibration:
    required = ("id", counts, "positions")
    fields = entry.entries(required + (_IDENTITY_KEYS if counts == TICKS else ()), required)
    fields[counts].numbers(2)
    ends = [_whole(end, *_COUNT_RANGE[counts]) for end in fields[counts].items()]
    positions = [scale * position for position in fields["positions"].numbers(2)]
    if ends[0] == ends[1] or positions[0] == positions[1]:
        raise entry.error(f'the two ends of "{joint}" are the same; give both ends of its range')
    if ends[0] > ends[1]:
        ends.reverse()
        positions.reverse()
    model, homing_offset, drive_mode = (
        _whole(fields[key]) if key in fields else None for key in _IDENTITY_KEYS
    )
    return ServoCalibration(
        joint,
        _whole(fields["id"], 0, _MAX_ID[counts]),
        (ends[0], ends[1]),
        (positions[0], positions[1]),
        ServoIdentity(model, homing_offset, drive_mode),
    )


def _lerobot_servo(joint: str, entry: Field, robot: Robot) -> ServoCalibration:
    """Follow LeRobot: zero is the middle of the range, and a gripper is in per cent of it."""
    fields = entry.entries(required=_LEROBOT_KEYS)
    low, high, drive_mode = (
        _whole(fields[key]) for key in ("range_min", "range_max", "drive_mode")
    )
    if low >= high:
        raise entry.error(f'"{joint}" has no range, {low} to {high}; calibrate it again')
    axis = robot.axes[joint]
    half = (high - low) / 2 * _LEROBOT_RAD_PER_TICK
    positions = (-half, half)
    if is_gripper(joint) or axis.slides:
        positions = (axis.limits.lower, axis.limits.upper)
        if not 0 < positions[1] - positions[0] < math.inf:
            raise entry.error(
                f'"{joint}" is in per cent of its range, but {robot.source} gives it none; '
                "add its lower and upper limit"
            )
    identity = ServoIdentity(None, _whole(fields["homing_offset"]), drive_mode, (low, high))
    servo_id = _whole(fields["id"], 0, _MAX_ID[TICKS])
    return ServoCalibration(joint, servo_id, (low, high), positions, identity)


def as_lerobot_reads_feetech(servo: ServoCalibration, robot: Robot) -> ServoCalibration:
    """Apply a LeRobot file's `drive_mode` for a Feetech servo, which has no such register.

    LeRobot then reverses positions in per cent, and leaves angles as they are.
    """
    if not servo.identity.drive_mode or servo.identity.position_limits is None:
        return servo
    if is_gripper(servo.joint) or robot.axes[servo.joint].slides:
        return replace(servo, positions=(servo.positions[1], servo.positions[0]))
    warn(f"{servo.label}: as in LeRobot, drive_mode does not reverse a Feetech servo's angle")
    return servo


def _require_fit(servo: ServoCalibration, entry: Field, robot: Robot, counts: str) -> None:
    lower, upper = sorted(servo.positions)
    limits = robot.axes[servo.joint].limits
    if upper - lower > _MAX_SERVO_TRAVEL:
        raise entry.error(f'"{servo.joint}" would travel {upper - lower:.3g} rad; check the unit')
    if counts == PULSES:  # two points on a line, which the export holds each frame against
        return
    if servo.counts[1] - servo.counts[0] >= TICKS_PER_TURN:
        raise entry.error(
            f'the range of "{servo.joint}" is more than one turn, so its position is not known '
            "after power-on; shorten it, or calibrate again"
        )
    if not servo.fits(limits):
        raise entry.error(
            f'"{servo.joint}" is calibrated from {lower:.3g} to {upper:.3g}, but {robot.source} '
            f"has it from {limits.lower:.3g} to {limits.upper:.3g}, so their zeros differ; use "
            "the URDF that was made for this calibration, or run `pose2robo calibrate`"
        )


def _whole(field: Field, lowest: int = -_MAX_REGISTER, highest: int = _MAX_REGISTER) -> int:
    number = field.number()
    if not (number.is_integer() and lowest <= number <= highest):
        raise field.error(f"{field.key} must be a whole number from {lowest} to {highest}")
    return int(number)

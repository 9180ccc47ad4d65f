"""Emulated servos for a calibration, and a calibration for a robot that has none."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...model.calibration import ServoCalibration, ServoIdentity
from ...model.robot.model import Robot
from .dynamixel import EmulatedDynamixel
from .feetech import EmulatedFeetech
from .servo import TURN, EmulatedServo

MAKERS: dict[str, type[EmulatedServo]] = {
    "feetech": EmulatedFeetech,
    "dynamixel": EmulatedDynamixel,
}
_MAX_HALF_RANGE = 2000  # ticks
# No real servo is likely to have this offset, so `bus` refuses a made-up calibration on a real arm.
_HOMING_OFFSET = 1001


def made_up_calibration(robot: Robot) -> list[ServoCalibration]:
    """Give each joint a servo, with IDs from 1, that covers as much of its range as one can."""
    servos = []
    for servo_id, joint in enumerate(robot.joint_names, 1):
        axis = robot.axes[joint]
        half = min((axis.limits.upper - axis.limits.lower) / 2, _MAX_HALF_RANGE * math.tau / TURN)
        middle = min(max(0.0, axis.limits.lower + half), axis.limits.upper - half)
        ticks = TURN // 4 if axis.slides else max(round(half * TURN / math.tau), 1)
        counts = (TURN // 2 - ticks, TURN // 2 + ticks)
        identity = ServoIdentity(homing_offset=_HOMING_OFFSET)
        positions = (middle - half, middle + half)
        servos.append(ServoCalibration(joint, servo_id, counts, positions, identity))
    return servos


def emulated_servos(calibration: Sequence[ServoCalibration], maker: str) -> list[EmulatedServo]:
    """Make the servos of a calibration, each at its joint's zero or as near as its range allows."""
    servos = []
    for each in calibration:
        servo = MAKERS[maker](each.id)
        servo.calibrate(each)
        low, high = each.counts
        servo.shaft += round(min(max(float(each.count_at(0.0)), low), high)) - (low + high) // 2
        servos.append(servo)
    return servos

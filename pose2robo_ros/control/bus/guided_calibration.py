"""Find each servo's joint, zero, direction and range, while a person moves the limp robot."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...model.calibration import TICKS_PER_TURN, ServoCalibration, ServoIdentity
from ...model.errors import InputError, SafetyError
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot
from .discovery import ALL_IDS, CHECK_POWER, find_protocol
from .feetech import Feetech
from .port import SerialPort
from .protocol import Protocol, ServoSettings
from .servos import WRAP_MARGIN
from .tracking import HandTracker

_SKIP = "skip"
_MIN_TRAVEL = 60  # ticks, or 5 degrees
_CLEAR_LEAD = 2.0  # the joint's servo must have moved this many times as far as any other
_ZERO_SLACK = 100  # ticks by which a zero at one end of the range may lie beyond it
_MAX_SPAN = TICKS_PER_TURN - 1 - 2 * WRAP_MARGIN
_SIDES = (("front", "back"), ("left", "right"), ("top", "bottom"))  # by ROS's x, y and z


class GuidedCalibration:
    """Asks a person to move each joint to both its ends, and sees which servo moves.

    Args:
        port: The open port.
        robot: The robot.
        ask: Shows a request, and returns the person's answer.
        say: Shows a line.
        baud: By default it is found.

    Raises:
        SafetyError: If no servo answers, or one cannot be driven by position.
    """

    def __init__(
        self,
        port: SerialPort,
        robot: Robot,
        ask: Callable[[str], str],
        say: Callable[[str], None],
        baud: int | None = None,
    ) -> None:
        self._robot = robot
        self._ask = ask
        self._say = say
        say(f"Looking for servos on {port.device} ...")
        protocol = find_protocol(port, ALL_IDS, baud)
        if protocol is None:
            raise SafetyError(
                f"{port.device}: no servo answers; {CHECK_POWER}, and that each has its own ID"
            )
        self._protocol = protocol
        self._settings = _all_settings(protocol)
        self._tracker = HandTracker(protocol, list(self._settings))
        ids = ", ".join(map(str, self._settings))
        say(f"Found {protocol.name} servos at {port.baud} baud, with the IDs {ids}.")

    def run(self) -> list[ServoCalibration]:
        """Switch the torque off, and calibrate each joint that the person does not skip.

        Raises:
            SafetyError: If a servo stops answering.
            InputError: If every joint was skipped.
        """
        self._ask("Support the robot, since it will go limp. Then press Enter.")
        off = dict.fromkeys(self._settings, 0)
        if stiff := self._protocol.write_checked(self._protocol.torque, off):
            raise SafetyError(f"servo {stiff[0]} did not release its torque; {CHECK_POWER}")
        self._ask_and_follow(
            "Put the robot into its URDF's zero pose: each joint at zero, or at the limit nearest "
            "to it. Then press Enter."
        )
        unassigned = dict(self._tracker.ticks)  # each servo's position in that pose
        servos = []
        for joint in self._robot.joint_names:
            if unassigned and (servo := self._calibrate(joint, unassigned)):
                del unassigned[servo.id]
                servos.append(servo)
        if not servos:
            raise InputError("every joint was skipped, so there is nothing to write")
        return [self._clear_of_wrap(servo) for servo in servos]

    def _ask_and_follow(self, request: str) -> str:
        return self._tracker.during(lambda: self._ask(request)).strip().lower()

    def _calibrate(self, joint: str, zeros: dict[int, int]) -> ServoCalibration | None:
        """Ask for a joint's two ends until they make sense. None if it is skipped."""
        while True:
            answer = self._ask_and_follow(
                f'"{joint}": {_positive_direction(self._robot, joint)}, as far as it may go. '
                f"Press Enter, or type {_SKIP} if it has no servo."
            )
            if answer == _SKIP:
                return None
            upper = dict(self._tracker.ticks)
            self._ask_and_follow(f'"{joint}": now to its other end. Press Enter.')
            lower = dict(self._tracker.ticks)
            travels = sorted(
                ((abs(upper[each] - lower[each]), each) for each in zeros), reverse=True
            )
            (travel, servo_id), *others = travels
            if travel < _MIN_TRAVEL:
                self._say("No servo that is still without a joint has moved. Once more:")
                continue
            if others and travel < _CLEAR_LEAD * others[0][0]:
                self._say(f"Servos {servo_id} and {others[0][1]} both moved. Move only one joint:")
                continue
            servo = self._servo(joint, servo_id, lower[servo_id], zeros[servo_id], upper[servo_id])
            low, high = servo.counts
            has_zero = low - _ZERO_SLACK <= zeros[servo_id] <= high + _ZERO_SLACK
            if has_zero and servo.fits(self._robot.axes[joint].limits):
                self._say(f"{servo.label} {self._range_text(servo)}. Bring it back to zero.")
                return servo
            self._say(f"It {self._range_text(servo)}. Was the direction right? Once more:")

    def _servo(
        self, joint: str, servo_id: int, lower: int, zero: int, upper: int
    ) -> ServoCalibration:
        """Make a calibration from the ticks at the joint's two ends and at its zero."""
        axis = self._robot.axes[joint]
        if axis.slides:  # through a rack or a linkage, whose ratio only the ends can tell
            per_tick = (axis.limits.upper - axis.limits.lower) / (upper - lower)
        else:
            per_tick = math.copysign(math.tau / TICKS_PER_TURN, upper - lower)
        low, high = sorted((lower, upper))
        if high - low > _MAX_SPAN:
            low = max(low, zero - _MAX_SPAN // 2)
            high = min(high, low + _MAX_SPAN)
        at_zero = float(self._robot.neutral()[axis.column])
        positions = (at_zero + (low - zero) * per_tick, at_zero + (high - zero) * per_tick)
        settings = self._settings[servo_id]
        identity = ServoIdentity(settings.model, settings.homing_offset, settings.drive_mode)
        return ServoCalibration(joint, servo_id, (low, high), positions, identity)

    def _clear_of_wrap(self, servo: ServoCalibration) -> ServoCalibration:
        """Bring a range inside the ticks that the servo takes as goals, by moving or cutting it."""
        settings = self._settings[servo.id]
        if settings.multi_turn:
            return servo
        middle = sum(servo.counts) // 2
        servo = _shifted(servo, middle % TICKS_PER_TURN - middle)
        low, high = servo.counts
        own_low, own_high = settings.position_limits
        if own_low - _MIN_TRAVEL <= low and high <= own_high + _MIN_TRAVEL:
            return servo
        problem = (
            f"The range of {servo.label} crosses its encoder's wrap or the servo's own limits."
        )
        if isinstance(self._protocol, Feetech):
            answer = self._ask(
                f"{problem} Change the offset and the limits in its permanent memory? Any other "
                "calibration of it then no longer holds. Type yes, or Enter to shorten the range."
            )
            if answer.strip().lower() in ("y", "yes"):
                ticks = TICKS_PER_TURN // 2 - (low + high) // 2
                offset = self._protocol.shift_positions(servo.id, settings.homing_offset, ticks)
                identity = replace(servo.identity, homing_offset=offset)
                return replace(_shifted(servo, ticks), identity=identity)
        else:
            self._say(f"{problem} For all of it, set operating mode 4 and calibrate again.")
        counts = (max(low, own_low), min(high, own_high))
        if counts[1] - counts[0] < _MIN_TRAVEL:
            raise SafetyError(f"the servo's own limits leave {servo.label} no range; widen them")
        positions = (servo.position_at(counts[0]), servo.position_at(counts[1]))
        servo = replace(servo, counts=counts, positions=positions)
        self._say(f"{servo.label} now {self._range_text(servo)}.")
        return servo

    def _range_text(self, servo: ServoCalibration) -> str:
        axis = self._robot.axes[servo.joint]
        scale, unit = (1000.0, "mm") if axis.slides else (math.degrees(1), "degrees")
        lower, upper = (scale * end for end in sorted(servo.positions))
        return (
            f"goes from {lower:.0f} to {upper:.0f} {unit}, and in the URDF from "
            f"{scale * axis.limits.lower:.0f} to {scale * axis.limits.upper:.0f}"
        )


def _all_settings(protocol: Protocol) -> dict[int, ServoSettings]:
    """Read the settings of every servo on the bus, by ID."""
    ids = protocol.read(ALL_IDS, protocol.model, attempts=2)
    replies = protocol.read(ids, protocol.settings_block)
    found = {each: protocol.settings(replies[each].data) for each in sorted(replies)}
    if problems := [f"servo {each} {one.problem}" for each, one in found.items() if one.problem]:
        raise SafetyError("\n".join(problems))
    return found


def _shifted(servo: ServoCalibration, ticks: int) -> ServoCalibration:
    return replace(servo, counts=(servo.counts[0] + ticks, servo.counts[1] + ticks))


def _positive_direction(robot: Robot, joint: str) -> str:
    """Say in words how to move a joint so that its position rises, with the robot at zero."""
    axis = robot.axes[joint]
    child = axis.joint.child
    world_from_child = link_poses(robot, robot.neutral()).rotations[0, robot.link_index(child)]
    direction = world_from_child @ axis.direction
    nearest = int(np.abs(direction).argmax())
    is_negative = bool(direction[nearest] < 0)
    side = f"{_SIDES[nearest][is_negative]} ({'+-'[is_negative]}{'XYZ'[nearest]})"
    if axis.slides:
        return f'slide "{child}" towards the robot\'s {side}'
    return f'turn "{child}" counter-clockwise, as seen from the robot\'s {side}'

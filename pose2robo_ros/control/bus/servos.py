"""A robot's calibrated servos: checking them, switching their torque, and each cycle's exchange."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...formats.description.calibration import as_lerobot_reads_feetech
from ...model.arrays import Array
from ...model.calibration import TICKS_PER_TURN, ServoCalibration
from ...model.errors import SafetyError
from ...model.robot.model import Robot
from .discovery import CHECK_POWER, find_protocol
from .feetech import Feetech
from .port import SerialPort
from .protocol import Protocol, Register, Reply, ServoSettings, ServoState

# Ticks that a goal keeps from the encoder's wrap. A servo that overshot it would go the long way.
WRAP_MARGIN = 12
# Ticks that a limp joint may lie outside its range, pressed into its stop by its weight: 2.8 deg.
_MAX_OUTSIDE = 32
_MAX_DRIFT = 256  # ticks that a hand may move a joint while its torque is switched on
_ALARM_REPLIES = 3  # in a row, since a dip of the supply or one false temperature is common
# A goal is repeated in case a packet is lost, but not for ever: on a Feetech servo, each one ends
# the overload protection.
_GOAL_REPEATS = 5
_NO_LIMITS = (0, TICKS_PER_TURN - 1)


@dataclass(eq=False)
class Servo:
    """One servo while the bus runs.

    Attributes:
        state: Its newest reply.
        turns: The whole turns, in ticks, by which its counter is ahead of the calibration's.
        unanswered: The requests since its last reply.
        alarms: How many replies in a row had an error.
        strained: How many replies in a row had it near full power.
        goal, repeats: Its last goal in ticks, and how often that has been sent.
        failed: It gets no more goals. One that came back to life would jump to them.
    """

    calibration: ServoCalibration
    settings: ServoSettings
    state: ServoState
    turns: int = 0
    unanswered: int = 0
    alarms: int = 0
    strained: int = 0
    goal: int = 0
    repeats: int = 0
    failed: bool = False

    @property
    def ticks(self) -> int:
        """Its present position, counted as in the calibration."""
        return self.state.position - self.turns

    @property
    def is_too_hot(self) -> bool:
        return 0 < self.settings.max_temperature <= self.state.temperature

    def goal_range(self) -> tuple[int, int]:
        """Return the lowest and the highest goal that it may get, counted as in the calibration."""
        low, high = self.calibration.counts
        if self.settings.multi_turn:
            return low, high
        own_low, own_high = self.settings.position_limits
        return max(low, own_low, WRAP_MARGIN), min(high, own_high, _NO_LIMITS[1] - WRAP_MARGIN)

    def take_goal(self, goal: int) -> bool:
        """Note this cycle's goal, and return whether it is to be sent."""
        self.repeats = self.repeats + 1 if goal == self.goal else 1
        self.goal = goal
        return self.repeats <= _GOAL_REPEATS

    def count_turns(self) -> None:
        """Set `turns`. A counter starts anew at power-on, wherever the joint then is."""
        middle = sum(self.calibration.counts) / 2
        self.turns = round((self.state.position - middle) / TICKS_PER_TURN) * TICKS_PER_TURN


class ServoBus:
    """The calibrated servos on one port. Arrays are in the order of `joint_names`, in rad or m.

    Making one checks that each servo is the calibrated one. Without `release`, that only reads.

    Args:
        port: The open port.
        robot: The robot that the calibration is for.
        calibration: Its servos.
        baud: By default it is found.
        release: First switch the torque off, so that this works even on a bus that is refused.

    Attributes:
        is_holding: Whether we have switched the torque on.
        lower, upper: The range of the goals.

    Raises:
        SafetyError: If a servo is missing, in another mode, or not the calibrated one.
    """

    def __init__(
        self,
        port: SerialPort,
        robot: Robot,
        calibration: Sequence[ServoCalibration],
        baud: int | None = None,
        release: bool = False,
    ) -> None:
        ids = [each.id for each in calibration]
        protocol = find_protocol(port, ids, baud)
        if protocol is None:
            raise SafetyError(
                f"{port.device}: none of {_labels(calibration)} answers; {CHECK_POWER}"
            )
        if isinstance(protocol, Feetech):
            calibration = [as_lerobot_reads_feetech(each, robot) for each in calibration]
        self.protocol = protocol
        self.joint_names = tuple(each.joint for each in calibration)
        self.is_holding = False
        self._calibration = {each.id: each for each in calibration}
        if release:
            self.release()
        self.servos = _checked_servos(protocol, calibration)
        self._by_id = dict(zip(ids, self.servos, strict=True))
        self._asking_order = ids
        self.cycle_seconds = protocol.cycle_seconds([servo.settings for servo in self.servos])

        self._per_tick = np.array([each.per_count for each in calibration])
        self._at_tick_zero = np.array([each.position_at(0) for each in calibration])
        self._goal_ranges = np.array([servo.goal_range() for servo in self.servos]).T
        self.lower, self.upper = np.sort(self._positions_at(self._goal_ranges), axis=0)

    @property
    def positions(self) -> Array:
        return self._positions_at(np.array([servo.ticks for servo in self.servos]))

    @property
    def velocities(self) -> Array:
        return np.asarray(self._per_tick * [servo.state.velocity for servo in self.servos])

    @property
    def max_speeds(self) -> Array:
        """How fast each servo can go without load; infinite where that is unknown."""
        ticks_per_second = [servo.settings.max_speed for servo in self.servos]
        return np.asarray(np.abs(self._per_tick) * ticks_per_second)

    def hold(self) -> Array:
        """Switch the torque on, with each goal where its joint is. Returns those positions.

        Raises:
            SafetyError: If a servo has an error or stands outside its range. Then none is written.
        """
        self._read_states()
        for servo in self.servos:
            servo.count_turns()
        _refuse(self._why_not_hold(servo) for servo in self.servos)
        pose = np.clip(self.positions, self.lower, self.upper)
        goals = self._goals(pose)
        # The goal goes first, or a servo that is already on would hurry to its old one.
        self.protocol.write(self.protocol.goal, goals)
        for register, value in self.protocol.preparation.items():
            self.protocol.write(register, dict.fromkeys(goals, value))
        self._write_checked(self.protocol.goal, goals, "its goal")
        self._write_checked(self.protocol.torque, dict.fromkeys(goals, 1), "torque")
        self._require_same_turn(goals)
        self.is_holding = True
        return pose

    def release(self) -> None:
        """Switch the torque off. Raises SafetyError if a servo does not confirm that."""
        self.is_holding = False
        off = dict.fromkeys(self._calibration, 0)
        self._write_checked(self.protocol.torque, off, "the release of its torque")

    def receive(self) -> None:
        """Take in the replies to the last `send`. It does not wait."""
        for reply in self.protocol.replies(self.protocol.state_block):
            if servo := self._by_id.get(reply.id):
                servo.state = self.protocol.state(reply)
                servo.unanswered = 0
                servo.alarms = servo.alarms + 1 if servo.state.alarm or servo.is_too_hot else 0
                servo.strained = servo.strained + 1 if servo.state.is_strained else 0

    def send(self, pose: Array) -> None:
        """Send each servo its goal, if the torque is on, and ask for its state."""
        if self.is_holding:
            goals = self._goals(pose).items()
            due = {each: goal for each, goal in goals if self._by_id[each].take_goal(goal)}
            self.protocol.write(self.protocol.goal, due)
        # Each servo waits for the one before it, so a silent one would silence the rest.
        order = self._asking_order
        silent = next((each for each in order if self._by_id[each].unanswered), None)
        if silent is not None:
            order.remove(silent)
            order.append(silent)
        self.protocol.request_states(order, self.cycle_seconds)
        for servo in self.servos:
            servo.unanswered += 1

    def new_faults(self, max_unanswered: int, max_strained: int) -> list[str]:
        """Mark the servos that have just failed, and say what happened to each.

        The arguments are the cycles that a servo may be silent, and near full power.
        """
        working = [servo for servo in self.servos if not servo.failed]
        silent = [servo for servo in working if servo.unanswered >= max_unanswered]
        if silent:  # those that fell silent in the same few cycles share the cause
            silent = [servo for servo in working if servo.unanswered >= max_unanswered / 2]
        # A limp robot may cool down while it is recorded.
        alarmed = [
            servo
            for servo in working
            if self.is_holding and (servo.alarms >= _ALARM_REPLIES or servo.strained > max_strained)
        ]
        for servo in (*silent, *alarmed):
            servo.failed = True
        faults = [self._alarm(servo) for servo in alarmed]
        if silent:
            labels = _labels(servo.calibration for servo in silent)
            faults.append(f"{labels} stopped answering; {CHECK_POWER}")
        return faults

    def _positions_at(self, ticks: Array) -> Array:
        return np.asarray(self._at_tick_zero + ticks * self._per_tick)

    def _goals(self, pose: Array) -> dict[int, int]:
        """Convert a pose to ticks by ID. Every goal passes here, so none can leave its range."""
        ticks = np.clip(np.rint((pose - self._at_tick_zero) / self._per_tick), *self._goal_ranges)
        return {
            servo.calibration.id: int(goal) + servo.turns
            for servo, goal in zip(self.servos, ticks.tolist(), strict=True)
            if not servo.failed
        }

    def _read_states(self) -> None:
        replies = _read_all(self.protocol, self._calibration.values(), self.protocol.state_block)
        for servo, reply in zip(self.servos, replies, strict=True):
            servo.state = self.protocol.state(reply)
            servo.unanswered = 0

    def _write_checked(self, register: Register, values: dict[int, int], what: str) -> None:
        if failed := self.protocol.write_checked(register, values):
            labels = _labels(self._calibration[each] for each in failed)
            raise SafetyError(f"{labels} did not confirm {what}; {CHECK_POWER}")

    def _why_not_hold(self, servo: Servo) -> str:
        if servo.state.alarm or servo.is_too_hot:
            return self._alarm(servo)
        label = servo.calibration.label
        low, high = servo.goal_range()
        if not low - _MAX_OUTSIDE <= servo.ticks <= high + _MAX_OUTSIDE:
            return (
                f"{label} stands at tick {servo.ticks}, outside its calibrated range of {low} to "
                f"{high}; move it inside, with `release=True` if it is stiff, or calibrate again"
            )
        if servo.turns and not servo.settings.multi_turn:
            return f"{label} was turned past its encoder's wrap; switch its power off and on"
        return ""

    def _require_same_turn(self, goals: dict[int, int]) -> None:
        """Switch the torque off and raise SafetyError if a position jumped as it came on.

        A Dynamixel in position mode drops its whole turns at that moment.
        """
        self._read_states()
        moved = {
            servo_id: 0
            for servo_id, servo in self._by_id.items()
            if abs(servo.state.position - goals[servo_id]) > _MAX_DRIFT
        }
        if moved:
            self.protocol.write_checked(self.protocol.torque, moved)
            raise SafetyError(
                f"the position of {_labels(self._calibration[each] for each in moved)} jumped as "
                "the torque came on, so it is off again; keep the robot still, or calibrate again"
            )

    def _alarm(self, servo: Servo) -> str:
        state = servo.state
        causes = (
            self.protocol.alarm_causes(servo.calibration.id, state.alarm) if state.alarm else []
        )
        if servo.is_too_hot and "overheating" not in causes:
            causes.append("overheating")
        if state.is_strained and not causes:
            causes.append("overload")
        return (
            f"{servo.calibration.label} reports {' and '.join(causes) or 'a hardware error'}, at "
            f"{state.temperature} C; support the robot, switch its power off, and remove the cause"
        )


def _checked_servos(protocol: Protocol, calibration: Sequence[ServoCalibration]) -> list[Servo]:
    replies = _read_all(protocol, calibration, protocol.settings_block)
    settings = [protocol.settings(reply.data) for reply in replies]
    _refuse(map(_mismatch, calibration, settings))
    states = map(protocol.state, _read_all(protocol, calibration, protocol.state_block))
    servos = list(map(Servo, calibration, settings, states))
    for servo in servos:
        servo.count_turns()
    return servos


def _read_all(
    protocol: Protocol, servos: Iterable[ServoCalibration], register: Register
) -> list[Reply]:
    wanted = list(servos)
    replies = protocol.read([each.id for each in wanted], register)
    if missing := [each for each in wanted if each.id not in replies]:
        raise SafetyError(f"{_labels(missing)} did not answer; check the ID, and the cable to it")
    return [replies[each.id] for each in wanted]


def _mismatch(calibration: ServoCalibration, settings: ServoSettings) -> str:
    """Say why a servo cannot be driven with this calibration. Empty if it can."""
    if settings.problem:
        return f"{calibration.label} {settings.problem}"
    identity = calibration.identity
    compared: dict[str, tuple[object, object]] = {
        "model": (settings.model, identity.model),
        "homing offset": (settings.homing_offset, identity.homing_offset),
    }
    if settings.drive_mode is not None and identity.drive_mode is not None:
        compared["direction bit"] = (settings.drive_mode & 1, identity.drive_mode & 1)
    # Limits that were merely cleared change no angle, and the offset then identifies the servo.
    if settings.position_limits != _NO_LIMITS or not settings.homing_offset:
        compared["position limits"] = (settings.position_limits, identity.position_limits)
    for what, (found, expected) in compared.items():
        if expected is not None and found != expected:
            return (
                f"{calibration.label} is not the calibrated servo: it has the {what} {found}, and "
                f"the calibration {expected}; use this robot's own file, or calibrate again"
            )
    return ""


def _refuse(problems: Iterable[str]) -> None:
    if found := list(filter(None, problems)):
        raise SafetyError("\n".join(found))


def _labels(servos: Iterable[ServoCalibration]) -> str:
    return ", ".join(servo.label for servo in servos)

"""Feetech's STS and SMS servos, through the maker's `ftservo-python-sdk`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import MappingProxyType

from ...model.calibration import TICKS_PER_TURN
from ...model.errors import MissingDependencyError, SafetyError, needs
from .port import SerialPort
from .protocol import Protocol, Register, Reply, ServoSettings, ServoState

_RETURN_DELAY = Register(7, 1)  # in units of 2 microseconds
_MIN_POSITION = Register(9, 2)
_MAX_POSITION = Register(11, 2)
_MAX_TEMPERATURE = Register(13, 1)
_RESOLUTION = Register(30, 1)
_HOMING_OFFSET = Register(31, 2, sign_bit=11)
_MODE = Register(33, 1)
_ACCELERATION = Register(41, 1)
_GOAL_TIME = Register(44, 2)
_GOAL_SPEED = Register(46, 2)
_LOCK = Register(55, 1)  # while it is 1, a write to the permanent memory is lost at power-off
_POSITION = Register(56, 2, sign_bit=15)
_VELOCITY = Register(58, 2, sign_bit=15)
_LOAD = Register(60, 2, sign_bit=10)  # in thousandths of full power
_TEMPERATURE = Register(63, 1)
_STATUS = Register(65, 1)

_FAMILIES = (8, 9)  # the low byte of the model number: SMS and STS
_MODES = {1: "wheel", 2: "PWM", 3: "step"}
_ALARMS = {
    0x01: "a wrong supply voltage",
    0x02: "an encoder fault",
    0x04: "overheating",
    0x08: "too much current",
    0x20: "overload",
}
# Ticks a second without load, by model number. The STS3215 makes 45 rpm with its usual gears.
_MAX_SPEEDS = {777: 45 / 60 * TICKS_PER_TURN}
_STRAINED_LOAD = 800  # the factory's threshold for overload
_MAX_PARAMETERS = 240  # bytes: the SDK sends no packet that is longer than 250


class Feetech(Protocol):
    """The protocol of Feetech STS and SMS servos.

    Writing a goal also switches such a servo's torque on, and ends its overload protection.
    """

    name = "Feetech STS"
    bauds = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)
    reply_bytes = 6
    sync_bytes = 8
    model = Register(3, 2)
    torque = Register(40, 1)
    goal = Register(42, 2, sign_bit=15)
    settings_block = Register(3, 31)
    state_block = Register(56, 10)
    # The highest acceleration, and no limit of time or speed.
    preparation = MappingProxyType({_ACCELERATION: 254, _GOAL_TIME: 0, _GOAL_SPEED: 0})

    def __init__(self, port: SerialPort) -> None:
        super().__init__(port)
        with needs("bus", "a servo bus"):
            import scservo_sdk

        if not hasattr(scservo_sdk, "sms_sts"):
            raise MissingDependencyError(
                "scservo_sdk is LeRobot's feetech-servo-sdk here, and not Feetech's own "
                "ftservo-python-sdk; install pose2robo_ros in an environment of its own"
            )
        self._sdk = scservo_sdk.sms_sts(port)

    def settings(self, data: bytes) -> ServoSettings:
        def value(register: Register) -> int:
            return register.decode(data, self.settings_block.address)

        problem = ""
        if value(self.model) & 0xFF not in _FAMILIES:
            problem = f"is model {value(self.model)}, which is no STS or SMS servo"
        elif value(_MODE):
            mode = _MODES.get(value(_MODE), "an unknown")
            problem = f"is in {mode} mode; set its operating mode to 0, for position"
        elif value(_RESOLUTION) > 1:
            problem = f"has an angular resolution of {value(_RESOLUTION)}; set it to 1"
        return ServoSettings(
            model=value(self.model),
            problem=problem,
            homing_offset=value(_HOMING_OFFSET),
            drive_mode=None,
            position_limits=(value(_MIN_POSITION), value(_MAX_POSITION) or TICKS_PER_TURN - 1),
            multi_turn=False,
            return_delay=2e-6 * value(_RETURN_DELAY),
            max_temperature=value(_MAX_TEMPERATURE),
            max_speed=_MAX_SPEEDS.get(value(self.model), math.inf),
        )

    def state(self, reply: Reply) -> ServoState:
        first = self.state_block.address
        return ServoState(
            _POSITION.decode(reply.data, first),
            _VELOCITY.decode(reply.data, first),
            _TEMPERATURE.decode(reply.data, first),
            reply.error | _STATUS.decode(reply.data, first),
            abs(_LOAD.decode(reply.data, first)) >= _STRAINED_LOAD,
        )

    def alarm_causes(self, servo_id: int, alarm: int) -> list[str]:
        return [cause for bit, cause in _ALARMS.items() if alarm & bit]

    def shift_positions(self, servo_id: int, homing_offset: int, ticks: int) -> int:
        """Make a servo report `ticks` more, and open its limits. This writes its permanent memory.

        Returns:
            The new homing offset.

        Raises:
            SafetyError: If the servo does not take the new values.
        """
        half = TICKS_PER_TURN // 2
        shifted = max((homing_offset - ticks + half) % TICKS_PER_TURN - half, 1 - half)
        writes = (
            (_LOCK, 0),
            (_HOMING_OFFSET, shifted),
            (_MIN_POSITION, 0),
            (_MAX_POSITION, TICKS_PER_TURN - 1),
            (_LOCK, 1),
        )
        for register, value in writes:
            if self.write_checked(register, {servo_id: value}):
                raise SafetyError(f"servo {servo_id} did not take its new offset; try again")
        return shifted

    def _send_read(self, servo_id: int, register: Register) -> None:
        self._sdk.readTx(servo_id, register.address, register.size)

    def _send_sync_read(self, ids: Sequence[int], register: Register) -> None:
        self._sdk.syncReadTx(register.address, register.size, ids, len(ids))

    def _send_sync_write(self, register: Register, parameters: list[int]) -> None:
        for start in range(0, len(parameters), _MAX_PARAMETERS):
            part = parameters[start : start + _MAX_PARAMETERS]
            self._sdk.syncWriteTxOnly(register.address, register.size, part, len(part))

    def _parse(self) -> Reply | None:
        packet, failure = self._sdk.rxPacket()
        return None if failure else Reply(packet[2], packet[4], bytes(packet[5:-1]))

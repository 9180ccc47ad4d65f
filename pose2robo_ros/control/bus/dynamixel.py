"""Robotis's Dynamixel X servos, through the maker's `dynamixel-sdk` and its Protocol 2.0."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import MappingProxyType

from ...model.calibration import TICKS_PER_TURN
from ...model.errors import needs
from .port import SerialPort
from .protocol import Protocol, Register, Reply, ServoSettings, ServoState

_RETURN_DELAY = Register(9, 1)  # in units of 2 microseconds
_DRIVE_MODE = Register(10, 1)
_MODE = Register(11, 1)
_HOMING_OFFSET = Register(20, 4)
_MAX_TEMPERATURE = Register(31, 1)
_MAX_VELOCITY = Register(44, 4)
_MAX_POSITION = Register(48, 4)
_MIN_POSITION = Register(52, 4)
_HARDWARE_ERROR = Register(70, 1)
_BUS_WATCHDOG = Register(98, 1)
_PROFILE_ACCELERATION = Register(108, 4)
_PROFILE_VELOCITY = Register(112, 4)
_VELOCITY = Register(128, 4)
_POSITION = Register(132, 4)
_TEMPERATURE = Register(146, 1)

_X_SERIES = range(1000, 1300)  # model numbers
_SINGLE_TURN_MODE = 3
_MULTI_TURN_MODES = (4, 5)  # extended position, and current-based position
_OTHER_MODES = {0: "current", 1: "velocity", 16: "PWM"}
_MAX_SINGLE_TURN_OFFSET = 1024  # ticks: in that mode a larger homing offset is ignored
_VELOCITY_UNIT = 0.229 / 60 * TICKS_PER_TURN  # ticks a second
_ALERT = 0x80  # in a reply's error byte: the hardware error register is not 0
_ALARMS = {
    0x01: "a wrong supply voltage",
    0x04: "overheating",
    0x08: "an encoder fault",
    0x10: "an electrical fault",
    0x20: "overload",
}


class Dynamixel(Protocol):
    """The protocol of Dynamixel X servos.

    After a hardware error such a servo is limp, until its power has been off.
    """

    name = "Dynamixel X"
    bauds = (1_000_000, 57_600, 2_000_000, 3_000_000, 4_000_000, 115_200, 4_500_000)
    reply_bytes = 11
    sync_bytes = 14
    model = Register(0, 2)
    torque = Register(64, 1)
    goal = Register(116, 4)
    settings_block = Register(0, 56)
    state_block = Register(128, 19)
    # A watchdog that another program left tripped would refuse every goal.
    preparation = MappingProxyType(
        {_BUS_WATCHDOG: 0, _PROFILE_ACCELERATION: 0, _PROFILE_VELOCITY: 0}
    )

    def __init__(self, port: SerialPort) -> None:
        super().__init__(port)
        with needs("bus", "a servo bus"):
            from dynamixel_sdk import Protocol2PacketHandler

        self._sdk = Protocol2PacketHandler()

    def settings(self, data: bytes) -> ServoSettings:
        def value(register: Register) -> int:
            return register.decode(data, self.settings_block.address)

        mode = value(_MODE)
        problem = ""
        if value(self.model) not in _X_SERIES:
            problem = f"is model {value(self.model)}, which is not of the X series"
        elif mode not in (_SINGLE_TURN_MODE, *_MULTI_TURN_MODES):
            name = _OTHER_MODES.get(mode, "an unknown")
            problem = f"is in {name} mode; set its operating mode to 3, for position"
        elif mode == _SINGLE_TURN_MODE and abs(value(_HOMING_OFFSET)) > _MAX_SINGLE_TURN_OFFSET:
            problem = (
                f"ignores its homing offset of {value(_HOMING_OFFSET)} in position mode; set its "
                "operating mode to 4, for extended position"
            )
        return ServoSettings(
            model=value(self.model),
            problem=problem,
            homing_offset=value(_HOMING_OFFSET),
            drive_mode=value(_DRIVE_MODE),
            position_limits=(value(_MIN_POSITION), value(_MAX_POSITION)),
            multi_turn=mode in _MULTI_TURN_MODES,
            return_delay=2e-6 * value(_RETURN_DELAY),
            max_temperature=value(_MAX_TEMPERATURE),
            max_speed=value(_MAX_VELOCITY) * _VELOCITY_UNIT or math.inf,
        )

    def state(self, reply: Reply) -> ServoState:
        first = self.state_block.address
        return ServoState(
            _POSITION.decode(reply.data, first),
            _VELOCITY.decode(reply.data, first) * _VELOCITY_UNIT,
            _TEMPERATURE.decode(reply.data, first),
            reply.error & _ALERT,
        )

    def alarm_causes(self, servo_id: int, alarm: int) -> list[str]:
        errors = self.read_values([servo_id], _HARDWARE_ERROR).get(servo_id, 0)
        return [cause for bit, cause in _ALARMS.items() if errors & bit]

    def _send_read(self, servo_id: int, register: Register) -> None:
        self._sdk.readTx(self.port, servo_id, register.address, register.size)

    def _send_sync_read(self, ids: Sequence[int], register: Register) -> None:
        self._sdk.syncReadTx(self.port, register.address, register.size, ids, len(ids), False)

    def _send_sync_write(self, register: Register, parameters: list[int]) -> None:
        self._sdk.syncWriteTxOnly(
            self.port, register.address, register.size, parameters, len(parameters)
        )

    def _parse(self) -> Reply | None:
        packet, failure = self._sdk.rxPacket(self.port, False)
        if failure:
            return None
        # Removing the byte stuffing shortens the stated length, and not the list.
        end = 5 + int.from_bytes(packet[5:7], "little")
        return Reply(packet[4], packet[8], bytes(packet[9:end]))

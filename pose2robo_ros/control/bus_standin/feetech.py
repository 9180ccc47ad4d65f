"""An emulated Feetech STS3215."""

from __future__ import annotations

from ...model.calibration import ServoCalibration
from .servo import OVERHEATING, OVERLOAD, TURN, EmulatedServo, Instruction

MODEL, ID, RETURN_DELAY, MIN_POSITION, MAX_POSITION, MAX_TEMPERATURE = 3, 5, 7, 9, 11, 13
HOMING_OFFSET, MODE, TORQUE, GOAL, GOAL_SPEED = 31, 33, 40, 42, 46
POSITION, SPEED, LOAD, VOLTAGE, TEMPERATURE, STATUS = 56, 58, 60, 62, 63, 65
_LOAD_PER_TICK = 4  # thousandths of full power, for each tick that it is off its goal
_HEADER = b"\xff\xff"


def _with_sign_bit(value: int, bit: int) -> int:
    return min(abs(value), (1 << bit) - 1) | (value < 0) << bit


def _checksum(body: bytes | bytearray) -> int:
    return ~sum(body) & 0xFF


class EmulatedFeetech(EmulatedServo):
    """An emulated STS3215. It reports the shaft's position less the homing offset, wrapped.

    A goal switches the torque on and ends the overload protection. Switching the torque on drives
    it to whatever goal the table has, which is 0 after power-on.
    """

    field_bytes = 1
    torque_address = TORQUE

    def __init__(self, servo_id: int) -> None:
        super().__init__(servo_id)
        self.table[0:2] = (3, 10)  # the firmware's version
        self.set(MODEL, 2, 777)
        self.set(ID, 1, servo_id)
        self.set(MAX_POSITION, 2, TURN - 1)
        self.set(MAX_TEMPERATURE, 1, 70)
        self.set(VOLTAGE, 1, 74)

    @property
    def position(self) -> int:
        return (round(self.shaft) - self._offset()) % TURN

    def calibrate(self, calibration: ServoCalibration) -> None:
        identity = calibration.identity
        low, high = identity.position_limits or (0, TURN - 1)
        self.set(MODEL, 2, identity.model or self.get(MODEL, 2))
        self.set(HOMING_OFFSET, 2, _with_sign_bit(identity.homing_offset or 0, 11))
        self.set(MIN_POSITION, 2, low)
        self.set(MAX_POSITION, 2, high)
        self.shaft = sum(calibration.counts) // 2 + self._offset()

    def target(self) -> float | None:
        if self.temperature >= self.get(MAX_TEMPERATURE, 1):
            self.errors |= OVERHEATING
        if not self.has_torque or self.errors or self.get(MODE, 1):
            return None
        low, high = self.get(MIN_POSITION, 2), self.get(MAX_POSITION, 2)
        # It never goes through the wrap, so one that is past it comes back the long way.
        return round(self.shaft) + max(low, min(self.get(GOAL, 2), high)) - self.position

    def read(self, address: int, length: int) -> bytes:
        self.set(POSITION, 2, self.position)
        self.set(SPEED, 2, _with_sign_bit(int(self.speed / 50) * 50, 15))
        target = self.target()
        load = 0 if target is None else round((target - self.shaft) * _LOAD_PER_TICK)
        self.set(LOAD, 2, _with_sign_bit(max(-1000, min(load, 1000)), 10))
        self.set(TEMPERATURE, 1, self.temperature)
        self.set(STATUS, 1, self.errors)
        return bytes(self.table[address : address + length])

    def write(self, address: int, data: bytes) -> int:
        if address < TORQUE:
            self.permanent_writes.append(address)
        self.table[address : address + len(data)] = data
        if address <= GOAL < address + len(data):
            self.goals.append((self.time, self.get(GOAL, 2)))
            self.errors &= ~OVERLOAD
            self.set(TORQUE, 1, 1)
        return 0

    def ping_data(self) -> bytes:
        return b""

    def status_packet(self, data: bytes = b"", error: int = 0) -> bytes:
        body = bytes([self.id, len(data) + 2, self.errors]) + data
        return _HEADER + body + bytes([_checksum(body)])

    @staticmethod
    def take_instruction(received: bytearray) -> Instruction | None:
        while (start := received.find(_HEADER)) >= 0:
            del received[:start]
            if len(received) < 4 or len(received) < 4 + received[3]:
                return None
            body = bytes(received[2 : 3 + received[3]])
            if len(body) >= 3 and received[2 + len(body)] == _checksum(body):
                del received[: 3 + len(body)]
                return Instruction(body[0], body[2], body[3:])
            del received[0]
        del received[:-1]
        return None

    def _offset(self) -> int:
        stored = self.get(HOMING_OFFSET, 2)
        return -(stored & 0x7FF) if stored & 0x800 else stored

"""An emulated Dynamixel XL430-W250, with Protocol 2.0."""

from __future__ import annotations

from ...model.calibration import ServoCalibration
from .servo import OVERHEATING, TURN, EmulatedServo, Instruction

MODEL, FIRMWARE, ID, RETURN_DELAY, DRIVE_MODE, MODE, HOMING_OFFSET = 0, 6, 7, 9, 10, 11, 20
MAX_TEMPERATURE, MAX_VELOCITY, MAX_POSITION, MIN_POSITION = 31, 44, 48, 52
TORQUE, HARDWARE_ERROR, BUS_WATCHDOG, GOAL = 64, 70, 98, 116
VELOCITY, POSITION, TEMPERATURE = 128, 132, 146
POSITION_MODE, EXTENDED_POSITION_MODE, CURRENT_POSITION_MODE = 3, 4, 5
_RANGE_ERROR, _LIMIT_ERROR, _ACCESS_ERROR, _ALERT = 0x04, 0x06, 0x07, 0x80
_TRIPPED = 0xFF
_MAX_OFFSET_IN_POSITION_MODE = 1024
_TICKS_A_SECOND = 0.229 * TURN / 60  # in one unit of velocity
_HEADER = b"\xff\xff\xfd\x00"
_PLAIN, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"
_STATUS = 0x55


def _crc_of_byte(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _crc(data: bytes | bytearray) -> bytes:
    value = 0
    for byte in data:
        value = (value << 8 & 0xFFFF) ^ _CRC_TABLE[value >> 8 ^ byte]
    return value.to_bytes(2, "little")


class EmulatedDynamixel(EmulatedServo):
    """An emulated XL430. It reports the shaft's position plus the homing offset, with no wrap.

    In position mode, switching the torque on drops the whole turns. An error makes it limp.
    """

    field_bytes = 2
    torque_address = TORQUE

    def __init__(self, servo_id: int) -> None:
        super().__init__(servo_id)
        self.set(MODEL, 2, 1060)
        self.set(FIRMWARE, 1, 46)
        self.set(ID, 1, servo_id)
        self.set(MODE, 1, POSITION_MODE)
        self.set(MAX_TEMPERATURE, 1, 72)
        self.set(MAX_VELOCITY, 4, 265)
        self.set(MAX_POSITION, 4, TURN - 1)
        self.max_speed = 265 * _TICKS_A_SECOND

    @property
    def position(self) -> int:
        return round(self.shaft) + self._offset()

    def calibrate(self, calibration: ServoCalibration) -> None:
        identity = calibration.identity
        low, high = identity.position_limits or (0, TURN - 1)
        self.set(MODEL, 2, identity.model or self.get(MODEL, 2))
        self.set(DRIVE_MODE, 1, identity.drive_mode or 0)
        self.set(HOMING_OFFSET, 4, identity.homing_offset or 0)
        self.set(MIN_POSITION, 4, low)
        self.set(MAX_POSITION, 4, high)
        if identity.homing_offset:  # as LeRobot leaves a servo that it has calibrated
            self.set(MODE, 1, EXTENDED_POSITION_MODE)
        self.shaft = (sum(calibration.counts) // 2 - self._offset()) % TURN

    def target(self) -> float | None:
        if self.temperature >= self.get(MAX_TEMPERATURE, 1):
            self.errors |= OVERHEATING
        if self.errors:
            self.set(TORQUE, 1, 0)
        by_position = POSITION_MODE <= self.get(MODE, 1) <= CURRENT_POSITION_MODE
        if not (self.has_torque and by_position):
            return None
        return self.get(GOAL, 4, signed=True) - self._offset()

    def read(self, address: int, length: int) -> bytes:
        self.set(POSITION, 4, self.position)
        self.set(VELOCITY, 4, int(self.speed / _TICKS_A_SECOND))
        self.set(TEMPERATURE, 1, self.temperature)
        self.set(HARDWARE_ERROR, 1, self.errors)
        return bytes(self.table[address : address + length])

    def write(self, address: int, data: bytes) -> int:
        if address < TORQUE:
            self.permanent_writes.append(address)
            if self.has_torque:
                return _ACCESS_ERROR
        is_single_turn = self.get(MODE, 1) == POSITION_MODE
        if address <= GOAL < address + len(data):
            goal = int.from_bytes(data[GOAL - address :][:4], "little", signed=True)
            self.goals.append((self.time, goal))
            if self.get(BUS_WATCHDOG, 1) == _TRIPPED:
                return _RANGE_ERROR
            low, high = self.get(MIN_POSITION, 4), self.get(MAX_POSITION, 4)
            if is_single_turn and not low <= goal <= high:
                return _LIMIT_ERROR
        had_torque = self.has_torque
        self.table[address : address + len(data)] = data
        if self.has_torque and not had_torque and is_single_turn:
            self.shaft %= TURN
        return 0

    def ping_data(self) -> bytes:
        return self.read(MODEL, 2) + self.read(FIRMWARE, 1)

    def status_packet(self, data: bytes = b"", error: int = 0) -> bytes:
        body = bytes([_STATUS, error | (_ALERT if self.errors else 0)]) + data
        body = body.replace(_PLAIN, _STUFFED)
        packet = _HEADER + bytes([self.id]) + (len(body) + 2).to_bytes(2, "little") + body
        return packet + _crc(packet)

    @staticmethod
    def take_instruction(received: bytearray) -> Instruction | None:
        while (start := received.find(_HEADER)) >= 0:
            del received[:start]
            end = 7 + int.from_bytes(received[5:7], "little")
            if len(received) < max(end, 10):
                return None
            packet = bytes(received[:end])
            if end >= 10 and packet[-2:] == _crc(packet[:-2]):
                del received[:end]
                return Instruction(packet[4], packet[7], packet[8:-2].replace(_STUFFED, _PLAIN))
            del received[0]
        del received[:-3]
        return None

    def _offset(self) -> int:
        offset = self.get(HOMING_OFFSET, 4, signed=True)
        is_ignored = self.get(MODE, 1) == POSITION_MODE and (
            abs(offset) > _MAX_OFFSET_IN_POSITION_MODE
        )
        return 0 if is_ignored else offset

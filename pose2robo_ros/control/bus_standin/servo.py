"""What every emulated servo has: a control table, and a shaft that follows its goal."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import ClassVar, NamedTuple

from ...model.calibration import ServoCalibration

TURN = 4096  # ticks
BROADCAST = 0xFE
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x82, 0x83
OVERHEATING, OVERLOAD = 0x04, 0x20  # the same error bits in both makers' servos
_REMEMBERED_GOALS = 100_000


class Instruction(NamedTuple):
    """A packet from the computer whose checksum is right."""

    id: int
    code: int
    parameters: bytes


class EmulatedServo(ABC):
    """One servo. Tests set its attributes to act on it from outside.

    Attributes:
        table: Its control table.
        shaft: Where its output is, in ticks and before any offset. Set it to move it by hand.
        lag: The time constant with which it follows its goal, in seconds.
        max_speed: In ticks a second.
        sag: The ticks by which a load holds it off its goal.
        blocked: It cannot move.
        silent: It neither hears nor answers, as with its cable pulled.
        temperature: In degrees Celsius. At its own limit it raises the overheating error.
        errors: Its error bits.
        goals: Each goal that it was sent, with the time.
        permanent_writes: The address of each write to its permanent memory.
        field_bytes: The length of an address or a length in its protocol.
    """

    field_bytes: ClassVar[int]
    torque_address: ClassVar[int]  # the permanent memory lies below it

    def __init__(self, servo_id: int) -> None:
        self.id = servo_id
        self.table = bytearray(256)
        self.shaft = TURN / 2
        self.speed = 0.0
        self.lag = 0.03
        self.max_speed = 3300.0
        self.sag = 0.0
        self.blocked = False
        self.silent = False
        self.temperature = 35
        self.errors = 0
        self.goals: deque[tuple[float, int]] = deque(maxlen=_REMEMBERED_GOALS)
        self.permanent_writes: list[int] = []
        self.time = math.nan

    @property
    def has_torque(self) -> bool:
        return self.table[self.torque_address] == 1

    @property
    @abstractmethod
    def position(self) -> int:
        """The present position that it reports."""

    @abstractmethod
    def calibrate(self, calibration: ServoCalibration) -> None:
        """Become the servo of this calibration, standing in the middle of its range."""

    @abstractmethod
    def target(self) -> float | None:
        """Return the shaft position that the motor drives to, or None if it is limp."""

    @abstractmethod
    def read(self, address: int, length: int) -> bytes:
        """Return a part of the control table, with the present measurements in it."""

    @abstractmethod
    def write(self, address: int, data: bytes) -> int:
        """Write to the control table. Returns the protocol's error number, or 0."""

    @abstractmethod
    def ping_data(self) -> bytes:
        """Return the parameters of the answer to a ping."""

    @abstractmethod
    def status_packet(self, data: bytes = b"", error: int = 0) -> bytes:
        """Build its answer."""

    @staticmethod
    @abstractmethod
    def take_instruction(received: bytearray) -> Instruction | None:
        """Remove the first whole packet from `received`, and all junk before it."""

    def advance(self, now: float) -> None:
        """Move the shaft up to this time."""
        seconds = now - self.time
        self.time = now
        target = self.target()
        if target is None or self.blocked:
            self.speed = 0.0
        elif seconds > 0:
            step = (target - self.sag - self.shaft) * -math.expm1(-seconds / self.lag)
            self.speed = max(-self.max_speed, min(step / seconds, self.max_speed))
            self.shaft += self.speed * seconds

    def get(self, address: int, size: int, signed: bool = False) -> int:
        return int.from_bytes(self.table[address : address + size], "little", signed=signed)

    def set(self, address: int, size: int, value: int) -> None:
        self.table[address : address + size] = value.to_bytes(size, "little", signed=value < 0)

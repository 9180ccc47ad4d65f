"""What the makers' protocols have in common: registers, and reading and writing them."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from .port import SerialPort

_HEADER = b"\xff\xff"
_TURNAROUND = 0.002  # s for a request to leave the adapter, and for the longest return delay
_MAX_LATENCY = 0.1  # s until a reply has come through USB, on a busy computer
_ATTEMPTS = 5


class Register(NamedTuple):
    """A place in a servo's control table. `sign_bit` is set for Feetech's sign and magnitude."""

    address: int
    size: int
    sign_bit: int | None = None

    def decode(self, data: bytes, first_address: int) -> int:
        """Read the value out of `data`, which begins at `first_address` of the table."""
        start = self.address - first_address
        is_signed = self.size == 4  # all of Dynamixel's signed values that we read are this long
        value = int.from_bytes(data[start : start + self.size], "little", signed=is_signed)
        if self.sign_bit is not None and value >> self.sign_bit:
            return -(value & ~(1 << self.sign_bit))
        return value

    def encode(self, value: int) -> bytes:
        if self.sign_bit is not None and value < 0:
            value = -value | 1 << self.sign_bit
        return value.to_bytes(self.size, "little", signed=value < 0)


class Reply(NamedTuple):
    """A status packet whose checksum is right."""

    id: int
    error: int
    data: bytes


class ServoState(NamedTuple):
    """What a servo reports in each cycle.

    Attributes:
        position, velocity: In ticks, and ticks a second.
        temperature: In degrees Celsius.
        alarm: 0 unless the servo has an error.
        is_strained: Its motor is near full power, and its own protection cannot be relied on.
    """

    position: int
    velocity: float
    temperature: int
    alarm: int
    is_strained: bool = False


@dataclass(frozen=True)
class ServoSettings:
    """What a servo's permanent memory says.

    Attributes:
        problem: Why it cannot be driven by position, with the cure; empty if it can.
        drive_mode: None if the servo has no such register.
        position_limits: Its own lowest and highest goal, in ticks.
        multi_turn: Its positions count on past a whole turn, so they have no wrap.
        return_delay: The seconds that it waits before each reply.
        max_temperature: In degrees Celsius; 0 if none is set.
        max_speed: Without load, in ticks a second; infinite if unknown.
    """

    model: int
    problem: str
    homing_offset: int
    drive_mode: int | None
    position_limits: tuple[int, int]
    multi_turn: bool
    return_delay: float
    max_temperature: int
    max_speed: float


class Protocol(ABC):
    """One maker's servos on a port. The maker's SDK builds and parses every packet.

    Attributes:
        bauds: The rates that these servos can be set to, the usual ones first.
        reply_bytes, sync_bytes: The length of a status packet, and of a sync instruction, with
            no data.
        settings_block, state_block: The registers that are read at the start, and in each cycle.
        preparation: Volatile registers, with the values that let a servo follow streamed goals.
    """

    name: ClassVar[str]
    bauds: ClassVar[tuple[int, ...]]
    reply_bytes: ClassVar[int]
    sync_bytes: ClassVar[int]
    model: ClassVar[Register]
    torque: ClassVar[Register]
    goal: ClassVar[Register]
    settings_block: ClassVar[Register]
    state_block: ClassVar[Register]
    preparation: ClassVar[Mapping[Register, int]]

    def __init__(self, port: SerialPort) -> None:
        self.port = port
        self._free_at = 0.0  # the bus is half duplex, so nothing may be sent before this time

    @abstractmethod
    def settings(self, data: bytes) -> ServoSettings:
        """Decode a `settings_block`."""

    @abstractmethod
    def state(self, reply: Reply) -> ServoState:
        """Decode the reply to a read of `state_block`."""

    @abstractmethod
    def alarm_causes(self, servo_id: int, alarm: int) -> list[str]:
        """Name the errors behind a state's `alarm`."""

    @abstractmethod
    def _send_read(self, servo_id: int, register: Register) -> None: ...

    @abstractmethod
    def _send_sync_read(self, ids: Sequence[int], register: Register) -> None: ...

    @abstractmethod
    def _send_sync_write(self, register: Register, parameters: list[int]) -> None: ...

    @abstractmethod
    def _parse(self) -> Reply | None:
        """Have the SDK parse one status packet from the port. None if it is corrupt."""

    def write(self, register: Register, values: Mapping[int, int]) -> None:
        """Write a register of several servos, by ID, in one packet that none of them answers."""
        if values:
            self._wait_for_bus()
            parts = (bytes([each]) + register.encode(value) for each, value in values.items())
            self._send_sync_write(register, list(b"".join(parts)))

    def request_states(self, ids: Sequence[int], busy_seconds: float) -> None:
        """Ask these servos for their states, which `replies` gives later."""
        self._wait_for_bus()
        self._send_sync_read(ids, self.state_block)
        self._free_at = time.monotonic() + busy_seconds

    def replies(self, register: Register, until: float = 0.0) -> list[Reply]:
        """Return the replies to reads of this register that have arrived. Corrupt ones are skipped.

        Args:
            register: Replies of another length are dropped.
            until: If no byte has arrived, wait for one until this monotonic time.
        """
        port = self.port
        port.receive(until)
        found = []
        while len(port.received) >= self.reply_bytes + register.size:
            port.parsed = 0
            reply = self._parse()
            if reply is None:
                # Its length may be what is corrupt, so look for the next packet inside it too.
                following = port.received.find(_HEADER, 1)
                port.parsed = following if following > 0 else len(port.received) - 1
            elif len(reply.data) == register.size:
                found.append(reply)
            del port.received[: port.parsed]
        return found

    def read(
        self, ids: Iterable[int], register: Register, attempts: int = _ATTEMPTS
    ) -> dict[int, Reply]:
        """Read a register of each servo, and wait for the replies. A silent servo is left out."""
        wanted = set(ids)
        found: dict[int, Reply] = {}
        slot = self.port.wire_seconds(self.sync_bytes + self.reply_bytes + register.size)

        def collect(awaited: set[int], seconds: float) -> None:
            deadline = time.monotonic() + seconds
            while not awaited <= found.keys() and time.monotonic() < deadline:
                replies = self.replies(register, deadline)
                found.update((reply.id, reply) for reply in replies if reply.id in wanted)

        self._wait_for_bus()
        self.replies(register)  # whatever has come by now answers an earlier request
        for _ in range(attempts):
            for servo_id in sorted(wanted - found.keys()):
                self._send_read(servo_id, register)
                collect({servo_id}, slot + _TURNAROUND)
            collect(wanted, _MAX_LATENCY)
        return found

    def read_values(self, ids: Iterable[int], register: Register) -> dict[int, int]:
        """Read a register of each servo as `read` does, and decode it."""
        replies = self.read(ids, register).values()
        return {reply.id: register.decode(reply.data, register.address) for reply in replies}

    def write_checked(self, register: Register, values: Mapping[int, int]) -> list[int]:
        """Write a register until it reads back. Returns the IDs of the servos where it does not."""
        left = dict(values)
        for _ in range(_ATTEMPTS):
            self.write(register, left)
            held = self.read_values(left, register)
            left = {each: value for each, value in left.items() if held.get(each) != value}
            if not left or not held:
                break
        return list(left)

    def cycle_seconds(self, servos: Sequence[ServoSettings]) -> float:
        """Return how long the bus is busy with one goal to each servo and one state from each."""
        each = (1 + self.goal.size) + 1 + (self.reply_bytes + self.state_block.size)
        delays = sum(servo.return_delay for servo in servos)
        return self.port.wire_seconds(2 * self.sync_bytes + each * len(servos)) + delays

    def _wait_for_bus(self) -> None:
        if (wait := self._free_at - time.monotonic()) > 0:
            time.sleep(wait)

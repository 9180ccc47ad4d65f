"""The wire between emulated servos and a program, which opens it as it would a USB adapter."""

from __future__ import annotations

import fcntl
import os
import random
import select
import struct
import threading
import time
import tty
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .servo import BROADCAST, PING, READ, SYNC_READ, SYNC_WRITE, WRITE, EmulatedServo, Instruction

_IDLE_SECONDS = 0.01
# Linux's request for a terminal's settings, which end in the baud rate as a plain number.
_TCGETS2 = 0x802C542A
_SETTINGS = struct.Struct("40xI")


class EmulatedBus:
    """Servos of one maker behind a pseudo-terminal, served by a thread until `close`.

    Args:
        servos: They hear nothing unless the program has set the port to `baud`.
        baud: Their baud rate.

    Attributes:
        device: The path to open.
        latency: The seconds that the adapter keeps a reply.
        corruption: The share of replies in which a byte is changed or lost.
    """

    def __init__(self, servos: Sequence[EmulatedServo], baud: int = 1_000_000) -> None:
        self.servos = {servo.id: servo for servo in servos}
        self.latency = 0.0
        self.corruption = 0.0
        self._kind = type(servos[0])
        self._baud = baud
        self._chance = random.Random(0)
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.device = os.ttyname(self._theirs)
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="servos", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End it. To a program this is an adapter that has been unplugged."""
        if not self._closing:
            self._closing = True
            self._thread.join()
            os.close(self._ours)
            os.close(self._theirs)

    def _serve(self) -> None:
        received = bytearray()
        replies: deque[tuple[float, bytes]] = deque()  # each with the time when it is due
        while not self._closing:
            wait = replies[0][0] - time.monotonic() if replies else _IDLE_SECONDS
            if select.select([self._ours], [], [], max(wait, 0.0))[0]:
                received += os.read(self._ours, 4096)
            elif not replies:
                received.clear()  # a servo forgets a packet that breaks off
            settings = fcntl.ioctl(self._theirs, _TCGETS2, bytes(_SETTINGS.size))
            if _SETTINGS.unpack(settings) != (self._baud,):
                received.clear()
            now = time.monotonic()
            for servo in self.servos.values():
                servo.advance(now)
            while instruction := self._kind.take_instruction(received):
                if answer := b"".join(map(self._carried, self._answers(instruction))):
                    replies.append((now + self.latency, answer))
            while replies and replies[0][0] <= now:
                with suppress(BlockingIOError):  # nobody reads
                    os.write(self._ours, replies.popleft()[1])

    def _answers(self, instruction: Instruction) -> Iterator[bytes]:
        """Carry out an instruction, and yield the status packets."""
        width = self._kind.field_bytes
        parameters = instruction.parameters
        address = int.from_bytes(parameters[:width], "little")
        length = int.from_bytes(parameters[width : 2 * width], "little")
        rest = parameters[2 * width :]
        heard = {each: servo for each, servo in self.servos.items() if not servo.silent}
        if instruction.code == SYNC_WRITE:
            for start in range(0, len(rest), length + 1):
                if rest[start] in heard:
                    heard[rest[start]].write(address, rest[start + 1 : start + 1 + length])
        elif instruction.code == SYNC_READ:
            for each in rest:
                if each not in heard:
                    break  # the next servo waits for this one's answer
                yield heard[each].status_packet(heard[each].read(address, length))
        for servo in heard.values():
            if instruction.id not in (servo.id, BROADCAST):
                continue
            if instruction.code == PING:
                yield servo.status_packet(servo.ping_data())
            elif instruction.code == READ and instruction.id == servo.id:
                yield servo.status_packet(servo.read(address, length))
            elif instruction.code == WRITE:
                error = servo.write(address, parameters[width:])
                if instruction.id == servo.id:
                    yield servo.status_packet(error=error)

    def _carried(self, packet: bytes) -> bytes:
        """Return a packet as it arrives."""
        if self._chance.random() >= self.corruption:
            return packet
        place = self._chance.randrange(len(packet))
        changed = bytes([packet[place] ^ self._chance.randrange(1, 256)])
        return packet[:place] + self._chance.choice([changed, b""]) + packet[place + 1 :]

"""The serial port that the makers' SDKs send and receive their packets through."""

from __future__ import annotations

import errno
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ...model.errors import InputError, SafetyError, needs

_BITS_PER_BYTE = 10  # with the start and the stop bit
_READ_BYTES = 1 << 14
_WRITE_SECONDS = 0.5
_POLL_SECONDS = 0.0005
_CURES = {
    errno.EACCES: "add yourself to the group that owns it, usually dialout, and log in again",
    errno.EAGAIN: "another program is using it; end that one",
    errno.EBUSY: "another program is using it; end that one",
}


class SerialPort:
    """An open port, in place of an SDK's `PortHandler`, whose method names it has.

    The SDKs' own handlers spin while they wait for a reply, which takes a whole core. Here an SDK
    never waits: it parses what `receive` has put into `received`.

    Raises:
        InputError: If the device cannot be opened.
    """

    def __init__(self, device: str) -> None:
        with needs("bus", "a servo bus"):
            import serial

        self.device = device
        self.received = bytearray()
        self.parsed = 0  # bytes of `received` that the SDK has read
        self.is_using = False
        try:
            self._serial = serial.Serial(
                device, timeout=0, write_timeout=_WRITE_SECONDS, exclusive=True
            )
        except OSError as error:
            cure = _CURES.get(error.errno or 0, "name the adapter, such as /dev/ttyACM0")
            raise InputError(f"{device}: cannot be opened ({error}); {cure}") from error
        # An FTDI adapter otherwise keeps replies for 16 ms. Others have no such setting.
        with suppress(ValueError, AttributeError, NotImplementedError):
            self._serial.set_low_latency_mode(True)

    @property
    def baud(self) -> int:
        return int(self._serial.baudrate)

    def set_baud(self, baud: int) -> bool:
        """Change the baud rate. Returns False if the adapter does not have this one."""
        try:
            self._serial.baudrate = baud
        except (ValueError, OSError):
            return False
        return True

    def wire_seconds(self, byte_count: int) -> float:
        """Return how long this many bytes occupy the bus."""
        return byte_count * _BITS_PER_BYTE / self.baud

    def receive(self, until: float = 0.0) -> None:
        """Add what has arrived to `received`. Wait for something until this monotonic time."""
        with self._unplugging():
            while not (data := self._serial.read(_READ_BYTES)) and time.monotonic() < until:
                time.sleep(_POLL_SECONDS)
        self.received += data

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _unplugging(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SafetyError(
                f"{self.device} is gone ({error}), and each servo holds its last goal; "
                "check the USB cable"
            ) from error

    def writePort(self, packet: Sequence[int]) -> int:
        self.is_using = False
        with self._unplugging():
            return int(self._serial.write(bytes(packet)))

    def readPort(self, length: int) -> bytearray:
        data = self.received[self.parsed : self.parsed + max(length, 0)]
        self.parsed += len(data)
        return data

    def isPacketTimeout(self) -> bool:
        return True

    def setPacketTimeout(self, length: int) -> None:
        """Do nothing, since an SDK never waits."""

    def clearPort(self) -> None:
        """Do nothing: a reply that is late still counts."""

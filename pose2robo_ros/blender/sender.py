"""The sending end of the live socket. A thread does all the waiting, and never touches Blender."""

from __future__ import annotations

import json
import select
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

HEARTBEAT_SECONDS = 0.1
RETRY_SECONDS = 0.5
_REFUSED_RETRY_SECONDS = 3.0
_STALL_SECONDS = 3.0
_MAX_REPLY_BYTES = 1 << 16
_MAX_LETTERS = 1000  # of a reply's text that the panel shows
_SEND_BUFFER_BYTES = 1 << 14  # small, so that old frames cannot queue in the system


@dataclass(frozen=True)
class LinkStatus:
    """The connection as the panel shows it.

    Attributes:
        state: "connecting", "connected" until the node has answered, and then the node's own.
    """

    state: str = "connecting"
    level: str = "info"
    message: str = ""


class FrameSender:
    """Keeps a connection up and sends the newest frame. No method blocks."""

    def __init__(self, host: str, port: int) -> None:
        self.status = LinkStatus()
        self._address = (host, port)
        self._lines = (b"", b"")  # one value, so that a frame is never seen with another's header
        self._closed = threading.Event()
        # A byte on this pair ends the thread's wait in `select`.
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        threading.Thread(target=self._run, name="pose2robo live", daemon=True).start()

    def send(self, header: bytes, frame: bytes) -> None:
        """Queue the newest frame. A new header starts a new connection."""
        if (header, frame) != self._lines:
            self._lines = (header, frame)
            self._wake()

    def close(self) -> None:
        self._closed.set()
        self._wake()

    def _wake(self) -> None:
        with suppress(OSError):  # a wake-up is waiting already, or the thread has ended
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        """Connect, and connect again after each failure, until the sender is closed."""
        with self._wake_writer, self._wake_reader:
            while not self._lines[0] and not self._closed.is_set():
                self._wake_reader.recv(4096)
            while not self._closed.is_set():
                try:
                    with socket.create_connection(self._address, _STALL_SECONDS) as link:
                        self._exchange(link)
                    self.status = LinkStatus()
                except (OSError, ValueError) as error:  # a malformed host name is a ValueError
                    answered = (
                        isinstance(error, _ClosedByNodeError) and self.status.level == "error"
                    )
                    if not answered:
                        reason = getattr(error, "strerror", None) or error
                        place = "{}:{}".format(*self._address)
                        self.status = LinkStatus("connecting", "warning", f"{place}: {reason}")
                    refused = self.status.state == "refused"
                    self._closed.wait(_REFUSED_RETRY_SECONDS if refused else RETRY_SECONDS)

    def _exchange(self, link: socket.socket) -> None:
        """Send the header, then each new frame, or the last again as a heartbeat.

        It returns when the sender is closed or the header changes.
        """
        if link.getsockname() == link.getpeername():  # TCP can do this on a port that nobody has
            raise ConnectionRefusedError("Connection refused")
        link.setblocking(False)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self.status = LinkStatus("connected")
        header = unsent = self._lines[0]
        sent_frame = b""
        sent_at = time.monotonic()
        partial_reply = b""
        while True:
            newest_header, frame = self._lines
            quiet = time.monotonic() - sent_at
            if unsent and quiet > _STALL_SECONDS:
                raise TimeoutError("the node has stopped reading")
            if not unsent:  # a line once begun is always finished
                if self._closed.is_set() or newest_header != header:
                    return
                if frame != sent_frame or quiet >= HEARTBEAT_SECONDS:
                    unsent = frame
                    sent_frame = frame
                    sent_at = time.monotonic()
            wait = HEARTBEAT_SECONDS if unsent else HEARTBEAT_SECONDS - quiet
            ready, free, _ = select.select(
                [link, self._wake_reader], [link] if unsent else [], [], wait
            )
            if self._wake_reader in ready:
                self._wake_reader.recv(4096)
            if link in ready:
                partial_reply = self._read_replies(link, partial_reply)
            if free:
                with suppress(BlockingIOError, BrokenPipeError, ConnectionResetError):
                    unsent = unsent[link.send(unsent) :]
                    sent_at = time.monotonic()

    def _read_replies(self, link: socket.socket, partial_reply: bytes) -> bytes:
        """Take in the whole replies, and return the start of the next."""
        data = b""
        with suppress(ConnectionError):
            data = link.recv(_MAX_REPLY_BYTES)
        if not data:
            raise _ClosedByNodeError("the node closed the connection")
        *lines, partial_reply = (partial_reply + data).split(b"\n")
        try:
            for reply in (json.loads(line) for line in lines if line.strip()):
                known = {
                    key: str(reply[key])[:_MAX_LETTERS] for key in vars(self.status) if key in reply
                }
                self.status = replace(self.status, **{"message": "", **known})
            if len(partial_reply) > _MAX_REPLY_BYTES:
                raise ValueError
        except (ValueError, TypeError, RecursionError):
            raise ConnectionError("this is no `pose2robo live` node; check the port") from None
        return partial_reply


class _ClosedByNodeError(ConnectionError):
    """The node closed the connection; its last reply may say why."""

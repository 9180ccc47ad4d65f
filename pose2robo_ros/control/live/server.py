"""The live socket: one sender at a time, served by a thread that never waits for a peer."""

from __future__ import annotations

import ipaddress
import json
import selectors
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from ...model.errors import InputError, Pose2RoboError
from ...model.rig import BoneFrames, Rig
from .lines import Header, LineReader

HEADER_SECONDS = 5.0
MAX_WAITING = 16
_LINGER_SECONDS = 2.0
_POLL_SECONDS = 0.02
_READ_BYTES = 1 << 16
_MAX_UNSENT_BYTES = 1 << 16
_MAX_REPLIES = 256
_LONGEST_REPLY = 2000  # characters


class Receiver(Protocol):
    """Handles the socket's events, on the server's thread.

    An error from `begin` or `receive` ends that connection.
    """

    def begin(self, rig: Rig) -> None:
        """Handle a sender's accepted header. `end` follows, unless this raises."""

    def receive(self, frames: BoneFrames, arrived: float) -> None:
        """Handle frames. `arrived` is on the clock of `time.monotonic`."""

    def end(self, reason: str) -> None: ...

    def refused(self, reason: str) -> None:
        """Handle a connection that was closed before it became the sender."""


@dataclass(eq=False)
class _Connection:
    socket: socket.socket
    name: str
    reader: LineReader | None  # None once we are only waiting for the peer to close
    deadline: float  # until then a header may come, or a sender keeps its place
    wants_replies: bool = False
    unsent: bytearray = field(default_factory=bytearray)


class _BusyError(Pose2RoboError):
    pass


def listen(host: str, port: int, token: str = "") -> socket.socket:
    """Open a listening socket. Raises InputError beyond loopback without a token."""
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        ipv4 = [entry for entry in found if entry[0] == socket.AF_INET]
        family, _, _, _, address = (ipv4 or found)[0]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(
                f'--host "{host}" lets other machines move the robot, so it needs a shared token; '
                "give --token-file or POSE2ROBO_TOKEN, or keep to 127.0.0.1 and tunnel with SSH"
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({getattr(error, 'strerror', None) or error}); "
            "stop what is using that port, or choose another --port or --host"
        ) from error


def address_text(address: tuple[str, int]) -> str:
    host, port = address[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class SocketServer:
    """Serves `listener` from `start` to `close`.

    A sender that has sent no frame for `silence` seconds gives way to the next good header.
    """

    def __init__(
        self, listener: socket.socket, receiver: Receiver, *, token: str = "", silence: float = 0.5
    ) -> None:
        self._listener = listener
        self._receiver = receiver
        self._token = token
        self._silence = silence
        self._selector = selectors.DefaultSelector()
        self._sender: _Connection | None = None
        self._others: list[_Connection] = []
        self._replies: deque[tuple[_Connection, bytes]] = deque(maxlen=_MAX_REPLIES)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="live socket", daemon=True)

    def start(self) -> None:
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        for connection in filter(None, [self._sender, *self._others]):
            connection.socket.close()
        self._selector.close()
        self._listener.close()

    def reply(self, level: str, state: str, message: str) -> None:
        """Send the sender a reply, if it asked for replies. Any thread may; it never blocks."""
        sender = self._sender
        if sender and sender.wants_replies:
            self._replies.append((sender, _reply_line(level, state, message)))

    def _serve(self) -> None:
        while not self._closing.is_set():
            ready = [key.data for key, _ in self._selector.select(_POLL_SECONDS)]
            # The sender goes first, so that a frame still unread is not taken for silence.
            for connection in sorted(ready, key=lambda each: each is not self._sender):
                if connection is None:
                    self._accept()
                elif connection is self._sender or connection in self._others:
                    self._read(connection)
            self._send_replies()
            for late in [each for each in self._others if each.deadline < time.monotonic()]:
                if late.reader:
                    self._refuse(late, f"{late.name}: no header in {HEADER_SECONDS:g} s; send one")
                else:
                    self._forget(late)

    def _accept(self) -> None:
        try:
            peer, address = self._listener.accept()
        except OSError:
            return
        peer.setblocking(False)
        while len(self._others) >= MAX_WAITING:
            refused = [each for each in self._others if each.reader is None]
            self._forget((refused or self._others)[0])
        name = f"sender {address_text(address)}"
        reader = LineReader(name, self._token)
        connection = _Connection(peer, name, reader, time.monotonic() + HEADER_SECONDS)
        self._others.append(connection)
        self._selector.register(peer, selectors.EVENT_READ, connection)

    def _read(self, connection: _Connection) -> None:
        try:
            data = connection.socket.recv(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        arrived = time.monotonic()
        try:
            for item in connection.reader.feed(data) if connection.reader else ():
                if isinstance(item, Header):
                    self._promote(connection, item)
                else:
                    self._receiver.receive(item, arrived)
                connection.deadline = time.monotonic() + self._silence
        except _BusyError as error:
            self._refuse(connection, str(error), "busy")
        except Pose2RoboError as error:
            self._refuse(connection, str(error))
        except Exception as error:  # whatever a line sets off, the robot must brake
            self._refuse(connection, f"{connection.name}: failed on a line ({error!r}); report it")
        if not data:
            if connection is self._sender:
                self._demote(connection, f"{connection.name} disconnected")
            self._forget(connection)

    def _promote(self, connection: _Connection, header: Header) -> None:
        if sender := self._sender:
            if time.monotonic() < sender.deadline:
                raise _BusyError(f"{connection.name}: {sender.name} is live; stop that one first")
            self._refuse(sender, f"{sender.name} was silent and gave way to another", "busy")
        connection.wants_replies = header.wants_replies
        self._sender = connection
        try:
            self._receiver.begin(header.rig)
        except Exception:
            self._sender = None
            raise
        self._others.remove(connection)

    def _demote(self, sender: _Connection, reason: str) -> None:
        self._sender = None
        self._others.append(sender)
        self._receiver.end(reason)

    def _refuse(self, connection: _Connection, reason: str, state: str = "refused") -> None:
        """Say why, then read on for a while: closing now would reset, and lose the reason."""
        if connection is self._sender:
            self._demote(connection, reason)
        else:
            self._receiver.refused(reason)
        connection.reader = None
        connection.deadline = time.monotonic() + _LINGER_SECONDS
        with suppress(OSError):
            connection.socket.send(connection.unsent + _reply_line("error", state, reason))
            connection.socket.shutdown(socket.SHUT_WR)

    def _forget(self, connection: _Connection) -> None:
        self._others.remove(connection)
        self._selector.unregister(connection.socket)
        connection.socket.close()

    def _send_replies(self) -> None:
        sender = self._sender
        while self._replies:
            connection, line = self._replies.popleft()
            if connection is sender and len(connection.unsent) < _MAX_UNSENT_BYTES:
                connection.unsent += line
        if sender and sender.unsent:
            with suppress(OSError):  # full, or gone, which the next read finds out
                sent = sender.socket.send(sender.unsent)
                del sender.unsent[:sent]


def _reply_line(level: str, state: str, message: str) -> bytes:
    reply = {"level": level, "state": state, "message": message[:_LONGEST_REPLY]}
    return json.dumps(reply).encode() + b"\n"

"""The viewer's own process: serves the page until its standard input ends.

In, as pickles from the parent: the set-up, then lists of poses. Out: ("ready", (url, problems)),
("error", exception), and ("browser", None) when one connects.
"""

from __future__ import annotations

import os
import pickle
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO

from ..errors import Pose2RoboError, needs

HOST = "127.0.0.1"
FRAME_SECONDS = 1 / 30


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # viser prints a banner, whatever it is told

    def reply(kind: str, content: object = None) -> None:
        with suppress(OSError):
            replies.write(pickle.dumps((kind, content)))

    try:
        _serve(sys.stdin.buffer, reply)
    except Pose2RoboError as error:
        reply("error", error)
    os._exit(0)  # there is nothing to save, and viser's threads are slow to wind down


def _listen(port: int) -> Any:
    import viser

    def never_share(*_: object, **__: object) -> None:
        """A page may ask viser for a tunnel to the internet; this one stays on loopback."""

    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        port = 0  # any free one; viser's own search hangs when it finds none
    server = viser.ViserServer(HOST, port, verbose=False)
    server.request_share_url = never_share
    return server


def _serve(orders: BinaryIO, reply: Callable[[str, object], None]) -> None:
    try:
        robot, limits, clip, port = pickle.load(orders)
    except (EOFError, pickle.UnpicklingError):
        return
    with needs("view", "the viewer"):
        from .page import Page
        from .surfaces import robot_surfaces
    surfaces = robot_surfaces(robot)
    server = _listen(port)
    tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
    page = Page(server, robot, limits, surfaces, clip, tasks.put)
    page.draw(0.0)

    def receive() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                for pose in pickle.load(orders):
                    tasks.put(partial(page.take, *pose))

    receiver = threading.Thread(target=receive, daemon=True)
    receiver.start()
    server.on_client_connect(lambda _: reply("browser", None))
    reply("ready", (f"http://{HOST}:{server.get_port()}", surfaces.problems))
    before = time.monotonic()
    while receiver.is_alive():
        now = time.monotonic()
        for _ in range(tasks.qsize()):
            tasks.get()()
        if server.get_clients():  # a clip waits for its audience
            page.draw(now - before)
        before = now
        time.sleep(max(0.002, now + FRAME_SECONDS - time.monotonic()))

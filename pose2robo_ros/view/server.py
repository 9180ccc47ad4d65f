"""The viewer's own process: serves the page until the command ends. See `messages`."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, BinaryIO

from ..model.errors import Pose2RoboError, needs
from .messages import FRAME_SECONDS, BrowserConnected, Serving, Setup

if TYPE_CHECKING:
    from .page import Page

_MIN_PAUSE_SECONDS = 0.002  # between drawings, so that viser's threads get their turn
_DELIVERY_SECONDS = 0.3  # for viser's thread to send the ending
_COMMAND_DIED = (
    "The command ended without a word, as when it is killed. "
    "This page cannot tell what the robot is doing now."
)

Task = Callable[[], None]


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # viser prints a banner, whatever it is told

    def answer(message: object) -> None:
        with suppress(OSError):
            answers.write(pickle.dumps(message))

    try:
        _serve(sys.stdin.buffer, answer)
    except Pose2RoboError as error:
        answer(error)
    os._exit(0)  # there is nothing to save, and viser's threads are slow to wind down


def _serve(from_command: BinaryIO, answer: Callable[[object], None]) -> None:
    try:
        setup: Setup = pickle.load(from_command)
    except (EOFError, pickle.UnpicklingError):
        return
    with needs("view", "the viewer"):
        from .listener import HOST, listen
        from .page import Page
        from .surfaces import robot_surfaces
    surfaces = robot_surfaces(setup.robot)
    server = listen(setup.port)
    # The page is touched by this thread alone. Other threads hand it their work as tasks.
    tasks: SimpleQueue[Task] = SimpleQueue()
    page = Page(server, setup, surfaces, tasks.put)
    page.draw(0.0)
    threading.Thread(target=_receive, args=(from_command, page, tasks), daemon=True).start()
    answer(Serving(f"http://{HOST}:{server.get_port()}", surfaces.problems))
    server.on_client_connect(lambda _: answer(BrowserConnected()))
    _draw_until_the_end(server, page, tasks)


def _receive(from_command: BinaryIO, page: Page, tasks: SimpleQueue[Task]) -> None:
    def report_death() -> None:
        if not page.status.ended:
            page.take(replace(page.status, state="lost", note=_COMMAND_DIED, ended=True))

    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            for update in pickle.load(from_command):
                tasks.put(partial(page.take, update))
    tasks.put(report_death)


def _draw_until_the_end(server: Any, page: Page, tasks: SimpleQueue[Task]) -> None:
    before = time.monotonic()
    while not page.status.ended:
        now = time.monotonic()
        for _ in range(tasks.qsize()):
            tasks.get()()
        if server.get_clients():  # a clip waits for its audience
            page.draw(now - before)
        before = now
        time.sleep(max(_MIN_PAUSE_SECONDS, now + FRAME_SECONDS - time.monotonic()))
    server.flush()
    time.sleep(_DELIVERY_SECONDS)

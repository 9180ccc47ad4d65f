"""Serve the page until the command ends. This is the viewer's own process; see `messages`."""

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
from .messages import (
    FAREWELL_SECONDS,
    FRAME_SECONDS,
    BrowserArriving,
    BrowserConnected,
    Serving,
    Setup,
)

if TYPE_CHECKING:
    from .listener import Listener
    from .page import Page

_MIN_PAUSE_SECONDS = 0.002  # between drawings, so that viser's threads get their turn
_DELIVERY_SECONDS = 0.3  # for viser's thread to send the ending
_COMMAND_DIED = (
    "The command ended without a word, as when it is killed. "
    "This page cannot tell what the robot is doing now."
)

Task = Callable[[], None]


def main() -> None:
    """Take the command's messages from standard input, and answer on standard output."""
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
        from .floor import sink_findings
        from .listener import HOST, Listener
        from .page import Page
        from .surfaces import robot_surfaces
    surfaces = robot_surfaces(setup.robot)
    verdict = ""
    if setup.review is not None:
        review = setup.review.with_sinks(sink_findings(setup.robot, surfaces, setup.review.motion))
        setup = replace(setup, review=review)
        verdict = review.verdict
    # The page is touched by this thread alone. Other threads hand it their work as tasks.
    tasks: SimpleQueue[Task] = SimpleQueue()
    report_a_visit = partial(tasks.put, partial(answer, BrowserArriving()))
    listener = Listener(setup.port, setup.key, report_a_visit)
    server = listener.server
    page = Page(server, setup, surfaces, tasks.put, answer)
    page.draw(0.0)
    threading.Thread(target=_receive, args=(from_command, page, tasks), daemon=True).start()
    answer(Serving(f"http://{HOST}:{server.get_port()}", page.problems, verdict))
    server.on_client_connect(lambda _: answer(BrowserConnected()))
    _draw_until_the_end(server, page, tasks)
    _deliver_the_ending(listener, page)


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
        if server.get_clients():  # a clip plays only while a browser is connected
            page.draw(now - before)
        before = now
        time.sleep(max(_MIN_PAUSE_SECONDS, now + FRAME_SECONDS - time.monotonic()))


def _deliver_the_ending(listener: Listener, page: Page) -> None:
    page.draw(0.0)  # a browser that is still loading is no client yet, but will be sent this
    deadline = time.monotonic() + FAREWELL_SECONDS
    while listener.is_page_loading and time.monotonic() < deadline:
        time.sleep(FRAME_SECONDS)
    listener.server.flush()
    time.sleep(_DELIVERY_SECONDS)

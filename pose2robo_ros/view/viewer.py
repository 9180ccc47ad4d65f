"""A robot in a browser, on loopback.

The page is served by a process of its own. Whoever drives a robot so shares no interpreter lock
with it, and carries on if it hangs or dies.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Array
from ..model.errors import InputError, Pose2RoboError, warn
from ..model.robot.limits import Limits, robot_limits
from ..model.robot.model import Robot
from .messages import FRAME_SECONDS, CommandedPose, MeasuredPose, RunStatus, Serving, Setup, Update

if TYPE_CHECKING:
    from .review import Review

DEFAULT_PORT = 8780
_BROWSER_SECONDS = 20.0  # that a run waits for its page to be opened
_FAREWELL_SECONDS = 3.0  # that the page may take to show the ending, before it is killed
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.server import main; main()"
_PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)


class Viewer:
    """Serves from construction until `close`, at `url`; a taken port gives way to a free one.

    With a `review` the page plays that clip. Without, it shows a run: what the `show` methods were
    last given. They return at once, and never raise because of the page.
    A mesh that cannot be read is warned of.
    """

    def __init__(
        self,
        robot: Robot,
        *,
        port: int = DEFAULT_PORT,
        limits: Limits | None = None,
        review: Review | None = None,
    ) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"port {port} does not exist; choose one up to 65535, or 0 for any")
        self._shows_a_run = review is None
        self._status = RunStatus()
        self._unsent: dict[object, Update] = {}
        self._unsent_lock = threading.Lock()  # never held across input or output
        self._closing = threading.Event()
        self._browser_came = threading.Event()
        self._process_ended = threading.Event()
        self._threads: list[threading.Thread] = []
        # A session of its own: Ctrl-C is for the parent, and the page shows the robot braking.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._to_page = self._process.stdin
        self._from_page = self._process.stdout
        try:
            serving = self._start(Setup(robot, limits or robot_limits(robot), review, port))
            _warn_of_meshes(serving.problems)
        except BaseException:
            self.close()
            raise
        self.url = serving.url
        for work in (self._forward_updates, self._listen_to_page):
            self._threads.append(threading.Thread(target=work, name="viewer", daemon=True))
            self._threads[-1].start()

    def show(
        self, joint_names: Sequence[str], positions: ArrayLike, root: ArrayLike | None = None
    ) -> None:
        """The commanded pose, in rad or m; root: x, y, z, qx, qy, qz, qw.

        Joints left out keep their values; unknown names and NaN are ignored.
        """
        names = tuple(joint_names)
        root_copy = None if root is None else _copied(root)
        self._queue(("commanded", names), CommandedPose(names, _copied(positions), root_copy))

    def show_measured(
        self, joint_names: Sequence[str], positions: ArrayLike, expected: ArrayLike | None = None
    ) -> None:
        """As `show`, for a second robot beside the first.

        expected: what these joints had been told at the instant of the measurement. Without it the
        page compares with the latest command, and so counts the time in transit as an error.
        """
        names = tuple(joint_names)
        expected_copy = None if expected is None else _copied(expected)
        self._queue(("measured", names), MeasuredPose(names, _copied(positions), expected_copy))

    def show_status(
        self,
        state: str,
        *,
        fault: str = "",
        warning: str = "",
        note: str = "",
        frame: float | None = None,
        progress: float | None = None,
        tracking_error: float | None = None,
        speed_scaling: float | None = None,
        **_other_diagnostics: object,
    ) -> None:
        """See `RunStatus`. A figure that is left out keeps its last value, so an ending has it."""
        last = self._status
        self._status = RunStatus(
            state,
            fault,
            warning,
            note,
            frame=last.frame if frame is None else frame,
            progress=last.progress if progress is None else progress,
            tracking_error=last.tracking_error if tracking_error is None else tracking_error,
            speed_scaling=speed_scaling,
        )
        self._queue("status", self._status)

    def open_browser(self) -> bool:
        """Open the page, if a person is at this terminal and has a desktop to show it on."""
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if not (desktop and sys.stdout.isatty()):
            return False
        # Some browsers keep the caller waiting until they are closed.
        threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()
        return True

    def wait_for_page(
        self, wait_until: Callable[[Callable[[], bool], float], object], say: Callable[[str], None]
    ) -> None:
        """Open the page, and give a person time to get there before anything moves.

        wait_until(condition, seconds) is the caller's own way to wait, which heeds its signals.
        """
        self.open_browser()
        say(f"watch at {self.url}")
        say(f"starting when the page is open, or in {_BROWSER_SECONDS:g} s")
        wait_until(
            lambda: self._browser_came.is_set() or self._process_ended.is_set(), _BROWSER_SECONDS
        )

    def wait(self) -> None:
        """Serve until `close` or an interrupt. Raises Pose2RoboError if the page's process dies."""
        while not self._process_ended.wait(0.5):  # on Windows an endless wait is deaf to Ctrl-C
            pass
        if not self._closing.is_set():
            raise Pose2RoboError("the viewer's process ended by itself; start it again")

    def close(self) -> None:
        """Leave the last status on the page as the ending, and stop serving."""
        self._queue("status", replace(self._status, ended=True))
        self._closing.set()
        try:
            if self._browser_came.is_set():
                self._process_ended.wait(_FAREWELL_SECONDS)
        finally:
            self._process.kill()
            self._process.wait()
        for thread in self._threads:
            thread.join()
        for pipe in (self._to_page, self._from_page):
            with suppress(OSError):
                pipe.close()

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.show_status("stopped", note="Stopped by Ctrl-C.")
        elif isinstance(error, Exception) and not self._status.fault:
            self.show_status("failed", fault=str(error) or type(error).__name__)
        self.close()

    def _start(self, setup: Setup) -> Serving:
        try:
            self._send(setup)
            answer = pickle.load(self._from_page)
        except _PIPE_ERRORS as error:
            raise Pose2RoboError(
                "the viewer's process ended while starting; see its message above"
            ) from error
        if isinstance(answer, Pose2RoboError):
            raise answer
        assert isinstance(answer, Serving)
        return answer

    def _queue(self, subject: object, update: Update) -> None:
        """Only the newest update on each subject is kept, so a slow page makes no backlog."""
        with self._unsent_lock:
            self._unsent.pop(subject, None)  # the newest goes last, and wins
            self._unsent[subject] = update

    def _send(self, message: Setup | list[Update]) -> None:
        pickle.dump(message, self._to_page)
        self._to_page.flush()

    def _forward_updates(self) -> None:
        closing = False
        with suppress(OSError):
            while not closing:
                closing = self._closing.wait(FRAME_SECONDS)
                with self._unsent_lock:
                    updates = list(self._unsent.values())
                    self._unsent.clear()
                if updates:
                    self._send(updates)

    def _listen_to_page(self) -> None:
        with suppress(*_PIPE_ERRORS):
            while True:
                pickle.load(self._from_page)  # always a BrowserConnected
                self._browser_came.set()
        self._process_ended.set()
        if self._shows_a_run and not self._closing.is_set():
            warn(f"the page at {self.url} has died; the run goes on without it")


def _copied(values: ArrayLike) -> Array:
    return np.array(values, dtype=float).ravel()


def _warn_of_meshes(problems: list[str]) -> None:
    if len(problems) > 1:
        warn(f"{problems[0]} (the page lists {len(problems) - 1} more)")
    elif problems:
        warn(problems[0])

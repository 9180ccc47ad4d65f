"""Show a robot in a browser, on loopback.

The page is served by a process of its own. Whoever drives a robot so shares no interpreter lock
with it, and carries on if it hangs or dies.
"""

from __future__ import annotations

import pickle
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..formats.base.options import File
from ..formats.description.urdf import load_urdf
from ..model.arrays import Array
from ..model.errors import InputError, Pose2RoboError, warn
from ..model.robot.limits import Limits, robot_limits
from ..model.robot.model import Robot
from .browser import has_desktop, open_address, write_redirect
from .messages import (
    FAREWELL_SECONDS,
    FRAME_SECONDS,
    OPERATOR_PATH,
    Action,
    BrowserConnected,
    CommandedPose,
    MeasuredPose,
    OperatorRequest,
    RunStatus,
    Serving,
    Setup,
    Update,
)

if TYPE_CHECKING:
    from ..control.player.show_control import ShowControl
    from .review import Review

DEFAULT_PORT = 8780
_BROWSER_SECONDS = 20.0  # that a run waits for its page to be opened
_EXIT_SECONDS = FAREWELL_SECONDS + 2.0  # after which the page's process is killed
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.server import main; main()"
_PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)


class Viewer:
    """Serves a page from construction until `close`.

    The `show` methods return at once, and never raise because of the page.

    Args:
        robot: What to draw. A mesh that cannot be read is warned of.
        port: If it is 0 or taken, any free port is used.
        limits: In place of the URDF's.
        review: A clip to play. Without one, the page shows what the `show` methods are given.
        obstacles: A URDF of fixed shapes, in the frame of the robot's root link.
        control: A player that the page operates, and whose cues it shows.

    Attributes:
        url: Where any user of this machine can watch.
        operator_url: The secret address of the page with the buttons of `control`, or None.
        verdict: The review's, with what the page found under the floor.

    Raises:
        Pose2RoboError: If the page cannot be served.
    """

    def __init__(
        self,
        robot: Robot,
        *,
        port: int = DEFAULT_PORT,
        limits: Limits | None = None,
        review: Review | None = None,
        obstacles: File | None = None,
        control: ShowControl | None = None,
    ) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"port {port} does not exist; choose one up to 65535, or 0 for any")
        setup = Setup(
            robot,
            limits or robot_limits(robot),
            review,
            port,
            obstacles=None if obstacles is None else load_urdf(obstacles),
            cues=None if control is None else control.keys,
            key=secrets.token_urlsafe(16),
        )
        self._shows_a_run = review is None
        self._control = control
        self._stop_note = ""
        self._redirect: Path | None = None
        self._status = RunStatus()
        self._unsent: dict[object, Update] = {}
        self._unsent_lock = threading.Lock()  # never held across input or output
        self._closing = threading.Event()
        self._was_visited = False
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
            serving = self._start(setup)
            _warn_of_meshes(serving.problems)
        except BaseException:
            self.close()
            raise
        self.url = serving.url
        self.operator_url = None if control is None else f"{self.url}{OPERATOR_PATH}{setup.key}"
        self.verdict = serving.verdict
        for work in (self._forward_updates, self._listen_to_page):
            self._threads.append(threading.Thread(target=work, name="viewer", daemon=True))
            self._threads[-1].start()

    def show(
        self, joint_names: Sequence[str], positions: ArrayLike, root: ArrayLike | None = None
    ) -> None:
        """Show the commanded pose, in rad or m; root: x, y, z, qx, qy, qz, qw.

        Joints left out keep their values; unknown names and NaN are ignored.
        """
        names = tuple(joint_names)
        root_copy = None if root is None else _copied(root)
        self._queue(("commanded", names), CommandedPose(names, _copied(positions), root_copy))

    def show_measured(
        self, joint_names: Sequence[str], positions: ArrayLike, expected: ArrayLike | None = None
    ) -> None:
        """Show the measured pose, as a second robot beside the first.

        Args:
            expected: What these joints had been told at the instant of the measurement. Without it
                the page compares with the latest command, and so counts the latency as an error.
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
        """Show a `RunStatus`. A figure that is left out keeps its value, so an ending has it."""
        last = self._status
        if fault and last.fault:  # the robot may back off, but the fault stays where it was
            frame = progress = None
        self._status = RunStatus(
            state,
            fault,
            warning,
            note or self._stop_note,
            frame=last.frame if frame is None else frame,
            progress=last.progress if progress is None else progress,
            tracking_error=last.tracking_error if tracking_error is None else tracking_error,
            speed_scaling=speed_scaling,
        )
        self._queue("status", self._status)

    def open_browser(self) -> None:
        """Open the page, if a person is at this terminal and has a desktop to show it on."""
        if not has_desktop():
            return
        address = self.url
        if self.operator_url is not None:
            with suppress(OSError):  # the page then only watches
                self._redirect = write_redirect(self.operator_url)
                address = self._redirect.as_uri()
        open_address(address)

    def wait_for_page(
        self, wait_until: Callable[[Callable[[], bool], float], object], say: Callable[[str], None]
    ) -> None:
        """Open the page, and give a person time to get there before anything moves.

        wait_until(condition, seconds) is the caller's own way to wait, which heeds its signals.
        """
        self.open_browser()
        if self.operator_url is not None:
            with suppress(OSError, ValueError):  # not with `say`, which the whole network can hear
                print(f"operate it at {self.operator_url} (keep this to yourself)", flush=True)
        say(f"watch at {self.url}")
        say(f"starting when the page is open, or in {_BROWSER_SECONDS:g} s")
        wait_until(
            lambda: self._browser_came.is_set() or self._process_ended.is_set(), _BROWSER_SECONDS
        )

    def wait(self) -> None:
        """Serve until `close` or an interrupt. Raises Pose2RoboError if the page's process dies."""
        # On Windows, Ctrl-C cannot interrupt an endless wait.
        while not self._process_ended.wait(0.5):
            pass
        if not self._closing.is_set():
            raise Pose2RoboError("the viewer's process ended by itself; start it again")

    def close(self) -> None:
        """Leave the last status on the page as the ending, and stop serving."""
        self._queue("status", replace(self._status, ended=True))
        self._closing.set()
        try:
            if self._was_visited:
                self._process_ended.wait(_EXIT_SECONDS)
        finally:
            self._remove_redirect()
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
        """Keep only the newest update on each subject, so that a slow page makes no backlog."""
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
                if self._control is not None and self._control.keys:
                    self._queue("show", self._control.status)
                with self._unsent_lock:
                    updates = list(self._unsent.values())
                    self._unsent.clear()
                if updates:
                    self._send(updates)

    def _listen_to_page(self) -> None:
        with suppress(*_PIPE_ERRORS):
            while True:
                answer = pickle.load(self._from_page)
                self._was_visited = True
                if isinstance(answer, OperatorRequest):
                    self._obey(answer)
                elif isinstance(answer, BrowserConnected):
                    self._browser_came.set()
        self._process_ended.set()
        if self._shows_a_run and not self._closing.is_set():
            warn(f"the page at {self.url} has died; the run goes on without it")

    def _obey(self, request: OperatorRequest) -> None:
        assert self._control is not None
        controls = self._control.controls
        if request.action is Action.STOP:
            self._stop_note = "Stopped from the page."
            controls.stop()
        elif request.action is Action.PAUSE:
            controls.pause()
        elif request.action is Action.RESUME:
            controls.play()
        else:
            self._control.try_cue(request.clip)

    def _remove_redirect(self) -> None:
        if self._redirect is not None:
            self._redirect.unlink(missing_ok=True)


def _copied(values: ArrayLike) -> Array:
    return np.array(values, dtype=float).ravel()


def _warn_of_meshes(problems: list[str]) -> None:
    if len(problems) > 1:
        warn(f"{problems[0]} (the page lists {len(problems) - 1} more)")
    elif problems:
        warn(problems[0])

"""The process behind a `Connection`: a `Performer` that takes its orders from a pipe."""

from __future__ import annotations

import os
import pickle
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from typing import IO, TYPE_CHECKING, Any

from ..control.drive.controls import RequestedState
from ..control.player.cues import Cue, CueOutcome
from ..control.player.show_control import ShowStatus
from ..control.player.states import PlayerState
from ..formats.base.options import File
from ..model.errors import InputError, Pose2RoboError, Pose2RoboWarning
from ..model.motion import Motion
from .node_arguments import ConnectedRobot
from .node_process import PIPE_ERRORS

if TYPE_CHECKING:
    from ..nodes.performance import Performance

_POLL_SECONDS = 0.1  # between two checks that the caller is still alive


class _Run:
    """A performance, with futures for what a caller may wait for."""

    def __init__(self, number: int, performance: Performance) -> None:
        self.number = number
        self.performance = performance
        self.control = performance.control
        self.ended: Future[str] | None = None
        self.cues: dict[int, Cue] = {}
        self._waiters: dict[Future[None], Callable[[], bool]] = {}
        self._lock = threading.Lock()
        performance.on_tick.append(self._wake_waiters)

    @property
    def is_under_way(self) -> bool:
        return self.ended is not None and not self.ended.done()

    def when(self, condition: Callable[[], bool]) -> Future[None]:
        """Return a future that is done at the first tick with this condition, or at the end."""
        assert self.ended is not None
        future: Future[None] = Future()
        with self._lock:
            self._waiters[future] = condition
        self.ended.add_done_callback(self._wake_waiters)
        return future

    def _wake_waiters(self, _: object) -> None:
        with self._lock:
            for future, condition in list(self._waiters.items()):
                if not self.is_under_way or condition():
                    del self._waiters[future]
                    future.set_result(None)


class NodeServer:
    """What a `Connection` can call. No method blocks: one that takes time returns a future.

    Runs and cues are known by their numbers. Only the latest run is kept.
    """

    def __init__(self, robot: ConnectedRobot) -> None:
        self.is_closing = threading.Event()
        self._robot = robot
        self._numbers = count()
        self._run: _Run | None = None
        self._worker = ThreadPoolExecutor(1, "performance")
        self._starting = threading.Lock()

    def prepare(
        self, folder: str, source: File | Motion, is_show: bool, options: dict[str, Any]
    ) -> Future[tuple[int, list[str]]]:
        """Load and check a clip or a show. Gives the run's number, and the clips to cue."""
        if self._run is not None and self._run.is_under_way:
            raise InputError("the robot is still playing; `wait()` for that run, or `stop()` it")
        number = next(self._numbers)

        def work() -> tuple[int, list[str]]:
            os.chdir(folder)
            self._run = _Run(number, self._robot.prepare(source, is_show, options))
            return number, list(self._run.control.keys)

        self._run = None
        return self._worker.submit(work)

    def start(self, number: int) -> Future[str]:
        """Begin a prepared run. Gives its last state, or its fault, once it has ended."""
        run = self._latest(number)
        with self._starting:
            if run is None or self.is_closing.is_set():
                raise InputError("another run was prepared meanwhile, or the connection was closed")
            run.ended = self._worker.submit(self._robot.perform, run.performance)
        return run.ended

    def found_robot(self, number: int) -> Future[None] | None:
        """Wait for a run's first tick."""
        run = self._latest(number)
        return run.when(lambda: True) if run and run.is_under_way else None

    def pause(self, number: int) -> Future[None] | None:
        """Brake a run. Waits until the robot is still, or is asked to go on."""
        run = self._latest(number)
        if run is None or not run.is_under_way:
            return None
        control = run.control
        control.controls.pause()
        return run.when(
            lambda: (
                control.status.state in (PlayerState.PAUSED, PlayerState.FAILED)
                or control.controls.requested is RequestedState.PLAY
            )
        )

    def resume(self, number: int) -> None:
        """Let a paused run go on."""
        if run := self._latest(number):
            run.control.controls.play()

    def stop(self, number: int) -> None:
        """Brake a run and end it."""
        if run := self._latest(number):
            run.control.controls.stop()

    def status(self, number: int) -> ShowStatus:
        """Return a run's status."""
        run = self._latest(number)
        return ShowStatus() if run is None else run.control.status

    def cue(self, number: int, name: str) -> int:
        """Cue a clip of a show, and return the cue's number."""
        run = self._latest(number)
        if run is None or not run.is_under_way:
            raise InputError("this show has ended; start it again")
        cue_number = next(self._numbers)
        run.cues[cue_number] = run.control.cue(name)
        return cue_number

    def cue_outcome(self, number: int, cue_number: int) -> Future[CueOutcome]:
        """Wait for a cue's end. Call it once for each cue."""
        run = self._latest(number)
        assert run is not None
        ended = run.cues[cue_number].ended
        ended.add_done_callback(lambda _: run.cues.pop(cue_number))
        return ended

    def cancel(self, number: int, cue_number: int) -> None:
        """Take a cue back."""
        if (run := self._latest(number)) and (cue := run.cues.get(cue_number)):
            run.control.cues.cancel(cue)

    def close(self) -> None:
        """Have the process end. Nothing starts afterwards."""
        with self._starting:
            self.is_closing.set()

    def come_to_rest(self) -> None:
        """Close, brake the robot, and block until it is at rest and the caller has been told."""
        self.close()
        if self._run is not None and self._run.ended is not None:
            self._run.control.controls.stop()
            wait([self._worker.submit(lambda: None)])

    def _latest(self, number: int) -> _Run | None:
        return self._run if self._run is not None and self._run.number == number else None


class _Replies:
    """The pipe to the caller. Nothing that goes wrong with it may stop the node."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()

    def send(self, number: int | None, error: BaseException | None, result: object) -> None:
        if error is not None and not isinstance(error, Pose2RoboError):
            error = RuntimeError("".join(traceback.format_exception(error)))
        reply = pickle.dumps((number, error, result))
        with self._lock, suppress(OSError):
            self._pipe.write(reply)
            self._pipe.flush()

    def send_when_done(self, number: int, future: Future[Any]) -> None:
        error = future.exception()
        self.send(number, error, None if error else future.result())

    def send_warning(self, message: Warning | str, *_: object, **__: object) -> None:
        self.send(None, None, str(message))


def main() -> None:
    """Serve one connection, until it is closed or its process has gone."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = _Replies(os.fdopen(os.dup(1), "wb"))
    # The pipes are ours alone: nothing else here, nor Blender, may read or write them.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("always", Pose2RoboWarning)
    warnings.showwarning = replies.send_warning
    caller = os.getppid()
    number, _, arguments = pickle.load(requests)
    with ExitStack() as stack:
        try:
            robot = stack.enter_context(ConnectedRobot.open(*arguments))
        except Exception as error:
            replies.send(number, error, None)
            return
        replies.send(number, None, robot.description)
        server = NodeServer(robot)
        threading.Thread(target=_serve, args=(server, requests, replies), daemon=True).start()
        # A child that the caller has forked keeps the pipe open after the caller's death.
        while not server.is_closing.wait(_POLL_SECONDS):
            if robot.is_interrupted or os.getppid() != caller:
                break
        server.come_to_rest()
    os._exit(0)  # without waiting for a clip that is still being prepared


def _serve(server: NodeServer, requests: IO[bytes], replies: _Replies) -> None:
    try:
        while True:
            number, method, arguments = pickle.load(requests)
            try:
                result = getattr(server, method)(*arguments)
            except Exception as error:
                replies.send(number, error, None)
                continue
            if isinstance(result, Future):
                result.add_done_callback(partial(replies.send_when_done, number))
            else:
                replies.send(number, None, result)
    except PIPE_ERRORS:
        pass
    finally:
        server.close()

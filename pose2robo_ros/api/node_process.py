"""Start the node of a `Connection` as a process of its own, and call it through a pipe.

In the caller's process the node could not be relied on to brake. The signal handler of
`rclpy.init` shuts down every ROS context of its process, a busy thread holds the interpreter's
lock, and a killed script runs no code at all. This way the node notices that the pipe has closed.

A request is a pickled (number, method, arguments), and a reply is (number, error, result). A reply
whose number is None carries a warning.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import count
from typing import Any

from ..model.errors import InputError, Pose2RoboError, SafetyError, warn

PIPE_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
_START = (
    f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.node_server import main; main()"
)
_MAX_WARNINGS = 100  # that are kept until the caller's next call
_WAKE_SECONDS = 0.1  # a wait with no timeout may not be interrupted by Ctrl-C


class NodeProcess:
    """The caller's end of the pipe. Any thread may use it."""

    def __init__(self) -> None:
        self._numbers = count()
        self._pending: dict[int, Future[Any]] = {}
        self._warnings: deque[str] = deque(maxlen=_MAX_WARNINGS)
        self._lock = threading.Lock()
        self._is_open = True
        # A session of its own: Ctrl-C and Ctrl-Z are for the caller.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._reader = threading.Thread(target=self._read_replies, name="pose2robo", daemon=True)
        self._reader.start()

    def submit(self, method: str, *arguments: object) -> Future[Any]:
        """Call a method of `NodeServer`, without waiting for it. Raises InputError once closed."""
        number = next(self._numbers)
        try:
            request = pickle.dumps((number, method, arguments))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(f"an argument is not plain data ({error}); leave it out") from None
        future: Future[Any] = Future()
        with self._lock:
            if not self._is_open:
                raise InputError("the connection is closed; `connect` again")
            self._pending[number] = future
            with suppress(OSError):  # the reader fails the future
                self._requests.write(request)
                self._requests.flush()
        return future

    def call(self, method: str, *arguments: object) -> Any:
        """Call a method of `NodeServer`, and return its result or raise its error."""
        return self.result(self.submit(method, *arguments))

    def result(self, future: Future[Any], timeout: float | None = None) -> Any:
        """Wait for a call, and issue the node's warnings on this thread. Raises TimeoutError."""
        if timeout is not None and not wait([future], timeout).done:
            raise TimeoutError(f"it has not ended after {timeout:g} s")
        while not future.done():
            wait([future], _WAKE_SECONDS)
        while self._warnings:
            warn(self._warnings.popleft())
        return future.result()

    def close(self) -> None:
        """Have the node brake the robot and end, and wait for that. It goes on if interrupted."""
        with suppress(InputError):
            self.submit("close")
        with self._lock, suppress(OSError):
            self._is_open = False
            self._requests.close()
        self._process.wait()
        self._reader.join()
        self._replies.close()

    def kill(self) -> None:
        """End the node at once. Only for one that has not moved a robot."""
        self._process.kill()
        self.close()

    def _read_replies(self) -> None:
        with suppress(*PIPE_ERRORS):
            while True:
                number, error, result = pickle.load(self._replies)
                if number is None:
                    self._warnings.append(result)
                elif error is not None:
                    self._pending.pop(number).set_exception(error)
                else:
                    self._pending.pop(number).set_result(result)
        with self._lock:
            lost = self._loss()
            self._is_open = False
        for future in self._pending.values():
            future.set_exception(lost)

    def _loss(self) -> Pose2RoboError:
        if not self._is_open:
            return InputError("the connection was closed")
        return SafetyError(
            "the node's process has ended; a robot in motion comes to rest within `horizon=` "
            "seconds. Look at it, and `connect` again"
        )

"""A node's messages. Each line goes to ROS's logging, and so to `/rosout` and the log files.

A command also prints its lines as they are, in place of ROS's own console output.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..model.errors import Pose2RoboError, Pose2RoboWarning, as_flags

_ERROR = "error: "
_WARNING = "warning: "


@dataclass(frozen=True)
class _Log:
    logger: Any
    is_command: bool


_logs: list[_Log] = []  # of the nodes in this process; the newest one is used


def say(line: str, problem: bool = False) -> None:
    """Log a line, at the level of info or, for a `problem`, of a warning.

    A line that begins with "error: " is logged as an error. In a command it is printed at once,
    unless `--log-level` hides it. A closed terminal is no error, since a robot may need braking.
    """
    log = _logs[-1] if _logs else None
    line = worded(line)
    if log is None or (_to_ros(log.logger, line, problem) and log.is_command):
        with suppress(OSError, ValueError):
            # In one write, so that the lines of two threads do not run together.
            print(f"{line}\n", end="", file=sys.stderr if problem else sys.stdout, flush=True)


def worded(message: str) -> str:
    """Return a message as this process's user reads it: in a command, arguments become flags."""
    return as_flags(message) if not _logs or _logs[-1].is_command else message


def log_error(error: Pose2RoboError) -> None:
    """Log an error that is about to be raised to the user. It is not printed here."""
    if _logs:
        _to_ros(_logs[-1].logger, _ERROR + worded(str(error)), problem=True)


@contextmanager
def logging_through(logger: Any, is_command: bool) -> Iterator[None]:
    """Send `say`, our warnings and the error that ends the block to a node's logger."""
    log = _Log(logger, is_command)
    show_as_before = warnings.showwarning

    def show_warning(message: Any, category: Any, *place: Any, **more: Any) -> None:
        if issubclass(category, Pose2RoboWarning) and log is _logs[-1]:
            _to_ros(logger, worded(str(message)), problem=True)
        with suppress(OSError, ValueError):
            show_as_before(message, category, *place, **more)

    _logs.append(log)
    warnings.showwarning = show_warning
    try:
        yield
    except Pose2RoboError as error:
        log_error(error)
        raise
    finally:
        warnings.showwarning = show_as_before
        _logs.remove(log)


def _to_ros(logger: Any, line: str, problem: bool) -> bool:
    """Log a line, and return whether its level is enabled.

    rclpy wants a call of its own for each level.
    """
    if line.startswith(_ERROR):
        return bool(logger.error(line.removeprefix(_ERROR)))
    if problem:
        return bool(logger.warning(line.removeprefix(_WARNING)))
    return bool(logger.info(line))

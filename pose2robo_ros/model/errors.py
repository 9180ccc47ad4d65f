"""The errors and warnings that we raise, and helpers for writing their messages.

The library's messages name Python arguments, in backticks and with an equals sign: `fps=`, or
`degrees=True` with a value. The command line passes them through `as_flags` as it prints them.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_ARGUMENT = re.compile(r"`([a-z][a-z0-9_]*)=([^`\n]*)`")
# The arguments whose flag is not their own name with dashes.
_FLAGS = {"robot": "--urdf", "output": "-o", "start_pose": "--no-feedback --start"}


class Pose2RoboError(Exception):
    """The base class of the package's errors. The message says where, and what to do."""

    exit_status = 2


class InputError(Pose2RoboError):
    """A file, an option or an argument is wrong."""


class MissingDependencyError(Pose2RoboError):
    """An optional package is not installed."""


class SafetyError(Pose2RoboError):
    """The motion or the robot failed a check."""

    exit_status = 1


class Pose2RoboWarning(UserWarning):
    """A warning that the result is usable, but that a person should look at it."""


def warn(message: str) -> None:
    """Issue a `Pose2RoboWarning`. A result that may be wrong is refused instead."""
    warnings.warn(message, Pose2RoboWarning, stacklevel=2)


def flag(argument: str) -> str:
    """Return the command line's name for a Python argument: `--limit-scale` for `limit_scale`."""
    return _FLAGS.get(argument, "--" + argument.replace("_", "-"))


def as_flags(message: str) -> str:
    """Rewrite the arguments that a message names as the command line's flags.

    `fps=` becomes --fps, `degrees=True` --degrees, `floor=False` --no-floor, and both
    `skip="torque"` and `skip=["torque"]` become --skip torque. `xacro={"a": "b"}` becomes
    --xacro a:=b.
    """
    return _ARGUMENT.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    argument, value = match.groups()
    if value == "False":
        return flag(f"no_{argument}")
    if value in ("", "True"):
        return flag(argument)
    words = re.sub(r'[][{}"\s]', "", value.replace('": ', '":='))
    return f"{flag(argument)} {words}"


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote the first few names."""
    quoted = [f'"{name}"' for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + more


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return the end of a "no such name" message: the nearest valid name, or the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in valid}
    close = get_close_matches(name.casefold()[:200], by_folded, n=1)
    if close:
        return f'did you mean "{by_folded[close[0]]}"?'
    return f"choose from {listing(by_folded.values())}"


@contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Wrap late imports, so that a missing package says which pip extra brings it."""
    try:
        yield
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs {error.name or 'a package'}, which cannot be imported ({error}); "
            f'in the pose2robo_ros source folder, run: pip install ".[{extra}]" '
            "(with a ROS installation, see docs/launch.md)"
        ) from error

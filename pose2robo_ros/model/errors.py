"""What can go wrong, and the words to say it with."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Pose2RoboError(Exception):
    """Base of every error that we raise. The message names the place and the cure."""

    exit_status = 2


class InputError(Pose2RoboError):
    """A file, an option or an argument is wrong."""


class MissingDependencyError(Pose2RoboError):
    """An optional package is not installed."""


class SafetyError(Pose2RoboError):
    """The motion or the robot failed a check."""

    exit_status = 1


class Pose2RoboWarning(UserWarning):
    """The result stands, but a person should look at it."""


def warn(message: str) -> None:
    warnings.warn(message, Pose2RoboWarning, stacklevel=2)


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote the first few names."""
    quoted = [f'"{name}"' for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + more


def suggest(name: str, valid: Iterable[str]) -> str:
    """The tail of a "no such name" message: the nearest valid name, or else the choices."""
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

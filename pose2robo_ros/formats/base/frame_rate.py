"""The frame rate of a file that counts frames."""

from __future__ import annotations

from ...model.errors import InputError

# The frame rate that stands in for an unknown one. Such a motion is not `rate_is_known`.
NOMINAL_FPS = 30.0
_MIN_FPS = 1e-15
_MAX_FPS = 1e15


def checked_fps(fps: float, source: object) -> float:
    """Return the rate, or raise InputError if it is not a usable number."""
    if not _MIN_FPS < fps < _MAX_FPS:
        raise InputError(f"{source}: fps must be a number above 0, not {fps}")
    return fps

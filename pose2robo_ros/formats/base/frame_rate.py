"""The rate of a file that has frames and states no rate."""

from __future__ import annotations

from ...model.errors import warn

DEFAULT_FPS = 30.0


def assumed_fps(source: str, frames: int) -> float:
    """The default, which is always said, as a wrong rate plays a clip too fast or too slowly."""
    if frames > 1:
        warn(
            f"{source}: it states no frame rate, so {DEFAULT_FPS:g} fps is assumed; "
            "give its rate with --fps (Blender's default is 24)"
        )
    return DEFAULT_FPS

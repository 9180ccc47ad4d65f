"""Which frames a clip has: those that the user chose, or else all in which the rig moves."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.errors import warn
from . import movers

_ROUNDING = 1e-3  # frames: a key this near to a whole frame is on it


@dataclass(frozen=True)
class Span:
    """Frames of the timeline in which `mover` moves the rig."""

    first: float
    last: float
    mover: str


def time_stretch(scene: Any) -> float:
    """Compute how many frames of the timeline one frame of keys lasts."""
    return float(scene.render.frame_map_new / scene.render.frame_map_old)


def clip_frames(scene: Any, blocks: Sequence[Any], actions: Sequence[Any], choice: str) -> range:
    """Find the frames of the clip.

    `blocks` is all that moves the rig, and `actions` are the rig's own active actions.

    `choice` is "AUTO", "ACTION" or "TIMELINE". An action's manual range is a choice too.
    """
    moving = [span for block in blocks for span in _moving_spans(scene, block)]
    timeline = Span(scene.frame_start, scene.frame_end, "the timeline")
    keyed = [_stretched(scene, action.frame_range, action.name) for action in actions]
    manual = [span for span, action in zip(keyed, actions, strict=True) if action.use_frame_range]
    if choice == "TIMELINE":
        spans = [timeline]
        cure = "lengthen the timeline, or set Range to All Motion"
    elif choice == "ACTION":
        spans = keyed or [timeline]
        cure = "set Range to All Motion"
    elif manual:
        spans = manual
        cure = "widen or untick the action's Manual Frame Range"
    else:
        endless = [timeline] if any(map(_never_stops, blocks)) else []
        return _whole_frames([*keyed, *moving, *endless] or [timeline])
    frames = _whole_frames(spans)
    _warn_of_cut(frames, moving, cure)
    return frames


def _whole_frames(spans: Sequence[Span]) -> range:
    """Round a span outwards to whole frames, so that a key between frames is reached."""
    first = math.floor(min(span.first for span in spans) + _ROUNDING)
    last = math.ceil(max(span.last for span in spans) - _ROUNDING)
    return range(first, max(first, last) + 1)


def _stretched(scene: Any, key_frames: Sequence[float], mover: str) -> Span:
    first, last = (frame * time_stretch(scene) for frame in key_frames)
    return Span(first, last, mover)


def _moving_spans(scene: Any, block: Any) -> Iterator[Span]:
    for curve in movers.action_curves(block):
        if span := movers.changing_span(curve):
            yield _stretched(scene, _with_counted_cycles(curve, span), block.name)
    strips = movers.playing_strips(block)
    for strip in strips:
        if len(strips) > 1 or any(map(movers.changes, movers.strip_curves(strip))):
            yield _stretched(scene, (strip.frame_start, strip.frame_end), block.name)


def _with_counted_cycles(curve: Any, span: tuple[float, float]) -> tuple[float, float]:
    first, last = span
    if cycles := _counted_cycles(curve):
        frames = movers.keys_of(curve)[:, 0]
        period = float(frames[-1] - frames[0])
        if cycles.mode_before != "NONE":
            first -= period * cycles.cycles_before
        last += period * cycles.cycles_after
    return first, last


def _counted_cycles(curve: Any) -> Any:
    """Return the curve's only modifier if it repeats it a set number of times, or else None."""
    modifiers = [modifier for modifier in curve.modifiers if not modifier.mute]
    if len(modifiers) != 1 or modifiers[0].type != "CYCLES":
        return None
    return modifiers[0] if modifiers[0].mode_after != "NONE" and modifiers[0].cycles_after else None


def _never_stops(block: Any) -> bool:
    """Tell whether a block's motion has no end of its own, and so lasts as long as the timeline."""
    return movers.follows_the_clock(block) or any(
        movers.goes_on_beyond_keys(curve) and not _counted_cycles(curve)
        for curve in movers.action_curves(block)
    )


def _warn_of_cut(frames: range, moving: Sequence[Span], cure: str) -> None:
    cut = [
        span
        for span in moving
        if span.first < frames[0] - _ROUNDING or span.last > frames[-1] + _ROUNDING
    ]
    if cut:
        needed = _whole_frames(cut)
        warn(
            f'frames {frames[0]} to {frames[-1]} cut the motion: "{cut[0].mover}" moves the rig '
            f"from frame {needed[0]} to {needed[-1]}; to have it all, {cure}"
        )

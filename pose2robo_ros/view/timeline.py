"""Pictures of a clip from its start to its end, which show the playhead and take clicks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import numpy as np

from ..model.arrays import Array
from .controls import Later, when_used
from .markup import DIM, GRAPH_HEIGHT, Colour
from .playhead import Playhead

COLUMNS = 200  # of a picture
_HEADROOM = 1.15
_CLICK_STEP = 0.001  # of the clip


class Timeline:
    """Shows an SVG from `strip` or `bar_graph`. A click on it moves the playhead there.

    Args:
        on_click: Is called with the clip's seconds, in place of the usual move.
    """

    def __init__(
        self,
        gui: Any,
        picture: str,
        playhead: Playhead,
        later: Later,
        on_click: Callable[[float], None] | None = None,
    ) -> None:
        self._playhead = playhead
        gui.add_html(f'<div class="timeline">{picture}</div>')
        # HTML cannot send a click to viser, so the style sheet lays this slider over it.
        self._slider = gui.add_slider("Place in the clip", 0.0, 1.0, _CLICK_STEP, 0.0)
        go_to = on_click or playhead.stop_near
        when_used(self._slider.on_update, later, lambda place: go_to(place * playhead.duration))

    def draw(self) -> None:
        """Move the cursor to the playhead."""
        self._slider.value = self._playhead.time / (self._playhead.duration or 1.0)


def column_times(duration: float) -> Array:
    """Return the seconds at the middle of each of a picture's columns."""
    return np.asarray((np.arange(COLUMNS) + 0.5) * duration / COLUMNS)


def column_peaks(times: Array, values: Array, duration: float) -> Array:
    """Return the largest value in each of a picture's columns, so that no spike is lost."""
    peaks = np.interp(column_times(duration), times, values)
    columns = np.clip((times / (duration or 1.0) * COLUMNS).astype(int), 0, COLUMNS - 1)
    np.maximum.at(peaks, columns, values)
    return np.asarray(peaks)


def strip(label: str, layers: Iterable[tuple[Array, Colour]]) -> str:
    """Draw a low band. Each layer is a mask of the columns and a colour; the last is on top."""
    full = np.full(COLUMNS, float(GRAPH_HEIGHT))
    return _svg("strip", label, [_bars(chosen, full, colour) for chosen, colour in layers])


def bar_graph(
    label: str,
    peaks: Array,
    level: float,
    layers: Iterable[tuple[Array, Colour]],
    shaded: tuple[Array, Colour],
) -> str:
    """Draw a bar for each column.

    Args:
        label: What a screen reader calls the graph.
        peaks: The columns' values.
        level: The value of a dashed line.
        layers: Masks of the columns, each with the colour of its bars.
        shaded: A mask of the columns that are tinted from top to bottom, and the tint.
    """
    scale = GRAPH_HEIGHT / (_HEADROOM * max(peaks.max(), level))
    heights = np.maximum(peaks * scale, 1.0)
    is_shaded, tint = shaded
    shapes = [_bars(is_shaded, np.full(COLUMNS, float(GRAPH_HEIGHT)), tint, opacity=0.45)]
    shapes += [_bars(chosen, heights, colour) for chosen, colour in layers]
    line = f"M0 {GRAPH_HEIGHT - level * scale:.1f}H{COLUMNS}"
    shapes.append(f'<path d="{line}" stroke="rgb{DIM}" stroke-dasharray="2"/>')
    return _svg("graph", label, shapes)


def _bars(chosen: Array, heights: Array, colour: Colour, opacity: float = 1.0) -> str:
    bottom = GRAPH_HEIGHT
    bars = "".join(f"M{x} {bottom}v-{heights[x]:.1f}h1V{bottom}" for x in np.flatnonzero(chosen))
    return f'<path d="{bars}" fill="rgb{colour}" opacity="{opacity}"/>'


def _svg(kind: str, label: str, shapes: list[str]) -> str:
    return (
        f'<svg class="{kind}" role="img" aria-label="{escape(label)}" '
        f'viewBox="0 0 {COLUMNS} {GRAPH_HEIGHT}" preserveAspectRatio="none" '
        f'shape-rendering="crispEdges">{"".join(shapes)}</svg>'
    )

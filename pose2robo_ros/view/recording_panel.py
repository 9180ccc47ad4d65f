"""How far a recorded run is from its clip: over time, and at its worst."""

from __future__ import annotations

from typing import Any

import numpy as np

from .controls import Later, when_used
from .markup import BLUE, DIM, GREEN, RED, WHITE, block, coloured, mark, sentences
from .playhead import Playhead
from .recording import AlignedRun

_COLUMNS = 200  # each shows the largest difference in its time, so no spike is lost
_HEIGHT = 48  # pixels
_HEADROOM = 1.15


class RecordingPanel:
    def __init__(self, gui: Any, recording: AlignedRun, playhead: Playhead, later: Later) -> None:
        self._playhead = playhead
        self._duration = recording.clip.duration or 1.0
        self._graph = _graph(recording, self._duration)
        self._chart = gui.add_html("")
        caption = (
            f"Dashed: the tolerance, {recording.tolerance:g} rad. Grey: not measured. "
            f"{recording.timing}"
        )
        gui.add_html(sentences([caption]))
        worst = recording.worst()
        button = gui.add_button("Go to the largest difference")
        when_used(button.on_click, later, lambda _: playhead.stop_at(worst.time))

    def draw(self) -> None:
        here = self._playhead.time / self._duration
        cursor = mark(here, here, WHITE, least_pixels=2)
        self._chart.content = block(f'<div style="position:relative">{self._graph}{cursor}</div>')


def largest_difference(recording: AlignedRun) -> str:
    worst = recording.worst()
    size = abs(worst.value)
    text = f"Largest difference {size:.3g} {worst.unit}, at {worst.joint}, frame {worst.frame:.10g}"
    return block(coloured(text, RED if size > worst.limit else GREEN, "b"))


def _graph(recording: AlignedRun, duration: float) -> str:
    """An SVG of the largest difference of any joint, from the clip's start to its end."""
    times = recording.differences.times
    largest = recording.sizes.max(axis=1)
    middles = (np.arange(_COLUMNS) + 0.5) * duration / _COLUMNS
    peaks = np.interp(middles, times, largest)
    columns = np.clip((times / duration * _COLUMNS).astype(int), 0, _COLUMNS - 1)
    np.maximum.at(peaks, columns, largest)
    pixels_per_radian = _HEIGHT / (_HEADROOM * max(peaks.max(), recording.tolerance))
    heights = np.maximum(peaks * pixels_per_radian, 1.0)
    measured = recording.covers(middles)
    beyond = peaks > recording.tolerance
    heights[~measured] = _HEIGHT
    shapes = []
    for chosen, colour, opacity in (
        (measured & ~beyond, BLUE, 1.0),
        (measured & beyond, RED, 1.0),
        (~measured, DIM, 0.3),
    ):
        bars = "".join(
            f"M{x} {_HEIGHT}v-{heights[x]:.1f}h1V{_HEIGHT}" for x in np.flatnonzero(chosen)
        )
        shapes.append(f'<path d="{bars}" fill="rgb{colour}" opacity="{opacity}"/>')
    level = _HEIGHT - recording.tolerance * pixels_per_radian
    shapes.append(f'<path d="M0 {level:.1f}H{_COLUMNS}" stroke="rgb{DIM}" stroke-dasharray="2"/>')
    return (
        f'<svg role="img" aria-label="difference over time" viewBox="0 0 {_COLUMNS} {_HEIGHT}" '
        f'preserveAspectRatio="none" width="100%" height="{_HEIGHT}" '
        f'style="display:block;background:#1a1c20">{"".join(shapes)}</svg>'
    )

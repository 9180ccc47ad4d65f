"""The tab that shows how far a recorded run is from its clip, over time and at its worst."""

from __future__ import annotations

from typing import Any

from .controls import Later, when_used
from .markup import BLUE, DIM, GREEN, RED, TEXT, block, coloured, sentences
from .playhead import Playhead
from .readout import distance
from .recording import AlignedRun
from .timeline import Timeline, bar_graph, column_peaks, column_times


def add_recording_panel(
    gui: Any, recording: AlignedRun, playhead: Playhead, later: Later
) -> Timeline:
    """Add the graph of the largest difference of any joint. Returns it, to be drawn."""
    duration = recording.clip.duration
    peaks = column_peaks(recording.differences.times, recording.sizes.max(axis=1), duration)
    measured = recording.covers(column_times(duration))
    beyond = peaks > recording.tolerance
    layers = [(measured & ~beyond, BLUE), (measured & beyond, RED)]
    graph = bar_graph("difference over time", peaks, recording.tolerance, layers, (~measured, DIM))
    timeline = Timeline(gui, graph, playhead, later)
    caption = f"Dashed: the tolerance, {recording.tolerance:g} rad. Grey: not measured."
    gui.add_html(sentences([f"{caption} {recording.timing}"]))
    worst = recording.worst()
    button = gui.add_button("Go to the largest difference")
    when_used(button.on_click, later, lambda _: playhead.jump_to(worst))
    return timeline


def largest_difference(recording: AlignedRun) -> str:
    """Return the run's headline. It is green only if all of the clip was followed."""
    worst = recording.worst()
    size = abs(worst.value)
    where = f"at {worst.joint}, frame {worst.frame:.10g}"
    colour = TEXT if recording.missing() else GREEN
    if size > worst.limit:
        colour = RED
    return block(coloured(f"Largest difference {distance(size, worst.unit)}, {where}", colour, "b"))

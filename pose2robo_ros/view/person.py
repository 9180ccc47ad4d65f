"""The person whom a retargeted clip follows: a skeleton in the scene, and a tab of errors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.arrays import Array
from ..model.motion import Motion
from ..trajectory.curve.masks import runs
from .controls import Later, when_used
from .markup import AMBER, BLUE, DIM, RED, TEXT, VIOLET, WHITE, Colour, block, coloured, sentences
from .playhead import Playhead
from .timeline import Timeline, bar_graph, column_peaks

if TYPE_CHECKING:
    from ..authoring.retarget.report import FitReport

_NOTICEABLE_DEG = 15.0
_LOST_DEG = 45.0
_BONE_THICKNESS = 0.018  # of the robot's size
_LABEL_LIFT = 0.05  # of the robot's size
_GAMMA = 2.2
_GLITCH_STEPS = {"Previous": -1, "Next": 1}


class Skeleton:
    """The person as lines. A limb has the colour of the robot's error in it."""

    def __init__(
        self, scene: Any, path: str, person: FitReport, motion: Motion, size: float
    ) -> None:
        self._person = person
        self._times = motion.times - motion.times[0]
        limbs = person.skeleton(motion)
        self._lines = np.concatenate(list(limbs.values()), axis=1).astype(np.float32)
        self._limb_of_line = [limb for limb, lines in limbs.items() for _ in range(lines.shape[1])]
        self.node = scene.add_frame(path, show_axes=False)
        self._bones = scene.add_line_segments(
            f"{path}/bones", self._lines[0], self._colours(0), thickness=_BONE_THICKNESS * size
        )
        self._label = scene.add_label(f"{path}/label", "", anchor="bottom-center")
        self._label_lift = _LABEL_LIFT * size

    def draw(self, time: float) -> None:
        """Show the person at these seconds of the clip."""
        place = float(np.interp(time, self._times, np.arange(len(self._times))))
        before = self._lines[int(place)]
        after = self._lines[int(np.ceil(place))]
        lines = before + np.float32(place % 1) * (after - before)
        self._bones.points = lines
        self._draw_label(lines, round(place))
        self._bones.colors = self._colours(round(place))

    def _colours(self, row: int) -> Array:
        errors = self._person.errors
        colours = [
            _colour_of(errors[limb][row]) if limb in errors else DIM for limb in self._limb_of_line
        ]
        linear = 255 * (np.array(colours) / 255) ** _GAMMA  # as the browser takes a line's colours
        return np.asarray(linear.astype(np.uint8)[:, None].repeat(2, axis=1))

    def _draw_label(self, lines: Array, row: int) -> None:
        errors = self._person.errors
        limb = max(errors, key=lambda name: errors[name][row])
        self._label.text = "person"
        if errors[limb][row] > _NOTICEABLE_DEG:
            self._label.text = f"person; {limb} {errors[limb][row]:.0f}° off"
        points = lines.reshape(-1, 3)
        self._label.position = (*points[:, :2].mean(axis=0), points[:, 2].max() + self._label_lift)


class PersonPanel:
    """The robot's error over time, the bridged glitches, and buttons that lead to them."""

    def __init__(
        self, gui: Any, person: FitReport, motion: Motion, playhead: Playhead, later: Later
    ) -> None:
        self._person = person
        self._playhead = playhead
        self._frames = motion.frame_numbers
        self._glitch_rows = [glitch.start for glitch in runs(person.glitches)]
        self._timeline = Timeline(gui, _error_graph(person, motion), playhead, later)
        caption = f"The worst limb's angle to the person's. Dashed: {_NOTICEABLE_DEG:g} degrees."
        if count := len(self._glitch_rows):
            caption += f" Violet: {count} bridged {'glitch' if count == 1 else 'glitches'}."
        gui.add_html(sentences([caption]))
        worst = gui.add_button("Go to the worst frame")
        worst_frame = self._frames[person.score.worst_frame - 1]
        when_used(worst.on_click, later, lambda _: playhead.seek(worst_frame))
        if self._glitch_rows:
            steps = gui.add_button_group("Glitch", tuple(_GLITCH_STEPS))
            when_used(steps.on_click, later, lambda name: self._go_to_glitch(_GLITCH_STEPS[name]))
        self._now = gui.add_html("")

    def draw(self) -> None:
        """Show each limb's error at the playhead."""
        self._timeline.draw()
        row = self._playhead.row
        cells = [
            coloured(f"{limb} {errors[row]:.0f}°", _colour_of(errors[row]), "div")
            for limb, errors in self._person.errors.items()
        ]
        glitch = "a glitch is bridged here" if self._person.glitches[row] else ""
        cells.append(coloured(glitch, VIOLET, "div"))
        self._now.content = block("".join(cells), "display:grid;grid-template-columns:1fr 1fr")

    def _go_to_glitch(self, direction: int) -> None:
        rows = self._glitch_rows[::direction]
        ahead = [row for row in rows if (row - self._playhead.row) * direction > 0]
        self._playhead.seek(self._frames[(ahead or rows)[0]])


def fit_headline(person: FitReport, motion: Motion) -> str:
    """Say how far the robot is from the person at worst, and why the fit is poor if it is."""
    score = person.score
    frame = motion.frame_numbers[score.worst_frame - 1]
    worst = (
        f"Up to {score.worst_deg:.0f}° from the person, at {score.worst_limb}, frame {frame:.10g}"
    )
    html = coloured(worst, AMBER if score.worst_deg > _LOST_DEG else TEXT, "b")
    if score.poor:
        html += coloured(f"Poor fit: {score.poor}", RED, "div")
    return block(html)


def _colour_of(degrees: float) -> Colour:
    if degrees > _LOST_DEG:
        return RED
    return AMBER if degrees > _NOTICEABLE_DEG else WHITE


def _error_graph(person: FitReport, motion: Motion) -> str:
    times = motion.times - motion.times[0]
    peaks = column_peaks(times, np.max(list(person.errors.values()), axis=0), motion.duration)
    glitches = column_peaks(times, person.glitches.astype(float), motion.duration) >= 0.5
    layers = [(peaks >= 0, BLUE), (peaks > _NOTICEABLE_DEG, AMBER), (peaks > _LOST_DEG, RED)]
    return bar_graph("error over time", peaks, _NOTICEABLE_DEG, layers, (glitches, VIOLET))

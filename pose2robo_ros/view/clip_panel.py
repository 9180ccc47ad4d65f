"""The controls for a clip: play, scrub, speed, and a jump to each violation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from viser import Icon

from . import readout
from .clip import Clip, Playhead

Later = Callable[[Callable[[], None]], None]
_SPEEDS = {f"{speed:g}x": speed for speed in (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}
_MOST_BUTTONS = 30


def when_used(register: Callable[[Any], Any], later: Later, act: Callable[[Any], None]) -> None:
    """Have the drawing thread call `act` with the value, when a person uses the control."""

    async def queue(event: Any) -> None:  # a coroutine, so that viser keeps the events in order
        if event.client is not None:
            later(partial(act, event.target.value))

    register(queue)


class ClipPanel:
    def __init__(self, gui: Any, clip: Clip, playhead: Playhead, later: Later) -> None:
        self._clip, self._playhead = clip, playhead
        frames = clip.motion.frame_numbers
        self._first, self._last = float(frames[0]), float(frames[-1])
        self._step = 1.0 if (frames == frames.round()).all() else 0.01
        with gui.add_folder("Playback"):
            self._toggle = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE_FILLED)
            self._slider = gui.add_slider(
                "Frame",
                self._first,
                max(self._last, self._first + self._step),
                self._step,
                self._first,
                disabled=len(frames) == 1,
            )
            steps = gui.add_button_group("Step", ("Back", "Forward"))
            speed = gui.add_dropdown("Speed", tuple(_SPEEDS), initial_value="1x")
            loop = gui.add_checkbox("Loop", playhead.looping)
            self._clock = gui.add_html("")
        when_used(self._toggle.on_click, later, lambda _: playhead.toggle())
        when_used(self._slider.on_update, later, playhead.seek)
        when_used(steps.on_click, later, lambda way: playhead.step(-1 if way == "Back" else 1))
        when_used(speed.on_update, later, lambda name: setattr(playhead, "speed", _SPEEDS[name]))
        when_used(loop.on_update, later, partial(setattr, playhead, "looping"))
        with gui.add_folder(f"Violations ({len(clip.findings)})"):
            if clip.findings:
                self._add_findings(gui, later)
            else:
                gui.add_html(readout.sentences(["None found."], readout.GREEN))
            gui.add_html(readout.sentences(clip.notes))

    def _add_findings(self, gui: Any, later: Later) -> None:
        playhead, findings = self._playhead, self._clip.findings
        self._timeline = gui.add_html("")
        self._here = gui.add_html("")
        along = gui.add_button_group("Jump to", ("Previous", "Next"))
        when_used(
            along.on_click, later, lambda way: playhead.jump_along(1 if way == "Next" else -1)
        )
        for found in findings[:_MOST_BUTTONS]:
            button = gui.add_button(
                f"{found.title}, frame {found.frame:.10g}", hint=found.detail, color=(66, 71, 82)
            )
            when_used(button.on_click, later, partial(lambda to, _: playhead.jump_to(to), found))
        if len(findings) > _MOST_BUTTONS:
            note = f"These are the worst {_MOST_BUTTONS}; Previous and Next reach all."
            gui.add_html(readout.sentences([note]))

    def draw(self) -> None:
        playhead, motion = self._playhead, self._clip.motion
        self._toggle.label = "Pause" if playhead.playing else "Play"
        self._toggle.icon = (
            Icon.PLAYER_PAUSE_FILLED if playhead.playing else Icon.PLAYER_PLAY_FILLED
        )
        self._slider.value = float(np.round(playhead.frame / self._step) * self._step)
        elapsed = playhead.time - motion.times[0]
        self._clock.content = readout.sentences([f"{elapsed:.2f} s of {motion.duration:.2f} s"])
        if findings := self._clip.findings:
            self._timeline.content = readout.timeline(
                findings, self._first, self._last, playhead.frame
            )
            self._here.content = readout.at_playhead(playhead.active())

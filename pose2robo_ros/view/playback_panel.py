"""The controls for a clip: play, scrub, step, speed and loop."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

from viser import Icon

from ..model.motion import Motion
from .controls import Later, when_used
from .markup import sentences
from .playhead import Playhead

_SPEEDS = {f"{speed:g}x": speed for speed in (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}
_STEPS = {"Back": -1, "Forward": 1}
_SETTLE_SECONDS = 0.3  # after the last touch of the slider, when a drag is taken to be over


class PlaybackPanel:
    """Adds the controls, and keeps them in step with the playhead."""

    def __init__(self, gui: Any, motion: Motion, playhead: Playhead, later: Later) -> None:
        self._duration = motion.duration
        self._playhead = playhead
        self._resend_at = math.inf
        frames = motion.frame_numbers
        self._step = 1.0 if (frames == frames.round()).all() else 0.01
        first = float(frames[0])
        last = max(float(frames[-1]), first + self._step)
        self._toggle = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE_FILLED)
        self._slider = gui.add_slider(
            "Frame", first, last, self._step, first, disabled=len(frames) == 1
        )
        self._frame_box = gui.add_text("Go to frame", "")
        self._frame_box_text = ""
        steps = gui.add_button_group("Step", tuple(_STEPS))
        speed = gui.add_dropdown("Speed", tuple(_SPEEDS), initial_value="1x")
        loop = gui.add_checkbox("Loop", playhead.looping)
        self._clock = gui.add_html("")
        when_used(self._toggle.on_click, later, lambda _: playhead.toggle())
        when_used(self._slider.on_update, later, self._seek)
        when_used(self._frame_box.on_update, later, self._seek_typed)
        when_used(steps.on_click, later, lambda name: playhead.step(_STEPS[name]))
        when_used(speed.on_update, later, lambda name: setattr(playhead, "speed", _SPEEDS[name]))
        when_used(loop.on_update, later, partial(setattr, playhead, "looping"))

    def draw(self) -> None:
        """Show where the playhead is."""
        playhead = self._playhead
        if playhead.playing:
            self._toggle.label = "Pause"
            self._toggle.icon = Icon.PLAYER_PAUSE_FILLED
        else:
            self._toggle.label = "Play"
            self._toggle.icon = Icon.PLAYER_PLAY_FILLED
        frame = round(playhead.frame / self._step) * self._step
        if time.monotonic() > self._resend_at:
            # viser sends only changes. It merges these two, so the browser sees just the second.
            self._slider.value = frame + self._step
            self._resend_at = math.inf
        self._slider.value = frame
        if self._standing_frame() != self._frame_box_text:
            self._frame_box.value = self._frame_box_text = self._standing_frame()
        clock = f"Frame {frame:.10g}, {playhead.time:.2f} s of {self._duration:.2f} s"
        self._clock.content = sentences([clock])

    def _standing_frame(self) -> str:
        """Return the frame for the box, which stays empty in play so that a person can type."""
        if self._playhead.playing:
            return ""
        return f"{round(self._playhead.frame / self._step) * self._step:.10g}"

    def _seek_typed(self, text: str) -> None:
        """Follow each keystroke, and leave the text alone: it may be only half of a number."""
        with suppress(ValueError):
            if math.isfinite(frame := float(text)):
                self._playhead.seek(frame)
                self._frame_box_text = self._standing_frame()

    def _seek(self, frame: float) -> None:
        """Follow the slider, and send its frame back once the person has let go.

        Frames that we sent before the click reach the browser after it, and overwrite it.
        """
        self._playhead.seek(frame)
        self._resend_at = time.monotonic() + _SETTLE_SECONDS

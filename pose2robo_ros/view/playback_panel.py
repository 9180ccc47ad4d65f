"""The controls for a clip: play, scrub, step, speed and loop."""

from __future__ import annotations

import math
import time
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
        steps = gui.add_button_group("Step", tuple(_STEPS))
        speed = gui.add_dropdown("Speed", tuple(_SPEEDS), initial_value="1x")
        loop = gui.add_checkbox("Loop", playhead.looping)
        self._clock = gui.add_html("")
        when_used(self._toggle.on_click, later, lambda _: playhead.toggle())
        when_used(self._slider.on_update, later, self._seek)
        when_used(steps.on_click, later, lambda name: playhead.step(_STEPS[name]))
        when_used(speed.on_update, later, lambda name: setattr(playhead, "speed", _SPEEDS[name]))
        when_used(loop.on_update, later, partial(setattr, playhead, "looping"))

    def draw(self) -> None:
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
        self._clock.content = sentences([f"{playhead.time:.2f} s of {self._duration:.2f} s"])

    def _seek(self, frame: float) -> None:
        """Frames that we sent before the click reach the browser after it, and overwrite it.

        So once the person has let go, the frame is sent back to the browser that it came from.
        """
        self._playhead.seek(frame)
        self._resend_at = time.monotonic() + _SETTLE_SECONDS

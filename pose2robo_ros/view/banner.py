"""The top of the panel: how the run stands, how it ended, or that the page is out of touch."""

from __future__ import annotations

import time
from typing import Any

from ..control.player.show_control import ShowStatus
from ..control.player.states import PlayerState
from .markup import (
    AMBER,
    DIM,
    GREEN,
    ONE_LINE,
    RED,
    TEAL,
    TEXT,
    Colour,
    block,
    coloured,
    mark,
    track,
)
from .messages import RunStatus
from .readout import distance

_SILENCE_SECONDS = 5  # without a heartbeat, after which the browser says so by itself
_ENDINGS = {
    "done": ("Finished", GREEN),
    "stopped": ("Stopped", AMBER),
    "failed": ("Failed", RED),
    "lost": ("The command died", RED),
}
# viser dims the panel when the server goes, but the ending must stay easy to read.
_UNDIMMED = "<style>div:has(.ending) {opacity:1 !important}</style>"


class Banner:
    """Adds the card at the top of the panel."""

    def __init__(self, gui: Any, shows_a_run: bool) -> None:
        self._shows_a_run = shows_a_run
        self._status = gui.add_html("")
        self._alarm = gui.add_html("")

    def draw(self, status: RunStatus, show: ShowStatus | None, peak: str) -> None:
        """Show the status. `peak` says how far off a joint got after a fault, or is empty."""
        if self._shows_a_run:
            self._status.content = _run_status(status, show, peak)
        elif status.ended:
            closed = coloured("The viewer has ended. Run `pose2robo view` again to go on.", TEXT)
            self._status.content = _card(closed, AMBER, ended=True)
        self._alarm.content = "" if status.ended else _alarm(heartbeat=int(time.monotonic()))


def _run_status(status: RunStatus, show: ShowStatus | None, peak: str) -> str:
    headline, colour = _headline(status, show)
    title = coloured(headline, colour, "b")
    lines = [f'<div role="status" style="font-size:16px;{ONE_LINE}">{title}</div>']
    if status.progress is not None:
        lines.append(f'<div style="padding:4px 0">{track(mark(0, status.progress, colour))}</div>')
    texts = [
        (_place(status, show), DIM),
        (status.fault, RED),
        (peak, RED),
        (status.warning, AMBER),
        (status.note, TEXT),
    ]
    if status.tracking_error is not None:
        largest = distance(status.tracking_error, "rad")
        texts.append((f"Largest difference of the run: {largest}", DIM))
    if status.ended:
        texts.append(("The run is over. This page keeps its last moment.", DIM))
    lines += [coloured(text, text_colour, "div") for text, text_colour in texts if text]
    return _card("".join(lines), colour, status.ended)


def _place(status: RunStatus, show: ShowStatus | None) -> str:
    figures = []
    if status.progress is not None:
        clip = f'"{show.clip}"' if show and show.clip else "the clip"
        figures.append(f"{int(100 * status.progress)}% of {clip}")
    if status.frame is not None:
        figures.append(f"frame {status.frame:.10g}")
    if status.speed_scaling is not None and round(status.speed_scaling, 2) < 1:
        figures.append(f"at {status.speed_scaling:.0%} speed")
    place = ", ".join(figures)
    return f"At the fault: {place}" if status.fault and place else place


def _headline(status: RunStatus, show: ShowStatus | None) -> tuple[str, Colour]:
    if status.fault and status.ended and status.state != "lost":
        return _ENDINGS["failed"]
    if status.state in _ENDINGS:
        return _ENDINGS[status.state]
    if status.ended:
        return "Ended", AMBER
    headline = status.state.capitalize() or "Starting"
    if show and show.clip and status.state == PlayerState.PLAYING.value:
        headline = "Idling" if show.is_idling else f'Playing "{show.clip}"'
    if status.fault:
        return headline, RED
    return headline, AMBER if status.warning else TEAL


def _card(inside: str, colour: Colour, ended: bool) -> str:
    style = f"border-left:4px solid rgb{colour};background:#2c2f36;padding:6px 10px"
    if ended:
        return _UNDIMMED + block(f'<div class="ending" style="{style}">{inside}</div>')
    return block(f'<div style="{style}">{inside}</div>')


def _alarm(heartbeat: int) -> str:
    """Return a notice that a CSS animation reveals after a while, unless it is replaced before.

    A dead or hung server can send nothing, so the notice is sent ahead, and afresh each second.
    """
    style = (
        f"position:absolute;z-index:9;left:.75rem;right:.75rem;top:0;padding:10px;font-size:13px;"
        f"color:white;background:#e02020;visibility:hidden;"
        f"animation:reveal 0s {_SILENCE_SECONDS}s forwards"
    )
    return (
        f'<div role="alert" data-heartbeat="{heartbeat}" style="{style}"><b>Out of touch</b><br>'
        "The page's server has died or hangs, so all that you see here is old. "
        "A robot may still be moving: see the terminal.</div>"
    )

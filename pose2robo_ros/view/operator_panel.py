"""The buttons that cue, pause and stop a player. Only its operator's browser gets them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..control.player.show_control import ShowStatus
from .listener import is_operator
from .markup import AMBER, DIM, ONE_LINE, RED, SLATE, TEXT, Colour, block, coloured, sentences
from .messages import Action, OperatorRequest

_WATCHING = "This window only watches. The terminal has the address of one with buttons."
_TWO_LINES = "min-height:3.6em"  # kept free, so that the cues below hold still
_ORDER_STEP = 1e-4  # viser numbers its elements by whole steps, so this leaves room for many cues

_Button = tuple[str, OperatorRequest, Colour | None]
_MAIN_BUTTONS: list[_Button] = [
    ("Stop", OperatorRequest(Action.STOP), RED),
    ("Pause", OperatorRequest(Action.PAUSE), SLATE),
    ("Resume", OperatorRequest(Action.RESUME), SLATE),
]


class OperatorPanel:
    """Adds the buttons to each browser that has the operator's address, and a list to any other.

    viser keeps such elements, and their clicks, to that one browser's connection.

    Args:
        top: The place for Stop, Pause and Resume, in viser's order of elements. Nothing above it
            may change its height, or a fault's message would move them under the pointer.
        cues: For each clip that can be cued, its key in the terminal or "".
        send: Takes each request to the command. It is called on viser's thread, so that no
            drawing can delay a stop.
    """

    def __init__(
        self,
        server: Any,
        top: float,
        cues: Mapping[str, str],
        send: Callable[[OperatorRequest], None],
    ) -> None:
        self._top = top
        self._cue_buttons: list[_Button] = [
            (f"{name} [{key}]" if key else name, OperatorRequest(Action.CUE, name), None)
            for name, key in cues.items()
        ]
        self._send = send
        self._queue = server.gui.add_html("")
        server.on_client_connect(self._greet)

    def draw(self, show: ShowStatus) -> None:
        """Say which cues are waiting, and why the latest was refused."""
        waiting = f"Waiting: {', '.join(show.waiting) or 'no cue'}"
        line = block(coloured(waiting, TEXT if show.waiting else DIM), ONE_LINE)
        self._queue.content = line + block(coloured(show.refused, AMBER), _TWO_LINES)

    async def _greet(self, client: Any) -> None:
        if is_operator():
            self._add_buttons(client.gui, _MAIN_BUTTONS, self._top)
            self._add_buttons(client.gui, self._cue_buttons, self._queue.order)
            return
        labels = ", ".join(label for label, _, _ in self._cue_buttons)
        html = sentences([f"Cues: {labels}"] if labels else [], TEXT) + sentences([_WATCHING])
        client.gui.add_html(html, order=self._queue.order + _ORDER_STEP)

    def _add_buttons(self, gui: Any, buttons: list[_Button], below: float) -> None:
        for row, (label, request, colour) in enumerate(buttons, 1):
            button = gui.add_button(label, color=colour, order=below + row * _ORDER_STEP)
            button.on_click(self._sender_of(request))

    def _sender_of(self, request: OperatorRequest) -> Callable[[Any], Any]:
        async def send(_event: Any) -> None:
            if is_operator():
                self._send(request)

        return send

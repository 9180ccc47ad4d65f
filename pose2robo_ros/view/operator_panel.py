"""The buttons that cue, pause and stop a player. Only its operator's browser gets them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .listener import is_operator
from .markup import RED, SLATE, TEXT, Colour, sentences
from .messages import Action, OperatorRequest

_WATCHING = "This window only watches. The terminal has the address of one with buttons."
_ORDER_STEP = 1e-4  # viser numbers its elements by whole steps, so this leaves room for many cues


class OperatorPanel:
    """Adds the buttons to each browser that has the operator's address, and a list to any other.

    viser keeps such elements, and their clicks, to that one browser's connection.

    Args:
        cues: For each clip that can be cued, its key in the terminal or "".
        send: Takes each request to the command. It is called on viser's thread, so that no
            drawing can delay a stop.
    """

    def __init__(
        self, server: Any, cues: Mapping[str, str], send: Callable[[OperatorRequest], None]
    ) -> None:
        self._labels = {name: f"{name} [{key}]" if key else name for name, key in cues.items()}
        self._send = send
        self._place = server.gui.add_html("").order
        server.on_client_connect(self._greet)

    async def _greet(self, client: Any) -> None:
        if is_operator():
            self._add_buttons(client.gui)
            return
        cues = [f"Cues: {', '.join(self._labels.values())}"] if self._labels else []
        html = sentences(cues, TEXT) + sentences([_WATCHING])
        client.gui.add_html(html, order=self._place + _ORDER_STEP)

    def _add_buttons(self, gui: Any) -> None:
        buttons: list[tuple[str, OperatorRequest, Colour | None]] = [
            ("Stop", OperatorRequest(Action.STOP), RED),
            ("Pause", OperatorRequest(Action.PAUSE), SLATE),
            ("Resume", OperatorRequest(Action.RESUME), SLATE),
        ]
        for name, label in self._labels.items():
            buttons.append((label, OperatorRequest(Action.CUE, name), None))
        for row, (label, request, colour) in enumerate(buttons, 1):
            button = gui.add_button(label, color=colour, order=self._place + row * _ORDER_STEP)
            button.on_click(self._sender_of(request))

    def _sender_of(self, request: OperatorRequest) -> Callable[[Any], Any]:
        async def send(_event: Any) -> None:
            if is_operator():
                self._send(request)

        return send

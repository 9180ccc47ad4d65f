"""The ways in which a running player is operated: its services, the cue topic and keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from std_msgs.msg import String

from ..control.player.keyboard import keyboard
from ..control.player.show_control import ShowControl
from ..control.player.show_file import Entry
from .log import say
from .session import Session

_CUE_DEPTH = 50


def serve_controls(session: Session, control: ShowControl, entries: Sequence[Entry] | None) -> None:
    """Offer `~/play`, `~/pause` and `~/stop`, and for a show's `entries` the ways to cue them."""
    session.serve("play", control.controls.play)
    session.serve("pause", control.controls.pause)
    session.serve("stop", control.controls.stop)
    if entries is None:
        return
    for entry in entries:
        session.serve(f"cue/{entry.service}", partial(control.try_cue, entry.name))
    session.node.create_subscription(
        String, "~/cue", lambda message: control.try_cue(message.data.strip()), _CUE_DEPTH
    )


@contextmanager
def terminal_keys(control: ShowControl) -> Iterator[Callable[[float], None] | None]:
    """Yield a function for each tick, which acts on the keys pressed. None without a terminal."""
    with keyboard() as pressed:
        if pressed is None:
            yield None
            return
        listed = "".join(f"[{key}] {name}  " for name, key in control.keys.items() if key)
        say(f"keys: {listed}[space] pause or play  [Ctrl-C] stop")

        def take_keys(_now: float) -> None:
            for key in pressed():
                control.press(key)

        yield take_keys

"""Single keys from the terminal, without waiting for Enter."""

from __future__ import annotations

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_MAX_AT_ONCE = 64
_ESCAPE = b"\x1b"  # begins what an arrow or a function key sends, which may end in any letter


@contextmanager
def keyboard() -> Iterator[Callable[[], str] | None]:
    """Yield a function that gives the keys pressed since its last call; None without a terminal."""
    if not _is_in_front():
        yield None
        return
    import termios
    import tty

    terminal = sys.stdin.fileno()

    def pressed() -> str:
        with suppress(OSError):  # a terminal that has gone must not stop a show
            if _is_in_front() and select.select([terminal], [], [], 0)[0]:
                keys = os.read(terminal, _MAX_AT_ONCE).partition(_ESCAPE)[0]
                return keys.decode("ascii", "ignore")
        return ""

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield pressed
    finally:
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _is_in_front() -> bool:
    """Whether we may read the terminal. A background job would be suspended, and not brake."""
    try:
        return os.name == "posix" and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError, AttributeError):
        return False

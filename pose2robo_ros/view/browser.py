"""Open the page in the browser of the person at the terminal."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
import webbrowser
from html import escape
from pathlib import Path


def has_desktop() -> bool:
    """Return whether a person is at this terminal, and has a desktop to show a page on."""
    is_graphical = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(is_graphical and sys.stdout.isatty())


def open_address(url: str) -> None:
    """Open it without waiting, since some browsers keep the caller until they are closed."""
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def write_redirect(url: str) -> Path:
    """Write a page that leads to `url`, and that only this user can read. Raises OSError.

    A browser is given its address on a command line, which every user of the machine can see.
    The file is in the home folder, because a browser from a snap can read no other.
    """
    handle, name = tempfile.mkstemp(".html", "pose2robo-page-", Path.home())
    with open(handle, "w", encoding="utf-8") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(url)}">')
    return Path(name)

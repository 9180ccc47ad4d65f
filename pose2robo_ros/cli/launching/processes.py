"""End a launch's processes together with it, and report their failures."""

from __future__ import annotations

import atexit
import os
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Any

from launch.actions import Shutdown

SECONDS_TO_END = 20  # time to brake, or to close a bag, before launch uses a harder signal
_POLL_SECONDS = 0.02


def tethered() -> dict[str, Any]:
    """Return options that give a process SIGINT when the launch dies in any way. Linux only."""
    if sys.platform != "linux":
        return {}
    tether = Path(__file__).with_name("tether.py")
    return {"prefix": shlex.join([sys.executable, "-I", "-S", str(tether), str(os.getpid())])}


def watched(name: str, ends_launch: bool) -> dict[str, Any]:
    """Return options that give a process time to end, and fail the launch if it fails."""

    def on_exit(event: Any, context: Any) -> list[Any]:
        # The recorder's status at Ctrl-C differs between distros; ours is 0 if all went well.
        if event.returncode > 0 and (ends_launch or not context.is_shutdown):
            _fail(context, f"{name} failed with exit status {event.returncode}")
        elif event.returncode < 0 and event.returncode != -signal.SIGINT:
            _fail(context, f"{name} was ended by signal {-event.returncode}")
        return [Shutdown(reason=f"{name} has ended")] if ends_launch else []

    return {
        **tethered(),
        "output": "screen",
        "sigterm_timeout": str(SECONDS_TO_END),
        "on_exit": on_exit,
    }


def _fail(context: Any, message: str) -> None:
    """Make the launch exit with status 1.

    Launch ignores its children's statuses, but not an error that its event loop reports.
    """
    context.asyncio_loop.call_exception_handler({"message": message})


def outlasted(process: Any) -> Any:
    """Make a launch that gets SIGTERM interrupt this process and wait for it. Returns it.

    In a container the launch's end kills all that is left, which would cut a brake short.
    """
    if os.name == "posix":
        atexit.register(_interrupt_and_wait, process)
        # Launch hears of any signal that Python handles, and then returns. Without a handler,
        # SIGTERM would end it on the spot.
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda *_: None)
    return process


def _interrupt_and_wait(process: Any) -> None:
    pid = (process.process_details or {}).get("pid")
    if pid is None or process.return_code is not None or _has_ended(pid):
        return
    os.kill(pid, signal.SIGINT)
    deadline = time.monotonic() + SECONDS_TO_END
    while time.monotonic() < deadline and not _has_ended(pid):
        time.sleep(_POLL_SECONDS)


def _has_ended(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] == pid
    except ChildProcessError:  # asyncio has collected it
        return True

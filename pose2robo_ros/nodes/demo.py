"""A player and a stand-in robot in one process, where they can reach no other robot."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..control.drive.settings import RosSettings
from ..control.standin import Standin
from ..model.errors import InputError
from .session import open_session
from .standin import StandinNode

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_SUPER_CLIENT")
_PARAMETER_FLAGS = ("-p", "--param", "--params-file", "--log-level")


def keep_on_this_machine() -> None:
    """Restrict ROS's discovery to loopback. Call it before ROS starts."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later ones warn of it
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in _WAYS_OUT:
        os.environ.pop(name, None)


def isolated(ros: RosSettings, namespace: str) -> RosSettings:
    """Return the settings in a namespace that no remapping can leave. Raises InputError."""
    words = iter(ros.arguments)
    for word in words:
        if word in _PARAMETER_FLAGS:
            next(words, None)
        elif ":=" in word:
            raise InputError(
                f'the demo takes no remapping ("{word}"), so that it cannot reach a real robot; '
                "use `pose2robo play` for that"
            )
    return RosSettings(ros.name, ("--ros-args", "-r", f"__ns:={namespace}"), ros.parameters)


@contextmanager
def running_standin(standin: Standin, ros: RosSettings, rate: float = 100.0) -> Iterator[None]:
    """Run the stand-in on a thread. It outlives a signal, so that the player can brake it."""
    with open_session(RosSettings("standin", ros.arguments), signals=False) as session:
        thread = threading.Thread(target=StandinNode(session, standin).run, args=(rate,))
        thread.start()
        try:
            yield
        finally:
            session.interrupted = -1
            thread.join()

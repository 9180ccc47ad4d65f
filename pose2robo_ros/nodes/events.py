"""A clip's events on `~/events`, and its sound."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager

from std_msgs.msg import String

from ..control.player.events import Announcer, Event
from ..control.player.sound import SoundPlayer
from .session import Session

_DEPTH = 100


@contextmanager
def open_announcer(session: Session, sounds: SoundPlayer) -> Iterator[Announcer]:
    """Open the topic and the sound device. A clip that outlasts the block ends as interrupted."""
    publisher = session.node.create_publisher(String, "~/events", _DEPTH)

    def publish(event: Event) -> None:
        stamped = event | {"stamp": round(session.ros_seconds(), 6)}
        publisher.publish(String(data=json.dumps(stamped, ensure_ascii=False)))

    announcer = Announcer(publish, sounds)
    with sounds.on_device():
        try:
            yield announcer
        finally:
            announcer.end(interrupted=True)
            session.flush(publisher)

"""Where and when a preview may publish. The previews of `play`, `show` and `live` share this."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from .graph import LATE_MATCH_SECONDS, RemoteParameters, node_name, other_publishers
from .session import Session

# A node with Fast DDS's defaults greets a new one at once, but that greeting is often lost. It
# sends the next within 3 s, and its subscriptions up to a second later. Until then nothing shows
# that it exists, however many others have been found.
DISCOVERY_SECONDS = 4.0
_SETTLE_SECONDS = 0.4
_MAX_WAIT_SECONDS = DISCOVERY_SECONDS + LATE_MATCH_SECONDS  # if subscribers keep coming
_POLL_SECONDS = 0.01  # between two queries of the graph
_UNNAMED = "_NODE_NAME_UNKNOWN_"


class RobotLookout:
    """Watches for a robot that reports on the topic on which a preview wants to publish.

    False joint states would mislead everything that listens to that robot, and some drivers send
    them to the motors. Any other publisher is taken for a robot, except another preview.

    Attributes:
        robots: The nodes of such robots. Once one has been seen, it stays here.
        previews: The nodes of other previews.
    """

    def __init__(self, session: Session, topic: str) -> None:
        self._node = session.node
        self._topic = topic
        self._next_look = session.started_at + DISCOVERY_SECONDS
        self._is_free = False
        self._unnamed_since: float | None = None
        self.robots: list[str] = []
        self.previews: list[str] = []

    def is_free(self) -> bool:
        """Whether the preview may publish on the topic now. False until that can be known."""
        now = time.monotonic()
        if now >= self._next_look and not self.robots:
            self._next_look = now + _POLL_SECONDS
            self._is_free = self._look(now)
        return self._is_free

    def _look(self, now: float) -> bool:
        others = []
        if self._node.count_publishers(self._topic) > 1:
            others = other_publishers(self._node, self._topic)
        self.previews = [name for name in others if self._is_preview(name)]
        suspects = [name for name in others if name not in self.previews]
        if not suspects:
            self._unnamed_since = None
            return True
        # A publisher is found a moment before its node's name. A bare DDS one never has a name.
        self._unnamed_since = self._unnamed_since or now
        is_named = not all(_UNNAMED in name for name in suspects)
        if is_named or now - self._unnamed_since > LATE_MATCH_SECONDS:
            self.robots = suspects
        return False

    def _is_preview(self, name: str) -> bool:
        return _UNNAMED not in name and self._node.count_publishers(f"{name}/root_pose") > 0


def wait_until_heard(session: Session, publishers: Sequence[Any], not_before: float) -> None:
    """Wait until no more subscribers turn up, and each knows of us as we know of it.

    `not_before` is the earliest moment to return, on the monotonic clock.
    """
    node = session.node
    questions: dict[str, RemoteParameters] = {}
    count = 0
    changed_at = time.monotonic()

    def is_heard() -> bool:
        nonlocal count, changed_at
        total = sum(publisher.get_subscription_count() for publisher in publishers)
        if total != count:
            count = total
            changed_at = time.monotonic()
        names = {
            node_name(subscriber)
            for publisher in publishers
            for subscriber in node.get_subscriptions_info_by_topic(publisher.topic_name)
        }
        for name in names - questions.keys():
            questions[name] = RemoteParameters(node, name, ("use_sim_time",))
        answered = [questions[name].poll() is not None for name in names]
        patience = _SETTLE_SECONDS if all(answered) else LATE_MATCH_SECONDS
        has_settled = count == 0 or time.monotonic() - changed_at > patience
        return has_settled and time.monotonic() >= not_before

    session.wait_until(is_heard, _MAX_WAIT_SECONDS)

"""The stand-in as the ticking thread and the callbacks share it, and its messages."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...control.standin import Goal, Point, Standin
from ..messages import seconds_of, time_message
from ..session import Session


class SharedStandin:
    def __init__(self, session: Session, standin: Standin) -> None:
        self.session = session
        self.standin = standin
        self._lock = threading.Lock()

    def locked(self) -> threading.Lock:
        """Return the lock, for a caller that runs the cycles itself."""
        return self._lock

    @contextmanager
    def at_present(self) -> Iterator[float]:
        """Lock the stand-in and run its overdue cycles, so that no command acts before it came."""
        with self._lock:
            now = self.session.now()
            self.standin.advance(now)
            yield now

    def stamp(self) -> Any:
        """Return ROS time at the last cycle."""
        return time_message(self.session.stamp_ns(self.standin.time))

    def goal_from(self, message: Any) -> Goal:
        """Convert a JointTrajectory to a `Goal`, with its stamp on the stand-in's clock."""
        points = [
            Point(
                seconds_of(each.time_from_start),
                each.positions,
                each.velocities,
                each.accelerations,
                each.effort,
            )
            for each in message.points
        ]
        stamp_ns = message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec
        if not stamp_ns:
            return Goal(message.joint_names, points)
        now = self.session.now()
        start = now + (stamp_ns - self.session.stamp_ns(now)) * 1e-9
        return Goal(message.joint_names, points, start, stamp_ns)

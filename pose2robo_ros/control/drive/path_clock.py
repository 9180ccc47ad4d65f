"""Where on its path a controller is."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class PathClock:
    """At the moment `at`, the controller was at `time` of its path.

    `speed` is the robot's speed scaling: seconds of the path for each second that passes.
    """

    at: float
    time: float
    speed: float = 1.0

    def time_at(self, now: float) -> float:
        return self.time + self.speed * (now - self.at)

    def seconds_until(self, time: float, now: float) -> float:
        """How long the controller will take from `now` to reach this time of its path."""
        return (time - self.time_at(now)) / max(self.speed, 1e-3)

"""The mapping from this node's time to a controller's time along its path."""

from __future__ import annotations

from dataclasses import dataclass

_MIN_SPEED = 1e-3  # stands for a scaling of 0 in a division


@dataclass(frozen=True)
class PathClock:
    """A controller's place on its path: at node time `at`, it was at path time `time`, in s.

    Attributes:
        speed: Seconds of the path for each second that passes; the robot's speed scaling.
        ahead: With several controllers, this clock is the one furthest behind, and `ahead` is the
            one furthest along.
    """

    at: float
    time: float
    speed: float = 1.0
    ahead: PathClock | None = None

    @property
    def leading(self) -> PathClock:
        """The clock of the controller that is furthest along the path."""
        return self.ahead or self

    def time_at(self, now: float) -> float:
        """Return the path time at this node time."""
        return self.time + self.speed * (now - self.at)

    def seconds_until(self, time: float, now: float) -> float:
        """Return how long the controller will take from `now` to reach this path time."""
        return (time - self.time_at(now)) / max(self.speed, _MIN_SPEED)

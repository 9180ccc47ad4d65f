"""One command, and how to stamp it so that a trajectory controller changes over without a jolt."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.splice import between, clear_of_points
from .path_clock import PathClock

OVERLAP = 0.03  # s of the past that a command repeats, for a controller whose cycle is behind
_FIRST_SPAN = 0.05  # s in which a controller blends from its own state, if it cannot join


class Handover(Enum):
    """How a controller goes from its running trajectory to a new one."""

    JOIN = auto()
    """It joins one that has a past stamp midway, and its own state plays no part."""
    QUEUE = auto()
    """It follows the old one until the new one's stamp, and takes a past stamp for the present."""
    ON_ARRIVAL = auto()
    """Its clock is unknown, so the stamp is zero: it starts on arrival, from its own state."""


@dataclass(frozen=True, eq=False)
class Command:
    """A trajectory that has passed the gate. Its times are those of `clock`.

    It begins a little in the past, repeats the command before it until `change`, and ends at
    rest. After `deadline`, on this node's clock, it might arrive too late and must not be sent.
    """

    trajectory: Trajectory
    clock: PathClock
    change: float
    deadline: float
    repeated: bool = False  # it only repeats the last, in case that was lost

    def timed(self, handover: Handover, now: float) -> tuple[Trajectory, float]:
        """The points for such a controller, and the time that is their `time_from_start` 0."""
        whole = self.trajectory
        if handover is Handover.JOIN:
            return whole, float(whole.times[0])
        if handover is Handover.QUEUE:
            return between(whole, self.change, float(whole.times[-1])), self.change
        present = self.clock.time_at(now)
        first = clear_of_points(whole, present + _FIRST_SPAN)
        return between(whole, first, max(float(whole.times[-1]), first + _FIRST_SPAN)), present

    def start(self, handover: Handover, origin: float, arrival: float) -> float | None:
        """The moment that the stamp must name, or None for a stamp of zero.

        A controller that joins takes up the trajectory at `arrival - stamp`, whatever its speed
        scaling. At full speed the result is the same for any `arrival`, so lateness does no harm.
        """
        if handover is Handover.JOIN:
            return arrival - (self.clock.time_at(arrival) - origin)
        if handover is Handover.QUEUE:
            return arrival + self.clock.seconds_until(origin, arrival)
        return None

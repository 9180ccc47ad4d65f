"""What the drive needs of a robot. `nodes.robot_link` provides it over ROS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from .command import Command
from .feedback import Reading
from .robot_clock import RobotClock


@dataclass(frozen=True, eq=False)
class Reference:
    """What the controllers say that they are doing, at the moment `at`.

    positions: (joints,) their set-points, NaN for a joint whose controller does not say.
    speed: their speed scaling, or None if they do not say.
    """

    at: float
    positions: Array
    moving: bool
    speed: float | None


@dataclass(frozen=True)
class TransportProperties:
    """How commands travel to the controllers.

    max_points: in one message. lossy: whether a message may be lost, so that it must be repeated.
    min_lead_time: the seconds by which a controller must have a change before it is due.
    sampled: whether every controller gets only the present pose, at each tick.
    """

    max_points: int
    lossy: bool = False
    min_lead_time: float = 0.0
    sampled: bool = False


class DriveLink(Protocol):
    """All arrays are in the order of `limits.joint_names`: the joints that the controllers own."""

    limits: Limits
    properties: TransportProperties

    @property
    def clock(self) -> RobotClock: ...

    @property
    def monitored(self) -> Array:
        """False for a joint that need not follow, such as a gripper's on an object."""

    def now(self) -> float: ...

    def reading(self) -> Reading: ...

    def reference(self) -> Reference | None: ...

    def send(self, command: Command) -> bool:
        """False, with nothing sent, if its deadline passed while the messages were built."""

    def stream(self, command: Trajectory, time: float) -> None:
        """Called at each tick, for the controllers that take one pose at a time."""

    def fault(self) -> str:
        """What a controller or another sender has done that ends the motion; else empty."""

    def give_up(self, joint_names: Sequence[str], reason: str) -> None:
        """Send these joints' controllers nothing more: they no longer run our command."""

    def reset(self, position: Array) -> None:
        """Forget past trouble. A new motion begins, from rest at this pose."""

    def explain(self) -> str:
        """What else on the network may have caused a fault; empty if nothing."""

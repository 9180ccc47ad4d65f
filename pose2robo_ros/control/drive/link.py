"""What the drive needs of a robot. `nodes.robot_link` provides it over ROS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from .channel import Channel, Command
from .feedback import Reading
from .robot_clock import RobotClock


@dataclass(frozen=True)
class TransportProperties:
    """How commands travel to the controllers.

    Attributes:
        max_points: The most points in one message.
        lossy: Whether a message may be lost, so that it must be repeated.
        min_lead_time: The seconds by which a controller must have a change before it is due.
        sampled: Whether every controller gets only the present pose, at each tick.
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
    def channels(self) -> Sequence[Channel]:
        """One for each controller that takes trajectories."""

    @property
    def monitored(self) -> Array:
        """False for a joint that need not follow, such as a gripper's on an object."""

    def now(self) -> float:
        """Return the node time, in seconds."""

    def reading(self) -> Reading:
        """Return the newest joint states."""

    def send(self, command: Command) -> bool:
        """Send a command to the channels. False, with nothing sent, if its deadline has passed."""

    def stream(self, command: Trajectory, time: float, path: Trajectory | None) -> None:
        """Serve the controllers that take no trajectories. It is called at each tick.

        `path` is the whole motion, to look ahead in, or None while the robot is stopping.
        """

    def fault(self) -> str:
        """Say what a controller or another sender has done that ends the motion; else empty."""

    def reset(self, position: Array) -> None:
        """Forget past faults. A new motion begins, from rest at this pose."""

    def explain(self) -> str:
        """Say what else on the network may have caused a fault; empty if nothing. It may block."""

"""What every way to a controller has in common. All that a transport gets has passed the gate."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ...control.drive.channel import Channel, Command
from ...control.drive.link import TransportProperties
from ...control.drive.ownership import JointAssignment
from ...control.drive.robot_clock import RobotClock
from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ..graph import Graph
from ..session import Session


@dataclass(frozen=True)
class Endpoint:
    """The topic or action that a controller takes commands on, and the node that has it."""

    name: str
    node: str


@dataclass(frozen=True)
class Assignment:
    """A controller's part in a motion.

    Attributes:
        joints: Its joints, and how they follow from the drive's.
        limits: Those of its joints.
        driven: A mask of the drive's joints that it moves.
    """

    joints: JointAssignment
    limits: Limits
    driven: Array
    clock: RobotClock


class Transport:
    """One way to send commands to a controller.

    A subclass defines `find` and `is_matched`, and `pack` for trajectories or `stream` for poses.

    Attributes:
        settings: The values of those `parameters` that the controller has.
        fault: Why the controller has left our command. It gets nothing more in this motion.
        channel: The drive's view of a controller that takes trajectories; else None.
    """

    kind: ClassVar[str]  # for messages, and for --transport
    parameters: ClassVar[tuple[str, ...]] = ("joints",)
    monitored: ClassVar[bool] = True  # whether its joints must follow the command
    assignment: Assignment

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        self.session = session
        self.endpoint = endpoint
        self.settings: Mapping[str, Any] = {}
        self.fault = ""
        self.channel: Channel | None = None

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        """Return where this controller takes such commands, if it does."""
        raise NotImplementedError

    def is_matched(self) -> bool:
        """Whether a message would now leave for the controller."""
        raise NotImplementedError

    def is_heard(self) -> bool:
        """Whether the controller's first report has come, if it sends any."""
        return True

    def joints(self) -> tuple[str, ...] | None:
        """Return the joints that the controller says that it owns."""
        return tuple(self.settings.get("joints", ())) or None

    def joint_parameters(self, joints: Sequence[str]) -> tuple[str, ...]:
        """Name further parameters to put in `settings`, once the controller's joints are known."""
        return ()

    def rejection_reason(self, claimed_interfaces: tuple[str, ...]) -> str:
        """Say why it must not be driven, given the interfaces that it claims; else empty."""
        return ""

    def caveat(self) -> str:
        """Say what the user should know before the robot moves; empty if nothing."""
        return ""

    def assign(self, assignment: Assignment) -> None:
        """Take this part in the motions that follow."""
        self.assignment = assignment

    def properties(self) -> TransportProperties:
        """Return how commands travel this way."""
        return TransportProperties(max_points=sys.maxsize, sampled=True)

    def begin(self, position: Array) -> None:
        """Begin a motion, from rest at this pose of the controller's joints."""
        self.fault = ""

    def pack(self, command: Command) -> Callable[[], Any] | None:
        """Build the message, which may take a while. Returns a function that publishes it.

        That function returns the message. None if there is nothing to send.
        """
        return None

    def stream(self, position: Array, is_final: bool) -> None:
        """Take the present pose of the controller's joints. `is_final` if no other will follow."""

    def look_ahead(self, path: Trajectory, time: float) -> None:
        """Take the whole path of the drive's joints, at this path time. Not called in a brake."""

    def flush(self) -> None:
        """Wait until the last message has arrived; ending the node would lose it."""


def subscribed_endpoint(graph: Graph, topic: str, type_name: str) -> Endpoint | None:
    """Return the endpoint of a topic, if a node listens on it. Its parent node is preferred."""
    topic = graph.resolve(topic)
    listeners = graph.listeners(topic, type_name)
    if not listeners:
        return None
    parent = topic.rpartition("/")[0]
    return Endpoint(topic, parent if parent in listeners else listeners[0])

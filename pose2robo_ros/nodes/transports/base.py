"""What every way to a controller has in common. All that a transport gets has passed the gate."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ...control.drive.command import Command
from ...control.drive.link import Reference, TransportProperties
from ...control.drive.ownership import JointAssignment
from ...control.drive.robot_clock import RobotClock
from ...model.arrays import Array
from ...model.robot.limits import Limits
from ..graph import Graph
from ..session import Session


@dataclass(frozen=True)
class Endpoint:
    """The topic or action that a controller takes commands on, and the node that has it."""

    name: str
    node: str


@dataclass(frozen=True)
class Assignment:
    """A controller's part in a motion. `limits` are those of `share.joint_names`."""

    share: JointAssignment
    limits: Limits
    clock: RobotClock


class Transport:
    """Define `find` and `is_matched`, and then `pack` for trajectories or `stream` for poses.

    `settings` are those of the controller's `parameters` that it has. Set `trouble` when the
    controller has left our command; it then gets nothing more until the next motion.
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

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        """Where this controller takes such commands, if it does."""
        raise NotImplementedError

    def is_matched(self) -> bool:
        """Whether a message would now leave for the controller."""
        raise NotImplementedError

    def joints(self) -> tuple[str, ...] | None:
        """Those that the controller says that it owns."""
        return tuple(self.settings.get("joints", ())) or None

    def rejection_reason(self, claimed_interfaces: tuple[str, ...]) -> str:
        """Why it must not be driven, given what its manager says that it commands; else empty."""
        return ""

    def caveat(self) -> str:
        """What the user should know before the robot moves; empty if nothing."""
        return ""

    def properties(self) -> TransportProperties:
        return TransportProperties(max_points=sys.maxsize, sampled=True)

    def begin(self, position: Array) -> None:
        """A motion begins, from rest at this pose of the controller's joints."""
        self.fault = ""

    def pack(self, command: Command) -> Callable[[], Any] | None:
        """Build the message, which may take a while. Returns what sends it, and returns it."""
        return None

    def stream(self, position: Array, is_final: bool) -> None:
        """Take the present pose of the controller's joints. `is_final` if no other will follow."""

    def reference(self) -> Reference | None:
        """What the controller says of its own joints, if it does."""
        return None

    def flush(self) -> None:
        """Wait until the last message has arrived; ending the node would lose it."""


def subscribed_endpoint(graph: Graph, topic: str, type_name: str) -> Endpoint | None:
    """The endpoint, if a node listens on this topic. A controller's node is the topic's parent."""
    topic = graph.resolve(topic)
    listeners = graph.listeners(topic, type_name)
    if not listeners:
        return None
    parent = topic.rpartition("/")[0]
    return Endpoint(topic, parent if parent in listeners else listeners[0])

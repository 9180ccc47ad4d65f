"""Positions as a `JointState`, for Isaac Sim, topic_based_ros2_control and servo boards.

The controller's name is the topic itself.
"""

from __future__ import annotations

from typing import Any

from sensor_msgs.msg import JointState

from ...model.arrays import Array
from ..graph import Graph
from ..messages import doubles, time_message
from .base import Endpoint, subscribed_endpoint
from .poses import PoseTransport


class JointStateCommands(PoseTransport):
    """Publishes poses as `JointState`."""

    kind = "JointState commands"
    message_type = JointState

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        return subscribed_endpoint(graph, controller, "sensor_msgs/msg/JointState")

    def message(self, position: Array) -> Any:
        """Build a message of positions only: a receiver may take other fields for commands too."""
        names = list(self.assignment.joints.joint_names)
        message = JointState(name=names, position=doubles(position))
        message.header.stamp = time_message(self.session.stamp_ns())
        return message

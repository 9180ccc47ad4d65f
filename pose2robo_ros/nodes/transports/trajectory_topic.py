"""joint_trajectory_controller's topic. It listens best-effort, and says nothing back."""

from __future__ import annotations

from collections import deque
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from trajectory_msgs.msg import JointTrajectory

from ...model.arrays import Array
from ...model.errors import listing
from ..graph import Graph, other_publishers
from ..session import Session
from .base import Endpoint, subscribed_endpoint
from .trajectory import TrajectoryTransport

_LOOK_AROUND_SECONDS = 0.2


class TrajectoryTopic(TrajectoryTransport):
    """Publishes trajectories on `NAME/joint_trajectory`, and notices other senders there."""

    kind = "topic"
    max_bytes = 100_000  # Fast DDS loses most messages above 512 KiB, and a socket holds 208 KiB
    lossy = True
    min_latency = 0.0003

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        self._publisher = session.node.create_publisher(JointTrajectory, endpoint.name, 10)
        super().__init__(session, endpoint)
        self._ours: deque[tuple[int, ...]] = deque(maxlen=200)
        self._lookout: Any = None

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        topic = f"{controller}/joint_trajectory"
        return subscribed_endpoint(graph, topic, "trajectory_msgs/msg/JointTrajectory")

    def is_matched(self) -> bool:
        return self.session.is_matched(self._publisher)

    def begin(self, position: Array) -> None:
        super().begin(position)
        if self._lookout is None:
            self._lookout = self.session.node.create_timer(_LOOK_AROUND_SECONDS, self._look_around)

    def deliver(self, message: Any) -> None:
        self._ours.append(_fingerprint(message))
        self._publisher.publish(message)

    def flush(self) -> None:
        self.session.flush(self._publisher)

    def _look_around(self) -> None:
        """Subscribe to the topic once it has another publisher."""
        node = self.session.node
        if node.count_publishers(self.endpoint.name) > 1:
            self._lookout.cancel()
            topic = self.endpoint.name
            node.create_subscription(JointTrajectory, topic, self._hear, qos_profile_sensor_data)

    def _hear(self, message: Any) -> None:
        if message.points and _fingerprint(message) not in self._ours.copy():
            others = listing(other_publishers(self.session.node, self.endpoint.name))
            self.lose_controller(
                f"another sender ({others}) has taken over {self.endpoint.name}; stop it first"
            )


def _fingerprint(message: Any) -> tuple[int, ...]:
    stamp = message.header.stamp
    end = message.points[-1].time_from_start
    return stamp.sec, stamp.nanosec, len(message.points), end.sec, end.nanosec

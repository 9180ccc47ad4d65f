"""Subscribe to and publish joint states."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from ..control.drive.measured import JointStateMerger, Measured
from ..control.drive.robot_clock import RobotClock
from ..model.arrays import Array
from .messages import doubles, seconds_of, time_message
from .session import Session


class JointStateListener:
    """Keeps the newest state of these joints, from any number of publishers of any QoS."""

    def __init__(
        self, session: Session, joint_names: Sequence[str], topic: str = "joint_states"
    ) -> None:
        self._session = session
        self.merger = JointStateMerger(joint_names)
        self._clock = RobotClock()
        qos = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.topic = session.listen(JointState, topic, self._take, qos).topic_name

    @property
    def latest(self) -> Measured:
        return self.merger.latest

    def _take(self, message: Any) -> None:
        now = self._session.now()
        stamp = seconds_of(message.header.stamp)
        self._clock.observe(now, stamp, self._session.ros_offset())
        when = self._clock.when(now, stamp)
        self.merger.add(when, message.name, message.position, message.velocity, stamp)


class JointStatePublisher:
    """Publishes joint states with strictly rising stamps, as robot_state_publisher needs."""

    def __init__(self, session: Session, topic: str, depth: int = 100) -> None:
        self._session = session
        self.publisher = session.node.create_publisher(JointState, topic, depth)
        self._message = JointState()
        self._names: Sequence[str] = ()
        self._stamp_ns = 0

    def publish(
        self,
        at: float,
        joint_names: Sequence[str],
        positions: Array,
        velocities: Array | None = None,
        efforts: Array | None = None,
    ) -> Any:
        """Publish the state of the moment `at`, on the session's clock. Returns the stamp."""
        stamp_ns = self._session.stamp_ns(at)
        was_reset = self._session.simulated and 0 < stamp_ns < self._stamp_ns - 1_000_000
        self._stamp_ns = stamp_ns if was_reset else max(stamp_ns, self._stamp_ns + 1)
        message = self._message
        if joint_names != self._names:
            self._names, message.name = joint_names, list(joint_names)
        message.header.stamp = time_message(self._stamp_ns)
        message.position = doubles(positions)
        message.velocity = array("d") if velocities is None else doubles(velocities)
        message.effort = array("d") if efforts is None else doubles(efforts)
        self.publisher.publish(message)
        return message.header.stamp

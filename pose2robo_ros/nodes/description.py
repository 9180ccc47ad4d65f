"""The URDF that a running robot publishes."""

from __future__ import annotations

import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from ..control.drive.settings import RosSettings
from ..model.errors import InputError
from .parameters import ros_node


def read_description(ros: RosSettings, timeout: float) -> str:
    """The text on `robot_description`, in the node's namespace. Raises InputError."""
    texts: list[str] = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with ros_node(ros.name, ros.arguments, logging=False, start_parameter_services=False) as node:
        topic = node.create_subscription(
            String, "robot_description", lambda message: texts.append(message.data), latched
        ).topic_name
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        deadline = time.monotonic() + timeout
        while not texts and time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.05)
        executor.shutdown()
    if not texts:
        raise InputError(
            f"--controller needs the robot's limits, and nothing came on {topic} in {timeout:g} s; "
            "give its URDF with --urdf, or start the robot's robot_state_publisher"
        )
    return texts[0]

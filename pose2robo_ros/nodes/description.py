"""Read the URDF that a running robot publishes."""

from __future__ import annotations

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from ..control.drive.settings import RosSettings
from ..model.errors import InputError
from .session import Session, open_session


def wait_for_description(session: Session, timeout: float) -> str:
    """Return the text on `robot_description`, in the node's namespace.

    Raises:
        InputError: If none comes within `timeout` seconds.
    """
    texts: list[str] = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with session.scope():
        topic = session.node.create_subscription(
            String, "robot_description", lambda message: texts.append(message.data), latched
        ).topic_name
        session.wait_until(lambda: texts, timeout)
    if not texts:
        raise InputError(
            f"a robot's limits are needed to drive it, and nothing came on {topic} in {timeout:g} "
            "s; give its URDF with `urdf=`, or start the robot's robot_state_publisher"
        )
    return texts[0]


def read_description(ros: RosSettings, timeout: float) -> str:
    """Return the text on `robot_description`, using a temporary node."""
    with open_session(ros, signals=False) as session:
        return wait_for_description(session, timeout)

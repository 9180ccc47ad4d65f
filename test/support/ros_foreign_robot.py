"""A robot that keeps the contract in the least convenient way that it allows.

No `joints` parameter, one node for every controller, and best-effort joint states without stamps
or velocities, from two publishers, in a new order each time.
"""

import random
import time

from rclpy.qos import qos_profile_sensor_data
from ros_harness import seconds
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pose2robo_ros.control.standin.trajectory import Goal, Point, RunningTrajectory, in_order


class ForeignRobot:
    """Set `frozen` to block it, and `silent` to end its joint states."""

    def __init__(self, ros, owned, start=None):
        self.frozen = self.silent = False
        self.accepted, self.rejected = [], []
        self.positions = {joint: 0.0 for joints in owned.values() for joint in joints}
        self.positions |= {"caster": 1.0, **(start or {})}
        self._running = {}
        for name, joints in owned.items():
            topic = f"{name}/joint_trajectory"
            ros.node.create_subscription(JointTrajectory, topic, self._taker(tuple(joints)), 10)
        self._publishers = [
            ros.node.create_publisher(JointState, "joint_states", qos_profile_sensor_data)
            for _ in range(2)
        ]
        ros.node.create_timer(0.02, self._tick)

    def _taker(self, joints):
        def take(message):
            if sorted(message.joint_names) != sorted(joints):
                self.rejected.append(message)
                return
            self.accepted.append(message)
            points = [
                Point(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
                for p in message.points
            ]
            now, rest = time.monotonic(), [0.0] * len(joints)
            before = Point(now, [self.positions[name] for name in joints], rest, rest)
            ordered = in_order(Goal(message.joint_names, points), joints)
            self._running[joints] = RunningTrajectory(ordered, now, before)

        return take

    def _tick(self):
        for joints, trajectory in {} if self.frozen else self._running.items():
            positions = map(float, trajectory.sample(time.monotonic()).positions)
            self.positions |= dict(zip(joints, positions, strict=True))
        for index, publisher in enumerate([] if self.silent else self._publishers):
            names = list(self.positions)[index::2]
            random.shuffle(names)
            publisher.publish(JointState(name=names, position=[self.positions[n] for n in names]))

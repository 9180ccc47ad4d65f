"""The player publishing a 29-joint clip at 1 kHz, beside a bare rclpy loop.

Jitter is how far the time between two messages is from 1 ms, by the middleware's own send times.
"""

import os
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

import numpy as np
from harness import g1_urdf, report

RATE, SECONDS, ROUNDS, JOINTS = 1000, 3, 5, 29
TICKS = RATE * SECONDS + 1


def bare_loop():
    """The least that can be done: one message, absolute deadlines."""
    import rclpy
    from rclpy.duration import Duration
    from sensor_msgs.msg import JointState

    rclpy.init()
    node = rclpy.create_node("bare")
    publisher = node.create_publisher(JointState, "joint_states", RATE)
    message = JointState(name=[f"joint_{index}" for index in range(JOINTS)])
    while not publisher.get_subscription_count():
        time.sleep(0.01)
    start = time.monotonic() + 0.4
    for tick in range(TICKS):
        time.sleep(max(start + tick / RATE - time.monotonic(), 0))
        message.header.stamp = node.get_clock().now().to_msg()
        message.position = array("d", [tick] * JOINTS)
        publisher.publish(message)
    publisher.wait_for_all_acked(Duration(seconds=1))


def write_clip(path):
    from pose2robo_ros import Motion, load_urdf
    from pose2robo_ros.formats.tables.joint_csv_writer import write_csv

    robot, times = load_urdf(g1_urdf()), np.arange(30 * SECONDS + 1) / 30
    positions = robot.neutral() + 0.05 * np.sin(times[:, None] + np.arange(JOINTS))
    write_csv(Motion(robot.joint_names, times, positions), path)


def listen(subscription, command):
    """Messages received from this command, and their p99 jitter in microseconds."""
    sent, running = [], True
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
        while running:  # in batches, so that the listener hardly competes with the publisher
            running = process.poll() is None
            time.sleep(0.25)
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, True):
                    sent.append(taken[1]["source_timestamp"])
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return len(sent), np.percentile(np.abs(np.diff(sent) - 1e9 / RATE), 99) / 1e3


def main():
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 29)
    from sensor_msgs.msg import JointState

    from pose2robo_ros.nodes.demo import keep_on_this_machine
    from pose2robo_ros.nodes.parameters import ros_node

    keep_on_this_machine()
    inside = ["--ros-args", "-r", f"__ns:=/bench_{os.getpid()}"]
    with tempfile.TemporaryDirectory() as folder, ros_node("listener", inside) as node:
        subscription = node.create_subscription(JointState, "joint_states", print, 2 * TICKS)
        write_clip(clip := Path(folder, "clip.csv"))
        play = ["-m", "pose2robo_ros", "play", clip, "--urdf", g1_urdf(), "--rate", str(RATE)]
        play += ["--subscribers", "1", "--skip", "balance"]
        commands = [[__file__, "bare"], play, [*play, "--log", Path(folder, "log.csv")]]
        runs = np.array(
            [[listen(subscription, [*each, *inside]) for each in commands] for _ in range(ROUNDS)]
        )
    bare, ours, logging = np.median(runs[..., 1], axis=0)
    lost = (TICKS - runs[:, 1:, 0]).sum()
    report("ticks lost at 1 kHz", lost, at_most=0, detail=f"of {2 * ROUNDS * TICKS}")
    detail = f"{ours:.0f} us against {bare:.0f} us"
    report("p99 jitter over a bare rclpy loop's", ours / bare, at_most=1.5, detail=detail)
    report("the same with the CSV log", logging / bare, detail=f"{logging:.0f} us")


if __name__ == "__main__":
    bare_loop() if sys.argv[1:2] == ["bare"] else main()

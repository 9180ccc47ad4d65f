"""How soon a 3-minute, 29-joint clip at 100 Hz is under way on a controller that is running.

The time is from when the player begins to look for the controller, so it includes finding it, until
the stand-in reports the first motion. The robot stands at the first pose, so there is no lead-in.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import g1_urdf, report

SECONDS, RATE, ROUNDS = 180, 100, 5
MOVED = 1e-5  # rad
PATIENCE = 30.0  # s


def write_clip(path):
    from pose2robo_ros import Motion, load_urdf
    from pose2robo_ros.formats.tables.joint_csv_writer import write_csv

    robot = load_urdf(g1_urdf())
    times = np.arange(SECONDS * RATE + 1) / RATE
    paces = np.linspace(1, 2, len(robot.joint_names))
    positions = robot.neutral() + 0.05 * np.sin(times[:, None] * paces) ** 2
    write_csv(Motion(robot.joint_names, times, positions), path)


def start(*words):
    command = [sys.executable, "-m", "pose2robo_ros", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def next_state(subscription):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with subscription.handle:
            if taken := subscription.handle.take_message(subscription.msg_type, False):
                return taken[0]
        time.sleep(0.05)
    raise SystemExit("the stand-in sends no joint states")


def seconds_to_motion(clip, transport, inside):
    from sensor_msgs.msg import JointState

    from pose2robo_ros.nodes.messages import seconds_of
    from pose2robo_ros.nodes.parameters import ros_node

    robot = ["--urdf", g1_urdf(), "--controller", "body", *inside]
    with ros_node("listener", inside) as node, start("standin", *robot) as standin:
        try:
            subscription = node.create_subscription(JointState, "joint_states", print, 10_000)
            at_rest = np.array(next_state(subscription).position)
            options = ["--transport", transport, "--skip", "balance"]  # its legs swing freely
            with start("play", clip, *options, *robot) as player:
                try:
                    if "waiting\n" not in player.stdout:
                        raise SystemExit("the player failed")
                    began = time.time()
                    state = next_state(subscription)
                    while np.abs(state.position - at_rest).max() < MOVED:
                        if player.poll() is not None:
                            raise SystemExit("the player failed")
                        state = next_state(subscription)
                    return seconds_of(state.header.stamp) - began
                finally:
                    player.send_signal(signal.SIGINT)
                    player.communicate()
        finally:
            standin.send_signal(signal.SIGINT)
            standin.communicate()


def main():
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 29)
    from pose2robo_ros.nodes.demo import keep_on_this_machine

    keep_on_this_machine()
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.csv")
        write_clip(clip)
        for transport in ("action", "topic"):
            times = []
            for count in range(ROUNDS):
                inside = ["--ros-args", "-r", f"__ns:=/bench_{os.getpid()}_{transport}_{count}"]
                times.append(seconds_to_motion(clip, transport, inside))
            detail = f"the slowest of {ROUNDS}; median {np.median(times):.2f}"
            report(f"seconds until under way, by {transport}", max(times), at_most=2, detail=detail)


if __name__ == "__main__":
    main()

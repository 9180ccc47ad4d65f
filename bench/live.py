"""The live node: socket to JointState against a bare rclpy hop, and the follower's lag."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from array import array
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from clips import g1_clip
from harness import g1_urdf, report
from live_sender import frame, header
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState

from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line
from pose2robo_ros.nodes.parameters import ros_node

ROS_ARGS = ["--ros-args", "-r", f"__ns:=/bench_{os.getpid()}"]
COMMAND = [sys.executable, "-m", "pose2robo_ros"]
PATIENT = ["--silence", "30", "--stale-after", "30"]
ONE_JOINT = """<robot name="arm"><link name="a"/><link name="b"/>
<joint name="elbow" type="revolute"><parent link="a"/><child link="b"/>
<limit lower="-2" upper="2" effort="9" velocity="3" acceleration="20" jerk="200"/>
</joint></robot>"""


def bare_publisher(count):
    """For each line of input, publish a JointState stamped with when its making began."""
    with ros_node("bare", sys.argv[3:]) as node:
        publisher = node.create_publisher(JointState, "bare", 100)
        message = JointState(name=[f"joint_number_{index}" for index in range(count)])
        for _ in sys.stdin:
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
            message.position = array("d", bytes(8 * count))
            publisher.publish(message)


@contextmanager
def running(*words):
    pipe = subprocess.PIPE
    with subprocess.Popen([*map(str, words), *ROS_ARGS], stdin=pipe, stdout=pipe) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def live_node(*words):
    """A connection to a new live node."""
    with running(*COMMAND, "live", "--port", 0, *PATIENT, *words) as process:
        port = next(line for line in process.stdout if b"listening on" in line).split(b":")[-1]
        with socket.create_connection(("127.0.0.1", int(port))) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield connection


@contextmanager
def listening(*topics):
    """Yields a function that waits for one message, and returns it with when it came, or None."""
    with ros_node("bench", ROS_ARGS) as node:
        executor, heard = SingleThreadedExecutor(context=node.context), []
        executor.add_node(node)
        for topic in topics:
            node.create_subscription(
                JointState, topic, lambda m: heard.append((time.time(), m)), 99
            )

        def hear(seconds):
            deadline = time.monotonic() + seconds
            while not heard and (left := deadline - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
            return heard.pop() if heard else None

        yield hear
        executor.shutdown()


def stamp_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def latency():
    robot, rig, frames = g1_clip()
    lines = frame_lines(frames).splitlines(keepends=True)
    with (
        listening("joint_states", "bare") as hear,
        running(sys.executable, __file__, "bare", len(robot.joint_names)) as bare,
        live_node("--urdf", g1_urdf()) as connection,
    ):
        connection.sendall(header_line(rig))
        pokes = (lambda: os.write(bare.stdin.fileno(), b"\n"), lambda: connection.sendall(lines[0]))
        for poke in pokes:
            while not hear(0.3):
                poke()
            while hear(0.5):
                pass
        theirs, ours = [], []
        for line in lines:  # in turns, each at about 50 Hz
            time.sleep(0.01)
            pokes[0]()
            came, message = hear(10)
            theirs.append(came - stamp_of(message))
            time.sleep(0.01)
            sent = time.time()
            connection.sendall(line)
            ours.append(hear(10)[0] - sent)
    theirs, ours = np.median(theirs), np.median(ours)
    detail = f"{1e3 * ours:.2f} ms against {1e3 * theirs:.2f} ms"
    report("G1 socket to JointState over a bare hop", ours / theirs, at_most=3, detail=detail)


def lag(*options, **target):
    """From the sine that is sent to the stand-in's joint states, by the phase of four periods."""
    with tempfile.TemporaryDirectory() as folder:
        urdf = Path(folder, "arm.urdf")
        urdf.write_text(ONE_JOINT)
        robot = ("--urdf", urdf, "--controller", "arm")
        with (
            running(*COMMAND, "standin", *robot),
            listening("joint_states") as hear,
            live_node(*robot, "--armed", *options) as connection,
        ):
            connection.sendall(header() + frame(0))
            while not hear(1.0):
                pass
            start, states = time.time() + 1.0, []
            for number in range(30 * 11):
                while (left := start + number / 30 - time.time()) > 0:
                    if heard := hear(left):
                        states.append((stamp_of(heard[1]) - start, heard[1].position[0]))
                connection.sendall(frame(number, 0.5 * np.sin(np.pi * number / 30)))
    times = np.arange(2, 10, 0.001)
    wave = 2j * np.mean(np.interp(times, *np.transpose(states)) * np.exp(-1j * np.pi * times))
    what = " ".join(["follower lag in ms", *options])
    report(what, -1e3 * np.angle(wave) / np.pi, detail=f"amplitude {abs(wave):.3f} rad", **target)


def main():
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "POSE2ROBO_TOKEN"):
        os.environ.pop(variable, None)
    latency()
    lag(at_most=60)
    lag("--no-prediction")


if __name__ == "__main__":
    if sys.argv[1:2] == ["bare"]:
        bare_publisher(int(sys.argv[2]))
    else:
        main()

"""`live` on the real joint_trajectory_controller, judged by its set-points."""

import signal
import sys
import time

import numpy as np
import pytest
from live_process import animating, start
from reference import PROJECT
from ros_harness import wait_for
from ros_robots import HARDWARE, SCALINGS, Setup, accelerations

pytest_plugins = ["ros_harness", "ros_robots"]
pytest.importorskip("ruckig")

VELOCITY = 1.5
ACCELERATION = 5.0
URDF = f"""<robot name="arm"><link name="a"/><link name="b"/>
<joint name="elbow" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/>
<limit lower="-900" upper="900" effort="9"
velocity="{VELOCITY}" acceleration="{ACCELERATION}" jerk="100"/>
</joint></robot>"""
# It holds the robot's own pose until the robot follows, and then turns faster than the robot can.
SENDER = """
import itertools, sys, time
from live_sender import Sender, frame, header
angle = float(sys.argv[2])
sender = Sender(int(sys.argv[1]), header(replies=True), frame(0, angle))
sender.reply(state="following")
for number in itertools.count(1):
    sender.send(frame(number, angle + number / 15))
    time.sleep(1 / 30)
"""
ROUNDS = 10
ROWS = {name: HARDWARE[name] for name in ("zero_velocities", "lag")} | SCALINGS


def speed(robot):
    return abs(robot.latest("arm").reference.velocities[0])


def wait_for_rest(robot):
    def is_resting():
        return not any(state.reference.velocities[0] for state in robot.states("arm", -40))

    wait_for(is_resting, "the robot to rest")


def brake_from_full_speed(ros, robot, node, cause):
    """The largest acceleration in the brake, over the limit."""
    angle = robot.positions()["elbow"]
    node.wait_for(lambda: ros.call("pose2robo/play").success, "arming")
    words = (sys.executable, "-c", SENDER, node.port, angle)
    sender = ros.run(*words, cwd=PROJECT / "test" / "support")
    began = time.monotonic()

    def is_fast():
        """On a busy machine the robot hesitates, and may never reach full speed."""
        share = 0.9 if time.monotonic() - began < 3 else 0.4
        return speed(robot) > share * VELOCITY

    node.wait_for(is_fast, "full speed")
    since = robot.count("arm") - 3
    drops = node.err.count("disconnected\n")
    if cause == "pause":
        assert ros.call("pose2robo/pause").success
    else:
        sender.signal(signal.SIGKILL)
    wait_for_rest(robot)
    sender.signal(signal.SIGKILL)
    node.wait_for(lambda: node.err.count("disconnected\n") > drops, "the sender to go")
    return np.abs(accelerations(*robot.output("arm", since))).max() / ACCELERATION


@pytest.mark.timeout(900)
@pytest.mark.parametrize("transport", ["action", "topic"])
@pytest.mark.parametrize("hardware", ROWS)
def test_a_pause_and_a_killed_sender_brake_within_the_limit(
    ros, start_real_robot, hardware, transport
):
    (ros.folder / "arm.urdf").write_text(URDF)
    setup = Setup("arm.urdf", trajectory={"arm": ["elbow"]}, **ROWS[hardware])
    robot = start_real_robot(setup)
    words = ("--controller", "arm", "--transport", transport, "--silence", 30)
    node = start(ros, "--urdf", "arm.urdf", *words)
    causes = ["pause", "kill"] * ROUNDS
    peaks = [brake_from_full_speed(ros, robot, node, cause) for cause in causes]
    overall = np.abs(accelerations(*robot.output("arm"))).max() / ACCELERATION
    print(
        f"\n{hardware} by {transport}: acceleration over its limit in a brake, median "
        f"{np.median(peaks):.2f} and worst {max(peaks):.2f}; in the whole run {overall:.2f}"
    )
    assert ros.call("pose2robo/stop").success
    assert node.wait() == 0, node.err
    assert robot.setup.speed**2 / 2 < np.median(peaks) <= 1.05  # its cycles are not even
    assert overall <= 2


def test_the_robot_and_its_controller_are_found_with_no_option_but_auto(ros, start_robot):
    (ros.folder / "arm.urdf").write_text(URDF)
    robot = start_robot(Setup("arm.urdf", trajectory={"arm": ["elbow"]}))
    node = start(ros, "--controller", "auto", "--armed", "--silence", 30, "--stale-after", 30)
    assert "unchecked: collisions" in node.out
    with animating(node, lambda _: 0.3):
        node.wait_for(
            lambda: robot.positions()["elbow"] == pytest.approx(0.3, abs=1e-4), "the pose"
        )

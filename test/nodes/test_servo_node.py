"""The orientation servo over real ROS, with the physics stand-in and the player."""

import signal

import numpy as np
import pytest
from physics_robots import joint, link, urdf_of
from ros_harness import table, wait_for
from ros_robots import Setup

pytest.importorskip("mujoco", "3.15")
pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from pose2robo_ros.cli.launching.servo import standin_commands

pytest_plugins = ["ros_harness", "ros_robots"]
JOINTS = ("roll", "yaw", "pitch")  # the controller's order, which is not the URDF's
GAINS = ("--kp", 6, "--kv", 1.5, "--gravity")


@pytest.fixture
def urdf(tmp_path):
    """Damped by itself, so that it settles however late a busy machine delivers the torques."""
    damped = {"more": '<dynamics damping="2"/>', "effort": 5}
    (tmp_path / "head.urdf").write_text(
        urdf_of(
            *map(link, ("base", "a", "b")),
            link("head", 1, "0.05 0 0", inertia=0.3),
            joint("yaw", "base", "a", "0 0 1", **damped),
            joint("pitch", "a", "b", "0 1 0", **damped),
            joint("roll", "b", "head", "1 0 0", **damped),
        )
    )
    return tmp_path / "head.urdf"


def start_standin(ros, urdf, *more):
    return ros.standin(urdf, "--physics", "--effort-controller", f"neck={','.join(JOINTS)}", *more)


def test_the_last_zero_torque_arrives_though_most_messages_are_lost(ros, urdf):
    standin = start_standin(ros, urdf, "--loss", 0.85)
    words = ["--urdf", urdf, "--controller", "neck", "--stale-after", 1, *GAINS]
    servo = ros.start("orientation-servo", *words)
    commands = ros.listen(Float64MultiArray, "neck/commands")
    servo.wait_for(lambda: len(commands) > 100, "enough torques for some to arrive")
    assert any(standin.states[-1].effort)
    servo.signal(signal.SIGTERM)
    assert servo.wait() == 0
    wait_for(lambda: not any(standin.states[-1].effort), "zero torque", seconds=3)


def test_it_follows_the_player_and_leaves_zero_on_stale_states_and_on_exit(ros, urdf):
    standin = start_standin(ros, urdf)
    commands = ros.listen(Float64MultiArray, "neck/commands")
    servo = ros.start(
        "orientation-servo", "--urdf", urdf, "--controller", "neck", "--stale-after", 1, *GAINS
    )
    servo.says("driving roll, yaw, pitch")
    (ros.folder / "pose.csv").write_text("time,yaw,pitch,roll\n0,0.9,-0.5,0.3\n1,0.9,-0.5,0.3\n")
    away = ("--ros-args", "-r", "joint_states:=pose2robo/joint_states", "--")
    player = ros.start("play", "pose.csv", "--urdf", urdf, "--loop", *away)

    def arrived():
        return np.abs(table(standin.states[-1:], JOINTS)[1] - (0.3, 0.9, -0.5)).max() < 0.01

    servo.wait_for(arrived, "the commanded pose")
    player.signal(signal.SIGINT)
    servo.wait_for(lambda: servo.out.endswith("holding\n"), "holding")
    assert np.abs(commands[-1].data).max() > 0.2

    standin.signal(signal.SIGSTOP)
    servo.wait_for(lambda: not any(commands[-1].data), "zero torque")
    servo.says("limp")
    standin.signal(signal.SIGCONT)
    servo.wait_for(lambda: any(commands[-1].data), "torque again")

    servo.signal(signal.SIGTERM)
    assert servo.wait() == 0
    wait_for(lambda: not any(commands[-1].data) and not any(standin.states[-1].effort), "zero")
    assert np.abs([command.data for command in commands]).max() <= 5


def test_a_wrong_order_of_joints_is_refused_before_any_torque(ros, urdf):
    start_standin(ros, urdf)
    commands = ros.listen(Float64MultiArray, "neck/commands")
    servo = ros.start(
        "orientation-servo", "--urdf", urdf, "--controller", "neck=yaw,pitch,roll", *GAINS
    )
    assert servo.wait() == 2
    assert 'takes torques for "roll", "yaw", "pitch"' in servo.err
    assert not commands


def test_a_position_controller_gets_no_torques_to_take_for_angles(ros, start_robot, urdf):
    robot = start_robot(Setup(urdf.name, forward={"neck": JOINTS}, start={"pitch": 0.4}))
    servo = ros.start("orientation-servo", "--urdf", urdf, "--controller", "neck", *GAINS)
    assert servo.wait() == 2
    assert 'takes "position", not torques' in servo.err
    assert robot.positions()["pitch"] == pytest.approx(0.4)


def test_a_runaway_ends_it_with_zero_torque(ros, urdf):
    commands = ros.listen(Float64MultiArray, "neck/commands")
    servo = ros.start(
        "orientation-servo", "--urdf", urdf, "--controller", "neck=yaw,pitch,roll", *GAINS
    )
    states = ros.publisher(JointState, "joint_states")

    def tell(speed):
        states.publish(JointState(name=JOINTS, position=[0.0] * 3, velocity=[speed] * 3))

    servo.wait_for(lambda: tell(1.0) or any(any(each.data) for each in commands), "a torque")
    wait_for(lambda: tell(40.0) or not servo.running, "its end")
    assert servo.wait() == 1
    assert "ran away" in servo.err
    wait_for(lambda: not any(commands[-1].data), "zero torque")


def test_the_launch_file_defaults_to_the_physics_stand_in():
    names = "urdf motion group namespace gravity limits kp kv damping_ratio use_sim_time rate"
    names += " stale_after"
    commands = standin_commands(dict.fromkeys(names.split(), ""), "/private")
    efforts = "/private/efforts=left_shoulder_pitch,left_shoulder_roll,left_shoulder_yaw"
    assert commands["standin"]["physics"] == "true"
    assert commands["standin"]["effort_controller"] == efforts
    assert commands["orientation-servo"]["controller"] == efforts
    assert commands["play"]["controller"] == "/private/controller"
    assert commands["play"]["ignore"].split() == efforts.partition("=")[2].split(",")

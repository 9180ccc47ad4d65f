"""The stand-in's command. test/ros2_control compares it with the real controllers."""

import signal

import numpy as np
import pytest
from ros_harness import table, wait_for

from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["ros_harness"]


def point_message(name, seconds, position):
    from rclpy.duration import Duration
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    due = Duration(seconds=seconds).to_msg()
    point = JointTrajectoryPoint(positions=[position], time_from_start=due)
    return JointTrajectory(joint_names=[name], points=[point])


def test_the_node_follows_rejects_and_ends_cleanly(ros):
    from trajectory_msgs.msg import JointTrajectory

    (ros.folder / "start.yaml").write_text("elbow: 0.4\n")
    words = ["--controller", "arm", "--controller", "hand=gripper", "--start", "start.yaml"]
    standin = ros.standin(demo_urdf(), *words, env=ros.without("control_msgs"))
    hand = ros.publisher(JointTrajectory, "hand/joint_trajectory")
    standin.answers(
        hand,
        point_message("elbow", 0.1, 1.0),
        'hand rejected a trajectory: "elbow" is not one of its joints',
    )
    hand.publish(point_message("gripper", 0.3, 0.01))
    names = ["gripper", "gripper_mimic", "elbow"]
    wait_for(lambda: table(standin.states[-1:], names)[1][0, 0] == 0.01)
    stamps, positions = table(standin.states, names)
    assert (np.diff(stamps) > 0).all()
    assert np.abs(positions[-1]).tolist() == [0.01, 0.01, 0.4]
    assert (positions[:, 2] == 0.4).all()
    standin.signal(signal.SIGINT)
    assert standin.wait() == 0


def test_in_physics_a_torque_moves_its_joint_and_holds(ros):
    pytest.importorskip("mujoco")
    from std_msgs.msg import Float64MultiArray

    words = ["--physics", "--controller", "arm", "--effort-controller", "push=shoulder_pan"]
    standin = ros.standin(demo_urdf(), *words)
    push = ros.publisher(Float64MultiArray, "push/commands")
    standin.answers(push, Float64MultiArray(data=[1.0, 2.0]), "push rejected a command")
    push.publish(Float64MultiArray(data=[3.0]))
    wait_for(lambda: table(standin.states[-1:], ["shoulder_pan"])[1] > 0.3)
    assert table(standin.states[-1:], ["shoulder_pan"], "effort")[1] == pytest.approx(3.0)


def test_a_board_takes_joint_states_and_loses_some(ros):
    from sensor_msgs.msg import JointState

    flaws = ["--loss", "0.5", "--velocities", "none", "--blocked", "gripper"]
    standin = ros.standin(demo_urdf(), "--joint-commands", "joint_command", *flaws)
    board = ros.publisher(JointState, "joint_command")
    for step in range(1, 31):
        seen = len(standin.states)
        board.publish(JointState(name=["gripper", "x", "elbow"], position=[0.01, 9.0, step / 100]))
        wait_for(lambda seen=seen: len(standin.states) > seen + 3)
    positions = table(standin.states, ["elbow", "gripper"])[1]
    assert 5 < len(set(positions[:, 0])) < 25
    assert not positions[:, 1].any()
    assert not standin.states[-1].velocity


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ([], "add --controller"),
        (["--controller", "a", "--controller", "b"], "b=JOINT"),
        (["--controller", "a=elbow", "--controller", "b=elbow"], "both own"),
        (["--controller", "a=elbo"], 'did you mean "elbow"'),
        (["--controller", "my arm"], "not a ROS name"),
        (["--effort-controller", "a=elbow"], "needs --physics"),
        (["--gripper", "hand"], "--gripper hand=JOINT"),
        (["--controller", "a", "--gripper", "a=gripper"], "rename one"),
        (["--controller", "arm", "--inactive", "arn"], 'did you mean "arm"'),
        (["--controller", "a", "--physics", "--lag", "1"], "without --physics"),
        (["--controller", "a", "--loss", "2"], "between 0 and 1"),
    ],
)
def test_bad_controllers_are_refused(cli, words, cure):
    outcome = cli("standin", "--urdf", demo_urdf(), *words)
    assert (outcome.status, cure in outcome.err) == (2, True), outcome.err

"""`play` by each transport, and beside other programs: on the stand-in, and on ros2_control."""

import signal
import time

import numpy as np
import pytest
from reference import read_table
from ros_harness import table, wait_for
from ros_rig import BOUNDED_URDF, JOINTS, URDF, VELOCITY, wave, write_rig
from ros_robots import SCALABLE, Setup, start_standin

from pose2robo_ros.model.motion import Motion

pytest.importorskip("control_msgs")
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

pytest_plugins = ["ros_harness", "ros_robots"]
ARM = JOINTS[:3]
ONE_CONTROLLER = Setup("rig.urdf", trajectory={"arm": JOINTS})


def play(ros, *words, **options):
    return ros.start("play", "clip.csv", "--stale-after", 3, "--timeout", 30, *words, **options)


def play_on_arm(ros, *words, **options):
    return play(ros, "--urdf", "rig.urdf", "--controller", "arm", *words, **options)


def assert_arrived(player, robot, motion):
    assert player.wait() == 0, player.err
    positions = robot.positions()
    assert [positions[name] for name in JOINTS] == pytest.approx(motion.positions[-1], abs=1e-4)


@pytest.mark.parametrize(
    ("setup", "ways"),
    [
        (Setup("rig.urdf", {"arm": ARM}, gripper={"hand": "finger"}), ["action", "gripper action"]),
        (
            Setup(
                "rig.urdf",
                forward={"arm": ARM},
                parallel_gripper={"hand": "finger"},
            ),
            ["forward commands", "gripper action"],
        ),
    ],
)
def test_controller_auto_is_the_whole_command(ros, start_robot, setup, ways):
    motion = write_rig(ros.folder, wave(0.5))
    robot = start_robot(setup)
    player = play(ros, "--controller", "auto")
    assert_arrived(player, robot, motion)
    assert f'"wrist" by {ways[0]}; "hand" gets "finger" by {ways[1]}' in player.out


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({}, "allow_integration_in_goal_trajectories"), (SCALABLE, 'give "wrist" position limits')],
)
def test_a_scaled_robot_that_every_stop_would_jolt_is_refused(ros, start_robot, settings, cure):
    """Our URDF has no continuous joint, but the robot's own has."""
    write_rig(ros.folder, wave(0.5))
    robot = start_robot(Setup("rig.urdf", {"arm": JOINTS}, speed=0.5, **settings))
    (ros.folder / "bounded.urdf").write_text(BOUNDED_URDF)
    player = play(ros, "--urdf", "bounded.urdf", "--controller", "arm")
    assert player.wait() == 1 and "speed scaling of 50%" in player.err and cure in player.err
    assert not np.ptp(robot.output("arm")[1], axis=0).any()


@pytest.mark.parametrize("transport", ["action", "topic"])
def test_ctrl_c_at_a_scaling_of_zero_holds_when_the_scaling_returns(ros, start_robot, transport):
    """With the default watchdogs."""
    write_rig(ros.folder, wave(20.0))
    robot = start_robot(ONE_CONTROLLER)
    player = ros.start("play", "clip.csv", "--controller", "auto", "--transport", transport)
    player.says("playing")
    robot.scale("arm", 0.0)
    since = robot.count("arm")
    player.signal(signal.SIGINT)
    assert player.wait() == 130, player.err
    robot.scale("arm", 1.0)
    time.sleep(0.5)
    assert not np.ptp(robot.output("arm", since)[1], axis=0).any()


def test_a_stall_of_the_player_is_not_blamed_on_the_driver(ros):
    """With the default watchdogs."""
    motion = write_rig(ros.folder, wave(3.0))
    robot = start_standin(ros, ONE_CONTROLLER)
    player = ros.start("play", "clip.csv", "--controller", "auto", "--horizon", 1.5)
    player.says("playing")
    player.signal(signal.SIGSTOP)
    time.sleep(2.5)
    player.signal(signal.SIGCONT)
    assert_arrived(player, robot, motion)
    assert "this machine was too busy" in player.err


def test_a_robot_on_simulated_time_is_refused_without_use_sim_time(ros):
    from rclpy.time import Time
    from rosgraph_msgs.msg import Clock

    write_rig(ros.folder, wave(0.5))
    clock = ros.node.create_publisher(Clock, f"{ros.namespace}/clock", 10)
    began = time.monotonic()

    def tick():
        clock.publish(Clock(clock=Time(seconds=(time.monotonic() - began) / 2).to_msg()))

    ros.node.create_timer(0.01, tick)
    remap = ["--ros-args", "-r", f"/clock:={clock.topic_name}"]
    start_standin(ros, ONE_CONTROLLER, "--use-sim-time", *remap, "--")
    player = play_on_arm(ros, *remap)
    assert player.wait() != 0 and "add --use-sim-time" in player.err, player.err


def test_a_gripper_that_grasps_gets_one_gentle_goal_for_each_stroke(ros):
    """The server is as Franka's: no `joint` parameter, and a failed grasp is an abort."""
    from control_msgs.action import GripperCommand
    from rclpy.action import ActionServer

    times = np.arange(76) / 30
    opening = np.clip(times, 0, 1) - np.clip(times - 1.5, 0, 1)
    finger = 0.02 - 0.02 * np.cos(np.pi * opening)
    write_rig(ros.folder, Motion(("finger",), times, finger[:, None]))
    (ros.folder / "rig.urdf").write_text(URDF.replace('effort="10"', 'effort="100"'))
    goals = []

    def execute(handle):
        goals.append(handle.request.command)
        (handle.succeed if goals[-1].position > 0.01 else handle.abort)()
        return GripperCommand.Result()

    ActionServer(ros.node, GripperCommand, f"{ros.namespace}/hand/gripper_action", execute)
    start_standin(ros, Setup("rig.urdf", {"arm": ARM}))
    player = play_on_arm(ros, "--controller", "hand=finger")
    assert player.wait() == 0, player.err
    assert [goal.position for goal in goals] == pytest.approx([0.04, 0.0], abs=1e-4)
    assert [goal.max_effort for goal in goals] == [20.0, 20.0]
    assert "hand aborted its move to" in player.err


def test_without_control_msgs_a_lossy_topic_takes_a_dense_clip_in_small_messages(ros):
    motion = write_rig(ros.folder, wave(2.5, fps=500))
    robot = start_standin(ros, ONE_CONTROLLER, "--loss", 0.1)
    sent = ros.listen(JointTrajectory, "arm/joint_trajectory", raw=True)
    player = play_on_arm(ros, env=ros.without("control_msgs"))
    assert_arrived(player, robot, motion)
    assert "by topic" in player.out and max(map(len, sent)) < 130_000 < sum(map(len, sent)) / 3


def test_joint_state_commands_without_feedback_start_from_the_stated_pose(ros):
    motion = write_rig(ros.folder, wave(0.5))
    (ros.folder / "start.yaml").write_text("{shoulder: 0.3, elbow: 0, wrist: 0.2, finger: 0.02}")
    commands = ros.listen(JointState, "servos")
    words = ["--controller", "servos", "--no-feedback", "--start", "start.yaml", "--log", "log.csv"]
    player = play(ros, "--urdf", "rig.urdf", *words)
    assert player.wait() == 0, player.err
    assert "stops at the last pose with no brake" in player.err
    stamps, positions = table(commands, JOINTS)
    np.testing.assert_allclose(
        positions[[0, -1]], [[0.3, 0, 0.2, 0.02], motion.positions[-1]], atol=1e-5
    )
    assert (
        np.abs(np.diff(positions, axis=0)) <= (np.diff(stamps)[:, None] + 0.01) * VELOCITY
    ).all()
    assert not any(each.velocity or each.effort for each in commands)
    assert read_table(ros.folder / "log.csv")[0] == ["time", *JOINTS, "clip time"]


@pytest.mark.parametrize("interface", ["effort", None])
def test_positions_never_go_to_what_may_take_torques(ros, interface):
    from std_msgs.msg import Float64MultiArray

    write_rig(ros.folder, wave())
    ros.node.declare_parameter("joints", list(JOINTS))
    if interface:
        ros.node.declare_parameter("interface_name", interface)
    commands = ros.listen(Float64MultiArray, "arm/commands")
    player = play_on_arm(ros)
    assert player.wait() == 2 and not commands
    assert ('takes "effort"' if interface else "positions or torques") in player.err


def test_an_inactive_controller_is_named(ros, start_robot):
    write_rig(ros.folder, wave())
    start_robot(Setup("rig.urdf", {"arm": JOINTS}, inactive=("arm",)))
    player = play_on_arm(ros, "--timeout", 3)
    assert player.wait() == 1 and "arm is inactive; activate it" in player.err


@pytest.mark.parametrize("transport", ["action", "topic"])
def test_a_controller_that_is_deactivated_under_way_is_named(ros, start_robot, transport):
    write_rig(ros.folder, wave(20.0))
    robot = start_robot(ONE_CONTROLLER)
    player = play_on_arm(ros, "--transport", transport)
    player.says("playing")
    robot.switch(deactivate=["arm"])
    assert player.wait() == 1 and "arm is inactive" in player.err


def test_the_controllers_own_abort_is_named_and_not_hidden_by_a_full_disk(ros):
    write_rig(ros.folder, wave(20.0))
    setup = Setup("rig.urdf", {"arm": JOINTS}, path_tolerance=0.03)
    start_standin(ros, setup, "--blocked", "shoulder")
    player = play_on_arm(ros, "--log", "/dev/full")
    assert player.wait() == 1 and "the log ends" in player.err
    assert "aborted the trajectory" in player.err and "path tolerance" in player.err


def test_a_second_pose2robo_is_turned_away_and_another_sender_is_yielded_to(ros, start_robot):
    write_rig(ros.folder, wave(60.0))
    robot = start_robot(ONE_CONTROLLER)
    first = play_on_arm(ros, "--transport", "topic")
    first.says("playing")
    second = play_on_arm(ros)
    assert second.wait() == 1 and "another pose2robo" in second.err
    assert "lead-in" not in second.out.splitlines() and first.running

    publisher = ros.publisher(JointTrajectory, "arm/joint_trajectory")
    home = JointTrajectoryPoint(positions=[0.0] * 4)
    home.time_from_start.sec = 1
    theirs = JointTrajectory(joint_names=JOINTS, points=[home])
    # The controller listens best-effort, and may not know of this publisher yet.
    wait_for(lambda: publisher.publish(theirs) or "braking" in first.out.splitlines())
    assert first.wait() == 1 and "another sender" in first.err and "/watcher" in first.err
    wait_for(lambda: not any(robot.positions()[name] for name in JOINTS), "the other's goal")


def test_a_second_publisher_of_joint_states_is_named(ros, start_robot):
    write_rig(ros.folder, wave(20.0))
    robot = start_robot(ONE_CONTROLLER)
    player = play_on_arm(ros)
    publisher = ros.publisher(JointState, "joint_states")
    player.wait_for(lambda: robot.positions()["shoulder"] > 0.6, "a raised shoulder")
    zeros = JointState(name=JOINTS, position=[0.0] * 4)
    wait_for(lambda: publisher.publish(zeros) or not player.running)
    assert player.wait() == 1
    assert "false joint states" in player.err and "several publishers" in player.err, player.err
    stamps, reference = robot.reference("arm")
    assert (
        np.abs(np.diff(reference, axis=0)) <= (np.diff(stamps)[:, None] + 0.01) * VELOCITY
    ).all()

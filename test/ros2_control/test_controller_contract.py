"""The stand-in against the real ros2_control: each scenario has one expectation for both."""

import time

import numpy as np
import pytest
from ros_harness import finish, seconds, wait_for
from ros_rig import URDF
from ros_robots import SCALABLE, Setup, accelerations

pytest_plugins = ["ros_harness", "ros_robots"]

ARM = ["shoulder", "elbow"]
SUCCEEDED, CANCELED, ABORTED = 4, 5, 6  # of action_msgs/GoalStatus
SPEED = 0.5  # rad/s, of the shoulder in `ramp`


@pytest.fixture
def arm(ros, start_robot):
    (ros.folder / "rig.urdf").write_text(URDF)
    return lambda **settings: start_robot(Setup("rig.urdf", {"arm": ARM}, **settings))


def message(times, *fields, stamp=0.0, names=ARM):
    from rclpy.duration import Duration
    from rclpy.time import Time
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    trajectory = JointTrajectory(joint_names=names)
    trajectory.header.stamp = Time(nanoseconds=round(stamp * 1e9)).to_msg()
    for row, at in enumerate(times):
        point = JointTrajectoryPoint(time_from_start=Duration(seconds=at).to_msg())
        for name, values in zip(("positions", "velocities", "accelerations"), fields, strict=False):
            setattr(point, name, [float(value) for value in values[row]])
        trajectory.points.append(point)
    return trajectory


def nanoseconds(time):
    return time.sec * 10**9 + time.nanosec


def ramp(stamp=0.0):
    """The shoulder at a steady speed for 3 s."""
    return message([0.0, 3.0], [[0, 0], [3 * SPEED, 0]], stamp=stamp)


def send(ros, trajectory, **fields):
    from control_msgs.action import FollowJointTrajectory as Follow

    goal = Follow.Goal(trajectory=trajectory, **fields)
    return ros.send_goal(Follow, "arm/follow_joint_trajectory", goal)


def wait_until_past(robot, position):
    wait_for(lambda: robot.latest("arm").reference.positions[0] > position, "the arm to move")


def since_restart(robot):
    """The states from the last one before the trajectory's time fell back, which a new one does."""

    def found():
        states = robot.states("arm")
        places = np.array([seconds(state.reference.time_from_start) for state in states])
        moving = np.array([state.reference.positions[0] > 0.05 for state in states])
        falls = np.flatnonzero((np.diff(places) < 0) & moving[:-1])
        return len(falls) and states[falls[0] :]

    return wait_for(found, "the new trajectory")


@pytest.mark.parametrize("fields", [1, 2, 3])
def test_a_stamped_trajectory_is_interpolated_by_its_fields(ros, arm, fields):
    from scipy.interpolate import BPoly

    robot = arm()
    times = [0.0, 0.3, 0.45, 1.0]
    knots = np.random.default_rng(fields).normal(scale=0.3, size=(4, 3, 2))
    knots[0] = 0
    knots[-1, 1:] = 0
    stamp = time.time() + 0.5
    swapped = knots[:, :fields, ::-1].transpose(1, 0, 2)
    end = finish(send(ros, message(times, *swapped, stamp=stamp, names=ARM[::-1])))
    assert (end.status, end.result.error_code) == (SUCCEEDED, 0)
    stamps, reference = robot.reference("arm")
    during = (stamps > stamp + 0.3) & (stamps < stamp + 1.0)
    expected = BPoly.from_derivatives(times, knots[:, :fields])(stamps[during] - stamp)
    assert during.sum() > 10
    np.testing.assert_allclose(reference[during], expected, atol=3e-3)


def test_the_command_is_one_cycle_ahead(ros, arm):
    robot = arm()
    send(ros, ramp())
    wait_until_past(robot, 0.2)
    state = robot.latest("arm")
    assert state.output.positions[0] - state.reference.positions[0] == pytest.approx(SPEED / 100)


def test_lag_is_the_same(ros, arm):
    robot = arm(lag=0.04)
    send(ros, ramp())
    wait_until_past(robot, 0.6)
    errors = [state.error.positions[0] for state in robot.states("arm", -30)]
    assert np.median(errors) == pytest.approx(0.04 * SPEED, rel=0.1)


def test_stamp_zero_starts_from_the_measured_state(ros, arm):
    robot = arm(lag=0.04)
    send(ros, ramp())
    wait_until_past(robot, 0.3)
    send(ros, message([2.0], [[1.5, 0]]))
    first = since_restart(robot)[1]
    late = SPEED * 1.5 * seconds(first.reference.time_from_start)  # if its first state was lost
    assert abs(first.error.positions[0]) <= late + 1e-9


def test_from_the_desired_state_it_skips_a_cycle(ros, arm):
    robot = arm(lag=0.04, from_desired=True)
    stamp = time.time()
    send(ros, ramp(stamp))
    wait_until_past(robot, 0.3)
    send(ros, message([2.0], [[SPEED * (time.time() - stamp + 2.0), 0]]))
    before, first = since_restart(robot)[:2]
    elapsed = seconds(first.header.stamp) - seconds(before.header.stamp)
    step = first.reference.positions[0] - before.reference.positions[0]
    assert step / SPEED - elapsed == pytest.approx(0.01, abs=0.003)


def test_a_past_stamp_joins_midway_whatever_the_state(ros, arm):
    robot = arm(lag=0.04)
    stamp = time.time() - 1.0
    first = send(ros, ramp(stamp))
    wait_until_past(robot, 0.6)
    since = robot.count("arm")
    send(ros, ramp(stamp))
    end = finish(first)
    assert (end.status, end.result.error_code) == (ABORTED, -1)
    wait_for(lambda: robot.count("arm") > since + 20)
    stamps, reference = robot.reference("arm", since)
    np.testing.assert_allclose(reference[:20, 0], SPEED * (stamps[:20] - stamp), atol=1e-3)
    assert np.median(np.abs(accelerations(stamps, reference))) < 0.5


def test_scaling_slows_the_clock_and_a_new_message_sets_it_anew(ros, arm):
    robot = arm(speed=0.5)
    stamp = time.time() + 0.2
    send(ros, ramp(stamp))
    wait_until_past(robot, 0.15)
    stamps, reference = robot.reference("arm", -20)
    assert np.polyfit(stamps - stamp, reference[:, 0], 1)[0] == pytest.approx(SPEED / 2, rel=0.02)
    since = robot.count("arm") - 1
    send(ros, ramp(stamp))
    wait_for(lambda: np.diff(robot.reference("arm", since)[1][:, 0]).max(initial=0) > 0.1, "a jump")


def test_its_state_names_the_running_message_and_the_scaled_time_along_it(ros, arm):
    robot = arm(speed=0.5)
    sent = ramp(time.time())
    send(ros, sent)
    wait_until_past(robot, 0.15)
    state = robot.latest("arm")
    began = nanoseconds(state.header.stamp) - nanoseconds(state.feedback.time_from_start)
    assert began == nanoseconds(sent.header.stamp)
    elapsed = seconds(state.reference.time_from_start)
    assert state.reference.positions[0] == pytest.approx(SPEED * elapsed)
    assert state.output.positions[0] == pytest.approx(SPEED * (elapsed + 0.01))


def test_points_without_positions_are_integrated_from_the_last_command(ros, arm):
    relative = message([0.5, 1.0], [[], []], [[0.4, 0.0], [0.0, 0.0]])
    robot = arm(start={"shoulder": 0.3}, **SCALABLE)
    assert finish(send(ros, relative)).status == SUCCEEDED
    # The first span begins one cycle before the message.
    assert robot.latest("arm").output.positions[0] == pytest.approx(0.3 + 0.202, abs=1e-3)


def test_cancel_steps_to_the_measured_position(ros, arm):
    robot = arm(lag=0.1)
    handle = send(ros, ramp())
    wait_until_past(robot, 0.3)
    handle.cancel_goal_async()
    end = finish(handle)
    assert (end.status, end.result.error_code) == (CANCELED, 0)
    wait_for(lambda: robot.latest("arm").reference.velocities[0] == 0)
    reference = robot.reference("arm")[1][:, 0]
    # It steps back by the lag, and by more if the machine held up a cycle.
    assert 0.07 * SPEED < reference.max() - reference[-1] < 0.3 * SPEED


def test_tolerances_abort_and_one_unknown_joint_drops_them_all(ros, arm):
    pytest.importorskip("control_msgs")
    from builtin_interfaces.msg import Duration
    from control_msgs.msg import JointTolerance

    arm(lag=0.3)
    tight = JointTolerance(name="shoulder", position=0.01)
    unknown = JointTolerance(name="knee", position=0.01)
    for target, fields, expected in (
        (0.5, {"path_tolerance": [tight]}, (ABORTED, -4)),
        (0.8, {"path_tolerance": [tight, unknown]}, (SUCCEEDED, 0)),
        (-1, {"goal_tolerance": [tight], "goal_time_tolerance": Duration(nanosec=10**8)}, None),
    ):
        end = finish(send(ros, message([0.3], [[target, 0]]), **fields))
        assert (end.status, end.result.error_code) == (expected or (ABORTED, -5))


def test_it_rejects_the_same_goals(ros, arm):
    robot = arm()
    rest = [[0.1, 0.1]]
    for bad in (
        message([], []),
        message([1.0], [[0.1]], names=["elbow"]),
        message([1.0], rest, names=["elbow", "knee"]),
        message([1.0], [[0.1]]),
        message([1.0, 1.0], rest * 2),
        message([1.0], rest, stamp=time.time() - 2),
        message([1.0], rest, [[0, 2e-7]]),
    ):
        assert not send(ros, bad).accepted
    running = send(ros, ramp())
    robot.switch(deactivate=["arm"])
    assert not send(ros, ramp()).accepted
    robot.switch(activate=["arm"])
    assert send(ros, message([1.0], [[1e6, 0]])).accepted
    assert running.accepted


def test_a_topic_message_replaces_a_goal_which_then_succeeds(ros, arm):
    from rclpy.qos import ReliabilityPolicy
    from trajectory_msgs.msg import JointTrajectory

    robot = arm()
    topic = ros.publisher(JointTrajectory, "arm/joint_trajectory")
    (listener,) = ros.node.get_subscriptions_info_by_topic(topic.topic_name)
    assert listener.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    handle = send(ros, ramp())
    wait_until_past(robot, 0.2)
    topic.publish(message([0.2], [[-0.1, 0.2]]))
    assert finish(handle).status == SUCCEEDED
    wait_for(lambda: robot.positions()["shoulder"] == -0.1)


def test_grippers_forward_controllers_and_the_list(ros, start_robot):
    pytest.importorskip("control_msgs")
    from control_msgs.action import GripperCommand, ParallelGripperCommand
    from controller_manager_msgs.srv import ListControllers
    from std_msgs.msg import Float64MultiArray, String

    (ros.folder / "rig.urdf").write_text(URDF)
    robot = start_robot(
        Setup(
            "rig.urdf",
            trajectory={"arm": ["shoulder"]},
            forward={"servos": ["elbow"]},
            gripper={"hand": "finger"},
            parallel_gripper={"claw": "wrist"},
            inactive=("arm",),
        )
    )
    listed = robot.manage(ListControllers, "list_controllers", ListControllers.Request())
    assert {each.name: (each.state, each.claimed_interfaces) for each in listed.controller} == {
        "joint_state_broadcaster": ("active", []),
        "arm": ("inactive", []),
        "servos": ("active", ["elbow/position"]),
        "hand": ("active", ["finger/position"]),
        "claw": ("active", ["wrist/position"]),
    }
    assert 'name="rig"' in wait_for(ros.listen(String, "robot_description", True).copy)[0].data

    close = GripperCommand.Goal()
    close.command.position = 0.03
    end = finish(ros.send_goal(GripperCommand, "hand/gripper_cmd", close))
    assert (end.status, end.result.reached_goal, end.result.position) == (SUCCEEDED, True, 0.03)

    pinch = ParallelGripperCommand.Goal()
    assert not ros.send_goal(ParallelGripperCommand, "claw/gripper_cmd", pinch).accepted
    pinch.command.position = [0.4]
    end = finish(ros.send_goal(ParallelGripperCommand, "claw/gripper_cmd", pinch))
    assert (end.status, list(end.result.state.position)) == (SUCCEEDED, [0.4])

    commands = ros.publisher(Float64MultiArray, "servos/commands")
    wait_for(
        lambda: commands.publish(Float64MultiArray(data=[5.0])) or robot.positions()["elbow"] == 5
    )

"""As processes, `play` and `show` spare the robot's motors and its own links."""

import json
import signal

import numpy as np
import pytest
import yaml
from collision_judge import ARM, GOAL, START, PandaJudge
from reference import example_urdf
from ros_harness import seconds, wait_for
from torque_judge import TorqueJudge, controller_states, real_arm, shaking

from pose2robo_ros import Motion, write_csv
from pose2robo_ros.trajectory.curve.trajectory import Trajectory

pytest.importorskip("rclpy")
from trajectory_msgs.msg import JointTrajectory

pytest_plugins = ["ros_harness"]
BUSY_MACHINE = ("--stale-after", 3, "--timeout", 30)
ONLY_TORQUE = ("--skip", "assumed-limits")  # those would keep the UR5 well below its efforts


def stand(ros, urdf, names, pose):
    """A stand-in in this pose. Returns the list of what is sent to it."""
    (ros.folder / "start.yaml").write_text(
        yaml.safe_dump(dict(zip(names, pose.tolist(), strict=True)))
    )
    ros.standin(urdf, "--controller", "arm", "--start", "start.yaml")
    return ros.listen(JointTrajectory, "pose2robo/sent_trajectory")


def play(ros, urdf, *words):
    """With a horizon that puts the whole run into the first message."""
    on_robot = ("--urdf", urdf, "--controller", "arm", "--horizon", 60, *BUSY_MACHINE)
    return ros.start("play", "clip.csv", *on_robot, *words)


def trajectory_in(message, names):
    columns = [message.joint_names.index(name) for name in names]
    points = np.array([[p.positions, p.velocities, p.accelerations] for p in message.points])
    times = [seconds(point.time_from_start) for point in message.points]
    return Trajectory.through(names, times, points.transpose(1, 0, 2)[..., columns])


def test_a_pandas_lead_in_goes_round_its_base(ros):
    urdf = example_urdf("panda.urdf")
    judge = PandaJudge()
    assert judge.depth(np.linspace(START, GOAL, 100)) > 0.1
    write_csv(Motion(ARM, [0, 0.2], [GOAL, GOAL]), ros.folder / "clip.csv")
    sent = stand(ros, urdf, ARM, START)
    player = play(ros, urdf)
    player.wait_for(lambda: sent, "the lead-in")
    way = trajectory_in(sent[0], ARM)
    assert way.positions[[0, -1]] == pytest.approx(np.array([START, GOAL]), abs=1e-5)
    assert judge.depth(controller_states(way, 100)[0]) == 0
    player.says("goes round")


def test_a_torque_fit_is_played_within_the_effort_limits_and_nothing_else_is(ros):
    robot, limits = real_arm("ur5_robot.urdf")
    names = limits.joint_names
    shake = shaking(np.random.default_rng(0), limits, seconds=1).positions
    home = np.array([0, -1, 1, 0, 1, 0])
    motion = Motion(names, np.arange(len(shake)) / 30, home + (shake - shake[0]) / 2)
    write_csv(motion, ros.folder / "clip.csv")
    sent = stand(ros, robot.path, names, home + 0.1)
    refused = play(ros, robot.path, *ONLY_TORQUE, "--payload", 2)
    assert refused.wait() == 1
    assert "torque" in refused.err
    assert not sent

    player = play(ros, robot.path, "--fit", *ONLY_TORQUE, "--payload", 2, "--payload-at", "tool0")
    assert player.wait() == 0, player.err
    wait_for(lambda: sent, "the clip")
    judge = TorqueJudge(robot.xml, names, (2, "tool0", "0 0 0"))
    assert 0.9 < judge.load(controller_states(trajectory_in(sent[0], names))) <= 0.981


def test_a_show_keeps_the_effort_limits_through_its_cues_and_its_brake(ros):
    from std_msgs.msg import String

    robot, limits = real_arm("ur5_robot.urdf")
    names = limits.joint_names
    home = np.array([0, -1, 1, 0, 1, 0])
    times = np.arange(61) / 30
    sway = 0.1 * np.sin(np.pi * times)[:, None]
    write_csv(Motion(names, times, home + sway), ros.folder / "idle.csv")
    shake = shaking(np.random.default_rng(0), limits, seconds=1).positions
    write_csv(Motion(names, times[:31], home + (shake - shake[0]) / 2), ros.folder / "shake.csv")
    (ros.folder / "show.yaml").write_text("idle: idle.csv\nclips: {shake: {motion: shake.csv}}")
    sent = stand(ros, robot.path, names, home)
    events = ros.listen(String, "pose2robo/events")

    def starts(clip):
        told = [json.loads(message.data) for message in list(events)]
        return sum((each["clip"], each["event"]) == (clip, "start") for each in told)

    on_robot = ("--urdf", robot.path, "--controller", "arm", *BUSY_MACHINE)
    load = (*ONLY_TORQUE, "--payload", 2, "--payload-at", "tool0")
    show = ros.start("show", "show.yaml", *on_robot, *load)
    show.wait_for(lambda: starts("idle"), "the idle")
    for count in (1, 2):  # the second cue interrupts the first
        assert ros.call("pose2robo/cue/shake").success
        show.wait_for(lambda count=count: starts("shake") == count, "the clip")
    show.signal(signal.SIGINT)
    assert show.wait() == 130, show.err

    judge = TorqueJudge(robot.xml, names, (2, "tool0", "0 0 0"))
    loads = [judge.load(controller_states(trajectory_in(each, names))) for each in list(sent)]
    assert 0.9 < max(loads) <= 1.002  # a brake may use the margin

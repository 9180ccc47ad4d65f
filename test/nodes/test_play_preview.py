"""`play` with no controller, and `demo`, as processes."""

import re
import signal
import sys
import time
import urllib.request
from dataclasses import replace

import numpy as np
import pytest
from reference import read_table
from ros_harness import seconds, table, wait_for
from ros_rig import JOINTS, wave, write_rig

from pose2robo_ros.api.load import load_motion
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf

pytest.importorskip("rclpy")
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import GetParameters
from ros_foreign_robot import ForeignRobot
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pose2robo_ros.nodes.messages import time_message, transform_message

pytest_plugins = ["ros_harness"]


def walking(motion):
    """The root moves along x at 1 m/s, and turns about z at 1 rad/s."""
    zero, half = motion.times * 0, motion.times / 2
    root = np.column_stack([motion.times, zero, zero, zero, zero, np.sin(half), np.cos(half)])
    return replace(motion, root=root)


def between_frames(motion, times):
    return np.column_stack([np.interp(times, motion.times, each) for each in motion.positions.T])


def test_every_tick_from_the_first_frame_to_the_last(ros):
    motion = write_rig(ros.folder, walking(wave(2.0)))
    states = ros.listen(JointState, "joint_states")
    roots = ros.listen(PoseStamped, "pose2robo/root_pose")
    words = ["--urdf", "rig.urdf", "--rate", 200, "--speed", 2, "--log", "log.csv"]
    player = ros.start("play", "clip.csv", *words)
    assert player.wait() == 0, player.err
    wait_for(lambda: len(states) == len(roots) == 201, "every tick")
    stamps, positions = table(states, [*JOINTS, "thumb"])
    times = np.arange(201) / 100
    np.testing.assert_allclose(np.diff(stamps), 0.005, atol=2e-3)
    np.testing.assert_allclose(positions[:, :4], between_frames(motion, times), atol=2e-6)
    np.testing.assert_array_equal(positions[:, 4], -positions[:, 3])
    assert [each.header.stamp for each in roots] == [each.header.stamp for each in states]
    found = [(each.pose.position.x, each.pose.orientation.z) for each in roots]
    np.testing.assert_allclose(found, np.column_stack([times, np.sin(times / 2)]), atol=2e-6)
    assert roots[0].header.frame_id == "world"
    logged = load_motion(ros.folder / "log.csv")
    np.testing.assert_allclose(logged.times, times / 2, atol=1e-6)
    np.testing.assert_allclose(logged.positions, positions[:, :4], atol=1e-6)
    np.testing.assert_allclose(logged.root[:, 0], times, atol=2e-6)


# As robot_state_publisher listens: best-effort, with Fast DDS's own profile.
PLAIN_SUBSCRIBER = """
import os, sys, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
for name in ("FASTRTPS", "FASTDDS"):
    os.environ.pop(f"{name}_DEFAULT_PROFILES_FILE", None)
rclpy.init()
node = rclpy.create_node("display", namespace=sys.argv[1], start_parameter_services=False)
node.create_subscription(
    JointState, "joint_states", lambda m: print(m.position[0], flush=True), qos_profile_sensor_data
)
print("listening", file=sys.stderr, flush=True)
rclpy.spin(node)
"""


def test_the_first_frame_reaches_a_subscriber_that_is_found_long_after_another(ros):
    motion = write_rig(ros.folder, wave(0.3))
    states = ros.listen(JointState, "joint_states")
    display = ros.run(sys.executable, "-c", PLAIN_SUBSCRIBER, ros.namespace)
    display.says("listening")
    display.signal(signal.SIGSTOP)  # so that it is surely found late, as when its greeting is lost
    player = ros.start("play", "clip.csv", "--rate", 10)
    player.says("waiting")
    time.sleep(2)
    display.signal(signal.SIGCONT)
    assert player.wait() == 0, player.err
    wait_for(lambda: len(display.out.split()) == len(states) == 4, "all four poses", seconds=5)
    firsts = [float(display.out.split()[0]), states[0].position[0]]
    assert firsts == pytest.approx([motion.positions[0, 0]] * 2, abs=1e-6)


def test_stamps_rise_across_loops_and_pauses_and_a_latecomer_gets_the_clip(ros):
    motion = write_rig(ros.folder, wave(0.3))
    states = ros.listen(JointState, "joint_states")
    (ros.folder / "params.yaml").write_text(
        "/**/pose2robo:\n  ros__parameters: {motion: clip.csv, loop: true, rate: 5}\n"
    )
    player = ros.start("play", "--ros-args", "--params-file", "params.yaml", "-p", "rate:=50")
    player.wait_for(lambda: len(states) > 40, "two loops")
    assert ros.call("pose2robo/pause").success
    player.says("paused")
    paused = len(states) + 5
    clips = ros.listen(JointTrajectory, "pose2robo/joint_trajectory", latched=True)
    player.wait_for(lambda: clips and len(states) > paused + 10, "the clip")
    request = GetParameters.Request(names=["rate", "motion"])
    rate, name = ros.request(GetParameters, "pose2robo/get_parameters", request).values
    assert (rate.double_value, name.string_value) == (50.0, "clip.csv")
    resumed = len(states)
    assert ros.call("pose2robo/play").success
    player.wait_for(lambda: states[-1].position != states[paused].position, "motion")
    assert ros.call("pose2robo/stop").success and player.wait() == 0
    stamps, positions = table(states, JOINTS)
    assert (np.diff(stamps) > 0).all() and (np.diff(positions[:, 0]) < -0.1).sum() >= 2
    assert not np.ptp(positions[paused:resumed], axis=0).any()
    (clip,) = clips
    assert clip.joint_names == [*JOINTS]
    np.testing.assert_allclose([seconds(p.time_from_start) for p in clip.points], motion.times)
    np.testing.assert_allclose([p.positions for p in clip.points], motion.positions, atol=1e-6)


@pytest.mark.parametrize("robot_starts", ["before", "meanwhile"])
def test_a_preview_leaves_the_joint_states_of_a_running_robot_alone(ros, robot_starts):
    write_rig(ros.folder, wave(0.3))
    states = ros.listen(JointState, "joint_states")
    aside = ros.listen(JointState, "pose2robo/joint_states")
    if robot_starts == "before":
        ros.node.create_publisher(JointState, "joint_states", 1)
    player = ros.start("play", "clip.csv", "--loop", "--rate", 20)
    if robot_starts == "meanwhile":
        player.wait_for(lambda: states, "the preview")
        ros.node.create_publisher(JointState, "joint_states", 1)
    player.wait_for(lambda: aside, "the preview on its own topic")
    count = len(states)
    player.wait_for(lambda: len(aside) > 5, "more of it")
    assert len(states) == count and bool(states) == (robot_starts == "meanwhile")
    assert "as a running robot does" in player.err and "--controller auto" in player.err


def test_simulated_time_drives_the_clip_and_the_stamps(ros):
    motion = write_rig(ros.folder, wave(1.0))
    states = ros.listen(JointState, "joint_states")
    words = ["--ros-args", "-p", "use_sim_time:=true", "-r", f"/clock:={ros.namespace}/clock"]
    player = ros.start("play", "clip.csv", *words)
    clock = ros.publisher(Clock, "clock")
    for count, tenths in enumerate((5000, 5001, 5005, 5006, 5030), 1):
        tick = Clock(clock=time_message(tenths * 100_000_000))
        wait_for(lambda t=tick, n=count: clock.publish(t) or len(states) >= n, "a state")
    assert player.wait() == 0, player.err
    stamps, positions = table(states, JOINTS)
    np.testing.assert_allclose(stamps, [500.0, 500.1, 500.5, 500.6, 503.0], atol=0.011)
    np.testing.assert_allclose(positions, between_frames(motion, stamps - 500), atol=2e-6)


def test_the_log_is_whole_after_a_kill(ros):
    write_rig(ros.folder, wave(60.0))
    player, log = (
        ros.start("play", "clip.csv", "--rate", 500, "--log", "log.csv"),
        ros.folder / "log.csv",
    )
    player.wait_for(lambda: log.exists() and log.stat().st_size > 12_000, "rows")
    player.signal(signal.SIGKILL)
    player.wait()
    header, rows = read_table(log)
    assert header == ["time", *JOINTS, "clip time"]
    assert len(rows) > 200 and log.read_text().endswith("\n")


def test_a_full_disk_does_not_end_the_clip(ros):
    write_rig(ros.folder, wave(0.3))
    states = ros.listen(JointState, "joint_states")
    player = ros.start("play", "clip.csv", "--log", "/dev/full")
    assert player.wait() == 2 and "the log ends after 0 rows" in player.err
    wait_for(lambda: len(states) == 31, "every tick")


def test_view_serves_a_page_and_waits_for_it(ros):
    pytest.importorskip("viser")
    player = ros.start("play", demo_clip(), "--urdf", demo_urdf(), "--view", "--loop")
    player.says("starting when the page is open")
    url = re.search(r"watch at (http://(127\.0\.0\.1|localhost)\S+)", player.out)[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<html" in direct.open(url, timeout=30).read().lower()
    player.signal(signal.SIGINT)
    assert player.wait() == 0


def test_the_root_as_a_transform():
    message = transform_message(time_message(5), "world", "base", np.arange(7.0))
    shift, turn = message.transform.translation, message.transform.rotation
    assert (message.header.frame_id, message.child_frame_id) == ("world", "base")
    assert [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w] == [*range(7)]


def test_the_demo_plays_to_its_end_and_reaches_no_other_robot(ros):
    robot = load_urdf(demo_urdf())
    bystander = ForeignRobot(ros, {"/controller": robot.joint_names})
    heard = ros.listen(JointState, "/joint_states")
    demo = ros.run(sys.executable, "-m", "pose2robo_ros", "demo")
    assert demo.wait(90) == 0, demo.err
    assert "arrived at the last pose" in demo.out
    assert not bystander.accepted + bystander.rejected + heard
    measured = read_table(ros.folder / "pose2robo_demo.csv")[1][:, 1 + len(robot.joint_names) : -1]
    clip = load_motion(demo_clip(), robot).positions
    np.testing.assert_allclose(measured[-1], clip[-1], atol=1e-4)
    measured = measured[np.isfinite(measured).all(axis=1)]  # a stall leaves empty cells
    assert (np.ptp(measured, axis=0) > 0.99 * np.ptp(clip, axis=0)).all()


def test_the_demo_cannot_be_remapped_onto_a_robot(cli):
    rule = "controller/joint_trajectory:=/arm/joint_trajectory"
    outcome = cli("demo", "--ros-args", "-r", rule)
    assert outcome.status == 2 and "takes no remapping" in outcome.err

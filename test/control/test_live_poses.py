from dataclasses import replace

import numpy as np
import pytest
from live_sender import frame, header

from pose2robo_ros.api.load import ReadOptions, open_bones
from pose2robo_ros.control.live.lines import LineReader
from pose2robo_ros.control.live.poses import match_sender
from pose2robo_ros.control.live.settings import LiveSettings
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.description.urdf import load_urdf, parse_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf, share_folder
from pose2robo_ros.model.robot.limits import robot_limits

TURNTABLE = """<robot name="table"><link name="upper"/><link name="fore"/>
<joint name="elbow" type="revolute"><parent link="upper"/><child link="fore"/><axis xyz="0 0 1"/>
<limit lower="-6.3" upper="6.3" effort="9" velocity="1"/></joint></robot>"""


def test_what_the_robot_cannot_do_is_told_but_not_on_every_frame():
    with open_dump(demo_clip()) as (rig, chunks):
        first = next(chunks)[:1]
    told = []
    poses = match_sender(rig, first, load_urdf(demo_urdf()), None, LiveSettings(), told.append)
    stretched = replace(first, pose=first.pose * np.array([1.2, 1.2, 1.2, 1]))
    counts = []
    for now, frames in ((0, first), (1, stretched), (2, stretched), (7, stretched)):
        poses.solve(frames)
        poses.tell_residuals(now)
        counts.append(len(told))
    assert counts == [0, 1, 1, 2]
    assert "stretched by 20%" in told[0]


def test_warnings_from_matching_the_rig_are_told():
    opening, frames = LineReader("sender").feed(header() + frame(1))
    told = []
    robot = load_urdf(demo_urdf())
    poses = match_sender(opening.rig, frames, robot, None, LiveSettings(), told.append)
    assert poses.solve(frames).joint_names == ("elbow",)
    assert '"shoulder_pan"' in told[0]


def test_the_users_limits_choose_the_turn():
    opening, frames = LineReader("sender").feed(header(mapping=None) + frame(1, -1.0))
    robot = parse_urdf(TURNTABLE, "table")
    own = robot_limits(robot)
    angles = []
    for limits in (own, replace(own, lower=np.array([0.0]))):
        poses = match_sender(opening.rig, frames, robot, limits, LiveSettings(), print)
        angles.append(poses.solve(frames).positions[0, 0])
    assert angles == pytest.approx([-1.0, 2 * np.pi - 1.0])


def test_a_heartbeat_holds_a_retargeted_pose_exactly():
    with open_bones(share_folder() / "config" / "demo_human.bvh", ReadOptions()) as (rig, chunks):
        frames = next(iter(chunks))[:12]
    robot = load_urdf(demo_urdf("humanoid"))
    poses = match_sender(rig, frames, robot, None, LiveSettings(retarget=True), print)
    played = poses.solve(frames).positions
    assert np.ptp(played, axis=0).max() > 0.01
    assert (poses.solve(frames[np.full(3, 11)]).positions == played[-1]).all()

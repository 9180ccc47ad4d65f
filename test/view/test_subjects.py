from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.trajectory.preparation.preparation import Preparation
from pose2robo_ros.trajectory.safety.check import check_motion
from pose2robo_ros.view.messages import CommandedPose, MeasuredPose, RunStatus
from pose2robo_ros.view.readout import distance, present_difference
from pose2robo_ros.view.review import Review
from pose2robo_ros.view.subjects import ClipSubject, RunSubject

ARM = load_urdf(demo_urdf("arm"))
LIMITS = robot_limits(ARM)


def test_a_violation_is_put_on_the_link_that_its_joint_moves():
    motion = Motion(("elbow",), np.arange(5.0, 8), np.array([[0], [1.3], [0]]))
    subject = ClipSubject(ARM, LIMITS, Review(motion, check_motion(motion, LIMITS).violations))
    assert subject.flagged_links == {"elbow_link"}
    assert subject.moment().flags == []
    subject.playhead.jump_along(1)
    (flag,) = subject.moment().flags
    assert (flag.title, flag.links) == ("elbow: position", ("elbow_link",))
    assert subject.moment().commanded[ARM.joint_names.index("elbow")] == 1.3


@pytest.mark.parametrize(("limit", "difference"), [(np.inf, 0.01), (9.0, 2 * np.pi + 0.01)])
def test_a_whole_turn_is_no_difference_only_in_an_endless_joint(limit, difference):
    upper = np.full(len(LIMITS.joint_names), limit)
    subject = RunSubject(ARM, replace(LIMITS, lower=-upper, upper=upper))
    subject.take_measured(MeasuredPose(("wrist_roll",), np.array([2 * np.pi + 0.01]), None))
    assert np.nanmax(subject.moment().differences) == pytest.approx(difference)


def test_joints_that_a_robot_does_not_report_are_named():
    subject = RunSubject(ARM, LIMITS)
    subject.take_measured(MeasuredPose(ARM.joint_names[:-1], np.zeros(6), None))
    moment = subject.moment()
    html = present_difference(LIMITS.select(ARM.joint_names), moment.measured, moment.differences)
    assert "not drawn: &quot;gripper&quot;<" in html


def test_a_joint_stays_flagged_while_its_fault_stands():
    subject = RunSubject(ARM, LIMITS)
    for told in (0.15, 0.6, 0.0):  # the fault, the end of the brake, and the way back
        subject.take_commanded(CommandedPose(("elbow",), np.array([told]), None))
        subject.take_measured(MeasuredPose(("elbow",), np.zeros(1), np.array([told])))
        subject.take_status(RunStatus("braking", fault="tracking error"))
    assert [flag.title for flag in subject.moment().flags] == ["elbow was up to 0.6 rad off"]
    subject.take_status(RunStatus("playing"))
    assert subject.moment().flags == []
    subject.take_measured(MeasuredPose(("elbow",), np.array([0.3]), np.array([np.nan])))
    assert np.nanmax(subject.moment().differences) == 0.3  # at rest, against the last command


@pytest.mark.parametrize("joints", [("jaw_motor",), ("jaw_motor", "passive_jaw")])
def test_a_linkage_is_drawn_closed(joints):
    pytest.importorskip("trimesh")
    from pose2robo_ros.view.robot_figure import RobotFigure
    from pose2robo_ros.view.surfaces import robot_surfaces

    robot = load_urdf(Path(__file__).parents[1] / "cases" / "four_bar" / "fourbar.urdf")
    angles = np.array([[0.0, 0.0], [0.6, 0.0]])[:, : len(joints)]  # the jaw's column is wrong
    preparation = Preparation(robot)
    review = Review.of_check(Motion(joints, np.array([0.0, 2.0]), angles), preparation)
    subject = ClipSubject(robot, preparation.limits, review)
    subject.playhead.stop_at(1.7)
    figure = RobotFigure(MagicMock(), "/robot", robot, robot_surfaces(robot))
    figure.place(subject.moment().commanded, np.array([0, 0, 0, 0, 0, 0, 1.0]))
    rod, jaw = (figure.link_positions[robot.link_index(f"closing_jaw_{end}")] for end in (1, 2))
    at_rest = link_poses(robot, robot.neutral()).positions[0, robot.link_index("closing_jaw_2")]
    assert np.linalg.norm(rod - jaw) < 1e-6 < 0.005 < np.linalg.norm(jaw - at_rest)
    assert [flag.kind for flag in subject.moment().flags] == ["loop"] * (len(joints) - 1)
    assert subject.flagged_links <= set(robot.links)


def test_a_difference_has_no_exponent():
    texts = [distance(size, "rad") for size in (1.2e-15, 0.00024, 0.57275, 1234.5)]
    assert texts == ["under 0.0001 rad", "0.0002 rad", "0.573 rad", "1230 rad"]


def test_pairs_that_a_rehearsal_never_tested_are_named():
    pytest.importorskip("mujoco")
    from pose2robo_ros import rehearse

    still = Motion(("elbow",), np.array([0.0, 0.1]), np.zeros((2, 1)))
    rehearsal = replace(rehearse(still, ARM), touching_at_rest=(("hand", "hip"),))
    assert 'touch at rest: "hand + hip"' in Review(still).with_rehearsal(rehearsal).notes[0]

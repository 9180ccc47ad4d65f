import numpy as np
import pytest
from physics_robots import G, joint, link, robot_of, urdf_of
from reference import example_urdf
from torque_judge import TorqueJudge

from pose2robo_ros import load_limits, load_urdf
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.robot.effort import with_torque

SLIDING = urdf_of(
    link("base"),
    link("a", 2, "0.1 0.2 0", inertia=0.01),
    link("b", 1, "0 0.1 0.3", inertia=0.02),
    link("c", 3, "0.2 0 0.1", inertia=0.03),
    joint("turn", "base", "a", axis="0.6 0 0.8"),
    joint("slide", "a", "b", axis="0 0.8 -0.6", at="0.3 0 0", kind="prismatic"),
    joint("wrist", "b", "c", axis="-1 0 0", at="0 0.2 0", more='<dynamics damping="0.7"/>'),
).replace('izz="', 'ixy="0" ixz="0" iyz="0" izz="')


def torques(robot, names, states):
    (effort,) = with_torque(load_limits(robot), robot).constraints
    return effort.demand(names, states).load


@pytest.mark.parametrize("filename", [None, "ur5_robot.urdf", "g1_29dof_rev_1_0.urdf"])
def test_torques_are_mujocos(filename):
    robot = load_urdf(example_urdf(filename)) if filename else parse_urdf(SLIDING)
    states = np.random.default_rng(0).normal(0, 2, (3, 1100, len(robot.joint_names)))
    expected = TorqueJudge(robot.xml, robot.joint_names).torques(*states)
    assert torques(robot, robot.joint_names, states) == pytest.approx(expected, rel=1e-4, abs=2e-3)


def test_a_mimic_joints_load_is_on_its_leader():
    mimic = '<mimic joint="leader" multiplier="-2" offset="0.1"/>'
    robot = robot_of(
        link("base"),
        link("a"),
        link("b", 1, "0 0 -0.3"),
        joint("leader", "base", "a"),
        joint("follower", "base", "b", more=mimic),
    )
    own = 0.3 * G * np.sin(0.1 - 2 * 0.4) + 0.3**2 * -2 * 5
    for name, state in (("leader", [0.4, 1, 5]), ("follower", [-0.7, -2, -10])):
        found = torques(robot, [name], np.reshape(state, (3, 1, 1)))
        assert found[0] == pytest.approx([-2 * own], rel=1e-4)

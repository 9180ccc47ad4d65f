import numpy as np
import pytest

from pose2robo_ros.formats.description.urdf import parse_urdf


def robot_of(*joints):
    """Each joint is (name, kind, parent, inner XML), and its child link is named after it."""
    parts = ['<link name="base"/>']
    for name, kind, parent, inner in joints:
        parts.append(
            f'<link name="{name}_link"/><joint name="{name}" type="{kind}">'
            f'<parent link="{parent}"/><child link="{name}_link"/>{inner}</joint>'
        )
    return parse_urdf(f"<robot>{''.join(parts)}</robot>")


HAND = robot_of(
    ("wrist", "continuous", "base", ""),
    ("finger", "continuous", "base", ""),
    ("tip", "continuous", "base", '<mimic joint="finger" multiplier="-2" offset="0.1"/>'),
    ("nail", "continuous", "base", '<mimic joint="tip" multiplier="3" offset="1"/>'),
    ("stuck", "continuous", "base", '<mimic joint="wrist" multiplier="0"/>'),
)


def test_a_chain_of_mimic_joints_stands_for_its_leader():
    leaders = HAND.leader_map(["nail", "stuck"])
    nail = 3 * (-2 * 0.4 + 0.1) + 1
    assert leaders.joint_names == ("finger",)
    assert leaders.positions(np.array([nail, 9.0])) == pytest.approx([0.4])
    assert leaders.rates(np.array([-6.0, 9.0])) == pytest.approx([1.0])
    assert HAND.leaders(["nail", "stuck"]) == ("wrist", "finger")


def test_a_leaders_own_value_wins():
    leaders = HAND.leader_map(["tip", "finger", "nail"])
    assert leaders.positions(np.array([7.0, 0.4, 8.0])).tolist() == [0.4]


def test_a_floating_base_may_hang_from_fixed_frames():
    odom = ("odom", "fixed", "base", '<origin xyz="1 0 0"/>')
    robot = robot_of(odom, ("free", "floating", "odom_link", '<origin xyz="0 2 0"/>'))
    assert robot.floating_base.name == "free"
    assert robot.root_from_joint(robot.floating_base)[:3, 3].tolist() == [1, 2, 0]


def test_a_loose_object_beside_an_arm_is_no_floating_base():
    robot = robot_of(("arm", "continuous", "base", ""), ("ball", "floating", "base", ""))
    assert robot.floating_base is None

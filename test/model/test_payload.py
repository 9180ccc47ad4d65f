import pytest

from pose2robo_ros import Payload, load_urdf
from pose2robo_ros.formats.description.srdf import read_disabled_pairs
from pose2robo_ros.model.robot.payload import carrying

HEAD = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="side" default="left"/>"""
ROBOT = """<link name="base"/><link name="$(arg side)_arm"/>
<joint name="pan" type="continuous"><parent link="base"/><child link="$(arg side)_arm"/></joint>"""
SRDF = '<disable_collisions link1="base" link2="$(arg side)_arm"/>'


def test_a_robot_with_a_payload_expands_its_srdf_with_its_own_arguments(tmp_path):
    pytest.importorskip("xacro")
    (tmp_path / "r.urdf.xacro").write_text(f"{HEAD}{ROBOT}</robot>")
    (tmp_path / "r.srdf.xacro").write_text(f"{HEAD}{SRDF}</robot>")
    robot = carrying(load_urdf(tmp_path / "r.urdf.xacro", xacro={"side": "right"}), Payload(1.0))
    pairs = read_disabled_pairs(tmp_path / "r.srdf.xacro", robot)
    assert pairs == {frozenset(("base", "right_arm"))}

"""Scenes modelled on public rigs, whose names, parts or rest poses once gave wrong angles."""

from importlib.util import find_spec

import numpy as np
import pytest
from reference import read_table, reference_path, robot_path

pytestmark = pytest.mark.skipif(find_spec("bpy") is None, reason="bpy is not installed")

UR = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
UR_RAMP = {f"{name}_joint": 0.1 * number for number, name in enumerate(UR, 1)}
UR_UPRIGHT = {**UR_RAMP, "shoulder_lift_joint": -1.3708, "wrist_1_joint": -1.1708}
MYCOBOT = [f"joint{number + 1}_to_joint{number}" for number in range(1, 6)]
SHOULDER = {"left_shoulder_pitch": -0.4, "left_shoulder_roll": 0, "left_shoulder_yaw": 0}

# The scene, its robot, and the joints' values at the last frame.
CASES = [
    ("twin_active", "lamp", {"pan": 0.5}),
    ("two_armatures", "spin", {"pan": 0.5, "tilt": 0.2}),
    ("ur5_objects", "ur5", UR_RAMP),
    ("face", "face", {"neck_pan": 0.5, "jaw": 0.3, "eyelids": 1.0}),
    ("rotor", "rotor", {"spin": 83.776}),
    ("stepped", "spin", {"pan": 1.7453}),
    ("lamp_base", "lamp", {"pan": 0.8, "shoulder": 0.3}),
    ("ur_pendant", "ur5e", UR_RAMP),
    ("ur_up", "ur5e", UR_UPRIGHT),
    ("offset_elbow", "offset_elbow", {"joint2": 0.2, "joint3": -0.3, "joint4": 0.4, "joint6": 0.6}),
    ("myco", "myco", {name: 0.1 * number for number, name in enumerate(MYCOBOT, 1)}),
    ("so101_jaw", "so101", {"wrist_roll": 0.5, "gripper": 0.6}),
    ("rigify", "torso", {**SHOULDER, "left_elbow": 0.7, "head_yaw": 0.5}),
    ("origin_in_the_euler", "boom", {"pan": 0.7, "lift": 0.6, "bend": 0.5, "spin": 0.4}),
    ("first_joint_posed_not_keyed", "crane", {"slew": 0.8, "luff": 0.5, "hook": 0.4}),
    ("ankle_rests_bent", "leg", {"hip_roll": 0.15, "hip_pitch": -0.5, "knee": 0.9, "ankle": -0.4}),
    ("cad_parts_side_by_side", "cadarm", {"a1": 0.6, "a2": 0.4, "a3": 1.1, "a4": 0.7, "a5": -0.5}),
]


def assert_last_row(cli, out, scene, robot, expected, *more):
    folder = reference_path("cases", "rigs")
    is_a_makers = robot in ("ur5", "so101")
    urdf = robot_path(robot) if is_a_makers else reference_path("cases", "rigs", f"{robot}.urdf")
    result = cli("solve", folder / f"{scene}.blend", "--urdf", urdf, *more, "-o", out)
    assert result.status == 0, result.err
    header, table = read_table(out)
    assert "root pos x" not in header
    found = [table[-1, header.index(name)] for name in expected]
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-3)


@pytest.mark.parametrize(("scene", "robot", "expected"), CASES, ids=[case[0] for case in CASES])
def test_the_scene_gives_its_angles(scene, robot, expected, cli, tmp_path):
    assert_last_row(cli, tmp_path / "out.csv", scene, robot, expected)


def test_half_a_rest_file_is_completed(cli, tmp_path):
    rest = reference_path("cases", "rigs", "ur_up_rest.yaml")
    assert_last_row(cli, tmp_path / "out.csv", "ur_up", "ur5e", UR_UPRIGHT, "--rest", rest)

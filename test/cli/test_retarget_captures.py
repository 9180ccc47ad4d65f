"""Human motion as video trackers and converters write it, on a G1.

The person's legs are 0.84 m, and the G1's about 0.63 m. Its pelvis stands at 0.78 m.
"""

import numpy as np
import pytest
from inside_blender import bpy
from reference import CASES, PROJECT, read_table, robot_path

pytest_plugins = ["blender_harness"]

CAPTURES = CASES / "captures"
ARM = PROJECT / "urdf" / "demo_arm.urdf"


@pytest.fixture
def columns(cli, tmp_path):
    """The columns that a command writes for one of the captures, by name."""

    def run(name, *options, command="retarget", urdf=None):
        output = tmp_path / "out.csv"
        words = [CAPTURES / name, "--urdf", urdf or robot_path("g1"), *options, "-o", output]
        outcome = cli(command, *words)
        assert outcome.status == 0, outcome.out + outcome.err
        run.said = outcome.out
        header, values = read_table(output)
        return dict(zip(header, values.T, strict=True))

    return run


def within(values, low, high):
    return low <= values.min() <= values.max() <= high


def assert_squats(table):
    heights = table["root pos z"]
    assert 0.5 < heights.min() < 0.59 and 0.76 < heights.max() < 0.8


def test_a_height_that_drifts_by_20_cm_is_corrected(columns):
    assert within(columns("video_wave.bvh")["root pos z"], 0.76, 0.8)
    assert "height drifts" in columns.said


def test_a_squat_with_the_hips_pinned_at_the_origin(columns):
    assert_squats(columns("video_squat.bvh"))


def test_a_camera_that_is_pitched_by_12_degrees_is_levelled(columns):
    table = columns("tripod_walk.bvh")
    assert within(table["root pos z"], 0.71, 0.78) and within(table["root rot y"], -0.04, 0.04)
    assert "levelled" in columns.said


@pytest.mark.parametrize("name", ["no_offsets.bvh", "tips.bvh"])
def test_a_walk_with_zero_offsets_or_with_nan_in_its_tips(columns, name):
    table = columns(name)
    assert table["time"][-1] == pytest.approx(2.0, abs=0.01)
    assert within(table["root pos z"], 0.71, 0.78)
    assert table["left_knee_joint"].min() < 0.7 and table["left_knee_joint"].max() > 1.0


def test_fps_replaces_a_wrong_frame_time(columns):
    assert columns("says_24.bvh", "--fps", 120)["time"][-1] == pytest.approx(1.5, abs=0.01)


def test_wrists_are_bent_by_40_degrees_without_a_t_pose(columns):
    assert within(columns("hands_bent.bvh")["left_wrist_yaw_joint"], 0.5, 0.85)


def test_a_rest_pose_that_is_the_first_frame_does_not_straighten_the_wrists(columns):
    wrist = columns("posed_nodes.gltf")["left_wrist_yaw_joint"]
    assert 0.5 < wrist[0] < 0.85 and abs(wrist[-1]) < 0.15


def test_one_who_sits_with_the_arms_ahead_is_no_animal(columns):
    assert within(columns("on_the_floor.bvh")["root pos z"], 0.08, 0.25)


@pytest.mark.usefixtures("blender")
def test_a_still_first_take_is_passed_over(columns):
    table = columns("two_takes.fbx")
    assert table["time"][-1] == pytest.approx(2.0, abs=0.01)
    assert_squats(table)


def last_row(table, *joints):
    return np.array([table[joint][-1] for joint in joints])


def test_fbx_as_text(columns, blender):
    @blender.run
    def version():
        return tuple(bpy.app.version)

    if version < (4, 5):
        pytest.skip("needs Blender 4.5")
    table = columns("text_arm.fbx", command="solve", urdf=ARM)
    found = last_row(table, "shoulder_pan", "shoulder_lift", "elbow")
    np.testing.assert_allclose(found, [0.4, 0.2, -0.9], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"), [("objects.glb", [0.6, -0.8]), ("decimals.gltf", [0.3, -0.5])]
)
def test_gltf_with_an_animation_for_each_object_or_with_points_in_integers(columns, name, expected):
    table = columns(name, command="solve", urdf=ARM)
    np.testing.assert_allclose(last_row(table, "shoulder_pan", "elbow"), expected, atol=1e-3)

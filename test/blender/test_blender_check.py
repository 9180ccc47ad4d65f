"""Check Limits against `pose2robo check`, and what the panel shows of a robot's balance."""

import json

import numpy as np
import pytest
from inside_blender import bpy, build, drawn_text, export, key_joints, ops, panel, part, said

from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["blender_harness"]

WALL = """<robot name="room"><link name="wall"><collision><origin xyz="0 0 0.3"/>
<geometry><box size="2 2 0.02"/></geometry></collision></link></robot>"""
SLOW = "joint_limits: {elbow: {has_velocity_limits: true, max_velocity: 0.2}}"


@pytest.mark.parametrize(
    ("setting", "flag", "text", "kinds"),
    [
        ("limit_file", "--limits", SLOW, {"velocity"}),
        ("obstacles", "--obstacles", WALL, {"collision"}),
    ],
    ids=["limits", "obstacles"],
)
def test_the_panel_marks_what_the_command_lists(blender, cli, tmp_path, setting, flag, text, kinds):
    urdf = demo_urdf()
    path = tmp_path / ("limits.yaml" if text is SLOW else "room.urdf")
    path.write_text(text)

    @blender.run
    def marked():
        key_joints(build(urdf), ["elbow"], [[0.0], [-1.0]], [1, 61])
        ops.check()
        assert "within the limits" in said()
        setattr(panel(), setting, str(path))
        ops.check()
        export(tmp_path / "out.csv")
        markers = bpy.context.scene.timeline_markers
        return {marker.frame: marker.name for marker in markers}

    report = json.loads(
        cli("check", tmp_path / "out.csv", "--urdf", urdf, flag, path, "--json").out
    )
    assert {each["kind"] for each in report["violations"]} == kinds
    assert {round(each["frame"]) for each in report["violations"]} == marked.keys()
    assert all(kind in name for kind in kinds for name in marked.values())


def test_a_typed_limit_cannot_pass_what_the_command_refuses(blender):
    urdf = demo_urdf()

    @blender.run
    def _():
        key_joints(build(urdf), ["elbow"], [[0.0], [-2.0]], [1, 6])
        panel().joints["elbow"].velocity = 99
        ops.check()
        assert 'velocity typed for "elbow" is not used' in said("WARNING")
        assert "elbow: velocity" in said("WARNING")


@pytest.mark.parametrize("unit_scale", [1, 0.01])
def test_the_balance_is_shown_under_the_rig_with_the_frames_that_tip(blender, unit_scale):
    urdf = demo_urdf("humanoid")

    @blender.run
    def result():
        scene = bpy.context.scene
        scene.unit_settings.scale_length = unit_scale
        armature = build(urdf, ik=True)
        armature.location.x = 2 / unit_scale
        body = armature.pose.bones[0]
        for frame, forwards in {1: 0.0, 30: 0.0, 120: 0.1}.items():
            body.location = np.array([forwards, 0, -0.3 * forwards]) / unit_scale
            body.keyframe_insert("location", frame=frame)
        ops.check()
        found = part("blender.ui.balance").shown(scene)
        (marker,) = (each for each in scene.timeline_markers if "balance" in each.name)
        assert f"Tips in frames {marker.frame} to 120" in drawn_text()
        assert "cm inside the support" in drawn_text()
        scene.frame_set(120)
        assert "cm outside the support" in drawn_text()
        panel().skip = {"BALANCE"}
        ops.check()
        assert "skipped: balance" in said()
        assert "the support" not in drawn_text()
        feet = [
            armature.matrix_world @ armature.pose.bones[f"IK.{s}_foot"].head
            for s in ("left", "right")
        ]
        return found.support, found.zmp, found.centre_of_mass, found.tipping, np.mean(feet, axis=0)

    support, zmp, centre, tipping, between_feet = result
    middle = (support[0].min(axis=0) + support[0].max(axis=0)) / 2
    np.testing.assert_allclose(middle, between_feet, atol=0.002 / unit_scale)
    np.testing.assert_allclose(zmp[0, :2], centre[0, :2], atol=0.001 / unit_scale)
    assert 0.2 < centre[0, 2] * unit_scale < 0.4
    assert not tipping[:30].any()
    assert zmp[-1, 0] > support[-1, :, 0].max()

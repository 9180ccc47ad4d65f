"""Matching, exporting, checking and importing, through the installed extension."""

import numpy as np
import pytest
import yaml
from blender_harness import assert_same_csv
from inside_blender import (
    armature_from,
    bpy,
    build,
    drawn_text,
    export,
    key_joints,
    modal_job,
    ops,
    panel,
    part,
    refusal,
    said,
)
from reference import read_table, reference_path, robot_path

from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["blender_harness"]
ARM = demo_urdf()


@pytest.fixture
def arm(blender):
    """The demo arm, with the elbow keyed from 0 at frame 1 to 1 at frame 61."""
    urdf = ARM

    @blender.run
    def _():
        key_joints(build(urdf), ["elbow"], [[0.0], [1.0]], [1, 61])

    return blender


@pytest.mark.parametrize("case", ["g1_ball_joints", "g1_turned_centimetres", "panda_gripper"])
def test_picking_a_urdf_fills_the_mapping_and_an_import_undoes_an_export(blender, tmp_path, case):
    folder, urdf = reference_path("cases", "truth", case), robot_path(case.split("_")[0])

    @blender.run
    def _():
        armature = armature_from(folder / "clip.jsonl.gz")
        panel().urdf = str(urdf)
        assert all(item.bone for item in panel().joints), said()
        export(tmp_path / "out.csv")
        before = armature.animation_data.action
        ops.import_csv(filepath=str(folder / "expected.csv"))
        assert not said("WARNING")
        assert armature.animation_data.action != before
        assert before.use_fake_user
        export(tmp_path / "again.csv")

    assert_same_csv(tmp_path / "out.csv", folder / "expected.csv", 2e-4)
    assert_same_csv(tmp_path / "again.csv", folder / "expected.csv", 2e-4)


def test_a_bent_rest_pose_is_refused_until_it_is_typed_in(blender, tmp_path):
    folder, urdf = reference_path("cases", "truth", "panda_bent_rest"), robot_path("panda")
    rest = yaml.safe_load((folder / "rest.yaml").read_text())

    @blender.run
    def _():
        armature_from(folder / "clip.jsonl.gz")
        panel().urdf = str(urdf)
        assert "Rest Position" in said("ERROR")
        assert "Rest Position" in refusal(export, path=tmp_path / "out.csv")
        for name, value in rest.items():
            panel().joints[name].rest = value
        ops.match()
        export(tmp_path / "out.csv")

    assert_same_csv(tmp_path / "out.csv", folder / "expected.csv", 2e-4)


def test_the_list_shows_each_value_against_its_limits(arm):
    @arm.run
    def _():
        bpy.context.scene.frame_set(61)
        panel().active_joint = panel().joints.find("elbow")
        bpy.context.scene.unit_settings.system_rotation = "RADIANS"
        assert "elbow 1.000" in drawn_text()
        assert "Limits: -2.600 to 1.100" in drawn_text()
        bone = panel().armature.pose.bones["elbow"]
        assert not part("blender.ui.readout").shown.readings["elbow"].outside
        bone.constraints[0].enabled, bone.rotation_euler.y = False, np.pi / 2
        bpy.context.scene.unit_settings.system_rotation = "DEGREES"
        bpy.context.view_layer.update()
        assert "elbow 90.0°" in drawn_text()
        assert part("blender.ui.readout").shown.readings["elbow"].outside
        bone.name = "elbo"
        assert 'did you mean "elbo"' in drawn_text()
        bone.name, panel().joints["elbow"].bone = "elbow", ""
        ops.match()
        assert panel().joints["elbow"].bone == "elbow"


def test_another_action_is_exported_and_everything_is_put_back(arm, tmp_path):
    @arm.run
    def _():
        armature, scene = panel().armature, bpy.context.scene
        data, bones = armature.animation_data, armature.pose.bones
        first, slot = data.action, getattr(data, "action_slot", None)
        data.action = None
        bones["elbow"].rotation_euler.y = 0
        key_joints(armature, ["wrist_roll"], [[0.2], [0.8]], [-2, 3])
        bones["elbow"]["switch"] = 1.0
        bones["elbow"].keyframe_insert('["switch"]', frame=0)
        panel().action = data.action
        if slot:  # a slot named for another object is not picked by Blender
            data.action_slot.name_display = "Elsewhere"
        data.action = first
        if slot:
            data.action_slot = slot
        scene.frame_set(30, subframe=0.5)
        bones["elbow"]["switch"], bones["wrist_roll"].rotation_euler.y = 0.25, -1.0
        bones["elbow"].rotation_euler.y = -0.5  # posed, and not keyed yet
        bpy.context.view_layer.update()
        pose = [bone.matrix.copy() for bone in bones]
        export(tmp_path / "action.csv")
        scene.frame_start, scene.frame_end, panel().frame_range = 2, 4, "TIMELINE"
        export(tmp_path / "timeline.csv")
        assert (data.action, getattr(data, "action_slot", None)) == (first, slot)
        assert (scene.frame_current_final, bones["elbow"]["switch"]) == (30.5, 0.25)
        assert [bone.matrix for bone in bones] == pose

    header, table = read_table(tmp_path / "action.csv")
    assert table[:, 0].tolist() == [-2, -1, 0, 1, 2, 3]
    np.testing.assert_allclose(table[[0, -1], header.index("wrist_roll")], [0.2, 0.8], atol=1e-5)
    assert read_table(tmp_path / "timeline.csv")[1][:, 0].tolist() == [2, 3, 4]


def test_one_of_several_slots_must_be_chosen(arm, tmp_path):
    if not arm.run(has_slots):
        pytest.skip("this Blender has no slotted actions")

    @arm.run
    def _():
        armature = panel().armature
        data = armature.animation_data
        first = data.action
        data.action = panel().action = bpy.data.actions.new("Two")
        for name, value in (("Low", -1.0), ("High", 0.5)):
            data.action_slot = data.action.slots.new("OBJECT", name)
            key_joints(armature, ["elbow"], [[value]])
        data.action, data.action_slot = first, first.slots[0]
        assert "OBLow" in refusal(export, path=tmp_path / "out.csv")
        assert (data.action, data.action_slot) == (first, first.slots[0])
        panel().slot = "OBLow"
        drawn_text()
        export(tmp_path / "out.csv")

    assert read_table(tmp_path / "out.csv")[1][0, 3] == pytest.approx(-1, abs=1e-5)


def has_slots():
    return bpy.app.version >= (4, 4)


def test_a_hidden_or_resting_armature_still_gives_its_motion(arm, tmp_path):
    @arm.run
    def _():
        armature = panel().armature
        export(tmp_path / "seen.csv")
        armature.users_collection[0].hide_viewport = armature.hide_viewport = True
        armature.data.pose_position = "REST"
        export(tmp_path / "hidden.csv")
        assert (armature.hide_viewport, armature.data.pose_position) == (True, "REST")
        assert len(armature.users_collection) == 1

    assert_same_csv(tmp_path / "hidden.csv", tmp_path / "seen.csv", 0)


def test_an_animated_armature_object_gives_root_columns(arm, tmp_path):
    @arm.run
    def _():
        for frame, x in ((1, 0.0), (61, 2.0)):
            panel().armature.location.x = x
            panel().armature.keyframe_insert("location", frame=frame)
        export(tmp_path / "out.csv")

    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][::30, 1], [0, 1, 2], atol=1e-5)


def test_the_default_path_is_beside_the_file_and_bad_ones_lose_nothing(arm, tmp_path):
    @arm.run
    def _():
        assert "save" in refusal(ops.export_csv)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
        ops.export_csv()
        assert "another name" in refusal(export, path="//scene.blend")
        assert "cannot be written" in refusal(export, path="//scene.blend/out.csv")
        panel().joints["elbow"].bone = "elbw"
        assert 'joint "elbow"' in refusal(export, path="//CsvOutput/export.csv")

    assert len(read_table(tmp_path / "CsvOutput" / "export.csv")[1]) == 61


def test_a_button_shows_progress_and_esc_cancels(arm, tmp_path):
    @arm.run
    def _():
        scene, state = bpy.context.scene, part("blender.session").state
        scene.frame_set(9)
        panel().export_path = str(tmp_path / "sliced.csv")
        press = modal_job("export_csv")
        assert press("TIMER") == {"RUNNING_MODAL"}
        assert 0 < state.progress < 1
        assert "Esc" in drawn_text()
        assert (press("Z"), press("MIDDLEMOUSE")) == ({"RUNNING_MODAL"}, {"PASS_THROUGH"})
        assert press("ESC") == {"CANCELLED"}
        assert (scene.frame_current, state.progress, state.working) == (9, None, 0)
        assert not (tmp_path / "sliced.csv").exists()
        press = modal_job("export_csv")
        while (result := press("TIMER")) == {"RUNNING_MODAL"}:
            pass
        assert (result, scene.frame_current, state.working) == ({"FINISHED"}, 9, 0)
        export(tmp_path / "whole.csv")

    assert_same_csv(tmp_path / "sliced.csv", tmp_path / "whole.csv", 0)


def test_violations_become_markers(arm):
    @arm.run
    def _():
        markers = bpy.context.scene.timeline_markers
        markers.new("mine", frame=5)
        key_joints(panel().armature, ["elbow"], [[0.0], [-1.0]], [1, 61])
        ops.check()
        assert len(markers) == 1, said()
        assert "within the limits" in said()
        panel().joints["elbow"].velocity = 0.7  # the eased curve peaks at 0.75 rad/s
        for _ in range(2):
            ops.check()
        assert [(each.name, each.frame) for each in markers[1:]] == [("⚠ elbow velocity", 31)]
        assert "elbow: velocity 0.75" in said("WARNING")
        panel().joints["elbow"].velocity, panel().joints["elbow"].acceleration = 0, 1
        ops.check()
        assert {each.name for each in markers[1:]} == {"⚠ elbow acceleration"}
        drawn_text()
        ops.clear_markers()
        assert markers.keys() == ["mine"]


def test_default_limits_fill_in_what_the_urdf_lacks(blender):
    urdf = robot_path("so101")

    @blender.run
    def _():
        key_joints(build(urdf), ["elbow_flex"], [[0.0], [1.0]], [1, 61])
        ops.check()
        assert "assumed: acceleration limits" in said()
        panel().acceleration = 1
        ops.check()
        assert "elbow_flex: acceleration" in said("WARNING")


def test_a_dump_carries_its_mapping(arm, cli, tmp_path):
    @arm.run
    def _():
        armature = panel().armature
        for item in panel().joints:  # no matcher could tell these apart by name
            armature.pose.bones[item.bone].name = item.bone = item.name[::-1]
        panel().unit, panel().dump_path = "DEGREE", str(tmp_path / "clip.jsonl.gz")
        ops.export_dump()
        export(tmp_path / "panel.csv")

    outcome = cli("solve", tmp_path / "clip.jsonl.gz", "--urdf", ARM, "-o", tmp_path / "cli.csv")
    assert (outcome.status, outcome.err) == (0, "")
    assert_same_csv(tmp_path / "cli.csv", tmp_path / "panel.csv", 1e-4)
    assert read_table(tmp_path / "cli.csv")[1][-1, 3] == pytest.approx(np.degrees(1), abs=1e-3)


@pytest.mark.parametrize("ik", [False, True])
def test_a_timed_csv_is_keyed_on_the_scenes_frames(blender, tmp_path, ik):
    urdf, times = ARM, np.arange(101) / 100
    rows = np.column_stack([times, 0.5 * times, -0.4 - times, 0.9 + 0 * times, 0.03 * times])
    names = "time,shoulder_pan,elbow,wrist_pitch,gripper"
    np.savetxt(tmp_path / "fitted.csv", rows, "%.6f", ",", header=names, comments="")

    @blender.run
    def _():
        armature = build(urdf, ik=ik)
        ops.import_csv(filepath=str(tmp_path / "fitted.csv"))
        assert (armature.animation_data.action.name, said("WARNING")) == ("fitted", "")
        export(tmp_path / "out.csv")

    header, table = read_table(tmp_path / "out.csv")
    assert table[:, 0].tolist() == list(range(1, 32))
    for column, name in enumerate(names.split(",")[1:], 1):
        expected = np.interp(np.arange(31) / 30, times, rows[:, column])
        np.testing.assert_allclose(
            table[:, header.index(name)], expected, atol=1e-3 if ik else 1e-5
        )


def test_an_import_keeps_whole_turns(blender, tmp_path):
    urdf = robot_path("ur5")
    (tmp_path / "in.csv").write_text("frame,shoulder_pan_joint\n5,4.0\n6,4.1\n")

    @blender.run
    def _():
        build(urdf)
        ops.import_csv(filepath=str(tmp_path / "in.csv"))
        export(tmp_path / "out.csv")

    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][:, :2], [[5, 4], [6, 4.1]])


def test_an_import_says_what_it_cannot_show(arm, tmp_path):
    (tmp_path / "far.csv").write_text("frame,elbow\n1,1.0\n2,1.1\n3,1.2\n")
    (tmp_path / "other.csv").write_text("frame,knee\n1,0\n")

    @arm.run
    def _():
        assert "knee" in refusal(ops.import_csv, filepath=str(tmp_path / "other.csv"))
        assert "cannot be read" in refusal(ops.import_csv, filepath=str(tmp_path / "none.csv"))
        assert len(bpy.data.actions) == 1
        ops.import_csv(filepath=str(tmp_path / "far.csv"))
        assert '"elbow" is 0.100 off at frame 3' in said("WARNING")

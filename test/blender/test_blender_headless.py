"""`pose2robo solve scene.blend`."""

import os
import shutil
import sys

import blender_scenes as scenes
import numpy as np
import pytest
from blender_harness import assert_same_csv
from inside_blender import bpy, build, export, key_joints, panel
from reference import read_table

from pose2robo_ros import load_motion, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.blender import headless
from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["blender_harness"]

# It has Blender's command line, and the bpy module behind it.
PROGRAM = """#!{python}
import sys
assert {{"--background", "--factory-startup", "--disable-autoexec"}} < set(sys.argv)
exec(sys.argv[sys.argv.index("--python-expr") + 1], {{}})
"""


@pytest.fixture
def scene(blender, tmp_path):
    """In Blender, the demo arm with keys; it is not saved yet."""
    urdf = shutil.copy(demo_urdf(), tmp_path / "arm.urdf")

    @blender.run
    def _():
        key_joints(build(urdf), ["elbow", "gripper"], [[0.0, 0.0], [1.0, 0.03]], [1, 11])

    return tmp_path / "scene.blend"


def test_the_files_settings_are_used_and_its_scripts_are_not(blender, scene, cli, tmp_path):
    @blender.run
    def _():
        script = bpy.data.texts.new("autorun.py")
        script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
        script.use_module = True
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))
        settings, bpy.context.scene.frame_end = panel(), 6
        settings.urdf, settings.unit, settings.frame_range = "//arm.urdf", "DEGREE", "TIMELINE"
        settings.root_columns, settings.column_x = "ALWAYS", "east"
        bpy.ops.wm.save_as_mainfile(filepath=str(scene), compress=True)
        export(tmp_path / "panel.csv")

    outcome = cli("solve", scene, "-o", tmp_path / "out.csv")
    assert (outcome.status, "frames 1 to 6 cut the motion" in outcome.err) == (0, True)
    assert read_table(tmp_path / "out.csv")[0][1] == "east"
    assert_same_csv(tmp_path / "out.csv", tmp_path / "panel.csv", 1e-4)
    assert not (tmp_path / "ran").exists()


def test_a_blender_on_the_path_reads_a_file_without_settings(
    blender, scene, cli, tmp_path, monkeypatch
):
    @blender.run
    def _():
        bpy.context.scene.property_unset("pose2robo_ros")
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))

    monkeypatch.setattr(headless, "find_spec", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    words = ("solve", scene, "--urdf", demo_urdf(), "-o", tmp_path / "out.csv")
    outcome = cli(*words)
    assert (outcome.status, "put `blender` on the PATH" in outcome.err) == (2, True)
    python = os.environ.get("POSE2ROBO_TEST_BPY", sys.executable)
    (tmp_path / "blender").write_text(PROGRAM.format(python=python))
    (tmp_path / "blender").chmod(0o755)
    assert cli(*words).status == 0
    header, table = read_table(tmp_path / "out.csv")
    np.testing.assert_allclose(table[[0, -1], header.index("elbow")], [0, 1], atol=1e-5)


def test_a_xacro_file_that_it_names_is_not_expanded(blender, scene, cli, tmp_path):
    urdf = tmp_path / "arm.urdf"

    @blender.run
    def _():
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))

    macro = '<xacro:property xmlns:xacro="http://www.ros.org/wiki/xacro" name="a" value="1"/>'
    macro += '<material name="${a}"/>'
    urdf.write_text(urdf.read_text().replace("</robot>", f"{macro}</robot>"))
    outcome = cli("solve", scene, "-o", tmp_path / "out.csv")
    assert (outcome.status, "press Expand Xacro" in outcome.err) == (2, True)


def test_a_driver_that_needs_a_script_is_an_error(blender, scene, cli, tmp_path):
    @blender.run
    def _():
        bone = panel().armature.pose.bones["wrist_roll"]
        bone.driver_add("rotation_euler", 1).driver.expression = "wobble(frame)"
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))

    outcome = cli("solve", scene, "-o", tmp_path / "out.csv")
    assert (outcome.status, "wrist_roll" in outcome.err) == (2, True)
    assert not (tmp_path / "out.csv").exists()


def test_an_action_in_a_missing_library_is_refused(blender, cli, tmp_path):
    scene, library = tmp_path / "scene.blend", tmp_path / "moves.blend"

    @blender.run
    def _():
        lamp = scenes.armature()
        scenes.turn(lamp.pose.bones["shade"], "Y", {1: 0, 9: 0.4})
        bpy.data.libraries.write(str(library), {lamp.animation_data.action})
        bpy.data.actions.remove(lamp.animation_data.action)
        with bpy.data.libraries.load(str(library), link=True) as (stored, linked):
            linked.actions = stored.actions
        lamp.animation_data.action = linked.actions[0]
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))

    library.unlink()
    outcome = cli("solve", scene, "--urdf", scenes.lamp_urdf(tmp_path), "-o", tmp_path / "out.csv")
    assert (outcome.status, "moves.blend" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("content", "words"), [(b"", "not a .blend"), (b"BLENDER-v405" + bytes(99), "could not read")]
)
def test_a_broken_file_is_named(blender, cli, tmp_path, content, words):
    (tmp_path / "scene.blend").write_bytes(content)
    outcome = cli("solve", tmp_path / "scene.blend", "-o", tmp_path / "out.csv")
    assert outcome.status == 2
    assert "scene.blend" in outcome.err
    assert words in outcome.err


@pytest.fixture
def library(blender, tmp_path):
    """A lamp with two actions and one on its timeline, and another lamp in a second scene."""
    urdf = scenes.lamp_urdf(tmp_path)

    @blender.run
    def _():
        lamp = scenes.armature()
        scenes.turn(lamp.pose.bones["shade"], "Y", {1: 0, 9: 0.4})
        scenes.put_away(lamp, "nod", start=100).pose_markers.new("down").frame = 7
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 20: 1.5})
        lamp.animation_data.action.name = "swing"
        scenes.turn(scenes.thing("prop"), "X", {1: 0, 5: 1})
        bpy.context.scene.frame_set(20)
        scenes.turn(scenes.armature("Spare").pose.bones["upper"], "Y", {1: 0, 3: 0.3})
        scenes.put_away(bpy.data.objects["Spare"], "lean")
        lamp.pose.bones["upper"].rotation_euler.y = 0.3  # as if it had played last
        first, window = bpy.context.scene, bpy.context.window_manager.windows[0]
        window.scene = bpy.data.scenes.new("Encore")
        scenes.turn(scenes.objects()["fore"], "Y", {1: 0, 5: -0.8})
        window.scene = first
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))

    return tmp_path / "library.blend", urdf


@pytest.mark.parametrize(
    ("choice", "last_row"),
    [(("--action", "nod"), [9, 0, 0, 0, 0.4]), (("--scene", "Encore"), [5, 0, 0, -0.8, 0])],
)
def test_the_command_line_chooses_within_the_file(library, cli, tmp_path, choice, last_row):
    outcome = cli("solve", library[0], "--urdf", library[1], *choice, "-o", tmp_path / "out.csv")
    assert (outcome.status, outcome.err) == (0, "")
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][-1], last_row, atol=1e-4)


def test_a_misspelt_action_is_named(library, cli, tmp_path):
    outcome = cli("solve", library[0], "--action", "nodd", "-o", tmp_path / "out.csv")
    assert (outcome.status, 'did you mean "nod"' in outcome.err) == (2, True)


def test_every_action_of_the_rig_is_a_clip(library):
    motions = {}
    with headless.open_blend_actions(library[0]) as clips:
        for name, clip in clips.items():
            with clip.open() as (rig, chunks):
                motions[name] = solve_clip(rig, chunks, load_urdf(library[1])).motion
    assert {name: len(motion) for name, motion in motions.items()} == {
        "lean": 3,
        "nod": 9,
        "swing": 20,
    }
    np.testing.assert_allclose(motions["nod"].positions[-1], [0, 0, 0, 0.4], atol=1e-4)
    np.testing.assert_allclose(motions["swing"].positions[-1], [1.5, 0, 0, 0], atol=1e-4)
    assert [(each.name, each.time) for each in motions["nod"].markers] == [("down", 0.2)]


def test_fbx_is_read_as_bones(blender, cli, tmp_path):
    urdf, fbx = scenes.lamp_urdf(tmp_path), tmp_path / "lamp.fbx"

    @blender.run
    def _():
        scenes.turn(scenes.armature().pose.bones["fore"], "Y", {1: 0, 16: -0.6})
        bpy.ops.export_scene.fbx(filepath=str(fbx))

    motion = load_motion(fbx, load_urdf(urdf))
    assert (motion.duration, motion.root) == (pytest.approx(0.5), None)
    np.testing.assert_allclose(motion.positions[-1], [0, 0, -0.6, 0], atol=1e-4)
    fbx.write_bytes(fbx.read_bytes()[:500])
    outcome = cli("solve", fbx, "--urdf", urdf, "-o", tmp_path / "out.csv")
    assert (outcome.status, "could not read" in outcome.err) == (2, True)

"""The clip is what Blender plays: its frames, its action and its markers."""

import blender_scenes as scenes
import numpy as np
import pytest
from inside_blender import bpy, drawn_text, ops, panel, said

pytest_plugins = ["blender_harness"]


@pytest.fixture
def urdf(tmp_path):
    return scenes.lamp_urdf(tmp_path)


@pytest.mark.parametrize(
    ("mover", "first", "last", "elbow"),
    [
        ("nothing else", 10, 20, 0.0),
        ("a constraint's target", 1, 100, -1.2),
        ("a driver's source", 10, 80, -0.6),
        ("strips", 1, 99, -1.2),
        ("a muted strip", 10, 20, 0.0),
        ("cycles", 1, 49, 0.0),
        ("counted cycles", 1, 73, 0.0),
        ("a driver of the frame", 1, 49, -0.49),
        ("time stretching", 20, 96, -1.2),
        ("a key between frames", 10, 21, -1.0),
        ("a camera", 10, 20, 0.0),
    ],
)
def test_the_range_covers_all_that_moves_the_rig(blender, urdf, mover, first, last, elbow):
    @blender.run
    def columns():
        scene, lamp = bpy.context.scene, scenes.armature()
        scene.frame_end, fore = 49, lamp.pose.bones["fore"]
        if "strip" in mover:
            scenes.turn(fore, "Y", {1: 0, 40: -0.5})
            scenes.put_away(lamp, "early", start=1)
            scenes.turn(fore, "Y", {1: -0.5, 40: -1.2})
            scenes.put_away(lamp, "late", start=60)
            lamp.animation_data.nla_tracks[1].strips[0].extrapolation = "HOLD_FORWARD"
            for track in lamp.animation_data.nla_tracks:
                track.mute = "muted" in mover
            fore.rotation_euler.y = 0
        scenes.turn(lamp.pose.bones["turret"], "Z", {10: 0, 20: 0.5})
        if mover == "a constraint's target":
            target = fore.constraints.new("COPY_ROTATION").target = scenes.thing("target")
            fore.constraints[0].owner_space = "LOCAL"
            scenes.turn(target, "Y", {1: 0, 100: -1.2})
        elif mover == "a driver's source":
            slider = scenes.thing("slider")
            scenes.key(slider, "location", 0, {15: 0, 80: -0.6})
            driver = fore.driver_add("rotation_euler", 1).driver
            driver.type, source = "SUM", driver.variables.new().targets[0]
            source.id, source.data_path = slider, "location.x"
        elif "cycles" in mover:
            cycles = scenes.turn(fore, "Y", {1: 0, 13: -1, 25: 0}).modifiers.new("CYCLES")
            if "counted" in mover:
                cycles.cycles_after, cycles.mode_before = 2, "NONE"
        elif mover == "a driver of the frame":
            fore.driver_add("rotation_euler", 1).driver.expression = "-frame / 100"
        elif mover == "time stretching":
            scenes.turn(fore, "Y", {10: 0, 48: -1.2})
            scene.render.frame_map_new = 200
        elif mover == "a key between frames":
            scenes.turn(fore, "Y", {10: 0, 20.8: -1})
        elif mover == "a camera":
            scenes.turn(scenes.thing("camera", bpy.data.cameras.new("")), "Z", {1: 0, 500: 1})
        columns = scenes.exported(urdf)
        assert not said("WARNING")
        return columns

    assert columns["frame"].tolist() == list(range(first, last + 1))
    assert (columns["pan"][-1], columns["elbow"][-1]) == pytest.approx((0.5, elbow), abs=1e-4)


@pytest.mark.parametrize("choice", ["TIMELINE", "ACTION", "manual"])
def test_a_chosen_range_is_kept_and_a_cut_is_named(blender, urdf, choice):
    @blender.run
    def _():
        scene, lamp = bpy.context.scene, scenes.armature()
        scenes.turn(lamp.pose.bones["fore"], "Y", {1: 0, 90: -1})
        scenes.put_away(lamp, "reach", start=1)
        scenes.turn(lamp.pose.bones["turret"], "Z", {10: 0, 20: 0.5})
        action = lamp.animation_data.action
        assert panel().frame_range == "AUTO"
        if choice == "manual":
            action.use_frame_range, action.frame_start, action.frame_end = True, 10, 20
        else:
            scene.frame_start, scene.frame_end, panel().frame_range = 10, 20, choice
        assert scenes.exported(urdf)["frame"][[0, -1]].tolist() == [10, 20]
        assert 'frames 10 to 20 cut the motion: "Lamp" moves the rig from frame 1 to 90' in said()
        panel().frame_range, action.use_frame_range = "AUTO", False
        assert len(scenes.exported(urdf)["frame"]) == 90
        assert not said("WARNING")
        drawn_text()


def test_another_action_does_not_depend_on_the_playhead(blender, urdf):
    @blender.run
    def _():
        scene, lamp = bpy.context.scene, scenes.armature()
        scenes.turn(lamp.pose.bones["shade"], "Y", {1: 0, 10: 0.4})
        nod = scenes.put_away(lamp, "nod")
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0.2, 49: 1.5})
        panel().action = nod
        for playhead in (1, 49):
            scene.frame_set(playhead)
            shown = lamp.pose.bones["turret"].rotation_euler.z
            columns = scenes.exported(urdf)
            np.testing.assert_allclose(columns["pan"], 0, atol=1e-5)
            np.testing.assert_allclose(columns["wrist"][-1], 0.4, atol=1e-5)
            assert lamp.pose.bones["turret"].rotation_euler.z == shown


def test_markers_travel_with_the_clip(blender):
    @blender.run
    def found():
        scene, lamp = bpy.context.scene, scenes.armature()
        scenes.turn(lamp.pose.bones["shade"], "Y", {1: 0, 11: 0.4})
        scenes.put_away(lamp, "nod", start=41).pose_markers.new("down").frame = 6
        lamp.animation_data.nla_tracks[0].strips[0].repeat = 2
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 30: 1})
        lamp.animation_data.action.pose_markers.new("look").frame = 3
        scene.timeline_markers.new("hello", frame=16)
        scene.timeline_markers.new("⚠ pan velocity", frame=17)
        return [(each.name, each.frame) for each in scenes.clip()[0].markers]

    assert found == [("look", 3), ("hello", 16), ("down", 46), ("down", 56)]


def test_a_csv_keeps_its_length_in_a_scene_of_another_rate(blender, urdf):
    @blender.run
    def _():
        scene, lamp = bpy.context.scene, scenes.armature()
        scene.render.fps = 24
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 25: 1})
        scenes.exported(urdf)
        scene.render.fps = 60
        ops.import_csv(filepath=panel().export_path)
        np.testing.assert_allclose(scenes.exported(urdf)["pan"], np.arange(61) / 60, atol=1e-4)
        urdf.with_name("bare.csv").write_text("frame,pan\n1,0\n2,0.1\n")
        ops.import_csv(filepath=str(urdf.with_name("bare.csv")))
        assert "the scene's 60 fps" in said()

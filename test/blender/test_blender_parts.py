"""Rigs of objects, of several armatures, and with properties."""

import blender_scenes as scenes
import numpy as np
import pytest
from inside_blender import bpy, drawn_text, ops, panel, refusal, said

from pose2robo_ros import load_motion, load_urdf
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.control.live.lines import LineReader
from pose2robo_ros.model.rig import BoneFrames

pytest_plugins = ["blender_harness"]
ANGLES = {"pan": 0.5, "shoulder": 0.3, "elbow": -0.7, "wrist": 0.2}


@pytest.fixture
def urdf(tmp_path):
    return scenes.lamp_urdf(tmp_path)


@pytest.mark.parametrize(
    "made_of",
    [
        "objects",
        "scaled and turned objects",
        "objects with quaternions",
        "an armature on a bone",
        "an armature on a constraint",
        "an armature on a turntable",
        "an object on a bone",
        "an armature beside a still twin",
    ],
)
def test_any_rig_gives_its_angles_and_takes_them_back(blender, urdf, made_of):
    angles = ANGLES

    @blender.run
    def exports():
        from mathutils import Euler, Quaternion

        lamp = scenes.LAMP
        if "objects" in made_of:
            joints = {"stand": scenes.thing("stand")}
            for _, link, place, _ in lamp:
                made = scenes.thing(link, at=place)
                if "scaled" in made_of:  # as CAD meshes arrive: in millimetres, lying down
                    made.scale = (0.001,) * 3
                    made.rotation_euler.x = np.pi / 2
                if "quaternions" in made_of:
                    made.rotation_euler.x = 0.4
                joints[link] = scenes.hang(made, list(joints.values())[-1])
        elif made_of == "an armature on a turntable":
            table, arm = scenes.thing("turret", at=lamp[0][2]), scenes.armature(joints=lamp[1:])
            joints = {"turret": table, **scenes.hang(arm, table).pose.bones}
        elif made_of == "an object on a bone":
            arm = scenes.armature(joints=lamp[:3])
            shade = scenes.hang(scenes.thing("shade", at=lamp[3][2]), arm, "fore")
            joints = {**arm.pose.bones, "shade": shade}
        elif "twin" in made_of:
            joints = dict(scenes.armature().pose.bones)
            scenes.turn(scenes.armature("Twin").pose.bones["turret"], "Z", {1: 0.1, 11: 0.1})
        else:
            lower, upper = scenes.armature("Lower", lamp[:2]), scenes.armature("Upper", lamp[2:])
            if "constraint" in made_of:
                riding = upper.constraints.new("CHILD_OF")
                riding.target, riding.subtarget = lower, "upper"
                bpy.context.view_layer.update()
            else:
                scenes.hang(upper, lower, "upper")
            joints = {**lower.pose.bones, **upper.pose.bones}
        for joint, link, _, axis in lamp:
            target, keys = joints[link], {1: angles[joint] / 2, 11: angles[joint]}
            if "quaternions" not in made_of:
                scenes.turn(target, axis, keys)
                continue
            target.rotation_mode = "QUATERNION"
            for frame, angle in keys.items():
                turned = Quaternion(np.eye(3)["XYZ".index(axis)], angle)
                target.rotation_quaternion = turned @ Euler((0.4, 0, 0)).to_quaternion()
                target.keyframe_insert("rotation_quaternion", frame=frame)
        bpy.context.scene.frame_set(7)
        first = scenes.exported(urdf)
        bpy.context.scene.frame_set(11)
        assert "elbow -40.1°" in drawn_text()
        ops.import_csv(filepath=panel().export_path)
        assert "does not show" not in said()
        return first, scenes.exported(urdf)

    for columns in exports:
        assert list(columns) == ["frame", *ANGLES]
        for joint, angle in ANGLES.items():
            np.testing.assert_allclose(columns[joint][[0, -1]], [angle / 2, angle], atol=1e-4)


def test_set_rest_pose_says_where_objects_are_at_rest(blender, urdf):
    @blender.run
    def _():
        chain = scenes.objects()
        scenes.turn(chain["shade"], "Y", {1: 0.9, 11: 1.2})
        scenes.turn(chain["turret"], "Z", {1: 0.0, 11: 0.2})
        np.testing.assert_allclose(scenes.exported(urdf)["wrist"][-1], 1.2, atol=1e-4)
        bpy.context.scene.frame_set(1)
        ops.set_rest_pose()
        np.testing.assert_allclose(scenes.exported(urdf)["wrist"][-1], 0.3, atol=1e-4)
        assert not said("WARNING")


def test_two_moving_twins_must_be_told_apart(blender, urdf):
    @blender.run
    def _():
        for name, angle in (("Left", 0.4), ("Right", -0.4)):
            scenes.turn(scenes.armature(name).pose.bones["turret"], "Z", {1: 0, 11: angle})
        bpy.context.view_layer.objects.active = None
        panel().urdf = str(urdf)
        assert '"Left", "Right"' in refusal(ops.match)
        bpy.context.view_layer.objects.active = bpy.data.objects["Right"]
        assert "choose one in the panel" in refusal(ops.match)  # a selection is no choice
        panel().armature = bpy.data.objects["Right"]
        np.testing.assert_allclose(scenes.exported(urdf)["pan"][-1], -0.4, atol=1e-4)


def test_a_chosen_armature_is_kept_though_another_moves(blender, urdf):
    @blender.run
    def _():
        scenes.turn(scenes.armature("Moving").pose.bones["turret"], "Z", {1: 0, 11: 0.4})
        panel().armature = scenes.armature("Still")
        assert not scenes.exported(urdf)["pan"].any()
        assert '"Still" stands still, but "Moving" moves' in said("WARNING")


def test_armatures_side_by_side_are_one_rig_with_distinct_names(blender):
    @blender.run
    def _():
        body, other = scenes.armature("Body"), scenes.armature("Tail", scenes.LAMP[:2])
        other.location.x = 2
        for each in (body, other):
            scenes.turn(each.pose.bones["turret"], "Z", {1: 0, 11: 1})
        bpy.context.view_layer.objects.active = body
        rig, frames = scenes.clip()
        assert (rig.bone_names[4], rig.parents) == ("Tail:turret", (-1, 0, 1, 2, -1, 4))
        np.testing.assert_allclose(frames.pose[:, 4, :, 3], [[2, 0, 0.05]] * 11, atol=1e-6)


def test_a_travelling_parent_stays_the_roots_motion(blender, urdf):
    @blender.run
    def columns():
        cart = scenes.thing("cart")
        lamp = scenes.hang(scenes.armature(), cart)
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 11: 0.5})
        scenes.key(cart, "location", 0, {1: 0, 21: 2})
        return scenes.exported(urdf)

    assert (columns["root pos x"][-1], columns["pan"][-1]) == pytest.approx((2, 0.5), abs=1e-4)


def test_keyed_properties_and_shape_keys_are_in_the_dump(blender):
    @blender.run
    def _():
        lamp = scenes.armature()
        shade = lamp.pose.bones["shade"]
        lamp["iris"], lamp["serial number"], shade["iris"] = 0.0, 7.0, 0.0
        shade.id_properties_ui("iris").update(min=0.0, max=1.0)
        lid = scenes.thing("lid", bpy.data.meshes.new("lid"))
        lid.data.from_pydata([(0, 0, 0)], [], [])
        lid.shape_key_add(name="Basis")
        scenes.key(lid.shape_key_add(name="Blink"), "value", 0, {1: 0, 21: 1})
        lid.hide_viewport = True
        scenes.key(lamp, '["iris"]', 0, {1: 0, 11: 2})
        scenes.key(shade, '["iris"]', 0, {1: 0, 11: 0.5})
        rig, frames = scenes.clip()
        found = [(each.name, each.fraction) for each in rig.properties]
        assert found == [("Lamp/iris", False), ("shade/iris", True), ("Blink", True)]
        np.testing.assert_allclose(frames.values[[5, -1]], [[1, 0.25, 0.25], [2, 0.5, 1]])


def test_live_follows_objects_that_are_posed_by_hand(blender, urdf):
    @blender.run
    def lines():
        chain = scenes.objects()
        panel().urdf = str(urdf)
        with scenes.live_lines() as sent:
            chain["fore"].rotation_euler.y = -0.7
            bpy.context.view_layer.update()
            chain["fore"].keyframe_insert("rotation_euler")
            bpy.context.view_layer.update()
        assert len({header for header, _ in sent}) == 1  # another header would disarm the node
        return b"".join(sent[-1])

    urdf.with_name("live.jsonl").write_bytes(lines)
    motion = load_motion(urdf.with_name("live.jsonl"), load_urdf(urdf))
    np.testing.assert_allclose(motion.select(list(ANGLES)).positions, [[0, 0, -0.7, 0]], atol=1e-4)


LIDS = (
    '<link name="lids"/><joint name="blink" type="revolute"><parent link="shade"/>'
    '<child link="lids"/><limit lower="-0.8" upper="0" effort="1" velocity="9"/></joint>'
)


@pytest.mark.parametrize(("kind", "value", "angle"), [("shape", 0.5, -0.4), ("custom", -0.3, -0.3)])
def test_a_property_stands_for_a_joint_with_no_bone(blender, tmp_path, kind, value, angle):
    urdf = scenes.lamp_urdf(tmp_path, extra=LIDS)

    @blender.run
    def _():
        lamp = scenes.armature()
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 11: 0.5})
        if kind == "shape":
            lid = scenes.hang(scenes.thing("lid", bpy.data.meshes.new("lid")), lamp, "shade")
            lid.data.from_pydata([(0, 0, 0)], [], [])
            lid.shape_key_add(name="Basis")
            scenes.key(lid.shape_key_add(name="Blink"), "value", 0, {1: 0, 21: value})
        else:
            lamp.pose.bones["shade"]["blink"] = 0.0
            scenes.key(lamp.pose.bones["shade"], '["blink"]', 0, {1: 0, 21: value})
        np.testing.assert_allclose(scenes.exported(urdf)["blink"][[0, -1]], [0, angle], atol=1e-5)
        item = panel().joints["blink"]
        assert item.kind == "PROPERTY"
        bpy.context.scene.frame_set(21)
        panel().active_joint = panel().joints.find("blink")
        assert f"blink {np.degrees(angle):.1f}°" in drawn_text()

        urdf.with_name("in.csv").write_text("frame,pan,blink\n1,0,-0.2\n2,0.1,-0.6\n")
        ops.import_csv(filepath=str(urdf.with_name("in.csv")))
        np.testing.assert_allclose(scenes.exported(urdf)["blink"], [-0.2, -0.6], atol=1e-5)
        item.property_scale, item.property_offset = item.property_scale / 2, -0.1
        np.testing.assert_allclose(scenes.exported(urdf)["blink"], [-0.2, -0.4], atol=1e-5)
        item.property_name = "blnk"
        assert 'shape key "blnk"' in refusal(ops.export_csv)


def test_objects_laid_out_from_a_table_and_joints_that_are_held(blender, urdf):
    @blender.run
    def columns():
        chain = {"stand": scenes.thing("stand")}
        for _, link, place, _ in scenes.LAMP:
            made = scenes.thing(link, at=place)
            if link == "fore":  # its own Z is the joint's axis, and is a right angle from 0
                made.rotation_mode, made.rotation_euler = "ZYX", (-np.pi / 2, 0, -np.pi / 2)
            if link == "upper":
                made.scale.x = -1
            chain[link] = scenes.hang(made, list(chain.values())[-1])
        scenes.turn(chain["upper"], "Y", {1: 0, 11: 0.3})
        scenes.turn(chain["fore"], "Z", {1: -np.pi / 2, 11: -np.pi / 2 - 0.7})
        scenes.turn(chain["shade"], "Y", {1: 0.2, 11: 0.2})
        return scenes.exported(urdf)

    assert [columns[joint][-1] for joint in ANGLES] == pytest.approx([0, 0.3, -0.7, 0.2], abs=1e-4)


def test_an_object_that_slides_or_is_driven_does_not_depend_on_the_playhead(blender, tmp_path):
    urdf = scenes.lamp_urdf(
        tmp_path,
        extra='<link name="lens"/><joint name="focus" type="prismatic"><parent link="shade"/>'
        '<child link="lens"/><origin xyz="0.05 0 0"/><axis xyz="1 0 0"/>'
        '<limit lower="0" upper="0.1" effort="1" velocity="1"/></joint>',
    )

    @blender.run
    def _():
        lamp = scenes.armature()
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: 0, 11: 0.5})
        lens = scenes.hang(scenes.thing("lens", at=(0.27, 0, 0.3)), lamp, "shade")
        lens.driver_add("location", 0).driver.expression = "0.27 + (frame - 1) / 500"
        bpy.context.scene.frame_end = 11
        for playhead in (8, 3):
            bpy.context.scene.frame_set(playhead)
            np.testing.assert_allclose(
                scenes.exported(urdf)["focus"][[0, -1]], [0, 0.02], atol=1e-5
            )


def test_live_carries_a_slider_and_a_large_turn(blender, tmp_path):
    urdf = scenes.lamp_urdf(tmp_path, reach=6, extra=LIDS)

    @blender.run
    def sent():
        lamp = scenes.armature()
        lamp["blink"] = 0.0  # it has no key
        scenes.turn(lamp.pose.bones["turret"], "Z", {1: -1.75, 2: 1.75}, "CONSTANT")
        bpy.context.scene.frame_set(1)
        panel().urdf = str(urdf)
        with scenes.live_lines() as lines:
            lamp["blink"] = -0.5
            bpy.context.scene.frame_set(2)
        return lines

    header, *batches = LineReader("blender").feed(sent[0][0] + sent[0][1] + sent[-1][1])
    frames = BoneFrames.join(batches)
    solver = Solver(header.rig, load_urdf(urdf))
    rows = [solver.step(frames[row : row + 1]).positions[0] for row in range(2)]
    first, last = (dict(zip(solver.joint_names, row, strict=True)) for row in rows)
    assert (first["pan"], last["pan"], last["blink"]) == pytest.approx(
        (-1.75, 1.75, -0.5), abs=1e-4
    )

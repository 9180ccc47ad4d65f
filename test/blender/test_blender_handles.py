"""A built rig's IK handles, judged by the robot's own kinematics on what is exported."""

import numpy as np
import pytest
from inside_blender import bpy, build, drawn_text, export, key_joints, ops, refusal, said
from reference import ROBOTS, read_table, robot_path

from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.kinematics import link_poses

pytest_plugins = ["blender_harness"]

LEG = ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle")


def duck(folder, hip_pitch=(-1.2, 0.5)):
    """Five-joint legs that are straight at zero, with knees that bend both ways, and a neck."""

    def hinge(name, parent, xyz, axis, limits=(-1.6, 1.6), shape=""):
        return (
            f'<link name="{name}">{shape}</link><joint name="{name}" type="revolute">'
            f'<parent link="{parent}"/><child link="{name}"/><origin xyz="{xyz}"/>'
            f'<axis xyz="{axis}"/><limit lower="{limits[0]}" upper="{limits[1]}" velocity="9" '
            'effort="3"/></joint>'
        )

    sole = '<collision><origin xyz="0.01 0 -0.03"/><geometry><box size="0.1 0.04 0.01"/>'
    parts = ['<link name="trunk"/>']
    for side, sign in (("left", 1), ("right", -1)):
        yaw, roll, pitch, knee, ankle = (f"{side}_{name}" for name in LEG)
        parts += [
            hinge(yaw, "trunk", f"0 {0.035 * sign} 0", "0 0 1", (-0.5, 0.5)),
            hinge(roll, yaw, "0.02 0 -0.04", "1 0 0", (-0.4, 0.4)),
            hinge(pitch, roll, f"-0.03 {0.07 * sign} 0", "0 1 0", hip_pitch),
            hinge(knee, pitch, "0 0 -0.08", f"0 {sign} 0"),
            hinge(ankle, knee, "0 0 -0.08", "0 1 0", shape=f"{sole}</geometry></collision>"),
        ]
    parts += [
        hinge("neck_pitch", "trunk", "0 0 0.05", "0 1 0"),
        hinge("head_pitch", "neck_pitch", "0 0 0.07", "0 1 0"),
        hinge("head_yaw", "head_pitch", "0 0 0.05", "0 0 1"),
        hinge("head_roll", "head_yaw", "0.04 0 0.02", "1 0 0"),
    ]
    path = folder / "duck.urdf"
    path.write_text(f'<robot name="duck">{"".join(parts)}</robot>')
    return path


def exported(path, robot):
    """Each joint's column, and each link's pose in the world."""
    header, table = read_table(path)
    columns = dict(zip(header, table.T, strict=True))
    poses = np.transpose([columns[name] for name in robot.joint_names])
    root = table[:, 1:8] if len(header) > len(robot.joint_names) + 1 else None
    return columns, link_poses(robot, poses, root).matrices()


@pytest.mark.parametrize(("kind", "unit_scale"), [("duck", 1), ("duck", 0.01), ("humanoid", 1)])
def test_a_crouch_a_lean_and_a_step_keep_the_soles_flat_and_planted(
    blender, tmp_path, kind, unit_scale
):
    urdf = duck(tmp_path) if kind == "duck" else demo_urdf(kind)

    @blender.run
    def feet():
        def key(bone, channel, keys):
            for frame, value in keys.items():
                setattr(bone, channel, np.divide(value, unit_scale if channel == "location" else 1))
                bone.keyframe_insert(channel, frame=frame)

        bpy.context.scene.unit_settings.scale_length = unit_scale
        bones = build(urdf, ik=True).pose.bones
        handles = [bone for bone in bones if bone.name.startswith("IK.") and not bone.parent]
        body = bones[0]
        body.rotation_mode = "XYZ"
        key(body, "location", {1: (0, 0, 0), 16: (0, 0, -0.03), 31: (0, 0, -0.01)})
        key(body, "location", {61: (0, 0, -0.01), 91: (0.02, 0, -0.01)})
        key(body, "rotation_euler", {31: (0, 0, 0), 46: (0, 0.3, 0), 61: (0, 0, 0)})
        key(handles[0], "location", {61: (0, 0, 0), 76: (0.02, 0, 0.02), 91: (0.04, 0, 0)})
        export(tmp_path / "out.csv")
        assert not said("WARNING")
        assert "Off its handle" not in drawn_text()
        bpy.context.scene.frame_set(1)
        assert abs((handles[0].id_data.matrix_world @ handles[0].head).z) < 1e-4, "on the floor"
        handles[1].location.z = -0.1 / unit_scale
        bpy.context.view_layer.update()
        assert "Off its handle" in drawn_text()
        return [handle.name[3:] for handle in handles]

    robot = load_urdf(urdf)
    columns, links = exported(tmp_path / "out.csv", robot)
    stepping, standing = (links[:, robot.link_index(foot)] for foot in feet)
    assert np.degrees(np.arccos(np.minimum([stepping[:, 2, 2], standing[:, 2, 2]], 1))).max() < 0.2
    assert np.ptp(standing[:, :3, 3], axis=0).max() < 2e-4
    travel = stepping[[60, 75, 90], :3, 3] - stepping[0, :3, 3]
    np.testing.assert_allclose(travel, [[0, 0, 0], [0.02, 0, 0.02], [0.04, 0, 0]], atol=2e-4)
    assert np.abs(np.diff([columns[name] for name in robot.joint_names])).max() < 0.12


@pytest.mark.parametrize(
    ("hip_pitch", "knees", "side"),
    [((-1.2, 0.5), "AUTO", 1), ((-0.5, 1.2), "AUTO", -1), ((-1.2, 1.2), "BACKWARD", -1)],
)
def test_knees_keep_their_side_through_a_straight_leg(blender, tmp_path, hip_pitch, knees, side):
    urdf = duck(tmp_path, hip_pitch)

    @blender.run
    def _():
        armature = build(urdf, ik=True, knees=knees)
        # The joints' own values are where IK starts from, and here they pull the other way.
        key_joints(armature, ["left_knee", "right_knee"], [[-0.3 * side, 0.3 * side]])
        body = armature.pose.bones[0]
        for frame, height in {1: -0.02, 10: 0.03, 20: -0.02}.items():
            body.location.z = height
            body.keyframe_insert("location", frame=frame)
        export(tmp_path / "out.csv")

    columns, _ = exported(tmp_path / "out.csv", load_urdf(urdf))
    bends = side * np.array([columns["left_knee"], -columns["right_knee"]])
    assert bends.min() > 0
    assert bends[:, [0, -1]].min() > 1


def test_a_head_follows_its_keys_until_it_is_switched_to_its_handle(blender, tmp_path):
    urdf = duck(tmp_path)

    @blender.run
    def _():
        armature = build(urdf, ik=True)
        key_joints(armature, ["head_yaw"], [[0.0], [1.2]], [1, 10])
        bpy.context.scene.frame_set(10)
        ops.switch_limb(handle="IK.head_roll", ik=True)
        body = armature.pose.bones[0]
        body.rotation_mode = "XYZ"
        for frame, pitch in {10: 0.0, 20: 0.2}.items():
            body.rotation_euler.y = pitch
            body.keyframe_insert("rotation_euler", frame=frame)
        armature.pose.bones["IK.head_roll"].rotation_euler.z -= 0.4
        armature.pose.bones["IK.head_roll"].keyframe_insert("rotation_euler", frame=20)
        export(tmp_path / "out.csv")

    columns, _ = exported(tmp_path / "out.csv", load_urdf(urdf))
    np.testing.assert_allclose(columns["head_yaw"][[9, 19]], [1.2, 0.8], atol=0.02)


@pytest.mark.parametrize(
    ("name", "handle"), [("humanoid", "left_foot"), ("humanoid", "left_hand"), ("panda", "")]
)
def test_a_limb_switches_both_ways_without_a_jump(blender, tmp_path, name, handle):
    urdf = robot_path(name) if name in ROBOTS else demo_urdf(name)

    @blender.run
    def _():
        from inside_blender import part

        armature = build(urdf, ik=True)
        limbs = part("blender.rigging.limb_switch").limbs_of(armature)
        limb = next(limb for limb in limbs if limb.label.startswith(handle))
        for frame, way in {1: 0.0, 15: 1.0}.items():
            limb.handle.location = (-0.02 * way, 0.02 * way, 0.02 * way)
            limb.handle.keyframe_insert("location", frame=frame)
        export(tmp_path / "before.csv")
        bpy.context.scene.frame_set(15)
        ops.switch_limb(handle=limb.handle.name, ik=False)
        for bone in limb.joints:
            bone.rotation_euler.y += 0.15
            bone.keyframe_insert("rotation_euler", index=1, frame=30)
        bpy.context.scene.frame_set(30)
        ops.switch_limb(handle=limb.handle.name, ik=True)
        limb.handle.location.z += 0.01
        limb.handle.keyframe_insert("location", frame=45)
        export(tmp_path / "after.csv")

    before, after = (read_table(tmp_path / f"{each}.csv")[1][:, 1:] for each in ("before", "after"))
    np.testing.assert_allclose(after[:15], before, atol=2e-3)
    moved = np.ptp(after, axis=0) > 0.01
    np.testing.assert_allclose((after[29] - after[14])[moved], 0.15, atol=1e-3)
    assert np.abs(after[44] - after[29]).max() > 0.01
    assert np.abs(np.diff(after, axis=0))[[13, 14, 28, 29]].max() < 0.02


def test_a_knee_past_straight_is_imported_as_fk_and_not_switched_to_ik(blender, tmp_path):
    urdf = duck(tmp_path)
    (tmp_path / "in.csv").write_text("frame,left_knee,right_knee\n1,0.4,-0.4\n2,-0.4,-0.9\n")

    @blender.run
    def _():
        bones = build(urdf, ik=True).pose.bones
        ops.import_csv(filepath=str(tmp_path / "in.csv"))
        assert not said("WARNING")
        bpy.context.scene.frame_set(2)
        assert [bones[f"IK.{side}_ankle"]["IK"] for side in ("left", "right")] == [0, 1]
        assert "would jump" in refusal(ops.switch_limb, handle="IK.left_ankle", ik=True)
        assert "IK.left_ankle" in refusal(ops.switch_limb, handle="IK.left_ankel")
        export(tmp_path / "out.csv")

    columns, _ = exported(tmp_path / "out.csv", load_urdf(urdf))
    knees = [columns["left_knee"], columns["right_knee"]]
    np.testing.assert_allclose(knees, [[0.4, -0.4], [-0.4, -0.9]], atol=1e-3)


@pytest.mark.parametrize(("name", "count"), [("arm", 1), ("go2", 4), ("ur5", 1)])
def test_handles_lead_their_links(blender, tmp_path, name, count):
    urdf = robot_path(name) if name in ROBOTS else demo_urdf(name)

    @blender.run
    def links():
        bones = build(urdf, ik=True).pose.bones
        handles = [bone for bone in bones if bone.name.startswith("IK.")]
        for handle in handles:
            handle.keyframe_insert("location", frame=1)
            handle.location = -0.03 * handle.head.normalized()
            handle.keyframe_insert("location", frame=2)
        export(tmp_path / "out.csv")
        assert not said("WARNING")
        return {handle.name[3:]: (-0.03 * handle.bone.head.normalized())[:] for handle in handles}

    robot = load_urdf(urdf)
    poses = exported(tmp_path / "out.csv", robot)[1]
    assert len(links) == count
    for link, step in links.items():
        moved = np.diff(poses[:, robot.link_index(link), :3, 3], axis=0)[0]
        np.testing.assert_allclose(moved, step, atol=5e-4)


def test_ik_keeps_a_range_that_excludes_zero(blender, tmp_path):
    urdf = robot_path("go2")

    @blender.run
    def _():
        build(urdf, ik=True).pose.bones["IK.FL_foot"].location.z = -0.3
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "go2.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "go2.blend"))
        bpy.context.scene.frame_end = 1
        export(tmp_path / "out.csv")

    robot = load_urdf(urdf)
    calf = exported(tmp_path / "out.csv", robot)[0]["FL_calf_joint"]
    np.testing.assert_allclose(calf, robot.axes["FL_calf_joint"].limits.upper, atol=1e-4)


def test_a_geared_joint_is_posed_itself_and_its_pinion_is_exported(blender, tmp_path):
    urdf = duck(tmp_path)
    pinion = (
        '<link name="pinion"/><joint name="pinion" type="revolute"><parent link="left_hip_yaw"/>'
        '<child link="pinion"/><origin xyz="0.02 0 0"/><axis xyz="0 0 1"/>'
        '<limit lower="-5" upper="5" velocity="90" effort="1"/></joint></robot>'
    )
    mimic = '<child link="left_hip_yaw"/><mimic joint="pinion" multiplier="-0.1"/>'
    text = urdf.read_text().replace('<child link="left_hip_yaw"/>', mimic)
    urdf.write_text(text.replace("</robot>", pinion))

    @blender.run
    def _():
        foot = build(urdf, ik=True).pose.bones["IK.left_ankle"]
        for frame, yaw in {1: 0.4, 5: 0.3}.items():
            foot.rotation_euler.z = yaw
            foot.keyframe_insert("rotation_euler", frame=frame)
        export(tmp_path / "out.csv")
        assert not said("WARNING")

    columns, _ = exported(tmp_path / "out.csv", load_urdf(urdf))
    np.testing.assert_allclose(columns["pinion"][[0, -1]], [-4, -3], atol=5e-3)

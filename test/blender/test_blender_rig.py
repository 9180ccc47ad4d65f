"""URDF to rig to keyframes to CSV, through the installed extension."""

import numpy as np
import pytest
from inside_blender import (
    bpy,
    build,
    drawn_text,
    export,
    key_joints,
    ops,
    panel,
    part,
    refusal,
    said,
)
from reference import ROBOTS, example_urdf, read_table, robot_path
from scipy.spatial.transform import Rotation

from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import DEMO_ROBOTS, demo_urdf
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.limits import robot_limits

pytest_plugins = ["blender_harness"]
LIMIT = '<limit lower="-1" upper="2" velocity="1" effort="1"/>'


def sweep(robot, count=40):
    """Every joint over its whole range, to both stops, each from another start."""
    limits = robot_limits(robot).select(robot.joint_names)
    lower, upper = np.maximum(limits.lower, -9), np.minimum(limits.upper, 9)
    starts = np.random.default_rng(1).integers(0, count, len(lower))
    phases = 2 * np.pi * (np.arange(count)[:, None] + starts) / count
    return lower + (upper - lower) * (1 + np.cos(phases)) / 2


def urdf_with(folder, links, joints=""):
    path = folder / "robot.urdf"
    path.write_text(f'<robot name="r">{links}{joints}</robot>')
    return path


def joint(name, kind, parent, child, more=LIMIT, axis="0 0.6 0.8"):
    return (
        f'<link name="{child}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="0.1 0.05 0.2" rpy="0.3 -0.2 1"/>'
        f'<axis xyz="{axis}"/>{more}</joint>'
    )


def assert_round_trip(blender, urdf, tmp_path, unit_scale=1.0):
    robot = load_urdf(urdf)
    names, keyed = robot.joint_names, sweep(robot)
    in_scene_units = keyed / [unit_scale if robot.axes[name].slides else 1 for name in names]
    bones = [axes[-1].name for axes in robot.axes_of.values() if axes]

    @blender.run
    def result():
        bpy.context.scene.unit_settings.scale_length = unit_scale
        armature = build(urdf)
        own = {item.name: item.bone for item in panel().joints}
        key_joints(armature, [own[name] for name in names], in_scene_units)
        export(tmp_path / "out.csv")
        bpy.context.scene.frame_set(7)
        return said("WARNING"), [armature.pose.bones[own[name]].head[:] for name in bones]

    header, table = read_table(tmp_path / "out.csv")
    assert (header, result[0]) == (["frame", *names], "")
    np.testing.assert_allclose(table[:, 1:], keyed, atol=2e-5)
    links = [robot.link_index(robot.axes[name].joint.child) for name in bones]
    expected = link_poses(robot, keyed[6]).positions[0, links]
    np.testing.assert_allclose(np.array(result[1]) * unit_scale, expected, atol=5e-5)


@pytest.mark.parametrize("name", [*DEMO_ROBOTS, *ROBOTS])
def test_the_keyed_values_come_back(blender, tmp_path, name):
    assert_round_trip(blender, (robot_path if name in ROBOTS else demo_urdf)(name), tmp_path)


@pytest.mark.parametrize("unit_scale", [1.0, 0.01])
def test_every_kind_of_joint_comes_back(blender, tmp_path, unit_scale):
    wide = '<limit lower="-9" upper="9" velocity="1" effort="1"/>'
    joints = [
        joint("base", "continuous", "base", "a", ""),
        joint("slide", "prismatic", "a", "b"),
        joint("a_name_beyond_what_blender_keeps_" * 3, "revolute", "b", "c", axis="0 -1 0"),
        joint('轮 "quoted"', "revolute", "c", "d").replace('"quoted"', "&quot;quoted&quot;"),
        joint("geared", "revolute", "d", "e", wide + '<mimic joint="slide" multiplier="-1.5"/>'),
        joint("chained", "prismatic", "e", "f", wide + '<mimic joint="geared" offset="0.1"/>'),
    ]
    urdf = urdf_with(tmp_path, '<link name="base"/>', "".join(joints))
    assert_round_trip(blender, urdf, tmp_path, unit_scale)


def test_joints_of_several_axes_get_one_bone(blender, tmp_path):
    joints = [
        joint("table", "planar", "base", "a", "", axis="0 0 1"),
        joint("ball", "spherical", "a", "b", ""),
        joint("free", "floating", "b", "c", ""),
    ]
    urdf = urdf_with(tmp_path, '<link name="base"/>', "".join(joints))
    names, values = load_urdf(urdf).joint_names, np.linspace(-0.6, 0.9, 12)
    np.savetxt(
        tmp_path / "in.csv",
        [[1, *values]],
        delimiter=",",
        header=",".join(["frame", *names]),
        comments="",
    )

    @blender.run
    def free_channels():
        bones = build(urdf).pose.bones
        ops.import_csv(filepath=str(tmp_path / "in.csv"))
        export(tmp_path / "out.csv")
        assert len(list(part("blender.scene.actions").curves_of(bpy.data.actions["in"]))) == 12
        return [[*bone.lock_location, *bone.lock_rotation].count(False) for bone in bones[1:]]

    assert free_channels == [3, 3, 6]
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][0, 1:], values, atol=1e-5)


def test_bones_are_locked_to_their_axis_and_limits(blender, tmp_path):
    urdf = demo_urdf()

    @blender.run
    def locks():
        armature = build(urdf)
        key_joints(armature, ["elbow", "gripper"], [[1.3, 0.5], [-2.8, -0.5]])
        export(tmp_path / "out.csv")
        bones = (armature.pose.bones[name] for name in ("elbow", "gripper", "gripper_mimic"))
        return [[*bone.lock_location, *bone.lock_rotation].count(False) for bone in bones]

    header, table = read_table(tmp_path / "out.csv")
    columns = [header.index("elbow"), header.index("gripper")]
    np.testing.assert_allclose(table[:, columns], [[1.1, 0.035], [-2.6, 0]], atol=1e-5)
    assert locks == [1, 1, 0]


def test_a_moving_base_gives_root_columns(blender, tmp_path):
    urdf = demo_urdf("humanoid")

    @blender.run
    def _():
        root = build(urdf).pose.bones[0]
        root.rotation_mode = "XYZ"
        for frame, way in ((1, 0.0), (2, 1.0)):
            root.location, root.rotation_euler = (way, 0, 0.7), (0.1, 0.2, way)
            root.keyframe_insert("location", frame=frame)
            root.keyframe_insert("rotation_euler", frame=frame)
        export(tmp_path / "auto.csv")
        panel().root_columns = "NEVER"
        export(tmp_path / "never.csv")

    expected = [1, 0, 0.7, *Rotation.from_euler("xyz", [0.1, 0.2, 1]).as_quat()]
    np.testing.assert_allclose(read_table(tmp_path / "auto.csv")[1][1, 1:8], expected, atol=1e-5)
    assert read_table(tmp_path / "never.csv")[0][1:] == list(load_urdf(urdf).joint_names)


def world_bounds(blender, urdf):
    @blender.run
    def result():
        armature = build(urdf, meshes=True)
        points = {}
        for child in armature.children:
            corners = [(child.matrix_world @ vertex.co)[:] for vertex in child.data.vertices]
            points.setdefault(child.name.split(".")[0], []).extend(corners)
        bounds = {link: [np.min(each, 0), np.max(each, 0)] for link, each in points.items()}
        assert len(bpy.context.scene.objects) == 1 + len(armature.children)
        return bounds, said("WARNING")

    return result


def test_collada_meshes_lie_where_trimesh_puts_them(blender):
    trimesh = pytest.importorskip("trimesh")
    from pose2robo_ros.model.robot.meshes import find_mesh

    robot = load_urdf(example_urdf("ur5_robot.urdf"))
    bounds, warnings = world_bounds(blender, robot.path)
    links = link_poses(robot, robot.neutral()).matrices()[0]
    assert not warnings
    assert len(bounds) >= 6
    for link, found in bounds.items():
        points = [
            trimesh.transform_points(
                trimesh.load_mesh(find_mesh(robot, shape.mesh)).vertices * shape.size,
                links[robot.link_index(link)] @ shape.link_from_shape,
            )
            for shape in robot.links[link].visuals
        ]
        expected = [np.vstack(points).min(0), np.vstack(points).max(0)]
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_bad_mesh_is_reported_and_the_rest_are_attached(blender, tmp_path):
    trimesh = pytest.importorskip("trimesh")
    (meshes := tmp_path / "pkg" / "meshes").mkdir(parents=True)
    for suffix in ("stl", "obj", "ply"):
        trimesh.creation.box((1, 2, 3)).export(meshes / f"good.{suffix}")
    trimesh.creation.box((1, 3, 2)).export(meshes / "good.glb")  # Y is up in glTF
    bad = ["junk.stl", "junk.obj", "junk.dae", "junk.glb", "junk.step"]
    for name in bad:
        (meshes / name).write_text("version https://git-lfs.github.com/spec/v1\n" * 3)
    good = ["good.stl", "good.obj", "good.ply", "good.glb"]
    links = joints = ""
    for name in [*bad, "absent.stl", *good]:
        link = name.replace(".", "_")
        links += (
            f'<link name="{link}"><visual><origin xyz="1 0 0"/><geometry><mesh scale="2 2 2" '
            f'filename="package://pkg/meshes/{name}"/></geometry></visual></link>'
        )
        joints += (
            f'<joint name="{link}_j" type="continuous"><parent link="base"/>'
            f'<child link="{link}"/></joint>'
        )
    base = (
        '<link name="base"><visual><geometry><cylinder radius="1" length="4"/></geometry></visual>'
    )
    bounds, warnings = world_bounds(
        blender, urdf_with(meshes.parent, f"{base}</link>{links}", joints)
    )
    np.testing.assert_allclose(bounds.pop("base"), [[-1, -1, -2], [1, 1, 2]], atol=1e-5)
    assert len(bounds) == len(good)
    for found in bounds.values():
        np.testing.assert_allclose(found, [[0, -2, -3], [2, 2, 3]], atol=1e-5)
    assert all(name in warnings for name in [*bad, "absent.stl"])


def test_a_bad_urdf_is_named_in_the_panel(blender, tmp_path):
    broken = urdf_with(tmp_path, '\n<link name="a">')
    macros = tmp_path / "robot.xacro"
    macros.write_text('<robot name="r"><link name="${missing}"/></robot>')

    @blender.run
    def _():
        assert "choose its URDF" in refusal(ops.build_rig)
        for path, words in ((broken, "robot.urdf:2"), (macros, "xacro"), ("//r.urdf", "save")):
            panel().urdf = str(path)
            assert words in said("ERROR")
            assert words in refusal(ops.build_rig)
        assert "save" in drawn_text()
        assert not bpy.data.objects

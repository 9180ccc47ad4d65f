"""Mesh files to triangles, and what the viewer draws for each link."""

import os

import numpy as np
import pytest
from reference import example_urdf

import pose2robo_ros
from pose2robo_ros.formats.description.mesh import load_mesh, read_mesh
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.errors import InputError
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.packages import package_folders

trimesh = pytest.importorskip("trimesh")
robot_surfaces = pytest.importorskip("pose2robo_ros.view.surfaces").robot_surfaces

BRICK = trimesh.creation.box((1, 2, 3))
TRIANGLE_OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * '0'}\nsize 684\n"
MILLIMETRE_DAE = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.001" name="mm"/><up_axis>Y_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="a" count="9">0 0 0 100 0 0 0 200 0</float_array>
    <technique_common><accessor source="#a" count="3" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s">
  <node id="n"><translate>0 0 50</translate><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def robot_with(folder, inside):
    (folder / "robot.urdf").write_text(
        f'<robot name="r"><link name="a">{inside}</link><link name="b"/>'
        '<joint name="j" type="continuous"><parent link="a"/><child link="b"/>'
        '<origin xyz="0 0 4"/></joint></robot>'
    )
    return load_urdf(folder / "robot.urdf")


def shape(tag, geometry, more=""):
    return f"<{tag}><geometry>{geometry}</geometry>{more}</{tag}>"


def corners(parts):
    points = np.concatenate([part.vertices for part in parts])
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae"])
def test_a_mesh_is_scaled_and_a_mirrored_one_is_not_inside_out(tmp_path, kind):
    if kind == "dae":
        pytest.importorskip("collada")  # with which trimesh writes it
    name = f"brick.{kind[:3].upper()}"
    BRICK.export(tmp_path / name, file_type=kind)
    robot = robot_with(tmp_path, shape("visual", f'<mesh filename="{name}" scale="2 -1 1"/>'))
    (part,) = load_mesh(robot, robot.links["a"].visuals[0])
    np.testing.assert_allclose(corners([part])[1], [1, 1, 1.5])
    assert trimesh.Trimesh(part.vertices, part.faces).volume == pytest.approx(12)


def test_any_line_ending_is_read(tmp_path):
    text = BRICK.export(file_type="stl_ascii")
    (tmp_path / "brick.stl").write_bytes(text.replace("\n", "\r").encode())
    assert len(read_mesh(tmp_path / "brick.stl")[0].faces) == 12


def test_collada_units_and_nodes_apply_and_its_up_axis_does_not(tmp_path):
    (tmp_path / "part.dae").write_text(MILLIMETRE_DAE)
    found = corners(read_mesh(tmp_path / "part.dae"))
    np.testing.assert_allclose(found, [[0, 0, 0.05], [0.1, 0.2, 0.05]], atol=1e-7)


def test_a_broken_collada_material_loses_no_triangles(tmp_path):
    broken = (
        '<node id="m"><instance_geometry url="#g"><bind_material><technique_common>'
        '<instance_material symbol="paint" target="#gone"/>'
        "</technique_common></bind_material></instance_geometry></node></visual_scene>"
    )
    (tmp_path / "part.dae").write_text(MILLIMETRE_DAE.replace("</visual_scene>", broken))
    assert sum(len(part.faces) for part in read_mesh(tmp_path / "part.dae")) == 2


def test_a_collada_texture_gives_its_mean_colour_and_names_may_be_in_any_encoding(tmp_path):
    libraries = """<library_images><image id="i"><init_from>my%20paint.png</init_from></image>
    </library_images><library_effects><effect id="e">
      <newparam sid="surface"><surface><init_from>i</init_from></surface></newparam>
      <newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>
      <diffuse><texture texture="sampler"/></diffuse></effect></library_effects>
    <library_materials><material id="grün"><instance_effect url="#e"/></material>
    </library_materials><library_geometries>"""
    binding = '"#g"><instance_material symbol="m" target="#grün"/></instance_geometry>'
    text = MILLIMETRE_DAE.replace("<library_geometries>", libraries).replace('"#g"/>', binding)
    text = text.replace("<triangles", '<triangles material="m"')
    (tmp_path / "part.dae").write_bytes(text.encode("latin-1"))
    assert read_mesh(tmp_path / "part.dae")[0].rgba is None
    pytest.importorskip("PIL.Image").new("RGB", (2, 2), (0, 255, 0)).save(tmp_path / "my paint.png")
    assert read_mesh(tmp_path / "part.dae")[0].rgba == (0, 1, 0, 1)


@pytest.mark.parametrize("name", ["part.stl", "part.dae"])
def test_a_git_lfs_pointer_is_named_as_one_by_the_viewer_and_the_rehearsal(tmp_path, name):
    (tmp_path / name).write_text(LFS_POINTER)
    mesh = f'<mesh filename="{name}"/>'
    robot = robot_with(tmp_path, shape("visual", mesh) + shape("collision", mesh))
    assert "Git LFS" in robot_surfaces(robot).problems[0]
    pytest.importorskip("mujoco")
    still = Motion(("j",), np.arange(2.0), np.zeros((2, 1)))
    assert "Git LFS" in "\n".join(pose2robo_ros.rehearse(still, robot).lines())


@pytest.mark.parametrize(
    ("header", "colour"),
    [
        ("mtllib part.mtl\nusemtl paint\n", (1, 0, 0, 1)),
        ("", (0, 0, 1, 1)),
        ("mtllib gone.mtl\nusemtl paint\nvt 0 0\n", (0, 0, 1, 1)),
    ],
)
def test_a_meshs_own_colour_wins_over_the_urdfs(tmp_path, header, colour):
    (tmp_path / "part.mtl").write_text("newmtl paint\nKd 1 0 0\n")
    (tmp_path / "part.obj").write_text(header + TRIANGLE_OBJ)
    blue = '<material name="blue"><color rgba="0 0 1 1"/></material>'
    robot = robot_with(tmp_path, shape("visual", '<mesh filename="part.obj"/>', blue))
    assert [part.rgba for part in robot_surfaces(robot).parts["a"]] == [colour]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.stl", b""),
        ("cut.stl", BRICK.export(file_type="stl")[:200]),
        ("pointer.stl", b"version 1\noid sha256:00\nsize 684\n"),
        ("cut.dae", MILLIMETRE_DAE[:400].encode()),
        ("nan.obj", TRIANGLE_OBJ.replace("v 1", "v nan").encode()),
        ("index.obj", TRIANGLE_OBJ.replace("2 3", "2 9").encode()),
        ("part.step", b"ISO-10303-21;"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_one_line_that_names_it(tmp_path, capfd, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name) as raised:
        read_mesh(tmp_path / name)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("geometry", "half"),
    [
        ('<box size="1 2 3"/>', (0.5, 1, 1.5)),
        ('<sphere radius="2"/>', (2, 2, 2)),
        ('<cylinder radius="1" length="4"/>', (1, 1, 2)),
        ('<capsule radius="1" length="4"/>', (1, 1, 3)),
    ],
)
def test_primitives_have_their_size_and_place(tmp_path, geometry, half):
    robot = robot_with(tmp_path, shape("visual", geometry, '<origin xyz="5 0 0"/>'))
    expected = np.outer([-1, 1], half) + np.array([5, 0, 0])
    np.testing.assert_allclose(corners(robot_surfaces(robot).parts["a"]), expected, atol=0.01)


def test_a_missing_mesh_gives_way_to_the_collision_shape_and_then_to_a_stick(tmp_path):
    visual = shape("visual", '<mesh filename="package://gone/part.stl"/>')
    boxed = robot_surfaces(robot_with(tmp_path, visual + shape("collision", '<box size="2 2 2"/>')))
    assert corners(boxed.parts["a"]).tolist() == [[-1] * 3, [1] * 3]
    (problem,) = boxed.problems
    assert "package://gone/part.stl" in problem and "ROS_PACKAGE_PATH" in problem
    for inside in (visual, ""):
        assert corners(robot_surfaces(robot_with(tmp_path, inside)).parts["a"])[1, 2] == 4


def test_a_link_with_nothing_to_see_is_shown_on_the_nearest_that_has():
    humanoid, arm = (load_urdf(demo_urdf(name)) for name in ("humanoid", "arm"))
    assert robot_surfaces(humanoid).showing(humanoid, "left_hip_pitch_link") == {"left_thigh"}
    assert robot_surfaces(arm).showing(arm, "tool_link") == {"hand_link"}


def test_the_pandas_collada_meshes_have_their_size_and_colours():
    robot = load_urdf(example_urdf("panda.urdf"))
    visual, collision = (
        robot.links["panda_hand"].visuals[0],
        robot.links["panda_hand"].collisions[0],
    )
    assert (visual.mesh[-3:], collision.mesh[-3:]) == ("dae", "stl")
    parts = load_mesh(robot, visual)
    np.testing.assert_allclose(corners(parts), corners(load_mesh(robot, collision)), atol=0.003)
    assert len({part.rgba for part in parts}) > 2


def test_a_gltf_mesh_is_rotated_from_y_up(tmp_path):
    trimesh.Trimesh([(1, 0, 0), (0, 2, 0), (0, 0, 3)], [(0, 1, 2)]).export(tmp_path / "part.glb")
    (part,) = read_mesh(tmp_path / "part.glb")
    assert part.vertices.tolist() == [[1, 0, 0], [0, 0, 2], [0, -3, 0]]


def test_an_obj_may_have_polygons_relative_indices_and_vertex_colours(tmp_path):
    (tmp_path / "part.obj").write_text(
        "v 0 0 0 1 0 0\nv\t1 0 0\n v 1 1 0 # a corner\nv 0 1 0\nf -4/1/1 -3//1 \\\n-2/1 -1\nv 9 9 9"
    )
    (part,) = read_mesh(tmp_path / "part.obj")
    assert part.faces.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert corners([part]).tolist() == [[0, 0, 0], [1, 1, 0]]


def test_a_binary_stl_may_begin_with_solid_and_a_cut_text_one_is_refused(tmp_path):
    (tmp_path / "a.stl").write_bytes(b"solid " + BRICK.export(file_type="stl")[6:])
    assert len(read_mesh(tmp_path / "a.stl")[0].faces) == 12
    (tmp_path / "a.stl").write_text(BRICK.export(file_type="stl_ascii").rpartition("facet n")[0])
    with pytest.raises(InputError, match="cut off"):
        read_mesh(tmp_path / "a.stl")


def test_a_folder_that_vanishes_does_not_end_the_search_for_a_package(tmp_path, monkeypatch):
    for folder in ("clone/.git", "clone/build/x", "clone/src/parts"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "clone/src/parts/package.xml").write_text("<name>arm_parts</name>")
    scandir = os.scandir

    def vanishing(path):
        if str(path).rstrip("/").endswith("build"):
            raise FileNotFoundError(path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", vanishing)
    assert tmp_path / "clone/src/parts" in list(package_folders("arm_parts", tmp_path / "clone"))

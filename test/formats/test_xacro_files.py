"""xacro as makers ship it: with arguments, in a fresh clone, and with no ROS."""

import sys

import numpy as np
import pytest
from small_robots import URDF

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf
from pose2robo_ros.formats.description import xacro_file
from pose2robo_ros.formats.description.srdf import read_disabled_pairs
from pose2robo_ros.model.robot.meshes import find_mesh, refuse_lfs_pointer

pytest.importorskip("xacro")
pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.Pose2RoboWarning")


def robot(inner, name="r"):
    return f'<robot name="{name}" xmlns:xacro="http://www.ros.org/wiki/xacro">{inner}</robot>'


def package(name):
    return f"<package><name>{name}</name></package>"


ARM = robot(
    """<!---- a comment ---->
    <xacro:arg name="name" default="arm"/>
    <xacro:arg name="model" default="unset"/>
    <xacro:arg name="prefix" default="left_"/>
    <xacro:arg name="unused" default="$(find a_simulator)/config.yaml"/>
    <xacro:include filename="$(find parts)/hinge.xacro"/>
    <xacro:property name="file" value="$(find own_description)/config/$(arg model)/sizes.yaml"/>
    <link name="base"/>
    <xacro:hinge name="$(arg prefix)elbow" reach="${xacro.load_yaml(file)['reach']}"/>""",
    name="$(arg name)",
)
HINGE = robot(
    """<xacro:macro name="hinge" params="name reach">
    <link name="${name}_link"><visual><geometry>
      <mesh filename="package://parts/hinge.stl"/></geometry></visual></link>
    <joint name="${name}" type="revolute"><parent link="base"/><child link="${name}_link"/>
      <limit lower="${-reach}" upper="${reach}"/></joint></xacro:macro>"""
)
SRDF = robot(
    """<xacro:arg name="prefix" default=""/>
    <disable_collisions link1="base" link2="$(arg prefix)elbow_link"/>"""
)
SMALL = {"model": "small"}


@pytest.fixture
def arm(tmp_path):
    """Two clones side by side, in which no folder has its package's name."""
    files = {
        "Maker_Description/.git/HEAD": "",
        "Maker_Description/package.xml": package("own_description"),
        "Maker_Description/config/small/sizes.yaml": "reach: !degrees 90",
        "Maker_Description/config/large/sizes.yaml": "reach: 3",
        "Maker_Description/urdf/arm.urdf.xacro": ARM,
        "supplier/description/package.xml": package("parts"),
        "supplier/description/hinge.xacro": HINGE,
        "supplier/description/hinge.stl": "version https://git-lfs.github.com/spec/v1\nsize 84\n",
    }
    for file, text in files.items():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    return tmp_path / "Maker_Description/urdf/arm.urdf.xacro"


@pytest.mark.parametrize("name", ["saved.xacro", "saved.urdf"])
def test_arguments_choose_the_model_and_packages_are_found(arm, name):
    arm.with_name(name).write_text(ARM, encoding="utf-16")
    loaded = load_urdf(arm.with_name(name), xacro=SMALL)
    assert loaded.name == "arm"
    assert loaded.joints["left_elbow"].limits.upper == pytest.approx(np.pi / 2)
    assert "xacro:" not in loaded.xml


def test_a_model_that_was_not_chosen_is_answered_with_the_choices(arm):
    with pytest.raises(InputError, match=r'"model": "VALUE".`, with one of "large", "small"'):
        load_urdf(arm)


def test_a_misspelt_argument_is_pointed_out(arm):
    with pytest.warns(Pose2RoboWarning, match='prefx has no effect.*did you mean "prefix"'):
        load_urdf(arm, xacro={**SMALL, "prefx": "a"})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("find parts", "find absent", 'no package "absent"'),
        ("xacro.load_yaml(file)", "tau2", "'tau2' is not defined"),
        ("$(arg prefix)", "$(arg side)", 'give `xacro={"side": "VALUE"}`'),
    ],
)
def test_a_failure_names_its_cure(arm, old, new, words):
    arm.write_text(ARM.replace(old, new))
    with pytest.raises(InputError, match=words):
        load_urdf(arm, xacro=SMALL)


def test_an_srdf_is_expanded_with_the_robots_arguments(arm):
    arm.with_name("arm.srdf.xacro").write_text(SRDF)
    pairs = read_disabled_pairs(arm.with_name("arm.srdf.xacro"), load_urdf(arm, xacro=SMALL))
    assert pairs == {frozenset(("base", "left_elbow_link"))}


def test_a_git_lfs_pointer_is_called_that(arm):
    mesh = find_mesh(load_urdf(arm, xacro=SMALL), "package://parts/hinge.stl")
    with pytest.raises(InputError, match="Git LFS pointer"):
        refuse_lfs_pointer(mesh)


def test_the_urdf_command_writes_a_file_that_needs_no_xacro(arm, cli, tmp_path):
    done = cli("urdf", "--urdf", arm, "--xacro", "model:=large", "-o", tmp_path / "plain.urdf")
    assert done.status == 0, done.err
    plain = load_urdf(tmp_path / "plain.urdf")
    assert plain.joints["left_elbow"].limits.upper == 3
    assert plain.links["left_elbow_link"].visuals[0].mesh.startswith("file:///")


def test_no_output_replaces_an_included_file(arm, cli, tmp_path):
    included = tmp_path / "supplier/description/hinge.xacro"
    assert cli("urdf", "--urdf", arm, "--xacro", "model:=large", "-o", included).status == 2
    assert included.read_text() == HINGE


def test_an_unused_definition_in_a_urdf_runs_no_xacro(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacro", None)
    stray = '<xacro:property name="width" value="${2 * pi}"/></robot>'
    (tmp_path / "robot.urdf").write_text(URDF.replace("</robot>", stray))
    assert "shoulder" in load_urdf(tmp_path / "robot.urdf").joint_names


@pytest.mark.parametrize(
    "inner",
    [
        '<xacro:macro name="again"><xacro:again/></xacro:macro><xacro:again/>',
        '<link name="${9 ** 9 ** 9}"/>',
        pytest.param(
            "<link name=\"${len('a' * 2 ** 28)}\"/>",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="memory is bounded on Linux"),
        ),
    ],
    ids=["recursion", "time", "memory"],
)
def test_expansion_is_bounded(tmp_path, monkeypatch, inner):
    monkeypatch.setattr(xacro_file, "MAX_SECONDS", 3)
    monkeypatch.setattr(xacro_file, "MAX_MEMORY", 128 << 20)
    (tmp_path / "robot.xacro").write_text(robot(inner))
    with pytest.raises(InputError, match="expanding it takes over"):
        load_urdf(tmp_path / "robot.xacro")


@pytest.mark.parametrize("given", ['size="1" gripper="2f"', ""])
def test_a_call_that_does_not_fit_its_macro_names_the_macro_and_no_argument(tmp_path, given):
    macro = '<xacro:macro name="load_arm" params="size"><link name="base"/></xacro:macro>'
    (tmp_path / "macros.xacro").write_text(robot(macro))
    call = f'<xacro:include filename="macros.xacro"/><xacro:load_arm {given}/>'
    (tmp_path / "arm.xacro").write_text(robot(f'<xacro:arg name="prefix" default=""/>{call}'))
    with pytest.raises(InputError, match=r'macro "load_arm" of \S*macros.xacro is called') as error:
        load_urdf(tmp_path / "arm.xacro")
    assert "xacro=" not in str(error.value)

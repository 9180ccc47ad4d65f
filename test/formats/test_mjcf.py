"""MJCF files, against MuJoCo's own kinematics."""

import numpy as np
import pytest
from linked_robots import JAW_MJCF, Stewart
from rigs import matrix
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError, load_urdf
from pose2robo_ros.model.robot.kinematics import link_poses

mujoco = pytest.importorskip("mujoco")

ARM = """<mujoco model="arm">
  <include file="defaults.xml"/>
  <asset><mesh name="part" file="part.obj" scale="0.1 0.1 0.2"/></asset>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="toy" pos="1 0 0"><freejoint/><geom size="0.1"/></body>
    <body name="base" pos="0 0.2 0.1" euler="0 0 30"><geom size="0.05"/>
      <body name="upper" pos="0 0 0.1" euler="10 20 0">
        <joint name="pan" pos="0.02 0 0" ref="40"/><joint name="lift" axis="0 1 1" pos="0 0 0.03"/>
        <geom type="mesh" mesh="part" pos="0.1 0 0" euler="0 0 90"/>
        <body name="fore" pos="0.3 0 0"><joint name="ball" type="ball" limited="false"/>
          <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.02"/>
          <body name="left" pos="0.2 0 0"><geom size="0.01"/>
            <joint name="open" type="slide" axis="0 1 0" range="0 0.04" ref="0.01"/></body>
          <body name="right" pos="0.2 0 0"><geom size="0.01"/>
            <joint name="follow" type="slide" axis="0 1 0" range="-1 1"/></body>
  </body></body></body></worldbody>
  <equality><joint joint1="follow" joint2="open" polycoef="0 -1 0 0 0"/></equality>
  <contact><exclude body1="left" body2="right"/></contact>
  <actuator>
    <position joint="pan" forcerange="-7 7"/><motor joint="lift" gear="20" ctrlrange="-2 2"/>
    <position joint="open"/>
  </actuator>
</mujoco>"""
DEFAULTS = '<mujoco><default><joint range="-90 90"/></default></mujoco>'
PART = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
# A parallelogram, drawn flat at a singularity and outside its range, as Cassie's ankle is.
FLAT = """<mujoco><default><joint axis="0 1 0"/><geom size="0.01" contype="0"/></default>
  <worldbody><body name="base">
    <body name="crank"><joint name="crank" range="-140 -30"/><geom/>
      <body name="rod" pos="0.05 0 0"><joint name="rod"/><geom/></body></body>
    <body name="foot" pos="0.3 0 0"><joint name="foot" range="-140 -30"/><geom/></body>
  </body></worldbody>
  <equality><connect body1="rod" body2="foot" anchor="0.3 0 0"/></equality>
  <actuator><motor joint="foot"/></actuator></mujoco>"""


@pytest.fixture
def arm(tmp_path):
    for name, text in (("arm.xml", ARM), ("defaults.xml", DEFAULTS), ("part.obj", PART)):
        (tmp_path / name).write_text(text)
    return tmp_path / "arm.xml"


def loaded(folder, text):
    (folder / "robot.xml").write_text(text)
    return load_urdf(folder / "robot.xml")


def posed_in_mujoco(robot, pose):
    model = mujoco.MjModel.from_xml_path(str(robot.path))
    data = mujoco.MjData(model)
    values = dict(zip(robot.axes, robot.axis_values(pose), strict=True))
    for name in (model.joint(joint).name for joint in range(model.njnt)):
        if name in values:
            data.joint(name).qpos = values[name]
        elif name:
            angles = [values[f"{name}/{part}"] for part in ("yaw", "pitch", "roll")]
            data.joint(name).qpos = np.roll(Rotation.from_euler("ZYX", angles).as_quat(), 1)
    mujoco.mj_fwdPosition(model, data)
    return data


def assert_as_in_mujoco(robot, pose, bodies):
    data = posed_in_mujoco(robot, pose)
    links = link_poses(robot, pose).matrices()[0]
    for name in bodies:
        theirs = matrix(data.body(name).xmat.reshape(3, 3), data.body(name).xpos)
        np.testing.assert_allclose(links[robot.link_index(name)], theirs, atol=1e-10)
    is_equality = data.efc_type == mujoco.mjtConstraint.mjCNSTR_EQUALITY
    assert is_equality.any()
    assert np.abs(data.efc_pos[is_equality]).max() < 1e-8


def test_link_poses_equal_mujocos(arm):
    robot = load_urdf(arm)
    assert "toy" not in robot.links
    for pose in np.random.default_rng(0).uniform(-1, 1, (3, len(robot.joint_names))):
        assert_as_in_mujoco(robot, pose, ["base", "upper", "fore", "left", "right"])


def test_defaults_ranges_force_limits_and_exclusions_are_read(arm):
    robot = load_urdf(arm)
    assert robot.axes["lift"].limits.upper == pytest.approx(np.pi / 2)
    assert [robot.axes[name].limits.effort for name in ("pan", "lift", "open")] == [7, 40, np.inf]
    assert "follow" not in robot.joint_names
    assert frozenset(["left", "right"]) in robot.touching_pairs()


def test_a_mesh_stays_where_the_file_puts_it(arm):
    (shape,) = load_urdf(arm).links["upper"].collisions
    placed = matrix(Rotation.from_euler("z", np.pi / 2).as_matrix(), (0.1, 0, 0))
    np.testing.assert_allclose(shape.link_from_shape, placed, atol=1e-6)
    assert (shape.size, shape.mesh) == ((0.1, 0.1, 0.2), (arm.parent / "part.obj").as_uri())


def test_a_stewart_platform_is_closed_in_mujoco(tmp_path):
    stewart = Stewart()
    robot = loaded(tmp_path, stewart.mjcf())
    assert_as_in_mujoco(robot, stewart.motors(stewart.head_path())[9], ["plate", "rod_2"])


def test_the_written_urdf_keeps_the_loops(cli, tmp_path):
    assert cli("urdf", "--urdf", JAW_MJCF, "-o", tmp_path / "jaw.urdf").status == 0
    original, written = load_urdf(JAW_MJCF), load_urdf(tmp_path / "jaw.urdf")
    assert written.joint_names == ("neck", "jaw_motor")
    np.testing.assert_allclose(written.axis_values([0, 0.5]), original.axis_values([0, 0.5]))


def test_a_linkage_drawn_outside_its_range_is_assembled_inside_it(tmp_path):
    np.testing.assert_allclose(loaded(tmp_path, FLAT).axis_values([-1.0]), [-1, 1, -1], atol=1e-8)


def test_ref_says_on_which_branch_a_linkage_is_drawn(tmp_path):
    text = JAW_MJCF.read_text().replace('range="-0.1 0.6"', 'ref="2.5"')
    shifted = loaded(tmp_path, text.replace('range="-3 3"', 'ref="-1"'))
    wanted = load_urdf(JAW_MJCF).axis_values([0, 0.5]) + np.array([0, 2.5, 0, -1])
    np.testing.assert_allclose(shifted.axis_values([0, 0.5]), wanted, atol=1e-8)


def test_the_suffix_does_not_matter(arm):
    names = load_urdf(arm).joint_names
    renamed = arm.rename(arm.with_suffix(".mjcf"))
    arm.write_text("<mujoco/>")
    assert load_urdf(renamed).joint_names == names


def test_a_missing_mesh_is_named(arm):
    (arm.parent / "part.obj").unlink()
    with pytest.raises(InputError, match=r"arm\.xml: MuJoCo cannot compile it .*part\.obj"):
        load_urdf(arm)


def test_no_output_replaces_an_included_file(cli, arm):
    assert cli("urdf", "--urdf", arm, "-o", arm.parent / "defaults.xml").status == 2
    assert (arm.parent / "defaults.xml").read_text() == DEFAULTS


@pytest.mark.parametrize(
    ("tie", "limited"),
    [
        ('<equality><tendon tendon1="sum"/><tendon tendon1="difference"/></equality>', ""),
        ("", 'range="-0.03 0.03"'),
    ],
    ids=["equality", "backlash"],
)
def test_tendons_make_a_differential(tmp_path, tie, limited):
    def body(name, axis, inside=""):
        return f'<body><joint name="{name}" axis="{axis}"/><geom size="0.01"/>{inside}</body>'

    def tendon(name, joint, sign):
        motors = f'<joint joint="left" coef="-0.25"/><joint joint="right" coef="{-0.25 * sign}"/>'
        return f'<fixed name="{name}" {limited}>{motors}<joint joint="{joint}" coef="1"/></fixed>'

    motors = body("left", "1 0 0") + body("right", "1 0 0")
    path = tmp_path / "waist.xml"
    path.write_text(
        f"<mujoco><worldbody>{body('yaw', '0 0 1', body('roll', '1 0 0', motors))}</worldbody>"
        f"<tendon>{tendon('sum', 'yaw', 1)}{tendon('difference', 'roll', -1)}</tendon>{tie}"
        '<actuator><motor joint="left"/><motor joint="right"/></actuator></mujoco>'
    )
    robot = load_urdf(path)
    values = dict(zip(robot.axes, robot.axis_values([1.0, 0.2]), strict=True))
    assert robot.joint_names == ("left", "right")
    np.testing.assert_allclose([values["yaw"], values["roll"]], [0.3, 0.2], atol=1e-6)

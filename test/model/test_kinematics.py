"""Forward kinematics against Pinocchio and SciPy, and Jacobians against finite differences."""

import warnings

import numpy as np
import pytest
from reference import example_urdfs, read_table
from rigs import joint_xml, random_root, robot_of, upright_arm, world_from_links
from scipy.spatial.transform import Rotation

from pose2robo_ros import load_urdf
from pose2robo_ros.model.geometry.transforms import matrix_to_pose
from pose2robo_ros.model.robot.kinematics import jacobian, link_poses

EXAMPLES = [path for path in example_urdfs() if path.name != "ur3.urdf"]  # that one is empty


def every_kind():
    mimic = '<mimic joint="{}" multiplier="-1.5" offset="0.2"/>'
    kinds = ["floating", "revolute", "fixed", "prismatic", "planar", "continuous", "spherical"]
    more = [""] * len(kinds) + [mimic.format("j1"), mimic.format("j7")]
    random, joints = np.random.default_rng(0), []
    for index, kind in enumerate([*kinds, "revolute", "prismatic"]):
        parent, (xyz, axis, rpy) = f"l{index - 1}" if index else "base", random.normal(size=(3, 3))
        joints.append(
            joint_xml(f"j{index}", parent, f"l{index}", kind, xyz, axis, rpy=rpy, more=more[index])
        )
    return robot_of(*joints)


@pytest.mark.parametrize("path", EXAMPLES, ids=[path.stem for path in EXAMPLES])
@pytest.mark.every_case
def test_example_robots_agree_with_pinocchio(path):
    pinocchio = pytest.importorskip("pinocchio")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*mimics")
        robot = load_urdf(path)
    model = pinocchio.buildModelFromUrdf(str(path))
    data = model.createData()
    pose = np.random.default_rng(0).uniform(-2, 2, len(robot.joint_names))
    values, q = dict(zip(robot.axes, robot.axis_values(pose), strict=True)), []
    for name, joint in list(zip(model.names, model.joints, strict=True))[1:]:
        q += [values[name]] if joint.nq == 1 else [np.cos(values[name]), np.sin(values[name])]
    pinocchio.framesForwardKinematics(model, data, np.array(q))
    theirs = [data.oMf[model.getBodyId(link)].homogeneous for link in robot.link_names]
    np.testing.assert_allclose(link_poses(robot, pose).matrices()[0], theirs, rtol=0, atol=1e-9)


def test_every_kind_of_joint_over_many_blocks_of_frames():
    robot, random = every_kind(), np.random.default_rng(1)
    poses, root = random.uniform(-7, 7, (2100, len(robot.joint_names))), random_root(random, 2100)
    poses[0] = np.pi
    expected = root[:, None] @ np.stack(list(world_from_links(robot, poses).values()), axis=1)
    found = link_poses(robot, poses, matrix_to_pose(root)).matrices()
    np.testing.assert_allclose(found, expected, atol=1e-11)


def test_a_chain_of_mimic_joints_composes():
    robot = every_kind()
    pose = np.array([2.0 if name == "j1" else 0.0 for name in robot.joint_names])
    assert robot.axis_values(pose)[-2:] == pytest.approx([-2.8, 4.4])


def test_jacobians_match_finite_differences():
    robot, step = every_kind(), 1e-6
    pose = np.random.default_rng(2).uniform(-1, 1, len(robot.joint_names))
    ahead, behind = (
        link_poses(robot, pose + s * np.eye(len(pose))).matrices(-1) for s in (step, -step)
    )
    turns = Rotation.from_matrix(
        ahead[:, :3, :3] @ behind[:, :3, :3].transpose(0, 2, 1)
    ).as_rotvec()
    expected = np.hstack([(ahead - behind)[:, :3, 3], turns]).T / (2 * step)
    np.testing.assert_allclose(jacobian(robot, pose, "l8")[0], expected, atol=1e-7)


def test_the_fk_command_writes_a_links_path(cli, tmp_path):
    (tmp_path / "arm.urdf").write_text(upright_arm().xml)
    (tmp_path / "in.csv").write_text(f"frame,pan,lift,elbow,roll\n1,0,0,0,0\n4,0,0,{np.pi / 2},0\n")
    words = ["fk", tmp_path / "in.csv", "--urdf", tmp_path / "arm.urdf", "-o", tmp_path / "out.csv"]
    words += ["--fps", 30]
    assert cli(*words, "--link", "hand").status == 0
    header, table = read_table(tmp_path / "out.csv")
    assert header == ["time", "x", "y", "z", "qx", "qy", "qz", "qw"]
    expected = [[0, 0, 0, 0.9, 0, 0, 0, 1], [0.1, 0.3, 0, 0.6, 0, 0.5**0.5, 0, 0.5**0.5]]
    np.testing.assert_allclose(table, expected, atol=1e-6)
    assert 'did you mean "hand"' in cli(*words, "--link", "hnd").err

"""Turns, branches, gimbal lock, joints of every kind, and what the robot cannot follow."""

import numpy as np
import pytest
from reference import read_table
from rigs import Rigger, euler, joint_xml, lengthened, robot_of, save, smooth_poses, upright_arm

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.kinematics import link_path

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
RAMP = np.linspace(0, 1, 61)


@pytest.fixture
def random():
    return np.random.default_rng(2)


def both_ways(robot, poses, random, links=None):
    """Solved as a clip, and frame by frame."""
    rig, frames = Rigger(robot, random, links).pose(poses)
    solver = Solver(rig, robot)
    live = [solver.step(frames[index : index + 1]).positions for index in range(len(frames))]
    return solve_clip(rig, [frames], robot).motion.positions, np.concatenate(live)


def wheel(kind, limits=(-3, 3)):
    return robot_of(joint_xml("spin", "base", "wheel", kind, (0.1, 0, 0.2), (0, 1, 0), limits))


def gimbal(middle=(-3, 3)):
    return robot_of(
        joint_xml("yaw", "base", "a", "revolute", (0.1, 0.2, 0.3), (0, 0, 1)),
        joint_xml("pitch", "a", "b", "revolute", (0, 0, 0), (0, 1, 0), middle),
        joint_xml("roll", "b", "c", "revolute", (0, 0, 0), (1, 0, 0)),
    )


def test_a_wheel_counts_its_turns(random):
    poses = 40 * RAMP[:, None]
    for found in both_ways(wheel("continuous"), poses, random):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_the_turn_is_the_one_that_keeps_the_whole_clip_inside(random):
    poses = -5 + 10 * RAMP[:, None]
    clip, _ = both_ways(wheel("revolute", (-6.2, 6.2)), poses, random)
    np.testing.assert_allclose(clip, poses, atol=1e-5)


def test_a_stepped_key_does_not_go_round_the_back(random):
    poses = np.repeat([-2.5, 2.5, -2.0], 5)[:, None]
    for found in both_ways(wheel("revolute"), poses, random):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_a_jump_beyond_a_limit_lands_on_the_nearer_side(random):
    poses = np.repeat([-1.0, 2.6], 3)[:, None]
    for found in both_ways(wheel("revolute", (-2, 2)), poses, random):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_a_limit_is_passed_without_a_jump_so_that_check_can_say_so(random):
    poses = 4.0 * np.sin(np.pi * RAMP)[:, None]
    for found in both_ways(wheel("revolute"), poses, random):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_a_ball_joint_passes_through_gimbal_lock(random):
    poses = np.column_stack([0.2 + 0.5 * RAMP**2, np.pi / 2 + RAMP - 0.5, 0.7 - RAMP])
    clip, live = both_ways(gimbal(), poses, random, ["base", "c"])
    np.testing.assert_allclose(clip, poses, atol=1e-4)
    np.testing.assert_allclose(np.delete(live, 30, axis=0), np.delete(poses, 30, axis=0), atol=1e-4)
    np.testing.assert_allclose(live[30], poses[30], atol=0.02)


@pytest.mark.parametrize(
    "pitch", [np.minimum(3 * RAMP, 1), np.clip(2 - 3 * RAMP, 0, 1), RAMP * 0 + 1]
)
def test_a_ball_joint_rests_in_gimbal_lock(pitch, random):
    poses = np.column_stack([0.4 + 0 * RAMP, np.pi / 2 * pitch, RAMP])
    clip, _ = both_ways(gimbal(), poses, random, ["base", "c"])
    assert np.abs(np.diff(clip, axis=0)).max() < 0.1
    np.testing.assert_allclose(clip[:, 1], poses[:, 1], atol=1e-4)
    np.testing.assert_allclose(clip[:, 2] - clip[:, 0], poses[:, 2] - poses[:, 0], atol=1e-4)


def test_limits_choose_the_branch(random):
    poses = np.column_stack([RAMP, 2.0 + 0.5 * RAMP, 2.5 - RAMP])
    for found in both_ways(gimbal(middle=(1.8, 3)), poses, random, ["base", "c"]):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_unrelated_poses_are_each_solved_inside_the_limits(random):
    poses = random.uniform(-1, 1, (200, 3)) * [2.9, 1.4, 2.9]
    for found in both_ways(gimbal(middle=(-1.5, 1.5)), poses, random, ["base", "c"]):
        np.testing.assert_allclose(found, poses, atol=1e-4)


@pytest.mark.parametrize("kind", ["planar", "floating", "spherical"])
def test_one_bone_carries_a_joint_of_several_freedoms(kind, random):
    robot = robot_of(
        joint_xml("free", "base", "body", kind, (0.1, 0, 0.2), (0, 0, 1)),
        joint_xml("nod", "body", "head", "revolute", (0.1, 0.1, 0.3), (0, 1, 0)),
    )
    poses = smooth_poses(robot, random, centred=True)
    for found in both_ways(robot, poses, random):
        np.testing.assert_allclose(found, poses, atol=1e-5)


def test_one_bone_carries_a_hinge_and_the_slide_after_it(random):
    robot = robot_of(
        joint_xml("slew", "base", "boom", "revolute", (0.1, 0, 0.2), (0, 0, 1)),
        joint_xml("reach", "boom", "tip", "prismatic", (0.3, 0.1, 0), (1, 0, 0), (0, 0.5)),
    )
    poses = smooth_poses(robot, random)
    np.testing.assert_allclose(
        both_ways(robot, poses, random, ["base", "tip"])[0], poses, atol=1e-5
    )


def fingers():
    mimic = '<mimic joint="left" multiplier="-2" offset="0.1"/>'
    return robot_of(
        joint_xml("left", "base", "one", "revolute", (0.1, 0.1, 0.2), (0, 0, 1), (-1, 1)),
        joint_xml("right", "base", "two", "revolute", (0.1, -0.1, 0.2), (0, 0, 1), more=mimic),
    )


def test_a_mimic_joints_bone_stands_for_its_leader(random):
    poses = smooth_poses(fingers(), random)
    np.testing.assert_allclose(
        both_ways(fingers(), poses, random, ["base", "two"])[0], poses, atol=1e-5
    )


def test_a_mimic_joint_that_goes_its_own_way_is_a_residual(random):
    rig, frames = Rigger(fingers(), random).pose(RAMP[:, None])
    at = rig.bone_names.index("two")
    frames.pose[:, at] = rig.rest[at]
    residual = r'joint "right", frame 61: .* 114\.6 degrees'
    with pytest.raises(InputError, match=residual):
        solve_clip(rig, [frames], fingers())
    with pytest.warns(Pose2RoboWarning, match=residual):
        solve_clip(rig, [frames], fingers(), lossy=True)


@pytest.fixture
def arm(random):
    """An arm whose hand's bone a test may spoil at frame 21."""
    robot = upright_arm()
    poses = smooth_poses(robot, random) * (np.arange(60) != 20)[:, None]
    rig, frames = Rigger(robot, random).pose(poses)
    return robot, poses, rig, frames, frames.pose[20, rig.bone_names.index("hand")]


def test_a_sideways_twist_is_measured(arm, cli, tmp_path):
    robot, poses, rig, frames, hand = arm
    hand[:, :3] = euler(12, 0, 0) @ hand[:, :3]
    out, report = tmp_path / "out.csv", tmp_path / "residuals.csv"
    result = cli("solve", *save(tmp_path, robot, rig, frames), "-o", out, "--residuals", report)
    assert (
        result.status == 0 and 'joint "roll", frame 21: its bone turns 12.0 degrees' in result.err
    )
    np.testing.assert_allclose(read_table(out)[1][:, 1:], poses, atol=1e-5)
    header, table = read_table(report)
    expected = np.zeros_like(table[:, 1:])
    expected[20, header.index("roll off axis rad") - 1] = np.radians(12)
    np.testing.assert_allclose(table[:, 1:], expected, atol=1e-5)


@pytest.mark.parametrize(("degrees", "metres"), [(40, 0), (0, 0.446)])
def test_a_large_residual_is_refused_until_it_is_accepted(degrees, metres, arm, cli, tmp_path):
    robot, poses, rig, frames, hand = arm
    hand[:, :3] = euler(degrees, 0, 0) @ hand[:, :3]
    hand[0, 3] += metres
    words, out = save(tmp_path, robot, rig, frames), tmp_path / "out.csv"
    refused = cli("solve", *words, "-o", out)
    assert refused.status == 2 and "--lossy" in refused.err and not out.exists()
    assert cli("map", *words, "-o", tmp_path / "map.yaml").status == 0
    for cure in (["--lossy"], ["--mapping", tmp_path / "map.yaml"]):
        accepted = cli("solve", *words, *cure, "-o", out)
        assert accepted.status == 0 and 'joint "roll", frame 21' in accepted.err
        np.testing.assert_allclose(read_table(out)[1][:, 1:], poses, atol=1e-5)


def test_a_moved_head_is_measured(arm):
    robot, _, rig, frames, hand = arm
    hand[2, 3] += 0.02
    with pytest.warns(Pose2RoboWarning, match=r'joint "roll", frame 21: its bone moves 20\.0 mm'):
        solve_clip(rig, [frames], robot)


def test_a_stretched_parent_is_measured_and_bends_no_angle(arm):
    robot, poses, rig, frames, _ = arm
    fore, hand = (frames.pose[:, rig.bone_names.index(name), :, :3] for name in ("fore", "hand"))
    hand[:] = fore * [1, 1.3, 1] @ fore.transpose(0, 2, 1) @ hand
    fore *= [1, 1.3, 1]
    with pytest.warns(Pose2RoboWarning, match="stretched") as caught:
        found = solve_clip(rig, [frames], robot).motion.positions
    assert '"elbow"' in str(caught[0].message) and "30%" in str(caught[0].message)
    np.testing.assert_allclose(found, poses, atol=1e-5)


@pytest.mark.parametrize("scale", [-1, 0])
def test_a_mirrored_or_flat_bone_is_an_error(arm, scale):
    robot, _, rig, frames, hand = arm
    hand[:, 0] *= scale
    with pytest.raises(InputError, match='frame 21: bone "hand"'):
        solve_clip(rig, [frames], robot)


def test_root_columns_come_when_the_root_moves_or_on_request(arm, cli, tmp_path):
    robot, _, rig, frames, _ = arm

    def table(*flags):
        cli("solve", *save(tmp_path, robot, rig, frames), "-o", tmp_path / "out.csv", *flags)
        return read_table(tmp_path / "out.csv")[1]

    assert (table().shape[1], table("--root").shape[1]) == (5, 12)
    frames.world[:, 0, 3] = RAMP[:60]
    np.testing.assert_allclose(table()[:, 1], RAMP[:60], atol=1e-6)
    assert table("--no-root").shape[1] == 5


def test_a_pinned_link_follows_its_bone(random):
    robot = load_urdf(demo_urdf("humanoid"))
    short = lengthened(robot, ("left_ankle",), 0.75)
    foot = [axis.joint.child for name, axis in robot.axes.items() if "left_ankle" in name][-1]
    poses = smooth_poses(robot, random, reach=0.3, centred=True)
    rig, frames = Rigger(short, random, turn=euler(0, 0, 90)).pose(poses)
    wanted = frames.pose[:, rig.bone_names.index(foot), :, 3]

    def miss(**options):
        motion = solve_clip(rig, [frames], robot, root=True, **options).motion
        return np.linalg.norm(link_path(robot, motion, foot)[:, :3, 3] - wanted, axis=1).max()

    assert miss(pin=[foot]) < 1e-4 and miss() > 0.01

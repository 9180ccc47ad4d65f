"""solve(pose(q)) == q, on random trees and on real robots under rigs of many kinds."""

import numpy as np
import pytest
from reference import ROBOTS, robot_path
from rigs import (
    Rigger,
    ball_links,
    euler,
    joint_xml,
    moving_links,
    random_root,
    random_rotation,
    rest_origins,
    robot_of,
    smooth_poses,
    unnamed,
    world_from_links,
)
from scipy.spatial.transform import Rotation

from pose2robo_ros import load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.placement import RIGHT_ANGLE_ROTATIONS
from pose2robo_ros.authoring.solve.solver import Solver

pytestmark = pytest.mark.filterwarnings("ignore:.*the root moves")


def random_tree(random):
    """A robot, and the links that get bones: one for each group of one to three joints."""
    joints, ends = [], ["base"]
    for group in range(random.integers(4, 9)):
        parent, size = (
            ends[random.integers(max(0, len(ends) - 3), len(ends))],
            random.integers(1, 4),
        )
        axis = random.normal(size=3)
        for index in range(size):
            previous = axis
            while abs(axis @ previous) > 0.6 * np.linalg.norm(axis) * np.linalg.norm(previous):
                axis = random.normal(size=3)
            kind = "prismatic" if size == 1 and random.random() < 0.2 else "revolute"
            limits = (
                (-0.2, 0.2)
                if kind == "prismatic"
                else (-0.8, 0.8)
                if size == 3 and index == 1
                else (-3, 3)
            )
            xyz = random.normal(size=3) * (0.15 if index == 0 else 0.01)
            rpy = random.uniform(-3, 3, 3) * (index == 0)
            child = f"part_{'abcdefghi'[group]}{index}"
            joints.append(joint_xml(f"{child}_joint", parent, child, kind, xyz, axis, limits, rpy))
            parent = child
        ends.append(parent)
    return robot_of(*joints), ends


@pytest.mark.parametrize("seed", range(40))
def test_random_trees(seed):
    random = np.random.default_rng(seed)
    robot, links = random_tree(random)
    turn = random_rotation(random) if seed % 2 else RIGHT_ANGLE_ROTATIONS[random.integers(24)]
    poses, root = smooth_poses(robot, random, 90), random_root(random, 90)
    rig, frames = Rigger(robot, random, links, turn, 10 ** random.uniform(-1, 2)).pose(poses, root)

    unposed = {robot.joint_names[0]: 0.0}  # or else an oblique turn could be that joint's
    solution = solve_clip(rig, [frames[:31], frames[31:]], robot, rest=unposed)

    motion = solution.motion
    assert solution.residuals.lines() == []
    assert np.abs(np.diff(motion.positions, axis=0)).max() < 0.5
    found, wanted = world_from_links(robot, motion.positions), world_from_links(robot, poses)
    for link in links:
        np.testing.assert_allclose(found[link][:, :3, :3], wanted[link][:, :3, :3], atol=1e-4)
    # Skew axes can give two answers that are both smooth and inside the limits: the same poses.
    alone = [name for name in robot.joint_names if f"{name[:6]}2_joint" not in robot.joints]
    columns = [robot.joint_names.index(name) for name in alone]
    np.testing.assert_allclose(motion.positions[:, columns], poses[:, columns], atol=1e-4)
    np.testing.assert_allclose(motion.root[:, :3], root[:, :3, 3] @ turn.T, atol=1e-4)
    rotations = Rotation.from_quat(motion.root[:, 3:].copy()).as_matrix()
    np.testing.assert_allclose(rotations, turn @ root[:, :3, :3], atol=1e-4)


def styled(robot, random, style):
    origins, links = rest_origins(robot), moving_links(robot)
    rigger = Rigger(robot, random, ball_links(robot) if "ball" in style else links)
    if "rough" in style:
        rigger.heads = {
            link: origins[link][:3, 3] + random.uniform(-0.01, 0.01, 3) for link in rigger.links
        }
    if "slid" in style:
        for axis in robot.axes.values():
            frame = origins[axis.joint.child]
            along = frame[:3, :3] @ axis.direction * random.uniform(-0.05, 0.05)
            rigger.heads[axis.joint.child] = frame[:3, 3] + along
    if "unnamed" in style:
        rigger.names = unnamed()
    rigger.turn = euler(0, 0, 37 if "oblique" in style else 90 * random.integers(4))
    rigger.scale = random.choice([1.0, 100.0])
    return rigger


STYLES = ["plain", "rough", "slid", "unnamed", "oblique", "oblique rough", "oblique unnamed"]
BALL_STYLES = ["ball rough", "ball unnamed", "ball unnamed rough", "ball slid", "ball oblique"]


@pytest.mark.parametrize(
    ("name", "style"),
    [*((name, style) for name in ROBOTS for style in STYLES), *(("g1", s) for s in BALL_STYLES)],
)
def test_real_robots(name, style, seed=0):
    robot, random = load_urdf(robot_path(name)), np.random.default_rng([seed, len(style)])
    poses = smooth_poses(robot, random, centred=name == "g1")
    rig, frames = styled(robot, random, style).pose(poses)
    # At an oblique heading, only the user can tell that an arm's first joint is not posed.
    rest = {robot.joint_names[0]: 0.0} if "oblique" in style else None
    solution = solve_clip(rig, [frames], robot, rest=rest)
    np.testing.assert_allclose(solution.motion.positions, poses, atol=1e-4)
    assert solution.residuals.lines() == []


@pytest.mark.parametrize("name", ROBOTS)
def test_a_rest_pose_is_taken_from_its_file_or_found_without(name, seed=0):
    robot, random = load_urdf(robot_path(name)), np.random.default_rng(seed)
    joint = {"g1": "left_knee_joint", "go2": "FR_thigh_joint", "panda": "panda_joint4"}.get(name)
    joint = joint or {"so101": "elbow_flex", "ur5": "shoulder_lift_joint"}[name]
    rest, poses = (
        {joint: -np.pi / 2 if seed % 2 == 0 else 0.4},
        smooth_poses(robot, random, reach=0.5),
    )
    rigger = Rigger(robot, random, moving_links(robot), euler(0, 0, 90 * (seed // 2)), rest=rest)
    rig, frames = rigger.pose(poses)
    found = solve_clip(rig, [frames], robot, rest=rest).motion.positions
    np.testing.assert_allclose(found, poses, atol=1e-4)
    found = solve_clip(rig, [frames], robot).motion.positions
    np.testing.assert_allclose(found, poses, atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_frame_by_frame_equals_the_batch(seed):
    random = np.random.default_rng(seed)
    robot, links = random_tree(random)
    poses = smooth_poses(robot, random)
    from_rest = poses * np.linspace(0, 1, 60)[:, None]
    rig, frames = Rigger(robot, random, links).pose(from_rest, random_root(random, 60))
    batch, solver = solve_clip(rig, [frames], robot).motion, Solver(rig, robot)
    steps = [solver.step(frames[index : index + 1]) for index in range(len(frames))]
    np.testing.assert_allclose(
        np.concatenate([s.positions for s in steps]), batch.positions, atol=1e-6
    )
    np.testing.assert_allclose(np.concatenate([s.root for s in steps]), batch.root, atol=1e-6)

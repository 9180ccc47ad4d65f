import numpy as np
import pytest
from ik_robots import ARM, HUMANOID, O, X, Y, Z, inside_limits, path_of, serial
from reference import example_urdf
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError, Motion, load_urdf
from pose2robo_ros.authoring.ik.chain import Chain, ChainGoals
from pose2robo_ros.authoring.ik.descent import descend, misses
from pose2robo_ros.authoring.ik.reach import closed_form_ik, solve_ik
from pose2robo_ros.model.robot.kinematics import link_path

WRIST = [(0.3 * X + 0.05 * Z, X), (0.1 * X, Y), (O, X)]
OFFSET_ARM = [(0.1 * Z, Z), (0.07 * X + 0.04 * Y, Y), (0.4 * Z, -Y)]
# Joints, whether the target has an orientation, and the most solutions.
LAYOUTS = {
    "two links in a plane": ([(O, Z), (0.3 * X + 0.1 * Z, -Z)], False, 2),
    "pan and tilt": ([(O, Z), (0.05 * X, Y + 0.3 * Z)], False, 2),
    "leg": ([(O, X), (0.09 * Y, Y), (-0.2 * Z, Y)], False, 4),
    "shoulder and elbow": ([(O, Y), (O, X), (-0.2 * Z + 0.03 * X, Y + Z)], False, 4),
    "parallel pair first": ([(O, Z), (0.3 * X, Z), (0.2 * X, Y)], False, 4),
    "spherical wrist": (OFFSET_ARM + WRIST, True, 8),
    "slanted wrist": ([*OFFSET_ARM, (0.3 * X, X), (O, X + Y), (O, X + 0.2 * Z)], True, 8),
    "spherical hip": ([(O, Z), (O, X), (O, Y), (-0.3 * Z, Y), (-0.3 * Z, Y), (O, X)], True, 8),
    "three parallel": ([*OFFSET_ARM, (0.3 * X, Y), (0.09 * Y, Z), (0.09 * Z, Y)], True, 8),
}


def as_motion(robot, poses):
    return Motion(robot.joint_names, np.arange(len(poses), dtype=float), poses)


def turn_gaps(solutions, pose):
    return np.abs((solutions - pose + np.pi) % (2 * np.pi) - np.pi).max(axis=1)


def exact_solutions(robot, link, pose, oriented, **options):
    source = as_motion(robot, pose[None])
    target = path_of(robot, source, link)[0, : 7 if oriented else 3]
    solutions = closed_form_ik(robot, link, target, **options)
    gaps = link_path(robot, as_motion(robot, solutions), link) - link_path(robot, source, link)
    assert np.abs(gaps[..., 0 if oriented else 3 :]).max() < 1e-9
    return solutions


def turned(joints, seed):
    turn = Rotation.random(random_state=seed)
    return serial([map(turn.apply, joint) for joint in joints], turn.apply([0.2, 0, 0]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_solution_is_exact_and_the_source_is_among_them(layout):
    joints, oriented, most = LAYOUTS[layout]
    for seed in range(12):
        pose = np.random.default_rng(seed).uniform(-np.pi, np.pi, len(joints))
        solutions = exact_solutions(turned(joints, seed), "tip", pose, oriented)
        assert turn_gaps(solutions, pose).min() < 1e-8
        assert len(solutions) <= most


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numerical_restarts_find_no_other_solution(layout):
    joints, oriented, _ = LAYOUTS[layout]
    robot, random = turned(joints, 0), np.random.default_rng(1)
    pose = random.uniform(-2, 2, len(joints))
    solutions = exact_solutions(robot, "tip", pose, oriented)
    chain = Chain(robot, ["tip"], [oriented], range(len(joints)))
    tip = link_path(robot, as_motion(robot, pose[None]), "tip")
    goal = ChainGoals(tip[:, :3, 3], tip[:, :3, :3], chain.offsets(pose[None])[0])
    found, errors = descend(chain, goal, chain.random_poses(300, random))
    nearest = [turn_gaps(solutions, other) for other in found[misses(errors) < 1e-6]]
    assert np.min(nearest, axis=1).max() < 1e-3
    assert len(set(np.argmin(nearest, axis=1))) == len(solutions)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_singular_poses_still_give_exact_solutions(layout):
    joints, oriented, _ = LAYOUTS[layout]
    random = np.random.default_rng(2)
    for _ in range(25):
        pose = random.choice([0, np.pi / 2, np.pi, 0.7, 1e-7], len(joints))
        assert len(exact_solutions(serial(joints), "tip", pose, oriented))


@pytest.mark.parametrize(
    "urdf, link, oriented",
    [
        (ARM, "tool_link", True),
        (HUMANOID, "right_foot", True),
        ("ur5_robot.urdf", "tool0", True),
        ("go2.urdf", "RL_foot", False),
        ("solo12.urdf", "FL_FOOT", False),
    ],
)
def test_real_robots_inside_their_limits(urdf, link, oriented):
    robot = load_urdf(example_urdf(urdf)) if isinstance(urdf, str) else urdf
    columns = [axis.column for joint in robot.chain(link) for axis in robot.axes_of[joint.name]]
    for angles in Chain(robot, [link], [True], columns).random_poses(20, np.random.default_rng(0)):
        pose = robot.neutral()
        pose[columns] = angles
        solutions = exact_solutions(robot, link, pose, oriented)
        assert turn_gaps(solutions, pose).min() < 1e-8
        assert inside_limits(robot, as_motion(robot, solutions))
        assert len(exact_solutions(robot, link, pose, oriented, within_limits=False)) >= len(
            solutions
        )


def test_axes_that_are_parallel_only_to_five_decimals_are_still_exact():
    joints = [(O, X), (0.09 * Y, Y), (-0.2 * Z, Y + 4e-6 * X)]
    pose = np.array([0.3, -0.8, 1.1])
    assert turn_gaps(exact_solutions(serial(joints), "tip", pose, False), pose).min() < 1e-8


def test_out_of_reach_has_no_solution_and_other_chains_no_formula():
    assert closed_form_ik(ARM, "tool_link", [2, 0, 0, 0, 0, 0, 1]).shape == (0, 7)
    for link in ("left_hand", "pelvis"):
        with pytest.raises(InputError, match="no closed form"):
            closed_form_ik(HUMANOID, link, [0, 0.1, 0.1])


@pytest.mark.parametrize("side", [1, -1])
def test_an_elbow_that_straightens_bends_back_the_way_it_came(side):
    robot, times = serial([(O, Z), (0.3 * X, Z)], 0.3 * X), np.linspace(-1, 1, 61)
    targets = (0.6 - 0.1 * times**2)[:, None] * X
    elbow = solve_ik(robot, times, {"tip": targets}, start={"j2": side}).positions[:, 1]
    assert np.allclose(elbow, side * 2 * np.arccos(targets[:, 0] / 0.6), atol=1e-6)

import numpy as np
import pytest
from ik_robots import (
    ARM,
    HUMANOID,
    O,
    X,
    Y,
    Z,
    between,
    inside_limits,
    largest_step,
    path_of,
    serial,
    smooth_motion,
)
from reference import example_urdf
from scipy.optimize import lsq_linear

from pose2robo_ros import InputError, Motion, Pose2RoboWarning, SafetyError, load_limits, load_urdf
from pose2robo_ros.authoring.ik.chain import Chain, ChainGoals
from pose2robo_ros.authoring.ik.descent import bounded_step
from pose2robo_ros.authoring.ik.reach import solve_ik
from pose2robo_ros.authoring.solve.pin import pin_links
from pose2robo_ros.model.robot.kinematics import jacobian, link_path

SLIDE = ("prismatic", '<limit lower="-1" upper="1"/>')
MIXED = serial(
    [
        (O, Z, "planar"),
        (0.2 * Z, X + Y, *SLIDE),
        (0.1 * X, Y + 2 * Z, *between(-2, 2)),
        (0.2 * X, Y, *between(-3, 3), '<mimic joint="j3" multiplier="-0.5" offset="0.2"/>'),
        (0.2 * X, X, "spherical"),
    ]
)


def first_of(motion):
    return dict(zip(motion.joint_names, motion.positions[0], strict=True))


def follows(robot, motion, link, *, start=None, width=7):
    solved = solve_ik(
        robot, motion.times, {link: path_of(robot, motion, link)[:, :width].round(6)}, start=start
    )
    gaps = link_path(robot, solved, link) - link_path(robot, motion, link)
    assert np.abs(gaps[..., 0 if width == 7 else 3 :]).max() < 5e-5
    assert inside_limits(robot, solved)
    return solved


def test_the_chain_agrees_with_forward_kinematics_for_every_kind_of_joint():
    poses = smooth_motion(MIXED, 0, frames=5).positions
    chain = Chain(MIXED, ["tip", "l3"], [True, True], range(poses.shape[1]))
    motion = Motion(MIXED.joint_names, np.arange(5.0), poses)
    tips = np.stack([link_path(MIXED, motion, link) for link in chain.links], axis=1)
    goals = ChainGoals(tips[..., :3, 3], tips[..., :3, :3], chain.offsets(poses))
    errors, rates = chain.linearise(poses, goals)
    expected = np.concatenate([jacobian(MIXED, poses, link) for link in chain.links], axis=1)
    assert np.abs(errors).max() < 1e-12
    assert np.allclose(rates.swapaxes(1, 2), expected, atol=1e-12)
    nudge = 1e-7 * np.arange(poses.shape[1])
    assert np.allclose(
        chain.linearise(poses[2] - nudge, goals.at(2))[0], nudge @ rates[2], atol=1e-10
    )


def test_the_bounded_step_is_the_least_squares_optimum():
    random = np.random.default_rng(0)
    matrices, wanted = random.normal(size=(50, 12, 5)), random.normal(size=(50, 12))
    bound = np.full((50, 5), 0.2)
    turned = matrices.swapaxes(1, 2)
    steps = bounded_step(turned @ matrices, (turned @ wanted[..., None])[..., 0], -bound, bound)
    best = [lsq_linear(a, b, (-0.2, 0.2), "bvls").x for a, b in zip(matrices, wanted, strict=True)]
    assert np.allclose(steps, best, atol=1e-9)


@pytest.mark.parametrize("width", [3, 7])
@pytest.mark.parametrize(
    "robot, link", [(ARM, "tool_link"), (HUMANOID, "left_hand"), (MIXED, "tip")]
)
def test_a_path_is_followed_without_a_start(robot, link, width):
    assert largest_step(follows(robot, smooth_motion(robot, 1), link, width=width)) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_redundant_arm_looks_ahead_on_paths_that_touch_its_limits(seed):
    panda = load_urdf(example_urdf("panda.urdf"))
    motion = smooth_motion(panda, seed, part=1.0, frames=200)
    solved = follows(panda, motion, "panda_hand", start=first_of(motion))
    assert largest_step(solved) < 0.15
    assert np.allclose(solved.positions[0], motion.positions[0], atol=1e-4)


def test_the_first_turn_is_chosen_so_that_two_whole_turns_fit():
    robot = serial([(O, Z, *between(-6.3, 6.3)), (0.3 * X, Y, *between(-1, 1)), (0.3 * X, X)])
    times = np.linspace(0, 8, 240)
    motion = Motion(("j1", "j2"), times, np.column_stack([np.linspace(-6, 6, 240), 0.05 * times]))
    assert np.allclose(follows(robot, motion, "tip").positions[:, :2], motion.positions, atol=1e-4)


@pytest.mark.parametrize("bend", [np.linspace(-0.5, 0.5, 61), np.zeros(61), np.full(61, 1e-4)])
def test_the_wrist_is_steady_through_and_along_its_singularity(bend):
    times = np.arange(61) / 30
    columns = [0.3 * times, 0.2 + 0 * times, -0.2 * times, 0.4 * times, bend, -0.3 * times]
    motion = Motion(ARM.joint_names[:6], times, np.column_stack(columns))
    for start in (None, first_of(motion)):
        assert largest_step(follows(ARM, motion, "tool_link", start=start)) < 0.04


def test_a_straight_leg_bends_the_way_its_limits_allow():
    targets = np.linspace([0, 0.05, -0.26], [0, 0.05, -0.18], 60)
    poses = np.hstack([targets, np.tile([0, 0, 0, 1], (60, 1))])
    solved = solve_ik(HUMANOID, np.arange(60) / 30, {"left_foot": poses}, start={"left_knee": 0})
    assert np.allclose(path_of(HUMANOID, solved, "left_foot"), poses, atol=1e-5)
    assert solved.select(["left_knee"]).positions[-1, 0] == pytest.approx(
        2 * np.arccos(0.18 / 0.26)
    )


def test_spare_joints_rest_while_the_target_does_and_do_not_drift_over_cycles():
    turn = np.concatenate([np.linspace(0, 12 * np.pi, 361), np.full(30, 12 * np.pi)])
    circle = np.column_stack([0.4 + 0.1 * np.cos(turn), 0.1 * np.sin(turn), 0.4 + 0 * turn])
    poses = solve_ik(ARM, np.arange(len(turn)) / 30, {"tool_link": circle}).positions
    assert np.ptp(poses[361:], axis=0).max() < 1e-5
    assert np.abs(poses[360] - poses[300]).max() < 2e-3


def test_joints_that_move_no_target_stay_at_the_start():
    motion = smooth_motion(ARM, 2, frames=10)
    solved = follows(ARM, motion, "wrist_link", start={"gripper": 0.02, "wrist_roll": 1.0})
    assert (solved.select(["gripper", "wrist_roll"]).positions == [0.02, 1.0]).all()


def test_waypoints_far_apart_are_each_reached():
    poses = np.array([smooth_motion(ARM, seed, frames=1).positions[0] for seed in range(6)])
    follows(ARM, Motion(ARM.joint_names, np.arange(6.0), poses), "tool_link")
    follows(ARM, Motion(ARM.joint_names, np.zeros(1), poses[:1]), "tool_link")


def test_a_target_out_of_reach_gives_the_first_frame_and_the_distance():
    robot = serial([(O, Z), (O, Y), (0.3 * X, Y)], tip=0.2 * X)
    reach = np.array([0.4, 0.45, 0.4999, 0.5003, 0.55, 0.6, 0.45])
    with pytest.raises(SafetyError, match=r'frame 4 .*"tip".* by 0.00030 m.* 0.10000 m at frame 6'):
        solve_ik(robot, np.arange(7.0), {"tip": reach[:, None] * X})


def test_an_orientation_half_a_turn_away_is_not_taken_for_reached():
    robot = serial([(O, X, *SLIDE)])
    half_turn = Motion((), np.zeros(1), np.zeros((1, 0)), root=np.array([[0, 0, 0, 0, 0, 1, 0]]))
    with pytest.raises(SafetyError, match=r"3\.14159 rad"):
        solve_ik(robot, [0.0], {"l1": path_of(robot, half_turn, "l1")})


def test_a_jump_that_no_start_avoids_is_an_error():
    robot = serial([(O, Z, *between(-3.2, 3.2))], tip=0.3 * X)
    turn = np.linspace(0, 7, 71)
    circle = 0.3 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    with pytest.raises(SafetyError, match=r'frame \d+ .*"j1" would jump'):
        solve_ik(robot, turn, {"tip": circle})


def test_the_users_limits_choose_the_turn_and_bound_the_reach(tmp_path):
    robot = serial([(O, Z, *between(-7, 7))], tip=0.3 * X)
    target = {"tip": [[0.3 * np.cos(1), 0.3 * np.sin(1), 0]]}

    def limited(lower, upper):
        entry = f"{{min_position: {lower}, max_position: {upper}}}"
        (tmp_path / "limits.yaml").write_text(f"joint_limits: {{j1: {entry}}}")
        return load_limits(robot, tmp_path / "limits.yaml")

    assert solve_ik(robot, [0.0], target).positions[0, 0] == pytest.approx(1, abs=1e-4)
    solved = solve_ik(robot, [0.0], target, limits=limited(-6, 0))
    assert solved.positions[0, 0] == pytest.approx(1 - 2 * np.pi, abs=1e-4)
    with pytest.raises(SafetyError, match="out of reach"):
        solve_ik(robot, [0.0], target, limits=limited(-1, 0))


def test_a_start_that_leads_to_a_jump_is_left_with_a_warning():
    robot = serial([(O, Z, *between(-6, 4))], tip=0.3 * X)
    turn = np.linspace(1, 6, 51)
    circle = 0.3 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    with pytest.warns(Pose2RoboWarning, match="begins in another pose"):
        solved = solve_ik(robot, turn, {"tip": circle}, start={"j1": 1.0})
    assert np.allclose(solved.positions[:, 0], turn - 2 * np.pi, atol=1e-5)


@pytest.mark.parametrize(
    "targets, words",
    [
        ({"tool": [[0, 0, 0]]}, "tool_link"),
        ({"tool_link": [[0, 0]]}, "shape"),
        ({"tool_link": [[0, np.nan, 0]]}, "not finite"),
        ({"tool_link": [[0.3, 0, 0.3, 0, 0, 0, 0]]}, "zero quaternion"),
    ],
)
def test_bad_targets_are_named(targets, words):
    with pytest.raises(InputError, match=words):
        solve_ik(ARM, [0.0], targets)


def bent_humanoid():
    motion = smooth_motion(HUMANOID, 3, part=0.2)
    poses = motion.positions - motion.positions.mean(axis=0)
    for name, angle in (("left_knee", 1.2), ("left_elbow", -1.2), ("left_shoulder_roll", 0.5)):
        poses[:, HUMANOID.joint_names.index(name)] += angle
    poses = np.clip(
        poses, *np.array([(a.limits.lower, a.limits.upper) for a in HUMANOID.axes.values()]).T
    )
    return Motion(motion.joint_names, motion.times, poses, frames=np.arange(120.0) + 10)


def test_pinning_changes_little_and_only_above_the_link():
    motion = bent_humanoid()
    targets = {
        link: path_of(HUMANOID, motion, link)[:, :3] + [0.005, 0, 0.005]
        for link in ("left_hand", "left_foot")
    }
    pinned = pin_links(HUMANOID, motion, targets)
    for link, target in targets.items():
        assert np.abs(path_of(HUMANOID, pinned, link)[:, :3] - target).max() < 1e-6
    change = pinned.positions - motion.positions
    others = [
        at for at, name in enumerate(motion.joint_names) if name.startswith(("right", "neck"))
    ]
    assert not change[:, others].any()
    assert 0.01 < np.abs(change).max() < 0.15
    assert np.abs(np.diff(change, 2, axis=0)).max() < 1e-3
    assert (pinned.frames == motion.frames).all()


def test_pinning_a_link_to_where_it_is_changes_nothing():
    motion = smooth_motion(HUMANOID, 4, part=1.0)
    pinned = pin_links(
        HUMANOID, motion, {"left_hand": path_of(HUMANOID, motion, "left_hand")[:, :3]}
    )
    assert np.abs(pinned.positions - motion.positions).max() < 1e-9


def test_pinning_bends_a_straight_limb_and_uses_only_the_motions_joints():
    names = ("left_hip_pitch", "left_knee")
    motion = Motion(names, np.arange(30) / 30, np.zeros((30, 2)), frames=np.arange(30.0) - 5)
    target = np.tile([0, 0.05, -0.24], (30, 1))
    pinned = pin_links(HUMANOID, motion, {"left_foot": target})
    assert pinned.joint_names == names
    assert np.allclose(pinned.positions, np.arccos(0.24 / 0.26) * np.array([-1, 2]), atol=1e-5)
    with pytest.raises(SafetyError, match=r"frame -5 .* by 0\.04000 m"):
        pin_links(HUMANOID, motion, {"left_foot": target - 0.06 * Z})
    with pytest.raises(InputError, match="none of its joints moves"):
        pin_links(HUMANOID, motion, {"head": target})

"""A rest pose that is not the URDF's zero is found as a whole, or named in a form to pass back."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from drawn_rigs import links_at
from reference import read_table
from rigs import (
    Rigger,
    advised_rests,
    euler,
    industrial_arm,
    joint_xml,
    lengthened,
    robot_of,
    save,
    smooth_poses,
    solved,
    unnamed,
)

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.model import Robot

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
UPRIGHT = {"lift": -np.pi / 2, "flex": -np.pi / 2}


@pytest.fixture
def random():
    return np.random.default_rng(4)


def arm():
    """Stretched out at zero, with its wrist to one side, as Universal Robots' arms are."""
    tool = joint_xml("mount", "hand", "tool", "fixed", (0.08, 0, 0), (0, 0, 1))
    return robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0, 0, 0.1), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0, 0.1, 0.05), (0, 1, 0)),
        joint_xml("elbow", "upper", "fore", "revolute", (0.4, 0, 0), (0, 1, 0)),
        joint_xml("flex", "fore", "wrist", "revolute", (0.35, 0, 0), (0, 1, 0)),
        joint_xml("roll", "wrist", "hand", "revolute", (0, 0.05, -0.1), (0, 0, 1)),
        tool,
    )


def rigged(random, rest, rigged_robot=None, tool=False, **options):
    robot = arm()
    poses = smooth_poses(robot, random, reach=0.4)
    links = robot.link_names if tool else robot.link_names[:-1]
    rigger = Rigger(rigged_robot or robot, random, links, rest=rest, **options)
    return robot, poses, *rigger.pose(poses)


@pytest.mark.parametrize("names", [str, unnamed()])
@pytest.mark.parametrize("rest", [UPRIGHT, {"elbow": 2.6}, {"lift": 0.03}])
def test_a_firm_rest_pose_is_used_and_said(rest, names, random):
    robot, poses, rig, frames = rigged(random, rest, names=names, turn=euler(0, 0, -90))
    solution = solve_clip(rig, [frames], robot)
    np.testing.assert_allclose(solution.motion.positions, poses, atol=1e-5)
    assert solution.mapping.rest == pytest.approx(rest, abs=1e-5)
    assert "it rests bent" in solution.summary[1]
    again = solved(robot, rig, frames, mapping=solution.mapping)
    np.testing.assert_allclose(again, poses, atol=1e-5)


def test_live_the_heads_alone_give_it(random):
    robot, poses, rig, frames = rigged(random, UPRIGHT)
    solver = Solver(rig, robot)
    np.testing.assert_allclose(solver.step(frames).positions, poses, atol=1e-5)


@pytest.mark.parametrize("names", [str, unnamed()])
def test_a_tool_bone_shows_the_last_joints_rest(names, random):
    robot, poses, rig, frames = rigged(random, {"roll": 0.7}, tool=True, names=names)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_half_a_rest_pose_is_completed_and_a_wrong_one_is_refused(random):
    robot, poses, rig, frames = rigged(random, UPRIGHT)
    found = solved(robot, rig, frames, rest={"flex": -1.57})
    np.testing.assert_allclose(found, poses, atol=1e-3)
    with pytest.raises(InputError, match='contradicts the rest position given for "flex"') as error:
        solved(robot, rig, frames, rest={"lift": -1.57, "flex": 1.57})
    assert advised_rests(error.value) == [pytest.approx(UPRIGHT, abs=1e-3)]


@pytest.mark.parametrize("stretch", [1.0, 1.3])
def test_heads_placed_by_eye_give_advice_that_can_be_pasted(stretch, random, cli, tmp_path):
    lanky = lengthened(arm(), ["elbow"], stretch)
    heads = {
        link: frame[:3, 3] + random.uniform(-0.005, 0.005, 3)
        for link, frame in links_at(lanky, UPRIGHT).items()
    }
    robot, poses, rig, frames = rigged(random, UPRIGHT, lanky, heads=heads)
    words = ["solve", *save(tmp_path, robot, rig, frames), "-o", tmp_path / "out.csv"]
    refused = cli(*words)
    assert refused.status == 2 and not (tmp_path / "out.csv").exists()
    advice = refused.err.partition("run again with ")[2].partition(" (")[0]
    assert cli(*words, *shlex.split(advice)).status == 0
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][:, 1:], poses, atol=1e-5)


def test_a_limb_posed_as_a_whole_is_refused_since_its_last_joint_cannot_be_seen(random):
    home = {"lift": -0.8, "elbow": 1.9, "flex": -0.5}
    robot, _, rig, frames = rigged(random, {**home, "roll": 0.785})
    with pytest.raises(InputError, match='nothing in it shows where "roll" rests') as error:
        solved(robot, rig, frames)
    assert advised_rests(error.value) == [pytest.approx(home, abs=1e-5)]


def test_two_rest_poses_that_fit_alike_are_both_offered(random):
    robot = robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0.1, 0.05, 0.1), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0.1, 0.1, 0.1), (0, 1, 0)),
        joint_xml("twist", "upper", "fore", "revolute", (0, 0, 0.3), (0, 0, 1)),
        joint_xml("nod", "fore", "hand", "revolute", (0, 0, 0.3), (0, 1, 0)),
    )
    poses = smooth_poses(robot, random, reach=0.3) + np.array([0, 0, 1.5, 0])
    rig, frames = Rigger(robot, random, rest={"twist": np.pi / 2}).pose(poses)
    with pytest.raises(InputError, match="several fit the rig") as error:
        solved(robot, rig, frames)
    assert sorted(rest["twist"] for rest in advised_rests(error.value)) == [-1.570796, 1.570796]


def test_a_rest_pose_on_the_command_line_must_be_json(random, cli, tmp_path):
    robot, _, rig, frames = rigged(random, {})
    words = save(tmp_path, robot, rig, frames)
    result = cli("solve", *words, "--rest", "{lift: 1}", "-o", tmp_path / "out.csv")
    assert result.status == 2 and "not valid JSON" in result.err


def test_a_gripper_that_is_modelled_open_is_not_taken_for_swapped_fingers(random):
    robot = load_urdf(demo_urdf("arm"))
    poses = smooth_poses(robot, random)
    opening = robot.axes["gripper"].limits.upper
    rig, frames = Rigger(robot, random, rest={"gripper": opening}).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_careless_heads_and_axes_are_residuals_and_no_rest_pose(seed):
    random = np.random.default_rng(seed)
    robot = load_urdf(demo_urdf("arm"))
    joints = [
        replace(joint, axis=euler(*random.uniform(-4, 4, 3)) @ joint.axis)
        for joint in robot.joints.values()
    ]
    careless = Robot(robot.name, list(robot.links.values()), joints)
    heads = {
        link: frame[:3, 3] + random.uniform(-0.005, 0.005, 3)
        for link, frame in links_at(robot, {}).items()
    }
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames = Rigger(careless, random, heads=heads).pose(poses)
    with pytest.warns(Pose2RoboWarning) as said:
        np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=0.01)
    assert all(
        "cannot follow" in str(each.message) or "more like" in str(each.message) for each in said
    )


def with_twisted_forearm(random, **bends):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.4)
    poses[:, robot.joint_names.index("twist")] = np.linspace(-1.7, 1.7, len(poses))
    return robot, poses, *Rigger(robot, random, rest={"twist": np.pi, **bends}).pose(poses)


def test_a_found_rest_pose_that_breaks_the_limits_offers_its_half_turn_twin(random):
    robot, poses, rig, frames = with_twisted_forearm(random, elbow=0.5, flex=np.pi / 2)
    with pytest.raises(InputError, match='"twist" would keep its limits only if') as error:
        solved(robot, rig, frames)
    twisted, untwisted = advised_rests(error.value)
    assert untwisted == pytest.approx({"elbow": 0.5, "twist": 0, "flex": -np.pi / 2}, abs=1e-5)
    found = solved(robot, rig, frames, rest=twisted)
    np.testing.assert_allclose(found, poses, atol=1e-5)


def test_a_half_turn_that_only_the_limits_show_is_refused(random):
    robot, poses, rig, frames = with_twisted_forearm(random)
    with pytest.raises(InputError, match='"twist" would keep its limits only if') as error:
        solved(robot, rig, frames)
    rest, _ = advised_rests(error.value)
    np.testing.assert_allclose(solved(robot, rig, frames, rest=rest), poses, atol=1e-5)


def test_a_twist_that_merely_overshoots_its_limit_raises_no_doubt(random):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.4)
    poses[:, robot.joint_names.index("twist")] = np.linspace(0, 3, len(poses))
    rig, frames = Rigger(robot, random).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_an_arm_that_may_hang_or_stand_is_refused_with_both_readings(random):
    robot = robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0, 0, 0.15), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0, 0, 0), (0, 1, 0), (-6, 6)),
        joint_xml("elbow", "upper", "fore", "revolute", (0.4, 0, 0), (0, 1, 0)),
        joint_xml("flex", "fore", "wrist", "revolute", (0.35, 0.13, 0), (0, 1, 0)),
        joint_xml("roll", "wrist", "hand", "revolute", (0, 0, -0.1), (0, 0, 1)),
    )
    poses = smooth_poses(robot, random, reach=0.2)
    poses[:, robot.joint_names.index("lift")] -= 2
    rig, frames = Rigger(robot, random, robot.link_names[1:], rest={"lift": -np.pi}).pose(poses)
    with pytest.raises(InputError, match="may hang upside down") as error:
        solved(robot, rig, frames)
    stands, hangs = advised_rests(error.value)
    np.testing.assert_allclose(solved(robot, rig, frames, rest=stands), poses, atol=1e-5)
    hanging = solve_clip(rig, [frames], robot, rest=hangs)
    again = solved(robot, rig, frames, mapping=hanging.mapping)
    np.testing.assert_allclose(again, hanging.motion.positions, atol=1e-5)

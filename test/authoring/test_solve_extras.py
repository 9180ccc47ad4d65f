"""What a rig says besides its poses, and the user's limits: properties, large steps and turns."""

from dataclasses import replace

import numpy as np
import pytest
from reference import read_table
from rigs import Rigger, joint_xml, robot_of, save, smooth_poses, solved, upright_arm

from pose2robo_ros import InputError
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.formats.bones.mapping import mapping_from_data
from pose2robo_ros.formats.bones.mapping_writer import mapping_to_data
from pose2robo_ros.model.mapping import PropertyJoint, RigMapping
from pose2robo_ros.model.rig import RigProperty

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
RAMP = np.linspace(0, 1, 60)


@pytest.fixture
def random():
    return np.random.default_rng(5)


def with_property(random, rig_property, links=("base", "turret", "upper", "fore"), moves=0):
    """An arm whose last joint, from -3 to 3, has a property that goes from 0 to 1."""
    robot = upright_arm()
    poses = smooth_poses(robot, random) * [1, 1, 1, moves]
    rig, frames = Rigger(robot, random, list(links)).pose(poses)
    rig = replace(rig, properties=(rig_property,))
    return robot, poses, rig, replace(frames, values=RAMP[:, None])


@pytest.mark.parametrize(("fraction", "scale"), [(False, 1), (True, 3)])
def test_a_property_is_the_position_and_a_shape_key_spans_the_range(fraction, scale, random):
    robot, poses, rig, frames = with_property(random, RigProperty("Roll", fraction))
    poses[:, 3] = scale * RAMP
    solution = solve_clip(rig, [frames], robot)
    np.testing.assert_allclose(solution.motion.positions, poses, atol=1e-5)
    assert 'roll = property "Roll"' in solution.summary[0]
    stored = mapping_from_data(mapping_to_data(solution.mapping), "map")
    live = Solver(rig, robot, mapping=stored).step(frames[40:41])
    np.testing.assert_allclose(live.positions, poses[40:41], atol=1e-5)


@pytest.mark.parametrize("moves", [0, 1])
def test_a_bone_wins_over_a_property_only_if_it_moves(moves, random):
    links = upright_arm().link_names
    robot, poses, rig, frames = with_property(random, RigProperty("roll"), links, moves)
    expected = poses[:, 3] if moves else RAMP
    np.testing.assert_allclose(solved(robot, rig, frames)[:, 3], expected, atol=1e-5)


def test_a_property_of_another_name_is_offered_and_can_be_mapped(random):
    robot, _, rig, frames = with_property(random, RigProperty("twirl"))
    left_out = solve_clip(rig, [frames], robot).left_out
    assert 'held: "roll"' in left_out and '"twirl"' in left_out
    mapping = RigMapping((PropertyJoint("roll", "twirl", -2.0, 0.5),))
    np.testing.assert_allclose(solved(robot, rig, frames, mapping=mapping)[:, 3], 0.5 - 2 * RAMP)
    with pytest.raises(InputError, match='did you mean "twirl"'):
        solved(robot, rig, frames, mapping=RigMapping((PropertyJoint("roll", "twirly"),)))


def rotor(limits=(-100, 100)):
    return robot_of(
        joint_xml("spin", "base", "wheel", "revolute", (0.1, 0, 0.2), (0, 1, 0), limits)
    )


def test_hinted_steps_keep_their_direction_in_chunks_and_live(random):
    angles = np.radians([0, 10, 20, 220, 420, 430, 200, 190])
    rig, frames = Rigger(rotor(), random).pose(angles[:, None])
    steps = np.diff(angles, prepend=0)
    hints = np.zeros((len(angles), 2, 3))
    hints[:, rig.bone_names.index("wheel"), 1] = np.cumsum(steps * (np.abs(steps) > np.pi))
    hinted = replace(frames, turn_hints=hints)

    found = solve_clip(rig, [frames[:3], hinted[3:]], rotor()).motion.positions
    np.testing.assert_allclose(found[:, 0], angles, atol=1e-5)
    solver = Solver(rig, rotor())
    live = [solver.step((frames if n < 3 else hinted)[n : n + 1]).positions for n in range(8)]
    np.testing.assert_allclose(np.ravel(live), angles, atol=1e-5)


def test_the_users_limits_choose_the_turn(random, cli, tmp_path):
    robot = rotor((-6.2, 6.2))
    poses = 4 + RAMP[:, None]
    words = ["solve", *save(tmp_path, robot, *Rigger(robot, random).pose(poses))]
    limits = tmp_path / "limits.yaml"
    limits.write_text(
        "joint_limits: {spin: {has_position_limits: true, min_position: 0, max_position: 6}}"
    )
    for more, turns in (([], -1), (["--limits", limits], 0)):
        assert cli(*words, *more, "-o", tmp_path / "out.csv").status == 0
        found = read_table(tmp_path / "out.csv")[1][:, 1:]
        np.testing.assert_allclose(found, poses + 2 * np.pi * turns, atol=1e-5)


def test_several_clips_on_two_cores_and_a_bad_one_among_them(random, cli, tmp_path):
    poses = RAMP[:, None]
    clip, *robot = save(tmp_path, rotor(), *Rigger(rotor(), random).pose(poses))
    (tmp_path / "bad.jsonl").write_text("{}")
    result = cli("solve", tmp_path / "bad.jsonl", clip, *robot, "--jobs", 2, "-o", tmp_path / "out")
    assert result.status == 2 and "bad.jsonl" in result.err and "matched 1 of 1" in result.out
    np.testing.assert_allclose(read_table(tmp_path / "out/clip.csv")[1][:, 1:], poses, atol=1e-5)


def test_a_bvh_file_of_the_robots_own_rig_is_solved_exactly(cli, tmp_path):
    channels = "CHANNELS 3 Zrotation Xrotation Yrotation"
    (tmp_path / "rig.bvh").write_text(
        f"HIERARCHY\nROOT base\n{{\nOFFSET 0 0 0\n{channels}\n"
        f"JOINT wheel\n{{\nOFFSET 0 0.2 0\n{channels}\nEnd Site\n{{\nOFFSET 0 0.1 0\n}}\n}}\n}}\n"
        "MOTION\nFrames: 2\nFrame Time: 0.04\n0 0 0 0 0 0\n0 0 0 0 0 30\n"
    )
    robot = robot_of(joint_xml("spin", "base", "wheel", "revolute", (0, 0, 0.2), (0, 0, 1)))
    (tmp_path / "robot.urdf").write_text(robot.xml)
    words = ["solve", tmp_path / "rig.bvh", "--urdf", tmp_path / "robot.urdf"]
    result = cli(*words, "-o", tmp_path / "out.csv")
    assert result.status == 0, result.err
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][-1, -1], np.pi / 6, atol=1e-5)
    assert cli(*words, "--retarget", "-o", tmp_path / "out.csv").status == 2

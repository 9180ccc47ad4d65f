"""Which bone is which joint, and what is said when that is not sure."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from reference import read_table
from rigs import (
    Rigger,
    advised_rests,
    euler,
    joint_xml,
    lengthened,
    moving_links,
    rest_origins,
    robot_of,
    save,
    smooth_poses,
    solved,
    unnamed,
    upright_arm,
)

from pose2robo_ros import InputError, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.rig import BoneFrames

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")


@pytest.fixture
def random():
    return np.random.default_rng(1)


def two_arms():
    joints = []
    for side, y in (("left", 0.2), ("right", -0.2)):
        upper, fore = f"{side}_upper_arm_link", f"{side}_forearm_link"
        joints += [
            joint_xml(f"{side}_shoulder", "base", upper, "revolute", (0.1, y, 0.4), (0, 1, 0)),
            joint_xml(f"{side}_elbow", upper, fore, "revolute", (0, 0, -0.3), (0, 1, 0)),
        ]
    return robot_of(*joints)


def with_copy_of(rig, frames, bone, name):
    """One more bone, which is just where another is and has the same parent."""
    at = rig.bone_names.index(bone)
    rows = [*range(len(rig.bone_names)), at]
    names, parents = (*rig.bone_names, name), (*rig.parents, rig.parents[at])
    copied = replace(rig, bone_names=names, parents=parents, rest=rig.rest[rows])
    return copied, BoneFrames(frames.numbers, frames.world, frames.pose[:, rows])


@pytest.mark.parametrize(
    "spelling",
    [
        "{side}_{part}",
        "DEF-{part}.{S}",
        "mixamorig:{Side}{Part}",
        "mixamorig1:{Side}{Part}",
        "{S} {part} LINK",
        "{side}-{joint}",
        "{Joint}_{S}",
    ],
)
def test_names_are_forgiven(spelling, random):
    def name(link):
        if link == "base":
            return "root"
        side, part = link.removesuffix("_link").split("_", 1)
        joint = "elbow" if part == "forearm" else "shoulder"
        words = {"side": side, "part": part, "joint": joint}
        titles = {key.title(): word.title().replace("_", "") for key, word in words.items()}
        return spelling.format(S=side[0].upper(), **words, **titles)

    robot = two_arms()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, names=name).pose(poses)
    flat = replace(rig, parents=(-1,) * len(rig.parents))  # so that the tree cannot help
    np.testing.assert_allclose(solved(robot, flat, frames), poses, atol=1e-5)


def test_control_bones_are_ignored(random):
    robot = two_arms()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, names=unnamed()).pose(poses)
    for index, name in enumerate(rig.bone_names):
        rig, frames = with_copy_of(rig, frames, name, f"CTRL-left_forearm_link.{index}")
        frames.pose[:, -1] = rig.rest[-1]
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_two_bones_that_fit_alike_and_move_differently_are_an_error_that_lists_them(random):
    robot = two_arms()
    poses = smooth_poses(robot, random)
    rigger = Rigger(robot, np.random.default_rng(0), names=str.upper)
    rig, frames = with_copy_of(*rigger.pose(poses), "LEFT_FOREARM_LINK", "forearm.L")
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)  # either will do

    rigger.random = np.random.default_rng(0)
    _, other = rigger.pose(poses * [1, 0.5, 1, 1])
    frames.pose[:, -1] = other.pose[:, rig.bone_names.index("LEFT_FOREARM_LINK")]
    with pytest.raises(InputError, match='joint "left_elbow" could be') as error:
        solved(robot, rig, frames)
    assert '"LEFT_FOREARM_LINK"' in str(error.value) and '"forearm.L"' in str(error.value)


def test_of_two_bones_at_one_place_the_one_that_moves_is_taken(random):
    robot = upright_arm()
    names = unnamed()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, names=names).pose(poses)
    rig, frames = with_copy_of(rig, frames, names("hand"), "Twin")
    frames.pose[:, -1, :, :3] = (
        frames.pose[:, rig.parents[-1], :, :3] @ rig.rest[rig.parents[-1], :, :3].T
    ) @ rig.rest[-1, :, :3]
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)
    with pytest.raises(InputError, match='joint "roll" could be'):
        Solver(rig, robot)  # with no clip to go by


def test_an_upright_arm_is_not_turned_by_default(random):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)
    np.testing.assert_allclose(Solver(rig, robot).step(frames).positions, poses, atol=1e-5)


@pytest.mark.parametrize("heading", [90, -90])
def test_the_clip_tells_how_an_upright_arm_is_turned(heading, random):
    robot = upright_arm(elbow_limits=(0, 2))
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, turn=euler(0, 0, heading)).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_an_oblique_rig_may_be_a_posed_first_joint_so_both_are_offered(random):
    robot = upright_arm(elbow_limits=(0, 2))
    poses = smooth_poses(robot, random, reach=0.7)
    rig, frames = Rigger(robot, random, turn=euler(0, 0, 25)).pose(poses)
    with pytest.raises(InputError, match=r'"pan" rests at 0.4363 .* \[0, 0, 25\]') as error:
        solved(robot, rig, frames)
    for rest in advised_rests(error.value):
        expected = poses + np.array([rest["pan"], 0, 0, 0])
        np.testing.assert_allclose(solved(robot, rig, frames, rest=rest), expected, atol=1e-5)
    assert len(advised_rests(error.value)) == 2


def test_a_turn_that_nothing_settles_is_an_error_and_a_mapping_cures_it(random, cli, tmp_path):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    words = save(tmp_path, robot, *Rigger(robot, random, turn=euler(0, 0, 90)).pose(poses))
    result = cli("solve", *words, "-o", tmp_path / "out.csv")
    assert result.status == 2 and "[0, 0, 90]" in result.err and "[0, 0, -90]" in result.err
    (tmp_path / "map.yaml").write_text("alignment: {turn_deg: [0, 0, 90]}")
    cli("solve", *words, "--mapping", tmp_path / "map.yaml", "-o", tmp_path / "out.csv")
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][:, 1:], poses, atol=1e-5)


def test_a_joint_with_no_bone_is_held_inside_its_limits(random):
    robot = upright_arm(elbow_limits=(0.25, 2))
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, ["base", "turret", "upper"]).pose(poses)
    solution = solve_clip(rig, [frames], robot)
    found = solution.motion.positions
    assert '"elbow" at 0.25, "roll" at 0' in solution.left_out
    np.testing.assert_allclose(found[:, :2], poses[:, :2], atol=1e-5)
    assert (found[:, 2:] == [0.25, 0]).all()


def test_the_base_needs_no_bone(random):
    robot = two_arms()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, robot.link_names[1:]).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_another_robots_rig_is_an_error(random):
    rig, frames = Rigger(two_arms(), random).pose(smooth_poses(two_arms(), random))
    with pytest.raises(InputError, match="`mapping=`"):
        solved(load_urdf(demo_urdf("arm")), rig, frames)


def test_other_proportions_are_named_and_keep_the_angles(random, cli, tmp_path):
    robot = load_urdf(demo_urdf("humanoid"))
    poses = smooth_poses(robot, random, centred=True)
    lanky = Rigger(lengthened(robot, ("knee", "ankle"), 1.6), random, turn=euler(0, 0, -90))
    words, mapping = save(tmp_path, robot, *lanky.pose(poses)), tmp_path / "map.yaml"
    result = cli("map", *words, "-o", mapping)
    assert result.status == 0 and "proportions differ" in result.out
    result = cli("solve", *words, "--mapping", mapping, "-o", tmp_path / "out.csv")
    assert (result.status, result.err) == (0, "")
    np.testing.assert_allclose(read_table(tmp_path / "out.csv")[1][:, 1:], poses, atol=1e-5)


def test_a_hip_may_be_named_after_its_first_link(random):
    robot = load_urdf(demo_urdf("humanoid"))
    hip = [axis.joint.child for name, axis in robot.axes.items() if "left_hip" in name]
    links = [link for link in moving_links(robot) if link not in hip[:2]]
    poses = smooth_poses(robot, random, centred=True)
    rigger = Rigger(robot, random, links, names=lambda link: hip[0] if link == hip[2] else link)
    np.testing.assert_allclose(solved(robot, *rigger.pose(poses)), poses, atol=1e-5)


def test_a_root_bone_on_the_floor_does_not_move_the_root(random):
    robot = load_urdf(demo_urdf("humanoid"))
    poses = smooth_poses(robot, random, centred=True)
    floor = min(frame[2, 3] for frame in rest_origins(robot).values())
    rigger = Rigger(robot, random, moving_links(robot), heads={robot.root: (0, 0, floor)})
    rig, frames = rigger.pose(poses)
    motion = solve_clip(rig, [frames], robot, root=True).motion
    np.testing.assert_allclose(motion.positions, poses, atol=1e-5)
    np.testing.assert_allclose(motion.root - [0, 0, 0, 0, 0, 0, 1], 0, atol=1e-5)


def test_an_edited_mapping_mixes_exact_held_and_projected_joints(random, cli, tmp_path):
    robot, names = upright_arm(), unnamed()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, names=names).pose(poses)
    frames.pose[..., :3] = frames.pose[..., :3] @ rig.rest[..., :3].transpose(0, 2, 1)
    rig.rest[..., :3] = np.eye(3)
    words, mapping = save(tmp_path, robot, rig, frames), tmp_path / "map.yaml"
    cli("map", *words, "-o", mapping)
    data = yaml.safe_load(mapping.read_text())
    assert data["joints"][1] == {"name": "lift", "bone": names("upper")}
    axes = {"reference_i": "Z", "active_j": "Z", "normal_k": "Y", "reverse": True}
    data["joints"][2] = {
        "name": "elbow",
        "base_bone": names("upper"),
        "target_bone": names("fore"),
        **axes,
    }
    data["joints"][0] = {"name": "pan", "hold": 0.5}
    mapping.write_text(yaml.safe_dump({**data, "unit": "degree"}))
    assert cli("solve", *words, "--mapping", mapping, "-o", tmp_path / "out.csv").status == 0
    header, table = read_table(tmp_path / "out.csv")
    assert header == ["frame", "pan", "lift", "elbow", "roll"]
    np.testing.assert_allclose(
        np.radians(table[:, 1:]), poses * [0, 1, -1, 1] + [0.5, 0, 0, 0], atol=1e-5
    )


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        (
            "{name: elbow, bone: for}",
            'map.yaml:1: joint "elbow": no bone "for"; did you mean "fore"',
        ),
        ("{name: elbo, bone: fore}", 'did you mean "elbow"'),
        ("{name: lift, bone: fore}, {name: elbow, bone: fore}", 'joint "lift" cannot be solved'),
    ],
)
def test_a_wrong_mapping_names_its_place(entries, said, random, cli, tmp_path):
    robot = upright_arm()
    words = save(tmp_path, robot, *Rigger(robot, random).pose(smooth_poses(robot, random)))
    (tmp_path / "map.yaml").write_text(f"joints: [{entries}]")
    result = cli("solve", *words, "--mapping", tmp_path / "map.yaml", "-o", tmp_path / "out.csv")
    assert result.status == 2 and said in result.err

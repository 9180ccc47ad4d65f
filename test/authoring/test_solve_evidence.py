"""Names propose; the tree, the heads and the motion decide, or refuse."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_rigs import split, twin, with_bones, with_riders
from rigs import (
    Rigger,
    euler,
    industrial_arm,
    joint_xml,
    matrix,
    moving_links,
    random_root,
    robot_of,
    save,
    smooth_poses,
    solved,
    unnamed,
    upright_arm,
)

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.rig import BoneFrames, Rig

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
ARM_LINKS = ["turret", "upper", "fore", "hand"]


@pytest.fixture
def random():
    return np.random.default_rng(3)


@pytest.fixture(scope="module")
def humanoid():
    return load_urdf(demo_urdf("humanoid"))


def first_bone_named_base(random):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    rigger = Rigger(robot, random, ARM_LINKS, names=lambda link: link.replace("turret", "Base"))
    rigger.heads = {"turret": (0, 0, 0)}
    return robot, poses, *rigger.pose(poses)


def test_a_first_bone_named_base_is_the_pan_if_it_pans(random):
    robot, poses, rig, frames = first_bone_named_base(random)
    motion = solve_clip(rig, [frames], robot).motion
    np.testing.assert_allclose(motion.positions, poses, atol=1e-5)
    assert motion.root is None


def test_live_the_pan_is_followed_on_the_base_bone_or_on_the_next(random):
    robot, poses, rig, frames = first_bone_named_base(random)
    np.testing.assert_allclose(Solver(rig, robot).step(frames).positions, poses, atol=1e-5)
    base = rig.bone_names.index("Base")
    frames.pose[:, base] = rig.rest[base]
    np.testing.assert_allclose(Solver(rig, robot).step(frames).positions, poses, atol=1e-5)


def test_solve_says_what_it_matched(random, cli, tmp_path):
    robot, _, rig, frames = first_bone_named_base(random)
    result = cli("solve", *save(tmp_path, robot, rig, frames), "-o", tmp_path / "out.csv")
    first, second = result.out.splitlines()
    assert 'matched 4 of 4 joints: pan = "Base", lift = "upper"' in first
    assert "the base has no bone" in second


def test_names_that_are_one_joint_off_are_overruled(random):
    robot = load_urdf(demo_urdf("arm"))
    links = moving_links(robot)[1:-2]
    poses = smooth_poses(robot, random) * (np.arange(7) < 6)
    rigger = Rigger(robot, random, links, names=lambda link: robot.joint_above[link].parent)
    np.testing.assert_allclose(solved(robot, *rigger.pose(poses)), poses, atol=1e-5)


def test_names_that_would_bend_the_knees_backwards_are_refused(humanoid, random):
    def swapped(link):
        return link.replace("left", "#").replace("right", "left").replace("#", "right")

    poses = smooth_poses(humanoid, random, centred=True)
    rigger = Rigger(humanoid, random, moving_links(humanoid), names=swapped)
    with pytest.raises(InputError, match=r"names would keep .*knee.* beyond their limits"):
        solved(humanoid, *rigger.pose(poses))


def test_a_head_may_be_slid_far_along_its_axis(random):
    robot = robot_of(
        joint_xml("pan", "base", "a", "revolute", (0, 0, 0.3), (0, 0, 1)),
        joint_xml("lift", "a", "b", "revolute", (0, 0, 0.4), (0, 1, 0)),
        joint_xml("roll", "b", "c", "revolute", (0.15, 0, -0.4), (0, 0, 1)),
        joint_xml("nod", "c", "d", "revolute", (0, 0, -0.05), (0, 1, 0)),
    )
    poses = smooth_poses(robot, random)
    rigger = Rigger(robot, random, heads={"c": (0.15, 0, 0.7)})
    np.testing.assert_allclose(solved(robot, *rigger.pose(poses)), poses, atol=1e-5)


@pytest.mark.parametrize("build", [twin, split])
@pytest.mark.parametrize("names", [str, unnamed()])
def test_a_still_twin_or_a_second_armature_changes_nothing(build, names, random):
    robot = load_urdf(demo_urdf("arm"))
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random, moving_links(robot), names=names).pose(poses)
    np.testing.assert_allclose(solved(robot, *build(rig, frames, random)), poses, atol=1e-5)


def test_a_deforming_bone_that_lacks_its_twist_gives_way_to_the_original(random):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, np.random.default_rng(0), names="ORG-{}".format).pose(poses)
    rigger = Rigger(robot, np.random.default_rng(0), names="DEF-{}".format)
    deforming, untwisted = rigger.pose(poses * [1, 1, 1, 0])
    parents = [parent + len(rig.parents) * (parent >= 0) for parent in deforming.parents]
    both = with_bones(rig, frames, deforming.bone_names, parents, deforming.rest, untwisted.pose)
    np.testing.assert_allclose(solved(robot, *both), poses, atol=1e-5)


def test_an_object_that_is_mirrored_throughout_is_no_error(random):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random).pose(poses)
    fore = rig.bone_names.index("fore")
    rig.rest[fore, :, 0] *= -1
    frames.pose[:, fore, :, 0] *= -1
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)


def test_a_dummy_link_on_the_same_axis_is_passed_over(random):
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
    stiffness = joint_xml("stiffness", "fore", "dummy", "revolute", (0, 0, 0), (0, 0, 1))
    xml = upright_arm().xml.replace('<link name="hand"/>', f'<link name="hand">{mass}</link>')
    robot = parse_urdf(xml.replace("</robot>", f"{stiffness}</robot>"))
    poses = smooth_poses(robot, random) * [1, 1, 1, 1, 0]
    rigger = Rigger(robot, random, ARM_LINKS, names=unnamed(), heads={"hand": (0, 0, 0.6)})
    np.testing.assert_allclose(solved(robot, *rigger.pose(poses)), poses, atol=1e-5)


@pytest.mark.parametrize("names", [str, unnamed()])
def test_a_rig_of_one_arm_moves_that_arm_only(humanoid, names, random):
    chain = humanoid.chain("left_hand")
    arm = [joint for joint in chain if joint.name.startswith("left") and joint.kind != "fixed"]
    moving = [name in [joint.name for joint in arm] for name in humanoid.joint_names]
    poses = smooth_poses(humanoid, random, centred=True) * moving
    rig, frames = Rigger(humanoid, random, [joint.child for joint in arm], names=names).pose(poses)
    solution = solve_clip(rig, [frames], humanoid)
    np.testing.assert_allclose(solution.motion.positions, poses, atol=1e-5)
    assert f"matched {len(arm)} of" in solution.summary[0]


def person(random, frames=20):
    """A skeleton in a T-pose, in centimetres, with every bone turning freely."""
    bones = {"Hips": (None, 0, 0, 95), "Spine": ("Hips", 0, 0, 110), "Neck": ("Spine", 0, 0, 150)}
    for side, x in (("Left", 1), ("Right", -1)):
        bones[f"{side}UpLeg"] = ("Hips", 9 * x, 0, 90)
        bones[f"{side}Leg"] = (f"{side}UpLeg", 10 * x, 0, 50)
        bones[f"{side}Foot"] = (f"{side}Leg", 10 * x, 0, 8)
        bones[f"{side}Arm"] = ("Spine", 18 * x, 0, 143)
        bones[f"{side}ForeArm"] = (f"{side}Arm", 46 * x, 0, 143)
        bones[f"{side}Hand"] = (f"{side}ForeArm", 72 * x, 0, 143)
    names = list(bones)
    parents = [names.index(parent) if parent else -1 for parent, *_ in bones.values()]
    rest = matrix(None, np.array([head for _, *head in bones.values()], float))
    pose = np.empty((frames, len(names), 4, 4))
    for bone, parent in enumerate(parents):
        own = matrix(np.array([euler(*random.uniform(-25, 25, 3)) for _ in range(frames)]))
        above = pose[:, parent] @ np.linalg.inv(rest[parent]) if parent >= 0 else np.eye(4)
        pose[:, bone] = above @ rest[bone] @ own
    world = np.tile(np.eye(3, 4), (frames, 1, 1))
    rig = Rig(tuple(names), tuple(parents), rest[:, :3])
    return rig, BoneFrames(np.arange(1.0, frames + 1), world, pose[:, :, :3])


@pytest.mark.parametrize("robot", ["humanoid", "arm"])
@pytest.mark.long
def test_a_human_skeleton_is_refused_and_pointed_to_retarget(robot, random, cli, tmp_path):
    words = save(tmp_path, load_urdf(demo_urdf(robot)), *person(random))
    result = cli("solve", *words, "-o", tmp_path / "out.csv")
    assert result.status == 2 and "`pose2robo retarget`" in result.err
    assert not (tmp_path / "out.csv").exists()


def test_map_writes_a_human_skeletons_parts_when_asked_to_retarget(humanoid, random, cli, tmp_path):
    words = save(tmp_path, humanoid, *person(random))
    assert cli("map", *words, "--retarget", "-o", tmp_path / "map.yaml").status == 0
    assert "left_knee: LeftLeg" in (tmp_path / "map.yaml").read_text()


def test_right_names_and_heads_do_not_save_bones_that_all_turn_about_other_axes(random):
    robot = load_urdf(demo_urdf("arm"))
    skew = {
        name: replace(joint, axis=euler(50, 40, 60) @ joint.axis)
        for name, joint in robot.joints.items()
    }
    other = type(robot)(robot.name, list(robot.links.values()), list(skew.values()))
    rig, frames = Rigger(other, random).pose(smooth_poses(robot, random))
    with pytest.raises(InputError, match="do not turn about the axes") as refusal:
        solved(robot, rig, frames)
    assert "retarget" not in str(refusal.value)


def test_the_moving_root_of_an_arm_is_warned_of_and_a_walkers_is_not(humanoid, random):
    arm = upright_arm()
    rig, frames = Rigger(arm, random).pose(smooth_poses(arm, random), random_root(random, 60))
    with pytest.warns(Pose2RoboWarning, match="the root moves by .* no joint of this robot"):
        solved(arm, rig, frames)
    solved(arm, rig, frames, root=True)
    live = Solver(rig, arm)
    assert live.step(frames[:1]).warnings == []
    assert "the root moves" in live.step(frames[30:31]).warnings[0]

    poses = smooth_poses(humanoid, random, centred=True)
    solved(humanoid, *Rigger(humanoid, random).pose(poses, random_root(random, 60)))


def test_a_moving_finger_on_a_hand_that_has_none_is_named(random, cli, tmp_path):
    robot = upright_arm()
    poses = smooth_poses(robot, random)
    rig, frames = Rigger(robot, random).pose(poses)
    rig, frames = with_riders(rig, frames, [rig.bone_names.index("hand")], [[0, 0.1, 0]], "Finger")
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)
    frames.pose[30:, -1, :, :3] = frames.pose[30:, -1, :, :3] @ euler(30, 0, 0)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)
    checked = cli("check", *save(tmp_path, robot, rig, frames))
    assert '"Finger.000" move, but stand for no joint' in checked.err


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("grouped", [True, False])
def test_links_that_are_keyed_side_by_side_are_chained_by_their_motion(grouped, seed):
    random = np.random.default_rng(seed)  # it orders the bones
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.5)
    rig, frames = Rigger(robot, random, names=unnamed()).pose(poses)
    group = rig.parents.index(-1) if grouped else -1
    parents = tuple(-1 if bone == group else group for bone in range(len(rig.parents)))
    found = solved(robot, replace(rig, parents=parents), frames)
    np.testing.assert_allclose(found, poses, atol=1e-5)


@pytest.mark.parametrize("rest", [{}, {"elbow": -np.pi / 2}])
def test_parts_that_all_have_the_assemblys_origin_show_their_joints_by_moving(rest, random):
    robot = industrial_arm()
    heads = dict.fromkeys(robot.link_names, np.zeros(3))
    poses = smooth_poses(robot, random, reach=0.5)
    rig, frames = Rigger(robot, random, heads=heads, names=unnamed(), rest=rest).pose(poses)
    side_by_side = replace(rig, parents=(-1,) * len(rig.parents))
    np.testing.assert_allclose(solved(robot, side_by_side, frames), poses, atol=1e-4)
    with pytest.raises(InputError, match="origins are at one point, so first put each on"):
        Solver(side_by_side, robot)  # live, nothing has moved yet


def test_a_first_joints_motion_on_the_whole_rig_is_refused(random):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.5) * [0, 1, 1, 1, 1, 1]
    rig, frames = Rigger(robot, random).pose(poses)
    frames.world[..., :3] = [euler(0, 0, degrees) for degrees in range(len(frames))]
    with pytest.raises(InputError, match='moves just as joint "pan" would'):
        solved(robot, rig, frames)
    np.testing.assert_allclose(solved(robot, rig, frames, root=True), poses, atol=1e-5)


@pytest.mark.parametrize("live", [True, False])
def test_a_rigid_spacer_above_the_first_bone_does_not_take_its_motion_away(live, random):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.4)
    if not live:
        poses[:, 0] = np.linspace(0, 0.012, len(poses))  # too little to show which bone pans
    heads = {"turret": np.zeros(3)}
    rigger = Rigger(robot, random, robot.link_names[1:], heads=heads, names=unnamed())
    rig, frames = rigger.pose(poses)
    pan = rig.parents.index(-1)
    lift = rig.parents.index(pan)
    up = rig.rest[pan, :, :3].T @ [0, 0, 0.1]
    rig, frames = with_riders(rig, frames, [pan], up[None], "Bone")
    parents = list(rig.parents)
    parents[lift] = len(parents) - 1
    rig = replace(rig, parents=tuple(parents))
    found = Solver(rig, robot).step(frames).positions if live else solved(robot, rig, frames)
    np.testing.assert_allclose(found, poses, atol=1e-5)


def test_a_wrist_bone_that_is_a_little_off_its_axis_does_not_open_the_gripper(random):
    def arm_with(wrist_offset):
        mimic = '<mimic joint="jaw"/>'
        palm = (0.03, 0, 0)
        return robot_of(
            joint_xml("pan", "base", "turret", "revolute", (0, 0, 0.1), (0, 0, 1)),
            joint_xml("lift", "turret", "upper", "revolute", (0.05, 0, 0.2), (0, 1, 0)),
            joint_xml("elbow", "upper", "fore", "revolute", (0, 0, 0.4), (0, 1, 0)),
            joint_xml("roll", "fore", "hand", "revolute", (0.3, wrist_offset, 0), (1, 0, 0)),
            joint_xml("jaw", "hand", "left", "prismatic", palm, (0, 0, 1), (0, 0.02)),
            joint_xml("two", "hand", "right", "prismatic", palm, (0, 0, -1), (0, 0.02), more=mimic),
        )

    robot = arm_with(0.0)
    poses = smooth_poses(robot, random, reach=0.4)
    poses[:, 3] = np.linspace(0, 1.5, len(poses))
    poses[:, 4] = 0.0
    rig, frames = Rigger(arm_with(0.004), random, ARM_LINKS, names=unnamed()).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-5)

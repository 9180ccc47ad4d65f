"""A rest pose is proved by the file, or the solve is refused with the option that settles it."""

from dataclasses import replace

import numpy as np
import pytest
from clued_rigs import armature, baked, box_moments, of_objects, with_boxes
from reference import CASES, example_urdf
from rigs import (
    Rigger,
    advised_rests,
    euler,
    industrial_arm,
    joint_xml,
    matrix,
    random_root,
    robot_of,
    smooth_poses,
    solved,
    unnamed,
)

from pose2robo_ros import InputError, load_motion, load_urdf
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.match.names import name_hits
from pose2robo_ros.model.rig import RestClues, RotationRange

pytestmark = pytest.mark.filterwarnings("error::pose2robo_ros.model.errors.Pose2RoboWarning")
POSED = CASES / "posed"


@pytest.fixture
def random():
    return np.random.default_rng(5)


@pytest.mark.parametrize(
    ("name", "pan"),
    [("posed.glb", 1.0), ("bones_posed.glb", 0.5), ("pointer.gltf", 1.0), ("hose.gltf", 1.0)],
)
def test_gltf_files_as_exporters_write_them(name, pan):
    motion = load_motion(POSED / name, load_urdf(POSED / "arm.urdf"))
    np.testing.assert_allclose(motion.positions[-1], [pan, 0.6, -0.8], atol=1e-4)


def test_a_rig_turned_at_its_first_joint_is_refused_with_both_readings():
    clip, robot = POSED / "turned.jsonl.gz", load_urdf(POSED / "arm.urdf")
    with pytest.raises(InputError, match='either joint "pan" rests') as refusal:
        load_motion(clip, robot)
    pans = [
        load_motion(clip, robot, rest=rest).positions[-1, 0]
        for rest in advised_rests(refusal.value)
    ]
    assert pans == pytest.approx([1.0, 0.5], abs=1e-4)


def test_a_second_joint_that_looks_like_a_turned_rig_is_refused_too(random):
    robot = robot_of(
        joint_xml("tilt", "base", "mast", "revolute", (0, 0, 0), (1, 0, 0)),
        joint_xml("pan", "mast", "boom", "revolute", (0, 0, 0.3), (0, 0, 1)),
        joint_xml("nod", "boom", "head", "revolute", (0.3, 0, 0), (0, 1, 0)),
    )
    poses = smooth_poses(robot, random, reach=0.4) * [0, 1, 1]
    rig, frames = Rigger(robot, random, robot.link_names[1:], rest={"pan": 0.3}).pose(poses)
    with pytest.raises(InputError, match=r'either joint "pan" rests at 0\.3000'):
        solved(robot, rig, frames)


def test_the_bases_head_tells_a_posed_first_joint_from_a_turned_rig(random):
    robot = robot_of(
        joint_xml("pan", "base", "turret", "revolute", (0.04, 0, 0.1), (0, 0, 1)),
        joint_xml("lift", "turret", "upper", "revolute", (0.05, 0, 0.2), (0, 1, 0)),
        joint_xml("elbow", "upper", "fore", "revolute", (0.1, 0, 0.4), (0, 1, 0)),
    )
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames = Rigger(robot, random, rest={"pan": 0.2}).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-4)


def with_meshes(robot, rig, links):
    clues = {
        link: RestClues(surface=tuple(box_moments(robot, link, links[link]).ravel()))
        for link in rig.bone_names
    }
    return replace(rig, clues=clues)


def test_a_mesh_that_rests_off_its_joints_axis_is_refused(random):
    robot = with_boxes(industrial_arm(), random)
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames, links = armature(robot, poses, random, {})
    links["hand"] = links["hand"] @ matrix(euler(0, 40, 0))
    rig = with_meshes(robot, rig, links)
    with pytest.raises(InputError, match='the mesh of "roll" rests rotated') as refusal:
        solved(robot, rig, frames)
    (rest,) = advised_rests(refusal.value)
    np.testing.assert_allclose(solved(robot, rig, frames, rest=rest), poses, atol=1e-4)


def test_one_misplaced_mesh_within_a_limb_says_nothing_of_the_rest_pose(random):
    robot = with_boxes(industrial_arm(), random)
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames, links = armature(robot, poses, random, {})
    links["fore"] = links["fore"] @ matrix(euler(40, 0, 0))
    np.testing.assert_allclose(
        solved(robot, with_meshes(robot, rig, links), frames), poses, atol=1e-4
    )


def test_a_shifted_range_on_a_channel_beside_the_axis_is_refused(random):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames, links = armature(robot, poses, random, {"roll": 0.5})
    channel = links["hand"][:3, :3] @ euler(0, 20, 0)[:, 0]
    limit = RotationRange(tuple(channel), -3.5, 2.5)
    rig = replace(rig, clues={"hand": RestClues(ranges=(limit,))})
    with pytest.raises(InputError, match='Limit Rotation of "roll"') as refusal:
        solved(robot, rig, frames)
    found = solved(robot, rig, frames, rest=advised_rests(refusal.value)[0])
    np.testing.assert_allclose(found, poses, atol=1e-4)


def test_baked_links_give_a_travelling_root_and_a_mapping_that_repeats(random):
    robot = with_boxes(industrial_arm(), random)
    poses = smooth_poses(robot, random, reach=0.4)
    rig, frames, _ = baked(robot, poses, random)
    root = random_root(random, len(poses))
    pose = root[:, None, :3, :3] @ frames.pose
    pose[..., 3] += root[:, None, :3, 3]
    rig, frames = replace(rig, rest=pose[0]), replace(frames, pose=pose)
    solution = solve_clip(rig, [frames], robot, root=True)
    np.testing.assert_allclose(solution.motion.positions, poses, atol=1e-4)
    np.testing.assert_allclose(solution.motion.root[:, :3], root[:, :3, 3], atol=1e-4)
    again = solved(robot, rig, frames, mapping=solution.mapping, root=True)
    np.testing.assert_allclose(again, poses, atol=1e-4)


def test_parts_that_only_have_the_links_names_are_not_taken_for_their_frames(random):
    robot = industrial_arm()
    poses = smooth_poses(robot, random, reach=0.4)
    links = robot.link_names
    askew = {link: matrix(euler(*random.uniform(-90, 90, 3))) for link in links}
    rig, frames = of_objects(robot, poses, 0 * poses[0], links, [-1] * len(links), askew.get)
    with pytest.raises(InputError, match='where those of "roll" stand'):
        solved(robot, rig, frames)


@pytest.mark.long
def test_unnamed_feet_show_the_knees_of_a_posed_robot_that_is_alike_from_behind():
    joints = []
    for leg, x, y in (("fl", 1, 1), ("fr", 1, -1), ("hl", -1, 1), ("hr", -1, -1)):
        joints += [
            joint_xml(
                f"{leg}_roll", "base", f"{leg}_hip", "revolute", (x / 5, y / 9, 0), (1, 0, 0)
            ),
            joint_xml(leg, f"{leg}_hip", f"{leg}_leg", "revolute", (0, y / 20, 0), (0, 1, 0)),
            joint_xml(f"{leg}_end", f"{leg}_leg", f"{leg}_foot", "fixed", (0, 0, -0.2), (0, 0, 1)),
        ]
    robot = robot_of(*joints)
    random = np.random.default_rng(0)
    poses = smooth_poses(robot, random, reach=0.4)
    rest = dict(zip(robot.joint_names, poses[0], strict=True))
    rig, frames = Rigger(robot, random, rest=rest, names=unnamed()).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-4)


def test_a_mirrored_armature_is_refused_even_with_a_reviewed_mapping(random):
    robot = industrial_arm()
    rig, frames = Rigger(robot, random).pose(smooth_poses(robot, random, reach=0.4))
    mapping = solve_clip(rig, [frames], robot).mapping
    mirrored = replace(frames, world=frames.world * [-1, 1, 1, 1])
    with pytest.raises(InputError, match="the armature object is mirrored"):
        solved(robot, rig, mirrored, mapping=mapping)


@pytest.mark.long
def test_a_still_frame_at_the_neck_does_not_take_the_necks_joints(random):
    robot = load_urdf(example_urdf("icub.urdf"))
    poses = smooth_poses(robot, random, reach=0.4, centred=True)
    rig, frames = Rigger(robot, random, names=unnamed()).pose(poses)
    np.testing.assert_allclose(solved(robot, rig, frames), poses, atol=1e-4)


def test_a_joints_kind_in_its_bones_name_is_forgiven():
    hits = name_hits(["elbow.revolute.bone", "tool.fixed.bone"], ["tool_joint", "elbow_joint"])
    assert [hit.names for hit in hits.values()] == [["elbow_joint"], ["tool_joint"]]

"""Any rigger's skeleton and any maker's humanoid are understood; other bodies are refused."""

import re
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest
from people import (
    LIMB_BONES,
    demo_person,
    demo_result,
    demo_robot,
    renamed,
    retargeted,
    rolled,
    segment_errors,
    shape_points,
    turned,
)
from reference import PROJECT, example_urdf
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError, load_urdf
from pose2robo_ros.authoring.retarget.clip import write_body_map
from pose2robo_ros.authoring.retarget.human import Human
from pose2robo_ros.authoring.retarget.human_bones import (
    HUMAN_PARTS,
    NEEDED_BONES,
    find_bones,
    named_bones,
)
from pose2robo_ros.authoring.retarget.humanoid import prepare_humanoid
from pose2robo_ros.authoring.retarget.mechanism import Postures
from pose2robo_ros.authoring.retarget.robot_parts import find_parts, zero_pose
from pose2robo_ros.model.robot.kinematics import link_poses

NAMES = {
    "CMU": "{c}femur {c}tibia {c}foot {c}toes {c}humerus {c}radius {c}wrist",
    "Daz": "{c}Thigh {c}Shin {c}Foot {c}Toe {c}Shldr {c}ForeArm {c}Hand",
    "3ds Max": "{S}Hip {S}Knee {S}Ankle {S}Toe {S}Shoulder {S}Elbow {S}Wrist",
    "Mixamo": "rig:{S}UpLeg_1 rig:{S}Leg_2 rig:{S}Foot_3 rig:{S}ToeBase_4 rig:{S}Arm_5 "
    "rig:{S}ForeArm_6 rig:{S}Hand_7",
    "Rigify": "DEF-thigh.{C} DEF-shin.{C} DEF-foot.{C} DEF-toe.{C} DEF-upper_arm.{C} "
    "DEF-forearm.{C} DEF-hand.{C}",
    "VRoid": "J_Bip_{C}_UpperLeg J_Bip_{C}_LowerLeg J_Bip_{C}_Foot J_Bip_{C}_ToeBase "
    "J_Bip_{C}_UpperArm J_Bip_{C}_LowerArm J_Bip_{C}_Hand",
    "Unreal": "thigh_{c} calf_{c} foot_{c} ball_{c} upperarm_{c} lowerarm_{c} hand_{c}",
    "SMPL": "m_avg_{C}_Hip m_avg_{C}_Knee m_avg_{C}_Ankle m_avg_{C}_Foot m_avg_{C}_Shoulder "
    "m_avg_{C}_Elbow m_avg_{C}_Wrist",
    "SMPL-X": "{s}_hip {s}_knee {s}_ankle {s}_foot {s}_shoulder {s}_elbow {s}_wrist",
}
WALK = slice(0, 75)


def assert_same_motion(rig, frames, tolerance=0.02):
    motion, expected = retargeted(rig, frames[WALK]).motion, demo_result().motion
    assert np.abs(motion.positions - expected.positions[WALK])[:60].max() < tolerance
    assert np.abs(motion.root - expected.root[WALK])[:60, 2].max() < 0.003


def edited_robot(tmp_path, edit):
    tree = ET.fromstring(demo_robot().xml)
    edit(tree)
    ET.ElementTree(tree).write(tmp_path / "robot.urdf")
    return load_urdf(tmp_path / "robot.urdf")


@pytest.mark.parametrize("family", NAMES)
def test_names(family):
    rig, frames = demo_person()
    other = renamed(rig, NAMES[family])
    assert named_bones(other).keys() >= set(NEEDED_BONES)
    assert find_bones(other, frames, {}) == find_bones(rig, frames, {})


def test_collar_twist_and_control_bones_are_passed_over():
    rig, frames = demo_person()
    decoys = ["LeftShoulder", "LHipJoint", "LeftForeArmTwist", "ik_foot_l", "LeftHandIndex1"]
    rig = replace(
        rig,
        bone_names=(*rig.bone_names, *decoys),
        parents=(*rig.parents, *[0] * len(decoys)),
        rest=np.concatenate([rig.rest, rig.rest[: len(decoys)]]),
    )
    frames = replace(frames, pose=np.hstack([frames.pose, frames.pose[:, : len(decoys)]]))
    bones = find_bones(rig, frames, {})
    parts = [
        f"left_{part}" for part in ("hip", "knee", "ankle", "toe", "shoulder", "elbow", "wrist")
    ]
    assert [rig.bone_names[bones[part]] for part in parts] == ["Left" + b for b in LIMB_BONES]
    assert set(bones) == set(HUMAN_PARTS)


def test_names_on_the_wrong_bones_are_refused_but_bones_without_parents_are_not():
    rig, frames = demo_person()
    loose = replace(rig, parents=(-1,) * len(rig.parents))
    assert find_bones(loose, frames, {})["left_knee"] == rig.bone_names.index("LeftLeg")
    swapped = {"LeftForeArm": "RightForeArm", "RightForeArm": "LeftForeArm"}
    wrong = replace(rig, bone_names=tuple(swapped.get(name, name) for name in rig.bone_names))
    with pytest.raises(InputError, match="on the wrong bones"):
        find_bones(wrong, frames, {})


def test_shape_alone_finds_the_limbs_and_tells_left_from_right():
    rig, frames = demo_person()
    nameless = replace(rig, bone_names=tuple(f"Bone.{n:03}" for n in range(len(rig.parents))))
    assert not named_bones(nameless)
    assert_same_motion(*rolled(nameless, frames))
    mirror = np.diag([-1.0, 1, 1])
    mirrored = replace(nameless, rest=mirror @ rig.rest), replace(frames, pose=mirror @ frames.pose)
    assert rig.bone_names[find_bones(*mirrored, {})["left_wrist"]] == "RightHand"
    wobble = np.sin(np.arange(len(frames)) / 3)[:, None] * [0, 0, 3]
    with pytest.raises(InputError, match="does not bend as a hinge"):
        find_bones(nameless, turned(rig, frames, "LeftForeArm", wobble), {})


@pytest.mark.parametrize("euler", [(0, 0, 137), (-90, 0, 0), (0, 90, 180)])
def test_up_axis_facing_units_and_floor_are_found(euler):
    rig, frames = rolled(*demo_person())
    change = 0.01 * Rotation.from_euler("xyz", euler, degrees=True).as_matrix()
    pose = change @ frames.pose
    pose[..., 3] += (3.0, -2.0, 5.0)
    assert_same_motion(replace(rig, rest=change @ rig.rest), replace(frames, pose=pose))


def test_one_who_lies_down_is_not_stood_up_but_motion_along_another_axis_is():
    rig, frames = demo_person()
    lying = replace(
        frames[:5], pose=Rotation.from_euler("x", -90, True).as_matrix() @ frames.pose[:5]
    )
    assert retargeted(rig, lying).motion.root[:, 2].max() < 0.15
    lying.pose[..., 2, 3] += 300
    assert retargeted(rig, lying).motion.root[:, 2].min() > 0.25


@pytest.mark.parametrize("unit", [0.01, 1.0])
@pytest.mark.parametrize(
    ("rest_is_a_heap", "shift", "lies"),
    [
        (True, (0, 50, 8), True),  # on the file's floor
        (False, (0, 0, 8), True),  # the same, with the feet at the origin
        (False, (0, 0, -12), False),  # in the file's floor, and standing on another
        (False, (0, 50, 100), True),  # swimming
    ],
)
def test_lying_is_told_from_another_up_axis_in_any_unit(unit, rest_is_a_heap, shift, lies):
    rig, frames = demo_person()
    pose = Rotation.from_euler("x", -90, True).as_matrix() @ frames.pose[:5]
    pose[..., 2, 3] -= pose[..., 2, 3].min()
    pose[..., 3] = unit * (pose[..., 3] + shift)
    rest = heap(rig) if rest_is_a_heap else np.array(rig.rest)
    rest[..., 3] *= unit
    frames = replace(frames[:5], pose=pose)
    trunk = Human(replace(rig, rest=rest), frames, {}).tracks(frames).trunk
    assert (trunk[:, 2] < 0.5).all() == lies


def test_an_a_pose_serves_as_a_t_pose_does():
    rig, frames = demo_person()
    rest = replace(frames[:1], pose=rig.rest[None])
    for side, sign in (("Left", 1), ("Right", -1)):
        rest = turned(rig, rest, f"{side}Arm", [[0, 0.8 * sign, 0]])
        rest = turned(rig, rest, f"{side}UpLeg", [[0, -0.3 * sign, 0]])
    assert_same_motion(replace(rig, rest=rest.pose[0]), frames)


def heap(rig):
    """A rest pose with every bone along X."""
    rest = np.tile(np.eye(3, 4), (len(rig.parents), 1, 1))
    for bone, parent in enumerate(rig.parents[1:], 1):
        span = np.linalg.norm(rig.rest[bone, :, 3] - rig.rest[parent, :, 3])
        rest[bone, 0, 3] = rest[parent, 0, 3] + span
    return rest


def test_a_rest_pose_that_is_a_heap_is_done_without():
    rig, frames = rolled(*demo_person())
    assert_same_motion(replace(rig, rest=heap(rig)), frames, tolerance=0.15)


def test_an_animal_and_a_robot_arms_rig_are_refused():
    rig, frames = demo_person()
    frames = turned(rig, frames[:1], "Spine", [[np.pi / 2, 0, 0]])
    for side in ("Left", "Right"):
        frames = turned(rig, frames, f"{side}Arm", [[-np.pi / 2, 0, 0]])
    assert not retargeted(replace(rig, rest=frames.pose[0]), frames).score.poor  # a person's legs
    for side in ("Left", "Right"):
        leg = [rig.bone_names.index(side + bone) for bone in LIMB_BONES[:4]]
        frames.pose[0, leg, :, 3] = (frames.pose[0, leg, :, 3] + frames.pose[0, leg[0], :, 3]) / 2
    with pytest.raises(InputError, match=r"not a human skeleton.*animal"):
        retargeted(replace(rig, rest=frames.pose[0]), frames)
    chain = replace(rig, bone_names=tuple(map(str, rig.parents)), parents=tuple(range(-1, 20)))
    with pytest.raises(InputError, match=r"not a human skeleton.*mapping="):
        retargeted(chain, frames)


def test_a_robot_without_telling_names_that_lies_on_its_side(tmp_path):
    def edit(tree):
        for number, joint in enumerate(tree.findall("joint")):
            for mimic in tree.iterfind(f".//mimic[@joint='{joint.get('name')}']"):
                mimic.set("joint", f"j{number}")
            joint.set("name", f"j{number}")
        ET.SubElement(tree, "link", name="cad")
        joint = ET.SubElement(tree, "joint", name="mount", type="fixed")
        ET.SubElement(joint, "parent", link="cad")
        ET.SubElement(joint, "child", link="pelvis")
        ET.SubElement(joint, "origin", xyz="0.1 0.2 0.3", rpy=f"{np.pi / 2} 0 {np.pi}")

    robot = edited_robot(tmp_path, edit)
    rig, frames = demo_person()
    motion = retargeted(rig, frames[WALK], robot).motion
    assert segment_errors(rig, frames[WALK], motion, robot).mean() < 1


def test_a_stray_frame_on_one_limb_does_not_hide_the_pair(tmp_path):
    def edit(tree):
        ET.SubElement(tree, "link", name="marker")
        joint = ET.SubElement(tree, "joint", name="marker", type="fixed")
        ET.SubElement(joint, "parent", link="right_foot")
        ET.SubElement(joint, "child", link="marker")
        ET.SubElement(joint, "origin", xyz="0 0.12 0")

    robot = edited_robot(tmp_path, edit)
    assert find_parts(robot, zero_pose(robot), {}) == prepare_humanoid(demo_robot()).parts


def test_a_floating_joint_gives_way_to_the_root_columns(tmp_path):
    def edit(tree):
        ET.SubElement(tree, "link", name="world")
        joint = ET.SubElement(tree, "joint", name="free", type="floating")
        ET.SubElement(joint, "parent", link="world")
        ET.SubElement(joint, "child", link="pelvis")

    rig, frames = demo_person()
    motion = retargeted(rig, frames[WALK], edited_robot(tmp_path, edit)).motion
    assert motion.joint_names == demo_robot().joint_names
    assert np.abs(motion.root - demo_result().motion.root[WALK])[:60].max() < 0.01


def fix_the_legs(tree):
    for joint in tree.findall("joint"):
        if any(word in joint.get("name") for word in ("hip", "knee", "ankle")):
            joint.set("type", "fixed")


def add_ball(tree, name, parent, xyz, radius):
    collision = ET.SubElement(ET.SubElement(tree, "link", name=name), "collision")
    ET.SubElement(ET.SubElement(collision, "geometry"), "sphere", radius=str(radius))
    joint = ET.SubElement(tree, "joint", name=f"{name}_mount", type="fixed")
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=name)
    ET.SubElement(joint, "origin", xyz=xyz)


def test_a_robot_on_wheels_keeps_its_hands_off_the_floor(tmp_path):
    rig, frames = demo_person()

    def lowest_hand(name):
        def edit(tree):
            fix_the_legs(tree)
            add_ball(tree, name, "pelvis", "-0.1 0 0.03", 0.02)

        robot = edited_robot(tmp_path, edit)
        return shape_points(robot, retargeted(rig, frames[:20], robot).motion, "left_hand")[..., 2]

    assert lowest_hand("handle").min() < -0.01
    assert lowest_hand("rear_wheel").min() > 0.009


def test_a_poor_fit_names_the_links_in_the_way_and_an_srdf_lets_them_touch(tmp_path):
    def edit(tree):
        fix_the_legs(tree)
        add_ball(tree, "cover", "pelvis", "0.2 0 0.1", 0.18)

    robot = edited_robot(tmp_path, edit)
    rig, frames = demo_person()
    frames = frames[:3]
    for side in ("Left", "Right"):
        frames = turned(rig, frames, f"{side}Arm", [[-1.3, 0, 0]] * 3)
    assert re.search(
        r"arm is \d+ degrees off.*cover.*`srdf`", retargeted(rig, frames, robot).score.poor
    )
    (tmp_path / "robot.srdf").write_text(
        '<robot><disable_default_collisions link="cover"/></robot>'
    )
    (tmp_path / "map.yaml").write_text("srdf: robot.srdf")
    write_body_map(rig, frames, robot, tmp_path / "again.yaml", tmp_path / "map.yaml")
    assert retargeted(rig, frames, robot, mapping=tmp_path / "again.yaml").score.arm_deg < 3


def test_an_upper_body_waves_and_has_no_root(tmp_path):
    rig, frames = demo_person()
    spun = turned(
        rig, frames[110:], "Hips", np.linspace(0, 3, len(frames) - 110)[:, None] * [0, 0, 1]
    )
    motion = retargeted(rig, spun, edited_robot(tmp_path, fix_the_legs)).motion
    assert motion.root is None
    whole = demo_result().motion.select(motion.joint_names)
    assert np.abs(motion.positions - whole.positions[110:])[5:].max() < 0.1


def test_the_fits_kinematics_and_gradients_are_the_urdfs(tmp_path):
    def edit(tree):
        knee = tree.find("joint[@name='left_ankle_pitch']")
        ET.SubElement(knee, "mimic", joint="left_knee", multiplier="-0.3", offset="0.1")
        tree.find("joint[@name='waist']").set("type", "prismatic")

    robot = edited_robot(tmp_path, edit)
    mechanism = prepare_humanoid(robot).mechanism
    random = np.random.default_rng(0)
    joints = random.uniform(-1, 1, (1, len(mechanism.joint_names)))
    placed = mechanism.place_joints(joints)
    given = dict(zip(mechanism.joint_names, joints[0], strict=True))
    links = link_poses(robot, [given.get(name, 0.0) for name in robot.joint_names])
    bodies = np.array([mechanism.body_of_link[link] for link in robot.link_names])
    tips = np.array(
        [mechanism.body_from_link(link)[:3] @ (0.1, 0.2, 0.3, 1) for link in robot.links]
    )
    points = placed.points(bodies, tips)
    np.testing.assert_allclose(
        points, links.positions + links.rotations @ (0.1, 0.2, 0.3), atol=2e-7
    )

    step = 1e-4 * random.normal(size=(1, mechanism.unknowns))
    moved = mechanism.place(Postures(np.zeros((1, 3)), np.eye(3)[None], joints).stepped(step))
    along = random.normal(size=points.shape)
    gradients = mechanism.gradients(placed.twists, points, along, mechanism.moves[bodies])
    travelled = ((moved.points(bodies, tips) - points) * along).sum(axis=2)
    np.testing.assert_allclose(gradients @ step[0], travelled, atol=1e-6)


@pytest.mark.parametrize(
    ("urdf", "left"),
    [
        ("talos_reduced", "leg_left_4_joint arm_left_2_joint arm_left_4_joint head_2_link"),
        ("icub", "l_knee l_shoulder_roll l_elbow head"),
        ("romeo", "LKneePitch LShoulderYaw LElbowYaw HeadRollLink"),
        ("human", "left_knee_Z left_shoulder_X left_elbow_Z middle_head"),
        ("baxter", "- left_s1 left_e1 head"),
        (
            "g1_29dof_with_hand_rev_1_0",
            "left_knee_joint left_shoulder_roll_joint left_elbow_joint -",
        ),
    ],
)
def test_other_makers_humanoids(urdf, left):
    robot = load_urdf(example_urdf(f"{urdf}.urdf"))
    parts = find_parts(robot, zero_pose(robot), {})
    found = [parts.get(part, "-") for part in ("left_knee", "left_shoulder", "left_elbow", "head")]
    assert found == left.split()


@pytest.mark.parametrize("urdf", ["", "go2", "solo12", "allegro_left_hand", "tiago", "centauro"])
def test_other_robots_are_refused(urdf):
    path = example_urdf(f"{urdf}.urdf") if urdf else PROJECT / "urdf" / "demo_arm.urdf"
    with pytest.raises(InputError, match="is not a humanoid"):
        retargeted(*demo_person(), load_urdf(path))

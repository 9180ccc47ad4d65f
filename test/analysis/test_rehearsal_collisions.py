"""Self-collisions, on made-up shapes and on real robots with their meshes."""

import numpy as np
import pytest
from physics_robots import clip, joint, link, span, spans, swell, urdf_of
from reference import example_urdf

for package in ("mujoco", "trimesh"):
    pytest.importorskip(package)

import trimesh  # noqa: E402

from pose2robo_ros import InputError, Pose2RoboWarning, load_urdf  # noqa: E402
from pose2robo_ros.analysis.sim.rehearsal.rehearse import rehearse  # noqa: E402
from pose2robo_ros.formats.description.srdf import read_disabled_pairs  # noqa: E402
from pose2robo_ros.model.robot.kinematics import link_poses  # noqa: E402
from pose2robo_ros.model.servo.groups import find_groups  # noqa: E402

BOX, MESH = '<box size="0.2 0.4 0.4"/>', '<mesh filename="torso.stl"/>'
HAND = ("torso", "hand")


def puncher(folder, torso=BOX, mesh=None, start=0.5):
    """A ball of 0.05 m that slides along X, from `start` towards a torso at the origin."""
    if mesh is not None:
        mesh.export(folder / "torso.stl")
    (folder / "robot.urdf").write_text(
        urdf_of(
            link("torso", 5, shape=torso),
            link("arm", 1, shape='<sphere radius="0.25"/>', at="0 0 0.4"),
            link("hand", 0.1, shape='<sphere radius="0.05"/>'),
            joint("shoulder", "torso", "arm", "0 0 1"),
            joint("reach", "arm", "hand", "-1 0 0", f"{start} 0 0", "prismatic", effort=1e4),
        )
    )
    return load_urdf(folder / "robot.urdf")


def srdf(folder, text):
    (folder / "robot.srdf").write_text(f"<robot>{text}</robot>")
    return folder / "robot.srdf"


@pytest.mark.parametrize("torso", [BOX, MESH])
def test_a_hand_through_the_torso_is_caught_at_its_frames(tmp_path, torso):
    robot = puncher(tmp_path, torso, trimesh.creation.box((0.2, 0.4, 0.4)))
    reach = np.linspace(0, 1, 91)
    report = rehearse(clip(reach=reach), robot)
    assert len(report.violations) == 1
    assert spans(report, "collision") == {HAND: span(np.abs(0.5 - reach) < 0.15)}
    assert report.violations[0].value == pytest.approx(0.15, abs=1e-3)
    assert '"torso" hits "hand"' in report.lines()[0]


def test_a_collision_between_two_frames_or_from_the_first_is_caught(tmp_path):
    robot = puncher(tmp_path, MESH, trimesh.creation.box((0.2, 0.4, 0.4)))
    assert spans(rehearse(clip(reach=[0, 0.2, 0.8, 1]), robot), "collision") == {HAND: (2, 3)}
    assert spans(rehearse(clip(reach=[0.5] * 4), robot), "collision") == {HAND: (1, 4)}


def test_a_hand_through_a_hole_is_inside_the_hull_and_no_collision(tmp_path):
    along_x = trimesh.transformations.rotation_matrix(np.pi / 2, (0, 1, 0))
    for bore, ok in ((0.06, True), (0.04, False)):
        ring = trimesh.creation.annulus(bore, 0.2, 0.2, transform=along_x)
        assert rehearse(clip(reach=swell(61)), puncher(tmp_path, MESH, ring)).ok == ok


def test_a_flat_mesh_collides_and_a_damaged_one_is_reported(tmp_path):
    sheet = trimesh.Trimesh([(0, -1, -0.1), (0, 1, -0.1), (0, 0, 0.1)], [(0, 1, 2)])
    robot = puncher(tmp_path, MESH, sheet)
    assert HAND in spans(rehearse(clip(reach=swell(61)), robot), "collision")
    (tmp_path / "torso.stl").write_text("solid nothing")
    robot = load_urdf(robot.path)
    assert "cannot be read" in rehearse(clip(reach=swell(61)), robot).unchecked[0]


def test_pairs_that_touch_at_rest_or_that_an_srdf_disables_are_ignored(tmp_path):
    motion = clip(reach=0.5 * swell(61))
    resting = rehearse(clip(reach=0.005 * swell(61)), puncher(tmp_path, start=0.15))
    assert resting.ok
    assert resting.touching_at_rest == (HAND,)
    assert not rehearse(motion, puncher(tmp_path, start=0.15)).ok
    robot = puncher(tmp_path)
    assert not rehearse(motion, robot).ok
    assert rehearse(motion, robot, rest={"reach": 0.4}).ok
    disabled = srdf(tmp_path, '<disable_collisions link1="hand" link2="torso" reason="Never"/>')
    assert rehearse(motion, robot, srdf=disabled).ok


def test_srdf_defaults_and_mistakes(tmp_path):
    robot = puncher(tmp_path)
    text = '<disable_default_collisions link="hand"/><enable_collisions link1="arm" link2="hand"/>'
    assert read_disabled_pairs(srdf(tmp_path, text), robot) == {frozenset(HAND)}
    stranger = '<disable_collisions link1="paw" link2="hand"/>'
    with pytest.warns(Pose2RoboWarning, match='"paw"'):
        assert read_disabled_pairs(srdf(tmp_path, text + stranger), robot) == {frozenset(HAND)}
    for wrong, message in (
        (stranger, "SRDF that belongs"),
        ('<disable_collisions link1="hand"/>', "link2"),
        ('<link name="hand"/>', "right file"),
    ):
        with pytest.raises(InputError, match=message):
            read_disabled_pairs(srdf(tmp_path, wrong), robot)


def waving(robot, middle, size):
    """Every joint swings about a pose, already in motion at the first frame."""
    times = np.arange(91) / 30
    swings = {
        name: middle.get(name, 0.0)
        + (0.01 if robot.axes[name].slides else size) * np.sin(2 * times + index)
        for index, name in enumerate(robot.joint_names)
    }
    return clip(**swings)


PANDA = {"panda_joint2": -0.5, "panda_joint4": -2.0, "panda_joint6": 1.6}
UR5 = {"shoulder_lift_joint": -1.2, "elbow_joint": 1.2, "wrist_1_joint": 1.57}


@pytest.mark.parametrize(
    ("filename", "middle", "fold"),
    [
        ("panda.urdf", PANDA | {"panda_finger_joint1": 0.02}, {"panda_joint4": -3.06}),
        ("ur5_robot.urdf", UR5, {"elbow_joint": 3.0}),
        ("so101.urdf", {"gripper": 0.6}, {"elbow_flex": 1.68}),
    ],
)
def test_real_arms_pass_a_sound_clip_and_fail_when_folded(filename, middle, fold):
    robot = load_urdf(example_urdf(filename))
    report = rehearse(waving(robot, middle, 0.5), robot)
    assert report.ok, report.lines()
    assert not any("mesh" in text for text in report.unchecked)
    assert spans(rehearse(clip(**fold), robot), "collision")


def standing(robot, foot, sole, **joints):
    """The root at the height that keeps this foot's origin `sole` above the floor, and in place."""
    feet = link_poses(robot, robot.poses(clip(**joints))).positions[:, robot.link_index(foot)]
    return clip((-feet[:, 0], 0, sole - feet[:, 2]), **joints)


def test_a_go2_does_press_ups_on_its_legs():
    robot, bend = load_urdf(example_urdf("go2.urdf")), 0.6 + 0.5 * swell(61)
    legs = {
        f"{leg}_{part}_joint": factor * bend
        for leg in ("FL", "FR", "RL", "RR")
        for part, factor in (("thigh", 1), ("calf", -2))
    }
    report = rehearse(standing(robot, "FL_foot", 0.022, **legs), robot)
    assert report.ok, report.lines()
    calves = report.torques[30, [robot.joint_names.index(name) for name in legs if "calf" in name]]
    weight = 9.81 * sum(link.inertial.mass for link in robot.links.values() if link.inertial)
    assert calves.sum() == pytest.approx(weight * 0.213 * np.sin(1.1), rel=0.2)


def test_a_g1_that_walks_without_shifting_its_weight_falls():
    robot, phase = load_urdf(example_urdf("g1_29dof_rev_1_0.urdf")), np.arange(91) / 30 * 4
    joints = {}
    for side, swing in (("left", phase), ("right", phase + np.pi)):
        hip, knee = -0.3 - 0.25 * np.sin(swing), 0.5 + 0.5 * np.maximum(np.cos(swing), 0) ** 2
        hip -= (knee - 0.5) / 2
        joints |= {f"{side}_hip_pitch_joint": hip, f"{side}_knee_joint": knee}
        joints |= {f"{side}_ankle_pitch_joint": -hip - knee}
    report = rehearse(clip((phase / 10, 0, 0.765 + 0.01 * np.cos(2 * phase)), **joints), robot)
    assert report.violations[0].kind == "balance"


def test_a_g1_squats_soundly_and_is_caught_with_a_hand_in_its_chest():
    robot, bend = load_urdf(example_urdf("g1_29dof_rev_1_0.urdf")), 0.1 + 0.7 * swell(91)
    assert len(find_groups(robot)) == 7
    joints = {
        f"{side}_{part}_joint": factor * bend
        for side in ("left", "right")
        for part, factor in (("hip_pitch", -1), ("knee", 2), ("ankle_pitch", -1))
    }
    joints |= {"left_shoulder_roll_joint": 0.3 + bend, "right_shoulder_pitch_joint": -bend}
    sound = standing(robot, "left_ankle_roll_link", 0.035, **joints)
    report = rehearse(sound, robot, orientation_servo=True)
    assert report.ok, report.lines()
    assert 25 < np.abs(report.torques[:, robot.joint_names.index("left_knee_joint")]).max() < 50
    turn = -1.5 * swell(91)
    hits = spans(rehearse(clip(left_shoulder_yaw_joint=turn), robot), "collision")
    first, last = hits["torso_link", "left_wrist_yaw_link"]
    assert turn[first - 1] == pytest.approx(-1.1, abs=0.15)
    assert first + last == 92

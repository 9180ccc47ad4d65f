"""Torques, tracking and the floor, against calculations on paper."""

import json
from dataclasses import replace

import numpy as np
import pytest
from physics_robots import (
    G,
    biped,
    clip,
    joint,
    link,
    robot_of,
    span,
    spans,
    squat,
    swell,
    two_link_arm,
)
from scipy.spatial.transform import Rotation

pytest.importorskip("mujoco", "3.15")

from pose2robo_ros import InputError, Motion, load_motion, load_urdf
from pose2robo_ros.analysis.sim.model import ModelBuilder, mujoco
from pose2robo_ros.analysis.sim.physics import PhysicsRobot
from pose2robo_ros.analysis.sim.rehearsal.rehearse import rehearse
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf
from pose2robo_ros.model.robot.dynamics import gravity_torques
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.limits import robot_limits

ARM = parse_urdf(two_link_arm())


def every_kind_of_joint():
    mimic = '<mimic joint="lift" multiplier="-2" offset="0.1"/>'
    return robot_of(
        link("world"),
        link("cart", 3, "0.1 0 0", inertia=0.1),
        link("frame"),
        link("ball", 1, "0.1 0.2 0", inertia=0.01),
        link("drone", 0.5, "0 0.1 0", inertia=0.01),
        link("mast", 1),
        link("flap", 0.2, "0.2 0 0"),
        joint("floor", "world", "cart", "0 0.6 0.8", "1 0 0", "planar"),
        joint("spin", "cart", "frame", "1 1 0", "0 0 0.3", "continuous"),
        joint("socket", "frame", "ball", at="0 0.2 0", kind="spherical"),
        joint("loose", "cart", "drone", at="0 0.5 0", kind="floating"),
        joint("lift", "cart", "mast", "0 0 1", kind="prismatic"),
        joint("follower", "mast", "flap", at="0 0 0.2", more=mimic),
    )


def test_static_torques_match_the_levers():
    report = rehearse(clip(shoulder=[0.7] * 3, elbow=0.5), ARM)
    elbow = 1 * G * 0.4 * np.sin(1.2)
    shoulder = (2 * 0.2 + 1 * 0.4) * G * np.sin(0.7) + elbow
    assert report.torques == pytest.approx(np.tile((shoulder, elbow), (3, 1)), abs=1e-6)
    assert report.ok


def test_moving_torques_count_inertia_damping_and_friction():
    losses = '<dynamics damping="0.3" friction="0.2"/>'
    robot = robot_of(
        link("base"), link("rod", 2, "0.5 0 0"), joint("pan", "base", "rod", "0 0 1", more=losses)
    )
    times = np.arange(30) / 30
    report = rehearse(clip(pan=0.5 * times + 2 * times**2), robot)
    assert report.torques[:, 0] == pytest.approx(0.5 * 4 + 0.3 * (0.5 + 4 * times) + 0.2, abs=1e-4)


def test_an_overloaded_joint_is_caught_at_its_frames_and_sags_there():
    angles = 1.5 * swell()
    report = rehearse(clip(shoulder=angles), parse_urdf(two_link_arm(elbow=3)))
    turning = np.gradient(np.gradient(angles)) * 30**2
    first, last = span(0.4 * G * np.sin(angles) + 0.4 * 0.8 * turning > 3)
    assert spans(report, "torque") == {"elbow": (first, last)}
    sags = spans(report, "tracking")
    assert list(sags) == ["elbow"]
    assert first < sags["elbow"][0] < first + 15
    assert rehearse(clip(shoulder=angles), parse_urdf(two_link_arm(elbow=3.8))).ok


def test_a_joint_sent_past_its_end_stop_falls_behind():
    angles = 3.5 * swell()
    assert spans(rehearse(clip(shoulder=angles), ARM), "tracking") == {
        "shoulder": pytest.approx(span(angles > 3.05), abs=1)
    }


def test_a_clip_that_starts_and_ends_in_motion_is_no_fault():
    robot = robot_of(
        link("base"), link("rod", 9, "0.5 0 0"), joint("pan", "base", "rod", "0 0 1", effort=0.1)
    )
    report = rehearse(clip(pan=np.linspace(-2.5, 2.5, 31)), robot)
    assert report.ok
    assert report.errors.max() < 1e-3


@pytest.mark.parametrize("fps", [5, 30, 1000])
def test_the_frame_rate_and_six_decimals_do_not_change_the_torque(fps):
    angles = np.round(np.sin(np.arange(6 * fps + 1) / fps), 6)
    peak = np.abs(rehearse(clip(fps=fps, shoulder=angles), ARM).torques[:, 0]).max()
    assert peak == pytest.approx(1.2 * G * np.sin(1) - 0.72, rel=0.01)


def test_the_model_puts_every_kind_of_joint_where_our_kinematics_does():
    robot, random = every_kind_of_joint(), np.random.default_rng(0)
    built = ModelBuilder(robot, free_root=True).compile()
    pose = random.normal(size=len(robot.joint_names))
    root = np.array([1, 2, 3, *Rotation.from_rotvec((1, 2, 0)).as_quat()])
    built.data.qpos = built.qpos(pose, root)
    mujoco.mj_kinematics(built.model, built.data)
    ours, ids = link_poses(robot, pose, root[None]), list(built.body_ids.values())
    assert built.data.xpos[ids] == pytest.approx(ours.positions[0])
    assert built.data.xmat[ids].reshape(-1, 3, 3) == pytest.approx(ours.rotations[0])


@pytest.mark.parametrize("orientation_servo", [False, True])
def test_every_kind_of_joint_is_rehearsed(orientation_servo):
    robot = every_kind_of_joint()
    poses = 0.4 * swell(61)[:, None] * np.ones(len(robot.joint_names))
    motion = Motion(robot.joint_names, np.arange(61) / 30, poses)
    assert rehearse(motion, robot, orientation_servo=orientation_servo).ok
    held = rehearse(Motion(robot.joint_names, [0], poses[30:31]), robot).torques[0]
    assert held == pytest.approx(gravity_torques(robot, poses[30]), abs=1e-6)
    upright = rehearse(clip(lift=0.4), robot).torques[0, robot.joint_names.index("lift")]
    flap = 0.2 * G * 0.2 * np.cos(-2 * 0.4 + 0.1)
    assert upright == pytest.approx(1.2 * G + 2 * flap)


def test_what_the_urdf_lacks_is_reported():
    impossible = link("b", 1).replace('izz="1e-06"', 'izz="1"')
    robot = robot_of(
        link("base"),
        link("a", shape='<mesh filename="package://gone/a.stl"/>'),
        impossible,
        joint("bare", "base", "a"),
        joint("strong", "base", "b", effort=0),
    )
    report = rehearse(clip(bare=swell(), strong=swell()), robot)
    said = "\n".join(report.lines())
    assert report.ok
    for words in ('of "bare": no link', 'of "a": missing inertias', 'inertias of "b"', "a.stl"):
        assert words in said
    assert 'torque of "strong": no effort limit' in said
    assert json.loads(json.dumps(report.to_json(), allow_nan=False))["ok"]


def test_knees_carry_the_weight_in_a_squat():
    report = rehearse(squat(np.full(3, 0.8)), parse_urdf(biped()))
    knee = -10 * G * 0.4 * np.sin(0.8)
    assert report.torques[1] == pytest.approx((0, 0, knee, 0, 0) * 2, abs=0.05)
    assert report.ok
    hung = rehearse(squat(np.full(3, 0.8)), parse_urdf(biped()), floor=None)
    assert np.abs(hung.torques).max() < 1e-3


def test_weak_knees_fail_at_the_bottom_of_a_squat():
    bend = 0.2 + swell()
    rising = np.gradient(np.gradient(0.8 * np.cos(bend))) * 30**2
    frames = span(10 * (G + rising) * 0.4 * np.sin(bend) > 30)
    report = rehearse(squat(bend), parse_urdf(biped(knee=30)))
    assert spans(report, "torque") == {"left_knee": frames, "right_knee": frames}
    assert "left_knee" in spans(report, "tracking")


def test_feet_that_sink_or_float_are_caught_and_a_jump_is_not():
    robot, lift = parse_urdf(biped(knee=2000)), 0.1 * swell()
    frames = span(lift > 0.02)
    sunk = rehearse(squat(0.3, -lift), robot)
    assert spans(sunk, "sink") == {("left_foot",): frames, ("right_foot",): frames}
    assert sunk.violations[-1].value == pytest.approx(0.1)
    assert list(spans(rehearse(squat(0.3, lift), robot), "float").values()) == [frames]
    assert rehearse(squat(0.3, -0.5), robot, floor=-0.5).ok
    times = np.arange(60) / 30 - 1
    assert rehearse(squat(0.3, np.maximum(0.4 - G * times**2 / 2, 0)), robot).ok


def test_feet_with_no_shapes_are_reported_as_not_checked():
    feet = '<mesh filename="package://gone/foot.stl"/>'
    robot = parse_urdf(biped().replace('<box size="0.2 0.1 0.02"/>', feet))
    report = rehearse(squat(np.full(3, 0.3), -0.1), robot)
    assert any(line.startswith("balance and the floor") for line in report.unchecked)


def test_a_floating_joint_in_the_urdf_stands_as_a_root_does():
    free = link("world") + joint("base", "world", "pelvis", kind="floating", effort=0)
    robot = parse_urdf(biped().replace("</robot>", free + "</robot>"))
    motion = squat(np.full(3, 0.8))
    heights = np.hstack([motion.positions, motion.root[:, 2:3]])
    report = rehearse(Motion((*motion.joint_names, "base/z"), motion.times, heights), robot)
    assert report.torques[1, 2] == pytest.approx(-10 * G * 0.4 * np.sin(0.8), abs=0.05)
    assert report.ok


def test_an_arm_with_a_moving_root_has_no_feet_and_feels_its_root():
    times = np.arange(30) / 30
    carried = clip((0, 0, 1 + 2 * times**2), shoulder=np.pi / 2)
    report = rehearse(carried, ARM)
    assert report.ok
    assert report.torques[:, 0] == pytest.approx(np.full(30, 1.2 * (G + 4)))
    spun = Rotation.from_rotvec(3 * times[:, None] * (0, 0, 1)) * Rotation.from_rotvec((0, -0.5, 0))
    whirled = replace(clip(shoulder=0 * times), root=np.c_[np.zeros((30, 3)), spun.as_quat()])
    outward = 9 * 0.8 * np.sin(0.5) * 0.4 * np.cos(0.5)
    elbow = outward - 0.4 * G * np.sin(0.5)
    assert rehearse(whirled, ARM).torques[:, 1] == pytest.approx(np.full(30, elbow), abs=1e-3)


def test_a_wild_clip_fails_quietly(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    report = rehearse(clip(shoulder=[0, 1e12, -1e12, 0]), ARM)
    assert "shoulder" in spans(report, "torque")
    json.dumps(report.to_json(), allow_nan=False)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="times are in seconds"):
        rehearse(clip(fps=1e-6, shoulder=[0, 1]), ARM)


@pytest.mark.parametrize("name", ["arm", "humanoid"])
def test_the_demo_clips_pass(cli, name):
    outcome = cli("rehearse", demo_clip(name), "--urdf", demo_urdf(name), "--json")
    assert outcome.status == 0
    assert json.loads(outcome.out)["unchecked"] == []


def test_the_orientation_servo_drives_the_demo_humanoids_groups():
    robot = load_urdf(demo_urdf("humanoid"))
    motion = load_motion(demo_clip("humanoid"), robot)
    report = rehearse(motion, robot, orientation_servo=True)
    assert report.ok
    assert '"left_hip", "right_hip"' in report.notes[-1]
    assert '"neck"' in report.notes[-1]
    limits = robot_limits(robot)
    weak = np.where(np.array(limits.joint_names) == "left_shoulder_roll", 0.1, limits.effort)
    report = rehearse(motion, robot, replace(limits, effort=weak), orientation_servo=True)
    assert set(spans(report, "torque")) == {"left_shoulder_roll"}
    assert {"left_shoulder_pitch", "left_shoulder_yaw"} < set(spans(report, "tracking"))


def test_the_command_fails_with_json_and_a_plot(cli, tmp_path):
    pytest.importorskip("matplotlib")
    urdf, csv, plot = tmp_path / "arm.urdf", tmp_path / "clip.csv", tmp_path / "plot.svg"
    urdf.write_text(two_link_arm(shoulder=10))
    rows = (f"{101 + row},{angle:.6f}\n" for row, angle in enumerate(1.5 * swell()))
    csv.write_text("frame,shoulder\n" + "".join(rows))
    outcome = cli("rehearse", csv, "--urdf", urdf, "--fps", 30, "--json", "--plot", plot)
    worst = json.loads(outcome.out)["violations"][0]
    assert outcome.status == 1
    assert (worst["joint"], worst["kind"], worst["limit"]) == ("shoulder", "torque", 10)
    assert worst["first_frame"] < worst["frame"] < worst["last_frame"]
    assert worst["first_frame"] + worst["last_frame"] == 2 * 191
    assert "torque: shoulder" in plot.read_text()
    assert 'torque: "shoulder" needs 11.' in cli("rehearse", csv, "--urdf", urdf, "--fps", 30).out
    other = cli("rehearse", csv, "--urdf", urdf, "--fps", 30, "--plot", tmp_path / "plot.doc")
    assert "end it in .png" in other.err


def test_the_physics_stand_in_holds_sags_and_takes_torques():
    def settled(robot, torque=None):
        body = PhysicsRobot(robot, robot_limits(robot), (1.0, 0.0))
        if torque is not None:
            body.set_efforts(["elbow"], [torque])
        for _ in range(1500):
            body.advance(0.013, (1.0, 0.0), (0.0, 0.0))
        return body

    strong = settled(ARM)
    assert strong.positions == pytest.approx((1, 0), abs=0.003)
    assert strong.efforts == pytest.approx(np.array([1.2, 0.4]) * G * np.sin(1), rel=0.01)
    damped = two_link_arm(elbow=2).replace("<axis", '<dynamics damping="0.5"/><axis')
    for torque, felt in ((None, 2), (1.0, 1), (-50.0, -2)):
        body = settled(parse_urdf(damped), torque)
        assert body.efforts[1] == pytest.approx(felt)
        assert body.positions.sum() == pytest.approx(np.arcsin(felt / (0.4 * G)), abs=1e-3)

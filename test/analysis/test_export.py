"""Each export is opened by a reader that shares no code with its writer."""

import os
from itertools import pairwise

import numpy as np
import pytest
import yaml
from mujoco_oracle import mujoco_model
from physics_robots import joint, link, swell, two_link_arm, urdf_of
from reference import example_urdf, reference_path, robot_path
from reference import read_table as plain_table
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation
from small_robots import JOINTS, URDF, positions_at, root_at, small_motion, velocities_at

from pose2robo_ros import Motion, export_motion, load_limits, load_motion, load_urdf
from pose2robo_ros.analysis.export import sampled
from pose2robo_ros.formats.base.name_list import read_name_list
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.resources import demo_clip, demo_urdf
from pose2robo_ros.model.robot.orders import body_order, joint_order

BODY_KEYS = ("body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")


@pytest.fixture
def export(cli, tmp_path):
    def export(kind, *options, motion=None, urdf=URDF, name="out", status=0):
        (tmp_path / "robot.urdf").write_text(urdf, encoding="utf-8")
        write_csv(small_motion(root=True) if motion is None else motion, tmp_path / "clip.csv")
        files = (tmp_path / "clip.csv", "--urdf", tmp_path / "robot.urdf", "-o", tmp_path / name)
        if kind == "amp" and status == 0:
            options = ("--quaternion-order", "wxyz", *options)
        export.outcome = cli("export", *files, "--format", kind, *options)
        assert export.outcome.status == status, export.outcome.err
        return tmp_path / name

    return export


def assert_bodies_agree_with_mujoco(urdf, joints, bodies, arrays, at_centre=False):
    """MuJoCo is given the base's state and the joints', and must find every body's."""
    mujoco, model, data = mujoco_model(urdf)
    angles, speeds, positions, quats, linear, angular = (each.astype(float) for each in arrays)
    kind, found = mujoco.mjtObj.mjOBJ_BODY if at_centre else mujoco.mjtObj.mjOBJ_XBODY, np.zeros(6)
    for frame in range(0, len(angles), 7):
        turn = Rotation.from_quat(np.roll(quats[frame, 0], -1))
        lever = turn.apply(model.body_ipos[1].copy()) * at_centre
        data.qpos[:7] = [*positions[frame, 0], *quats[frame, 0]]
        data.qvel[:3] = linear[frame, 0] - np.cross(angular[frame, 0], lever)
        data.qvel[3:6] = turn.inv().apply(angular[frame, 0])
        for column, name in enumerate(joints):
            data.joint(name).qpos, data.joint(name).qvel = (
                angles[frame, column],
                speeds[frame, column],
            )
        for step in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            step(model, data)
        for row, name in enumerate(bodies):
            body, quat = data.body(name), quats[frame, row]
            assert positions[frame, row] == pytest.approx(body.xpos, abs=2e-6)
            assert quat * np.sign(quat @ body.xquat) == pytest.approx(body.xquat, abs=2e-6)
            mujoco.mj_objectVelocity(model, data, kind, body.id, found, 0)
            assert [*angular[frame, row], *linear[frame, row]] == pytest.approx(found, abs=2e-5)


@pytest.mark.parametrize(
    ("kind", "options", "at_centre"),
    [
        ("mjlab", [], False),
        ("mjlab", ["--com-velocity"], True),
        ("beyondmimic", [], True),
        ("beyondmimic", ["--no-com-velocity"], False),
    ],
)
def test_tracking_files_agree_with_mujoco(export, kind, options, at_centre):
    data = np.load(export(kind, *options))
    arrays = [data[key] for key in ("joint_pos", "joint_vel", *BODY_KEYS)]
    names = data["joint_names"].tolist(), data["body_names"].tolist()
    assert_bodies_agree_with_mujoco(URDF, *names, arrays, at_centre)
    assert data["fps"].tolist() == [50]
    assert ", ".join(names[0]) in export.outcome.out


def test_amp_has_velocities_of_centres_of_mass_and_either_quaternion_order(export):
    data = dict(np.load(export("amp")))
    keys = ("dof_positions", "dof_velocities", "body_positions", "body_rotations")
    arrays = [data[key] for key in (*keys, "body_linear_velocities", "body_angular_velocities")]
    assert_bodies_agree_with_mujoco(URDF, data["dof_names"], data["body_names"], arrays, True)
    assert "quaternions are wxyz" in export.outcome.out
    for_lab_3 = np.load(export("amp", "--quaternion-order", "xyzw"))["body_rotations"]
    assert for_lab_3.dtype == np.float32
    assert np.array_equal(for_lab_3, np.roll(data["body_rotations"], -1, axis=2))


def test_a_humanoid_for_mjlab_is_in_mujocos_order(cli, tmp_path):
    urdf, clip = robot_path("g1"), reference_path("cases", "truth", "g1_links", "expected.csv")
    options = ("--urdf", urdf, "--format", "mjlab", "--rate", 30, "-o", tmp_path / "out.npz")
    assert cli("export", clip, "--fps", 30, *options).status == 0
    data, model = np.load(tmp_path / "out.npz"), mujoco_model(urdf.read_text())[1]
    joints = [model.joint(at).name for at in range(1, model.njnt)]
    bodies = [model.body(at).name for at in range(1, model.nbody)]
    assert data["body_pos_w"].shape[1] == len(bodies) == 30
    arrays = [data[key] for key in ("joint_pos", "joint_vel", *BODY_KEYS)]
    assert_bodies_agree_with_mujoco(urdf.read_text(), joints, bodies, arrays)
    header, values = plain_table(clip)
    assert np.abs(data["joint_pos"] - values[:, [header.index(n) for n in joints]]).max() < 1e-6
    assert np.abs(data["body_pos_w"][:, 0] - values[:, 1:4]).max() < 1e-6


def test_breadth_first_is_the_order_that_isaac_lab_prints():
    anymal = load_urdf(example_urdf("anymal.urdf"))
    assert joint_order(anymal, "breadth-first") == tuple(
        f"{leg}_{joint}" for joint in ("HAA", "HFE", "KFE") for leg in ("LF", "LH", "RF", "RH")
    )
    g1 = load_urdf(example_urdf("g1_29dof_rev_1_0.urdf"))
    expected = """left_hip_pitch right_hip_pitch waist_yaw left_hip_roll right_hip_roll waist_roll
        left_hip_yaw right_hip_yaw waist_pitch left_knee right_knee left_shoulder_pitch
        right_shoulder_pitch left_ankle_pitch right_ankle_pitch left_shoulder_roll"""
    assert joint_order(g1, "breadth-first")[:16] == tuple(f"{n}_joint" for n in expected.split())
    assert body_order(g1, "breadth-first")[9] == "torso_link"


@pytest.mark.parametrize("rate", [7, 29.97, 200])
def test_any_rate_gives_the_true_positions_and_velocities(export, rate, monkeypatch):
    monkeypatch.setattr(sampled.Sampled.blocks, "__defaults__", (16,))
    data = np.load(
        export("amp", "--rate", rate, "--no-com-velocity", "--joint-order", ",".join(JOINTS))
    )
    times = np.arange(int(3 * rate) + 1) / rate
    assert data["fps"].shape == ()
    assert data["fps"] == rate
    assert np.abs(data["dof_positions"] - positions_at(times)).max() < 1e-5
    assert np.abs(data["dof_velocities"] - velocities_at(times)).max() < 2e-3
    assert np.abs(data["body_positions"][:, 0] - root_at(times)[:, :3]).max() < 1e-5
    quats = data["body_rotations"]
    turns = Rotation.from_quat(np.roll(quats[:, 0], -1, axis=1))
    assert (turns * Rotation.from_quat(root_at(times)[:, 3:]).inv()).magnitude().max() < 1e-5
    assert (quats[1:] * quats[:-1]).sum(axis=-1).min() > 0
    assert np.abs(data["body_linear_velocities"][:, 0, 1] - np.cos(times)).max() < 1e-3
    assert np.abs(data["body_angular_velocities"][:, 0, 2] - 2.5).max() < 1e-3


def test_amp_keeps_the_clips_rate_and_takes_any_link(export, tmp_path):
    (tmp_path / "bodies.txt").write_text("Body names: ['hand', 'base']\n")
    data = np.load(export("amp", "--body-order", tmp_path / "bodies.txt"))
    assert data["fps"] == 30
    assert data["body_names"].tolist() == ["hand", "base"]
    assert data["dof_names"].tolist() == ["shoulder", "wheel", "elbow", "grip", "grip_mirror"]
    assert data["dof_positions"][:, 4] == pytest.approx(
        0.005 - data["dof_positions"][:, 3], abs=1e-7
    )
    assert np.abs(data["body_positions"][:, 1] - small_motion(root=True).root[:, :3]).max() < 1e-6


@pytest.mark.parametrize(
    "text",
    ["a,b c", " a , b c\n", "[a, b c]", '["a", "b c"]', "# order\r\n- a # first\r\n- b c\r\n"],
)
def test_name_lists(text):
    assert read_name_list(text) == ["a", "b c"]


FLOATING = URDF.replace(
    "</robot>",
    '<link name="world"/><joint name="free" type="floating"><origin xyz="0 0 1" rpy="0 0 1"/>'
    '<parent link="world"/><child link="base"/></joint></robot>',
)


@pytest.mark.parametrize("urdf", [URDF, FLOATING], ids=["plain", "floating joint"])
def test_a_unitree_clip_has_no_header_and_reads_back(export, tmp_path, urdf):
    path, motion = export("unitree", urdf=urdf, name="out.csv"), small_motion(root=True)
    rows = np.loadtxt(path, delimiter=",")
    assert np.abs(rows[:, 7:] - motion.positions).max() < 2e-6
    lift = Rotation.from_quat(motion.root[:, 3:].copy()).apply([0, 0, urdf is FLOATING])
    assert np.abs(rows[:, :3] - lift - motion.root[:, :3]).max() < 1e-5
    back = load_motion(path, load_urdf(tmp_path / "robot.urdf"))
    assert back.joint_names == JOINTS
    assert np.abs(np.abs(back.root) - np.abs(motion.root)).max() < 1e-5


def test_a_unitree_clip_reads_back_at_any_rate_and_in_any_order(export, tmp_path):
    path = export(
        "unitree", "--rate", 60, "--joint-order", "grip,wheel,elbow,shoulder", name="a.csv"
    )
    back = load_motion(path, load_urdf(tmp_path / "robot.urdf"))
    assert back.duration == pytest.approx(3)
    assert back.select(JOINTS).positions[::2] == pytest.approx(small_motion().positions, abs=2e-6)


def test_links_that_isaac_may_keep_need_a_body_order(export):
    urdf = URDF.replace('type="fixed"', 'type="fixed" dont_collapse="true"')
    export("beyondmimic", urdf=urdf, status=2)
    assert "--body-order breadth-first" in export.outcome.err
    path = export("beyondmimic", "--body-order", "base,hand", urdf=urdf)
    assert np.load(path)["body_names"].tolist() == ["base", "hand"]


def test_a_wrapped_wheel_is_not_spun_back(export):
    motion = small_motion()
    wrapped = (motion.positions + np.pi) % (2 * np.pi) - np.pi
    data = np.load(export("amp", "--rate", 100, motion=Motion(JOINTS, motion.times, wrapped)))
    assert np.abs(data["dof_velocities"]).max() < 3.7


@pytest.mark.parametrize("kind", ["unitree", "mjlab", "amp", "play_motion2"])
def test_one_frame_of_one_joint(export, kind):
    path = export(kind, motion=Motion(["shoulder"], [0.0], [[0.5]]))
    assert "1 frames" in export.outcome.out
    assert path.stat().st_size
    for words in ('lacks "', "no root pose"):
        assert (words in export.outcome.err) == (kind != "play_motion2")


def as_play_motion2_runs_it(path):
    """The file's times and poses, and the controller's curve with a stop at each pose."""
    motion = yaml.safe_load(path.read_text())["/**"]["ros__parameters"]["motions"]["clip"]
    times = np.array(motion["times_from_start"])
    poses = np.reshape(motion["positions"], (len(times), -1))
    controls = np.array([poses[:-1]] * 3 + [poses[1:]] * 3)
    return times, poses, BPoly(controls, times)


@pytest.mark.parametrize("options", [(), ("--rate", 100), ("--limit-scale", 0.9)])
def test_play_motion2_stays_by_the_path_and_keeps_the_limits_while_it_stops(export, options):
    urdf = demo_urdf("arm")
    robot = load_urdf(urdf)
    clip = load_motion(demo_clip("arm"), robot)
    clip = Motion(clip.joint_names, clip.times * 1.1, clip.positions)
    path = export("play_motion2", *options, motion=clip, urdf=urdf.read_text())
    times, poses, curve = as_play_motion2_runs_it(path)
    limits = load_limits(robot, scale=0.9 if 0.9 in options else 1).select(clip.joint_names)
    fine = np.arange(times[0], times[-1], 0.002)
    for order in (1, 2):
        assert (np.abs(curve(fine, order)) <= limits.rate(order)).all()
    assert poses[[0, -1]] == pytest.approx(clip.positions[[0, -1]], abs=1e-3)
    run = curve(fine)
    assert max(np.abs(run - pose).max(axis=1).min() for pose in clip.positions) < 0.025
    assert clip.duration <= times[-1] - times[0] < 2 * clip.duration
    assert f"became {times[-1] - times[0]:.3f} s" in export.outcome.out


def test_play_motion2_keeps_the_timing_of_poses_and_holds_and_a_reversal(export):
    keys = [0.0, 0.8, 0.8, 0.4, 1.2]
    part = np.arange(30) / 30
    eases = [a + (b - a) * part**2 * (3 - 2 * part) for a, b in pairwise(keys)]
    motion = Motion(["shoulder"], np.arange(121) / 30, np.r_[(*eases, keys[-1:])][:, None])
    times, poses, _ = as_play_motion2_runs_it(export("play_motion2", motion=motion))
    assert poses[:, 0] == pytest.approx(keys, abs=1e-3)
    assert np.diff(times) == pytest.approx(1, abs=1e-5)


def test_play_motion2_keeps_the_effort_limits(export):
    urdf = two_link_arm(shoulder=9)
    motion = Motion(["shoulder"], np.arange(73) / 30, 0.6 * swell(73)[:, None])
    times, _, curve = as_play_motion2_runs_it(export("play_motion2", motion=motion, urdf=urdf))
    fine = np.arange(times[0], times[-1], 0.002)
    torque = 0.72 * curve(fine, 2) + 1.2 * 9.81 * np.sin(curve(fine))
    assert np.abs(torque).max() <= 9


def test_play_motion2_does_not_begin_in_a_collision(export, tmp_path):
    box = '<box size="0.1 0.1 0.1"/>'
    slide = joint("x", "base", "tool", "1 0 0", kind="prismatic")
    urdf = urdf_of(link("base"), link("tool", shape=box), slide)
    (tmp_path / "cell.urdf").write_text(urdf_of(link("wall", shape=box, at="0.5 0 0")))
    away = Motion(["x"], [0, 5], [[0.45], [0]])
    export("play_motion2", "--obstacles", tmp_path / "cell.urdf", motion=away, urdf=urdf, status=1)
    assert '"tool" hits "wall"' in export.outcome.err


def test_play_motion2_is_refused_whatever_a_robot_is_refused(export):
    cart = Motion(
        ["shoulder"], [0, 9], [[0], [0.1]], [[0, 0, 0, 0, 0, 0, 1], [5, 0, 0, 0, 0, 0, 1]]
    )
    export("play_motion2", motion=cart, urdf=two_link_arm(), status=1)
    assert "--ignore-root" in export.outcome.err
    export("play_motion2", "--ignore-root", motion=cart, urdf=two_link_arm())
    mesh = '<collision><geometry><mesh filename="lost.stl"/></geometry></collision></link>'
    urdf = two_link_arm().replace("</link>", mesh)
    export("play_motion2", "--ignore-root", motion=cart, urdf=urdf, status=1)
    assert "--skip collisions" in export.outcome.err


@pytest.mark.parametrize("node_name", ["play_motion2_mgr", "play_motion2"])
def test_ros_reads_play_motion2_with_the_types_that_it_demands(export, node_name):
    rclpy = pytest.importorskip("rclpy")
    odd = {"shoulder": "on", "elbow": "1"}
    urdf = URDF.replace('"shoulder"', '"on"').replace('"elbow"', '"1"')
    motion = Motion(list(odd.values()), [0, 2], [[0, -1], [1, -2]])
    path, context = (
        export("play_motion2", "--name", "hi", motion=motion, urdf=urdf),
        rclpy.Context(),
    )
    rclpy.init(args=["--ros-args", "--params-file", str(path)], context=context)
    try:
        declare = {"automatically_declare_parameters_from_overrides": True}
        node = rclpy.create_node(node_name, context=context, **declare)
        found = node.get_parameters_by_prefix("motions.hi")
        node.destroy_node()
    finally:
        context.shutdown()
    assert list(found["joints"].value) == ["on", "1"]
    for key in ("positions", "times_from_start"):
        assert found[key].type_ == rclpy.Parameter.Type.DOUBLE_ARRAY
    assert len(found["positions"].value) == 2 * len(found["times_from_start"].value)


def test_a_broken_limit_stops_play_motion2_and_warns_elsewhere(export, tmp_path):
    (tmp_path / "out").write_text("before")
    hurried = Motion(JOINTS, small_motion().times / 10, small_motion().positions)
    assert export("play_motion2", motion=hurried, status=1).read_text() == "before"
    export("mjlab", motion=hurried, name="hurried.npz")
    assert "breaks the limits" in export.outcome.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mjlab", "--joint-order", "shoulder,elbwo"], 'did you mean "elbow"'),
        (["mjlab", "--joint-order", "breadth_first"], 'did you mean "breadth-first"'),
        (["mjlab", "--joint-order", "elbow,elbow"], '"elbow" twice'),
        (["mjlab", "--body-order", ","], "must be one of"),
        (["unitree", "--body-order", "urdf"], "has no bodies"),
        (["bag", "--quaternion-order", "xyzw"], "leave out --quaternion-order"),
        (["amp", "--rate", "50"], "--quaternion-order wxyz for Isaac Lab 2"),
        (["mjlab", "--rate", "1e9"], "at most 100000 Hz"),
        (["play_motion2", "--name", "a.b"], "use letters"),
        (["bvh"], "invalid choice"),
    ],
)
def test_bad_options_write_nothing(export, tmp_path, words, message):
    export(*words, status=2)
    assert message in export.outcome.err
    assert sorted(os.listdir(tmp_path)) == ["clip.csv", "robot.urdf"]


def test_an_export_that_would_fill_memory_is_refused(export):
    export("mjlab", motion=Motion(["elbow"], [0, 1e6], [[-1], [-2]]), status=2)
    assert "too many for one export" in export.outcome.err


def test_progress_ends_at_one(tmp_path):
    (tmp_path / "robot.urdf").write_text(URDF, encoding="utf-8")
    robot = load_urdf(tmp_path / "robot.urdf")
    parts = []
    export_motion(small_motion(root=True), robot, "mjlab", tmp_path / "a", progress=parts.append)
    assert max(parts) == parts[-1] == 1

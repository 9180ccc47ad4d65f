"""Closed linkages, from a rig, a path or a key file to the motors, and through the check."""

import json
import re
from dataclasses import astuple

import numpy as np
import pytest
from linked_robots import JAW_MJCF, JAW_URDF, Stewart, about, chain_rig, jaw_rig, jaw_truth
from reference import read_table
from rigs import joint_xml
from scipy.spatial.transform import Rotation

from pose2robo_ros import InputError, SafetyError, load_motion, load_urdf, solve_ik
from pose2robo_ros.analysis.export.sampled import Sampled
from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.control.drive.ownership import check_owners
from pose2robo_ros.control.drive.settings import Controller
from pose2robo_ros.control.live.poses import match_sender
from pose2robo_ros.control.live.settings import LiveSettings
from pose2robo_ros.formats.bones.dump_writer import write_dump
from pose2robo_ros.model.robot.effort import EffortLimits
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.limits import robot_limits

TRUTH = jaw_truth()
STEWART = Stewart()
PLAIN_JAW = re.sub(r".*closing_.*\n", "", JAW_URDF.read_text()).replace("passive_", "")
STATED_LOOP = """loops:
  - {link1: rod, xyz1: [0.055, 0, -0.002], link2: jaw, axis: [0, 1, 0]}
driven: [jaw_motor]
"""


@pytest.fixture(scope="module")
def jaw():
    return load_urdf(JAW_URDF)


@pytest.fixture(scope="module")
def neck(tmp_path_factory):
    pytest.importorskip("mujoco")
    path = tmp_path_factory.mktemp("stewart") / "neck.xml"
    path.write_text(STEWART.mjcf())
    return load_urdf(path)


def solved(robot, rig, frames):
    return solve_clip(rig, [frames], robot).motion


def horn_rig(angles):
    still = np.tile(np.eye(4), (len(angles), 1, 1))
    horn = ((0, 0, 0.14), about((0, 0, 0.14), (0, 1, 0), angles))
    return chain_rig({"base": ((0, 0, 0), still), "skull": ((0, 0, 0.1), still), "horn": horn})


def saved(path, text):
    path.write_text(text)
    return path


def csv_of(path, **columns):
    rows = np.column_stack([np.arange(len(next(iter(columns.values())))) / 10, *columns.values()])
    np.savetxt(path, rows, "%.7f", ",", header=",".join(["time", *columns]), comments="")
    return path


@pytest.mark.parametrize("description", [JAW_URDF, JAW_MJCF])
def test_a_jaw_gives_its_motor_and_no_passive_joint(description):
    if description is JAW_MJCF:
        pytest.importorskip("mujoco")
    robot = load_urdf(description)
    motion = solved(robot, *jaw_rig(TRUTH["passive_jaw"], TRUTH["neck"]))
    assert motion.joint_names == ("neck", "jaw_motor")
    np.testing.assert_allclose(motion.positions[:, 1], TRUTH["jaw_motor"], atol=1e-5)
    every_joint = np.transpose([TRUTH[name] for name in robot.axes])
    np.testing.assert_allclose(robot.axis_values(motion.positions), every_joint, atol=1e-5)


def test_a_rig_may_animate_the_motor_instead(jaw):
    motion = solved(jaw, *horn_rig(TRUTH["jaw_motor"]))
    np.testing.assert_allclose(motion.positions[:, 1], TRUTH["jaw_motor"], atol=1e-5)


def test_a_mapping_states_the_loop_of_a_plain_urdf(cli, tmp_path):
    rig, frames = jaw_rig(TRUTH["passive_jaw"], TRUTH["neck"])
    write_dump(rig, [frames], tmp_path / "jaw.jsonl")
    robot = ("--urdf", saved(tmp_path / "plain.urdf", PLAIN_JAW))
    stated = saved(tmp_path / "loop.yaml", STATED_LOOP)
    found = tmp_path / "found.yaml"
    assert cli("map", tmp_path / "jaw.jsonl", *robot, "--mapping", stated, "-o", found).status == 0
    assert "name: jaw_motor" not in found.read_text()
    assert cli("urdf", *robot, "--mapping", stated, "-o", tmp_path / "closed.urdf").status == 0
    ways = [(*robot, "--mapping", stated), (*robot, "--mapping", found)]
    for number, way in enumerate([*ways, ("--urdf", tmp_path / "closed.urdf")]):
        output = tmp_path / f"{number}.csv"
        assert cli("solve", tmp_path / "jaw.jsonl", *way, "-o", output).status == 0
        header, table = read_table(output)
        assert header[1:] == ["neck", "jaw_motor"]
        np.testing.assert_allclose(table[:, 2], TRUTH["jaw_motor"], atol=1e-5)


def test_a_loop_without_known_motors_is_refused(tmp_path):
    unnamed = saved(tmp_path / "jaw.urdf", JAW_URDF.read_text().replace("passive_", "free_"))
    with pytest.raises(InputError, match=r"which of its joints .* have motors"):
        load_urdf(unnamed)


def test_a_differential_gives_the_sum_and_the_difference(tmp_path):
    joints = joint_xml("pitch", "base", "cross", "revolute", (0, 0, 0.1), (0, 1, 0))
    joints += joint_xml("roll", "cross", "head", "revolute", (0, 0, 0), (1, 0, 0))
    urdf = saved(tmp_path / "r.urdf", f'<robot name="r"><link name="base"/>{joints}</robot>')
    stated = "differentials: [{joints: [pitch, roll], motors: [left, right]}]"
    mapping = saved(tmp_path / "mapping.yaml", stated)
    pitch, roll = np.linspace(0, 0.5, 9), 0.3 * np.sin(np.arange(9) / 3)
    head = about((0, 0, 0.1), (0, 1, 0), pitch) @ about((0, 0, 0.1), (1, 0, 0), roll)
    still = np.tile(np.eye(4), (9, 1, 1))
    rig, frames = chain_rig({"base": ((0, 0, 0), still), "head": ((0, 0, 0.1), head)})
    write_dump(rig, [frames], tmp_path / "head.jsonl")
    with pytest.raises(InputError, match="give this mapping to `load_urdf` too"):
        load_motion(tmp_path / "head.jsonl", load_urdf(urdf), mapping=mapping)
    motion = load_motion(tmp_path / "head.jsonl", load_urdf(urdf, mapping=mapping), mapping=mapping)
    assert motion.joint_names == ("left", "right")
    np.testing.assert_allclose(motion.positions.T, [pitch + roll, pitch - roll], atol=1e-5)


def test_a_pose_out_of_reach_is_refused_by_frame_and_link(jaw, neck):
    with pytest.raises(SafetyError, match=r'frame 3: .*cannot reach this pose of "jaw"'):
        solved(jaw, *jaw_rig([0.0, 0.3, 0.7]))
    head = STEWART.head_path(4)
    head[3, 2, 3] += 0.06
    with pytest.raises(SafetyError, match=r'frame 4: .*cannot reach this pose of "plate"'):
        solved(neck, *STEWART.rig(head))


@pytest.fixture
def toggling(tmp_path):
    """With the motor on the jaw's hinge, the horn is loose where it is in line with the rod."""
    text = JAW_URDF.read_text().replace("passive_jaw", "hinge").replace("jaw_motor", "passive_horn")
    return load_urdf(saved(tmp_path / "r.urdf", re.sub('upper="[^"]*"', 'upper="3"', text)))


def test_a_singular_pose_is_refused(toggling):
    to_hinge = np.array([0.06, -0.01])  # x and z, from the horn's pivot
    lever = np.array([-0.005, 0.03])
    in_line = 0.022 + np.hypot(0.055, 0.002)
    angles = np.linspace(0, 1.5, 1_500_001)
    ends = to_hinge[0] + 1j * to_hinge[1] + (lever[0] + 1j * lever[1]) * np.exp(-1j * angles)
    toggle = angles[np.argmax(np.abs(ends) > in_line) - 1]
    with pytest.raises(SafetyError, match=r"frame 3: .*singularity"):
        solved(toggling, *jaw_rig([0.0, 0.4, toggle]))


def test_a_step_over_a_singularity_onto_the_other_branch_is_refused(toggling):
    with pytest.raises(SafetyError, match=r"frame 3: .*beyond a singularity"):
        solved(toggling, *horn_rig([0.0, 0.8, 1.9]))


def test_check_finds_a_motor_position_at_which_the_loop_cannot_close(toggling, cli, tmp_path):
    path = csv_of(tmp_path / "far.csv", hinge=np.linspace(0, 1.2, 20))
    outcome = cli("check", path, "--urdf", toggling.path)
    assert (outcome.status, '"closing_jaw_2" is open by' in outcome.out) == (1, True)


def test_a_head_in_six_axes_gives_the_motors_of_the_closed_form(neck):
    head = STEWART.head_path()
    motion = solved(neck, *STEWART.rig(head))
    assert motion.joint_names == STEWART.MOTORS
    np.testing.assert_allclose(motion.positions, STEWART.motors(head), atol=1e-5)
    shown = link_poses(neck, motion.positions).matrices(neck.link_index("head"))
    np.testing.assert_allclose(shown, head, atol=1e-5)


def test_ik_moves_all_six_motors(neck):
    head = STEWART.head_path()
    path = np.hstack([head[:, :3, 3], Rotation.from_matrix(head[:, :3, :3]).as_quat()])
    motion = solve_ik(neck, np.arange(len(head)) / 30, {"head": path})
    np.testing.assert_allclose(motion.positions, STEWART.motors(head), atol=1e-5)
    path[5:, 2] += 0.06
    with pytest.raises(SafetyError, match=r'"head" is out of reach'):
        solve_ik(neck, np.arange(len(head)) / 30, {"head": path})


def test_key_files_take_passive_joints_and_output_links(jaw, neck, tmp_path):
    keys = f"tracks: {{passive_jaw: {{0: 0, 1: {TRUTH['passive_jaw'][-1]}}}}}"
    motion = load_motion(saved(tmp_path / "jaw.keys.yaml", keys), jaw)
    assert motion.joint_names == ("jaw_motor",)
    assert motion.positions[-1, 0] == pytest.approx(TRUTH["jaw_motor"][-1], abs=1e-5)
    keys = """links: {head: {0: {xyz: [0, 0, 0.1], rpy: [0, 0, 0]},
                             0.2: {xyz: [0, 0, 0.11], rpy: [0, 0, 0.2]}}}"""
    motion = load_motion(saved(tmp_path / "head.keys.yaml", keys), neck)
    last = about((0, 0, 0), (0, 0, 1), [0.2])
    last[0, 2, 3] = 0.11
    np.testing.assert_allclose(motion.positions[-1:], STEWART.motors(last), atol=1e-5)


def test_live_equals_the_file_and_holds_while_out_of_reach(neck):
    head = STEWART.head_path(12)
    wanted = STEWART.motors(head)
    head[5:8, 2, 3] += 0.06
    wanted[5:8] = wanted[4]
    rig, frames = STEWART.rig(head)
    heard = []
    source = match_sender(rig, frames[:1], neck, None, LiveSettings(), heard.append)
    poses = [source.solve(frames[row : row + 1]) for row in range(len(frames))]
    assert poses[0].joint_names == STEWART.MOTORS
    np.testing.assert_allclose([each.positions[0] for each in poses], wanted, atol=1e-5)
    assert sum("frame 6: its linkage cannot reach" in line for line in heard) == 1


def violations(cli, path, urdf=JAW_URDF):
    outcome = cli("check", path, "--urdf", urdf, "--json", "--skip", "assumed-limits")
    return outcome.status, [each["kind"] for each in json.loads(outcome.out)["violations"]]


def test_check_reports_a_loop_that_a_csv_leaves_open(cli, tmp_path):
    closed = {name: TRUTH[name] for name in ("jaw_motor", "passive_jaw", "passive_rod")}
    assert violations(cli, csv_of(tmp_path / "closed.csv", **closed)) == (0, [])
    stuck = csv_of(tmp_path / "open.csv", **closed | {"jaw_motor": 0 * TRUTH["jaw_motor"]})
    assert violations(cli, stuck) == (1, ["loop"])
    alone = csv_of(tmp_path / "jaw.csv", passive_jaw=TRUTH["passive_jaw"])
    assert violations(cli, alone) == (1, ["loop"])


def test_check_finds_a_motor_that_drives_the_jaw_into_its_stop(cli, tmp_path):
    path = csv_of(tmp_path / "far.csv", jaw_motor=np.linspace(0, -0.5, 20))
    assert violations(cli, path) == (1, ["position"])


def test_a_passive_range_may_be_rounded(cli, tmp_path):
    rounded = saved(tmp_path / "r.urdf", JAW_URDF.read_text().replace('"0.6"', '"0.4495"'))
    path = csv_of(tmp_path / "open.csv", jaw_motor=TRUTH["jaw_motor"])
    assert violations(cli, path, rounded) == (0, [])


def test_fit_slows_the_motors_and_writes_only_them(cli, tmp_path):
    path = csv_of(
        tmp_path / "fast.csv",
        **{name: TRUTH[name][[0, -1]] for name in ("jaw_motor", "passive_jaw")},
    )
    assert violations(cli, path)[0] == 1
    assert cli("fit", path, "--urdf", JAW_URDF, "-o", tmp_path / "slow.csv").status == 0
    assert "passive_jaw" not in read_table(tmp_path / "slow.csv")[0]
    assert violations(cli, tmp_path / "slow.csv") == (0, [])


def test_no_controller_is_given_a_passive_joint(jaw):
    with pytest.raises(InputError, match='owns "passive_jaw"'):
        check_owners(jaw, [Controller("head", ("neck", "passive_jaw"))])


def test_an_export_has_the_passive_joints_where_the_motor_puts_them(jaw):
    poses = np.column_stack([TRUTH["neck"], TRUTH["jaw_motor"]])
    sampled = Sampled(jaw, TRUTH["frame"], poses, np.gradient(poses, axis=0), None, None)
    positions, velocities = sampled.joints(["passive_jaw"])
    np.testing.assert_allclose(positions[:, 0], TRUTH["passive_jaw"], atol=1e-5)
    np.testing.assert_allclose(velocities[:, 0], np.gradient(TRUTH["passive_jaw"]), atol=2e-3)


def test_torque_through_the_loops_obeys_dalemberts_principle(neck):
    """Each body's weight and inertial force does virtual work, all by finite differences."""
    step = 1e-3
    state = np.random.default_rng(0).uniform(-1, 1, (3, 6)) * [[0.2], [2.0], [30.0]]
    times = step * np.array([[-1], [0], [1]])
    path = state[0] + times * state[1] + times**2 * state[2] / 2
    nudged = state[0] + step * np.vstack([np.eye(6), -np.eye(6)])
    links = link_poses(neck, np.vstack([path, nudged]))
    wanted = np.zeros(6)
    for row, link in enumerate(neck.links.values()):
        if link.inertial:
            frames = links.matrices(row) @ link.inertial.link_from_centre
            centre, axes = frames[:, :3, 3], frames[:, :3, :3]
            turn = Rotation.from_matrix(axes @ axes[1].T).as_rotvec()
            inertia = axes[1] @ link.inertial.inertia @ axes[1].T
            spin = (turn[2] - turn[0]) / (2 * step)
            moment = inertia @ (turn[2] + turn[0]) / step**2 + np.cross(spin, inertia @ spin)
            acceleration = (centre[2] - 2 * centre[1] + centre[0]) / step**2
            force = link.inertial.mass * (acceleration + np.array([0, 0, 9.81]))
            work = centre[3:] @ force + turn[3:] @ moment
            wanted += (work[:6] - work[6:]) / (2 * step)
    effort = EffortLimits(neck, robot_limits(neck), payload=None, margin=0.0, scale=1.0)
    gravity, damping, inertial, *_ = astuple(effort.demand(neck.joint_names, state[:, None]))
    assert np.abs(inertial).max() > 0.01
    np.testing.assert_allclose((gravity + damping + inertial)[0], wanted, atol=1e-5)

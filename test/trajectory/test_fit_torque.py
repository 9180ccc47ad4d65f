"""Effort limits in `check` and `fit`, judged by MuJoCo."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from physics_robots import G, clip, joint, link, swell, two_link_arm, urdf_of
from reference import read_table, reference_path, robot_path
from torque_judge import ARMS, TorqueJudge, controller_states, real_arm, row_states, shaking

from pose2robo_ros import InputError, Motion, SafetyError, load_limits
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.robot.constraint import Constraint, Demand
from pose2robo_ros.model.robot.effort import with_torque
from pose2robo_ros.model.robot.payload import Payload
from pose2robo_ros.trajectory.curve.loads import peak_loads
from pose2robo_ros.trajectory.curve.peaks import is_within
from pose2robo_ros.trajectory.curve.trajectory import Trajectory
from pose2robo_ros.trajectory.fit.fit import fit_motion
from pose2robo_ros.trajectory.fit.rows import failed_check
from pose2robo_ros.trajectory.safety.check import check_motion
from pose2robo_ros.trajectory.safety.gate import approve

pytestmark = pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
SWING = clip(shoulder=1.2 * swell(19), elbow=0.0)


def torque_limits(urdf, **options):
    robot = parse_urdf(urdf)
    return with_torque(load_limits(robot), robot, **options)


def test_loads_that_are_taken_over_from_an_earlier_curve_are_those_of_the_new_one():
    limits = torque_limits(two_link_arm())
    (effort,) = limits.constraints
    curve = check_motion(SWING, limits).trajectory
    points = curve.points
    points[0, 3] += 0.01
    points[1, 7] *= 2
    points[2, 11] += 30
    times = curve.times + 0.01 * (np.arange(len(curve.times)) > 14)
    reusing, fresh = (Trajectory.through(curve.joint_names, times, points) for _ in range(2))
    expected = peak_loads(fresh, effort).usage
    assert peak_loads(reusing, effort, earlier=curve).usage == pytest.approx(expected)
    assert (np.abs(expected - peak_loads(curve, effort).usage).max(axis=1) > 1e-6).sum() == 7


def test_rows_that_overload_a_motor_in_one_place_of_a_long_clip_are_noticed():
    limits = torque_limits(two_link_arm(shoulder=9.6))
    swing = np.pad(0.5 * swell(81), 1000)
    rows = Motion(["shoulder", "elbow"], np.arange(len(swing)) / 100, np.c_[swing, 0 * swing])
    report = check_motion(rows, limits)
    assert not report.ok
    assert failed_check(rows, report.trajectory, limits).violations == report.violations


def files_of(folder, urdf, motion):
    (folder / "arm.urdf").write_text(urdf)
    write_csv(motion, folder / "clip.csv")
    return folder / "clip.csv", "--urdf", folder / "arm.urdf"


@pytest.mark.parametrize("rate", [100, 200, 1000])
def test_a_shake_on_a_ur5_keeps_the_effort_limits_and_is_nearly_optimal(cli, tmp_path, rate):
    case = reference_path("cases", "torque")
    options = ("--urdf", robot_path("ur5"), "--skip", "assumed-limits")
    out = tmp_path / "out.csv"
    assert cli("check", case / "motion.csv", *options, "--skip", "torque").status == 0
    assert cli("check", case / "motion.csv", *options).status == 1
    assert cli("fit", case / "motion.csv", *options, "--rate", rate, "-o", out).status == 0
    assert cli("check", out, *options).status == 0

    header, rows = read_table(out)
    judge = TorqueJudge(robot_path("ur5").read_text(), header[1:])
    assert cli("rehearse", out, *options[:2]).status == 0
    rows_at_200_hz = rows[:: max(rate // 200, 1)]
    assert 0.95 < judge.load(row_states(rows_at_200_hz[:, 0], rows_at_200_hz[:, 1:])) <= 1
    optimum = yaml.safe_load((case / "durations.yaml").read_text())["toppra_s"] - 10
    assert rows[-1, 0] - 10 <= 1.15 * optimum


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("arm", ARMS)
def test_no_random_clip_overloads_a_real_arm(arm, seed):
    robot, limits = real_arm(arm)
    motion = shaking(np.random.default_rng(seed), limits)
    hand = robot.joints[limits.joint_names[-1]].child
    mass = 0.5 * (seed % 2)
    judge = TorqueJudge(robot.xml, limits.joint_names, (mass or 1e-9, hand, "0 0.02 0.1"))
    assert judge.load(controller_states(fit_motion(motion, limits).trajectory, 100)) > 1

    payload = Payload(mass, hand, (0, 0.02, 0.1))
    fit = fit_motion(motion, with_torque(limits, robot, payload=payload))
    assert 0.8 < judge.load(controller_states(fit.trajectory, 300)) <= 1
    assert judge.load(row_states(fit.motion.times, fit.motion.positions)) <= 1


@pytest.mark.parametrize("arm", ARMS)
def test_what_fit_passes_the_rehearsal_passes(arm):
    pytest.importorskip("mujoco", "3.15")
    from pose2robo_ros import rehearse

    robot, limits = real_arm(arm)
    motion = shaking(np.random.default_rng(7), limits, seconds=0.7)
    fitted = fit_motion(motion, with_torque(limits, robot)).motion
    assert "torque" in {fault.kind for fault in rehearse(motion, robot).violations}
    assert {fault.kind for fault in rehearse(fitted, robot).violations} <= {"collision"}


def test_the_check_and_the_rehearsal_see_a_peak_between_frames():
    """A step's acceleration is 0 at both of its frames, and 5.77 step / span^2 between them."""
    step = clip(shoulder=np.repeat([0.0, 0.02], 5), elbow=0.0)
    peak = (2 * 0.2**2 + 0.8**2) * 5.7735 * 0.02 * 30**2
    urdf = two_link_arm(shoulder=0.97 * peak)
    (found,) = check_motion(step, torque_limits(urdf, margin=0)).violations
    assert (found.joint, found.kind, found.unit) == ("shoulder", "torque", "N m")
    assert (found.value, found.limit) == pytest.approx((peak, 0.97 * peak), rel=0.003)
    pytest.importorskip("mujoco")
    from pose2robo_ros import rehearse

    assert np.abs(rehearse(step, parse_urdf(urdf)).torques).max() == pytest.approx(peak, rel=0.003)


def test_a_joint_that_the_motion_lacks_is_judged_too():
    limits = torque_limits(two_link_arm(elbow=5))
    shoulder_only = SWING.select(["shoulder"])
    assert {found.joint for found in check_motion(shoulder_only, limits).violations} == {"elbow"}
    assert check_motion(fit_motion(shoulder_only, limits).motion, limits).ok


@pytest.mark.parametrize("scale", [1.0, 0.3])
def test_the_scale_is_of_what_gravity_leaves(scale):
    urdf = two_link_arm(shoulder=14)
    fit = fit_motion(SWING, torque_limits(urdf, margin=0.1, scale=scale))
    states = controller_states(fit.trajectory)
    judge = TorqueJudge(urdf.replace('izz="', 'ixy="0" ixz="0" iyz="0" izz="'), SWING.joint_names)
    gravity = (2 * 0.2 + 0.8) * G * np.sin(states[0][:, 0])
    motion_part = judge.torques(*states)[:, 0] - gravity
    assert gravity.max() > 0.3 * 14
    used = np.abs(motion_part) / (0.9 * 14 - gravity * np.sign(motion_part))
    assert 0.97 * scale < used.max() <= scale


def test_a_scale_that_leaves_less_than_gravity_takes_gives_sound_figures():
    robot, plain = real_arm("ur5_robot.urdf")
    limits = with_torque(plain, robot, scale=0.2)
    motion = shaking(np.random.default_rng(3), plain, seconds=1)
    assert all(found.value > found.limit > 0 for found in check_motion(motion, limits).violations)
    unscaled = fit_motion(motion, with_torque(plain, robot)).motion.duration
    assert unscaled < fit_motion(motion, limits, rate=30).motion.duration < 3 * unscaled


def test_damping_and_friction_limit_the_speed():
    losses = '<dynamics damping="4" friction="2"/>'
    urdf = urdf_of(
        link("base"),
        link("disc", 1, inertia=0.01),
        joint("j", "base", "disc", effort=10, more=losses),
    )
    fit = fit_motion(clip(j=2.5 * swell(19)), torque_limits(urdf, margin=0))
    assert 0.97 * 2 < np.abs(controller_states(fit.trajectory)[1]).max() <= (10 - 2) / 4


def test_a_pose_that_gravity_overloads_is_refused_by_joint_and_frame(cli, tmp_path):
    arguments = files_of(tmp_path, two_link_arm(shoulder=14), clip(shoulder=1.2 * swell(181)))
    out = tmp_path / "out.csv"
    heavy = ("--torque", "--payload", "0.5", "--payload-at", "fore:0,0,-0.4")
    assert cli("check", *arguments, "--torque").status == 0
    (found,) = json.loads(cli("check", *arguments, *heavy, "--json").out)["violations"]
    assert (found["joint"], found["frame"], found["cause"]) == ("shoulder", 91, "static")
    assert found["value"] == pytest.approx((1.2 + 0.4) * G * np.sin(1.2), rel=1e-3)
    outcome = cli("fit", *arguments, *heavy, "-o", out)
    assert outcome.status == 1
    assert '"shoulder"' in outcome.err
    assert "worst at 91" in outcome.err
    assert "gravity alone" in outcome.err
    assert not out.exists()
    with pytest.raises(SafetyError, match="gravity alone"):
        fit_motion(clip(shoulder=1.5), torque_limits(two_link_arm(shoulder=10)))


@pytest.mark.parametrize(
    ("arm", "words"),
    [
        (link("arm", shape='<sphere radius="0.1"/>'), "missing inertias"),
        (link("arm"), "no link that they move has an <inertial>"),
        (link("arm", 0.1, "0 0 -0.1", inertia=1000), "absurd moments"),
        (link("arm", 1e6, "0 0 -0.1"), "absurd masses"),
        (link("arm", 1, "0 0 -0.1", inertia=0.001).replace('ixx="0.001', 'ixx="0.01'), "no body"),
    ],
)
def test_missing_and_absurd_inertias_are_not_checked(arm, words):
    limits = torque_limits(urdf_of(link("base"), arm, joint("shoulder", "base", "arm")))
    report = check_motion(SWING.select(["shoulder"]), limits)
    assert report.ok
    assert report.unchecked["torque"] == ("shoulder",)
    assert any(note.startswith("not checked") and words in note for note in report.notes)
    assert any(words in line for line in fit_motion(SWING.select(["shoulder"]), limits).lines())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--torque --payload-at fore", "needs --payload"),
        ("--torque --payload -1", "0 or more"),
        ("--torque --payload nan", "0 or more"),
        ("--torque --torque-margin 20", "0.2 for 20%"),
        ("--torque --payload 1 --payload-at fre", 'did you mean "fore"'),
        ("--torque --payload 1 --payload-at fore:1,2", "tool0:0,0,0.1"),
    ],
)
def test_mistaken_options_are_named(cli, tmp_path, options, words):
    outcome = cli("check", *files_of(tmp_path, two_link_arm(), SWING), *options.split())
    assert outcome.status == 2
    assert words in outcome.err


def test_a_payload_goes_to_the_end_of_the_arm_and_a_humanoid_is_asked_where():
    assert Payload(1).link_on(real_arm("panda.urdf")[0]) == "panda_hand_tcp"
    assert Payload(1).link_on(real_arm("ur5_robot.urdf")[0]) in ("tool0", "ee_link")
    with pytest.raises(InputError, match="--payload-at"):
        Payload(1).link_on(real_arm("g1_29dof_rev_1_0.urdf")[0])


class SpeedSum(Constraint):
    """A kind of limit that nothing in the project knows of."""

    kind = "belt speed"
    rows = ("belt",)
    units = ("rad/s",)

    def demand(self, joint_names, states):
        total = states[1].sum(axis=1, keepdims=True)
        none = np.zeros_like(total)
        return Demand(none, total, none, none - 1, none + 1)


def test_a_new_kind_of_limit_needs_only_to_be_passed_in():
    plain = load_limits(parse_urdf(two_link_arm()))
    limits = replace(plain, constraints=(SpeedSum(),))
    motion = Motion(SWING.joint_names, SWING.times, np.outer(swell(19), [0.5, 0.5]))
    report = check_motion(motion, limits)
    assert {found.kind for found in report.violations} == {"belt speed"}
    assert not is_within(report.trajectory, limits)
    with pytest.raises(SafetyError, match="belt"):
        approve(fit_motion(motion, plain).trajectory, limits)
    fit = fit_motion(motion, limits)
    assert np.abs(controller_states(fit.trajectory)[1].sum(axis=1)).max() <= 1.001
    assert fit.motion.duration < 2.3

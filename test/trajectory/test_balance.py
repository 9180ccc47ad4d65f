"""Whether a legged robot stays up: against sums on paper, and against MuJoCo."""

import json

import numpy as np
import pytest
from physics_robots import G, biped, both_legs, clip, spans, squat, swell, two_link_arm
from reference import example_urdf, reference_path

from pose2robo_ros import (
    InputError,
    Payload,
    SafetyError,
    fit_motion,
    load_motion,
    load_urdf,
    prepare,
)
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf
from pose2robo_ros.trajectory.balance.body import find_feet
from pose2robo_ros.trajectory.balance.check import BalanceCheck
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of

BIPED = parse_urdf(biped())
BEND = 0.4
LEG = 0.8 * np.cos(BEND)  # from the ankle to the hip
TOE = 0.1
MAKERS = {"g1": "g1_29dof_rev_1_0.urdf", "go2": "go2.urdf"}
# When each clip's robot is down, by an independent MuJoCo script. None: it stays up.
FALLS = {
    "g1_squat": 4.1,
    "g1_wave": None,
    "g1_leglift": 2.1,
    "g1_slowwalk": 2.0,
    "go2_sway": None,
}


def lean(ahead, fps=30):
    """The biped on flat feet with its hips `ahead` of its ankles, in m. It has no root."""
    angle = np.arcsin(np.asarray(ahead) / LEG)
    return clip(fps=fps, **both_legs(hip=angle - BEND, knee=2 * BEND, ankle=-angle - BEND))


def lifted_foot(frames=121):
    """The biped lifts its left foot without first shifting its weight."""
    bend = BEND + 0.3 * np.clip(2 * swell(frames) - 1, 0, 1) ** 2
    left = {"left_hip": -bend, "left_knee": 2 * bend, "left_ankle": -bend}
    return clip(**both_legs(hip=-BEND, knee=2 * BEND, ankle=-BEND) | left)


def assess(motion, robot=BIPED):
    return prepare(robot).find_check(BalanceCheck).assess(motion, trajectory_of(motion))


def balance_findings(report):
    return [finding for finding in report.violations if finding.kind == "balance"]


def rehearsal(motion, robot, **options):
    pytest.importorskip("mujoco", "3.15")
    from pose2robo_ros import rehearse

    return rehearse(motion, robot, **options)


def makers_case(name):
    robot = load_urdf(example_urdf(MAKERS[name.partition("_")[0]]))
    return robot, load_motion(reference_path("cases", "balance", f"{name}.csv"), robot)


def test_the_margin_of_a_still_pose_is_the_distance_to_the_toes():
    assert assess(lean([0.06] * 3)).margin == pytest.approx(TOE - 0.06, abs=1e-4)


def test_the_zmp_is_that_of_a_cart_on_a_table():
    times = np.arange(241) / 60
    ahead = 0.02 * (1 - np.cos(np.pi * times))
    balance = assess(lean(ahead, fps=60))
    acceleration = 0.02 * np.pi**2 * np.cos(np.pi * balance.times)
    behind = (balance.centre_of_mass[:, 0] - balance.zmp[:, 0])[10:-10]
    assert behind == pytest.approx((LEG + 0.03) / G * acceleration[10:-10], abs=5e-4)


@pytest.mark.parametrize(("sign", "direction"), [(1, "forwards"), (-1, "backwards")])
def test_a_slow_lean_past_the_toes_is_refused_from_where_it_tips(sign, direction):
    ahead = 0.15 * swell(601)
    (finding,) = balance_findings(prepare(BIPED).check(lean(sign * ahead)))
    assert finding.direction == direction
    assert finding.frame == pytest.approx(np.argmax(ahead > TOE) + 1, abs=3)
    assert finding.value == pytest.approx(0.05, abs=0.002)


def test_a_lean_that_stands_when_slow_tips_when_quick():
    assert prepare(BIPED).check(lean(0.07 * swell(181))).ok
    assert balance_findings(prepare(BIPED).check(lean(0.07 * swell(19))))


def test_within_a_centimetre_of_the_edge_is_called_marginal():
    notes = [" ".join(prepare(BIPED).check(lean([ahead] * 3)).notes) for ahead in (0.085, 0.095)]
    assert "1.5 cm to spare" in notes[0]
    assert "marginal" not in notes[0]
    assert "marginal" in notes[1]


def test_a_foot_that_is_lifted_tips_the_robot_to_its_side():
    assert balance_findings(prepare(BIPED).check(lifted_foot()))[0].direction == "left"


def test_a_move_that_we_add_is_checked_too():
    assert balance_findings(prepare(BIPED).check_move(trajectory_of(lifted_foot())))


def test_a_payload_counts():
    motion = lean([0.08] * 3)
    assert prepare(BIPED).check(motion).ok
    assert not prepare(BIPED, payload=Payload(2, "pelvis", (0.4, 0, 0))).check(motion).ok


def test_skipping_balance_says_so():
    report = prepare(BIPED, skip=["balance"]).check(lifted_foot())
    assert report.ok
    assert "balance" in report.lines()[-1] + report.lines()[-2]


def test_knees_must_carry_the_robot():
    weak = parse_urdf(biped(knee=30))
    assert prepare(weak).check(squat(0.2 + 0.4 * swell())).ok
    report = prepare(weak).check(squat(0.2 + swell(601)))
    assert set(spans(report, "torque")) == {"left_knee", "right_knee"}
    assert report.violations[0].value == pytest.approx(-10 * G * 0.4 * np.sin(1.2), rel=0.01)


def test_a_robot_with_no_legs_has_no_balance():
    arm = parse_urdf(two_link_arm())
    assert prepare(arm).find_check(BalanceCheck) is None
    with pytest.raises(InputError, match="stands on no legs"):
        prepare(arm).fit(clip(shoulder=swell()), balance=True)


@pytest.mark.parametrize(
    ("filename", "feet"),
    [("solo12.urdf", 4), ("panda.urdf", 0), ("allegro_right_hand.urdf", 0), ("bolt.urdf", 2)],
)
def test_legs_are_told_from_arms_and_fingers(filename, feet):
    assert len(find_feet(load_urdf(example_urdf(filename)))) == feet


def test_the_fit_shifts_the_weight_and_keeps_the_step():
    preparation = prepare(BIPED)
    assert balance_findings(rehearsal(lifted_foot(), BIPED))
    fit = preparation.fit(lifted_foot(), balance=True)
    assert preparation.check(fit.motion).ok
    rehearsed = rehearsal(fit.motion, BIPED)
    assert rehearsed.ok
    on_one_leg = np.abs(rehearsed.torques[len(rehearsed.torques) // 2])
    hips = [BIPED.joint_names.index(f"{side}_hip_roll") for side in ("left", "right")]
    assert on_one_leg[hips] == pytest.approx((0, 20 * G * 0.1), abs=1)
    assert fit.motion.duration < lifted_foot().duration + 0.5
    knees = fit.motion.select(["left_knee", "right_knee"]).positions
    assert (knees[:, 0] - knees[:, 1]).max() > 0.4
    said = " ".join(fit.lines())
    assert "degrees RMS" in said
    assert "0.02 rad" in said


def test_the_fit_leaves_alone_what_stands():
    motion = lean(0.02 * swell())
    assert prepare(BIPED).fit(motion, balance=True).motion.positions == pytest.approx(
        prepare(BIPED).fit(motion).motion.positions
    )


def test_a_fit_that_was_not_asked_for_balance_refuses_a_fall():
    with pytest.raises(SafetyError, match="balance=True"):
        prepare(BIPED).fit(lifted_foot())


def test_a_file_is_fitted_though_it_falls_and_says_that_a_robot_would_be_refused():
    (refusal,) = fit_motion(lifted_foot(), BIPED).report.robot_refusals
    assert "tips left" in refusal


def test_a_jump_is_refused_by_its_time():
    times = np.arange(60) / 30 - 1
    jump = squat(0.3, np.maximum(0.4 - G * times**2 / 2, 0))
    assert balance_findings(prepare(BIPED).check(jump))
    with pytest.raises(SafetyError, match=r"at 0\.7\d s .* jumps"):
        prepare(BIPED).fit(jump, balance=True)


def test_the_command_names_the_kind_and_the_cure(cli, tmp_path):
    urdf, csv, out = tmp_path / "biped.urdf", tmp_path / "clip.csv", tmp_path / "out.csv"
    urdf.write_text(biped())
    motion = lifted_foot()
    header = ",".join(["time", *motion.joint_names])
    np.savetxt(csv, np.c_[motion.times, motion.positions], "%.6f", ",", header=header, comments="")
    checked = cli("check", csv, "--urdf", urdf, "--json")
    assert checked.status == 1
    assert json.loads(checked.out)["violations"][0]["kind"] == "balance"
    assert "--balance" in cli("check", csv, "--urdf", urdf).out
    assert cli("check", csv, "--urdf", urdf, "--skip", "balance").status == 0
    assert cli("fit", csv, "--urdf", urdf, "--balance", "-o", out).status == 0
    assert cli("check", out, "--urdf", urdf).status == 0


def test_the_demo_humanoid_stays_up():
    robot = load_urdf(demo_urdf("humanoid"))
    notes = prepare(robot).check(load_motion(demo_clip("humanoid"), robot)).notes
    assert any(note.startswith("balance: it stays up") for note in notes)


@pytest.mark.long
@pytest.mark.parametrize("name", FALLS)
def test_check_and_rehearsal_agree_with_another_simulation(name):
    robot, motion = makers_case(name)
    tips = balance_findings(prepare(robot, skip=["collisions"]).check(motion))
    falls = balance_findings(rehearsal(motion, robot))
    assert bool(tips) == bool(falls) == bool(FALLS[name])
    if falls:
        assert falls[0].time == pytest.approx(FALLS[name], abs=0.2)
        assert min(finding.time for finding in tips) < FALLS[name]


@pytest.mark.long
@pytest.mark.parametrize("name", ["g1_squat", "g1_slowwalk", "go2_crawl"])
def test_a_makers_robot_stays_up_after_the_fit(name):
    robot, motion = makers_case(name)
    fit = prepare(robot).fit(motion, balance=True)
    assert not balance_findings(rehearsal(fit.motion, robot))
    assert fit.frame_times[-1] - fit.frame_times[0] == pytest.approx(motion.duration, abs=0.03)
    at_frames = trajectory_of(fit.motion.select(motion.joint_names)).sample(fit.frame_times)
    assert np.degrees(np.sqrt(np.mean((at_frames - motion.positions) ** 2))) < 5

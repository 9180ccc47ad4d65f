import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from safety_clips import URDF, clip, controller_samples, make_limits, write_files
from scipy.interpolate import CubicSpline

from pose2robo_ros import Motion, SafetyError
from pose2robo_ros.formats.description.limits import load_limits
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.trajectory.curve.peaks import beyond
from pose2robo_ros.trajectory.curve.spline import cubic_spline
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of
from pose2robo_ros.trajectory.curve.trajectory import Trajectory
from pose2robo_ros.trajectory.fit.fit import fit_motion
from pose2robo_ros.trajectory.safety.check import check_motion
from pose2robo_ros.trajectory.safety.ease import from_rest
from pose2robo_ros.trajectory.safety.gate import approve

TIMES = np.arange(121) / 30


def kinds(motion, limits):
    return {violation.kind for violation in check_motion(motion, limits).violations}


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8, 33, 100])
def test_the_spline_is_scipys(count):
    random = np.random.default_rng(count)
    times, values = np.cumsum(random.uniform(0.1, 1, count)), random.normal(size=(count, 3))
    expected = [CubicSpline(times, values)(times, order) for order in range(3)]
    assert cubic_spline(times, values) == pytest.approx(np.array(expected), abs=1e-9)


@pytest.mark.parametrize("order", range(4))
def test_peaks_between_points_are_exact(order):
    points = np.random.default_rng(order).normal(size=(3, 300, 1)) * [[[1]], [[5]], [[40]]]
    trajectory = Trajectory.through(["j"], np.arange(300.0), points)
    expected = []
    for terms in trajectory.coefficients[..., 0].T:
        curve = Polynomial(terms).deriv(order)
        expected.append(np.abs(curve(np.r_[0, 1, curve.deriv().roots().real.clip(0, 1)])).max())
    assert np.abs(beyond(trajectory, order, 0, 0).values) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("fps", [24, 30, 100, 240, 1000])
@pytest.mark.parametrize("phase", [0.0, 1.0])
def test_rounding_is_no_violation_and_hides_none(fps, phase):
    times = np.arange(4 * fps + 1) / fps
    wave = replace(clip(np.sin(3 * times + phase) / 2, fps), times=times.round(6))
    exact = make_limits(1, -0.5, 0.5, 1.5, 4.5 * 1.001, 13.5 * 1.01)
    report = check_motion(wave, exact)
    assert report.ok
    assert np.abs(report.trajectory.positions - wave.positions).max() <= 1e-3
    approve(from_rest(report.trajectory, exact).trajectory, exact)
    for kind in ("velocity", "acceleration", "jerk"):
        limit = getattr(exact, kind) * 0.97
        found = check_motion(wave, replace(exact, **{kind: limit})).violations
        assert {violation.kind for violation in found} == {kind}
        assert found[0].value == pytest.approx(limit / 0.97, rel=0.06)


def test_a_tiny_glitch_in_a_dense_clip_is_found_where_it_is():
    values = np.sin(np.arange(3000) / 1000)
    values[1500] += 2e-5
    found = check_motion(clip(values, 1000), make_limits(acceleration=8, jerk=100)).violations
    assert {violation.kind for violation in found} == {"acceleration", "jerk"}
    assert all(abs(violation.frame - 1501) <= 2 for violation in found)


def test_uneven_rounded_times_are_no_violation():
    times = np.cumsum(np.random.default_rng(0).uniform(0.001, 0.003, 1500))
    motion = Motion(["j0"], times.round(6), np.sin(times).round(6)[:, None])
    assert check_motion(motion, make_limits(acceleration=1.2, jerk=20)).ok
    assert kinds(motion, make_limits(acceleration=0.9, jerk=20)) == {"acceleration"}


@pytest.mark.parametrize(
    "values",
    [
        np.clip(3 * np.sin(TIMES), -2, 2),
        np.repeat([-2.0, 2.0, 2.0, -2.0, 2.0], 2),
        np.clip(2.0005 * np.sin(3 * TIMES), -2, 2),
        2.0004 * np.cos(2 * (TIMES[:30] - 0.51667)) - 1e-4,
        np.array([0, 1.9, 2.000001, 1.99, 2, 0]),
    ],
)
def test_frames_within_position_limits_give_a_curve_within_them(values):
    report = check_motion(clip(values), make_limits(velocity=np.inf))
    assert report.ok
    assert np.abs(controller_samples(report.trajectory)).max() <= 2 + 3e-6


def test_holds_stay_still_and_steps_do_not_ring():
    samples = controller_samples(trajectory_of(clip(np.repeat([0.0, 1.0], 16))))[:, 0]
    assert not samples[:500].any()
    assert np.diff(samples).min() >= -1e-12


def test_speed_between_frames_counts():
    ramp = clip(np.clip(TIMES - 1, 0, 1) * 1.95)
    assert kinds(ramp, make_limits(velocity=2)) == {"velocity"}
    assert check_motion(ramp, make_limits(velocity=3)).ok


def test_an_ease_into_a_hold_is_not_failed_by_ringing():
    part = np.clip(TIMES - 1.01, 0, 1.5) / 1.5
    assert check_motion(clip(part**2 * (3 - 2 * part)), make_limits(acceleration=2.7, jerk=90)).ok


def test_a_brisk_ease_from_a_hold_has_about_the_jerk_of_its_frames():
    part = np.clip(TIMES - 1, 0, 1)
    eased = 1.2 * part**2 * (3 - 2 * part) + 3 * np.clip(TIMES - 3, 0, 1) ** 4
    limits = make_limits(1, -9, 9, velocity=9, jerk=400)  # acceleration steps by 7.2 in a frame
    report = check_motion(clip(eased), limits)
    assert [(found.kind, found.frame) for found in report.violations] == [("velocity", 121)]
    assert (report.trajectory.positions[:, 0] == eased.round(6)).all()


def test_runs_come_worst_first_in_blenders_frames(cli, tmp_path):
    elbow = sum(size * np.tanh((TIMES - at) * 4) for at, size in ((1, 0.6), (3, -0.9)))
    motion, urdf = write_files(tmp_path, first_frame=101, elbow=elbow)
    options = ("--urdf", urdf, "--fps", 30, "--skip", "assumed-limits")
    outcome = cli("check", motion, *options, "--json")
    report = json.loads(outcome.out)
    assert (outcome.status, report["ok"]) == (1, False)
    worst, second = report["violations"]
    assert list(worst)[:6] == ["joint", "kind", "frame", "time", "value", "limit"]
    assert list(worst.values())[:6] == ["elbow", "velocity", 191, 3.0, pytest.approx(3.6, 1e-3), 2]
    assert (worst["first_frame"], worst["last_frame"], worst["cause"]) == (184, 198, "")
    assert second["frame"] == 131
    assert report["unchecked"] == {"acceleration": ["elbow"], "jerk": ["elbow"]}
    text = cli("check", motion, *options).out
    assert "elbow: velocity 3.6 rad/s at frame 191 (3.000 s), in frames 184 to 198" in text
    assert "no acceleration limit is known" in text


def test_a_clean_clip_passes_and_a_position_is_named(cli, tmp_path):
    motion, urdf = write_files(tmp_path, elbow=np.sin(TIMES))
    outcome = cli("check", motion, "--fps", 30, "--urdf", urdf, "--json")
    assert (outcome.status, json.loads(outcome.out)["violations"]) == (0, [])
    assert cli("check", motion, "--fps", 30, "--urdf", urdf, "--limit-scale", "0.4").status == 1
    (found,) = check_motion(clip([-2.0001]), make_limits()).violations
    assert (found.kind, found.frame, found.value, found.limit) == ("position", 1, -2.0001, -2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: -2 * np.pi * (rows >= 40), "wrap"),
        (lambda rows: np.pi * (rows == 40), "flip"),
        (lambda rows: 1.0 * (rows >= 40), "step"),
        (lambda rows: np.tanh((rows - 40) / 5), ""),
    ],
)
def test_jumps_are_told_from_fast_motion(change, cause):
    motion = clip(np.sin(TIMES) + change(np.arange(121)))
    found = check_motion(motion, make_limits(1, -9, 9)).violations[0]
    assert (found.kind, found.frame, found.cause) == ("velocity", 41, cause)
    assert cause in found.line()


def test_a_continuous_joint_may_wrap_but_not_speed():
    limits = make_limits(1, -np.inf, np.inf, velocity=8)
    report = check_motion(clip(7 * TIMES % (2 * np.pi)), limits)
    assert report.ok
    assert "wraps" in report.notes[0]
    assert report.trajectory.positions[:, 0] == pytest.approx(7 * TIMES, abs=1e-5)
    assert check_motion(clip(np.pi * (-1) ** np.arange(9)), limits).ok
    assert kinds(clip(9 * TIMES % (2 * np.pi)), limits) == {"velocity"}
    assert kinds(clip(2 * np.pi * 30 * TIMES), limits) == {"velocity"}
    slow_turn = Motion(["j0"], [0, 10], [[0], [6.2]])
    assert trajectory_of(slow_turn, limits).positions[-1] == 6.2


def test_a_mimic_column_must_agree_with_its_leader():
    limits, finger = load_limits(parse_urdf(URDF)), 0.4 + 0.3 * np.sin(TIMES)
    thumb = (0.1 - 2 * finger).round(5)
    assert check_motion(Motion(["thumb", "finger"], TIMES, np.c_[thumb, finger]), limits).ok
    motion = Motion(["thumb", "finger"], TIMES, np.c_[thumb + 0.002 * TIMES, finger])
    (found,) = check_motion(motion, limits).violations
    assert (found.joint, found.kind, found.cause, found.frame) == (
        "thumb",
        "position",
        "mimic",
        121,
    )
    with pytest.raises(SafetyError, match="leader"):
        fit_motion(motion, limits)
    rows = fit_motion(motion, limits, clamp=True).motion.positions
    assert rows[:, 0] == pytest.approx(0.1 - 2 * rows[:, 1], abs=2e-6)


@pytest.mark.parametrize("frames", [1, 2, 3000])
def test_the_plot_marks_violations(cli, tmp_path, frames):
    image = pytest.importorskip("matplotlib.image")

    def red_pixels(size):
        motion, urdf = write_files(tmp_path, elbow=size * np.cos(np.arange(frames) / 300))
        cli("check", motion, "--fps", 30, "--urdf", urdf, "--plot", tmp_path / "plot.png")
        pixels = image.imread(tmp_path / "plot.png")
        return (pixels[..., 0] - pixels[..., 1] > 0.5).sum()

    assert red_pixels(1.0) == 0
    assert red_pixels(2.5) > 0

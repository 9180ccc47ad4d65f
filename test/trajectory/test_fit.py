from dataclasses import replace

import numpy as np
import pytest
import yaml
from reference import read_table, reference_path, robot_path
from safety_clips import (
    KINDS,
    assert_keeps,
    at_rest_before,
    clip,
    controller_samples,
    make_limits,
    random_clip,
    random_limits,
    write_files,
)
from scipy.spatial.transform import Rotation

from pose2robo_ros import Motion, SafetyError, load_motion, load_urdf
from pose2robo_ros.formats.description.limits import load_limits
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of
from pose2robo_ros.trajectory.fit.fit import fit_motion
from pose2robo_ros.trajectory.safety.check import check_motion

LIMITS = make_limits(acceleration=8)
TIMES = np.arange(121) / 30


def bump(height, cycles=1):
    return height * np.sin(np.pi * cycles * TIMES / 4) ** 4


@pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
@pytest.mark.parametrize("seed", range(54))
def test_a_random_clip_keeps_its_path_and_breaks_no_limit(seed):
    random = np.random.default_rng(seed)
    limits = random_limits(random, random.choice([1, 2, 4, 9]))
    motion = random_clip(random, limits, KINDS[seed % len(KINDS)], random.choice([0.05, 0.4, 1]))
    rate = random.choice([100, 100, 100, 1000, 250, 30])
    fit = fit_motion(motion, limits, rate=rate)

    samples = controller_samples(fit.trajectory)
    assert_keeps(at_rest_before(samples), 1000, limits, slack=1.001)
    rows = fit.motion.positions
    assert_keeps(rows, rate, limits, slack=1.001, rounding=5e-7, beyond=0)
    assert check_motion(fit.motion, limits).ok

    shown = fit.trajectory.sample(fit.time_map.new_time(motion.times))
    assert np.abs(shown - motion.positions).max() <= 1.1e-3
    assert np.abs(rows[[0, -1]] - motion.positions[[0, -1]]).max() <= 1.1e-3
    clip_times = fit.time_map.clip_time(np.arange(len(samples)) / 1000)
    assert np.abs(trajectory_of(motion, limits).sample(clip_times) - samples).max() <= 3e-3
    assert np.diff(clip_times).min() >= -1e-12
    assert np.diff(clip_times).max() <= 1.01e-3
    assert (np.diff(fit.frame_times) >= np.diff(motion.times) - 1e-9).all()


@pytest.mark.parametrize(("rate", "jerk"), [(100, None), (1000, None), (100, 100), (1000, 100)])
def test_a_burst_adds_little_more_than_the_optimum(cli, tmp_path, rate, jerk):
    case = reference_path("cases", "retime", "panda_burst")
    table = yaml.safe_load((case / "limits.yaml").read_text())
    for entry in table["joint_limits"].values() if jerk else ():
        entry.update(has_jerk_limits=True, max_jerk=jerk)
    (tmp_path / "limits.yaml").write_text(yaml.safe_dump(table))
    options = ("--urdf", robot_path("panda"), "--limits", tmp_path / "limits.yaml")
    clip = (case / "motion.csv", "--fps", 30)
    assert cli("check", *clip, *options).status == 1
    outcome = cli("fit", *clip, *options, "--rate", rate, "-o", tmp_path / "out.csv")
    assert outcome.status == 0
    assert "frames 224 to 2" in outcome.out
    assert cli("check", tmp_path / "out.csv", *options).status == 0

    header, rows = read_table(tmp_path / "out.csv")
    assert header[0] == "time"
    assert np.diff(rows[:, 0]) == pytest.approx(1 / rate, abs=2e-6)
    optimum = yaml.safe_load((case / "durations.yaml").read_text())["toppra_s"] - 20
    assert rows[-1, 0] - 20 <= optimum * (1.3 if jerk else 1.1)
    limits = load_limits(load_urdf(robot_path("panda")), tmp_path / "limits.yaml")
    every_10_ms = at_rest_before(rows[:: rate // 100, 1:])
    assert_keeps(every_10_ms, 100, limits.select(header[1:]), slack=1, rounding=0, beyond=0)


@pytest.mark.parametrize("jerk", [np.inf, 100])
def test_a_feasible_clip_keeps_its_timing(jerk):
    fit = fit_motion(clip(bump(1.2)), make_limits(acceleration=8, jerk=jerk))
    assert fit.frame_times == pytest.approx(TIMES, abs=1e-12)
    assert fit.motion.positions[::10, 0] == pytest.approx(bump(1.2)[::3], abs=1e-6)
    assert "unchanged" in fit.lines()[0]


def test_ends_in_motion_are_eased_where_a_limit_demands_it():
    ramp = clip(np.linspace(-2, 2, 121))
    fit = fit_motion(ramp, LIMITS)
    assert fit.trajectory.duration - 4 == pytest.approx(1 / 8, rel=0.15)
    assert np.abs(np.diff(fit.motion.positions[:, 0])[[0, -1]]).max() < 8 * 0.01**2
    free = fit_motion(ramp, make_limits())
    assert free.motion.duration == pytest.approx(4)
    assert not free.trajectory.velocities[[0, -1]].any()


@pytest.mark.parametrize("jerk", [np.inf, 100])
def test_steps_become_straight_moves_and_holds_keep_their_length(jerk):
    limits = make_limits(2, acceleration=8, jerk=jerk)
    fit = fit_motion(clip(np.repeat([[0, 0], [2, 1], [-1, -0.5]], 31, axis=0)), limits)
    assert np.diff(fit.frame_times[[0, 30, 31, 61, 62, 92]])[::2] == pytest.approx(1.0, abs=1e-9)
    rows = fit.motion.positions
    assert rows[:, 0] == pytest.approx(2 * rows[:, 1], abs=2e-6)
    assert (rows[:, 0].min(), rows[:, 0].max()) == (-1, 2)
    quickest = 2 / 2 + 2 / 8 + 8 / jerk
    assert quickest <= fit.slowed[0].fitted <= 1.03 * quickest
    assert [run[:2] for run in fit.slowed] == [(31, 32), (62, 63)]


def test_a_hold_keeps_its_length_when_one_joint_steps_and_another_eases_into_it():
    part = np.clip(TIMES, 0, 1)
    motion = clip(np.c_[part >= 1, 0.5 * part**2 * (3 - 2 * part)])
    fit = fit_motion(motion, make_limits(2, acceleration=8, jerk=200))
    assert fit.frame_times[-1] - fit.frame_times[30] == pytest.approx(3, abs=1e-9)


def test_the_root_stays_in_step():
    angle = bump(1.9, 4)
    quats = Rotation.from_rotvec(np.outer(angle, [0, 0, 1])).as_quat()
    quats[::2] *= -1
    motion = replace(clip(angle), root=np.c_[np.outer(angle, [1, 2, 3]), quats])
    fitted = fit_motion(motion, LIMITS).motion
    assert fitted.duration > 8
    assert fitted.root[:, 0] == pytest.approx(fitted.positions[:, 0], abs=2e-4)
    turned = Rotation.from_quat(np.array(fitted.root[:, 3:])).as_rotvec()[:, 2]
    assert turned == pytest.approx(fitted.positions[:, 0], abs=1e-3)


@pytest.mark.parametrize("fps", [100, 1000])
def test_rounding_in_a_dense_clip_is_not_slowed(fps):
    limits = make_limits(acceleration=8, jerk=30)

    def duration(rate):
        times = np.arange(4 * rate + 1) / rate
        return fit_motion(clip(1.8 * np.sin(np.pi * times / 2) ** 4, rate), limits).motion.duration

    assert duration(fps) == pytest.approx(duration(30), rel=0.01)


def test_a_position_violation_is_refused_unless_clamped():
    motion = clip(bump(2.2))
    with pytest.raises(SafetyError, match=r"j0: position 2\.2 rad at frame 61.*clamp=True"):
        fit_motion(motion, LIMITS)
    fit = fit_motion(motion, make_limits(velocity=3, acceleration=12), clamp=True)
    assert fit.motion.positions.max() == 2
    cut_off = fit_motion(clip(np.minimum(bump(2.2), 2)), make_limits(velocity=3, acceleration=12))
    assert fit.trajectory.duration - 4 < (cut_off.trajectory.duration - 4) / 5
    assert fit.motion.positions[:130:10, 0] == pytest.approx(bump(2.2)[:39:3], abs=1e-5)
    assert "clamped: the largest change is 0.2 rad, in j0 at frame 61" in fit.lines()


def test_smoothing_removes_jitter_without_lag():
    times = np.arange(481) / 120
    true = np.sin(np.pi * times / 4) ** 4
    noisy = clip(true + np.random.default_rng(0).normal(0, 0.004, len(true)), 120)
    assert fit_motion(noisy, LIMITS).motion.duration > 8
    fit = fit_motion(noisy, LIMITS, rate=120, smooth=5)
    assert fit.motion.duration < 4.03
    error = fit.trajectory.sample(fit.frame_times)[:, 0] - true
    assert error.std() < 0.002
    assert abs(error @ np.gradient(true, times)) / (np.gradient(true, times) ** 2).sum() < 1e-3
    assert any(line.startswith("smoothed above 5 Hz: the largest change") for line in fit.lines())


@pytest.mark.parametrize(
    "times",
    [
        np.sort(np.r_[TIMES, TIMES + 1e-6]),
        np.cumsum(np.where(np.arange(400) % 10, 1e-9, 0.1)),
        np.r_[np.arange(50) * 1e-6, 3],
        np.arange(50) * 1e-9,
    ],
)
@pytest.mark.parametrize("cutoff", [5, 0.01])
def test_smoothing_takes_rows_that_were_stamped_almost_together(times, cutoff):
    true = 0.3 * np.sin(times)
    noisy = true + np.random.default_rng(0).normal(0, 1e-3, len(times))
    fitted = fit_motion(Motion(["j0"], times, noisy[:, None]), LIMITS, smooth=cutoff).motion
    assert check_motion(fitted, LIMITS).ok
    assert fitted.duration < np.ptp(times) + 0.1
    if cutoff == 5:
        assert fitted.positions[[0, -1], 0] == pytest.approx(true[[0, -1]], abs=0.01)


def test_a_continuous_joint_is_unwrapped_and_a_limited_one_is_refused():
    wrapped = clip((TIMES * 1.5 + np.pi) % (2 * np.pi) - np.pi)
    fitted = fit_motion(wrapped, make_limits(1, -np.inf, np.inf)).motion
    assert fitted.positions[:, 0] == pytest.approx(fitted.times * 1.5, abs=1e-5)
    with pytest.raises(SafetyError, match="a wrap"):
        fit_motion(wrapped, make_limits(1, -7, 7))


def test_a_large_flip_is_refused_but_the_same_poses_as_waypoints_are_fitted():
    flip = clip(np.array([0, 0, 0, 2.0, 0, 0, 0]))
    with pytest.raises(SafetyError, match=r"frame 4, .* flip"):
        fit_motion(flip, make_limits(1, -7, 7))
    waypoints = replace(flip, times=np.arange(7) / 2)
    fitted = fit_motion(waypoints, make_limits(1, -7, 7)).motion
    assert fitted.positions.max() == pytest.approx(2, abs=0.01)


def test_the_command_writes_a_time_map_and_a_plot(cli, tmp_path):
    pytest.importorskip("matplotlib")
    motion, urdf = write_files(tmp_path, elbow=np.repeat([0.0, 1.0], 10))
    out, times, plot = (tmp_path / name for name in ("out.csv", "times.csv", "fit.svg"))
    outputs = ("-o", out, "--time-map", times, "--plot", plot)
    outcome = cli("fit", motion, "--fps", 30, "--urdf", urdf, *outputs)
    assert "frames 10 to 11 slowed" in outcome.out
    header, table = read_table(times)
    assert header == ["frame", "authored_time", "time"]
    assert table[:10, 2] == pytest.approx(table[:10, 1])
    fitted = load_motion(out)
    assert np.interp(table[[9, 10], 2], fitted.times, fitted.positions[:, 0]) == pytest.approx(
        [0, 1], abs=2e-3
    )
    assert "before" in plot.read_text()
    assert "after" in plot.read_text()


@pytest.mark.parametrize(
    ("height", "options", "status"),
    [
        (3.0, (), 1),
        (1.0, ("--time-map", "missing/times.csv"), 2),
        (1.0, ("--plot", "plot.xyz"), 2),
        (1.0, ("--time-map", "out.csv"), 2),
        (1.0, ("--rate", "1e9"), 2),
        (1.0, ("--limit-scale", "1e-9"), 2),
    ],
)
def test_a_failed_run_leaves_the_output_alone(cli, tmp_path, monkeypatch, height, options, status):
    monkeypatch.chdir(tmp_path)
    motion, urdf = write_files(tmp_path, elbow=bump(height))
    earlier = "time,elbow\n0.000000,0.500000\n"
    (tmp_path / "out.csv").write_text(earlier)
    outcome = cli("fit", motion, "--fps", 30, "--urdf", urdf, "-o", "out.csv", *options)
    assert outcome.status == status
    assert (tmp_path / "out.csv").read_text() == earlier
    assert len(list(tmp_path.iterdir())) == 3

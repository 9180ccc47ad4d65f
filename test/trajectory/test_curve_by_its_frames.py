"""Whatever the spacing of the frames, the curve stays by them."""

from dataclasses import replace

import numpy as np
import pytest
from safety_clips import controller_samples, make_limits, random_limits

from pose2robo_ros.model.motion import Marker, Motion
from pose2robo_ros.trajectory.curve.root import root_at
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of
from pose2robo_ros.trajectory.fit.fit import fit_motion
from pose2robo_ros.trajectory.safety.check import check_motion

BOUND = 0.01  # rad, as the manual states it
LIMITS = make_limits(acceleration=8, jerk=200)
PARTS = np.linspace(0, 1, 41)

pytestmark = pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")


def one_joint(times, values):
    return Motion(["j0"], times, np.reshape(values, (-1, 1)))


def uneven_clip(random, joints):
    """Waypoints, dropped frames, gaps and bursts; with smooth motion, noise and holds."""
    count = random.integers(3, 40)
    spans = [
        10 ** random.uniform(-3.5, 1, count),
        np.where(random.random(count) < 0.1, random.uniform(0.2, 8, count), 1 / 30),
        np.where(random.random(count) < 0.3, 1e-4, random.uniform(0.01, 0.06, count)),
        random.uniform(0.2, 3, count),
    ][random.integers(4)]
    times = np.r_[0, np.cumsum(spans)].round(6)
    waves = np.sin(random.uniform(0.2, 6, joints) * times[:, None] + random.uniform(0, 7, joints))
    noise = random.normal(0, 10 ** random.uniform(-7, -0.5), waves.shape)
    positions = np.clip(random.uniform(0.01, 1.5) * waves + noise, -2, 2).round(6)
    for row in np.flatnonzero(random.random(count) < 0.15):
        positions[row + 1] = positions[row]
    return Motion([f"j{k}" for k in range(joints)], times, positions)


def wide_limits(random):
    return replace(random_limits(random, 3), lower=np.full(3, -9.0), upper=np.full(3, 9.0))


def assert_stays_by(motion, samples):
    """`samples` is (spans, parts, joints)."""
    starts = motion.positions[:-1, None]
    ends = motion.positions[1:, None]
    outside = np.maximum(np.minimum(starts, ends) - samples, samples - np.maximum(starts, ends))
    judged = np.diff(motion.times) > 0.005
    # A row that repeats within 5 ms is left out, and the spans beside it become one.
    repeats = ~judged & (np.abs(ends - starts).max(axis=(1, 2)) <= 1e-4)
    beside_repeat = np.convolve(repeats, np.ones(3), "full")[1:-1] > 0
    assert outside[judged | ~beside_repeat].max(initial=0) <= BOUND
    holds = (np.diff(motion.times) > 0.15)[:, None] & (starts == ends)[:, 0]
    assert outside.max(axis=1)[holds].max(initial=0) <= 1.1e-3


def within_spans(times):
    return times[:-1, None] + np.diff(times)[:, None] * PARTS


@pytest.mark.parametrize("seed", range(8))
def test_the_curve_keeps_its_bound_over_uneven_times(seed):
    random = np.random.default_rng(seed)
    for _ in range(15):
        motion = uneven_clip(random, 3)
        for limits in (None, wide_limits(random)):
            curve = trajectory_of(motion, limits)
            assert_stays_by(motion, curve.sample(within_spans(motion.times)))


@pytest.mark.parametrize("seed", range(12))
def test_what_is_fitted_keeps_the_bound_too(seed):
    random = np.random.default_rng(seed)
    motion = uneven_clip(random, 3)
    fit = fit_motion(motion, wide_limits(random))
    assert_stays_by(
        motion, fit.trajectory.sample(fit.time_map.new_time(within_spans(motion.times)))
    )


@pytest.mark.parametrize("height", [0.5, 0.002])
def test_a_hold_between_waypoints_is_still(height):
    motion = one_joint([0, 1, 11, 12], [0, height, height, 0])
    report = check_motion(motion, LIMITS)
    assert report.ok
    samples = controller_samples(report.trajectory)[:, 0]
    assert samples[1000:11000] == pytest.approx(height, abs=1e-12)
    rows = fit_motion(motion, LIMITS).motion.positions
    assert (rows.min(), rows.max()) == (0, height)


@pytest.mark.parametrize("beyond", [0.501, 0.4, 1.1])
def test_a_gap_in_a_recording_is_crossed_in_one_direction(beyond):
    second = np.arange(31) / 30
    way = -1 if beyond < 1 else 1
    motion = one_joint(np.r_[second, 6 + second], np.r_[second / 2, beyond + way * second / 2])
    fit = fit_motion(motion, LIMITS)
    crossing = fit.trajectory.sample(np.linspace(*fit.frame_times[[30, 31]], 500))[:, 0]
    assert (np.diff(crossing) * np.sign(beyond - 0.5)).min() >= -1e-7
    assert fit.motion.duration < 8.5


def test_dropped_frames_in_smooth_motion_are_no_violation():
    times = np.delete(np.arange(300) / 30, np.r_[20:26, 70:75, 139:144])
    curve = check_motion(one_joint(times, np.sin(times)), make_limits(acceleration=1.1)).trajectory
    at = np.linspace(0, times[-1], 2000)
    assert curve.sample(at, 2)[:, 0] == pytest.approx(-np.sin(at), abs=0.02)


@pytest.mark.parametrize("late", [1e-9, 1e-6, 1e-3])
@pytest.mark.parametrize(("row", "copies"), [(0, 1), (10, 1), (10, 3), (20, 2)])
def test_a_repeated_row_is_no_violation(late, row, copies):
    times = np.arange(21) / 10
    values = ((1 - np.cos(np.pi * times / 2)) / 4).round(6)
    times = np.insert(times, row + 1, times[row] + late * np.arange(1, copies + 1))
    motion = one_joint(times, np.insert(values, row, [values[row]] * copies))
    limits = make_limits(acceleration=1, jerk=5)
    assert check_motion(motion, limits).ok
    fit = fit_motion(motion, limits)
    assert len(fit.frame_times) == len(trajectory_of(motion).times) == len(motion)
    assert fit.motion.duration < 2.3


def test_a_violation_after_a_repeated_row_names_its_own_row():
    motion = one_joint([0, 1, 1.000001, 2, 3], [0, 0.1, 0.1, 2.5, 0])
    assert check_motion(motion, make_limits(velocity=np.inf)).violations[0].frame == 4


def bursty_clip():
    random = np.random.default_rng(0)
    spans = np.where(np.arange(20) % 4 == 1, 1e-4, random.uniform(0.02, 0.06, 20))
    times = np.r_[0, np.cumsum(spans)]
    waves = 0.4 * np.sin(random.uniform(2, 5, 7) * times[:, None] + random.uniform(0, 7, 7))
    return Motion([f"j{k}" for k in range(7)], times, waves + random.normal(0, 0.01, waves.shape))


def test_bursty_stamps_cost_no_more_than_stopping_at_every_frame_and_get_advice():
    motion = bursty_clip()
    limits = make_limits(7, acceleration=12, jerk=150)
    steps = np.abs(np.diff(motion.positions, axis=0)).max(axis=1)
    stopping = np.maximum(np.sqrt(5.77 * steps / 12), np.cbrt(60 * steps / 150)).sum()
    fit = fit_motion(motion, limits)
    assert fit.motion.duration < 1.1 * stopping
    assert any("smooth=" in line for line in fit.lines())
    assert fit_motion(motion, limits, smooth=5).motion.duration < fit.motion.duration


def test_motion_that_is_merely_fast_gets_no_advice_to_smooth():
    times = np.arange(90) / 30
    fit = fit_motion(one_joint(times, np.sin(9 * times).round(6)), LIMITS)
    assert fit.motion.duration > 6
    assert not any("smooth=" in line for line in fit.lines())


@pytest.mark.parametrize("height", [0.1, 1.9])
def test_markers_keep_their_place_in_the_motion(height):
    times = np.arange(61) / 30
    motion = one_joint(5 + times, height * np.sin(np.pi * times / 2) ** 8)
    marked = replace(motion, markers=(Marker("top", 6.0), Marker("end", 7.0)))
    rows = fit_motion(marked, LIMITS).motion
    top, end = rows.markers
    assert top.name == "top"
    assert top.time == pytest.approx(rows.times[rows.positions.argmax()], abs=0.011)
    assert end.time == pytest.approx(rows.duration, abs=0.011)


def test_the_root_holds_still_and_turns_the_short_way():
    half = np.sqrt(0.5)
    root = [[0, 0, 0, 0, 0, 0, 1], *[[1, 0, 0, 0, 0, -half, -half]] * 2, [0, 0, 0, 0, 0, 0, 1]]
    motion = Motion([], [2, 3, 13, 14], np.zeros((4, 0)), root=root)
    poses = root_at(motion, np.linspace(2, 14, 121))
    assert poses[10:111] == pytest.approx(np.tile([1, 0, 0, 0, 0, half, half], (101, 1)))
    assert poses[:, 6].min() >= half - 1e-9

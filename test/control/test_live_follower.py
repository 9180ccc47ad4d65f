import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from live_curves import TICK, assert_within, limits_of, run_by_controller

from pose2robo_ros.control.live.follower import REACH, Follower
from pose2robo_ros.control.live.pace import STEP
from pose2robo_ros.control.live.target import TargetEstimator
from pose2robo_ros.trajectory.safety.gate import approve

pytest.importorskip("ruckig")


def follow(animation, limits, seconds, jitter=0.0, seed=0):
    """Send `animation(time)` at 30 fps, and return every stream, each approved."""
    random = np.random.default_rng(seed)
    follower = Follower(limits, np.zeros(len(limits.lower)))
    estimator, streams, number, due = TargetEstimator(), [], 0, 0.0
    for tick in range(round(seconds / STEP)):
        now = tick * STEP + random.uniform(0, jitter)
        while due <= now:
            pose = np.broadcast_to(animation(number / 30), limits.lower.shape)
            target = estimator.update(due, number, pose)
            number += 1
            due = max(due, number / 30 + random.uniform(0, jitter))
        if stream := follower.follow(now + 0.005, target.as_of(now)):
            streams.append((now, stream))
    for _, stream in streams:
        approve(stream, limits)
    return streams


@settings(max_examples=18)
@given(st.integers(0, 10**6), st.sampled_from(["scrub", "drag", "steps"]))
def test_no_animation_breaks_a_limit_though_the_sender_dies(seed, kind):
    random = np.random.default_rng(seed)
    ranges = ((-1.5, 1.3), (-0.3, 2), (0.5, 4), (-1.5, 0.5))
    limits = limits_of(*(10 ** random.uniform(*span, 5) for span in ranges))
    pace = random.uniform(0, 9, 5)
    animation = {
        "scrub": lambda time: random.uniform(-4, 4, 5),
        "drag": lambda time: 1.5 * limits.upper * np.sin(pace * time),
        "steps": lambda time: 4 * np.sign(np.sin(pace * time)),
    }[kind]
    _, positions = run_by_controller(follow(animation, limits, 1.5, 0.009, seed))
    assert np.ptp(positions, axis=0).min() > 0
    assert_within(positions, limits)


@pytest.mark.parametrize("jitter", [0.0, 0.008])
def test_a_sine_is_followed_closely(jitter):
    times, positions = run_by_controller(
        follow(lambda time: 0.5 * np.sin(np.pi * time), limits_of(), 5.0, jitter)
    )
    part = (times >= 1) & (times < 5)
    wave = 2j * np.mean(positions[part, 0] * np.exp(-1j * np.pi * times[part]))
    assert 0 < -np.angle(wave) / np.pi < 0.06
    assert abs(wave) == pytest.approx(0.5, rel=0.06)


@pytest.mark.parametrize("jitter", [0.0, 0.008])
@pytest.mark.parametrize(("amplitude", "pace"), [(0.5, np.pi), (0.2, 2 * np.pi), (0.8, 1.0)])
def test_a_smooth_sine_is_followed_without_chatter(amplitude, pace, jitter):
    limits = limits_of(
        acceleration=180.0 if amplitude > 0.5 else 20.0
    )  # a humanoid's, and an arm's
    times, positions = run_by_controller(
        follow(lambda time: amplitude * np.sin(pace * time), limits, 4.0, jitter)
    )
    accelerations = np.diff(positions[(times >= 1.5) & (times < 3.9), 0], 2) / TICK**2
    needed = amplitude * pace**2
    signs = np.sign(accelerations[np.abs(accelerations) > needed / 10])
    assert np.abs(accelerations).max() < 1.4 * needed
    assert np.count_nonzero(np.diff(signs)) <= 2.4 * pace / np.pi + 1


@pytest.mark.parametrize(("pose", "end"), [(1.0, 1.0), (0.02, 0.02), (7.0, 2.0)])
def test_a_jump_is_not_overshot_and_a_limit_is_reached_exactly(pose, end):
    streams = follow(lambda time: pose * (time > 0.3), limits_of(), 2.0)
    _, positions = run_by_controller(streams)
    assert (positions.max(), positions[-1, 0]) == pytest.approx((end, end), abs=1e-9)
    assert streams[-1][0] < 1.6, "a held pose needs no more trajectories"


def test_a_stream_is_short_however_far_the_target_is():
    _, last = follow(lambda time: 50.0, limits_of(reach=99.0), 1.0)[-1]
    shortest_stop = 3.0 / 2 * (3.0 / 20 + 20 / 200)
    assert np.ptp(last.positions) <= shortest_stop + 3.0 * (REACH + 2 * STEP)


def test_the_speed_is_forgotten_when_frames_stop_or_repeat():
    estimator = TargetEstimator()
    for number in range(5):
        target = estimator.update(number / 30, number, np.array([number / 60]))
    assert target.as_of(5 / 30).velocities == pytest.approx([0.5])
    assert target.as_of(6 / 30).velocities == [0.0]
    assert estimator.update(5 / 30, 4, np.array([4 / 60])).velocities == [0.0]

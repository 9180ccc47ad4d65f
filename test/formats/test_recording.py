"""Clocks and publishers as real robots have them, whatever file the messages came from."""

import numpy as np
import pytest
from small_robots import JOINTS, URDF, positions_at

from pose2robo_ros import InputError, Pose2RoboWarning
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.recordings.recording import Recording

pytestmark = pytest.mark.filterwarnings("error")
ROBOT = parse_urdf(URDF)
TIMES = np.arange(301) / 100
POSES = positions_at(TIMES)
EPOCH = 1_800_000_000 * 10**9


def driver(stamps=TIMES, arrivals=TIMES, poses=POSES, names=JOINTS):
    return list(zip(arrivals, stamps, [names] * len(poses), poses, strict=True))


def recorded(messages, with_arrivals=True):
    recording = Recording("run")
    for arrival, stamp, names, pose in sorted(messages, key=lambda message: message[0]):
        arrived = EPOCH + round(arrival * 1e9) if with_arrivals else None
        recording.add(names, pose, EPOCH + round(stamp * 1e9), arrived)
    return recording.motion(ROBOT)


def assert_true_motion(motion):
    assert motion.times == pytest.approx(TIMES, abs=1e-6)
    assert motion.positions == pytest.approx(POSES, abs=1e-9)


@pytest.mark.parametrize("pace", [1.0, 0.4], ids=["real time", "slow simulator"])
@pytest.mark.parametrize("step", [-0.015, -0.31, -3600, 0.5, 1e6])
@pytest.mark.parametrize("row", [4, 150, 290])
def test_a_step_of_the_robots_clock_is_taken_out(step, row, pace):
    transit = np.random.default_rng(row).uniform(0, 0.009, len(TIMES))
    messages = driver(TIMES + step * (np.arange(301) >= row), TIMES / pace + transit)
    with pytest.warns(Pose2RoboWarning, match="clock steps by"):
        assert_true_motion(recorded(messages))
    if step < 0:
        with pytest.warns(Pose2RoboWarning, match="clock steps by"):
            assert_true_motion(recorded(messages, with_arrivals=False))


@pytest.mark.parametrize("seed", range(20))
def test_time_in_transit_changes_nothing(seed):
    random = np.random.default_rng(seed)
    arrivals = TIMES + random.uniform(0, 0.009, 301) + 0.06 * (random.random(301) < 0.05)
    stall = random.integers(200)
    arrivals[stall : stall + 40] = arrivals[stall + 40] - np.arange(40, 0, -1) * 1e-6
    assert_true_motion(recorded(driver(arrivals=arrivals)))


def test_messages_lost_in_a_stall_are_no_clock_step():
    arrivals = TIMES.copy()
    arrivals[100:110] = 1.4 - np.arange(10, 0, -1) * 1e-6
    messages = driver(arrivals=arrivals)
    assert recorded(messages[:110] + messages[140:]).duration == pytest.approx(3)


@pytest.mark.parametrize("hardware", ["fixed step", "previous command", "true encoder"])
def test_a_jittering_control_loop_does_not_double_the_speed(hardware):
    stamps = TIMES + 0.008 * (np.random.default_rng(0).random(301) < 0.1)
    sampled = {"fixed step": TIMES, "previous command": np.append(0, stamps[:-1] + 0.01)}
    messages = driver(stamps, stamps, positions_at(sampled.get(hardware, stamps)))
    if hardware != "fixed step":
        del messages[20::37]  # a recorder loses some
    if hardware in sampled:
        with pytest.warns(Pose2RoboWarning, match="stamps jitter"):
            motion = recorded(messages)
    else:
        motion = recorded(messages)
    speeds = np.diff(motion.positions[:, 0]) / np.diff(motion.times)
    assert np.abs(speeds).max() == pytest.approx(2.1, rel=0.02)


def test_a_real_jolt_survives_jittering_stamps():
    stamps = TIMES + np.random.default_rng(0).uniform(0, 0.004, 301)
    poses = positions_at(stamps) + np.outer(TIMES > 1.5, [0.2, 0, 0, 0])
    motion = recorded(driver(stamps, stamps, poses))
    assert motion.times == pytest.approx(stamps - stamps[0], abs=1e-6)


def second_publisher(poses, names, every=10):
    times = TIMES[::every] + 0.005
    return driver(times, times, poses[::every], names)


def test_a_publisher_of_zeros_or_a_late_copy_is_left_out():
    late = positions_at(TIMES - 0.005)[:, ::-1]
    for poses, which in ((0 * POSES, "never change"), (late, "less often")):
        with pytest.warns(Pose2RoboWarning, match=f"two publishers disagree.*{which}"):
            assert_true_motion(recorded(driver() + second_publisher(poses, JOINTS[::-1])))


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("with_arrivals", [True, False])
def test_publishers_that_cannot_be_told_apart_are_refused(every, with_arrivals):
    for poses, names in ((0 * POSES, JOINTS), (POSES + 0.5, JOINTS), (POSES, JOINTS[::-1])):
        with pytest.raises(InputError, match="two publishers disagree"):
            recorded(driver() + second_publisher(poses, names, every), with_arrivals)


def test_noise_a_shake_and_a_change_of_publisher_are_one_robot():
    noisy = POSES + np.random.default_rng(0).normal(0, 0.03, POSES.shape) * [1, 1, 1, 0]
    shaking = POSES + np.outer(np.sin(TIMES * 80), [0.4, 0, 0, 0])
    for poses in (noisy, shaking):
        assert recorded(driver(poses=poses)).positions == pytest.approx(poses)
    first, second = driver(), driver(poses=POSES[:, ::-1], names=JOINTS[::-1])
    assert_true_motion(recorded(first[:100] + second[100:200] + first[200:]))


def test_a_recorder_whose_own_clock_steps_back_is_refused():
    times = TIMES - 0.505 * (TIMES > 1)
    with pytest.raises(InputError, match="clock stepped back"):
        recorded(driver(times, times))

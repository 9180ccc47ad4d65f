"""`play` with default settings on the real joint_trajectory_controller. `-s` shows the figures."""

import random
import signal
import time

import numpy as np
import pytest
import yaml
from ros_rig import BOUNDED_URDF, JOINTS, wave, write_rig
from ros_robots import HARDWARE, SCALABLE, SCALINGS, Setup, accelerations

from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.motion import Motion

pytest_plugins = ["ros_harness", "ros_robots"]
pytestmark = [pytest.mark.timeout(900), pytest.mark.parametrize("transport", ["action", "topic"])]

ACCELERATION = np.array([4.0, 4.0, 4.0, 0.4])
BRAKES = 20
STARTS = 10
ROWS = HARDWARE | SCALINGS


def write_limits(path):
    limits = {
        name: {
            "has_acceleration_limits": True,
            "max_acceleration": most,
            "has_jerk_limits": True,
            "max_jerk": 50 * most,
        }
        for name, most in zip(JOINTS, ACCELERATION.tolist(), strict=True)
    }
    path.write_text(yaml.safe_dump({"joint_limits": limits}))


def write_chain(path, names):
    joints = "".join(
        f'<link name="link_{index + 1}"/><joint name="{name}" type="revolute">'
        f'<parent link="link_{index}"/><child link="link_{index + 1}"/>'
        '<limit lower="-1" upper="1" velocity="2" effort="10"/></joint>'
        for index, name in enumerate(names)
    )
    path.write_text(f'<robot name="chain"><link name="link_0"/>{joints}</robot>')


def reaches(player, state, count):
    player.wait_for(lambda: player.out.splitlines().count(state) >= count, f"{state} {count}")


@pytest.mark.parametrize("hardware", ROWS)
def test_every_brake_is_gentle(ros, start_real_robot, transport, hardware):
    write_rig(ros.folder, wave(90.0), BOUNDED_URDF)
    write_limits(ros.folder / "limits.yaml")
    robot = start_real_robot(Setup("rig.urdf", {"arm": JOINTS}, **ROWS[hardware]))
    words = ["--controller", "auto", "--transport", transport, "--limits", "limits.yaml"]
    player = ros.start("play", "clip.csv", *words)
    chance = random.Random(1)
    spans = []
    for brake in range(1, BRAKES + 1):
        reaches(player, "playing", brake)
        time.sleep(chance.uniform(0.5, 1.0))
        began = time.time()
        assert ros.call("pose2robo/pause").success
        reaches(player, "paused", brake)
        spans.append((began, time.time()))
        assert ros.call("pose2robo/play" if brake < BRAKES else "pose2robo/stop").success
    assert player.wait() == 0, player.err

    stamps, output = robot.output("arm")
    shares = []
    for began, ended in spans:
        during = (stamps > began - 0.05) & (stamps < ended + 0.02)
        assert np.ptp(output[during], axis=0).max() > 0.005  # it was moving
        shares.append(np.abs(accelerations(stamps[during], output[during]) / ACCELERATION).max())
    overall = np.abs(accelerations(stamps, output) / ACCELERATION).max()
    print(
        f"\n{hardware} by {transport}: acceleration over its limit in a brake, median "
        f"{np.median(shares):.2f} and worst {max(shares):.2f}; in the whole run {overall:.2f}"
    )
    assert np.median(shares) <= 1
    assert overall <= 2


def test_one_of_two_controllers_is_scaled_in_motion(ros, start_real_robot, transport):
    motion = write_rig(ros.folder, wave(5.0), BOUNDED_URDF)
    write_limits(ros.folder / "limits.yaml")
    robot = start_real_robot(Setup("rig.urdf", {"arm": JOINTS[:2], "hand": JOINTS[2:]}, **SCALABLE))
    words = ["--controller", "auto", "--transport", transport, "--limits", "limits.yaml"]
    player = ros.start("play", "clip.csv", *words)
    player.says("playing")
    time.sleep(1.0)
    robot.scale("hand", 0.5)
    assert player.wait() == 0, player.err
    stamps, output = robot.output("arm")
    worst = np.abs(accelerations(stamps, output) / ACCELERATION[:2]).max()
    print(f"\nthe other arm by {transport}: acceleration over its limit {worst:.2f}")
    assert worst <= 1.05 and output[-1] == pytest.approx(motion.positions[-1, :2], abs=1e-4)


def test_a_ten_minute_clip_of_29_joints_starts_every_time(ros, start_real_robot, transport):
    names = tuple(f"joint_{index}" for index in range(29))
    write_chain(ros.folder / "chain.urdf", names)
    robot = start_real_robot(Setup("chain.urdf", {"body": names}))
    times = np.arange(60_001) / 100
    positions = 0.1 * np.sin(times[:, None] * np.linspace(1, 2, 29)) ** 2
    write_csv(Motion(names, times, positions), ros.folder / "long.csv")
    for _ in range(STARTS):
        player = ros.start("play", "long.csv", "--controller", "auto", "--transport", transport)
        player.says("playing")
        since = robot.count("body")
        time.sleep(2.0)
        reference = robot.reference("body", since)[1]
        player.signal(signal.SIGINT)
        assert player.wait() == 130, player.err
        assert (np.ptp(reference, axis=0) > 0.05).all()
        off_path = np.abs(reference[:, None] - positions[:400]).max(axis=2).min(axis=1)
        assert np.median(off_path) < 2e-3

"""`pose2robo bus` as a process, under the real player, with emulated servos that lag."""

import math
import signal
import sys

import numpy as np
import pytest
from reference import read_table, robot_path
from ros_harness import table, wait_for
from servo_bench import JOINTS

pytest_plugins = ["ros_harness", "servo_bench"]
TICK = math.tau / 4095
SWING = "unit: degree\nkeys: {0: {shoulder_pan: 0}, 2: {shoulder_pan: 60}, 4: {shoulder_pan: 0}}\n"


def start_bus(ros, arm, *words, **options):
    from sensor_msgs.msg import JointState

    states = ros.listen(JointState, "joint_states")
    files = ["--port", arm.wire.device, "--urdf", arm.urdf, "--calibration", arm.file]
    bus = ros.start("bus", *files, "--controller", "arm", *words, **options)
    bus.states = states
    bus.wait_for(lambda: states, "the servos' joint states")
    return bus


def play(ros, keys, **options):
    (ros.folder / "clip.yaml").write_text(keys)
    return ros.start("play", "clip.yaml", "--controller", "auto", "--skip", "collisions", **options)


def test_the_walk_throughs_emulated_arm_serves_the_bus(ros, arms, cli):
    files = ["--urdf", robot_path("so101"), "--port", "arm"]
    servos = ros.run(sys.executable, "-m", "pose2robo_ros", "bus-standin", *files, "-o", "arm.yaml")
    servos.says("6 emulated servos on arm")
    bus = ros.start("bus", *files, "--calibration", "arm.yaml")
    bus.says("holding")
    servos.signal(signal.SIGTERM)
    assert (servos.wait(), bus.wait()) == (0, 1)
    assert "arm is gone" in bus.err
    assert not (ros.folder / "arm").is_symlink()

    real = arms("feetech").wire.device
    refused = cli("bus", *files[:3], real, "--calibration", ros.folder / "arm.yaml")
    assert "is not the calibrated servo" in refused.err


def test_it_plays_a_clip_with_only_the_standalone_install_and_holds_on_exit(ros, arms):
    arm = arms("feetech")
    arm.servos["elbow_flex"].sag = 30  # 0.046 rad, over twice the player's own tolerance
    standalone = {"env": ros.without("control_msgs")}
    bus = start_bus(ros, arm, **standalone)
    player = play(
        ros, "unit: degree\nkeys: {0: {wrist_flex: 5}, 1: {wrist_flex: 40}}", **standalone
    )
    assert player.wait() == 0, player.err
    assert math.degrees((arm.servos["wrist_flex"].position - 2057) * TICK) == pytest.approx(
        40, 0.02
    )
    bus.signal(signal.SIGINT)
    assert bus.wait() == 0
    assert "holds its pose" in bus.out
    assert sorted(arm.stiff) == sorted(JOINTS)
    assert (np.diff(table(bus.states, JOINTS)[0]) > 0).all()


@pytest.mark.long
def test_a_clip_beyond_the_calibrated_range_is_refused_before_it_starts(ros, arms):
    arm = arms("feetech")
    arm.file.write_text(arm.file.read_text().replace("758", "1058").replace("3292", "2992"))
    arm.servos["shoulder_pan"].set(9, 4, 1058 | 2992 << 16)
    start_bus(ros, arm)
    player = play(ros, SWING.replace("60", "100"))
    assert player.wait() == 1
    assert "shoulder_pan" in player.out + player.err
    assert np.ptp(arm.goals("shoulder_pan")) == 0


@pytest.mark.long
def test_a_silent_servo_brakes_the_robot_and_ends_the_bus_and_the_player(ros, arms):
    arm = arms("dynamixel")
    bus = start_bus(ros, arm)
    player = play(ros, SWING)
    player.wait_for(lambda: arm.servos["shoulder_pan"].position > 2025 + 50, "the motion")
    arm.servos["shoulder_lift"].silent = True
    assert bus.wait() == 1
    assert 'error: "shoulder_lift" (servo 2) stopped answering' in bus.err
    assert player.wait() == 1
    assert (arm.goals("shoulder_pan").max() - 2025) * TICK < math.radians(45)
    assert "shoulder_lift" not in bus.states[-1].name
    assert arm.servos["shoulder_pan"].has_torque


def test_a_released_arm_is_recorded_and_a_service_makes_it_hold(ros, arms, cli):
    arm = arms("feetech")
    bus = start_bus(ros, arm, "--release", "--log", "by_hand.csv")
    arm.put("elbow_flex", 1997 + 20)
    wait_for(lambda: table(bus.states[-1:], ["elbow_flex"])[1] > 0.02)
    assert arm.stiff == []
    assert ros.call("bus/hold").success
    assert sorted(arm.stiff) == sorted(JOINTS)
    assert ros.call("bus/release").success
    assert arm.stiff == []
    bus.signal(signal.SIGTERM)
    assert bus.wait() == 0
    header, rows = read_table(ros.folder / "by_hand.csv")
    assert rows[-1, header.index("elbow_flex")] == pytest.approx(20 * TICK, abs=1e-5)
    fit = cli("fit", ros.folder / "by_hand.csv", "--urdf", arm.urdf, "-o", ros.folder / "fit.csv")
    assert fit.status == 0, fit.err

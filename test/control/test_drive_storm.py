"""Delays, lost messages, false states, speed scaling and obstacles, mixed by seed."""

import numpy as np
import pytest
from live_bench import LiveBench
from play_bench import FULL_LIMITS, PlayBench
from ros_rig import distance_from_path, wave

from pose2robo_ros.control.drive.drive import Phase

SEEDS = 8


def network(random, seed):
    return {
        "seed": seed,
        "delay": random.choice([0.017, 0.03, 0.1]),
        "loss": random.choice([0.05, 0.3]),
        "max_points": random.choice([40, 2000]),
        "velocities": random.random() < 0.5,
    }


def falsify(robot, kind, random):
    """From now on the joint states lie, in one of the ways that have been seen."""
    count = len(robot.position)
    one_joint = np.arange(count) == random.integers(2)
    frozen = robot.position
    robot.sense = [
        lambda seen: [seen],
        lambda seen: [seen, np.zeros(count)],  # a second publisher
        lambda seen: [seen + 2 * np.pi * one_joint],
        lambda seen: [frozen],
        lambda seen: [np.where(one_joint, frozen, seen)],
        lambda seen: [seen + (random.random() < 0.05) * random.normal(0, 1, count)],
    ][kind]


@pytest.mark.parametrize("seed", range(12))
def test_play_keeps_the_limits_and_the_path_and_ends_at_rest(seed):
    random = np.random.default_rng(seed)
    motion = wave(3.0)
    robot = {**network(random, seed), "reports": random.random() < 0.5}
    bench = PlayBench(motion, motion.positions[0], FULL_LIMITS, robot, timeout=2.0)
    bench.play_for(random.uniform(0, 0.7)).controls.pause()
    bench.wait(random.uniform(0, 1)).controls.play()
    bench.wait(random.uniform(0, 1.5))
    falsify(bench.robot, seed % 6, random)
    bench.run()
    assert bench.state == ("failed" if seed % 6 else "done"), bench.player.fault
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits()
    assert distance_from_path(np.array(bench.trace), motion.positions).max() < 2e-3


@pytest.mark.parametrize("seed", range(6))
def test_live_keeps_the_limits_and_ends_at_rest(seed):
    pytest.importorskip("ruckig")
    random = np.random.default_rng(seed)
    bench = LiveBench(robot=network(random, seed))
    pace = random.uniform(1, 4, 2)

    def pose(time):
        return 2.2 * np.sin(pace * time)

    bench.run(0.6, [0, 0])
    assert np.abs(np.diff(bench.run(random.uniform(0.7, 1.2), pose), axis=0)).max() > 0.02
    bench.control.disarm("paused")
    bench.run(random.uniform(0, 0.5), pose)
    assert bench.control.arm()[0]
    bench.run(random.uniform(1, 1.5), pose)
    assert bench.control.fault == ""
    falsify(bench.robot, seed % 6, random)
    bench.run(1.5, pose)
    while bench.control.drive.phase is not Phase.IDLE:  # the sender falls silent
        assert bench.robot.now() < bench.began + 20
        bench.run(0.1)
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits()
    if seed % 6 < 2:  # the others may go unseen on a slow or a continuous joint
        assert bool(bench.control.fault) == (seed % 6 > 0)


def slide(robot, speeds, wait):
    """Move each controller's speed slider to its new value, over 0.3 s as a UR does."""
    starts = [controller.speed for controller in robot.controllers]
    for values in np.linspace(starts, speeds, 31)[1:]:
        for controller, speed in zip(robot.controllers, values.tolist(), strict=True):
            controller.speed = speed
        wait(0.0099)


def scaled_network(random, seed):
    return {
        "seed": seed,
        "reports": True,
        "delay": random.choice([0.0, 0.017]),
        "loss": random.choice([0.0, 0.3]),
        "speed": random.choice([1.0, 0.7, 0.3]),
    }


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.long
def test_play_under_a_scaling_that_changes_never_jumps_and_stays_stopped(seed):
    random = np.random.default_rng(seed)
    robot = {**scaled_network(random, seed), "split": [None, 2][seed % 2]}
    bench = PlayBench(wave(20.0), wave().positions[0], FULL_LIMITS, robot, horizon=1.5)
    robot = bench.robot
    robot.to_robot.hold_next(random.choice([0.0, 0.2, 0.8]))
    bench.play_for(random.uniform(0, 1))
    for last in (False, False, True):
        speeds = random.choice([0.0, 0.2, 0.5, 1.0], len(robot.controllers))
        slide(robot, speeds, bench.wait)
        if last:
            bench.controls.stop()
        elif random.random() < 0.5:
            bench.controls.pause()
        bench.wait(random.uniform(0, 0.6)).controls.play()
    assert (bench.run().state, bench.player.fault) == ("stopped", "")
    stopped_at = bench.trace[-1]
    slide(robot, np.ones(len(speeds)), bench.stall)
    robot.assert_at_rest()
    np.testing.assert_allclose(bench.trace[-1], stopped_at, atol=1e-9)
    assert (robot.peak(1) <= robot.limits.velocity).all()
    assert (robot.peak(2) <= 2 * robot.limits.acceleration).all(), robot.peak(2)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.long
def test_live_eases_off_a_blocked_joint_under_any_scaling_on_a_slow_machine(seed):
    pytest.importorskip("ruckig")
    random = np.random.default_rng(seed)
    bench = LiveBench(robot={**scaled_network(random, seed), "split": [None, 1][seed % 2]})
    robot = bench.robot
    obstacle = random.uniform(0.8, 1.2)
    robot.body = lambda positions: np.minimum(positions, [obstacle, np.inf])
    robot.to_robot.hold_next(random.choice([0.0, 0.2]))
    bench.run(0.8, [0, 0])
    for speed in (0.0, random.choice([0.4, 1.0])):
        slide(robot, [speed] * len(robot.controllers), lambda _: bench.run(0.01, [0.6, 1]))
    while not bench.control.fault or bench.control.drive.phase is not Phase.IDLE:
        assert robot.now() < bench.began + 20
        robot.building_cycles = 3 * bool(bench.control.fault)
        bench.run(0.1, [2, 1])
    assert 'tracking error: "elbow"' in bench.control.fault
    robot.assert_at_rest()
    assert robot.trace[-1][0] == pytest.approx(obstacle, abs=0.075)
    assert (robot.peak(2) <= 2 * robot.limits.acceleration).all(), robot.peak(2)

"""Delays of up to 100 ms, lost messages and false states, mixed by seed into `play` and `live`."""

import numpy as np
import pytest
from live_bench import LiveBench
from play_bench import FULL_LIMITS, PlayBench
from ros_rig import distance_from_path, wave

from pose2robo_ros.control.drive.drive import Phase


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


@pytest.mark.parametrize("seed", range(18))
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


@pytest.mark.parametrize("seed", range(12))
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

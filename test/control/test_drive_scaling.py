"""Speed scaling, several controllers, and messages that come late."""

import re
from dataclasses import replace

import numpy as np
import pytest
from live_bench import LiveBench
from play_bench import FULL_LIMITS, PlayBench
from ros_rig import distance_from_path, wave

from pose2robo_ros.control.drive.drive import Phase
from pose2robo_ros.trajectory.safety.braking import stop_along


def playing(seconds, motion=None, **robot):
    motion = wave(20.0) if motion is None else motion
    robot = {"reports": True, **robot}
    return PlayBench(motion, motion.positions[0], FULL_LIMITS, robot).play_for(seconds)


def off_path(bench):
    return distance_from_path(np.array(bench.trace), bench.motion.positions).max()


@pytest.mark.parametrize("speed", [0.2, 0.5, 0.9])
def test_a_scaled_brake_keeps_the_limits_whichever_cycle_takes_it_up(speed):
    bench = playing(1.2 / speed, speed=speed, delay=0.017, max_points=40)
    bench.controls.stop()
    assert (bench.run().state, bench.player.fault) == ("stopped", "")
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits(jerk=False)
    assert off_path(bench) < 2e-3


@pytest.mark.parametrize(("speed", "words"), [(0.5, "50%.*set its parameters"), (0.0, "is 0")])
def test_no_motion_starts_at_a_scaling_at_which_it_could_not_be_stopped_smoothly(speed, words):
    bench = PlayBench(robot={"reports": True, "speed": speed, "relative": False}).run()
    assert re.search(words, bench.player.fault) and not bench.robot.sent


def test_a_controller_that_would_jolt_gets_as_few_messages_as_can_be_once_it_is_scaled():
    robot = {"reports": True, "relative": False}
    bench = PlayBench(wave(6.0), limits=FULL_LIMITS, robot=robot, horizon=1.5).play_for(0.2)
    bench.robot.controller.speed = 0.7
    before = len(bench.robot.sent)
    bench.run().assert_arrived()
    assert len(bench.robot.sent) == before + 1


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize("zero_after", [None, 0.2], ids=["before the stop", "in the brake"])
def test_a_stop_at_a_scaling_of_zero_holds_when_the_scaling_returns(relative, zero_after):
    bench = playing(1.0, relative=relative, loss=0.3)
    if zero_after:
        bench.controls.stop()
        bench.wait(zero_after)
    bench.robot.controller.speed = 0.0
    bench.wait(0.03 if zero_after else 0.5).controls.stop()
    held = bench.trace[-1]
    assert (bench.run().state, bench.player.fault) == ("stopped", "")
    bench.robot.controller.speed = 1.0
    bench.robot.assert_at_rest()
    np.testing.assert_allclose(bench.trace[-1], held, atol=1e-9)


@pytest.mark.parametrize("aborts", [True, False], ids=["by action", "by topic"])
def test_a_controller_that_is_deactivated_at_a_scaling_of_zero_does_not_hang_the_stop(aborts):
    bench = playing(1.0)
    robot = bench.robot
    robot.controller.speed = 0.0
    bench.wait(0.3)
    robot.deactivate()
    if aborts:
        robot.problem, robot.channels[0].is_taken_away = "aborted", True
    else:
        bench.controls.stop()
    assert bench.run(most=5.0).state == ("failed" if aborts else "stopped")


def test_live_says_why_it_does_not_start_at_a_scaling_that_would_jolt():
    pytest.importorskip("ruckig")
    bench = LiveBench(robot={"reports": True, "relative": False, "speed": 0.5})
    bench.run(2.2, [1, 0])
    assert "set its parameters" in bench.control.fault and not bench.robot.sent


def test_two_controllers_keep_to_one_path_if_only_one_is_scaled():
    motion = wave(1.5)
    bench = PlayBench(motion, motion.positions[0], FULL_LIMITS, {"reports": True, "split": 2})
    bench.robot.controllers[1].speed = 0.5
    bench.stall(0.1).play_for(1.5).controls.pause()
    bench.run(lambda: bench.state == "paused").controls.play()
    bench.run().assert_arrived()
    bench.robot.assert_within_limits(jerk=False)
    assert off_path(bench) < 0.01


def test_a_controller_that_is_scaled_in_motion_does_not_make_the_other_jump():
    bench = playing(0.8, wave(2.0), split=2, max_points=40)
    bench.robot.controllers[1].speed = 0.3
    bench.run().assert_arrived()
    assert (bench.robot.peak(2)[:2] <= FULL_LIMITS.acceleration[:2]).all()
    assert (bench.robot.peak(1) <= bench.robot.limits.velocity).all()


@pytest.mark.parametrize("speed", [1.0, 0.5])
@pytest.mark.parametrize("late", [0.2, 1.0])
def test_a_first_message_that_is_late_only_delays_the_start(speed, late):
    bench = PlayBench(wave(1.0), limits=FULL_LIMITS, robot={"reports": True, "speed": speed})
    bench.robot.properties = replace(bench.robot.properties, lossy=False)  # as a goal is
    bench.robot.to_robot.hold_next(late)
    bench.run().assert_arrived()
    bench.robot.assert_within_limits(jerk=False)


@pytest.mark.parametrize("stopped", [True, False])
def test_a_first_message_that_is_given_up_cannot_move_the_robot_later(stopped):
    bench = PlayBench(wave(20.0), robot={"reports": True})
    bench.robot.to_robot.hold_next(2.5)
    bench.run(lambda: bench.robot.sent).wait(0.5)
    if stopped:
        bench.controls.stop()
    assert ("did not take up" in bench.run().player.fault) != stopped
    bench.stall(3.0)
    assert not np.ptp(bench.trace, axis=0).any()


@pytest.mark.parametrize("reports", [True, False])
def test_a_late_brake_is_not_followed_by_a_second(reports):
    bench = playing(1.5, reports=reports)
    bench.robot.to_robot.hold_next(0.45)
    bench.controls.stop()
    assert (bench.run().state, len(bench.robot.sent)) == ("stopped", 2)
    bench.robot.assert_at_rest()


def test_a_controller_that_missed_a_change_is_braked_on_the_command_before():
    bench = playing(1.0)
    drive, wire = bench.drive, bench.robot.to_robot
    wire.cut = True
    assert drive.change(stop_along(drive.path, drive.earliest_change(), drive.limits).trajectory)
    bench.wait(0.2)
    wire.cut = False
    began = bench.now
    assert "is not running our trajectory" in bench.run().player.fault
    assert bench.now - began < 2.0 and "did not stop" not in bench.player.fault
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits()


@pytest.mark.parametrize("speed", [0.2, 0.5, 0.9])
def test_live_follows_a_scaled_robot_within_the_limits(speed):
    pytest.importorskip("ruckig")
    bench = LiveBench(robot={"reports": True, "speed": speed, "delay": 0.008})
    bench.run(0.5, [0, 0])
    path = bench.run(1.0 / speed, [2, -2])
    assert np.abs(np.diff(path, axis=0)).max() / 0.01 > 0.9 * 3 * speed
    assert bench.run(1.0, [2, -2])[-1] == pytest.approx([2, -2])
    bench.run(0.6, [0, 0])
    bench.control.disarm("paused")
    bench.run(1.0 + 0.3 / speed, [0, 0])
    assert (bench.control.drive.phase, bench.control.fault) == (Phase.IDLE, "")
    assert (bench.robot.peak(2) <= bench.robot.limits.acceleration).all()


def test_live_sends_nothing_more_to_a_controller_that_it_would_jolt():
    pytest.importorskip("ruckig")
    bench = LiveBench(robot={"reports": True, "relative": False}).at_full_speed()
    bench.robot.controller.speed = 0.5
    bench.run(0.02, [2, 0])
    count = len(bench.robot.sent)
    bench.run(1.5, [2, 0])
    assert "set its parameters" in bench.control.fault and len(bench.robot.sent) == count
    bench.robot.assert_at_rest()

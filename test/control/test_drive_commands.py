"""Commands continue commands: windows, brakes, lost messages, speed scaling and clocks."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_robot import CYCLE
from play_bench import FULL_LIMITS, PlayBench
from ros_rig import JOINTS, distance_from_path, wave

from pose2robo_ros.control.drive import sender
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.trajectory.curve.trajectory import State, Trajectory

WINDOWS = {"max_points": 40}


def lagging(bench, seconds):
    robot = bench.robot
    robot.body = lambda reference: robot.position + (reference - robot.position) * CYCLE / seconds
    return bench


@pytest.mark.parametrize("rules", ["jazzy", "lyrical"])
@pytest.mark.long
def test_a_long_clip_goes_in_windows_on_the_very_curve_of_one_message(rules, monkeypatch):
    monkeypatch.setattr(sender, "_UNPACKING", 0.0)  # so that both begin at the same moment
    whole, windowed = (
        PlayBench(wave(5.0), limits=FULL_LIMITS, robot={"rules": rules, **size}).run()
        for size in ({}, WINDOWS)
    )
    windowed.assert_arrived()
    assert len(whole.robot.sent) == 1 and len(windowed.robot.sent) > 5
    assert max(len(each.trajectory.times) for each in windowed.robot.sent) < 80
    np.testing.assert_allclose(windowed.trace, whole.trace, atol=1e-8)


@pytest.mark.parametrize(
    ("building_cycles", "seconds_per_point"),
    [(18, 3e-5), (0, 9e-5)],
    ids=["slow to build", "slow to read"],
)
def test_a_motion_does_not_begin_before_its_large_first_message_has_arrived(
    building_cycles, seconds_per_point
):
    bench = PlayBench(wave(150.0), limits=FULL_LIMITS, robot={"max_points": 4000})
    robot = bench.robot
    robot.building_cycles, robot.seconds_per_point = building_cycles, seconds_per_point
    bench.run(lambda: robot.sent)
    robot.building_cycles = 0
    assert len(robot.sent[0].trajectory.times) >= 4000
    bench.run(lambda: robot.controller.is_running)
    assert bench.drive.time <= 0
    bench.play_for(0.5).assert_smooth()
    assert bench.player.fault == ""


@pytest.mark.parametrize("rules", ["jazzy", "lyrical"])
@pytest.mark.parametrize("after", [0.2, 1.9])
def test_a_lagging_robot_is_braked_from_its_command_and_on_its_path(rules, after):
    bench = lagging(PlayBench(limits=FULL_LIMITS, robot={"rules": rules}), 0.04).play_for(after)
    first = len(bench.trace)
    bench.controls.stop()
    bench.run().assert_smooth()
    assert (bench.state, bench.player.fault) == ("stopped", "")
    assert distance_from_path(np.array(bench.trace[first:]), bench.motion.positions).max() < 1e-3


def test_a_dead_sender_leaves_a_robot_that_comes_to_rest_on_its_path():
    bench = PlayBench(wave(20.0), limits=FULL_LIMITS, robot=WINDOWS).play_for(1.0)
    first = len(bench.trace)
    bench.stall(2.2).robot.assert_at_rest()
    bench.assert_smooth()
    assert distance_from_path(np.array(bench.trace[first:]), bench.motion.positions).max() < 1e-3


@pytest.mark.parametrize("seconds", [0.3, 0.9, 1.2, 4.0])
@pytest.mark.long
def test_after_a_stall_of_our_own_the_clip_goes_on_from_where_the_robot_is(seconds):
    bench = PlayBench(wave(4.0), limits=FULL_LIMITS, robot=WINDOWS).play_for(0.6)
    bench.robot.from_robot.cut = True  # what comes meanwhile is not read at once
    bench.stall(seconds).player.step()
    bench.robot.from_robot.cut = False
    bench.run().assert_arrived()
    bench.assert_smooth()
    assert seconds < 1.2 or bench.drive.stalls == 1


@pytest.mark.parametrize("seconds", [0.1, 1.0])
def test_a_robot_that_takes_one_pose_at_a_time_never_jumps_after_a_stall(seconds):
    bench = PlayBench(robot={"sampled": True}).play_for(1.7)
    bench.stall(seconds).run().assert_arrived()
    assert (bench.robot.peak(1) <= bench.robot.limits.velocity).all()


@pytest.mark.parametrize("reports", [False, True])
def test_a_brake_that_is_lost_with_its_repeats_is_planned_anew(reports):
    bench = PlayBench(wave(20.0), limits=FULL_LIMITS, robot={"reports": reports}).play_for(1.5)
    bench.robot.to_robot.cut = True
    bench.controls.stop()
    bench.wait(0.2).robot.to_robot.cut = False
    bench.run().assert_smooth()
    assert (bench.state, bench.player.fault, len(bench.robot.sent)) == ("stopped", "", 3)
    bench.robot.assert_at_rest()


def test_a_robot_that_takes_no_brake_is_reported():
    bench = PlayBench(wave(20.0)).play_for(0.5)
    bench.robot.to_robot.cut = True
    bench.controls.stop()
    assert "did not stop after 3 brakes; use the emergency stop" in bench.run().player.fault


def with_hold(seconds):
    times = np.arange(round((2 + seconds) * 30) + 1) / 30
    moved = np.clip(times, 0, 1) + np.clip(times - 1 - seconds, 0, 1)
    eased = (moved - np.sin(2 * np.pi * moved) / (2 * np.pi)) * 0.4
    return Motion(JOINTS, times, eased[:, None] * [1, -1, 0.5, 0.04])


@pytest.mark.parametrize(
    ("speed", "motion"),
    [(0.1, wave(0.3)), (0.5, wave(2.0)), (0.4, with_hold(2.0)), (0.93, with_hold(6.0))],
)
@pytest.mark.long
def test_speed_scaling_that_is_not_reported_is_seen_in_the_joint_states(speed, motion):
    bench = PlayBench(motion, robot={"speed": speed}).run()
    bench.assert_arrived(atol=2e-3)
    shown = np.array([pose.positions for pose in bench.poses])
    late = len(shown) // 2
    np.testing.assert_allclose(shown[late:], bench.trace[late:], atol=0.3)


@pytest.mark.parametrize(("reports", "most"), [(True, 1.0), (False, 3.0)])
def test_a_scaled_robot_gets_its_windows_and_its_brake_where_it_is(reports, most):
    robot = {"speed": 0.4, "reports": reports, **WINDOWS}
    bench = PlayBench(wave(6.0), limits=FULL_LIMITS, robot=robot).play_for(6.0)
    place = bench.trace[-1]
    bench.controls.stop()
    bench.run().robot.assert_at_rest()
    assert bench.player.fault == "" and np.abs(bench.trace[-1] - place).max() < 0.3
    assert bench.robot.peak(2).max() <= 6.0 * most


@pytest.mark.parametrize(("speed", "after"), [(0.1, 0.9), (0.1, 1.5), (0.5, 0.6), (1.0, 0.9)])
def test_a_brake_before_the_scaling_is_known_begins_at_the_reported_set_point(speed, after):
    robot = {"speed": speed, "reports": True, "reports_speed": False}
    bench = PlayBench(limits=FULL_LIMITS, robot=robot)
    bench.run(lambda: bench.state == "lead-in").wait(after).controls.stop()
    assert bench.run().player.fault == ""
    bench.stall(5.0).robot.assert_at_rest()
    assert bench.robot.peak(1).max() <= 0.75  # the lead-in's


def test_a_reported_speed_of_zero_is_a_pause_and_no_fault():
    bench = PlayBench(robot={"reports": True, **WINDOWS}).play_for(1.0)
    bench.robot.controller.speed = 0.0
    bench.wait(5.0).robot.controller.speed = 1.0
    bench.run().assert_arrived()
    assert (bench.robot.peak(1) <= bench.robot.limits.velocity).all()


@pytest.mark.parametrize("error", [-3600.0, -0.06, 0.04, 1e6])
def test_a_robot_with_another_clock_is_stamped_in_its_own(error):
    bench = PlayBench(limits=FULL_LIMITS, robot=WINDOWS, paused=True)
    bench.robot.clock_error = error
    bench.stall(3.0).run().assert_arrived()
    bench.robot.assert_within_limits(jerk=False)


@pytest.mark.parametrize("step", [-2.0, 0.3])
def test_a_clock_that_steps_ends_the_motion_without_a_jump(step):
    bench = PlayBench(wave(20.0), limits=FULL_LIMITS, robot=WINDOWS).play_for(1.0)
    bench.run(lambda: bench.robot.to_robot.is_empty)  # one on its way has the old clock's stamp
    bench.robot.clock_error = step
    assert "clock stepped" in bench.run().player.fault
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits(jerk=False)


def test_without_stamps_each_trajectory_starts_on_arrival():
    bench = PlayBench(robot={"stamped": False, **WINDOWS}).run()
    bench.assert_arrived()
    assert (bench.robot.peak(1) <= bench.robot.limits.velocity).all()


def detour(drive, time, start=None):
    start = drive.path.state(time) if start is None else start
    ends = np.stack([start.rows, np.zeros((3, 4))], axis=1)
    return Trajectory.through(JOINTS, [time, time + 2.5], ends)


@pytest.mark.parametrize("later", [0.0, 2.5])
def test_the_path_can_be_changed_in_motion_now_or_beyond_this_window(later):
    bench = PlayBench(wave(6.0), limits=FULL_LIMITS, robot=WINDOWS).play_for(1.0)
    assert not bench.drive.change(detour(bench.drive, bench.drive.time - 0.01))
    assert bench.drive.change(detour(bench.drive, bench.drive.earliest_change() + later))
    bench.run().assert_smooth()
    assert bench.player.fault == "" and np.abs(bench.trace[-1]).max() < 1e-9


@pytest.mark.parametrize("flaw", ["velocity", "position", "does not continue", "at rest"])
@pytest.mark.parametrize("later", [0.0, 2.5])
def test_nothing_reaches_the_robot_that_has_not_passed_the_gate(flaw, later):
    bench = PlayBench(wave(6.0), limits=FULL_LIMITS, robot=WINDOWS).play_for(1.0)
    drive = bench.drive
    time = drive.earliest_change() + later
    way = detour(drive, time)
    spoiled = {
        "velocity": replace(way, times=time + (way.times - time) / 5),
        "position": replace(
            way, times=[time, time + 5], positions=[way.positions[0], [0, 1.1, 0, 0]]
        ),
        "does not continue": detour(drive, time, State.at_rest(way.positions[0])),
        "at rest": replace(way, velocities=way.velocities[[0, 0]]),
    }[flaw]
    assert not drive.change(spoiled)
    assert "was not sent" in bench.run().player.fault
    assert flaw in bench.player.fault or flaw in ("velocity", "position")
    bench.assert_smooth()

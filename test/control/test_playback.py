"""The player and its drive against a made-up robot, with no clock and no ROS."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_robot import CYCLE
from play_bench import FULL_LIMITS, LIMITS, PlayBench
from ros_rig import JOINTS, distance_from_path, wave

from pose2robo_ros.control.drive.controls import Controls
from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.control.player.builder import preview_without_robot
from pose2robo_ros.control.player.clip import Poses
from pose2robo_ros.control.player.events import Announcer
from pose2robo_ros.control.player.player import Player
from pose2robo_ros.control.player.preview import PreviewDrive, UncheckedPlanner
from pose2robo_ros.control.player.show_control import ShowControl
from pose2robo_ros.model.errors import SafetyError
from pose2robo_ros.model.motion import Motion


@pytest.mark.parametrize("limits", [LIMITS, FULL_LIMITS])
def test_one_gentle_lead_in_then_the_clip_from_rest_to_rest(limits):
    bench = PlayBench(start=(-1.5, 0.8, 1.0, 0.0), limits=limits).run()
    bench.assert_arrived()
    bench.assert_smooth()
    assert len(bench.robot.sent) == 1
    trace, states = np.array(bench.trace), np.array(bench.states)
    assert np.abs(np.diff(trace[states == "lead-in"], axis=0)).max() / CYCLE <= 0.75
    assert distance_from_path(trace[states == "playing"], bench.motion.positions).max() < 1e-3
    assert 3.0 < (states == "playing").sum() * CYCLE < 3.7
    np.testing.assert_allclose([pose.positions for pose in bench.poses], trace, atol=0.01)


@pytest.mark.parametrize("limits", [LIMITS, FULL_LIMITS])
@pytest.mark.parametrize("after", [0.15, 0.5, 2.1, 4.05])
def test_pause_brakes_and_resume_goes_on_from_there(limits, after):
    bench = PlayBench(limits=limits).wait(after)
    bench.controls.pause()
    asked = bench.now
    bench.run(lambda: bench.state == "paused")
    assert bench.now - asked < 1.2
    frame, place = bench.poses[-1].frame, bench.trace[-1]
    bench.wait(1.0)
    np.testing.assert_allclose(bench.trace[-1], place, atol=1e-6)
    bench.controls.play()
    count = len(bench.poses)
    bench.run().assert_arrived()
    assert min(pose.frame for pose in bench.poses[count:]) == frame
    bench.assert_smooth()


def test_a_stop_ends_at_rest_and_cannot_be_taken_back():
    bench = PlayBench().play_for(0.2)
    bench.controls.stop()
    assert not bench.controls.play()[0]
    bench.run()
    assert (bench.state, bench.player.fault, len(bench.robot.sent)) == ("stopped", "", 2)
    bench.robot.assert_at_rest()


@pytest.mark.parametrize("after", np.arange(0.5, 1.3, 0.1))
def test_braking_never_passes_a_position_limit(after):
    times = np.arange(61) / 30
    motion = Motion(("elbow",), times, np.sin(1.57 * times)[:, None] * 0.9999)
    bench = PlayBench(motion, limits=FULL_LIMITS).play_for(after)
    bench.controls.stop()
    assert np.array(bench.run().trace)[:, 1].max() <= 1.0


def test_the_loop_seam_is_a_smooth_move_and_so_is_the_roots():
    clip = wave(1.0)
    root = np.column_stack([clip.times, np.zeros((len(clip), 5)), np.ones(len(clip))])
    bench = PlayBench(replace(clip, root=root), loop=True, limits=FULL_LIMITS)
    bench.run(lambda: bench.player.passes == 3).assert_smooth()
    along = np.array([pose.root[0] for pose in bench.poses])
    assert np.abs(np.diff(along)).max() < 0.02 and np.abs(np.diff(along)).sum() > 4.9


def test_a_robot_moved_while_paused_gets_a_new_lead_in():
    bench = PlayBench().play_for(1.0)
    bench.controls.pause()
    bench.run(lambda: bench.state == "paused")
    bench.push_to([-1, 0, 0, 0], seconds=1.0)
    bench.controls.play()
    bench.run().assert_arrived()
    np.testing.assert_allclose(
        bench.robot.sent[-1].trajectory.positions[0], [-1, 0, 0, 0], atol=5e-3
    )


def test_a_robot_just_outside_a_limit_is_led_in_and_one_far_outside_is_refused():
    PlayBench(start=(0, 1.05, 0, -1e-4)).run().assert_arrived()
    bench = PlayBench(start=(0, 1.6, 0, 0)).run()
    assert '"elbow" stands at 1.6' in bench.player.fault and not bench.robot.sent


@pytest.mark.parametrize("wrapping_driver", [False, True])
def test_a_continuous_joint_stays_on_its_turn(wrapping_driver):
    times = np.arange(91) / 30
    angles = (2.5 * times + 2.9 + np.pi) % (2 * np.pi) - np.pi
    start = -3.0 if wrapping_driver else 4 * np.pi - 3.0
    bench = PlayBench(Motion(("wrist",), times, angles[:, None]), start=(0, 0, start, 0), loop=True)
    if wrapping_driver:
        bench.robot.sense = lambda positions: [(positions + np.pi) % (2 * np.pi) - np.pi]
    bench.run(lambda: bench.player.passes == 2).assert_smooth()
    assert bench.player.fault == ""
    assert bench.trace[-1][2] == pytest.approx(start + 5.9 + 7.5)


def test_joints_that_the_clip_lacks_or_that_are_ignored_are_held():
    motion = wave(joints=("elbow", "wrist"))
    bench = PlayBench(motion, start=(0.7, 0, 0.2, 0.01), ignore=("wrist",)).run()
    assert bench.state == "done"
    np.testing.assert_allclose(
        np.array(bench.trace)[:, [0, 2, 3]] - [0.7, 0.2, 0.01], 0, atol=1e-12
    )


@pytest.mark.parametrize("frames", [1, 2])
def test_the_shortest_clips(frames):
    motion = Motion(JOINTS, np.arange(frames) / 30, wave().positions[:frames])
    PlayBench(motion).run().assert_arrived()
    PlayBench(motion, start=motion.positions[0]).run().assert_arrived()


def test_a_clip_of_only_a_mimic_joint_drives_its_leader():
    bench = PlayBench(Motion(("thumb",), np.array([0.0, 1.0]), np.array([[-0.01], [-0.03]]))).run()
    assert bench.trace[-1][3] == pytest.approx(0.03)


def test_a_wrap_never_reaches_a_robot_even_with_no_velocity_limit():
    seven = np.full(5, 7.0)
    wide = replace(LIMITS, lower=-seven, upper=seven, velocity=seven * np.inf)
    motion = Motion(("elbow",), np.arange(4) / 30, np.array([[3.08], [3.12], [-3.12], [-3.08]]))
    with pytest.raises(SafetyError, match='"elbow" jumps a whole turn at frame 3'):
        PlayBench(motion, limits=wide)
    assert Poses(motion).at(0.05).positions == pytest.approx([np.pi])


def test_the_robot_of_a_killed_player_is_at_rest_within_seconds():
    bench = PlayBench(wave(60.0), limits=FULL_LIMITS, horizon=NodeSettings.horizon).play_for(1.0)
    bench.stall(5.0).robot.assert_at_rest()
    bench.assert_smooth()


def test_a_clip_ends_when_the_robot_has_arrived_and_not_when_its_time_is_up():
    bench = PlayBench(wave(1.0)).play_for(0.5)
    bench.robot.body = lambda reference: reference + np.array([0, 0, 0.05, 0])
    assert bench.run().state == "failed"
    assert [event["event"] for event in bench.events] == ["start"]


@pytest.mark.parametrize(("loop", "last", "state"), [(False, 1.0, "done"), (True, 0.2, "playing")])
def test_preview_hits_both_ends_pauses_and_loops(loop, last, state):
    motion = Motion(("a",), np.array([5.0, 6.0]), np.array([[0.0], [1.0]]))
    library = preview_without_robot("clip", motion, 1.0, None, loop)
    controls = Controls()
    now = 0.0
    drive = PreviewDrive(LIMITS.select(()), np.zeros(0), lambda: now)
    cues = ShowControl(library, controls, print).cues
    player = Player(UncheckedPlanner(library), cues, drive, controls, Announcer([].append), None)
    shown = []
    for now in np.arange(7) * 0.3:
        controls.pause() if 0.5 < now < 1.0 else controls.play()
        player.step()
        shown.append(player.pose(now).positions[0])
    np.testing.assert_allclose(shown, [0, 0.3, 0.6, 0.6, 0.6, 0.9, last])
    assert player.state.value == state

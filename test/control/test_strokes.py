"""A gripper that grasps gets one goal for each stroke."""

import numpy as np
import pytest
from live_bench import LiveBench

from pose2robo_ros.control.drive.strokes import Strokes
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of


def goals_of(positions):
    """The times and positions of the goals for a clip at 30 fps."""
    times = np.arange(len(positions)) / 30
    path = trajectory_of(Motion(("finger",), times, np.array(positions)[:, None]))
    strokes = Strokes(0, positions[0], min_stroke=0.0025)
    goals = [(time, strokes.next_goal(path, time)) for time in np.arange(-0.2, times[-1], 0.01)]
    return np.array([each for each in goals if each[1] is not None]).reshape(-1, 2).T


def test_each_goal_goes_as_its_stroke_begins_whether_a_hold_or_a_reversal_ends_it():
    keys = ([0, 0.5, 1.5, 2, 2.5, 3.5, 4], [0.04, 0.04, 0.01, 0.01, 0.03, 0.0, 0.0])
    times, positions = goals_of(np.interp(np.arange(121) / 30, *keys))
    assert positions == pytest.approx([0.01, 0.03, 0.0], abs=5e-4)
    assert times == pytest.approx([0.5, 2.0, 2.5], abs=0.1)


def test_a_recordings_noise_is_no_stroke():
    noise = np.random.default_rng(0).normal(0, 2e-4, 90)
    _, positions = goals_of(np.interp(np.arange(90) / 30, [1, 2], [0.04, 0.0]) + noise)
    assert positions == pytest.approx([0.0], abs=1e-3)


def test_a_live_stroke_gets_its_goal_when_its_end_is_known():
    pytest.importorskip("ruckig")
    bench = LiveBench()
    strokes, goals = Strokes(0, 0.0, min_stroke=0.01), []
    bench.robot.stream = lambda _, time, path: goals.append(strokes.next_goal(path, time))
    bench.run(2.0, lambda now: [np.clip(now - 0.3, 0, 1), 0])
    assert [goal for goal in goals if goal is not None] == pytest.approx([1.0])

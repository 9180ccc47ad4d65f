import numpy as np
import pytest

from pose2robo_ros.model.motion import Marker, Motion


def test_between_frames_the_joints_run_straight_and_beyond_the_ends_they_hold():
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.01, 1, 20))
    motion = Motion(("a", "b"), times, random.normal(size=(20, 2)))
    wanted = np.concatenate([times, random.uniform(-3, times[-1] + 3, 200)])
    expected = np.column_stack([np.interp(wanted, times, column) for column in motion.positions.T])
    np.testing.assert_allclose(motion.positions_at(wanted), expected, atol=1e-12)
    one_by_one = [motion.positions_at(time) for time in wanted.tolist()]
    np.testing.assert_array_equal(one_by_one, motion.positions_at(wanted))
    np.testing.assert_array_equal(motion.positions_at(times[3]), motion.positions[3])


def test_an_angle_that_wraps_goes_the_short_way():
    motion = Motion(("a",), [0.0, 1.0], [[3.0], [-3.0]])
    positions = motion.positions_at([0.5, 1.0], wraps=np.array([[-1.0]]))
    assert motion.positions_at(0.5, wraps=np.array([[-1.0]])) == positions[0]
    assert positions[:, 0] == pytest.approx([np.pi, -3.0])


def test_one_frame_holds_for_ever():
    assert Motion(("a",), [2.0], [[0.3]]).positions_at([0.0, 5.0]).tolist() == [[0.3], [0.3]]


def test_markers_are_in_time_order_and_survive_a_selection():
    markers = [Marker("late", 0.9), Marker("early", 0.1)]
    motion = Motion(("a", "b"), [0.0, 1.0], np.zeros((2, 2)), markers=markers)
    assert [marker.name for marker in motion.select(["b"]).markers] == ["early", "late"]

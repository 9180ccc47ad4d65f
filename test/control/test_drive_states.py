"""Joint states, the log's rows, and who owns which joints."""

import numpy as np
import pytest
from play_bench import ROBOT
from reference import read_table
from ros_rig import JOINTS

from pose2robo_ros.control.drive.log import CsvLog
from pose2robo_ros.control.drive.log_rows import LogRows
from pose2robo_ros.control.drive.measured import JointStateMerger, Measured
from pose2robo_ros.control.drive.ownership import layouts
from pose2robo_ros.control.drive.settings import Controller
from pose2robo_ros.model.errors import InputError


def test_time_in_transit_is_no_error_in_the_log(tmp_path):
    """Two publishers at 50 and 25 Hz, whose states take 40 and 80 ms to come."""
    log = CsvLog(tmp_path / "log.csv")
    rows = LogRows(log)
    for now in np.arange(200) / 100:
        stamps = np.array([(now - 0.04) // 0.02 * 0.02, (now - 0.08) // 0.04 * 0.04])
        measured = Measured(("a", "b"), np.sin(2 * stamps), np.zeros(2), stamps)
        rows.add(now, ("a", "b"), np.full(2, np.sin(2 * now)), None, measured)
    rows.close()
    log.close()
    header, table = read_table(tmp_path / "log.csv")
    assert header == ["time", "a", "b", "a measured", "b measured"] and len(table) == 200
    np.testing.assert_allclose(table[:-12, 3:], table[:-12, 1:3], atol=1e-3)


def test_the_log_has_a_robot_that_rested_through_a_gap_in_the_joint_states(tmp_path):
    log = CsvLog(tmp_path / "log.csv")
    rows = LogRows(log)
    for now, stamp in ((0.3, 0.0), (0.4, 0.4)):
        measured = Measured(("a",), np.ones(1), np.zeros(1), np.array([stamp]))
        rows.add(now, ("a",), np.ones(1), None, measured)
    rows.close()
    log.close()
    assert read_table(tmp_path / "log.csv")[1][:, 2].tolist() == [1, 1]


def test_the_log_makes_up_no_measurement_inside_a_gap_in_the_joint_states(tmp_path):
    log = CsvLog(tmp_path / "log.csv")
    rows = LogRows(log)
    for now in np.arange(100) / 100:
        stamp = np.array([0.3 if 0.3 < now < 0.7 else now])
        measured = Measured(("a",), np.sin(5 * stamp), np.zeros(1), stamp)
        rows.add(now, ("a",), np.sin([5 * now]), None, measured)
    rows.close()
    log.close()
    table = read_table(tmp_path / "log.csv")[1]
    assert np.isnan(table[37:64, 2]).all() and np.isfinite(table[:31, 2]).all()
    assert np.nanmax(np.abs(table[:, 2] - table[:, 1])) < 0.07


def test_joint_states_merge_by_name_from_any_publishers():
    merger = JointStateMerger(["a", "b"])
    merger.add(1.0, ["other", "b"], [9.0, 2.0], stamp=5.0)
    assert merger.latest.older_than(0.5, 1.0) == ["a"]
    merger.add(1.1, ["b", "a"], [np.nan, 1.0], [0.0, 0.25])
    merger.add(1.2, ["b"], [2.0], stamp=5.0)  # the same message again
    merger.add(1.3, ["a", "b"], [])
    assert merger.latest.times.tolist() == [1.1, 1.0]
    merger.add(1.5, ["b"], [3.0], stamp=5.5)
    assert merger.latest.positions.tolist() == [1.0, 3.0]
    assert merger.latest.velocities.tolist() == [0.25, 2.0]


def test_who_owns_which_joints():
    arm, hand, axes = Controller("arm"), Controller("hand", ("finger",)), list(ROBOT.axes)
    assert layouts(ROBOT, [arm, hand], ["elbow", "finger"], axes) == [
        {"hand": ("finger",), "arm": ("elbow",)},
        {"hand": ("finger",), "arm": ("elbow", "shoulder", "wrist")},
    ]
    assert [each["arm"] for each in layouts(ROBOT, [arm], JOINTS, axes)] == [JOINTS, tuple(axes)]
    with pytest.raises(InputError, match='controller="arm=JOINT'):
        layouts(ROBOT, [arm, Controller("hand")], JOINTS, axes)

import pytest

from pose2robo_ros.control.drive.cycles import Cycles


def test_a_late_cycle_and_lost_reports_do_not_move_the_grid():
    cycles = Cycles()
    assert cycles.first_after(7.0) == 7.0
    for count in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 13, 14.4):
        cycles.add(5.002 + count / 100)
    assert cycles.period == pytest.approx(0.01)
    assert cycles.first_after(5.173) == pytest.approx(5.182)

"""Reports lead with a summary, in which no kind of finding can hide another."""

from dataclasses import replace

import numpy as np
import pytest

from pose2robo_ros import SafetyError
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.trajectory.safety.check import check_motion
from pose2robo_ros.trajectory.safety.finding import CURES, Finding
from pose2robo_ros.trajectory.safety.summary import runners_up, summarise, summary_lines


def found(kind, value, frame, joint=None, **fields):
    return Finding(joint, kind, frame, frame / 30, value, 1.0, frame, frame + 1, **fields)


@pytest.fixture(scope="module")
def report():
    """The elbow passes its limit 60 times, and once the wrist is too fast."""
    times = np.arange(3601) / 30
    elbow = 1.1 - 0.2 * np.cos(np.pi * times)
    elbow[1530] += 0.002
    wrist = np.interp(times, [100, 100.2], [0, 2.5])
    motion = Motion(("elbow", "wrist_roll"), times, np.c_[elbow, wrist], source="dance.csv")
    limits = robot_limits(load_urdf(demo_urdf("arm")))
    return check_motion(motion, replace(limits, acceleration=limits.jerk))


def test_many_of_one_kind_do_not_hide_another_kind(report):
    verdict, position, position_cure, velocity, velocity_cure, *_ = report.lines(40)
    assert verdict.startswith("dance.csv: 61 violations (60 position, 1 velocity)")
    assert "60 times  elbow: position 1.302 rad at frame 1531" in position
    assert "clamp=True" in position_cure
    assert "once  wrist_roll: velocity" in velocity
    assert "`pose2robo fit`" in velocity_cure
    with pytest.raises(SafetyError, match="60 more: 59 position, 1 velocity"):
        report.require()


@pytest.mark.parametrize(("most", "shown"), [(0, 2), (40, 40), (None, 61)])
def test_each_violation_is_listed_once_or_counted(report, most, shown):
    text = "\n".join(report.lines(most))
    assert sum(text.count(violation.line()) for violation in report.violations) == shown
    assert (f"and {61 - shown} more" in text) == (shown < 61)


def test_the_json_has_the_keys_of_a_limit_check(report):
    keys = "joint kind frame time value limit first_frame last_frame unit cause links"
    assert set(report.to_json()["violations"][0]) >= set(keys.split())


def test_a_pair_that_collides_often_takes_one_line():
    faults = [found("collision", 0.001 * n, n, links=("hand", "hip")) for n in range(1, 37)]
    faults += [found("sink", 0.03, 5, links=("foot",)), found("collision", 0.002, 9, links="ab")]
    often, seldom, _, sink, _ = summary_lines(summarise(faults))
    assert '36 times  collision: "hand" hits "hip"; their hulls overlap by 36 mm' in often
    assert '"a" hits "b"' in seldom
    assert '"foot" is 30 mm under the floor' in sink


def test_a_cause_is_named_even_when_it_is_not_the_worst():
    findings = [found("velocity", 9, 1, "knee"), found("velocity", 2, 78, "knee", cause="flip")]
    assert "flip at frame 78" in summary_lines(summarise(findings))[0]


def test_problems_take_turns_at_the_lines_that_are_left():
    findings = [found("velocity", 50 - n, n, "knee") for n in range(9)]
    findings += [found("jerk", 3 - n / 2, n, "hip") for n in range(3)]
    chosen = runners_up(summarise(findings), 4)
    assert [(each.joint, each.value) for each in chosen] == [
        ("knee", 49),
        ("knee", 48),
        ("hip", 2.5),
        ("hip", 2),
    ]


@pytest.mark.parametrize("kind", CURES)
def test_every_kind_has_words(kind):
    finding = found(kind, 2.0, 7, "knee", links=("shin",))
    assert kind in finding.line() and "7" in finding.line()
    amounts = ("1 rad", "2 rad", "200%", "2000 mm", "tips")
    assert any(amount in finding.amount() for amount in amounts)

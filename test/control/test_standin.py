"""The stand-in's rules and curves, on a made-up clock."""

import numpy as np
import pytest
from scipy.interpolate import BPoly

from pose2robo_ros.control.standin import (
    Distro,
    Goal,
    GoalState,
    MockHardware,
    Point,
    Rules,
    Standin,
    Tolerances,
    Velocities,
)
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import demo_urdf

ROBOT = load_urdf(demo_urdf())
NAMES = ["shoulder_pan", "elbow"]
REST = Point(1.0, [1.0, 2.0], [0.0, 0.0])
RAMP = [Point(0.0, [0.0, 0.0]), Point(4.0, [4.0, 0.0])]  # the first joint at 1 rad/s
START = np.zeros(len(ROBOT.joint_names))
CYCLE = 0.01


def standing(**options):
    """At rest, with its clock at 10 s."""
    standin = Standin(ROBOT, {"arm": NAMES}, START, **options)
    standin.advance(10.0)
    return standin


def run(standin, seconds):
    """The reference's positions in each of the next cycles."""
    rows = []
    for _ in range(round(seconds / CYCLE)):
        standin.advance(standin.time + CYCLE)
        rows.append(standin.controllers["arm"].reference.positions)
    return np.array(rows)


def offer(standin, points, start=None, names=NAMES):
    assert standin.offer("arm", Goal(names, points, start), standin.time) == ""


def measured(standin, name):
    return standin.positions[list(ROBOT.axes).index(name)]


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        (Goal([], [REST]), "names 0 joints"),
        (Goal(["elbow"], [Point(1.0, [1.0])]), "names 1 joints"),
        (Goal(NAMES, []), "no points"),
        (Goal(["elbow", "c"], [REST]), '"c"'),
        (Goal(NAMES, [Point(1.0, [1.0])]), "wrong length"),
        (Goal(NAMES, [Point(1.0, [1.0, 2.0], [0.0])]), "wrong length"),
        (Goal(NAMES, [REST, REST]), "do not rise"),
        (Goal(NAMES, [REST], start=8.9), "in the past"),
        (Goal(NAMES, [Point(1.0, [1.0, 2.0], [0.0, 2e-7])]), "not at rest"),
        (Goal(NAMES, [Point(1.0, [1.0, 2.0], effort=[1.0, 1.0])]), "efforts"),
    ],
)
def test_it_rejects_what_the_controller_rejects(goal, reason):
    assert reason in standing().offer("arm", goal, 10.0)
    assert standing().send_goal("arm", goal, 10.0) is None


def test_it_guards_against_nothing_else():
    standin = standing()
    offer(standin, [Point(0.0, [np.nan, 1e6])])
    np.testing.assert_equal(run(standin, CYCLE), [[np.nan, 1e6]])


@pytest.mark.parametrize("fields", [1, 2, 3])
def test_it_interpolates_by_the_fields_given_from_the_measured_state(fields):
    knots = np.random.default_rng(fields).normal(size=(4, 3, 2))
    knots[0] = 0
    knots[-1, 1] = 0
    times = [0.0, 0.405, 0.505, 1.5]
    points = [Point(t, *knot[:fields, ::-1]) for t, knot in zip(times, knots, strict=True)]
    standin = standing()
    offer(standin, points[1:], names=NAMES[::-1])
    curve = BPoly.from_derivatives(times, knots[:, :fields])
    for at in np.arange(150) * CYCLE:
        run(standin, CYCLE)
        point = standin.controllers["arm"].reference
        got = [point.positions, point.velocities, point.accelerations]
        np.testing.assert_allclose(got, [curve(at, order) for order in range(3)], atol=1e-6)
    np.testing.assert_equal(run(standin, 0.1)[-1], knots[-1, 0])


def test_accelerations_without_velocities_command_zero():
    standin = standing()
    offer(standin, [Point(t, [1.0, 1.0], (), [0.0, 0.0]) for t in (0.0, 1.0)])
    assert run(standin, 0.5)[-1].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("distro", "step"),
    [(Distro.HUMBLE, CYCLE), (Distro.JAZZY, CYCLE), (Distro.LYRICAL, -1.0)],
)
def test_a_past_stamp_joins_midway_but_on_lyrical_counts_as_now(distro, step):
    standin = standing(rules=Rules(distro))
    offer(standin, RAMP, start=10.0)
    last = run(standin, 1.0)[-1, 0]
    offer(standin, RAMP, start=10.0)
    assert run(standin, CYCLE)[0, 0] - last == pytest.approx(step)


def test_on_lyrical_the_old_trajectory_runs_until_a_future_stamp():
    standin = standing(rules=Rules(Distro.LYRICAL))
    offer(standin, [Point(t, [t, 0.0]) for t in np.arange(400) * CYCLE], start=10.0)
    run(standin, 1.0)
    offer(standin, [Point(1.0, [0.0, 0.0])], start=11.5)
    positions = run(standin, 2.0)[:, 0]
    assert positions.max() == pytest.approx(1.49)  # one cycle is repeated
    assert positions[-1] == 0


@pytest.mark.parametrize(("distro", "cycles"), [(Distro.HUMBLE, 0), (Distro.JAZZY, 2)])
def test_from_the_desired_state_humble_repeats_a_cycle_and_jazzy_skips_one(distro, cycles):
    standin = standing(rules=Rules(distro, True), body=MockHardware(START, lag=0.04))
    offer(standin, RAMP, start=10.0)
    last = run(standin, 1.0)[-1, 0]
    offer(standin, [Point(3.0, [4.0, 0.0])])
    assert run(standin, CYCLE)[0, 0] - last == pytest.approx(cycles * CYCLE, abs=1e-4)


def test_humble_takes_a_moving_end_and_never_answers_a_preempted_goal():
    standin = standing(rules=Rules(Distro.HUMBLE))
    moving = Goal(NAMES, [Point(0.1, [0.1, 0.0], [1.0, 0.0])])
    outcomes = [standin.send_goal("arm", moving, 10.0) for _ in range(2)]
    run(standin, 0.2)
    assert [each.status for each in outcomes] == [GoalState.EXECUTING, GoalState.SUCCEEDED]


def test_hardware_without_velocities_restarts_a_trajectory_from_rest():
    standin = standing(reports=Velocities.ZERO)
    offer(standin, RAMP)
    run(standin, 1.0)
    offer(standin, [Point(1.0, [2.0, 0.0], [0.0, 0.0])])
    assert np.diff(run(standin, 2 * CYCLE)[:, 0]) / CYCLE < 0.05


def test_its_own_tolerance_stops_a_blocked_joint_that_is_driven_by_topic():
    body = MockHardware(START)
    body.blocked[:] = True
    standin = standing(rules=Rules(tolerances=Tolerances({NAMES[0]: 0.2})), body=body)
    offer(standin, RAMP)
    positions = run(standin, 1.0)[:, 0]
    assert (positions.max(), positions[-1]) == (pytest.approx(0.2, abs=0.011), 0)


def test_an_inactive_controller_leaves_the_joints_where_they_were():
    standin = standing()
    outcome = standin.send_goal("arm", Goal(NAMES, RAMP), 10.0)
    run(standin, 0.5)
    standin.switch("arm", active=False)
    assert (outcome.status, outcome.code) == (GoalState.ABORTED, -1)
    assert "not active" in standin.offer("arm", Goal(NAMES, RAMP), standin.time)
    run(standin, 0.5)
    assert measured(standin, NAMES[0]) == pytest.approx(0.5)


def test_a_stalled_gripper_aborts_and_goes_on_pushing():
    body = MockHardware(START)
    body.blocked[:] = True
    standin = standing(body=body)
    outcome = standin.add_gripper("hand", "gripper").take_goal(0.02)
    run(standin, 0.9)
    assert outcome.status is GoalState.EXECUTING
    run(standin, 0.2)
    assert outcome.status is GoalState.ABORTED
    body.blocked[:] = False
    run(standin, CYCLE)
    assert measured(standin, "gripper") == 0.02

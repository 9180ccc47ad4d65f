from dataclasses import replace

import numpy as np
import pytest
from safety_clips import (
    KINDS,
    assert_keeps,
    at_rest_before,
    clip,
    controller_samples,
    make_limits,
    random_clip,
    random_limits,
)

from pose2robo_ros.model.errors import SafetyError
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of
from pose2robo_ros.trajectory.curve.trajectory import State, Trajectory, join
from pose2robo_ros.trajectory.safety.braking import stop_along
from pose2robo_ros.trajectory.safety.check import check_motion
from pose2robo_ros.trajectory.safety.ease import from_rest
from pose2robo_ros.trajectory.safety.gate import Gate, allowing, approve
from pose2robo_ros.trajectory.safety.moves import FIRM, GENTLE, brake, straight_move
from pose2robo_ros.trajectory.safety.splice import shifted, standstill

LIMITS = make_limits(2, acceleration=8, jerk=100)
NAMES = LIMITS.joint_names


def barely_passing(seed):
    """A random clip, and limits loosened until it only just passes."""
    random = np.random.default_rng(seed)
    limits = random_limits(random, random.integers(1, 5))
    motion = random_clip(random, limits, KINDS[seed % len(KINDS)])
    rates = {kind: getattr(limits, kind).copy() for kind in ("velocity", "acceleration", "jerk")}
    for _ in range(5):
        for found in check_motion(motion, replace(limits, **rates)).violations:
            joint = limits.joint_names.index(found.joint)
            rates[found.kind][joint] = max(rates[found.kind][joint], found.value)
    return random, motion, replace(limits, **rates)


@pytest.mark.parametrize("seed", range(36))
def test_a_clip_that_passes_check_can_be_played_paused_braked_and_resumed(seed):
    random, motion, limits = barely_passing(seed)
    report = check_motion(motion, limits)
    assert report.ok
    played = from_rest(report.trajectory, limits)
    trajectory = played.trajectory
    approve(trajectory, limits)
    assert_keeps(at_rest_before(controller_samples(trajectory)), 1000, limits)
    shown = trajectory.sample(played.time_map.new_time(motion.times))
    assert np.abs(shown - motion.positions).max() <= 1.1e-3
    for time in random.uniform(0, trajectory.duration, 4):
        state = trajectory.state(time)
        pause = stop_along(trajectory, time, limits)
        for stop in (shifted(pause.trajectory, -time), brake(motion.joint_names, state, limits)):
            approve(stop, limits)
            assert_keeps(controller_samples(stop), 1000, limits)
            assert stop.points[:, 0] == pytest.approx(state.rows, rel=0.011, abs=1e-3)
        rest = from_rest(trajectory, limits, pause.time_map.clip_time(pause.trajectory.times[-1]))
        back = straight_move(pause.trajectory.positions[-1], rest.trajectory.positions[0], limits)
        approve(join(back, rest.trajectory), limits)
        assert rest.trajectory.positions[-1] == pytest.approx(trajectory.positions[-1])


def test_a_clip_that_ends_in_motion_on_a_limit_keeps_its_path_and_its_middle():
    motion = clip(np.linspace([-2, 1], [2, -1], 91))
    played = from_rest(trajectory_of(motion, LIMITS), LIMITS)
    approve(played.trajectory, LIMITS)
    samples = controller_samples(played.trajectory)
    assert samples[:, 0] == pytest.approx(-2 * samples[:, 1], abs=1e-5)
    assert samples[-1] == pytest.approx([2, -1])
    assert np.diff(played.time_map.new_time([0.5, 2.5])) == pytest.approx(2.0)
    assert played.trajectory.duration < 3.4


def test_a_clip_that_begins_and_ends_at_rest_keeps_its_timing():
    limits = make_limits(acceleration=8)
    motion = clip(0.5 - 0.5 * np.cos(np.linspace(0, 2 * np.pi, 91)))
    played = from_rest(trajectory_of(motion, limits), limits).trajectory
    assert played.times == pytest.approx(motion.times)
    assert played.positions == pytest.approx(motion.positions)


def test_unknown_limits_get_cautious_defaults():
    unknown = make_limits(2, velocity=np.inf)
    lead_in = straight_move(np.zeros(2), np.array([1.5, -0.5]), unknown)
    assert_keeps(at_rest_before(controller_samples(lead_in)), 1000, make_limits(2, -2, 2, *GENTLE))
    firm = make_limits(2, -2, 2, 2, *FIRM)
    assert_keeps(
        controller_samples(brake(NAMES, State([0, 0], [2, 1], [0, 0]), unknown)), 1000, firm
    )
    ramp = trajectory_of(clip(np.linspace([-1, 0], [1, 0], 31)), unknown)
    started = controller_samples(from_rest(ramp, unknown).trajectory)
    assert_keeps(at_rest_before(started), 1000, firm, slack=1.25)


def test_a_pause_stays_on_the_path():
    angle = np.linspace(0, 6, 181)
    circle = from_rest(trajectory_of(clip(np.c_[np.cos(angle), np.sin(angle)]), LIMITS), LIMITS)
    pause = shifted(stop_along(circle.trajectory, 2.0, LIMITS).trajectory, -2.0)
    assert np.hypot(*controller_samples(pause).T) == pytest.approx(1.0, abs=1e-5)
    assert pause.duration < 0.5


@pytest.mark.parametrize("seed", range(30))
def test_braking_from_any_state_keeps_the_limits(seed):
    random = np.random.default_rng(seed)
    limits = random_limits(random, 6)
    edge = np.where(random.random(6) < 0.5, limits.lower, limits.upper)
    position = edge + random.normal(0, 10 ** random.uniform(-6, -0.5), 6)
    state = State(position, *random.normal(0, 10 ** random.uniform(-3, 1.3), (2, 6)))
    stop = brake(limits.joint_names, state, limits)
    approve(stop, allowing(limits, position))
    assert (stop.positions[0] == position).all()
    lower, upper = np.minimum(limits.lower, position), np.maximum(limits.upper, position)
    assert_keeps(controller_samples(stop), 1000, replace(limits, lower=lower, upper=upper))


def test_braking_turns_back_where_a_direct_stop_would_pass_the_limit():
    # Braking at 8 rad/s^2 just reaches the limit; easing off that in time would overrun it.
    state = State([2 - 1 / 16, 0], [1, 0], [-8, 0])
    stop = brake(NAMES, state, LIMITS)
    assert stop.points[:, 0] == pytest.approx(state.rows)
    assert_keeps(controller_samples(stop), 1000, LIMITS)
    assert stop.positions[-1, 0] < 2


def test_a_lead_in_starts_slightly_outside_a_limit_but_not_far_outside():
    goal = np.array([2.0, 0.0])
    start = np.array([2.02, -2.05])
    way = straight_move(start, goal, LIMITS)
    Gate(LIMITS, start).approve(way, standstill(NAMES, start, -1, 0), 0.0)
    with pytest.raises(SafetyError, match=r'"j1" stands at -2\.5, outside'):
        straight_move(np.array([0, -2.5]), goal, LIMITS)
    with pytest.raises(SafetyError, match='"j0" would end'):
        straight_move(goal, np.array([2.01, 0]), LIMITS)


def line(start, end, duration):
    rest = np.zeros((2, 2))
    return Trajectory(NAMES, [0, duration], [[start, 0], [end, 0]], rest, rest)


@pytest.mark.parametrize(
    ("trajectory", "words"),
    [
        (line(0, 2.001, 9), "position"),
        (line(2.01, 2.02, 9), "position"),
        (line(2.5, 0, 9), "position"),
        (line(-1, 1, 1.8), "velocity"),
        (line(0, 0.01, 0.15), "jerk"),
        (line(0, np.nan, 9), "not finite"),
        (line(0, 0, 0), "times"),
        (replace(line(0, 1, 9), velocities=[[0, 0], [0, 1e-6]]), '"j1" does not end at rest'),
        (replace(line(0, 1, 9), accelerations=[[0, 0], [0.1, 0]]), "does not end at rest"),
        (replace(line(1.9, 1.9, 3), velocities=[[0.5, 0], [0, 0]]), "position"),
        (replace(line(0, 0, 0.3), accelerations=[[8.1, 0], [0, 0]]), "j0"),
        (replace(line(0, 1, 9), joint_names=("j0", "j0")), "twice"),
        (replace(line(0, 1, 9), joint_names=("j0", "other")), "unknown"),
        (replace(line(0, 1, 9), velocities=[[0, 0]]), "each point"),
        (line(2.01, 2.0, 9), "position"),
    ],
)
def test_the_gate_refuses(trajectory, words):
    with pytest.raises(SafetyError, match=words):
        approve(trajectory, LIMITS)


def test_no_command_widens_a_limit():
    with pytest.raises(SafetyError, match=r'"j0" stands at 5\.8'):
        Gate(LIMITS, np.array([5.8, 0]))
    outside = line(2.05, 2.05, 1)
    with pytest.raises(SafetyError, match="position"):
        Gate(LIMITS, np.zeros(2)).approve(outside, outside, 0.0)
    gate, inward = Gate(LIMITS, outside.positions[0]), line(2.05, 1.9, 9)
    with pytest.raises(SafetyError, match="position"):
        gate.approve(line(2.05, 2.06, 9), outside, 0.0)
    gate.approve(inward, outside, 0.0)
    gate.approve(shifted(line(1.9, 1.9, 1), 9), inward, 9.0)
    with pytest.raises(SafetyError, match="position"):
        gate.approve(shifted(line(1.9, 2.03, 9), 9), inward, 9.0)


@pytest.mark.parametrize("order", ["position", "velocity", "acceleration"])
def test_the_gate_judges_the_joint_with_the_command_before(order):
    before = line(0, 1, 4)
    rows = before.state(1.0).rows
    rows[["position", "velocity", "acceleration"].index(order), 0] += 0.01
    after = shifted(brake(NAMES, State(*rows), LIMITS), 1.0)
    approve(after, LIMITS)
    with pytest.raises(SafetyError, match=f'the {order} of "j0" would step by 0.01'):
        Gate(LIMITS, np.zeros(2)).approve(after, before, 1.0)

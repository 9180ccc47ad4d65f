"""What the monitor takes for a fault, what it does not, and how the robot is left."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_robot import CYCLE
from play_bench import FULL_LIMITS, LIMITS, PlayBench
from ros_rig import JOINTS, distance_from_path, wave

from pose2robo_ros.model.motion import Motion


def failed(bench, *words):
    """It ends in this fault, at rest and within the limits."""
    bench.run()
    assert bench.state == "failed" and all(word in bench.player.fault for word in words), (
        bench.player.fault
    )
    bench.assert_smooth()
    bench.robot.assert_at_rest()
    return bench


def test_lag_noise_sag_and_states_at_10_hz_are_no_fault():
    bench = PlayBench(robot={"max_points": 40})
    robot, noise = bench.robot, np.random.default_rng(0)
    robot.body = lambda reference: robot.position + (reference - robot.position) * CYCLE / 0.12

    def sense(position):
        seen = position + noise.normal(0, 2e-3, 4) * LIMITS.per_radian[:4] + [0.008, 0, 0, 0]
        return [seen] * (len(robot.trace) % 10 == 1)

    robot.sense = sense
    bench.play_for(0.0)
    del robot.trace[:60]  # the set-point, which this robot does not report, steps to where it sags
    bench.run().assert_arrived()
    bench.assert_smooth()


def test_a_sagging_joint_does_not_sag_further_with_each_pass():
    bench = PlayBench(wave(0.3, ("elbow",)), loop=True)
    bench.robot.body = lambda reference: reference - [0.008, 0, 0, 0]
    bench.run(lambda: bench.player.passes == 3)
    assert np.array(bench.trace)[:, 0].min() >= -0.008


@pytest.mark.parametrize("blocked", [[1, 0, 0, 0], [1, 1, 1, 1]])
def test_a_blocked_joint_is_braked_and_then_eased_off_along_the_path(blocked):
    bench = PlayBench(limits=FULL_LIMITS, robot={"velocities": True}).play_for(1.7)
    stuck, first = bench.trace[-1], len(bench.trace)
    bench.robot.body = lambda reference: np.where(blocked, stuck, reference)
    bench.run(lambda: bench.player.fault)
    assert (len(bench.trace) - first) * CYCLE < 0.6
    failed(bench, "tracking error at frame", '"shoulder" is 0.1', "obstacle")
    np.testing.assert_allclose(bench.trace[-1], stuck, atol=0.01)
    assert distance_from_path(np.array(bench.trace[first:]), bench.motion.positions).max() < 1e-3


@pytest.mark.parametrize("velocities", [False, True])
def test_frozen_states_with_new_stamps_are_named_and_not_eased_off_to(velocities):
    bench = PlayBench(limits=FULL_LIMITS, robot={"velocities": velocities}).play_for(1.7)
    stuck = bench.trace[-1]
    bench.robot.sense = lambda _: [stuck]
    failed(bench, "frozen")
    assert np.abs(bench.trace[-1] - stuck).max() > 0.2


@pytest.mark.parametrize(
    "false", [lambda seen: 0 * seen, lambda seen: seen + np.array([2 * np.pi, 0, 0, 0])]
)
@pytest.mark.parametrize("once", [False, True])
def test_a_false_state_between_true_ones_stops_the_robot_on_its_path(false, once):
    bench = PlayBench(limits=FULL_LIMITS).play_for(1.0)
    first = len(bench.trace)
    bench.robot.sense = lambda seen: [false(seen), seen]
    bench.step()
    if once:
        bench.robot.sense = lambda seen: [seen]
    failed(bench, "false joint states", '"shoulder"')
    assert distance_from_path(np.array(bench.trace[first:]), bench.motion.positions).max() < 1e-3


def test_no_lead_in_starts_from_two_publishers_that_disagree():
    bench = PlayBench(start=(1, 0, 0, 0), timeout=1.0)
    bench.robot.sense = lambda seen: [seen, 0 * seen]
    assert "does not stand still" in bench.run().player.fault and not bench.robot.sent


@pytest.mark.parametrize("reports", [False, True])
def test_no_resume_starts_from_a_state_that_went_false_during_the_pause(reports):
    bench = PlayBench(robot={"reports": reports}).play_for(1.0)
    bench.controls.pause()
    bench.run(lambda: bench.state == "paused").robot.sense = lambda seen: [0 * seen]
    bench.wait(1.0).controls.play()
    failed(bench, "false joint states")


def test_no_lead_in_starts_from_a_state_that_the_controller_contradicts():
    bench = PlayBench(start=(1, 0, 0, 0), robot={"reports": True})
    bench.robot.sense = lambda seen: [0 * seen]
    failed(bench.stall(1.0), "not where its controller holds it")


@pytest.mark.parametrize("joints", [JOINTS, ("elbow",)])
@pytest.mark.parametrize("push", [0.3, -0.3])
def test_a_joint_off_the_path_is_named(joints, push):
    bench = PlayBench(wave(joints=joints)).play_for(0.5)
    bench.robot.body = lambda reference: reference + np.array([0, push, 0, 0])
    failed(bench, '"elbow" is 0.')


@pytest.mark.parametrize("size", [1.0, 0.02])
def test_a_rejected_trajectory_is_never_success_even_if_the_clip_ends_where_it_began(size):
    times = np.arange(31) / 30
    bump = np.sin(np.pi * times)[:, None] ** 2 * [0.4, 0, 0, 0] * size
    bench = PlayBench(Motion(JOINTS, times, bump))
    bench.robot.to_robot.cut = True
    failed(bench, '"shoulder" did not move')


def test_a_finger_that_never_moves_is_noticed_unless_a_gripper_action_has_it():
    for monitored in (True, False):
        bench = PlayBench()
        bench.robot.monitored[3] = monitored
        bench.robot.body = lambda reference: reference * [1, 1, 1, 0]
        assert ('"finger" did not move' in bench.run().player.fault) == monitored
        assert bench.state == ("failed" if monitored else "done")


def test_stopping_short_is_not_arrival():
    bench = PlayBench().play_for(2.0)
    bench.robot.body = lambda reference: reference + np.array([0, 0, 0.05, 0])
    failed(bench, 'did not arrive: "wrist" is 0.05 rad off')


def test_a_controllers_own_goal_tolerance_allows_for_its_sag():
    bench = PlayBench(robot={"goal_tolerances": 0.06}).play_for(2.0)
    bench.robot.body = lambda reference: reference + np.array([0, 0, 0.05, 0])
    bench.run().assert_arrived()


def test_stale_states_brake_the_robot():
    bench = PlayBench(limits=FULL_LIMITS).play_for(1.3)
    bench.robot.from_robot.cut, began = True, bench.now
    bench.run(lambda: bench.player.fault)
    assert bench.now - began == pytest.approx(0.5, abs=0.02)
    failed(bench, "stale")


def test_a_controller_that_left_our_trajectory_gets_no_brake_to_jump_back_to():
    bench = PlayBench(robot={"reports": True}).play_for(1.7)
    held = bench.trace[-1]
    bench.robot.controller.hold(held)
    assert "is not running our trajectory" in bench.run().player.fault
    np.testing.assert_array_equal(bench.trace[-1], held)
    assert (bench.robot.peak(1) <= bench.robot.limits.velocity).all()


@pytest.mark.parametrize("late", [0.75, 2.0])
def test_an_older_controller_that_takes_up_our_trajectory_very_late_is_still_stopped(late):
    bench = PlayBench(wave(20.0), robot={"reports": True, "reports_time": False})
    bench.robot.to_robot.hold_next(late)
    assert "is not running our trajectory" in bench.run().player.fault
    assert "did not stop" not in bench.player.fault
    bench.stall(late).robot.assert_at_rest()


@pytest.mark.parametrize("stalls", [[3.5], [0.6, 0.6, 0.6]])
def test_a_stall_of_our_own_is_not_blamed_on_the_driver(stalls):
    """What the robot sent meanwhile is read late, and oldest first."""
    bench = PlayBench(wave(4.0), limits=FULL_LIMITS, horizon=2.0).play_for(0.5)
    bench.robot.from_robot.hold_next(sum(stalls) + 0.15)
    for seconds in stalls:
        bench.stall(seconds).step()
    bench.run().assert_arrived()
    bench.assert_smooth()


def test_a_robot_whose_clock_runs_slow_does_not_leave_the_drive_braking_for_ever():
    bench = PlayBench(wave(20.0), horizon=4.0, stale_after=3.0).play_for(0.2)

    def slow_clock(position):
        bench.robot.clock_error -= 0.7 * CYCLE
        return [position]

    bench.robot.sense = slow_clock
    assert bench.run(most=30.0).state == "failed"


@pytest.mark.parametrize("reports", [True, False])
def test_the_command_runs_little_past_a_blocked_joint(reports):
    """At 2 rad/s: 0.15 rad pass until it is noticed, and the shortest ramp takes 0.3."""
    times = np.arange(58) / 30
    sweep = (1.95 * times - 1.85)[:, None] * [1, 0, 0, 0]
    limits = replace(LIMITS, acceleration=np.full(5, 10.0), jerk=np.full(5, 250.0))
    robot = {"velocities": True, "reports": reports}
    bench = PlayBench(Motion(JOINTS, times, sweep), sweep[0], limits, robot)
    bench.robot.body = lambda reference: np.minimum(reference, [-0.5, 1, 1, 1])
    failed(bench, "tracking error")
    assert np.array(bench.trace)[:, 0].max() + 0.5 < 0.55


def test_a_plan_is_withdrawn_if_the_robot_moves_while_it_is_built():
    bench = PlayBench()
    bench.controls.pause()
    bench.wait(0.3).controls.play()
    route = bench.moves.between

    def slow_route(*ends):
        bench.moves.between = route
        for pose in np.linspace(0, 0.3, 30):
            bench.robot.controller.hold([pose, 0, 0, 0])
            bench.robot.advance()
        bench.stall(0.5)
        return route(*ends)

    bench.moves.between = slow_route
    bench.run().assert_arrived()
    assert bench.robot.sent[0].trajectory.positions[0, 0] == pytest.approx(0.3, abs=5e-3)

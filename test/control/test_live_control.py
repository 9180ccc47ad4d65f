"""The live logic and its drive against a made-up robot, on a clock of the test's own."""

import numpy as np
import pytest
from live_bench import ONES, LiveBench
from made_up_robot import CYCLE
from physics_robots import joint, link, robot_of

from pose2robo_ros.control.drive.drive import Phase
from pose2robo_ros.control.drive.transition_planner import TransitionPlanner
from pose2robo_ros.trajectory.preparation.options import SafetyOptions
from pose2robo_ros.trajectory.preparation.preparation import Preparation
from pose2robo_ros.trajectory.safety.moves import GENTLE

pytest.importorskip("ruckig")


def speed(path):
    return np.abs(np.diff(path, axis=0)).max() / CYCLE


def test_nothing_moves_until_armed_and_then_gently():
    bench = LiveBench(armed=False)
    bench.run(0.3, [1, 0])
    assert not bench.robot.sent
    bench.control.arm()
    path = bench.run(1.0, [1, 0])
    assert bench.state == "approaching"
    path = np.vstack([path, bench.run(1.2, [1, 0])])
    assert 0.5 < speed(path) <= GENTLE[0]
    assert (bench.state, *path[-1]) == ("following", pytest.approx(1), 0)
    assert speed(bench.run(0.8, [0, 0])) > 2.9
    bench.robot.assert_within_limits()


def test_the_approach_catches_an_animation_that_is_playing():
    bench = LiveBench(start=(-1.0, 1.0))
    bench.run(4.0, lambda now: [np.sin(2.5 * now), 0.5 * np.cos(4 * now)])
    assert bench.state == "following"
    bench.robot.assert_within_limits()


def post_beside_a_ball(pan, height):
    """The elbow swings a ball about Z, and the wheel lifts it. A post stands at these angles."""
    pytest.importorskip("mujoco")
    ball = '<sphere radius="0.04"/>'
    at = 0.5 * np.array(
        [np.cos(pan) * np.cos(height), np.sin(pan) * np.cos(height), np.sin(height)]
    )
    robot = robot_of(
        link("post", shape=ball, at=" ".join(map(str, at))),
        link("hub", shape='<sphere radius="0.01"/>'),
        link("ball", shape=ball, at="0.5 0 0"),
        joint("elbow", "post", "hub", "0 0 1"),
        joint("wheel", "hub", "ball", "0 -1 0"),
    )
    planner = TransitionPlanner(Preparation(robot))
    return lambda move, clearance: planner.collision(move, clearance=clearance)


def test_an_approach_that_would_collide_is_refused_until_the_rig_is_nearer():
    """Both joints set off at one speed, so the way passes a post that a straight line misses."""
    bench = LiveBench(collision=post_beside_a_ball(0.5, 0.5))
    bench.run(0.5, [1.8, 0.6])
    assert "would hit" in bench.control.fault and '"ball"' in bench.control.fault
    assert (bench.state, bench.robot.sent) == ("disarmed", [])
    bench.run(0.1, [0.8, 0.0])
    bench.control.arm()
    assert bench.run(2.0, [0.8, 0.0])[-1] == pytest.approx([0.8, 0.0])


def test_it_stops_short_of_a_collision_and_goes_on_when_the_way_is_clear(tmp_path):
    """The balls touch 0.16 rad before the post."""
    ball = '<sphere radius="0.04"/>'
    post = link("post", shape=ball, at=f"{0.5 * np.cos(1.2)} {0.5 * np.sin(1.2)} 0")
    (tmp_path / "cell.urdf").write_text(f'<robot name="cell">{post}</robot>')
    robot = robot_of(
        link("base"),
        link("hub", shape='<sphere radius="0.01"/>'),
        link("ball", shape=ball, at="0.5 0 0"),
        joint("elbow", "base", "hub", "0 0 1"),
        joint("wheel", "hub", "ball", "0 -1 0"),
    )
    planner = TransitionPlanner(Preparation(robot, SafetyOptions(obstacles=tmp_path / "cell.urdf")))
    bench = LiveBench(collision=lambda move, clearance: planner.collision(move, None, clearance))
    bench.run(0.3, [0, 0])
    path = bench.run(1.5, [2, 0])
    assert 0.95 < path[-1, 0] <= path[:, 0].max() < 1.2 - 0.16 - 0.015
    assert '"ball"' in bench.control.hindrance and bench.state == "following"
    assert bench.run(1.0, [0.2, 0])[-1] == pytest.approx([0.2, 0])
    assert bench.control.hindrance == ""
    bench.robot.assert_within_limits()


def test_the_approach_that_is_checked_is_the_one_that_the_robot_makes():
    checked = []
    path = LiveBench(collision=lambda move, _: checked.append(move)).run(3.5, [1.8, -0.6])
    foreseen = checked[0].sample(np.linspace(0, checked[0].duration, 2000))
    assert path[-1] == pytest.approx([1.8, -0.6])
    assert np.abs(path[:, None] - foreseen).max(axis=2).min(axis=1).max() < 0.01


@pytest.mark.parametrize("cause", ["pause", "drop", "stale"])
def test_it_brakes_and_stays_disarmed_though_frames_go_on(cause):
    bench = LiveBench().at_full_speed()
    control = bench.control
    if cause == "stale":
        bench.robot.from_robot.cut = True
    else:
        (control.disarm if cause == "pause" else control.lose_sender)(cause)
    path = bench.run(1.6, [2, 50])
    assert speed(path[-40:]) < 1e-9
    assert path[-1, 1] < 2.0
    assert cause == "stale" or path[-1, 0] - path[0, 0] < 0.5
    assert (bench.state, control.drive.phase) == ("disarmed", Phase.IDLE)
    assert cause in control.reason
    assert bool(control.fault) == (cause == "stale") == (not bench.control.arm()[0])
    bench.robot.assert_within_limits()


def test_silence_disarms_and_a_heartbeat_does_not():
    bench = LiveBench()
    bench.run(1.0, [0, 0])
    assert bench.state == "following"
    bench.run(0.04, [0, 50])
    assert speed(bench.run(1.2)[-20:]) < 1e-9
    assert "silent for 0.5 s" in bench.control.reason
    bench.control.arm()
    assert speed(bench.run(0.3)) < 1e-9, "the old target is forgotten"
    assert bench.state == "armed"


def test_arming_in_the_same_instant_still_brakes_before_a_gentle_approach():
    bench = LiveBench().at_full_speed()
    bench.control.lose_sender("dropped")
    bench.control.arm()
    path = bench.run(1.5, [2, 0])
    assert 0.3 < speed(path[40:]) <= GENTLE[0]
    bench.robot.assert_within_limits()


def test_changes_that_came_too_late_leave_no_jump_and_a_brake_is_tried_again():
    bench = LiveBench()
    bench.run(0.3, [0, 0])
    send = bench.robot.send
    bench.robot.send = lambda command: bench.robot.now() % 0.3 < 0.15 and send(command)
    assert bench.run(1.0, [2, 50])[-1, 1] > 1
    bench.robot.send = lambda command: False
    bench.control.disarm("paused")
    bench.run(0.05)
    bench.robot.send, count = send, len(bench.robot.sent)
    bench.run(1.0, [2, 50])
    assert (len(bench.robot.sent), bench.control.drive.phase) == (count + 1, Phase.IDLE)
    bench.robot.assert_within_limits()


def test_a_collision_check_that_takes_50_ms_adds_lag_but_no_stutter():
    def check_slowly(move, clearance):
        for _ in range(5):
            bench.robot.advance()

    bench = LiveBench(collision=check_slowly)
    robot, control = bench.robot, bench.control
    for frame in range(100):
        while robot.now() < bench.began + frame / 25:
            robot.advance()
            control.step(quiet=0.0)
        elapsed = robot.now() - bench.began
        control.aim(elapsed * 25, ["elbow"], np.array([max(elapsed - 1, 0) * 0.5]))
    speeds = np.diff(np.array(robot.trace)[-100:, 0]) / CYCLE
    assert 0.35 < speeds.min() < speeds.max() < 0.65


def test_a_machine_that_needs_50_ms_for_every_change_still_gets_there():
    bench = LiveBench()
    bench.run(0.3, [0, 0])
    robot = bench.robot
    send = robot.send

    def send_slowly(command):
        for _ in range(5):
            robot.advance()
        return robot.now() <= command.deadline and send(command)

    robot.send = send_slowly
    assert bench.run(1.0, [1, 0])[-1, 0] == pytest.approx(1)
    robot.assert_within_limits()


@pytest.mark.parametrize(("obstacle", "most_overrun"), [(0.3, 0.85), (0.8, 0.65)])
def test_a_blocked_joint_is_braked_and_eased_off(obstacle, most_overrun):
    """Of the overrun, 0.43 rad is the shortest stop that continues the command."""
    bench = LiveBench()
    bench.robot.body = lambda positions: np.minimum(positions, obstacle)
    bench.run(0.3, [0, 0])
    path = bench.run(4.0, [2, 0])
    assert 'tracking error: "elbow"' in bench.control.fault
    assert path.max() - obstacle < most_overrun
    assert path[-1] == pytest.approx([obstacle, 0], abs=0.02)
    bench.robot.assert_within_limits()
    assert bench.control.arm()[0]
    assert not bench.control.fault


def test_a_servo_that_lags_is_no_tracking_error():
    bench = LiveBench()
    bench.robot.body = lambda _: bench.robot.trace[-10]
    bench.run(0.3, [0, 0])
    assert bench.run(1.3, [2, 0])[-1, 0] == pytest.approx(2)
    assert bench.state == "following"


@pytest.mark.parametrize("cycles_between_values", [1, 3, 10])
@pytest.mark.parametrize("cycles_of_lag", [0, 8])
def test_a_slow_sensor_under_fresh_stamps_is_no_blocked_joint(cycles_between_values, cycles_of_lag):
    bench = LiveBench()
    trace = bench.robot.trace
    bench.robot.sense = lambda _: [trace[-1 - cycles_of_lag - len(trace) % cycles_between_values]]
    bench.run(0.3, [0, 0])
    path = bench.run(4.0, lambda now: [1.5 * np.sign(np.sin(2 * now)) * (now % 1 < 0.7), 0])
    assert speed(path) > 2.9
    assert bench.state == "following"


@pytest.mark.parametrize("velocities", [False, True])
def test_a_driver_that_repeats_itself_for_a_moment_is_no_blocked_joint(velocities):
    bench = LiveBench(robot={"velocities": velocities})
    bench.run(0.3, [0, 0])
    bench.run(0.4, [2, 2])
    held = bench.robot.position
    bench.robot.sense = lambda _: [held]
    assert speed(bench.run(0.12, [2, 2])) > 2.9
    bench.robot.sense = lambda positions: [positions]
    bench.run(0.6, [2, 2])
    assert bench.state == "following"


def test_a_continuous_joint_stays_on_its_turn_though_the_driver_wraps():
    bench = LiveBench(start=(0.0, 3.0))
    bench.robot.sense = lambda positions: [(positions + np.pi) % (2 * np.pi) - np.pi]
    assert bench.run(1.5, [0, -3.0])[-1, 1] == pytest.approx(2 * np.pi - 3)
    assert bench.state == "following"


def test_a_joint_that_is_not_sent_holds_and_one_past_its_limit_is_named():
    bench = LiveBench(start=(1.9, 0.7))
    assert bench.run(1.0, [2.5])[-1] == pytest.approx([2.0, 0.7])
    assert bench.control.beyond_limits == ("elbow",)


def test_a_robot_just_outside_a_limit_comes_in_and_one_far_outside_is_refused():
    near, far = LiveBench(start=(2.05, 0.0)), LiveBench(start=(2.5, 0.0))
    path = near.run(1.5, [2.5, 0])
    assert (path.max(), path[-1, 0]) == pytest.approx((2.05, 2.0))
    far.run(0.2, [0, 0])
    assert '"elbow" stands at 2.5' in far.control.fault
    assert not far.robot.sent


def test_it_waits_for_a_robot_that_something_else_is_moving():
    bench = LiveBench()
    bench.robot.body = lambda _: (bench.robot.now() - bench.began) * ONES
    bench.run(0.1)
    bench.run(0.3, [1, 0])
    assert (bench.state, bench.robot.sent) == ("armed", [])


@pytest.mark.parametrize(("predict", "least", "most"), [(True, 0.02, 0.15), (False, -1e-9, 1e-9)])
def test_only_prediction_overshoots_an_abrupt_stop(predict, least, most):
    path = LiveBench(predict=predict).run(2.0, lambda now: [min(now, 1.0), 0])
    assert least < path.max() - 1 < most
    assert path[-1, 0] == pytest.approx(1)

"""A show on a made-up clock: what the controller's set-point does, and what is announced."""

import threading
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from made_up_robot import CYCLE
from show_bench import PERIOD, ShowBench, breathing, sampled, seam_times, some_clips

from pose2robo_ros import InputError, Pose2RoboWarning, SafetyError
from pose2robo_ros.control.player.planner import Planner
from pose2robo_ros.trajectory.preparation.motion_check import CheckResult, MotionCheck
from pose2robo_ros.trajectory.safety.finding import Finding


def started(**options):
    return ShowBench(breathing(), some_clips(), **options).until("idle end")


def speeds(bench, since=0):
    return np.abs(np.diff(bench.robot.trace[since:], axis=0)).max(axis=1) / CYCLE


@pytest.mark.parametrize("last_frame", ["repeats the first", "is left out"])
@pytest.mark.long
def test_the_idle_keeps_its_period_and_never_stops(last_frame):
    idle = breathing()
    if last_frame == "is left out":
        idle = replace(idle, times=idle.times[:-1], positions=idle.positions[:-1])
    bench = ShowBench(idle, {}).until("idle end")
    first = len(bench.robot.trace)
    trace = np.array(bench.wait(21 * PERIOD).robot.trace[first:])
    seams = seam_times(np.arange(len(trace)) * CYCLE, trace[:, 0])
    np.testing.assert_allclose(np.diff(seams)[:20], np.full(20, PERIOD), rtol=1e-5)
    assert speeds(bench, first).min() > 0.25
    assert np.abs(trace[:, 0]).max() == pytest.approx(0.2, abs=1e-4)
    bench.robot.assert_within_limits()


def test_a_cue_is_played_as_authored_and_the_idle_comes_back():
    bench = started()
    assert bench.control.try_cue("bow") == (True, 'playing "bow"')
    bench.until("bow start")
    first = len(bench.robot.trace)
    bench.until("bow end").events.clear()
    shoulder = np.array(bench.robot.trace[first:])[:, 0]
    assert len(shoulder) * CYCLE == pytest.approx(2.0, abs=0.02)
    assert shoulder.max() == pytest.approx(0.7, abs=1e-3)
    bench.until("idle end")


def test_slow_planning_does_not_use_up_the_time_that_a_message_may_take(monkeypatch):
    bench = started()
    onwards = Planner.onwards

    def slowly(*arguments):
        for _ in range(round(0.15 / CYCLE)):
            bench.robot.advance()
        return onwards(*arguments)

    monkeypatch.setattr(Planner, "onwards", slowly)
    bench.robot.to_robot.most_delay = 0.09  # which the quick joint states do not give away
    for name in ["bow", "sweep"] * 3:
        bench.events.clear()
        bench.control.try_cue(name)
        bench.until(f"{name} start").wait(0.5)
    assert bench.player.fault == ""
    bench.robot.assert_within_limits()


def test_the_robot_does_not_stop_between_motions():
    bench = started()
    first = len(bench.robot.trace)
    bench.control.try_cue("sweep")
    bench.until("sweep end").wait(4)
    assert speeds(bench, first).min() > 0.02
    bench.robot.assert_within_limits()


@pytest.mark.parametrize(
    ("policy", "taken", "story"),
    [
        ("interrupt", True, ["bow start", "bow cut", "sweep start", "sweep end"]),
        ("wait", True, ["bow start", "bow low", "bow end", "sweep start", "sweep end"]),
        ("refuse", False, ["bow start", "bow low", "bow end"]),
    ],
)
@pytest.mark.parametrize("idle", [breathing(), None], ids=["idle", "no idle"])
@pytest.mark.long
def test_each_clip_says_what_it_does_while_another_plays(policy, taken, story, idle):
    bench = ShowBench(idle, some_clips(), {"sweep": policy})
    bench.control.try_cue("bow")
    bench.until("bow start")
    assert (not bench.cues.refusal("sweep")) is taken
    with nullcontext() if taken else pytest.raises(InputError, match='while "bow" plays'):
        bench.control.cue("sweep")
    assert bench.wait(12).story() == story
    assert bench.cues.agenda == ()
    bench.robot.assert_within_limits()


def test_an_unknown_cue_lists_the_clips_and_changes_nothing():
    bench, undisturbed = started(), started()
    with pytest.warns(Pose2RoboWarning, match="bow, sweep, shake"):
        assert not bench.control.try_cue("bwo")[0]
    assert '"bwo"' in bench.control.status.refused
    np.testing.assert_array_equal(bench.wait(3).robot.trace, undisturbed.wait(3).robot.trace)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.long
def test_a_storm_of_cues_and_pauses_breaks_no_limit_and_a_killed_node_leaves_rest(seed):
    random = np.random.default_rng(seed)
    network = {"seed": seed, "delay": 0.06 * (seed % 2), "loss": 0.1 * (seed % 2)}
    rules = "lyrical" if seed == 4 else "jazzy"
    policies = dict(
        zip(some_clips(), random.permutation(["interrupt"] * 2 + ["wait"]), strict=True)
    )
    bench = started(policies=policies, robot={**network, "rules": rules})
    for _ in range(25):
        if random.random() < 0.1:
            bench.controls.pause()
            bench.wait(random.uniform(0, 1.5)).controls.play()
        bench.control.try_cue(random.choice(list(some_clips())))
        bench.wait(random.choice([0.01, 0.1, 0.5, 3.0]) * random.uniform(0.5, 1))
        assert bench.player.fault == ""
    told = [each["event"] for each in bench.events if each["event"] != "marker"]
    assert set(told[::2]) == {"start"} and set(told[1::2]) == {"end"}
    for _ in range(round(12 / CYCLE)):
        bench.robot.advance()
    bench.robot.assert_at_rest()
    bench.robot.assert_within_limits()


@pytest.mark.parametrize("speed", [1.0, 0.5])
def test_a_marker_comes_as_the_robot_passes_it_however_it_is_slowed(speed):
    bench = started(robot={"speed": speed, "reports": True})
    bench.control.try_cue("shake")
    bench.until("shake start")
    first = len(bench.robot.trace)
    bench.until("shake top")
    at_marker = len(bench.robot.trace) - 1
    bench.until("shake end")
    at_top = first + np.array(bench.robot.trace[first:])[:, 0].argmax()
    assert (at_top - first) * CYCLE > 0.35 / speed  # the fit has slowed it from 0.25 s
    assert abs(at_marker - at_top) * CYCLE <= 0.02
    assert [each["frame"] for each in bench.events if each["event"] == "marker"] == [8]


def test_a_pause_stops_the_sound_and_both_go_on_from_where_they_were():
    bench = started(sounds=["bow"])
    bench.control.try_cue("bow")
    bench.until("bow start").wait(0.3).controls.pause()
    bench.run(lambda: bench.state == "paused").robot.assert_at_rest()
    assert bench.sounds == [("bow", 0.0), "stop"]
    assert "not playing" in bench.cues.refusal("sweep")
    bench.controls.play()
    assert bench.until("bow end").story() == ["bow start", "bow low", "bow end"]
    assert 0.4 < bench.sounds[2][1] < 0.9
    bench.robot.assert_within_limits()


def test_a_fit_that_pulls_a_clip_from_its_sound_is_warned_of():
    with pytest.warns(Pose2RoboWarning, match="behind its sound"):
        ShowBench(None, some_clips(), sounds=["shake"])


def test_after_a_fault_it_lives_on_and_moves_only_when_told_to():
    bench = started(sounds=["bow"])
    cue = bench.control.cue("bow")
    bench.until("bow start").robot.from_robot.cut = True
    bench.run(lambda: bench.state == "braking").controls.play()  # too early to count
    bench.run(lambda: bench.state == "failed").robot.from_robot.cut = False
    assert "joint state" in bench.player.fault and bench.sounds[-1] == "stop"
    assert "not playing" in bench.cues.refusal("sweep")
    first = len(bench.robot.trace)
    assert bench.wait(3).state == "failed" and not bench.player.has_ended
    assert speeds(bench, first).max() == 0
    assert bench.story()[-1] == "bow cut"
    assert "joint state" in str(cue.ended.exception(0))
    bench.events.clear()
    bench.controls.play()
    assert bench.until("idle end").player.fault == ""
    bench.robot.assert_within_limits()


def test_a_stop_brakes_and_ends():
    bench = started()
    bench.controls.stop()
    bench.run(lambda: bench.player.has_ended, most=2).robot.assert_at_rest()
    bench.robot.assert_within_limits()


def test_a_clip_that_no_fit_cures_is_refused_at_the_start_by_name():
    clips = {"far": sampled(2, elbow=lambda t: t), "further": sampled(2, shoulder=lambda t: 2 * t)}
    with pytest.raises(SafetyError, match=r'(?s)clip "far".*elbow.*clip "further".*shoulder'):
        ShowBench(breathing(), clips)


class Obstacle(MotionCheck):
    """Every move collides that begins in motion, or with `everywhere` any at all."""

    name = "obstacle"

    def __init__(self, everywhere=False):
        self.everywhere = everywhere
        self.lead_ins = 0
        self.gave_up = False
        self.may_answer = threading.Event()
        self.may_answer.set()

    @classmethod
    def for_robot(cls, robot, limits, options):
        return cls()

    def check(self, motion, curve, standing):
        is_lead_in = len(curve.times) == 2 and curve.resting.all()
        self.lead_ins += is_lead_in
        self.gave_up = not self.may_answer.wait(20)
        if not self.everywhere and (is_lead_in or len(curve.times) > 2):
            return CheckResult()
        return CheckResult((Finding(None, "collision", 1, 0, 0.1, 0, 1, 1, "m", "", ("a", "b")),))


def test_a_transition_that_would_collide_is_not_sent_and_the_robot_goes_by_way_of_rest():
    obstacle = Obstacle()
    bench = started(checks=[obstacle], policies={"sweep": "wait"})
    first = len(bench.robot.trace)
    bench.control.cue("sweep")
    bench.until("sweep start")
    assert speeds(bench, first).min() == 0
    bench.until("sweep end").events.clear()
    bench.until("idle end")
    assert obstacle.lead_ins == 3
    bench.robot.assert_within_limits()


def test_a_cue_whose_lead_in_fails_a_check_is_left_out_and_nothing_is_sent():
    bench = ShowBench(None, some_clips(), checks=[Obstacle(everywhere=True)])
    cue = bench.control.cue("bow")
    with pytest.warns(Pose2RoboWarning, match='"bow" is left out'):
        bench.run(cue.ended.done)
    assert "a + b: collision" in str(cue.ended.exception()) and not bench.robot.sent
    assert bench.wait(1).state == "waiting"


def test_a_brake_does_not_wait_for_a_collision_check():
    obstacle = Obstacle()
    bench = started(checks=[obstacle])
    bench.player.schedule.patience = 0
    obstacle.may_answer.clear()
    bench.control.cue("bow")
    bench.wait(0.05).controls.pause()
    bench.run(lambda: bench.state == "paused", most=2)
    assert not obstacle.gave_up
    obstacle.may_answer.set()
    bench.robot.assert_at_rest()


def test_each_cue_learns_how_it_ended_and_the_status_names_what_plays_and_waits():
    bench = started(policies={"sweep": "wait"})
    assert (bench.control.status.clip, bench.control.status.is_idling) == ("idle", True)
    cut, waiting = bench.control.cue("bow"), bench.control.cue("sweep")
    status = bench.until("bow start").control.status
    assert (status.clip, status.is_idling, status.waiting) == ("bow", False, ("sweep",))
    whole = bench.control.cue("shake")
    assert "back to the idle" not in bench.run(waiting.ended.done).said[:-1]
    outcomes = [cue.ended.result(0).value for cue in (cut, whole, waiting)]
    assert outcomes == ["interrupted", "done", "done"]
    assert bench.wait(1).said.count("back to the idle") == 1


@pytest.mark.parametrize("idle", [breathing(), None], ids=["idle", "no idle"])
@pytest.mark.parametrize(
    ("cancelled", "story"),
    [
        ([0], ["bow start", "bow cut", "sweep start", "sweep end"]),
        ([1], ["bow start", "bow low", "bow end"]),
        ([0, 1], ["bow start", "bow cut"]),
    ],
    ids=["playing", "waiting", "both"],
)
def test_a_cancelled_cue_is_left_at_once_or_never_begun(idle, cancelled, story):
    bench = ShowBench(idle, some_clips(), {"sweep": "wait"})
    cues = [bench.control.cue("bow"), bench.control.cue("sweep")]
    bench.until("bow start")
    for index in cancelled:
        bench.cues.cancel(cues[index])
    bench.run(lambda: all(cue.ended.done() for cue in cues))
    if idle is None:
        bench.robot.assert_at_rest()
    assert bench.wait(1).story() == story
    for index, cue in enumerate(cues):
        assert cue.ended.result().value == ("cancelled" if index in cancelled else "done")
    bench.robot.assert_within_limits()

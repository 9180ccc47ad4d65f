"""A legged robot stays on its feet through what a player adds: lead-ins, transitions and pauses."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from made_up_robot import CYCLE, MadeUpRobot
from reference import example_urdf, reference_path

from pose2robo_ros import InputError, Motion, load_motion, prepare
from pose2robo_ros.control.drive.controls import Controls
from pose2robo_ros.control.drive.drive import Drive
from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.control.player.builder import ClipBuilder, ClipOptions
from pose2robo_ros.control.player.events import Announcer
from pose2robo_ros.control.player.planner import Planner
from pose2robo_ros.control.player.player import Player
from pose2robo_ros.control.player.show_control import ShowControl
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.trajectory.curve.trajectory import Trajectory

pytestmark = pytest.mark.filterwarnings("ignore:the robot goes on for")
BALANCED = ClipOptions(balance=True)


@cache
def humanoid(*skip):
    return prepare(Path(demo_urdf("humanoid")), skip=["collisions", *skip])


def pose(**joints):
    return np.array([joints.get(name, 0.0) for name in humanoid().robot.joint_names])


def leaning(angle):
    """On flat feet, with an upright body ahead of them."""
    sides = ("left", "right")
    ankles = {f"{side}_ankle_pitch": -angle for side in sides}
    return pose(**ankles, **{f"{side}_hip_pitch": angle for side in sides})


def held(position):
    return Motion(humanoid().robot.joint_names, [0.0, 1.0], [position, position])


class Run:
    """The real drive on a made-up robot, with one controller for all of its joints."""

    def __init__(self, builder, library, start=None):
        preparation = builder.moves.preparation
        limits = preparation.limits.select(preparation.robot.joint_names)
        start = library.first_pose(limits) if start is None else start
        self.robot = MadeUpRobot(limits, start)
        self.controls = Controls()
        self.player = Player(
            Planner(library, builder.moves, limits),
            ShowControl(library, self.controls, [].append).cues,
            Drive(self.robot, NodeSettings()),
            self.controls,
            Announcer([].append),
            patience=None,
        )
        self.poses = []

    def until(self, condition=lambda: False):
        while not (condition() or self.player.has_ended):
            assert len(self.poses) < 4000, self.player.state
            self.robot.advance()
            self.player.step()
            self.poses.append(self.player.pose(self.robot.now()))
        return self

    def wait(self, seconds):
        count = len(self.poses) + seconds / CYCLE
        return self.until(lambda: len(self.poses) >= count)

    def shown(self):
        """What the log would have."""
        poses = self.poses[::2]
        times = np.arange(len(poses)) * 2 * CYCLE
        positions = [each.positions for each in poses]
        return Motion(poses[0].joint_names, times, positions, [each.root for each in poses])


def played(preparation, motion, start, standing=None):
    builder = ClipBuilder(preparation, ClipOptions(), [].append, standing)
    return Run(builder, builder.single("clip", motion), start).until()


def test_a_lead_in_that_would_tip_is_refused_unless_balance_is_skipped():
    # One foot is up, and the weight is not over the other.
    start = pose(left_hip_pitch=-0.5, left_knee=1.0, left_ankle_pitch=-0.5)
    refused = played(humanoid(), held(pose()), start)
    assert "lose its balance" in refused.player.fault and not refused.robot.sent
    assert played(humanoid("balance"), held(pose()), start).player.state.value == "done"
    assert played(humanoid(), held(pose()), leaning(0.03)).player.state.value == "done"


def test_a_clip_without_legs_is_refused_if_it_tips_the_legs_that_we_hold():
    arms = ("left_shoulder_pitch", "right_shoulder_pitch")
    times = np.arange(91) / 30
    reach = Motion(arms, times, np.outer(np.sin(np.pi * times / 3) ** 2, [-1.5, -1.5]))
    check = humanoid().check
    angles = np.arange(0.0, 0.5, 0.01)
    edge = next(angle for angle in angles if not check(held(leaning(angle))).ok)
    for angle, is_refused in ((0.0, False), (edge - 0.02, True)):
        start = leaning(angle)
        standing = dict(zip(humanoid().robot.joint_names, start, strict=True))
        run = played(humanoid(), reach, start, standing)
        assert ("lose its balance" in run.player.fault) == is_refused
        assert bool(run.robot.sent) != is_refused


def test_a_transition_at_speed_is_no_jolt_but_one_that_tips_is_found():
    moves = ClipBuilder(humanoid(), ClipOptions(), [].append).moves

    def steady(first, last, seconds):
        ends = np.stack([leaning(first), leaning(last)])
        speed = np.tile((ends[1] - ends[0]) / seconds, (2, 1))
        names = humanoid().robot.joint_names
        return Trajectory.through(names, [0, seconds], np.stack([ends, speed, 0 * speed]))

    assert moves.problem(steady(-0.05, 0.1, 0.15), {}) == ""
    assert "tip forwards" in moves.problem(steady(0.0, 0.6, 2.0), {})


@cache
def walking_g1():
    preparation = prepare(example_urdf("g1_29dof_rev_1_0.urdf"), skip=["collisions"])
    motion = load_motion(reference_path("cases", "balance", "g1_slowwalk.csv"), preparation.robot)
    said = []
    builder = ClipBuilder(preparation, BALANCED, said.append)
    return builder, builder.single("walk", motion), said


@pytest.mark.long
@pytest.mark.parametrize("asked", ["pause", "stop"])
def test_a_walk_that_is_halted_in_mid_step_stays_up_in_physics(asked):
    pytest.importorskip("mujoco", "3.15")
    from pose2robo_ros import rehearse

    builder, library, said = walking_g1()
    assert any("no brake can leave the robot standing from" in line for line in said)
    run = Run(builder, library)
    run.until(lambda: run.player.progress > 0.15)
    getattr(run.controls, asked)()
    run.until(lambda: run.player.state.value == "paused").wait(1.5)
    assert 0.2 < run.player.progress < 0.5
    run.controls.play()
    run.until()
    assert run.player.state.value == {"pause": "done", "stop": "stopped"}[asked]
    run.robot.assert_within_limits()
    report = rehearse(run.shown(), builder.moves.preparation.robot)
    assert not [finding.line() for finding in report.violations if finding.kind == "balance"]


@pytest.mark.long
def test_a_fault_on_the_way_to_a_standing_pose_brakes_at_once():
    run = Run(*walking_g1()[:2])
    run.until(lambda: run.player.progress > 0.15)
    run.controls.pause()
    run.wait(0.1)
    before = len(run.poses)
    run.player.drive.fail("a fault")
    run.until()
    moving = np.abs(np.diff([each.positions for each in run.poses[before:]], axis=0)).max(axis=1)
    assert np.flatnonzero(moving > 1e-6)[-1] * CYCLE < 0.7


@pytest.mark.long
def test_balance_does_not_bring_back_a_joint_that_is_ignored():
    builder, library, _ = walking_g1()
    options = ClipOptions(balance=True, ignore=("left_knee_joint",))
    ignoring = ClipBuilder(builder.moves.preparation, options, [].append)
    with pytest.raises(InputError, match="left_knee_joint"):
        ignoring.single("walk", library.clips["walk"].clip.poses.motion)

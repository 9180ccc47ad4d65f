"""A player and a made-up robot in lock step."""

from dataclasses import replace

import numpy as np
from made_up_robot import CYCLE, MadeUpRobot
from ros_rig import JOINTS, URDF, wave

from pose2robo_ros.control.drive.controls import Controls
from pose2robo_ros.control.drive.drive import Drive
from pose2robo_ros.control.drive.sender import Timing
from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.control.player.builder import ClipBuilder, ClipOptions
from pose2robo_ros.control.player.events import Announcer
from pose2robo_ros.control.player.planner import Planner
from pose2robo_ros.control.player.player import Player
from pose2robo_ros.control.player.show_control import ShowControl
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.trajectory.preparation.preparation import Preparation

ROBOT = parse_urdf(URDF)
LIMITS = robot_limits(ROBOT)
FULL_LIMITS = replace(LIMITS, acceleration=np.full(5, 6.0), jerk=np.full(5, 60.0))


class PlayBench:
    """`robot` is what `MadeUpRobot` takes, and `settings` what `NodeSettings` does.

    Unless a `horizon` is given, only `most_points` splits a clip into windows.
    """

    def __init__(
        self, motion=None, start=(0, 0, 0, 0), limits=LIMITS, robot=None, loop=False, **settings
    ):
        self.motion = wave() if motion is None else motion
        settings = NodeSettings(**{"horizon": np.inf, **settings})
        options = ClipOptions(ignore=settings.ignore)
        builder = ClipBuilder(Preparation(ROBOT, limits=limits), options, say=[].append)
        library = builder.single("clip", self.motion, loop=loop)
        self.moves = builder.moves
        self.robot = MadeUpRobot(limits.select(JOINTS), start, settings, **(robot or {}))
        self.controls = Controls()
        self.drive = Drive(self.robot, settings, Timing(horizon=settings.horizon))
        self.events = []
        self.player = Player(
            Planner(library, self.moves, self.drive.limits),
            ShowControl(library, self.controls, [].append).cues,
            self.drive,
            self.controls,
            Announcer(self.events.append),
            patience=None,
        )
        self.poses, self.states = [], []
        self._first = len(self.robot.trace)

    @property
    def now(self):
        return self.robot.now()

    @property
    def state(self):
        return self.player.state.value

    @property
    def trace(self):
        return self.robot.trace[self._first :]

    def step(self):
        self.robot.advance()
        self.player.step()
        self.poses.append(self.player.pose(self.now))
        self.states.append(self.state)

    def run(self, until=lambda: False, most=120.0):
        end = self.now + most
        while not (until() or self.player.state.is_final):
            assert self.now < end, self.state
            self.step()
        return self

    def wait(self, seconds):
        end = self.now + seconds
        return self.run(lambda: self.now >= end)

    def play_for(self, seconds):
        return self.run(lambda: self.state == "playing").wait(seconds)

    def stall(self, seconds):
        """The robot goes on, and the player does not."""
        for _ in range(round(seconds / CYCLE)):
            self.robot.advance()
        return self

    def push_to(self, goal, seconds):
        """Someone else moves the robot."""
        for pose in np.linspace(self.trace[-1], goal, round(seconds / CYCLE)):
            self.robot.controller.hold(pose)
            self.step()

    def assert_smooth(self):
        """Within the limits, or the defaults for those that are unknown."""
        self.robot.assert_within_limits()
        assert self.robot.peak(2).max() <= 10.01 and self.robot.peak(3).max() <= 250.0

    def assert_arrived(self, atol=1e-6):
        assert (self.state, self.player.fault) == ("done", ""), self.player.fault
        np.testing.assert_allclose(self.trace[-1], self.motion.positions[-1], atol=atol)

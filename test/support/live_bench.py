"""The live logic and a made-up robot in lock step."""

import numpy as np
from made_up_robot import CYCLE, MadeUpRobot

from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.control.live.control import LiveControl
from pose2robo_ros.model.robot.limits import Limits

NAMES = ("elbow", "wheel")
REACH, ONES = np.array([2.0, np.inf]), np.ones(2)
LIMITS = Limits(NAMES, -REACH, REACH, 3 * ONES, 20 * ONES, 200 * ONES, ONES, np.zeros(2, bool))


class LiveBench:
    """`robot` is what `MadeUpRobot` takes, and `options` what `LiveControl` does."""

    def __init__(self, start=(0.0, 0.0), armed=True, robot=None, limits=LIMITS, **options):
        self.robot = MadeUpRobot(limits, start, **(robot or {}))
        for _ in range(10):
            self.robot.advance()
        self.control = LiveControl(self.robot, NodeSettings(), **options)
        self.began, self._heard, self._ticks = self.robot.now(), -np.inf, 0
        if armed:
            assert self.control.arm()[0]

    @property
    def state(self):
        return self.control.state.value

    def run(self, seconds, pose=None):
        """Send a pose, or a function of time, at 25 fps. Returns the path of this stretch."""
        robot, first = self.robot, len(self.robot.trace)
        for _ in range(round(seconds / CYCLE)):
            robot.advance()
            if pose is not None and self._ticks % 4 == 0:
                given = np.array(pose(self._ticks * CYCLE) if callable(pose) else pose, dtype=float)
                self.control.aim(self._ticks / 4, robot.limits.joint_names[: len(given)], given)
                self._heard = robot.now()
            self.control.step(robot.now() - self._heard)
            self._ticks += 1
        return np.array(robot.trace[first:])

    def at_full_speed(self):
        self.run(0.12, [0, 0])
        assert np.diff(self.run(0.4, [2, 0])[-2:, 0]) / CYCLE > 2.9
        return self

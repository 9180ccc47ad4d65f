"""The preparation's check for collisions, of the robot with itself and with obstacles."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ..collision.checker import CollisionChecker
from ..curve.trajectory import Trajectory
from .motion_check import CheckResult, MotionCheck
from .options import COLLISIONS, SafetyOptions


class CollisionCheck(MotionCheck):
    """Refuses a motion in which links collide, and a real robot whose shapes cannot be loaded."""

    name = COLLISIONS

    def __init__(self, checker: CollisionChecker) -> None:
        self.checker = checker
        self.not_checked = tuple(checker.notes)
        self.robot_refusals = tuple(
            f'cannot check {problem}, or go without the check with `skip="collisions"`'
            for problem in checker.unloaded
        )

    @classmethod
    def for_robot(cls, robot: Robot, limits: Limits, options: SafetyOptions) -> CollisionCheck:
        return cls(CollisionChecker(robot, options.srdf, options.obstacles))

    def check(
        self, motion: Motion, curve: Trajectory, standing: Mapping[str, float]
    ) -> CheckResult:
        times = motion.times - motion.times[0]
        findings = self.checker.findings(curve, times, motion.frame_numbers, standing)
        return CheckResult(tuple(findings))

    def check_move(self, move: Trajectory, standing: Mapping[str, float]) -> CheckResult:
        """Check a move from where the robot stands. It may leave a contact, but not deepen it."""
        points = np.arange(1, len(move.times) + 1)
        findings = self.checker.findings(move, move.times, points, standing, from_standstill=True)
        return CheckResult(tuple(findings))

"""The preparation's check of balance, and of the torque in legs that carry the robot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...model.errors import InputError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.payload import carrying
from ..collision.checker import CollisionChecker
from ..curve.trajectory import Trajectory
from ..preparation.motion_check import CheckResult, Correction, MotionCheck
from ..preparation.options import BALANCE, COLLISIONS, TORQUE, SafetyOptions
from .assess import Balance, assess_motion, assess_move
from .body import find_feet, legged_body, missing_for_balance
from .findings import margin_note, overload_findings, pause_notes, tipping_findings
from .robustness import soft_step_notes


class BalanceCheck(MotionCheck):
    """Decides whether a free-standing legged robot stays up.

    Attributes:
        body: The robot's legs and masses, with its payload. None if the description lacks them.
    """

    name = BALANCE
    depends_on_timing = True

    def __init__(
        self, robot: Robot, feet: list[str], limits: Limits, options: SafetyOptions
    ) -> None:
        self._robot = robot
        self._options = options
        self._limits = _with_credible_efforts(limits.select(robot.joint_names), options)
        self.body = None
        if missing := missing_for_balance(robot, feet):
            self.not_checked = (f"balance: {missing}",)
        else:
            self.body = legged_body(carrying(robot, options.payload), feet)

    @classmethod
    def for_robot(cls, robot: Robot, limits: Limits, options: SafetyOptions) -> BalanceCheck | None:
        feet = find_feet(robot)
        return cls(robot, feet, limits, options) if feet else None

    def assess(
        self, motion: Motion, curve: Trajectory, standing: Mapping[str, float] | None = None
    ) -> Balance | None:
        """Return the support, the centre of mass and the ZMP through a motion, to draw them.

        The arguments are those of `check`. Returns None if the description does not allow it.
        """
        if self.body is None:
            return None
        return self._with_motors(assess_motion(self.body, motion, curve, standing))

    def check(
        self, motion: Motion, curve: Trajectory, standing: Mapping[str, float]
    ) -> CheckResult:
        return self._verdict(motion, self.assess(motion, curve, standing))

    def check_move(self, move: Trajectory, standing: Mapping[str, float]) -> CheckResult:
        """Check a move that we add. Unlike a motion's, its ends may be at speed without a jolt."""
        if self.body is None:
            return CheckResult()
        motion = Motion(move.joint_names, move.times, move.positions, source="move")
        return self._verdict(motion, self._with_motors(assess_move(self.body, move, standing)))

    def _with_motors(self, balance: Balance) -> Balance:
        """Allow no rocking if a motor is overloaded, because the robot would then not settle."""
        is_overloaded = (np.abs(balance.torques) > self._limits.effort).any()
        return replace(balance, max_rock=0.0) if is_overloaded else balance

    def _verdict(self, motion: Motion, balance: Balance | None) -> CheckResult:
        if self.body is None or balance is None:
            return CheckResult()
        findings = tipping_findings(self.body, motion, balance)
        if findings and not self.body.has_leg_joint(motion.joint_names):
            # Whatever does drive the legs may well balance the robot, so this refuses nothing.
            line = (
                "balance, since the motion does not drive the legs; if they only hold their pose, "
                f"{findings[0].description()}"
            )
            return CheckResult(not_checked=(line,))
        notes = []
        if not findings:
            sag_notes = soft_step_notes(self.body, self._limits, balance, self._options.servo_sag)
            notes = [margin_note(balance), *sag_notes, *pause_notes(balance)]
        if TORQUE not in self._options.skip and self.body.has_leg_joint(motion.joint_names):
            efforts = self._limits.effort * (1 - self._options.torque_margin)
            findings += overload_findings(self.body, motion, balance, efforts)
        return CheckResult(tuple(findings), tuple(notes))

    def correct(self, motion: Motion) -> Correction:
        from .fit import balanced  # late, since it needs SciPy

        if self.body is None:
            raise InputError(f"{self._robot.source}: cannot correct its {self.not_checked[0]}")
        checker = None
        if COLLISIONS not in self._options.skip:
            checker = CollisionChecker(self._robot, self._options.srdf)
        return balanced(self.body, self._limits, motion, self._options.servo_sag, checker)


def _with_credible_efforts(limits: Limits, options: SafetyOptions) -> Limits:
    """Drop each effort limit that the torque check took for a placeholder."""
    if TORQUE in options.skip:
        return limits
    checked = {name for each in limits.constraints if each.kind == TORQUE for name in each.rows}
    is_credible = [name in checked for name in limits.joint_names]
    return replace(limits, effort=np.where(is_credible, limits.effort, np.inf))

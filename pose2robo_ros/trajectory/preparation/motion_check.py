"""The interface of checks that slowing cannot be counted on to satisfy, such as collisions.

A limit that slowing does satisfy is a `Constraint` instead, which the retimer can keep.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ..curve.time_map import TimeMap
from ..curve.trajectory import Trajectory
from ..safety.finding import Finding
from .options import SafetyOptions


@dataclass(frozen=True)
class CheckResult:
    """What one check found in one motion.

    Attributes:
        findings: The violations. Any of them refuses the motion.
        notes: What the check assumed, as sentences.
        not_checked: What it could not check in this motion and why, as sentences.
    """

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Correction:
    """A motion that was changed to pass a check.

    Attributes:
        motion: The changed motion.
        time_map: From its times to the original's, both from 0. None if they are the same.
        notes: What was changed, as sentences.
    """

    motion: Motion
    time_map: TimeMap | None = None
    notes: tuple[str, ...] = ()


class MotionCheck(ABC):
    """One check, made once for a robot. `checks.CHECKS` lists the subclasses.

    Attributes:
        name: What `SafetyOptions.skip` calls it. A name that is not skippable is always checked.
        depends_on_timing: If False, only the path counts, and a fit checks it before retiming.
            If True, a fit checks the retimed motion.
        not_checked: What it cannot check on this robot and why, as sentences.
        robot_refusals: Why a real robot must not move at all, each with its cure. A preview and
            a report only mention them.
    """

    name: ClassVar[str]
    depends_on_timing: ClassVar[bool] = False
    not_checked: tuple[str, ...] = ()
    robot_refusals: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def for_robot(cls, robot: Robot, limits: Limits, options: SafetyOptions) -> MotionCheck | None:
        """Make the check, or return None if it does not apply, as balance does not to an arm."""

    @abstractmethod
    def check(
        self, motion: Motion, curve: Trajectory, standing: Mapping[str, float]
    ) -> CheckResult:
        """Check a motion.

        Args:
            motion: Gives the frame numbers and the root's poses.
            curve: What a controller runs through those frames. Its time 0 is the first frame.
            standing: Positions of joints that the motion lacks. Any others are at neutral.
        """

    def check_move(self, move: Trajectory, standing: Mapping[str, float]) -> CheckResult:
        """Check a move that we add, such as a lead-in. By default, as a motion of its points."""
        motion = Motion(move.joint_names, move.times, move.positions, source="move")
        return self.check(motion, move, standing)

    def correct(self, motion: Motion) -> Correction:
        """Change a motion so that it passes, when the user asks for that. By default, nothing."""
        return Correction(motion)

"""Check and fit motions for one robot. Every command, and the Blender panel, goes through here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...formats.description.limits import load_limits
from ...model.arrays import Array
from ...model.errors import InputError, SafetyError
from ...model.motion import Motion
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from ..curve.through_frames import trajectory_of
from ..curve.trajectory import Trajectory
from ..fit.fit import fit_motion
from ..fit.result import Fit
from ..safety.check import check_motion, check_trajectory
from ..safety.finding import Finding, frame_number
from ..safety.report import Report, worst_first
from .checks import CHECKS
from .effective_limits import effective_limits
from .loops import without_passive
from .motion_check import CheckResult, Correction, MotionCheck
from .options import BALANCE, SafetyOptions
from .root_motion import unperformed_root_motion

Check = TypeVar("Check", bound=MotionCheck)
Standing = Mapping[str, float]


class Preparation:
    """Checks and fits motions for one robot: limits, torque, collisions and balance.

    Making one loads the limits and the shapes, so make it once and use it for every motion.

    Args:
        robot: The robot.
        options: By default, everything that can be known is checked.
        on_robot: A real robot will move. What would refuse a robot then raises SafetyError;
            otherwise the report only mentions it.
        known_limits: In place of those that the options' limit file would give.
        limits: The effective limits, if the caller has them already.

    Attributes:
        known_limits: What the description and the limit file give. A motion is loaded with these.
        limits: The effective limits of all `robot.axes`: known, assumed and torque.
        checks: The checks beyond the limits that apply to this robot and are not skipped.

    Raises:
        InputError: If a file of the options is wrong.
        SafetyError: With `on_robot`, if a check cannot be made that must be.
    """

    def __init__(
        self,
        robot: Robot,
        options: SafetyOptions | None = None,
        *,
        on_robot: bool = False,
        known_limits: Limits | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.robot = robot
        self.options = options or SafetyOptions()
        self.on_robot = on_robot
        self.known_limits = limits or _known_limits(robot, self.options, known_limits)
        self.limits = limits or effective_limits(self.known_limits, robot, self.options)
        wanted = [kind for kind in CHECKS if kind.name not in self.options.skip]
        made = [kind.for_robot(robot, self.limits, self.options) for kind in wanted]
        self.checks = tuple(check for check in made if check is not None)
        self._robot_refusals = [line for check in self.checks for line in check.robot_refusals]
        if on_robot and self._robot_refusals:
            raise SafetyError(f"{robot.source}: {'; '.join(self._robot_refusals)}")

    def find_check(self, kind: type[Check]) -> Check | None:
        """Return the check of this class, or None if it is skipped or does not apply."""
        return next((check for check in self.checks if isinstance(check, kind)), None)

    def limits_at(self, standing: Standing | None) -> Limits:
        """Return `limits` for a robot whose other joints stand at these positions.

        Torque depends on them: an arm that is held out loads a moving waist.
        """
        if not standing:
            return self.limits
        constraints = tuple(each.standing_at(standing) for each in self.limits.constraints)
        return replace(self.limits, constraints=constraints)

    def check(self, motion: Motion, standing: Standing | None = None) -> Report:
        """Check a motion against everything, between its frames too.

        Args:
            motion: The motion, with any of the robot's joints.
            standing: Positions of joints that the motion lacks. Any others are at neutral.

        Raises:
            InputError: If the robot lacks one of the motion's joints.
            SafetyError: With `on_robot`, if nothing would perform the base's motion.
        """
        refusals = self._refusals(motion)
        motion, open_loops = without_passive(self.robot, motion)
        report = check_motion(motion, self.limits_at(standing))
        results = [check.check(motion, report.trajectory, standing or {}) for check in self.checks]
        return self._completed(report, [open_loops, *results], refusals)

    def check_move(
        self, move: Trajectory, standing: Standing | None = None, root: Array | None = None
    ) -> Report:
        """Check a move that we add, such as a lead-in, exactly as it is.

        `root` has the root's pose at each point, if the move is a clip's curve with such a plan.
        """
        report = check_trajectory(move, self.limits_at(standing))
        curve = report.trajectory
        if root is None:
            results = [check.check_move(curve, standing or {}) for check in self.checks]
        else:
            motion = Motion(curve.joint_names, curve.times, curve.positions, root, source="move")
            results = [check.check(motion, curve, standing or {}) for check in self.checks]
        return self._completed(report, results, self._robot_refusals)

    def fit(
        self,
        motion: Motion,
        standing: Standing | None = None,
        *,
        rate: float = 100.0,
        clamp: bool = False,
        smooth: float | None = None,
        balance: bool = False,
        for_file: bool = False,
    ) -> Fit:
        """Slow a motion wherever it breaks a limit, so that it passes `check`.

        Args:
            motion: The motion, with any of the robot's joints.
            standing: As for `check`.
            rate: Rows a second of the result's `motion`.
            clamp: Round positions into their limits.
            smooth: First remove jitter above this frequency, in Hz.
            balance: First change the motion so that a legged robot stays up.
            for_file: The result is only stored, perhaps for a policy to learn. Without `balance`,
                a fall is then no error: the report says that a robot would be refused.

        Raises:
            InputError: If an argument is wrong.
            SafetyError: For what slowing cannot cure, such as a collision.
        """
        refusals = self._refusals(motion)
        motion, open_loops = without_passive(self.robot, motion)
        correction = self._balanced(motion) if balance else Correction(motion)
        results = [open_loops, CheckResult(notes=correction.notes)]

        def check_path(path: Motion, curve: Trajectory) -> list[Finding]:
            for check in self.checks:
                if not check.depends_on_timing:
                    results.append(check.check(path, curve, standing or {}))
            return [finding for result in results for finding in result.findings]

        fit = fit_motion(
            correction.motion,
            self.limits_at(standing),
            rate=rate,
            clamp=clamp,
            smooth=smooth,
            check_path=check_path,
        )
        fit = fit.of_original(motion, correction.time_map)
        if timed := [check for check in self.checks if check.depends_on_timing]:
            curve = trajectory_of(fit.motion, self.limits.select(fit.motion.joint_names))
            for check in timed:
                result = _in_authored_frames(check.check(fit.motion, curve, standing or {}), fit)
                if result.findings and for_file and not balance:
                    first = result.findings[0]
                    refusals = [*refusals, f"{first.line()}; {first.cure}"]
                    result = replace(result, findings=())
                results.append(result)
        report = self._completed(fit.report, results, refusals)
        report.require()
        return replace(fit, report=report)

    def lines(self) -> list[str]:
        """Say what is assumed, skipped or cannot be checked, whatever the motion."""
        names = self.robot.joint_names
        rest = Motion(names, np.zeros(1), self.robot.neutral()[None])
        report = self._completed(check_motion(rest, self.limits), [], self._robot_refusals)
        return report.closing_lines()

    def _balanced(self, motion: Motion) -> Correction:
        for check in self.checks:
            if check.name == BALANCE:
                return check.correct(motion)
        cause = "it is skipped" if BALANCE in self.options.skip else "it stands on no legs"
        raise InputError(f"{self.robot.source}: its balance cannot be corrected, since {cause}")

    def _refusals(self, motion: Motion) -> list[str]:
        """List why a real robot must not get this motion. With `on_robot`, raise SafetyError."""
        self.robot.check_joint_names(motion.joint_names, motion.source)
        problem = None if self.options.ignore_root else unperformed_root_motion(self.robot, motion)
        if problem is None:
            return self._robot_refusals
        if self.on_robot:
            raise SafetyError(f"{motion.source}: {problem}")
        return [*self._robot_refusals, problem]

    def _completed(
        self, report: Report, results: Sequence[CheckResult], refusals: Iterable[str]
    ) -> Report:
        """Add the checks' results, and what was left out, to a report of the limits."""
        findings = [finding for result in results for finding in result.findings]
        notes = [note for result in results for note in result.notes]
        not_checked = [line for check in self.checks for line in check.not_checked]
        not_checked += [line for result in results for line in result.not_checked]
        return replace(
            report,
            violations=worst_first([*report.violations, *findings]),
            notes=(*report.notes, *notes),
            not_checked=(*report.not_checked, *not_checked),
            skipped=tuple(self.options.skip),
            robot_refusals=tuple(refusals),
        )


def _known_limits(robot: Robot, options: SafetyOptions, given: Limits | None) -> Limits:
    if given is None:
        return load_limits(
            robot, options.limits, scale=options.limit_scale, trust_limits=options.trust_limits
        )
    return given.completed_by(robot_limits(robot)).scaled(options.limit_scale)


def _in_authored_frames(result: CheckResult, fit: Fit) -> CheckResult:
    """Renumber findings from the rows of a fitted motion to the frames that the author knows."""
    authored = fit.authored

    def nearest(row: float) -> int:
        time = np.interp(row, fit.motion.frame_numbers, fit.motion.times)
        return int(np.abs(fit.frame_times - time).argmin())

    findings = [
        replace(
            finding,
            frame=frame_number(authored.frame_numbers[nearest(finding.frame)]),
            first_frame=frame_number(authored.frame_numbers[nearest(finding.first_frame)]),
            last_frame=frame_number(authored.frame_numbers[nearest(finding.last_frame)]),
            time=float(authored.times[nearest(finding.frame)] - authored.times[0]),
        )
        for finding in result.findings
    ]
    return replace(result, findings=tuple(findings))

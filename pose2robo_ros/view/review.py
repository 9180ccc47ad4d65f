"""A clip with all that is known about it: what the page of `view` shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..model.geometry.transforms import interpolate_poses
from ..model.motion import Motion
from ..trajectory.balance.assess import Balance
from ..trajectory.balance.check import BalanceCheck
from ..trajectory.preparation.preparation import Preparation
from ..trajectory.safety.finding import Finding
from ..trajectory.safety.summary import count_by_kind

if TYPE_CHECKING:
    from ..analysis.sim.rehearsal.report import Rehearsal
    from ..authoring.retarget.report import FitReport
    from .recording import AlignedRun


@dataclass(frozen=True, eq=False)
class Review:
    """A clip, and what was found out about it.

    Attributes:
        findings: Of the check, then of a rehearsal, a run and the floor; each lot worst first.
        notes: What could not be checked, and how the rest was, a sentence each.
        is_complete: Whether the check left nothing out.
        person: Whom the clip follows, if it was retargeted.
        balance: The support and the ZMP, if the robot stands on legs.
        recording: What a robot made of the clip.
        warnings: What is missing from the run that was asked for.
    """

    motion: Motion
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    is_complete: bool = False
    person: FitReport | None = None
    balance: Balance | None = None
    recording: AlignedRun | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_check(
        cls, motion: Motion, preparation: Preparation, person: FitReport | None = None
    ) -> Review:
        """Check a motion. A legged robot's clip that has no root pose gets the one of its feet."""
        report = preparation.check(motion)
        balance_check = preparation.find_check(BalanceCheck)
        balance = None if balance_check is None else balance_check.assess(motion, report.trajectory)
        if balance is not None and motion.root is None:
            root = interpolate_poses(balance.times, balance.root, motion.times - motion.times[0])
            motion = replace(motion, root=root)
        notes = (*report.unchecked_lines(), *report.notes)
        return cls(motion, report.violations, notes, report.complete, person, balance)

    @property
    def is_clean(self) -> bool:
        """Whether everything was checked, and nothing at all is wrong."""
        return not (self.findings or self._reservations())

    @property
    def verdict(self) -> str:
        """The findings by kind, or what keeps a clip without any from being clean."""
        if count := len(self.findings):
            noun = "violation" if count == 1 else "violations"
            return f"{count} {noun} ({count_by_kind(self.findings)})"
        if reservations := self._reservations():
            return f"no violations, but {' and '.join(reservations)}"
        return "no violations"

    def _reservations(self) -> list[str]:
        reservations = []
        if self.person is not None and self.person.score.poor:
            reservations.append("the fit to the person is poor")
        if self.warnings:
            reservations.append("the run does not show all of the clip")
        if not self.is_complete:
            reservations.append("not everything was checked")
        return reservations

    def with_rehearsal(self, rehearsal: Rehearsal) -> Review:
        """Add what a rehearsal found and the check did not."""
        not_checked = [f"not checked by the rehearsal: {what}" for what in rehearsal.not_checked()]
        known = {(each.kind, each.joint) for each in self.findings}
        new = [each for each in rehearsal.violations if (each.kind, each.joint) not in known]
        return replace(
            self,
            findings=(*self.findings, *new),
            notes=(*self.notes, *not_checked, *rehearsal.notes),
        )

    def with_recording(self, recording: AlignedRun, is_measured: bool = True) -> Review:
        """Add a run. Unless it `is_measured`, its file may hold mere commands."""
        source = recording.measured.source
        warnings = recording.missing()
        if not is_measured and recording.repeats_the_clip():
            warning = (
                f"{source} holds no measurements, only the clip's own values, as the log of a "
                "preview does. No measured robot is shown; record one with `play --controller "
                "--log`."
            )
            return replace(self, warnings=(*self.warnings, warning))
        if not is_measured:
            warnings.append(
                f'{source} has no "measured" columns, so its joint columns are shown. If it is the '
                "log of a preview, these are commands, and no robot was measured."
            )
        return replace(
            self,
            findings=(*self.findings, *recording.findings()),
            recording=recording,
            warnings=(*self.warnings, *warnings),
        )

    def with_sinks(self, sinks: Sequence[Finding]) -> Review:
        """Add the links that are under the floor, unless a rehearsal has found them."""
        if any(finding.kind == "sink" for finding in self.findings):
            return self
        return replace(self, findings=(*self.findings, *sinks))

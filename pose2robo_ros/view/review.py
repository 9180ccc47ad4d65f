"""A clip with all that is known about it: what the page of `view` shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..model.motion import Motion
from ..trajectory.safety.finding import Finding
from ..trajectory.safety.report import Report
from ..trajectory.safety.summary import count_by_kind

if TYPE_CHECKING:
    from ..analysis.sim.rehearsal.report import Rehearsal
    from .recording import AlignedRun


@dataclass(frozen=True, eq=False)
class Review:
    """findings: of the limit check, then of a rehearsal and of a run, each lot worst first.

    notes: what could not be judged, and how the rest was, a sentence each.
    recording: what a robot made of the clip.
    warnings: what is missing from the run that was asked for; they stand above all else.
    """

    motion: Motion
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    recording: AlignedRun | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_check(cls, motion: Motion, report: Report) -> Review:
        return cls(motion, report.violations, (*report.unchecked_lines(), *report.notes))

    @property
    def verdict(self) -> str:
        count = len(self.findings)
        if not count:
            return "no violations"
        noun = "violation" if count == 1 else "violations"
        return f"{count} {noun} ({count_by_kind(self.findings)})"

    def with_rehearsal(self, rehearsal: Rehearsal) -> Review:
        not_judged = [f"not judged by the rehearsal: {what}" for what in rehearsal.not_judged()]
        # With --torque, the check has found the same overloads.
        known = {(each.kind, each.joint) for each in self.findings}
        new = [each for each in rehearsal.violations if (each.kind, each.joint) not in known]
        return replace(
            self,
            findings=(*self.findings, *new),
            notes=(*self.notes, *not_judged, *rehearsal.notes),
        )

    def with_recording(self, recording: AlignedRun) -> Review:
        return replace(
            self,
            findings=(*self.findings, *recording.findings()),
            recording=recording,
            warnings=(*self.warnings, *recording.missing()),
        )

    def with_warning(self, warning: str) -> Review:
        return replace(self, warnings=(*self.warnings, warning))

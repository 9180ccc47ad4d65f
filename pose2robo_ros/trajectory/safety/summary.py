"""Group findings by joint or pair and by kind, so that many of one kind cannot hide another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from .finding import Finding


@dataclass(frozen=True)
class Problem:
    """All the findings of one kind on one joint, link or pair of links, worst first."""

    findings: tuple[Finding, ...]

    @property
    def worst(self) -> Finding:
        return self.findings[0]

    @property
    def how_often(self) -> str:
        return "once" if len(self.findings) == 1 else f"{len(self.findings)} times"

    def other_causes(self) -> list[str]:
        """Name each cause that the worst finding does not have, as in "a flip at frame 78"."""
        frames: dict[str, float] = {}
        for finding in self.findings:
            if finding.cause not in ("", self.worst.cause):
                frames.setdefault(finding.cause, finding.frame)
        return [f"{cause} at frame {frame:.10g}" for cause, frame in frames.items()]


def summarise(findings: Iterable[Finding]) -> list[Problem]:
    """Group findings into problems. Kinds keep their order; within each, the worst is first."""
    by_kind: dict[str, list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault(finding.kind, []).append(finding)
    problems = []
    for of_one_kind in by_kind.values():
        by_subject: dict[str, list[Finding]] = {}
        for finding in sorted(of_one_kind, key=lambda found: found.severity, reverse=True):
            by_subject.setdefault(finding.subject, []).append(finding)
        problems += [Problem(tuple(found)) for found in by_subject.values()]
    return problems


def count_by_kind(findings: Iterable[Finding]) -> str:
    """Count the findings, as in "40 position, 214 velocity"."""
    counts = Counter(finding.kind for finding in findings)
    return ", ".join(f"{count} {kind}" for kind, count in counts.items())


def summary_lines(problems: Sequence[Problem]) -> list[str]:
    """Describe each problem's count and worst finding, and after each kind its cure."""
    width = max((len(problem.how_often) for problem in problems), default=0)
    lines = []
    for kind, of_one_kind in groupby(problems, key=lambda problem: problem.worst.kind):
        cures: dict[str, None] = {}
        for problem in of_one_kind:
            line = f"  {problem.how_often:>{width}}  {problem.worst.line()}"
            if others := problem.other_causes():
                line += f" (other causes: {', '.join(others)})"
            lines.append(line)
            cures |= dict.fromkeys(finding.cure for finding in problem.findings)
        lines += [f"  cure for {kind}: {cure}" for cure in cures]
    return lines


def runners_up(problems: Sequence[Problem], most: int | None = None) -> list[Finding]:
    """Choose at most this many of the findings that the summary only counts.

    Every problem's second worst finding is chosen before any problem's third.
    """
    places = [
        (rank, index)
        for index, problem in enumerate(problems)
        for rank in range(1, len(problem.findings))
    ]
    chosen = sorted(places)[:most]
    chosen.sort(key=lambda place: place[1])
    return [problems[index].findings[rank] for rank, index in chosen]

"""The result of a check, for people and for scripts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from ...model.errors import SafetyError, listing
from ...model.robot.limits import ORDERS
from ..curve.trajectory import Trajectory
from .finding import Finding
from .summary import count_by_kind, runners_up, summarise, summary_lines


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings: what slowing cannot cure, then the rest, each by how bad it is."""
    return tuple(sorted(findings, key=lambda finding: finding.severity, reverse=True))


@dataclass(frozen=True, eq=False)
class Report:
    """The result of a check: the violations, and what could not be checked.

    Attributes:
        violations: The findings, worst first.
        unchecked: For each kind of limit, the joints that could not be checked against it.
        trajectory: The curve that was checked, which is the one that a robot is sent.
        notes: Remarks, such as the payload that torques were computed with.
        source: What messages call the motion.
        assumed: The limits that nobody gave and that were assumed, as sentences.
        not_checked: What else could not be checked and why, as sentences.
        skipped: The names of the checks that the user left out.
        robot_refusals: Why a real robot would be refused, although nothing is violated.
    """

    violations: tuple[Finding, ...]
    unchecked: dict[str, tuple[str, ...]]
    trajectory: Trajectory
    notes: tuple[str, ...] = ()
    source: str = "motion"
    assumed: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    robot_refusals: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether nothing that was checked is violated."""
        return not self.violations

    @property
    def complete(self) -> bool:
        """Whether everything was checked. Few robots have a jerk limit, so that does not count."""
        unchecked = set(self.unchecked) - {"jerk"}
        return not (unchecked or self.not_checked or self.skipped or self.robot_refusals)

    def unchecked_lines(self) -> list[str]:
        """Say what was assumed, could not be checked, or was skipped."""
        joint_count = len(self.trajectory.joint_names)
        lines = [f"assumed: {line}" for line in self.assumed]
        for kind, names in self.unchecked.items():
            joints = "any joint" if len(names) == joint_count > 1 else listing(names)
            if kind in ORDERS:
                lines.append(f"unchecked: no {kind} limit is known for {joints}; see `limits=`")
            else:
                lines.append(f"unchecked: the {kind} of {listing(names)}")
        lines += [f"unchecked: {line}" for line in self.not_checked]
        if self.skipped:
            lines.append(f"skipped: {', '.join(self.skipped)}")
        return lines + [f"a robot would be refused: {line}" for line in self.robot_refusals]

    def closing_lines(self) -> list[str]:
        """Return the notes, followed by `unchecked_lines`."""
        return [f"note: {note}" for note in self.notes] + self.unchecked_lines()

    def lines(self, most: int | None = None) -> list[str]:
        """Return the verdict, the violations by joint and kind, and what was not checked.

        Args:
            most: How many violations to list, or None for all. The summary by joint and kind is
                always complete.
        """
        if self.ok:
            return [f"{self.source}: within limits", *self.closing_lines()]
        count = len(self.violations)
        problems = summarise(self.violations)
        lines = [
            f"{self.source}: {count} violation{'s' * (count > 1)} "
            f"({count_by_kind(self.violations)}); the worst of each joint and kind:",
            *summary_lines(problems),
        ]
        room = None if most is None else max(most - len(problems), 0)
        others = runners_up(problems, room)
        if others:
            lines.append("the others:")
            lines += [f"  {violation.line()}" for violation in others]
        if left_out := count - len(problems) - len(others):
            lines.append(f"  and {left_out} more; `pose2robo check --all` lists them")
        return lines + self.closing_lines()

    def to_json(self) -> dict[str, Any]:
        """Return the report as plain data, for `json.dumps`."""
        violations = [asdict(violation) for violation in self.violations]
        for violation in violations:
            violation["links"] = list(violation["links"])
        return {
            "ok": self.ok,
            "complete": self.complete,
            "violations": violations,
            "unchecked": {kind: list(names) for kind, names in self.unchecked.items()},
            "not_checked": list(self.not_checked),
            "assumed": list(self.assumed),
            "skipped": list(self.skipped),
            "robot_refusals": list(self.robot_refusals),
            "notes": list(self.notes),
        }

    def require(self) -> None:
        """Raise SafetyError, naming the worst joint and frame, if anything is violated."""
        if self.ok:
            return
        worst = self.violations[0]
        message = f"{self.source}: {worst.line()}"
        if others := self.violations[1:]:
            message += f" (`pose2robo check` lists {len(others)} more: {count_by_kind(others)})"
        if worst.cure not in message:
            message += f"; {worst.cure}"
        raise SafetyError(message)

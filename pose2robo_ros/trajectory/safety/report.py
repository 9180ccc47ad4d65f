"""What a check found, for people and for scripts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ...model.errors import SafetyError, listing
from ...model.robot.limits import ORDERS
from ..curve.trajectory import Trajectory
from .finding import Finding
from .summary import count_by_kind, runners_up, summarise, summary_lines


@dataclass(frozen=True, eq=False)
class Report:
    """violations: worst first. unchecked: for each kind, the joints whose limit is unknown."""

    violations: tuple[Finding, ...]
    unchecked: dict[str, tuple[str, ...]]
    trajectory: Trajectory
    notes: tuple[str, ...] = ()
    source: str = "motion"

    @property
    def ok(self) -> bool:
        return not self.violations

    def unchecked_lines(self) -> list[str]:
        joint_count = len(self.trajectory.joint_names)
        lines = []
        for kind, names in self.unchecked.items():
            joints = "any joint" if len(names) == joint_count > 1 else listing(names)
            if kind in ORDERS:
                lines.append(f"unchecked: no {kind} limit is known for {joints}; see --limits")
            else:
                lines.append(f"unchecked: the {kind} of {listing(names)} is not judged")
        return lines

    def lines(self, most: int | None = None) -> list[str]:
        """The verdict, a summary by joint and kind, more violations, and what was not checked.

        The summary is always whole. Further violations follow until `most` have been shown.
        """
        closing = [f"note: {note}" for note in self.notes] + self.unchecked_lines()
        if self.ok:
            return [f"{self.source}: within limits", *closing]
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
        return lines + closing

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        violations = [asdict(violation) for violation in self.violations]
        for violation in violations:
            del violation["links"]  # the limit check judges only joints
        return {
            "ok": self.ok,
            "violations": violations,
            "unchecked": {kind: list(names) for kind, names in self.unchecked.items()},
            "notes": list(self.notes),
        }

    def require(self) -> None:
        """Raise SafetyError, naming the worst joint and frame, unless all is well."""
        if self.ok:
            return
        worst = self.violations[0]
        message = f"{self.source}: {worst.line()}"
        if others := self.violations[1:]:
            message += f" (`pose2robo check` lists {len(others)} more: {count_by_kind(others)})"
        if worst.cure not in message:
            message += f"; {worst.cure}"
        raise SafetyError(message)

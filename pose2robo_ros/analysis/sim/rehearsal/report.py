"""What a rehearsal found, as arrays, as lines for a person and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ....model.arrays import Array
from ....model.errors import listing
from ....trajectory.safety.finding import Finding, frame_number
from ....trajectory.safety.summary import count_by_kind, summarise, summary_lines

FLOOR_TOLERANCE = 0.02  # m: nearer is standing; further is sinking or floating


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """What a rehearsal found.

    Attributes:
        times, frames: (samples,), in s from the first frame, and the nearest frame's number.
        torques: (samples, joints), in N m or N. efforts: (joints,), their limits.
        errors: (samples, joints), of tracking, in rad or m. tolerances: (joints,), their limits.
        clearance: (samples,), the lowest point's height above the floor in m, if there is one.
        violations: The findings by kind, worst first.
        unchecked: What could not be checked, as sentences.
        notes: How the robot was simulated, as sentences.
        touching_at_rest: The pairs of links that were not tested for collisions.
    """

    source: str
    joint_names: tuple[str, ...]
    slides: Array
    times: Array
    frames: Array
    torques: Array
    efforts: Array
    errors: Array
    tolerances: Array
    clearance: Array | None
    violations: tuple[Finding, ...]
    unchecked: tuple[str, ...]
    notes: tuple[str, ...]
    touching_at_rest: tuple[tuple[str, str], ...]

    def __post_init__(self) -> None:
        faults = [replace(fault, unit=self._unit_of(fault)) for fault in self.violations]
        object.__setattr__(self, "violations", tuple(faults))

    @property
    def ok(self) -> bool:
        """Whether nothing that was checked went wrong."""
        return not self.violations

    @property
    def verdict(self) -> str:
        """The result in one line."""
        if self.ok:
            return f"{self.source}: passes the rehearsal"
        count = len(self.violations)
        return (
            f"{self.source}: fails the rehearsal with {count} fault{'s' * (count > 1)} "
            f"({count_by_kind(self.violations)})"
        )

    def not_checked(self) -> list[str]:
        """List all that the rehearsal says nothing about, with the pairs that it never tested."""
        if not self.touching_at_rest:
            return list(self.unchecked)
        pairs = listing(" + ".join(pair) for pair in self.touching_at_rest)
        return [f"collisions of pairs that touch at rest: {pairs}", *self.unchecked]

    def lines(self, table: bool = False) -> list[str]:
        """Return the faults by joint and kind, what was not checked, and the verdict.

        Args:
            table: Add a table of each joint's peaks.
        """
        problems = summarise(self.violations)
        lines = summary_lines(problems)
        if len(problems) < len(self.violations):
            lines.append("  each line is the worst of its kind there; `rehearse --json` lists all")
        if table:
            lines += self._table()
        lines += [f"not checked: {text}" for text in self.not_checked()]
        lines += [f"note: {text}" for text in self.notes]
        return [*lines, self.verdict]

    def to_json(self) -> dict[str, Any]:
        """Return the report as plain data, for `json.dumps`."""
        return {
            "ok": self.ok,
            "violations": [_fault_json(fault) for fault in self.violations],
            "joints": list(self._peaks()),
            "unchecked": list(self.unchecked),
            "notes": list(self.notes),
            "touching_at_rest": [list(pair) for pair in self.touching_at_rest],
        }

    def _peaks(self) -> Iterator[dict[str, Any]]:
        for column, name in enumerate(self.joint_names):
            hardest = np.abs(self.torques[:, column]).argmax()
            furthest = self.errors[:, column].argmax()
            effort = float(self.efforts[column])
            yield {
                "joint": name,
                "torque": float(self.torques[hardest, column]),
                "torque_frame": frame_number(self.frames[hardest]),
                "effort_limit": effort if effort < np.inf else None,
                "tracking_error": float(self.errors[furthest, column]),
                "tracking_frame": frame_number(self.frames[furthest]),
            }

    def _table(self) -> Iterator[str]:
        width = max(map(len, ("joint", *self.joint_names)))
        yield f"{'joint':{width}}   peak torque     limit  used  frame   tracking error  frame"
        for peak in self._peaks():
            force, length = self._units(peak["joint"])
            size = abs(peak["torque"])
            limit = peak["effort_limit"]
            against = f"{limit:9.4g} {size / limit:5.0%}" if limit else f"{'unknown':>9} {'':5}"
            yield (
                f"{peak['joint']:{width}} {size:9.3f} {force:3} {against} {peak['torque_frame']:6}"
                f" {peak['tracking_error']:12.4f} {length:3} {peak['tracking_frame']:6}"
            )

    def _unit_of(self, fault: Finding) -> str:
        if fault.joint is None:
            return "rad" if fault.kind == "balance" else "m"
        force, length = self._units(fault.joint)
        return force if fault.kind == "torque" else length

    def _units(self, joint: str) -> tuple[str, str]:
        return ("N", "m") if self.slides[self.joint_names.index(joint)] else ("N m", "rad")


def _fault_json(fault: Finding) -> dict[str, Any]:
    fields = asdict(fault)
    del fields["unit"], fields["cause"]  # only the limit check reports these
    if not fault.direction:
        del fields["direction"]
    return fields | {"links": list(fault.links)}

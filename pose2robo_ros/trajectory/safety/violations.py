"""Turn the places where a curve breaks a limit into findings: runs of frames, with their causes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import ORDERS, Limits
from ..curve.jumps import flips, steps, wraps
from ..curve.loads import peak_loads
from ..curve.masks import runs, widened
from ..curve.peaks import POSITION_SLACK, RATE_SLACK, Excess, breaches
from ..curve.rounding import MAX_CHANGE, noise, proven
from ..curve.through_frames import mimic_positions
from ..curve.trajectory import Trajectory
from .finding import Finding, frame_number

_SAME_RUN = 0.025  # s: a shorter gap does not end a run
_LITTLE_NOISE = 0.1  # of a limit: with less rounding noise, the curve's own peaks are believed
_NEAR_PROOF = 2  # spans: the curve's peaks are believed this near to a proven violation
_MOSTLY_NOISE = 1.05  # of a limit: a doubtful violation that is larger is put down to rounding
_CAUSE_REACH = 3  # frames between a jump and the worst frame that it causes


class _Run(NamedTuple):
    """Consecutive frames that break a limit, as the indices of the worst, first and last."""

    worst: int
    first: int
    last: int


class ViolationFinder:
    """Finds the limit violations of the curves through one motion's frames.

    `times` (frames,) count from 0, `frames` are the numbers that messages use, and `positions` is
    (frames, joints).

    Each curve that is checked has a point for each of these frames.
    """

    def __init__(self, times: Array, frames: Array, positions: Array, limits: Limits) -> None:
        self._times = times
        self._frames = frames
        self._positions = positions
        self._limits = limits

    def frames_outside(self) -> Iterator[Finding]:
        inside = np.clip(self._positions, self._limits.lower, self._limits.upper)
        return self._frame_runs(inside, POSITION_SLACK, cause="")

    def positions(self, curve: Trajectory) -> list[Finding]:
        """Find the frames outside a limit, and for joints with none, excursions between frames."""
        found = list(self.frames_outside())
        named = {finding.joint for finding in found}
        between = self.runs(0, breaches(curve, self._limits, 0))
        return found + [finding for finding in between if finding.joint not in named]

    def mimics(self) -> Iterator[Finding]:
        demanded = mimic_positions(self._positions, self._limits)
        return self._frame_runs(demanded, MAX_CHANGE * self._limits.per_radian, cause="mimic")

    def rates(self, curve: Trajectory, order: int) -> tuple[list[Finding], list[Finding]]:
        """Return the sure violations of one rate limit, and those that rounding may explain."""
        excess = breaches(curve, self._limits, order)
        if not len(excess.spans):
            return [], []
        limit = self._limits.rate(order)[excess.joints]
        doubt = noise(self._times, self._positions, order)[excess.spans, excess.joints]
        size = proven(self._times, self._positions, self._limits.rate(order), order)
        near_proof = widened(size > 0, _NEAR_PROOF)[excess.spans, excess.joints]
        believed = (doubt < _LITTLE_NOISE * limit) | near_proof
        peaks = excess.where(believed & ~(np.abs(excess.values) <= limit + doubt))

        # Place a violation that the frames prove in the middle of its span, unless the curve has a
        # certain peak there.
        middles = self._times[:-1] + np.diff(self._times) / 2
        when = np.tile(middles[:, None], size.shape[1])
        size[peaks.spans, peaks.joints] = np.abs(peaks.values)
        when[peaks.spans, peaks.joints] = peaks.times
        spans, joints = np.nonzero(size)
        sure = self.runs(order, Excess(spans, joints, size[spans, joints], when[spans, joints]))

        doubtful = []
        for finding in self.runs(order, excess.where(~size.any(axis=0)[excess.joints])):
            is_noise = finding.value > _MOSTLY_NOISE * finding.limit
            doubtful.append(replace(finding, cause="rounding") if is_noise else finding)
        return list(sure), doubtful

    def runs(self, order: int, excess: Excess) -> Iterator[Finding]:
        """Yield a finding for each run of spans in which a joint breaks its limit of this order."""
        limits = self._limits
        for joint in np.unique(excess.joints):
            spans, _, values, times = excess.where(excess.joints == joint)
            if order == 0:
                bounds = np.clip(values, limits.lower[joint], limits.upper[joint])
            else:
                values = np.abs(values)
                bounds = np.full(len(spans), limits.rate(order)[joint])
            for worst, run in self._span_runs(spans, np.abs(values - bounds), times):
                cause, run = self._cause(joint, run) if order else ("", run)
                yield self._of_joint(joint, order, run, values[worst], bounds[worst], cause)

    def constraints(self, curve: Trajectory) -> Iterator[Finding]:
        """Yield the constraints' violations. A joint that is overloaded at rest gets only those."""
        lengths = np.diff(self._times, append=self._times[-1])
        for constraint in self._limits.constraints:
            loads = peak_loads(curve, constraint)
            is_static = np.isinf(loads.usage).any(axis=0)
            broken = np.where(is_static, np.isinf(loads.usage), loads.usage > 1 + RATE_SLACK)
            spans, rows = np.nonzero(broken)
            if not len(spans):
                continue
            times = self._times[spans] + loads.parts[spans, rows] * lengths[spans]
            demand = constraint.demand(curve.joint_names, curve.states(times))
            own = (np.arange(len(rows)), rows)
            # Bounds that a limit scale has narrowed around the static load are reported relative to
            # that load.
            is_drawn_in = (demand.lower != -demand.upper) & ~is_static
            origin = np.where(is_drawn_in, demand.static, 0.0)[own]
            load = np.where(is_static, demand.static, demand.load)[own] - origin
            lower = demand.lower[own] - origin
            upper = demand.upper[own] - origin
            # Both are measured towards the bound that is passed, so that the load is the larger.
            is_above = load > (lower + upper) / 2
            values = np.where(is_above, load, -load)
            bounds = np.where(is_above, upper, -lower)
            for row in np.unique(rows):
                mine = np.flatnonzero(rows == row)
                cause = "static" if is_static[row] else ""
                for worst, run in self._span_runs(
                    spans[mine], (values - bounds)[mine], times[mine]
                ):
                    sizes = (values[mine[worst]], bounds[mine[worst]])
                    name = constraint.rows[row]
                    unit = constraint.units[row]
                    yield self._finding(name, constraint.kind, run, sizes, unit, cause)

    def _span_runs(self, spans: Array, badness: Array, times: Array) -> Iterator[tuple[int, _Run]]:
        """Group rising spans into runs, and yield each with the index of its worst span."""
        last_row = len(self._times) - 1
        ends = np.minimum(spans + 1, last_row)
        nearest = np.where(times - self._times[spans] > self._times[ends] - times, ends, spans)
        gaps = self._times[spans[1:]] - self._times[ends[:-1]]
        for members in np.split(np.arange(len(spans)), np.flatnonzero(gaps > _SAME_RUN) + 1):
            worst = int(members[badness[members].argmax()])
            yield worst, _Run(int(nearest[worst]), int(spans[members[0]]), int(ends[members[-1]]))

    def _frame_runs(self, bounds: Array, slack: Array | float, cause: str) -> Iterator[Finding]:
        """Yield the runs of frames that are further than `slack` from `bounds`, on one side."""
        over = self._positions - bounds
        wrong = np.abs(over) > slack
        for joint in np.flatnonzero(wrong.any(axis=0)):
            sides = (wrong[:, joint] & (over[:, joint] > 0), wrong[:, joint] & (over[:, joint] < 0))
            for rows in sorted(runs(sides[0]) + runs(sides[1]), key=lambda rows: rows.start):
                worst = rows.start + int(np.abs(over[rows, joint]).argmax())
                run = _Run(worst, rows.start, rows.stop - 1)
                value = self._positions[worst, joint]
                yield self._of_joint(joint, 0, run, value, bounds[worst, joint], cause)

    @cached_property
    def _jumps(self) -> dict[str, Array]:
        """A mask (spans, joints) for each cause, of the spans that lead into such a jump."""
        return {
            "wrap": wraps(self._times, self._positions, self._limits) != 0,
            "flip": flips(self._positions, self._limits)[1:],
            "step": steps(self._positions, self._limits),
        }

    def _cause(self, joint: int, run: _Run) -> tuple[str, _Run]:
        """Find a jump beside a run's worst frame, and make the jump's frame the one to name."""
        start = max(run.first, run.worst - _CAUSE_REACH)
        stop = min(run.last, run.worst + _CAUSE_REACH)
        for cause, jumps in self._jumps.items():
            found = jumps[start:stop, joint]
            if found.any():
                return cause, run._replace(worst=start + int(found.argmax()) + 1)
        return "", run

    def _of_joint(
        self, joint: int, order: int, run: _Run, value: float, limit: float, cause: str
    ) -> Finding:
        unit = "m" if self._limits.slides[joint] else "rad"
        name = self._limits.joint_names[joint]
        return self._finding(name, ORDERS[order], run, (value, limit), unit, cause)

    def _finding(
        self, name: str, kind: str, run: _Run, sizes: tuple[float, float], unit: str, cause: str
    ) -> Finding:
        worst, first, last = (frame_number(self._frames[row]) for row in run)
        time = round(float(self._times[run.worst]), 6)
        value, limit = map(float, sizes)
        return Finding(name, kind, worst, time, value, limit, first, last, unit, cause)

"""Decide which overlaps along a path are collisions: for a clip, and for a move of our own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Array
from ...model.robot.model import Robot
from .pairs import Pair
from .path import along_lines
from .rules import GRAZE, ContactRules, Overlaps
from .scene import Scene

_FIRST_TRIALS = 2  # poses of a contact whose surfaces are tested first, before all of them
_SAME_DEPTH = 1e-6  # m


@dataclass(frozen=True)
class Contact:
    """A stretch of a path in which two links collide.

    Attributes:
        first, last, worst: Places on the path, as fractional rows of its poses.
        depth: How deep their convex hulls overlap at `worst`, in m.
    """

    pair: Pair
    first: float
    last: float
    worst: float
    depth: float


def contacts_along(
    rules: ContactRules, poses: Array, from_standstill: bool = False
) -> Iterator[Contact]:
    """Find the collisions along closely spaced pose vectors.

    Args:
        from_standstill: Links that overlap in the first pose may stay as deep.
    """
    margins = np.zeros(len(rules.link_pairs))
    min_depths = rules.depths_in(poses[0]) + GRAZE if from_standstill else margins
    for row, overlaps in rules.sweep(poses, margins):
        allowed = rules.allowed_depths(row, poses[overlaps.middle])
        yield from _collisions(rules, row, overlaps, allowed, min_depths[row])


class MoveCheck:
    """Tests the ways between the two `ends` (2, joints) of a move of our own.

    The robot does stand at the start, so links that overlap there may stay as deep, and links that
    lack the `clearance` there need less of it. With `may_end_close`, so do those at the goal.
    """

    def __init__(
        self,
        robot: Robot,
        rules: ContactRules | None,
        ends: Array,
        clearance: float,
        may_end_close: bool = True,
    ) -> None:
        self._robot = robot
        self._rules = rules
        self._ends = ends
        # A command that is checked again at every tick must not gain a little depth each time.
        self._slack = _SAME_DEPTH if clearance else GRAZE
        self._margins = np.zeros(0)
        if rules is not None:
            self._margins = rules.margins(clearance, ends if may_end_close else ends[:1])

    def blocking(self, poses: Array) -> list[Pair]:
        """List the pairs that block the lines through pose vectors (n, joints), as they are met."""
        filled = along_lines(self._robot, poses)[1]
        contacts = sorted(self._contacts(filled), key=lambda contact: contact.first)
        return list(dict.fromkeys(contact.pair for contact in contacts))

    def is_clear(self, poses: Array) -> bool:
        """Test whether `blocking` would find nothing, and stop at the first pair that blocks."""
        return next(self._contacts(along_lines(self._robot, poses)[1]), None) is None

    def look_clear(self, poses: Array) -> Array:
        """Mark those of many unrelated pose vectors that are clear, quickly and a little strictly.

        Concave links that only graze may count as blocked.
        """
        is_clear = np.ones(len(poses), bool)
        if (rules := self._rules) is None:
            return is_clear
        for row, overlaps in rules.overlaps_in(poses, self._margins):
            blocked = overlaps.middle
            if not self._margins[row]:
                depths = rules.scene.depths(overlaps.solids, overlaps.transforms)[0]
                allowed = rules.allowed_depths(row, poses[blocked], self._ends)
                blocked = blocked[
                    depths > allowed.clip(min=self._depths_at_start[row] + self._slack)
                ]
            is_clear[blocked] = False
        return is_clear

    def _contacts(self, poses: Array) -> Iterator[Contact]:
        if (rules := self._rules) is None:
            return
        for row, overlaps in rules.sweep(poses, self._margins):
            if self._margins[row]:
                first = overlaps.first[0]
                yield Contact(rules.link_pairs[row], first, overlaps.last.max(), first, 0.0)
            else:
                allowed = rules.allowed_depths(row, poses[overlaps.middle], self._ends)
                at_start = self._depths_at_start[row] + self._slack
                yield from _collisions(rules, row, overlaps, allowed, at_start)

    @cached_property
    def _depths_at_start(self) -> Array:
        assert self._rules is not None
        return self._rules.depths_in(self._ends[0])


def _collisions(
    rules: ContactRules, row: int, overlaps: Overlaps, allowed: Array, min_depth: float = 0.0
) -> Iterator[Contact]:
    """Pick the stretches in which one pair of links overlaps by more than `allowed` (n,).

    Args:
        min_depth: The depth of their hulls, in m, up to which they pass in any case.
    """
    depths, ways_out = rules.scene.depths(overlaps.solids, overlaps.transforms)
    for run in _runs(overlaps, np.flatnonzero(depths > np.maximum(allowed, min_depth))):
        first, last = overlaps.first[run].min(), overlaps.last[run].max()
        run = run[np.argsort(-depths[run], kind="stable")]
        if _is_real(rules.scene, overlaps, run, ways_out, allowed):
            worst = overlaps.middle[run[0]]
            yield Contact(rules.link_pairs[row], first, last, worst, float(depths[run[0]]))


def _runs(overlaps: Overlaps, chosen: Array) -> list[Array]:
    """Group the chosen overlaps into unbroken stretches of the path."""
    reached = np.maximum.accumulate(overlaps.last[chosen])
    breaks = np.flatnonzero(overlaps.first[chosen[1:]] > reached[:-1] + 1) + 1
    return np.split(chosen, breaks) if len(chosen) else []


def _is_real(scene: Scene, overlaps: Overlaps, run: Array, ways_out: Array, allowed: Array) -> bool:
    """Test whether the surfaces, and not only the hulls, overlap too deeply anywhere in a run."""
    if not any(scene.solids[solid].is_mesh for solid in overlaps.solids[:, run[0]]):
        return True
    for trials in (run[:: 1 + len(run) // _FIRST_TRIALS], run):
        solids, transforms = overlaps.solids[:, trials], overlaps.transforms[trials]
        if not scene.parted_by(solids, transforms, ways_out[trials], allowed[trials]).all():
            return True
    return False

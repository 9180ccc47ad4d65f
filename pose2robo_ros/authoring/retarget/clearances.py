"""Keep track of the gaps between a robot's hulls, in a run of frames that a fit keeps changing.

A gap cannot shrink by more than its two hulls have moved against each other, and that is at most
the sum of each joint's change times its lever. So a gap that was wide is not measured again until
its joints have moved enough to close it. Most never are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from .hulls import THOROUGH_SEARCH, Hulls
from .mechanism import BASE, BETWEEN, Mechanism, Placed


class HullPairs:
    """Pairs of hulls that must stay apart.

    Attributes:
        members: (2, pairs), indices into `hulls`.
        moves: (pairs, axes). 1 where an axis moves only the second hull, -1 only the first.
        levers: (joints, pairs), the most that a unit of each joint moves one against the other.
    """

    def __init__(self, mechanism: Mechanism, hulls: Hulls, members: Array) -> None:
        self.mechanism = mechanism
        self.hulls = hulls
        self.members = members
        first, second = mechanism.moves[hulls.bodies[members]]
        self.moves = second - first
        levers = mechanism.levers(hulls.bodies, hulls.corners)[members].max(axis=0)
        by_joint = np.abs(mechanism.by_unknowns(np.eye(self.moves.shape[1])))[:, BASE:]
        self.levers = ((levers * np.abs(self.moves)) @ by_joint).T.astype(np.float32)

    def __len__(self) -> int:
        return len(self.moves)

    def links(self, pair: int) -> tuple[str, str]:
        """Name the links of a pair."""
        first, second = self.members[:, pair]
        return self.hulls.links[first], self.hulls.links[second]


@dataclass(frozen=True, eq=False)
class Gaps:
    """Close pairs, in order of frames: a row for each, with its frame, its pair and its gap."""

    frames: Array
    pairs: Array
    gaps: Array


@dataclass(eq=False)
class Clearances:
    """What is known of each pair in each frame.

    Attributes:
        joints: (frames, joints), the positions at which it was known.
        bounds: (frames, pairs), a lower bound of the gap.
        normals: (frames, pairs, 3), the direction across the gap in the first hull's frame.
    """

    pairs: HullPairs
    joints: Array
    bounds: Array
    normals: Array

    @staticmethod
    def unknown(pairs: HullPairs, frames: int) -> Clearances:
        """Begin with nothing known."""
        joints = np.zeros((frames, len(pairs.levers)))
        bounds = np.full((frames, len(pairs)), -np.inf, np.float32)
        return Clearances(pairs, joints, bounds, np.zeros((*bounds.shape, 3), np.float32))

    def __getitem__(self, frames: Array) -> Clearances:
        """Copy what is known of these frames."""
        arrays = (self.joints, self.bounds, self.normals)
        return Clearances(self.pairs, *(each.take(frames, axis=0) for each in arrays))

    def between(self) -> Clearances:
        """Begin the postures at `BETWEEN` in each span from what is known of the nearest frame."""
        spans = np.arange(len(self.joints) - 1)
        return self[(spans[:, None] + (BETWEEN > 0.5)).ravel()]

    def closer_than(
        self,
        least: Array,
        joints: Array,
        placed: Placed | None = None,
        search: Sequence[float] = THOROUGH_SEARCH,
    ) -> Gaps:
        """Move on to these `joints`, and find the pairs whose gap is under `least` (pairs,).

        `placed` are the bodies at those joints, if they are at hand. `search` is as in `Hulls`.
        """
        pairs = self.pairs
        self.bounds -= np.abs(joints - self.joints).astype(np.float32) @ pairs.levers
        self.joints = np.array(joints)
        if placed is None:
            placed = pairs.mechanism.place_joints(joints)
        np.maximum(self.bounds, pairs.hulls.sphere_gaps(placed, pairs.members), out=self.bounds)
        stale = np.flatnonzero(self.bounds < least.astype(np.float32))
        frames, rows = np.divmod(stale, len(pairs))
        normals = self.normals.reshape(-1, 3)
        gaps, normals[stale] = pairs.hulls.gaps(
            placed, frames, pairs.members.take(rows, 1), least[rows], normals.take(stale, 0), search
        )
        self.bounds.reshape(-1)[stale] = gaps
        close = gaps < least[rows]
        return Gaps(frames[close], rows[close], gaps[close])

    def gradients(self, found: Gaps, placed: Placed) -> Array:
        """Return how fast each gap that was just found widens: (rows, unknowns)."""
        pairs = self.pairs
        points, normals = pairs.hulls.contacts(
            placed,
            found.frames,
            pairs.members[:, found.pairs],
            self.normals[found.frames, found.pairs],
        )
        twists = placed.twists[found.frames]
        moves = pairs.moves[found.pairs, None]
        return pairs.mechanism.gradients(twists, points[:, None], normals[:, None], moves)[:, 0]

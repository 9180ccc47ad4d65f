"""One whole answer to how the rig matches the robot."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..groups import Pairing
from ..placement import Placement
from ..skeleton import Skeleton
from .evidence import EXACT_HEAD, Heads
from .head_fit import HeadFit


@dataclass(frozen=True)
class FoundRest:
    """How a rest pose differs from the expected one.

    Attributes:
        bends: By how much, for each joint that differs, in rad or m.
        hidden: The joints whose rest positions nothing in the rig shows.
        doubt: Why the pose may only be suggested, or "" if the evidence is firm.
        shown: The joints whose rest positions a clue gives (see `rest_clues`).
        of_objects: Whether it is that of objects, which changes with their keys and so is not
            stored.
    """

    bends: dict[str, float] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    doubt: str = ""
    shown: frozenset[str] = frozenset()
    of_objects: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """One whole match: a pairing of bones with joints, a placement and a rest pose.

    `skeleton` stands at the candidate's rest pose.

    Attributes:
        placement: The fit's, completed with what the mapping gives.
        crooked: The joints below which a limb points the wrong way, from the root outwards.
        named: The bones whose names agree with their joints.
    """

    pairing: Pairing
    skeleton: Skeleton
    heads: Heads
    fit: HeadFit
    placement: Placement
    crooked: tuple[str, ...]
    named: frozenset[int]
    rest: FoundRest = field(default_factory=FoundRest)

    @property
    def heads_fit(self) -> bool:
        """Whether every head is as near to its joint as one placed by eye would be."""
        return self.fit.worst <= self.skeleton.tolerance

    @property
    def has_stray_base(self) -> bool:
        """Whether the base's head alone misses, at the right distance but in another direction."""
        exact = EXACT_HEAD * self.skeleton.size
        edges = [edge for edge in self.heads.edges if edge[0] == 0 and self.pairing.root_link]
        misses = self.fit.each_across
        if len(edges) != 1 or self.heads.length_error(*edges[0]) > exact:
            return False
        return bool(misses[0] > 10 * exact and misses[1:][self.heads.binding[1:]].max() < exact)

    @property
    def stray_tips(self) -> int:
        """How many tips are at the right distance from their joint, but in another direction."""
        misses = self.fit.each_across[self.heads.tips]
        return int((misses > 10 * EXACT_HEAD * self.skeleton.size).sum())

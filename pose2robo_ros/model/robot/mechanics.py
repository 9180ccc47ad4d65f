"""What a description says beyond its tree of joints: loops, couplings and contact exclusions."""

from __future__ import annotations

from dataclasses import dataclass

Point = tuple[float, ...]  # x, y and z in m
WELD_LEVER = 0.05  # m between the points that stand for a hinge or a weld


@dataclass(frozen=True)
class Loop:
    """A point of one link that stays on a point of another, as a ball joint holds it.

    Two of these with one name make a hinge, and three a weld. Each point is in its link's frame.
    """

    name: str
    link1: str
    point1: Point
    link2: str
    point2: Point

    def ends(self) -> tuple[tuple[str, Point], tuple[str, Point]]:
        """Return each link with its point."""
        return (self.link1, self.point1), (self.link2, self.point2)


@dataclass(frozen=True)
class Coupling:
    """A joint whose position is a sum of polynomials of other joints' positions.

    `terms` pairs each other joint with its coefficients, the constant first. A differential is two
    couplings: each motor is the sum or the difference of two joints.
    """

    joint: str
    terms: tuple[tuple[str, tuple[float, ...]], ...]


@dataclass(frozen=True)
class Mechanics:
    """The closed linkages of a robot, and the links that may touch.

    Attributes:
        loops: The points that close loops.
        couplings: The equations between joints that a mimic joint cannot express.
        driven: The joints that have motors. It matters only for joints in a loop or a coupling.
        passive: Joints that have none. In a linkage with no `driven` joint, the others have.
        sprung: Passive joints that a spring holds at rest, where the loops leave them free.
        drawn: The joints whose position is not zero where the description is drawn assembled.
        disabled_pairs: The pairs of links that are not tested for collision.
    """

    loops: tuple[Loop, ...] = ()
    couplings: tuple[Coupling, ...] = ()
    driven: frozenset[str] = frozenset()
    passive: frozenset[str] = frozenset()
    sprung: frozenset[str] = frozenset()
    drawn: tuple[tuple[str, float], ...] = ()
    disabled_pairs: frozenset[frozenset[str]] = frozenset()

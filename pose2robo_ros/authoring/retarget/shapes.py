"""Find the hulls of a humanoid that must stay above the floor, and the pairs that must not meet."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ...formats.description.solids import Solid, load_solids, shapes_of
from ...model.arrays import Array
from ...model.errors import MissingDependencyError, warn
from ...model.robot.model import Robot
from ...model.robot.parts import Shape
from .clearances import Clearances, Gaps, HullPairs
from .hulls import Hull, Hulls
from .mechanism import BETWEEN, Mechanism, Placed

# In leg lengths.
CLEARANCE = 0.012
_NEIGHBOURS_CLEARANCE = 0.004  # parts of one joint move little against each other
_SOLE_THICKNESS = 0.01
_GUESSED_SOLE = np.array([[x, y, -0.1] for x in (-0.08, 0.2) for y in (-0.05, 0.05)])
_SOLE_CORNERS = np.array([[1.0, 2.0], [1.0, -2.0], [-1.0, 2.0], [-1.0, -2.0]])
_GRAZE = 0.002  # m: the hulls' own padding
_SAME_JOINT = 3  # axes: parts this close in the tree may overlap by design, as in a ball joint

Outline = tuple[Array, float]


@dataclass(frozen=True, eq=False)
class Rod:
    """A capsule on a body, with its ends given in the zero pose."""

    body: int
    start: Array
    end: Array
    radius: float


class Shapes:
    """The hulls of a robot's collision shapes, and for the floor also those of its visuals.

    Args:
        free_poses: Joint positions (poses, joints) in which the robot is taken to be clear.
        may_touch: Pairs of links that need not stay apart.

    Attributes:
        pairs: The hulls that must keep `clearances` (pairs,) between them.
        feet: The index of each foot's hull.
        soles: (feet, 4, 3), each sole's corners in its body's frame, the two at the toe first.
    """

    def __init__(
        self,
        robot: Robot,
        mechanism: Mechanism,
        size: float,
        feet: Sequence[int],
        hands: Sequence[int],
        rods: Sequence[Rod],
        free_poses: Array,
        may_touch: Collection[frozenset[str]] = (),
    ) -> None:
        self._mechanism = mechanism
        solid = shapes_of(robot)
        # Where primitives stand for a link in collisions, its visible shape may reach further.
        seen = {
            name: link.visuals
            if feet and link.collisions and not any(shape.mesh for shape in link.collisions)
            else ()
            for name, link in robot.links.items()
        }
        solids, notes = _load(robot, solid)
        visible = _load(robot, seen)[0]
        if unknown := [note for note in notes if "no <collision> shape" not in note]:
            warn(f"{robot.source}: rough capsules stand in for missing shapes ({unknown[0]})")

        # A hand or a foot is one hull, however many fingers or contact spheres it has.
        hulls = []
        for body in (*feet, *hands):
            own = self._on(body, solids + visible if body in feet else solids)
            outlines = list(map(self._outline, own))
            if body in feet and not outlines:
                outlines = [(np.vstack([size * _GUESSED_SOLE, np.zeros(3)]), 0.0)]
            if outlines:
                hulls.append(Hull.around(body, self._link_of(body), outlines))
        ends = {*feet, *hands}
        hulls += [self._hull(each) for each in solids if self._body(each) not in ends]
        shaped = {hull.body for hull in hulls}
        for rod in rods if unknown else ():
            if rod.body not in shaped:
                outline = (np.array([rod.start, rod.end]) - mechanism.origins[rod.body], rod.radius)
                hulls.append(Hull.around(rod.body, self._link_of(rod.body), [outline]))
        colliding = len(hulls)
        hulls += [self._hull(each) for each in visible if self._body(each) not in feet]

        self.hulls = Hulls(hulls)
        self.feet = np.arange(len(feet))
        self.soles = np.array([_sole(hulls[foot], size) for foot in self.feet]).reshape(-1, 4, 3)
        pairs, clearances = self._pairs(colliding, size, free_poses)
        links = [{hull.link} for hull in hulls]
        for row, hull in enumerate(hulls):
            if hull.body in ends:
                links[row] |= {solid.link for solid in self._on(hull.body, solids)}
        kept = [
            not all(frozenset(pair) in may_touch for pair in product(links[first], links[second]))
            for first, second in pairs.T
        ]
        self.pairs = HullPairs(mechanism, self.hulls, pairs[:, kept])
        self.are_neighbours = _are_neighbours(self.pairs)
        self.clearances = clearances[kept]
        self.overlaps = np.minimum(self.clearances, 0.0) - _GRAZE

    def foot_heights(self, placed: Placed) -> Array:
        """Return the height of the lowest point of each foot's hull: (frames, feet)."""
        hulls = self.hulls
        bodies = hulls.bodies[self.feet]
        ups = placed.rotations[:, bodies, 2].swapaxes(0, 1)
        lowest = (ups @ hulls.corners[self.feet].swapaxes(1, 2)).min(axis=2).T
        return np.asarray(placed.positions[:, bodies, 2] + lowest - hulls.paddings[self.feet])

    def closer_than(self, least: Array, joints: Array) -> Gaps:
        """Find the pairs whose gap is under `least` (pairs,), at joints (frames, joints)."""
        return Clearances.unknown(self.pairs, len(joints)).closer_than(least, joints)

    def overlapping(self, joints: Array, suspect: Array) -> Array:
        """List those of the `suspect` frames in which, or just after which, hulls overlap."""
        frames = np.flatnonzero(suspect)
        if not len(frames):
            return frames
        following = joints[np.minimum(frames + 1, len(joints) - 1)]
        steps = BETWEEN[:, None] * (following - joints[frames])[:, None]
        between = (joints[frames, None] + steps).reshape(-1, joints.shape[1])
        found = self.closer_than(self.overlaps, between)
        return np.asarray(frames[np.unique(found.frames // len(BETWEEN))])

    def _body(self, solid: Solid) -> int:
        return self._mechanism.body_of_link[solid.link]

    def _on(self, body: int, solids: list[Solid]) -> list[Solid]:
        return [solid for solid in solids if self._body(solid) == body]

    def _link_of(self, body: int) -> str:
        return next(link for link, own in self._mechanism.body_of_link.items() if own == body)

    def _outline(self, solid: Solid) -> Outline:
        points, padding = solid.outline
        body_from_shape = self._mechanism.body_from_link(solid.link) @ solid.shape.link_from_shape
        return points @ body_from_shape[:3, :3].T + body_from_shape[:3, 3], padding

    def _hull(self, solid: Solid) -> Hull:
        return Hull.around(self._body(solid), solid.link, [self._outline(solid)])

    def _pairs(self, count: int, size: float, free_poses: Array) -> tuple[Array, Array]:
        """List all pairs but a joint's two sides, with clearances no wider than at rest."""
        mechanism = self._mechanism
        bodies = self.hulls.bodies[:count].tolist()

        def shaped_parent(body: int) -> int:
            body = mechanism.parents[body]
            return body if body in bodies or body < 0 else shaped_parent(body)

        candidates = [
            (first, second)
            for (first, one), (second, other) in combinations(enumerate(bodies), 2)
            if one != other and shaped_parent(one) != other and shaped_parent(other) != one
        ]
        members = np.array(candidates, dtype=int).reshape(-1, 2).T
        pairs = HullPairs(mechanism, self.hulls, members)
        neighbours = _are_neighbours(pairs)
        wanted = size * np.where(neighbours, _NEIGHBOURS_CLEARANCE, CLEARANCE)
        found = Clearances.unknown(pairs, len(free_poses)).closer_than(2 * wanted, free_poses)
        gaps = np.full((len(free_poses), len(pairs)), np.inf)
        gaps[found.frames, found.pairs] = found.gaps
        room = gaps.max(axis=0)
        kept = (room > 0) | ~neighbours
        clearances = np.where(room > 0, np.minimum(wanted, room / 2), room - wanted / 2)
        return members[:, kept], clearances[kept]


def _are_neighbours(pairs: HullPairs) -> Array:
    return np.asarray(np.abs(pairs.moves).sum(axis=1) <= _SAME_JOINT)


def _load(robot: Robot, shapes: Mapping[str, Sequence[Shape]]) -> tuple[list[Solid], list[str]]:
    try:
        return load_solids(robot, shapes)
    except MissingDependencyError as error:
        primitives = {name: [s for s in each if not s.mesh] for name, each in shapes.items()}
        return load_solids(robot, primitives)[0], [str(error)]


def _sole(foot: Hull, size: float) -> Array:
    heights = foot.corners[:, 2]
    low = foot.corners[heights < heights.min() + _SOLE_THICKNESS * size]
    corners = low[(low[:, :2] @ _SOLE_CORNERS.T).argmax(axis=0)]
    corners[:, 2] = heights.min() - foot.padding
    return np.asarray(corners)

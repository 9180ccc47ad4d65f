"""Keep apart the links that a balance fit has brought into collision.

The collision check says which links met and when. Around those times, the gap between their convex
hulls becomes one more residual of the whole-body solve.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...formats.description.solids import spread_directions
from ...model.arrays import Array
from ...model.robot.kinematics import LinkPoses
from .banded import NormalEquations
from .body import LeggedBody
from .twists import Twists

# Lengths are parts of the body's height.
_WANTED_GAP = 0.012
_GAP_ERROR = 0.002
_DIRECTIONS = spread_directions(200)


@dataclass(frozen=True)
class Clash:
    """Two links that must be kept apart from `start` to `stop`, in s of the clip."""

    links: tuple[str, ...]
    start: float
    stop: float


def keep_apart(
    equations: NormalEquations,
    body: LeggedBody,
    twists: Twists,
    links: LinkPoses,
    pair: tuple[str, ...],
    samples: Array,
) -> None:
    """Add a residual for each of these samples in which the pair's hulls are too close."""
    first, second = pair
    near_first, reach_first = _furthest_points(body, links, first, samples, _DIRECTIONS)
    near_second, reach_second = _furthest_points(body, links, second, samples, -_DIRECTIONS)
    gaps = -reach_second - reach_first
    best = gaps.argmax(axis=1)
    lacking = _WANTED_GAP * body.height - gaps.max(axis=1)
    close = np.flatnonzero(lacking > 0)
    if not len(close):
        return
    own = twists.at(samples[close])
    of_first = own.of_point(body.robot.link_index(first), near_first[close, best[close]])
    of_second = own.of_point(body.robot.link_index(second), near_second[close, best[close]])
    jacobian = _DIRECTIONS[best[close], None] @ (of_first - of_second)[:, :3]
    weight = 1 / (_GAP_ERROR * body.height)
    equations.add(weight * lacking[close, None], [weight * jacobian], samples[close])


def _furthest_points(
    body: LeggedBody, links: LinkPoses, link: str, samples: Array, directions: Array
) -> tuple[Array, Array]:
    """Return a hull's furthest point in each direction, and how far it reaches there.

    The results are (samples, directions, 3) in the world, and (samples, directions).
    """
    points, radii = body.hulls[link]
    row = body.robot.link_index(link)
    rotations = links.rotations[samples, row]
    placed = points @ rotations.swapaxes(1, 2) + links.positions[samples, row, None]
    reaches = directions @ placed.swapaxes(1, 2) + radii
    furthest = reaches.argmax(axis=2)
    return np.take_along_axis(placed, furthest[..., None], axis=1), reaches.max(axis=2)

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
    overlaps = _reaches(body, links, first, samples, _DIRECTIONS).max(axis=2)
    overlaps += _reaches(body, links, second, samples, -_DIRECTIONS).max(axis=2)
    directions = _DIRECTIONS[overlaps.argmin(axis=1)]  # in which the hulls are furthest apart

    near_first, reach_first = _furthest_points(body, links, first, samples, directions)
    near_second, reach_second = _furthest_points(body, links, second, samples, -directions)
    lacking = _WANTED_GAP * body.height + reach_first + reach_second
    close = np.flatnonzero(lacking > 0)
    if not len(close):
        return
    own = twists.at(samples[close])
    of_first = own.of_point(body.robot.link_index(first), near_first[close])
    of_second = own.of_point(body.robot.link_index(second), near_second[close])
    jacobian = directions[close, None] @ (of_first - of_second)[:, :3]
    weight = 1 / (_GAP_ERROR * body.height)
    equations.add(weight * lacking[close, None], [weight * jacobian], samples[close])


def _reaches(
    body: LeggedBody, links: LinkPoses, link: str, samples: Array, directions: Array
) -> Array:
    """Return how far each point of a hull reaches along directions of the world.

    directions: (n, 3), or (samples, n, 3). The result is (samples, n, points).
    """
    points, radii = body.hulls[link]
    row = body.robot.link_index(link)
    in_link = (directions @ links.rotations[samples, row]).astype(np.float32)
    reaches = in_link @ points.T.astype(np.float32)
    reaches += radii.astype(np.float32)
    reaches += (directions @ links.positions[samples, row, :, None]).astype(np.float32)
    return np.asarray(reaches)


def _furthest_points(
    body: LeggedBody, links: LinkPoses, link: str, samples: Array, directions: Array
) -> tuple[Array, Array]:
    """Return a hull's furthest point (samples, 3) in each sample's direction, and its reach."""
    row = body.robot.link_index(link)
    reaches = _reaches(body, links, link, samples, directions[:, None])[:, 0]
    furthest = body.hulls[link][0][reaches.argmax(axis=1)]
    turned = np.einsum("nij,nj->ni", links.rotations[samples, row], furthest)
    return turned + links.positions[samples, row], reaches.max(axis=1)

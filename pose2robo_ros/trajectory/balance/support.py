"""The contacts with the floor, the support polygon, and each contact's share of the load."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.robot.kinematics import LinkPoses
from .body import LeggedBody, point_heights

_COARSE_DIRECTIONS = 120
_FINE_DIRECTIONS = 21
_OUTLINE_CORNERS = 24
_SHARING_STEPS = 14
_MAX_SHARING_STEP = 3.0  # in the exponent of any point's share
_SHARING_RIDGE = 1e-6  # keeps the shares finite when the ZMP is on the edge, or beyond it


@dataclass(frozen=True, eq=False)
class Contacts:
    """The hull points that come near the floor in some of the frames.

    Attributes:
        links: (points,), each point's row in `robot.link_names`.
        points: (frames, points, 3).
        floor: (frames,), the floor's height.
    """

    links: Array
    points: Array
    floor: Array

    @property
    def heights(self) -> Array:
        """Each point's height above the floor: (frames, points)."""
        return np.asarray(self.points[..., 2] - self.floor[:, None])


def find_contacts(body: LeggedBody, links: LinkPoses, level: float = -np.inf) -> Contacts:
    """Find the points of any link, a knee or a hand too, that are within reach of the floor.

    The floor is at the robot's lowest point, but no lower than `level`: a leg that is commanded
    a little into the floor is only pressed against it.
    """
    robot = body.robot
    floor = np.maximum(np.min([body.lowest(links, leg.foot) for leg in body.legs], axis=0), level)
    heights = {}
    for link, (points, radii) in body.hulls.items():
        reach = (np.linalg.norm(points, axis=1) + radii).max()
        if (links.positions[:, robot.link_index(link), 2] - reach <= floor + body.tolerance).any():
            heights[link] = point_heights(robot, body.hulls, links, link)
    floor = np.maximum(np.min([each.min(axis=1) for each in heights.values()], axis=0), level)

    rows: list[int] = []
    placed = []
    for link, each in heights.items():
        row = robot.link_index(link)
        near = (each <= floor[:, None] + body.tolerance).any(axis=0)
        rotated = body.hulls[link][0][near] @ links.rotations[:, row].swapaxes(1, 2)
        world = rotated + links.positions[:, row, None]
        world[..., 2] = each[:, near]
        rows += [row] * int(near.sum())
        placed.append(world)
    return Contacts(np.array(rows), np.concatenate(placed, axis=1), floor)


def touching_points(contacts: Contacts, tolerance: float) -> Array:
    """Return the support's points (frames, points, 2). A raised point repeats the lowest one."""
    heights = contacts.heights
    flat = contacts.points[..., :2]
    lowest = flat[np.arange(len(flat)), heights.argmin(axis=1)]
    return np.where((heights <= tolerance)[..., None], flat, lowest[:, None])


def margin_inside(support: Array, point: Array) -> tuple[Array, Array]:
    """Measure how far a point (frames, 2) is inside the convex hull of (frames, points, 2).

    Returns the signed distance (frames,), negative outside, and the angle in rad of the direction
    in which the nearest edge faces. The distance is the least, over all directions, by which the
    support reaches further than the point. That needs no hull, and holds for a line or a point.
    """
    around = support - point[:, None]
    frames = np.arange(len(point))
    angles = np.linspace(0, 2 * np.pi, _COARSE_DIRECTIONS, endpoint=False)
    nearest = angles[(around @ _directions(angles).T).max(axis=1).argmin(axis=1)]
    finer = nearest[:, None] + angles[1] * np.linspace(-1, 1, _FINE_DIRECTIONS)
    reaches = (around @ _directions(finer).swapaxes(1, 2)).max(axis=1)
    best = reaches.argmin(axis=1)
    return reaches[frames, best], finer[frames, best]


def outline(support: Array) -> Array:
    """Return the support polygon's corners (frames, corners, 2), anticlockwise, with repeats."""
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_CORNERS, endpoint=False)
    furthest = (support @ _directions(angles).T).argmax(axis=1)
    return np.take_along_axis(support, furthest[..., None], axis=1)


def load_shares(points: Array, firmness: Array, zmp: Array, size: float) -> Array:
    """Share the robot's weight among contact points so that it acts at the ZMP.

    With more than three points, statics leaves the shares open. These are the most even ones, in
    the sense of entropy: each is its firmness times exp(slope . point), and Newton's method finds
    the slope. They are never negative, and change smoothly as a foot lifts.

    Returns (frames, points), of which each row sums to 1.

    Args:
        points: (frames, points, 2).
        firmness: (frames, points), 0 for a point in the air.
        size: The robot's size, in m.
    """
    levers = (points - zmp[:, None]) / size
    with np.errstate(divide="ignore"):
        exponents = np.log(firmness)
    slope = np.zeros((len(zmp), 2, 1))
    for _ in range(_SHARING_STEPS):
        shares = _normalised_exp(exponents + (levers @ slope)[..., 0])
        mean = shares[:, None] @ levers
        spread = (levers - mean).swapaxes(1, 2) * shares[:, None] @ (levers - mean)
        gradient = mean.swapaxes(1, 2) + _SHARING_RIDGE * slope
        step = np.linalg.solve(spread + _SHARING_RIDGE * np.eye(2), gradient)
        largest = (np.abs(levers @ step)[..., 0] * (firmness > 0)).max(axis=1)
        slope -= step / np.maximum(largest / _MAX_SHARING_STEP, 1.0)[:, None, None]
    return _normalised_exp(exponents + (levers @ slope)[..., 0])


def _normalised_exp(exponents: Array) -> Array:
    values = np.exp(exponents - exponents.max(axis=1, keepdims=True))
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def _directions(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)

"""Where a robot that stands is against the floor, and how the floor carries it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.optimize import nnls

from ....formats.description.solids import Solid
from ....model.arrays import Array
from ....model.robot.kinematics import LinkPoses, link_poses
from ....model.robot.model import Robot
from ....model.robot.parts import Joint, Shape
from .report import FLOOR_TOLERANCE
from .samples import Samples

_GRIP = 0.8  # the floor's coefficient of friction
_PUSHES = np.array([[_GRIP, 0, 1], [-_GRIP, 0, 1], [0, _GRIP, 1], [0, -_GRIP, 1]])
# (moment's axis, lever's axis, push): each push's moment at a unit lever along each axis.
_UNIT_MOMENTS = np.cross(np.eye(3)[:, None], _PUSHES).transpose(2, 0, 1)
# What the feet must supply, most pressing first: the weight, then the moment against tipping.
# What they leave of the sideways forces and the turn about the vertical is balance.
_PRIORITIES = np.array([0.05, 0.05, 30.0, 1.0, 1.0, 0.05])
_LOAD_SHARING = 0.005  # the weight that picks, of equal answers, the one that shares the load
_SHORTEST_LEVER = 1e-6  # m
_FOOT_ZONE = 0.05  # of the robot's height: a limb that ends this low has a foot
_SOLE_BY_CENTRE = 3.0  # times the distance from a foot's origin to its centre of mass
_SOLE_BY_LEG = 0.1  # of the leg's length
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Footing:
    """heights: (samples, links), of each link's lowest point above the floor.

    points: (samples, links, 3), the middle of what each link has on the floor, in the world.
    """

    links: tuple[str, ...]
    heights: Array
    points: Array


def find_feet(robot: Robot, solids: Sequence[Solid], rest: Array) -> list[list[str]]:
    """The links of each limb's end that reaches lowest at rest; none unless two limbs do.

    A link with no solid counts by its origin, so that a foot whose mesh is missing is still found.
    """
    links = link_poses(robot, rest)
    lowest = dict(zip(robot.links, links.positions[0, :, 2].tolist(), strict=True))
    top = max(lowest.values())
    if solids:
        seen = _footing(robot, solids, links)
        lowest.update(zip(seen.links, seen.heights[0].tolist(), strict=True))
    real = {name for name, link in robot.links.items() if link.visuals or link.collisions}
    lowest = {name: lowest[name] for name in robot.links if name in real or not real}
    bottom = min(lowest.values())
    low = [name for name in lowest if lowest[name] <= bottom + _FOOT_ZONE * (top - bottom)]
    limbs: dict[frozenset[Joint], list[str]] = {}
    for name in low:
        moving = frozenset(joint for joint in robot.chain(name) if joint.kind != "fixed")
        limbs.setdefault(moving, []).append(name)
    feet = [names for limb, names in limbs.items() if not any(limb < other for other in limbs)]
    return feet if len(feet) > 1 else []


def find_footing(
    robot: Robot, solids: Sequence[Solid], bare_feet: Sequence[str], samples: Samples, floor: float
) -> Footing:
    """`bare_feet` have no shape: each counts as standing while its origin is plausibly high."""
    nothing = np.zeros((0, 3))
    point = Shape("sphere", (0.0,), np.eye(4))
    solids = [*solids, *(Solid(foot, point, nothing, nothing) for foot in bare_feet)]
    soles = {foot: _deepest_sole(robot, foot) for foot in bare_feet}
    parts = []
    for start in range(0, len(samples.times), _BLOCK):
        rows = slice(start, start + _BLOCK)
        root = None if samples.root is None else samples.root[rows]
        poses = link_poses(robot, samples.poses[rows], root)
        parts.append(_footing(robot, solids, poses, floor + max(soles.values(), default=0.0)))
    links = parts[0].links
    heights = np.concatenate([part.heights for part in parts]) - floor
    heights -= np.clip(heights, 0.0, [soles.get(link, 0.0) for link in links])
    return Footing(links, heights, np.concatenate([part.points for part in parts]))


def floor_forces(levers: Array, force: Array, moment: Array) -> Array:
    """Pushes (points, 3) at `levers` from the centre of mass that best supply a wrench about it.

    Each push is a sum of the four edges of a friction pyramid, so the amounts of those are the
    unknowns of a non-negative least-squares problem.
    """
    size = max(fmean(math.hypot(*lever) for lever in levers.tolist()), _SHORTEST_LEVER)
    wrenches = np.empty((6, len(levers), len(_PUSHES)))
    wrenches[:3] = _PUSHES.T[:, None]
    wrenches[3:] = (levers / size) @ _UNIT_MOMENTS
    weighted = wrenches.reshape(6, -1) * _PRIORITIES[:, None]
    evenly = _LOAD_SHARING * np.eye(weighted.shape[1])
    wanted = np.concatenate([force, moment / size]) * _PRIORITIES
    amounts, _ = nnls(
        np.concatenate([weighted, evenly]),
        np.concatenate([wanted, np.zeros(len(evenly))]),
        maxiter=100 * len(evenly),
    )
    return np.asarray(amounts.reshape(-1, len(_PUSHES)) @ _PUSHES)


def _deepest_sole(robot: Robot, foot: str) -> float:
    """How far below its origin a foot might reach, by its centre of mass and its leg's length."""
    inertial = robot.links[foot].inertial
    centre = np.linalg.norm(inertial.link_from_centre[:3, 3]) if inertial else 0.0
    leg = sum(np.linalg.norm(joint.parent_from_joint[:3, 3]) for joint in robot.chain(foot))
    return float(_SOLE_BY_CENTRE * centre + _SOLE_BY_LEG * leg)


def _footing(
    robot: Robot, solids: Sequence[Solid], poses: LinkPoses, floor: float = np.inf
) -> Footing:
    """Heights are above zero here. Points are found only for links that reach `floor`."""
    links = tuple(dict.fromkeys(solid.link for solid in solids))
    heights = np.empty((len(poses.positions), len(links)))
    points = np.zeros((*heights.shape, 3))
    for column, link in enumerate(links):
        corners, radii = _outline([solid for solid in solids if solid.link == link])
        row = robot.link_index(link)
        rotations = poses.rotations[:, row]
        origins = poses.positions[:, row]
        levels = np.ascontiguousarray(rotations[:, 2]) @ corners.T
        levels -= radii  # in place, since a mesh has thousands of corners
        least = levels.min(axis=1)
        heights[:, column] = origins[:, 2] + least
        down = heights[:, column] <= floor + FLOOR_TOLERANCE
        # Weights that fade with height let the point slide, not jump, as a foot rolls.
        weights = np.maximum(least[down, None] + FLOOR_TOLERANCE - levels[down], 0.0)
        middle = weights @ corners / weights.sum(axis=1, keepdims=True)
        points[down, column] = origins[down] + (rotations[down] @ middle[..., None])[..., 0]
        points[:, column, 2] = heights[:, column]
    return Footing(links, heights, points)


def _outline(solids: Sequence[Solid]) -> tuple[Array, Array]:
    """One link's outline points in its frame, and the radius around each."""
    corners = []
    radii = []
    for solid in solids:
        points, radius = solid.outline
        placed = solid.shape.link_from_shape
        corners.append(points @ placed[:3, :3].T + placed[:3, 3])
        radii.append(np.full(len(points), radius))
    return np.concatenate(corners), np.concatenate(radii)

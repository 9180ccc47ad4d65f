"""Plan a limb's way around the rest of the body, where the fit has led it through.

Gauss-Newton pushes a limb out by the shortest way in each frame, which may be to one side of a
thigh in one frame and to the other side in the next. So the limb is tried at a few dozen offsets
from its path, and the Viterbi algorithm picks the sequence that is clear and changes least.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.signals import gaussian_filter
from .clearances import Clearances
from .hulls import QUICK_SEARCHES
from .humanoid import Humanoid, Limb
from .mechanism import Postures
from .optimize import directions_of
from .signals import cheapest_path
from .targets import Targets
from .vectors import direction, dot, length

_RAYS = 12  # directions in the space of the limb's joints
_DISTANCES = (0.15, 0.35, 0.65)  # rad, along each ray
_BLUR = 2.5  # frames
# Costs, against 1 for a squared radian of error in a segment's direction.
_DEPTH_COST = 5000.0  # of a squared leg length inside another part, or under the floor
_SHALLOW = 0.02  # leg lengths: the fit will push a limb out of this depth on the right side
_CHANGE_COST = 30.0  # of a squared radian from one frame's offset to the next
_LETS_GO = 0.1  # rad: a limb that is further off its path no longer rests on the floor


def with_detour(
    humanoid: Humanoid, limb: Limb, targets: Targets, postures: Postures, free: slice
) -> tuple[Targets, Postures]:
    """Return the targets and the postures with the limb on a detour in the `free` frames."""
    mechanism, limits, columns = humanoid.mechanism, humanoid.limits, limb.columns
    offsets = _offsets(len(columns))
    # The fit's path leaps where it goes through, in the wrist or the ankle too.
    own = sorted(set(mechanism.columns_to(limb.end)) - set(mechanism.columns_to(limb.base)))
    joints = np.array(postures.joints)
    joints[free, own] = gaussian_filter(joints[:, own], _BLUR)[free]
    path = joints[:, columns]
    tried = replace(postures, joints=joints)[np.arange(len(postures)).repeat(len(offsets))]
    tried.joints[:, columns] = (path[:, None] + offsets).reshape(-1, len(columns))
    np.clip(tried.joints, limits.lower, limits.upper, out=tried.joints)
    costs = _costs(humanoid, limb, targets, tried).reshape(len(path), -1)
    costs[: free.start, 1:] = costs[free.stop :, 1:] = np.inf
    chosen = cheapest_path(
        costs, np.broadcast_to(offsets, (*costs.shape, len(columns))), _CHANGE_COST
    )

    aside = gaussian_filter(offsets[chosen], _BLUR / 2)
    joints[free, columns] = (path + aside)[free]
    postures = replace(postures, joints=np.clip(joints, limits.lower, limits.upper))
    rows = humanoid.directions_of_limb(limb)
    directions = np.array(targets.directions)
    planned = directions_of(humanoid, mechanism.place(postures))
    directions[:, rows] = direction(planned[:, rows])
    holds = np.ones_like(targets.still)
    holds[:, limb.sites] = (length(aside) < _LETS_GO)[:, None]
    contacts = {"still": targets.still & holds, "grounded": targets.grounded & holds}
    return replace(targets, directions=directions, **contacts), postures


def _offsets(joints: int) -> Array:
    """Return the offsets (n, joints) to try. The first is zero."""
    diagonals = direction(np.random.default_rng(0).normal(size=(_RAYS, joints)))
    rays = np.vstack([np.eye(joints), diagonals])[: _RAYS // 2]
    rays = np.vstack([rays, -rays])
    return np.vstack([np.zeros(joints), *(distance * rays for distance in _DISTANCES)])


def _costs(humanoid: Humanoid, limb: Limb, targets: Targets, tried: Postures) -> Array:
    """Return the cost of each of the `tried` postures, of which each frame has equally many."""
    shapes = humanoid.shapes
    placed = humanoid.mechanism.place(tried)
    rows = [humanoid.directions.index(f"{limb.name}_{part}") for part in ("upper", "lower")]
    wanted = targets.directions[:, rows].repeat(len(tried) // len(targets), axis=0)
    segments = direction(np.diff(placed.points(limb.bodies, limb.points), axis=1))
    errors = (2 - 2 * dot(segments, wanted)).sum(axis=1)

    is_own = humanoid.bodies_of_limb(limb)[shapes.hulls.bodies]
    against_others = is_own[shapes.pairs.members].sum(axis=0) == 1
    least = np.where(against_others & ~shapes.are_neighbours, shapes.clearances, -np.inf)
    gaps = Clearances.unknown(shapes.pairs, len(tried))
    found = gaps.closer_than(least, tried.joints, placed, QUICK_SEARCHES[0])
    depths = np.zeros(len(tried))
    np.maximum.at(depths, found.frames, least[found.pairs] - found.gaps)
    if humanoid.legs:
        frames, hulls, points = shapes.hulls.lowest_points(placed, 0.0)
        np.maximum.at(depths, frames, -points[:, 2] * is_own[hulls])
    return np.asarray(errors + _DEPTH_COST * (depths / humanoid.size - _SHALLOW).clip(0.0) ** 2)

"""How deep the convex hulls of two solids overlap.

Along a unit vector n, hulls A and B overlap by `max(A . n) - min(B . n)`. The penetration depth is
the least of that over all n, so a search for n that stops early errs on the safe side.
"""

from __future__ import annotations

import numpy as np

from ...formats.description.solids import Solid, spread_directions
from ...model.arrays import Array

_STARTS = spread_directions(100)
_STEPS = 0.25 * 0.6 ** np.arange(10)  # rad: how far each round looks around the best direction
_AROUND = spread_directions(12)
_BLOCK = 64  # poses that are searched at once


def penetration(first: Solid, second: Solid, transforms: Array) -> tuple[Array, Array]:
    """Find the depth (n,) of two solids' overlap in m, and the way out (n, 3) for the second.

    Args:
        transforms: (n, 3, 4), the second's frame in the first's. The way out is in the first's
            frame.
    """
    blocks = np.split(transforms, range(_BLOCK, len(transforms), _BLOCK))
    depths, directions = zip(*(_search(first, second, block) for block in blocks), strict=True)
    return np.concatenate(depths), np.concatenate(directions)


def _search(first: Solid, second: Solid, transforms: Array) -> tuple[Array, Array]:
    first_points, first_radius = first.outline
    second_points, second_radius = second.outline
    rotations = transforms[..., :3]
    fixed = first_points.T.astype(np.float32)
    moved = (rotations @ second_points.T + transforms[..., 3:]).astype(np.float32)
    rows = np.arange(len(transforms))

    def best_of(candidates: Array) -> tuple[Array, Array]:
        directions = candidates.astype(np.float32)
        overlaps = (directions @ fixed).max(axis=2) - (directions @ moved).min(axis=2)
        best = overlaps.argmin(axis=1)
        return overlaps[rows, best], candidates[rows, best]

    # Flat faces mostly lie across a shape's own axes, and there the search must be exact.
    second_axes = rotations.transpose(0, 2, 1)
    spread = np.broadcast_to(_STARTS, (len(rows), *_STARTS.shape))
    depths, direction = best_of(np.concatenate([spread, second_axes, -second_axes], axis=1))
    for step in _STEPS:
        candidates = direction[:, None] + step * np.vstack([np.zeros(3), _AROUND])
        depths, direction = best_of(candidates / np.linalg.norm(candidates, axis=2, keepdims=True))
    return depths.astype(float) + first_radius + second_radius, direction

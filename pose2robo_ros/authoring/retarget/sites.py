"""The parts of a robot's surface that rest on the floor when the person's do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Array
from .anatomy import SITES
from .hulls import Hulls
from .mechanism import Mechanism, Placed
from .vectors import dot

if TYPE_CHECKING:
    from .humanoid import Limb

# As shares of a limb's lower segment: where the hand or the foot begins.
_END_BEGINS = 0.8
_WAIST = 0.25  # leg lengths above the hips
ROLLING_HEIGHT = 0.008  # leg lengths: a point this much higher bears a third as much


class Site:
    """Corners of hulls, `points` (n, 3) in the frames of `bodies` (n,), each with a padding."""

    def __init__(self, bodies: Array, points: Array, paddings: Array, size: float) -> None:
        self._bodies = bodies
        self._points = points
        self._rolling_height = ROLLING_HEIGHT * size
        # All heights are one matrix product with the bottom rows of the bodies' poses.
        self._used, slots = np.unique(bodies, return_inverse=True)
        table = np.zeros((len(self._used), 4, len(points)))
        table[slots, :, np.arange(len(points))] = np.column_stack([points, np.ones(len(points))])
        self._table = table.reshape(-1, len(points))
        self._paddings = paddings

    def heights(self, placed: Placed, frames: Array) -> Array:
        """Return the height of each corner in these frames: (frames, corners)."""
        chosen = frames[:, None], self._used, 2
        rows = np.concatenate([placed.rotations[chosen], placed.positions[chosen][..., None]], 2)
        return np.asarray(rows.reshape(len(frames), -1) @ self._table - self._paddings)

    def pivots(self, placed: Placed, frames: Array) -> tuple[Array, Array, Array]:
        """Find where the site rests in these frames.

        Returns its lowest height, the body that is lowest, and the centre of pressure in that
        body's frame. That centre moves smoothly as the body rolls from corner to corner.
        """
        heights = self.heights(placed, frames)
        lowest = heights.min(axis=1)
        bodies = self._bodies[heights.argmin(axis=1)]
        shares = np.exp((lowest[:, None] - heights) / self._rolling_height)
        shares *= self._bodies == bodies[:, None]
        return lowest, bodies, shares @ self._points / shares.sum(axis=1, keepdims=True)


def find_sites(
    mechanism: Mechanism, hulls: Hulls, limbs: Sequence[Limb], size: float
) -> dict[int, Site]:
    """Share out the corners of the hulls, by index into `SITES`. A site with none is left out.

    A limb is cut across the middle of its two segments, and near its ankle or wrist. The trunk is
    cut at the waist. `limbs` begins with the legs, and `size` is their length.
    """
    moves = mechanism.moves[hulls.bodies]
    corners = hulls.corners + mechanism.origins[hulls.bodies][:, None]
    members = np.zeros((len(SITES), *corners.shape[:2]), dtype=bool)
    hips, chest = SITES.index("hips"), SITES.index("chest")
    in_trunk = np.ones((len(corners), 1), dtype=bool)
    for limb in limbs:
        hip, knee, ankle = limb.points + mechanism.origins[limb.bodies]
        own_axes = mechanism.moves[limb.end] - mechanism.moves[limb.base]
        in_limb = (moves @ own_axes > 0)[:, None]
        in_lower = (moves >= mechanism.moves[limb.bodies[1]]).all(axis=1)[:, None] & in_limb
        in_upper = in_limb & ~in_lower
        along_upper = (corners - hip) @ (knee - hip) / dot(knee - hip, knee - hip)
        along_lower = (corners - knee) @ (ankle - knee) / dot(ankle - knee, ankle - knee)
        end, middle = limb.sites
        members[end] = in_lower & (along_lower > _END_BEGINS)
        members[middle] = (in_lower & (along_lower < 0.5)) | (in_upper & (along_upper > 0.5))
        members[hips if limb.name.endswith("leg") else chest] |= in_upper & (along_upper <= 0.5)
        in_trunk &= ~in_limb
    waist = (limbs[0].points + mechanism.origins[limbs[0].bodies])[0, 2] + _WAIST * size
    members[hips] |= in_trunk & (corners[..., 2] < waist)
    members[chest] |= in_trunk & (corners[..., 2] >= waist)

    sites = {}
    for index, member in enumerate(members):
        rows = np.nonzero(member)[0]
        if len(rows):
            sites[index] = Site(
                hulls.bodies[rows], hulls.corners[member], hulls.paddings[rows], size
            )
    return sites

"""Fit placements to the heads, so that a few stray or slid ones have no say.

This is Gauss-Newton with iteratively reweighted least squares. The weights are Geman-McClure's, and
their width shrinks from the robot's size to the noise of the typical head (graduated
non-convexity).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import rotvec_to_matrix
from ..placement import Placement
from ..skeleton import Skeleton
from .evidence import AxisConditions, Heads

_ROUNDS = 20
_SHRINK = 2.5  # of the weights' width, in each round
_ROUNDING = 1e-7  # of Blender's single-precision numbers, relative
_ALONG_WEIGHT = 0.01  # a head may be slid along its axis, so that miss only breaks ties
_ALONG_DISCOUNT = 0.2  # likewise, when choosing a head's nearest anchor
_MAX_STEP = 0.4  # rad
_NUDGE = 1e-6  # rad, for finite differences
_IS_ALONG = np.arange(3) == 2


@dataclass(frozen=True, eq=False)
class HeadFit:
    """A placement, and by how many metres the heads miss their axes.

    Attributes:
        each_across, each_along: (heads,).
        worst: The largest miss across, of the heads that must fit.
        across, along: Means, in which a stray head counts only so much.
        axis_misfit, worst_axis: The sum and the largest of the errors of the clip's axes, in rad.
    """

    placement: Placement
    each_across: Array
    each_along: Array
    worst: float
    across: float
    along: float
    axis_misfit: float
    worst_axis: float


def fit_placements(
    skeleton: Skeleton,
    heads: Heads,
    conditions: AxisConditions,
    rotations: Array,
    metres_per_unit: float,
    *,
    free_scale: bool = True,
    free_rotation: bool = False,
) -> list[HeadFit]:
    """Fit the heads to their joints by least squares.

    One fit from each of `rotations`. A head is placed at `growth * spoke @ rotation + shift`.
    """
    count = len(rotations)
    size = skeleton.size
    centre = heads.positions.mean(axis=0)
    spokes = (heads.positions - centre) * metres_per_unit
    growth = np.ones(count)
    shift = np.tile(heads.points[:, 0].mean(axis=0), (count, 1))
    head_noise = np.full(count, size)
    axis_noise = np.ones(count)
    # The unknowns are growth, shift (3) and rotation (3). Damping holds those that nothing shows.
    unknowns = 7 if free_rotation else 4
    scale_damping = 1e-9 * size**2 if free_scale else 1e18
    damping = np.diag([scale_damping, *[1e-12] * 3, *[1e-9 * size**2] * 3][:unknowns])

    for round_ in range(_ROUNDS + 1):
        arms = spokes @ rotations
        placed = growth[:, None, None] * arms + shift[:, None]
        misses, bases, sliding = _misses(heads, placed)
        perfect = (
            not free_rotation and np.abs(misses).max(axis=(1, 2)).min() < 10 * _ROUNDING * size
        )
        if round_ == _ROUNDS or (round_ and perfect):
            break

        typical = np.median(np.abs(misses[..., :2]).max(axis=2), axis=1)
        head_noise = _narrowed(head_noise, typical, _ROUNDING * size)
        weights = np.where(sliding[..., None] & _IS_ALONG, _ALONG_WEIGHT, 1.0)
        weights = weights / (1 + (misses / head_noise[:, None, None]) ** 2) ** 2
        weights /= weights.max(axis=(1, 2), keepdims=True)

        slopes = [bases @ arms[..., None], bases]
        if free_rotation:
            slopes.append(np.cross(bases, growth[:, None, None, None] * arms[:, :, None]))
        jacobian = np.concatenate(slopes, axis=3).reshape(count, -1, unknowns)
        weighted = jacobian.transpose(0, 2, 1) * weights.reshape(count, 1, -1)
        normal = weighted @ jacobian + damping
        gradient = weighted @ misses.reshape(count, -1, 1)
        if free_rotation and conditions.count:
            axis_noise, axis_normal, axis_gradient = _axis_terms(conditions, rotations, axis_noise)
            balance = (head_noise / axis_noise)[:, None, None] ** 2
            normal[:, 4:, 4:] += balance * axis_normal
            gradient[:, 4:] += balance * axis_gradient
            largest = normal[:, 4:, 4:].max(axis=(1, 2), keepdims=True)
            normal[:, 4:, 4:] += 1e-10 * largest * np.eye(3)

        step = -np.linalg.solve(normal, gradient)[..., 0]
        growth = np.clip(growth + step[:, 0], 0.5, 2.0)
        shift = shift + step[:, 1:4]
        if free_rotation:
            rotations = rotations @ rotvec_to_matrix(np.clip(step[:, 4:], -_MAX_STEP, _MAX_STEP))

    along = np.where(sliding, np.abs(misses[..., 2]), 0.0)
    across = np.sqrt(np.maximum((misses * misses).sum(axis=2) - along * along, 0.0))
    scales = 1 / (growth * metres_per_unit)
    offsets = centre - scales[:, None] * (rotations @ shift[..., None])[..., 0]
    worst = across[:, heads.binding].max(axis=1, initial=0.0)
    mean_across = np.minimum(across, 2 * skeleton.tolerance)[:, heads.binding].mean(axis=1)
    mean_along = np.minimum(along, 6 * skeleton.tolerance).mean(axis=1)
    misfits = conditions.misfits(rotations)
    return [
        HeadFit(
            Placement(rotations[index], float(scales[index]), offsets[index]),
            across[index],
            along[index],
            float(worst[index]),
            float(mean_across[index]),
            float(mean_along[index]),
            float(misfits[index].sum()),
            float(misfits[index].max(initial=0.0)),
        )
        for index in range(count)
    ]


def _narrowed(noise: Array, typical_miss: Array, least: float) -> Array:
    return np.asarray(np.maximum(np.maximum(noise / _SHRINK, 2 * typical_miss), least))


def nearest_anchors(misses: Array, sliding: Array) -> Array:
    """Return each head's nearest anchor, from misses (fits, heads, anchors, 3)."""
    discount = np.where(sliding[..., None] & _IS_ALONG, _ALONG_DISCOUNT, 1.0)
    return np.asarray(((misses * discount) ** 2).sum(axis=3).argmin(axis=2))


def _misses(heads: Heads, placed: Array) -> tuple[Array, Array, Array]:
    """Return each head's miss at its nearest anchor, its basis, and whether it has an axis."""
    misses = (heads.bases @ (placed[:, :, None] - heads.points)[..., None])[..., 0]
    nearest = nearest_anchors(misses, heads.sliding)
    fits, rows = np.ogrid[: len(placed), : placed.shape[1]]
    return misses[fits, rows, nearest], heads.bases[rows, nearest], heads.sliding[rows, nearest]


def _axis_terms(
    conditions: AxisConditions, rotations: Array, noise: Array
) -> tuple[Array, Array, Array]:
    """Return the new noise, and the clip's part of the normal equations for a further rotation."""
    errors = conditions.errors(rotations)
    nudged = [
        conditions.errors(rotations @ nudge) for nudge in rotvec_to_matrix(_NUDGE * np.eye(3))
    ]
    slopes = (np.stack(nudged, axis=3) - errors[..., None]) / _NUDGE
    sizes = np.linalg.norm(errors, axis=2)
    noise = _narrowed(noise, np.median(sizes, axis=1), _ROUNDING)
    weighted = slopes / (1 + (sizes / noise[:, None]) ** 2)[..., None, None]
    normal = np.einsum("tcri,tcrj->tij", weighted, slopes)
    return noise, normal, np.einsum("tcri,tcr->ti", weighted, errors)[..., None]

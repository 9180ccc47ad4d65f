"""The placements that fit one pairing of bones and links, at one rest pose."""

from __future__ import annotations

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import rotvec_to_matrix, rpy_to_matrix
from ....model.mapping import Alignment
from ..groups import Pairing
from ..placement import RIGHT_ANGLE_ROTATIONS, Placement, same_rotation
from ..skeleton import Skeleton
from .candidate import Candidate
from .evidence import EXACT_HEAD, AxisConditions, Evidence, Heads
from .head_fit import HeadFit, fit_placements
from .limb_directions import crooked_edges, crooked_joints

CLEAR_MISFIT = 0.25  # rad, summed over the axes: more than a careless bone roll explains
MUCH_BETTER = 0.3  # a fit is much better if its misfit is below this fraction of another's
FAR_BETTER = 0.1  # likewise; more than a free parameter gains by fitting noise
_PROVING_HEADS = 5  # for a rotation that is not a right angle
_EXACT_AXIS = 2e-4  # rad
_ON_AXIS = 0.05  # rad, summed likewise
_ROUGH_HEADS = 3.0  # tolerances
_ROUNDING = 1e-5  # of the robot's size
_OBLIQUE_STARTS = rotvec_to_matrix(np.outer(np.radians([30, 120, 210, 300]), [0.0, 0.0, 1.0]))


class Aligner:
    """Fits the rotation, scale and offset of the robot in the rig, for one pairing.

    A rig is rotated by right angles, unless the heads or the clip prove another rotation.
    """

    def __init__(self, evidence: Evidence, skeleton: Skeleton, pairing: Pairing) -> None:
        self._skeleton = skeleton
        self._pairing = pairing
        self._heads = Heads(evidence.rig, skeleton, pairing)
        self._conditions = AxisConditions(skeleton, pairing, evidence.movement)
        self._scene_metres = evidence.scene_metres
        self._named = frozenset(
            group.bone for group in pairing.groups if evidence.names.rank_in(group) is not None
        )

    def candidates(self, given: Alignment) -> list[Candidate]:
        """Return the placements that heads and clip cannot tell apart, least rotated first."""
        if given.turn_deg is not None:
            fits = self._fit(rpy_to_matrix(np.radians(given.turn_deg))[None])
        else:
            square = self._fit(RIGHT_ANGLE_ROTATIONS)
            fits = self._best(square)
            fits = self._oblique(square, fits[0]) or fits
        return [
            Candidate(
                self._pairing,
                self._skeleton,
                self._heads,
                fit,
                self._completed(fit, given),
                crooked_joints(self._skeleton, self._heads, fit),
                self._named,
            )
            for fit in fits
        ]

    def _fit(
        self, rotations: Array, free_rotation: bool = False, metres: float = 0.0
    ) -> list[HeadFit]:
        """Fit a placement from each of the rotations.

        `metres` fixes the scale. So does the scene, in a rig with no limb to measure.
        """
        by_limbs = self._heads.metres_per_unit
        return fit_placements(
            self._skeleton,
            self._heads,
            self._conditions,
            rotations,
            metres or by_limbs or self._scene_metres,
            free_scale=bool(by_limbs) and not metres,
            free_rotation=free_rotation,
        )

    def _best(self, fits: list[HeadFit]) -> list[HeadFit]:
        kept = [fit for fit in fits if fit.worst <= self._skeleton.tolerance]
        if kept:
            bound = self._as_good_as(min(fit.across for fit in kept))
            kept = [fit for fit in kept if fit.across <= bound]
            bound = self._as_good_as(min(fit.along for fit in kept))
            kept = [fit for fit in kept if fit.along <= bound]
        else:  # other proportions or another rest pose: go by what agrees from the root outwards
            rotations = np.array([fit.placement.rotation for fit in fits])
            flags = crooked_edges(self._skeleton, self._heads, rotations).tolist()
            kept = [fit for fit, row in zip(fits, flags, strict=True) if row == min(flags)]
        least = min(fit.axis_misfit for fit in kept)
        if least > CLEAR_MISFIT and (on_axis := self._shown_by_motion(fits)):
            return on_axis
        return [fit for fit in kept if fit.axis_misfit <= least + CLEAR_MISFIT]

    def _shown_by_motion(self, fits: list[HeadFit]) -> list[HeadFit]:
        """Return the fits under which every bone moves about its axis, even if heads are rough."""
        reach = _ROUGH_HEADS * self._skeleton.tolerance
        return [fit for fit in fits if fit.axis_misfit < _ON_AXIS and fit.worst < reach]

    def _as_good_as(self, least: float) -> float:
        """Return the largest mean miss that chance explains, if the best fit misses by `least`."""
        # A few heads placed by eye can fit well by luck. Heads placed by number get no such margin.
        luck = min(0.15 * self._skeleton.tolerance, 20 * least)
        return 2 * least + luck + _ROUNDING * self._skeleton.size

    def _oblique(self, square: list[HeadFit], best: HeadFit) -> list[HeadFit]:
        """Return the fits at other than right angles that are clearly better than `best`."""
        heads_exact = best.worst < EXACT_HEAD * self._skeleton.size
        if heads_exact and best.axis_misfit <= _EXACT_AXIS * self._conditions.count:
            return []
        nearest = sorted(square, key=lambda fit: fit.across + fit.along + 1e-3 * fit.axis_misfit)
        starts = [fit.placement.rotation for fit in (best, *nearest[:4])]
        fits = self._fit(np.array([*starts, *_OBLIQUE_STARTS]), free_rotation=True)
        found: list[HeadFit] = []
        for fit in sorted(fits, key=lambda fit: fit.across):
            new = not any(
                same_rotation(fit.placement.rotation, other.placement.rotation) for other in found
            )
            if new and self._clearly_better(fit, best):
                found.append(fit)
        found.sort(key=lambda fit: -np.trace(fit.placement.rotation))
        return self._best(found) if found else []

    def _clearly_better(self, fit: HeadFit, square: HeadFit) -> bool:
        """Return whether an oblique fit is better than noise could make it.

        A free rotation always fits rough heads a little better, and would then tilt every angle.
        """
        tolerance = self._skeleton.tolerance
        noise = EXACT_HEAD * self._skeleton.size
        heads_no_worse = (
            fit.worst <= 2 * square.worst + noise or fit.worst <= tolerance < square.worst
        )
        axes_become_exact = fit.axis_misfit < FAR_BETTER / 2 * square.axis_misfit - _ROUNDING
        if heads_no_worse and axes_become_exact:
            return True
        if fit.worst > tolerance or fit.axis_misfit > square.axis_misfit + 0.01:
            return False
        heads_become_exact = fit.worst < FAR_BETTER * (square.worst - noise)
        if heads_become_exact and self._heads.binding.sum() >= _PROVING_HEADS:
            return True
        if square.worst > tolerance:
            rotation = square.placement.rotation[None]
            if crooked_edges(self._skeleton, self._heads, rotation).any():
                return True
        axes_much_better = fit.axis_misfit < MUCH_BETTER * square.axis_misfit
        return heads_no_worse and axes_much_better and square.axis_misfit > CLEAR_MISFIT

    def _completed(self, fit: HeadFit, given: Alignment) -> Placement:
        """Return the fit with what was given, and with the scene's scale if the heads allow it."""
        placement = fit.placement
        scale_uncertainty = min(10 * fit.across / self._skeleton.size + _ROUNDING, 0.3)
        if given.scale:
            placement = self._fit(placement.rotation[None], metres=1 / given.scale)[0].placement
        elif abs(placement.scale * self._scene_metres - 1) < scale_uncertainty:
            placement = self._fit(placement.rotation[None], metres=self._scene_metres)[0].placement
        offset = placement.offset if given.offset is None else np.array(given.offset)
        return Placement(placement.rotation, placement.scale, offset)

"""Read rest positions from the rig's Limit Rotation constraints.

A bone's limits count from its rest pose, and a URDF's from the joint's zero. So where both ranges
have the same width, the shift between them is the joint's rest position.
"""

from __future__ import annotations

import numpy as np

from ....model.geometry.turns import TURN
from .candidate import Candidate
from .evidence import Evidence

_PARALLEL = 0.999  # cosine
_NEAREST_CHANNEL = 0.57  # cosine: one of a bone's three axes is always this near to any direction
_SAME_WIDTH = 2e-3  # rad: what typing the ends with three decimals can explain


def rest_from_ranges(evidence: Evidence, candidate: Candidate) -> dict[str, float]:
    """Return the rest positions in rad that the ranges show, if any of them is not zero.

    Ranges that are all the URDF's own prove nothing, since Apply Pose as Rest Pose leaves them so.
    """
    return _range_shifts(evidence, candidate, _PARALLEL)


def rest_from_oblique_ranges(evidence: Evidence, candidate: Candidate) -> dict[str, float]:
    """Return the rest positions that ranges show on channels that are merely near the axis.

    Such a range shows that the joint rests bent, but not exactly how far.
    """
    return _range_shifts(evidence, candidate, _NEAREST_CHANNEL)


def _range_shifts(evidence: Evidence, candidate: Candidate, min_cosine: float) -> dict[str, float]:
    found = {}
    for group in candidate.pairing.groups:
        if len(group.axes) != 1 or group.slides:
            continue
        axis = group.axes[0]
        own = np.array([axis.limits.lower, axis.limits.upper])
        if not _SAME_WIDTH < own[1] - own[0] < TURN - _SAME_WIDTH:
            continue
        direction = candidate.placement.rotation @ candidate.skeleton.direction[axis.name]
        for limit in evidence.rig.clues_of(group.bone).ranges:
            cosine = float(direction @ limit.axis)
            ends = np.array([limit.lower, limit.upper])
            if abs(cosine) < min_cosine or abs(np.ptp(ends) - np.ptp(own)) > _SAME_WIDTH:
                continue
            if np.abs(ends - own).max() < _SAME_WIDTH:  # copied, whichever way the bone points
                found[axis.name] = 0.0
            else:
                position = float(own.mean() - np.sign(cosine) * ends.mean())
                found[axis.name] = position if abs(position) > _SAME_WIDTH else 0.0
    return found if any(found.values()) else {}

"""Tell a rig at another rest pose from one that merely has other proportions.

Other proportions change the lengths of limbs, and leave the angles right. Another rest pose changes
their directions, and makes the angles wrong. A limb is the line from one head to the next.
"""

from __future__ import annotations

import numpy as np

from ....model.arrays import Array
from ....model.robot.model import Axis
from ..skeleton import Skeleton
from .evidence import EXACT_HEAD, Heads
from .head_fit import HeadFit

# These four are parts of the robot's size.
_EXACT_LENGTH = 1e-5
_MIN_SWING = 0.005  # of a head placed by number; also the shortest limb that has a direction
_MAX_SLIDE = 0.25  # in a rig whose other heads do not fit either
_MIN_LEVER = 1e-3

_TWO_HEADS = 1.3  # tolerances: a limb has the errors of both its ends
_OTHER_LENGTH = 0.15  # relative; a limb so unlike the robot's was drawn freely, and may lean by:
_FREE_LEAN = np.radians(25)


def crooked_edges(skeleton: Skeleton, heads: Heads, rotations: Array) -> Array:
    """Find the limbs that point the wrong way.

    (rotations, limbs) from the root outwards: whether the limb points the wrong way, and neither
    another length nor a slide along an axis explains that.
    """
    tolerance = _TWO_HEADS * skeleton.tolerance
    flags = []
    for (upper, lower), exact in zip(_limbs(heads), _exact_lengths(skeleton, heads), strict=True):
        wanted = _on_robot(heads, upper, lower)
        found = _in_rig(heads, upper, lower, rotations)[:, None]
        miss = found - wanted
        distance = np.linalg.norm(miss, axis=2)
        # Exactly the right length in another direction is a bend, however slight.
        swung = (distance.min(axis=1) > _MIN_SWING * skeleton.size) & exact
        if not heads.binding[lower]:
            flags.append(swung)
            continue
        squares = np.maximum((wanted * wanted).sum(axis=1), 1e-18)
        stretch = np.maximum((found * wanted).sum(axis=2) / squares, 0.0)
        after_stretch = np.linalg.norm(found - stretch[..., None] * wanted, axis=2).min(axis=1)
        after_slide = np.linalg.norm(_across_both_axes(heads, upper, lower, miss[:, 0]), axis=1)
        slid = (after_slide < tolerance) & (distance[:, 0] < _MAX_SLIDE * skeleton.size)
        flags.append(swung | ((after_stretch > tolerance) & ~slid))
    return np.array(flags, dtype=bool).reshape(len(flags), len(rotations)).T


def crooked_joints(skeleton: Skeleton, heads: Heads, fit: HeadFit) -> tuple[str, ...]:
    """Return the nearest joint that could have swung each limb that points the wrong way."""
    on_axes = fit.each_across < EXACT_HEAD * skeleton.size  # however far along them
    if on_axes[heads.binding].all():
        return ()
    rotation = fit.placement.rotation
    flags = crooked_edges(skeleton, heads, rotation[None])[0]
    joints = []
    for (upper, lower), crooked in zip(_limbs(heads), flags, strict=True):
        if crooked and heads.binding[lower] and not (on_axes[upper] and on_axes[lower]):
            axis = _swinger(skeleton, heads, upper, lower, rotation)
            joints += [axis.name] if axis else []
    return tuple(dict.fromkeys(joints))


def _swinger(
    skeleton: Skeleton, heads: Heads, upper: int, lower: int, rotation: Array
) -> Axis | None:
    wanted = _on_robot(heads, upper, lower)[0]
    found = _in_rig(heads, upper, lower, rotation)
    wanted_length = float(np.linalg.norm(wanted))
    found_length = float(np.linalg.norm(found))
    if min(wanted_length, found_length) < _MIN_SWING * skeleton.size:
        return None
    cosine = wanted @ found / (wanted_length * found_length)
    if abs(found_length / wanted_length - 1) > _OTHER_LENGTH and cosine > np.cos(_FREE_LEAN):
        return None
    for axis in reversed(skeleton.axes_between(None, heads.groups[lower].link)):
        lever = skeleton.distance_from_axis(axis, heads.points[lower, 0])
        along_limb = abs(wanted @ skeleton.direction[axis.name]) > 0.999 * wanted_length
        if not axis.slides and lever > _MIN_LEVER * skeleton.size and not along_limb:
            return axis
    return None


def _limbs(heads: Heads) -> list[tuple[int, int]]:
    return [(upper, lower) for upper, lower in heads.edges if heads.binding[upper]]


def _on_robot(heads: Heads, upper: int, lower: int) -> Array:
    """Return the limb (choices, 3) from each anchor of one head to each of the other."""
    return np.asarray(heads.points[lower][:, None] - heads.points[upper]).reshape(-1, 3)


def _in_rig(heads: Heads, upper: int, lower: int, rotations: Array) -> Array:
    limb = heads.positions[lower] - heads.positions[upper]
    return np.asarray(limb @ rotations * heads.metres_per_unit)


def _across_both_axes(heads: Heads, upper: int, lower: int, misses: Array) -> Array:
    axes = np.array([heads.bases[row, 0, 2] for row in (upper, lower) if heads.sliding[row, 0]])
    if not len(axes):
        return misses
    nearly_parallel = 0.05
    return np.asarray(misses - misses @ np.linalg.pinv(axes, nearly_parallel) @ axes)


def _exact_lengths(skeleton: Skeleton, heads: Heads) -> list[bool]:
    """Return whether each limb's length is exactly the robot's, and not by chance."""
    exact = []
    telling = []
    for limb in _limbs(heads):
        wanted, found = heads.lengths(*limb)
        error = abs(wanted[0] - found * heads.metres_per_unit)
        exact.append(bool(error < _EXACT_LENGTH * skeleton.size))
        if found > 0:
            telling.append(exact[-1])
    if sum(telling) < max(3, len(telling) / 2):
        return [False] * len(exact)
    return exact

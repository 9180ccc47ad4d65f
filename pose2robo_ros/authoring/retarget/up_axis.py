"""Find which of a file's axes points up, from how the person stands or lies in it.

The tracks are in the file's axes, with lengths in leg lengths.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from .anatomy import SIDES, nearest_axis
from .tracks import Tracks
from .vectors import LEFT, UP, direction, length

_SOME_FRAMES = 0.1  # as shares of the clip
_MANY_FRAMES = 0.6
_ON_THE_FLOOR = 0.2  # from zero to the lowest joint
_IN_THE_FLOOR = 0.08  # below zero: more than the error of a capture
_BALANCED = np.cos(np.radians(14))  # between up and the line from the feet to the centre of mass
_FOOT_DROPS = (-0.75, -0.1)  # the sine of the slope from the ankle to the toe of a flat foot
_AT_THE_ORIGIN = 0.45  # hips that stay this close to the origin say nothing of a floor
# Motion capture has Z up, graphics Y, and a camera's Y points down.
_USUAL_AXES = {"z": UP, "y": LEFT, "-y": -LEFT}


def checked_up_axis(moving: Tracks, rest_up: Array | None) -> Array:
    """Return Z, as the format has it, unless the person clearly stands along another axis.

    `rest_up` is the axis along which the rest pose stands, if it does.
    """
    if moving.is_upright().mean() > _SOME_FRAMES:
        return np.array(UP)
    along = nearest_axis(moving.body.mean(axis=0))
    if rest_up is not None and rest_up @ along > 0:
        return along

    height_on_z = np.median(_lowest(moving, UP))
    if abs(np.median(_lowest(moving, along))) < _ON_THE_FLOOR:
        # One who lies is on the file's floor, and not in it.
        lies = -_IN_THE_FLOOR < height_on_z < _ON_THE_FLOOR
    else:
        # A person who swims or flies is on no floor, so only the rest pose can confirm Z.
        rests_upright = rest_up is not None and rest_up @ UP > 0
        lies = rests_upright or abs(height_on_z) < _ON_THE_FLOOR
    return np.array(UP) if lies else along


def unstated_up_axis(moving: Tracks, source: str) -> Array:
    """Find the up axis of a format that does not define one. Raises InputError if it is in doubt.

    One who lies along Y looks much like one who stands along Y. So each axis gets two points for a
    floor at zero, and two for a person who balances on flat feet, or half a point for one who is
    merely upright. The best must lead by a point, or be the only one with any.
    """
    is_pinned = length(moving.middle("hip")).max() < _AT_THE_ORIGIN
    points = {}
    for name, up in _USUAL_AXES.items():
        lowest = _lowest(moving, up)
        on_the_floor = (lowest > -_IN_THE_FLOOR) & (lowest < _ON_THE_FLOOR)
        points[name] = 0.0
        if on_the_floor.mean() > _MANY_FRAMES and not is_pinned:
            points[name] += 2.0
        if _balances(moving, up).mean() > _SOME_FRAMES:
            points[name] += 2.0
        elif moving.is_upright(up).mean() > _SOME_FRAMES:
            points[name] += 0.5
    best, second, _ = sorted(points, key=points.__getitem__, reverse=True)
    is_alone = points[best] > 0 and points[second] == 0
    if not is_alone and points[best] - points[second] < 1.0:
        raise InputError(
            f"{source}: does not say which way is up, and the motion does not show it; give "
            '`up="z"` (AMASS), `up="y"` (HumanML3D, GVHMR, WHAM) or `up="camera"` (Y is down)'
        )
    return np.array(_USUAL_AXES[best])


def _lowest(moving: Tracks, up: Array) -> Array:
    """Return the height (frames,) of the lowest joint."""
    return np.asarray((moving.stacked @ up).min(axis=1))


def _balances(moving: Tracks, up: Array) -> Array:
    """Flag the frames in which the centre of mass is over the feet, and a foot is flat."""
    over_feet = direction(moving.centre_of_mass - moving.middle("ankle")) @ up > _BALANCED
    if "left_toe" not in moving.points or "right_toe" not in moving.points:
        return np.asarray(over_feet)
    feet = [moving.points[f"{side}_toe"] - moving.points[f"{side}_ankle"] for side in SIDES]
    drops = direction(np.array(feet)) @ up
    return np.asarray(over_feet & ((drops > _FOOT_DROPS[0]) & (drops < _FOOT_DROPS[1])).any(axis=0))

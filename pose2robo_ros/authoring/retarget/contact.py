"""Find which parts of a person bear weight, and when. Lengths are in leg lengths.

A contact site is a part of the body that can rest on the floor: a foot, a knee, a hand, an elbow,
the hips, or the chest with the head.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.signals import windows
from .anatomy import FEET, SIDES, SITES
from .signals import velocities
from .tracks import Tracks
from .vectors import length

SLOW = 0.33  # leg lengths a second; or, for a runner, this share of the hips' speed:
_SHARE_OF_HIP_SPEED = 0.25

# How far each joint is from the floor when the flesh around it rests there.
_RADII = {
    "toe": 0.02,
    "ankle": 0.06,
    "knee": 0.06,
    "hip": 0.11,
    "shoulder": 0.08,
    "head": 0.11,
    "elbow": 0.05,
    "wrist": 0.04,
}
# The joints of each site other than the feet.
_SITE_JOINTS = {
    **{f"{side}_knee": (f"{side}_knee",) for side in SIDES},
    **{f"{side}_hand": (f"{side}_wrist",) for side in SIDES},
    **{f"{side}_elbow": (f"{side}_elbow",) for side in SIDES},
    "hips": ("left_hip", "right_hip"),
    "chest": ("left_shoulder", "right_shoulder", "head"),
}
_TOUCHING = 0.02  # a part this low touches the floor, however fast it moves
_LOW = 0.07  # the error of a capture, and the rise of a heel as the foot rolls
_WITHIN_REACH = 0.2  # a slow hand this low touches the floor if the body would fall without it
_PUSHING = 0.7  # leg lengths a second: the wrist of a planted hand moves as the hand rolls
_OFF_BALANCE = 0.03
_BEARINGS = np.linspace(0.0, 2 * np.pi, 16, endpoint=False)
_COMPASS = np.array([np.cos(_BEARINGS), np.sin(_BEARINGS)])
_FLICKER_TIME = 0.07  # s

_FLOOR_PERCENTILE = 5  # not the minimum, which may be a glitch
_MAX_FOOT_FLOOR = 0.2  # of a foot's joint, when the person stands
_LYING_FLOORS = np.array([[0.08, 0.04]] * 2)  # of the ankle and the toe, if the person never does
_UNEVEN_FEET = 0.06
_FLOOR_RISE = 0.02  # a second: how quickly a live link forgets a low point


@dataclass(frozen=True, eq=False)
class Contacts:
    """The person's contacts with the floor.

    The first three attributes are (frames, sites), in the order of `SITES`. The last two are
    (frames, 2), for the left and the right foot.

    Attributes:
        still: It has not slid since the frame before.
        grounded: It is on the floor.
        heights: Of its lowest point above the floor.
        heel_heights: Of the ankle, above where it stands.
        on_toe: From 0 to 1, how much more still the toe is than the ankle.
    """

    still: Array
    grounded: Array
    heights: Array
    heel_heights: Array
    on_toe: Array


@dataclass(frozen=True, eq=False)
class Floors:
    """The height of the floor, and that of each ankle and toe (2, 2) when it stands on it."""

    ground: float
    feet: Array


def foot_points(tracks: Tracks) -> Array:
    """Return (frames, 2, 2, 3): for each side the ankle and the toe, or the ankle twice."""
    points = tracks.points
    feet = [
        np.stack([points[f"{side}_ankle"], points.get(f"{side}_toe", points[f"{side}_ankle"])], 1)
        for side in SIDES
    ]
    return np.stack(feet, axis=1)


def skin_heights(tracks: Tracks) -> Array:
    """Return (frames, joints): the lowest height of the flesh around each joint."""
    radii = [_RADII[part.split("_")[-1]] for part in tracks.points]
    return np.asarray(tracks.stacked[..., 2] - radii)


def clip_floors(tracks: Tracks) -> Floors:
    """Find the floors of a clip that has been stood on z = 0."""
    upright = tracks.is_upright()
    if not upright.any():
        return Floors(0.0, _LYING_FLOORS)
    heights = foot_points(tracks)[upright][..., 2]
    return _plausible(0.0, np.percentile(heights, _FLOOR_PERCENTILE, axis=0))


class RunningFloors:
    """Find the floors from past frames alone: the lowest that each point has lately been."""

    def __init__(self) -> None:
        self._feet = np.full((2, 2), np.inf)
        self._ground = np.inf

    def update(self, tracks: Tracks, period: float) -> Floors:
        """Take in the newest frames, `period` seconds after those before."""
        rise = _FLOOR_RISE * period
        self._feet = np.minimum(self._feet + rise, foot_points(tracks)[..., 2].min(axis=0))
        self._ground = min(self._ground + rise, skin_heights(tracks).min())
        return _plausible(self._ground, self._feet)


def _plausible(ground: float, feet: Array) -> Floors:
    """Limit the feet's floors, since a foot that is held up throughout does not stand there."""
    feet = np.minimum(feet, feet.min(axis=0) + _UNEVEN_FEET)
    return Floors(ground, np.minimum(feet, ground + _MAX_FOOT_FLOOR))


def find_contacts(tracks: Tracks, floors: Floors, period: float) -> Contacts:
    """Find the contacts in frames that are `period` seconds apart.

    A foot is planted while its ankle or its toe is both low and slow.
    """
    points = foot_points(tracks)
    heights = points[..., 2] - floors.feet
    speeds = length(velocities(points, period))
    hip_speeds = length(velocities(tracks.middle("hip"), period))
    slow = speeds < np.maximum(SLOW, _SHARE_OF_HIP_SPEED * hip_speeds)[:, None, None]
    planted = (slow & (heights < _LOW)).any(axis=2)
    grounded = planted | np.concatenate([planted[1:], planted[-1:]])
    lower_end = heights.min(axis=2).clip(0.0)
    others = _other_contacts(tracks, floors.ground, period, lower_end < _LOW)

    # On a step or a box, the lower foot stays put at its height.
    carries = lower_end <= lower_end.min(axis=1, keepdims=True) + _LOW
    carries &= (lower_end < _WITHIN_REACH) | ~others[1].any(axis=1, keepdims=True)
    still = planted | (slow.any(axis=2) & carries)
    restless = length(velocities(points[..., :2], period)) ** 2 + (SLOW / 3) ** 2
    on_toe = restless[..., 0] / restless.sum(axis=2)
    by_site = map(np.hstack, zip((still, grounded, lower_end), others, strict=True))
    return Contacts(*by_site, heel_heights=heights[..., 0], on_toe=on_toe)  # type: ignore[misc]


def _other_contacts(
    tracks: Tracks, ground: float, period: float, low_feet: Array
) -> tuple[Array, Array, Array]:
    """Return `still`, `grounded` and `heights` of the sites other than the feet."""
    parts = list(tracks.points)
    skin = skin_heights(tracks) - ground
    frames = np.arange(len(skin))[:, None]
    lowest = []
    for site in SITES[FEET:]:
        joints = np.array([parts.index(part) for part in _SITE_JOINTS[site] if part in parts])
        lowest.append(joints[skin[:, joints].argmin(axis=1)])
    chosen = frames, np.stack(lowest, axis=1)
    heights = skin[chosen].clip(0.0)
    if heights.min() > _WITHIN_REACH:
        return heights < 0, heights < 0, heights
    places = tracks.stacked[chosen]
    speeds = length(velocities(tracks.stacked, period)[chosen])
    is_hand = np.array([site.endswith("hand") for site in SITES[FEET:]])
    slow = speeds < np.where(is_hand, _PUSHING, SLOW)
    grounded = (heights < _TOUCHING) | (slow & (heights < _LOW))

    supports = np.hstack([foot_points(tracks).reshape(len(places), -1, 3), places])
    leaned_on = _needed(tracks, places, supports, np.hstack([low_feet.repeat(2, 1), grounded]))
    grounded |= leaned_on & (heights < np.where(is_hand & slow, _WITHIN_REACH, _LOW))
    grounded = _steadied(grounded, period)
    return grounded & _steadied(slow, period), grounded, heights


def _needed(tracks: Tracks, places: Array, supports: Array, supporting: Array) -> Array:
    """Flag the `places` that lie where the body would fall, if only the `supports` held it.

    It falls in each direction in which the centre of mass is clearly beyond all supports.
    """
    centre = tracks.centre_of_mass[:, None, :2]
    reaches = (supports[..., :2] - centre) @ _COMPASS
    falls = np.where(supporting[..., None], reaches, -np.inf).max(axis=1) < -_OFF_BALANCE
    lies_ahead = (places[..., :2] - centre) @ _COMPASS > 0
    return np.asarray((falls[:, None] & lies_ahead).any(axis=2))


def _steadied(flags: Array, period: float) -> Array:
    """Take the majority of the frames around, so that a contact does not flicker."""
    return np.asarray(windows(flags, round(_FLICKER_TIME / period)).mean(axis=-1) > 0.5)

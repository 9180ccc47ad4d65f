"""When a person's feet are planted, and how high they are otherwise. Lengths are in leg lengths."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from .anatomy import SIDES
from .human import Tracks
from .vectors import UP, length

_LOW = 0.07  # above the floor: the error of a capture, and the rise of a heel as the foot rolls
_SLOW = 0.3  # a second; or, for a runner, this share of the hip's speed:
_SHARE_OF_HIP_SPEED = 0.25
_FLOOR_PERCENTILE = 5  # not the minimum, which may be a glitch
_HIGHEST_FLOOR = 0.2  # of a foot's joint, above the lowest that any part of the body gets
_UNEVEN_FEET = 0.06
_STEEPEST_FLOOR = np.tan(np.radians(3))  # a steeper one is a ramp, which is meant
_FLAT_FLOOR = 0.03  # nine footholds in ten are this near to the plane
_SHORT_WAY = 0.4  # footholds that spread over less than this say little of a slope
_FEWEST_FOOTHOLDS = 10  # frames
_FLOOR_RISE = 0.02  # a second: how quickly a live link forgets a low point


@dataclass(frozen=True, eq=False)
class Contacts:
    """Each is (frames, 2), for the left and the right foot.

    still: the foot has not slid since the frame before. grounded: it is on the floor.
    heights: of its lower end above the floor. heel_heights: of its ankle, above where it stands.
    on_toe: from 0 to 1, how much more still the toe is than the ankle.
    """

    still: Array
    grounded: Array
    heights: Array
    heel_heights: Array
    on_toe: Array


def foot_points(tracks: Tracks) -> Array:
    """(frames, 2, 2, 3): for each side the ankle and the toe, or the ankle twice."""
    points = tracks.points
    feet = [
        np.stack([points[f"{side}_ankle"], points.get(f"{side}_toe", points[f"{side}_ankle"])], 1)
        for side in SIDES
    ]
    return np.stack(feet, axis=1)


def levelled(tracks: Tracks, period: float) -> Tracks:
    """A capture's floor is often tilted by a degree, which lifts a long walk off the ground.

    A plane is fitted to where the feet stand. Stairs are too steep, and a step fits it badly.
    Each frame is lowered as a whole, so that the limbs keep their directions.
    """
    ends = foot_points(tracks)[:, :, 1]
    slow = length(np.diff(ends, axis=0)) < _SLOW * period
    lower = ends[1:, :, 2] <= ends[1:, :, 2].min(axis=1, keepdims=True)
    footholds = ends[1:][slow & lower]
    if len(footholds) < _FEWEST_FOOTHOLDS:
        return tracks
    centre = footholds.mean(axis=0)
    places = footholds[:, :2] - centre[:2]
    heights = footholds[:, 2] - centre[2]
    spread = places.T @ places / len(places) + _SHORT_WAY**2 * np.eye(2)
    slope = np.linalg.solve(spread, places.T @ heights / len(places))
    misfit = np.percentile(np.abs(heights - places @ slope), 90)
    is_level = np.ptp(places @ slope) < _FLAT_FLOOR
    if is_level or length(slope) > _STEEPEST_FLOOR or misfit > _FLAT_FLOOR:
        return tracks
    rise = (tracks.middle("hip")[:, :2] - centre[:2]) @ slope
    points = {part: path - rise[:, None] * UP for part, path in tracks.points.items()}
    return Tracks(points, tracks.axes)


def clip_floors(tracks: Tracks) -> Array:
    """(2, 2): the height of each foot point when it stands. A file's own floor is anywhere."""
    floors = np.percentile(foot_points(tracks)[..., 2], _FLOOR_PERCENTILE, axis=0)
    return _plausible(floors, float(np.percentile(_lowest(tracks), _FLOOR_PERCENTILE)))


class RunningFloors:
    """As `clip_floors`, from past frames alone: the lowest that each point has lately been."""

    def __init__(self) -> None:
        self._floors = np.full((2, 2), np.inf)
        self._ground = np.inf

    def update(self, tracks: Tracks, period: float) -> Array:
        rise = _FLOOR_RISE * period
        self._floors = np.minimum(self._floors + rise, foot_points(tracks)[..., 2].min(axis=0))
        self._ground = min(self._ground + rise, _lowest(tracks).min())
        return _plausible(self._floors, self._ground)


def _lowest(tracks: Tracks) -> Array:
    return np.asarray(np.min([points[:, 2] for points in tracks.points.values()], axis=0))


def _plausible(floors: Array, ground: float) -> Array:
    """A foot that is held up throughout does not stand on a floor of its own."""
    floors = np.minimum(floors, floors.min(axis=0) + _UNEVEN_FEET)
    return np.asarray(np.minimum(floors, ground + _HIGHEST_FLOOR))


def find_contacts(tracks: Tracks, floors: Array, period: float) -> Contacts:
    """A foot is planted while its ankle or its toe is both low and slow."""
    points = foot_points(tracks)
    heights = points[..., 2] - floors
    speeds = length(np.diff(points, axis=0, prepend=points[:1])) / period
    hips = tracks.middle("hip")
    hip_speeds = length(np.diff(hips, axis=0, prepend=hips[:1])) / period
    slow = speeds < np.maximum(_SLOW, _SHARE_OF_HIP_SPEED * hip_speeds)[:, None, None]
    if len(points) > 1:
        slow[0] = slow[1]
    planted = (slow & (heights < _LOW)).any(axis=2)
    lower_end = heights.min(axis=2).clip(0.0)
    # On a step or a box, the lower foot stays put at its height.
    carries = lower_end <= lower_end.min(axis=1, keepdims=True) + _LOW
    still = planted | (slow.any(axis=2) & carries)
    grounded = planted | np.concatenate([planted[1:], planted[-1:]])
    restless = speeds**2 + (_SLOW / 3) ** 2
    on_toe = restless[..., 0] / restless.sum(axis=2)
    return Contacts(still, grounded, lower_end, heights[..., 0], on_toe)

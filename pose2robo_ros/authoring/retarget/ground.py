"""Stand a person on the level floor z = 0, whatever the source's root does.

Motion from video has a tilted camera, a height that drifts, or hips that are pinned at the origin.
The limbs are still right, and they tell where the floor is: a person who is not falling rests on
the lowest part of the body, and that part does not slide. Lengths are in leg lengths.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import rotvec_to_matrix
from ...model.signals import gaussian_filter, maximum_filter, windows
from ...trajectory.curve.masks import widened
from .anatomy import SIDES
from .contact import SLOW, foot_points, skin_heights
from .signals import bridged, cheapest_path, velocities
from .tracks import Tracks
from .vectors import UP, cross, direction, length, rotated, unrotated

_GRAVITY = 11.5  # leg lengths a second squared, for legs of 0.85 m
_FALLING = 0.3  # of gravity; less than all of it, since a short flight is blurred
_BLUR_TIME = 0.05  # s
_TAKE_OFF_TIME = 0.1  # s: how far from a detected flight the feet may already be in the air

_LEVEL = 0.05  # a floor whose height varies by less is level
_MIN_STEP = 0.15  # under the feet, this much may be a stair or a ramp
_MIN_BENCH = 0.35  # under the whole body; less is the error of a capture of one who lies
_MAX_SLOPE_ERROR = np.tan(np.radians(3))  # a gentler slope is an error of the capture
_STEP_TIME = 0.6  # s
_SHORT_WAY = 0.4  # a path that spreads over less says little of a slope
_SETTLED = 0.6  # leg lengths a second, up or down
_PINNED = 0.35  # hips that move less than this share of the floor's rise do not move at all
_DRIFTING = 0.4  # the share of the floor's rise that planted feet follow, if it is a drift

_TOUCHING = 0.05
_SLIPPING = 0.15  # leg lengths a second; or, for a runner, this share of the hips' speed:
_SHARE_OF_HIP_SPEED = 0.25
_SPEED_CHANGE = 0.7  # leg lengths a second, within a frame: as unlikely as a gap of _TOUCHING

# Standard errors, in rad or leg lengths, of each sign of a tilt.
_BALANCE_ERROR = np.radians(3)
_SOLE_ERROR = np.radians(6)
_FOOTHOLD_ERROR = 0.02
_NO_EVIDENCE = 1.0
_MIN_TILT = np.radians(3)
_SIGNIFICANT = 2.2  # standard errors
_STANDING = np.cos(np.radians(45))
_MIN_FRAMES = 5


@dataclass(frozen=True, eq=False)
class Grounding:
    """How a clip was stood on the floor.

    Attributes:
        rotation: (3, 3), applied first.
        shifts: (frames, 3), then added to all points.
        airborne: (frames,), whether the person may be in flight.
        climbs: Whether the person goes up stairs or onto a bench.
    """

    rotation: Array
    shifts: Array
    airborne: Array
    climbs: bool

    @property
    def corrections(self) -> tuple[str, ...]:
        """What was changed by more than a capture's usual error, in words."""
        tilt = np.degrees(np.arccos(min(self.rotation[2, 2], 1.0)))
        notes = []
        if tilt > 0:
            notes.append(f"the source is tilted by {tilt:.0f} degrees, and was levelled")
        if _spread(self.shifts[~self.airborne, 2]) > _MIN_STEP:
            notes.append("the source's height drifts, so it was taken from the contacts")
        if length(self.shifts[:, :2]).max() > _SHORT_WAY:
            notes.append("the source slides over the floor, so its path was taken from the steps")
        if self.climbs:
            notes.append("the person climbs, so the robot leaves the floor z = 0 too")
        return tuple(notes)

    def apply(self, tracks: Tracks) -> Tracks:
        """Return the tracks on the floor."""
        level = tracks.rotated(self.rotation)
        points = {part: path + self.shifts for part, path in level.points.items()}
        return Tracks(points, level.axes)


def find_grounding(tracks: Tracks, rest: Tracks | None, period: float) -> Grounding:
    """Find the floor of a clip whose frames are `period` seconds apart.

    Args:
        rest: A standing rest pose, if there is one. It tells which way the soles face.
    """
    rotation = _levelling_rotation(tracks, rest, period)
    tracks = tracks.rotated(rotation)
    airborne = _airborne(tracks, period)
    shifts = np.zeros((len(airborne), 3))
    floor, climbs = _floor_heights(tracks, airborne, period)
    shifts[:, 2] = -floor
    shifts[:, :2] = _missing_travel(tracks, airborne, period)
    return Grounding(rotation, shifts, widened(airborne, _take_off_frames(period)), climbs)


def _take_off_frames(period: float) -> int:
    return max(round(_TAKE_OFF_TIME / period), 1)


def _airborne(tracks: Tracks, period: float) -> Array:
    """Flag the frames in which the centre of mass falls as nothing that is supported would."""
    heights = tracks.centre_of_mass[:, 2]
    if len(heights) < 3:
        return np.zeros(len(heights), dtype=bool)
    accelerations = np.pad(np.diff(heights, 2), 1, mode="edge") / period**2
    return np.asarray(gaussian_filter(accelerations, _BLUR_TIME / period) < -_FALLING * _GRAVITY)


def _floor_heights(tracks: Tracks, airborne: Array, period: float) -> tuple[Array, bool]:
    """Return the height (frames,) of the floor in the source, and whether the person climbs."""
    lowest = skin_heights(tracks).min(axis=1)
    reach = _take_off_frames(period)
    landed = np.where(widened(airborne, reach), -maximum_filter(-lowest, reach), lowest)
    support = np.minimum(bridged(landed, airborne), lowest)
    # A height counts as a step's only if the person stays on it for a moment.
    settled = ~widened(np.abs(velocities(support, period)) > _SETTLED, 1)
    if settled.any() and _is_terrain(tracks, support, airborne, settled, period):
        return np.full(len(support), np.percentile(support[settled], 5)), True
    is_level = _spread(support) < _LEVEL
    floor = np.median(support) if is_level else gaussian_filter(support, _BLUR_TIME / period)
    # Where the root leaps, as from a first frame in the rest pose, the floor leaps with it.
    leaps = (np.abs(support - floor) > 2 * _LEVEL) & ~widened(airborne, 2 * reach)
    return np.where(leaps, support, floor), False


def _spread(values: Array) -> float:
    """Return the range of the values, without the few outermost."""
    return float(np.ptp(np.percentile(values, (2, 98)))) if len(values) else 0.0


def _largest_step(heights: Array, period: float) -> float:
    """Return the most that the heights change within `_STEP_TIME`."""
    if not len(heights):
        return 0.0
    return float(np.ptp(windows(heights, round(_STEP_TIME / 2 / period)), axis=1).max())


def _is_terrain(
    tracks: Tracks, support: Array, airborne: Array, settled: Array, period: float
) -> bool:
    """Test whether the person really climbs.

    Then the support is a ramp or has a step, and planted feet stay still while it rises. A tracker
    that pins the feet drifts from one foothold to the next, but by less than a step each time.
    """
    hips = tracks.middle("hip")
    places = hips[:, :2] - hips[:, :2].mean(axis=0)
    rise = support - support.mean()
    slope = np.linalg.solve(_scatter(places) + _SHORT_WAY**4 * np.eye(2), rise @ places / len(rise))
    height = _spread(rise[settled])
    is_plane = _spread((rise - places @ slope)[settled]) < height / 2
    is_ramp = is_plane and height > _MIN_STEP and length(slope) > _MAX_SLOPE_ERROR
    has_step = _largest_step(rise[settled & tracks.is_upright()], period) > _MIN_STEP
    has_bench = _largest_step(rise[settled], period) > _MIN_BENCH
    if not (is_ramp or has_step or has_bench) or np.ptp(hips[:, 2]) < _PINNED * np.ptp(support):
        return False
    feet = velocities(foot_points(tracks).reshape(len(hips), -1, 3), period)
    planted = feet[np.arange(len(feet)), length(feet[..., :2]).argmin(axis=1)]
    drift = period * np.where(airborne, 0.0, planted[:, 2]).cumsum()
    return bool(drift @ rise < _DRIFTING * (rise @ rise))


def _scatter(places: Array) -> Array:
    return np.asarray(places.T @ places / len(places))


def _missing_travel(tracks: Tracks, airborne: Array, period: float) -> Array:
    """Return the path (frames, 2) that makes the supporting part stand still, if it slips.

    It does on a treadmill, and where the hips are pinned. The supporting part is a low one, chosen
    over the whole clip so that the body's speed changes little. That passes over a swinging foot,
    which may be the lowest for a moment.
    """
    heights = skin_heights(tracks)
    heights -= heights.min(axis=1, keepdims=True)
    speeds = velocities(tracks.stacked[..., :2], period)
    slips = np.where(heights < _TOUCHING, length(speeds), np.inf).min(axis=1)
    hip_speeds = length(velocities(tracks.middle("hip"), period))
    slipping = slips > np.maximum(_SLIPPING, _SHARE_OF_HIP_SPEED * hip_speeds)
    if airborne.all() or slipping[~airborne].mean() < 0.5:
        return np.zeros((len(heights), 2))
    support = cheapest_path(heights / _TOUCHING, speeds, 1 / _SPEED_CHANGE**2)
    slip = bridged(speeds[np.arange(len(speeds)), support], airborne)
    return np.asarray(-period * (slip.cumsum(axis=0) - slip[0]))


def _levelling_rotation(tracks: Tracks, rest: Tracks | None, period: float) -> Array:
    """Return the rotation that undoes a camera's tilt, or the identity.

    A camera tilts both the floor and the person. A ramp tilts only the floor, and one who leans
    on a wall only the person, so both signs must agree. Each is a slope: the X and Y of "up".
    """
    feet = foot_points(tracks)
    speeds = length(velocities(feet, period)).min(axis=2)
    heights = feet[..., 2].min(axis=2)
    # How much of the weight each foot bears: a low and slow one bears most.
    loads = np.exp((heights.min(axis=1, keepdims=True) - heights) / _MIN_STEP)
    loads /= speeds**2 + (SLOW / 3) ** 2
    loads /= loads.sum(axis=1, keepdims=True)
    over_feet = tracks.centre_of_mass - (loads[..., None] * feet.mean(axis=2)).sum(axis=1)
    stands = (direction(over_feet)[:, 2] > _STANDING) & (tracks.straightness > 0)
    if stands.sum() < min(_MIN_FRAMES, len(stands)):
        return np.eye(3)
    person = _slope(over_feet[stands].mean(axis=0))

    # The floor's slope, by weighted least squares.
    information = np.eye(2) / _NO_EVIDENCE**2
    evidence = np.zeros(2)
    if rest is not None:
        soles = [
            rotated(tracks.axes[f"{side}_ankle"], unrotated(rest.axes[f"{side}_ankle"], UP))
            for side in SIDES
        ]
        normals = (loads[..., None] * np.stack(soles, axis=1)).sum(axis=1)
        information += np.eye(2) / _SOLE_ERROR**2
        evidence += _slope(np.median(normals[stands], axis=0)) / _SOLE_ERROR**2
    footholds = feet[:, :, 1][stands[:, None] & (speeds < SLOW) & (loads > 0.3)]
    if len(footholds) >= _MIN_FRAMES:
        footholds = footholds - footholds.mean(axis=0)
        places, rises = footholds[:, :2], footholds[:, 2]
        information += _scatter(places) / _FOOTHOLD_ERROR**2
        evidence -= rises @ places / len(places) / _FOOTHOLD_ERROR**2
    floor = np.linalg.solve(information, evidence)

    information += np.eye(2) / _BALANCE_ERROR**2
    tilt = np.linalg.solve(information, evidence + person / _BALANCE_ERROR**2)
    is_clear = length(tilt) > _MIN_TILT and tilt @ information @ tilt > _SIGNIFICANT**2
    both_agree = all(length(sign - tilt) < 0.6 * length(tilt) for sign in (person, floor))
    if not (is_clear and both_agree):
        return np.eye(3)
    axis = direction(cross(np.append(tilt, 1.0), UP))
    return rotvec_to_matrix(axis * np.arctan(length(tilt)))


def _slope(up: Array) -> Array:
    return np.asarray(up[:2] / max(up[2], 0.1))

"""How close a fit came."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from .humanoid import Humanoid
from .mechanism import Placed, Postures, postures_between
from .optimize import directions_of
from .shapes import CLEARANCE
from .support import sole_corners
from .targets import Targets
from .vectors import angle_between, length

_BLOCK = 512
_GRAZE = 0.002  # m: the hulls' own padding
_SAMPLED_FRAMES = 50
_AT_LIMIT = 0.05  # rad
_MUCH_OF_CLIP = 1 / 3


@dataclass(frozen=True)
class Score:
    """A figure is None where the robot lacks the part, or the person never plants a foot.

    leg_deg, arm_deg, trunk_deg: the mean angle between the robot's segments and the person's.
    worst_deg: the 99th percentile of that angle, over all the limbs' segments.
    slide_cm_s: the mean speed of the slowest corner of a planted sole.
    hover_cm: the mean height of a planted foot.
    collision_percent: the share of frames in which two of the robot's hulls overlap.
    glitch_percent: the share of frames in which part of the capture was taken for a glitch.
    """

    leg_deg: float | None
    arm_deg: float | None
    trunk_deg: float
    worst_deg: float
    slide_cm_s: float | None
    hover_cm: float | None
    collision_percent: float
    glitch_percent: float

    def __str__(self) -> str:
        angles = {"legs": self.leg_deg, "arms": self.arm_deg, "trunk": self.trunk_deg}
        errors = ", ".join(f"{part} {deg:.1f}" for part, deg in angles.items() if deg is not None)
        text = f"mean error in degrees: {errors} (worst {self.worst_deg:.0f})"
        if self.slide_cm_s is not None and self.hover_cm is not None:
            text += f"; planted feet slide {self.slide_cm_s:.1f} cm/s, hover {self.hover_cm:.1f} cm"
        if self.collision_percent:
            text += f"; {self.collision_percent:.2g}% of frames collide"
        if self.glitch_percent:
            text += f"; glitches removed in {self.glitch_percent:.2g}% of frames"
        return text


def _blocks(humanoid: Humanoid, postures: Postures) -> Iterator[Placed]:
    for start in range(0, len(postures), _BLOCK):
        yield humanoid.mechanism.place(postures[start : start + _BLOCK])


def depths_under_floor(humanoid: Humanoid, postures: Postures) -> Array:
    """(frames,), in m."""
    blocks = []
    for placed in _blocks(humanoid, postures):
        frames, _, points = humanoid.shapes.hulls.lowest_points(placed, 0.0)
        blocks.append(np.zeros(len(placed.positions)))
        np.maximum.at(blocks[-1], frames, -points[:, 2])
    return np.concatenate(blocks)


def collisions(humanoid: Humanoid, joints: Array, suspect: Array) -> dict[int, tuple[str, str]]:
    """For each suspect frame in or just after which hulls overlap, the links of one such pair."""
    shapes = humanoid.shapes
    allowed = np.minimum(shapes.clearances, 0.0) - _GRAZE
    links = {}
    for frame in np.flatnonzero(suspect).tolist():
        span = joints[[frame, min(frame + 1, len(joints) - 1)]]
        found = shapes.closer_than(allowed, postures_between(span))
        if len(found.pairs):
            first, second = shapes.pairs.members[:, found.pairs[found.gaps.argmin()]]
            links[frame] = (shapes.hulls.links[first], shapes.hulls.links[second])
    return links


def hindrances(humanoid: Humanoid, postures: Postures) -> list[str]:
    """The limits and the contacts that hold the robot back for much of the clip, in words."""
    joints = postures.joints[:: max(1, len(postures) // _SAMPLED_FRAMES)]
    limits = humanoid.limits
    room = np.minimum(joints - limits.lower, limits.upper - joints) / limits.per_radian
    stopped = np.array(limits.joint_names)[(room < _AT_LIMIT).mean(axis=0) > _MUCH_OF_CLIP]
    causes = [f"the range of {listing(stopped.tolist(), 4)} ends"] if len(stopped) else []

    shapes = humanoid.shapes
    near = shapes.clearances + CLEARANCE * humanoid.size
    found = shapes.closer_than(near, joints)
    shares = np.bincount(found.pairs, minlength=len(near)) / len(joints)
    pairs = shapes.pairs.members[:, shares > _MUCH_OF_CLIP].T
    links = [" + ".join(shapes.hulls.links[hull] for hull in pair) for pair in pairs]
    if links:
        causes.append(
            f"{listing(dict.fromkeys(links), 4)} are in each other's way. If they may touch, name "
            "an SRDF that disables them as `srdf` in a --mapping file"
        )
    return causes


def measure(
    humanoid: Humanoid,
    targets: Targets,
    postures: Postures,
    period: float,
    collision_share: float,
    glitch_share: float,
) -> Score:
    actual = []
    soles = []
    for placed in _blocks(humanoid, postures):
        actual.append(directions_of(humanoid, placed))
        soles += [sole_corners(humanoid, placed)] if humanoid.legs else []
    errors = np.degrees(angle_between(np.concatenate(actual), targets.directions))

    def errors_of(*endings: str) -> Array:
        return errors[:, [name.endswith(endings) for name in humanoid.directions]]

    slide = hover = None
    if soles:
        corners = np.concatenate(soles)
        speeds = length(np.diff(corners[..., :2], axis=0)).min(axis=2) / period
        slide = _mean(100 * speeds[targets.still[1:, :2]])
        hover = _mean(100 * corners[..., 2].min(axis=2)[targets.grounded[:, :2]].clip(0.0))
    return Score(
        _mean(errors_of("leg_upper", "leg_lower")),
        _mean(errors_of("arm_upper", "arm_lower")),
        float(errors_of("trunk").mean()),
        float(np.percentile(errors_of("upper", "lower"), 99)),
        slide,
        hover,
        100 * collision_share,
        100 * glitch_share,
    )


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None

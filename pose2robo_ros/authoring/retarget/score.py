"""Measure a retargeted motion against the person and against the floor, and mark a poor fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from ...trajectory.curve.masks import runs
from .anatomy import FEET, SITES
from .humanoid import Humanoid
from .mechanism import Placed, Postures
from .optimize import directions_of
from .shapes import CLEARANCE
from .support import depths_under_floor, sole_corners
from .targets import Targets
from .vectors import angle_between, length, rotated

# A fit is poor beyond any of these. Lengths are in leg lengths.
_MAX_MEAN_ERROR = 15.0  # degrees, of one limb or the trunk
_LOST_ERROR = 45.0  # degrees: a limb this far off does something else than the person's
_MAX_LOST_TIME = 1.0  # s
_MAX_SLIDE = 0.25  # a second
_MAX_HOVER = 0.08
_MAX_SINK = 0.03
_MAX_COLLISION_PERCENT = 2.0

_OFF_THE_FLOOR = 0.03  # leg lengths
_BLOCK = 512  # frames
_SAMPLED_FRAMES = 50
_AT_LIMIT = 0.05  # rad
_MUCH_OF_CLIP = 1 / 3


@dataclass(frozen=True)
class Score:
    """How close a retargeted motion is. A figure is None where the robot lacks the part.

    Attributes:
        leg_deg, arm_deg, trunk_deg: The mean angle between the robot's segments and the person's.
        worst_deg: The largest such angle. It is in `worst_limb`, at the row `worst_frame`, which
            counts from 1.
        slide_cm_s, hover_cm: The mean speed and height of the robot's parts that should bear
            weight. Unless the person is in flight, at least the robot's lowest part should.
        sink_cm: The deepest that a part is under the floor.
        collision_percent: The share of frames in which two links collide.
        glitch_percent: The share of frames in which part of the capture was taken for a glitch.
        poor: Why the fit is poor, in words. It is empty for a good fit.
    """

    leg_deg: float | None
    arm_deg: float | None
    trunk_deg: float
    worst_deg: float
    worst_limb: str
    worst_frame: int
    slide_cm_s: float | None
    hover_cm: float | None
    sink_cm: float | None
    collision_percent: float
    glitch_percent: float
    poor: str

    def __str__(self) -> str:
        angles = {"legs": self.leg_deg, "arms": self.arm_deg, "trunk": self.trunk_deg}
        errors = ", ".join(f"{part} {deg:.1f}" for part, deg in angles.items() if deg is not None)
        text = (
            f"mean error in degrees: {errors} "
            f"(worst {self.worst_deg:.0f}, {self.worst_limb} at frame {self.worst_frame})"
        )
        if self.slide_cm_s is not None and self.hover_cm is not None:
            text += f"; what bears weight slides {self.slide_cm_s:.1f} cm/s"
            text += f", hovers {self.hover_cm:.1f} cm"
        if self.collision_percent:
            text += f"; {self.collision_percent:.2g}% of frames collide"
        if self.glitch_percent:
            text += f"; glitches removed in {self.glitch_percent:.2g}% of frames"
        if self.poor:
            text += f"\nPOOR FIT: {self.poor}"
        return text


@dataclass(frozen=True, eq=False)
class Reference:
    """What a result is measured against, with one row for each of its frames.

    Attributes:
        airborne: Whether the person may be in flight.
        glitches: Whether part of the capture was bridged.
        climbs: Whether the person is on stairs or a bench, and so rightly above the floor.
    """

    times: Array
    targets: Targets
    airborne: Array
    glitches: Array
    climbs: bool


def measure(
    humanoid: Humanoid,
    postures: Postures,
    reference: Reference,
    collisions: Mapping[int, tuple[str, str]],
) -> tuple[Score, dict[str, Array]]:
    """Score the postures. `collisions` names two links for each row in which any collide.

    Returns the score, and for each limb and the trunk its larger segment's error in each frame.
    """
    errors = _segment_errors(humanoid, postures, reference.targets)
    by_frame = {limb: angles.max(axis=1) for limb, angles in errors.items()}
    worst_limb = max(by_frame, key=lambda limb: by_frame[limb].max())
    slide = hover = sink = None
    if humanoid.legs:
        slide, hover = _slide_and_hover(humanoid, postures, reference)
    if humanoid.legs or humanoid.base_height is not None:
        sink = float(depths_under_floor(humanoid, postures).max())
    collision_percent = 100 * len(collisions) / len(postures)

    faults = list(_limb_faults(errors, reference.times))
    if faults:
        faults += _hindrances(humanoid, postures)
    if slide is not None and slide > _MAX_SLIDE * humanoid.size:
        faults.append(f"it slides over the floor at {100 * slide:.0f} cm/s")
    if hover is not None and hover > _MAX_HOVER * humanoid.size and not reference.climbs:
        faults.append(f"what should bear weight is {100 * hover:.0f} cm above the floor")
    if sink is not None and sink > _MAX_SINK * humanoid.size:
        faults.append(f"it reaches {100 * sink:.0f} cm under the floor")
    if collision_percent > _MAX_COLLISION_PERCENT:
        row = min(collisions)
        faults.append(f"links collide, first {listing(collisions[row])} at frame {row + 1}")

    def mean_of(kind: str) -> float | None:
        own = [angles for limb, angles in errors.items() if limb.endswith(kind)]
        return float(np.mean(own)) if own else None

    score = Score(
        leg_deg=mean_of("leg"),
        arm_deg=mean_of("arm"),
        trunk_deg=float(errors["trunk"].mean()),
        worst_deg=float(by_frame[worst_limb].max()),
        worst_limb=worst_limb,
        worst_frame=int(by_frame[worst_limb].argmax()) + 1,
        slide_cm_s=_in_cm(slide),
        hover_cm=_in_cm(hover),
        sink_cm=_in_cm(sink),
        collision_percent=collision_percent,
        glitch_percent=100 * float(reference.glitches.mean()),
        poor="; ".join(faults),
    )
    return score, by_frame


def _in_cm(metres: float | None) -> float | None:
    return None if metres is None else 100 * metres


def _segment_errors(humanoid: Humanoid, postures: Postures, targets: Targets) -> dict[str, Array]:
    """Return the errors (frames, segments) of each limb and of the trunk, in degrees."""
    actual = [
        directions_of(humanoid, humanoid.mechanism.place(postures[start : start + _BLOCK]))
        for start in range(0, len(postures), _BLOCK)
    ]
    angles = np.degrees(angle_between(np.concatenate(actual), targets.directions))
    row_of = humanoid.directions.index
    rows = {
        limb.name.replace("_", " "): [row_of(f"{limb.name}_upper"), row_of(f"{limb.name}_lower")]
        for limb in humanoid.limbs
    }
    rows["trunk"] = [row_of("trunk")]
    return {limb: angles[:, own] for limb, own in rows.items()}


def _limb_faults(errors: Mapping[str, Array], times: Array) -> Iterator[str]:
    """Describe each limb that is far off on average, or lost for a while."""
    for limb, angles in errors.items():
        if angles.mean() > _MAX_MEAN_ERROR:
            yield f"the {limb} is {angles.mean():.0f} degrees off on average"
            continue
        for run in runs(angles.max(axis=1) > _LOST_ERROR):
            if times[run.stop - 1] - times[run.start] > _MAX_LOST_TIME:
                frames = f"frames {run.start + 1} to {run.stop}"
                yield f"the {limb} is over {_LOST_ERROR:.0f} degrees off in {frames}"
                break


def _slide_and_hover(
    humanoid: Humanoid, postures: Postures, reference: Reference
) -> tuple[float, float]:
    """Return the mean speed (m/s) and height (m) of the sites that should bear weight."""
    heights = np.full((len(postures), len(SITES)), np.inf)
    steps = np.zeros_like(heights)
    for start in range(0, len(postures), _BLOCK):
        frames = slice(start, start + _BLOCK + 1)
        placed = humanoid.mechanism.place(postures[frames])
        _measure_sites(humanoid, placed, heights[frames], steps[frames][1:])

    # Whatever the contact detection says, one who is not falling rests on something.
    targets = reference.targets
    lowest = (heights == heights.min(axis=1, keepdims=True)) & ~reference.airborne[:, None]
    exists = np.isfinite(heights)
    grounded = exists & (targets.grounded | lowest & ~targets.grounded.any(axis=1, keepdims=True))
    still = exists & targets.still
    # A hand that had to leave the floor does not slide. It counts as hovering.
    still[:, FEET:] &= heights[:, FEET:] < _OFF_THE_FLOOR * humanoid.size
    # A dancer's foot may glide for a moment, but a person who is mostly without a foothold skates.
    unplanted = lowest & ~still.any(axis=1, keepdims=True)
    if 2 * unplanted.sum() > lowest.sum():
        still |= unplanted
    speeds = (steps[1:] / np.diff(reference.times)[:, None])[still[1:]]
    gaps = heights[grounded].clip(0.0)
    return float(speeds.sum() / max(len(speeds), 1)), float(gaps.sum() / max(len(gaps), 1))


def _measure_sites(humanoid: Humanoid, placed: Placed, heights: Array, steps: Array) -> None:
    """Fill in each site's height in each frame, and how far it slid to the next one."""
    frames = np.arange(len(heights))
    for index, site in humanoid.sites.items():
        heights[:, index], bodies, pivots = site.pivots(placed, frames)
        before, after = (frames[:-1], bodies[1:]), (frames[1:], bodies[1:])
        moved = placed.positions[after] - placed.positions[before]
        moved += rotated(placed.rotations[after] - placed.rotations[before], pivots[1:])
        steps[:, index] = length(moved[:, :2])
    # A foot may also pivot on any corner of its sole.
    corner_steps = length(np.diff(sole_corners(humanoid, placed)[..., :2], axis=0))
    np.minimum(steps[:, :FEET], corner_steps.min(axis=2), out=steps[:, :FEET])


def _hindrances(humanoid: Humanoid, postures: Postures) -> list[str]:
    """Describe the limits and the contacts that hold the robot back for much of the clip."""
    joints = postures.joints[:: max(1, len(postures) // _SAMPLED_FRAMES)]
    limits = humanoid.limits
    room = np.minimum(joints - limits.lower, limits.upper - joints) / limits.per_radian
    stopped = np.array(limits.joint_names)[(room < _AT_LIMIT).mean(axis=0) > _MUCH_OF_CLIP]
    causes = []
    if len(stopped):
        causes.append(f"the range of {listing(stopped.tolist(), 4)} ends")

    shapes = humanoid.shapes
    near = shapes.clearances + CLEARANCE * humanoid.size
    found = shapes.closer_than(near, joints)
    shares = np.bincount(found.pairs, minlength=len(near)) / len(joints)
    blocking = np.flatnonzero((shares > _MUCH_OF_CLIP) & ~shapes.are_neighbours)
    links = [" + ".join(shapes.pairs.links(pair)) for pair in blocking.tolist()]
    if links:
        causes.append(
            f"{listing(dict.fromkeys(links), 4)} are in each other's way. If they may touch, name "
            "an SRDF that disables them as `srdf` in the body map"
        )
    return causes or ["the person may be too fast for the robot, or it may lack a joint"]

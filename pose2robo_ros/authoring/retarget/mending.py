"""Mend the places where parts of the robot are still too close after the fit.

The fit keeps each frame clear on its own, so a limb can be on one side of another in one frame and
on the other side in the next. No small step cures that: the limb has to go around. So such a place
is fitted again, with collisions counted between the frames too, and with the limbs in question
led further and further out to the side until they pass.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from .anatomy import FEET
from .clearances import Clearances
from .humanoid import Humanoid
from .mechanism import BETWEEN, Postures, postures_between
from .optimize import PAST_FRAMES, Schedule, Window
from .shapes import CLEARANCE
from .signals import runs, widened, windows
from .targets import Targets
from .vectors import direction

_TOO_CLOSE = 0.8  # the share of its clearance that a pair lacks
_PASSING_THROUGH = 1.3 * CLEARANCE  # leg lengths: if it lacks this much, one part is in the other
_NUDGE: Schedule = ((0.3, 0.05), (1.0, 0.1), (1.5, 0.5), (1.5, 2.0))
_GO_AROUND: Schedule = ((0.0, 0.03), (0.003, 0.03), (0.03, 0.03), (0.1, 0.03))
# For each attempt: the frames that may change on either side; the pull to the side, which is added
# to each segment's unit vector; and the share of it that stays once the limb has gone around.
_ATTEMPTS = ((3, 0.0, 0.0), (7, 0.2, 0.0), (10, 0.5, 0.0), (14, 1.2, 0.5), (20, 3.0, 1.0))
_LETS_GO = 0.4  # a limb that is pulled harder than this is no longer planted
_OUTWARD = {"leg": np.array([0.0, 0.4, -0.3]), "arm": np.array([0.5, 0.85, -0.15])}  # on the left
_LONGEST_RUN = 400  # frames


def crowded_limbs(humanoid: Humanoid, joints: Array, known: Clearances | None = None) -> Array:
    """Flag (frames, limbs + 1) the limbs that go into something, in that frame or just after.

    The last column says whether any two parts are too close. `known` is what is known of the gaps
    in those frames.
    """
    shapes = humanoid.shapes
    if known is None:
        known = Clearances.unknown(shapes.pairs, len(joints))
    least = shapes.clearances - _TOO_CLOSE * np.abs(shapes.clearances)
    # The parts of one joint are made to come close, and their hulls are fuller than they are.
    least = np.where(shapes.are_neighbours, shapes.overlaps, least)
    spans = np.append(np.arange(len(joints)), len(joints) - 1)
    found = known[spans].between().closer_than(least, postures_between(joints[spans]))
    moves = humanoid.mechanism.moves
    # A body belongs to a limb if it shares with the limb's end an axis that its base lacks.
    of_limb = moves @ np.array([moves[limb.end] - moves[limb.base] for limb in humanoid.limbs]).T
    involved = of_limb[shapes.hulls.bodies[shapes.pairs.members[:, found.pairs]]].any(axis=0)
    lacking = shapes.clearances[found.pairs] - found.gaps
    # The parts of one joint have no way around each other.
    passing = (lacking > _PASSING_THROUGH * humanoid.size) & ~shapes.are_neighbours[found.pairs]
    involved &= passing[:, None]
    # An arm gives way to anything, and a leg only to the other leg.
    legs = involved[:, : len(humanoid.legs)]
    legs &= legs.all(axis=1, keepdims=True)
    crowded = np.zeros((len(joints), len(humanoid.limbs) + 1), dtype=bool)
    frames = found.frames // len(BETWEEN)
    np.logical_or.at(crowded[:, :-1], frames, involved)
    crowded[frames, -1] = True
    return crowded


def recheck(humanoid: Humanoid, joints: Array, changed: Array, crowded: Array) -> None:
    """Bring `crowded` up to date around the frames that have changed."""
    for run in _runs(widened(changed, 1)):
        found = crowded_limbs(humanoid, joints[run.start : run.stop + 1])
        crowded[run] = found[: run.stop - run.start]


def mend(
    humanoid: Humanoid, targets: Targets, postures: Postures, period: float, crowded: Array
) -> None:
    """Changes `postures` in place, and `crowded` to what is left."""
    for reach, pull, kept in _ATTEMPTS if len(postures) > 1 else ():
        if not crowded.any():
            return
        pulls = pull * _tapered(crowded[:, :-1], reach)
        for run in _runs(widened(crowded[:, -1], reach)):
            frames = slice(max(run.start - PAST_FRAMES, 0), run.stop + PAST_FRAMES)
            free = slice(run.start - frames.start, run.stop - frames.start)
            pulled = _pulled_aside(humanoid, targets[frames], pulls[frames])
            window = Window(humanoid, pulled, period, free, between=True)
            mended = postures[frames]
            if pulls[frames].any():
                mended = window.improve(mended, _GO_AROUND)
                window.follow(_pulled_aside(humanoid, targets[frames], kept * pulls[frames]))
            mended = window.improve(mended, _NUDGE)
            postures.position[frames] = mended.position
            postures.rotation[frames] = mended.rotation
            postures.joints[frames] = mended.joints
            nearest = np.minimum(
                len(BETWEEN) * np.arange(len(mended)), len(window.clearances.joints) - 1
            )
            left = crowded_limbs(humanoid, mended.joints, window.clearances[nearest])
            # The last frame's span lies outside, so what was known of it stands.
            known = len(left) - (frames.stop <= len(postures))
            crowded[frames][:known] = left[:known]


def _runs(flags: Array) -> list[slice]:
    return [
        slice(start, min(start + _LONGEST_RUN, run.stop))
        for run in runs(flags)
        for start in range(run.start, run.stop, _LONGEST_RUN)
    ]


def _tapered(flags: Array, reach: int) -> Array:
    """For each column: 1 where it is set, falling smoothly to 0 at `reach` rows away."""
    taper = np.cos(np.pi / 2 * np.arange(-reach, reach + 1) / reach) ** 2
    return np.asarray((windows(flags, reach) * taper).max(axis=-1))


def _pulled_aside(humanoid: Humanoid, targets: Targets, pulls: Array) -> Targets:
    """pulls: (frames, limbs)."""
    directions = np.array(targets.directions)
    weights = np.array(targets.weights)
    for limb, pull in zip(humanoid.limbs, pulls.T, strict=True):
        side, kind = limb.name.split("_")
        outward = _OUTWARD[kind] * (1.0, 1.0 if side == "left" else -1.0, 1.0)
        outward = (targets.pelvis if kind == "leg" else targets.chest) @ outward
        for row, name in enumerate(humanoid.directions):
            if name in (f"{limb.name}_upper", f"{limb.name}_lower"):
                directions[:, row] = direction(directions[:, row] + pull[:, None] * outward)
            elif name.startswith((limb.name, f"{side}_{'foot' if kind == 'leg' else 'hand'}")):
                weights[:, row] /= 1 + pull
    targets = replace(targets, directions=directions, weights=weights)
    if not humanoid.legs:
        return targets
    # A limb that is pulled aside lets go of the floor.
    holds = np.ones_like(targets.still)
    for limb, pull in zip(humanoid.limbs, pulls.T, strict=True):
        holds[:, limb.sites] = (pull < _LETS_GO)[:, None]
    return replace(targets, still=targets.still & holds, steady=targets.steady * holds[:, :FEET])

"""Mend the places where parts of the robot are still too close after the fit.

The fit keeps each frame clear on its own, so a limb can be on one side of another in one frame and
on the other side in the next. No small step cures that: the limb has to go around. So such a place
is fitted again, with collisions counted between the frames too. If that fails, the limb is put on
a planned detour, and at last it is pulled further and further out to the side until it passes.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from ...model.arrays import Array
from ...model.signals import windows
from ...trajectory.curve.masks import runs, widened
from .anatomy import FEET
from .clearances import Clearances
from .detour import with_detour
from .humanoid import Humanoid
from .mechanism import BETWEEN, Postures, postures_between
from .optimize import PAST_FRAMES, Schedule, Window
from .shapes import CLEARANCE
from .targets import Targets
from .vectors import direction

_TOO_CLOSE = 0.8  # a pair is too close if it lacks this fraction of its clearance
_PASSING_THROUGH = 1.3 * CLEARANCE  # leg lengths: if it lacks this much, one part is in the other
_NUDGE: Schedule = ((0.3, 0.05), (1.0, 0.1), (1.5, 0.5), (1.5, 2.0))
_GO_AROUND: Schedule = ((0.0, 0.03), (0.003, 0.03), (0.03, 0.03), (0.1, 0.03), *_NUDGE)
_SETTLE: Schedule = ((1.0, 0.3), (1.0, 0.1), (1.5, 0.5), (1.5, 2.0))
# For each attempt: the frames that may change on either side, and the pull to the side, which is
# added to each segment's unit vector. None stands for a planned detour.
_ATTEMPTS = ((3, 0.0), (6, None), (8, None), (10, 0.5), (14, 1.2), (20, 3.0))
_STAYS_ASIDE = (1, 4)  # frames on either side of a collision, in each try to bring a limb back
_LETS_GO = 0.4  # a limb that is pulled harder than this is no longer planted
_OUTWARD = {"leg": np.array([0.0, 0.4, -0.3]), "arm": np.array([0.5, 0.85, -0.15])}  # on the left
_MAX_RUN = 400  # frames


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
    of_limb = np.transpose([humanoid.bodies_of_limb(limb) for limb in humanoid.limbs])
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
    """Fit the `crowded` places again. Changes `postures`, and `crowded` to what is left."""
    # A limb that has gone into a part comes out elsewhere, and the detour must span both places.
    ever_crowded = np.array(crowded)
    for reach, pull in _ATTEMPTS if len(postures) > 1 else ():
        if not crowded.any():
            return
        ever_crowded |= crowded
        shares = _tapered(ever_crowded[:, :-1], reach)
        for run in _runs(widened(ever_crowded[:, -1], reach)):
            if not crowded[run].any():
                continue
            frames = slice(max(run.start - PAST_FRAMES, 0), run.stop + PAST_FRAMES)
            free = slice(run.start - frames.start, run.stop - frames.start)
            own, start = targets[frames], postures[frames]
            aside, schedule = own, _NUDGE
            blocked = crowded[run, :-1].any(axis=0)
            if pull is None:
                for limb in compress(humanoid.limbs, blocked):
                    aside, start = with_detour(humanoid, limb, aside, start, free)
                    schedule = _SETTLE
            elif pull and blocked.any():
                pulls = pull * blocked * shares[frames]
                aside, schedule = _pulled_aside(humanoid, own, pulls), _GO_AROUND
            window = Window(humanoid, aside, period, free, between=True)
            mended, left = _improved(humanoid, window, start, schedule)
            if aside is not own and not left.any():
                mended = _brought_back(humanoid, window, mended, own, aside)
            postures.position[frames] = mended.position
            postures.rotation[frames] = mended.rotation
            postures.joints[frames] = mended.joints
            # The last frame's span lies outside, so what was known of it stands.
            known = len(left) - (frames.stop <= len(postures))
            crowded[frames][:known] = left[:known]


def _brought_back(
    humanoid: Humanoid, window: Window, clear: Postures, own: Targets, aside: Targets
) -> Postures:
    """Let a limb that has gone around return to its `own` targets, as far as the body lets it.

    Where it would collide again it keeps the targets `aside`, in ever more frames around there.
    """
    window.follow(own)
    settled, left = _improved(humanoid, window, clear, _SETTLE)
    blocked = left[:, -1]
    for reach in _STAYS_ASIDE:
        if not left.any():
            break
        blocked = blocked | left[:, -1]
        window.follow(own.replaced(widened(blocked, reach), aside))
        settled, left = _improved(humanoid, window, clear, _SETTLE)
    return clear if left.any() else settled


def _improved(
    humanoid: Humanoid, window: Window, postures: Postures, schedule: Schedule
) -> tuple[Postures, Array]:
    """Return the improved postures, and their `crowded_limbs`."""
    postures = window.improve(postures, schedule)
    nearest = np.minimum(len(BETWEEN) * np.arange(len(postures)), len(window.clearances.joints) - 1)
    return postures, crowded_limbs(humanoid, postures.joints, window.clearances[nearest])


def _runs(flags: Array) -> list[slice]:
    return [
        slice(start, min(start + _MAX_RUN, run.stop))
        for run in runs(flags)
        for start in range(run.start, run.stop, _MAX_RUN)
    ]


def _tapered(flags: Array, reach: int) -> Array:
    """Return 1 where a flag is set, falling smoothly to 0 at `reach` rows away."""
    taper = np.cos(np.pi / 2 * np.arange(-reach, reach + 1) / reach) ** 2
    return np.asarray((windows(flags, reach) * taper).max(axis=-1))


def _pulled_aside(humanoid: Humanoid, targets: Targets, pulls: Array) -> Targets:
    """Return the targets with the limbs pulled outward by `pulls` (frames, limbs)."""
    directions = np.array(targets.directions)
    weights = np.array(targets.weights)
    for limb, pull in zip(humanoid.limbs, pulls.T, strict=True):
        side, kind = limb.name.split("_")
        outward = _OUTWARD[kind] * (1.0, 1.0 if side == "left" else -1.0, 1.0)
        outward = (targets.pelvis if kind == "leg" else targets.chest) @ outward
        for row in humanoid.directions_of_limb(limb):
            if humanoid.directions[row].endswith(("upper", "lower")):
                directions[:, row] = direction(directions[:, row] + pull[:, None] * outward)
            else:
                weights[:, row] /= 1 + pull
    targets = replace(targets, directions=directions, weights=weights)
    if not humanoid.legs:
        return targets
    # A limb that is pulled aside lets go of the floor.
    holds = np.ones_like(targets.still)
    for limb, pull in zip(humanoid.limbs, pulls.T, strict=True):
        holds[:, limb.sites] = (pull < _LETS_GO)[:, None]
    return replace(targets, still=targets.still & holds, steady=targets.steady * holds[:, :FEET])

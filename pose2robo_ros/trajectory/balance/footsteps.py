"""Plan the feet: flat and still while they stand, one in the air at a time, clear of the floor."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rotvec, nearest_rotation, rotvec_to_matrix
from ...model.robot.dynamics import GRAVITY
from ...model.robot.kinematics import LinkPoses
from ..curve.masks import runs
from .body import Leg, LeggedBody
from .grounding import levelling
from .signals import RATE, minimum_jerk, smoothed

# Lengths are parts of the body's height. Times are parts of sqrt(height / g), in which it tips.
_STANCE_HEIGHT = 0.012
_STANCE_SPEED = 0.15  # a second
_SHORTEST_STEP = 0.03  # a foot that goes less far, and stays low, has not stepped
_SHORTEST_STANCE = 0.8  # a briefer tap is part of the swing
_WANTED_SWING = 1.2  # a quicker one is drawn out
_SHORTEST_SWING = 0.5
_WEIGHT_SHIFT = 0.7  # all feet are down for this long between two steps
_SWING_RAMP = 1.3  # in which a foot goes over from its foothold to the clip's path
_CLEARANCE = 0.03
_SPEED_SECONDS = 0.03  # over which a foot's speed is averaged
_MAX_LEGS_STEPPING_SINGLY = 4  # a robot with more may lift several at once


@dataclass(frozen=True, eq=False)
class FootPath:
    """Where one foot is to be in each sample.

    Attributes:
        rotations: (samples, 3, 3).
        positions: (samples, 3), of the middle of its sole.
        stance: (samples,), True while it stands.
        freedom: (samples,), from 0 in stance to 1 in mid-swing.
        firmness: (samples,), from 0 in the air to 1 once it can take the robot's weight.
    """

    rotations: Array
    positions: Array
    stance: Array
    freedom: Array
    firmness: Array


def find_stance(body: LeggedBody, links: LinkPoses) -> Array:
    """Return (samples, legs): True where the clip has a foot low and still."""
    soles = [body.sole_points(links, leg) for leg in body.legs]
    heights = np.column_stack([body.lowest(links, leg.foot) for leg in body.legs])
    heights -= heights.min(axis=1, keepdims=True)
    stance = heights < _STANCE_HEIGHT * body.height
    for column, sole in enumerate(soles):
        steps = smoothed(np.diff(sole, axis=0, prepend=sole[:1]), _SPEED_SECONDS)
        # A foot that rolls over its heel or its toe still stands.
        speed = np.linalg.norm(steps, axis=-1).min(axis=1) * RATE
        own = stance[:, column]
        own &= speed < _STANCE_SPEED * body.height
        for run in runs(own):
            if (
                run.start
                and run.stop < len(own)
                and _length(run) < _samples(body, _SHORTEST_STANCE)
            ):
                own[run] = False
        for run in runs(~own):
            path = sole[max(run.start - 1, 0) : run.stop + 1].mean(axis=1)
            if np.ptp(path, axis=0).max() < _SHORTEST_STEP * body.height:
                own[run] = True
    return stance


def one_step_at_a_time(body: LeggedBody, stance: Array, pace: Array) -> tuple[Array, list[int]]:
    """Shorten the swings until the weight has time to shift between them.

    Returns the new stance, and the sample of each swing that had no time left.

    Args:
        pace: (samples,), the factor by which the clip has been slowed.
    """
    if len(body.legs) > _MAX_LEGS_STEPPING_SINGLY:
        return stance, []
    swings = [[run.start, run.stop, leg] for leg, own in enumerate(stance.T) for run in runs(~own)]
    for swing in swings:
        lacking = max(round((_samples(body, _WANTED_SWING) - swing[1] + swing[0]) / 2), 0)
        swing[0] = max(swing[0] - lacking, 0)
        swing[1] = min(swing[1] + lacking, len(stance))
    swings.sort(key=lambda swing: swing[0] + swing[1])
    for earlier, later in pairwise(swings):
        gap = round(_samples(body, _WEIGHT_SHIFT) * np.sqrt(pace[min(later[0], len(pace) - 1)]))
        if earlier[2] != later[2] and later[0] - earlier[1] < gap:
            earlier[1] = (earlier[1] + later[0] - gap) // 2
            later[0] = earlier[1] + gap
    result = np.ones_like(stance)
    lost = []
    for start, stop, leg in swings:
        if stop - start >= _samples(body, _SHORTEST_SWING):
            result[start:stop, leg] = False
        else:
            lost.append(min(max(start, 0), len(stance) - 1))
    return result, lost


def plan_foot(
    body: LeggedBody, leg: Leg, links: LinkPoses, stance: Array, shift: Array
) -> FootPath:
    """Plant a foot in each stance, and join its footholds by the clip's own swings.

    Args:
        stance: (samples,).
        shift: (samples, 3), by which a shorter stride moves the clip's path.
    """
    middle = leg.sole.mean(axis=0)
    authored_rotations = links.rotations[:, body.robot.link_index(leg.foot)]
    authored = body.sole_points(links, leg).mean(axis=1) + shift
    authored_heights = np.maximum(body.lowest(links, leg.foot), 0.0)
    rotations = np.array(authored_rotations)
    positions = np.array(authored)
    firmness = np.zeros(len(stance))
    for run in runs(stance):
        positions[run] = np.median(authored[run], axis=0)
        if leg.normal is not None:
            usual = nearest_rotation(authored_rotations[run].mean(axis=0))
            rotations[run] = levelling((usual @ leg.normal)[None])[0] @ usual
        firmness[run] = minimum_jerk(_from_ends(run, len(stance)) / _samples(body, _WEIGHT_SHIFT))

    freedom = np.zeros(len(stance))
    heights = np.zeros(len(stance))
    for run in runs(~stance):
        before = max(run.start - 1, 0)
        after = min(run.stop, len(stance) - 1)
        progress = minimum_jerk((np.arange(run.start, run.stop) - before) / max(after - before, 1))
        ramp = min(_samples(body, _SWING_RAMP), (after - before) / 2)
        from_ends = np.minimum(_from_ends(run, len(stance)) / ramp, 1.0)
        freedom[run] = minimum_jerk(from_ends)

        straight = _between(positions[before], positions[after], progress)
        detour = authored[run] - _between(authored[before], authored[after], progress)
        positions[run] = straight + freedom[run, None] * detour
        rotvec = matrix_to_rotvec(rotations[after] @ rotations[before].T)
        level = rotvec_to_matrix(progress[:, None] * rotvec) @ rotations[before]
        tilt = matrix_to_rotvec(authored_rotations[run] @ level.swapaxes(1, 2))
        rotations[run] = rotvec_to_matrix(freedom[run, None] * tilt) @ level

        rise = np.sin(np.pi / 2 * from_ends) ** 2
        wanted = (authored_heights[run] ** 4 + (_CLEARANCE * body.height) ** 4) ** 0.25
        heights[run] = rise * wanted

    if leg.normal is None:
        depth = authored[:, 2] - body.lowest(links, leg.foot)
    else:
        depth = -((leg.sole - middle) @ rotations[:, 2].T).min(axis=0)
    positions[:, 2] = heights + depth
    return FootPath(rotations, positions, stance, freedom, firmness)


def _samples(body: LeggedBody, tipping_times: float) -> float:
    return float(tipping_times * np.sqrt(body.height / GRAVITY) * RATE)


def _length(run: slice) -> int:
    return int(run.stop - run.start)


def _from_ends(run: slice, count: int) -> Array:
    """Count the samples to the nearer end of a run. The clip's own ends do not count."""
    samples = np.arange(run.start, run.stop)
    since = samples - run.start + 1.0 if run.start else np.full(len(samples), np.inf)
    until = run.stop - samples if run.stop < count else np.full(len(samples), np.inf)
    return np.asarray(np.minimum(since, until))


def _between(start: Array, end: Array, fractions: Array) -> Array:
    return np.asarray(start + fractions[:, None] * (end - start))

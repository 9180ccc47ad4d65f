"""Unwrap angles into motion that is continuous and inside the joint limits.

A "turn" is 2 pi. Frames are on the last axis. The steps work in place, as they run on every frame.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array

TURN = 2 * np.pi
JUMP = 0.5  # rad in one frame: a cut or a stepped key, across which continuity proves nothing
SLACK = 1e-4  # rad beyond a limit that still counts as inside


def nearest_turn(angles: Array, near: ArrayLike, periodic: ArrayLike = True) -> Array:
    """Shift angles by whole turns to within half a turn of `near`.

    Where `periodic` is false they stay as they are. The arguments broadcast.
    """
    turns = np.rint((near - angles) / TURN)
    return np.asarray(angles + TURN * turns * periodic)


def wrapped(angles: Array) -> Array:
    """Wrap angles to between -pi and pi."""
    turns = np.rint(angles * (1 / TURN))
    turns *= -TURN
    turns += angles
    return np.asarray(turns)


def unwrapped(angles: Array, before: Array) -> Array:
    """Unwrap angles (joints, frames), continuing from the angles `before` (joints,)."""
    if angles.shape[1] == 1:
        return np.asarray(before[:, None] + wrapped(angles - before[:, None]))
    turns: Array = np.concatenate([before[:, None], angles[:, :-1]], axis=1)
    turns -= angles
    turns *= 1 / TURN
    np.rint(turns, out=turns).cumsum(axis=1, out=turns)
    turns *= TURN
    turns += angles
    return turns


def follow_turns(angles: Array, lower: Array, upper: Array, before: Array, first: bool) -> Array:
    """Unwrap the angles (joints, frames) of independent hinges, inside their limits.

    `before` is the previous frame; if these frames are the `first`, it is only a preference.
    """
    result = unwrapped(angles, before)
    beyond = np.maximum(lower[:, None] - result, result - upper[:, None]).max(axis=1)
    for joint in (beyond > SLACK).nonzero()[0]:
        row = slice(joint, joint + 1)
        result[row] = settle(result[None, row], lower[row], upper[row], before[row], first)
    return result


def settle(tracks: Array, lower: Array, upper: Array, before: Array, first: bool) -> Array:
    """Choose among continuous tracks (choices, joints, frames) that all give the same poses.

    The first track continues `before`. A choice and its turns are kept throughout if that stays
    inside the limits; if not, they are chosen afresh after each jump. Returns (joints, frames).
    """
    free_start = first or np.abs(tracks[0, :, 0] - before).sum() > JUMP
    if free_start:
        best, best_shift, excess = _best(tracks, lower, upper, before)
        if excess == 0:
            return np.asarray(tracks[best] + best_shift)
    cuts = (np.abs(np.diff(tracks[0])).sum(axis=0) > JUMP).nonzero()[0] + 1
    result = np.empty(tracks.shape[1:])
    choice = 0
    shift = np.zeros((len(before), 1))
    for start, end in zip([0, *cuts], [*cuts, tracks.shape[2]], strict=True):
        part = tracks[..., start:end]
        may_choose = start > 0 or free_start
        if start == 0 and first:
            choice, shift, _ = _best(part, lower, upper, before)
        elif may_choose and _excess(part[choice] + shift, lower, upper).any():
            previous = result[:, start - 1] if start else before
            best, best_shift, _ = _best(part, lower, upper, previous)
            # A change must help where the jump lands, and not only later.
            landings = np.array([part[choice, :, :1] + shift, part[best, :, :1] + best_shift])
            excess_if_kept, excess_if_changed = _excess(landings, lower, upper).sum(axis=1)
            if excess_if_changed == 0 or excess_if_changed < excess_if_kept:
                choice = best
                shift = best_shift
        result[:, start:end] = part[choice] + shift
    return result


def _excess(angles: Array, lower: Array, upper: Array) -> Array:
    """Sum over the frames how far angles (..., joints, frames) are outside the limits."""
    beyond = np.maximum(lower[:, None] - angles, angles - upper[:, None])
    return np.asarray(np.maximum(beyond - SLACK, 0.0).sum(axis=-1))


def _best(tracks: Array, lower: Array, upper: Array, near: Array) -> tuple[int, Array, float]:
    """Choose the track and the shift (joints, 1) that exceed the limits least.

    Of equals, the one that starts nearest to `near` wins. Also returns the excess.
    """
    nearest = np.rint((near - tracks[..., 0]) / TURN)
    fewest = np.ceil((lower - SLACK - tracks.min(axis=2)) / TURN)
    most = np.floor((upper + SLACK - tracks.max(axis=2)) / TURN)
    turns = np.clip(nearest, fewest, np.maximum(fewest, most))
    excess = np.zeros(nearest.shape)
    fits = fewest <= most
    if not fits.all(axis=1).any():  # no track fits, so find how little each can stick out
        for track, joint in np.argwhere(~fits):
            options = np.unique([most[track, joint], fewest[track, joint], nearest[track, joint]])
            options = options[np.abs(options - nearest[track, joint]).argsort()]
            shifted = tracks[track, joint] + TURN * options[:, None, None]
            costs = _excess(shifted, lower[joint, None], upper[joint, None])[:, 0]
            turns[track, joint] = options[costs.argmin()]
            excess[track, joint] = costs.min()
    else:
        excess[~fits] = np.inf
    total = excess.sum(axis=1)
    distance = np.abs(tracks[..., 0] + TURN * turns - near).sum(axis=1)
    best = int(np.lexsort((distance, total))[0])
    return best, TURN * turns[best, :, None], float(total[best])

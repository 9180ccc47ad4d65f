"""Three hinges reach each rotation in two ways, and at gimbal lock in endless ways: choose one.

Frames are on the last axis.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .turns import SLACK, TURN, settle, unwrapped, wrapped


def follow_branches(
    solutions: Array, lower: Array, upper: Array, history: Array, first: bool
) -> Array:
    """One continuous solution (3, frames) out of `Gimbals.angles`, inside the limits if it can be.

    history: (3, 2), the two frames before; if these frames are the `first`, only a preference.
    """
    both, lock = solutions[:6].reshape(2, 3, -1), solutions[6]
    free = lock == 0
    known = both if free.all() else both[..., free]
    before = history[:, 1]
    if known.shape[2]:
        pair = _continuous_pair(known, lower, upper, history, first)
        tracks = np.array([unwrapped(track, before) for track in pair])
        known = settle(tracks, lower, upper, before, first)
        if free.all():
            return known
    else:
        known = known[0]
    return _through_lock(both[0], lock, known, lower, upper, before, first)


def _distance(a: Array, b: Array) -> Array:
    return np.asarray(np.abs(wrapped(a - b)).sum(axis=-2))


def _continuous_pair(both: Array, lower: Array, upper: Array, history: Array, first: bool) -> Array:
    """The two solutions sorted into two tracks, of which the first continues the history."""
    previous = np.concatenate([history[:, 1:], both[0, :, :-1]], axis=1)
    stay, cross = _distance(both, previous)
    tracks = np.where(np.logical_xor.accumulate(cross < stay), both[::-1], both)
    close = np.maximum(stay, cross) < 5 * np.minimum(stay, cross)
    close[0] &= not first
    if not close.any():
        return tracks
    forks = np.convolve(close, np.ones(5))[2:-2] > 0
    return np.where(_smoothest(tracks, forks, lower, upper, history, first), tracks[::-1], tracks)


def _smoothest(
    tracks: Array, forks: Array, lower: Array, upper: Array, history: Array, first: bool
) -> Array:
    """For each frame, whether to be on the second track, changing only at the `forks`.

    There the solutions pass so close that only acceleration and limits tell which goes on where.
    This is Viterbi's algorithm; a state is the tracks of two frames in a row.
    """
    bounded = upper - lower < TURN
    low, high = np.where(bounded, lower, -np.pi)[:, None], np.where(bounded, upper, np.pi)[:, None]
    outside = np.maximum(np.abs(wrapped(tracks - (low + high) / 2)) - (high - low) / 2 - SLACK, 0)
    penalties = outside.sum(axis=1).cumsum(axis=1)
    deciding = forks | np.concatenate([[True], forks[:-1]])
    deciding[-1] = True
    frames = deciding.nonzero()[0]
    padded = np.concatenate([np.array([history, history]), tracks], axis=2)
    earlier = wrapped(padded[None, :, :, frames + 1] - padded[:, None, :, frames])
    later = wrapped(padded[None, :, :, frames + 2] - padded[:, None, :, frames + 1])
    costs = np.abs(later[None] - earlier[:, :, None]).sum(axis=3)  # (t - 2, t - 1, t, frames)
    if first:
        opening = frames < 2
        costs[..., opening] = np.abs(later[..., opening]).sum(axis=2) * (0.01 + frames[opening])
    costs += np.diff(penalties[:, frames], prepend=0.0)
    fixed = ~forks[frames] & ~(first & (frames == 0))
    costs[:, 0, 1, fixed] = costs[:, 1, 0, fixed] = np.inf
    totals, choices = [0.0, np.inf, np.inf, np.inf], []
    for cost in costs.reshape(8, -1).T.tolist():
        options = [(totals[s // 2] + cost[s], totals[2 + s // 2] + cost[4 + s]) for s in range(4)]
        totals = [min(option) for option in options]
        choices.append([option[1] < option[0] for option in options])
    state, path = totals.index(min(totals)), []
    for choice in reversed(choices):
        path.append(state % 2)
        state = 2 * choice[state] + state // 2
    return np.asarray(np.array(path[::-1], dtype=bool)[deciding.cumsum() - 1])


def _through_lock(
    solution: Array,
    lock: Array,
    known: Array,
    lower: Array,
    upper: Array,
    before: Array,
    first: bool,
) -> Array:
    """Fill the locked frames: the first angle glides from entry to exit, the last makes up."""
    result = np.empty(solution.shape)
    result[:, lock == 0] = known
    edges = np.diff(lock != 0, prepend=False, append=False).nonzero()[0]
    count = len(lock)
    for start, end in edges.reshape(-1, 2):
        entry = (
            result[:, start - 1] if start else result[:, end] if first and end < count else before
        )
        leave = result[0, end] if end < count else entry[0]
        outer = np.linspace(entry[0], leave, end - start + 2)[1:-1]
        if end == start + 1 and 2 <= start < count - 2 and not lock[[start - 2, end + 1]].any():
            outer += (entry[0] + leave - result[0, start - 2] - result[0, end + 1]) / 6  # a cubic
        part, side = solution[:, start:end].copy(), lock[start:end]
        part[2] -= side * (outer - part[0])
        part[0] = outer
        part = unwrapped(part, entry)
        spill = side * (part[2] - np.clip(part[2], lower[2], upper[2]))
        spill = np.clip(spill, np.minimum(lower[0] - outer, 0), np.maximum(upper[0] - outer, 0))
        part[0] += spill
        part[2] -= side * spill
        result[:, start:end] = part
    return result

"""Choose one continuous solution among the Euler angles of three hinges.

Three hinges reach each rotation in two ways, and at gimbal lock in infinitely many. A track is one
of the two solutions, followed over time. Frames are on the last axis.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .turns import SLACK, TURN, settle, unwrapped, wrapped

# A frame is ambiguous unless one solution is this many times nearer to the previous frame.
_AMBIGUOUS = 5
_FORK_WIDTH = 5  # frames around an ambiguous one in which the track may change
_START_PREFERENCE = 0.01  # weight of the distance from the preferred pose, in the first frame


def follow_branches(
    solutions: Array, lower: Array, upper: Array, history: Array, first: bool
) -> Array:
    """Choose a continuous solution (3, frames), inside the limits if possible.

    Args:
        solutions: (7, frames), one group's part of `Gimbals.angles`.
        lower, upper: (3,), the position limits in rad.
        history: (3, 2), the angles in the two frames before these.
        first: These frames begin the clip, so `history` is only a preference.
    """
    both = solutions[:6].reshape(2, 3, -1)
    lock = solutions[6]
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
    """Sort the two solutions into two tracks, of which the first continues the history."""
    previous = np.concatenate([history[:, 1:], both[0, :, :-1]], axis=1)
    stay, cross = _distance(both, previous)
    # Each time that the other solution is the nearer, the two change places from there on.
    tracks = np.where(np.logical_xor.accumulate(cross < stay), both[::-1], both)
    close = np.maximum(stay, cross) < _AMBIGUOUS * np.minimum(stay, cross)
    close[0] &= not first
    if not close.any():
        return tracks
    forks = np.convolve(close, np.ones(_FORK_WIDTH))[_FORK_WIDTH // 2 : -(_FORK_WIDTH // 2)] > 0
    return np.where(_smoothest(tracks, forks, lower, upper, history, first), tracks[::-1], tracks)


def _smoothest(
    tracks: Array, forks: Array, lower: Array, upper: Array, history: Array, first: bool
) -> Array:
    """Decide for each frame whether to use the second track, changing only at the `forks`.

    There the solutions pass so close that only acceleration and limits tell which goes on where.
    This is Viterbi's algorithm; a state is the tracks of two frames in a row.
    """
    # Only a fork, the frame after one, and both ends need a decision.
    deciding = forks | np.concatenate([[True], forks[:-1]])
    deciding[-1] = True
    frames = deciding.nonzero()[0]
    costs = _acceleration_costs(tracks, frames, history, first)
    penalties = _beyond_limits(tracks, lower, upper).sum(axis=1).cumsum(axis=1)
    costs += np.diff(penalties[:, frames], prepend=0.0)
    may_change = forks[frames] | (first & (frames == 0))
    costs[:, 0, 1, ~may_change] = np.inf
    costs[:, 1, 0, ~may_change] = np.inf
    return np.asarray(_cheapest_tracks(costs)[deciding.cumsum() - 1])


def _beyond_limits(tracks: Array, lower: Array, upper: Array) -> Array:
    """Measure how far each angle is outside its limits, allowing any whole turns."""
    bounded = upper - lower < TURN
    low = np.where(bounded, lower, -np.pi)[:, None]
    high = np.where(bounded, upper, np.pi)[:, None]
    from_middle = np.abs(wrapped(tracks - (low + high) / 2))
    return np.asarray(np.maximum(from_middle - (high - low) / 2 - SLACK, 0))


def _acceleration_costs(tracks: Array, frames: Array, history: Array, first: bool) -> Array:
    """Compute the accelerations (2, 2, 2, frames) for each choice of track at t - 2, t - 1, t."""
    padded = np.concatenate([np.array([history, history]), tracks], axis=2)
    earlier = wrapped(padded[None, :, :, frames + 1] - padded[:, None, :, frames])
    later = wrapped(padded[None, :, :, frames + 2] - padded[:, None, :, frames + 1])
    costs = np.abs(later[None] - earlier[:, :, None]).sum(axis=3)
    if first:  # a clip's first two frames have no step before them, so the step itself counts
        opening = frames < 2
        weights = _START_PREFERENCE + frames[opening]
        costs[..., opening] = np.abs(later[..., opening]).sum(axis=2) * weights
    return np.asarray(costs)


def _cheapest_tracks(costs: Array) -> Array:
    """Run Viterbi's algorithm, and mark the frames that are on the second track.

    A state is 2 * previous track + present track.
    """
    totals = [0.0, np.inf, np.inf, np.inf]
    came_from_second = []
    for cost in costs.reshape(8, -1).T.tolist():
        via_first = [totals[state // 2] + cost[state] for state in range(4)]
        via_second = [totals[2 + state // 2] + cost[4 + state] for state in range(4)]
        totals = list(map(min, via_first, via_second))
        came_from_second.append([b < a for a, b in zip(via_first, via_second, strict=True)])
    state = totals.index(min(totals))
    backwards = []
    for choices in reversed(came_from_second):
        backwards.append(state % 2)
        state = 2 * choices[state] + state // 2
    return np.array(backwards[::-1], dtype=bool)


def _through_lock(
    solution: Array,
    lock: Array,
    known: Array,
    lower: Array,
    upper: Array,
    before: Array,
    first: bool,
) -> Array:
    """Fill in the frames at gimbal lock.

    The first angle is interpolated from entry to exit, and the last one gives the remainder.
    """
    result = np.empty(solution.shape)
    result[:, lock == 0] = known
    edges = np.diff(lock != 0, prepend=False, append=False).nonzero()[0]
    count = len(lock)
    for start, end in edges.reshape(-1, 2):
        if start > 0:
            entry = result[:, start - 1]
        elif first and end < count:  # a clip that begins locked starts as it will leave
            entry = result[:, end]
        else:
            entry = before
        leave = result[0, end] if end < count else entry[0]
        outer = np.linspace(entry[0], leave, end - start + 2)[1:-1]
        is_one_frame = end == start + 1 and 2 <= start < count - 2
        if is_one_frame and not lock[[start - 2, end + 1]].any():
            # The cubic through two frames on each side, in place of the line through one.
            outer += (entry[0] + leave - result[0, start - 2] - result[0, end + 1]) / 6
        part = solution[:, start:end].copy()
        side = lock[start:end]
        part[2] -= side * (outer - part[0])
        part[0] = outer
        part = unwrapped(part, entry)
        # Shift the last hinge's excess over its limits to the first hinge, as far as that has room.
        spill = side * (part[2] - np.clip(part[2], lower[2], upper[2]))
        spill = np.clip(spill, np.minimum(lower[0] - outer, 0), np.maximum(upper[0] - outer, 0))
        part[0] += spill
        part[2] -= side * spill
        result[:, start:end] = part
    return result

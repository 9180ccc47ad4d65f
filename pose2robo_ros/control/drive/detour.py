"""Find one or two poses through which a move gets round an obstacle in joint space.

This is a probabilistic roadmap that is kept near the straight line, because the room may hold
unknown things. Poses are drawn around the line, ever further out, until one can be reached
in a straight line from both ends, or two can from one end each and from one another.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from ...model.arrays import Array

RADII = (0.15, 0.3, 0.5, 0.8, 1.2)  # rad: how far from the line each joint may go, round by round
_DRAWS = 60  # in each round
_MAX_PAIRS = 100  # that are tried in each round
_SHARES = (0.5, 0.25, 0.75, 0.125, 0.375, 0.625, 0.875)  # of a line: where it is looked at first


def detour(
    start: Array,
    goal: Array,
    spread: Array,
    confine: Callable[[Array], Array],
    is_clear: Callable[[Array, Array], bool],
    look_clear: Callable[[Array], Array],
) -> list[Array]:
    """Find a way round that strays little, as the poses between `start` and `goal`; or none.

    The draws are seeded, so that the same move always takes the same way.

    Args:
        spread: (joints,), how far each joint may leave the line for one radian; 0 keeps it on it.
        confine: Brings poses inside the position limits.
        is_clear: Tests one straight line.
        look_clear: Quickly marks the clear ones among many poses (n, joints), to sort out most
            lines.
    """
    random = np.random.default_rng(0)
    from_start: list[Array] = []
    to_goal: list[Array] = []

    def length(*poses: Array) -> float:
        return float(np.linalg.norm(np.diff([start, *poses, goal], axis=0), axis=1).sum())

    def promising(first: Array, last: Array) -> Array:
        """Mark the lines between these poses (n, joints) that look clear at a few places."""
        first, last = np.broadcast_arrays(first, last)
        marks = np.ones(len(first), bool)
        for share in _SHARES:
            if marks.any():
                marks[marks] = look_clear((first + share * (last - first))[marks])
        return marks

    for radius in RADII:
        on_line = start + random.uniform(0.0, 1.0, (_DRAWS, 1)) * (goal - start)
        drawn = confine(on_line + radius * spread * random.uniform(-1.0, 1.0, on_line.shape))
        drawn = drawn[look_clear(drawn)]
        is_reached = promising(start, drawn)
        reaches_goal = promising(drawn, goal)
        for pose in sorted(drawn[is_reached & reaches_goal], key=length):
            if is_clear(start, pose) and is_clear(pose, goal):
                return [pose]
        from_start.extend(drawn[is_reached & ~reaches_goal])
        to_goal.extend(drawn[reaches_goal & ~is_reached])
        shortest = sorted(product(from_start, to_goal), key=lambda pair: length(*pair))
        pairs: Array = np.array(shortest[:_MAX_PAIRS]).reshape(-1, 2, len(start))
        for first, second in pairs[promising(pairs[:, 0], pairs[:, 1])]:
            if is_clear(first, second) and is_clear(start, first) and is_clear(second, goal):
                return [first, second]
    return []

"""Find one or two poses through which a move gets round an obstacle in joint space.

This is a probabilistic roadmap that is kept near the straight line, because the room may hold
unknown things. Poses are drawn around the line, ever further out, until one can be reached
in a straight line from both ends, or two can from one end each and from one another.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice, product

import numpy as np

from ...model.arrays import Array

RADII = (0.15, 0.3, 0.5, 0.8, 1.2)  # rad: how far from the line each joint may go, round by round
_DRAWS = 60  # in each round
_MAX_PAIRS = 100  # that are tried in each round


def detour(
    start: Array,
    goal: Array,
    spread: Array,
    confine: Callable[[Array], Array],
    is_clear: Callable[[Array, Array], bool],
) -> list[Array]:
    """Find a way round that strays little, as the poses between `start` and `goal`; or none.

    spread: (joints,), how far each joint may leave the line for one radian; 0 keeps it on it.
    confine: brings poses inside the position limits. is_clear: tests one straight line.
    The draws are seeded, so that the same move always takes the same way.
    """
    random = np.random.default_rng(0)
    from_start: list[Array] = []
    to_goal: list[Array] = []

    def length(*poses: Array) -> float:
        return float(np.linalg.norm(np.diff([start, *poses, goal], axis=0), axis=1).sum())

    for radius in RADII:
        on_line = start + random.uniform(0.0, 1.0, (_DRAWS, 1)) * (goal - start)
        drawn = confine(on_line + radius * spread * random.uniform(-1.0, 1.0, on_line.shape))
        for pose in sorted(drawn, key=length):
            if not is_clear(pose, pose):
                continue
            is_reached = is_clear(start, pose)
            reaches_goal = is_clear(pose, goal)
            if is_reached and reaches_goal:
                return [pose]
            if is_reached:
                from_start.append(pose)
            elif reaches_goal:
                to_goal.append(pose)
        pairs = sorted(product(from_start, to_goal), key=lambda pair: length(*pair))
        for first, second in islice(pairs, _MAX_PAIRS):
            if is_clear(first, second):
                return [first, second]
    return []

"""A beam search, for paths on which following from frame to frame runs into a limit.

Which way a chain should use its freedom now depends on goals that lie ahead. So many paths are
carried along at once, from station to station, and the cheapest that reaches the end wins. The beam
keeps the paths that differ most, not the cheapest: those would all run into the same limit.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from .descent import descend, misses
from .task import OutOfReach, Task

_GRACE = 0.05  # rad by which a rough path may overstep a limit and still be shifted there
_START_WEIGHT = 0.01  # of the squared distance from the posture, in a path's cost
_SHORTEST_SPAN = 0.02  # rad, added to each span so that a hold divides by no zero
_MAX_NOISE = 0.3  # rad
_MOMENTUM = 0.8  # of its last step, with which a redundant chain carries on
_ROUNDS = (3, 4, 16)  # of descent, until enough of the candidates meet the goal
_ENOUGH_MET = 0.3
_TARGET_JUMP = 0.6  # rad of travel in one frame
_SAME_POSE = 1e-4  # rad squared


class Beam(NamedTuple):
    """The size of a beam search.

    Attributes:
        width: The number of paths that are kept.
        spacing: The travel in rad between the frames that are searched.
        slack: The error allowed at those frames.
        may_jump: Where all paths end, start anew and do not give up.
    """

    width: int
    spacing: float
    slack: float
    may_jump: bool = False


class _Paths(NamedTuple):
    """The paths in the beam, one a row, at the latest station.

    Attributes:
        least, most: The range that each joint has covered.
        parents: Rows at the station before.
    """

    poses: Array
    last_steps: Array
    costs: Array
    least: Array
    most: Array
    parents: Array


def search(task: Task, firsts: Array, beam: Beam, may_shift: bool) -> Array | None:
    """Search for a rough path from one of `firsts`. Returns None if every path ends early.

    Raises OutOfReach.

    Args:
        may_shift: The start may move by whole turns.
    """
    random = np.random.default_rng(beam.width)
    along = np.concatenate([[0.0], np.cumsum(task.travel + 1e-9)])
    stations = _stations(task, along, beam.spacing)
    costs = _START_WEIGHT * ((firsts - task.posture[0]) ** 2).sum(axis=1)
    paths = _Paths(firsts, np.zeros_like(firsts), costs, firsts, firsts, np.arange(len(firsts)))
    history = [(paths.poses, paths.parents)]
    last_span = 1.0
    for before, row in pairwise(stations):
        span = along[row] - along[before]
        guesses, parents = _branch(task, paths, beam.width, span, last_span, random)
        bounds = None
        if may_shift:
            lower, upper = task.chain.room(paths.least, paths.most, _GRACE)
            bounds = (lower[parents], upper[parents])
        found, met = _onto_goal(task, row, guesses, bounds, max(beam.slack, task.tolerance))
        found = found[met]
        parents = parents[met]

        targets_jump = row == before + 1 and span > _TARGET_JUMP
        if targets_jump or not len(found):
            fresh = _restart(task, before, row, beam.width, paths.poses[paths.costs.argmin()])
            if not targets_jump and not beam.may_jump:
                return None
            costs = paths.costs + _step_cost(fresh[:, None] - paths.poses, span)
            found = np.vstack([found, fresh])
            parents = np.concatenate([parents, costs.argmin(axis=1)])

        posture_step = task.posture[row] - task.posture[before]
        paths = _extended(paths, found, parents, posture_step, span, beam.width)
        history.append((paths.poses, paths.parents))
        last_span = span
        task.progress(row / len(along))
    poses = _trace_back(history, int(paths.costs.argmin()))
    path = np.column_stack([np.interp(along, along[stations], joint) for joint in poses.T])
    return task.chain.shifted(path, task.posture[0], _GRACE) if may_shift else path


def _stations(task: Task, along: Array, spacing: float) -> list[int]:
    """Choose the rows to search at, further apart where the targets travel little."""
    rows = [0]
    for row in range(1, len(along) - 1):
        far = along[row + 1] - along[rows[-1]] > spacing
        late = task.times[row + 1] - task.times[rows[-1]] > 2 * spacing  # in seconds
        moved = along[row] - along[rows[-1]] > 1e-3
        if far or (late and moved):
            rows.append(row)
    if len(along) > 1:
        rows.append(len(along) - 1)
    return rows


def _branch(
    task: Task,
    paths: _Paths,
    width: int,
    span: float,
    last_span: float,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Guess poses for the next station, with their parents: each path's own, and random ones."""
    count, free = paths.poses.shape
    parents = np.arange(2 * width if task.is_redundant else 3 * count) % count
    noise = random.normal(size=(len(parents), free))
    noise *= random.uniform(0.0, min(span + _SHORTEST_SPAN, _MAX_NOISE), (len(parents), 1))
    noise[:count] = 0.0
    momentum = _MOMENTUM if task.is_redundant else 1.0
    ahead = paths.last_steps * min(span / last_span, 1.5) * momentum
    return (paths.poses + ahead)[parents] + noise, parents


def _onto_goal(
    task: Task, row: int, poses: Array, bounds: tuple[Array, Array] | None, slack: float
) -> tuple[Array, Array]:
    """Move poses towards one row's goal, and mark those that meet it."""
    goal = task.goals.at(row)
    for rounds in _ROUNDS:
        poses, errors = descend(task.chain, goal, poses, bounds, rounds=rounds, precision=slack / 2)
        met = misses(errors) <= slack
        if met.mean() > _ENOUGH_MET:
            break
    return poses, met


def _restart(task: Task, before: int, row: int, count: int, near: Array) -> Array:
    try:
        return task.solutions(row, count, near)
    except OutOfReach:
        for skipped in range(before + 1, row):  # the error should name the first such row
            near = task.solutions(skipped, 4, near)[0]
        raise


def _extended(
    paths: _Paths, poses: Array, parents: Array, posture_step: Array, span: float, width: int
) -> _Paths:
    """Append each of `poses` to its parent's path, and return the new beam."""
    steps = poses - paths.poses[parents]
    costs = paths.costs[parents] + _step_cost(steps - posture_step, span)
    # Poses a whole turn apart look alike, and differ only in the room that they have left.
    features = np.hstack([np.cos(poses), np.sin(poses), poses / 4])
    kept = _most_unlike(features, costs, width)
    poses = poses[kept]
    parents = parents[kept]
    least = np.minimum(paths.least[parents], poses)
    most = np.maximum(paths.most[parents], poses)
    return _Paths(poses, steps[kept], costs[kept], least, most, parents)


def _step_cost(steps: Array, span: float) -> Array:
    """Compute (v^2 + 0.3 v^4) span for the speed v, so that a detour beats one sudden move."""
    span += _SHORTEST_SPAN
    speeds_squared = (steps**2).sum(axis=-1) / span**2
    return np.asarray((speeds_squared + 0.3 * speeds_squared**2) * span)


def _most_unlike(features: Array, costs: Array, count: int) -> Array:
    """Choose the rows that lie furthest from any cheaper row."""
    order = np.argsort(costs)
    ranked = features[order]
    squares = (ranked**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * ranked @ ranked.T
    is_cheaper = np.tri(len(order), k=-1, dtype=bool)
    to_cheaper = np.where(is_cheaper, distances, np.inf).min(axis=1)
    furthest = np.argsort(-to_cheaper)[:count]
    return np.asarray(order[furthest[to_cheaper[furthest] > _SAME_POSE]])


def _trace_back(history: list[tuple[Array, Array]], row: int) -> Array:
    """Collect the poses (stations, free) of the path that ends in this row."""
    backwards = []
    for poses, parents in reversed(history):
        backwards.append(poses[row])
        row = parents[row]
    return np.array(backwards[::-1])

"""Look ahead, for paths on which following from frame to frame runs into a limit."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..arrays import Array
from .ik_descent import descend
from .ik_task import OutOfReach, Task

_STATION_TRAVEL = 0.08
_STATION_SECONDS = 0.15


def search(task: Task, firsts: Array, width: int, may_shift: bool) -> Array:
    """A rough path from one of `firsts`: the calmest of `width` that are kept as unlike as can be.

    Where all of them end, it jumps. may_shift: the start may move by whole turns.
    Raises OutOfReach.
    """
    chain, random = task.chain, np.random.default_rng(width)
    along = np.concatenate([[0.0], np.cumsum(task.travel + 1e-9)])
    rows = _stations(task, along)
    poses = least = most = firsts
    strides, costs = np.zeros_like(poses), 0.01 * ((poses - task.posture[0]) ** 2).sum(axis=1)
    history, last_span = [(poses, np.arange(len(poses)))], 1.0
    for before, row in pairwise(rows):
        span = along[row] - along[before]
        # Each carries on, and others branch off it at random.
        parents = np.arange(2 * width if task.has_spare_joints else 3 * len(poses)) % len(poses)
        shake = random.normal(size=(len(parents), poses.shape[1]))
        shake *= random.uniform(0.0, min(span + 0.02, 0.5), (len(parents), 1))
        shake[: len(poses)] = 0.0
        ahead = strides * min(span / last_span, 1.5) * (0.8 if task.has_spare_joints else 1.0)
        lower, upper = chain.room(least, most) if may_shift else (chain.lower, chain.upper)
        bounds = (lower[parents], upper[parents]) if may_shift else None
        guesses = (poses + ahead)[parents] + shake
        found, errors = descend(chain, task.goals.at(row), guesses, bounds, rounds=12)
        found, parents = found[task.met(errors)], parents[task.met(errors)]
        if not len(found) or span > 0.5:
            fresh = _restart(task, before, row, width, poses[costs.argmin()])
            nearest = (costs + _effort(fresh[:, None] - poses, span)).argmin(axis=1)
            found, parents = np.vstack([found, fresh]), np.concatenate([parents, nearest])
        strides = found - poses[parents]
        costs = costs[parents] + _effort(strides - task.posture[row] + task.posture[before], span)
        kept = _most_unlike(found, costs, width)
        poses, strides, costs, parents = found[kept], strides[kept], costs[kept], parents[kept]
        least, most = np.minimum(least[parents], poses), np.maximum(most[parents], poses)
        history.append((poses, parents))
        last_span = span
        task.progress(row / len(along))
    chosen, stations = costs.argmin(), []
    for poses, parents in reversed(history):
        stations.append(poses[chosen])
        chosen = parents[chosen]
    path = np.column_stack([np.interp(along, along[rows], q) for q in np.array(stations[::-1]).T])
    return chain.shifted(path, task.posture[0]) if may_shift else path


def _stations(task: Task, along: Array) -> list[int]:
    """The rows to search at: no closer together than the targets' travel makes worth while."""
    rows = [0]
    for row in range(1, len(along) - 1):
        far = along[row + 1] - along[rows[-1]] > _STATION_TRAVEL
        late = task.times[row + 1] - task.times[rows[-1]] > _STATION_SECONDS
        if far or (late and along[row] - along[rows[-1]] > 1e-3):
            rows.append(row)
    return [*rows, len(along) - 1] if len(along) > 1 else rows


def _restart(task: Task, before: int, row: int, count: int, near: Array) -> Array:
    try:
        return task.solutions(row, count, near)
    except OutOfReach:
        for skipped in range(before + 1, row):  # the error should name the first such row
            near = task.solutions(skipped, 4, near)[0]
        raise


def _effort(strides: Array, span: float) -> Array:
    """Grows so fast with speed that a long way round beats one lurch."""
    speeds = (strides**2).sum(axis=-1) / (span + 0.02) ** 2
    return np.asarray((speeds + 0.1 * speeds**2) * (span + 0.02))


def _most_unlike(poses: Array, costs: Array, count: int) -> Array:
    """The rows that lie furthest from any cheaper row."""
    order = np.argsort(costs)
    ranked = poses[order]
    squares = (ranked**2).sum(axis=1)
    gaps = squares[:, None] + squares - 2 * ranked @ ranked.T
    apart = np.where(np.tri(len(order), k=-1, dtype=bool), gaps, np.inf).min(axis=1)
    best = np.argsort(-apart)[:count]
    return np.asarray(order[best[apart[best] > 1e-5]])


def relax(task: Task, path: Array, keep_first: bool) -> Array:
    """Pull a whole path taut: the least joint motion that stays on the goals, clear of limits.

    Gauss-Newton on all frames at once, with the goals weighing more in each round.
    """
    from scipy.linalg import solveh_banded

    chain, (count, free) = task.chain, path.shape
    spans = task.travel + 0.02 * task.travel.mean() + 1e-6
    springs = 1 / spans[:, None]
    shares = np.convolve(spans, [0.5, 0.5])[:, None]
    margin = np.minimum((chain.upper - chain.lower) * 0.05, 0.1)
    pull = 4.0 if task.guided else 0.02
    for weight in np.geomspace(1e3, 1e8, 16):
        errors, rates = chain.linearise(path, task.goals)
        blocks = rates @ rates.swapaxes(1, 2) * (weight * shares[..., None])
        gradient = (rates @ errors[..., None])[..., 0] * weight + pull * (task.posture - path)
        diagonal = np.full_like(path, pull + 2.0)
        for inset, stiffness in ((margin, 30.0), (0.0, weight)):
            inward = np.clip(path, chain.lower + inset, chain.upper - inset) - path
            gradient += stiffness * inward
            diagonal += stiffness * (inward != 0)
        gradient, diagonal = gradient * shares, diagonal * shares
        tension = springs * np.diff(path - task.posture, axis=0)
        gradient[:-1] += tension
        gradient[1:] -= tension
        diagonal[:-1] += springs
        diagonal[1:] += springs
        diagonal[0] += 1e18 * keep_first
        bands = np.zeros((free + 1, count, free))
        for below in range(free):
            bands[below, :, : free - below] = np.diagonal(blocks, -below, 1, 2)
        bands[0] += diagonal
        bands[free, :-1] = -springs
        step = solveh_banded(bands.reshape(free + 1, -1), gradient.ravel(), lower=True)
        path = path + step.reshape(count, free) * min(1.0, 0.4 / (np.abs(step).max() + 1e-12))
    return path

"""Choose a chain's path: the cheap ways first, and the costly ones only where those fall short."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...model.arrays import Array
from .closed import branches
from .descent import descend, towards_posture
from .follow import follow
from .relax import relax
from .search import Beam, search
from .task import Task

# Each search runs only if the best path so far is worse than the speed ratio beside it.
_SEARCHES = (
    (1.0, Beam(width=16, spacing=0.6, slack=5e-3)),
    (1.2, Beam(width=48, spacing=0.25, slack=1e-3)),
    (1.8, Beam(width=128, spacing=0.1, slack=1e-4)),
    (4.0, Beam(width=400, spacing=0.07, slack=1e-4, may_jump=True)),
)
# Without redundancy another path means another branch, which a small gain does not justify.
_GAIN_FOR_ANOTHER_BRANCH = 1.2
_LOOSE = 1e4  # first weights of the goals in `relax`
_TIGHT = 1e6
_SAME_START = 0.01  # rad
_NEAR = 1e-3  # rad or m: a miss that polishing removes
_SINGULAR = 1e-3  # the Jacobian's smallest singular value
_STILL = 1e-4  # rad of travel in a frame
_MAX_SINGULAR_FRAMES = 2  # as in crossing a singularity, and not running along one
_RESTARTS = 16


def plan(task: Task, first: Array, keep_first: bool) -> Array:
    """Find the path with the lowest joint speeds that meets every goal, with no jump if possible.

    Raises OutOfReach.

    Args:
        keep_first: Begin at `first`, and not at any solution of the first frame.
    """
    # These are generators: a stage costs nothing unless it is reached.
    stages = [(1.0, _direct(task, first, keep_first))]
    stages += [(enough, _searched(task, first, keep_first, beam)) for enough, beam in _SEARCHES]
    gain = 1.0 if task.is_redundant else _GAIN_FOR_ANOTHER_BRANCH
    best = None
    best_jumps = True
    best_ratio = np.inf
    for enough, candidates in stages:
        if not best_jumps and best_ratio <= enough:
            break
        for path in map(task.polished, candidates):
            if path is None:
                continue
            jumps = len(task.jumps(path)) > 0
            ratio = task.speed_ratio(path)
            if (jumps, ratio * gain) < (best_jumps, best_ratio):
                best = path
                best_jumps = jumps
                best_ratio = ratio
            if not best_jumps and best_ratio <= 1.0:
                break
    return _stitched(task, first) if best is None else best


def _direct(task: Task, first: Array, keep_first: bool) -> Iterator[Array]:
    """Propose the paths on or near the goals that need no search."""
    if task.guided and task.is_redundant:
        nearest, _ = descend(task.chain, task.goals, task.posture)
        yield towards_posture(task.chain, task.goals, nearest, task.posture, task.tolerance)
    yield from _whole_branches(task, first, keep_first)
    path = follow(task, first)
    if len(path) < len(task.times):
        # This raises if the goal is out of reach, which no search would help.
        task.solutions(len(path), _RESTARTS, path[-1])
        return
    yield path
    if task.is_redundant:
        yield relax(task, path, keep_first, _LOOSE)


def _searched(task: Task, first: Array, keep_first: bool, beam: Beam) -> Iterator[Array]:
    firsts = first[None]
    if not keep_first:
        firsts = np.vstack([first, task.solutions(0, 2 * beam.width, first)])
    rough = search(task, firsts, beam, may_shift=not keep_first)
    if rough is None:
        return
    if not task.is_redundant:
        yield rough
    yield relax(task, rough, keep_first, _LOOSE)
    yield relax(task, rough, keep_first, _TIGHT)


def _whole_branches(task: Task, first: Array, keep_first: bool) -> Iterator[Array]:
    """Find the closed form's branches that stay inside the limits, nearest to `first` first."""
    chain = task.chain
    found = branches(chain, task.goals)
    if found is None:
        return
    paths = [chain.shifted(path, first) for path in np.unwrap(found, axis=1)]
    for path in sorted(paths, key=lambda path: float(((path[0] - first) ** 2).sum())):
        if keep_first and np.abs(path[0] - first).max() > _SAME_START:
            return
        if np.abs(np.clip(path, chain.lower, chain.upper) - path).max() > _NEAR:
            continue
        errors, jacobians = chain.linearise(path, task.goals)
        if np.abs(errors).max() > max(_NEAR, task.tolerance):
            continue
        # Along a singularity, the exact answer to rounded targets shakes.
        smallest = np.linalg.eigvalsh(jacobians @ jacobians.swapaxes(1, 2))[1:, 0]
        moves_while_singular = (smallest < _SINGULAR**2) & (task.travel > _STILL)
        if np.count_nonzero(moves_while_singular) <= _MAX_SINGULAR_FRAMES:
            yield path


def _stitched(task: Task, first: Array) -> Array:
    """Solve each frame from the one before, or failing that from anywhere."""
    path = [first]
    for row in range(1, len(task.times)):
        poses, errors = descend(task.chain, task.goals.at(row), path[-1][None])
        if not task.met(errors)[0]:
            poses = task.solutions(row, _RESTARTS, path[-1])
        path.append(poses[0])
    return np.array(path)

"""Choose a chain's path: the cheap ways first, and the dear ones only where those fall short."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .ik_closed import branches
from .ik_descent import descend, settle
from .ik_follow import follow
from .ik_search import relax, search
from .ik_task import Task

_WIDTHS = (24, 96, 384)


def plan(task: Task, first: Array, keep_first: bool) -> Array:
    """The calmest path found that meets every goal; it jumps only if all of them do.

    keep_first: begin at `first`, and not at any solution of the first frame. Raises OutOfReach.
    """
    best, best_rank = None, (True, np.inf)
    for effort, rough in _attempts(task, first, keep_first):
        path = None if rough is None else task.polished(rough)
        if (
            path is not None
            and (rank := (bool(len(task.jumps(path))), task.haste(path))) < best_rank
        ):
            best, best_rank = path, rank
        jumps, haste = best_rank
        if not jumps and haste <= (1.0, 2.0, 4.0, np.inf)[effort]:
            break
    return _stitched(task, first) if best is None else best


def _attempts(task: Task, first: Array, keep_first: bool) -> Iterator[tuple[int, Array | None]]:
    """Paths that are on or near the goals, each with how dear the next one would be."""
    chain, spare = task.chain, task.has_spare_joints
    if task.guided and spare:
        nearest, _ = descend(chain, task.goals, task.posture)
        yield 0, settle(chain, task.goals, nearest, task.posture, task.tolerance)
    for path in _whole_branches(task, first, keep_first):
        yield 0, path
    path = follow(task, first)
    if len(path) < len(task.times):
        task.solutions(len(path), 16, path[-1])  # no search helps a goal that is out of reach
    else:
        yield 0, path
        if spare:
            yield 0, relax(task, path, keep_first)
    for effort, width in enumerate(_WIDTHS, 1):
        firsts = first[None]
        if not keep_first:
            firsts = np.vstack([first, task.solutions(0, 2 * width, first)])
        path = search(task, firsts, width, may_shift=not keep_first)
        if not spare:
            yield 0, path
        yield effort, relax(task, path, keep_first)


def _whole_branches(task: Task, first: Array, keep_first: bool) -> Iterator[Array]:
    """The closed form's branches that stay inside the limits, nearest to `first` first."""
    found = branches(task.chain, task.goals)
    if found is None:
        return
    paths = [task.chain.shifted(path, first) for path in np.unwrap(found, axis=1)]
    for path in sorted(paths, key=lambda path: float(((path[0] - first) ** 2).sum())):
        if keep_first and np.abs(path[0] - first).max() > 0.01:
            return
        if np.abs(np.clip(path, task.chain.lower, task.chain.upper) - path).max() < 1e-3:
            _, errors = descend(task.chain, task.goals, path, rounds=0)
            if np.abs(errors).max() < max(1e-3, task.tolerance):
                yield path


def _stitched(task: Task, first: Array) -> Array:
    """Each frame from the one before, or failing that from anywhere."""
    path = [first]
    for row in range(1, len(task.times)):
        poses, errors = descend(task.chain, task.goals.at(row), path[-1][None])
        path.append(poses[0] if task.met(errors)[0] else task.solutions(row, 16, path[-1])[0])
    return np.array(path)

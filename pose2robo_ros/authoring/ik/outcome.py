"""Solve one task, and put into words what went wrong."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError, listing, warn
from ...model.motion import Motion
from .descent import descend, misses
from .plan import plan
from .task import OutOfReach, Task

_RESTARTS = 128  # to find how near the chain can come
_MAX_PROBED_FRAMES = 500
_MUCH_FURTHER = 1.5


def solved_path(task: Task, motion: Motion, has_start: bool) -> Array:
    """Solve a task for its free joints (frames, free). Raises SafetyError, naming the frame."""
    try:
        if not task.chain.columns:
            return _held_path(task)
        path = _planned_path(task, motion, has_start)
    except OutOfReach as miss:
        raise _out_of_reach(task, motion, miss.row) from None
    jumps = task.jumps(path)
    if len(jumps):
        steps = np.abs(path[jumps[0]] - path[jumps[0] - 1])
        raise SafetyError(
            f"{motion.source}: {_frame(motion, jumps[0])}: to keep {listing(task.chain.links)} on "
            f'the path, "{task.chain.names[steps.argmax()]}" would jump by {steps.max():.3g} in '
            "one frame; keep the path further from joint limits and singular poses, or split it"
        )
    return path


def _held_path(task: Task) -> Array:
    """Check that a chain with no free joint meets its goals as it is."""
    _, errors = descend(task.chain, task.goals, task.posture)
    met = task.met(errors)
    if not met.all():
        raise OutOfReach(int(met.argmin()))
    return task.posture


def _planned_path(task: Task, motion: Motion, has_start: bool) -> Array:
    first = task.first_pose()
    path = plan(task, first, keep_first=has_start)
    jumps = task.jumps(path)
    if has_start and len(jumps):
        path = plan(task, first, keep_first=False)
        if not len(task.jumps(path)):
            warn(
                f"{motion.source}: {_frame(motion, jumps[0])}: {listing(task.chain.links)} cannot "
                "get there from the start pose without a jump, so the motion begins in another pose"
            )
    return path


def _out_of_reach(task: Task, motion: Motion, row: int) -> SafetyError:
    pose, error = _closest(task, row)
    link, gap = _gap(task, error)
    place = f"{motion.source}: {_frame(motion, row)}"
    message = f'{place}: the target of "{link}" is out of reach by {gap}'

    # The first unreachable frame misses only slightly. Later frames show how far the path must
    # move.
    later = np.unique(np.linspace(row, len(task.times) - 1, _MAX_PROBED_FRAMES).astype(int))
    _, errors = descend(task.chain, task.goals.at(later), np.tile(pose, (len(later), 1)))
    worst_row = int(later[misses(errors).argmax()])
    _, worst_error = _closest(task, worst_row)
    if np.linalg.norm(worst_error) > _MUCH_FURTHER * np.linalg.norm(error):
        message += f", and by {_gap(task, worst_error)[1]} at {_frame(motion, worst_row)}"

    if not task.chain.columns:
        return SafetyError(f"{message}; no free joint moves this link, so choose another")
    message += "; move it closer (positions are in metres)"
    if any(task.chain.oriented):
        message += ", or give its position alone"
    return SafetyError(message)


def _closest(task: Task, row: int) -> tuple[Array, Array]:
    poses, errors = task.restarts(row, _RESTARTS, task.posture[row])
    best = (errors**2).sum(axis=1).argmin()
    return poses[best], errors[best]


def _gap(task: Task, error: Array) -> tuple[str, str]:
    """Find the link that misses most, and by how much."""
    sizes = np.linalg.norm(error.reshape(-1, 2, 3), axis=2)
    tip = int(sizes.max(axis=1).argmax())
    gap = f"{sizes[tip, 0]:.5f} m"
    if task.chain.oriented[tip]:
        gap += f" and {sizes[tip, 1]:.5f} rad"
    return task.chain.links[tip], gap


def _frame(motion: Motion, row: int) -> str:
    return f"frame {motion.frame_numbers[row]:g} ({motion.times[row]:.3f} s)"

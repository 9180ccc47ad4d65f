"""Follow a path frame by frame, each from the one before."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .descent import DAMPING_PER_COST, bounded_step, descend
from .task import Task

# A redundant chain moves this part of the way to its posture for each radian that the targets
# travel, and at most the second number in one frame. So a hold stays a hold.
_POSTURE_GAIN = 0.5
_MAX_POSTURE_STEP = 0.05
_GUIDED_GAIN = 3.0
_MAX_GUIDED_STEP = 0.5
_LIMIT_WEIGHT = 8  # how much more it counts to leave the margin beside a limit
_MARGIN = 0.15  # of a joint's range
_WIDEST_MARGIN = 0.5  # rad
_LONGEST_EXTRAPOLATION = 0.5  # rad of travel; beyond it the last step is no guide
_BRAKING = 0.1  # of the extrapolated step, so that a singular chain does not coast for ever
_NEWTON_STEPS = 4
_MIN_DAMPING = 1e-7
_SMALL_STEP = 0.01  # leaves an error that the next frame absorbs and the polish removes
_FRAMES_PER_REPORT = 256


def follow(task: Task, first: Array) -> Array:
    """Solve each frame from the one before, for as long as that needs no jump."""
    chain = task.chain
    margin = np.minimum((chain.upper - chain.lower) * _MARGIN, _WIDEST_MARGIN)
    soft_limits = (chain.lower + margin, chain.upper - margin)
    travel = task.travel.tolist()
    identity = np.eye(len(first))
    path = np.empty_like(task.posture)
    path[0] = first
    last_step = np.zeros_like(first)
    for row in range(1, len(path)):
        before = path[row - 1]
        moved = travel[row - 1]
        # To carry on at the same speed is the best guess, and goes straight through a singularity.
        speed_ratio = min(moved / (travel[row - 2] + 1e-12), 2.0)
        ahead = last_step * (speed_ratio if moved < _LONGEST_EXTRAPOLATION else 0.0)
        guess = np.minimum(np.maximum(before + ahead, chain.lower), chain.upper)
        if task.is_redundant:
            preferred_step = _preferred_pose(task, row, before, moved, soft_limits) - guess
        else:
            preferred_step = -_BRAKING * ahead
        pose = _solve_frame(task, row, guess, preferred_step, before, identity)
        if pose is None:
            return path[:row]
        last_step = pose - before
        path[row] = pose
        if row % _FRAMES_PER_REPORT == 0:
            task.progress(row / len(path))
    return path


def _preferred_pose(
    task: Task, row: int, before: Array, moved: float, soft_limits: tuple[Array, Array]
) -> Array:
    """Find where a redundant chain would go in this frame, if it had no goals."""
    if task.guided:
        kept = 1 - min(_GUIDED_GAIN * moved, _MAX_GUIDED_STEP)
        return np.asarray(task.posture[row] + (before - task.posture[row - 1]) * kept)
    inwards = np.minimum(np.maximum(before, soft_limits[0]), soft_limits[1]) - before
    way = task.posture[row] - before + _LIMIT_WEIGHT * inwards
    return np.asarray(before + way * min(_POSTURE_GAIN * moved, _MAX_POSTURE_STEP))


def _solve_frame(
    task: Task, row: int, pose: Array, preferred_step: Array, before: Array, identity: Array
) -> Array | None:
    """Take damped Newton steps. Returns None if the goal is missed, or needs a jump.

    The damping pulls the first step towards `preferred_step`, which acts only in the null space.
    """
    chain = task.chain
    goal = task.goals.at(row)
    for _ in range(_NEWTON_STEPS):
        error, jacobian = chain.linearise(pose, goal)
        damping = DAMPING_PER_COST * error.dot(error) + _MIN_DAMPING
        hessian = jacobian.dot(jacobian.T) + damping * identity
        gradient = jacobian.dot(error) + damping * preferred_step
        step = np.linalg.solve(hessian, gradient)
        low = chain.lower - pose
        high = chain.upper - pose
        if ((step < low) | (step > high)).any():
            step = bounded_step(hessian[None], gradient[None], low[None], high[None])[0]
        pose = pose + step
        error_left = error - step.dot(jacobian)
        if step.dot(step) < _SMALL_STEP**2 and error_left.dot(error_left) < task.tolerance**2:
            return pose
        preferred_step = np.zeros_like(pose)
    poses, errors = descend(chain, goal, pose[None])
    jumped = np.abs(poses[0] - before).max() > task.longest_steps[row - 1]
    return None if jumped or not task.met(errors)[0] else poses[0]

"""Smooth a whole path: the least joint motion that stays on the goals, clear of the limits.

Gauss-Newton on all frames at once. The path is a chain of springs, one between each two frames,
and the goals are penalties whose weight rises from round to round. Each frame is tied only to its
neighbours, so the normal equations are banded and cost time in proportion to the frames.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .task import Task

_ROUNDS = 12
_LAST_WEIGHT = 1e8
_POSTURE_WEIGHT = 0.02
_GUIDED_WEIGHT = 4.0
_DAMPING = 2.0
_MARGIN = 0.05  # of a joint's range
_WIDEST_MARGIN = 0.1  # rad
_MARGIN_WEIGHT = 30.0
_FIXED = 1e18  # a weight that nothing moves
_LONGEST_STEP = 0.4  # rad in one round, within which the linear model holds


def relax(task: Task, path: Array, keep_first: bool, first_weight: float) -> Array:
    """Smooth a path while it keeps near its goals.

    A low first weight moves the path further, and may pull it across a gap with no solution.
    """
    chain = task.chain
    # Lengths are in radians of travel, so the result does not depend on the frame rate.
    spans = task.travel + 0.02 * task.travel.mean() + 1e-6
    frame_lengths = np.convolve(spans, [0.5, 0.5])[:, None]
    margin = np.minimum((chain.upper - chain.lower) * _MARGIN, _WIDEST_MARGIN)
    posture_weight = _GUIDED_WEIGHT if task.guided else _POSTURE_WEIGHT
    for weight in np.geomspace(first_weight, _LAST_WEIGHT, _ROUNDS):
        errors, jacobians = chain.linearise(path, task.goals)
        blocks = jacobians @ jacobians.swapaxes(1, 2) * (weight * frame_lengths[..., None])
        gradient = (jacobians @ errors[..., None])[..., 0] * weight
        gradient += posture_weight * (task.posture - path)
        diagonal = np.full_like(path, posture_weight + _DAMPING)
        for inset, stiffness in ((margin, _MARGIN_WEIGHT), (0.0, weight)):
            inwards = np.clip(path, chain.lower + inset, chain.upper - inset) - path
            gradient += stiffness * inwards
            diagonal += stiffness * (inwards != 0)
        gradient *= frame_lengths
        diagonal *= frame_lengths

        tension, stiffnesses = _springs(task, path, spans[:, None])
        gradient[:-1] += tension
        gradient[1:] -= tension
        diagonal[:-1] += stiffnesses
        diagonal[1:] += stiffnesses
        if keep_first:
            diagonal[0] += _FIXED
        step = _solve_banded(blocks, diagonal, -stiffnesses, gradient)
        path = path + step * min(1.0, _LONGEST_STEP / (np.abs(step).max() + 1e-12))
    return path


def _springs(task: Task, path: Array, spans: Array) -> tuple[Array, Array]:
    """Compute the smoothing force and its derivative for each joint between each two frames.

    With r the step over the usual one, the force is (1 + 2 r^4) step / span, so a joint that
    moves too fast hands its motion to the others.
    """
    steps = np.diff(path - task.posture, axis=0)
    stiffening = np.minimum(np.abs(steps) / task.usual_steps, 3.0) ** 4 * 2
    return (1 + stiffening) * steps / spans, (1 + 5 * stiffening) / spans


def _solve_banded(blocks: Array, diagonal: Array, couplings: Array, gradient: Array) -> Array:
    """Solve the block-tridiagonal system of a whole path.

    `blocks` (frames, free, free) and `diagonal` act within a frame, `couplings` between two.
    """
    from scipy.linalg import solveh_banded

    frames, free = gradient.shape
    bands = np.zeros((free + 1, frames, free))
    for below in range(free):
        bands[below, :, : free - below] = np.diagonal(blocks, -below, 1, 2)
    bands[0] += diagonal
    bands[free, :-1] = couplings
    step = solveh_banded(bands.reshape(free + 1, -1), gradient.ravel(), lower=True)
    return np.asarray(step.reshape(frames, free))

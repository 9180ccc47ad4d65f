"""Levenberg-Marquardt inside joint limits, for many poses at once.

With the error e and the Jacobian J, each step s minimises |J s - e|^2 + damping |s|^2 between
the bounds. `Chain.linearise` gives the transpose of J, which is `jacobians` throughout.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .chain import Chain, ChainGoals

PRECISION = 1e-6  # a six-decimal file says no more; to chase its rounding shakes a singular arm
DAMPING_PER_COST = 0.2  # damping = this * |e|^2: steady far from the goal, and exact at it
_BLOCK_POSES = 2048  # keeps the working arrays in the cache
_ACTIVE_SET_ROUNDS = 4  # nearly always enough; the result is clipped to the bounds in any case
_STALLED = 1e-4  # the relative change of the cost below which a pose has stopped improving
_REFINING_DAMPING = 1e-5
_POSTURE_ROUNDS = 8
_FIRST_POSTURE_STEP = 0.7  # of the way to the posture; halved after each failure
_GOAL_WEIGHT = 1e6  # over the posture's, which confines the step to the null space
_SETTLED = 1e-4  # rad


def bounded_step(hessian: Array, gradient: Array, lower: Array, upper: Array) -> Array:
    """Find, for each row, the step s between its bounds that minimises s H s / 2 - gradient s.

    An active-set method: hold the joints that leave their bounds, solve for the others, and
    release a held joint when the cost would fall by moving it inwards.
    """
    step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
    held = (step < lower) | (step > upper)
    rows = np.flatnonzero(held.any(axis=1))
    held = held[rows]
    identity = np.eye(step.shape[1])
    for _ in range(_ACTIVE_SET_ROUNDS):
        if not len(rows):
            break
        matrix = hessian[rows]
        wanted = gradient[rows]
        low = lower[rows]
        high = upper[rows]
        stops = np.minimum(np.maximum(step[rows], low), high)
        system = np.where(held[..., None], identity, matrix)
        solution = np.linalg.solve(system, np.where(held, stops, wanted)[..., None])
        downhill = wanted - (matrix @ solution)[..., 0]
        found = np.where(held, stops, solution[..., 0])
        step[rows] = found
        presses_outwards = np.where(downhill > 0, stops >= high, stops <= low)
        now_held = np.where(held, presses_outwards, (found < low) | (found > high))
        changed = (now_held != held).any(axis=1)
        rows = rows[changed]
        held = now_held[changed]
    return np.asarray(np.minimum(np.maximum(step, lower), upper))


def descend(
    chain: Chain,
    goals: ChainGoals,
    poses: Array,
    bounds: tuple[Array, Array] | None = None,
    *,
    rounds: int = 40,
    precision: float = PRECISION,
) -> tuple[Array, Array]:
    """Move each of `poses` (count, free) towards its goal by damped least squares.

    Returns the poses and their errors (count, 6 links).
    """
    lower, upper = (np.broadcast_to(b, poses.shape) for b in bounds or (chain.lower, chain.upper))
    poses = np.clip(poses, lower, upper)
    errors = np.empty((len(poses), 6 * len(chain.links)))
    identity = np.eye(poses.shape[1])
    least_damping = min(max(precision**2 * 1e4, 1e-14), 1e-6)  # keeps a singular pose solvable
    if not chain.columns:
        rounds = 0

    def goals_of(rows: Array) -> ChainGoals:
        return goals if goals.is_single else goals.at(rows)

    for start in range(0, len(poses), _BLOCK_POSES):
        rows = np.arange(start, min(start + _BLOCK_POSES, len(poses)))
        errors[rows], jacobians = chain.linearise(poses[rows], goals_of(rows))
        costs = (errors[rows] ** 2).sum(axis=1)
        damping_factors = np.full(len(rows), DAMPING_PER_COST)
        unfinished = costs > precision**2
        for _ in range(rounds):
            rows = rows[unfinished]
            if not len(rows):
                break
            jacobians = jacobians[unfinished]
            costs = costs[unfinished]
            damping_factors = damping_factors[unfinished]

            damping = damping_factors * costs + least_damping
            hessian = jacobians @ jacobians.swapaxes(1, 2) + damping[:, None, None] * identity
            gradient = (jacobians @ errors[rows, :, None])[..., 0]
            here = poses[rows]
            tried = here + bounded_step(hessian, gradient, lower[rows] - here, upper[rows] - here)
            new_errors, new_jacobians = chain.linearise(tried, goals_of(rows))
            new_costs = (new_errors**2).sum(axis=1)

            better = new_costs < costs
            unfinished = (np.abs(new_costs - costs) > _STALLED * costs) & (new_costs > precision**2)
            poses[rows[better]] = tried[better]
            errors[rows[better]] = new_errors[better]
            jacobians[better] = new_jacobians[better]
            costs[better] = new_costs[better]
            # Marquardt's rule: trust the linear model more after a success, less after a failure.
            raised = np.maximum(damping_factors * 10, 1.0)
            damping_factors = np.where(better, damping_factors / 3, raised)
    return np.clip(poses, lower, upper), errors


def errors_at(chain: Chain, goals: ChainGoals, poses: Array) -> Array:
    """Compute the errors (count, 6 links) of poses that are inside the limits."""
    return descend(chain, goals, poses, rounds=0)[1]


def refine(chain: Chain, goals: ChainGoals, poses: Array) -> Array:
    """Take one more step, damped so that rounding in the goals cannot shake a singular pose."""
    errors, jacobians = chain.linearise(poses, goals)
    hessian = jacobians @ jacobians.swapaxes(1, 2) + _REFINING_DAMPING * np.eye(poses.shape[1])
    gradient = (jacobians @ errors[..., None])[..., 0]
    step = bounded_step(hessian, gradient, chain.lower - poses, chain.upper - poses)
    return np.clip(poses + step, chain.lower, chain.upper)


def misses(errors: Array) -> Array:
    """Find the largest distance (m) or angle (rad) in each row of errors."""
    vectors = errors.reshape(len(errors), errors.shape[1] // 3, 3)
    return np.asarray(np.sqrt((vectors**2).sum(axis=2).max(axis=1)))


def towards_posture(
    chain: Chain, goals: ChainGoals, poses: Array, posture: Array, tolerance: float
) -> Array:
    """Move poses that meet their goals through the null space, towards a posture."""
    fractions = np.full((len(poses), 1), _FIRST_POSTURE_STEP)
    for _ in range(_POSTURE_ROUNDS):
        _, jacobians = chain.linearise(poses, goals)
        hessian = jacobians @ jacobians.swapaxes(1, 2) * _GOAL_WEIGHT + np.eye(poses.shape[1])
        wanted = fractions * (posture - poses)
        step = bounded_step(hessian, wanted, chain.lower - poses, chain.upper - poses)
        if np.abs(step).max() < _SETTLED:
            break
        # The null space is curved, so the step leaves the goals a little.
        tried, errors = descend(chain, goals, poses + step, rounds=8)
        nearer = ((tried - posture) ** 2).sum(axis=1) < ((poses - posture) ** 2).sum(axis=1)
        on_goal = misses(errors) <= min(tolerance, 5 * PRECISION)
        accepted = (nearer & on_goal)[:, None]
        poses = np.where(accepted, tried, poses)
        fractions = np.where(accepted, fractions, fractions / 2)
    return poses

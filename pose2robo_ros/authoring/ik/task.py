"""One chain's path to follow, and how to check an answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Array
from .chain import Chain, ChainGoals
from .descent import descend, errors_at, misses, refine, towards_posture

JUMP = 0.35  # rad in one frame, beyond what the targets' own move explains
_SLOW = 0.5  # rad/s: a path is never rejected for a speed below this
_USUAL_GAIN = 1.5  # joint motion over the targets' travel, away from singularities
_MAX_GAIN = 3  # and near them
_TARGET_CUT = 0.3  # rad in one frame, beyond which the targets jump and so may the joints
_CUT_GAIN = 50
_SHORTEST_LEVER = 0.01  # m
_RANK_TOLERANCE = 1e-4
_LOOSE_PRECISION = 1e-5
_SEED_SPREAD = 0.3  # rad
_MAX_RESTARTS = 1024  # before a goal counts as out of reach
_FAR_FROM_POSTURE = 0.5  # rad, beyond which another branch may be nearer


class OutOfReach(Exception):
    """No pose was found that meets the goal in this row."""

    def __init__(self, row: int) -> None:
        self.row = row


@dataclass(frozen=True, eq=False)
class Task:
    """A chain, the goals that it is to follow, and the checks of an answer.

    Attributes:
        posture: (frames, free), the pose that a redundant chain prefers.
        guided: The posture is a motion to stay close to, and not just a comfortable pose.
    """

    chain: Chain
    goals: ChainGoals
    times: Array
    posture: Array
    guided: bool
    tolerance: float
    progress: Callable[[float], None]

    def _random_jacobians(self, count: int) -> Array:
        poses = self.chain.random_poses(count, np.random.default_rng(0))
        return self.chain.linearise(poses, self.goals.at(0))[1]

    @cached_property
    def is_redundant(self) -> bool:
        """Tell whether the Jacobian has a null space, in poses that are not singular."""
        rank = np.linalg.matrix_rank(self._random_jacobians(4), _RANK_TOLERANCE).max()
        return bool(rank < len(self.chain.columns))

    @cached_property
    def travel(self) -> Array:
        """Estimate the radians of joint motion (frames - 1,) that each frame asks for."""
        moves = np.linalg.norm(np.diff(self.goals.positions, axis=0), axis=2) / self._lever
        angles = np.sqrt((np.diff(self.goals.rotations, axis=0) ** 2).sum(axis=(2, 3)) / 2)
        others = np.abs(np.diff(np.hstack([self.goals.offsets, self.posture]), axis=0))
        return np.asarray(np.maximum(np.hypot(moves, angles).max(axis=1), others.max(axis=1)))

    @cached_property
    def _lever(self) -> float:
        """Estimate an elbow's lever, as half of the chain's longest."""
        jacobians = self._random_jacobians(16)
        linear = jacobians.reshape(*jacobians.shape[:2], -1, 2, 3)[..., 0, :]
        levers = np.linalg.norm(linear, axis=-1).mean(axis=0)
        return max(float(levers.max()) / 2, _SHORTEST_LEVER)

    @cached_property
    def usual_steps(self) -> Array:
        """Compute the longest steps (frames - 1, free) that targets and velocity limits allow."""
        spans = np.diff(self.times)
        mean_speed = max(self.travel.sum() / spans.sum(), _SLOW)
        at_mean_speed = np.minimum(mean_speed * spans, JUMP / 2)
        steps = (_USUAL_GAIN * np.maximum(self.travel, at_mean_speed))[:, None]
        # No search can keep within velocity limits if the targets themselves are far too fast.
        within_limits = np.clip(self.chain.velocity * spans[:, None], steps / 5, steps)
        return np.asarray(np.maximum(within_limits, np.abs(np.diff(self.posture, axis=0))) + 1e-3)

    def speed_ratio(self, path: Array) -> float:
        """Compare a path's steps with `usual_steps`.

        At most 1 if no joint outruns its velocity limit, or moves much more than the targets.
        """
        if len(path) < 2:
            return 0.0
        return float((np.abs(np.diff(path, axis=0)) / self.usual_steps).max())

    @cached_property
    def longest_steps(self) -> Array:
        """Compute the steps (frames - 1,) beyond which a joint has jumped."""
        cuts = np.maximum(self.travel - _TARGET_CUT, 0.0)
        explained = _MAX_GAIN * self.travel + _CUT_GAIN * cuts
        return np.asarray(JUMP + explained + _SLOW * np.diff(self.times))

    def jumps(self, path: Array) -> Array:
        """Find the rows that the path jumps to."""
        return np.flatnonzero(np.abs(np.diff(path, axis=0)).max(axis=1) > self.longest_steps) + 1

    def met(self, errors: Array) -> Array:
        """Mark the rows of errors that are within the tolerance."""
        return np.asarray(misses(errors) <= self.tolerance)

    def polished(self, path: Array) -> Array | None:
        """Bring every frame of a path onto its goal. Returns None if one does not get there."""
        # Loosely at first: near a singularity the last digits would cost large, noisy steps.
        path, errors = descend(self.chain, self.goals, path, rounds=6, precision=_LOOSE_PRECISION)
        rows = np.flatnonzero(misses(errors) > self.tolerance / 2)
        path[rows], errors = descend(self.chain, self.goals.at(rows), path[rows])
        if not self.met(errors).all():
            return None
        # Frames that stop just short of their goals would show as noise in the path's jerk.
        finer = refine(self.chain, self.goals, path)
        still_met = self.met(errors_at(self.chain, self.goals, finer))
        return np.where(still_met[:, None], finer, path)

    def restarts(self, row: int, count: int, near: Array) -> tuple[Array, Array]:
        """Descend from `near` and from random poses, and return the poses and their errors."""
        random = np.random.default_rng([row, count])
        seeds = self.chain.random_poses(count, random)
        nearby = count // 4  # these leave a singular pose without leaving its neighbourhood
        seeds[:nearby] = near + random.normal(size=(nearby, len(near))) * _SEED_SPREAD
        seeds[0] = near
        return descend(self.chain, self.goals.at(row), seeds, rounds=30 + count // 8)

    def solutions(self, row: int, count: int, near: Array) -> Array:
        """Find up to `count` poses that meet one row's goal, nearest first. Raises OutOfReach."""
        poses, errors = self.restarts(row, count, near)
        if not self.met(errors).any():
            poses, errors = self.restarts(row, _MAX_RESTARTS, near)
        if not self.met(errors).any():
            raise OutOfReach(row)
        met = poses[self.met(errors)]
        poses = np.array([self.chain.shifted(pose[None], near)[0] for pose in met])
        return np.asarray(poses[np.argsort(((poses - near) ** 2).sum(axis=1))][:count])

    def first_pose(self) -> Array:
        """Find the solution of the first frame that is nearest to the posture."""
        posture = self.posture[0]
        goal = self.goals.at(0)
        poses, errors = descend(self.chain, goal, posture[None])
        if not self.met(errors)[0] or np.abs(poses - posture).max() > _FAR_FROM_POSTURE:
            poses = self.solutions(0, 32, posture)[:6]
        if self.is_redundant:
            poses = towards_posture(self.chain, goal, poses, posture, self.tolerance)
        return np.asarray(poses[((poses - posture) ** 2).sum(axis=1).argmin()])

"""Move closed linkages from frame to frame, so that they stay on one assembly branch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError, listing
from ...model.robot.closure import MAX_STEP, SETTLED, Closure, normal_equations
from ...model.robot.linkage import MAX_GAP, MIN_CONDITION, STAGE, Linkage
from ...model.robot.mechanics import Point
from .descent import bounded_step

_MAX_STAGES = 64
_STAGE_ROUNDS = 3
_FINAL_ROUNDS = 30
# Radians of a motor for a move of the output by the linkage's own size. Beyond this, a tenth of a
# millimetre in the animation would swing a small robot's motor by over ten degrees.
_MAX_GAIN = 200.0
_SAME_BRANCH = 1e-3  # of the linkage's size


def frame_points(link: str, lever: float) -> list[tuple[str, Point]]:
    """List four points of a link that together fix its pose: its origin, and one on each axis."""
    return [(link, tuple(point)) for point in lever * np.eye(4, 3, k=-1)]


def points_of_frames(root_from_link: Array, lever: float) -> Array:
    """Compute where `frame_points` are, (frames, 4, 3), for link poses (frames, 4, 4)."""
    tips = lever * np.eye(4, 3, k=-1) @ root_from_link[:, :3, :3].swapaxes(1, 2)
    return np.asarray(root_from_link[:, None, :3, 3] + tips)


class Follower:
    """Keeps loops closed while some joints are given and some points have goals.

    Args:
        closure: The loops, and the points that have goals.
        free: The columns of `closure.joints` that are solved for. The others are given.
        bounds: The lowest and highest position of each joint, or None.
    """

    def __init__(
        self, closure: Closure, free: Array, bounds: tuple[Array, Array] | None = None
    ) -> None:
        self._closure = closure
        self._free = free
        self._is_given = ~np.isin(np.arange(len(closure.joints)), free)
        self._bounds = bounds

    def move(self, pose: Array, given: Array, goals: Array | None) -> tuple[Array, Array]:
        """Go from a closed pose (joints,) to the `given` joints and the `goals` (points, 3).

        A long way is taken in stages. Returns the new pose and its errors, which are not zero if
        the goals are out of reach.
        """
        closure = self._closure
        travel = (given - pose) * self._is_given
        longest = np.abs(travel / closure.units).max()
        if goals is not None:
            first_goals = closure.goal_points(pose[None])[0]
            longest = max(longest, 2 * np.abs(goals - first_goals).max() / closure.size)
        stages = min(math.ceil(longest / STAGE + 1e-9), _MAX_STAGES)
        for stage in range(1, stages):
            between = None
            if goals is not None:
                between = first_goals + (goals - first_goals) * stage / stages
            pose, _ = self._settle(pose + travel / stages, between, _STAGE_ROUNDS)
        return self._settle(np.where(self._is_given, given, pose), goals, _FINAL_ROUNDS)

    def _settle(self, pose: Array, goals: Array | None, rounds: int) -> tuple[Array, Array]:
        free = self._free
        units = self._closure.units[free]
        pose = pose.copy()
        for _ in range(rounds):
            errors, jacobians = self._closure.linearise(pose[None], goals)
            jacobians = jacobians[:, free]
            hessians, gradients = normal_equations(errors, jacobians)
            if self._bounds is None:
                step = np.linalg.solve(hessians, gradients)[0, :, 0]
            else:
                lower, upper = ((bound - pose)[None, free] / units for bound in self._bounds)
                step = bounded_step(hessians, gradients[..., 0], lower, upper)[0]
            longest = np.abs(step).max(initial=0.0)
            pose[free] += step * units * MAX_STEP / max(longest, MAX_STEP)
            if longest < SETTLED:
                return pose, errors[0] + step @ jacobians[0]
        return pose, errors[0]

    def motor_gains(self, poses: Array, goals: Array | None, motors: Array) -> Array:
        """Measure how far the `motors` columns move for a small change of what is asked: (poses,).

        It grows without bound where the output no longer determines them.
        """
        errors, jacobians = self._closure.linearise(poses, goals)
        hessians, _ = normal_equations(0 * errors, jacobians[:, self._free])
        variances = np.diagonal(np.linalg.inv(hessians), axis1=1, axis2=2)
        return np.asarray(np.sqrt(variances[:, np.isin(self._free, motors)].max(axis=1, initial=0)))


def is_determined(gains: Array) -> Array:
    """Tell where `Follower.motor_gains` are small enough for the motors to be trusted."""
    return np.asarray(gains < _MAX_GAIN)


def require_held(
    linkage: Linkage,
    poses: Array,
    links: Sequence[str],
    place: Callable[[int], str],
    is_exact: bool = True,
) -> Array:
    """Prove that the motors of these poses (frames, joints) put the linkage in them.

    Returns the poses that the motors give. If the poses only nearly close the loops, `is_exact` is
    False and the caller compares them. Raises SafetyError at the first frame, which `place` names,
    that is singular or on another assembly branch.
    """
    completed, gaps = linkage.complete(poses[:, linkage.motor_rows])
    is_held = (gaps.max(axis=1) <= MAX_GAP) & (linkage.condition(completed) >= MIN_CONDITION)
    if is_exact and linkage.loops:
        # A crossed four-bar closes at the same point as an uncrossed one, so pivots count too.
        pivots, _, ends = linkage.closure.locate(np.vstack([poses, completed]))
        points = np.concatenate([pivots, ends], axis=1)
        apart = np.abs(points[: len(poses)] - points[len(poses) :]).max(axis=(1, 2))
        is_held &= apart < _SAME_BRANCH * linkage.closure.size
    if not is_held.all():
        raise singular(linkage, links, place(int(is_held.argmin())))
    return completed


def singular(linkage: Linkage, links: Sequence[str], place: str) -> SafetyError:
    """Build the error for a pose at or beyond a singularity."""
    return SafetyError(
        f"{place}: this pose of {listing(links)} is at or beyond a singularity of its linkage, "
        f"where {listing(linkage.driven)} no longer control it; keep it nearer to its rest pose"
    )

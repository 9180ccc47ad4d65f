"""Which self-collisions count against a move that we add to a clip.

Collision shapes are rough, and some overlap where the real parts do not. A rehearsal ignores every
pair that touches in the rest pose. That will not do here: a Panda's hand touches its forearm at
zero, and is just what a careless move hits. So such a pair is excused only where a move begins
or ends near the rest pose, and never in passing; unless it touches in most other poses too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ...formats.description.solids import Solid
from ...model.arrays import Array
from ...model.robot.limits import robot_limits
from ...model.robot.model import Robot
from .collider import GRAZE, Collider, Pair

CLEARANCE = 0.01  # m between hulls, that a detour keeps if it can
_ROUGH_SHAPES = 0.01  # m: an overlap in the pose to be reached that is put down to its shapes
_NEAR_REST = 0.3  # rad
_TRIAL_POSES = 40


class Clearance:
    """Poses are the robot's pose vectors."""

    def __init__(
        self, robot: Robot, solids: Sequence[Solid], disabled: Collection[frozenset[str]]
    ) -> None:
        limits = robot_limits(robot).select(robot.joint_names)
        self._rest = robot.neutral()
        self._near_rest = _NEAR_REST * limits.per_radian
        self._collider = collider = Collider(robot, solids, self._rest, disabled, CLEARANCE)
        self._brush_depths: dict[Pair, float] = {}
        collider.ignored = set()
        if collider.touching:
            half_turn = np.pi * limits.per_radian
            lower = np.fmin(np.maximum(limits.lower, self._rest - half_turn), self._rest)
            upper = np.fmax(np.minimum(limits.upper, self._rest + half_turn), self._rest)
            trials = np.random.default_rng(0).uniform(lower, upper, (_TRIAL_POSES, len(lower)))
            touches = Counter(
                pair
                for pose in trials
                for pair, gap in collider.hull_gaps(pose).items()
                if gap < GRAZE
            )
            collider.ignored = {
                pair for pair in collider.touching if touches[pair] > _TRIAL_POSES / 2
            }

    def columns_between(self, pair: Pair) -> list[int]:
        return self._collider.columns_between(pair)

    def collision_test(self, start: Array, goal: Array) -> Callable[[Array], Pair | None]:
        """A function that names a pair that collides in a pose on the way between these two.

        What overlaps at the start may stay as deep, since the robot does stand there.
        """
        allowed = self._collider.overlaps(start)
        for pair, depth in self._collider.overlaps(goal).items():
            allowed[pair] = max(allowed.get(pair, 0.0), min(depth, _ROUGH_SHAPES))

        def collision(pose: Array) -> Pair | None:
            for pair, depth in self._collider.overlaps(pose).items():
                is_deeper = pair not in allowed or depth > allowed[pair] + GRAZE
                if not is_deeper or depth <= self._brush_depth(pair):
                    continue
                ends_so = self._is_as_at_rest(pair, start) or self._is_as_at_rest(pair, goal)
                if not (ends_so and self._is_as_at_rest(pair, pose)):
                    return pair
            return None

        return collision

    def clearance_test(self, start: Array, goal: Array) -> Callable[[Array], Pair | None]:
        """The same for hulls that come within CLEARANCE, or much nearer than at the two ends."""
        least: dict[Pair, float] = {}
        for pose in (start, goal):
            for pair, gap in self._collider.hull_gaps(pose).items():
                least[pair] = min(least.get(pair, CLEARANCE), gap / 2, gap - GRAZE / 2)

        def too_near(pose: Array) -> Pair | None:
            for pair, gap in self._collider.hull_gaps(pose).items():
                if gap < least.get(pair, CLEARANCE):
                    return pair
            return None

        return too_near

    def _is_as_at_rest(self, pair: Pair, pose: Array) -> bool:
        """Whether these links touch in the rest pose, and stand nearly so against one another."""
        is_near_rest = np.abs(pose - self._rest) <= self._near_rest
        between = self.columns_between(pair)
        return pair in self._collider.touching and bool(is_near_rest[between].all())

    def _brush_depth(self, pair: Pair) -> float:
        if pair not in self._brush_depths:
            self._brush_depths[pair] = self._collider.brush_depth(pair)
        return self._brush_depths[pair]

"""Plan the moves that we add to a clip, such as a lead-in, so that they do not collide."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError, warn
from ...model.robot.limits import Limits
from ...trajectory.collision.checker import CollisionChecker
from ...trajectory.collision.pairs import Pair as Pair
from ...trajectory.collision.path import pose_vectors
from ...trajectory.curve.through_frames import mimic_positions
from ...trajectory.curve.trajectory import Trajectory, join
from ...trajectory.preparation.collisions import CollisionCheck
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.constrained import slowed_for_constraints
from ...trajectory.safety.moves import straight_move
from .detour import detour

LIVE_CLEARANCE = 0.01  # m: how far short of a collision `live` stops
_DETOUR_CLEARANCE = 0.01  # m: what a way round keeps, if it can


class TransitionPlanner:
    """Plans moves between poses that avoid the robot's own links and the known obstacles.

    It uses the shapes that `preparation` has loaded. If that skips collisions, so does this.
    """

    def __init__(self, preparation: Preparation) -> None:
        check = preparation.find_check(CollisionCheck)
        self._checker = check.checker if check else None

    def between(
        self, start: Array, goal: Array, limits: Limits, others: Mapping[str, float] | None = None
    ) -> Trajectory:
        """Plan a move from rest to rest: the straight line, or a way round if that collides.

        Raises SafetyError, naming the links, if there is no way.

        Args:
            start, goal: Positions of the joints of `limits`.
            others: Where further joints stand.
        """
        legs = [straight_move(start, goal, limits.kinematic)]  # refuses ends outside the limits
        if self._checker and (vias := _way_round(self._checker, start, goal, limits, others)):
            corners = pairwise([start, *vias, goal])
            legs = [straight_move(first, last, limits.kinematic) for first, last in corners]
        return join(*(slowed_for_constraints(leg, limits) for leg in legs))

    def collision(
        self,
        trajectory: Trajectory,
        others: Mapping[str, float] | None = None,
        clearance: float = 0.0,
    ) -> Pair | None:
        """Name the first two links that collide on a move, or come within `clearance` (m).

        Links that are too close at its start may move apart. Returns None if the move is clear.
        """
        if self._checker is None or len(trajectory.times) == 1:
            return None
        return next(iter(self._checker.blocking_curve(trajectory, others, clearance)), None)


def _way_round(
    checker: CollisionChecker,
    start: Array,
    goal: Array,
    limits: Limits,
    others: Mapping[str, float] | None,
) -> list[Array]:
    """Find the poses to pass through: none if the straight line is clear."""
    robot = checker.robot

    def poses(*positions: Array) -> Array:
        return pose_vectors(robot, limits.joint_names, np.stack(positions), others)

    move = checker.move(poses(start, goal))
    hit = move.blocking(poses(start, goal))
    if not hit:
        return []
    if at_goal := move.blocking(poses(goal)):
        raise collision_refusal(at_goal[0], "in the pose to be reached", "change that pose")

    # Only the joints between the links that collide leave the line.
    between = {joint for pair in hit for joint in checker.joints_between(pair)}
    is_free = [robot.joint_names[robot.axes[name].column] in between for name in limits.joint_names]

    def confine(positions: Array) -> Array:
        return mimic_positions(np.clip(positions, limits.lower, limits.upper), limits)

    def search(clearance: float) -> list[Array]:
        roomy = checker.move(poses(start, goal), clearance)
        return detour(
            start,
            goal,
            limits.per_radian * is_free,
            confine,
            is_clear=lambda first, last: roomy.is_clear(poses(first, last)),
            look_clear=lambda positions: roomy.look_clear(poses(*positions)),
        )

    for clearance in (_DETOUR_CLEARANCE, 0.0):
        if vias := search(clearance):
            known = "the given obstacles" if checker.has_obstacles else "its own links"
            warn(
                f'on the straight way to the next pose, "{hit[0][0]}" would hit "{hit[0][1]}", '
                f"so the robot goes round; only {known} are known, so keep clear of it"
            )
            return vias
    raise collision_refusal(
        hit[0], "on the way to the next pose, and no way round was found", "move the robot nearer"
    )


def collision_refusal(pair: Pair, where: str, cure: str) -> SafetyError:
    """Make the error for a move that is not sent because two links would collide."""
    return SafetyError(
        f'"{pair[0]}" would hit "{pair[1]}" {where}, so the move was not sent; {cure}, or, if '
        "these links may touch, disable the pair in an SRDF and give it as `srdf=`"
    )

"""The moves that we add to a clip, such as a lead-in: never through the robot itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ...formats.description.srdf import read_disabled_pairs
from ...model.arrays import Array
from ...model.errors import InputError, MissingDependencyError, SafetyError, warn
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from ...trajectory.curve.through_frames import mimic_positions
from ...trajectory.curve.trajectory import Trajectory, join
from ...trajectory.safety.constrained import slowed_for_constraints
from ...trajectory.safety.moves import straight_move
from .detour import detours

if TYPE_CHECKING:
    from ...analysis.sim.clearance import Clearance

_FINE_STRIDE = 0.01  # rad of any joint between two looks at what is sent: 1 cm at 1 m
_COARSE_STRIDE = 0.05  # the same while searching
_LOOKS_IN_A_SPAN = 16  # to measure how far a curve travels
_MAX_DETOURS = 5  # that the fine look may turn down

Pair = tuple[str, str]
_Test = Callable[[Array], Pair | None]


class TransitionPlanner:
    """Loads the robot's shapes once. `srdf` names the pairs of links that may touch."""

    def __init__(self, robot: Robot, srdf: str | PathLike[str] | None = None) -> None:
        self._robot = robot
        self._per_radian = robot_limits(robot).select(robot.joint_names).per_radian
        self._clearance: Clearance | None = None
        disabled = set() if srdf is None else read_disabled_pairs(srdf, robot)
        try:
            from ...formats.description.solids import load_solids

            solids, self._unchecked = load_solids(robot)
            if solids:
                from ...analysis.sim.clearance import Clearance

                self._clearance = Clearance(robot, solids, disabled)
        except (MissingDependencyError, InputError) as error:
            self._unchecked = [f"collisions: {error}"]

    def lines(self) -> list[str]:
        """What cannot be checked, and why."""
        return [
            f"unchecked: the lead-in and other moves between poses are not checked for self-{what}"
            for what in self._unchecked
        ]

    def between(
        self, start: Array, goal: Array, limits: Limits, others: Mapping[str, float] | None = None
    ) -> Trajectory:
        """From rest to rest: the straight line, or a way round if that collides.

        `start` and `goal` are of the joints of `limits`, and `others` is where further joints
        stand. Raises SafetyError, naming the links, if there is no way.
        """
        legs = [straight_move(start, goal, limits.kinematic)]  # refuses ends outside the limits
        if self._clearance is not None:
            space = self._space(limits.joint_names, others)
            vias = _way_round(self._clearance, space, start, goal, limits)
            if vias:
                corners = pairwise([start, *vias, goal])
                legs = [straight_move(first, last, limits.kinematic) for first, last in corners]
        return join(*(slowed_for_constraints(leg, limits) for leg in legs))

    def collision(
        self, trajectory: Trajectory, others: Mapping[str, float] | None = None
    ) -> Pair | None:
        """Two links that collide on any kind of move; None if none do, or none can be checked."""
        if self._clearance is None or len(trajectory.times) == 1:
            return None
        space = self._space(trajectory.joint_names, others)
        rows = np.linspace(0, len(trajectory.times) - 1, _LOOKS_IN_A_SPAN * len(trajectory.times))
        times = np.interp(rows, np.arange(len(trajectory.times)), trajectory.times)
        steps = np.abs(np.diff(space.poses(trajectory.sample(times)), axis=0)) / self._per_radian
        travel = np.r_[0.0, np.cumsum(steps.max(axis=1))]
        looks = np.linspace(0.0, travel[-1], int(travel[-1] / _FINE_STRIDE) + 2)
        poses = space.poses(trajectory.sample(np.interp(looks, travel, times)))
        return _first_found(self._clearance.collision_test(poses[0], poses[-1]), poses)

    def _space(self, joint_names: Sequence[str], others: Mapping[str, float] | None) -> _Space:
        robot = self._robot
        standing = robot.neutral()
        for column, name in enumerate(robot.joint_names):
            if others and np.isfinite(others.get(name, np.nan)):
                standing[column] = others[name]
        return _Space(robot, tuple(joint_names), standing, self._per_radian)


@dataclass(frozen=True, eq=False)
class _Space:
    """Some joints that move, while the others stand. The arrays are of the robot's pose vector."""

    robot: Robot
    joint_names: tuple[str, ...]
    standing: Array
    per_radian: Array

    def poses(self, positions: Array) -> Array:
        """(n, joints that move) to pose vectors."""
        leaders = self.robot.leader_map(self.joint_names)
        columns = [self.robot.joint_names.index(name) for name in leaders.joint_names]
        poses = np.tile(self.standing, (len(positions), 1))
        poses[:, columns] = leaders.positions(positions)
        return poses

    def line(self, start: Array, goal: Array, stride: float) -> Array:
        """Pose vectors along a straight line, no further apart than `stride`."""
        first, last = self.poses(np.stack([start, goal]))
        distance = (np.abs(last - first) / self.per_radian).max()
        return np.asarray(np.linspace(first, last, int(np.ceil(distance / stride)) + 1))


def _first_found(test: _Test, poses: Array) -> Pair | None:
    for pose in poses:
        if pair := test(pose):
            return pair
    return None


def _way_round(
    clearance: Clearance, space: _Space, start: Array, goal: Array, limits: Limits
) -> list[Array]:
    """The poses to pass through: none if the straight line is clear."""
    ends = space.poses(np.stack([start, goal]))
    collides = clearance.collision_test(*ends)
    if pair := collides(ends[1]):
        raise collision_refusal(pair, "in the pose to be reached", "change that pose")
    line = space.line(start, goal, _FINE_STRIDE)
    hit = list(dict.fromkeys(filter(None, map(collides, line))))
    if not hit:
        return []

    # Only the joints between the links that collide leave the line.
    columns = {column for pair in hit for column in clearance.columns_between(pair)}
    is_free = [space.robot.axes[name].column in columns for name in limits.joint_names]

    def confine(positions: Array) -> Array:
        return mimic_positions(np.clip(positions, limits.lower, limits.upper), limits)

    def is_clear_by(test: _Test, stride: float) -> Callable[[Array, Array], bool]:
        return lambda first, last: not _first_found(test, space.line(first, last, stride))

    is_clear = is_clear_by(collides, _FINE_STRIDE)
    for test in (clearance.clearance_test(*ends), collides):  # with room to spare, if possible
        found = detours(
            start, goal, limits.per_radian * is_free, confine, is_clear_by(test, _COARSE_STRIDE)
        )
        for vias in islice(found, _MAX_DETOURS):
            if all(is_clear(*leg) for leg in pairwise([start, *vias, goal])):
                warn(
                    f'on the straight way to the next pose, "{hit[0][0]}" would hit "{hit[0][1]}", '
                    "so the robot goes round; only its own links are known, so keep clear of it"
                )
                return vias
    raise collision_refusal(
        hit[0], "on the way to the next pose, and no way round was found", "move the robot nearer"
    )


def collision_refusal(pair: Pair, where: str, cure: str) -> SafetyError:
    return SafetyError(
        f'"{pair[0]}" would hit "{pair[1]}" {where}, so the move was not sent; {cure}, or, if '
        "these links may touch, disable the pair in an SRDF and give it as --srdf"
    )

"""Inverse kinematics for links that closed linkages move.

The open-tree planner may restart from any pose, which here could be another assembly branch. So
these targets are followed from the start pose instead, with the loops as further equations.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError, listing
from ...model.geometry.transforms import pose_to_matrix
from ...model.motion import Motion
from ...model.robot.closure import Closure
from ...model.robot.limits import Limits
from ...model.robot.mechanics import Point
from ...model.robot.model import Robot
from .follower import Follower, frame_points, points_of_frames, require_held
from .task import JUMP

_POSE_WIDTH = 7
_RESTARTS = 8
_RESTART_SPREAD = 0.7  # rad
_MAX_GAIN = 30.0  # rad of a joint for a move of the targets by the linkage's size
_FRAMES_PER_REPORT = 64


class LinkedTask:
    """Targets whose links share joints, some of them in linkages.

    Args:
        robot: The robot.
        motion: Gives the times, and the frames' names in messages.
        paths: For each link, (frames, 3) positions or (frames, 7) poses in the root's frame.
        free: The joints of the pose vector that may move.
        limits: The limits of the robot's axes.
        tolerance: The largest miss, in m and in rad.
    """

    def __init__(
        self,
        robot: Robot,
        motion: Motion,
        paths: Mapping[str, Array],
        free: Collection[str],
        limits: Limits,
        tolerance: float,
    ) -> None:
        tree = robot.tree
        self._robot = robot
        self._motion = motion
        self._tolerance = tolerance
        found = [linkage for link in paths for linkage in robot.linkages_above(link)]
        self._linkages = list(dict.fromkeys(found))
        linked = {name for linkage in self._linkages for name in linkage.joints}
        axes = [axis for link in paths for j in tree.chain(link) for axis in tree.axes_of[j.name]]
        self._names = tree.leaders([*linked, *(axis.name for axis in axes)])

        self._lever = max(linkage.closure.size for linkage in self._linkages) / 2
        points: list[tuple[str, Point]] = []
        goals = []
        for link, path in paths.items():
            if path.shape[1] == _POSE_WIDTH:
                points += frame_points(link, self._lever)
                goals.append(points_of_frames(pose_to_matrix(path), self._lever))
            else:
                points.append((link, (0.0, 0.0, 0.0)))
                goals.append(path[:, None])
        self._point_links = [link for link, _ in points]
        self._goals = np.concatenate(goals, axis=1)
        loops = [loop for linkage in self._linkages for loop in linkage.loops]
        couplings = [coupling for linkage in self._linkages for coupling in linkage.couplings]
        self._closure = Closure(tree, self._names, loops, couplings, points)

        own = limits.select(self._names)
        self._lower = own.lower.copy()
        self._upper = own.upper.copy()
        for linkage in self._linkages:
            rows = np.array([self._names.index(name) for name in linkage.joints])
            lower, upper = linkage.passive_stops(own.lower[rows], own.upper[rows])
            self._lower[rows[linkage.free_rows]] = lower[linkage.free_rows]
            self._upper[rows[linkage.free_rows]] = upper[linkage.free_rows]
        passive = [each.joints[row] for each in self._linkages for row in each.free_rows]
        is_free = np.isin(self._names, [*free, *passive])
        self._free = np.flatnonzero(is_free)
        self._inner = np.flatnonzero(is_free & np.isin(self._names, list(linked)))

    def solve(self, postures: Array, progress: Callable[[float], None]) -> Array:
        """Find pose vectors (frames, joints) near `postures` that meet the targets.

        The linkages alone are tried first, so that a neck does not rotate the body needlessly.
        Raises SafetyError for a target that is out of reach, singular or reached only by a jump.
        """
        tree = self._robot.tree
        columns = [tree.joint_names.index(name) for name in self._names]
        preferred = self._robot.tree_poses(postures)[:, columns]
        path = None
        if len(self._inner) < len(self._free):
            with suppress(SafetyError):
                path = self._follow(self._inner, preferred, progress)
        if path is None:
            path = self._follow(self._free, preferred, progress)
        poses = postures.copy()
        for name, column in zip(self._names, path.T, strict=True):
            if name in self._robot.joint_names:
                poses[:, self._robot.joint_names.index(name)] = column
        return poses

    def _follow(self, free: Array, preferred: Array, progress: Callable[[float], None]) -> Array:
        follower = Follower(self._closure, free, (self._lower, self._upper))
        outer = np.setdiff1d(free, self._inner)
        path = np.empty_like(preferred)
        path[0] = self._first_pose(follower, preferred[0], outer)
        for row in range(1, len(path)):
            # What the targets leave open moves as the preferred pose does.
            guess = path[row - 1].copy()
            guess[outer] += preferred[row, outer] - preferred[row - 1, outer]
            path[row], errors = follower.move(guess, preferred[row], self._goals[row])
            if not self._is_met(errors):
                raise self._out_of_reach(row, errors)
            if row % _FRAMES_PER_REPORT == 0:
                progress(row / len(path))
        for linkage in self._linkages:
            own = [self._names.index(name) for name in linkage.joints]
            require_held(linkage, path[:, own], list(dict.fromkeys(self._point_links)), self._place)
        self._require_no_jump(path, preferred)
        return path

    def _first_pose(self, follower: Follower, start: Array, outer: Array) -> Array:
        """Reach the first goals from the start, or else with the other joints placed at random."""
        random = np.random.default_rng(0)
        failures = []
        for attempt in range(_RESTARTS if len(outer) else 1):
            guess = start.copy()
            if attempt:
                guess[outer] += random.normal(0.0, _RESTART_SPREAD, len(outer))
            guess[outer] = np.clip(guess, self._lower, self._upper)[outer]
            pose, errors = follower.move(guess, start, self._goals[0])
            if self._is_met(errors):
                return pose
            failures.append(errors)
        raise self._out_of_reach(0, min(failures, key=lambda errors: float(errors @ errors)))

    def _is_met(self, errors: Array) -> bool:
        """Tell whether no point misses by more than the tolerance, as a length or as an angle."""
        miss = np.abs(errors).max() * self._closure.size
        return bool(miss <= self._tolerance * min(self._lever, 1.0))

    def _require_no_jump(self, path: Array, preferred: Array) -> None:
        commanded = np.flatnonzero(np.isin(self._names, self._robot.joint_names))
        steps = np.abs(np.diff(path - preferred, axis=0) / self._closure.units)[:, commanded]
        travel = np.abs(np.diff(self._goals, axis=0)).max(axis=(1, 2)) / self._closure.size
        is_jump = steps.max(axis=1) > JUMP + _MAX_GAIN * travel
        if is_jump.any():
            row = int(is_jump.argmax())
            joint = self._names[commanded[steps[row].argmax()]]
            raise SafetyError(
                f"{self._place(row + 1)}: to keep {listing(dict.fromkeys(self._point_links))} on "
                f'the path, "{joint}" would jump; keep the path further from singular poses'
            )

    def _place(self, row: int) -> str:
        motion = self._motion
        return f"{motion.source}: frame {motion.frame_numbers[row]:g} ({motion.times[row]:.3f} s)"

    def _out_of_reach(self, row: int, errors: Array) -> SafetyError:
        misses = np.linalg.norm(errors[self._closure.closure_rows :].reshape(-1, 3), axis=1)
        return SafetyError(
            f'{self._place(row)}: the target of "{self._point_links[misses.argmax()]}" is out of '
            f"reach of its linkage by about {np.linalg.norm(errors) * self._closure.size:.5f} m, "
            "within the joints' limits; move it closer (positions are in metres)"
        )

"""Solve the motors of one closed linkage from those of its joints that a rig animates."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, SafetyError, listing
from ...model.geometry.turns import wrapped
from ...model.robot.closure import Closure
from ...model.robot.kinematics import link_poses
from ...model.robot.limits import Limits
from ...model.robot.linkage import MAX_GAP, Linkage
from ...model.robot.model import Robot
from ...model.robot.rig_tree import rig_tree
from ..ik.follower import (
    Follower,
    frame_points,
    is_determined,
    points_of_frames,
    require_held,
    singular,
)
from .residuals import MAX_ROTATION

_STILL = 1e-5  # rad or m: Blender's single precision moves a bone by less
_AT_REST = 1e-3  # rad or m: as does its IK
_NUDGE = 0.05  # rad, away from a drawn pose that may be singular
_RANK_TOLERANCE = 1e-3
_SIX_AXES = 6

Columns = Mapping[str, Array]
Place = Callable[[int], str]


class MotorSolver:
    """Follows one linkage through a clip or a live take, on one assembly branch.

    A rig may have bones for the output, for the motors, or for both. Those that move lead, and the
    output leads if both do. The arguments are as for `LinkageSolver`.
    """

    def __init__(
        self,
        robot: Robot,
        linkage: Linkage,
        animated: set[str],
        rest: Mapping[str, float],
        limits: Limits,
    ) -> None:
        self._linkage = linkage
        self._tree = rig_tree(robot).robot
        self._output = rig_tree(robot).outputs[linkage]
        self._rest = rest
        self._links = [self._output.link] if self._output.link else list(linkage.passive)
        own = limits.select(linkage.joints)
        self._stops = linkage.passive_stops(own.lower, own.upper)
        # Who may lead, in order of precedence: the output, the motors, and any other link.
        groups = [self._output.joints, linkage.driven, linkage.passive]
        self._groups = [[name for name in group if name in animated] for group in groups]
        nudged = linkage.complete(linkage.drawn[None, linkage.motor_rows] + self._nudge()).poses
        self._ratios = linkage.transmission(nudged)[0] / linkage.closure.units[:, None]
        self._ratios *= linkage.closure.units[linkage.motor_rows]
        self._with_platform = linkage.closure
        if self._output.platform:
            points = frame_points(self._output.link, linkage.closure.size / 2)
            self._with_platform = Closure(
                robot.tree, linkage.joints, linkage.loops, linkage.couplings, points
            )
        self.reset()

    def _nudge(self) -> Array:
        return np.asarray(_NUDGE * self._linkage.closure.units[self._linkage.motor_rows])

    def reset(self) -> None:
        """Start again from the drawn pose."""
        self._pose = self._linkage.drawn
        self._leaders: list[str] = []

    def motors(self, columns: Columns, place: Place) -> dict[str, Array]:
        """Solve frames that follow those of the call before. A refusal changes no state."""
        linkage = self._linkage
        leaders = self._choose_leaders(columns)
        if set(leaders) <= set(linkage.driven) and set(linkage.driven) <= columns.keys():
            poses = np.tile(linkage.drawn, (len(columns[leaders[0]]), 1))
            poses[:, linkage.motor_rows] = np.transpose([columns[name] for name in linkage.driven])
            poses = require_held(linkage, poses, self._links, place, is_exact=False)
        elif self._output.platform and leaders is self._groups[0]:
            poses = self._from_platform(columns, place)
        else:
            poses = self._from_joints(leaders, columns, place)
        self._require_within_stops(poses, place)
        self._pose = poses[-1]
        return dict(zip(linkage.driven, poses[:, linkage.motor_rows].T, strict=True))

    def _require_within_stops(self, poses: Array, place: Place) -> None:
        """Refuse what the motors' own limits would let through, in a live take too."""
        allowed = np.clip(poses, *self._stops)
        beyond = np.argwhere(np.abs(poses - allowed) > self._linkage.stop_tolerances)
        if len(beyond):
            row, column = beyond[0]
            raise SafetyError(
                f"{place(row)}: its linkage cannot reach this pose of {listing(self._links)}, "
                f'which needs "{self._linkage.joints[column]}" at {poses[row, column]:.4g}, beyond '
                f"its limit of {allowed[row, column]:.4g}; keep it nearer to its rest pose"
            )

    def _choose_leaders(self, columns: Columns) -> list[str]:
        """Take the first group that moves, or else the first that has ever left its rest pose."""
        for group in self._groups:
            if any(np.ptp(columns[name]) > _STILL for name in group):
                return group
        for group in self._groups:
            away = [abs(columns[name][0] - self._rest.get(name, 0.0)) for name in group]
            if group is self._leaders or max(away, default=0.0) > _AT_REST:
                self._leaders = group
                return group
        return next(group for group in self._groups if group)

    def _from_platform(self, columns: Columns, place: Place) -> Array:
        """Solve the linkage for the platform's pose relative to the base."""
        linkage = self._linkage
        closure = self._with_platform
        floating = np.zeros((len(columns[self._output.joints[0]]), len(self._tree.joint_names)))
        for name in self._output.joints:
            floating[:, self._tree.joint_names.index(name)] = columns[name]
        root_from_output = link_poses(self._tree, floating).matrices(
            self._tree.link_index(self._output.link)
        )
        goals = points_of_frames(root_from_output, linkage.closure.size / 2)
        # With fewer than six axes, a pose by hand is never quite one that the platform can take.
        is_exact = linkage.mobility >= _SIX_AXES
        tolerance = MAX_GAP if is_exact else MAX_ROTATION * closure.size
        free = np.concatenate([linkage.motor_rows, linkage.free_rows])
        given = np.tile(linkage.drawn, (len(goals), 1))
        poses = self._follow(closure, free, given, goals, tolerance, place)
        poses = require_held(linkage, poses, self._links, place, is_exact)
        misses = np.linalg.norm(closure.goal_points(poses) - goals, axis=2).max(axis=1)
        if misses.max() > 2 * tolerance:
            row = int(np.argmax(misses > 2 * tolerance))
            raise self._out_of_reach(place(row), misses[row])
        return poses

    def _from_joints(self, leaders: list[str], columns: Columns, place: Place) -> Array:
        """Solve the linkage for as many of its joints' positions as it has degrees of freedom."""
        linkage = self._linkage
        moving = [name for name in leaders if np.ptp(columns[name]) > _STILL]
        others = [name for group in self._groups for name in group if name in linkage.joints]
        rows = self._independent(linkage.rows_of([*moving, *leaders, *others]))
        if len(rows) < linkage.mobility:
            raise InputError(
                f"{place(0)}: the bones of {listing(dict.fromkeys(others))} do not determine the "
                f"motors {listing(linkage.driven)}; add bones for {listing(self._output.joints)}"
            )
        given = np.tile(linkage.drawn, (len(columns[leaders[0]]), 1))
        given[:, rows] = np.transpose([columns[linkage.joints[row]] for row in rows])
        if not linkage.couplings:  # a whole turn of a passive hinge is no motion of the linkage
            ahead = given[0] - self._pose
            is_passive_hinge = linkage.is_hinge & np.isin(linkage.joints, linkage.passive)
            given += (wrapped(ahead) - ahead) * is_passive_hinge * np.isin(range(len(ahead)), rows)
        free = np.setdiff1d(np.concatenate([linkage.motor_rows, linkage.free_rows]), rows)
        poses = self._follow(linkage.closure, free, given, None, MAX_GAP, place)
        require_held(linkage, poses, self._links, place)
        for name, row in zip(moving, linkage.rows_of(moving), strict=True):
            misses = np.abs(wrapped(columns[name] - poses[:, row]) / linkage.closure.units[row])
            if name in self._output.joints and misses.max() > MAX_ROTATION:
                worst = int(misses.argmax())
                raise self._out_of_reach(place(worst), misses[worst] * linkage.closure.size)
        return poses

    def _independent(self, rows: Array) -> list[int]:
        """Keep each joint whose motion does not follow from that of the joints kept before it."""
        kept: list[int] = []
        for row in rows.tolist():
            rank = np.linalg.matrix_rank(self._ratios[[*kept, row]], _RANK_TOLERANCE)
            if len(kept) < min(rank, self._linkage.mobility):
                kept.append(row)
        return kept

    def _follow(
        self,
        closure: Closure,
        free: Array,
        given: Array,
        goals: Array | None,
        tolerance: float,
        place: Place,
    ) -> Array:
        follower = Follower(closure, free)
        poses = np.empty_like(given)
        pose = self._pose
        for row in range(len(given)):
            pose, errors = follower.move(pose, given[row], None if goals is None else goals[row])
            miss = np.abs(errors).max() * closure.size
            if not miss <= tolerance:
                raise self._out_of_reach(place(row), float(np.linalg.norm(errors)) * closure.size)
            poses[row] = pose
        is_firm = is_determined(follower.motor_gains(poses, goals, self._linkage.motor_rows))
        if not is_firm.all():
            raise singular(self._linkage, self._links, place(int(is_firm.argmin())))
        return poses

    def _out_of_reach(self, place: str, miss: float) -> SafetyError:
        return SafetyError(
            f"{place}: its linkage cannot reach this pose of {listing(self._links)}, and misses it "
            f"by about {1000 * miss:.2f} mm; keep it nearer to its rest pose"
        )

"""Which pairs of links are tested, and how deep each may overlap.

Collision shapes are rough, and some overlap where the real parts do not. Ignoring every pair that
touches in the rest pose will not do: a Panda's hand touches its forearm at zero, and is just what
a careless move hits. So such a pair is excused only near the rest pose, unless it touches in most
other poses too.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import TURN
from ...model.robot.axes import Axis
from ...model.robot.kinematics import link_poses
from .pairs import Pair, finger_axes
from .path import per_radian
from .scene import Scene, relative

GRAZE = 0.001  # m: a smaller gap at rest is a touch, and a smaller overlap is no collision
_ROUGH_SHAPES = 0.01  # m: how deep fingers may press, and links that touch at rest go beyond that
_REST_SLACK = 0.003  # m
_NEAR_REST = 0.3  # rad
_SAME_JOINT = 3  # axes: links this close in the tree nest by design, as in a wrist or a hip
_MAX_BLOCK = 5_000_000  # numbers, for each pose and pair or solid, that a sweep holds at once
_TRIAL_POSES = 24
_MAX_BRUSH = 0.02  # m
_BRUSH_ALLOWANCE = 1.5  # times the deepest brush that was seen
_POSES_IN_A_MOVEMENT = 65
_CORNER_SHARE = 0.25  # of the thinner link's thickness
_MAX_CORNER_DEPTH = 0.025  # m
_WHOLE_TURN = 6.28  # rad, as URDFs round it


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Where the solids of two links overlap on a path, sorted by `first`.

    Attributes:
        first, middle, last: (n,), the poses of a stretch.
        solids, transforms: (2, n) and (n, 3, 4), as `Scene` takes them, at `middle`.
    """

    first: Array
    middle: Array
    last: Array
    solids: Array
    transforms: Array


class ContactRules:
    """The pairs of links to test in a scene. A `row` is a place in `link_pairs`.

    Args:
        untested: Pairs to leave out.
        rest: A pose vector; links that touch in it are left out too.
    """

    def __init__(
        self, scene: Scene, untested: Collection[frozenset[str]], rest: Array | None = None
    ) -> None:
        self.scene = scene
        robot = self._robot = scene.robot
        self._rest = robot.neutral()
        links = [solid.link for solid in scene.solids]
        rows: dict[Pair, int] = {}
        listed = [
            (first, second, rows.setdefault((links[first], links[second]), len(rows)))
            for first, second in combinations(range(len(links)), 2)
            if links[first] != links[second] and links[first] in robot.links
            if frozenset((links[first], links[second])) not in untested
        ]
        table = np.array(listed, int).reshape(-1, 3).T
        self.link_pairs = list(rows)
        self._solids, self._rows = table[:2], table[2]  # of each pair of solids
        self._axes = np.zeros((len(rows), len(robot.axes)), bool)
        self._axes[self._rows] = scene.axes_between(self._solids)
        self._is_obstacle = np.array([second not in robot.links for _, second in rows], bool)
        self._is_in_hand = ~self._axes[:, ~np.array(finger_axes(robot), bool)].any(axis=1)
        self._is_in_hand &= ~self._is_obstacle
        self._is_in_joint = (self._axes.sum(axis=1) <= _SAME_JOINT) & ~self._is_obstacle
        self._shape_errors: dict[int, float] = {}
        self._close_at_rest: dict[float, Array] = {}

        self._leave_out(~self._axes.any(axis=1))
        touches = self._touching(self._rest[None], GRAZE)[0]
        self._rests = touches & ~self._is_obstacle
        left_out = self._always_touching(touches)
        if rest is not None:
            touches = self._touching(rest[None], GRAZE)[0] & ~self._is_obstacle
            left_out |= touches
        self.touching_at_rest = sorted(self.link_pairs[row] for row in np.flatnonzero(touches))
        self._leave_out(left_out)

    def sweep(self, poses: Array, margins: Array) -> Iterator[tuple[int, Overlaps]]:
        """Find each pair of links that comes within its margin along closely spaced poses."""
        if not len(self._rows):
            return
        blocks = []
        size = max(_MAX_BLOCK // (len(self._rows) + 12 * len(self.scene.solids)), 2)
        for start in range(0, len(poses), size):
            block = poses[start : start + size]
            found = self.scene.sweep(block, self._solids, margins[self._rows])
            found[1:] += start
            blocks.append(found)
        found = np.hstack(blocks)
        found = found[:, found[1].argsort(kind="stable")]
        rows = self._rows[found[0]]
        for row in np.unique(rows).tolist():
            columns, first, last = found[:, rows == row]
            middle = (first + last) // 2
            solids = self._solids[:, columns]
            transforms = self.scene.transforms(poses[middle], solids)
            yield row, Overlaps(first, middle, last, solids, transforms)

    def allowed_depths(self, row: int, poses: Array, ends: Array | None = None) -> Array:
        """Give the overlap (poses,), in m, that is no collision for one pair of links.

        Args:
            ends: The first and last pose of a move that we plan. Since such a move can go another
                way, an overlap near the rest pose is allowed only if it starts or ends there.
        """
        depth = _ROUGH_SHAPES if self._is_in_hand[row] else max(GRAZE, self._shape_error(row))
        allowed = np.full(len(poses), depth)
        if self._rests[row] and (ends is None or self._is_near_rest(row, ends).any()):
            # This pair's shapes are known to be rough, and the contact may last beyond
            # `_NEAR_REST`.
            allowed[:] = max(depth, min(self._rest_depths[row] + _REST_SLACK, _ROUGH_SHAPES))
            near_rest = self._rest_depths[row] + _ROUGH_SHAPES
            allowed[self._is_near_rest(row, poses)] = (
                np.inf if self._is_in_joint[row] else near_rest
            )
        return allowed

    def margins(self, clearance: float, ends: Array) -> Array:
        """Give the room (link pairs,) that a move must keep, in m.

        It is `clearance`, or half of it or nothing for links that are closer in one of the
        poses `ends`. Links of one joint or one hand, and those as close at rest, need none.
        """
        margins = np.zeros(len(self.link_pairs))
        if not clearance:
            return margins
        if clearance not in self._close_at_rest:
            is_close = self._touching(self._rest[None], clearance)[0] & ~self._is_obstacle
            self._close_at_rest[clearance] = is_close | self._is_in_hand | self._is_in_joint
        undecided = ~self._close_at_rest[clearance]
        for margin in (clearance, clearance / 2):
            is_close = self._touching(ends, margin, undecided).any(axis=0)
            margins[undecided & ~is_close] = margin
            undecided = is_close
        return margins

    def overlaps_in(self, poses: Array, margins: Array) -> Iterator[tuple[int, Overlaps]]:
        """Find each pair of links that is within its margin in any of some unrelated poses."""
        in_pose, columns, transforms = self._solids_within(poses, margins)
        rows = self._rows[columns]
        for row in np.unique(rows).tolist():
            own = rows == row
            places = in_pose[own]
            solids = self._solids[:, columns[own]]
            yield row, Overlaps(places, places, places, solids, transforms[own])

    def depths_in(self, pose: Array) -> Array:
        """Give the overlap (link pairs,) in one pose vector, in m; 0 for links that are apart."""
        depths = np.zeros(len(self.link_pairs))
        for row, overlaps in self.overlaps_in(pose[None], depths.copy()):
            depths[row] = self.scene.depths(overlaps.solids, overlaps.transforms)[0].max()
        return depths

    @cached_property
    def _rest_depths(self) -> Array:
        return self.depths_in(self._rest)

    def _leave_out(self, is_left_out: Array) -> None:
        kept = ~is_left_out[self._rows]
        self._solids, self._rows = self._solids[:, kept], self._rows[kept]

    def _touching(self, poses: Array, margin: float, among: Array | None = None) -> Array:
        """Mark (poses, link pairs) those that are within `margin`, of all or of `among`."""
        touching = np.zeros((len(poses), len(self.link_pairs)), bool)
        in_pose, columns, _ = self._solids_within(
            poses, np.full(len(self.link_pairs), margin), among
        )
        touching[in_pose, self._rows[columns]] = True
        return touching

    def _solids_within(
        self, poses: Array, margins: Array, among: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """Find the solids that are within their links' margin: poses, columns and transforms."""
        chosen = np.ones(len(self._rows), bool) if among is None else among[self._rows]
        if not chosen.any():
            return np.zeros(0, int), np.zeros(0, int), np.zeros((0, 3, 4))
        frames = self.scene.frames(poses)
        own_margins = margins[self._rows]
        in_pose, columns = np.nonzero(
            chosen & self.scene.may_meet(frames, self._solids, own_margins)
        )
        solids = self._solids[:, columns]
        transforms = relative(frames, in_pose, solids)
        found = self.scene.overlap(solids, transforms, own_margins[columns])
        return in_pose[found], columns[found], transforms[found]

    def _always_touching(self, among: Array) -> Array:
        """Mark those of `among` that touch in most poses.

        For an obstacle, only a link that moves about one axis and touches it in every pose counts,
        as an arm's first link does on a table top.
        """
        share = self._touching(self._random_poses(_TRIAL_POSES), GRAZE, among).mean(axis=0)
        is_mounted = (share == 1) & (self._axes.sum(axis=1) == 1)
        return np.where(self._is_obstacle, is_mounted, share > 0.5)

    def _random_poses(self, count: int) -> Array:
        """Draw pose vectors inside the limits, the same ones every time."""
        axes = [self._robot.axes[name] for name in self._robot.joint_names]
        half_turn = np.pi * per_radian(self._robot, self._robot.joint_names)
        lower = np.maximum([axis.limits.lower for axis in axes], self._rest - half_turn)
        upper = np.minimum([axis.limits.upper for axis in axes], self._rest + half_turn)
        shares = np.random.default_rng(0).random((count, len(axes)))
        return np.asarray(lower + shares * (upper - lower))

    def _is_near_rest(self, row: int, poses: Array) -> Array:
        """Mark the poses in which two links stand nearly as at rest against one another."""
        offsets = self._robot.axis_values(poses) - self._robot.axis_values(self._rest)
        is_near = np.abs(offsets) <= _NEAR_REST * per_radian(self._robot, self._robot.axes)
        return np.asarray(is_near[:, self._axes[row]].all(axis=1))

    def _shape_error(self, row: int) -> float:
        """Estimate the overlap, in m, that rough shapes cause between close neighbours."""
        if row not in self._shape_errors:
            axes = list(compress(self._robot.axes.values(), self._axes[row]))
            error = 0.0
            if len(axes) <= 2 and not self._is_obstacle[row]:
                error = max(self._brush_depth(row, axes), self._corner_depth(row, axes))
            self._shape_errors[row] = error
        return self._shape_errors[row]

    def _brush_depth(self, row: int, axes: list[Axis]) -> float:
        """Find an overlap that stays shallow through a movement for which the robot is made.

        There are two cases. A joint that can rotate fully does not really carry one close neighbour
        through another, though the shapes of a UR5's forearm and wrist overlap. And links that
        touch at rest do not collide if no pose takes them deep, as with a Panda's links 5 and 7.
        """
        movements = []
        for axis in axes if len(axes) == 2 else ():
            if not axis.slides and axis.limits.upper - axis.limits.lower > _WHOLE_TURN:
                poses = np.tile(self._rest, (_POSES_IN_A_MOVEMENT, 1))
                poses[:, axis.column] += np.linspace(0.0, TURN, len(poses))
                movements.append(poses)
        if self._rests[row]:
            movements.append(np.vstack([self._rest, self._random_poses(_POSES_IN_A_MOVEMENT)]))
        depths = [self._deepest_overlap(row, poses) for poses in movements]
        return _BRUSH_ALLOWANCE * max(
            (depth for depth in depths if depth < _MAX_BRUSH), default=0.0
        )

    def _deepest_overlap(self, row: int, poses: Array) -> float:
        among = np.arange(len(self.link_pairs)) == row
        _, columns, transforms = self._solids_within(poses, np.zeros(len(among)), among)
        return float(self.scene.depths(self._solids[:, columns], transforms)[0].max(initial=0.0))

    def _corner_depth(self, row: int, axes: list[Axis]) -> float:
        """Estimate how far the corners of primitives reach into each other in a hip or an ankle.

        A box or a cylinder around a link fills the room that the real part leaves for such a joint.
        """
        own = self._solids[:, self._rows == row]
        solids = [[self.scene.solids[number] for number in side] for side in own]
        if any(axis.slides for axis in axes) or all(s.is_mesh for side in solids for s in side):
            return 0.0
        thinner, thicker = sorted(self.scene.thicknesses[own].max(axis=1))
        children = [self._robot.link_index(axis.joint.child) for axis in axes]
        centres = link_poses(self._robot, self._rest).positions[0, children]
        is_one_joint = np.linalg.norm(centres[0] - centres[-1]) <= thicker
        return min(_CORNER_SHARE * thinner, _MAX_CORNER_DEPTH) if is_one_joint else 0.0

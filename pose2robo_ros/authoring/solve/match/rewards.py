"""How well one bone stands for some joints, for `tree_search`.

Under a rigid placement, a bone is rewarded for lying on its joint. Where the rest pose may be bent,
it is also rewarded for what no bend changes: its distance from the bone above, and the angle
between their axes (a link's Denavit-Hartenberg parameters).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....model.arrays import Array
from ....model.robot.model import Axis
from ..bones import ARMATURE, bone_ancestors
from ..placement import Placement
from ..skeleton import Skeleton
from .evidence import EXACT_HEAD, Evidence
from .placement_search import REACH

# A bone exactly on its joint earns 1.
_ROOT_REWARD = 0.6
_NAME_REWARD = 0.01  # only breaks ties: the names have had their own proposal
_SAME_SHAPE_REWARD = 0.7  # the right limb, but not where the expected rest pose has it
_NEXT_IN_LINE_REWARD = 0.35  # only the bone's place in the tree supports it
_MOTION_REWARD = 0.2
_FIXED_LINK_REWARD = 0.2
_WRONG_MOTION_PENALTY = 0.4
_SHARED_JOINT_REWARD = 0.1  # for each further joint that is at the same head
_DEPTH_REWARD = 0.002
_AT_REACH_LOSS = 0.7  # for a head as far off the axis as it may be
_DISTANCE_LOSS = 0.3  # for a head that is the robot's size away from the joint
_OTHER_TREE_SHARE = 0.8
_MIN_REWARD = 0.01

_ALONG_SHARE = 0.15  # how much a miss along an axis counts, beside one across it
_BALL_SPREAD = 0.12  # of the robot's size: how far apart the axes of one bone may be
_SAME_ANGLE = 0.15  # rad
_NEAR = 0.25  # of the robot's size
_MAX_SKIPPED = 3  # bones between two matched ones, where a bend is allowed


class Base(NamedTuple):
    """The nearest matched bone above, and its link."""

    bone: int
    link: str | None


class Rewards:
    """Scores one bone as the bone of one link, for the tree search.

    Args:
        scale: Armature units in a metre.
        placement: None if only the limbs' shapes are to count.
        bent: Whether the rest pose may differ from the expected one.
    """

    def __init__(
        self, evidence: Evidence, scale: float, placement: Placement | None, bent: bool
    ) -> None:
        self._evidence = evidence
        self._skeleton = skeleton = evidence.skeleton
        self._bent = bent
        self._places = _distinct_places(skeleton)
        self._reach = REACH * skeleton.tolerance
        self._heads = evidence.rig.rest[..., 3] / scale
        # For each link or axis, the distance of every head from it.
        self._to_origin: dict[str, list[float]] = {}
        self._to_axis: dict[str, list[float]] = {}
        if placement is not None:
            heads = placement.to_robot(evidence.rig.rest[..., 3])
            for link, origin in skeleton.origin.items():
                self._to_origin[link] = np.linalg.norm(heads - origin, axis=1).tolist()
            for name, axis in skeleton.robot.axes.items():
                offsets = heads - skeleton.origin[axis.joint.child]
                along = offsets @ skeleton.direction[name]
                squares = (offsets * offsets).sum(axis=1) - along * along
                self._to_axis[name] = np.sqrt(np.maximum(squares, 0.0)).tolist()

    def links_for(self, bone: int, links: list[str]) -> list[str]:
        """Return the links that are worth trying for this bone."""
        named = self._evidence.names.links_of.get(bone, {})
        near = _NEAR * self._skeleton.size
        return [
            link
            for link in links
            if link in named
            or (link in self._places and (self._bent or self._to_origin[link][bone] < near))
        ]

    def of(self, base: Base, bone: int, link: str, skipped: int) -> float:
        """Return the reward for the joints from the base to `link`; 0 if the bone is not theirs."""
        skeleton = self._skeleton
        if base.link is not None and base.link not in skeleton.above[link]:
            return 0.0
        named = self._evidence.names.rank(bone, link) is not None
        axes = skeleton.axes_between(base.link, link)
        if not axes:
            return self._fixed_link(base, bone, link)
        if skeleton.body[link] != link and not named:
            return 0.0
        if not skeleton.is_solvable(axes):
            return self._top_of_another_tree(base, bone, axes)

        reward = self._on_joint(bone, axes) or self._top_of_another_tree(base, bone, axes)
        if self._bent and skipped <= _MAX_SKIPPED:
            reward = max(reward, self._same_shape(base, bone, axes, skipped))
        if not reward:
            return 0.0
        reward += _NAME_REWARD * named
        return max(reward + self._motion(base, bone, axes), _MIN_REWARD)

    def _fixed_link(self, base: Base, bone: int, link: str) -> float:
        """Return the reward for the root, or for a tip such as a sole."""
        skeleton = self._skeleton
        if base.link is not None:
            found = math.dist(self._heads[bone], self._heads[base.bone])
            wanted = math.dist(skeleton.origin[link], skeleton.origin[base.link])
            if self._evidence.movement.between(base.bone, bone).moves or not wanted:
                return 0.0
            return _FIXED_LINK_REWARD * (abs(found - wanted) < EXACT_HEAD * skeleton.size)
        if not self._to_origin or self._to_origin[link][bone] > self._reach:
            return 0.0
        # Of two bones at the base, the one nearer to the joints carries it.
        depth = min(len(bone_ancestors(self._evidence.tree, bone)), 9)
        nearness = 1 - _AT_REACH_LOSS * self._to_origin[link][bone] / self._reach
        return _ROOT_REWARD * nearness + _DEPTH_REWARD * depth

    def _top_of_another_tree(self, base: Base, bone: int, axes: tuple[Axis, ...]) -> float:
        """Return the reward for the first bone of a second armature, or of a partial rig."""
        if base.link is None and self._evidence.tree.parents[bone] == ARMATURE:
            return _OTHER_TREE_SHARE * self._on_joint(bone, axes[-1:])
        return 0.0

    def _on_joint(self, bone: int, axes: tuple[Axis, ...]) -> float:
        if not self._to_origin:
            return 0.0
        size = self._skeleton.size
        distances = [self._to_origin[axis.joint.child][bone] for axis in axes]
        across = [self._to_axis[axis.name][bone] for axis in axes]
        miss = min(a + _ALONG_SHARE * (d - a) for a, d in zip(across, distances, strict=True))
        if miss > self._reach or max(across) > _BALL_SPREAD * size + self._reach:
            return 0.0
        reward = 1.0 - _AT_REACH_LOSS * miss / self._reach - _DISTANCE_LOSS * sum(distances) / size
        reward += sum(_SHARED_JOINT_REWARD for distance in distances[1:] if distance < self._reach)
        return max(reward, _MIN_REWARD)

    def _same_shape(self, base: Base, bone: int, axes: tuple[Axis, ...], skipped: int) -> float:
        skeleton = self._skeleton
        origins = [skeleton.origin[axis.joint.child] for axis in axes]
        spread = max(skeleton.distance_from_axis(axis, origins[-1]) for axis in axes)
        if spread > _BALL_SPREAD * skeleton.size + self._reach:
            return 0.0
        above = skeleton.axes_between(None, base.link) if base.link else ()
        if not above:  # no joint above can move it, so the placement decides
            return 0.0 if self._to_origin else _SAME_SHAPE_REWARD

        found = math.dist(self._heads[bone], self._heads[base.bone])
        start = skeleton.origin[above[-1].joint.child]
        miss = min(abs(found - math.dist(origin, start)) for origin in origins)
        reward = _SAME_SHAPE_REWARD * (1 - math.sqrt(miss / (2 * self._reach)))
        if len(axes) == 1 and not skipped:
            reward = max(reward, _NEXT_IN_LINE_REWARD)
        if reward <= 0:
            return 0.0
        return reward + self._same_angle(base, bone, above[-1], axes)

    def _same_angle(self, base: Base, bone: int, upper: Axis, axes: tuple[Axis, ...]) -> float:
        """Return a bonus if both bones rotate about one axis each, at the robot's angle."""
        parent = self._evidence.tree.parents[base.bone]
        first = self._hinge_axis(parent, base.bone)
        second = self._hinge_axis(base.bone, bone)
        if first is None or second is None or len(axes) > 1:
            return 0.0
        direction = self._skeleton.direction
        wanted = _angle_between_lines(direction[upper.name], direction[axes[0].name])
        return _MOTION_REWARD * (abs(_angle_between_lines(first, second) - wanted) < _SAME_ANGLE)

    def _hinge_axis(self, base: int, bone: int) -> Array | None:
        return self._evidence.movement.between(base, bone).hinge_axis

    def _motion(self, base: Base, bone: int, axes: tuple[Axis, ...]) -> float:
        above = base.bone if base.link else self._evidence.tree.parents[bone]
        motion = self._evidence.movement.between(above, bone)
        hinges = sum(not axis.slides for axis in axes)
        if not motion.moves:
            return 0.0
        needed = 0
        if motion.rotates:
            needed = 2 if motion.hinge_axis is None else 1
        return _MOTION_REWARD if hinges >= needed else -_WRONG_MOTION_PENALTY


def _distinct_places(skeleton: Skeleton) -> set[str]:
    """Return one link for each place on each body. URDFs often have several frames at one."""
    first_at: dict[tuple[object, ...], str] = {}
    for link, origin in skeleton.origin.items():
        first_at.setdefault((skeleton.body[link], *origin.round(6)), link)
    return set(first_at.values())


def _angle_between_lines(first: Array, second: Array) -> float:
    return math.acos(min(abs(float(first @ second)), 1.0))

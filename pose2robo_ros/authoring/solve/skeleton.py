"""The robot as it stands when the armature is at rest."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...model.arrays import Array
from ...model.robot.kinematics import axis_lines, link_poses
from ...model.robot.model import Axis, Robot

_MIN_SIZE = 0.05  # m, for a robot whose joints are all at one point
# A head set by eye is off by a part of the robot's size; on a small robot by a larger part, up to a
# fixed distance.
_BY_EYE = 0.035
_BY_EYE_IF_SMALL = 0.08
_BY_EYE_METRES = 0.025
_PARALLEL = 0.9995  # cosine
_INDEPENDENT = 0.03  # the least singular value of slides' directions
_MAX_HINGES = 3
_MAX_AXES = 6


class Skeleton:
    """The robot's joints and axes at the rig's rest pose.

    Points and directions are in the root link's frame.

    Attributes:
        size: The diagonal of the box round all joints.
        tolerance: How far off a head set by eye may be.
        rest: Each axis's position.
        joint_rest: The same without the joints that follow others.
        position, rotation: Each link's frame.
        direction: Each axis's direction.
        origin: Where each link's head is expected. That is its position, or `by_axes`, the point of
            its axis that is nearest to the head above, as `pivots` places the heads of a rig.
        above: For each link, those between it and the root, nearest first.
        body: For each link, the topmost link that fixed joints join it to.
    """

    def __init__(self, robot: Robot, rest: Mapping[str, float], by_axes: bool = False) -> None:
        self.robot = robot
        self._by_axes = by_axes
        pose = np.zeros(len(robot.joint_names))
        leaders = robot.leader_map(list(rest))
        columns = [robot.joint_names.index(name) for name in leaders.joint_names]
        if columns:
            pose[columns] = leaders.positions(np.array(list(rest.values()), dtype=float))
        self.rest = dict(zip(robot.axes, robot.axis_values(pose).tolist(), strict=True))
        self.joint_rest = {name: self.rest[name] for name in robot.joint_names}
        links = link_poses(robot, pose)
        self.position = dict(zip(robot.link_names, links.positions[0], strict=True))
        self.rotation = dict(zip(robot.link_names, links.matrices()[0, :, :3, :3], strict=True))
        lines = axis_lines(robot, pose, links)
        self.direction = {name: direction[0] for name, (_, direction) in lines.items()}
        self.body = {robot.root: robot.root}
        self.above: dict[str, tuple[str, ...]] = {robot.root: ()}
        self._axes_to: dict[str, tuple[Axis, ...]] = {robot.root: ()}
        for link in robot.link_names[1:]:
            joint = robot.joint_above[link]
            self.body[link] = self.body[joint.parent] if joint.kind == "fixed" else link
            self.above[link] = (joint.parent, *self.above[joint.parent])
            self._axes_to[link] = self._axes_to[joint.parent] + robot.axes_of[joint.name]
        self.origin = self._points_on_axes() if by_axes else self.position
        self._next_links: dict[str | None, set[str]] = {}
        self._solvable: dict[tuple[Axis, ...], bool] = {}
        joints = np.array([self.position[link] for link in set(self.body.values())])
        self.size = max(float(np.linalg.norm(np.ptp(joints, axis=0))), _MIN_SIZE)
        if_small = min(_BY_EYE_METRES, _BY_EYE_IF_SMALL * self.size)
        self.tolerance = max(_BY_EYE * self.size, if_small)

    def _points_on_axes(self) -> dict[str, Array]:
        points = dict(self.position)
        for link in self.robot.link_names[1:]:
            joint = self.robot.joint_above[link]
            above = points[self.body[joint.parent]]
            axes = self.robot.axes_of[joint.name]
            if len(axes) != 1:
                continue
            direction = self.direction[axes[0].name]
            if axes[0].slides:
                points[link] = above
            else:
                points[link] = points[link] + direction * ((above - points[link]) @ direction)
        return points

    def bent_by(self, bends: Mapping[str, float]) -> Skeleton:
        """Return the robot with these joints moved further, by rad or m."""
        if not bends:
            return self
        rest = {name: value + bends.get(name, 0.0) for name, value in self.joint_rest.items()}
        return Skeleton(self.robot, rest, self._by_axes)

    def can_travel(self) -> bool:
        """Return whether the robot has a way to move its root: legs, wheels or rotors.

        A URDF does not say so. It is taken from the ends of the tree: two that lie lower than the
        root link are feet, and two that turn without end are wheels.
        """
        robot = self.robot
        if robot.floating_base is not None:
            return False  # that joint takes the travel, and the root is the world
        moving = [joint for joint in robot.joints.values() if joint.kind != "fixed"]
        carrying = {self.body[joint.parent] for joint in moving}
        ends = [joint for joint in moving if joint.child not in carrying]
        feet = [joint for joint in ends if self.position[joint.child][2] < -self.tolerance]
        wheels = [joint for joint in ends if joint.kind == "continuous"]
        return len(feet) >= 2 or len(wheels) >= 2

    def axes_between(self, upper: str | None, lower: str) -> tuple[Axis, ...]:
        """Return the axes from an ancestor (None: the root) down to a link."""
        return self._axes_to[lower][len(self._axes_to[upper]) if upper else 0 :]

    def next_links(self, upper: str | None) -> set[str]:
        """Return the links below this one (None: the root) that one bone can stand for."""
        if upper not in self._next_links:
            below = [link for link, above in self.above.items() if upper is None or upper in above]
            self._next_links[upper] = {
                link for link in below if self.is_solvable(self.axes_between(upper, link))
            }
        return self._next_links[upper]

    def distance_from_axis(self, axis: Axis, point: Array) -> float:
        """Return a point's distance from a joint's axis, in metres."""
        offset = point - self.origin[axis.joint.child]
        direction = self.direction[axis.name]
        return math.hypot(*(offset - direction * (offset @ direction)).tolist())

    def solvable_tail(self, axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
        """Return the longest end of a chain that one bone's pose determines."""
        return next(
            axes[start:] for start in range(len(axes) + 1) if self.is_solvable(axes[start:])
        )

    def is_solvable(self, axes: tuple[Axis, ...]) -> bool:
        """Return whether one bone's pose determines these joints.

        Up to three hinges, no neighbours parallel, with independent slides on one side.
        """
        if len(axes) > _MAX_AXES:
            return False
        if axes not in self._solvable:
            hinges = [self.direction[axis.name] for axis in axes if not axis.slides]
            slides = [self.direction[axis.name] for axis in axes if axis.slides]
            changes = sum(one.slides != other.slides for one, other in pairwise(axes))
            parallel = any(abs(one @ other) > _PARALLEL for one, other in pairwise(hinges))
            self._solvable[axes] = (
                len(hinges) <= _MAX_HINGES
                and changes <= 1
                and not parallel
                and _independent(slides)
            )
        return self._solvable[axes]


def _independent(directions: list[Array]) -> bool:
    if len(directions) < 2:
        return True
    return bool(np.linalg.matrix_rank(np.array(directions), _INDEPENDENT) == len(directions))

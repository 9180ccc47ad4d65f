"""Ball joints: three axes in a row that act as one orientation, as in a hip, a wrist or a neck."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ..arrays import Array
from ..errors import InputError, listing
from ..geometry.hinges import hinge_angles
from ..geometry.lines import Line, meeting, nearest_point, parallel
from ..geometry.rotations import matrix_to_quat_xyzw, rotvec_to_matrix, unit
from .axes import Axis
from .kinematics import axis_lines, link_poses
from .limits import robot_limits
from .model import Robot

# A humanoid's hip axes seldom meet exactly. This is how far they may pass from one point, as a
# part of the robot's size.
_MAX_SPREAD = 0.05
_MIN_SPAN = 0.5  # the determinant of the three directions; 1 when they are at right angles
_SHORTEST_LIMB = 1e-6  # m
_ROUNDING = 1e-9  # m: a robot that is one ball joint has no size


@dataclass(frozen=True, eq=False)
class Ball:
    """Three hinges in a row that act as a ball joint.

    `joint_names`, in order down the chain, rotate `link` in the frame of `reference`. The ball's
    rotation is that of `link` away from the pose with all three at 0. That rotation and the vectors
    below are in the frame of the first joint.

    Attributes:
        directions: (3, 3), one axis a row.
        limb: Where `link` points.
    """

    name: str
    joint_names: tuple[str, ...]
    link: str
    reference: str
    directions: Array
    lower: Array
    upper: Array
    limb: Array

    @property
    def has_parallel_neighbours(self) -> bool:
        """Tell whether two hinges in a row are parallel, so that some rotations are lost."""
        lines = [Line(np.zeros(3), direction) for direction in self.directions]
        return any(map(parallel, lines, lines[1:]))

    def rotations(self, angles: Array) -> Array:
        """Convert the hinges' angles (..., 3) to rotations (..., 3, 3)."""
        each = rotvec_to_matrix(angles[..., None] * self.directions)
        return np.asarray(each[..., 0, :, :] @ each[..., 1, :, :] @ each[..., 2, :, :])

    def angles(self, rotations: Array) -> Array:
        """Convert rotations (frames, 3, 3) to continuous angles (frames, 3)."""
        return hinge_angles(rotations, self.directions, self.lower, self.upper)


def swing_and_twist(rotations: Array, axis: Array) -> tuple[Array, Array]:
    """Split rotations into the tilt of a unit axis (0 to pi) and the twist about it (-pi to pi)."""
    quats = matrix_to_quat_xyzw(rotations)
    along = quats[..., :3] @ axis
    across = np.linalg.norm(np.cross(quats[..., :3], axis), axis=-1)
    w = quats[..., 3]
    return 2 * np.arctan2(across, np.hypot(along, w)), 2 * np.arctan2(along, w)


def find_balls(robot: Robot) -> list[Ball]:
    """Find spherical and floating joints, and each three hinges whose axes meet or nearly meet.

    Balls may share joints: on a seven-axis arm, both joints 3 to 5 and joints 5 to 7 can be one.
    """
    nearly_meeting = [ball.joint_names for ball in independent_balls(robot)]
    balls = []
    for axes in _runs_of_three(robot):
        lines = _lines(robot, axes)
        is_one_joint = axes[0].joint is axes[2].joint
        are_hinges = all(axis.name == axis.joint.name for axis in axes)
        is_near = tuple(axis.name for axis in axes) in nearly_meeting
        if is_one_joint or (are_hinges and (is_near or meeting(*lines) is not None)):
            balls.append(_ball(robot, axes))
    return balls


def independent_balls(robot: Robot) -> list[Ball]:
    """Find the balls that can be driven independently.

    They share no joint, are clear of gimbal lock in the neutral pose, and are not a floating base.
    """
    links = link_poses(robot, robot.neutral())
    world_lines = axis_lines(robot, robot.neutral(), links)
    size = float(np.linalg.norm(np.ptp(links.positions[0], axis=0)))
    balls = []
    taken: set[Axis] = set()
    for axes in _runs_of_three(robot):
        if taken.intersection(axes) or axes[0].joint.kind == "floating":
            continue
        lines = [Line(*(part[0] for part in world_lines[axis.name])) for axis in axes]
        span = abs(np.linalg.det([line.direction for line in lines]))
        if span < _MIN_SPAN or _has_side_branch(robot, axes):
            continue
        centre = nearest_point(*lines)
        if max(line.distance(centre) for line in lines) <= _MAX_SPREAD * size + _ROUNDING:
            taken.update(axes)
            balls.append(_ball(robot, axes))
    return balls


def ball_of(robot: Robot, names: Sequence[str]) -> Ball:
    """Make a ball of three rotating axes in a row, named in any order. Raises InputError."""
    for axes in _runs_of_three(robot):
        if sorted(axis.name for axis in axes) == sorted(names):
            return _ball(robot, axes)
    raise InputError(
        f"{listing(names)} are not three hinges in a row; "
        "name three rotating joints that follow one another and mimic none"
    )


def _runs_of_three(robot: Robot) -> list[list[Axis]]:
    """List each three rotating axes that follow one another and mimic none, depth-first."""
    runs = []
    for link in robot.link_names[1:]:
        for last in robot.axes_of[robot.joint_above[link].name]:
            axes = _axes_down_to(robot, last)[-3:]
            if len(axes) == 3 and not any(axis.slides or axis.joint.mimic for axis in axes):
                runs.append(axes)
    return runs


def _axes_down_to(robot: Robot, last: Axis) -> list[Axis]:
    axes = [axis for joint in robot.chain(last.joint.child) for axis in robot.axes_of[joint.name]]
    return axes[: axes.index(last) + 1]


def _has_side_branch(robot: Robot, axes: Sequence[Axis]) -> bool:
    """Tell whether a limb starts between these axes, as arms do between a waist and a neck."""
    for other in robot.axes.values():
        above = _axes_down_to(robot, other)
        if other not in axes and axes[0] in above and axes[2] not in above:
            return True
    return False


def _frames(robot: Robot, axes: Sequence[Axis]) -> list[Array]:
    """Compute each axis's joint frame in that of the first, with all three at 0."""
    first_from_root = np.linalg.inv(robot.root_from_joint(axes[0].joint))
    return [first_from_root @ robot.root_from_joint(axis.joint) for axis in axes]


def _lines(robot: Robot, axes: Sequence[Axis]) -> list[Line]:
    return [
        Line(frame[:3, 3], frame[:3, :3] @ axis.direction)
        for axis, frame in zip(axes, _frames(robot, axes), strict=True)
    ]


def _ball(robot: Robot, axes: Sequence[Axis]) -> Ball:
    names = tuple(axis.name for axis in axes)
    limits = robot_limits(robot).select(names)
    return Ball(
        name=_name(robot, axes),
        joint_names=names,
        link=axes[2].joint.child,
        reference=axes[0].joint.parent,
        directions=np.array([line.direction for line in _lines(robot, axes)]),
        lower=limits.lower,
        upper=limits.upper,
        limb=_limb(robot, axes),
    )


def _name(robot: Robot, axes: Sequence[Axis]) -> str:
    """Name a ball after its joint, the words that begin only its names, or its link."""
    if axes[0].joint is axes[2].joint:
        return axes[0].joint.name
    words = zip(*(axis.name.split("_") for axis in axes), strict=False)
    common = takewhile(lambda three: len(set(three)) == 1, words)
    shared = "_".join(three[0] for three in common)
    if shared and sum(name.startswith(shared) for name in robot.joint_names) == 3:
        return shared
    return axes[2].joint.child


def _limb(robot: Robot, axes: Sequence[Axis]) -> Array:
    """Find the limb's direction: to the next joint if there is only one, or the last axis."""
    last = axes[2].joint
    lines = _lines(robot, axes)
    centre = meeting(*lines)
    if centre is None:
        centre = lines[2].point
    first_from_last = _frames(robot, axes)[2]
    below = robot.joints_below[last.child]
    if len(below) == 1:
        way = (first_from_last @ below[0].parent_from_joint)[:3, 3] - centre
        if np.linalg.norm(way) > _SHORTEST_LIMB:
            return unit(way)
    return np.asarray(first_from_last[:3, :3] @ last.axis)

"""The room that a robot takes, and where a camera must stand to see all of it."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Array
from ..model.motion import Motion
from ..model.robot.model import Robot
from .surfaces import Surfaces

FIELD_OF_VIEW = 0.5  # rad, from the top of the picture to its bottom
UP = np.array([0.0, 0.0, 1.0])
_MAX_POSES = 300  # of a clip, to measure its room by
_BASE_SLACK = 0.01  # m: a first link that ends this near to z = 0 is a base, made to stand there
_MAX_OVERHANG = 0.2  # m: what hangs further below a base is a leg, which must be stood on
_HEADROOM = 0.2  # of its height, above a robot whose poses are yet to come
_MIN_REACH = 0.55  # of its height, to each side: a humanoid at rest has its arms down
_SIDE_BEARING = -0.95  # rad about z: an arm or a dog is seen from the side
_FRONT_BEARING = -0.3  # and a humanoid from the front
_ELEVATION = 0.28  # rad
_MARGIN = 1.15  # the picture is this much larger than what it must hold
_MIN_SIZE = 1e-3  # m
# A second robot stands this far aside, of the first one's width or of its size. Both are of the
# room that all its poses take, of which one pose fills less.
_GAP_PER_WIDTH = 0.9
_GAP_PER_SIZE = 0.6


class Framing:
    """Measures the robot's room, in m, from the clip or else from the neutral pose.

    Attributes:
        standing: The root pose that stands a robot on the floor, for when it is given none.
        middle, travel: The middle (x, y) and the length of the root's way.
        centre, size, top: Of the box that the robot fills around its root's place on the floor.
        front, right: Level directions, towards the camera and to the right of its picture.
        gap: How far to the right a second robot must stand to be clear of the first.
    """

    def __init__(
        self, robot: Robot, surfaces: Surfaces, motion: Motion | None, floor_level: float = 0.0
    ) -> None:
        """Measure the robot. `floor_level` is the obstacles' lowest z, in the root's frame."""
        poses, roots = _sample_poses(robot, motion)
        first_boxes = surfaces.bounds(robot, poses[0])[0]
        height = max(_standing_height(first_boxes), -floor_level)
        self.standing = np.array([0, 0, height, 0, 0, 0, 1.0])
        if roots is None:
            roots = np.tile(self.standing, (len(poses), 1))
        self.middle = (roots[:, :2].min(axis=0) + roots[:, :2].max(axis=0)) / 2
        self.travel = float(np.ptp(roots[:, :2], axis=0).max())
        roots[:, :2] = 0
        points = surfaces.bounds(robot, poses, roots).reshape(-1, 3)
        self.top = float(points[:, 2].max())
        if motion is None:
            points = _room_to_move(points)
        low = points.min(axis=0)
        high = points.max(axis=0)
        self._points = points
        self.centre = (low + high) / 2
        self.size = max(float((high - low).max()), _MIN_SIZE)
        length, width, _ = np.ptp(first_boxes.reshape(-1, 3), axis=0)
        bearing = _SIDE_BEARING if length > width else _FRONT_BEARING
        self.front = np.array([np.cos(bearing), np.sin(bearing), 0.0])
        self.right = np.cross(UP, self.front)
        seen_width = float(np.ptp(points @ self.right))
        self.gap = max(_GAP_PER_WIDTH * seen_width, _GAP_PER_SIZE * self.size)

    def camera_position(self, aspect: float, extra_width: float) -> Array:
        """Find from where a picture of this width per height, aimed at `centre`, holds all.

        A point that is `depth` nearer than the centre and `across` to its side is in the picture
        from the distance depth + across / tan(half the angle of view) on; likewise for its height.
        """
        backward = np.cos(_ELEVATION) * self.front + np.sin(_ELEVATION) * UP
        upward = np.cross(backward, self.right)
        offsets = self._points - self.centre
        across = np.abs(offsets @ self.right) + extra_width / 2
        half_heights = np.maximum(np.abs(offsets @ upward), across / aspect)
        distances = offsets @ backward + _MARGIN * half_heights / np.tan(FIELD_OF_VIEW / 2)
        return np.asarray(self.centre + backward * max(distances.max(), self.size))


def _sample_poses(robot: Robot, motion: Motion | None) -> tuple[Array, Array | None]:
    if motion is None:
        return robot.neutral()[None], None
    rows = np.unique(np.linspace(0, len(motion) - 1, _MAX_POSES).astype(int))
    roots = None if motion.root is None else motion.root[rows]
    return robot.poses(motion)[rows], roots


def _room_to_move(points: Array) -> Array:
    """Return points on an upright cylinder in which a robot that fills `points` can rotate."""
    bottom = points[:, 2].min()
    height = np.ptp(points[:, 2])
    radius = max(np.linalg.norm(points[:, :2], axis=1).max(), _MIN_REACH * height)
    return np.array(
        [
            (radius * np.cos(angle), radius * np.sin(angle), z)
            for angle in np.linspace(-np.pi, np.pi, 16, endpoint=False)
            for z in (bottom, bottom + (1 + _HEADROOM) * height)
        ]
    )


def _standing_height(boxes: Array) -> float:
    """Find how high the root must be. boxes: (links, 2, 3), with the root at the origin."""
    bottoms = boxes[:, 0, 2]
    if abs(bottoms[0]) < _BASE_SLACK and bottoms.min() > -_MAX_OVERHANG:
        return 0.0
    return float(-bottoms.min())

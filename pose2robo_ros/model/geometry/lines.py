"""Rotate points and directions about lines: the geometry of closed-form inverse kinematics.

`Line.angle`, `swivel` and `Line.angles_to_distance` are the Paden-Kahan subproblems 1, 2 and 3.
Everything is batched. An equation with two roots adds an axis of two in front. Where a goal is
out of reach, the angle that comes closest is returned; where any angle will do, 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .rotations import basis_about

# URDFs write a right angle as 1.5708; Newton steps afterwards remove what this lets through.
SLACK = 2e-5
_ON_THE_AXIS = 1e-13  # a vector with a smaller perpendicular part has no angle about a line


def dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(axis=-1))


class Line(NamedTuple):
    """A line through `point`, along the unit vector `direction`."""

    point: Array
    direction: Array

    def reversed(self) -> Line:
        return Line(self.point, -self.direction)

    def across(self, vector: Array) -> Array:
        """Return the part of a vector at right angles to the line."""
        return np.asarray(vector - dot(vector, self.direction)[..., None] * self.direction)

    def distance(self, point: Array) -> float:
        return float(np.linalg.norm(self.across(point - self.point)))

    def spin(self, vector: Array, angle: Array) -> Array:
        """Rotate a vector about the line, by Rodrigues' formula."""
        cos = np.cos(angle)[..., None]
        sin = np.sin(angle)[..., None]
        return np.asarray(
            vector + self.across(vector) * (cos - 1) + np.cross(self.direction, vector) * sin
        )

    def carry(self, point: Array, angle: Array) -> Array:
        """Rotate a point about the line."""
        return np.asarray(self.point + self.spin(point - self.point, angle))

    def angle(self, start: Array, end: Array) -> Array:
        """Compute the angle about the line that takes `start` nearest to `end`."""
        start = self.across(start)
        end = self.across(end)
        sin = dot(np.cross(start, end), self.direction)
        cos = dot(start, end)
        return np.asarray(np.where(np.hypot(sin, cos) < _ON_THE_AXIS, 0.0, np.arctan2(sin, cos)))

    def angles_to_height(self, vector: Array, up: Array, height: Array) -> Array:
        """Find the two angles after which the vector's dot product with `up` is `height`."""
        flat = self.across(vector)
        swing = np.sqrt(dot(flat, flat) * dot(self.across(up), self.across(up)))
        cos = (height - dot(vector - flat, up)) / np.maximum(swing, _ON_THE_AXIS)
        apart = np.where(swing < _ON_THE_AXIS, 0.0, np.arccos(np.clip(cos, -1.0, 1.0)))
        middle = self.angle(vector, up)
        return np.stack([middle + apart, middle - apart])

    def angles_to_distance(self, point: Array, other: Array, distance_squared: Array) -> Array:
        """Find the two angles that bring a point to this distance from another."""
        a = point - self.point
        b = other - self.point
        # By the law of cosines, the distance fixes the dot product of a and b.
        return self.angles_to_height(a, b, np.asarray(dot(a, a) + dot(b, b) - distance_squared) / 2)


def parallel(a: Line, b: Line) -> bool:
    return bool(np.linalg.norm(np.cross(a.direction, b.direction)) < SLACK)


def nearest_point(*lines: Line) -> Array:
    """Find the point nearest to all lines, by least squares. They may not all be parallel."""
    projections = np.sum([line.across(np.eye(3)) for line in lines], axis=0)
    offsets = np.sum([line.across(line.point) for line in lines], axis=0)
    return np.asarray(np.linalg.solve(projections, offsets))


def meeting(*lines: Line) -> Array | None:
    """Find the point where all lines meet. None if they do not, or if neighbours are parallel."""
    if any(map(parallel, lines, lines[1:])):
        return None
    point = nearest_point(*lines)
    return point if all(line.distance(point) < SLACK for line in lines) else None


def swivel(first: Line, second: Line, start: Array, end: Array) -> list[Array]:
    """Find both pairs of angles about `second`, then `first`, that rotate `start` into `end`."""
    # By components, which stays exact where `end` is close to the first axis.
    normal = np.cross(first.direction, second.direction)
    sin = np.linalg.norm(normal)
    height = dot(end, first.direction)
    sideways = np.asarray(
        (dot(start, second.direction) - height * dot(first.direction, second.direction)) / sin
    )
    outward = np.sqrt(np.maximum(dot(first.across(end), first.across(end)) - sideways**2, 0.0))
    between = (
        height[..., None] * first.direction
        + sideways[..., None] * first.across(second.direction) / sin
        + np.stack([outward, -outward])[..., None] * normal / sin
    )
    return [first.angle(between, end), second.angle(start, between)]


def wrist(lines: list[Line], last_direction: Array, rotated_side: Array) -> list[Array]:
    """Find both triples of angles that take the third axis, and its `side`, to these vectors."""
    a, b = swivel(lines[0], lines[1], lines[2].direction, last_direction)
    left = lines[1].spin(lines[0].spin(rotated_side, -a), -b)
    return [a, b, lines[2].angle(side(lines[2]), left)]


def side(line: Line) -> Array:
    """Return a direction at right angles to the line."""
    return np.asarray(basis_about(line.direction)[:, 0])

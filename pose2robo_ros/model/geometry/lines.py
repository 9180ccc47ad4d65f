"""The geometry that closed forms are built from: points and directions turned about lines.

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
_ON_THE_AXIS = 1e-13  # a vector with less than this across a line has no angle about it


def dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(axis=-1))


class Line(NamedTuple):
    """Through `point`, along the unit vector `way`."""

    point: Array
    way: Array

    def reversed(self) -> Line:
        return Line(self.point, -self.way)

    def across(self, vector: Array) -> Array:
        """The part of a vector at right angles to the line."""
        return np.asarray(vector - dot(vector, self.way)[..., None] * self.way)

    def distance(self, point: Array) -> float:
        return float(np.linalg.norm(self.across(point - self.point)))

    def spin(self, vector: Array, angle: Array) -> Array:
        """A vector rotated about the line, by Rodrigues' formula."""
        cos = np.cos(angle)[..., None]
        sin = np.sin(angle)[..., None]
        return np.asarray(
            vector + self.across(vector) * (cos - 1) + np.cross(self.way, vector) * sin
        )

    def carry(self, point: Array, angle: Array) -> Array:
        """A point rotated about the line."""
        return np.asarray(self.point + self.spin(point - self.point, angle))

    def angle(self, start: Array, end: Array) -> Array:
        """The angle that takes one vector towards another."""
        start = self.across(start)
        end = self.across(end)
        sin = dot(np.cross(start, end), self.way)
        cos = dot(start, end)
        return np.asarray(np.where(np.hypot(sin, cos) < _ON_THE_AXIS, 0.0, np.arctan2(sin, cos)))

    def angles_to_height(self, vector: Array, up: Array, height: Array) -> Array:
        """The two angles after which the vector's dot product with `up` is `height`."""
        flat = self.across(vector)
        swing = np.sqrt(dot(flat, flat) * dot(self.across(up), self.across(up)))
        cos = (height - dot(vector - flat, up)) / np.maximum(swing, _ON_THE_AXIS)
        apart = np.where(swing < _ON_THE_AXIS, 0.0, np.arccos(np.clip(cos, -1.0, 1.0)))
        middle = self.angle(vector, up)
        return np.stack([middle + apart, middle - apart])

    def angles_to_distance(self, point: Array, other: Array, distance_squared: Array) -> Array:
        """The two angles that bring a point to this distance from another."""
        a = point - self.point
        b = other - self.point
        # By the law of cosines, the distance fixes the dot product of a and b.
        return self.angles_to_height(a, b, np.asarray(dot(a, a) + dot(b, b) - distance_squared) / 2)


def parallel(a: Line, b: Line) -> bool:
    return bool(np.linalg.norm(np.cross(a.way, b.way)) < SLACK)


def nearest_point(*lines: Line) -> Array:
    """The point with the least sum of squared distances. Not all of the lines may be parallel."""
    projections = np.sum([line.across(np.eye(3)) for line in lines], axis=0)
    offsets = np.sum([line.across(line.point) for line in lines], axis=0)
    return np.asarray(np.linalg.solve(projections, offsets))


def meeting(*lines: Line) -> Array | None:
    """The point on all of these lines, if there is one and no two neighbours are parallel."""
    if any(map(parallel, lines, lines[1:])):
        return None
    point = nearest_point(*lines)
    return point if all(line.distance(point) < SLACK for line in lines) else None


def swivel(first: Line, second: Line, start: Array, end: Array) -> list[Array]:
    """Both pairs of angles by which `second`, then `first`, turn one vector into another."""
    # By components, which stays exact where `end` is close to the first axis.
    normal = np.cross(first.way, second.way)
    sin = np.linalg.norm(normal)
    height = dot(end, first.way)
    sideways = np.asarray((dot(start, second.way) - height * dot(first.way, second.way)) / sin)
    outward = np.sqrt(np.maximum(dot(first.across(end), first.across(end)) - sideways**2, 0.0))
    between = (
        height[..., None] * first.way
        + sideways[..., None] * first.across(second.way) / sin
        + np.stack([outward, -outward])[..., None] * normal / sin
    )
    return [first.angle(between, end), second.angle(start, between)]


def wrist(lines: list[Line], last_way: Array, turned_side: Array) -> list[Array]:
    """Both triples of angles that turn the third axis, and its `side`, into these vectors."""
    a, b = swivel(lines[0], lines[1], lines[2].way, last_way)
    left = lines[1].spin(lines[0].spin(turned_side, -a), -b)
    return [a, b, lines[2].angle(side(lines[2]), left)]


def side(line: Line) -> Array:
    """A direction at right angles to the line."""
    return np.asarray(basis_about(line.way)[:, 0])

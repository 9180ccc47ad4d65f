"""A solid's true surface, for when its convex hull is not proof enough of a collision."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ...formats.description.solids import Solid
from ...model.arrays import Array
from ...model.errors import needs

with needs("physics", "testing for collisions"):
    import fcl

_INSIDE = 0.75  # of a full winding: a mesh with small holes still has an inside


class ExactSolid:
    """A solid at the pose that was last given to `place`."""

    def __init__(self, solid: Solid) -> None:
        self.solid = solid
        self._rotation: Array = np.eye(3)
        self._position: Array = np.zeros(3)

    def place(self, link_rotation: Array, link_position: Array) -> None:
        link_from_shape = self.solid.shape.link_from_shape
        self._rotation = link_rotation @ link_from_shape[:3, :3]
        self._position = link_rotation @ link_from_shape[:3, 3] + link_position
        self._object.setRotation(self._rotation)
        self._object.setTranslation(self._position)

    def crosses(self, other: ExactSolid) -> bool:
        """Whether the surfaces intersect. A mesh is hollow: see `contains`."""
        return bool(fcl.collide(self._object, other._object))

    def distance_to(self, other: ExactSolid) -> float:
        return float(fcl.distance(self._object, other._object))

    def contains(self, other: ExactSolid) -> bool:
        """For solids that do not cross: whether this one's triangles wind around the other."""
        in_world = other._rotation @ other.solid.outline[0][0] + other._position
        point = (in_world - self._position) @ self._rotation
        hull = self.solid.outline[0]
        outside_box = (point < hull.min(axis=0)).any() or (point > hull.max(axis=0)).any()
        if not self.solid.is_mesh or outside_box:
            return False
        rays = self.solid.vertices - point
        rays /= np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 1e-12)
        # Half of each triangle's solid angle, by Van Oosterom and Strackee's formula.
        a, b, c = rays[self.solid.faces.T]
        volumes = np.einsum("ij,ij->i", a, np.cross(b, c))
        half_angles = np.arctan2(volumes, 1 + (a * b + b * c + c * a).sum(axis=1))
        return bool(abs(half_angles.sum()) > _INSIDE * 2 * np.pi)

    @cached_property
    def _object(self) -> Any:
        solid = self.solid
        if not solid.is_mesh:
            return fcl.CollisionObject(getattr(fcl, solid.shape.kind.title())(*solid.shape.size))
        tree = fcl.BVHModel()
        tree.beginModel(len(solid.faces), len(solid.vertices))
        tree.addSubModel(solid.vertices, solid.faces)
        tree.endModel()
        return fcl.CollisionObject(tree)

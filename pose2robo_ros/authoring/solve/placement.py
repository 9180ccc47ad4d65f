"""How the robot lies in the armature at rest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rpy

_SAME_ROTATION = 0.02  # about a degree


@dataclass(frozen=True, eq=False)
class Placement:
    """A similarity transform: armature point = scale * rotation @ robot point + offset."""

    rotation: Array
    scale: float
    offset: Array

    def to_robot(self, points: Array) -> Array:
        """Transform points from the armature to the robot's root link."""
        return np.asarray((points - self.offset) @ self.rotation / self.scale)


def _right_angle_rotations() -> Array:
    """Return the 24 rotations of a cube."""
    signed = [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ]
    rotations = np.array(signed)[np.linalg.det(signed) > 0] + 0.0
    return np.asarray(
        rotations[np.lexsort((-rotations.trace(axis1=1, axis2=2), -rotations[:, 2, 2]))]
    )


RIGHT_ANGLE_ROTATIONS = _right_angle_rotations()  # the identity first, then the other upright ones


def euler_degrees(rotation: Array) -> tuple[float, ...]:
    """Return a rotation as an XYZ Euler in degrees. Adding zero keeps "-0" out of it."""
    return tuple((np.round(np.degrees(matrix_to_rpy(rotation)), 7) + 0.0).tolist())


def describe_rotation(rotation: Array) -> str:
    """Format a rotation as an XYZ Euler in degrees."""
    return "[" + ", ".join(f"{round(angle, 1) + 0.0:g}" for angle in euler_degrees(rotation)) + "]"


def is_right_angle(angle: float, tolerance: float = 1e-3) -> bool:
    """Return whether an angle is a whole multiple of a quarter turn, zero included."""
    return abs(math.remainder(angle, math.pi / 2)) < tolerance


def same_rotation(first: Array, second: Array) -> bool:
    """Return whether two rotations agree within about a degree."""
    return bool(np.abs(first - second).max() < _SAME_ROTATION)

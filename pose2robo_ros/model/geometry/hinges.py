"""Decompose rotations into angles about one, two or three axes: Euler angles for any axes.

In the bases of `Hinges`, the rotation is Rz(a) for one hinge, Rz(a) Rx(alpha) Rz(b) for two, and
Rz(a) Rx(alpha) Rz(b + phase) Rx(beta) Rz(c) for three, where alpha and beta are the angles between
neighbouring axes. Such "canonical" rotations are (3, 3, ...), with frames on the last axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .branches import follow_branches
from .rotations import basis_about, unit
from .turns import follow_turns

# Gimbal lock: the sine of the angle between the outer axes below which Blender's single precision
# cannot tell them apart.
_LOCKED = 1e-4
_NEAR_LOCK = 0.03  # the same sine, below which each outer angle alone is noisy
_RIGHT_ANGLE = 1e-9  # two axes with a smaller cosine are perpendicular


@dataclass(frozen=True, eq=False)
class Hinges:
    """One to three hinge axes, as the bases and angles of the module's canonical form.

    canonical = first_basis.T @ rotation @ last_basis
    """

    first_basis: Array
    last_basis: Array
    alpha: float = 0.0
    beta: float = 0.0
    phase: float = 0.0

    @staticmethod
    def about(axes: ArrayLike) -> Hinges:
        """Make the hinges for one to three axes. Neighbouring axes must not be parallel."""
        z = unit(axes)
        if len(z) == 1:
            return Hinges(basis_about(z[0]), basis_about(z[0]))
        normals = np.cross(z[:-1], z[1:])
        angles = np.arctan2(np.linalg.norm(normals, axis=1), (z[:-1] * z[1:]).sum(axis=1))
        x = unit(normals)
        first = np.stack([x[0], np.cross(z[0], x[0]), z[0]], axis=1)
        last = np.stack([x[-1], np.cross(z[-1], x[-1]), z[-1]], axis=1)
        if len(z) == 2:
            return Hinges(first, last, angles[0])
        phase = np.arctan2(np.cross(x[0], x[1]) @ z[1], x[0] @ x[1])
        return Hinges(first, last, angles[0], angles[1], phase)

    @property
    def reach(self) -> tuple[float, float]:
        """The least and greatest angle that the hinges can put between first and last axis."""
        return abs(self.alpha - self.beta), np.pi - abs(np.pi - self.alpha - self.beta)


def twist(canonical: Array) -> Array:
    """Compute the angle of the nearest rotation about a single hinge."""
    g = canonical
    return np.asarray(np.arctan2(g[1, 0] - g[0, 1], g[0, 0] + g[1, 1]))


def swing(canonical: Array) -> Array:
    """Compute the angle between the first axis and where the last one now points."""
    g = canonical
    return np.asarray(np.arctan2(np.sqrt(g[0, 2] * g[0, 2] + g[1, 2] * g[1, 2]), g[2, 2]))


def two_angles(canonical: Array) -> tuple[Array, Array]:
    """Compute the angles of two hinges.

    The last column depends only on the first angle, and the last row only on the second.
    """
    g = canonical
    return np.arctan2(g[0, 2], -g[1, 2]), np.arctan2(g[2, 0], g[2, 1])


class Gimbals:
    """Several groups of three hinges, solved together.

    With g the canonical rotation and b the middle angle, the spherical law of cosines gives
    g[2, 2] = cos(alpha) cos(beta) - sin(alpha) sin(beta) cos(b), and so b up to its sign. For each
    sign, the last column of g then gives the first angle, and the last row the third.
    """

    def __init__(self, groups: Sequence[Hinges]) -> None:
        angles = np.array([(group.alpha, group.beta, group.phase) for group in groups])
        alpha, beta, self._phase = angles.T[..., None]
        self._sines = np.sin([alpha, beta])
        self._cosines = np.cos([alpha, beta])
        self.square = bool(np.abs(self._cosines).max() < _RIGHT_ANGLE)

    def angles(self, canonical: Array) -> Array:
        """Solve canonical rotations (3, 3, groups, frames) for angles (groups, 7, frames).

        The seven rows are one solution's three angles, the other's, and the lock. That is 1 where
        only the sum of the outer angles is known, -1 where only their difference is, and 0
        elsewhere.
        """
        g = canonical
        sin_a, sin_b = self._sines
        cos_a, cos_b = self._cosines
        apart_squared = g[0, 2] * g[0, 2] + g[1, 2] * g[1, 2]
        near = apart_squared < _NEAR_LOCK**2
        # The bearings that the last column and row would have with the outer angles at 0.
        column = row = np.zeros(1)
        if self.square:
            sin = np.sqrt(apart_squared)
            cos = -g[2, 2]
        else:
            cos = np.clip((cos_a * cos_b - g[2, 2]) / (sin_a * sin_b), -1.0, 1.0)
            column_y = -cos_a * sin_b * cos - sin_a * cos_b
            # From the small entries and not from `cos`, which has lost its digits near the lock.
            sin = np.sqrt(np.maximum(apart_squared - column_y * column_y, 0.0)) / sin_b
            sin *= near | (np.abs(cos) < 1.0)
            column = np.arctan2(column_y, sin_b * sin)
            row = np.arctan2(sin_a * cos_b * cos + cos_a * sin_b, sin_a * sin)
        middle = np.arctan2(sin, cos)
        first = np.arctan2(g[1, 2], g[0, 2])
        last = np.arctan2(g[2, 1], g[2, 0])
        one = [first - column, middle, row - last]
        other = [first + (column - np.pi), -middle, (np.pi - row) - last]
        result = np.array([*one, *other, np.zeros(near.shape)])
        if near.any():
            self._sharpen(result, g, near, apart_squared[near] < _LOCKED**2)
        result[1::3] -= self._phase
        return result.transpose(1, 0, 2)

    def _sharpen(self, result: Array, canonical: Array, near: Array, locked: Array) -> None:
        """Correct the angles near gimbal lock, in place.

        There each outer angle is noisy, but their sum or difference is exact. So the last angle is
        taken from that and the first, which keeps the rotation right.
        """
        g = canonical[:, :, near]
        groups = near.nonzero()[0]
        sin_a, sin_b = self._sines[:, groups, 0]
        cos_a, cos_b = self._cosines[:, groups, 0]
        side = np.sign(g[2, 2])
        sin = np.sin(result[1::3, near])
        cos = np.cos(result[1::3, near])
        inner = np.arctan2(
            sin * (cos_a + side * cos_b), cos + side * (cos_a * cos_b * cos - sin_a * sin_b)
        )
        whole = np.arctan2(g[1, 0] - side * g[0, 1], g[0, 0] + side * g[1, 1])
        result[2::3, near] = side * (whole - inner - result[0:6:3, near])
        result[6, near] = side * locked


def hinge_angles(rotations: Array, axes: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Array:
    """Convert rotations (frames, 3, 3) to continuous angles (frames, hinges) about `axes`."""
    hinges = Hinges.about(axes)
    low = np.asarray(lower, dtype=float)
    high = np.asarray(upper, dtype=float)
    canonical = (hinges.first_basis.T @ rotations @ hinges.last_basis).transpose(1, 2, 0)
    start = np.clip(0.0, low, high)
    if len(low) == 3:
        history = np.stack([start, start], axis=1)
        solutions = Gimbals([hinges]).angles(canonical[:, :, None])[0]
        return follow_branches(solutions, low, high, history, first=True).T
    angles = np.array(two_angles(canonical) if len(low) == 2 else [twist(canonical)])
    return follow_turns(angles, low, high, start, first=True).T

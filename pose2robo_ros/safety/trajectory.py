"""The curve that a joint_trajectory_controller runs through a list of points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen


@dataclass(frozen=True, eq=False)
class State:
    """Each is (joints,)."""

    position: Array
    velocity: Array
    acceleration: Array

    def __post_init__(self) -> None:
        for name in ("position", "velocity", "acceleration"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @staticmethod
    def at_rest(position: ArrayLike) -> State:
        pose = frozen(position)
        return State(pose, np.zeros_like(pose), np.zeros_like(pose))

    @property
    def rows(self) -> Array:
        """(3, joints)."""
        return np.stack([self.position, self.velocity, self.acceleration])


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Points joined by cubics, or by quintics where they have accelerations.

    times: (points,), seconds, rising strictly. The others: (points, joints).
    """

    joint_names: tuple[str, ...]
    times: Array
    positions: Array
    velocities: Array
    accelerations: Array | None = None

    def __post_init__(self) -> None:
        for name in ("times", "positions", "velocities", "accelerations"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozen(getattr(self, name)))

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @cached_property
    def coefficients(self) -> Array:
        """(4 or 6, points - 1, joints): each span's polynomial in its own time, constant first."""
        span = np.diff(self.times)[:, None]
        slope = np.diff(self.positions, axis=0) / span
        v0, v1 = self.velocities[:-1], self.velocities[1:]
        if self.accelerations is None:
            higher = [(3 * slope - 2 * v0 - v1) / span, (v0 + v1 - 2 * slope) / span**2]
        else:
            a0, a1 = self.accelerations[:-1], self.accelerations[1:]
            higher = [
                a0 / 2,
                (10 * slope - 6 * v0 - 4 * v1 - (3 * a0 - a1) * span / 2) / span**2,
                (8 * v0 + 7 * v1 - 15 * slope + (3 * a0 - 2 * a1) * span / 2) / span**3,
                (6 * slope - 3 * v0 - 3 * v1 - (a0 - a1) * span / 2) / span**4,
            ]
        return np.stack([self.positions[:-1], v0, *higher])

    def sample(self, at: ArrayLike, order: int = 0) -> Array:
        """Position (order 0) or a derivative at these times, clamped to the ends: (..., joints)."""
        when = np.clip(np.asarray(at, dtype=float), self.times[0], self.times[-1])
        result = np.zeros((*when.shape, len(self.joint_names)))
        if len(self.times) == 1:
            return result + (self.positions[0] if order == 0 else 0.0)
        span = np.minimum(np.searchsorted(self.times, when, "right"), len(self.times) - 1) - 1
        local = np.asarray(when - self.times[span])[..., None]
        for power in range(len(self.coefficients) - 1, order - 1, -1):
            factor = 1.0
            for step in range(order):
                factor *= power - step
            result = result * local + factor * self.coefficients[power, span]
        return result

    @staticmethod
    def through(joint_names: Sequence[str], times: ArrayLike, points: Array) -> Trajectory:
        """From (3, points, joints): positions, velocities and accelerations."""
        return Trajectory(tuple(joint_names), frozen(times), points[0], points[1], points[2])

    @property
    def points(self) -> Array:
        """A new (3, points, joints). Where cubics meet, the acceleration is the later one's."""
        known = self.accelerations
        accelerations = self.sample(self.times, 2) if known is None else known
        return np.stack([self.positions, self.velocities, accelerations])

    def states(self, at: ArrayLike) -> Array:
        """Position, velocity and acceleration at these times: (3, ..., joints)."""
        when = np.asarray(at, dtype=float)
        result = np.stack([self.sample(when, order) for order in range(3)])
        # The last span's polynomial ends a rounding error from rest, and rest must be exact.
        for order, given in enumerate((self.positions, self.velocities, self.accelerations)):
            if given is not None:
                result[order] = np.where(
                    when[..., None] >= self.times[-1], given[-1], result[order]
                )
        return result

    def state(self, at: float) -> State:
        return State(*self.states(at))

    def after(self, time: float) -> Trajectory:
        """What is left from this time on, with times from 0."""
        start = float(np.clip(time, self.times[0], self.times[-1]))
        nearest = self.times[np.argmin(np.abs(self.times - start))]
        start = nearest if abs(nearest - start) < 1e-6 else start
        later = self.times > start
        points = np.concatenate([self.states([start]), self.points[:, later]], axis=1)
        whole = Trajectory.through(self.joint_names, np.r_[0.0, self.times[later] - start], points)
        return replace(whole, accelerations=None) if self.accelerations is None else whole

    def backwards(self) -> Trajectory:
        points = self.points[:, ::-1]
        points[1] *= -1
        return Trajectory.through(self.joint_names, self.times[-1] - self.times[::-1], points)


def join(first: Trajectory, *others: Trajectory) -> Trajectory:
    """One after another, with times from 0. Each must begin in the state that the last ends in."""
    times, points = [first.times - first.times[0]], [first.points]
    for other in others:
        if len(other.times) > 1:
            times.append(other.times[1:] - other.times[0] + times[-1][-1])
            points.append(other.points[:, 1:])
    return Trajectory.through(first.joint_names, np.concatenate(times), np.concatenate(points, 1))

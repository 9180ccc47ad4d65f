"""The curve that a joint_trajectory_controller runs through a list of points."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen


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

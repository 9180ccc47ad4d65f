"""A limit that depends on the pose and ties joints together, such as the motors' torque.

Position, velocity, acceleration and jerk bound each joint alone, and are the arrays of `Limits`.
Every other kind is a `Constraint` in `Limits.constraints`. The check, the gate, the retimer, our
own moves and the brake all go through that tuple, so a new kind needs no change in any of them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..arrays import Array


@dataclass(frozen=True, eq=False)
class Demand:
    """The load that some states put on a constraint. Each array is (states, rows).

    It is split by what slowing does to it. Played at k times the speed, the load is
    `static + k * linear + k**2 * quadratic`, and must lie between `lower` and `upper`.
    For torque these are gravity, viscous damping and inertia. `quadratic` must be linear in the
    joints' accelerations, and the other arrays must not depend on them.
    """

    static: Array
    linear: Array
    quadratic: Array
    lower: Array
    upper: Array

    def take(self, states: slice) -> Demand:
        """Return the demand of some of the states."""
        return Demand(*(getattr(self, field.name)[states] for field in fields(self)))

    @property
    def load(self) -> Array:
        return np.asarray(self.static + self.linear + self.quadratic)

    @property
    def unholdable(self) -> Array:
        """True where even standing still breaks the constraint, so that slowing cannot help."""
        return np.asarray(~((self.lower < self.static) & (self.static < self.upper)))

    @property
    def room(self) -> Array:
        """The distance from the static load to the nearer bound."""
        return np.asarray(np.minimum(self.upper - self.static, self.static - self.lower))

    @cached_property
    def usage(self) -> Array:
        """The fraction of the room beyond the static load that is used. Above 1 is a violation."""
        dynamic = self.linear + self.quadratic
        room = np.where(dynamic > 0, self.upper - self.static, self.static - self.lower)
        used = np.full(dynamic.shape, np.inf)
        np.divide(np.abs(dynamic), room, out=used, where=~self.unholdable & np.isfinite(dynamic))
        return used


class Constraint(ABC):
    """One kind of limit, with a row for each thing that it bounds.

    Attributes:
        kind: What reports call it.
        rows: The joint or link that each row is about.
        units: The unit of each row.
        unchecked: The joints or links that it cannot check.
    """

    kind: str
    rows: tuple[str, ...]
    units: tuple[str, ...]
    unchecked: tuple[str, ...] = ()

    @abstractmethod
    def demand(self, joint_names: Sequence[str], states: Array) -> Demand:
        """Compute the load of `states` (3, states, joints): position, velocity, acceleration."""

    def notes(self, has_root: bool) -> list[str]:
        """List what it assumes and cannot check, for a motion with or without a root pose."""
        return []

    def standing_at(self, positions: Mapping[str, float]) -> Constraint:
        """Return this constraint with the joints that `demand` is not given at `positions`."""
        return self

    def for_braking(self) -> Constraint:
        """Return this constraint without its safety margins, which a brake may use."""
        return self

"""A joint's degrees of freedom, and how mimic joints stand for their leaders."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, frozen
from ..geometry.rotations import basis_about
from .parts import Joint, JointLimits

_X, _Y, _Z = frozen(np.eye(3))
# With less of X in a planar joint's plane than this, X is too near the normal to name a direction.
_MIN_PROJECTION = 0.1


@dataclass(frozen=True, eq=False)
class Axis:
    """One degree of freedom: a rotation about, or a slide along, `direction` in the joint's frame.

    Its value is `multiplier * pose[column] + offset`; only a mimic joint has other than 1 and 0.
    A `passive` axis of a closed linkage has no such formula: `Robot.axis_values` solves for it.
    Its multiplier is 0, and its column is that of one of the linkage's motors.
    """

    name: str
    joint: Joint
    direction: Array
    slides: bool
    limits: JointLimits
    column: int
    multiplier: float
    offset: float
    passive: bool = False


class Freedom(NamedTuple):
    """An axis before it has its place in the pose vector."""

    name: str
    direction: Array
    slides: bool


@dataclass(frozen=True, eq=False)
class LeaderMap:
    """Turns the values of some joints, mimic joints among them, into those of their leaders.

    Leader `joint_names[i]` is read from input column `columns[i]`: its own, or else that of a
    joint that mimics it, whose value is `multipliers[i] * leader + offsets[i]`.
    """

    joint_names: tuple[str, ...]
    columns: list[int]
    multipliers: Array
    offsets: Array

    def positions(self, values: Array) -> Array:
        """Convert positions (..., input joints) to the leaders' (..., leaders)."""
        return np.asarray((values[..., self.columns] - self.offsets) / self.multipliers)

    def rates(self, values: Array) -> Array:
        """Convert velocities or accelerations, in which the offset has no part."""
        return np.asarray(values[..., self.columns] / self.multipliers)


def freedoms_of(joint: Joint) -> list[Freedom]:
    """List a joint's degrees of freedom in the order that they apply.

    A joint that has several names each `JOINT/PART`.
    """
    if joint.kind == "fixed":
        return []
    if joint.kind in ("revolute", "continuous", "prismatic"):
        return [Freedom(joint.name, joint.axis, slides=joint.kind == "prismatic")]
    slides: dict[str, Array] = {}
    rotations = {"yaw": _Z, "pitch": _Y, "roll": _X}
    if joint.kind == "floating":
        slides = {"x": _X, "y": _Y, "z": _Z}
    elif joint.kind == "planar":
        in_plane = _direction_in_plane(joint.axis)
        slides = {"x": in_plane, "y": np.cross(joint.axis, in_plane)}
        rotations = {"theta": joint.axis}
    return [
        Freedom(f"{joint.name}/{part}", frozen(direction), slides=part in slides)
        for part, direction in (slides | rotations).items()
    ]


def _direction_in_plane(normal: Array) -> Array:
    """Find the direction in a plane that is nearest to X."""
    projected = _X - normal * normal[0]
    length = np.linalg.norm(projected)
    if length > _MIN_PROJECTION:
        return np.asarray(projected / length)
    return np.asarray(basis_about(normal)[:, 0])

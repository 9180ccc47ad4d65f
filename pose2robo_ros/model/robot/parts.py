"""What a URDF describes: links, joints and shapes. Transforms are (4, 4)."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ..arrays import Array


@dataclass(frozen=True)
class JointLimits:
    """Infinite means unbounded (positions) or unknown (the others)."""

    lower: float = -inf
    upper: float = inf
    velocity: float = inf
    acceleration: float = inf
    jerk: float = inf
    effort: float = inf


@dataclass(frozen=True)
class Mimic:
    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    """kind: revolute, continuous, prismatic, fixed, planar, floating or spherical."""

    name: str
    kind: str
    parent: str
    child: str
    parent_from_joint: Array
    axis: Array
    limits: JointLimits = JointLimits()
    mimic: Mimic | None = None
    damping: float = 0.0
    friction: float = 0.0


@dataclass(frozen=True, eq=False)
class Shape:
    """`size` by kind: box (x, y, z), cylinder and capsule (radius, length), sphere (radius,),
    mesh (its scale in x, y, z). `mesh` is the file name as the URDF writes it."""

    kind: str
    size: tuple[float, ...]
    link_from_shape: Array
    mesh: str = ""
    rgba: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Inertial:
    mass: float
    link_from_centre: Array
    inertia: Array


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    inertial: Inertial | None = None
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()

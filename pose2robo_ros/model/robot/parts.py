"""What a URDF describes: links, joints and shapes. Transforms are (4, 4)."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ..arrays import Array


@dataclass(frozen=True)
class JointLimits:
    """A joint's limits in SI units. Infinite means unbounded (positions) or unknown (others)."""

    lower: float = -inf
    upper: float = inf
    velocity: float = inf
    acceleration: float = inf
    jerk: float = inf
    effort: float = inf


@dataclass(frozen=True)
class Mimic:
    """The rule of a joint whose position is `multiplier * leader + offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint between two links.

    Attributes:
        kind: revolute, continuous, prismatic, fixed, planar, floating or spherical.
        axis: A unit vector in the joint's frame.
        damping: Viscous friction, in N m s/rad or N s/m.
        friction: Dry friction, in N m or N.
        armature: The inertia of the motor's rotor as the joint feels it, in kg m^2 or kg.
    """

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
    armature: float = 0.0


@dataclass(frozen=True, eq=False)
class Shape:
    """A visual or collision shape of a link.

    `size` depends on the kind: box (x, y, z), cylinder and capsule (radius, length), sphere
    (radius,), mesh (its scale in x, y, z). `mesh` is the file name as the URDF writes it.
    """

    kind: str
    size: tuple[float, ...]
    link_from_shape: Array
    mesh: str = ""
    rgba: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Inertial:
    """A link's mass in kg, and its inertia (3, 3) in kg m^2 about the centre of mass."""

    mass: float
    link_from_centre: Array
    inertia: Array


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body, with its mass and its shapes."""

    name: str
    inertial: Inertial | None = None
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()

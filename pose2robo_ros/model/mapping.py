"""Which bone drives which joint. `place` is where an entry was written, for messages."""

from __future__ import annotations

from dataclasses import dataclass, field

ROOT_COLUMNS = (
    "root pos x",
    "root pos y",
    "root pos z",
    "root rot x",
    "root rot y",
    "root rot z",
    "root rot w",
)


@dataclass(frozen=True)
class ProjectedJoint:
    """Solved by the projection formula. The axes are "X", "Y" or "Z"."""

    name: str
    base_bone: str
    target_bone: str
    reference_i: str
    active_j: str
    normal_k: str
    initial_angle_deg: float = 0.0
    reverse: bool = False
    threshold_deg: float = 180.0
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class ExactJoint:
    """Solved about the URDF's axis. Joints that name one bone share its motion."""

    name: str
    bone: str
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class HeldJoint:
    """Stays at `hold`, in rad or m."""

    name: str
    hold: float
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class PropertyJoint:
    """position = scale * value + offset, for a custom property or a shape key.

    What is None is found: a shape key spans the joint's range, and a property is the position.
    """

    name: str
    property: str
    scale: float | None = None
    offset: float | None = None
    place: str = field(default="mapping", compare=False)


JointEntry = ProjectedJoint | ExactJoint | HeldJoint | PropertyJoint


@dataclass(frozen=True)
class Root:
    """Without `link`, the root pose is the bone's own, times the Euler correction.

    With `link`, the bone (None: the armature object) carries that link, and the root pose is that
    of the URDF's root link. `travel_scale` multiplies its position.
    """

    bone: str | None
    euler_correction_deg: tuple[float, ...] = (0.0, 0.0, 0.0)
    columns: tuple[str, ...] = ROOT_COLUMNS
    link: str | None = None
    travel_scale: float = 1.0
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class Alignment:
    """How the robot lies in the rig at rest: armature point = scale * turn @ robot point + offset.

    turn_deg: an XYZ Euler. scale: armature units per metre. What is None is found.
    """

    turn_deg: tuple[float, ...] | None = None
    scale: float | None = None
    offset: tuple[float, ...] | None = None


@dataclass(frozen=True)
class RigMapping:
    joints: tuple[JointEntry, ...] = ()
    root: Root | None = None
    unit: str = "radian"
    alignment: Alignment | None = None
    rest: dict[str, float] | None = None
    source: str = field(default="mapping", compare=False)

    @property
    def needs_robot(self) -> bool:
        """Whether anything in it is more than the projection formula's settings."""
        return (
            self.alignment is not None
            or self.rest is not None
            or (self.root is not None and self.root.link is not None)
            or not all(isinstance(joint, ProjectedJoint) for joint in self.joints)
        )

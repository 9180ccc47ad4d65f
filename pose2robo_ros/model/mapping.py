"""A mapping: which bone drives which joint, and linkages that the URDF leaves out.

Each entry's `place` is where it was written, for messages.
"""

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
    """A joint that is solved by the projection formula. The axes are "X", "Y" or "Z"."""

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
    """A joint that is solved about its own axis. Joints that name one bone share its motion."""

    name: str
    bone: str
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class HeldJoint:
    """A joint that stays at `hold`, in rad or m."""

    name: str
    hold: float
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class PropertyJoint:
    """A joint that follows a custom property or a shape key: position = scale * value + offset.

    With no scale given, a shape key spans the joint's range, and a property is the position.
    """

    name: str
    property: str
    scale: float | None = None
    offset: float | None = None
    place: str = field(default="mapping", compare=False)


JointEntry = ProjectedJoint | ExactJoint | HeldJoint | PropertyJoint


@dataclass(frozen=True)
class Root:
    """The bone that gives the robot's root pose.

    Without `link`, the root pose is the bone's own, times the Euler correction.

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
    """The robot's placement in the rig at rest. A field that is None is found automatically.

    armature point = scale * rotation @ robot point + offset

    Attributes:
        turn_deg: The rotation, as XYZ Euler angles in degrees.
        scale: Armature units per metre.
        offset: In armature units.
    """

    turn_deg: tuple[float, ...] | None = None
    scale: float | None = None
    offset: tuple[float, ...] | None = None


@dataclass(frozen=True)
class StatedLoop:
    """A joint that closes a loop: the point `xyz1` of `link1` stays on `xyz2` of `link2`, in m.

    It is a ball joint, a hinge about `axis` (in `link1`), or a `weld`. What is not given, such as
    `xyz2`, is as in the URDF's zero pose.
    """

    link1: str
    link2: str
    xyz1: tuple[float, ...]
    xyz2: tuple[float, ...] | None = None
    axis: tuple[float, ...] | None = None
    weld: bool = False
    name: str = ""
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class Differential:
    """Motors that drive joints together. Their positions are `ratios` times the joints'."""

    joints: tuple[str, ...]
    motors: tuple[str, ...]
    ratios: tuple[tuple[float, ...], ...] = ((1.0, 1.0), (1.0, -1.0))
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class StatedLinkages:
    """The loops and differentials that a mapping adds to a robot, and the joints with motors."""

    loops: tuple[StatedLoop, ...] = ()
    driven: tuple[str, ...] = ()
    differentials: tuple[Differential, ...] = ()
    place: str = field(default="mapping", compare=False)


@dataclass(frozen=True)
class RigMapping:
    """How a rig's bones drive a robot's joints: the contents of a mapping file.

    Attributes:
        joints: For each joint, how it is found from the bones.
        root: The bone that gives the root's pose, if any.
        unit: "radian" or "degree", for the angles in a CSV that is written with it.
        alignment: The rotation and scale between the rig and the robot, if stated.
        rest: The joint positions in the rig's rest pose, by name, if stated.
        linkages: Closed loops and couplings that the robot's description lacks.
    """

    joints: tuple[JointEntry, ...] = ()
    root: Root | None = None
    unit: str = "radian"
    alignment: Alignment | None = None
    rest: dict[str, float] | None = None
    source: str = field(default="mapping", compare=False)
    linkages: StatedLinkages | None = None

    @property
    def needs_robot(self) -> bool:
        """Tell whether anything in it is more than the projection formula's settings."""
        return (
            self.alignment is not None
            or self.rest is not None
            or (self.root is not None and self.root.link is not None)
            or not all(isinstance(joint, ProjectedJoint) for joint in self.joints)
        )

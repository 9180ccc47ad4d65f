"""Find the implausible masses and inertias in a URDF, and substitute usable ones."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum

import numpy as np

from ..errors import listing
from .model import Robot
from .parts import Inertial, Link

_FILE_ROUNDING = 0.05  # of the largest moment
_NEGLIGIBLE_MOMENT = 1e-4  # kg m^2: a placeholder this small does no harm
_DENSEST = 25_000.0  # kg/m^3: more than any metal
_MIN_ABSURD_LINKS = 2
_MIN_ABSURD_SHARE = 0.1  # of the links that have a mass
_MIN_SIZE = 0.5  # m: joint origins say little of the size of a robot with few joints


class Flaw(Enum):
    """What is wrong with a link's inertia. Each value is a message, with `{}` for the links."""

    MISSING = "the weight of {}: missing inertias, so torques leave these links out"
    HEAVY = "the weight of {}: absurd masses, so torques leave these links out; are they in kg?"
    IMPOSSIBLE = "the inertias of {}: no body has such moments, so the nearest were used"
    WIDE = "the inertias of {}: absurd moments, wider than the robot, so point masses were used"


class Inertias:
    """A robot's usable inertias, shared by the torque limits and the rehearsal.

    Attributes:
        usable: By link, what to compute with. A link that is absent has no weight.
        flaws: By link, for the links that some joint moves.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.usable: dict[str, Inertial] = {}
        self.flaws: dict[str, Flaw] = {}
        for name, flaw in _flaws_of(robot).items():
            link = robot.links[name]
            if flaw is not None and self.joints_moving(name):
                self.flaws[name] = flaw
            if link.inertial and has_mass(link) and flaw is not Flaw.HEAVY:
                self.usable[name] = _possible(link.inertial, as_point=flaw is Flaw.WIDE)

    def joints_moving(self, link: str) -> set[str]:
        """Return those of `robot.joint_names` that move this link."""
        return self._robot.joints_moving(link)

    @property
    def unloaded_joints(self) -> list[str]:
        """The joints that move no mass at all."""
        loaded = {joint for link in self.usable for joint in self.joints_moving(link)}
        return [name for name in self._robot.joint_names if name not in loaded]

    def caveats(self) -> list[str]:
        """List, as sentences, what torques computed from these inertias leave out."""
        lines = []
        for flaw in Flaw:
            if links := [name for name, found in self.flaws.items() if found is flaw]:
                lines.append(flaw.value.format(listing(links)))
        return lines


def has_mass(link: Link) -> bool:
    inertial = link.inertial
    return bool(inertial and 0 < inertial.mass < np.inf and np.isfinite(inertial.inertia).all())


def size_of(robot: Robot) -> float:
    """Measure the longest chain of joint origins, in m."""
    reach = {robot.root: 0.0}
    for name in robot.link_names[1:]:
        joint = robot.joint_above[name]
        reach[name] = reach[joint.parent] + float(np.linalg.norm(joint.parent_from_joint[:3, 3]))
    return max(*reach.values(), _MIN_SIZE)


def _flaws_of(robot: Robot) -> dict[str, Flaw | None]:
    """Find each link's flaw. Many absurd moments mean a wrong unit, which spoils the others too."""
    size = size_of(robot)
    flaws = {name: _flaw_of(link, size) for name, link in robot.links.items()}
    weighed = [name for name, flaw in flaws.items() if flaw is not Flaw.HEAVY]
    weighed = [name for name in weighed if has_mass(robot.links[name])]
    absurd = sum(flaw is Flaw.WIDE for flaw in flaws.values())
    if absurd >= max(_MIN_ABSURD_LINKS, _MIN_ABSURD_SHARE * len(weighed)):
        flaws |= dict.fromkeys(weighed, Flaw.WIDE)
    return flaws


def _flaw_of(link: Link, robot_size: float) -> Flaw | None:
    if link.inertial is None or not has_mass(link):
        is_only_a_frame = not link.visuals and not link.collisions
        return None if is_only_a_frame else Flaw.MISSING
    # A last link, or a wheel, may reach well beyond the last joint origin.
    size = robot_size + 2 * float(np.linalg.norm(link.inertial.link_from_centre[:3, 3]))
    primitives = [shape for shape in (*link.visuals, *link.collisions) if shape.kind != "mesh"]
    size = max([size, *(2 * max(shape.size) for shape in primitives)])
    if link.inertial.mass > _DENSEST * size**3:
        return Flaw.HEAVY
    least, middle, most = np.linalg.eigvalsh(link.inertial.inertia)
    if most > max(link.inertial.mass * size**2, _NEGLIGIBLE_MOMENT):
        return Flaw.WIDE
    if least + middle < (1 - _FILE_ROUNDING) * most or least < -_FILE_ROUNDING * most:
        return Flaw.IMPOSSIBLE
    return None


def _possible(inertial: Inertial, as_point: bool) -> Inertial:
    """Return the nearest physically possible inertia: no moment above the other two's sum."""
    if as_point:
        return replace(inertial, inertia=np.zeros((3, 3)))
    moments, axes = np.linalg.eigh(inertial.inertia)
    moments = np.maximum(moments, 0.0)
    moments[:2] += max(0.0, moments[2] - moments[:2].sum()) / 2
    return replace(inertial, inertia=axes * moments @ axes.T)

"""Describe a robot by solids, and write its URDF and its limit file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import pi
from xml.etree import ElementTree

import numpy as np

from pose2robo_ros.model.arrays import Array
from pose2robo_ros.model.geometry.rotations import rpy_to_matrix

Point = tuple[float, float, float]
ORIGIN = (0.0, 0.0, 0.0)
AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}
COLOURS = {
    "shell": (0.90, 0.91, 0.93, 1),
    "graphite": (0.17, 0.19, 0.23, 1),
    "steel": (0.55, 0.58, 0.63, 1),
    "teal": (0.05, 0.58, 0.66, 1),
    "glow": (0.45, 0.95, 1.0, 1),
}
_CYLINDER_RPY = {"x": (0.0, pi / 2, 0.0), "y": (pi / 2, 0.0, 0.0), "z": ORIGIN}
_NOTICE = "Written by scripts/make_demo_robots.py; change it there."


@dataclass(frozen=True)
class Solid:
    """Every solid is drawn; a `bulk` one also collides and carries its link's mass."""

    kind: str
    size: tuple[float, ...]
    at: Point
    colour: str
    rpy: Point = ORIGIN
    bulk: bool = False

    def volume_and_moments(self) -> tuple[float, Array]:
        """The moments are per kilogram, about the solid's own centre and axes."""
        if self.kind == "box":
            squares = np.square(self.size)
            return float(np.prod(self.size)), (squares.sum() - squares) / 12
        if self.kind == "sphere":
            return 4 / 3 * pi * self.size[0] ** 3, np.full(3, 0.4 * self.size[0] ** 2)
        radius, length = self.size
        across = (3 * radius**2 + length**2) / 12
        return pi * radius**2 * length, np.array([across, across, radius**2 / 2])


def box(size: Point, at: Point, colour: str) -> Solid:
    return Solid("box", size, at, colour)


def ball(radius: float, at: Point, colour: str) -> Solid:
    return Solid("sphere", (radius,), at, colour)


def rod(axis: str, radius: float, length: float, at: Point, colour: str) -> Solid:
    return Solid("cylinder", (radius, length), at, colour, _CYLINDER_RPY[axis])


def bulk(solid: Solid) -> Solid:
    return replace(solid, bulk=True)


def pill(axis: str, radius: float, length: float, at: Point, colour: str) -> list[Solid]:
    """A rod with round ends; the urdfdom of Humble has no capsule."""
    ends = [np.add(at, np.multiply(AXES[axis], way * length / 2)) for way in (1, -1)]
    # A hair wider than the rod, or its rim would show between the facets of the ends.
    caps = [ball(radius * 1.008, (x, y, z), colour) for x, y, z in ends]
    return [bulk(rod(axis, radius, length, at, colour)), *caps]


@dataclass(frozen=True)
class Drive:
    effort: float
    velocity: float
    acceleration: float
    jerk: float


def _numbers(values: Sequence[float] | Array) -> str:
    return " ".join(f"{round(float(value), 12) + 0.0:.9g}" for value in values)


def _add(parent: ElementTree.Element, tag: str, /, **values: object) -> ElementTree.Element:
    texts = {
        key: value if isinstance(value, str) else _numbers(np.ravel(np.array(value)))
        for key, value in values.items()
    }
    return ElementTree.SubElement(parent, tag, texts)


def _centre_and_inertia(mass: float, solids: Sequence[Solid]) -> tuple[Array, Array]:
    volumes = np.array([solid.volume_and_moments()[0] for solid in solids])
    shares = volumes / volumes.sum()
    centre = shares @ np.array([solid.at for solid in solids])
    inertia = np.zeros((3, 3))
    for share, solid in zip(shares, solids, strict=True):
        turn, arm = rpy_to_matrix(solid.rpy), solid.at - centre
        own = turn @ np.diag(solid.volume_and_moments()[1]) @ turn.T
        inertia += mass * share * (own + (arm @ arm) * np.eye(3) - np.outer(arm, arm))
    return centre, inertia


class PrimitiveRobot:
    def __init__(self, name: str, states_acceleration: bool = False) -> None:
        """states_acceleration: its URDF gives that limit, which parsers before 1.2 pass over."""
        self.name = name
        self._states_acceleration = states_acceleration
        self._top = ElementTree.Element("robot", name=name)
        self._drives: dict[str, Drive] = {}
        for colour, rgba in COLOURS.items():
            _add(_add(self._top, "material", name=colour), "color", rgba=rgba)

    def link(self, name: str, mass: float = 0.0, solids: Sequence[Solid] = ()) -> None:
        """A link with mass and no solids is a motor hidden in a joint; with neither, a frame."""
        link = _add(self._top, "link", name=name)
        if mass:
            body = [solid for solid in solids if solid.bulk] or [ball(0.025, ORIGIN, "")]
            centre, inertia = _centre_and_inertia(mass, body)
            moments = {
                f"i{'xyz'[row]}{'xyz'[column]}": round(inertia[row, column], 8)
                for row in range(3)
                for column in range(row, 3)
            }
            inertial = _add(link, "inertial")
            _add(inertial, "origin", xyz=centre.round(6))
            _add(inertial, "mass", value=mass)
            _add(inertial, "inertia", **moments)
        for tag in ("visual", "collision"):
            for solid in solids:
                if tag == "visual" or solid.bulk:
                    self._shape(_add(link, tag), solid)

    @staticmethod
    def _shape(element: ElementTree.Element, solid: Solid) -> None:
        _add(element, "origin", xyz=solid.at, rpy=solid.rpy)
        sizes: dict[str, object] = {"size": solid.size}
        if solid.kind != "box":
            sizes = dict(zip(("radius", "length"), solid.size, strict=False))
        _add(_add(element, "geometry"), solid.kind, **sizes)
        if element.tag == "visual":
            _add(element, "material", name=solid.colour)

    def fix(self, name: str, parent: str, child: str, at: Point) -> ElementTree.Element:
        joint = _add(self._top, "joint", name=name, type="fixed")
        _add(joint, "parent", link=parent)
        _add(joint, "child", link=child)
        _add(joint, "origin", xyz=at)
        return joint

    def joint(
        self,
        name: str,
        parent: str,
        child: str,
        at: Point,
        axis: str,
        span: Sequence[float],
        drive: Drive,
        *,
        slides: bool = False,
        mimics: str = "",
    ) -> None:
        """axis: "x", "y" or "z", or one of them after a minus sign."""
        joint = self.fix(name, parent, child, at)
        joint.set("type", "prismatic" if slides else "revolute")
        _add(joint, "axis", xyz=np.multiply(AXES[axis[-1]], -1 if axis[0] == "-" else 1))
        lower, upper = sorted(span)
        rates = {"velocity": drive.velocity}
        if self._states_acceleration:
            rates["acceleration"] = drive.acceleration
        _add(joint, "limit", lower=lower, upper=upper, effort=drive.effort, **rates)
        if mimics:
            _add(joint, "mimic", joint=mimics, multiplier=1, offset=0)
        self._drives[name] = drive

    def urdf(self) -> str:
        ElementTree.indent(self._top)
        body = ElementTree.tostring(self._top, encoding="unicode")
        return f'<?xml version="1.0"?>\n<!-- {_NOTICE} -->\n{body}\n'

    def limits(self) -> str:
        """The acceleration and jerk limits, in MoveIt's layout."""
        entries = (
            f"  {name}:\n"
            f"    has_acceleration_limits: true\n"
            f"    max_acceleration: {drive.acceleration:.1f}\n"
            f"    has_jerk_limits: true\n"
            f"    max_jerk: {drive.jerk:.1f}\n"
            for name, drive in self._drives.items()
        )
        return f"# {_NOTICE}\njoint_limits:\n{''.join(entries)}"

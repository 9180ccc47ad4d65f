"""URDF and xacro files to a `Robot`."""

from __future__ import annotations

from dataclasses import replace
from math import inf, isfinite
from os import PathLike
from pathlib import Path

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError, suggest, warn
from ..geometry.rotations import quat_xyzw_to_matrix, rpy_to_matrix
from ..geometry.transforms import transform
from ..robot.model import Robot
from ..robot.parts import Inertial, Joint, JointLimits, Link, Mimic, Shape
from .text import read_text
from .xacro_file import expand_xacro
from .xml_file import Element, parse_xml, without_declaration

MOST_BYTES = 32 << 20
MOST_LINKS = 4096
LARGEST_NUMBER = 1e12
_KINDS = ("revolute", "continuous", "prismatic", "fixed", "planar", "floating", "spherical")
_ZERO = (0.0, 0.0, 0.0)
_Colours = dict[str, tuple[float, ...]]


def load_urdf(path: str | PathLike[str]) -> Robot:
    """Read a URDF or xacro file. Raises InputError with the file and line."""
    text = read_text(path, MOST_BYTES)
    top = parse_xml(text, str(path))
    if Path(path).suffix.lower() == ".xacro" or _uses_macros(top):
        text = expand_xacro(text, Path(path))
        top = parse_xml(text, f"{path} (expanded)")
    return _robot(top, text, Path(path))


def parse_urdf(text: str, source: str = "URDF") -> Robot:
    return _robot(parse_xml(text, source), text, None)


def _uses_macros(element: Element) -> bool:
    return element.tag.startswith("xacro:") or any(map(_uses_macros, element.children))


def _robot(top: Element, text: str, path: Path | None) -> Robot:
    if top.tag != "robot":
        raise top.error(f"a URDF begins with <robot>, not <{top.tag}>; is it the right file?")
    if not 0 < len(top.all("link")) <= MOST_LINKS or len(top.all("joint")) > MOST_LINKS:
        raise top.error(
            f"a URDF needs 1 to {MOST_LINKS} <link> elements, and no more joints; "
            "is it the right file?"
        )
    for tag in ("link", "joint"):
        places: dict[str, str] = {}
        for element in top.all(tag):
            name = element.required("name")
            if name in places:
                raise element.error(f'{tag} "{name}" is also defined at {places[name]}; rename one')
            places[name] = element.place
    colours: _Colours = {}
    for material in top.all("material"):
        _colour(material, colours)
    links = [_link(element, colours) for element in top.all("link")]
    interfaces: dict[str, list[Element]] = {}
    for system in top.all("ros2_control"):
        for joint in system.all("joint"):
            name = joint.attributes.get("name", "").strip()
            interfaces.setdefault(name, []).extend(joint.all("command_interface"))
    joints = [
        _joint(element, interfaces.get(element.required("name"), []))
        for element in top.all("joint")
    ]
    joints = [_with_leader_prefix(joint, joints, top) for joint in joints]
    name = top.attributes.get("name") or "robot"
    return Robot(name, links, joints, path, without_declaration(text).strip())


def _with_leader_prefix(joint: Joint, joints: list[Joint], top: Element) -> Joint:
    """Tools that prefix a hand's joints with `left_` often forget the names in <mimic>."""
    if joint.mimic is None or any(other.name == joint.mimic.leader for other in joints):
        return joint
    written = joint.mimic.leader
    meant = [
        other.name
        for other in joints
        if other.name.endswith(f"_{written}")
        and joint.name.startswith(other.name.removesuffix(written))
    ]
    if len(meant) != 1:
        return joint
    warn(f'{top.place}: joint "{joint.name}" mimics "{written}"; taking that for "{meant[0]}"')
    return replace(joint, mimic=replace(joint.mimic, leader=meant[0]))


def _finite(element: Element, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
    values = element.numbers(name, default)
    if max(map(abs, values)) > LARGEST_NUMBER:
        raise element.error(f"<{element.tag} {name}> must be finite, and of a real size")
    return values


def _origin(element: Element) -> Array:
    origin = element.first("origin")
    rpy = _finite(origin, "rpy", _ZERO)
    rotation = rpy_to_matrix(rpy) if any(rpy) else np.eye(3)
    if "quat_xyzw" in origin.attributes:
        quat = _finite(origin, "quat_xyzw", (*_ZERO, 1.0))
        if "rpy" in origin.attributes or not any(quat):
            raise origin.error("<origin> takes rpy or a non-zero quat_xyzw; keep one")
        rotation = quat_xyzw_to_matrix(quat)
    return frozen(transform(rotation, _finite(origin, "xyz", _ZERO)))


def _colour(material: Element, colours: _Colours) -> tuple[float, ...] | None:
    name = material.attributes.get("name", "")
    try:
        rgba = material.first("color").numbers("rgba", (inf,) * 4)
    except InputError:  # a wrong colour is no reason to refuse a robot
        return None
    if not all(map(isfinite, rgba)):
        return colours.get(name) if name else None
    colours.setdefault(name, rgba)
    return rgba


def _shapes(link: Element, tag: str, colours: _Colours) -> tuple[Shape, ...]:
    shapes = []
    for element in link.all(tag):
        for form in element.first("geometry").children[:1]:
            if form.tag == "box":
                size = _finite(form, "size", _ZERO)
            elif form.tag == "mesh":
                size = _finite(form, "scale", (1.0, 1.0, 1.0))
            elif form.tag == "sphere":
                size = _finite(form, "radius", (0.0,))
            elif form.tag in ("cylinder", "capsule"):
                size = _finite(form, "radius", (0.0,)) + _finite(form, "length", (0.0,))
            else:
                continue
            rgba = _colour(element.first("material"), colours)
            mesh = form.attributes.get("filename", "")
            shapes.append(Shape(form.tag, size, _origin(element), mesh, rgba))
    return tuple(shapes)


def _link(element: Element, colours: _Colours) -> Link:
    inertial = None
    if found := element.first("inertial"):
        moments = found.first("inertia")
        names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
        inertia = frozen([_finite(moments, name, (0.0,)) for name in names]).reshape(3, 3)
        inertial = Inertial(
            _finite(found.first("mass"), "value", (0.0,))[0], _origin(found), inertia
        )
    visuals, collisions = (_shapes(element, tag, colours) for tag in ("visual", "collision"))
    return Link(element.required("name"), inertial, visuals, collisions)


def _joint(element: Element, interfaces: list[Element]) -> Joint:
    name, kind = element.required("name"), element.required("type").lower()
    if kind not in _KINDS:
        raise element.error(f'joint "{name}": unknown type "{kind}"; {suggest(kind, _KINDS)}')
    axis = np.array(_finite(element.first("axis"), "xyz", (1.0, 0.0, 0.0)))
    if np.linalg.norm(axis) < 1e-12:
        if kind not in ("fixed", "floating", "spherical"):
            raise element.first("axis").error(f'joint "{name}": the axis is zero; give a direction')
        axis = np.array([1.0, 0.0, 0.0])
    mimic = None
    if (tag := element.first("mimic")) and kind != "fixed":
        factors = _finite(tag, "multiplier", (1.0,)) + _finite(tag, "offset", (0.0,))
        mimic = Mimic(tag.required("joint"), *factors)
    limits = _tightened(_limits(element, name, kind), interfaces)
    if kind == "revolute":
        _notice_degrees(element.first("limit"), "lower", "upper")
    origin = _origin(element)
    _notice_degrees(element.first("origin"), "rpy")
    dynamics = element.first("dynamics")
    return Joint(
        name,
        kind,
        element.first("parent").required("link"),
        element.first("child").required("link"),
        origin,
        frozen(axis / np.linalg.norm(axis)),
        limits,
        mimic,
        dynamics.number("damping", 0.0),
        dynamics.number("friction", 0.0),
    )


def _limits(joint: Element, name: str, kind: str) -> JointLimits:
    limit = joint.first("limit")

    def size(attribute: str) -> float:
        return abs(limit.number(attribute, inf)) or inf  # real files write 0 for "unknown"

    lower, upper = -inf, inf
    if kind in ("revolute", "prismatic"):
        if not limit:
            raise joint.error(f'joint "{name}" is {kind} and has no <limit>; add one')
        lower, upper = limit.number("lower", 0.0), limit.number("upper", 0.0)
        if lower > upper or lower > LARGEST_NUMBER or upper < -LARGEST_NUMBER:
            raise limit.error(
                f'joint "{name}": lower {lower:g} to upper {upper:g} leaves it no position; '
                "swap or correct them"
            )
        soft = joint.first("safety_controller")
        soft_lower = soft.number("soft_lower_limit", -inf)
        soft_upper = soft.number("soft_upper_limit", inf)
        if max(lower, soft_lower) < min(upper, soft_upper):  # exporters write 0 and 0 for "none"
            lower, upper = max(lower, soft_lower), min(upper, soft_upper)
    acceleration = min(size("acceleration"), size("deceleration"))
    return JointLimits(lower, upper, size("velocity"), acceleration, size("jerk"), size("effort"))


def _notice_degrees(element: Element, *attributes: str) -> None:
    """Nobody means 90 or 180 radians."""
    written = " ".join(element.attributes.get(name, "") for name in attributes).split()
    sizes = {abs(float(word)) for word in written} - {0.0}
    if sizes and all(size % 15 == 0 and size <= 360 for size in sizes):
        warn(
            f"{element.place}: <{element.tag}> has {' '.join(written)}, which looks like degrees; "
            "a URDF's angles are radians"
        )


def _tightened(limits: JointLimits, interfaces: list[Element]) -> JointLimits:
    """A ros2_control tag can only narrow what <limit> allows."""
    for interface in interfaces:
        kind = interface.attributes.get("name", "")
        low, high = _bound(interface, "min", -inf), _bound(interface, "max", inf)
        if kind == "position":
            limits = replace(limits, lower=max(limits.lower, low), upper=min(limits.upper, high))
            if limits.lower > min(limits.upper, LARGEST_NUMBER) or high < -LARGEST_NUMBER:
                raise interface.error(
                    f"min {low:g} and max {high:g} leave the joint no position inside its "
                    "<limit>; correct one of them"
                )
        elif kind in ("velocity", "acceleration", "jerk", "effort"):
            size = min(abs(low) or inf, abs(high) or inf, getattr(limits, kind))
            limits = replace(limits, **{kind: size})
    return limits


def _bound(interface: Element, name: str, default: float) -> float:
    for parameter in interface.all("param"):
        if parameter.attributes.get("name") == name:
            try:
                return replace(parameter, attributes={name: parameter.text}).number(name, default)
            except InputError:  # released descriptions have such slips as {2*pi}
                warn(f'{parameter.place}: ignoring {name} "{parameter.text[:40]}": not a number')
    return default

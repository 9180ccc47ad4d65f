"""Read a `Robot` from a URDF, xacro or MJCF file."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from math import inf, isfinite
from os import PathLike
from pathlib import Path

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import InputError, Pose2RoboWarning, listing, suggest, warn
from ...model.geometry.rotations import quat_xyzw_to_matrix, rpy_to_matrix
from ...model.geometry.transforms import transform
from ...model.mapping import StatedLinkages
from ...model.robot.model import Robot
from ...model.robot.parts import Inertial, Joint, Link, Mimic, Shape
from ..base.xml_file import Element, parse_xml, without_declaration
from ..base.yaml_file import read_yaml
from ..bones.mapping_linkages import read_linkages
from .mjcf import is_mjcf, mjcf_to_urdf
from .stated_linkages import text_with_linkages
from .urdf_limits import LARGEST_NUMBER, command_interfaces, joint_limits
from .urdf_mechanics import read_mechanics
from .xacro_file import read_description

MAX_LINKS = 4096
_KINDS = ("revolute", "continuous", "prismatic", "fixed", "planar", "floating", "spherical")
_ROUND_DEGREES = 15  # the angles that people choose are multiples of this
_SHORTEST_AXIS = 1e-12
_ZERO = (0.0, 0.0, 0.0)
_Colours = dict[str, tuple[float, ...]]


def load_urdf(
    path: str | PathLike[str],
    *,
    xacro: Mapping[str, str] | None = None,
    mapping: str | PathLike[str] | None = None,
) -> Robot:
    """Read a robot from a URDF, xacro or MJCF file.

    Args:
        path: The file. MJCF needs MuJoCo, which the `physics` extra brings.
        xacro: The xacro file's arguments, as in `{"ur_type": "ur5e"}`. Others keep their defaults.
        mapping: A mapping file, whose `loops`, `driven` and `differentials` are added to the robot.

    Raises:
        InputError: With the file and the line, if the description is wrong.
        MissingDependencyError: If xacro or MuJoCo is needed and absent.
    """
    arguments = dict(xacro or {})
    description = read_description(path, arguments)
    for name in arguments:
        if name not in description.arguments:
            hint = suggest(name, description.arguments) if description.arguments else "it has none"
            warn(f"{path}: `xacro=` {name} has no effect, as there is no such argument; {hint}")
    top = description.top
    text = description.text
    if is_mjcf(top):
        text = mjcf_to_urdf(Path(path), top)
        top = parse_xml(text, f"{path} (as URDF)")
    stated = None if mapping is None else stated_in(mapping)
    return _robot(top, text, Path(path), description.arguments, stated)


def parse_urdf(text: str, source: str = "URDF") -> Robot:
    """Read a plain URDF from text, such as the `robot_description` topic's. Raises InputError."""
    return _robot(parse_xml(text, source), text, None, {})


def stated_in(mapping: str | PathLike[str]) -> StatedLinkages | None:
    """Read the linkages that a mapping file states, if any. Raises InputError."""
    return read_linkages(read_yaml(mapping).entries())


def with_linkages(robot: Robot, stated: StatedLinkages | None) -> Robot:
    """Add a mapping's linkages to a robot that may not have them yet. Raises InputError."""
    if stated is None or (text := text_with_linkages(robot.tree, stated)) == robot.xml:
        return robot
    return _reread(text, robot.source, robot.path, robot.xacro)


def _reread(text: str, source: str, path: Path | None, xacro: Mapping[str, str]) -> Robot:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Pose2RoboWarning)  # given when the URDF was first read
        return _robot(parse_xml(text, source), text, path, xacro)


def _robot(
    top: Element,
    text: str,
    path: Path | None,
    xacro: Mapping[str, str],
    stated: StatedLinkages | None = None,
) -> Robot:
    _check_outline(top)
    colours: _Colours = {}
    for material in top.all("material"):
        _colour(material, colours)
    links = [_link(element, colours) for element in top.all("link")]
    interfaces = command_interfaces(top)
    joints = [
        _joint(element, interfaces.get(element.required("name"), []))
        for element in top.all("joint")
    ]
    joints = [_with_leader_prefix(joint, joints, top) for joint in joints]
    _notice_zero_ranges(joints, top)
    name = top.attributes.get("name") or "robot"
    xml = without_declaration(text).strip()
    if stated is not None:
        # The URDF's own loops may be incomplete without the mapping, so they are not closed yet.
        xml = text_with_linkages(Robot(name, links, joints, path, xml, xacro), stated)
        return _reread(xml, top.place.rpartition(":")[0], path, xacro)
    link_names = dict.fromkeys(link.name for link in links)
    mechanics = read_mechanics(top, link_names, dict.fromkeys(joint.name for joint in joints))
    return Robot(name, links, joints, path, xml, xacro, mechanics)


def _check_outline(top: Element) -> None:
    if top.tag != "robot":
        raise top.error(
            f"a URDF begins with <robot> and MJCF with <mujoco>, not <{top.tag}>; "
            "is it the right file?"
        )
    if not top.all("link") and "(expanded)" in top.place:
        raise top.error(
            "it has no <link>, so it may only define macros; give the file that calls them, "
            'or choose a model with `xacro={"NAME": "VALUE"}`'
        )
    if not 0 < len(top.all("link")) <= MAX_LINKS or len(top.all("joint")) > MAX_LINKS:
        raise top.error(
            f"a URDF needs 1 to {MAX_LINKS} <link> elements, and no more joints; "
            "is it the right file?"
        )
    for tag in ("link", "joint"):
        places: dict[str, str] = {}
        for element in top.all(tag):
            name = element.required("name")
            if name in places:
                raise element.error(f'{tag} "{name}" is also defined at {places[name]}; rename one')
            places[name] = element.place


def _notice_zero_ranges(joints: list[Joint], top: Element) -> None:
    stuck = [
        joint.name
        for joint in joints
        if joint.limits.lower == joint.limits.upper and joint.kind != "fixed"
    ]
    if stuck:
        warn(
            f"{top.place}: the limits of {listing(stuck)} have zero width, as CAD exporters leave "
            "them, so any motion breaks them; give the range in <limit> or in `limits=`"
        )


def _with_leader_prefix(joint: Joint, joints: list[Joint], top: Element) -> Joint:
    """Repair a <mimic> whose leader lacks the prefix, such as `left_`, of the other joints."""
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
    """Read a material's colour and remember it in `colours`, or look it up there by its name."""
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
        forms = element.first("geometry").children
        size = _shape_size(forms[0]) if forms else None
        if size is not None:
            rgba = _colour(element.first("material"), colours)
            mesh = forms[0].attributes.get("filename", "")
            shapes.append(Shape(forms[0].tag, size, _origin(element), mesh, rgba))
    return tuple(shapes)


def _shape_size(form: Element) -> tuple[float, ...] | None:
    """Read a shape's `Shape.size`. None for a kind of shape that we do not know."""
    if form.tag == "box":
        return _finite(form, "size", _ZERO)
    if form.tag == "mesh":
        return _finite(form, "scale", (1.0, 1.0, 1.0))
    if form.tag == "sphere":
        return _finite(form, "radius", (0.0,))
    if form.tag in ("cylinder", "capsule"):
        return _finite(form, "radius", (0.0,)) + _finite(form, "length", (0.0,))
    return None


def _link(element: Element, colours: _Colours) -> Link:
    inertial = None
    if found := element.first("inertial"):
        moments = found.first("inertia")
        names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
        inertia = frozen([_finite(moments, name, (0.0,)) for name in names]).reshape(3, 3)
        inertial = Inertial(
            _finite(found.first("mass"), "value", (0.0,))[0], _origin(found), inertia
        )
    visuals = _shapes(element, "visual", colours)
    collisions = _shapes(element, "collision", colours)
    return Link(element.required("name"), inertial, visuals, collisions)


def _joint(element: Element, interfaces: list[Element]) -> Joint:
    name = element.required("name")
    kind = element.required("type").lower()
    if kind not in _KINDS:
        raise element.error(f'joint "{name}": unknown type "{kind}"; {suggest(kind, _KINDS)}')
    axis = np.array(_finite(element.first("axis"), "xyz", (1.0, 0.0, 0.0)))
    if np.linalg.norm(axis) < _SHORTEST_AXIS:
        if kind not in ("fixed", "floating", "spherical"):
            raise element.first("axis").error(f'joint "{name}": the axis is zero; give a direction')
        axis = np.array([1.0, 0.0, 0.0])
    mimic = None
    if (tag := element.first("mimic")) and kind != "fixed":
        factors = _finite(tag, "multiplier", (1.0,)) + _finite(tag, "offset", (0.0,))
        mimic = Mimic(tag.required("joint"), *factors)
    limits = joint_limits(element, kind, interfaces)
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
        _finite(dynamics, "armature", (0.0,))[0],
    )


def _notice_degrees(element: Element, *attributes: str) -> None:
    """Warn of angles that look like degrees, since nobody means 90 or 180 radians."""
    written = " ".join(element.attributes.get(name, "") for name in attributes).split()
    sizes = {abs(float(word)) for word in written} - {0.0}
    if sizes and all(size % _ROUND_DEGREES == 0 and size <= 360 for size in sizes):
        warn(
            f"{element.place}: <{element.tag}> has {' '.join(written)}, which looks like degrees; "
            "a URDF's angles are radians"
        )

"""A robot's URDF as the `robot_description` topic carries it."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Mapping
from xml.etree import ElementTree

from ...model.robot.meshes import find_mesh
from ...model.robot.model import Robot
from ...model.robot.packages import installed_folders
from ...model.robot.parts import JointLimits

_MESH = re.compile(r"""(?P<start><mesh\s[^>]*?\bfilename\s*=\s*)(["'])(?P<name>.*?)\2""")
_PACKAGE_SCHEME = "package://"


def viewable_description(robot: Robot) -> str:
    """Return the robot's URDF with mesh names that RViz can load.

    RViz loads meshes only from installed packages and `file://`, so others become `file://`.
    """

    def located(mesh: re.Match[str]) -> str:
        filename = html.unescape(mesh["name"])
        found = None if _is_installed(filename) else find_mesh(robot, filename)
        if found is None:
            return mesh[0]
        return f'{mesh["start"]}"{found.resolve().as_uri()}"'

    return _MESH.sub(located, robot.xml)


def _is_installed(filename: str) -> bool:
    if not filename.startswith(_PACKAGE_SCHEME):
        return False
    package, _, inside = filename.removeprefix(_PACKAGE_SCHEME).partition("/")
    return any((folder / inside).is_file() for folder in installed_folders(package))


def with_limits(urdf: str, limits: Mapping[str, JointLimits]) -> str:
    """Rewrite the range and the velocity limit of these joints in a URDF's text."""
    top = ElementTree.fromstring(urdf)
    for joint in top.iterfind("joint"):
        own = limits.get(joint.get("name", ""))
        if own is None:
            continue
        if joint.get("type") == "continuous":
            joint.set("type", "revolute")
        limit = joint.find("limit")
        if limit is None:  # URDF requires both attributes, and 0 stands for unknown
            limit = ElementTree.SubElement(joint, "limit", effort="0", velocity="0")
        limit.set("lower", repr(own.lower))
        limit.set("upper", repr(own.upper))
        if math.isfinite(own.velocity):
            limit.set("velocity", repr(own.velocity))
    return ElementTree.tostring(top, encoding="unicode")

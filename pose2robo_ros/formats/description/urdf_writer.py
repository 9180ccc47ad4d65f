"""A robot's URDF as the `robot_description` topic carries it."""

from __future__ import annotations

import html
import re

from ...model.robot.meshes import find_mesh
from ...model.robot.model import Robot
from ...model.robot.packages import installed_folders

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

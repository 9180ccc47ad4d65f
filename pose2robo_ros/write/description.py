"""A robot's URDF as the `robot_description` topic carries it."""

from __future__ import annotations

import html
import os
import re

from ..robot.meshes import find_mesh
from ..robot.model import Robot

_MESH = re.compile(r"""(<mesh\s[^>]*?\bfilename\s*=\s*)(["'])(.*?)\2""")


def viewable_description(robot: Robot) -> str:
    """RViz loads meshes only from installed packages and `file://`, so others become `file://`."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    shares = [os.path.join(prefix, "share") for prefix in prefixes]

    def located(match: re.Match[str]) -> str:
        filename = html.unescape(match[3])
        inside = filename.removeprefix("package://")
        if inside != filename and any(os.path.isfile(f"{share}/{inside}") for share in shares):
            return match[0]
        found = find_mesh(robot, filename)
        return f'{match[1]}"{found.resolve().as_uri()}"' if found else match[0]

    return _MESH.sub(located, robot.xml)

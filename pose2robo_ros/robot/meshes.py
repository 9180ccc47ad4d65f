"""Find the file that a URDF's mesh name means."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

from .model import Robot


def find_mesh(robot: Robot, filename: str) -> Path | None:
    """Resolve a relative path, `file://` or `package://`. Nothing is fetched from a network."""
    folder = robot.path.resolve().parent if robot.path else Path.cwd()
    scheme, _, rest = filename.replace("\\", "/").rpartition("://")
    if scheme in ("", "file"):
        candidates = [folder / rest, folder / unquote(rest), folder.parent / rest]
    elif scheme in ("package", "model"):
        inside = rest.partition("/")[2]
        above = [folder, *folder.parents]
        installed = [path / "share" for path in _search_path("AMENT_PREFIX_PATH")]
        candidates = [base / rest for base in above + installed + _search_path("ROS_PACKAGE_PATH")]
        candidates += [base / inside for base in above]  # a checkout under another folder name
    else:
        return None
    return next((path for path in candidates if os.path.isfile(path)), None)


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

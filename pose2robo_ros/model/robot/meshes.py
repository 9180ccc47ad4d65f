"""Find the file that a URDF's mesh name means."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ..git_lfs import refuse_lfs_pointer as refuse_lfs_pointer
from .model import Robot
from .packages import package_folders


def find_mesh(robot: Robot, filename: str) -> Path | None:
    """Resolve a relative path, `file://` or `package://`. Nothing is fetched from a network."""
    folder = robot.path.resolve().parent if robot.path else Path.cwd()
    return next((path for path in _candidates(filename, folder) if os.path.isfile(path)), None)


def _candidates(filename: str, folder: Path) -> Iterator[Path]:
    scheme, _, rest = filename.replace("\\", "/").rpartition("://")
    if scheme in ("", "file"):
        yield from (folder / rest, folder / unquote(rest), folder.parent / rest)
    elif scheme in ("package", "model"):
        package, _, inside = rest.partition("/")
        yield from (found / inside for found in package_folders(package, folder))
        # A copy of the package under another name, and without its package.xml.
        yield from (above / inside for above in [folder, *folder.parents])

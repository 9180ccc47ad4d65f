"""Find a ROS package's folder, with or without a ROS installation."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

# Repositories keep packages up to two folders deep, as in src/ros2_kortex/kortex_description.
_NEIGHBOURS = ("*/package.xml", "*/*/package.xml", "*/*/*/package.xml")
_MAX_NEIGHBOURS = 2000
_NAME = re.compile(rb"<name>\s*([^<\s]+)\s*</name>")


def package_folders(package: str, near: Path) -> Iterator[Path]:
    """List the folders that may be the package that a file in the folder `near` names, best first.

    The package that holds the file wins over an installed copy, which may be another version.
    """
    above = [near, *near.parents]
    yield from (folder for folder in above if _package_name(folder) == package)
    yield from installed_folders(package)
    for folder in [*above, *_search_path("ROS_PACKAGE_PATH")]:
        if os.path.isdir(folder / package):
            yield folder / package
    yield from (folder for folder in _neighbours(above) if _package_name(folder) == package)


def installed_folders(package: str) -> list[Path]:
    """List the package's share folders in the sourced workspaces, where ROS itself looks."""
    folders = [prefix / "share" / package for prefix in _search_path("AMENT_PREFIX_PATH")]
    return [folder for folder in folders if os.path.isdir(folder)]


def _neighbours(above: list[Path]) -> Iterator[Path]:
    """List the packages in the same clone, and in the clones that lie beside it."""
    clone = next((folder for folder in above if os.path.exists(folder / ".git")), None)
    package = next((folder for folder in above if _package_name(folder)), None)
    if clone is not None:
        searched = [clone, clone.parent]
    elif package is not None:  # an unpacked archive has no .git
        searched = list(package.parents)[:2]
    else:
        return
    for folder in searched:
        if folder == folder.parent:
            continue  # the whole disk is no workspace
        for pattern in _NEIGHBOURS:
            # Unlike `Path.glob`, this passes over a folder that vanishes or cannot be listed.
            manifests = glob.iglob(os.path.join(glob.escape(str(folder)), pattern))
            yield from (Path(each).parent for each in sorted(islice(manifests, _MAX_NEIGHBOURS)))


def _package_name(folder: Path) -> str | None:
    try:
        found = _NAME.search((folder / "package.xml").read_bytes())
    except OSError:
        return None
    return os.fsdecode(found[1]) if found else None


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

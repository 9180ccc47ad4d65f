"""The robot that a scene's settings name, as a URDF, as xacro or as MJCF.

Expanding xacro evaluates code, which merely opening a .blend file must not bring about. So it is
expanded only when the user chooses it or asks, by the installed command, and the result is kept.
MJCF takes the same way, since Blender has no MuJoCo.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
from functools import lru_cache
from typing import Any

import bpy

from ..formats.base.text import read_text, reading
from ..formats.base.xml_file import parse_xml
from ..formats.description.mjcf import is_mjcf
from ..formats.description.urdf import load_urdf
from ..formats.description.xacro_file import MAX_BYTES, needs_expansion
from ..model.errors import InputError, warn
from ..model.robot.model import Robot
from .preferences import ADDON, preferences

_MAX_SECONDS = 120  # the command bounds the expansion itself; this is for a command that hangs


def full_path(path: str) -> str:
    if path.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f"{path} is relative to the .blend file; save that first, or choose a full path"
        )
    beside_file: str = bpy.path.abspath(path.replace("\\", os.sep))
    return os.path.abspath(os.path.expanduser(beside_file))


def robot_of(settings: Any) -> Robot | None:
    """Read again only when the file has changed."""
    if not settings.urdf:
        return None
    path = full_path(settings.urdf)
    found = _read(path)
    expanded = settings.expanded_urdf
    if found is None and os.path.basename(expanded) == _expanded_name(settings):
        found = _read(expanded) if os.path.isfile(expanded) else None
    if found is None:
        raise InputError(
            f"{path}: xacro or MJCF is not expanded when a .blend file opens, or after it has "
            "changed; press Expand Xacro in the extension"
        )
    if isinstance(found, str):
        raise InputError(found)
    return found


def required_robot(settings: Any) -> Robot:
    if (robot := robot_of(settings)) is None:
        raise InputError("no robot is chosen; choose its URDF at the top of the panel")
    return robot


def is_xacro(settings: Any) -> bool:
    try:
        return bool(settings.urdf) and _read(full_path(settings.urdf)) is None
    except InputError:
        return False


def _read(path: str) -> Robot | str | None:
    with reading(path):
        status = os.stat(path)
    return _robot_or_problem(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _robot_or_problem(path: str, *_changes: int) -> Robot | str | None:
    """None for xacro and MJCF. A problem is returned and not raised, so that it is cached too."""
    try:
        top = parse_xml(read_text(path, MAX_BYTES), path)
        if is_mjcf(top) or needs_expansion(path, top):
            return None
        return load_urdf(path)
    except InputError as error:
        return str(error)


def _expanded_name(settings: Any) -> str:
    """Another file, a changed file or other arguments give another name."""
    path = full_path(settings.urdf)
    recipe = repr((path, os.stat(path).st_mtime_ns, settings.xacro_arguments))
    return f"{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.urdf"


def expand_xacro(settings: Any) -> None:
    """Raises InputError with the command's own message."""
    path = full_path(settings.urdf)
    command = shutil.which(os.path.expanduser(preferences().command) or "pose2robo")
    if command is None:
        raise InputError(
            f"{path}: expanding it needs the pose2robo command, which was not found; install "
            "it, and give its path under Command in the extension's preferences"
        )
    try:
        arguments = [f"--xacro={each}" for each in shlex.split(settings.xacro_arguments)]
    except ValueError as error:
        raise InputError(f"Xacro Arguments: {error}; write them as NAME:=VALUE") from None
    folder = bpy.utils.extension_path_user(ADDON, path="expanded", create=True)
    with reading(path):
        output = os.path.join(folder, _expanded_name(settings))
    words = [command, "urdf", "--urdf", path, *arguments, "-o", output]
    try:
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_MAX_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{path}: {command} could not expand the xacro ({error})") from error
    said = " ".join(done.stderr.split()).removeprefix("error: ").removeprefix("warning: ")
    if done.returncode:
        settings.expanded_urdf = ""
        raise InputError(said or f"{path}: {command} could not expand the xacro")
    if said:
        warn(said)
    settings.expanded_urdf = output

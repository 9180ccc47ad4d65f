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
from enum import Enum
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


class Source(Enum):
    """A format that the installed command must turn into a URDF. The value is its button."""

    XACRO = "Expand Xacro"
    MJCF = "Convert MJCF"


def robot_of(settings: Any) -> Robot | None:
    """Load the chosen robot, or return None if there is none. It is cached until its file changes.

    Raises:
        InputError: If the file is wrong, or has yet to be turned into a URDF.
    """
    if not settings.urdf:
        return None
    path = full_path(settings.urdf)
    found = _read(path)
    expanded = settings.expanded_urdf
    is_current = isinstance(found, Source) and os.path.basename(expanded) == _expanded_name(
        settings
    )
    if is_current and os.path.isfile(expanded):
        found = _read(expanded)
    if isinstance(found, Source):
        raise InputError(
            f"{path}: it is not turned into a URDF when a .blend file opens, or after it has "
            f"changed; press {found.value} in the extension"
        )
    if isinstance(found, str):
        raise InputError(found)
    return found


def required_robot(settings: Any) -> Robot:
    if (robot := robot_of(settings)) is None:
        raise InputError("no robot is chosen; choose its URDF at the top of the panel")
    return robot


def source_format(settings: Any) -> Source | None:
    """Tell whether the chosen robot is xacro or MJCF. None for a URDF or an unreadable file."""
    try:
        found = _read(full_path(settings.urdf)) if settings.urdf else None
    except InputError:
        return None
    return found if isinstance(found, Source) else None


def _read(path: str) -> Robot | Source | str:
    with reading(path):
        status = os.stat(path)
    return _robot_or_problem(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _robot_or_problem(path: str, *_changes: int) -> Robot | Source | str:
    """Load a URDF, or name its format. A problem is returned, so that it is cached too."""
    try:
        top = parse_xml(read_text(path, MAX_BYTES), path)
        if is_mjcf(top):
            return Source.MJCF
        if needs_expansion(path, top):
            return Source.XACRO
        return load_urdf(path)
    except InputError as error:
        return str(error)


def _expanded_name(settings: Any) -> str:
    """Name the converted URDF by a hash of the file's path, its date and its arguments."""
    path = full_path(settings.urdf)
    recipe = repr((path, os.stat(path).st_mtime_ns, settings.xacro_arguments))
    return f"{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.urdf"


def convert_to_urdf(settings: Any) -> None:
    """Have the command turn xacro or MJCF into a URDF. Raises InputError with its message."""
    path = full_path(settings.urdf)
    command = shutil.which(os.path.expanduser(preferences().command) or "pose2robo")
    if command is None:
        raise InputError(
            f"{path}: reading it needs the pose2robo command, which was not found; install "
            "it, and give its path under Command in the extension's preferences"
        )
    try:
        typed = settings.xacro_arguments if source_format(settings) is Source.XACRO else ""
        arguments = [f"--xacro={each}" for each in shlex.split(typed)]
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
        raise InputError(f"{path}: {command} could not turn it into a URDF ({error})") from error
    said = " ".join(done.stderr.split()).removeprefix("error: ").removeprefix("warning: ")
    if done.returncode:
        settings.expanded_urdf = ""
        raise InputError(said or f"{path}: {command} could not turn it into a URDF")
    if said:
        warn(said)
    settings.expanded_urdf = output

"""Expand a xacro file, with or without a ROS installation."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..errors import InputError, needs
from .text import read_text
from .xml_file import tidied


def expand_xacro(text: str, path: Path) -> str:
    """`text` is the file at `path`, decoded. Arguments take their defaults."""
    with needs("xacro", f"{path}: expanding xacro"):
        import xacro
        from xacro import substitution_args

    # xacro has no public hook for `$(find package)`, and knows only installed packages.
    find_installed = substitution_args._eval_find

    def find(package: str) -> str:
        try:
            return str(find_installed(package))
        except (ImportError, LookupError, OSError, ValueError):
            return str(_source_package(package, path))

    substitution_args._eval_find = find
    try:
        xacro.init_stacks(str(path))
        document = xacro.parse(tidied(text))
        xacro.process_doc(document)
        return str(document.toprettyxml(indent="  "))
    except Exception as error:  # xacro evaluates expressions, so it may raise anything
        problem = " ".join(str(error).split())[:400]
        raise InputError(
            f"{path}: xacro failed ({problem}); correct the file, or expand it yourself "
            "with `xacro FILE name:=value -o robot.urdf`"
        ) from error
    finally:
        substitution_args._eval_find = find_installed


def _source_package(package: str, path: Path) -> Path:
    """The package's folder: above the file, beside a folder above it, or on ROS's search paths."""
    above = list(path.resolve().parents)
    for folder in above:
        manifest = folder / "package.xml"
        named = rf"<name>\s*{re.escape(package)}\s*</name>"
        if os.path.isfile(manifest) and re.search(named, read_text(manifest, 1 << 20)):
            return folder
    for variable, below in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        entries = filter(None, os.environ.get(variable, "").split(os.pathsep))
        above += [Path(entry, below) for entry in entries]
    for folder in above:
        if os.path.isdir(folder / package):
            return folder / package
    raise InputError(f'no package "{package}": source its workspace, or put it beside this one')

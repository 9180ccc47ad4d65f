"""Read a .blend file through a Blender in another process, with the file's scripts disabled."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import InputError, MissingDependencyError, warn
from ..read.dump import open_dump
from ..read.text import reading
from ..rig import BoneFrames, Rig

MARK = "pose2robo-worker:"  # begins the worker's lines, among all that Blender prints
_STARTS = (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # plain, gzip, Zstandard

# The package is loaded by its path: its neighbours may be built for another Python than Blender's.
_START = """
import importlib, importlib.util, json, os, sys
try:
    folder, path, dump = json.loads(os.environ["POSE2ROBO_WORK"])
    import bpy
    if bpy.app.version < (4, 2):
        raise RuntimeError("this is Blender " + bpy.app.version_string + "; 4.2 is the oldest")
    spec = importlib.util.spec_from_file_location("pose2robo_ros", folder + "/__init__.py")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("pose2robo_ros.blender.worker").main(path, dump)
except Exception as error:
    print(repr(error), flush=True)
os._exit(0)  # the bpy module can hang as Python ends
"""


@contextmanager
def open_blend(
    path: str | os.PathLike[str], progress: Callable[[float], None] | None = None
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """The rig and the frames that the extension would export from this file."""
    with reading(path), open(path, "rb") as file:
        if not file.read(8).startswith(_STARTS):
            raise InputError(f"{path}: not a .blend file; is it empty, or a Git LFS pointer?")
    with tempfile.TemporaryDirectory(prefix="pose2robo-") as folder:
        dump = Path(folder, "clip.jsonl")
        for command in _blenders(path):
            answer = _ask(command, os.path.abspath(path), dump, progress)
            if "unread" not in answer:
                break
        else:
            raise InputError(
                f"{path}: Blender could not read it ({answer['unread']}); if it opens in a newer "
                "Blender, put that one on the PATH, or export a dump from it"
            )
        for line in answer["warnings"]:
            warn(f"{path}: {line}")
        if "error" in answer:
            raise InputError(f"{path}: {answer['error']}")
        with open_dump(dump) as (rig, chunks):
            yield replace(rig, source=str(path), urdf=answer["urdf"], root=answer["root"]), chunks


def _blenders(path: str | os.PathLike[str]) -> list[list[str]]:
    commands = [[sys.executable, "-c", _START]] if find_spec("bpy") else []
    if program := shutil.which("blender"):
        safely = ("--background", "--factory-startup", "--disable-autoexec")
        commands.append([os.path.abspath(program), *safely, "--python-expr", f"exec({_START!r})"])
    if not commands:
        raise MissingDependencyError(
            f"{path}: reading a .blend file needs Blender 4.2 or later; put `blender` on the PATH, "
            "run `pip install bpy`, or export a dump from the extension"
        )
    return commands


def _ask(
    command: list[str], path: str, dump: Path, progress: Callable[[float], None] | None
) -> dict[str, Any]:
    """The worker's answer, or under "unread" the last thing that Blender said."""
    work = json.dumps([str(Path(__file__).resolve().parents[1]), path, str(dump)])
    scratch = dict.fromkeys(("TMPDIR", "TEMP", "BLENDER_USER_RESOURCES"), str(dump.parent))
    environment = {**os.environ, **scratch, "POSE2ROBO_WORK": work}
    answer: dict[str, Any] = {"unread": "it stopped without a word"}
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=dump.parent,  # Python would import from the folder that the file came in
            env=environment,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        return {"unread": f"{command[0]}: {error.strerror}"}
    with process:
        try:
            for line in map(str.strip, process.stdout or ()):
                if not line.startswith(MARK):
                    answer = {"unread": line} if line and line != "Blender quit" else answer
                elif "progress" not in (said := json.loads(line.removeprefix(MARK))):
                    return dict(said)
                elif progress:
                    progress(said["progress"])
        finally:
            process.kill()
    return answer

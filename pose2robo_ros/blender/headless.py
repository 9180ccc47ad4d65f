"""Read a .blend or FBX file through a Blender in another process, with scripts disabled."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..formats.base.text import reading
from ..formats.bones.dump import open_dump
from ..model.errors import InputError, MissingDependencyError, warn
from ..model.git_lfs import refuse_lfs_pointer
from ..model.rig import BoneFrames, Rig

MARK = "pose2robo-worker:"  # begins the worker's lines, among all that Blender prints
_STARTS = (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # plain, gzip, Zstandard
_Progress = Callable[[float], None]

# The package is loaded by its path: its neighbours may be built for another Python than Blender's.
_START = """
import importlib, importlib.util, json, os, sys
try:
    folder, request = json.loads(os.environ["POSE2ROBO_WORK"])
    import bpy
    if bpy.app.version < (4, 2):
        raise RuntimeError("this is Blender " + bpy.app.version_string + "; 4.2 is the oldest")
    spec = importlib.util.spec_from_file_location("pose2robo_ros", folder + "/__init__.py")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("pose2robo_ros.blender.worker").main(request)
except Exception as error:
    print(repr(error), flush=True)
os._exit(0)  # the bpy module can hang as Python ends
"""


@dataclass(frozen=True)
class Request:
    """What the worker is to do.

    Attributes:
        actions: The actions to write a dump of, or None for all of them. An item that is None
            stands for the timeline.
    """

    path: str
    folder: str
    actions: Sequence[str | None] | None
    scene: str | None
    armature: str | None

    def dump_path(self, number: int) -> Path:
        return Path(self.folder, f"clip-{number}.jsonl")


@dataclass(frozen=True)
class ExportedClip:
    """A clip of a .blend file, as a dump that lasts as long as the block that exported it."""

    dump: Path
    source: str
    urdf: str
    root: bool | None

    @contextmanager
    def open(self) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
        with open_dump(self.dump) as (rig, chunks):
            yield replace(rig, source=self.source, urdf=self.urdf, root=self.root), chunks


@contextmanager
def open_blend(
    path: str | os.PathLike[str],
    progress: _Progress | None = None,
    *,
    action: str | None = None,
    scene: str | None = None,
    armature: str | None = None,
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """Open a .blend file, and give the rig and the frames that the extension would export."""
    with (
        _exported(path, [action], scene, armature, progress) as clips,
        replace(clips[action], source=str(path)).open() as opened,
    ):
        yield opened


@contextmanager
def open_blend_actions(
    path: str | os.PathLike[str],
    names: Sequence[str] | None = None,
    *,
    scene: str | None = None,
    armature: str | None = None,
) -> Iterator[dict[str, ExportedClip]]:
    """Export these actions, or else all that move the rig, as clips, in one run of Blender."""
    with _exported(path, names, scene, armature, progress=None) as clips:
        yield clips


@contextmanager
def _exported(
    path: str | os.PathLike[str],
    actions: Sequence[str | None] | None,
    scene: str | None,
    armature: str | None,
    progress: _Progress | None,
) -> Iterator[dict[Any, ExportedClip]]:
    with reading(path), open(path, "rb") as file:
        refuse_lfs_pointer(path)
        if Path(path).suffix.lower() != ".fbx" and not file.read(8).startswith(_STARTS):
            raise InputError(f"{path}: not a .blend file; is it empty, or another kind of file?")
    with tempfile.TemporaryDirectory(prefix="pose2robo-") as folder:
        request = Request(os.path.abspath(path), folder, actions, scene, armature)
        for command in _blenders(path):
            answer = _ask(command, request, progress)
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
        yield {
            name: ExportedClip(
                request.dump_path(number),
                f'{path} (action "{name}")',
                answer["urdf"],
                answer["root"],
            )
            for number, name in enumerate(answer["actions"])
        }


def _blenders(path: str | os.PathLike[str]) -> list[list[str]]:
    commands = [[sys.executable, "-c", _START]] if find_spec("bpy") else []
    if program := shutil.which("blender"):
        safely = ("--background", "--factory-startup", "--disable-autoexec")
        commands.append([os.path.abspath(program), *safely, "--python-expr", f"exec({_START!r})"])
    if not commands:
        raise MissingDependencyError(
            f"{path}: reading it needs Blender 4.2 or later; put `blender` on the PATH, "
            "run `pip install bpy`, or export a dump from the extension"
        )
    return commands


def _ask(command: list[str], request: Request, progress: _Progress | None) -> dict[str, Any]:
    """Run the worker, and return its answer, or under "unread" Blender's last output."""
    work = json.dumps([str(Path(__file__).resolve().parents[1]), asdict(request)])
    scratch = dict.fromkeys(("TMPDIR", "TEMP", "BLENDER_USER_RESOURCES"), request.folder)
    environment = {**os.environ, **scratch, "POSE2ROBO_WORK": work}
    answer: dict[str, Any] = {"unread": "it stopped without a word"}
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=request.folder,  # Python would import from the folder that the file came in
            env=environment,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        return {"unread": f"{command[0]}: {error.strerror}"}
    with process:
        try:
            for line in map(str.strip, process.stdout or ()):
                if line.startswith(MARK):
                    said = json.loads(line.removeprefix(MARK))
                    if "progress" not in said:
                        return dict(said)
                    if progress:
                        progress(said["progress"])
                elif line and line != "Blender quit":
                    answer = {"unread": line}
        finally:
            process.kill()
    return answer

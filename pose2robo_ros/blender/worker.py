"""In a headless Blender: open a file with its scripts disabled, and write its clip as a dump."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import bpy

from ..errors import InputError, Pose2RoboError, Pose2RoboWarning, listing, warn
from ..rig import BoneFrames
from ..write.dump import write_dump
from . import settings
from .clip import Clip, open_clip
from .headless import MARK
from .stored import robot_of
from .takeover import has_their_settings, take_over


def main(path: str, dump: str) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Pose2RoboWarning)
        try:
            answer = _export(path, dump)
        except Pose2RoboError as error:
            answer = {"error": str(error)}
    _say(
        **answer,
        warnings=[str(each.message) for each in caught if each.category is Pose2RoboWarning],
    )


def _say(**data: object) -> None:
    os.write(1, f"\n{MARK}{json.dumps(data)}\n".encode())


def _export(path: str, dump: str) -> dict[str, Any]:
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    settings.register()
    try:
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)
    except RuntimeError as error:
        return {"unread": " ".join(str(error).split())}
    if missing := [library.filepath for library in bpy.data.libraries if library.is_missing]:
        warn(f"it links to {listing(missing)}, which cannot be found; what came from there is lost")
    if bpy.context.mode == "EDIT_ARMATURE":
        bpy.ops.object.mode_set(mode="OBJECT")
    scene = bpy.context.scene
    ours = settings.settings_of(scene)
    if not (ours.joints or ours.root_bone or ours.urdf) and has_their_settings(scene):
        take_over(scene)
    with open_clip(scene) as clip:
        write_dump(clip.rig, _with_progress(clip), dump)
        _require_drivers(clip.armature)
    return {"urdf": _usable_urdf(ours), "root": clip.rig.root}


def _with_progress(clip: Clip) -> Iterator[BoneFrames]:
    for chunk in clip.chunks():
        yield chunk
        _say(progress=(chunk.numbers[-1] + 1 - clip.frames.start) / len(clip.frames))


def _usable_urdf(ours: Any) -> str:
    try:
        with warnings.catch_warnings(record=True):  # the caller reads it again
            robot = robot_of(ours)
    except InputError as error:
        warn(f"its own URDF is not used, so only --urdf gives the robot ({error})")
        return ""
    return str(robot.path) if robot else ""


def _require_drivers(armature: Any) -> None:
    """A driver that needs a script leaves its channel standing still, without a word."""
    if not bpy.app.autoexec_fail:
        return
    users = bpy.data.user_map()
    feeding = [armature]
    for each in feeding:
        feeding += [used for used, by in users.items() if each in by and used not in feeding]
    for owner in feeding:
        for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
            if curve.driver.type == "SCRIPTED" and not (curve.driver.is_valid or curve.mute):
                raise InputError(
                    f'the driver of {curve.data_path} in "{owner.name}" needs Python, and a '
                    "file's scripts are never run; export a dump from Blender, or bake the action"
                )

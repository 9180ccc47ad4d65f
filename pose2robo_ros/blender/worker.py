"""In a headless Blender: open a file with its scripts disabled, and write its clips as dumps."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import bpy

from ..formats.bones.dump_writer import write_dump
from ..model.errors import InputError, Pose2RoboError, Pose2RoboWarning, suggest, warn
from ..model.rig import BoneFrames
from . import session, settings
from .description import robot_of
from .fbx import import_fbx, play_the_moving_take
from .headless import MARK, Request
from .scene import movers
from .scene.action_choice import action_named
from .scene.clip import SceneClip, clip_actions, open_clip
from .takeover import has_their_settings, take_over


def main(fields: dict[str, Any]) -> None:
    """Answer one `Request`, which is given as its fields."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Pose2RoboWarning)
        try:
            answer = _export(Request(**fields))
        except Pose2RoboError as error:
            answer = {"error": str(error)}
    said = [str(each.message) for each in caught if each.category is Pose2RoboWarning]
    _say(**answer, warnings=list(dict.fromkeys(said)))


def _say(**data: object) -> None:
    os.write(1, f"\n{MARK}{json.dumps(data)}\n".encode())


def _export(request: Request) -> dict[str, Any]:
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    settings.register()
    try:
        _open(request.path)
    except RuntimeError as error:
        return {"unread": str(error).strip().splitlines()[-1]}
    if bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")
    scene = _enter_scene(request.scene)
    ours = settings.settings_of(scene)
    if not (ours.joints or ours.root_bone or ours.urdf) and has_their_settings(scene):
        take_over(scene)
    if request.armature is not None:
        _choose_armature(scene, request.armature)

    if _is_fbx(request.path) and None in (request.actions or ()):
        play_the_moving_take(scene)
    if request.actions is None:
        actions = clip_actions(scene)
    else:
        actions = [name and action_named(name) for name in request.actions]
    for number, action in enumerate(actions):
        with open_clip(scene, action) as clip:
            chunks = _with_progress(clip, number, len(actions))
            write_dump(clip.rig, chunks, request.dump_path(number))
            _require_drivers(clip.sampler.assembly.blocks(scene))
    return {
        "actions": [action and action.name for action in actions],
        "urdf": _usable_urdf(ours),
        "root": settings.ROOT_WANTED[ours.root_columns],
    }


def _open(path: str) -> None:
    if _is_fbx(path):
        import_fbx(path)
    else:
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)


def _is_fbx(path: str) -> bool:
    return path.lower().endswith(".fbx")


def _enter_scene(name: str | None) -> Any:
    """Make a scene the window's, since only that one has its evaluated poses written back."""
    names = bpy.data.scenes.keys()
    if name is not None and name not in names:
        raise InputError(f'there is no scene "{name}"; {suggest(name, names)}')
    if name is not None:
        bpy.context.window_manager.windows[0].scene = bpy.data.scenes[name]
        bpy.context.view_layer.update()
    return bpy.context.scene


def _choose_armature(scene: Any, name: str) -> None:
    names = scene.objects.keys()
    if name not in names:
        raise InputError(f'scene "{scene.name}" has no object "{name}"; {suggest(name, names)}')
    ours = settings.settings_of(scene)
    if ours.armature != scene.objects[name]:
        ours.armature = scene.objects[name]


def _with_progress(clip: SceneClip, number: int, clip_count: int) -> Iterator[BoneFrames]:
    for chunk in clip.chunks():
        yield chunk
        done = (chunk.numbers[-1] + 1 - clip.frames.start) / len(clip.frames)
        _say(progress=(number + done) / clip_count)


def _usable_urdf(ours: Any) -> str:
    try:
        with session.quietly():  # the caller reads it again
            robot = robot_of(ours)
    except InputError as error:
        warn(f"its own URDF is not used, so only --urdf gives the robot ({error})")
        return ""
    return str(robot.path) if robot else ""


def _require_drivers(blocks: list[Any]) -> None:
    """Raise InputError for a driver that needs a script, since its channel would stand still."""
    if not bpy.app.autoexec_fail:
        return
    for owner in movers.with_all_followed(blocks):
        for curve in movers.drivers_of(owner):
            if curve.driver.type == "SCRIPTED" and not curve.driver.is_valid:
                raise InputError(
                    f'the driver of {curve.data_path} in "{owner.name}" needs Python, and a '
                    "file's scripts are never run; export a dump from Blender, or bake the action"
                )

"""Import an FBX file, binary or text, and choose among its takes."""

from __future__ import annotations

from typing import Any

import bpy

from ..model.errors import InputError, listing
from .scene import actions, movers
from .scene.clip import clip_actions

_BINARY = b"Kaydara FBX Binary"
_READS_TEXT = bpy.app.version >= (4, 5)


def import_fbx(path: str) -> None:
    """Replace the open file by an FBX file. Raises RuntimeError if Blender cannot read it."""
    bpy.ops.wm.read_homefile(use_empty=True)
    with open(path, "rb") as file:
        is_binary = file.read(len(_BINARY)) == _BINARY
    if is_binary:
        bpy.ops.import_scene.fbx(filepath=path, use_image_search=False)
    elif _READS_TEXT:
        bpy.ops.wm.fbx_import(filepath=path)
    else:
        raise RuntimeError("FBX as text needs Blender 4.5 or later")


def play_the_moving_take(scene: Any) -> None:
    """Put the one take that moves on the timeline. Raises InputError if several do.

    Blender plays the first take, which in many files only holds the rest pose.
    """
    takes: dict[str, list[Any]] = {}
    for action in clip_actions(scene):
        if any(map(movers.changes, actions.curves_of(action))):
            # The importer of binary files makes an action "object|take" for each object.
            takes.setdefault(action.name.split("|", 1)[-1], []).append(action)
    if len(takes) > 1:
        names = [own[0].name for own in takes.values()]
        raise InputError(f"it has several takes, {listing(names)}; choose one with `action=`")
    for action in next(iter(takes.values()), []):
        for obj in scene.objects:
            slots = action.slots if actions.SLOTTED else ()
            own = [slot.identifier for slot in slots if slot.name_display == obj.name]
            if own or action.name.startswith(f"{obj.name}|"):
                actions.assign(obj, action, *own[:1])

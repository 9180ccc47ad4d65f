"""The clip that a scene's settings describe. The scene is put back as it was afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..errors import warn
from ..mapping import Mapping
from ..rig import BoneFrames, Rig
from . import actions, session
from .sampling import rig_of, sample, sample_chunks
from .settings import settings_of
from .stored import ROOT_WANTED, armature_of, mapping_data, mapping_of, with_keyed_turns


@dataclass(frozen=True)
class Clip:
    scene: Any
    armature: Any
    rig: Rig
    mapping: Mapping
    frames: range

    def chunks(self) -> Iterator[BoneFrames]:
        return sample_chunks(self.armature, self.scene, self.frames)

    def glimpse(self, count: int = 48) -> BoneFrames:
        """About this many frames from across the clip."""
        return sample(self.armature, self.scene, self.frames[:: len(self.frames) // count + 1])


@contextmanager
def open_clip(scene: Any) -> Iterator[Clip]:
    settings, armature = settings_of(scene), armature_of(scene)
    rig, mapping = rig_of(armature, scene), mapping_of(settings, armature)
    with ExitStack() as undo:
        undo.enter_context(session.busy())
        playing = armature.animation_data and armature.animation_data.action
        action = settings.action or playing
        channels = actions.Channels(armature, [each for each in (playing, action) if each])
        undo.callback(bpy.context.view_layer.update)
        undo.callback(channels.restore)
        undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        if settings.action:
            undo.enter_context(_other_action(armature, action, settings.slot))
        if action and not actions.Channels(armature, [action]):
            warn(f'action "{action.name}" animates nothing in "{armature.name}"; choose another')
        _make_evaluated(armature, scene, undo)
        frames = _frames(scene, action if settings.frame_range == "ACTION" else None)
        scene.frame_set(frames[0])
        mapping = with_keyed_turns(mapping, settings, armature)
        rig = replace(
            rig,
            action=action.name if action else "",
            mapping=mapping_data(mapping),
            root=ROOT_WANTED[settings.root_columns],
        )
        yield Clip(scene, armature, rig, mapping, frames)


def _frames(scene: Any, action: Any) -> range:
    first, last = map(int, action.frame_range) if action else (scene.frame_start, scene.frame_end)
    return range(first, last + 1)


@contextmanager
def _other_action(armature: Any, action: Any, slot: str) -> Iterator[None]:
    had_data = armature.animation_data is not None
    data = armature.animation_data_create()
    if data.action == action and not slot and (not actions.SLOTTED or data.action_slot):
        yield
        return
    keys = ("action", "action_slot", "last_slot_identifier") if actions.SLOTTED else ("action",)
    before = {key: getattr(data, key) for key in keys}
    try:
        actions.assign(armature, action, slot)
        yield
    finally:
        for key, value in before.items():
            if getattr(data, key) != value:
                setattr(data, key, value)
        if not had_data:
            armature.animation_data_clear()


def _make_evaluated(armature: Any, scene: Any, undo: ExitStack) -> None:
    if armature.data.pose_position == "REST":
        armature.data.pose_position = "POSE"
        undo.callback(setattr, armature.data, "pose_position", "REST")
    if armature.visible_get():
        return
    # What is disabled in the viewport is not evaluated, and its bones keep a stale pose.
    if armature not in scene.collection.objects.values():
        scene.collection.objects.link(armature)
        undo.callback(scene.collection.objects.unlink, armature)
    if armature.hide_viewport:
        armature.hide_viewport = False
        undo.callback(setattr, armature, "hide_viewport", True)

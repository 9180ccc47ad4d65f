"""The clip that a scene's settings describe. The scene is put back as it was afterwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...model.errors import InputError, listing, warn
from ...model.mapping import RigMapping
from ...model.rig import BoneFrames, FrameMarker, Rig
from .. import session
from ..session import quietly
from ..settings import ROOT_WANTED, settings_of
from ..stored import assembly_of, mapping_data, mapping_of, with_keyed_turns
from ..ui import markers
from . import action_choice, actions, movers
from .action_choice import Assignment
from .assembly import Assembly
from .clues import rest_clues
from .frame_range import clip_frames, time_stretch
from .rig_choice import is_armature
from .sampling import Sampler

CHUNK_FRAMES = 1024
_MAX_SPARSE_FRAMES = 48


@dataclass(frozen=True)
class SceneClip:
    scene: Any
    sampler: Sampler
    rig: Rig
    mapping: RigMapping
    frames: range

    def play(self, frames: range) -> BoneFrames:
        """Evaluate the next of the clip's frames. They must come in order."""
        return self.sampler.play(self.scene, frames, more_follow=frames.stop < self.frames.stop)

    def chunks(self) -> Iterator[BoneFrames]:
        for start in range(0, len(self.frames), CHUNK_FRAMES):
            yield self.play(self.frames[start : start + CHUNK_FRAMES])

    def sparse_frames(self) -> BoneFrames:
        """Evaluate a few frames from across the clip, to match the rig by."""
        stride = len(self.frames) // _MAX_SPARSE_FRAMES + 1
        return self.sampler.sample(self.scene, self.frames[::stride])


@contextmanager
def open_clip(scene: Any, action: Any = None) -> Iterator[SceneClip]:
    """Set the scene up to play its clip, or else `action` alone, and put it back afterwards."""
    settings = settings_of(scene)
    with quietly():
        assembly = assembly_of(scene)
    with ExitStack() as undo:
        undo.enter_context(session.busy())
        on_timeline = action is None or action in _active_actions(assembly)
        assignments = _assignments(scene, assembly, action)
        _put_back_afterwards(scene, assembly, assignments, undo)
        for assignment in assignments:
            action_choice.play(assignment, undo, alone=action is not None)
        if assignments:
            with quietly():
                assembly = assembly_of(scene)
        _make_evaluated(assembly, scene, undo)
        blocks = movers.with_all_followed(assembly.blocks(scene))
        _require_linked_data(scene, blocks)
        _warn_of_wrong_choice(scene, assembly, blocks)
        own_actions = [assignment.action for assignment in assignments] or _active_actions(assembly)
        choice = "AUTO" if action else settings.frame_range
        frames = clip_frames(scene, blocks, own_actions, choice)
        scene.frame_set(frames[0])

        # Assembled on the first frame, so that no rest pose depends on the playhead.
        assembly = assembly_of(scene)
        sampler = Sampler(assembly, scene)
        mapping = with_keyed_turns(mapping_of(settings, assembly), settings, assembly)
        rig = replace(
            sampler.rig,
            action=own_actions[0].name if own_actions else "",
            mapping=mapping_data(mapping),
            root=ROOT_WANTED[settings.root_columns],
            markers=_markers(scene, assembly, own_actions, with_timeline=on_timeline),
        )
        if not settings.use_alignment:  # a stored match has taken them into account
            rig = replace(rig, clues=rest_clues(sampler, scene))
        yield SceneClip(scene, sampler, rig, mapping, frames)


def clip_actions(scene: Any) -> list[Any]:
    """List the file's actions that can move the rig."""
    with quietly():
        assembly = assembly_of(scene)
    found = []
    for action in bpy.data.actions:
        try:
            _assignments(scene, assembly, action)
        except InputError:
            continue
        found.append(action)
    return found


def _assignments(scene: Any, assembly: Assembly, action: Any) -> list[Assignment]:
    settings = settings_of(scene)
    main = assembly.main_object
    chosen = action or settings.action
    if not chosen:
        return []
    if not action and (settings.slot or assembly.is_one_armature):
        return [Assignment(main, chosen, settings.slot)]
    blocks = movers.with_all_followed(assembly.blocks(scene))
    shapes = [getattr(obj.data, "shape_keys", None) for obj in main.children_recursive]
    assignments = action_choice.assignments_of(chosen, [*blocks, *filter(None, shapes)], main)
    if not assignments:
        raise InputError(
            f'action "{chosen.name}" animates nothing in {assembly.label}; choose another'
        )
    return assignments


def _active_actions(assembly: Assembly) -> list[Any]:
    objects = [part.obj for part in assembly.parts]
    playing = [obj.animation_data.action for obj in objects if movers.action_curves(obj)]
    return list(dict.fromkeys(playing))


def _put_back_afterwards(
    scene: Any, assembly: Assembly, assignments: Sequence[Assignment], undo: ExitStack
) -> None:
    undo.callback(bpy.context.view_layer.update)
    assigned_blocks = [assignment.block for assignment in assignments]
    for block in movers.with_all_followed([*assembly.blocks(scene), *assigned_blocks]):
        curves = movers.playing_curves(block)
        for assignment in assignments:
            if assignment.block == block:
                curves += actions.curves_of(assignment.action)
        if curves:
            undo.callback(actions.SavedChannels(block, curves).restore)
    undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)


def _make_evaluated(assembly: Assembly, scene: Any, undo: ExitStack) -> None:
    objects = [part.obj for part in assembly.parts]
    objects += [bpy.data.objects[each.obj] for each in assembly.properties if each.obj]
    if assembly.anchor:
        objects.append(bpy.data.objects[assembly.anchor])
    for obj in dict.fromkeys(objects):
        obj.update_tag()  # in a scene that has not been on screen, a still object has no pose yet
        if is_armature(obj) and obj.data.pose_position == "REST":
            obj.data.pose_position = "POSE"
            undo.callback(setattr, obj.data, "pose_position", "REST")
        if obj.visible_get():
            continue
        # What is disabled in the viewport is not evaluated, and keeps a stale pose.
        if obj not in scene.collection.objects.values():
            scene.collection.objects.link(obj)
            undo.callback(scene.collection.objects.unlink, obj)
        if obj.hide_viewport:
            obj.hide_viewport = False
            undo.callback(setattr, obj, "hide_viewport", True)


def _require_linked_data(scene: Any, blocks: Sequence[Any]) -> None:
    """Raise InputError if something that may move the rig is in a library that is missing.

    Blender puts an empty placeholder in its place, so a joint would just stand still.
    """
    needed = list(blocks)
    for block in blocks:
        data = getattr(block, "animation_data", None)
        needed += [data and data.action, *(each.action for each in movers.playing_strips(block))]
    cure = "put that file back, or relink it in Blender"
    missing = [each for each in needed if each and each.is_missing]
    if not missing and not settings_of(scene).armature:
        cure += "; if it is no part of the robot, choose the rig with `armature=`"
        in_scene = [*scene.objects, *scene.collection.children_recursive]
        missing = [each for each in in_scene if each.is_missing]
    if missing:
        raise InputError(
            f'"{missing[0].name}" is linked from "{missing[0].library.filepath}", where it cannot '
            f"be found, so the motion that it gives is lost; {cure}"
        )


def _warn_of_wrong_choice(scene: Any, assembly: Assembly, blocks: Sequence[Any]) -> None:
    if movers.anything_moves(blocks):
        return
    armatures = filter(is_armature, scene.objects)
    if moving := [each.name for each in armatures if movers.anything_moves([each])]:
        warn(
            f"{assembly.label} stands still, but {listing(moving)} moves; if that is the robot, "
            "choose it with `armature=`"
        )


def live_markers(scene: Any, assembly: Assembly) -> tuple[FrameMarker, ...]:
    """Collect the markers of what the timeline plays now."""
    return _markers(scene, assembly, _active_actions(assembly), with_timeline=True)


def _markers(
    scene: Any, assembly: Assembly, own_actions: Sequence[Any], *, with_timeline: bool
) -> tuple[FrameMarker, ...]:
    """Collect the markers of the actions that play, and the timeline's if `with_timeline`."""
    found = [(each.frame, each.name) for action in own_actions for each in action.pose_markers]
    for part in assembly.parts:
        for strip in movers.playing_strips(part.obj):
            found += _strip_markers(strip)
    if with_timeline:
        found += [(each.frame, each.name) for each in markers.animators_own(scene)]
    stretch = time_stretch(scene)
    return tuple(FrameMarker(name, frame * stretch) for frame, name in sorted(set(found)) if name)


def _strip_markers(strip: Any) -> Iterator[tuple[float, str]]:
    length = strip.action_frame_end - strip.action_frame_start
    for marker in strip.action.pose_markers if strip.action else ():
        within = marker.frame - strip.action_frame_start
        if not 0 <= within <= length:
            continue
        if strip.use_reverse:
            within = length - within
        for repeat in range(int(np.ceil(strip.repeat))):
            frame = strip.frame_start + (within + repeat * length) * strip.scale
            if frame <= strip.frame_end:
                yield frame, marker.name

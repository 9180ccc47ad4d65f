"""Temporarily play an action other than the timeline's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy

from ...model.errors import InputError, listing, suggest
from . import actions, movers
from .object_rest import ROTATION_PATHS

_BONE_TRANSFORMS = ("location", "scale", *ROTATION_PATHS)


@dataclass(frozen=True)
class Assignment:
    """An action, or one slot of it, and the block that is to play it."""

    block: Any
    action: Any
    slot: str = ""


def action_named(name: str) -> Any:
    names = bpy.data.actions.keys()
    if name not in names:
        raise InputError(f'there is no action "{name}"; {suggest(name, names)}')
    return bpy.data.actions[name]


def assignments_of(action: Any, blocks: Sequence[Any], main: Any) -> list[Assignment]:
    """Find which of the `blocks` that move the rig plays the action. Empty if none can."""
    blocks = [block for block in dict.fromkeys([main, *blocks]) if hasattr(block, "animation_data")]
    if actions.SLOTTED and len(action.slots) > 1:
        by_slot = [
            Assignment(block, action, slot.identifier)
            for slot in action.slots
            for block in blocks
            if block.id_type == slot.target_id_type
            and (block.name == slot.name_display or block in slot.users())
        ]
        if by_slot:
            return by_slot
    paths = {curve.data_path for curve in actions.curves_of(action)}
    counts = {block: sum(actions.resolves(block, path) for path in paths) for block in blocks}
    able = [block for block in blocks if counts[block] == max(counts.values()) > 0]
    users = [block for block in able if action in _actions_of(block)]
    namesakes = [block for block in able if _is_named_after(action, block)]
    if not any(path.startswith("pose.") for path in paths):
        # Any object could play a plain transform, and on the wrong one it would move the robot.
        if not (users or namesakes) and _others_use(action):
            return []
        able = [block for block in able if movers.playing_curves(block)] or able
        if len(able) > 1 and not (users or namesakes):
            raise InputError(
                f'action "{action.name}" could be for any of {listing(each.name for each in able)}'
                "; stash it in the NLA of the one that it is for"
            )
    return [Assignment(block, action) for block in (users or namesakes or able)[:1]]


def _actions_of(block: Any) -> list[Any]:
    data = block.animation_data
    if not data:
        return []
    return [data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)]


def _is_named_after(action: Any, block: Any) -> bool:
    slots = [slot.name_display for slot in action.slots] if actions.SLOTTED else []
    return block.name in slots or action.name.startswith((f"{block.name}Action", f"{block.name}|"))


def _others_use(action: Any) -> bool:
    fake_users = 1 if action.use_fake_user else 0
    return bool(action.users > fake_users)


def play(assignment: Assignment, undo: ExitStack, *, alone: bool) -> None:
    """Play an action until `undo` closes. `alone` also silences the NLA strips below it."""
    block = assignment.block
    if block.animation_data is None:
        undo.callback(block.animation_data_clear)
    data = block.animation_data_create()
    before = movers.playing_curves(block)
    if alone:
        for key, value in (("use_nla", False), ("action_influence", 1.0)):
            undo.callback(setattr, data, key, getattr(data, key))
            setattr(data, key, value)
        # The pose that the file was saved in is left over from whichever action played last.
        every = [curve for action in bpy.data.actions for curve in actions.curves_of(action)]
        before += [curve for curve in every if _is_bone_transform(curve.data_path)]
    has_slot = not actions.SLOTTED or data.action_slot
    if data.action != assignment.action or assignment.slot or not has_slot:
        keys = ("action", "action_slot", "last_slot_identifier") if actions.SLOTTED else ("action",)
        undo.callback(_put_back, data, {key: getattr(data, key) for key in keys})
        actions.assign(block, assignment.action, assignment.slot)
    playing = movers.playing_curves(block)
    if not any(actions.resolves(block, curve.data_path) for curve in actions.assigned_curves(data)):
        raise InputError(
            f'action "{assignment.action.name}" animates nothing in "{block.name}"; choose another'
        )
    still_keyed = {(curve.data_path, curve.array_index) for curve in playing}
    for channel, curve in {(each.data_path, each.array_index): each for each in before}.items():
        if channel not in still_keyed:
            _reset(block, curve)
    block.update_tag()


def _put_back(data: Any, before: dict[str, Any]) -> None:
    for key, value in before.items():
        if getattr(data, key) != value:
            setattr(data, key, value)


def _is_bone_transform(path: str) -> bool:
    above, _, key = path.rpartition(".")
    return above.startswith("pose.bones") and above.endswith("]") and key in _BONE_TRANSFORMS


def _reset(block: Any, curve: Any) -> None:
    """Reset a channel that has lost its curve, which would else keep its value at the playhead.

    A joint goes back to rest. Anything else, such as an IK switch, takes its first key's value.
    """
    path = curve.data_path
    if not actions.resolves(block, path):
        return
    value = curve.evaluate(curve.range()[0])
    if _is_bone_transform(path) or (path in ROTATION_PATHS and movers.changes(curve)):
        rest = bpy.types.PoseBone.bl_rna.properties[path.rpartition(".")[2]].default_array
        value = rest[curve.array_index]
    actions.set_channel(block, path, curve.array_index, value)

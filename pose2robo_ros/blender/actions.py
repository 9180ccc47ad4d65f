"""Actions, whether plain (Blender 4.2 and 4.3) or slotted (4.4 and later)."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..arrays import Array
from ..errors import InputError, listing

SLOTTED: bool = bpy.app.version >= (4, 4)


def curves_of(action: Any) -> Iterator[Any]:
    """The curves of every slot."""
    if not SLOTTED:
        yield from action.fcurves
        return
    for strip in (strip for layer in action.layers for strip in layer.strips):
        for bag in strip.channelbags:
            yield from bag.fcurves


def assign(owner: Any, action: Any, slot: str = "") -> None:
    """Without a slot, a slotted action would be assigned and yet move nothing."""
    data = owner.animation_data_create()
    if data.use_tweak_mode:
        raise InputError(f'"{owner.name}" is tweaking an NLA strip; leave Tweak Mode first')
    data.action = action
    if not SLOTTED or not action.slots:
        return
    suitable = {each.identifier: each for each in data.action_suitable_slots}
    if slot in suitable:
        data.action_slot = suitable[slot]
    elif data.action_slot is None:
        if len(suitable) != 1:
            raise InputError(
                f'action "{action.name}": its slots for objects are {listing(suitable)}; '
                "choose one in the panel's Slot field"
            )
        (data.action_slot,) = suitable.values()


def add_curve(owner: Any, path: str, index: int, group: str, frames: Array, values: Array) -> None:
    """Key one channel in the owner's action."""
    action = owner.animation_data.action
    if SLOTTED:
        curve = action.fcurve_ensure_for_datablock(owner, path, index=index)
        bag = action.layers[0].strips[0].channelbag(owner.animation_data.action_slot)
        curve.group = bag.groups.get(group) or bag.groups.new(group)
    else:
        curve = action.fcurves.new(path, index=index, action_group=group)
    curve.keyframe_points.add(len(frames))
    curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).astype("f").ravel())
    curve.update()


class Channels:
    """The present values of what some actions animate, to put back later.

    Evaluating a frame overwrites a pose that is not keyed yet, and another action leaves its
    values behind in channels that the first does not have.
    """

    def __init__(self, owner: Any, actions: list[Any]) -> None:
        self._owner, self._values = owner, {}
        for path in {curve.data_path for action in actions for curve in curves_of(action)}:
            with suppress(ValueError):  # a curve for a bone that this rig lacks
                self._values[path] = self._read(path)

    def __len__(self) -> int:
        return len(self._values)

    def _read(self, path: str) -> Any:
        value = self._owner.path_resolve(path)
        return value if isinstance(value, str | int | float) else tuple(value)

    def restore(self) -> None:
        for path, value in self._values.items():
            if self._read(path) == value:
                continue
            custom = path.endswith('"]')
            above, _, key = path.removesuffix('"]').rpartition('["' if custom else ".")
            holder = self._owner.path_resolve(above) if above else self._owner
            if custom:
                holder[bpy.utils.unescape_identifier(key)] = value
            else:
                setattr(holder, key, value)
        self._owner.update_tag()

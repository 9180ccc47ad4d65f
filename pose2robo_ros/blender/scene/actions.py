"""Actions, whether plain (Blender 4.2 and 4.3) or slotted (4.4 and later)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing

SLOTTED: bool = bpy.app.version >= (4, 4)


def curves_of(action: Any) -> Iterator[Any]:
    """List an action's curves, of every slot."""
    if not SLOTTED:
        yield from action.fcurves
        return
    for strip in (strip for layer in action.layers for strip in layer.strips):
        for bag in strip.channelbags:
            yield from bag.fcurves


def assigned_curves(user: Any) -> list[Any]:
    """List the unmuted curves of the action and slot of some animation data or NLA strip."""
    action = user.action
    if not action:
        return []
    if not SLOTTED:
        curves = list(action.fcurves)
    elif user.action_slot is None:
        return []
    else:
        strips = [strip for layer in action.layers for strip in layer.strips]
        bags = [strip.channelbag(user.action_slot) for strip in strips]
        curves = [curve for bag in bags if bag for curve in bag.fcurves]
    return [curve for curve in curves if not (curve.mute or (curve.group and curve.group.mute))]


def assign(owner: Any, action: Any, slot: str = "") -> None:
    """Give an object an action, and a slot of it, without which it would move nothing."""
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
    add_keys(curve, frames, values)


def add_keys(curve: Any, frames: Array, values: Array) -> None:
    """Fill a curve that has no keys."""
    curve.keyframe_points.add(len(frames))
    curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).astype("f").ravel())
    curve.update()


def resolves(owner: Any, path: str) -> bool:
    """Tell whether the owner has the bone or the property that a data path names."""
    try:
        owner.path_resolve(path)
    except ValueError:
        return False
    return True


def set_channel(owner: Any, path: str, index: int, value: float) -> None:
    """Set what one curve animates, unless that is a choice among names."""
    present = _read(owner, path)
    if isinstance(present, tuple) and index < len(present):
        changed = list(present)
        changed[index] = type(present[index])(value)
        _write(owner, path, changed)
    elif isinstance(present, int | float):
        _write(owner, path, type(present)(value))


def _read(owner: Any, path: str) -> Any:
    value = owner.path_resolve(path)
    return value if isinstance(value, str | int | float) else tuple(value)


def _write(owner: Any, path: str, value: Any) -> None:
    custom = path.endswith('"]')
    above, _, key = path.removesuffix('"]').rpartition('["' if custom else ".")
    holder = owner.path_resolve(above) if above else owner
    if custom:
        holder[bpy.utils.unescape_identifier(key)] = value
    else:
        setattr(holder, key, value)


class SavedChannels:
    """The present values of what some curves animate, to put back later.

    Evaluating a frame overwrites a pose that is not keyed yet, and another action leaves its
    values behind in channels that the first does not have.
    """

    def __init__(self, owner: Any, curves: Iterable[Any]) -> None:
        self._owner = owner
        paths = {curve.data_path for curve in curves}
        self._values = {path: _read(owner, path) for path in paths if resolves(owner, path)}

    def restore(self) -> None:
        for path, value in self._values.items():
            if _read(self._owner, path) != value:
                _write(self._owner, path, value)
        self._owner.update_tag()

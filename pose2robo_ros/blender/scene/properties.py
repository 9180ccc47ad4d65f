"""The custom properties and shape keys that can stand for joints."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...formats.bones.wire import MAX_PROPERTIES
from ...model.rig import RigProperty
from . import movers

_QUOTED = r'\["((?:[^"\\]|\\.)*)"\]'
_CUSTOM_PATH = re.compile(rf"(?:pose\.bones{_QUOTED})?{_QUOTED}")
_SHAPE_PATH = re.compile(rf"key_blocks{_QUOTED}\.value")
_PHYSICAL_SUBTYPES = ("ANGLE", "DISTANCE")

# Blender's objects do not survive an undo. An object's name and library do.
ObjectKey = tuple[str, str | None]


def key_of(obj: Any) -> ObjectKey:
    return obj.name, obj.library.filepath if obj.library else None


@dataclass(frozen=True)
class PropertySource:
    """Where a property's value is read.

    Attributes:
        obj: The object, or None for the scene.
        within: "", "data" or "data.shape_keys".
    """

    described: RigProperty
    obj: ObjectKey | None
    within: str
    path: str

    def block(self, scene: Any) -> Any:
        return _block_in(bpy.data.objects[self.obj] if self.obj else scene, self.within)


def _block_in(holder: Any, within: str) -> Any:
    for step in filter(None, within.split(".")):
        holder = getattr(holder, step, None)
    return holder


def find_properties(holders: Sequence[Any], named: Collection[str]) -> tuple[PropertySource, ...]:
    """Find the properties of these objects and scenes that are keyed, driven or `named`."""
    found = [pair for holder in holders for pair in _properties_of(holder, named)]
    users = Counter(source.described.name for _, source in found)
    sources: dict[str, PropertySource] = {}
    for owner, source in found[:MAX_PROPERTIES]:
        name = source.described.name
        if users[name] > 1:
            name = f"{owner}/{name}"
        sources.setdefault(name, replace(source, described=replace(source.described, name=name)))
    return tuple(sources.values())


def _properties_of(holder: Any, named: Collection[str]) -> Iterator[tuple[str, PropertySource]]:
    """List a block's properties, each with the name of the bone or object that has it."""
    key = key_of(holder) if isinstance(holder, bpy.types.Object) else None
    for within in ("", "data", "data.shape_keys"):
        block = _block_in(holder, within)
        if block is None:
            continue
        curves = [*movers.playing_curves(block), *movers.drivers_of(block)]
        paths = [curve.data_path for curve in curves] + list(_paths_named(block, named))
        for path in sorted(set(paths)):
            if shape := _SHAPE_PATH.fullmatch(path):
                bone = ""
                described = RigProperty(bpy.utils.unescape_identifier(shape[1]), fraction=True)
            elif custom := _CUSTOM_PATH.fullmatch(path):
                bone, name = (bpy.utils.unescape_identifier(part or "") for part in custom.groups())
                described = RigProperty(name)
            else:
                continue
            if not _is_number(block, path):
                continue
            if not shape and _runs_from_0_to_1(block.pose.bones[bone] if bone else block, name):
                described = replace(described, fraction=True)
            yield bone or holder.name, PropertySource(described, key, within, path)


def _paths_named(block: Any, named: Collection[str]) -> Iterator[str]:
    """Find properties by name, so that a slider works live before it has a key."""
    if not named:
        return
    for shape in getattr(block, "key_blocks", ())[1:]:
        if shape.name in named:
            yield shape.path_from_id("value")
    pose = getattr(block, "pose", None)
    for owner in (block, *(pose.bones if pose else ())):
        for name in filter(named.__contains__, owner.keys()):
            above = "" if owner == block else owner.path_from_id()
            yield f'{above}["{bpy.utils.escape_identifier(name)}"]'


def _is_number(block: Any, path: str) -> bool:
    try:
        return isinstance(block.path_resolve(path), int | float)
    except ValueError:  # a curve that has outlived its property
        return False


def _runs_from_0_to_1(owner: Any, name: str) -> bool:
    if isinstance(owner[name], bool):
        return True
    shown = owner.id_properties_ui(name).as_dict()
    physical = shown.get("subtype") in _PHYSICAL_SUBTYPES
    return (shown.get("min"), shown.get("max")) == (0, 1) and not physical

"""Armatures and objects, put together as the bones of one rig.

The rig's space is that of its main armature, or the world's if it has none. So a rig of one
armature is exactly that armature, and what is added to it leaves its bones as they were.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.rig import RestSource
from .object_rest import (
    baked_parts,
    carrier_of,
    changing_channels,
    rest_source,
    transform_curves,
    world_at_rest,
)
from .properties import ObjectKey, PropertySource, find_properties, key_of
from .rig_choice import Forest, is_armature, rig_tops

_Numbers = tuple[float, ...]  # a 4x4 matrix, row after row, in a form that compares by value
_IDENTITY: _Numbers = tuple(np.eye(4).ravel())


@dataclass(frozen=True)
class Part:
    """One object of the rig. An armature gives its bones, and any part may be a bone itself.

    Attributes:
        carrier, carrier_bone: The index of the part that it rides on, or -1; and the bone there.
        rest: The object at rest, in the rig's space.
        source: Where that comes from.
    """

    key: ObjectKey
    is_bone: bool
    carrier: int
    carrier_bone: str
    rest: _Numbers
    source: RestSource = RestSource.OBJECT

    @property
    def obj(self) -> Any:
        return bpy.data.objects[self.key]


@dataclass(frozen=True)
class Assembly:
    """The objects that make up a rig. It holds only names and numbers, so it survives an undo.

    Attributes:
        main: The index of the main armature, or 0 in a rig of objects.
        anchor, anchor_from_rig: The object to which the rig's space is fixed, or None for the
            world.
        needed_properties: The names of those that stand for joints, or None if any may.
        baked: The names of the parts that are keyed side by side.
    """

    parts: tuple[Part, ...]
    main: int
    anchor: ObjectKey | None
    anchor_from_rig: _Numbers
    properties: tuple[PropertySource, ...]
    needed_properties: frozenset[str] | None
    baked: frozenset[str] = frozenset()

    @property
    def main_object(self) -> Any:
        return self.parts[self.main].obj

    @property
    def tops(self) -> list[Any]:
        return [part.obj for part in self.parts if part.carrier < 0]

    @property
    def label(self) -> str:
        kind = "armature" if is_armature(self.main_object) else "rig"
        return f'{kind} "{self.main_object.name}"'

    @property
    def is_one_armature(self) -> bool:
        return len(self.parts) == 1 and not self.parts[0].is_bone

    def exists(self, scene: Any) -> bool:
        """Tell whether its objects and properties are still there, under the same names."""
        try:
            for source in self.properties:
                source.block(scene).path_resolve(source.path)
            if self.anchor:
                bpy.data.objects[self.anchor]
            return all(part.obj.name in scene.objects for part in self.parts)
        except (KeyError, AttributeError, ValueError):
            return False

    def with_rest_of(self, earlier: Assembly) -> Assembly:
        """Take over an earlier assembly's rest pose, if both have the same objects."""
        if [part.key for part in self.parts] != [part.key for part in earlier.parts]:
            return self
        return replace(
            self, parts=earlier.parts, anchor_from_rig=earlier.anchor_from_rig, baked=earlier.baked
        )

    def blocks(self, scene: Any) -> list[Any]:
        """List its objects, and the holders of the properties that it needs."""
        needed = self.needed_properties
        holders = [
            source.block(scene)
            for source in self.properties
            if needed is None or source.described.name in needed
        ]
        return list(dict.fromkeys([*(part.obj for part in self.parts), *holders]))

    def bones(self) -> dict[str, tuple[int, str]]:
        """Map each bone's name in the rig to its part, and its name there ("" for the object).

        The main armature's bones keep their names. Another whose name is taken is `part:name`.
        Where each link is an armature of one bone, as Phobos makes them, the object names it.
        """
        reserved = set(_bone_names(self.main_object))
        found: dict[str, tuple[int, str]] = {}
        for index, part in enumerate(self.parts):
            obj = part.obj
            own_bone = [""] if part.is_bone else []
            for bone in own_bone + _bone_names(obj):
                name = bone or obj.name
                if not (bone and index == self.main):
                    if bone and len(obj.pose.bones) == 1 and _is_unnamed(bone, reserved):
                        name = obj.name
                    while name in reserved or name in found:
                        name = f"{obj.name}:{name}"
                found[name] = (index, bone)
        return found


def _bone_names(obj: Any) -> list[str]:
    return list(obj.pose.bones.keys()) if is_armature(obj) else []


def _is_unnamed(bone: str, taken: Collection[str]) -> bool:
    return bone in taken or bone == "Bone"


def matrix_of(numbers: _Numbers) -> Array:
    return np.reshape(numbers, (4, 4))


def assemble(
    scene: Any, chosen: Any, bones: Collection[str], properties: Collection[str], *, complete: bool
) -> Assembly:
    """Find the rig below the `chosen` object, or if that is None, the one that the scene moves.

    `bones` and `properties` are names that belong to the rig even if they hold still. They are
    `complete` if no joint is left to be matched.
    """
    forest = Forest(scene)
    tops = rig_tops(forest, chosen, bones)
    # A name means the armature's bone before it means a mesh, which is often named alike.
    named = set(bones).difference(_bone_names(tops[0]))
    objects = [obj for top in tops for obj in forest.parts(top, named)]
    armatures = [obj for obj in forest.parts(tops[0], ()) if is_armature(obj)]
    main = armatures[0] if armatures else tops[0]
    anchor = tops[0] if is_armature(tops[0]) else tops[0].parent
    plain_names = {*properties, *(name.rpartition("/")[2] for name in properties)}
    sources = find_properties(_holders(forest, tops), plain_names)
    needed = frozenset(properties) if complete else None
    if objects == [main] and armatures:
        part = Part(key_of(main), False, -1, "", _IDENTITY)
        return Assembly((part,), 0, part.key, _IDENTITY, sources, needed)

    baked = frozenset(obj.name for obj in baked_parts(objects))
    world_from_rig = world_at_rest(main, baked) if armatures else np.eye(4)
    rig_from_world = _inverse(world_from_rig, main)
    parts = []
    for obj in objects:
        carrier = None if obj in tops else carrier_of(obj)
        rest = rig_from_world @ world_at_rest(obj, baked)
        parts.append(
            Part(
                key_of(obj),
                is_bone=not is_armature(obj) or (obj != tops[0] and _is_joint(obj)),
                carrier=objects.index(carrier.obj) if carrier else -1,
                carrier_bone=carrier.bone if carrier else "",
                rest=_IDENTITY if armatures and obj == main else tuple(rest.ravel()),
                source=rest_source(obj, obj.name in baked),
            )
        )
    anchor_from_rig = world_from_rig
    if anchor:
        anchor_from_rig = _inverse(world_at_rest(anchor, baked), anchor) @ world_from_rig
    anchor_key = key_of(anchor) if anchor else None
    return Assembly(
        tuple(parts),
        objects.index(main),
        anchor_key,
        tuple(anchor_from_rig.ravel()),
        sources,
        needed,
        baked,
    )


def _is_joint(armature: Any) -> bool:
    """Return whether the armature object itself moves against its carrier."""
    return bool(transform_curves(armature) and changing_channels(armature))


def _inverse(matrix: Array, obj: Any) -> Array:
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        raise InputError(f'"{obj.name}" has zero scale; give it a real size') from None


def _holders(forest: Forest, tops: Sequence[Any]) -> list[Any]:
    """List the scene and its objects, but for cameras, lamps, and another armature's parts."""
    own = [obj for top in tops for obj in forest.tree(top)]
    taken = set(own)
    for top in forest.armature_tops():
        taken.update(forest.tree(top))
    loose = [
        obj
        for obj in forest.objects
        if obj not in taken
        and obj.type in ("MESH", "EMPTY", "CURVE")
        and obj.find_armature() in (None, *own)
    ]
    return [*own, *loose, forest.scene]

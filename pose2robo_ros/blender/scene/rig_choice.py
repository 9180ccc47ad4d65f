"""Which of a scene's objects are the rig.

Objects that carry one another form a tree. A rig is one tree or several, each named by its top.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import bpy

from ...model.errors import InputError, listing
from ..settings import REST_MARK
from . import movers
from .object_rest import (
    ROTATION_PATHS,
    carrier_of,
    changing_channels,
    free_euler_channel,
    transform_curves,
)

_MAX_STILL_OBJECTS = 32  # in a larger tree, those that carry nothing are screws and covers
_MIN_STILL_CHAIN = 3  # objects, one below another, that make a rig before any has keys


class NoRigError(InputError):
    """The scene has nothing that could be a rig."""


class Forest:
    """A scene's objects, by what carries them."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.objects = list(scene.objects)
        self._above: dict[Any, Any] = {}
        self._below: dict[Any, list[Any]] = defaultdict(list)
        present = set(self.objects)
        for obj in self.objects:
            carrier = carrier_of(obj)
            if carrier and carrier.obj in present and obj not in self.ancestry(carrier.obj):
                self._above[obj] = carrier.obj
                self._below[carrier.obj].append(obj)

    def ancestry(self, obj: Any) -> list[Any]:
        """List an object, and then all that carry it."""
        line = [obj]
        while line[-1] in self._above:
            line.append(self._above[line[-1]])
        return line

    def tree(self, top: Any) -> list[Any]:
        """List an object and all that it carries, each after its carrier."""
        tree = [top]
        for obj in tree:
            tree += self._below.get(obj, ())
        return tree

    def parts(self, top: Any, named: Collection[str]) -> list[Any]:
        """List the objects of a tree that can be links of a robot, each after its carrier."""
        tree = self.tree(top)
        wanted = [each for each in tree if is_armature(each) or _can_move(each)]
        if not any(map(is_armature, tree)):
            small = len(tree) <= _MAX_STILL_OBJECTS
            wanted += [each for each in tree if small or each in self._below]
        # An IK target or a pole is a handle of the rig, and no link.
        constraints = [constraint for each in tree for constraint in movers.constraints_of(each)]
        handles = {target for each in constraints for target in movers.targets_of(each)}
        wanted = [each for each in wanted if each.type != "EMPTY" or each not in handles]
        wanted += [each for each in tree if each.name in named]
        kept = {above for each in wanted for above in self.ancestry(each)}
        return [each for each in tree if each in kept or each == top]

    def bone_names(self, top: Any) -> set[str]:
        armatures = filter(is_armature, self.tree(top))
        return {bone.name for armature in armatures for bone in armature.pose.bones}

    def moves(self, top: Any) -> bool:
        return movers.anything_moves(self.parts(top, ()))

    def armature_tops(self) -> list[Any]:
        return list(dict.fromkeys(self.top_of(each) for each in self.objects if is_armature(each)))

    def top_of(self, obj: Any) -> Any:
        """Find the top of the rig that holds an object.

        Above an armature, only another armature or an object that rotates in place is a joint.

        Any other carrier moves the robot as a whole.
        """
        line = self.ancestry(obj)
        if not any(map(is_armature, line)):
            return line[-1]
        return [each for each in line if is_armature(each) or _rotates_in_place(each)][-1]

    def object_tops(self) -> list[Any]:
        tops = (each for each in self.objects if each not in self._above)
        return [top for top in tops if not any(map(is_armature, self.tree(top)))]


def is_armature(obj: Any) -> bool:
    return bool(obj.type == "ARMATURE" and obj.pose is not None)


def _can_move(obj: Any) -> bool:
    carrier = carrier_of(obj)
    steering = len(obj.constraints) - bool(carrier and carrier.constraint)
    is_hinge = free_euler_channel(obj) is not None
    return bool(steering > 0 or is_hinge or REST_MARK in obj or transform_curves(obj))


def _rotates_in_place(obj: Any) -> bool:
    changing = changing_channels(obj)
    return "location" not in changing and any(path in changing for path in ROTATION_PATHS)


def rig_tops(forest: Forest, chosen: Any, named: Collection[str]) -> list[Any]:
    """Find the `chosen` object or else the rig that moves, and the trees of other `named` bones."""
    if chosen and chosen not in forest.objects:
        raise InputError(f'"{chosen.name}" is not in this scene; choose another armature')
    tops = [chosen] if chosen else _found_tops(forest)
    missing = set(named)
    for top in tops:
        missing -= forest.bone_names(top) | {each.name for each in forest.tree(top)}
    if missing and not chosen:
        for top in (*forest.armature_tops(), *forest.object_tops()):
            names = forest.bone_names(top) | {each.name for each in forest.tree(top)}
            if top not in tops and missing & names:
                tops.append(top)
                missing -= names
    return tops


def _found_tops(forest: Forest) -> list[Any]:
    armatures = forest.armature_tops()
    if moving := [top for top in armatures if forest.moves(top)]:
        return _moving_armatures(forest, moving)
    if objects := _moving_objects(forest, least_joints=2 if armatures else 1):
        return objects
    candidates = armatures or [top for top in forest.object_tops() if _is_still_rig(forest, top)]
    if not candidates:
        raise NoRigError(
            f'scene "{forest.scene.name}" has no armature and no animated objects; add an '
            "armature, or build it from a URDF"
        )
    keyed = [top for top in candidates if movers.playing_curves(top)]
    for narrowed in (candidates, _active(forest, candidates), keyed):
        if len(narrowed) == 1:
            return narrowed
    raise _ambiguous(forest, candidates)


def _active(forest: Forest, tops: list[Any]) -> list[Any]:
    active = bpy.context.view_layer.objects.active
    return [top for top in tops if active in forest.tree(top)]


def _ambiguous(forest: Forest, tops: list[Any]) -> InputError:
    return InputError(
        f'scene "{forest.scene.name}" has the rigs {listing(top.name for top in tops)}; choose '
        "one with `armature=`"
    )


def _moving_armatures(forest: Forest, moving: list[Any]) -> list[Any]:
    """Find the armatures that move as one robot, without its control rigs and its twins."""
    followed = {top: movers.with_all_followed(forest.parts(top, ())) for top in moving}
    controls = [top for top in moving if any(top in followed[by] for by in moving if by != top)]
    driven = [top for top in moving if top not in controls] or moving
    active = _active(forest, moving)
    first = active[0] if active else max(driven, key=lambda top: len(forest.bone_names(top)))
    own_names = forest.bone_names(first)
    tops = [first]
    twins = []
    for top in driven:
        if top == first or top in followed[first]:
            continue
        names = forest.bone_names(top)
        if 2 * len(names & own_names) <= max(len(names), len(own_names)):
            tops.append(top)
        elif first not in followed[top]:
            twins.append(top)
    if twins:
        raise _ambiguous(forest, [first, *twins])
    return tops


def _moving_objects(forest: Forest, least_joints: int) -> list[Any]:
    """Find the tree with the most joints, and other moving ones but targets, cameras and lamps."""
    joints = {
        top: sum(map(_can_move, forest.tree(top)))
        for top in forest.object_tops()
        if forest.moves(top) and (top.type not in ("CAMERA", "LIGHT") or forest.tree(top)[1:])
    }
    followed = {top: movers.with_all_followed(forest.tree(top)) for top in joints}
    tops = [top for top in joints if not any(top in followed[by] for by in joints if by != top)]
    tops.sort(key=lambda top: (-joints[top], top not in _active(forest, [top])))
    if not tops or joints[tops[0]] < least_joints:
        return []
    if any(map(_is_baked, tops)):  # the links that hold still, such as the base, belong too
        tops += [top for top in forest.object_tops() if top not in joints and _is_baked(top)]
        joints = dict.fromkeys(tops, 1) | joints
    first, *others = tops
    for top in list(others):
        tree = forest.tree(top)
        staging = any(each.type in ("CAMERA", "LIGHT") for each in tree)
        if joints[top] > 1 and _stems(tree) == _stems(forest.tree(first)):
            raise _ambiguous(forest, [first, top])
        if staging:
            others.remove(top)
    return [first, *others]


def _is_baked(obj: Any) -> bool:
    """Return whether a mesh has keys on both its location and its rotation, as a bake makes."""
    paths = {curve.data_path for curve in transform_curves(obj)}
    return obj.type == "MESH" and "location" in paths and not paths.isdisjoint(ROTATION_PATHS)


def _stems(tree: list[Any]) -> list[str]:
    """Strip the `.001` that Blender gives a copy from the names."""
    return sorted(each.name.rstrip("0123456789").removesuffix(".") for each in tree)


def _is_still_rig(forest: Forest, top: Any) -> bool:
    return any(
        REST_MARK in each or len(forest.ancestry(each)) >= _MIN_STILL_CHAIN
        for each in forest.tree(top)
    )

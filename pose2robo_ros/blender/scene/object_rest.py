"""Where an object stands at rest, and what carries it.

Unlike a bone, an object has no rest pose. It has the one that Set Rest Pose stored, or else its
animated rotation channels count from 0, and its animated location and scale from their first keys.
One exception: an object that lies rotated, and whose angle starts at a right angle, has a frame
placed as a kinematic table places them. That right angle belongs to its rest pose. Parts that are
baked side by side rest as their first keys have them, since only that is a pose of the whole robot.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...authoring.solve.placement import is_right_angle
from ...model.arrays import Array
from ...model.rig import RestSource
from ..settings import REST_MARK
from . import movers

ROTATION_PATHS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle")
_TRANSFORM_PATHS = ("location", "delta_location", "delta_rotation_euler", *ROTATION_PATHS)
_PARENTING_CONSTRAINTS = ("CHILD_OF", "COPY_TRANSFORMS", "ARMATURE")
_SAME_ANGLE = 1e-3  # rad
_ON_ONE_AXIS = 1e-3  # how far the quaternions of a hinge's keys may be from one plane
_MAX_KEYS_TRIED = 64


@dataclass(frozen=True)
class Carrier:
    """The object, or its bone, that another object rides on. `constraint` is None for a parent."""

    obj: Any
    bone: str = ""
    constraint: Any = None


def carrier_of(obj: Any) -> Carrier | None:
    """Find what carries an object: a parenting constraint on it or its top bone, or its parent."""
    top_bones = [bone for bone in obj.pose.bones if not bone.parent] if obj.pose else []
    candidates = [each for each in obj.constraints if each.type in _PARENTING_CONSTRAINTS]
    if len(top_bones) == 1:
        candidates += [each for each in top_bones[0].constraints if each.type == "CHILD_OF"]
    for constraint in candidates:
        if constraint.enabled and constraint.influence == 1:
            aims = list(getattr(constraint, "targets", [constraint]))
            if len(aims) == 1 and aims[0].target and aims[0].target != obj:
                return Carrier(
                    aims[0].target, _bone_in(aims[0].target, aims[0].subtarget), constraint
                )
    if not obj.parent:
        return None
    bone = obj.parent_bone if obj.parent_type == "BONE" else ""
    return Carrier(obj.parent, _bone_in(obj.parent, bone))


def _bone_in(obj: Any, name: str) -> str:
    return name if obj.pose and name in obj.pose.bones else ""


def transform_curves(obj: Any) -> list[Any]:
    """List the keyed and driven channels of the object's own transform."""
    curves = [*movers.playing_curves(obj), *movers.drivers_of(obj)]
    return [curve for curve in curves if curve.data_path in _TRANSFORM_PATHS]


def changing_channels(obj: Any) -> dict[str, dict[int, Any]]:
    """Map each channel that changes, by path and index, to its curve, or to None for a driver."""
    found: dict[str, dict[int, Any]] = defaultdict(dict)
    for curve in movers.playing_curves(obj):
        if curve.data_path in (*_TRANSFORM_PATHS, "scale") and movers.changes(curve):
            found[curve.data_path].setdefault(curve.array_index, curve)
    for curve in movers.drivers_of(obj):
        if curve.data_path in _TRANSFORM_PATHS:
            found[curve.data_path][curve.array_index] = None
    return dict(found)


def joint_channels(obj: Any) -> dict[str, dict[int, Any]]:
    """Return the channels that count from 0: those that change, or else a still joint's angle.

    A still joint's angle is the only one that is not locked. Or it is keyed, is the object's only
    angle, and is no right angle, which would be how the object is mounted.
    """
    channels = changing_channels(obj)
    if channels or obj.rotation_mode == "QUATERNION":
        return channels
    path = _rotation_path(obj)
    if obj.rotation_mode == "AXIS_ANGLE":
        angles = obj.rotation_axis_angle[:1]
    else:
        angles = obj.rotation_euler
    rotated = [index for index, angle in enumerate(angles) if abs(angle) > _SAME_ANGLE]
    free = free_euler_channel(obj)
    if free in rotated and (rotated == [free] or not is_right_angle(angles[free])):
        return {path: {free: None}}
    if len(rotated) == 1 and not is_right_angle(angles[rotated[0]]):
        for curve in movers.playing_curves(obj):
            if (curve.data_path, curve.array_index) == (path, rotated[0]):
                return {path: {rotated[0]: curve}}
    return {}


def free_euler_channel(obj: Any) -> int | None:
    """Return the index of the only Euler angle that is not locked, as importers mark a hinge."""
    free = [index for index, locked in enumerate(obj.lock_rotation) if not locked]
    return free[0] if len(free) == 1 and _rotation_path(obj) == "rotation_euler" else None


def baked_parts(objects: Collection[Any]) -> list[Any]:
    """Return the sibling objects of a bake, in which several both move and rotate."""
    families = defaultdict(list)
    for obj in objects:
        if channels := changing_channels(obj):
            moves_and_rotates = "location" in channels and _rotation_path(obj) in channels
            families[carrier_of(obj)].append((obj, moves_and_rotates))
    baked = [family for family in families.values() if sum(both for _, both in family) > 1]
    return [obj for family in baked for obj, _ in family]


def _rotation_path(obj: Any) -> str:
    paths = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return paths.get(obj.rotation_mode, "rotation_euler")


def store_rest(obj: Any, basis: Any) -> None:
    """Keep this `matrix_basis` as the object's rest pose, in the .blend file."""
    obj[REST_MARK] = np.array(basis).ravel().tolist()


def world_at_rest(obj: Any, baked: Collection[str], below: tuple[Any, ...] = ()) -> Array:
    """Return `matrix_world` (4, 4) with all at rest. `baked` names the `baked_parts`."""
    if obj in below:  # constraints that go round in a circle
        return np.array(obj.matrix_world)
    below = (*below, obj)
    world = basis_at_rest(obj, obj.name in baked)
    if obj.parent:
        above = world_at_rest(obj.parent, baked, below)
        if obj.parent_type == "BONE" and _bone_in(obj.parent, obj.parent_bone):
            bone = obj.parent.data.bones[obj.parent_bone]
            if not bone.use_relative_parent:  # Blender hangs a child from the bone's tail
                above = above @ np.array(
                    bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
                )
        world = above @ np.array(obj.matrix_parent_inverse) @ world
    carrier = carrier_of(obj)
    if not carrier or carrier.constraint not in obj.constraints.values():
        return world
    target = world_at_rest(carrier.obj, baked, below)
    if carrier.bone:
        target = target @ np.array(carrier.obj.data.bones[carrier.bone].matrix_local)
    if carrier.constraint.type == "CHILD_OF":
        return np.asarray(target @ np.array(carrier.constraint.inverse_matrix) @ world)
    return target if carrier.constraint.type == "COPY_TRANSFORMS" else world


def basis_at_rest(obj: Any, is_baked: bool = False) -> Array:
    """Return `matrix_basis` (4, 4) at rest."""
    stored = np.array(obj.get(REST_MARK, ()))
    if stored.shape == (16,) and stored.dtype.kind == "f":
        return stored.reshape(4, 4)
    changing = joint_channels(obj)
    if not changing:
        return np.array(obj.matrix_basis)
    location = _at_first_key(obj, "location", changing)
    location += _at_first_key(obj, "delta_location", changing)
    scale = _at_first_key(obj, "scale", changing) * np.array(obj.delta_scale)
    own = _first_rotation(obj, changing) if is_baked else _rotation_at_rest(obj, changing)
    rotation = delta_rotation(obj, changing) @ own
    return np.array(Matrix.LocRotScale(location, rotation.normalized(), scale))


def delta_rotation(obj: Any, changing: dict[str, dict[int, Any]]) -> Any:
    """Return the object's delta rotation at rest, as a quaternion."""
    if obj.rotation_mode == "QUATERNION":
        return obj.delta_rotation_quaternion.normalized()
    if obj.rotation_mode == "AXIS_ANGLE":
        return Quaternion()
    return _euler_rotation_at_rest(obj, "delta_rotation_euler", changing)


def _at_first_key(obj: Any, path: str, changing: dict[str, dict[int, Any]]) -> Array:
    values = np.array(getattr(obj, path))
    for index, curve in changing.get(path, {}).items():
        if curve is not None:
            values[index] = curve.evaluate(curve.range()[0])
    return values


def _euler_rotation_at_rest(obj: Any, path: str, changing: dict[str, dict[int, Any]]) -> Any:
    return Euler(euler_at_rest(obj, path, changing), obj.rotation_mode).to_quaternion()


def euler_at_rest(obj: Any, path: str, changing: dict[str, dict[int, Any]]) -> Array:
    curves = changing.get(path, {})
    angles = np.array(getattr(obj, path))
    angles[list(curves)] = 0.0
    if np.abs(angles).max() > _SAME_ANGLE:
        for index, curve in curves.items():
            first = curve.evaluate(curve.range()[0]) if curve else 0.0
            if is_right_angle(first):
                angles[index] = first
    return angles


def rest_source(obj: Any, is_baked: bool) -> RestSource:
    """Return how far the object's rest pose can be trusted."""
    if REST_MARK in obj:
        return RestSource.ZERO
    changing = changing_channels(obj)
    curves = changing.get(_rotation_path(obj), {})
    if not curves or None in curves.values():
        return RestSource.OBJECT
    first = _first_rotation(obj, changing)
    at_rest = first if is_baked else _rotation_at_rest(obj, changing)
    if _same_rotation(at_rest, Quaternion()) or (_same_rotation(at_rest, first) and not is_baked):
        return RestSource.OBJECT
    # The object lies rotated, and its keys do not start at rest. One channel near 0 is still plain.
    if len(curves) == 1 and _rotation_path(obj) == "rotation_euler" and not is_baked:
        (index,) = curves
        if abs(_at_first_key(obj, "rotation_euler", changing)[index]) < math.pi / 2:
            return RestSource.OBJECT
    return RestSource.GUESS


def _same_rotation(first: Any, second: Any) -> bool:
    return bool(np.allclose(first.to_matrix(), second.to_matrix(), atol=_SAME_ANGLE))


def _first_rotation(obj: Any, changing: dict[str, dict[int, Any]]) -> Any:
    channels = _at_first_key(obj, _rotation_path(obj), changing)
    return _quaternion(obj.rotation_mode, channels.tolist())


def _rotation_at_rest(obj: Any, changing: dict[str, dict[int, Any]]) -> Any:
    mode = obj.rotation_mode
    path = _rotation_path(obj)
    curves = changing.get(path, {})
    if not curves:
        return _quaternion(mode, getattr(obj, path)[:])
    if (len(curves) > 1 or mode == "QUATERNION") and None not in curves.values():
        hinge_zero = _nearest_zero_on_hinge(mode, getattr(obj, path)[:], curves)
        if hinge_zero is not None:
            return hinge_zero
    if path == "rotation_euler":
        return _euler_rotation_at_rest(obj, path, changing)
    return Quaternion()


def _quaternion(mode: str, channels: Any) -> Any:
    if mode == "QUATERNION":
        return Quaternion(channels).normalized()
    if mode == "AXIS_ANGLE":
        return Quaternion(channels[1:], channels[0])
    return Euler(channels, mode).to_quaternion()


def _nearest_zero_on_hinge(mode: str, channels: Any, curves: dict[int, Any]) -> Any:
    """Find the rest rotation of keys on a tilted hinge. Returns None if they show no hinge.

    The rotations of a hinge are the unit quaternions of one plane. The identity's projection on
    that plane is the one of them that rotates least.
    """
    frames = np.unique(np.concatenate([movers.keys_of(curve)[:, 0] for curve in curves.values()]))
    keyed = []
    for frame in frames[:: len(frames) // _MAX_KEYS_TRIED + 1]:
        values = list(channels)
        for index, curve in curves.items():
            values[index] = curve.evaluate(frame)
        keyed.append(_quaternion(mode, values)[:])
    if len(keyed) < 2:
        return None
    _, spreads, directions = np.linalg.svd(np.array(keyed))
    if spreads[1] < _ON_ONE_AXIS or spreads[2:].sum() > _ON_ONE_AXIS * spreads[0]:
        return None
    plane = directions[:2]
    nearest = plane[:, 0] @ plane
    if np.linalg.norm(nearest) < _ON_ONE_AXIS:  # upside down: all are half a turn from zero
        return Quaternion(keyed[0])
    return Quaternion(nearest).normalized()

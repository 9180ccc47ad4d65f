"""Collect what a scene shows of the joint positions at which its bones rest: limits and meshes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.geometry.surface_moments import surface_moments
from ...model.rig import RestClues, RotationRange
from ..settings import REST_MARK
from .assembly import matrix_of
from .object_rest import euler_at_rest, joint_channels, world_at_rest
from .sampling import Sampler

_VERTICES_TRIED = 16  # of a skinned mesh, to see whether one bone carries all of it


def rest_clues(sampler: Sampler, scene: Any) -> dict[str, RestClues]:
    """Return the sampler's clues, with the ranges and the meshes of its bones, by bone name."""
    rig = sampler.rig
    surfaces = _surfaces(sampler, scene)
    clues = {}
    for bone, owner in enumerate(sampler.owners()):
        surface = tuple(surfaces[bone].ravel().tolist()) if bone in surfaces else ()
        found = replace(rig.clues_of(bone), ranges=_ranges(sampler, bone, owner), surface=surface)
        if found != RestClues():
            clues[rig.bone_names[bone]] = found
    return clues


def _ranges(sampler: Sampler, bone: int, owner: Any) -> tuple[RotationRange, ...]:
    """Return the local Limit Rotation ranges of a pose bone or an object, from its rest pose."""
    limits = [
        each
        for each in owner.constraints
        if each.type == "LIMIT_ROTATION" and each.enabled and each.owner_space == "LOCAL"
    ]
    if not limits:
        return ()
    at_rest = np.zeros(3)
    if owner == owner.id_data:  # an object's limits count from its channels' zero
        if owner.rotation_mode in ("QUATERNION", "AXIS_ANGLE") or REST_MARK in owner:
            return ()
        at_rest = euler_at_rest(owner, "rotation_euler", joint_channels(owner))
    axes = sampler.channel_axes(bone)
    ranges = []
    for limit in limits:
        for index, letter in enumerate("xyz"):
            lower, upper = getattr(limit, f"min_{letter}"), getattr(limit, f"max_{letter}")
            if getattr(limit, f"use_limit_{letter}") and lower < upper:
                axis = tuple(axes[:, index].tolist())
                ranges.append(RotationRange(axis, lower - at_rest[index], upper - at_rest[index]))
    return tuple(ranges)


def _surfaces(sampler: Sampler, scene: Any) -> dict[int, Array]:
    """Return the moments of the meshes that each bone carries, in the rig's space at rest.

    Meshes that are hidden are left out, since importers hide the collision shapes.
    """
    assembly = sampler.assembly
    bone_of = {owner: bone for bone, owner in enumerate(sampler.owners())}
    main = assembly.parts[assembly.main]
    rig_from_world = matrix_of(main.rest) @ np.linalg.pinv(world_at_rest(main.obj, assembly.baked))
    surfaces: dict[int, Array] = defaultdict(lambda: np.zeros((4, 4)))
    for obj in scene.objects:
        if obj.type != "MESH" or not obj.visible_get() or _is_not_rendered(obj):
            continue
        carrier = _carrier(obj, bone_of)
        if carrier is not None:
            rig_from_mesh = rig_from_world @ world_at_rest(obj, assembly.baked)
            moments = _moments(obj.data, rig_from_mesh)
            if np.isfinite(moments).all():
                surfaces[carrier] += moments
    return surfaces


def _is_not_rendered(obj: Any) -> bool:
    return bool(obj.hide_render or all(each.hide_render for each in obj.users_collection))


def _carrier(obj: Any, bone_of: dict[Any, int]) -> int | None:
    """Return the rig's bone that carries the whole mesh, if there is one."""
    if armature := next((each.object for each in obj.modifiers if each.type == "ARMATURE"), None):
        vertices = obj.data.vertices
        stride = len(vertices) // _VERTICES_TRIED + 1
        tried = [vertices[at] for at in range(0, len(vertices), stride)]
        groups = {each.group for vertex in tried for each in vertex.groups if each.weight}
        names = [each.name for each in obj.vertex_groups if each.index in groups]
        if len(names) != 1 or not armature.pose:
            return None
        return bone_of.get(armature.pose.bones.get(names[0]))
    while obj and obj not in bone_of:
        if obj.parent and obj.parent.pose and obj.parent_type == "BONE":
            return bone_of.get(obj.parent.pose.bones.get(obj.parent_bone))
        obj = obj.parent
    return bone_of.get(obj)


def _moments(mesh: Any, rig_from_mesh: Array) -> Array:
    vertices = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", vertices.ravel())
    faces = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", faces.ravel())
    return surface_moments(vertices @ rig_from_mesh[:3, :3].T + rig_from_mesh[:3, 3], faces)

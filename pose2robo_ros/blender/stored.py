"""Convert between a scene's settings and the package's own types: the rig and the mapping."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ..formats.bones.mapping import mapping_from_data
from ..formats.bones.mapping_writer import mapping_to_data
from ..model.errors import InputError, suggest
from ..model.mapping import (
    Alignment,
    ExactJoint,
    HeldJoint,
    JointEntry,
    ProjectedJoint,
    PropertyJoint,
    RigMapping,
    Root,
)
from . import session
from .scene.assembly import Assembly, assemble
from .scene.rig_choice import is_armature
from .scene.sampling import as_typed
from .settings import COLUMN_KEYS, TURNS_MARK, settings_of

SOURCE = "Joints panel"


def assembly_of(scene: Any) -> Assembly:
    """Find the chosen rig, or else the one that moves, with all that the panel names."""
    settings = settings_of(scene)
    bones = {settings.root_bone}
    properties = set()
    complete = bool(settings.joints)
    for item in settings.joints:
        if item.kind == "PROJECTED":
            bones.update((item.base_bone, item.target_bone))
        elif item.kind == "PROPERTY":
            properties.add(item.property_name)
        elif item.kind == "EXACT" and item.bone:
            bones.add(item.bone)
        elif item.kind == "EXACT":
            properties.add(item.name)
            complete = False
    return assemble(scene, settings.armature, bones - {""}, properties, complete=complete)


def keep_armature(scene: Any) -> None:
    """Store the rig that was found, so that it no longer follows the selection or the keys."""
    settings = settings_of(scene)
    if not settings.armature:
        with session.busy(), session.quietly():
            tops = assembly_of(scene).tops
            if len(tops) == 1:
                settings.armature = tops[0]


def mapping_of(settings: Any, assembly: Assembly) -> RigMapping:
    """Build the mapping that the panel states. The solver finds the rest."""
    bones = assembly.bones()
    items = [item for item in settings.joints if settings.use_projected or item.kind != "PROJECTED"]
    open_joints = any(item.kind == "EXACT" and not item.bone for item in items)
    entries = tuple(_entry(item, bones) for item in items if item.kind != "EXACT" or item.bone)
    rest = {item.name: as_typed(item.rest) for item in items if item.rest and item.kind == "EXACT"}
    alignment = Alignment() if open_joints else None
    if settings.use_alignment:
        rotation_deg = tuple(map(as_typed, settings.turn_deg))
        offset = tuple(map(as_typed, settings.offset))
        alignment = Alignment(rotation_deg, as_typed(settings.scale), offset)
    elif not items and settings.urdf and settings.use_projected:
        alignment = Alignment()
    root = _root(settings, bones)
    return RigMapping(entries, root, settings.unit.lower(), alignment, rest or None, SOURCE)


def checked(mapping: RigMapping) -> RigMapping:
    """Validate a mapping as a file's would be: no duplicate and no empty name."""
    return mapping_from_data(mapping_to_data(mapping), SOURCE)


def mapping_data(mapping: RigMapping) -> dict[str, Any] | None:
    """Convert a mapping for a dump's header. Returns None if it says nothing."""
    return None if mapping == RigMapping() else mapping_to_data(checked(mapping))


def with_keyed_turns(mapping: RigMapping, settings: Any, assembly: Assembly) -> RigMapping:
    """Add a built rig's whole turns to a mapping, which its channels show and its pose does not.

    The solver starts on the turn nearest to the rest pose, so the turns are added to that.
    """
    armature = assembly.main_object
    if not is_armature(armature):
        return mapping
    rest = dict(mapping.rest or {})
    for item in settings.joints:
        bone = armature.pose.bones.get(item.bone) if item.kind == "EXACT" else None
        if bone and bone.bone.get(TURNS_MARK) == item.name:
            turns = round(bone.rotation_euler.y / math.tau)
            if turns:
                rest[item.name] = rest.get(item.name, 0.0) + math.tau * turns
    return replace(mapping, rest=rest or None)


def _bone(name: str, bones: Collection[str], owner: str) -> str:
    if name not in bones:
        raise InputError(f'{owner}: the rig has no bone "{name}"; {suggest(name, bones)}')
    return name


def _entry(item: Any, bones: Collection[str]) -> JointEntry:
    owner = f'{SOURCE}: joint "{item.name}"'
    if item.kind == "HELD":
        return HeldJoint(item.name, as_typed(item.hold), SOURCE)
    if item.kind == "PROPERTY":
        if not item.property_name:
            raise InputError(f"{owner}: type the name of its custom property or shape key")
        if not item.property_scale:
            return PropertyJoint(item.name, item.property_name, place=SOURCE)
        scale = as_typed(item.property_scale)
        offset = as_typed(item.property_offset)
        return PropertyJoint(item.name, item.property_name, scale, offset, SOURCE)
    if item.kind == "EXACT":
        return ExactJoint(item.name, _bone(item.bone, bones, owner), SOURCE)
    return ProjectedJoint(
        item.name,
        _bone(item.base_bone, bones, owner),
        _bone(item.target_bone, bones, owner),
        item.reference_i,
        item.active_j,
        item.normal_k,
        as_typed(item.initial_angle_deg),
        item.reverse,
        as_typed(item.threshold_deg),
        SOURCE,
    )


def _root(settings: Any, bones: Collection[str]) -> Root | None:
    link = settings.root_link or None
    if not link and (not settings.root_bone or settings.root_columns == "NEVER"):
        return None
    correction = (0.0, 0.0, 0.0) if link else settings.euler_correction
    return Root(
        _bone(settings.root_bone, bones, "Root panel") if settings.root_bone else None,
        tuple(as_typed(math.degrees(angle)) for angle in correction),
        tuple(getattr(settings, key) for key in COLUMN_KEYS),
        link,
        as_typed(settings.travel_scale),
        "Root panel",
    )


def store_mapping(settings: Any, mapping: RigMapping) -> None:
    """Write in what was found. Limits and projected joints stay as they are."""
    for entry in mapping.joints:
        item = joint_item(settings, entry.name)
        if isinstance(entry, ExactJoint):
            item.kind = "EXACT"
            item.bone = entry.bone
        elif isinstance(entry, HeldJoint):
            item.kind = "HELD"
            item.hold = entry.hold
        elif isinstance(entry, PropertyJoint):
            item.kind = "PROPERTY"
            item.property_name = entry.property
            item.property_scale = entry.scale or 0.0
            item.property_offset = entry.offset or 0.0
    for name, position in (mapping.rest or {}).items():
        joint_item(settings, name).rest = position
    if mapping.root:
        settings.root_bone = mapping.root.bone or ""
        settings.root_link = mapping.root.link or ""
        settings.travel_scale = mapping.root.travel_scale
    if found := mapping.alignment:
        settings.turn_deg = found.turn_deg
        settings.scale = found.scale
        settings.offset = found.offset
        settings.use_alignment = True


def joint_item(settings: Any, name: str) -> Any:
    """Get the list's entry of this name, and add it if there is none."""
    if name not in settings.joints:
        settings.joints.add().name = name
    return settings.joints[name]

"""Between a scene's settings and the package's own types: armature, robot, limits and mapping."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy

from ..errors import InputError, listing, suggest
from ..mapping import Alignment, ExactJoint, HeldJoint, JointEntry, Mapping, ProjectedJoint, Root
from ..read.mapping import mapping_from_data
from ..read.text import read_text, reading
from ..read.urdf import MOST_BYTES, load_urdf
from ..read.xml_file import parse_xml
from ..robot.limits import Limits, robot_limits
from ..robot.model import Robot
from ..write.mapping import mapping_to_data
from . import session
from .sampling import as_typed
from .settings import COLUMN_KEYS, TURNS_MARK, settings_of

SOURCE = "Joints panel"
ROOT_WANTED = {"AUTO": None, "ALWAYS": True, "NEVER": False}
_RATES = ("velocity", "acceleration", "jerk")


def armature_of(scene: Any) -> Any:
    """The chosen one; or else the only one, the active one, or the only animated one."""
    if chosen := settings_of(scene).armature:
        if chosen.type != "ARMATURE" or chosen not in scene.objects.values():
            raise InputError(f'"{chosen.name}" is no armature of this scene; choose another')
        return chosen
    every = [each for each in scene.objects if each.type == "ARMATURE"]
    active = [each for each in every if each == bpy.context.view_layer.objects.active]
    animated = [each for each in every if each.animation_data and each.animation_data.action]
    for candidates in (every, active, animated):
        if len(candidates) == 1:
            return candidates[0]
    if not every:
        raise InputError(f'scene "{scene.name}" has no armature; add one, or build it from a URDF')
    raise InputError(
        f'scene "{scene.name}" has the armatures {listing(each.name for each in every)}; '
        "choose one in the panel, or make it the active object"
    )


def keep_armature(scene: Any) -> Any:
    """Write the choice down, so that it no longer follows the selection."""
    settings = settings_of(scene)
    if not settings.armature:
        with session.busy():
            settings.armature = armature_of(scene)
    return armature_of(scene)


def full_path(path: str) -> str:
    if path.startswith("//") and not bpy.data.filepath:
        raise InputError(
            f"{path} is relative to the .blend file; save that first, or choose a full path"
        )
    beside_file: str = bpy.path.abspath(path.replace("\\", os.sep))
    return os.path.abspath(os.path.expanduser(beside_file))


def robot_of(settings: Any) -> Robot | None:
    """Read again only when the file has changed."""
    if not settings.urdf:
        return None
    path = full_path(settings.urdf)
    with reading(path):
        status = os.stat(path)
    robot = _robot_or_problem(path, status.st_mtime_ns, status.st_size)
    if isinstance(robot, str):
        raise InputError(robot)
    return robot


@lru_cache(maxsize=2)
def _robot_or_problem(path: str, *_changes: int) -> Robot | str:
    try:
        # Expanding xacro evaluates code, which merely opening a .blend file must not bring about.
        elements = [parse_xml(read_text(path, MOST_BYTES), path)]
        for element in elements:
            elements += element.children
        if path.lower().endswith(".xacro") or any(e.tag.startswith("xacro:") for e in elements):
            return f"{path}: xacro is not expanded here; run `xacro FILE > robot.urdf` and use that"
        return load_urdf(path)
    except InputError as error:
        return str(error)


def required_robot(settings: Any) -> Robot:
    if (robot := robot_of(settings)) is None:
        raise InputError("no robot is chosen; choose its URDF at the top of the panel")
    return robot


def limits_of(settings: Any, robot: Robot) -> Limits:
    """A joint's own limits win over the URDF's, and the URDF's over the panel's defaults."""
    items = {item.name: item for item in settings.joints}
    overrides = {}
    for name, axis in robot.axes.items():
        rates = {}
        for kind in _RATES:
            own, known = getattr(items.get(name), kind, 0.0), getattr(axis.limits, kind)
            default = getattr(settings, kind, 0.0) if math.isinf(known) else 0.0
            rates[kind] = as_typed(own or default) or known
        overrides[name] = replace(axis.limits, **rates)
    return robot_limits(robot, overrides)


def mapping_of(settings: Any, armature: Any) -> Mapping:
    """What the panel states. The solver finds the rest."""
    items = [item for item in settings.joints if settings.use_projected or item.kind != "PROJECTED"]
    open_joints = any(item.kind == "EXACT" and not item.bone for item in items)
    entries = tuple(_entry(item, armature) for item in items if item.kind != "EXACT" or item.bone)
    rest = {item.name: as_typed(item.rest) for item in items if item.rest and item.kind == "EXACT"}
    alignment = Alignment() if open_joints else None
    if settings.use_alignment:
        turn, offset = (tuple(map(as_typed, each)) for each in (settings.turn_deg, settings.offset))
        alignment = Alignment(turn, as_typed(settings.scale), offset)
    elif not items and settings.urdf and settings.use_projected:
        alignment = Alignment()
    root = _root(settings, armature)
    return Mapping(entries, root, settings.unit.lower(), alignment, rest or None, SOURCE)


def checked(mapping: Mapping) -> Mapping:
    """The same, if it would pass as a mapping file: no duplicate and no empty name."""
    return mapping_from_data(mapping_to_data(mapping), SOURCE)


def mapping_data(mapping: Mapping) -> dict[str, Any] | None:
    """For a dump's header. None where it would say nothing."""
    return None if mapping == Mapping() else mapping_to_data(checked(mapping))


def with_keyed_turns(mapping: Mapping, settings: Any, armature: Any) -> Mapping:
    """A pose cannot tell 200 degrees from -160, but a built rig's channel can.

    The solver starts on the turn nearest to the rest pose, so the turns are added to that.
    """
    rest = dict(mapping.rest or {})
    for item in settings.joints:
        bone = armature.pose.bones.get(item.bone) if item.kind == "EXACT" else None
        if bone and bone.bone.get(TURNS_MARK) == item.name:
            turns = round(bone.rotation_euler.y / math.tau)
            if turns:
                rest[item.name] = rest.get(item.name, 0.0) + math.tau * turns
    return replace(mapping, rest=rest or None)


def _bone(name: str, armature: Any, owner: str) -> str:
    if name not in armature.pose.bones:
        hint = suggest(name, armature.pose.bones.keys())
        raise InputError(f'{owner}: armature "{armature.name}" has no bone "{name}"; {hint}')
    return name


def _entry(item: Any, armature: Any) -> JointEntry:
    owner = f'{SOURCE}: joint "{item.name}"'
    if item.kind == "HELD":
        return HeldJoint(item.name, as_typed(item.hold), SOURCE)
    if item.kind == "EXACT":
        return ExactJoint(item.name, _bone(item.bone, armature, owner), SOURCE)
    return ProjectedJoint(
        item.name,
        _bone(item.base_bone, armature, owner),
        _bone(item.target_bone, armature, owner),
        item.reference_i,
        item.active_j,
        item.normal_k,
        as_typed(item.initial_angle_deg),
        item.reverse,
        as_typed(item.threshold_deg),
        SOURCE,
    )


def _root(settings: Any, armature: Any) -> Root | None:
    link = settings.root_link or None
    if not link and (not settings.root_bone or settings.root_columns == "NEVER"):
        return None
    correction = (0.0, 0.0, 0.0) if link else settings.euler_correction
    return Root(
        _bone(settings.root_bone, armature, "Root panel") if settings.root_bone else None,
        tuple(as_typed(math.degrees(angle)) for angle in correction),
        tuple(getattr(settings, key) for key in COLUMN_KEYS),
        link,
        as_typed(settings.travel_scale),
        "Root panel",
    )


def store_mapping(settings: Any, mapping: Mapping) -> None:
    """Write in what was found. Rest positions, limits and projected joints stay as they are."""
    for entry in mapping.joints:
        item = joint_item(settings, entry.name)
        if isinstance(entry, ExactJoint):
            item.kind, item.bone = "EXACT", entry.bone
        elif isinstance(entry, HeldJoint):
            item.kind, item.hold = "HELD", entry.hold
    if mapping.root:
        settings.root_bone, settings.root_link = mapping.root.bone or "", mapping.root.link or ""
    if found := mapping.alignment:
        settings.turn_deg, settings.scale, settings.offset = (
            found.turn_deg,
            found.scale,
            found.offset,
        )
        settings.use_alignment = True


def joint_item(settings: Any, name: str) -> Any:
    """The list's entry of this name, added if there is none."""
    if name not in settings.joints:
        settings.joints.add().name = name
    return settings.joints[name]

"""Take over the settings of the Pose2RoboAction add-on, whether or not it is enabled."""

from __future__ import annotations

import math
from typing import Any

from ..model.errors import InputError, warn
from ..model.mapping import ROOT_COLUMNS
from . import session
from .settings import COLUMN_KEYS, settings_of

_THEIRS = "pose2robo_settings"
_THEIR_COLUMNS = (*(f"pos_{c}_name" for c in "xyz"), *(f"rot_{c}_name" for c in "xyzw"))


def their_settings(scene: Any) -> Any:
    """Read Pose2RoboAction's settings, through that add-on or from the file. None without any."""
    if hasattr(scene, _THEIRS):
        return getattr(scene, _THEIRS)
    held = scene.bl_system_properties_get() if hasattr(scene, "bl_system_properties_get") else scene
    return held.get(_THEIRS) if held else None


def has_their_settings(scene: Any) -> bool:
    theirs = their_settings(scene)
    return bool(_value(theirs, "joints_list", ()) or _value(theirs, "target_armature", None))


def _value(group: Any, key: str, default: Any, choices: tuple[str, ...] = ()) -> Any:
    """Read one setting. A file omits what is at its default, and holds a choice as its number."""
    value = group.get(key, default) if hasattr(group, "to_dict") else getattr(group, key, default)
    return choices[value] if choices and isinstance(value, int) else value


def take_over(scene: Any) -> None:
    """Replace the panel's mapping and export settings. Theirs are left as they are."""
    theirs = their_settings(scene)
    ours = settings_of(scene)
    if theirs is None:
        raise InputError(f'scene "{scene.name}" has no settings of Pose2RoboAction to take over')
    with session.busy():
        ours.armature = _value(theirs, "target_armature", None) or ours.armature
    ours.action = _value(theirs, "target_action", None)
    ours.slot = ""
    ours.frame_range = "ACTION"
    ours.export_path = _value(theirs, "export_path", "//CsvOutput/export.csv")
    ours.unit = _value(theirs, "angle_unit", "RADIAN", ("RADIAN", "DEGREE"))
    ours.root_bone = _value(theirs, "root_bone", "root")
    ours.root_link = ""
    ours.root_columns = "AUTO" if _value(theirs, "export_root", True) else "NEVER"
    ours.euler_correction = tuple(_value(theirs, "correction_euler", (0.0, 0.0, 0.0)))
    for key, their_key, default in zip(COLUMN_KEYS, _THEIR_COLUMNS, ROOT_COLUMNS, strict=True):
        setattr(ours, key, _value(theirs, their_key, default))
    ours.use_projected = bool(_value(theirs, "export_joints", True))
    ours.use_alignment = False
    ours.travel_scale = 1.0
    ours.joints.clear()
    for joint in _value(theirs, "joints_list", ()):
        _take_joint(joint, ours)
    line = session.phrase("Took over {count} joints from Pose2RoboAction", count=len(ours.joints))
    session.state.say("INFO", line)


def _take_joint(joint: Any, ours: Any) -> None:
    name = _value(joint, "joint_name", "joint_name")
    bones = _value(joint, "base_bone", ""), _value(joint, "target_bone", "")
    if not (name and all(bones)):
        warn(f'joint "{name}" lacks a name or a bone, and is left out, as Pose2RoboAction does')
        return
    item = ours.joints.add()
    item.name = name
    item.kind = "PROJECTED"
    item.base_bone, item.target_bone = bones
    item.reference_i, item.active_j, item.normal_k = (
        _value(joint, key, default, ("X", "Y", "Z"))
        for key, default in (("axis_i", "X"), ("axis_j", "X"), ("axis_k", "Z"))
    )
    offset = _value(joint, "offset_angle", 0.0)
    item.initial_angle_deg = math.degrees(offset) if ours.unit == "RADIAN" else offset
    item.reverse = bool(_value(joint, "is_reverse", False))
    item.threshold_deg = _value(joint, "threshold", 180.0)

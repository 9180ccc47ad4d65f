"""What a .blend file stores, as `scene.pose2robo_ros`.

This is a file format. Blender leaves defaults out of a file and stores a choice by its number, so
no name, default, unit or number here may change without a new VERSION and a migration.
"""

# mypy: disable-error-code="valid-type, misc, untyped-decorator"
from collections.abc import Callable
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..model.errors import InputError
from ..model.mapping import ROOT_COLUMNS

VERSION = 1
COLUMN_KEYS = tuple(f"column_{part}" for part in ("x", "y", "z", "qx", "qy", "qz", "qw"))
TURNS_MARK = "pose2robo_counts_turns_of"  # on a bone: the joint whose value is its Y Euler
REST_MARK = "pose2robo_rest"  # on an object: its `matrix_basis` at rest, row after row
ROOT_WANTED = {"AUTO": None, "ALWAYS": True, "NEVER": False}
# Each is called with the scene whose URDF was chosen.
on_new_description: list[Callable[[Any], None]] = []
# Each is called with the scene whose rig or URDF changed.
on_new_source: list[Callable[[Any], None]] = []

_AXES = [("X", "X", "", 0), ("Y", "Y", "", 1), ("Z", "Z", "", 2)]


def _path(name: str, description: str, default: str = "", **more: Any) -> Any:
    relative = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
    return StringProperty(
        name=name,
        description=description,
        default=default,
        subtype="FILE_PATH",
        options=relative,
        **more,
    )


def _number(name: str, description: str, **more: Any) -> Any:
    return FloatProperty(name=name, description=description, precision=3, options=set(), **more)


def _flag(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set())


def _choice(name: str, items: list[tuple[str, str, str, int]], **more: Any) -> Any:
    return EnumProperty(name=name, items=items, options=set(), **more)


def _armature_changed(settings: Any, _context: Any) -> None:
    settings.use_alignment = False  # it was another armature's
    for listener in on_new_source:
        listener(settings.id_data)


def _description_changed(settings: Any, _context: Any) -> None:
    for listener in on_new_description:
        listener(settings.id_data)


class Pose2RoboRosJoint(bpy.types.PropertyGroup):
    name: StringProperty(name="Joint", description="The URDF's joint, and the CSV's column")
    kind: _choice(
        "Method",
        [
            ("EXACT", "Exact", "The bone's motion about the URDF's axis", 0),
            ("PROJECTED", "Projected", "The angle between two bones, as in Pose2RoboAction", 1),
            ("HELD", "Held", "The joint keeps one position", 2),
            ("PROPERTY", "Property", "The joint follows a custom property or a shape key", 3),
        ],
    )
    bone: StringProperty(name="Bone", description="The bone that moves. If empty, it is found")
    rest: _number("Rest Position", "The joint's position when the armature is at rest (rad or m)")
    hold: _number("Held Position", "Where the joint stays (rad or m)")
    property_name: StringProperty(name="Property", description="The custom property or shape key")
    property_scale: _number("Scale", "The joint's motion per unit (rad or m). If 0, it is found")
    property_offset: _number("Offset", "The joint's position when the property is 0 (rad or m)")
    base_bone: StringProperty(name="Base Bone", description="The bone that gives axes i and k")
    target_bone: StringProperty(name="Target Bone", description="The bone that gives axis j")
    reference_i: _choice("Reference i", _AXES, default="X")
    active_j: _choice("Active j", _AXES, default="X")
    normal_k: _choice("Normal k", _AXES, default="Z")
    initial_angle_deg: _number("Initial Angle", "The angle at rest, in degrees")
    reverse: _flag("Reverse", "Count the motion the other way")
    threshold_deg: _number(
        "Threshold", "Above this many degrees, a turn is taken off", default=180, min=0, max=360
    )
    velocity: _number("Velocity", "A tighter limit, in rad/s or m/s. 0 keeps the robot's", min=0)
    acceleration: _number(
        "Acceleration", "A tighter limit, in rad/s² or m/s². 0 keeps the robot's", min=0
    )
    jerk: _number("Jerk", "A tighter limit, in rad/s³ or m/s³. 0 keeps the robot's", min=0)


class Pose2RoboRosSettings(bpy.types.PropertyGroup):
    version: IntProperty(default=1, options={"HIDDEN"})
    armature: PointerProperty(
        name="Armature",
        description="The rig's armature or top object. If empty, the rig that moves",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type == "ARMATURE" or bool(candidate.children),
        update=_armature_changed,
    )
    urdf: _path("URDF", "The robot's description", update=_description_changed)
    xacro_arguments: StringProperty(
        name="Xacro Arguments",
        description="Each as NAME:=VALUE, with spaces between",
        update=_description_changed,
    )
    expanded_urdf: StringProperty(options={"HIDDEN"})
    action: PointerProperty(
        name="Action", description="If empty, what the timeline plays", type=bpy.types.Action
    )
    slot: StringProperty(name="Slot", description="The part of the action that is for this rig")
    frame_range: _choice(
        "Range",
        [
            ("AUTO", "All Motion", "Every frame in which anything moves the rig", 2),
            ("ACTION", "Action", "The action's frames, or the timeline's if there is none", 0),
            ("TIMELINE", "Timeline", "The scene's start to its end", 1),
        ],
        default="AUTO",
    )
    unit: _choice("Unit", [("RADIAN", "Radians", "", 0), ("DEGREE", "Degrees", "", 1)])
    export_path: _path("CSV", "The joint CSV to write", "//CsvOutput/export.csv")
    dump_path: _path("Dump", "The dump to write", "//CsvOutput/export.jsonl.gz")

    joints: CollectionProperty(type=Pose2RoboRosJoint)
    active_joint: IntProperty(name="Joint", options=set())
    use_projected: _flag("Use Projected Joints", "Untick to leave them out", True)
    other_proportions: _flag(
        "Other Proportions",
        "Match a rig whose rest pose is right, though its heads are off the robot's joints",
    )

    root_columns: _choice(
        "Root Columns",
        [
            ("AUTO", "Automatic", "If the root bone has no link, or the robot's base moves", 0),
            ("ALWAYS", "Always", "", 1),
            ("NEVER", "Never", "", 2),
        ],
    )
    root_bone: StringProperty(name="Root Bone", description="The bone that carries the base")
    root_link: StringProperty(
        name="Root Link", description="The link on that bone. If empty, the bone's own pose is used"
    )
    euler_correction: FloatVectorProperty(
        name="Euler Correction",
        description="Turns the root's rotation in the bone's own frame",
        subtype="EULER",
        options=set(),
    )
    travel_scale: _number("Travel Scale", "Multiplies the root's position", default=1, min=1e-6)
    column_x: StringProperty(name="X", default=ROOT_COLUMNS[0])
    column_y: StringProperty(name="Y", default=ROOT_COLUMNS[1])
    column_z: StringProperty(name="Z", default=ROOT_COLUMNS[2])
    column_qx: StringProperty(name="QX", default=ROOT_COLUMNS[3])
    column_qy: StringProperty(name="QY", default=ROOT_COLUMNS[4])
    column_qz: StringProperty(name="QZ", default=ROOT_COLUMNS[5])
    column_qw: StringProperty(name="QW", default=ROOT_COLUMNS[6])

    use_alignment: _flag("Keep This Alignment", "Untick to have it found at each export")
    turn_deg: FloatVectorProperty(
        name="Turn", description="The robot in the armature: an XYZ Euler in degrees", options=set()
    )
    scale: _number("Units per Metre", "Armature units in a metre of the robot", default=1, min=1e-9)
    offset: FloatVectorProperty(
        name="Origin", description="The robot's origin in the armature", precision=3, options=set()
    )

    limit_file: _path("Limit File", "A MoveIt, ros2_control or maker's file of joint limits")
    srdf: _path("SRDF", "Its disabled pairs of links may touch")
    obstacles: _path("Obstacles", "A URDF of fixed shapes around the robot")
    skip: EnumProperty(
        name="Skip",
        description="The checks to leave out",
        items=[
            ("TORQUE", "Torque", "", 1),
            ("COLLISIONS", "Collisions", "", 2),
            ("BALANCE", "Balance", "", 4),
            ("ASSUMED_LIMITS", "Assumed Limits", "", 8),
        ],
        options={"ENUM_FLAG"},
    )
    acceleration: _number("Default Acceleration", "For joints that have no such limit", min=0)
    jerk: _number("Default Jerk", "For joints that have no such limit", min=0)


def settings_of(scene: Any) -> Any:
    settings = scene.pose2robo_ros
    if settings.version > VERSION:
        raise InputError(
            f'scene "{scene.name}": its settings have version {settings.version}, but this release '
            f"reads {VERSION}; upgrade pose2robo_ros and its extension"
        )
    return settings


@bpy.app.handlers.persistent
def _stamp_version(*_: object) -> None:
    for scene in bpy.data.scenes:
        if scene.is_property_set("pose2robo_ros") and not scene.library:
            scene.pose2robo_ros.version = max(VERSION, scene.pose2robo_ros.version)


def register() -> None:
    bpy.utils.register_class(Pose2RoboRosJoint)
    bpy.utils.register_class(Pose2RoboRosSettings)
    bpy.types.Scene.pose2robo_ros = PointerProperty(type=Pose2RoboRosSettings)
    bpy.app.handlers.save_pre.append(_stamp_version)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_stamp_version)
    del bpy.types.Scene.pose2robo_ros
    bpy.utils.unregister_class(Pose2RoboRosSettings)
    bpy.utils.unregister_class(Pose2RoboRosJoint)

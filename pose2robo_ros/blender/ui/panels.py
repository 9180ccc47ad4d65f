"""The sidebar of the 3D viewport."""

# mypy: disable-error-code="misc"
from __future__ import annotations

import math
import textwrap
from typing import Any

import bpy

from .. import session
from ..description import Source, source_format
from ..live import link
from ..preferences import preferences
from ..rigging.limb_switch import limbs_of
from ..scene import actions
from ..scene.sampling import meters_per_unit
from ..session import phrase
from ..settings import COLUMN_KEYS, VERSION
from ..takeover import has_their_settings
from . import balance, markers
from .readout import shown

_ICONS = {"INFO": "INFO", "WARNING": "ERROR", "ERROR": "CANCEL"}
_METHOD_ICONS = {
    "EXACT": "BONE_DATA",
    "PROJECTED": "DRIVER_ROTATIONAL_DIFFERENCE",
    "HELD": "LOCKED",
    "PROPERTY": "SHAPEKEY_DATA",
}
_USUAL_SIDEBAR_PIXELS = 300
_MARGIN_PIXELS = 85  # the icon, the box and the tabs
_LATIN_LETTER_PIXELS = 6.2
_CJK_LETTER_PIXELS = 12
_FIRST_CJK = "\u2e80"
_MIN_LINE_LETTERS = 12
_MAX_MESSAGES = 10
_JOINT_ROWS = (5, 16)  # the list's height, before the user drags it
_MAX_TIPPING_RUNS = 8
_MAX_MISS_MM = 1.0
_MAX_MISS_ANGLE = math.radians(1)
LIVE_STATES = {
    "connecting": "Connecting",
    "connected": "Connected",
    "preview": "Previewing",
    "paused": "Paused",
    "armed": "Armed",
    "disarmed": "Disarmed",
    "approaching": "Approaching",
    "following": "Following",
    "busy": "Another sender is live",
    "refused": "Refused",
}


def _paragraph(layout: Any, context: Any, level: str, text: str) -> None:
    """Draw wrapped text, since Blender's labels do not wrap."""
    pixels = _USUAL_SIDEBAR_PIXELS
    if context.region:
        pixels = context.region.width / context.preferences.system.ui_scale
    is_chinese = any(character >= _FIRST_CJK for character in text[:8])
    letter_pixels = _CJK_LETTER_PIXELS if is_chinese else _LATIN_LETTER_PIXELS
    width = max(_MIN_LINE_LETTERS, int((pixels - _MARGIN_PIXELS) / letter_pixels))
    column = layout.column(align=True)
    column.alert = level == "ERROR"
    column.scale_y = 0.8
    for row, line in enumerate(textwrap.wrap(text, width)):
        column.label(
            text=line, icon="BLANK1" if row else _ICONS.get(level, "INFO"), translate=False
        )


def _bone_field(layout: Any, owner: Any, key: str, context: Any) -> None:
    armature = context.scene.pose2robo_ros.armature
    if armature and armature.type == "ARMATURE" and not shown.has_several_parts:
        layout.prop_search(owner, key, armature.data, "bones")
    else:
        layout.prop(owner, key)


def _shows_degrees(settings: Any) -> bool:
    """Return whether Blender shows this scene's angles in degrees.

    The CSV has a unit of its own.
    """
    return bool(settings.id_data.unit_settings.system_rotation == "DEGREES")


class _Panel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pose2Robo ROS"
    layout: Any

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        raise NotImplementedError

    def draw(self, context: Any) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        self.fill(self.layout, context.scene.pose2robo_ros, context)


class _Section(_Panel):
    bl_parent_id = "POSE2ROBO_ROS_PT_main"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.scene.pose2robo_ros.version <= VERSION)


class POSE2ROBO_ROS_PT_main(_Panel, bpy.types.Panel):
    bl_label = "Robot"

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        if settings.version > VERSION:
            _paragraph(layout, context, "ERROR", phrase("This file needs a newer extension"))
            return
        layout.prop(settings, "urdf")
        source = source_format(settings)
        if source is Source.XACRO:
            layout.prop(settings, "xacro_arguments")
            layout.operator("pose2robo_ros.expand_xacro", icon="FILE_REFRESH")
        elif source is Source.MJCF:
            text = phrase("Convert MJCF")
            layout.operator(
                "pose2robo_ros.expand_xacro", text=text, icon="FILE_REFRESH", translate=False
            )
        layout.prop(settings, "armature")
        row = layout.row()
        row.enabled = bool(settings.urdf)
        row.operator("pose2robo_ros.build_rig", icon="ARMATURE_DATA")
        if has_their_settings(context.scene):
            layout.operator("pose2robo_ros.take_over", icon="IMPORT")
        if session.state.progress is not None:
            text = phrase("{percent}% (Esc cancels)", percent=int(100 * session.state.progress))
            layout.progress(factor=session.state.progress, text=text, translate=False)
        if messages := session.state.messages:
            box = layout.box()
            errors_first = sorted(messages, key=lambda message: message[0] != "ERROR")
            for level, text in errors_first[:_MAX_MESSAGES]:
                _paragraph(box, context, level, text)
            if (more := len(messages) - _MAX_MESSAGES) > 0:
                _paragraph(
                    box, context, "INFO", phrase("{count} more in the Info editor", count=more)
                )


class POSE2ROBO_ROS_PT_balance(_Section, bpy.types.Panel):
    bl_label = "Balance"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return balance.shown(context.scene) is not None

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        found = balance.shown(context.scene)
        if found is None:
            return
        layout.label(text=phrase("As of the last check"), translate=False)
        _paragraph(layout, context, *found.verdict(found.row_at(context.scene.frame_current)))
        tipping = found.tipping_runs()
        if not tipping:
            layout.label(text=phrase("It stays on its feet"), icon="CHECKMARK", translate=False)
        column = layout.column(align=True)
        for first, last in tipping[:_MAX_TIPPING_RUNS]:
            text = phrase("Tips in frames {first} to {last}", first=first, last=last)
            jump = column.operator("wm.context_set_int", text=text, icon="ERROR", translate=False)
            jump.data_path = "scene.frame_current"
            jump.value = first


class POSE2ROBO_ROS_PT_limbs(_Section, bpy.types.Panel):
    bl_label = "Limbs"

    @classmethod
    def poll(cls, context: Any) -> bool:
        settings = context.scene.pose2robo_ros
        return bool(settings.version <= VERSION and limbs_of(settings.armature))

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        for limb in limbs_of(settings.armature):
            row = layout.split(factor=0.62)
            row.label(text=limb.label, translate=False)
            buttons = row.row(align=True)
            for text, ik in (("FK", False), ("IK", True)):
                button = buttons.operator(
                    "pose2robo_ros.switch_limb",
                    text=text,
                    depress=ik == limb.is_ik,
                    translate=False,
                )
                button.handle = limb.handle.name
                button.ik = ik
            distance, angle = limb.miss()
            millimetres = 1000 * distance * meters_per_unit(context.scene)
            if limb.is_ik and (millimetres > _MAX_MISS_MM or angle > _MAX_MISS_ANGLE):
                text = phrase(
                    "Off its handle by {mm:.0f} mm and {degrees:.0f}°",
                    mm=millimetres,
                    degrees=math.degrees(angle),
                )
                _paragraph(layout, context, "WARNING", text)


class POSE2ROBO_ROS_UL_joints(bpy.types.UIList):
    def draw_item(
        self,
        _context: Any,
        layout: Any,
        settings: Any,
        item: Any,
        _icon: int,
        _active: Any,
        _key: str,
    ) -> None:
        reading = shown.readings.get(item.name)
        row = layout.split(factor=0.62)
        row.alert = bool(reading and reading.outside)
        icon = _METHOD_ICONS[item.kind]
        if row.alert:
            icon = "ERROR"
        elif item.kind == "EXACT" and not item.bone:
            icon = "QUESTION"
        row.label(text=item.name, icon=icon, translate=False)
        if reading:
            text = reading.text(reading.value, _shows_degrees(settings))
            row.progress(factor=reading.fraction, text=text, translate=False)


class POSE2ROBO_ROS_PT_joints(_Section, bpy.types.Panel):
    bl_label = "Joints"

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        shown.update(context.scene)
        row = layout.row(align=True)
        row.enabled = bool(settings.urdf)
        row.operator("pose2robo_ros.match")
        row.operator("pose2robo_ros.match", text="Match Afresh").afresh = True
        if shown.has_objects:
            layout.operator("pose2robo_ros.set_rest_pose")
        row = layout.row()
        rows = sorted([len(settings.joints), *_JOINT_ROWS])[1]
        row.template_list(
            "POSE2ROBO_ROS_UL_joints", "", settings, "joints", settings, "active_joint", rows=rows
        )
        buttons = row.column(align=True)
        buttons.operator("pose2robo_ros.add_joint", text="", icon="ADD")
        buttons.operator("pose2robo_ros.remove_joint", text="", icon="REMOVE")
        buttons.separator()
        buttons.operator("pose2robo_ros.move_joint", text="", icon="TRIA_UP").step = -1
        buttons.operator("pose2robo_ros.move_joint", text="", icon="TRIA_DOWN").step = 1
        if 0 <= settings.active_joint < len(settings.joints):
            self._joint(layout.column(), settings, settings.joints[settings.active_joint], context)
        if any(item.kind == "PROJECTED" for item in settings.joints):
            layout.prop(settings, "use_projected")
        said = [text for _, text in session.state.messages]
        for problem in map(session.in_panel_words, shown.problems[:2]):
            if problem not in said:
                _paragraph(layout, context, "WARNING", problem)

    def _joint(self, layout: Any, settings: Any, item: Any, context: Any) -> None:
        reading = shown.readings.get(item.name)
        if reading and math.isfinite(reading.upper - reading.lower):
            ends = (reading.lower, reading.upper)
            lower, upper = (reading.text(end, _shows_degrees(settings)) for end in ends)
            text = phrase("Limits: {lower} to {upper}", lower=lower, upper=upper)
            layout.label(text=text, translate=False)
        layout.prop(item, "name")
        layout.prop(item, "kind")
        if item.kind == "EXACT":
            _bone_field(layout, item, "bone", context)
            layout.prop(item, "rest")
        elif item.kind == "HELD":
            layout.prop(item, "hold")
        elif item.kind == "PROPERTY":
            for key in ("property_name", "property_scale", "property_offset"):
                layout.prop(item, key)
        else:
            _bone_field(layout, item, "base_bone", context)
            _bone_field(layout, item, "target_bone", context)
            for key in ("reference_i", "active_j", "normal_k"):
                layout.row().prop(item, key, expand=True)
            for key in ("initial_angle_deg", "threshold_deg", "reverse"):
                layout.prop(item, key)


class POSE2ROBO_ROS_PT_root(_Section, bpy.types.Panel):
    bl_label = "Root"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        layout.prop(settings, "root_columns")
        _bone_field(layout, settings, "root_bone", context)
        layout.prop(settings, "root_link")
        if not settings.root_link:
            layout.prop(settings, "euler_correction")
        layout.prop(settings, "travel_scale")
        layout.label(text="Column Names")
        column = layout.column(align=True)
        for key in COLUMN_KEYS:
            column.prop(settings, key)


class POSE2ROBO_ROS_PT_alignment(_Section, bpy.types.Panel):
    bl_label = "Alignment"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        layout.prop(settings, "other_proportions")
        layout.prop(settings, "use_alignment")
        column = layout.column()
        column.enabled = settings.use_alignment
        for key in ("turn_deg", "scale", "offset"):
            column.prop(settings, key)


class POSE2ROBO_ROS_PT_limits(_Section, bpy.types.Panel):
    bl_label = "Limits"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        for key in ("limit_file", "srdf", "obstacles"):
            layout.prop(settings, key)
        layout.column().prop(settings, "skip")
        layout.prop(settings, "acceleration")
        layout.prop(settings, "jerk")
        if 0 <= settings.active_joint < len(settings.joints):
            item = settings.joints[settings.active_joint]
            column = layout.column(align=True)
            column.label(text=item.name, translate=False)
            for key in ("velocity", "acceleration", "jerk"):
                column.prop(item, key)


class POSE2ROBO_ROS_PT_clip(_Section, bpy.types.Panel):
    bl_label = "Check and Export"

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        layout.prop(settings, "action")
        if actions.SLOTTED and settings.action and len(settings.action.slots) > 1:
            layout.prop_search(settings, "slot", settings.action, "slots")
        layout.row().prop(settings, "frame_range", expand=True)
        layout.row().prop(settings, "unit", expand=True)
        layout.prop(settings, "export_path")
        layout.prop(settings, "dump_path")
        row = layout.row(align=True)
        row.operator("pose2robo_ros.check", icon="CHECKMARK")
        if markers.ours(context.scene) or balance.shown(context.scene):
            row.operator("pose2robo_ros.clear_markers", text="", icon="X")
        row = layout.row(align=True)
        row.operator("pose2robo_ros.export_csv", icon="EXPORT")
        row.operator("pose2robo_ros.export_dump", icon="EXPORT")
        layout.operator("pose2robo_ros.import_csv", icon="IMPORT")


class POSE2ROBO_ROS_PT_live(_Section, bpy.types.Panel):
    bl_label = "Live"

    def fill(self, layout: Any, settings: Any, context: Any) -> None:
        address = layout.column()
        address.enabled = link.sender is None
        address.prop(preferences(), "host")
        address.prop(preferences(), "port")
        layout.prop(context.window_manager, "pose2robo_ros_token")
        if link.sender is None:
            layout.operator("pose2robo_ros.go_live", icon="PLAY")
            return
        layout.operator("pose2robo_ros.stop_live", icon="PAUSE", depress=True)
        status = link.sender.status
        box = layout.box()
        up = status.state != "connecting" and status.level != "error"
        box.label(
            text=LIVE_STATES.get(status.state, status.state), icon="LINKED" if up else "UNLINKED"
        )
        _paragraph(box, context, status.level.upper(), status.message)
        if link.problem:
            _paragraph(box, context, "ERROR", phrase("Holding the last pose") + f": {link.problem}")


CLASSES = (POSE2ROBO_ROS_UL_joints, POSE2ROBO_ROS_PT_main, *_Section.__subclasses__())

"""The extension's preferences: settings of the machine, which no .blend file can change."""

# mypy: disable-error-code="valid-type, misc"
from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

ADDON = str(__package__).rsplit(".", 2)[0]


class Pose2RoboRosPreferences(bpy.types.AddonPreferences):
    bl_idname = ADDON
    host: StringProperty(name="Host", description="Where the live node runs", default="127.0.0.1")
    port: IntProperty(name="Port", default=47800, min=1, max=65535)
    command: StringProperty(
        name="Command",
        description="The pose2robo command, which reads xacro and MJCF. If empty, the PATH's",
        subtype="FILE_PATH",
    )

    def draw(self, _context: Any) -> None:
        for key in ("host", "port", "command"):
            self.layout.prop(self, key)


def preferences() -> Any:
    return bpy.context.preferences.addons[ADDON].preferences

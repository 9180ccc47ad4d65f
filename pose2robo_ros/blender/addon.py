"""The extension's entry point in Blender. The zip holds whatever this module imports."""

from __future__ import annotations

import bpy

from . import live, matching, settings
from .preferences import ADDON, Pose2RoboRosPreferences
from .ui import balance, jobs, operators, panels
from .ui.chinese import CHINESE

_CLASSES = (Pose2RoboRosPreferences, *operators.CLASSES, *jobs.CLASSES, *panels.CLASSES)


def register() -> None:
    words = {
        (context, english): chinese
        for english, chinese in CHINESE.items()
        for context in ("*", "Operator")
    }
    bpy.app.translations.register(ADDON, {"zh_HANS": words})
    settings.register()
    settings.on_new_source.append(matching.on_new_source)
    settings.on_new_description.append(matching.on_new_description)
    live.register()
    balance.register()
    for each in _CLASSES:
        bpy.utils.register_class(each)


def unregister() -> None:
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
    balance.unregister()
    live.unregister()
    settings.on_new_source.clear()
    settings.on_new_description.clear()
    settings.unregister()
    bpy.app.translations.unregister(ADDON)

"""Where Blender enters the extension. The zip holds whatever this module imports."""

from __future__ import annotations

import bpy

from . import jobs, live, matching, operators, panels, settings
from .chinese import CHINESE

_CLASSES = (*operators.CLASSES, *jobs.CLASSES, *panels.CLASSES)


def register() -> None:
    words = {
        (context, english): chinese
        for english, chinese in CHINESE.items()
        for context in ("*", "Operator")
    }
    bpy.app.translations.register(live.ADDON, {"zh_HANS": words})
    settings.register()
    settings.on_new_source.append(matching.on_new_source)
    live.register()
    for each in _CLASSES:
        bpy.utils.register_class(each)


def unregister() -> None:
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
    live.unregister()
    settings.on_new_source.clear()
    settings.unregister()
    bpy.app.translations.unregister(live.ADDON)

"""Go live: send the pose whenever Blender has evaluated a new one."""

# mypy: disable-error-code="valid-type, misc, untyped-decorator"
import os
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

from ..errors import InputError, Pose2RoboError, warn
from ..write.dump import frame_lines, header_line
from . import session
from .sampling import current_pose, fingerprint, rig_of
from .sender import Sender, Status
from .settings import settings_of
from .stored import armature_of, keep_armature, mapping_data, mapping_of, with_keyed_turns

ADDON = str(__package__).rsplit(".", 2)[0]
_WATCH_SECONDS = 0.2


class Pose2RoboRosPreferences(bpy.types.AddonPreferences):
    """The address is the machine's and not a file's, so that no file can redirect the token."""

    bl_idname = ADDON
    host: StringProperty(name="Host", description="Where the live node runs", default="127.0.0.1")
    port: IntProperty(name="Port", default=47800, min=1, max=65535)

    def draw(self, _context: Any) -> None:
        self.layout.prop(self, "host")
        self.layout.prop(self, "port")


def preferences() -> Any:
    return bpy.context.preferences.addons[ADDON].preferences


class Link:
    """It keeps nothing of Blender's, because an undo replaces all of that."""

    def __init__(self) -> None:
        self.token = ""  # in this process only: Blender never holds it, so no file can
        self.sender: Sender | None = None
        self.problem = ""
        self._key: object = None
        self._header = b""
        self._scene = 0
        self._drawn: tuple[Status, str] | None = None

    def start(self, scene: Any) -> None:
        self.stop()
        armature = keep_armature(scene)
        if not armature.visible_get():
            warn(f'armature "{armature.name}" is hidden; if the robot stays still, show it')
        self._key, self._scene, self.problem = None, scene.session_uid, ""
        lines = self._lines(scene)
        self.sender = Sender(preferences().host.strip(), preferences().port)
        self.sender.send(*lines)
        bpy.app.timers.register(_watch, first_interval=_WATCH_SECONDS)

    def stop(self) -> None:
        if self.sender:
            self.sender.close()
        self.sender = None
        if bpy.app.timers.is_registered(_watch):
            bpy.app.timers.unregister(_watch)

    def push(self, scene: Any) -> None:
        """While there is no pose to send, the heartbeat holds the last one."""
        if not self.sender or session.state.working or scene.session_uid != self._scene:
            return
        try:
            self.sender.send(*self._lines(scene))
            self.problem = ""
        except Pose2RoboError as error:
            self.problem = str(error)

    def _lines(self, scene: Any) -> tuple[bytes, bytes]:
        settings = settings_of(scene)
        if not settings.armature:
            raise InputError("no armature is chosen; choose one at the top of the panel")
        armature = armature_of(scene)
        mapping = mapping_of(settings, armature)
        token = self.token or os.environ.get("POSE2ROBO_TOKEN", "")
        key = fingerprint(armature, scene), replace(mapping, unit="radian"), token
        if key != self._key:
            data = mapping_data(with_keyed_turns(mapping, settings, armature))
            self._header = header_line(rig_of(armature, scene, data), token.strip(), replies=True)
            self._key = key
        return self._header, frame_lines(current_pose(armature, scene))

    def redraw_if_changed(self) -> None:
        if self.sender and self._drawn != (now := (self.sender.status, self.problem)):
            self._drawn = now
            session.redraw()


link = Link()


def _watch() -> float:
    link.redraw_if_changed()
    return _WATCH_SECONDS


@bpy.app.handlers.persistent
def _evaluated(scene: Any, depsgraph: Any) -> None:
    if link.sender and depsgraph.mode == "VIEWPORT" and not bpy.app.is_job_running("RENDER"):
        link.push(scene)


@bpy.app.handlers.persistent
def _loading(*_: object) -> None:
    link.stop()
    session.state.messages.clear()


def _set_token(_manager: Any, token: str) -> None:
    link.token = token
    link.push(bpy.context.scene)


_HANDLERS = (
    ("frame_change_post", _evaluated),
    ("depsgraph_update_post", _evaluated),
    ("load_pre", _loading),
)


def register() -> None:
    bpy.utils.register_class(Pose2RoboRosPreferences)
    bpy.types.WindowManager.pose2robo_ros_token = StringProperty(
        name="Token",
        description="The node's shared secret. Never saved. If empty, POSE2ROBO_TOKEN is used",
        subtype="PASSWORD",
        get=lambda _: link.token,
        set=_set_token,
    )
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    link.stop()
    link.token = ""
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    del bpy.types.WindowManager.pose2robo_ros_token
    bpy.utils.unregister_class(Pose2RoboRosPreferences)

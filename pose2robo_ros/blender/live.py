"""Go live: send the pose whenever Blender has evaluated a new one."""

# mypy: disable-error-code="valid-type, misc, untyped-decorator"
import os
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import StringProperty

from ..formats.bones.dump_writer import frame_lines, header_line
from ..model.errors import InputError, Pose2RoboError, warn
from . import session
from .preferences import preferences
from .scene.assembly import Assembly
from .scene.clip import live_markers, open_clip
from .scene.sampling import Sampler, fingerprint
from .sender import FrameSender, LinkStatus
from .settings import settings_of
from .stored import assembly_of, keep_armature, mapping_data, mapping_of, with_keyed_turns

_WATCH_SECONDS = 0.2


class LiveLink:
    """Sends the scene's pose to the live node.

    It keeps nothing of Blender's, because an undo replaces all of that.
    """

    def __init__(self) -> None:
        self.token = ""  # in this process only: Blender never holds it, so no file can
        self.sender: FrameSender | None = None
        self.problem = ""
        self._key: object = None
        self._assembly: Assembly | None = None
        self._choices: object = None
        self._sampler: Sampler | None = None
        self._header = b""
        self._scene = 0
        self._drawn: tuple[LinkStatus, str] | None = None

    def start(self, scene: Any) -> None:
        self.stop()
        keep_armature(scene)
        self._assembly = assembly_of(scene)
        if not self._assembly.is_one_armature:  # objects get the rest pose that an export has
            with session.quietly(), open_clip(scene) as clip:
                self._assembly = clip.sampler.assembly
        self._choices = _choices(settings_of(scene))
        for part in self._assembly.parts:
            if not part.obj.visible_get():
                warn(f'"{part.obj.name}" is hidden; if the robot stays still, show it')
                break
        self._key = None
        self._scene = scene.session_uid
        self.problem = ""
        lines = self._lines(scene)
        self.sender = FrameSender(preferences().host.strip(), preferences().port)
        self.sender.send(*lines)
        bpy.app.timers.register(_watch, first_interval=_WATCH_SECONDS)

    def stop(self) -> None:
        if self.sender:
            self.sender.close()
        self.sender = None
        if bpy.app.timers.is_registered(_watch):
            bpy.app.timers.unregister(_watch)

    def push(self, scene: Any) -> None:
        """Send the present pose. While there is none, the heartbeat holds the last one."""
        if not self.sender or session.state.working or scene.session_uid != self._scene:
            return
        try:
            self.sender.send(*self._lines(scene))
            self.problem = ""
        except Pose2RoboError as error:
            self.problem = str(error)

    def _lines(self, scene: Any) -> tuple[bytes, bytes]:
        settings = settings_of(scene)
        assembly = self._present_assembly(scene)
        mapping = mapping_of(settings, assembly)
        token = self.token or os.environ.get("POSE2ROBO_TOKEN", "")
        key = fingerprint(assembly, scene), replace(mapping, unit="radian"), token
        if key != self._key or self._sampler is None:
            sampler = Sampler(assembly, scene)
            data = mapping_data(with_keyed_turns(mapping, settings, assembly))
            # Markers are not part of the key, because a new header means a new connection, which
            # disarms the robot.
            rig = replace(sampler.rig, mapping=data, markers=live_markers(scene, assembly))
            self._header = header_line(rig, token.strip(), replies=True)
            self._sampler = sampler
            self._key = key
        return self._header, frame_lines(self._sampler.follow(scene))

    def _present_assembly(self, scene: Any) -> Assembly:
        """Return the rig's objects. They are reused, or posing one would move its rest pose."""
        settings = settings_of(scene)
        choices = _choices(settings)
        if self._assembly and choices == self._choices and self._assembly.exists(scene):
            return self._assembly
        # The robot must not start to follow whatever else moves in the scene.
        several_trees = self._assembly and self._assembly.exists(scene) and self._assembly.tops[1:]
        if not (settings.armature or several_trees):
            raise InputError("no armature is chosen; choose one at the top of the panel")
        fresh = assembly_of(scene)
        self._assembly = fresh.with_rest_of(self._assembly) if self._assembly else fresh
        self._choices = choices
        return self._assembly

    def redraw_if_changed(self) -> None:
        if self.sender and self._drawn != (now := (self.sender.status, self.problem)):
            self._drawn = now
            session.redraw()


def _choices(settings: Any) -> object:
    """List the settings that decide which objects and properties the rig has."""
    joints = [(item.kind, item.name, item.bone, item.property_name) for item in settings.joints]
    return settings.armature and settings.armature.name, joints


link = LiveLink()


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

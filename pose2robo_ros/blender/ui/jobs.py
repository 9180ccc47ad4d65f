"""Operators that step through the whole clip, with progress, and Esc to cancel."""

# mypy: disable-error-code="misc"
from __future__ import annotations

import os
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...authoring.solve.clip import Solution, solve_clip
from ...formats.base.atomic import writing
from ...formats.bones.dump_writer import write_dump
from ...model.errors import InputError, warn
from ...model.rig import BoneFrames
from ...trajectory.balance.check import BalanceCheck
from ...trajectory.curve.trajectory import Trajectory
from .. import session
from ..checking import preparation_of
from ..description import full_path, robot_of
from ..scene.clip import SceneClip, open_clip
from ..session import phrase
from ..settings import settings_of
from ..stored import checked, mapping_data
from . import balance, markers

_SLICE_SECONDS = (0.1, 1.0)  # of work between two redraws: longer where a redraw is slow
_WORK_PER_REDRAW = 10  # so that redrawing costs a tenth of the time
_LOOKING_AROUND = ("MOUSEMOVE", "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "TIMER")


class _ClipJob:
    """An operator over the whole clip. From a button it runs in slices; from a script, at once."""

    def prepare(self, settings: Any) -> None:
        """Validate the settings, so that a mistake shows before the first frame."""
        raise NotImplementedError

    def finish(self, clip: SceneClip, chunks: list[BoneFrames]) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        session.state.messages.clear()
        with session.listening():
            self.prepare(settings_of(context.scene))
            with open_clip(context.scene) as clip:
                chunks = list(clip.chunks())
            self.finish(clip, chunks)
        return session.conclude(self)

    def invoke(self, context: Any, _event: Any) -> set[str]:
        session.state.messages.clear()
        with session.listening(), ExitStack() as undo:
            self.prepare(settings_of(context.scene))
            if context.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            self._clip = undo.enter_context(open_clip(context.scene))
            self._chunks: list[BoneFrames] = []
            self._done = 0
            self._slice = 1
            self._paused_at = time.perf_counter()
            manager = context.window_manager
            timer = manager.event_timer_add(0.001, window=context.window)
            undo.callback(manager.event_timer_remove, timer)
            undo.callback(setattr, session.state, "progress", None)
            session.state.progress = 0.0
            manager.modal_handler_add(self)
            self._undo = undo.pop_all()
        return session.conclude(self) if session.state.failed else {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            session.state.say("WARNING", phrase("Cancelled; nothing was written"))
            session.conclude(self)
            return {"CANCELLED"}
        if event.type != "TIMER":  # an edit or an undo now would change the clip under us
            return {"PASS_THROUGH" if event.type.startswith(_LOOKING_AROUND) else "RUNNING_MODAL"}
        with session.listening():
            with self._undo:
                if self._advance() < 1:
                    self._undo = self._undo.pop_all()  # the scene is put back after the last slice
                    return {"RUNNING_MODAL"}
            self.finish(self._clip, self._chunks)
        return session.conclude(self)

    def cancel(self, _context: Any) -> None:
        self._undo.close()

    def _advance(self) -> float:
        """Sample one slice, size the next by how long that took, and return the progress."""
        clip = self._clip
        start = time.perf_counter()
        frames = clip.frames[self._done : self._done + self._slice]
        self._chunks.append(clip.play(frames))
        seconds = np.clip(_WORK_PER_REDRAW * (start - self._paused_at), *_SLICE_SECONDS)
        self._paused_at = time.perf_counter()
        self._slice = 1 + int(len(frames) * seconds / (self._paused_at - start + 1e-4))
        self._done += len(frames)
        session.state.progress = self._done / len(clip.frames)
        session.redraw()
        return session.state.progress


def solved(clip: SceneClip, chunks: list[BoneFrames]) -> Solution:
    robot = robot_of(clip.scene.pose2robo_ros)
    mapping = checked(clip.mapping)
    return solve_clip(clip.rig, chunks, robot, mapping=mapping, root=clip.rig.root)


def _output(settings: Any, key: str) -> str:
    """Resolve an export path. A folder gets the default file name."""
    given = getattr(settings, key)
    if not given:
        raise InputError("the export path is empty; choose a file")
    path = full_path(given)
    if given.endswith(("/", "\\")) or os.path.isdir(path):
        return os.path.join(path, os.path.basename(settings.bl_rna.properties[key].default))
    is_the_robot = settings.urdf and _same_place(path, bpy.path.abspath(settings.urdf))
    if is_the_robot or path.lower().endswith((".blend", ".urdf", ".xacro")):
        raise InputError(
            f"{path}: the export would replace a scene or a robot; choose another name"
        )
    return path


def _same_place(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)


def _make_folder(path: str) -> None:
    with writing(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)


def _say_written(clip: SceneClip, path: str) -> None:
    line = phrase("Wrote {count} frames to {path}", count=len(clip.frames), path=path)
    session.state.say("INFO", line)


class POSE2ROBO_ROS_OT_export_csv(_ClipJob, bpy.types.Operator):
    bl_idname = "pose2robo_ros.export_csv"
    bl_label = "Export CSV"
    bl_description = "Write the joint values of every frame. Esc cancels"

    def prepare(self, settings: Any) -> None:
        self._path = _output(settings, "export_path")
        if not (robot_of(settings) or settings.joints or settings.root_bone):
            raise InputError("there is nothing to export; choose a URDF, or add joints or a root")

    def finish(self, clip: SceneClip, chunks: list[BoneFrames]) -> None:
        solution = solved(clip, chunks)
        _make_folder(self._path)
        solution.write_csv(self._path)
        _say_written(clip, self._path)


class POSE2ROBO_ROS_OT_export_dump(_ClipJob, bpy.types.Operator):
    bl_idname = "pose2robo_ros.export_dump"
    bl_label = "Export Dump"
    bl_description = "Write the bones' motion and the mapping, for the pose2robo command"

    def prepare(self, settings: Any) -> None:
        self._path = _output(settings, "dump_path")

    def finish(self, clip: SceneClip, chunks: list[BoneFrames]) -> None:
        rig = clip.rig
        try:
            if clip.scene.pose2robo_ros.urdf or clip.mapping.joints:
                rig = replace(rig, mapping=mapping_data(solved(clip, chunks).mapping))
        except InputError as error:  # the dump is still good, with another mapping
            warn(f"the dump's mapping does not solve: {error}")
        _make_folder(self._path)
        write_dump(rig, chunks, self._path)
        _say_written(clip, self._path)


def _show_balance(
    clip: SceneClip,
    chunks: list[BoneFrames],
    solution: Solution,
    check: BalanceCheck,
    curve: Trajectory,
) -> None:
    assessed = check.assess(solution.motion, curve)
    mapping = solution.mapping
    if assessed is None or mapping.root is None:
        return
    # A root that stands still is left out of the motion, but says where to draw.
    unscaled = replace(mapping, root=replace(mapping.root, travel_scale=1.0))
    with session.quietly():
        robot = robot_of(clip.scene.pose2robo_ros)
        root = solve_clip(clip.rig, chunks, robot, mapping=unscaled, root=True).motion.root
    if root is not None:
        balance.show(clip.scene, assessed, solution.motion, root, clip.rig.meters_per_unit)


class POSE2ROBO_ROS_OT_check(_ClipJob, bpy.types.Operator):
    bl_idname = "pose2robo_ros.check"
    bl_label = "Check Limits"
    bl_description = "Put a timeline marker wherever the clip breaks one of the robot's limits"
    bl_options = {"UNDO"}  # noqa: RUF012

    def prepare(self, settings: Any) -> None:
        self._preparation = preparation_of(settings)

    def finish(self, clip: SceneClip, chunks: list[BoneFrames]) -> None:
        balance.clear(clip.scene)
        solution = solved(clip, chunks)
        report = self._preparation.check(solution.motion)
        markers.show(clip.scene, report)
        if check := self._preparation.find_check(BalanceCheck):
            _show_balance(clip, chunks, solution, check, report.trajectory)


CLASSES = (POSE2ROBO_ROS_OT_export_csv, POSE2ROBO_ROS_OT_export_dump, POSE2ROBO_ROS_OT_check)

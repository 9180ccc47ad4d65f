"""A joint CSV as a new action on the panel's armature."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ..arrays import Array
from ..errors import InputError, listing, warn
from ..geometry.rotations import continuous_quats, matrix_to_quat_xyzw, matrix_to_rotvec
from ..geometry.transforms import interpolate_poses
from ..geometry.turns import wrapped
from ..motion import Motion
from ..read.joint_csv import read_joint_csv
from ..rig import Rig
from ..robot.model import Robot
from ..solve.bones import ARMATURE
from ..solve.solver import Solver
from . import actions, session
from .bone_motion import Drive, Poser, drives_of, root_pose
from .clip import open_clip
from .sampling import rig_of, sample
from .settings import settings_of
from .stored import armature_of, checked, mapping_of, robot_of

LAST_FRAME = 1_048_574  # Blender's
_NOTICEABLE = 2e-3  # rad or m


def import_csv(scene: Any, path: str, degrees: bool) -> None:
    settings, armature = settings_of(scene), armature_of(scene)
    rig, robot = rig_of(armature, scene), robot_of(settings)
    solver = Solver(rig, robot, mapping=checked(mapping_of(settings, armature)))
    motion = _on_frames(read_joint_csv(path, robot, fps=rig.fps, degrees=degrees), scene, rig.fps)
    _compare_columns(motion, solver, robot)
    drives = drives_of(rig, solver, motion)
    basis = np.array([bone.matrix_basis for bone in armature.pose.bones])
    poser, tracker = Poser(rig, drives, basis, len(motion)), solver.root
    keyed, travel = list(drives), None
    if motion.root is not None and tracker is None:
        warn(f"{path}: its root columns are left out; choose a Root Bone to have them")
    elif motion.root is not None and tracker is not None:
        travel = root_pose(tracker, motion.root, np.array(armature.matrix_world))
        if tracker.bone != ARMATURE:
            poser.known[tracker.bone], travel = travel, None
            keyed.append(tracker.bone)
    keyed += _carry_ik_handles(armature, rig, poser, keyed)
    bases = {bone: _basis(armature.pose.bones[bone], bone, rig, poser) for bone in keyed}

    with session.busy():
        action = _new_action(armature, Path(path).stem)
        for bone, matrices in bases.items():
            hint = _turn_hint(drives.get(bone), rig.rest[bone, :, :3])
            _key(armature.pose.bones[bone], matrices, motion.frame_numbers, hint)
        if travel is not None:
            _key(armature, travel, motion.frame_numbers, None)
        settings.action, settings.slot = action if settings.action else None, ""
        scene.frame_end = max(scene.frame_end, int(motion.frame_numbers[-1]))
        scene.frame_set(scene.frame_current)
    _verify(scene, solver, motion)
    line = session.phrase(
        'Imported {count} frames as "{name}"', count=len(motion), name=action.name
    )
    session.state.say("INFO", line)


def _on_frames(motion: Motion, scene: Any, fps: float) -> Motion:
    """A timed CSV gets a key on each of the scene's frames, from its first."""
    span = math.ceil(motion.duration * fps - 1e-6)
    ends = [scene.frame_start + span] if motion.frames is None else motion.frames[[0, -1]]
    if np.abs(ends).max() > LAST_FRAME:
        raise InputError(
            f"{motion.source}: it runs past Blender's frame {LAST_FRAME:,}; shorten it"
        )
    if motion.frames is not None:
        return motion
    steps = np.arange(span + 1.0)
    times = motion.times[0] + steps / fps
    positions = np.empty((len(times), len(motion.joint_names)))
    for column, values in enumerate(motion.positions.T):
        positions[:, column] = np.interp(times, motion.times, np.unwrap(values))
    root = None if motion.root is None else interpolate_poses(motion.times, motion.root, times)
    frames = scene.frame_start + steps
    return replace(motion, times=times, positions=positions, root=root, frames=frames)


def _compare_columns(motion: Motion, solver: Solver, robot: Robot | None) -> None:
    known = {*solver.joint_names, *(joint.name for joint in solver.mapping.joints)}
    strangers = [name for name in motion.joint_names if name not in known]
    if robot is not None and solver.matched:
        robot.check_joint_names(motion.joint_names, motion.source)
    elif len(strangers) == len(motion.joint_names) and motion.root is None:
        raise InputError(
            f"{motion.source}: none of its columns is in the panel's joints, "
            f"{listing(sorted(known))}; is it this robot's?"
        )
    elif strangers:
        warn(
            f"{motion.source}: {listing(strangers)} are not in the panel's joints, and are left out"
        )


def _carry_ik_handles(armature: Any, rig: Rig, poser: Poser, keyed: list[int]) -> list[int]:
    """Put each handle where the limb's tip goes. The keyed joints then already solve its IK."""
    handles: list[int] = []
    for tip, bone in enumerate(armature.pose.bones):
        for ik in bone.constraints:
            if ik.type == "IK" and ik.target == armature and ik.subtarget in rig.bone_names:
                handle = rig.bone_names.index(ik.subtarget)
                if handle not in keyed + handles:
                    poser.known[handle] = poser.motion(tip) @ poser.rest[handle]
                    handles.append(handle)
    return handles


def _basis(posed: Any, index: int, rig: Rig, poser: Poser) -> Array:
    """The values of `matrix_basis` that give the bone its pose."""
    bone, parent, pose = posed.bone, rig.parents[index], poser.pose(index)
    if bone.use_inherit_rotation and bone.use_local_location:
        carried = poser.motion(ARMATURE if parent < 0 else parent) @ poser.rest[index]
        return np.asarray(np.linalg.solve(carried, pose))
    above = poser.pose(ARMATURE if parent < 0 else parent)
    parent_rest = bone.parent.matrix_local if bone.parent else Matrix()
    return np.array(
        [
            bone.convert_local_to_pose(
                Matrix(own),
                bone.matrix_local,
                parent_matrix=Matrix(its_parent),
                parent_matrix_local=parent_rest,
                invert=True,
            )
            for own, its_parent in zip(pose, above, strict=True)
        ]
    )


def _turn_hint(drive: Drive | None, rest_axes: Array) -> Array | None:
    """The Euler angles of a bone that turns about one of its own axes, whole turns included."""
    if drive is None or len(drive.steps) != 1 or drive.steps[0][0]:
        return None
    angles = drive.steps[0][1] @ rest_axes
    return angles if np.sort(np.abs(angles).max(axis=0))[1] < 1e-3 else None


def _new_action(armature: Any, name: str) -> Any:
    before = armature.animation_data and armature.animation_data.action
    action = bpy.data.actions.new(name)
    actions.assign(armature, action)
    if before and not before.library:
        before.use_fake_user = True  # or Blender would drop it at the next save
    return action


def _key(target: Any, matrices: Array, frames: Array, hint: Array | None) -> None:
    """Key a bone's or an object's channels, but for those that are driven, or locked and at 0."""
    owner, (turn_key, turns) = target.id_data, _rotations(target, matrices[:, :3, :3], hint)
    driven = {(curve.data_path, curve.array_index) for curve in owner.animation_data.drivers}
    turn_locks = target.lock_rotation if turn_key == "rotation_euler" else (False,) * 4
    for key, table, locks in (
        ("location", matrices[:, :3, 3], target.lock_location),
        (turn_key, turns, turn_locks),
    ):
        path = target.path_from_id(key)
        for index, values in enumerate(table.T):
            idle = locks[index] and np.abs(values).max() < 1e-4
            if not idle and (path, index) not in driven:
                actions.add_curve(owner, path, index, target.name, frames, values)


def _rotations(target: Any, axes: Array, hint: Array | None) -> tuple[str, Array]:
    rotations = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    if target.rotation_mode == "QUATERNION":
        return "rotation_quaternion", np.roll(
            continuous_quats(matrix_to_quat_xyzw(rotations)), 1, 1
        )
    if target.rotation_mode == "AXIS_ANGLE":
        vectors = matrix_to_rotvec(rotations)
        angles = np.linalg.norm(vectors, axis=1, keepdims=True)
        return "rotation_axis_angle", np.hstack([angles, vectors / np.maximum(angles, 1e-12)])
    eulers, order = [Euler()], target.rotation_mode
    for row, rotation in enumerate(rotations.tolist()):
        near = eulers[-1] if hint is None else Euler(hint[row], order)
        eulers.append(Matrix(rotation).to_euler(order, near))
    return "rotation_euler", np.array([euler[:] for euler in eulers[1:]])


def _verify(scene: Any, solver: Solver, motion: Motion) -> None:
    """Constraints, drivers and IK have the last word, so play the action and compare."""
    rows = np.flatnonzero(motion.frame_numbers % 1 == 0)
    names = [name for name in motion.joint_names if name in solver.joint_names]
    if not (names and len(rows)):
        return
    wanted = motion.select(names).positions
    extremes = rows[np.concatenate([wanted[rows].argmin(axis=0), wanted[rows].argmax(axis=0)])]
    rows = np.union1d(rows[:: len(rows) // 200 + 1], extremes)
    frames = motion.frame_numbers[rows].astype(int).tolist()
    with open_clip(scene) as clip, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shown = solver.step(sample(clip.armature, scene, frames)).positions
    misses = np.abs(wrapped(shown[:, list(map(solver.joint_names.index, names))] - wanted[rows]))
    if misses.max() > _NOTICEABLE:
        row, column = np.unravel_index(misses.argmax(), misses.shape)
        off = [
            name for name, miss in zip(names, misses.max(axis=0), strict=True) if miss > _NOTICEABLE
        ]
        warn(
            f"{motion.source}: the rig does not show {listing(off)} as the file has them "
            f'("{names[column]}" is {misses.max():.3f} off at frame {frames[row]}); a limit, '
            "a constraint or a missing bone holds them back"
        )

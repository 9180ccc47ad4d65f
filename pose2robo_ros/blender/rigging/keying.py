"""Key the channels of a rig's bones and objects, so that they take given poses."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...authoring.solve.bones import ARMATURE
from ...model.arrays import Array
from ...model.geometry.rotations import (
    continuous_quats,
    matrix_to_quat_xyzw,
    matrix_to_rotvec,
    to_wxyz,
)
from ...model.rig import Rig
from ..scene import actions
from .bone_motion import BoneSteps, Poser

_OFF_AXIS = 1e-3  # rad about its other axes, within which a bone rotates about one alone
_AT_ZERO = 1e-4  # a locked channel that stays within this needs no keys
_TINY_ANGLE = 1e-12  # rad, so that no rotation divides by zero


def basis_for(posed: Any, index: int, rig: Rig, poser: Poser) -> Array:
    """Compute the change from rest (frames, 4, 4), in its own frame, that gives a bone its pose."""
    bone = getattr(posed, "bone", None)  # an object has none
    parent = rig.parents[index]
    pose = poser.pose(index)
    if bone is None or (bone.use_inherit_rotation and bone.use_local_location):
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


def whole_turn_eulers(driven: BoneSteps | None, rest_axes: Array) -> Array | None:
    """Compute the Euler angles, with whole turns, of a bone that has one axis of its own."""
    if driven is None or len(driven.steps) != 1:
        return None
    slides, rotation_vectors = driven.steps[0]
    if slides:
        return None
    angles = rotation_vectors @ rest_axes
    second_largest = np.sort(np.abs(angles).max(axis=0))[1]
    return angles if second_largest < _OFF_AXIS else None


def new_action(owner: Any, name: str) -> Any:
    before = owner.animation_data and owner.animation_data.action
    action = bpy.data.actions.new(name)
    actions.assign(owner, action)
    if before and not before.library:
        before.use_fake_user = True  # or Blender would drop it at the next save
    return action


def key_transform(target: Any, matrices: Array, frames: Array, hint: Array | None) -> None:
    """Key a bone's or an object's channels, but for those that are driven, or locked and at 0."""
    owner = target.id_data
    rotation_key, rotations = _rotations(target, matrices[:, :3, :3], hint)
    driven = {(curve.data_path, curve.array_index) for curve in owner.animation_data.drivers}
    rotation_locks = target.lock_rotation if rotation_key == "rotation_euler" else (False,) * 4
    for key, table, locks in (
        ("location", matrices[:, :3, 3], target.lock_location),
        (rotation_key, rotations, rotation_locks),
    ):
        path = target.path_from_id(key)
        for index, values in enumerate(table.T):
            idle = locks[index] and np.abs(values).max() < _AT_ZERO
            if not idle and (path, index) not in driven:
                actions.add_curve(owner, path, index, target.name, frames, values)


def _rotations(target: Any, axes: Array, hint: Array | None) -> tuple[str, Array]:
    rotations = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    if target.rotation_mode == "QUATERNION":
        quats_xyzw = continuous_quats(matrix_to_quat_xyzw(rotations))
        return "rotation_quaternion", to_wxyz(quats_xyzw)
    if target.rotation_mode == "AXIS_ANGLE":
        vectors = matrix_to_rotvec(rotations)
        angles = np.linalg.norm(vectors, axis=1, keepdims=True)
        directions = vectors / np.maximum(angles, _TINY_ANGLE)
        return "rotation_axis_angle", np.hstack([angles, directions])
    order = target.rotation_mode
    eulers = [Euler()]  # each is made near the one before, so that no channel jumps
    for row, rotation in enumerate(rotations.tolist()):
        near = eulers[-1] if hint is None else Euler(hint[row], order)
        eulers.append(Matrix(rotation).to_euler(order, near))
    return "rotation_euler", np.array([euler[:] for euler in eulers[1:]])

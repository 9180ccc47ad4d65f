"""Look up bones, and take the scale out of their matrices."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, suggest
from ...model.geometry.rotations import nearest_rotation
from ...model.rig import BoneFrames, Rig

ARMATURE = -1  # stands for the armature object where a bone's index is expected
# Leibniz's formula for a determinant: the entries in each of its six products, and their signs.
_PERMUTATIONS = np.array([[0, 1, 2, 0, 1, 2], [4, 5, 3, 5, 3, 4], [8, 6, 7, 7, 8, 6]])
_PARITIES = np.array([1.0, 1.0, 1.0, -1.0, -1.0, -1.0])
_FEW_NUMBERS = 2000


def bone_index(rig: Rig, name: str, where: str) -> int:
    """Return the index of the named bone. Raises InputError, which names `where`."""
    if name not in rig.bone_names:
        raise InputError(f'{where}: no bone "{name}"; {suggest(name, rig.bone_names)}')
    return rig.bone_names.index(name)


def bone_ancestors(rig: Rig, bone: int) -> list[int]:
    """Return the bones above this one, nearest first, ending with ARMATURE."""
    above = []
    while bone != ARMATURE:
        bone = rig.parents[bone]
        above.append(bone)
    return above


def with_ancestors(rig: Rig, bones: Collection[int]) -> set[int]:
    """Return these bones and all those above them."""
    return set(bones).union(*(bone_ancestors(rig, bone) for bone in bones))


def scene_metres(rig: Rig, sample: BoneFrames | None) -> float:
    """Return metres in one armature unit, by the scene's unit and the object's scale."""
    if sample is None:
        return rig.meters_per_unit
    volume = abs(float(np.linalg.det(sample.world[0, :, :3])))
    return rig.meters_per_unit * float(np.cbrt(volume or 1.0))


def handedness(rig: Rig) -> Array:
    """Return (bones + 1,): -1 for an object that is mirrored at rest, and else 1."""
    return np.append(np.where(np.linalg.det(rig.rest[..., :3]) < 0, -1.0, 1.0), 1.0)


def rest_frames(rig: Rig) -> Array:
    """Return the rest matrices (bones + 1, 3, 4) without scale. The last is the armature's."""
    frames = np.concatenate([rig.rest, np.eye(3, 4)[None]])
    frames[..., :3] = nearest_rotation(frames[..., :3] * handedness(rig)[:, None, None])
    return np.asarray(frames)


def displacements(rig: Rig, sample: BoneFrames) -> tuple[Array, Array]:
    """Return each bone's rotation from rest (frames, bones + 1, 3, 3), and its head (…, 3)."""
    armature = np.broadcast_to(np.eye(3, 4), (len(sample), 1, 3, 4))
    pose = np.concatenate([sample.pose, armature], axis=1)
    axes = pose[..., :3] / np.maximum(np.linalg.norm(pose[..., :3], axis=-2, keepdims=True), 1e-12)
    axes *= handedness(rig)[:, None, None]
    return axes @ rest_frames(rig)[..., :3].transpose(0, 2, 1), pose[..., 3]


def volumes(axes: Array) -> Array:
    """Return determinants of matrices (3, 3, ...) whose batch is on the last axes."""
    if axes.size < _FEW_NUMBERS:  # a live frame: the same products in fewer calls
        terms = axes.reshape(9, -1).take(_PERMUTATIONS, axis=0)
        return np.asarray(_PARITIES @ (terms[0] * terms[1] * terms[2])).reshape(axes.shape[2:])
    x, y, z = axes
    return np.asarray(
        x[0] * (y[1] * z[2] - y[2] * z[1])
        + x[1] * (y[2] * z[0] - y[0] * z[2])
        + x[2] * (y[0] * z[1] - y[1] * z[0])
    )

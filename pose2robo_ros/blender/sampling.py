"""An armature object of the current scene as a `Rig`, and its evaluated poses as `BoneFrames`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError
from ..read.wire import MOST_BONES
from ..rig import BoneFrames, Rig

CHUNK_FRAMES = 1024


def meters_per_unit(scene: Any) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else as_typed(units.scale_length)


def as_typed(value: float) -> float:
    """Blender keeps 0.1 as 0.10000000149; this gives back 0.1."""
    return float(str(np.float32(value)))


def rig_of(armature: Any, scene: Any, mapping: dict[str, Any] | None = None) -> Rig:
    if armature.mode == "EDIT":
        raise InputError(f'armature "{armature.name}" is in Edit Mode; leave it first')
    bones = [posed.bone for posed in armature.pose.bones]
    if not 0 < len(bones) <= MOST_BONES:
        raise InputError(
            f'armature "{armature.name}" has {len(bones)} bones; use 1 to {MOST_BONES}'
        )
    index = {bone.name: at for at, bone in enumerate(bones)}
    rest = np.empty((len(bones), 16), np.float32)
    armature.data.bones.foreach_get("matrix_local", rest.ravel())
    action = armature.animation_data and armature.animation_data.action
    return Rig(
        tuple(index),
        tuple(index[bone.parent.name] if bone.parent else -1 for bone in bones),
        frozen(_top_rows(rest)[[armature.data.bones.find(name) for name in index]]),
        scene.render.fps / as_typed(scene.render.fps_base),
        meters_per_unit(scene),
        armature.name,
        action.name if action else "",
        mapping,
        f'armature "{armature.name}"',
    )


def fingerprint(armature: Any, scene: Any) -> tuple[object, ...]:
    """Changes when `rig_of` would, and costs far less."""
    rest = np.empty(len(armature.data.bones) * 16, np.float32)
    armature.data.bones.foreach_get("matrix_local", rest)
    timing = scene.render.fps, scene.render.fps_base, meters_per_unit(scene)
    return (
        armature.name,
        armature.mode == "EDIT",
        armature.pose.bones.keys(),
        rest.tobytes(),
        timing,
    )


def current_pose(armature: Any, scene: Any) -> BoneFrames:
    """The pose as it was last evaluated, as a batch of one."""
    matrices = np.empty((1, len(armature.pose.bones), 16), np.float32)
    armature.pose.bones.foreach_get("matrix", matrices.ravel())
    world = np.array(armature.matrix_world)[None, :3]
    return BoneFrames(np.array([scene.frame_current_final]), world, _top_rows(matrices))


def sample(armature: Any, scene: Any, frames: Sequence[int]) -> BoneFrames:
    """Evaluate these frames. The scene stays on the last one."""
    pose = np.empty((len(frames), len(armature.pose.bones) * 16), np.float32)
    # Blender's attributes are slow to look up. The matrix is a view, which `copy` reads afresh.
    go_to, read_bones = scene.frame_set, armature.pose.bones.foreach_get
    read_world, worlds = armature.matrix_world.copy, []
    for frame, row in zip(frames, pose, strict=True):
        go_to(frame)
        read_bones("matrix", row)
        worlds.append(read_world())
    still = worlds.count(worlds[0]) == len(worlds)
    world = np.array([worlds[0]]).repeat(len(worlds), 0) if still else np.array(worlds)
    sampled = BoneFrames(
        np.array(frames, float), world[:, :3], _top_rows(pose.reshape(len(frames), -1, 16))
    )
    _require_finite(armature, sampled)
    return sampled


def sample_chunks(armature: Any, scene: Any, frames: Sequence[int]) -> Iterator[BoneFrames]:
    for start in range(0, len(frames), CHUNK_FRAMES):
        yield sample(armature, scene, frames[start : start + CHUNK_FRAMES])


def _top_rows(columns: Array) -> Array:
    """From Blender's (..., 16), column after column, to (..., 3, 4)."""
    matrices = columns.reshape(*columns.shape[:-1], 4, 4).swapaxes(-1, -2)
    return np.ascontiguousarray(matrices[..., :3, :], float)


def _require_finite(armature: Any, frames: BoneFrames) -> None:
    if np.isfinite(frames.pose.sum() + frames.world.sum()):
        return
    matrices = np.concatenate([frames.world[:, None], frames.pose], axis=1)
    row, column = np.argwhere(~np.isfinite(matrices))[0][:2]
    owner = f'bone "{armature.pose.bones[int(column) - 1].name}"' if column else "the object"
    raise InputError(
        f'armature "{armature.name}": {owner} has no finite pose at frame '
        f"{frames.numbers[row]:g}; look for a zero scale or a broken driver"
    )

"""An assembly of the current scene as a `Rig`, and its evaluated poses as `BoneFrames`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

from ...formats.bones.wire import MAX_BONES
from ...model.arrays import Array, frozen
from ...model.errors import InputError
from ...model.rig import BoneFrames, RestClues, Rig
from . import movers
from .assembly import Assembly, matrix_of
from .object_rest import basis_at_rest, delta_rotation, euler_at_rest, joint_channels
from .recording import BoneRecording
from .rig_choice import is_armature
from .turn_hints import Channels, TurnCounter, axis_angle_vectors, quaternion_vectors

# For each kind of rotation: its property, its width, and how it becomes three numbers.
_ROTATIONS: dict[str, tuple[str, int, Callable[[Array], Array]]] = {
    "EULER": ("rotation_euler", 3, np.asarray),
    "QUATERNION": ("rotation_quaternion", 4, quaternion_vectors),
    "AXIS_ANGLE": ("rotation_axis_angle", 4, axis_angle_vectors),
}


def meters_per_unit(scene: Any) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else as_typed(units.scale_length)


def as_typed(value: float) -> float:
    """Undo single precision: Blender keeps 0.1 as 0.10000000149, and this gives back 0.1."""
    return float(str(np.float32(value)))


def fingerprint(assembly: Assembly, scene: Any) -> tuple[object, ...]:
    """Compute a cheap value that changes whenever a `Sampler`'s rig would."""
    marks: list[object] = [
        assembly,
        scene.render.fps,
        scene.render.fps_base,
        meters_per_unit(scene),
    ]
    for part in assembly.parts:
        obj = part.obj
        if is_armature(obj):
            rest = np.empty(len(obj.data.bones) * 16, np.float32)
            obj.data.bones.foreach_get("matrix_local", rest)
            marks += [obj.mode == "EDIT", obj.pose.bones.keys(), rest.tobytes()]
    return tuple(marks)


class Sampler:
    """Reads a rig's poses from the scene.

    It keeps nothing of Blender's between calls, because an undo replaces all of that.
    """

    def __init__(self, assembly: Assembly, scene: Any) -> None:
        self.assembly = assembly
        self._bones = assembly.bones()
        self._places = list(self._bones.values())
        self._index = {place: index for index, place in enumerate(self._bones.values())}
        for part in assembly.parts:
            if part.obj.mode == "EDIT" and is_armature(part.obj):
                raise InputError(f'armature "{part.obj.name}" is in Edit Mode; leave it first')
        if not 0 < len(self._bones) <= MAX_BONES:
            raise InputError(f"{assembly.label} has {len(self._bones)} bones; use 1 to {MAX_BONES}")
        rest, self.unscaling = self._rest_matrices()
        main = assembly.main_object
        action = main.animation_data and main.animation_data.action
        self.rig = Rig(
            tuple(self._bones),
            tuple(self._parent(*place) for place in self._bones.values()),
            frozen(rest[:, :3]),
            scene.render.fps / as_typed(scene.render.fps_base),
            meters_per_unit(scene),
            armature=main.name,
            action=action.name if action else "",
            source=assembly.label,
            properties=tuple(source.described for source in assembly.properties),
            clues={
                name: RestClues(assembly.parts[part].source)
                for name, (part, bone) in self._bones.items()
                if not bone
            },
        )
        self._kinds = [_rotation_kind(self._owner(*place)) for place in self._bones.values()]
        self._turns: TurnCounter | None = None
        self._followed: BoneFrames | None = None

    def owners(self) -> list[Any]:
        """List the pose bone or the object of each of the rig's bones."""
        return [self._owner(*place) for place in self._bones.values()]

    def _owner(self, part: int, bone: str) -> Any:
        obj = self.assembly.parts[part].obj
        return obj.pose.bones[bone] if bone else obj

    def _parent(self, part: int, bone: str) -> int:
        if bone and (above := self._owner(part, bone).parent):
            return self._index[part, above.name]
        if bone and (part, "") in self._index:
            return self._index[part, ""]
        rider = self.assembly.parts[part]
        if rider.carrier < 0:
            return -1
        place = (rider.carrier, rider.carrier_bone)
        return self._index[place] if place in self._index else self._parent(rider.carrier, "")

    def _rest_matrices(self) -> tuple[Array, Array]:
        """Compute the rest pose, and what takes an object's scale out of it: (bones, 4, 4) each."""
        rest = np.empty((len(self._bones), 4, 4))
        unscaling = np.tile(np.eye(4), (len(self._bones), 1, 1))
        for index, (part, bone) in enumerate(self._bones.values()):
            rest[index] = matrix_of(self.assembly.parts[part].rest)
            if bone:
                rest[index] = rest[index] @ np.array(self._owner(part, bone).bone.matrix_local)
            if not (bone and part == self.assembly.main):
                scaled = rest[index, :3, :3].copy()
                rest[index, :3, :3] = _without_scale(scaled)
                unscaling[index, :3, :3] = np.linalg.pinv(scaled) @ rest[index, :3, :3]
        return rest, unscaling

    def current(self, scene: Any) -> BoneFrames:
        """Read the pose as it was last evaluated, as a batch of one."""
        return self._read(scene, [scene.frame_current_final], None, with_channels=False)[0]

    def follow(self, scene: Any) -> BoneFrames:
        """Read the pose as `current` does, with the turn hints since the first call."""
        frames, vectors = self._read(scene, [scene.frame_current_final], None, with_channels=True)
        last = self._followed
        # Blender reports one pose many times, which must not count as standing still.
        if last and last.numbers[0] == frames.numbers[0] and np.array_equal(last.pose, frames.pose):
            return replace(frames, turn_hints=last.turn_hints)
        self._followed = replace(frames, turn_hints=self._counter().hints(vectors, frames.pose))
        return self._followed

    def sample(self, scene: Any, numbers: Sequence[int]) -> BoneFrames:
        """Evaluate any frames. The scene stays on the last one."""
        frames = self._read(scene, numbers, scene.frame_set, with_channels=False)[0]
        self._require_finite(frames)
        return frames

    def play(self, scene: Any, numbers: range, *, more_follow: bool) -> BoneFrames:
        """Evaluate frames that follow those of the call before, with turn hints."""
        # One frame more tells a wrap from a fast rotation in the last step.
        ahead = range(numbers.start, numbers.stop + 1) if more_follow else numbers
        frames, vectors = self._read(scene, ahead, scene.frame_set, with_channels=True)
        frames = frames[: len(numbers)]
        self._require_finite(frames)
        return replace(frames, turn_hints=self._counter().hints(vectors, frames.pose))

    def _read(
        self,
        scene: Any,
        numbers: Sequence[float],
        go_to: Callable[[float], None] | None,
        *,
        with_channels: bool,
    ) -> tuple[BoneFrames, Array]:
        """Read the frames, and the rotation channels as (frames, bones, 3)."""
        recording = BoneRecording(len(numbers))
        objects = [part.obj for part in self.assembly.parts]
        anchor = self.assembly.anchor and bpy.data.objects[self.assembly.anchor]
        worlds = {obj: recording.world_of(obj) for obj in {*objects, anchor} if obj}
        poses = {obj: recording.of_bones(obj, "matrix", 16) for obj in filter(is_armature, objects)}
        values = recording.of_properties(self.assembly, scene)
        channels = []
        if with_channels:  # live, a channel without keys can be turned by hand
            channels = self._record_channels(recording, only_animated=go_to is not None)
        recording.run(numbers, go_to)

        world_of = {obj: _stacked(matrices) for obj, matrices in worlds.items()}
        pose_of = {obj: _from_columns(table) for obj, table in poses.items()}
        if self.assembly.is_one_armature:
            world = world_of[anchor]
            pose = pose_of[anchor]
        else:
            world = np.tile(matrix_of(self.assembly.anchor_from_rig), (len(numbers), 1, 1))
            if anchor:
                world = world_of[anchor] @ world
            pose = self._joined(np.linalg.pinv(world), world_of, pose_of)
        vectors = np.zeros((len(numbers), len(self._bones), 3), np.float32)
        for bones, columns, table, to_vectors in channels:
            vectors[:, bones] = to_vectors(table[:, columns])
        top_rows = np.ascontiguousarray(pose[..., :3, :], float)
        return BoneFrames(np.array(numbers, float), world[:, :3], top_rows, values), vectors

    def _joined(
        self, rig_from_world: Array, world_of: dict[Any, Array], pose_of: dict[Any, Array]
    ) -> Array:
        """Put the poses of all parts into the rig's space, as (frames, bones, 4, 4)."""
        columns = []
        for part in self.assembly.parts:
            placed = (rig_from_world @ world_of[part.obj])[:, None]
            if part.is_bone:
                columns.append(placed)
            if part.obj in pose_of:
                columns.append(placed @ pose_of[part.obj])
        return np.asarray(np.concatenate(columns, axis=1) @ self.unscaling)

    def _record_channels(self, recording: BoneRecording, *, only_animated: bool) -> list[Any]:
        """Record the rotation channels. Returns (bones, columns, table, conversion) tuples."""
        members: dict[tuple[int, bool, str], list[int]] = {}
        for index, (part, bone) in enumerate(self._bones.values()):
            members.setdefault((part, bool(bone), self._kinds[index]), []).append(index)
        channels = []
        for (part, of_bones, kind), bones in members.items():
            obj = self.assembly.parts[part].obj
            key, width, to_vectors = _ROTATIONS[kind]
            if only_animated and not _is_animated(obj, key):
                continue
            if of_bones:
                table = recording.of_bones(obj, key, width)
                columns = np.array(bones) - self._index[part, obj.pose.bones[0].name]
            else:
                table = recording.of_object(obj, key, width)
                columns = np.array([0])
            channels.append((bones, columns, table, to_vectors))
        return channels

    def _counter(self) -> TurnCounter:
        if self._turns is None:
            places = list(self._bones.values())
            kinds = np.array(self._kinds)
            channels = Channels(
                np.array([self.channel_axes(index) for index in range(len(places))]),
                kinds == "EULER",
                kinds == "QUATERNION",
                [self._copied_by(self._owner(*place)) for place in places],
            )
            self._turns = TurnCounter(self.rig, channels)
        return self._turns

    def channel_axes(self, index: int) -> Array:
        """Return the axes of a bone's rotation channels, as columns in the rig's space."""
        part, bone = self._places[index]
        placed = matrix_of(self.assembly.parts[part].rest)[:3, :3]
        owner = self._owner(part, bone)
        if bone:
            axes = placed @ np.array(owner.bone.matrix_local)[:3, :3]
        else:
            basis = basis_at_rest(owner, owner.name in self.assembly.baked)[:3, :3]
            changing = joint_channels(owner)
            axes = placed @ np.linalg.pinv(basis) @ delta_rotation(owner, changing).to_matrix()
            if self._kinds[index] == "EULER":
                axes = axes @ _euler_axes(owner, euler_at_rest(owner, "rotation_euler", changing))
        handedness = np.sign(np.linalg.det(placed)) if bone else np.sign(np.linalg.det(axes))
        return np.asarray(handedness * axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30))

    def _copied_by(self, owner: Any) -> list[int]:
        objects = [part.obj for part in self.assembly.parts]
        places = [
            (objects.index(each.target), each.subtarget)
            for each in owner.constraints
            if each.type in ("COPY_ROTATION", "COPY_TRANSFORMS") and each.target in objects
        ]
        return [self._index[place] for place in places if place in self._index]

    def _require_finite(self, frames: BoneFrames) -> None:
        if np.isfinite(frames.pose.sum() + frames.world.sum()):
            return
        matrices = np.concatenate([frames.world[:, None], frames.pose], axis=1)
        row, column = np.argwhere(~np.isfinite(matrices))[0][:2]
        owner = f'bone "{self.rig.bone_names[column - 1]}"' if column else "the object"
        raise InputError(
            f"{self.rig.source}: {owner} has no finite pose at frame "
            f"{frames.numbers[row]:g}; look for a zero scale or a broken driver"
        )


def _is_animated(obj: Any, key: str) -> bool:
    curves = [*movers.playing_curves(obj), *movers.drivers_of(obj)]
    return any(curve.data_path.endswith(key) for curve in curves)


def _rotation_kind(owner: Any) -> str:
    return str(owner.rotation_mode) if owner.rotation_mode in _ROTATIONS else "EULER"


def _euler_axes(obj: Any, at_rest: Array) -> Array:
    """Compute, as columns, the axis of each Euler angle at rest. Later angles rotate it."""
    order = ["XYZ".index(letter) for letter in obj.rotation_mode]
    angles = at_rest.copy()
    axes = np.empty((3, 3))
    for index in order:
        angles[index] = 0.0
        axes[:, index] = Euler(angles, obj.rotation_mode).to_matrix().col[index]
    return axes


def _without_scale(axes: Array) -> Array:
    """Find the nearest rotation, also for a mirrored or flat object."""
    left, _, right = np.linalg.svd(axes)
    rotation = left @ right
    return np.asarray(rotation * np.sign(np.linalg.det(rotation)))


def _stacked(matrices: list[Any]) -> Array:
    if matrices.count(matrices[0]) == len(matrices):  # converting each would be slow
        return np.array([matrices[0]]).repeat(len(matrices), 0)
    return np.array(matrices)


def _from_columns(table: Array) -> Array:
    """Convert Blender's (..., 16), column after column, to (..., 4, 4)."""
    return table.reshape(*table.shape[:-1], 4, 4).swapaxes(-1, -2)

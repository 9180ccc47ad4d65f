"""The floating base: a frame fixed to one bone, in Blender's world."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import matrix_to_quat_xyzw, quat_xyzw_to_matrix, rpy_to_matrix
from ...model.mapping import Root
from ...model.rig import BoneFrames, Rig
from ...model.robot.model import Axis
from .bones import ARMATURE, bone_index, rest_frames, volumes
from .placement import Placement
from .residuals import MAX_ROTATION, MAX_SHIFT
from .skeleton import Skeleton

_ONES = np.ones(3)
_ROUNDING = 1e-5
_MIN_VOLUME = 1e-30  # far below any real scale, and far above where an axis's length underflows


@dataclass(frozen=True, eq=False)
class RootTracker:
    """Gives the robot's root pose from the bone that carries it.

    The root's `rotation` (3, 3) and homogeneous `origin` (4,) are in the bone's own frame.

    Attributes:
        metres: Of the root's travel, for each unit of Blender's world.
    """

    rig: Rig
    bone: int
    rotation: Array
    origin: Array
    metres: float

    @staticmethod
    def of_bone(rig: Rig, root: Root) -> RootTracker:
        """Track a bone's own frame, as a mapping's root without a link does."""
        bone = bone_index(rig, root.bone or "", f"{root.place}: root")
        correction = rpy_to_matrix(np.radians(root.euler_correction_deg))
        at_head = np.array([0.0, 0.0, 0.0, 1.0])
        return RootTracker(rig, bone, correction, at_head, rig.meters_per_unit * root.travel_scale)

    @staticmethod
    def of_robot(rig: Rig, bone: int, placement: Placement, travel_scale: float) -> RootTracker:
        """Track the robot's root link, which a bone carries from where it is placed at rest."""
        rest = np.eye(3, 4) if bone == ARMATURE else rig.rest[bone]
        origin = np.append(np.linalg.solve(rest[:, :3], placement.offset - rest[:, 3]), 1.0)
        rotation = rest_frames(rig)[bone, :, :3].T @ placement.rotation
        return RootTracker(rig, bone, rotation, origin, rig.meters_per_unit * travel_scale)

    def poses(self, frames: BoneFrames) -> Array:
        """Return the root poses (frames, 7). The quaternions' signs are not yet continuous."""
        world = frames.world
        if self.bone != ARMATURE:
            world = world[..., :3] @ frames.pose[:, self.bone]
            world[..., 3] += frames.world[..., 3]
        if len(world) == 1 and (pose := self._one_pose(world[0])) is not None:
            return pose
        axes = world[..., :3]
        volume = volumes(axes.T)
        if (np.abs(volume) < _MIN_VOLUME).any():
            frame = frames.numbers[np.abs(volume).argmin()]
            raise InputError(
                f"{self.rig.source}: frame {frame:g}: the root has zero scale, so it has no "
                "rotation; remove that scale from the armature or its root bone"
            )
        # As in Blender, a mirrored matrix is a rotation times a negative scale on every axis.
        scales = np.copysign(np.sqrt(_ONES @ (axes * axes)), volume[:, None])
        rotations = (axes / scales[:, None]).reshape(-1, 3) @ self.rotation
        poses = np.empty((len(world), 7))
        poses[:, :3] = (world.reshape(-1, 4) @ self.origin * self.metres).reshape(-1, 3)
        poses[:, 3:] = matrix_to_quat_xyzw(rotations.reshape(-1, 3, 3))
        return poses

    def _one_pose(self, world: Array) -> Array | None:
        """Return a live frame's pose in few NumPy calls, or None if it is mirrored or flat."""
        (a, b, c, _), (d, e, f, _), (g, h, i, _) = world.tolist()
        if a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g) < _MIN_VOLUME:
            return None
        scales = math.hypot(a, d, g), math.hypot(b, e, h), math.hypot(c, f, i)
        quat = matrix_to_quat_xyzw((world[:, :3] / scales).dot(self.rotation))
        pose: Array = np.concatenate([world.dot(self.origin) * self.metres, quat])
        return pose[None]


def root_moves(poses: Array) -> bool:
    """Return whether root poses with continuous signs differ by more than rounding."""
    return bool((np.ptp(poses, axis=0) > _ROUNDING * np.maximum(1.0, np.abs(poses[0]))).any())


def moves_like_joint(poses: Array, skeleton: Skeleton, axis: Axis) -> bool:
    """Return whether root poses (frames, 7) only rotate about, or slide along, a joint's axis."""
    rotations = quat_xyzw_to_matrix(poses[:, 3:])
    direction = skeleton.direction[axis.name]
    on_axis = poses[:, :3] + rotations @ skeleton.position[axis.joint.child]
    shifts = on_axis - on_axis[0]
    if axis.slides:
        shifts = np.cross(shifts, rotations[0] @ direction)
    kept = rotations if axis.slides else rotations @ direction
    is_steady = np.abs(kept - kept[0]).max() < MAX_ROTATION
    return bool(is_steady and np.abs(shifts).max() < skeleton.tolerance)


def describe_lost_travel(poses: Array, start: Array) -> list[str]:
    """Return a message if root poses (frames, 7) leave `start` by more than a residual may."""
    distance = float(np.linalg.norm(poses[:, :3] - start[:3], axis=1).max())
    angle = 2 * math.acos(min(float(np.abs(poses[:, 3:] @ start[3:]).min()), 1.0))
    if distance <= MAX_SHIFT and angle <= MAX_ROTATION:
        return []
    return [
        f"the root moves by {1000 * distance:.0f} mm and turns by {math.degrees(angle):.0f} "
        "degrees, which no joint of this robot will do; if that is meant for the first joint, key "
        "it on that joint's bone, or give the joint this bone in a `mapping=`"
    ]

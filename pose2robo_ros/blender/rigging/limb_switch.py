"""Switch a built rig's limb between its handle (IK) and its joints (FK), without a jump."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...model.errors import InputError, suggest
from .. import session
from ..scene import actions
from ..scene.rig_choice import is_armature
from .ik_handles import STANCE_MARK, SWITCH
from .limbs import FULL_POSE_JOINTS

_MAX_JUMP = 0.01  # rad; IK keeps a knee half of this short of straight
_POSITION_JOINTS = 3


@dataclass(frozen=True)
class RigLimb:
    """The pose bones of one limb.

    Attributes:
        handle: What the animator moves in IK.
        pivot: Rides on the limb's last link, where the handle should be.
        joints: From the body outwards.
        copies: The hidden bone that IK moves for each of them.
        solver: The IK constraint.
    """

    handle: Any
    pivot: Any
    joints: tuple[Any, ...]
    copies: tuple[Any, ...]
    solver: Any

    @property
    def label(self) -> str:
        """The name of the link that the handle leads."""
        return str(self.handle.name).removeprefix("IK.")

    @property
    def is_ik(self) -> bool:
        """Whether the handle leads now."""
        return bool(self.handle[SWITCH] >= 0.5)

    @property
    def is_redundant(self) -> bool:
        """Whether the joints' own values matter in IK too, as they do for an elbow's swivel."""
        needed = FULL_POSE_JOINTS if self.solver.use_rotation else _POSITION_JOINTS
        return len(self.joints) > needed

    def miss(self) -> tuple[float, float]:
        """Measure how far the limb's end is from its handle, in scene units and in rad."""
        distance = (self.pivot.head - self.handle.head).length
        if not self.solver.use_rotation:
            return distance, 0.0
        above = self.pivot.parent
        end = above.matrix @ above.bone.matrix_local.inverted() @ self.pivot.bone.matrix_local
        angle = end.to_quaternion().rotation_difference(self.handle.matrix.to_quaternion()).angle
        return distance, min(angle, 2 * np.pi - angle)

    def angles(self) -> list[float]:
        """Read the joints' positions in the evaluated pose, in rad."""
        return [_local(bone, bone.matrix)[1].y for bone in self.joints]

    def ik_range(self, joint: Any) -> tuple[float, float]:
        """Return the lowest and the highest position that IK can give one of `joints`, in rad."""
        copy = self.copies[self.joints.index(joint)]
        if copy.lock_ik_y or not copy.use_ik_limit_y:
            return -np.inf, np.inf
        stance = copy.bone[STANCE_MARK]
        return stance + copy.ik_min_y, stance + copy.ik_max_y


def limbs_of(armature: Any) -> list[RigLimb]:
    """List the limbs that have a handle from Build Rig. Any other rig, or None, has none."""
    if armature is None or not is_armature(armature):
        return []
    posed = armature.pose.bones
    followers = {
        constraint.subtarget: bone
        for bone in posed
        for constraint in bone.constraints
        if constraint.type == "COPY_TRANSFORMS"
    }
    limbs = []
    for tip in posed:
        for solver in tip.constraints:
            handle = posed.get(solver.subtarget) if solver.type == "IK" else None
            if handle is not None and SWITCH in handle and tip.name.startswith("MCH-tip."):
                *copies, pivot = reversed(tip.parent_recursive[: solver.chain_count - 1])
                joints = tuple(followers.get(copy.name) for copy in copies)
                if all(joints):  # or the animator has rebuilt this limb
                    limbs.append(RigLimb(handle, pivot, joints, tuple(copies), solver))
    return limbs


def switch_limb(armature: Any, handle: str, ik: bool, scene: Any) -> None:
    """Let the handle or the joints take over a limb in its present pose.

    If the armature has an action, the switch is keyed on the current frame, with the handle and
    the joints.

    Raises:
        InputError: If there is no such handle, or IK cannot take this pose. Nothing is changed.
    """
    limbs = {limb.handle.name: limb for limb in limbs_of(armature)}
    if handle not in limbs:
        raise InputError(f'the rig has no IK handle "{handle}"; {suggest(handle, limbs)}')
    limb = limbs[handle]
    if limb.handle[SWITCH] == float(ik):
        return
    bpy.context.view_layer.update()
    if ik:
        _require_in_range(limb, limb.angles())
    take_over = _snapshot(limb, ik)
    frame = scene.frame_current
    action = armature.animation_data.action
    if action:
        has_past = action.curve_frame_range[0] < frame
        _key_last(limb, frame, of_handle=not ik)
        if has_past:
            _key_frame_before(limb, ik, scene)
    take_over()
    limb.handle[SWITCH] = float(ik)
    if action:
        (_key_handle if ik else _key_joints)(limb, frame)
        _key_switch(limb, frame)
    armature.update_tag()
    bpy.context.view_layer.update()


def switch_path(limb: RigLimb) -> str:
    """Return the data path of a limb's switch, from the armature object."""
    return f'{limb.handle.path_from_id()}["{SWITCH}"]'


def _local(bone: Any, matrix: Any) -> tuple[Any, Any]:
    """Find the location and the Euler angles that give a pose bone this armature-space matrix."""
    basis = bone.id_data.convert_space(
        pose_bone=bone, matrix=matrix, from_space="POSE", to_space="LOCAL"
    )
    order = bone.rotation_euler.order
    return basis.translation, basis.to_euler(order, bone.rotation_euler)


def _require_in_range(limb: RigLimb, angles: list[float]) -> None:
    for bone, angle in zip(limb.joints, angles, strict=True):
        lower, upper = limb.ik_range(bone)
        if not lower - _MAX_JUMP <= angle <= upper + _MAX_JUMP:
            lower, upper = np.degrees([lower, upper])
            raise InputError(
                f'"{bone.name}" is at {np.degrees(angle):.0f} degrees, and IK keeps it between '
                f"{lower:.0f} and {upper:.0f}, so it would jump; switch in a pose inside that range"
            )


def _snapshot(limb: RigLimb, ik: bool) -> Callable[[], None]:
    """Return a function that puts the handle, or else the joints, in the limb's present pose."""
    angles = limb.angles()
    location, rotation = _local(limb.handle, limb.pivot.matrix)

    def pose_handle() -> None:
        limb.handle.location = location
        if limb.solver.use_rotation:
            limb.handle.rotation_euler = rotation

    def pose_joints() -> None:
        for bone, angle in zip(limb.joints, angles, strict=True):
            bone.rotation_euler.y = angle

    return pose_handle if ik else pose_joints


def _key_frame_before(limb: RigLimb, ik: bool, scene: Any) -> None:
    """Key the old mode on the frame before a switch, and what takes over, to carry the speed on."""
    armature = limb.handle.id_data
    frame = scene.frame_current - 1
    limb.handle[SWITCH] = float(not ik)
    _key_switch(limb, frame)
    unkeyed = actions.SavedChannels(armature, actions.assigned_curves(armature.animation_data))
    with session.busy():
        scene.frame_set(frame)
        take_over = _snapshot(limb, ik)
        first = armature.animation_data.action.curve_frame_range[0]
        if limb.is_redundant and not ik and first < frame:
            scene.frame_set(frame - 1)
            _key_joints(limb, frame - 1)  # or the new keys would steer the IK before the switch
        take_over()
        (_key_handle if ik else _key_joints)(limb, frame)
        scene.frame_set(frame + 1)
    unkeyed.restore()


def _key_last(limb: RigLimb, frame: int, *, of_handle: bool) -> None:
    """Key what has led until now, and fix that key's slope, so that no later key changes it."""
    (_key_handle if of_handle else _key_joints)(limb, frame)
    bones = [limb.handle] if of_handle else limb.joints
    paths = {bone.path_from_id(key) for bone in bones for key in ("location", "rotation_euler")}
    for curve in actions.assigned_curves(limb.handle.id_data.animation_data):
        for point in curve.keyframe_points if curve.data_path in paths else ():
            if point.co.x == frame:
                point.handle_left_type = point.handle_right_type = "FREE"


def _key_handle(limb: RigLimb, frame: int) -> None:
    for key in ("location", "rotation_euler") if limb.solver.use_rotation else ("location",):
        limb.handle.keyframe_insert(key, frame=frame, group=limb.handle.name)


def _key_joints(limb: RigLimb, frame: int) -> None:
    for bone in limb.joints:
        bone.keyframe_insert("rotation_euler", index=1, frame=frame, group=bone.name)


def _key_switch(limb: RigLimb, frame: int) -> None:
    """Key the switch as a step, so that no frame is half IK and half FK."""
    limb.handle.keyframe_insert(f'["{SWITCH}"]', frame=frame, group=limb.handle.name)
    for curve in actions.assigned_curves(limb.handle.id_data.animation_data):
        if curve.data_path == switch_path(limb):
            for point in curve.keyframe_points:
                point.interpolation = "CONSTANT"

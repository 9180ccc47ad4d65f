"""Build an armature from a robot.

Each bone is named after its joint and lies along the joint's axis, and the rest pose is the URDF's
zero. So a joint's value is its bone's `rotation_euler.y`, or `location.y` in scene units.
A planar joint's bone also slides across Y; a spherical or floating one has the joint's own axes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...model.arrays import Array
from ...model.geometry.rotations import basis_about
from ...model.geometry.transforms import transform
from ...model.mapping import Alignment, ExactJoint, RigMapping, Root
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Axis, Robot
from ..scene.sampling import meters_per_unit
from ..settings import TURNS_MARK
from .ik_handles import add_handle_bones, constrain_limbs, find_limbs, start_pose
from .shapes import attach_shapes, widget

_BONE_PER_REACH = 0.07  # a bone only shows its joint, so its length is a matter of looks
_SHORTEST_BONE_METRES = 0.02


@dataclass(frozen=True)
class BuiltRig:
    """bones: each of `robot.axes` to its bone's name. problems: the meshes that were left out."""

    armature: Any
    bones: dict[str, str]
    mapping: RigMapping
    problems: list[str]


def build_rig(robot: Robot, *, meshes: bool = True, ik: bool = False) -> BuiltRig:
    """Add the armature to the current scene, in a collection of its own, and make it active."""
    scale = 1 / meters_per_unit(bpy.context.scene)
    links = _links_at_zero(robot, scale)
    reach = np.ptp([matrix[:3, 3] for matrix in links.values()], axis=0).max()
    length = max(_BONE_PER_REACH * reach, _SHORTEST_BONE_METRES * scale)
    armature = _new_armature(robot.name)
    limbs = [limb for limb in find_limbs(robot) if ik and limb.length(links) > length]

    bpy.ops.object.mode_set(mode="EDIT")
    bones, carriers = _add_bones(armature.data.edit_bones, robot, links, length)
    handles = [add_handle_bones(armature, limb, carriers, links, length) for limb in limbs]
    bpy.ops.object.mode_set(mode="OBJECT")

    posed = armature.pose.bones
    root = posed[carriers[robot.root]]
    root.custom_shape = widget("base")
    root.lock_scale = (True,) * 3
    mimicked = {axis.column for axis in robot.axes.values() if axis.joint.mimic}
    values = robot.axis_values(start_pose(robot, limbs))
    for axis, value in zip(robot.axes.values(), values, strict=True):
        bone = posed[bones[axis.name]]
        unit = scale if axis.slides else 1.0
        if len(robot.axes_of[axis.joint.name]) > 1:
            _lock_several(bone, axis.joint.kind)
            continue
        _lock(bone, axis)
        getattr(bone, _channel(axis))[1] = (value - axis.offset) * unit
        if axis.joint.mimic:
            leader = robot.axes[robot.joint_names[axis.column]]
            _drive(bone, axis, bones[leader.name], leader, scale)
        else:
            _limit(bone, axis, unit)
            if not (axis.slides or bone.constraints or axis.column in mimicked):
                bone.bone[TURNS_MARK] = axis.name
    constrain_limbs(armature, limbs, handles, bones)
    problems = attach_shapes(armature, robot, carriers, links, scale) if meshes else []
    bpy.context.view_layer.update()
    mapping = RigMapping(
        tuple(ExactJoint(name, bones[name]) for name in robot.axes),
        Root(root.name, link=robot.root),
        alignment=Alignment((0.0, 0.0, 0.0), scale, (0.0, 0.0, 0.0)),
    )
    return BuiltRig(armature, bones, mapping, problems)


def _links_at_zero(robot: Robot, scale: float) -> dict[str, Array]:
    """armature_from_link, in scene units."""
    poses = link_poses(robot, np.zeros(len(robot.joint_names)))
    matrices = transform(poses.rotations[0], poses.positions[0] * scale)
    return dict(zip(robot.link_names, matrices, strict=True))


def _new_armature(name: str) -> Any:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in bpy.context.view_layer.objects.selected[:]:
        other.select_set(False)
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    collection.objects.link(armature)
    armature.show_in_front = True
    armature.select_set(True)
    bpy.context.view_layer.objects.active = armature
    return armature


def _add_bones(
    edit_bones: Any, robot: Robot, links: dict[str, Array], length: float
) -> tuple[dict[str, str], dict[str, str]]:
    """The bone of each axis, and the bone that carries each link. Blender may shorten a name."""
    made = {name: edit_bones.new(name) for name, axes in robot.axes_of.items() if axes}
    carriers = {robot.root: edit_bones.new(robot.root)}
    carriers[robot.root].tail = (0.0, 3 * length, 0.0)
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        bone = carriers[link] = made.get(joint.name, carriers[joint.parent])
        if joint.name in made:
            own_axes = joint.kind in ("spherical", "floating")
            turn = np.eye(3) if own_axes else basis_about(joint.axis)[:, [1, 2, 0]]
            bone.tail = (0.0, length, 0.0)
            bone.matrix = Matrix(links[link] @ transform(turn, np.zeros(3)))
            bone.parent = carriers[joint.parent]
    return (
        {name: made[axis.joint.name].name for name, axis in robot.axes.items()},
        {link: bone.name for link, bone in carriers.items()},
    )


def _channel(axis: Axis) -> str:
    return "location" if axis.slides else "rotation_euler"


def _lock(bone: Any, axis: Axis) -> None:
    free = not axis.joint.mimic
    bone.rotation_mode = "YXZ"  # as the first of the three, Y has no gimbal lock at a right angle
    bone.lock_location = (True, not (free and axis.slides), True)
    bone.lock_rotation = (True, not (free and not axis.slides), True)
    bone.lock_scale = (True, True, True)
    bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z = bone.lock_rotation
    bone.custom_shape = widget("slide" if axis.slides else "turn")
    bone.color.palette = "THEME04" if free else "THEME10"


def _lock_several(bone: Any, kind: str) -> None:
    planar = kind == "planar"
    spherical = kind == "spherical"
    bone.rotation_mode = "YXZ" if planar else "XYZ"
    bone.lock_location = (spherical, spherical or planar, spherical)
    bone.lock_rotation = (planar, False, planar)
    bone.lock_scale = (True, True, True)
    bone.custom_shape = widget("handle")
    bone.color.palette = "THEME04"


def _limit(bone: Any, axis: Axis, unit: float) -> None:
    lower = axis.limits.lower * unit
    upper = axis.limits.upper * unit
    if axis.slides:
        limit = bone.constraints.new("LIMIT_LOCATION")
        limit.use_min_y = math.isfinite(lower)
        limit.use_max_y = math.isfinite(upper)
    elif upper - lower < math.tau:  # a pose has no count of turns, so a wider range cannot bind
        limit = bone.constraints.new("LIMIT_ROTATION")
        limit.use_limit_y = True
    else:
        return
    limit.min_y = lower
    limit.max_y = upper
    limit.name = "Joint limit"
    limit.owner_space = "LOCAL"
    limit.use_transform_limit = True


def _drive(bone: Any, axis: Axis, leader_bone: str, leader: Axis, scale: float) -> None:
    """A plain product, which Blender evaluates even where scripts are disabled."""
    unit, leader_unit = (scale if each.slides else 1.0 for each in (axis, leader))
    driver = bone.driver_add(_channel(axis), 1).driver
    variable = driver.variables.new()
    variable.name = "leader"
    variable.type = "TRANSFORMS"
    target = variable.targets[0]
    target.id = bone.id_data
    target.bone_target = leader_bone
    target.transform_type = "LOC_Y" if leader.slides else "ROT_Y"
    target.transform_space = "LOCAL_SPACE"
    driver.expression = f"leader * {axis.multiplier * unit / leader_unit}"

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
from ...model.geometry.transforms import invert, transform
from ...model.mapping import Alignment, ExactJoint, RigMapping, Root
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Axis, Robot
from ...model.robot.rig_tree import rig_tree
from ..scene.sampling import meters_per_unit
from ..settings import TURNS_MARK
from .drivers import channel_of, follow_joint
from .gears import with_pinions_following
from .ik_handles import LimbHandle, hide_mechanism
from .limbs import Role, find_limbs
from .loops import LoopRig
from .shapes import attach_shapes, widget
from .stance import plan_stance

_BONE_PER_REACH = 0.07  # a bone only shows its joint, so its length is a matter of looks
_SHORTEST_BONE_METRES = 0.02


@dataclass(frozen=True)
class BuiltRig:
    """A new armature and its mapping.

    Attributes:
        bones: Each of `robot.axes` to its bone's name.
        problems: The meshes that were left out.
    """

    armature: Any
    bones: dict[str, str]
    mapping: RigMapping
    problems: list[str]


def build_rig(
    robot: Robot, *, meshes: bool = True, ik: bool = False, knees: str = "AUTO"
) -> BuiltRig:
    """Add a robot's armature to the current scene, in a collection of its own, and make it active.

    Args:
        robot: The robot. Its linkages always get handles.
        meshes: Attach its shapes.
        ik: Give its limbs handles too, and stand a legged robot on the floor.
        knees: As for `plan_stance`.
    """
    loops = LoopRig(robot)
    described = rig_tree(robot).robot
    tree, pinions = with_pinions_following(described, loops.leaders | loops.followers)
    scale = 1 / meters_per_unit(bpy.context.scene)
    at_rest = _link_matrices(tree, np.zeros(len(tree.joint_names)), scale)
    reach = np.ptp([matrix[:3, 3] for matrix in at_rest.values()], axis=0).max()
    length = max(_BONE_PER_REACH * reach, _SHORTEST_BONE_METRES * scale)
    followers = loops.followers | pinions
    limbs = find_limbs(robot, tree, loops.leaders, followers, length / scale) if ik else []
    at_neutral = described.axis_values(rig_tree(robot).poses(robot.neutral()[None])[0])
    neutral = at_neutral[[list(described.axes).index(name) for name in tree.joint_names]]
    stance, setups = plan_stance(tree, limbs, neutral, knees)
    in_stance = _link_matrices(tree, stance, scale)
    has_legs = any(limb.role is Role.LEG for limb in limbs)
    armature = _new_armature(robot.name)

    bpy.ops.object.mode_set(mode="EDIT")
    bones, carriers = _add_bones(armature.data.edit_bones, tree, at_rest, length)
    loops.add_bones(armature, carriers, at_rest, scale, length)
    handles = []
    for setup in setups:
        rides_body = has_legs and setup.limb.role is not Role.LEG
        place = (carriers, at_rest, in_stance, scale, length)
        handles.append(LimbHandle(armature, setup, *place, rides_body=rides_body))
    bpy.ops.object.mode_set(mode="OBJECT")

    root = armature.pose.bones[carriers[tree.root]]
    root.custom_shape = widget("base")
    root.lock_scale = (True,) * 3
    _pose_joints(armature, tree, bones, stance, scale)
    loops.constrain(armature, carriers, scale)
    if pinions:
        hide_mechanism(armature, [armature.pose.bones[bones[name]] for name in pinions])
    for handle in handles:
        handle.constrain(stance)
    if has_legs:
        feet = [each for each, limb in zip(handles, limbs, strict=True) if limb.role is Role.LEG]
        armature.location.z = -min(foot.floor for foot in feet)
    problems = attach_shapes(armature, tree, carriers, at_rest, scale) if meshes else []
    bpy.context.view_layer.update()
    listed = sorted(tree.axes, key=lambda name: name in robot.axes and robot.axes[name].passive)
    mapping = RigMapping(
        tuple(ExactJoint(name, bones[name]) for name in listed),
        Root(root.name, link=tree.root),
        alignment=Alignment((0.0, 0.0, 0.0), scale, (0.0, 0.0, 0.0)),
    )
    return BuiltRig(armature, bones, mapping, problems)


def _link_matrices(robot: Robot, pose: Array, scale: float) -> dict[str, Array]:
    """Compute armature_from_link of each link, in scene units."""
    poses = link_poses(robot, pose)
    matrices = transform(poses.rotations[0], poses.positions[0] * scale)
    return dict(zip(robot.link_names, matrices, strict=True))


def _pose_joints(
    armature: Any, robot: Robot, bones: dict[str, str], pose: Array, scale: float
) -> None:
    """Lock each joint's bone to its axes and limits, and put it in the pose."""
    mimicked = {axis.column for axis in robot.axes.values() if axis.joint.mimic}
    links = _link_matrices(robot, pose, scale)
    for axis, value in zip(robot.axes.values(), robot.axis_values(pose), strict=True):
        joint = axis.joint
        bone = armature.pose.bones[bones[axis.name]]
        unit = scale if axis.slides else 1.0
        if len(robot.axes_of[joint.name]) > 1:
            _lock_several(bone, joint.kind)
            if joint.kind != "planar":  # whose bone has other axes, and whose neutral is 0
                origin = joint.parent_from_joint
                at_zero = links[joint.parent] @ transform(origin[:3, :3], origin[:3, 3] * scale)
                bone.matrix_basis = Matrix(invert(at_zero) @ links[joint.child])
            continue
        _lock(bone, axis)
        getattr(bone, channel_of(axis))[1] = (value - axis.offset) * unit
        if joint.mimic:
            leader = robot.axes[robot.joint_names[axis.column]]
            _drive(bone, axis, bones[leader.name], leader, scale)
        else:
            _limit(bone, axis, unit)
            if not (axis.slides or bone.constraints or axis.column in mimicked):
                bone.bone[TURNS_MARK] = axis.name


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
    """Add the joints' bones. Returns the name of each axis's bone, and of each link's carrier."""
    made = {name: edit_bones.new(name) for name, axes in robot.axes_of.items() if axes}
    carriers = {robot.root: edit_bones.new(robot.root)}
    carriers[robot.root].tail = (0.0, 3 * length, 0.0)
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        bone = carriers[link] = made.get(joint.name, carriers[joint.parent])
        if joint.name in made:
            own_axes = joint.kind in ("spherical", "floating")
            rotation = np.eye(3) if own_axes else basis_about(joint.axis)[:, [1, 2, 0]]
            bone.tail = (0.0, length, 0.0)
            bone.matrix = Matrix(links[link] @ transform(rotation, np.zeros(3)))
            bone.parent = carriers[joint.parent]
    return (
        {name: made[axis.joint.name].name for name, axis in robot.axes.items()},
        {link: bone.name for link, bone in carriers.items()},
    )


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
    """Make a mimic joint's bone follow its leader's."""
    unit, leader_unit = (scale if each.slides else 1.0 for each in (axis, leader))
    curve = bone.driver_add(channel_of(axis), 1)
    follow_joint(curve, leader_bone, leader)
    curve.driver.expression = f"leader * {axis.multiplier * unit / leader_unit}"

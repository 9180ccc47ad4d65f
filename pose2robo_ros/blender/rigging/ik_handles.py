"""IK handles for a built rig: one at the end of each arm and leg."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...model.arrays import Array
from ...model.robot.model import Axis, Robot
from .shapes import widget

_GRIPS = re.compile("grip|finger|jaw|claw", re.IGNORECASE)
_MAX_START_BEND = 0.3  # rad
_MIN_LIMB_JOINTS = 3
_MIN_CARRYING_LIMB_JOINTS = 5  # fewer, with limbs on them, are a waist
_JOINTS_FOR_ROTATION = 6  # with fewer, a limb cannot reach a position and a rotation


@dataclass(frozen=True)
class IkLimb:
    """axes: from the body outwards. ends: the last link, and those fixed to it."""

    axes: tuple[Axis, ...]
    ends: tuple[str, ...]

    def tip(self, links: dict[str, Array]) -> str:
        """Of the ends, the one farthest from the last joint."""
        start = links[self.ends[0]][:3, 3]
        return max(self.ends, key=lambda link: float(np.linalg.norm(links[link][:3, 3] - start)))

    def length(self, links: dict[str, Array]) -> float:
        """Next to nothing for a neck or a ball joint, which a handle could not lead."""
        along = [*(axis.joint.child for axis in self.axes), self.tip(links)]
        steps = np.diff([links[link][:3, 3] for link in along], axis=0)
        return float(np.linalg.norm(steps, axis=1).sum())


def find_limbs(robot: Robot) -> list[IkLimb]:
    """Unbranched runs of three or more hinges. A short one that carries limbs is a waist."""
    return _limbs_below(robot, robot.root, [])


def _limbs_below(robot: Robot, link: str, run: list[Axis]) -> list[IkLimb]:
    """Lengthen the `run` of hinges to where the tree ends or branches, and go on in each branch."""
    while True:
        ends = robot.merged_links(link)
        moving = [
            joint for end in ends for joint in robot.joints_below[end] if joint.kind != "fixed"
        ]
        hinges = [
            joint
            for joint in moving
            if joint.kind in ("revolute", "continuous")
            and not joint.mimic
            and not _GRIPS.search(joint.name)
        ]
        if len(moving) != 1 or not hinges:
            break
        link = hinges[0].child
        run = [*run, robot.axes[hinges[0].name]]
    below = [
        limb
        for joint in moving
        for limb in _limbs_below(
            robot, joint.child, [robot.axes[joint.name]] if joint in hinges else []
        )
    ]
    least_joints = _MIN_CARRYING_LIMB_JOINTS if below else _MIN_LIMB_JOINTS
    if len(run) < least_joints:
        return below
    return [IkLimb(tuple(run), tuple(ends)), *below]


def start_pose(robot: Robot, limbs: list[IkLimb]) -> Array:
    """Neutral, but with a limb's joints off their stops, so that a knee knows its way to bend."""
    pose = robot.neutral()
    for axis in (axis for limb in limbs for axis in limb.axes):
        lower = axis.limits.lower
        upper = axis.limits.upper
        margin = min(_MAX_START_BEND, (upper - lower) / 4)
        pose[axis.column] = np.clip(0.0, lower + margin, upper - margin)
    return pose


def add_handle_bones(
    armature: Any, limb: IkLimb, carriers: dict[str, str], links: dict[str, Array], length: float
) -> tuple[str, str]:
    """In Edit Mode, add a hidden bone whose tail is the limb's tip, and a handle there."""
    end = limb.tip(links)
    point = links[end][:3, 3]
    step = np.array([0.0, length, 0.0])
    edit_bones = armature.data.edit_bones
    tip = edit_bones.new(f"MCH-tip.{end}")
    handle = edit_bones.new(f"IK.{end}")
    tip.head = point - step
    tip.tail = point
    tip.parent = edit_bones[carriers[end]]
    handle.head = point
    handle.tail = point + step
    tip.use_deform = handle.use_deform = False
    return tip.name, handle.name


def constrain_limbs(
    armature: Any, limbs: list[IkLimb], handles: list[tuple[str, str]], bones: dict[str, str]
) -> None:
    posed = armature.pose.bones
    bpy.context.view_layer.update()
    for limb, (tip_name, handle_name) in zip(limbs, handles, strict=True):
        tip = posed[tip_name]
        handle = posed[handle_name]
        handle.matrix = tip.matrix @ Matrix.Translation((0.0, tip.bone.length, 0.0))
        handle.custom_shape = widget("handle")
        handle.color.palette = "THEME09"
        handle.lock_scale = (True, True, True)
        tip.lock_ik_x = tip.lock_ik_y = tip.lock_ik_z = True
        collections = armature.data.collections
        mechanism = collections.get("IK tips") or collections.new("IK tips")
        mechanism.assign(tip.bone)
        mechanism.is_visible = False
        solver = tip.constraints.new("IK")
        solver.target = armature
        solver.subtarget = handle_name
        solver.chain_count = len(limb.axes) + 1
        solver.use_stretch = False
        solver.use_rotation = len(limb.axes) >= _JOINTS_FOR_ROTATION
        for axis in limb.axes:
            bone = posed[bones[axis.name]]
            limits = axis.limits
            bone.use_ik_limit_y = limits.upper - limits.lower < math.tau
            bone.ik_min_y = limits.lower
            bone.ik_max_y = limits.upper

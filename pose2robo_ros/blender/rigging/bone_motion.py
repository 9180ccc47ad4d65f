"""Compute bone poses from joint positions. This is the solver's inverse."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...authoring.solve.bones import ARMATURE
from ...authoring.solve.root import RootTracker
from ...authoring.solve.solver import Solver
from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import (
    nearest_rotation,
    quat_xyzw_to_matrix,
    rotvec_to_matrix,
    unit,
)
from ...model.geometry.transforms import transform
from ...model.mapping import ProjectedJoint
from ...model.motion import Motion
from ...model.rig import Rig
from ...model.robot.rig_tree import rig_tree


@dataclass
class BoneSteps:
    """A bone's motion against `base`, step by step: (slides, (frames, 3) in the armature at rest).

    A step is a shift if it slides, and a rotation vector if not.
    """

    base: int
    steps: list[tuple[bool, Array]] = field(default_factory=list)


def steps_by_bone(rig: Rig, solver: Solver, motion: Motion) -> dict[int, BoneSteps]:
    """Compute the motion of each bone that a joint moves, by the bone's index."""
    bone_steps: dict[int, BoneSteps] = {}
    if matched := solver.matched:
        robot = matched.robot
        skeleton = matched.skeleton
        placement = matched.placement
        poses = rig_tree(matched.linked_robot).poses(matched.linked_robot.poses(motion))
        values = dict(zip(robot.axes, robot.axis_values(poses).T, strict=True))
        for group in matched.pairing.groups:
            driven = bone_steps[group.bone] = BoneSteps(group.base_bone)
            for axis in group.axes:
                direction = placement.rotation @ skeleton.direction[axis.name]
                moved = values[axis.name] - skeleton.rest[axis.name]
                size = placement.scale if axis.slides else 1.0
                driven.steps.append((axis.slides, size * moved[:, None] * direction))
    for joint in solver.mapping.joints:
        if isinstance(joint, ProjectedJoint) and joint.name in motion.joint_names:
            base, target = map(rig.bone_names.index, (joint.base_bone, joint.target_bone))
            direction = unit(rig.rest[base, :, "XYZ".index(joint.normal_k)])
            angles = np.unwrap(motion.positions[:, motion.joint_names.index(joint.name)])
            moved = (angles - np.radians(joint.initial_angle_deg)) * (-1 if joint.reverse else 1)
            bone_steps.setdefault(target, BoneSteps(base)).steps.append(
                (False, moved[:, None] * direction)
            )
    return bone_steps


def root_pose(tracker: RootTracker, poses: Array, world: Array) -> Array:
    """Compute the root bone's pose in the armature, or else the armature's in the world."""
    rotation = quat_xyzw_to_matrix(poses[:, 3:]) @ tracker.rotation.T
    position = poses[:, :3] / tracker.metres
    if tracker.bone == ARMATURE:
        axes = rotation * np.linalg.norm(world[:3, :3], axis=0)
    else:
        linear = world[:3, :3]
        axes = nearest_rotation(linear * np.sign(np.linalg.det(linear))).T @ rotation
        position = (position - world[:3, 3]) @ np.linalg.inv(linear).T
    return transform(axes, position - axes @ tracker.origin[:3])


class Poser:
    """Computes bones' poses (frames, 4, 4) in the armature. Undriven ones keep their `basis`."""

    def __init__(
        self, rig: Rig, bone_steps: dict[int, BoneSteps], basis: Array, count: int
    ) -> None:
        self._rig = rig
        self._bone_steps = bone_steps
        self._basis = basis
        self.rest = transform(rig.rest[..., :3], rig.rest[..., 3])
        self.known: dict[int, Array] = {ARMATURE: np.tile(np.eye(4), (count, 1, 1))}

    def pose(self, bone: int) -> Array:
        """Compute a bone's pose, downwards from the nearest known bone above it."""
        waiting = [bone]
        while waiting[-1] not in self.known:
            above = self._above(waiting[-1])
            if above in waiting:
                raise InputError(
                    f'{self._rig.source}: bone "{self._rig.bone_names[above]}" is measured against '
                    "a bone that it carries, so it cannot be keyed; swap base and target"
                )
            waiting.append(above)
        for each in reversed(waiting[:-1]):
            driven = self._bone_steps.get(each)
            rest = self.rest[each]
            own = _moved(driven, rest) if driven else rest @ self._basis[each]
            self.known[each] = self.motion(self._above(each)) @ own
        return self.known[bone]

    def motion(self, bone: int) -> Array:
        """Compute the transform that takes a bone from rest to its pose."""
        return self.pose(bone) @ (np.eye(4) if bone == ARMATURE else np.linalg.inv(self.rest[bone]))

    def _above(self, bone: int) -> int:
        if bone in self._bone_steps:
            return self._bone_steps[bone].base
        return ARMATURE if self._rig.parents[bone] < 0 else self._rig.parents[bone]


def _moved(driven: BoneSteps, rest: Array) -> Array:
    """Apply a bone's steps. It rotates about its own head, so that any rig holds together."""
    rotation = np.eye(3)
    head = rest[:3, 3]
    for slides, step in driven.steps:
        if slides:
            head = head + (rotation @ step[..., None])[..., 0]
        else:
            rotation = rotation @ rotvec_to_matrix(step)
    return transform(rotation @ rest[:3, :3], head)

"""Pose2RoboAction's formula: the angle of one bone's axis in a plane of another's.

With the unit axes i and k of the base bone, and j of the target bone:

    theta = atan2(j . (k x i), j . i)
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import unit
from ...model.geometry.turns import TURN, follow_turns
from ...model.mapping import ProjectedJoint
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from .bones import bone_index
from .large_steps import LargeSteps
from .rig_extras import hinted_angles

_NO_ANGLE = 1e-5  # the length of j's shadow on the plane, below which its direction is noise


def below_threshold(angles: Array, threshold_deg: Array | float) -> Array:
    """Wrap angles in rad into [0, 360) degrees, less a full turn above the threshold."""
    turned = angles % TURN
    return np.asarray(turned - TURN * (turned > np.radians(threshold_deg)))


class Projector:
    """Measures joints by Pose2RoboAction's projection formula."""

    def __init__(self, rig: Rig, joints: Sequence[ProjectedJoint], limits: Limits | None) -> None:
        self.joints = tuple(joints)
        self._rig = rig
        self._bones = []
        self._columns = []
        for joint in joints:
            where = f'{joint.place}: joint "{joint.name}"'
            if joint.reference_i == joint.normal_k:
                raise InputError(f"{where}: reference_i and normal_k must be different axes")
            base = bone_index(rig, joint.base_bone, where)
            self._bones.append((base, bone_index(rig, joint.target_bone, where), base))
            axes = (joint.reference_i, joint.active_j, joint.normal_k)
            self._columns.append(["XYZ".index(axis) for axis in axes])
        # Where the numbers of i, j and k stand in a frame's flat pose: (axis, component, joint).
        starts = (12 * np.array(self._bones) + np.array(self._columns)).T
        self._places = starts[:, None] + 4 * np.arange(3)[:, None]
        self._signs = np.array([[-1.0 if joint.reverse else 1.0] for joint in joints])
        self._thresholds = np.array([[joint.threshold_deg] for joint in joints])
        self._initial = np.radians([[joint.initial_angle_deg] for joint in joints])
        self._rest_theta = self._theta(rig.rest[None], None)

        self._lower = np.full(len(joints), -np.inf)
        self._upper = np.full(len(joints), np.inf)
        if limits is not None:
            limits = limits.select([joint.name for joint in joints])
            self._lower, self._upper = limits.lower, limits.upper
        self._large_steps = LargeSteps(self._lower, self._upper)
        self._last: Array | None = None

    def reset(self) -> None:
        """Forget the frames so far."""
        self._last = None
        self._large_steps.reset()

    def angles(self, frames: BoneFrames) -> Array:
        """Return the angles (joints, frames) in rad, wrapped at each joint's threshold."""
        delta = self._signs * (self._theta(frames.pose, frames.numbers) - self._rest_theta)
        return below_threshold(self._initial + delta, self._thresholds)

    def hinted_steps(self, frames: BoneFrames) -> Array:
        """Return (joints, frames): the large keyed steps so far, about each joint's k."""
        rows = []
        for (base, target, _), (_, _, k) in zip(self._bones, self._columns, strict=True):
            normal = unit(self._rig.rest[base, :, k])
            rows.append(hinted_angles(self._rig, frames, target, base, normal))
        return np.asarray(self._signs * rows)

    def positions(self, angles: Array, hints: Array | None) -> Array:
        """Return `angles` without their wraps, continuous with the call before."""
        first = self._last is None
        before = angles[:, 0] if self._last is None else self._last
        positions = follow_turns(angles, self._lower, self._upper, before, first)
        self._large_steps.correct(positions, hints, before, first)
        self._last = positions[:, -1]
        return positions

    def _theta(self, pose: Array, numbers: Array | None) -> Array:
        """Return the formula's theta. `numbers` are the frames', or None for the rest pose."""
        axes = pose.reshape(len(pose), -1).T[self._places]
        axes /= np.maximum(np.sqrt((axes * axes).sum(axis=1, keepdims=True)), 1e-30)
        i, j, k = axes
        along = (j * i).sum(axis=0)
        across = (
            j[0] * (k[1] * i[2] - k[2] * i[1])
            + j[1] * (k[2] * i[0] - k[0] * i[2])
            + j[2] * (k[0] * i[1] - k[1] * i[0])
        )
        lost = along * along + across * across < _NO_ANGLE**2
        if lost.any():
            frame, row = np.argwhere(lost.T)[0]
            joint = self.joints[row]
            when = "at rest"
            if numbers is not None:
                when = f"at frame {numbers[frame]:g} of {self._rig.source}"
            raise InputError(
                f'{joint.place}: joint "{joint.name}" has no angle {when}: active_j lies along '
                "normal_k, or a bone has zero scale; choose an active_j across the joint's axis"
            )
        return np.asarray(np.arctan2(across, along))

"""Understand a skeleton as a person: its parts, its up axis, and how far its rest pose helps."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import nearest_rotation
from ...model.rig import BoneFrames, Rig
from .anatomy import ARM, LEG, SIDES, nearest_axis
from .human_bones import NEEDED_BONES, find_bones, named_bones
from .human_hands import Hand
from .point_axes import axes_from_points
from .tracks import Tracks
from .up_axis import checked_up_axis, unstated_up_axis
from .vectors import UP, angle_between, cross, direction, dot, frame_from, length

_STRAIGHT_BODY = np.cos(np.radians(40))  # between the legs and the trunk of one who stands
_ALONG_AN_AXIS = np.cos(np.radians(12))
_SYMMETRIC = np.radians(12)  # between a segment and the mirror image of its twin
_STRAIGHT_KNEE = np.radians(30)
_ON_ALL_FOURS = np.cos(np.radians(60))
_FULLY_STRAIGHT = np.cos(np.radians(12))
_MIN_LEG_OVER_TRUNK = 1.25  # about 1.6 in a person, and under 1.1 in a dog, a horse or an ape
_MAX_SHEAR = 0.01
_BLENDER_FACING = np.array([0.0, -1.0, 0.0])


class Human:
    """A skeleton that has been understood as a person's, from its rig and a sample of frames.

    `chosen` names the bones of some parts. Raises InputError if the skeleton is not a person's.

    Attributes:
        bones: The index of each part's bone.
        rest: The rest pose, upright and facing +X, if it is a T or an A pose. It is None if the
            rest pose is a heap of bones along one axis, or a frame of the motion.
        hand_axes: Those of `left_hand_along`, `left_hand_normal` and their twins that the bones'
            positions show, each as a direction in the hand's bone.
    """

    def __init__(self, rig: Rig, sample: BoneFrames, chosen: Mapping[str, str]) -> None:
        self._source = rig.source
        self._has_rotations = rig.has_rotations
        self.bones = find_bones(rig, sample, chosen)
        self._hands = [Hand(rig, side, self.bones[f"{side}_wrist"]) for side in SIDES]
        at_rest = BoneFrames(sample.numbers[:1], sample.world[:1], rig.rest[None])
        rest = self._tracks(at_rest, np.eye(3), 1.0)
        self._leg_length = self._tracks(sample, np.eye(3), 1.0).leg_length
        moving = self._tracks(sample, np.eye(3), self._leg_length)
        stands = rig.has_rotations and rest.straightness[0] > _STRAIGHT_BODY
        is_named = (named_bones(rig).keys() | chosen.keys()) >= set(NEEDED_BONES)
        if not stands and _is_on_all_fours(moving) and not (is_named and _has_long_legs(moving)):
            raise InputError(
                f"{rig.source}: is not a human skeleton: it stands on four legs, as an animal "
                "does. Use `pose2robo solve` for a rig that was built for the robot"
            )

        rest_up = nearest_axis(rest.trunk[0]) if stands else None
        if rig.up_is_known:
            up = checked_up_axis(moving, rest_up)
        else:
            up = unstated_up_axis(moving, rig.source)
        facing = _BLENDER_FACING if up @ _BLENDER_FACING == 0 else UP
        self.rest: Tracks | None = None
        if rest_up is not None:
            # A rest pose that lies along no axis is upright by its own legs and trunk.
            own_up = rest_up if rest.body[0] @ rest_up > _ALONG_AN_AXIS else rest.body[0]
            world_from_rest = frame_from(up=own_up, left=rest.across("hip")[0])
            upright = self._tracks(at_rest, world_from_rest.T, rest.leg_length)
            if _is_t_or_a_pose(upright):
                self.rest = upright
            if rest_up @ up > 0:
                facing = nearest_axis(world_from_rest[:, 0])
        self._ours_from_world = frame_from(up=up, left=cross(up, facing)).T

        self.hand_axes: dict[str, Array] = {}
        points = _bone_heads(sample)
        for hand in self._hands:
            self.hand_axes |= hand.axes_in_bone(points, moving, self.rest)

    def tracks(self, frames: BoneFrames) -> Tracks:
        """Return the person's joints. One who faces as in the rest pose faces +X."""
        return self._tracks(frames, self._ours_from_world, self._leg_length)

    def closures(self, frames: BoneFrames) -> Array:
        """Return how far each finger is closed, from 0 to 1: (frames, `SIDES`, `FINGERS`).

        It is NaN for a finger that the skeleton lacks.
        """
        points = _bone_heads(frames)
        return np.stack([hand.closures(points) for hand in self._hands], axis=1)

    def _tracks(self, frames: BoneFrames, rotation: Array, unit: float) -> Tracks:
        world = rotation @ frames.world
        placed = world[:, None, :, :3] @ frames.pose[:, list(self.bones.values())]
        heads = (placed[..., 3] + world[:, None, :, 3]) / unit
        points = dict(zip(self.bones, heads.swapaxes(0, 1), strict=True))
        if not self._has_rotations:
            all_heads = _bone_heads(frames) @ rotation.T
            palms = {hand.side: hand.directions(all_heads) for hand in self._hands}
            return Tracks(points, axes_from_points(Tracks(points, {}), palms))

        sizes = np.linalg.norm(placed[..., :3], axis=-2, keepdims=True)
        if not (np.isfinite(placed).all() and sizes.min() > 0):
            frame = frames.numbers[np.argmin((sizes > 0).all(axis=(1, 2, 3)))]
            raise InputError(f"{self._source}: a bone has a scale of 0 at frame {frame:g}; fix it")
        axes = placed[..., :3] / sizes
        shear = np.abs(dot(axes[..., 0], axes[..., 1])) + np.abs(dot(axes[..., 1], axes[..., 2]))
        if shear.max() > _MAX_SHEAR:
            mirrored = np.sign(np.linalg.det(axes))[..., None, None]
            axes = mirrored * nearest_rotation(mirrored * axes)
        return Tracks(points, dict(zip(self.bones, axes.swapaxes(0, 1), strict=True)))


def _bone_heads(frames: BoneFrames) -> Array:
    """Return the heads of all bones (frames, bones, 3), in the world's axes."""
    return np.asarray(frames.pose[..., 3] @ frames.world[:, :, :3].swapaxes(1, 2))


def _is_t_or_a_pose(rest: Tracks) -> bool:
    """Test an upright pose that faces +X: it must be symmetric, and stand on straight legs."""
    for limb in (LEG, ARM):
        left, right = (np.array(rest.segments(side, limb)) for side in SIDES)
        if angle_between(left * (1.0, -1.0, 1.0), right).max() > _SYMMETRIC:
            return False
    return bool(angle_between(*rest.segments("left", LEG))[0] < _STRAIGHT_KNEE)


def _is_on_all_fours(moving: Tracks) -> bool:
    """Test whether all four limbs are mostly side by side, across the trunk."""
    legs = direction(moving.middle("ankle") - moving.middle("hip"))
    arms = direction(moving.middle("wrist") - moving.middle("shoulder"))
    on_all_fours = (np.abs(moving.straightness) < _ON_ALL_FOURS) & (dot(legs, arms) > 0.5)
    return bool(on_all_fours.mean() > 0.5 and moving.straightness.max() < _FULLY_STRAIGHT)


def _has_long_legs(moving: Tracks) -> bool:
    """Tell a person who crawls, or sits with the arms ahead, from an animal."""
    trunk = np.median(length(moving.middle("shoulder") - moving.middle("hip")))
    return bool(moving.leg_length > _MIN_LEG_OVER_TRUNK * trunk)

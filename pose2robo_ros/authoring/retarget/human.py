"""A person's joints through a clip, in a world with Z up and lengths in leg lengths."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import nearest_rotation
from ...model.rig import BoneFrames, Rig
from .anatomy import SIDES, nearest_axis
from .human_bones import find_bones
from .vectors import UP, cross, direction, dot, frame_from

_STRAIGHT_BODY = np.cos(np.radians(40))  # between the legs and the trunk of one who stands
_ON_ALL_FOURS = np.cos(np.radians(60))
_FULLY_STRAIGHT = np.cos(np.radians(12))
_ON_THE_FLOOR = 0.2  # leg lengths, from zero to the lowest joint
_IN_THE_FLOOR = 0.08  # leg lengths below zero: more than the error of a capture
_UPRIGHT = np.cos(np.radians(35))
# The shares of a body's mass, gathered at its pairs of joints. The shoulders carry the head.
_MASSES = {"hip": 0.34, "shoulder": 0.36, "knee": 0.14, "ankle": 0.07, "elbow": 0.05, "wrist": 0.04}
_BLENDER_FACING = np.array([0.0, -1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Tracks:
    """For each part, its bone's head (frames, 3) and its axes (frames, 3, 3)."""

    points: dict[str, Array]
    axes: dict[str, Array]

    def middle(self, part: str) -> Array:
        return np.asarray((self.points[f"left_{part}"] + self.points[f"right_{part}"]) / 2)

    def across(self, part: str) -> Array:
        """From right to left."""
        return direction(self.points[f"left_{part}"] - self.points[f"right_{part}"])

    @property
    def trunk(self) -> Array:
        return direction(self.middle("shoulder") - self.middle("hip"))

    @property
    def straightness(self) -> Array:
        """The cosine between the legs and the trunk: 1 when standing or lying, 0 when sitting."""
        return dot(self.trunk, direction(self.middle("hip") - self.middle("ankle")))

    @property
    def is_upright(self) -> Array:
        """Whether the shoulders are over the feet: (frames,)."""
        body = direction(self.middle("shoulder") - self.middle("ankle"))
        return np.asarray(body[:, 2] > _UPRIGHT)

    @cached_property
    def stacked(self) -> Array:
        """All points as one array (frames, parts, 3)."""
        return np.stack(list(self.points.values()), axis=1)

    @property
    def centre_of_mass(self) -> Array:
        """An ordinary person's, in this posture: (frames, 3)."""
        return np.asarray(sum(share * self.middle(part) for part, share in _MASSES.items()))

    def turned(self, rotation: Array) -> Tracks:
        """Return the tracks rotated about the origin."""
        return Tracks(
            {part: points @ rotation.T for part, points in self.points.items()},
            {part: rotation @ axes for part, axes in self.axes.items()},
        )

    @property
    def leg_length(self) -> float:
        lengths = [
            np.linalg.norm(self.points[f"{side}_knee"] - self.points[f"{side}_{end}"], axis=1)
            for side in SIDES
            for end in ("hip", "ankle")
        ]
        return float(np.median(np.sum(lengths, axis=0)) / 2)

    @staticmethod
    def join(parts: Sequence[Tracks]) -> Tracks:
        names = parts[0].points
        return Tracks(
            {name: np.concatenate([part.points[name] for part in parts]) for name in names},
            {name: np.concatenate([part.axes[name] for part in parts]) for name in names},
        )


class Human:
    """A skeleton understood from its rig and its first frames. Raises InputError if not human.

    rest: the rest pose, upright and facing +X, if it is a standing one such as a T or an A.
        Otherwise None: some files' rest is a heap of bones along one axis.
    """

    def __init__(self, rig: Rig, sample: BoneFrames, chosen: Mapping[str, str]) -> None:
        self._source = rig.source
        self.bones = find_bones(rig, sample, chosen)
        at_rest = BoneFrames(sample.numbers[:1], sample.world[:1], rig.rest[None])
        rest = self._tracks(at_rest, np.eye(3), 1.0)
        moving = self._tracks(sample, np.eye(3), 1.0)
        stands = rest.straightness[0] > _STRAIGHT_BODY
        if not stands and _is_on_all_fours(moving):
            raise InputError(
                f"{rig.source}: is not a human skeleton: its legs stand across its trunk, as an "
                "animal's do. Use `pose2robo solve` for a rig that was built for the robot"
            )
        rest_up = nearest_axis(rest.trunk[0]) if stands else None
        up = _up_axis(moving, rest_up)
        facing = _BLENDER_FACING if up @ _BLENDER_FACING == 0 else UP
        self.rest: Tracks | None = None
        if rest_up is not None:
            # A rest pose that lies along no axis is upright by its own legs and trunk.
            standing = direction(rest.middle("shoulder") - rest.middle("ankle"))[0]
            own_up = rest_up if standing @ rest_up > np.cos(np.radians(12)) else standing
            world_from_rest = frame_from(up=own_up, left=rest.across("hip")[0])
            self.rest = self._tracks(at_rest, world_from_rest.T, rest.leg_length)
            if rest_up @ up > 0:
                facing = nearest_axis(world_from_rest[:, 0])
        self._ours_from_world = frame_from(up=up, left=cross(up, facing)).T
        self._leg_length = moving.leg_length

    def tracks(self, frames: BoneFrames) -> Tracks:
        """Turned so that a person who faces as in the rest pose faces +X."""
        return self._tracks(frames, self._ours_from_world, self._leg_length)

    def _tracks(self, frames: BoneFrames, rotation: Array, length: float) -> Tracks:
        world = rotation @ frames.world
        placed = world[:, None, :, :3] @ frames.pose[:, list(self.bones.values())]
        points = (placed[..., 3] + world[:, None, :, 3]) / length
        sizes = np.linalg.norm(placed[..., :3], axis=-2, keepdims=True)
        if not (np.isfinite(placed).all() and sizes.min() > 0):
            frame = frames.numbers[np.argmin((sizes > 0).all(axis=(1, 2, 3)))]
            raise InputError(f"{self._source}: a bone has a scale of 0 at frame {frame:g}; fix it")
        axes = placed[..., :3] / sizes
        sheared = np.abs(dot(axes[..., 0], axes[..., 1])) + np.abs(dot(axes[..., 1], axes[..., 2]))
        if sheared.max() > 0.01:
            mirrored = np.sign(np.linalg.det(axes))[..., None, None]
            axes = mirrored * nearest_rotation(mirrored * axes)
        return Tracks(
            {part: points[:, row] for row, part in enumerate(self.bones)},
            {part: axes[:, row] for row, part in enumerate(self.bones)},
        )


def _is_on_all_fours(moving: Tracks) -> bool:
    """Never straight, and mostly with all four limbs side by side across the trunk."""
    legs = direction(moving.middle("ankle") - moving.middle("hip"))
    arms = direction(moving.middle("wrist") - moving.middle("shoulder"))
    on_all_fours = (np.abs(moving.straightness) < _ON_ALL_FOURS) & (dot(legs, arms) > 0.5)
    return bool(on_all_fours.mean() > 0.5 and moving.straightness.max() < _FULLY_STRAIGHT)


def _up_axis(moving: Tracks, rest_up: Array | None) -> Array:
    """The file's Z, unless the person stands along another axis and does not just lie down."""
    body = direction(moving.middle("shoulder") - moving.middle("ankle"))
    if (body @ UP > _UPRIGHT).mean() > 0.1:
        return np.array(UP)
    along = nearest_axis(body.mean(axis=0))
    points = np.stack(list(moving.points.values()), axis=1) / moving.leg_length

    def lowest(axis: Array) -> float:
        return float(np.median((points @ axis).min(axis=1)))

    if rest_up is not None and rest_up @ along > 0:
        return along
    # One who lies is on the file's floor, and not in it. One who stands is on a floor of their own.
    if abs(lowest(along)) < _ON_THE_FLOOR:
        lies = -_IN_THE_FLOOR < lowest(UP) < _ON_THE_FLOOR
    else:
        # One who swims or flies is on neither, so only the rest pose can vouch for Z.
        rests_upright = rest_up is not None and rest_up @ UP > 0
        lies = rests_upright or abs(lowest(UP)) < _ON_THE_FLOOR
    return np.array(UP) if lies else along

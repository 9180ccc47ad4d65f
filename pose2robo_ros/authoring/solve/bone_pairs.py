"""Bones as seen from their base bones, without scale. Frames are on the last axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import nearest_rotation
from ...model.rig import BoneFrames, Rig
from .bones import ARMATURE, handedness, volumes

_ROUNDING = 1e-5
_FLAT = 1e-3  # the volume of three unit axes that no longer give a rotation


class BonePairs:
    """Measures bones against their base bones, for many frames at once."""

    def __init__(self, rig: Rig, pairs: Sequence[tuple[int, int]]) -> None:
        """Each pair is a base bone, or ARMATURE, and a bone."""
        self._rig = rig
        self._count = len(pairs)
        # The pairs' own bones, then the bases that are not among them; ARMATURE sorts last.
        bones = [bone for _, bone in pairs]
        bones += sorted({base for base, _ in pairs} - set(bones), reverse=True)
        self._bones = np.array(bones)
        self._bases = np.array([bones.index(base) for base, _ in pairs])
        self._has_armature = bones[-1] == ARMATURE
        # Where each bone's numbers stand in a frame's flat pose: (column, row, bone).
        self._places = np.arange(12).reshape(3, 4).T[..., None] + 12 * np.maximum(self._bones, 0)
        rest_axes = rig.rest[bones[: len(pairs)], :, :3]
        self._rest_lengths = np.linalg.norm(rest_axes, axis=1).T[..., None]
        self._handedness = handedness(rig)
        self._any_mirrored = bool(self._handedness[bones].min() < 0)

    def relative(self, frames: BoneFrames) -> tuple[Array, Array | None]:
        """Return each bone's axes and head (pairs, 12, frames), and its stretch if any has one."""
        pose = frames.pose.reshape(len(frames), -1).T[self._places]
        if self._has_armature:
            pose[:, :, -1] = np.eye(4, 3)[..., None]
        axes = pose[:3]
        if self._any_mirrored:
            axes *= self._handedness[self._bones, None]
        stretch = None
        least_square_volume = 1 - 2 * _ROUNDING
        squares = np.einsum("crbf,crbf->cbf", axes, axes)
        if not 1 - _ROUNDING < squares.min() <= squares.max() < 1 + _ROUNDING:
            lengths = np.sqrt(squares)
            axes /= np.maximum(lengths, 1e-30)[:, None]
            stretch = np.abs(lengths[:, : self._count] / self._rest_lengths - 1).max(axis=0)
            least_square_volume = 1 - 1e-9  # with exact unit axes, only shear is left in it
        volume = volumes(axes)
        base = pose.take(self._bases, axis=2)
        child = pose[:, :, : self._count]
        child[3] -= base[3]
        local = np.einsum("krgf,crgf->gckf", base[:3], child)
        if volume.min() < least_square_volume:
            self._refuse_mirrors(frames, volume)
            self._unshear(frames, volume < least_square_volume, local)
        return local.reshape(self._count, 12, -1), stretch

    def _refuse_mirrors(self, frames: BoneFrames, volume: Array) -> None:
        if volume.min() < _FLAT:
            frame, bone = np.argwhere(volume.T < _FLAT)[0]
            raise InputError(
                f"{self._rig.source}: frame {frames.numbers[frame]:g}: bone "
                f'"{self._rig.bone_names[self._bones[bone]]}" is mirrored or flat, which no joint '
                "can do; remove its negative or zero scale"
            )

    def _unshear(self, frames: BoneFrames, sheared: Array, local: Array) -> None:
        """Remove the shear that a stretched parent causes.

        Under a stretched parent a bone's axes are not square, but they are in the parent's.
        """
        rows, at = (sheared[: self._count] | sheared[self._bases]).nonzero()
        base_bones = self._bones[self._bases[rows]]
        bones = self._bones[rows]
        child = frames.pose[at, bones, :, :3] * self._handedness[bones, None, None]
        base = frames.pose[at, base_bones, :, :3] * self._handedness[base_bones, None, None]
        base[base_bones == ARMATURE] = np.eye(3)
        inherited = np.linalg.solve(base, child)
        square = np.linalg.det(inherited / np.linalg.norm(inherited, axis=1)[:, None]) > 1 - 1e-8
        apart = nearest_rotation(base).transpose(0, 2, 1) @ nearest_rotation(child)
        relative = np.where(square[:, None, None], nearest_rotation(inherited), apart)
        local[rows, :3, :, at] = relative.transpose(0, 2, 1)

"""Find the joints of parts whose origins are not on them, from how the parts move.

Parts from CAD share the assembly's origin, and a simulator puts each at its centre of mass. But
two parts on a hinge keep one line in common however they move, and that line is the joint's axis.
Each part's head is moved onto it, and the rig can then be matched like any other.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...model.rig import BoneFrames, Rig
from .bones import ARMATURE, displacements
from .match.movement import MIN_ROTATION

_MAX_PARTS = 64  # every pair of them is tried
_SAMPLE_FRAMES = 48
_EXACT = 1e-4  # rad, or a part of the rig's extent
_OFF_AXIS = 0.05  # of the rig's extent: more than a head placed by eye is off


@dataclass(frozen=True, eq=False)
class Pivots:
    """A rig whose heads were moved onto its joints.

    `rig` has its heads on the joints. `offsets` (bones, 3) lead there, in each bone's axes.
    """

    rig: Rig
    offsets: Array

    def moved(self, frames: BoneFrames) -> BoneFrames:
        """Return the original rig's frames as frames of `rig`."""
        return replace(frames, pose=_with_heads_moved(frames.pose, self.offsets))


@dataclass(frozen=True, eq=False)
class _Joint:
    """How a part moves on another: about the line through `point`, or with no point, not at all."""

    point: Array | None = None
    direction: Array | None = None

    def nearest(self, to: Array) -> Array:
        """Return the point of the axis that is nearest to `to`."""
        if self.point is None or self.direction is None:
            return to
        return np.asarray(self.point + self.direction * ((to - self.point) @ self.direction))


def find_pivots(rig: Rig, sample: BoneFrames | None) -> Pivots | None:
    """Return the rig with its heads moved, if most parts rotate about axes off their heads."""
    if sample is None or len(sample) < 3 or len(rig.bone_names) > _MAX_PARTS:
        return None
    parts = _Parts(rig, sample[:: len(sample) // _SAMPLE_FRAMES + 1])
    if not parts.heads_travel():
        return None
    joined = parts.tree()
    heads = rig.rest[..., 3]
    misses = [
        np.linalg.norm(joint.nearest(heads[bone]) - heads[bone])
        for bone, (_, joint) in joined.items()
        if joint.point is not None
    ]
    off_axis = sum(miss > _OFF_AXIS * parts.extent for miss in misses)
    if not off_axis or 2 * off_axis < len(misses):
        return None

    # Along its axis a head may be anywhere. URDFs mostly have it nearest to the joint above.
    pivots = np.concatenate([heads, np.zeros((1, 3))])
    parents = list(rig.parents)
    for bone, (parent, joint) in joined.items():
        parents[bone] = parent
        if parent != rig.parents[bone] or joint.point is not None:
            pivots[bone] = joint.nearest(pivots[parent])
    offsets = np.linalg.solve(rig.rest[..., :3], (pivots[:-1] - heads)[..., None])[..., 0]
    rest = _with_heads_moved(rig.rest, offsets)
    return Pivots(replace(rig, parents=tuple(parents), rest=rest), offsets)


def _with_heads_moved(matrices: Array, offsets: Array) -> Array:
    moved = np.array(matrices)
    moved[..., 3] += (matrices[..., :3] @ offsets[..., None])[..., 0]
    return moved


class _Parts:
    """Each part's rigid motion away from rest, which takes a point x to `rotation @ x + shift`."""

    def __init__(self, rig: Rig, sample: BoneFrames) -> None:
        self._parents = rig.parents
        self._rotations, heads = displacements(rig, sample)
        self._rest_heads = np.concatenate([rig.rest[..., 3], np.zeros((1, 3))])
        self._shifts = heads - (self._rotations @ self._rest_heads[..., None])[..., 0]
        self._heads = heads
        self.extent = max(float(np.ptp(heads.reshape(-1, 3), axis=0).max()), 1e-9)

    def heads_travel(self) -> bool:
        """Return whether most parts that move on their parents also move their heads there."""
        parents = list(self._parents)
        back = self._rotations[:, parents].swapaxes(-1, -2)
        rotated_by = np.abs(back @ self._rotations[:, :-1] - np.eye(3)).max(axis=(0, 2, 3))
        limbs = (back @ (self._heads[:, :-1] - self._heads[:, parents])[..., None])[..., 0]
        travels = np.ptp(limbs, axis=0).max(axis=1) > 100 * _EXACT * self.extent
        rotates = rotated_by > MIN_ROTATION
        return bool(rotates.any() and 2 * (rotates & travels).sum() >= rotates.sum())

    def tree(self) -> dict[int, tuple[int, _Joint]]:
        """Return each part's carrier and its joint there, from the root outwards.

        A part stays on its parent if one joint explains that, and else may ride on a sibling.
        """
        joined: dict[int, tuple[int, _Joint]] = {}
        carriers = [ARMATURE]
        waiting = list(range(len(self._parents)))
        while waiting:
            for carrier in carriers:  # it grows as it is walked
                for bone in list(waiting):
                    if joint := self._joint_on(carrier, bone):
                        joined[bone] = carrier, joint
                        waiting.remove(bone)
                        carriers.append(bone)
            # A travelling root, or a ball joint, is left as it is.
            carriers = [bone for bone in waiting if self._parents[bone] not in waiting][:1]
            waiting = [bone for bone in waiting if bone not in carriers]
        return joined

    def _joint_on(self, carrier: int, bone: int) -> _Joint | None:
        """Return the hinge, slide or fixed joint that explains a part's motion on another."""
        is_sibling = carrier != ARMATURE and self._parents[carrier] == self._parents[bone]
        if carrier != self._parents[bone] and not is_sibling:
            return None
        back = self._rotations[:, carrier].swapaxes(-1, -2)
        change = (np.eye(3) - back @ self._rotations[:, bone]).reshape(-1, 3)
        shifts = (back @ (self._shifts[:, bone] - self._shifts[:, carrier])[..., None])[..., 0]
        exact = _EXACT * self.extent
        if np.abs(change).max() < MIN_ROTATION:
            direction = np.linalg.eigh(shifts.T @ shifts)[1][:, 2]
            is_straight = np.abs(np.cross(shifts, direction)).max() < exact
            return _Joint() if is_straight else None
        # The points on the axis are those that stay in place: (I - rotation) @ point = shift.
        direction = np.linalg.eigh(change.T @ change)[1][:, 0]
        normal = change.T @ change + np.outer(direction, direction)
        point = np.linalg.solve(normal, change.T @ shifts.ravel())
        is_hinge = np.abs(change @ direction).max() < _EXACT
        if is_hinge and np.abs(change @ point - shifts.ravel()).max() < exact:
            return _Joint(point, direction)
        return None

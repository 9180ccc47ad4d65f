"""How the bones move against each other in a sample of the clip."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....model.arrays import Array
from ....model.rig import BoneFrames, Rig
from ..bones import ARMATURE, bone_ancestors, displacements
from ..groups import Pairing

MIN_ROTATION = 0.01  # rad; a bone that rotates less says nothing about its axis
_MIN_TRAVEL = 0.002  # of the rig's extent
_PIVOT_TRAVEL = 0.02  # of the rig's extent: how far a head on a ball joint may stray
_SEVERAL_JOINTS = 2.0  # the least complexity of a motion that takes more than one
_UNATTACHED = 3.0  # the complexity of a motion that no joint gives
_SIMPLER = 0.01  # of complexity
_ONE_AXIS = 0.02  # the share of a motion that may be off its main axis


@dataclass(frozen=True, eq=False)
class RelativeMotion:
    """One bone as seen from another, in the axes of the armature at rest.

    Attributes:
        rotation: (frames, 3, 3), away from rest.
        shift: (frames, 3), the head's, over the rig's extent.
        angle, travel: The root mean squares of the two.
    """

    rotation: Array
    shift: Array
    angle: float
    travel: float

    @property
    def rotates(self) -> bool:
        return self.angle > MIN_ROTATION

    @property
    def shifts(self) -> bool:
        return self.travel > _MIN_TRAVEL

    @property
    def moves(self) -> bool:
        return self.rotates or self.shifts

    @cached_property
    def hinge_axis(self) -> Array | None:
        """The direction that all the rotations leave in place, if there is one. It has no sign."""
        if not self.rotates:
            return None
        change = (self.rotation - np.eye(3)).reshape(-1, 3)
        squares, directions = np.linalg.eigh(change.T @ change)
        if squares[0] > _ONE_AXIS**2 * squares[2]:
            return None
        return np.asarray(directions[:, 0])

    @cached_property
    def slide_axis(self) -> Array | None:
        """The direction of a pure, straight shift, if that is the motion. It has no sign."""
        if self.rotates or not self.moves:
            return None
        squares, directions = np.linalg.eigh(self.shift.T @ self.shift)
        if squares[1] > _ONE_AXIS**2 * squares[2]:
            return None
        return np.asarray(directions[:, 2])


class Movement:
    """Measures how the bones move against each other in a sample of the clip.

    With no sample, every bone stands still at rest. ARMATURE is allowed wherever a bone is.
    """

    def __init__(self, rig: Rig, sample: BoneFrames | None) -> None:
        self._rest_heads = np.concatenate([rig.rest[..., 3], np.zeros((1, 3))])
        self._extent = max(float(np.ptp(self._rest_heads, axis=0).max()), 1e-9)
        if sample is None:
            self._rotations = np.tile(np.eye(3), (1, len(self._rest_heads), 1, 1))
            self._heads = self._rest_heads[None]
        else:
            self._rotations, self._heads = displacements(rig, sample)
        self._known: dict[tuple[int, int], RelativeMotion] = {}

    @cached_property
    def is_moving(self) -> Array:
        """(bones,): whether each bone ever leaves its rest pose in the armature."""
        rotated = np.abs(self._rotations - np.eye(3)).max(axis=(0, 2, 3)) > MIN_ROTATION
        shifts = np.abs(self._heads - self._rest_heads).max(axis=(0, 2)) / self._extent
        return np.asarray(rotated | (shifts > _MIN_TRAVEL))[:-1]

    def between(self, base: int, bone: int) -> RelativeMotion:
        """Return the motion of `bone` as `base` sees it."""
        if (base, bone) not in self._known:
            self._known[base, bone] = self._measure(base, bone)
        return self._known[base, bone]

    def _measure(self, base: int, bone: int) -> RelativeMotion:
        back = self._rotations[:, base].transpose(0, 2, 1)
        rotation = back @ self._rotations[:, bone]
        offset = (back @ (self._heads[:, bone] - self._heads[:, base])[..., None])[..., 0]
        shift = (offset - self._rest_heads[bone] + self._rest_heads[base]) / self._extent
        # For a small angle a, the entries of (rotation - identity) have the sum of squares 2 a^2.
        change = rotation - np.eye(3)
        angle = float(np.vdot(change, change) / (2 * len(change))) ** 0.5
        travel = float(np.vdot(shift, shift) / len(shift)) ** 0.5
        return RelativeMotion(rotation, shift, angle, travel)


def with_attached_trees(rig: Rig, movement: Movement) -> Rig:
    """Return the rig with each top bone parented to the bone that the clip shows it on.

    A second armature may be attached by a constraint or a driver, which a dump does not record.
    """
    moving = np.flatnonzero(movement.is_moving).tolist()
    if len({rig.parents[bone] for bone in moving}) == 1:
        return _with_chained_siblings(rig, movement, moving)
    carriers = [bone for bone in moving if movement.between(rig.parents[bone], bone).moves]
    for top in [bone for bone in moving if rig.parents[bone] == ARMATURE]:
        options = [
            (_complexity(movement.between(bone, top)), bone)
            for bone in carriers
            if bone != top and top not in bone_ancestors(rig, bone)
        ]
        alone = _complexity(movement.between(ARMATURE, top))
        if options and min(options)[0] < min(alone - _SIMPLER, _UNATTACHED):
            parents = list(rig.parents)
            parents[top] = min(options)[1]
            rig = replace(rig, parents=tuple(parents))
    return rig


def _with_chained_siblings(rig: Rig, movement: Movement, siblings: list[int]) -> Rig:
    """Parent links that are keyed side by side to one another, as their motion shows.

    A hinge looks the same from either of its links. So the tree is grown outwards from the still
    parent, as the spanning tree of least complexity (Prim's algorithm).
    """
    parents = list(rig.parents)
    waiting = {bone: _complexity(movement.between(parents[bone], bone)) for bone in siblings}
    # A bone that one joint joins to the parent stays there, even if another moves just like it.
    loose = {bone for bone, complexity in waiting.items() if complexity >= _SEVERAL_JOINTS}
    while waiting:
        joined = min(waiting, key=waiting.__getitem__)
        del waiting[joined]
        for bone in loose.intersection(waiting):
            complexity = _complexity(movement.between(joined, bone))
            if complexity < waiting[bone] - _SIMPLER:
                waiting[bone] = complexity
                parents[bone] = joined
    return replace(rig, parents=tuple(parents))


def with_detached_bones(rig: Rig, movement: Movement, pairing: Pairing) -> Pairing:
    """Measure each bone that does not follow its base against its own parent instead.

    A head may be a second armature that merely stands on the neck, and is keyed for itself.
    """
    groups = []
    for group in pairing.groups:
        parent = rig.parents[group.bone]
        hangs_from_root = group.base_bone == pairing.root_bone
        if not hangs_from_root and group.base_bone not in bone_ancestors(rig, group.bone):
            against_base = _complexity(movement.between(group.base_bone, group.bone))
            against_parent = _complexity(movement.between(parent, group.bone))
            if against_parent < against_base - _SIMPLER:
                group = replace(group, base_bone=parent)
        groups.append(group)
    return replace(pairing, groups=tuple(groups))


def _complexity(motion: RelativeMotion) -> float:
    """Return about how many joints the motion needs; a little less for a steadier head."""
    if not motion.moves:
        return 0.0
    if motion.slide_axis is not None or motion.hinge_axis is not None:
        return 1.0 + min(motion.travel, 0.9)
    if motion.travel < _PIVOT_TRAVEL:
        return _SEVERAL_JOINTS + motion.travel
    return _UNATTACHED

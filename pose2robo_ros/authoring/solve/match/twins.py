"""Find a still copy of the rig, such as a ghost of the start pose or a metarig."""

from __future__ import annotations

import numpy as np

from ....model.rig import Rig
from ..bones import ARMATURE, bone_ancestors, with_ancestors
from .movement import Movement
from .names import words_of

_MIN_BONES = 3  # fewer may be a still finger beside a moving one
_SAME_PLACE = 1e-3  # of the rig's extent


def still_twins(rig: Rig, movement: Movement) -> frozenset[int]:
    """Return the bones of each still branch that repeats a moving one's places or names.

    A twin fits the robot as well as the animated rig, and has no motion to leave unexplained.
    """
    is_moving = movement.is_moving
    moving = np.flatnonzero(is_moving).tolist()
    if not moving or is_moving.all():
        return frozenset()
    active = with_ancestors(rig, moving)
    branches: dict[int, list[int]] = {}
    for bone in set(range(len(rig.parents))) - active:
        line = [bone, *bone_ancestors(rig, bone)]
        top = [above for above in line if above not in active][-1]
        branches.setdefault(top, []).append(bone)

    heads = rig.rest[..., 3]
    originals = sorted(active - {ARMATURE})
    names = {words_of(rig.bone_names[bone]) for bone in originals}
    reach = _SAME_PLACE * float(np.ptp(heads, axis=0).max())
    twins = []
    for bones in branches.values():
        distances = np.linalg.norm(heads[bones][:, None] - heads[originals], axis=2).min(axis=1)
        same_name = [words_of(rig.bone_names[bone]) in names for bone in bones]
        copies = int(((distances < reach) | same_name).sum())
        if copies >= max(_MIN_BONES, 0.75 * len(bones)):
            twins += bones
    return frozenset(twins)

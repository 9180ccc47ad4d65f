"""The motion that a candidate leaves to no joint."""

from __future__ import annotations

from ..bones import ARMATURE, with_ancestors
from .candidate import Candidate
from .evidence import Evidence


def bones_without_joints(evidence: Evidence, candidate: Candidate) -> list[str]:
    """Moving bones that hang from the robot's links or are named after one that has no bone.

    Controls hang from the root or from each other, and count only if nothing matched moves at all.
    Copies move as a matched bone does.
    """
    rig, movement, pairing = evidence.tree, evidence.movement, candidate.pairing
    matched = pairing.bones()
    trunk = with_ancestors(rig, matched)
    carriers = matched - {ARMATURE, pairing.root_bone}
    is_moving = movement.is_moving
    all_still = not is_moving[list(matched - {ARMATURE})].any()
    links = {pairing.root_link, *(group.link for group in pairing.groups)}
    lost = []
    for bone in evidence.usable_bones:
        parent = rig.parents[bone]
        named = bool(evidence.names.links_of.get(bone, {}).keys() - links)
        on_the_robot = parent in carriers or (named and parent in trunk)
        if is_moving[bone] and bone not in trunk and (on_the_robot or all_still):
            others = (parent, *matched)
            if all(movement.between(other, bone).turns for other in others):
                lost.append(rig.bone_names[bone])
    return lost

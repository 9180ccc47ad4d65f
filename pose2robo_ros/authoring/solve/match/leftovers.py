"""The motion that a candidate leaves to no joint."""

from __future__ import annotations

import math

from ..bones import ARMATURE, with_ancestors
from .candidate import Candidate
from .evidence import EXACT_HEAD, Evidence


def bones_without_joints(evidence: Evidence, candidate: Candidate) -> list[str]:
    """Return the moving bones that hang from a link, or are named after one with no bone.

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
            if all(movement.between(other, bone).rotates for other in others):
                lost.append(rig.bone_names[bone])
    return lost


def with_tips(evidence: Evidence, candidate: Candidate) -> list[dict[str, int]]:
    """Return the matches with the spare bones that are tips, if there are any.

    A tip, such as a sole, is a still bone at exactly a fixed link's distance from its joint.
    """
    pairing, skeleton, rig = candidate.pairing, candidate.skeleton, evidence.tree
    matches = {group.link: group.bone for group in candidate.heads.groups}
    taken = pairing.bones()
    heads = rig.rest[..., 3] * candidate.heads.metres_per_unit
    tips = {}
    for group in pairing.groups:
        if not any(axis.name in candidate.rest.hidden for axis in group.axes):
            continue
        for bone in evidence.usable_bones:
            is_spare = rig.parents[bone] == group.bone and bone not in taken
            if not is_spare or evidence.movement.between(group.bone, bone).moves:
                continue
            found = math.dist(heads[bone], heads[group.bone])
            for link in skeleton.robot.merged_links(group.link)[1:]:
                wanted = math.dist(skeleton.origin[link], skeleton.origin[group.link])
                if link not in matches and abs(found - wanted) < EXACT_HEAD * skeleton.size < found:
                    tips[link] = bone
                    break
    return [matches | tips] if tips else []

"""Rest positions that may be half a turn from the chosen ones, which no head or axis would show."""

from __future__ import annotations

import numpy as np

from ..groups import BoneGroup, Pairing
from ..skeleton import Skeleton
from .candidate import Candidate
from .cost import LIMIT_SLACK, TriedMatch
from .evidence import UPRIGHT, Evidence

_HALF_TURNS = (np.pi, -np.pi)
_SQUARE = 0.999  # the sine of the angle between two axes


def twist_beyond_limits(evidence: Evidence, trial: TriedMatch) -> dict[str, float]:
    """Find the twist joints that would keep their limits if they rested half a turn away.

    A wrist that is twisted by half a turn and bent the other way has every head in the same place.
    Returns that other rest position for each such joint.
    """
    candidate = trial.candidate
    skeleton = candidate.skeleton
    positions = dict(zip(skeleton.rest, trial.poses, strict=True))
    found = {}
    for group in candidate.pairing.groups:
        if not any(trial.outside.get(axis.name) for axis in group.hinges):
            continue
        # Half a turn of a first joint is a rotation of the rig, which `choice` has weighed already.
        if group in candidate.pairing.first_groups() or not _is_twist(candidate, group):
            continue
        name = group.axes[0].name
        limits = evidence.limits.select([name])
        path = np.unwrap(positions[name])  # the sample's frames are solved one by one
        for half_turn in _HALF_TURNS:
            shifted = path + half_turn
            excess = np.maximum(limits.lower - shifted, shifted - limits.upper)
            if excess.max() < LIMIT_SLACK:
                found[name] = skeleton.rest[name] + half_turn
    return found


def _is_twist(candidate: Candidate, group: BoneGroup) -> bool:
    """Return whether the group is one hinge, whose axis the next axes cross squarely."""
    following = _following(candidate, group)
    if len(group.axes) != 1 or group.slides or not following:
        return False
    return all(_is_crossed_by(candidate.skeleton, group, other) for other in following)


def upright_twin(evidence: Evidence, candidate: Candidate) -> dict[str, float]:
    """Return the rest position at which an arm that is placed upside down would stand.

    Where the first two axes meet, an arm that hangs and one that stands with its second joint at
    half a turn have the same heads and axes. The first joint then runs the other way.
    """
    rotation = candidate.placement.rotation
    world_up = evidence.default_rotations()[-1][:, 2]
    if evidence.is_upright(rotation) or world_up @ rotation[:, 2] > -UPRIGHT:
        return {}
    firsts = candidate.pairing.first_groups()
    if len(firsts) != 1 or not _is_twist(candidate, firsts[0]):
        return {}
    seconds = _following(candidate, firsts[0])
    if len(seconds) != 1 or seconds[0].slides:
        return {}
    name = seconds[0].axes[0].name
    rest = candidate.skeleton.rest[name]
    return {name: rest - np.copysign(np.pi, rest)}


def front_to_back(skeleton: Skeleton, pairing: Pairing) -> list[dict[str, int]]:
    """Return the matches with front and back exchanged, if the robot looks the same from both.

    A search at a bent rest pose may find either of the two, so the other must be weighed too.
    """
    links = [group.link for group in pairing.groups if group.axes]
    points = np.array([skeleton.origin[link] for link in links])
    rotated = points.copy()
    rotated[:, :2] = 2 * points[:, :2].mean(axis=0) - points[:, :2]
    depths = np.array([len(skeleton.axes_between(None, link)) for link in links])
    misses = np.linalg.norm(rotated[:, None] - points, axis=2)
    misses[depths[:, None] != depths] = np.inf
    twins = misses.argmin(axis=1)
    if misses.min(axis=1).max() > skeleton.tolerance or len(set(twins)) < len(links):
        return []
    bones = [group.bone for group in pairing.groups if group.axes]
    matches = {links[twin]: bone for twin, bone in zip(twins, bones, strict=True)}
    for group in pairing.groups:  # feet and other tips go with their limbs
        if not group.axes and group.base_link in links:
            twin = links[twins[links.index(group.base_link)]]
            own, theirs = (skeleton.robot.merged_links(each) for each in (group.base_link, twin))
            if group.link in own and len(own) == len(theirs):
                matches[theirs[own.index(group.link)]] = group.bone
    if pairing.root_link:
        matches[pairing.root_link] = pairing.root_bone
    return [matches]


def _following(candidate: Candidate, group: BoneGroup) -> list[BoneGroup]:
    """Return the groups with the next joints below this one's."""
    body = candidate.skeleton.body
    return [
        other
        for other in candidate.pairing.groups
        if other.axes and other.base_link and body[other.base_link] == body[group.link]
    ]


def _is_crossed_by(skeleton: Skeleton, group: BoneGroup, other: BoneGroup) -> bool:
    """Return whether the two groups' axes meet at a right angle."""
    axis, crossing = group.axes[0], other.axes[0]
    offset = skeleton.origin[crossing.joint.child] - skeleton.origin[axis.joint.child]
    normal = np.cross(skeleton.direction[axis.name], skeleton.direction[crossing.name])
    is_square = np.linalg.norm(normal) > _SQUARE
    return bool(is_square and abs(offset @ normal) < skeleton.tolerance)

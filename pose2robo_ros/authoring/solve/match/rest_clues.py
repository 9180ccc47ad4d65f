"""Correct a candidate's rest pose by what the file shows besides heads and motion.

There are three such clues: the URDF's own link frames (`link_frames`), Limit Rotation constraints
(`rest_ranges`) and meshes (`rest_meshes`). A clue only proposes. Its rest pose is taken if the
heads and the motion fit it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....model.mapping import Alignment
from ....model.rig import RestSource
from ....model.robot.model import Axis
from ..groups import BoneGroup, Pairing
from ..placement import euler_degrees
from ..skeleton import Skeleton
from .alignment import Aligner
from .candidate import Candidate, FoundRest
from .evidence import EXACT_HEAD, Evidence
from .link_frames import rest_from_frames
from .rest_meshes import rest_from_meshes
from .rest_pose import tidied_bend
from .rest_ranges import rest_from_ranges
from .stated import Stated

_ROUNDING = 1e-5  # rad
_SAME_POSITION = 2e-3  # rad or m
_ON_AXIS = 0.02  # rad
_AS_GOOD = 2.0  # times the misfit of heads placed by eye
_PARALLEL = 0.999  # cosine
_LEVER = 0.005  # of the robot's size


def framed_candidate(evidence: Evidence, stated: Stated, pairing: Pairing) -> Candidate | None:
    """Return the pairing at the rest pose that its link frames show, if it is made of them."""
    bones = (group.bone for group in pairing.groups)
    has_objects = any(evidence.rig.clues_of(bone).source is not RestSource.BONE for bone in bones)
    if stated.vouches and not has_objects:  # an armature's rest pose stays as it was reviewed
        return None
    framed = rest_from_frames(evidence, pairing, stated.mapping.rest or ())
    if framed is None:
        return None
    expected = evidence.skeleton
    bends = {
        name: tidied_bend(evidence, name, bend, _ROUNDING)
        for name, bend in framed.bends.items()
        if bend
    }
    skeleton = expected.bent_by(bends)
    given = stated.mapping.alignment or Alignment()
    if given.turn_deg is None:
        rotation = framed.axes @ skeleton.rotation[framed.link].T
        given = replace(given, turn_deg=euler_degrees(np.round(rotation, 6)))
    candidate = Aligner(evidence, skeleton, pairing).candidates(given)[0]
    if candidate.fit.worst > EXACT_HEAD * skeleton.size or candidate.fit.worst_axis > _ON_AXIS:
        return None
    doubt = ""
    if framed.by_chance and bends.keys() & set(unseen_joints(evidence, candidate)):
        if stated.vouches:
            return None
        doubt = "only the axes of one bone show that, and it may just have been drawn so"
    return replace(
        candidate, rest=FoundRest(bends, (), doubt, frozenset(framed.bends), has_objects)
    )


def with_clues(evidence: Evidence, stated: Stated, candidate: Candidate) -> list[Candidate]:
    """Return the candidates that ranges and meshes make of this one; none if they add nothing."""
    if stated.vouches or not evidence.rig.clues:
        return []
    known = {*candidate.rest.shown, *(stated.mapping.rest or ())}
    by_ranges = rest_from_ranges(evidence, candidate)
    shown = {name: position for name, position in by_ranges.items() if name not in known}
    found = _at_positions(evidence, stated, candidate, shown)
    candidate = found[0] if found else candidate
    # The mesh is what the animator saw, so it overrules a range.
    first_joint = candidate.pairing.first_groups()[0].axes[0].name
    open_joints = {*unseen_joints(evidence, candidate), *candidate.rest.bends, first_joint} - known
    by_meshes = rest_from_meshes(evidence, candidate, open_joints)
    return _at_positions(evidence, stated, candidate, by_meshes) or found


def _at_positions(
    evidence: Evidence, stated: Stated, candidate: Candidate, positions: Mapping[str, float]
) -> list[Candidate]:
    """Fit the candidate again with these rest positions, and keep the fits that are no worse."""
    expected, old = evidence.skeleton, candidate.rest
    shown = {name for name in positions if name in expected.robot.joint_names}
    if not shown:
        return []
    bends = dict(old.bends)
    for name in shown:
        # The heads give more digits than typed limits, if they are exact.
        if old.doubt or abs(positions[name] - candidate.skeleton.rest[name]) > _SAME_POSITION:
            bends[name] = tidied_bend(
                evidence, name, positions[name] - expected.rest[name], _ROUNDING
            )
    bends = {name: bend for name, bend in bends.items() if abs(bend) > _ROUNDING}
    rest = FoundRest(
        bends,
        tuple(name for name in old.hidden if name not in shown),
        old.doubt if bends.keys() - shown else "",
        old.shown | shown,
        old.of_objects and bends == old.bends,
    )
    if bends == old.bends:
        return [replace(candidate, rest=rest)]
    aligner = Aligner(evidence, expected.bent_by(bends), candidate.pairing)
    worst = _AS_GOOD * candidate.fit.worst + _SAME_POSITION * expected.size
    return [
        replace(each, rest=rest)
        for each in aligner.candidates(stated.mapping.alignment or Alignment())
        if each.fit.worst <= min(worst, expected.tolerance)
        and each.fit.axis_misfit <= candidate.fit.axis_misfit + _ON_AXIS
    ]


def unseen_joints(evidence: Evidence, candidate: Candidate) -> list[str]:
    """Return the hinges whose rest positions neither a head nor the clip's axes can show.

    Those are the ones with nothing off their axis below them, and a sole first one with nothing
    off its axis above it.
    """
    firsts = candidate.pairing.first_groups()
    return [
        group.axes[0].name
        for group in _single_hinges(candidate)
        if not _is_shown(evidence, candidate, group, from_below=True)
        or (firsts == [group] and not _is_shown(evidence, candidate, group, from_below=False))
    ]


def leading_joints(evidence: Evidence, candidate: Candidate) -> list[str]:
    """Return the hinges whose rest positions look just like a rotation of the whole rig."""
    return [
        group.axes[0].name
        for group in _single_hinges(candidate)
        if not _is_shown(evidence, candidate, group, from_below=False)
    ]


def _single_hinges(candidate: Candidate) -> list[BoneGroup]:
    return [each for each in candidate.pairing.groups if len(each.axes) == 1 and not each.slides]


def _is_shown(evidence: Evidence, candidate: Candidate, hinge: BoneGroup, from_below: bool) -> bool:
    """Return whether a bone below the hinge, or else one of the others, is off its axis."""
    skeleton, heads = candidate.skeleton, candidate.heads
    rows = {*np.flatnonzero(heads.binding).tolist(), *heads.tips}
    return any(
        _shows(evidence, skeleton, other, hinge.axes[0])
        for other in (heads.groups[row] for row in rows)
        if other is not hinge and (hinge.link in skeleton.above[other.link]) == from_below
    )


def _shows(evidence: Evidence, skeleton: Skeleton, group: BoneGroup, axis: Axis) -> bool:
    """Return whether rotating the group about the axis would move its head or its seen axes."""
    if skeleton.distance_from_axis(axis, skeleton.origin[group.link]) > _LEVER * skeleton.size:
        return True
    direction = skeleton.direction[axis.name]
    crosses = any(abs(skeleton.direction[own.name] @ direction) < _PARALLEL for own in group.axes)
    return crosses and evidence.movement.between(group.base_bone, group.bone).moves

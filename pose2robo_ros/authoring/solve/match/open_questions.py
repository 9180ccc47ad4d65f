"""Refuse a match that fits, where another reading fits as well and would give other angles.

Each refusal offers both readings as rest poses. Stating either one answers the question.
"""

from __future__ import annotations

import numpy as np

from ....model.arrays import Array
from ....model.errors import InputError, listing
from ....model.geometry.rotations import matrix_to_rotvec
from ....model.rig import RestSource
from ..bones import bone_ancestors, rest_frames, with_ancestors
from ..placement import RIGHT_ANGLE_ROTATIONS, describe_rotation, is_right_angle, same_rotation
from .advice import option_for, refusal, rest_option
from .candidate import Candidate
from .cost import TriedMatch
from .evidence import Evidence
from .half_turns import twist_beyond_limits, upright_twin
from .leftovers import bones_without_joints
from .rest_clues import leading_joints, unseen_joints
from .rest_meshes import askew_meshes
from .rest_ranges import rest_from_oblique_ranges
from .stated import Stated
from .verdict import unmatched_joints

_PARALLEL = 0.999  # cosine
_ON_AXIS = 0.02  # rad
_SQUARE = 0.01  # rad by which a bend may miss a right angle
_POSED_JOINTS = 2  # a limb with so many oblique bends was posed as a whole
_HOME_POSE_JOINTS = 4  # so many bends are a maker's home pose, which may open the gripper too


def require_answered(evidence: Evidence, stated: Stated, trial: TriedMatch) -> None:
    """Raise InputError for the first question that the file and the user both leave open."""
    candidate = trial.candidate
    known = {*candidate.rest.shown, *(stated.mapping.rest or ())}
    _require_ends_of_posed_limbs(evidence, candidate)
    if stated.vouches:
        return
    unseen = [name for name in unseen_joints(evidence, candidate) if name not in known]
    _require_no_hidden_twist(evidence, trial, known)
    _require_upright(evidence, candidate, known)
    _require_first_joint(evidence, candidate, known)
    _require_rest_of_objects(evidence, candidate, unseen)
    _require_ranges_explained(evidence, candidate, unseen)
    _require_meshes_explained(evidence, candidate, unseen)
    _require_bones_for_held_joints(evidence, stated, candidate)
    _require_no_moving_rival(evidence, stated, candidate)


def _require_ends_of_posed_limbs(evidence: Evidence, candidate: Candidate) -> None:
    """Refuse a limb that was posed as a whole, if nothing shows its last joint.

    A T-pose or an upright arm leaves the last joints alone. A home pose or a crouch does not.
    """
    skeleton, rest = candidate.skeleton, candidate.rest
    ends = [name for name in rest.hidden if _is_posed_above(candidate, name)]
    if ends:
        raise refusal(
            evidence.rig,
            f"the rest pose is not the robot's: the rig is bent at {listing(rest.bends, 12)}, but "
            f"nothing in it shows where {listing(ends)} rests, so add that if it is not 0",
            f"check these positions and run again with {rest_option(skeleton)}",
        )


def _is_posed_above(candidate: Candidate, name: str) -> bool:
    """Return whether the limb above a joint is so bent that the joint was probably posed too."""
    skeleton, bends = candidate.skeleton, candidate.rest.bends
    end = skeleton.robot.axes[name]
    above = [axis for axis in skeleton.axes_between(None, end.joint.parent) if not axis.slides]
    bent = [axis for axis in above if axis.name in bends]
    oblique = [axis for axis in bent if not is_right_angle(bends[axis.name], _SQUARE)]
    if end.slides:
        return len(bent) >= _HOME_POSE_JOINTS and len(oblique) >= _POSED_JOINTS
    everywhere = sum(not is_right_angle(bend, _SQUARE) for bend in bends.values())
    if len(oblique) >= _POSED_JOINTS or (oblique and everywhere >= _HOME_POSE_JOINTS):
        return True
    # An ankle is bent to keep the foot flat under a bent knee, and a wrist the tool level.
    if not oblique or oblique[0] is not above[-1]:
        return False
    return bool(abs(skeleton.direction[oblique[0].name] @ skeleton.direction[name]) > _PARALLEL)


def _require_no_hidden_twist(evidence: Evidence, trial: TriedMatch, known: set[str]) -> None:
    twists = twist_beyond_limits(evidence, trial)
    twists = {name: position for name, position in twists.items() if name not in known}
    if not twists:
        return
    # The bends below a twist change sign with it, so they are left to be found again.
    skeleton = trial.candidate.skeleton
    kept = {
        name: skeleton.rest[name]
        for name in skeleton.robot.joint_names
        if not any(
            axis.name in twists
            for axis in skeleton.axes_between(None, skeleton.robot.axes[name].joint.child)
        )
    }
    raise refusal(
        evidence.rig,
        f"{listing(twists)} would keep its limits only if it rests half a turn away, which no bone "
        "shows",
        f"if it does, run again with {option_for(kept | twists)}; if the clip does break the "
        f"limits, with {rest_option(skeleton, twists)}",
    )


def _require_upright(evidence: Evidence, candidate: Candidate, known: set[str]) -> None:
    upright = upright_twin(evidence, candidate)
    if upright.keys() - known:
        skeleton = candidate.skeleton
        standing = option_for(skeleton.joint_rest | upright, upright)
        raise refusal(
            evidence.rig,
            "the robot may hang upside down, or stand upright with its second joint at half a "
            "turn, and its first joint runs the other way in each",
            f"if it stands, run again with {standing}; if it hangs, with "
            f"{rest_option(skeleton, upright)}",
        )


def _require_first_joint(evidence: Evidence, candidate: Candidate, known: set[str]) -> None:
    """Refuse a rig that may be rotated, or else posed at its first joint.

    Rigs are made facing along an axis. At any other heading, the first joint may be posed.
    """
    rotation, skeleton = candidate.placement.rotation, candidate.skeleton
    if any(same_rotation(rotation, each) for each in evidence.default_rotations()):
        return
    leading = leading_joints(evidence, candidate)
    angles = {name: _oblique_angle(rotation, skeleton.direction[name]) for name in leading}
    name = next((name for name in leading if angles[name]), None)
    if name is not None and name not in known:
        angle = angles[name]
        posed = skeleton.joint_rest | {name: skeleton.rest[name] + angle}
        raise refusal(
            evidence.rig,
            f'either joint "{name}" rests at {posed[name]:.4f} rad, or the whole rig is turned by '
            f"{describe_rotation(rotation)} degrees, and nothing in it shows which",
            f"run again with {option_for(posed)} for the first, or "
            f"{rest_option(skeleton, [name])} for the second",
        )


def _oblique_angle(rotation: Array, axis: Array) -> float:
    """Return the angle in `rotation` = (a rotation by right angles) @ (a rotation about the axis).

    It is 0 if there is no such angle, or if it is a right angle too.
    """
    rotvecs = matrix_to_rotvec(RIGHT_ANGLE_ROTATIONS.transpose(0, 2, 1) @ rotation)
    about_axis = np.linalg.norm(np.cross(rotvecs, axis), axis=1) < _ON_AXIS
    if not about_axis.any():
        return 0.0
    angle = float(rotvecs[about_axis][0] @ axis)  # the least rotated comes first
    return 0.0 if is_right_angle(angle, _SQUARE) else angle


def _require_rest_of_objects(evidence: Evidence, candidate: Candidate, unseen: list[str]) -> None:
    """Refuse an object that may have been left in a pose, where no head shows whether it was."""
    rig, pairing, skeleton = evidence.rig, candidate.pairing, candidate.skeleton
    axes = rest_frames(rig)[..., :3]
    firsts = pairing.first_groups() if len(pairing.bone_of_axis()) > 1 else []
    posed = {}
    for group in pairing.groups:
        source = rig.clues_of(group.bone).source
        if not group.axes or group in firsts or source not in (RestSource.OBJECT, RestSource.GUESS):
            continue
        name = group.axes[0].name
        own_axis = axes[group.bone].T @ candidate.placement.rotation @ skeleton.direction[name]
        on_base = axes[group.base_bone].T @ axes[group.bone]
        if same_rotation(on_base, np.eye(3)):  # an object aligned with its carrier is not posed
            continue
        angle = _oblique_angle(on_base, own_axis)
        is_askew = angle and _oblique_angle(axes[group.bone], own_axis)
        if name in unseen and (is_askew or source is RestSource.GUESS):
            posed[name] = skeleton.rest[name] + angle
    if posed:
        options = [option_for(skeleton.joint_rest | posed, posed), rest_option(skeleton, posed)]
        raise refusal(
            rig,
            f"objects have no rest pose, and nothing shows where those of {listing(posed)} stand "
            "at the robot's zero",
            "pose the rig there and press Set Rest Pose in the extension, or check the angles "
            f"that you get with {' or '.join(dict.fromkeys(options))}",
        )


def _require_ranges_explained(evidence: Evidence, candidate: Candidate, unseen: list[str]) -> None:
    """Refuse a joint whose Limit Rotation suggests another rest position, which nothing proves."""
    skeleton = candidate.skeleton
    shifted = {
        name: position
        for name, position in rest_from_oblique_ranges(evidence, candidate).items()
        if name in unseen and position and abs(position - skeleton.rest[name]) > _ON_AXIS
    }
    if shifted:
        raise refusal(
            evidence.rig,
            f"the Limit Rotation of {listing(shifted)} is the robot's range, but shifted, as if "
            "the joint rested bent",
            f"if it does, run again with {option_for(skeleton.joint_rest | shifted)}; if not, with "
            f"{rest_option(skeleton, shifted)}",
        )


def _require_meshes_explained(evidence: Evidence, candidate: Candidate, unseen: list[str]) -> None:
    """Refuse a joint whose mesh rests in a pose that the joint cannot reach."""
    if askew := askew_meshes(evidence, candidate, unseen):
        raise refusal(
            evidence.rig,
            f"the mesh of {listing(askew)} rests rotated against the robot's, and not about the "
            "joint's axis, so the robot would not look as the scene does",
            "correct the mesh; or if the bone does rest at the joint's zero, run again with "
            f"{rest_option(candidate.skeleton, askew)}",
        )


def _require_no_moving_rival(evidence: Evidence, stated: Stated, candidate: Candidate) -> None:
    """Refuse an unnamed bone that holds its joints still, if a bone in its place moves unused."""
    rig, skeleton = evidence.tree, candidate.skeleton
    trusted = {*candidate.named, *stated.matches.values()}
    trunk = with_ancestors(rig, candidate.pairing.bones())
    unused = [
        bone
        for bone in evidence.usable_bones
        if bone not in trunk and evidence.movement.between(rig.parents[bone], bone).rotates
    ]
    for group in candidate.pairing.groups:
        if not group.axes or group.bone in trusted:
            continue
        if evidence.movement.between(group.base_bone, group.bone).moves:
            continue
        for bone in unused:
            head = candidate.placement.to_robot(rig.rest[bone, :, 3])
            is_there = np.linalg.norm(head - skeleton.origin[group.link]) < skeleton.tolerance
            above = bone_ancestors(rig, bone)
            if is_there and group.base_bone in above and group.bone not in above:
                raise refusal(
                    rig,
                    f'joint "{group.axes[-1].name}" could be any of the bones '
                    f"{listing([rig.bone_names[group.bone], rig.bone_names[bone]])}",
                    "name only the right one after the joint or its link, or give it in a "
                    "`mapping=`",
                )


def _require_bones_for_held_joints(
    evidence: Evidence, stated: Stated, candidate: Candidate
) -> None:
    """Refuse a joint that has no bone, if a moving bone with no joint is just there."""
    rig, skeleton, pairing = evidence.tree, candidate.skeleton, candidate.pairing
    lost = [rig.bone_names.index(name) for name in bones_without_joints(evidence, candidate)]
    bone_of = {group.link: group.bone for group in pairing.groups}
    for name in unmatched_joints(stated, candidate):
        above = skeleton.above[skeleton.robot.axes[name].joint.child]
        base = next((bone_of[up] for up in above if up in bone_of), pairing.root_bone)
        if spare := [rig.bone_names[bone] for bone in lost if rig.parents[bone] == base]:
            raise InputError(
                f'{rig.source}: joint "{name}" has no bone, and beside it {listing(spare)} moves '
                "but fits no joint; give the joint its `bone`, or a `hold`, in a `mapping=`"
            )

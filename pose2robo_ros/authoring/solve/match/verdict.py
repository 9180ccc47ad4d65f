"""Refuse the best candidate if the evidence still contradicts it."""

from __future__ import annotations

import numpy as np

from ....model.errors import InputError, listing
from ..bones import with_ancestors
from .advice import looks_human, refusal, rest_option
from .candidate import Candidate
from .cost import MOSTLY, ON_AXIS, TriedMatch, has_unusual_scale
from .evidence import EXACT_HEAD, Evidence
from .stated import Stated

_PARTLY_LOST = 0.2  # of a bone's motion
_PROVING_HEADS = 4  # exact heads at so many places do not fit by chance
_MIN_WITNESSES = 3  # bones that rotate about the right axes, in a rig that nothing else vouches for


def no_match(evidence: Evidence) -> InputError:
    """Return the error for a rig of which no bone matches a joint."""
    rig, robot = evidence.rig, evidence.skeleton.robot
    return refusal(
        evidence.rig,
        f"none of the bones {listing(rig.bone_names, 4)} matches a joint of {robot.source} "
        f"({listing(robot.joint_names, 4)}) by name or place",
        "check `robot=`, name the bones after its links or joints, or write a `mapping=`",
    )


def require_supported(evidence: Evidence, stated: Stated, trials: list[TriedMatch]) -> None:
    """Raise InputError if the first of these equally good trials is contradicted.

    A mapping that states the alignment vouches for the rig's shape and motion.
    """
    trial = trials[0]
    candidate = trial.candidate
    named = _mostly_named(stated, candidate)
    if not stated.vouches:
        _require_motion_explained(evidence, stated, trial, named)
    if not named:
        _require_no_leftovers(evidence, stated, candidate)
    if not named or (looks_human(evidence.rig) and not stated.vouches):
        _require_no_chance_fit(evidence, stated, trial)
    _require_firm_rest(evidence, trials)
    if candidate.crooked and not stated.vouches:
        raise refusal(
            evidence.rig,
            f"the rig does not have the robot's shape: its limbs point another way below "
            f"{listing(candidate.crooked)}, and no rest pose was found that explains it",
            "check `robot=`; or give the rest pose with `rest=`, or the bones in a `mapping=` (if "
            "only its proportions differ, see `map --force`)",
        )
    if not named:
        _require_shape_or_motion(evidence, trial)


def _require_firm_rest(evidence: Evidence, trials: list[TriedMatch]) -> None:
    trial = trials[0]
    rest = trial.candidate.rest
    astray = [name for name in trial.astray if name in rest.hidden]
    lost = [group.bone for group, share in trial.lost.items() if share > MOSTLY]
    if rest.doubt:
        doubt = rest.doubt
    elif astray:
        doubt = f"{listing(astray)} must rest elsewhere too, to come within the limits"
    elif rest.bends and lost:
        bones = listing(evidence.rig.bone_names[bone] for bone in lost)
        doubt = f"even so the bones {bones} do not move as their joints do"
    else:
        return
    likely = [each for each in trials if each.inside] or trials
    options = dict.fromkeys(rest_option(each.candidate.skeleton) for each in likely)
    if rest.doubt and rest.shown >= rest.bends.keys():  # it may not be bent at all
        options[rest_option(evidence.skeleton, rest.bends)] = None
    raise refusal(
        evidence.rig,
        "the rest pose is not the robot's: the rig is bent at "
        f"{listing(rest.bends, len(rest.bends))}, but {doubt}",
        f"check these positions and run again with {' or '.join(options)} "
        "(if only its proportions differ, see `map --force`)",
    )


def _mostly_named(stated: Stated, candidate: Candidate) -> bool:
    bones = set(candidate.pairing.bone_of_axis().values())
    named = bones & {*candidate.named, *stated.matches.values()}
    return 2 * len(named) > len(bones)


def _require_motion_explained(
    evidence: Evidence, stated: Stated, trial: TriedMatch, named: bool
) -> None:
    """Refuse a match in which many bones do not rotate about their joints' axes.

    One bone that is animated off its axis is a residual. Many are a wrong match.
    """
    candidate = trial.candidate
    # Three hinges follow any rotation, so their bones are no witnesses either way.
    witnesses = {
        group: share
        for group, share in trial.lost.items()
        if len(group.hinges) < 3
        and (group.slides or evidence.movement.between(group.base_bone, group.bone).rotates)
    }
    bound = MOSTLY if candidate.heads_fit else _PARTLY_LOST
    off_axis = [group for group, share in witnesses.items() if share > bound]
    off_axis = [group for group in off_axis if group.bone not in stated.projected_bones]
    if not off_axis or 2 * len(off_axis) < len(witnesses):
        return
    if len(off_axis) == 1 and named and not candidate.crooked:
        return
    bones = [evidence.rig.bone_names[group.bone] for group in off_axis]
    problem = f"the bones {listing(bones)} do not turn about the axes of the joints that fit best"
    if not candidate.heads_fit:
        problem += f", and a head is {candidate.fit.worst:.3f} m from its joint"
    raise refusal(
        evidence.rig,
        problem,
        "check `robot=`; or give the rest pose with `rest=`, or the bones in a `mapping=` (to "
        "accept the loss, see `map --force`)",
    )


def _require_no_leftovers(evidence: Evidence, stated: Stated, candidate: Candidate) -> None:
    """Refuse a match by shape that leaves spare bones just where joints have none."""
    rig, skeleton, pairing = evidence.rig, candidate.skeleton, candidate.pairing
    bone_of = {group.link: group.bone for group in pairing.groups}
    trunk = with_ancestors(rig, pairing.bones())
    for name in unmatched_joints(stated, candidate):
        above = skeleton.above[skeleton.robot.axes[name].joint.child]
        base = next((bone_of[up] for up in above if up in bone_of), pairing.root_bone)
        spare = [
            rig.bone_names[bone]
            for bone in evidence.usable_bones
            if rig.parents[bone] == base and bone not in trunk
        ]
        if spare:
            raise refusal(
                evidence.rig,
                f'no bone is where joint "{name}" is; the candidates are {listing(spare)}',
                "check `robot=`; or give the rig's rest pose with `rest=`, name the bone after the "
                "joint, or give it (or a `hold`) in a `mapping=`",
            )


def _require_no_chance_fit(evidence: Evidence, stated: Stated, trial: TriedMatch) -> None:
    """Refuse a match that may fit by chance.

    With a free scale and rotation, a few heads of any rig fit a few joints of any robot, roughly.

    Such a fit gives itself away: it loses part of its bones' motion, or most of the moving bones.
    """
    candidate = trial.candidate
    rig, movement = evidence.rig, evidence.movement
    places = np.unique(candidate.heads.points[:, 0].round(3), axis=0)
    exact = candidate.fit.worst < EXACT_HEAD * candidate.skeleton.size
    if exact and len(places) >= _PROVING_HEADS:
        return
    lossy = sum(share > _PARTLY_LOST for share in trial.lost.values())
    matched = candidate.pairing.bones()
    unused = sum(
        bone not in matched and movement.between(rig.parents[bone], bone).rotates
        for bone in evidence.usable_bones
    )
    incomplete = bool(unmatched_joints(stated, candidate))
    worst = max(trial.lost.values(), default=0.0)
    if incomplete and len(places) < _PROVING_HEADS and has_unusual_scale(evidence, candidate):
        raise no_match(evidence)
    if incomplete and len(places) == 1 and not trial.lost:  # one still head fits any joint
        raise no_match(evidence)
    if (
        worst > MOSTLY
        or 4 * lossy > len(trial.lost)
        or (incomplete and 2 * unused > len(trial.lost))
    ):
        raise refusal(
            rig,
            f"the rig has neither the shape nor the motion of {candidate.skeleton.robot.source}: "
            f"the best match leaves out {unused} of the bones that move, and cannot follow "
            f"{lossy} of the {len(trial.lost)} that it takes",
            "check `robot=`, name the bones after its links or joints, or write a `mapping=`",
        )


def _require_shape_or_motion(evidence: Evidence, trial: TriedMatch) -> None:
    """Refuse unnamed bones unless their heads fit, or the clip shows the right axes."""
    candidate = trial.candidate
    if candidate.heads_fit:
        return
    shares = [share for group, share in trial.lost.items() if len(group.hinges) < 3]
    needed = min(_MIN_WITNESSES, len(candidate.skeleton.robot.joint_names))
    if len(shares) < needed or max(shares) > ON_AXIS:
        raise refusal(
            evidence.rig,
            "neither the names nor the places of the bones are those of the joints of "
            f"{candidate.skeleton.robot.source} (a head is {candidate.fit.worst:.3f} m off)",
            "check `robot=`, name the bones after its links or joints, or write a `mapping=`",
        )


def unmatched_joints(stated: Stated, candidate: Candidate) -> list[str]:
    """Return the joints that nothing drives."""
    robot = candidate.skeleton.robot
    driven = robot.leaders([*candidate.pairing.bone_of_axis(), *stated.provided])
    return [name for name in robot.joint_names if name not in driven]

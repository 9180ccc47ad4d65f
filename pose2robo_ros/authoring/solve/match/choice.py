"""Choose among candidates whose costs are too close to decide, or say that we cannot."""

from __future__ import annotations

import numpy as np

from ....model.errors import InputError, listing
from ..placement import describe_rotation, same_rotation
from .advice import refusal, rest_option
from .cost import MOSTLY, TriedMatch
from .evidence import Evidence

# Two costs are a tie if they differ by less than this, plus this fraction of the heads' cost, which
# is the noisy part.
TIE = 0.1
_BETTER_PAIRING = 0.02  # of cost; under one placement and rest pose, the heads' noise is shared
_CLEARLY_BETTER = 0.3  # of cost
_AS_WELL = 1.5  # times the least unexplained motion
_NO_MOTION = 0.02  # rad
_CLOSER = 0.6  # of the heads' mean miss
_SAME_POSITION = 1e-4  # rad or m
_SAME_BEND = 0.1  # rad
_MOVING = 1e-3  # rad or m


def closest_trials(evidence: Evidence, trials: list[TriedMatch]) -> list[TriedMatch]:
    """Return the trials that the evidence does not rule out, the cheapest first."""
    trials = [trial for trial in trials if not any(_extends(other, trial) for other in trials)]
    trials = sorted(trials, key=lambda trial: round(trial.cost, 3))
    best = trials[0]
    bound = best.cost + TIE * (1 + best.head_cost)
    # The rotations of one pairing are those that `Aligner` could not tell apart.
    trials = [
        trial
        for trial in trials
        if trial.cost <= bound or trial.candidate.heads is best.candidate.heads
    ]
    trials = [trial for trial in trials if not trial.candidate.crooked] or trials[:1]
    least = min(trial.miss for trial in trials)
    return [trial for trial in trials if trial.miss <= _AS_WELL * least + _NO_MOTION]


def _extends(whole: TriedMatch, part: TriedMatch) -> bool:
    """Return whether `part` is `whole` without some named bones, which only hides a misfit."""
    if whole.candidate.crooked or len(whole.candidate.named) <= len(part.candidate.named):
        return False
    more = whole.candidate.pairing.bone_of_axis().items()
    fewer = part.candidate.pairing.bone_of_axis().items()
    extra = {bone for _, bone in more - fewer}
    on_axis = all(share < MOSTLY for group, share in whole.lost.items() if group.bone in extra)
    return fewer < more and extra <= whole.candidate.named and on_axis


def require_names_within_limits(evidence: Evidence, trials: list[TriedMatch]) -> None:
    """Raise InputError if the names say one thing, and the joint limits another.

    Left and right may be swapped throughout: one slip, however many names repeat it. Or the clip
    may simply break the limits.
    """
    trials = [trial for trial in trials if not any(_extends(other, trial) for other in trials)]
    best = min(trials, key=lambda trial: round(trial.cost, 3))
    best = _overruling_names(best, trials) or best
    named = min(trials, key=lambda trial: trial.cost - trial.limit_cost)
    is_overruled = named.astray and named.name_bonus > best.name_bonus + TIE
    if is_overruled and not _agree(evidence, [best, named]):
        raise refusal(
            evidence.rig,
            f"the bones' names would keep {listing(named.astray)} beyond their limits, but the "
            f"clip is within them if {_difference(evidence, best, [named])}",
            "correct the names or the clip, or give the bones in a `mapping=`",
        )


def _overruling_names(best: TriedMatch, trials: list[TriedMatch]) -> TriedMatch | None:
    """Return a match within the limits that would be clearly cheaper, were it not for names."""
    bends = len(best.candidate.rest.bends)
    rivals = [each for each in trials if each.inside and len(each.candidate.rest.bends) <= bends]
    if len(best.astray) < 2 or not rivals:
        return None
    rival = min(rivals, key=lambda trial: trial.cost + trial.name_bonus)
    if rival.cost + rival.name_bonus > best.cost + best.name_bonus - _CLEARLY_BETTER:
        return None
    return rival


def choose_trial(evidence: Evidence, trials: list[TriedMatch], force: bool) -> TriedMatch:
    """Choose among trials of about equal cost, or raise InputError.

    A rig that is not rotated wins, unless a rotated one fits clearly better and `force` is not set.
    Then the joint limits decide, if every other reading is beyond them for most of the clip.
    """
    unrotated = _unrotated(evidence, trials)
    rotated = [trial for trial in trials if trial not in unrotated]
    trials = unrotated or trials
    trials = [trial for trial in trials if not any(_beats(other, trial) for other in trials)]
    if _agree(evidence, trials):
        if unrotated and not force and (better := _better_rotated(evidence, trials[0], rotated)):
            raise _ambiguity(evidence, [trials[0], *better])
        return trials[0]
    possible = [trial for trial in trials if trial.inside or not (force or trial.astray)]
    if any(trial.inside for trial in possible) and _agree(evidence, possible):
        return possible[0]
    raise _ambiguity(evidence, possible or trials)


def _unrotated(evidence: Evidence, trials: list[TriedMatch]) -> list[TriedMatch]:
    for default in evidence.default_rotations():
        found = [
            trial for trial in trials if same_rotation(trial.candidate.placement.rotation, default)
        ]
        if found:
            return found if _may_be_assumed(found, trials) else []
    return []


def _may_be_assumed(unrotated: list[TriedMatch], trials: list[TriedMatch]) -> bool:
    """Return whether the rig may be taken as not rotated.

    A flat arm reversed, with its bends mirrored, looks the same. So a rest pose that is bent
    further for the sake of no rotation, or takes the clip beyond the limits, proves nothing.
    """
    least_bend = min(map(_total_bend, unrotated))
    if not least_bend:
        return True
    if any(trial.inside for trial in trials) and not any(trial.inside for trial in unrotated):
        return False
    return least_bend < min(map(_total_bend, trials)) + _SAME_BEND


def _total_bend(trial: TriedMatch) -> float:
    return sum(map(abs, trial.candidate.rest.bends.values()))


def _beats(first: TriedMatch, second: TriedMatch) -> bool:
    return (
        first.cost < second.cost - _BETTER_PAIRING
        and same_rotation(first.candidate.placement.rotation, second.candidate.placement.rotation)
        and _same_rest(first, second)
    )


def _same_rest(first: TriedMatch, second: TriedMatch) -> bool:
    ours, theirs = first.candidate.skeleton.rest, second.candidate.skeleton.rest
    return all(abs(ours[name] - theirs[name]) < _SAME_POSITION for name in ours)


def _better_rotated(
    evidence: Evidence, chosen: TriedMatch, rotated: list[TriedMatch]
) -> list[TriedMatch]:
    """Return those that give other angles, and fit the heads or the limits clearly better."""
    bound = _CLOSER * chosen.candidate.fit.across - 1e-5 * evidence.skeleton.size
    return [
        rival
        for rival in rotated
        if rival.candidate.fit.across < bound or (rival.inside and chosen.astray)
        if not _agree(evidence, [chosen, rival])
    ]


def _agree(evidence: Evidence, trials: list[TriedMatch]) -> bool:
    """Return whether the trials give the same positions on the sample, or on any motion."""
    first = trials[0]
    if np.ptp(first.poses, axis=1).max() > _MOVING:
        return all(np.abs(trial.poses - first.poses).max() < _SAME_POSITION for trial in trials)
    bone_of = first.candidate.pairing.bone_of_axis()
    axes = np.array([first.candidate.skeleton.direction[name] for name in bone_of]).T
    return all(
        trial.candidate.pairing.bone_of_axis() == bone_of
        and _same_rest(trial, first)
        and same_rotation(
            trial.candidate.placement.rotation @ axes, first.candidate.placement.rotation @ axes
        )
        for trial in trials
    )


def _contested(evidence: Evidence, trials: list[TriedMatch]) -> tuple[str, list[str]] | None:
    """Return a joint that the trials give to different bones, and those bones."""
    pairings = [trial.candidate.pairing.bone_of_axis() for trial in trials]
    for joint in pairings[0]:
        bones = dict.fromkeys(bone_of[joint] for bone_of in pairings if joint in bone_of)
        if len(bones) > 1:
            return joint, [evidence.rig.bone_names[bone] for bone in bones]
    return None


def _ambiguity(evidence: Evidence, trials: list[TriedMatch]) -> InputError:
    if contested := _contested(evidence, trials):
        joint, bones = contested
        return refusal(
            evidence.rig,
            f'joint "{joint}" could be any of the bones {listing(bones)}',
            "name only the right one after the joint or its link, or give it in a `mapping=`",
        )
    if not all(_same_rest(trial, trials[0]) for trial in trials):
        bent = {name for trial in trials for name in trial.candidate.rest.bends}
        options = dict.fromkeys(rest_option(trial.candidate.skeleton, bent) for trial in trials)
        return refusal(
            evidence.rig,
            "the rest pose is not the robot's, and several fit the rig",
            f"run again with the right one of {' or '.join(options)}",
        )
    rotations = dict.fromkeys(
        describe_rotation(trial.candidate.placement.rotation) for trial in trials
    )
    return refusal(
        evidence.rig,
        f"the armature could be turned against the robot by {' or '.join(rotations)} (XYZ Euler, "
        "degrees)",
        "write the right one in a `mapping=`, as `alignment: {turn_deg: [x, y, z]}`",
    )


def _difference(evidence: Evidence, chosen: TriedMatch, trials: list[TriedMatch]) -> str:
    if contested := _contested(evidence, [chosen, *trials]):
        joint, bones = contested
        return f'joint "{joint}" is bone "{bones[0]}"'
    if not all(_same_rest(trial, chosen) for trial in trials):
        return f"the rest pose is {rest_option(chosen.candidate.skeleton)}"
    return f"the armature is turned by {describe_rotation(chosen.candidate.placement.rotation)}"

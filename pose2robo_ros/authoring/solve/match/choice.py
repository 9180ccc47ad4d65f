"""Choose among candidates whose costs are too close to decide, or say that we cannot."""

from __future__ import annotations

import numpy as np

from ....model.errors import InputError, listing, warn
from ..placement import describe_turn, same_turn
from .advice import refusal, rest_option
from .cost import MOSTLY, TriedMatch
from .evidence import Evidence

TIE = 0.1  # of cost, and further this part of the heads' cost, which is the noisy part
_BETTER_PAIRING = 0.02  # of cost; under one placement and rest pose, the heads' noise is shared
_CLEARLY_BETTER = 0.3  # of cost
_AS_WELL = 1.5  # times the least unexplained motion
_NO_MOTION = 0.02  # rad
_CLOSER = 0.6  # of the heads' mean miss
_SAME_POSITION = 1e-4  # rad or m
_SAME_BEND = 0.1  # rad
_MOVING = 1e-3  # rad or m


def closest_trials(evidence: Evidence, trials: list[TriedMatch]) -> list[TriedMatch]:
    """Those that the evidence does not rule out, the cheapest first."""
    trials = [trial for trial in trials if not any(_extends(other, trial) for other in trials)]
    trials = sorted(trials, key=lambda trial: round(trial.cost, 3))
    best = _overruling_names(trials) or trials[0]
    _mention_overruled_names(evidence, best, trials)
    if best is not trials[0]:
        return [best]
    bound = best.cost + TIE * (1 + best.head_cost)
    # The turns of one pairing are those that `Aligner` could not tell apart.
    trials = [
        trial
        for trial in trials
        if trial.cost <= bound or trial.candidate.heads is best.candidate.heads
    ]
    trials = [trial for trial in trials if not trial.candidate.crooked] or trials[:1]
    least = min(trial.miss for trial in trials)
    return [trial for trial in trials if trial.miss <= _AS_WELL * least + _NO_MOTION]


def _extends(whole: TriedMatch, part: TriedMatch) -> bool:
    """Whether `part` only leaves out named bones. That loses joints, to hide a misfit."""
    if whole.candidate.crooked or len(whole.candidate.named) <= len(part.candidate.named):
        return False
    more = whole.candidate.pairing.bone_of_axis().items()
    fewer = part.candidate.pairing.bone_of_axis().items()
    extra = {bone for _, bone in more - fewer}
    on_axis = all(share < MOSTLY for group, share in whole.lost.items() if group.bone in extra)
    return fewer < more and extra <= whole.candidate.named and on_axis


def _overruling_names(trials: list[TriedMatch]) -> TriedMatch | None:
    """Left and right may be swapped throughout: one slip, however many names repeat it.

    On a robot that is alike from the front and the back, only knees that bend backwards show it.
    """
    best = trials[0]
    bends = len(best.candidate.rest.bends)
    rivals = [each for each in trials if each.inside and len(each.candidate.rest.bends) <= bends]
    if len(best.astray) < 2 or not rivals:
        return None
    rival = min(rivals, key=lambda trial: trial.cost + trial.name_bonus)
    if rival.cost + rival.name_bonus > best.cost + best.name_bonus - _CLEARLY_BETTER:
        return None
    return rival


def _mention_overruled_names(
    evidence: Evidence, best: TriedMatch, trials: list[TriedMatch]
) -> None:
    """The limits are weaker evidence than heads and motion, since a clip may simply break them."""
    named = min(trials, key=lambda trial: trial.cost - trial.limit_cost)
    if named.astray and named.name_bonus > best.name_bonus + TIE:
        warn(
            f"{evidence.rig.source}: the bones' names would keep {listing(named.astray)} beyond "
            f"their limits, so it is taken that {_difference(evidence, best, [named])}; review it "
            "with `pose2robo map`"
        )


def choose_trial(evidence: Evidence, trials: list[TriedMatch]) -> TriedMatch:
    """A rig that is not turned wins. Then the joint limits decide. Raises InputError otherwise."""
    source = evidence.rig.source
    unturned = _unturned(evidence, trials)
    turned = [trial for trial in trials if trial not in unturned]
    trials = unturned or trials
    trials = [trial for trial in trials if not any(_beats(other, trial) for other in trials)]
    if _agree(evidence, trials):
        if unturned:
            _mention_better_turn(evidence, trials[0], turned)
        return trials[0]
    inside = [trial for trial in trials if trial.inside]
    if evidence.sample is None or not inside or not _agree(evidence, inside):
        raise _ambiguity(evidence, inside or trials)
    warn(
        f"{source}: only the joint limits tell that {_difference(evidence, inside[0], trials)}; "
        "review it with `pose2robo map`"
    )
    return inside[0]


def _unturned(evidence: Evidence, trials: list[TriedMatch]) -> list[TriedMatch]:
    for default in evidence.default_turns():
        found = [trial for trial in trials if same_turn(trial.candidate.placement.turn, default)]
        if found:
            return found if _may_be_assumed(found, trials) else []
    return []


def _may_be_assumed(unturned: list[TriedMatch], trials: list[TriedMatch]) -> bool:
    """A flat arm turned round, with its bends mirrored, looks the same. So a rest pose that is bent
    further for the sake of no turn, or takes the clip beyond the limits, proves nothing."""
    least_bend = min(map(_total_bend, unturned))
    if not least_bend:
        return True
    if any(trial.inside for trial in trials) and not any(trial.inside for trial in unturned):
        return False
    return least_bend < min(map(_total_bend, trials)) + _SAME_BEND


def _total_bend(trial: TriedMatch) -> float:
    return sum(map(abs, trial.candidate.rest.bends.values()))


def _beats(first: TriedMatch, second: TriedMatch) -> bool:
    return (
        first.cost < second.cost - _BETTER_PAIRING
        and same_turn(first.candidate.placement.turn, second.candidate.placement.turn)
        and _same_rest(first, second)
    )


def _same_rest(first: TriedMatch, second: TriedMatch) -> bool:
    ours, theirs = first.candidate.skeleton.rest, second.candidate.skeleton.rest
    return all(abs(ours[name] - theirs[name]) < _SAME_POSITION for name in ours)


def _mention_better_turn(evidence: Evidence, chosen: TriedMatch, turned: list[TriedMatch]) -> None:
    rounding = 1e-5 * evidence.skeleton.size
    for rival in turned:
        closer = rival.candidate.fit.across < _CLOSER * chosen.candidate.fit.across - rounding
        if (closer or rival.inside > chosen.inside) and not _agree(evidence, [chosen, rival]):
            warn(
                f"{evidence.rig.source}: the armature is taken as not turned, but turned by "
                f"{describe_turn(rival.candidate.placement.turn)} it would fit the "
                f"{'heads' if closer else 'joint limits'} better; if it is, set "
                "`alignment: {turn_deg: ...}` in a --mapping"
            )
            return


def _agree(evidence: Evidence, trials: list[TriedMatch]) -> bool:
    """Whether they give the same joint positions: on the sample, or else on any motion."""
    first = trials[0]
    if np.ptp(first.poses, axis=1).max() > _MOVING:
        return all(np.abs(trial.poses - first.poses).max() < _SAME_POSITION for trial in trials)
    bone_of = first.candidate.pairing.bone_of_axis()
    axes = np.array([first.candidate.skeleton.direction[name] for name in bone_of]).T
    return all(
        trial.candidate.pairing.bone_of_axis() == bone_of
        and _same_rest(trial, first)
        and same_turn(trial.candidate.placement.turn @ axes, first.candidate.placement.turn @ axes)
        for trial in trials
    )


def _contested(evidence: Evidence, trials: list[TriedMatch]) -> tuple[str, list[str]] | None:
    """A joint that the trials give to different bones, and those bones."""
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
            "name only the right one after the joint or its link, or give it in a --mapping",
        )
    if not all(_same_rest(trial, trials[0]) for trial in trials):
        options = dict.fromkeys(rest_option(trial.candidate.skeleton) for trial in trials)
        return refusal(
            evidence.rig,
            "the rest pose is not the robot's, and several fit the rig",
            f"run again with the right one of {' or '.join(options)}",
        )
    turns = dict.fromkeys(describe_turn(trial.candidate.placement.turn) for trial in trials)
    return refusal(
        evidence.rig,
        f"the armature could be turned against the robot by {' or '.join(turns)} (XYZ Euler, "
        "degrees)",
        "write the right one in a --mapping, as `alignment: {turn_deg: [x, y, z]}`",
    )


def _difference(evidence: Evidence, chosen: TriedMatch, trials: list[TriedMatch]) -> str:
    if contested := _contested(evidence, [chosen, *trials]):
        joint, bones = contested
        return f'joint "{joint}" is bone "{bones[0]}"'
    if not all(_same_rest(trial, chosen) for trial in trials):
        return f"the rest pose is {rest_option(chosen.candidate.skeleton)}"
    return f"the armature is turned by {describe_turn(chosen.candidate.placement.turn)}"

"""Search for the best match of a rig to a robot. The package's docstring derives the method."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....model.errors import InputError
from ....model.mapping import Alignment, RigMapping
from ....model.rig import BoneFrames, Rig
from ....model.robot.limits import Limits
from ..bones import ARMATURE
from ..groups import Pairing, extend_to_ball_joints
from ..skeleton import Skeleton
from .alignment import CLEAR_MISFIT, FAR_BETTER, MUCH_BETTER, Aligner
from .candidate import Candidate
from .choice import TIE, choose_trial, closest_trials, require_names_within_limits
from .cost import (
    MOSTLY,
    ON_AXIS,
    TriedMatch,
    dummy_links,
    least_cost_if_bent,
    root_may_be_a_joint,
    try_candidate,
)
from .evidence import EXACT_HEAD, Evidence
from .half_turns import front_to_back
from .leftovers import bones_without_joints, with_tips
from .movement import Movement, with_detached_bones
from .names import read_names
from .open_questions import require_answered
from .rest_clues import framed_candidate, with_clues
from .rest_pose import find_rest_poses, may_be_bent
from .stated import Stated, read_stated
from .tree_search import propose_by_shape
from .twins import still_twins
from .verdict import no_match, require_supported, unmatched_joints

_SAMPLE_FRAMES = 96
_MAX_REST_FITS = 4  # each takes as long as ten placements


class Match(NamedTuple):
    """The chosen trial, and the names of the moving bones that it gives to no joint."""

    trial: TriedMatch
    unused_bones: list[str]


def match_rig(
    rig: Rig,
    skeleton: Skeleton,
    mapping: RigMapping,
    limits: Limits,
    sample: BoneFrames | None,
    force: bool = False,
    optional: Iterable[str] = (),
) -> Match:
    """Find the bones of the joints, the placement and the rest pose. Raises InputError.

    Args:
        force: Take the best match at the expected rest pose, whatever contradicts it.
        optional: Joints that have something else to follow if they get no bone.
    """
    if sample is not None and len(sample) > _SAMPLE_FRAMES:
        sample = sample[np.linspace(0, len(sample) - 1, _SAMPLE_FRAMES).astype(int)]
    stated = read_stated(rig, skeleton, mapping, optional)
    movement = Movement(rig, sample)
    twins = still_twins(rig, movement)
    names = read_names(rig, skeleton, {*stated.matches.values(), *twins}, stated.covered)
    evidence = Evidence(
        rig, skeleton, limits, sample, movement, names, twins, frozenset(stated.provided)
    )

    search = _Search(evidence, stated, may_bend=not force)
    search.run()
    trials = closest_trials(evidence, search.trials)
    stated.require_kept(rig, trials[0].candidate.pairing)
    if not force:
        clued = [each for trial in trials for each in with_clues(evidence, stated, trial.candidate)]
        if clued:
            trials = closest_trials(evidence, [try_candidate(evidence, each) for each in clued])
        else:
            require_names_within_limits(evidence, search.trials)
        # Before `choose_trial`, since a choice among contradicted matches helps nobody.
        require_supported(evidence, stated, trials)
    chosen = choose_trial(evidence, trials, force)
    if not force:
        require_supported(evidence, stated, [chosen])
        require_answered(evidence, stated, chosen)
    unused_bones = bones_without_joints(evidence, chosen.candidate)
    candidate = _with_undecided_base(evidence, stated, chosen.candidate)
    if candidate is not chosen.candidate:
        chosen = try_candidate(evidence, candidate)
    return Match(chosen, unused_bones)


class _Search:
    """Gathers `trials`: every candidate that was worth fitting, with its cost."""

    def __init__(self, evidence: Evidence, stated: Stated, may_bend: bool) -> None:
        self._evidence = evidence
        self._stated = stated
        self._may_bend = may_bend
        self._given = stated.mapping.alignment or Alignment()
        self._unbent: dict[frozenset[tuple[str, int]], list[TriedMatch]] = {}
        self._bent: set[Pairing] = set()
        self._obstacle: InputError | None = None
        self.trials: list[TriedMatch] = []

    def run(self) -> None:
        """Try the sources of proposals, cheapest first, until one explains everything."""
        evidence, stated = self._evidence, self._stated
        by_name = []
        for named in evidence.names.proposals:
            known = extend_to_ball_joints(evidence.skeleton, {**named, **stated.matches}, named)
            by_name += self._consider(propose_by_shape(evidence, known, stated.covered))
        if self._is_settled():
            return
        self._bend(by_name[:1])
        if self._names_are_borne_out():
            return
        by_shape = []
        if evidence.names.links_of:
            by_shape = self._consider(propose_by_shape(evidence, stated.matches, stated.covered))
            if self._is_settled():
                return
        by_limbs = self._consider(
            propose_by_shape(evidence, stated.matches, stated.covered, bent=True)
        )
        pairings = list(dict.fromkeys([*by_limbs, *by_name, *by_shape]))
        hopeful = sorted(pairings, key=lambda trial: least_cost_if_bent(evidence, trial))
        if not self.trials:
            raise self._obstacle or no_match(evidence)
        self._bend([self._best(), *by_limbs[:2], *hopeful[:_MAX_REST_FITS]])
        best = self._best()
        if best.candidate.rest.bends and not best.inside:
            # At the pose now known, the heads' places tell fingers and limbs apart once more.
            posed = replace(evidence, skeleton=best.candidate.skeleton)
            again = propose_by_shape(posed, stated.matches, stated.covered)
            self._bend(self._consider(again[:_MAX_REST_FITS]))
        self._bend(self._consider(with_tips(evidence, self._best().candidate)))
        found = self._best().candidate
        if found.rest.bends and not found.named and not stated.matches:
            self._bend(self._consider(front_to_back(evidence.skeleton, found.pairing)))

    def _best(self) -> TriedMatch:
        return min(self.trials, key=lambda trial: trial.cost)

    def _consider(self, proposals: Iterable[dict[str, int]]) -> list[TriedMatch]:
        """Fit each at the expected rest pose. Returns the least rotated trial of each."""
        firsts = []
        for matches in proposals:
            key = frozenset(matches.items())
            if key not in self._unbent:
                self._unbent[key] = self._try(matches)
                self.trials += self._unbent[key]
            firsts += self._unbent[key][:1]
        return firsts

    def _try(self, matches: dict[str, int]) -> list[TriedMatch]:
        evidence = self._evidence
        try:
            pairing = self._stated.pair_up(evidence.rig, evidence.skeleton, matches)
        except InputError as error:
            self._obstacle = self._obstacle or error
            return []
        if not pairing.bone_of_axis():
            return []
        pairing = with_detached_bones(evidence.rig, evidence.movement, pairing)
        if self._may_bend and (framed := framed_candidate(evidence, self._stated, pairing)):
            candidates = [framed]
            self._bent.add(pairing)
        else:
            candidates = Aligner(evidence, evidence.skeleton, pairing).candidates(self._given)
        complete = self._stated.is_complete(evidence.skeleton.robot)
        if complete and not may_be_bent(evidence, candidates[0]):
            evidence = replace(evidence, sample=None)  # with no rival, a trial run is wasted
        try:
            return [try_candidate(evidence, candidate) for candidate in candidates]
        except InputError:  # a bone is mirrored or flat; that matters only in the likeliest match
            if self.trials:
                return []
            raise

    def _bend(self, trials: list[TriedMatch]) -> None:
        """Add the rest poses that explain these pairings better."""
        for trial in trials if self._may_bend else []:
            self._bend_one(trial)

    def _bend_one(self, trial: TriedMatch) -> None:
        evidence, unbent = self._evidence, trial.candidate
        axes = evidence.skeleton.robot.axes
        open_slides = [name for name in trial.astray if axes[name].slides]
        if unbent.pairing in self._bent or not (open_slides or may_be_bent(evidence, unbent)):
            return
        best = self._best()
        to_beat = best.cost + TIE
        if not best.inside:  # the limits may yet overrule its names
            to_beat += best.name_bonus
        if least_cost_if_bent(evidence, trial) > to_beat:
            return
        self._bent.add(unbent.pairing)
        stated_rest = self._stated.mapping.rest or ()
        for skeleton, rest in find_rest_poses(evidence, unbent, stated_rest, open_slides):
            for aligned in Aligner(evidence, skeleton, unbent.pairing).candidates(self._given):
                bent = replace(aligned, rest=rest)
                if not bent.crooked and (not rest.doubt or self._worth_asking(unbent, bent)):
                    self.trials.append(try_candidate(evidence, bent))

    def _worth_asking(self, unbent: Candidate, bent: Candidate) -> bool:
        """Return whether a doubtful rest pose explains more than noise, so that we must stop."""
        if self._stated.vouches:
            return False
        misfit = unbent.fit.axis_misfit
        mends_axes = misfit > CLEAR_MISFIT and bent.fit.axis_misfit < MUCH_BETTER * misfit
        mends_heads = bent.fit.worst < FAR_BETTER * unbent.fit.worst
        mends_tips = bent.stray_tips < unbent.stray_tips
        return bool(unbent.crooked) or mends_axes or mends_heads or mends_tips

    def _names_are_borne_out(self) -> bool:
        """Return whether each joint has a bone of its name, and the clip or the heads agree."""
        if not self.trials:
            return False
        best = self._best()
        candidate = best.candidate
        bones = set(candidate.pairing.bone_of_axis().values())
        if candidate.crooked or candidate.rest.doubt or unmatched_joints(self._stated, candidate):
            return False
        if not bones <= {*candidate.named, *self._stated.matches.values()}:
            return False
        if root_may_be_a_joint(self._evidence, candidate):
            return False
        explained = all(share < ON_AXIS for share in best.lost.values())
        most_move = 2 * len(best.lost) > len(bones)
        heads_are_exact = candidate.fit.worst < EXACT_HEAD * candidate.skeleton.size
        return explained and best.inside and (most_move or heads_are_exact)

    def _is_settled(self) -> bool:
        """Return whether the best so far leaves nothing that another match could explain."""
        if not self.trials:
            return False
        evidence = self._evidence
        best = self._best()
        candidate, pairing = best.candidate, best.candidate.pairing
        if may_be_bent(evidence, candidate) or dummy_links(candidate):
            return False
        if best.astray or any(share > MOSTLY for share in best.lost.values()):
            return False
        held = unmatched_joints(self._stated, candidate)
        shared = any(len(group.axes) > 1 for group in pairing.groups)
        if (held or shared) and evidence.movement.between(ARMATURE, pairing.root_bone).moves:
            lossy = any(share > ON_AXIS for share in best.lost.values())
            if lossy or root_may_be_a_joint(evidence, candidate):
                return False
        if held and not pairing.bones().issuperset(evidence.usable_bones):
            return False
        if not shared and len(best.lost) == sum(bool(group.axes) for group in pairing.groups):
            return True
        return not bones_without_joints(evidence, candidate)


def _with_undecided_base(evidence: Evidence, stated: Stated, candidate: Candidate) -> Candidate:
    """Cover both meanings of a still `Base` bone on the first axis.

    The next bone may stand for two joints or, if it has no name, be a mere spacer on that axis.
    Live, nothing has moved yet, and either of the two may turn out to carry the first joint.
    Measured against the base's parent, the second bone shows that joint in both cases.
    """
    pairing, movement = candidate.pairing, evidence.movement
    firsts = pairing.first_groups()
    if stated.mapping.root or not pairing.root_link or len(firsts) != 1:
        return candidate
    first = firsts[0]
    if first.slides or first.base_bone != pairing.root_bone:
        return candidate
    motion = movement.between(first.base_bone, first.bone)
    if len(first.axes) == 1:
        is_decided = motion.rotates or first.bone in {*candidate.named, *stated.matches.values()}
    else:
        is_decided = motion.rotates and motion.hinge_axis is None
    head = candidate.placement.to_robot(evidence.rig.rest[pairing.root_bone, :, 3])
    distance = candidate.skeleton.distance_from_axis(first.axes[0], head)
    if is_decided or distance > candidate.skeleton.tolerance:
        return candidate
    if movement.between(ARMATURE, pairing.root_bone).moves:
        return candidate
    parent = evidence.rig.parents[pairing.root_bone]
    groups = tuple(
        replace(group, base_link=None, base_bone=parent) if group is first else group
        for group in pairing.groups
    )
    return replace(candidate, pairing=Pairing(None, parent, groups))

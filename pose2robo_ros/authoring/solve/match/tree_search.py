"""Propose pairings from the two trees, the heads and the motion.

Dynamic programming runs down the rig. A bone is either skipped, or given a link below that of the
nearest matched bone above it. What is best under a bone depends only on that bone and its link, so
it is computed once. Two branches must not take the same link, so a beam of options is kept.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from ..bones import ARMATURE, bone_ancestors
from .evidence import Evidence
from .names import words_of
from .placement_search import likely_placements
from .rewards import Base, Rewards

_BEAM = 6
_MAX_BONES = 250
_MAX_PROPOSALS = 10
_SCORE_MARGIN = 0.4
_BENT_PLACEMENTS = 3
_LINKS_IN_A_LIMB = 3
_LONGEST_BONES = 8
_SAME_SCALE = 0.02  # relative


class Option(NamedTuple):
    """Matches under one bone. `passed` holds their links, and those between them and the base."""

    score: float
    matches: dict[str, int]
    passed: frozenset[str] = frozenset()

    def goes_with(self, other: Option) -> bool:
        """Return whether the two can be joined: two branches cannot share a line of the robot."""
        return self.passed.isdisjoint(other.matches) and other.passed.isdisjoint(self.matches)

    def joined(self, other: Option) -> Option:
        matches = {**self.matches, **other.matches}
        return Option(self.score + other.score, matches, self.passed | other.passed)


def propose_by_shape(
    evidence: Evidence, known: dict[str, int], covered: Collection[str], bent: bool = False
) -> list[dict[str, int]]:
    """Return ways to complete the `known` matches, best first. `bent` allows any rest pose."""
    skeleton = evidence.skeleton
    settled = {skeleton.body[link] for link in (*known, *covered)}
    links = [link for link in skeleton.robot.link_names if skeleton.body[link] not in settled]
    if all(skeleton.body[link] == skeleton.robot.root for link in links):
        return [known]
    bones = _spare_bones(evidence, known)
    if not bones:
        return [known]

    placements = likely_placements(evidence, known, bones)
    if bent:
        placements = placements[:_BENT_PLACEMENTS]
    rewards = [Rewards(evidence, each.scale, each, bent) for each in placements]
    if bent:
        rewards += [Rewards(evidence, scale, None, bent) for scale in _scales(evidence, bones)]

    scores: dict[frozenset[tuple[str, int]], float] = {frozenset(known.items()): 0.0}
    winners: set[frozenset[tuple[str, int]]] = set()
    for reward in rewards:
        options = [
            (score, frozenset(_in_order(evidence, known, matches).items()))
            for score, matches, _ in _search(evidence, reward, known, bones, links)
            if known.items() <= matches.items()
        ]
        for score, key in options:
            scores[key] = max(score, scores.get(key, 0.0))
        if bent:  # a wrong placement can gather a higher score than a right one that is bent
            winners.update(key for _, key in options[:1])
    ranked = sorted(scores, key=lambda key: (-scores[key], sorted(key)))
    close = [key for key in ranked if scores[key] > scores[ranked[0]] - _SCORE_MARGIN]
    kept = [key for key in ranked if key in winners] + close
    return [dict(sorted(key)) for key in list(dict.fromkeys(kept))[:_MAX_PROPOSALS]]


def _spare_bones(evidence: Evidence, known: dict[str, int]) -> list[int]:
    """Return the bones that the search may use.

    Of a generated rig, one family of bones is enough; of a huge one, those that move.
    """
    rig = evidence.rig
    taken = set(known.values())
    bones = [bone for bone in evidence.usable_bones if bone not in taken]
    originals = [bone for bone in bones if words_of(rig.bone_names[bone])[:1] == ("org",)]
    if originals:
        return originals[:_MAX_BONES]
    if len(bones) > _MAX_BONES:
        bones.sort(key=lambda bone: not evidence.movement.between(rig.parents[bone], bone).moves)
    return sorted(bones[:_MAX_BONES])


def _scales(evidence: Evidence, bones: list[int]) -> list[float]:
    """Return likely units in a metre: the scene's, and that which fits most limbs' lengths."""
    rig, skeleton = evidence.tree, evidence.skeleton
    heads = rig.rest[..., 3]
    children = [bone for bone in bones if rig.parents[bone] != ARMATURE]
    found = np.linalg.norm(heads[children] - heads[[rig.parents[b] for b in children]], axis=1)
    bodies = [link for link, body in skeleton.body.items() if link == body]
    wanted = np.array(
        [
            np.linalg.norm(skeleton.origin[link] - skeleton.origin[upper])
            for link in bodies
            for upper in [up for up in skeleton.above[link] if up in bodies][:_LINKS_IN_A_LIMB]
        ]
    )
    found = found[found > 0]
    wanted = wanted[wanted > skeleton.tolerance]
    scales = [1 / evidence.scene_metres]
    if len(found) and len(wanted):
        ratios = np.log(found[:, None] / wanted)
        guesses = ratios[np.argsort(-found)[:_LONGEST_BONES]].ravel()
        errors = np.abs(ratios - guesses[:, None, None]).min(axis=2)
        votes = (1 / (1 + errors / _SAME_SCALE)).sum(axis=1)
        best = float(np.exp(guesses[votes.argmax()]))
        if abs(best / scales[0] - 1) > _SAME_SCALE:
            scales.append(best)
    return scales


def _search(
    evidence: Evidence, rewards: Rewards, known: dict[str, int], bones: list[int], links: list[str]
) -> list[Option]:
    link_of = {bone: link for link, bone in known.items()}
    choices = {bone: rewards.links_for(bone, links) for bone in bones}
    searched = [bone for bone in bones if choices[bone]] + list(link_of)
    children: dict[int, list[int]] = {bone: [] for bone in (ARMATURE, *searched)}
    for bone in searched:
        parent = next(up for up in bone_ancestors(evidence.tree, bone) if up in children)
        children[parent].append(bone)

    @cache
    def under(bone: int, base: Base, skipped: int) -> list[Option]:
        options = [Option(0.0, {})]
        # Strong branches go first, or a weak one's claims on their links would fill the beam.
        branches = [at(child, base, skipped) for child in children[bone]]
        for more in sorted(branches, key=lambda more: -more[0].score):
            pairs = [(one, other) for one in options for other in more if one.goes_with(other)]
            pairs.sort(key=lambda pair: -pair[0].score - pair[1].score)
            options = _best([one.joined(other) for one, other in pairs[:_BEAM]])
        return options

    @cache
    def passed(base: str | None, link: str, is_known: bool) -> frozenset[str]:
        above = evidence.skeleton.above[link]
        if is_known or link not in evidence.skeleton.next_links(base):
            return frozenset([link])  # it may well hang from a bone of another tree
        between = above[: above.index(base)] if base else above
        root = evidence.skeleton.robot.root
        return frozenset([link, *(up for up in between if evidence.skeleton.body[up] != root)])

    def at(bone: int, base: Base, skipped: int) -> list[Option]:
        if bone in link_of:
            options = []
            earned = {link_of[bone]: 1.0 + rewards.of(base, bone, link_of[bone], skipped)}
        else:
            options = list(under(bone, base, skipped + 1))
            below = evidence.skeleton.next_links(base.link)
            earned = {
                link: rewards.of(base, bone, link, skipped)
                for link in choices[bone]
                if link in below or base.link is None
            }
        for link, reward in earned.items():
            if reward:
                own = Option(reward, {link: bone}, passed(base.link, link, bone in link_of))
                options += map(own.joined, under(bone, Base(bone, link), 0))
        return _best(options)

    return under(ARMATURE, Base(ARMATURE, None), 0)


def _best(options: list[Option]) -> list[Option]:
    """Keep the best options, and the empty one, so that another branch can have the links."""
    best = sorted(options, key=lambda option: -option.score)[:_BEAM]
    if all(option.matches for option in best):
        best.append(Option(0.0, {}))
    return best


def _in_order(evidence: Evidence, known: dict[str, int], matches: dict[str, int]) -> dict[str, int]:
    """Drop the matches that put a link below one whose bone is on another branch."""
    skeleton = evidence.skeleton
    kept = dict(matches)
    for link in sorted(matches, key=lambda link: len(skeleton.above[link])):
        above = bone_ancestors(evidence.tree, matches[link])
        for base in [up for up in skeleton.above[link] if up in kept]:
            heads_a_tree = above == [ARMATURE]
            if kept[base] in above or heads_a_tree or (base in known and link in known):
                break
            base_is_fixed = skeleton.body[base] != base or base == skeleton.robot.root
            if link in known or (base_is_fixed and base not in known):
                del kept[base]
            else:
                del kept[link]
                break
    return {**kept, **known}

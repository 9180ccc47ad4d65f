"""Placements that lay many heads on joints, found without knowing which bone is which.

As in RANSAC, a minimal sample gives a hypothesis: one long bone laid on one limb of the robot. Each
is scored by how many other heads land on joints, and the best are refined by iterative closest
point.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import rotvec_to_matrix
from ....model.rig import Rig
from ..bones import ARMATURE, bone_ancestors
from ..placement import RIGHT_ANGLE_ROTATIONS, Placement, same_rotation
from ..skeleton import Skeleton
from .evidence import Evidence

REACH = 1.5  # tolerances: how far a head may be from a joint, under a placement not yet fitted
_LONGEST_BONES = 6
_LEVEL_BONES = 2
_LINKS_IN_A_LIMB = 4  # one bone may span a ball joint's three links
_PARALLEL = 0.97  # cosine
_SAME_SLOPE = 0.1  # difference of sines
_NEAR_SCENE_SCALE = 0.3  # relative
_SQUARE_BONUS = 0.2  # heads: a rotation by right angles wins a tie
_REFINED = 60
_KEPT = 8


class _Guess(NamedTuple):
    """A trial placement.

    robot point = metres * head @ rotation + shift.
    """

    rotation: Array
    metres: float
    shift: Array


def likely_placements(
    evidence: Evidence, known: dict[str, int], spare_bones: list[int]
) -> list[Placement]:
    """Return placements that put many heads on joints, the best first. `known` bones are fixed."""
    search = _Search(evidence, known, spare_bones)
    guesses = sorted(search.guesses(), key=lambda guess: -search.score(guess))
    ranked = []
    for guess in map(search.refined, guesses[:_REFINED]):
        if guess.metres > 0:
            is_square = np.abs(guess.rotation).max(axis=0).min() > 1 - 1e-12
            score = round(search.score(guess) + _SQUARE_BONUS * float(is_square), 3)
            offset = -(guess.rotation @ guess.shift) / guess.metres
            ranked.append((score, Placement(guess.rotation, 1 / guess.metres, offset)))
    ranked.sort(key=lambda entry: (-entry[0], -np.trace(entry[1].rotation)))
    kept: list[Placement] = []
    for _, placement in ranked:
        if len(kept) < _KEPT and not any(search.alike(placement, other) for other in kept):
            kept.append(placement)
    return kept


class _Search:
    def __init__(self, evidence: Evidence, known: dict[str, int], spare_bones: list[int]) -> None:
        skeleton = evidence.skeleton
        bones = [*known.values(), *spare_bones]
        links = [
            link
            for link in skeleton.robot.link_names
            if skeleton.body[link] == link or link in known
        ]
        self._scene_metres = evidence.scene_metres
        self._reach = REACH * skeleton.tolerance
        self._heads = evidence.rig.rest[bones, :, 3]
        self._origins = np.array([skeleton.origin[link] for link in links])
        self._long_bones = _long_bones(evidence.tree, bones)
        self._limbs = _limbs(skeleton, links)
        self._barred = np.zeros((len(bones), len(links)))
        for row, link in enumerate(known):
            self._barred[row] = np.inf
            self._barred[row, links.index(link)] = 0.0

    def guesses(self) -> Iterator[_Guess]:
        yield _Guess(np.eye(3), self._scene_metres, np.zeros(3))
        for upper, lower in self._long_bones:
            bone = self._heads[lower] - self._heads[upper]
            middle = (self._heads[lower] + self._heads[upper]) / 2
            barred = self._barred[upper, self._limbs[:, 0]] + self._barred[lower, self._limbs[:, 1]]
            for start, end in self._origins[self._limbs[barred == 0]]:
                metres = float(np.linalg.norm(end - start) / np.linalg.norm(bone))
                scales = {metres}
                if abs(metres / self._scene_metres - 1) < _NEAR_SCENE_SCALE:
                    scales.add(self._scene_metres)
                for rotation in _rotations_onto(bone, end - start):
                    for scale in scales:
                        yield _Guess(rotation, scale, (start + end) / 2 - scale * middle @ rotation)

    def _gaps(self, guess: _Guess) -> Array:
        """Return the distances (bones, links) from the heads to the joints, in metres."""
        offsets = (guess.metres * self._heads @ guess.rotation + guess.shift)[
            :, None
        ] - self._origins
        return np.asarray(np.sqrt(np.einsum("bli,bli->bl", offsets, offsets)) + self._barred)

    def score(self, guess: _Guess) -> float:
        """Return about the number of heads on a joint, plus that of joints under a head."""
        gaps = self._gaps(guess)
        nearest = np.concatenate([gaps.min(axis=0), gaps.min(axis=1)])
        return float(np.maximum(1 - nearest / self._reach, 0).sum())

    def refined(self, guess: _Guess) -> _Guess:
        """Return the scale and shift that fit the heads near a joint best."""
        for _ in range(3):
            gaps = self._gaps(guess)
            close = gaps.min(axis=1) < self._reach
            if close.sum() < 2:
                break
            source = self._heads[close] @ guess.rotation
            target = self._origins[gaps.argmin(axis=1)[close]]
            metres = guess.metres
            if np.ptp(target, axis=0).max() > self._reach:
                spokes = source - source.mean(axis=0)
                metres = float((spokes * target).sum() / (spokes * spokes).sum())
            guess = _Guess(guess.rotation, metres, (target - metres * source).mean(axis=0))
        return guess

    def alike(self, first: Placement, second: Placement) -> bool:
        apart = float(np.abs(first.to_robot(self._heads) - second.to_robot(self._heads)).max())
        if same_rotation(first.rotation, second.rotation):
            return apart < self._reach
        return apart < self._reach / 4


def _rotations_onto(bone: Array, limb: Array) -> list[Array]:
    """Return rotations that point the bone along the limb: square, or upright at any heading."""
    bone = bone / np.linalg.norm(bone)
    limb = limb / np.linalg.norm(limb)
    rotations = list(RIGHT_ANGLE_ROTATIONS[bone @ RIGHT_ANGLE_ROTATIONS @ limb > _PARALLEL])
    has_heading = np.hypot(bone[0], bone[1]) > 0.3
    if has_heading and abs(limb[2] - bone[2]) < _SAME_SLOPE:
        heading = np.arctan2(bone[1], bone[0]) - np.arctan2(limb[1], limb[0])
        rotations.append(rotvec_to_matrix([0.0, 0.0, heading]))
    return rotations


def _limbs(skeleton: Skeleton, links: list[str]) -> Array:
    """Return the rows (limbs, 2) of links that are one above the other and well apart."""
    limbs = []
    for row, link in enumerate(links):
        for upper in [up for up in skeleton.above[link] if up in links][:_LINKS_IN_A_LIMB]:
            length = np.linalg.norm(skeleton.origin[link] - skeleton.origin[upper])
            if length > 2 * skeleton.tolerance:
                limbs.append((links.index(upper), row))
    return np.array(limbs, dtype=int).reshape(-1, 2)


def _long_bones(rig: Rig, bones: list[int]) -> list[tuple[int, int]]:
    """Return pairs of rows in `bones`, a parent's and a child's, whose heads are far apart."""
    row_of = {bone: row for row, bone in enumerate(bones)}
    edges = []
    for bone, row in row_of.items():
        parent = next(up for up in bone_ancestors(rig, bone) if up in row_of or up == ARMATURE)
        span = rig.rest[bone, :, 3] - rig.rest[parent, :, 3]
        if parent == ARMATURE or not span.any():
            continue
        weight = float(np.linalg.norm(span))
        if bone not in rig.parents:  # controls tend to hang off a chain's end
            weight /= 2
        is_level = abs(span[2]) < np.hypot(span[0], span[1])
        edges.append((weight, is_level, (row_of[parent], row)))
    edges.sort(reverse=True)
    longest = [rows for _, _, rows in edges[:_LONGEST_BONES]]
    # The level ones tell the heading, which a humanoid's long upright bones do not.
    level = [rows for _, is_level, rows in edges if is_level][:_LEVEL_BONES]
    return list(dict.fromkeys(longest + level))

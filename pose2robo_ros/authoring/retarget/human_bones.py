"""Find which bone is which part of a person: by names, or else by the skeleton's shape.

A part is named for the joint at the bone's head: `left_knee` is the shin, `left_elbow` the forearm.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations, pairwise, product

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest
from ...model.geometry.rotations import unit
from ...model.rig import BoneFrames, Rig
from .anatomy import ARM, CONTROL_WORDS, LEG, SIDES, mirrored_limbs, named_side, side_and_words
from .vectors import cross, direction, length, unrotated

NEEDED_BONES = tuple(f"{side}_{part}" for side in SIDES for part in LEG + ARM)
HUMAN_PARTS = (*NEEDED_BONES, "left_toe", "right_toe", "head")

# The surest word comes first. "Leg" is the shin where there is an "UpLeg", "Shoulder" is the upper
# arm only where there is no "Arm", and "Foot" is the toe where there is an "Ankle".
_WORDS = {
    "knee": "knee shin calf lowerleg lowleg loleg leglower tibia leg",
    "hip": "thigh upleg upperleg legupper femur leg hip",
    "ankle": "ankle foot",
    "toe": "toebase toe toes ball foot",
    "elbow": "forearm lowerarm lowarm loarm armlower elbow radius",
    "shoulder": "upperarm uparm armupper arm shldr humerus shoulder",
    "wrist": "wrist hand",
}
_FILLERS = {"joint", "jnt", "bone", "bend", "bind"}
_MIN_SEGMENT = 0.1  # of the other one, in a limb that is known by name
_MAX_STRETCH = 1.5
_MAX_UNEVEN = 2.6  # the ratio of a limb's two segments
_ARM_OVER_LEG = (0.4, 1.4)  # about 0.6 in a person
_LOWER_OVER_UPPER = 0.7  # the least in a person
_STRAIGHT = 0.9995  # a path this close to its chord is one segment, cut up by twist bones
_MAX_ORNAMENT = 0.8  # of the shorter limbs
_CLEARLY_BENT = np.sin(np.radians(25))
_ONE_PLANE = 0.8  # the length of the mean of a hinge's unit axes; a ball joint's is shorter
_SAMPLE_FRAMES = 30
_MAX_LIMB_BONES = 12  # bones


def find_bones(rig: Rig, sample: BoneFrames, chosen: Mapping[str, str]) -> dict[str, int]:
    """Return the bone of each of `HUMAN_PARTS` that there is. Raises InputError.

    `chosen` names the bones of some parts, and overrides what is found.
    """
    given = {}
    for part, name in chosen.items():
        if name not in rig.bone_names:
            hint = suggest(name, rig.bone_names)
            raise InputError(f'{rig.source}: no bone "{name}" for the map\'s {part}; {hint}')
        given[part] = rig.bone_names.index(name)
    bones = named_bones(rig) | given
    missing = [part for part in NEEDED_BONES if part not in bones]
    stride = max(1, len(sample) // _SAMPLE_FRAMES)
    poses = np.concatenate([rig.rest[None, :, :, 3], sample.pose[::stride, :, :, 3]])
    if missing:
        bones = _by_shape(rig, poses) | given
    if not all(part in bones for part in NEEDED_BONES):
        raise InputError(
            f"{rig.source}: is not a human skeleton: no bone is named as {listing(missing, 3)}, "
            "and it is not shaped as a person. Name the bones under `human` in a `mapping=` file, "
            "or use `pose2robo solve` for a rig that was built for the robot"
        )
    _require_lengths(rig, bones)
    if not given:
        _require_joined(rig, bones, poses)
    if missing and not given:
        _require_hinges(rig, bones, sample.pose)
    for side in SIDES:
        ankle = bones[f"{side}_ankle"]
        below = [bone for bone, parent in enumerate(rig.parents) if parent == ankle]
        if len(below) == 1:
            bones.setdefault(f"{side}_toe", below[0])
    return {part: bones[part] for part in HUMAN_PARTS if part in bones}


def _require_hinges(rig: Rig, bones: Mapping[str, int], poses: Array) -> None:
    """Test limbs that were found by shape. If one is a bone off, its knee is a ball joint."""
    for side, parts in product(SIDES, (LEG, ARM)):
        limb = [bones[f"{side}_{part}"] for part in parts]
        upper, lower = direction(np.diff(poses[..., 3][:, limb], axis=1)).swapaxes(0, 1)
        bends = cross(upper, lower)
        axes = direction(unrotated(poses[:, limb[0], :, :3], bends))[length(bends) > _CLEARLY_BENT]
        if len(axes) and length(axes.mean(axis=0)) < _ONE_PLANE:
            raise InputError(
                f"{rig.source}: its bones' names are unknown, and by shape the {side} {parts[1]} "
                f'would be "{rig.bone_names[limb[1]]}", which does not bend as a hinge; name the '
                "bones under `human` in a `mapping=` file"
            )


def _require_lengths(rig: Rig, bones: Mapping[str, int]) -> None:
    for side, parts in product(SIDES, (LEG, ARM)):
        limb = [bones[f"{side}_{part}"] for part in parts]
        lengths = _segment_lengths(rig.rest[:, :, 3], limb)
        if not lengths.min() > _MIN_SEGMENT * lengths.max():
            raise InputError(
                f"{rig.source}: {listing(rig.bone_names[bone] for bone in limb)} are no {side} "
                f"{', '.join(parts)}, since two of them lie together; name the right bones under "
                "`human` in a `mapping=` file"
            )


def _require_joined(rig: Rig, bones: Mapping[str, int], poses: Array) -> None:
    """Refuse a skeleton in which a converter has put the right names on the wrong bones.

    Either sign alone is innocent: an animator's limb stretches, and a game's bones have no parents.
    """
    for side, parts in product(SIDES, (LEG, ARM)):
        for upper, lower in pairwise(bones[f"{side}_{part}"] for part in parts):
            apart = np.linalg.norm(poses[:, upper] - poses[:, lower], axis=1)
            if apart.max() > _MAX_STRETCH * apart.min() and not _hangs_from(rig, lower, upper):
                raise InputError(
                    f'{rig.source}: "{rig.bone_names[lower]}" neither hangs from '
                    f'"{rig.bone_names[upper]}" nor keeps its distance, so the names seem to be on '
                    "the wrong bones; name the right ones under `human` in a `mapping=` file"
                )


def named_bones(rig: Rig) -> dict[str, int]:
    """Find the parts by name.

    Words before a part's own, such as `DEF` or `Bip01`, tell one set of bones from another.
    """
    families: dict[tuple[str, ...], dict[tuple[str | None, str], int]] = {}
    for bone, name in sorted(enumerate(rig.bone_names), key=lambda item: len(item[1])):
        side, words = side_and_words(name)
        words = [word for word in words if not word.isdigit() and word not in _FILLERS]
        for cut in range(len(words)):
            family = families.setdefault(tuple(words[:cut]), {})
            family.setdefault((side, "".join(words[cut:])), bone)

    def parts_of(prefix: tuple[str, ...]) -> dict[str, int]:
        family = families[prefix]
        bones: dict[str, int] = {}
        for side in SIDES:
            for part, words in _WORDS.items():
                found = (family[side, word] for word in words.split() if (side, word) in family)
                bone = next((bone for bone in found if bone not in bones.values()), None)
                if bone is not None:
                    bones[f"{side}_{part}"] = bone
        return bones

    def preference(prefix: tuple[str, ...]) -> tuple[int, bool, bool]:
        count = len(parts_of(prefix).keys() & NEEDED_BONES)
        return count, CONTROL_WORDS.isdisjoint(prefix), "def" in prefix

    if not families:
        return {}
    best = max(families, key=preference)
    bones = parts_of(best)
    for prefix in sorted(families, key=lambda prefix: (prefix != best, "org" not in prefix)):
        if (None, "head") in families[prefix] and CONTROL_WORDS.isdisjoint(prefix):
            bones["head"] = families[prefix][None, "head"]
            break
    return bones


def _segment_lengths(points: Array, limb: list[int]) -> Array:
    return np.asarray(np.linalg.norm(np.diff(points[limb], axis=0), axis=1))


def _has_proportions(rig: Rig, bones: Mapping[str, int]) -> bool:
    rest = rig.rest[:, :, 3]
    for side in SIDES:
        leg, arm = (
            _segment_lengths(rest, [bones[f"{side}_{part}"] for part in parts])
            for parts in (LEG, ARM)
        )
        if not all(limb.max() < _MAX_UNEVEN * limb.min() for limb in (leg, arm)):
            return False
        if not _ARM_OVER_LEG[0] < arm.sum() / leg.sum() < _ARM_OVER_LEG[1]:
            return False
    return True


def _by_shape(rig: Rig, poses: Array) -> dict[str, int]:
    """Find the parts by shape, or return {}. `poses` is (frames, bones, 3), the rest pose first."""
    rest = poses[0]
    pairs = mirrored_limbs(rig.parents, rest, lambda path: len(path) >= 3)
    # Hair and skirts come in pairs too, but are shorter. Six legs or wings are not.
    spans = [_segment_lengths(rest, first).sum() for first, _ in pairs]
    least = _MAX_ORNAMENT * min(sorted(spans)[-2:], default=0.0)
    pairs = [pair for pair, span in zip(pairs, spans, strict=True) if span > least]
    if len(pairs) != 2:
        return {}
    limbs = []
    for first, second in pairs:
        # A collar bone, or the half of a pelvis, may begin in the middle of the body.
        widths = np.linalg.norm(poses[:, first[:2]] - poses[:, second[:2]], axis=2).mean(axis=0)
        begins = int(widths[0] < widths[1] / 3)
        limbs.append([_two_segments(poses, path[begins:]) for path in (first, second)])
    if not all(limb for pair in limbs for limb in pair):
        return {}
    # The legs hang nearer to the root, from which `pairs` was found, or else they are longer.
    legs, arms = limbs
    siblings = rig.parents[pairs[0][0][0]] == rig.parents[pairs[1][0][0]]
    arms_are_longer = _segment_lengths(rest, arms[0]).sum() > _segment_lengths(rest, legs[0]).sum()
    nearer_to_root = _hangs_from(rig, pairs[1][0][0], rig.parents[pairs[0][0][0]])
    if arms_are_longer and (siblings or not nearer_to_root):
        legs, arms = arms, legs
    hips, shoulders = (poses[:, [pair[0][0], pair[1][0]]] for pair in (legs, arms))
    if _first_is_left(rig, poses, legs, (shoulders - hips).sum(axis=1)):
        left_to_right = hips[:, 1] - hips[:, 0]
    else:
        left_to_right = hips[:, 0] - hips[:, 1]
        legs.reverse()
    if ((shoulders[:, 1] - shoulders[:, 0]) * left_to_right).sum() < 0:
        arms.reverse()
    bones = {
        f"{side}_{part}": bone
        for parts, pair in ((LEG, legs), (ARM, arms))
        for side, limb in zip(SIDES, pair, strict=True)
        for part, bone in zip(parts, limb, strict=True)
    }
    arm_paths = next(pair for pair in pairs if arms[0][0] in pair[0] + pair[1])
    neck = _neck(rig, [path[0] for path in arm_paths])
    if neck:
        bones["head"] = neck[-1]
    return bones if _has_proportions(rig, bones) else {}


def _hangs_from(rig: Rig, bone: int, ancestor: int) -> bool:
    while bone >= 0 and bone != ancestor:
        bone = rig.parents[bone]
    return bone >= 0


def _two_segments(poses: Array, path: list[int]) -> list[int]:
    """Find the three bones at the ends of a path's two long, rigid segments.

    Twist bones cut a segment into parts that stay in line, and those count as one.
    """
    points = poses[:, path[:_MAX_LIMB_BONES]]
    apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    walked = np.concatenate([[0.0], np.diagonal(apart[0], 1).cumsum()])

    def worth(trio: tuple[int, ...]) -> float:
        lengths = [walked[end] - walked[start] for start, end in pairwise(trio)]
        chords = [apart[:, start, end].min() for start, end in pairwise(trio)]
        rigid = all(
            end == start + 1 or chord >= _STRAIGHT * path
            for (start, end), chord, path in zip(pairwise(trio), chords, lengths, strict=True)
        )
        # The upper segment is the longer one, which tells an upper arm from a collar bone. Of
        # equal trios, the shorter leaves out the hand.
        upper, lower = lengths
        return float(rigid * (min(_LOWER_OVER_UPPER * upper, lower) - 0.01 * lower))

    trios = combinations(range(points.shape[1]), 3)
    return [path[index] for index in max(trios, key=worth, default=())]


def _first_is_left(rig: Rig, poses: Array, legs: list[list[int]], up: Array) -> bool:
    """Tell the legs apart by name, or else by how the knees bend and the toes point."""
    if side := named_side(rig.bone_names[bone] for bone in legs[0]):
        return side == "left"
    forward = np.zeros_like(up)
    for hip, knee, ankle in legs:
        forward += 2 * poses[:, knee] - poses[:, hip] - poses[:, ankle]
        for toe in (bone for bone, parent in enumerate(rig.parents) if parent == ankle):
            forward += poses[:, toe] - poses[:, ankle]
    across = poses[:, legs[0][0]] - poses[:, legs[1][0]]
    return bool((np.cross(unit(up), forward) * across).sum() > 0)


def _neck(rig: Rig, arm_roots: list[int]) -> list[int]:
    """List the bones from the chest's third branch up to where it forks or ends."""
    neck: list[int] = []
    parent = rig.parents[arm_roots[0]]
    while True:
        below = [b for b, above in enumerate(rig.parents) if above == parent and b not in arm_roots]
        if len(below) != 1:
            return neck
        parent = below[0]
        neck.append(parent)

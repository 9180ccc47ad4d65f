"""The names of a body's parts, and how to find limbs in a skeleton or a robot."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from ...model.arrays import Array

SIDES = ("left", "right")
LEG = ("hip", "knee", "ankle")
ARM = ("shoulder", "elbow", "wrist")
# The contact sites: the parts of a body that can rest on the floor. The feet come first.
SITES = (
    *(f"{side}_{part}" for part in ("foot", "knee", "hand", "elbow") for side in SIDES),
    "hips",
    "chest",
)
FEET = 2
FINGERS = ("thumb", "index", "middle", "ring", "little")
# Words in the names of an animator's controls, which deform nothing.
CONTROL_WORDS = frozenset({"mch", "ik", "fk", "ctrl", "ctl", "vis", "wgt", "tweak"})

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SIDE_WORDS = {"l": "left", "left": "left", "r": "right", "right": "right"}
_JOINED_SIDE = re.compile(
    r"(left|right|l|r)((?:leg|arm|hip|knee|ankle|foot|toe|shoulder|elbow|wrist|hand|thigh|shin|"
    r"calf|femur|tibia|humerus|radius|forearm|up|low)[a-z]*)"
)
_FINGER_WORD = re.compile(r"[lr]?(thumb|index|mid|ring|little|pink)(dle|y|ie|finger)?")
_FINGER_STEMS = dict(zip(("thumb", "index", "mid", "ring", "little"), FINGERS, strict=True))
_MIRROR_TOLERANCE = 0.2  # left and right differ by a few percent in captured skeletons
_TWINS = 1.001  # the ratio of two lengths that come from one drawing
_MIN_LIMB = 0.15  # of the longest path in the tree


def side_and_words(name: str) -> tuple[str | None, list[str]]:
    """Split a name into its side and its other words.

    `mixamorig:LeftUpLeg` gives "left" and ["up", "leg"].
    """
    words: list[str] = []
    for word in _WORD.findall(re.split(r"[:|]", name)[-1]):
        joined = _JOINED_SIDE.fullmatch(word.lower())
        words += joined.groups() if joined else [word.lower()]
    side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), None)
    return side, [word for word in words if word not in _SIDE_WORDS]


def finger_named(words: Iterable[str]) -> str | None:
    """Return which of `FINGERS` the words of a name mean, if any."""
    for word in words:
        if found := _FINGER_WORD.fullmatch(word):
            return _FINGER_STEMS.get(found[1], "little")
    return None


def named_side(names: Iterable[str]) -> str | None:
    """Return the side that most of these names give, or None if they give neither."""
    sides = [side_and_words(name)[0] for name in names]
    if sides.count("left") == sides.count("right"):
        return None
    return max(SIDES, key=sides.count)


def nearest_axis(direction: Array) -> Array:
    """Return the nearest of the six coordinate directions."""
    index = int(np.abs(direction).argmax())
    return np.asarray(np.eye(3)[index] * (1.0 if direction[index] >= 0 else -1.0))


def mirrored_limbs(
    parents: Sequence[int],
    points: Array,
    is_limb: Callable[[list[int]], bool],
    reach: Array | None = None,
) -> list[tuple[list[int], list[int]]]:
    """Find pairs of long chains that hang from one node and are alike, as two arms or legs are.

    Only lengths are compared, so the pose does not matter. Each chain is a branch's longest path.
    What lies inside a limb, such as its fingers, is not searched.

    Args:
        reach: How far each node extends beyond its own point.
    """
    children: dict[int, list[int]] = {node: [] for node in range(-1, len(parents))}
    for node, parent in enumerate(parents):
        children[parent].append(node)
    order = list(children[-1])
    for node in order:
        order += children[node]
    length = np.zeros(len(parents)) if reach is None else np.array(reach)
    path: dict[int, list[int]] = {}
    for node in reversed(order):
        spans = {
            child: length[child] + float(np.linalg.norm(points[child] - points[node]))
            for child in children[node]
        }
        path[node] = [node]
        if spans:
            longest = max(spans, key=spans.__getitem__)
            length[node] = spans[longest]
            path[node] += path[longest]

    def difference(pair: tuple[int, int]) -> float:
        first, second = (path[node] for node in pair)
        uneven = abs(len(first) - len(second)) * _MIRROR_TOLERANCE / 3
        # A tool, or a misplaced frame, may lengthen one of two twins beyond its last joint.
        to_last_joints = [length[chain[0]] - length[chain[-1]] for chain in (first, second)]
        if max(to_last_joints) < _TWINS * min(to_last_joints):
            return uneven
        return float(abs(np.log(length[first[0]] / length[second[0]])) + uneven)

    pairs = []
    waiting = [-1]
    while waiting:
        branches = children[waiting.pop()]
        long = [node for node in branches if length[node] > _MIN_LIMB * length.max()]
        paired: set[int] = set()
        for pair in sorted(combinations([n for n in long if is_limb(path[n])], 2), key=difference):
            if difference(pair) < _MIRROR_TOLERANCE and paired.isdisjoint(pair):
                paired.update(pair)
                pairs.append((path[pair[0]], path[pair[1]]))
        waiting += [node for node in long if node not in paired]
    return pairs

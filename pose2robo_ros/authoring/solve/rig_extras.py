"""What a rig says besides its poses: properties for joints, hints for large turns, and markers."""

from __future__ import annotations

import math
import re

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, suggest
from ...model.rig import BoneFrames, Rig, RigProperty
from .bones import bone_ancestors

_FILLER_WORDS = frozenset({"joint", "link", "key", "ctrl", "control", "angle", "value"})
_SIDES = {"l": "left", "r": "right"}


def property_index(rig: Rig, name: str, where: str) -> int:
    """Return a property's column of `BoneFrames.values`. Raises InputError."""
    names = [each.name for each in rig.properties]
    if name not in names:
        raise InputError(
            f'{where}: the rig has no custom property or shape key "{name}"; {suggest(name, names)}'
        )
    return names.index(name)


def property_named_after(rig: Rig, joint: str, link: str) -> RigProperty | None:
    """Return the one property that is named after the joint, or else after its link."""
    for name in (joint, link):
        fitting = [each for each in rig.properties if each.name == name] or [
            each for each in rig.properties if _words(name) in _readings(each.name)
        ]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _readings(name: str) -> list[list[str]]:
    """Return what a name may stand for: for `left_eye/blink`, `blink` or `left_eye_blink`."""
    return [words for words in (_words(name), _words(name.rpartition("/")[2])) if words]


def _words(name: str) -> list[str]:
    """Return a name's words, which are the same for `EyeLid.L` and `left_eye_lid_joint`."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return sorted(_SIDES.get(word, word) for word in words if word not in _FILLER_WORDS)


def default_scale_and_offset(
    found: RigProperty, lower: float, upper: float, rest: float
) -> tuple[float, float]:
    """Return the terms of `position = scale * value + offset`, where a mapping gives neither.

    A fraction goes from the joint's rest position at 0 to its farther limit at 1. Any other
    property is the position itself, in rad or m.
    """
    if not (found.fraction and math.isfinite(upper - lower)):
        return 1.0, 0.0
    start = min(max(rest, lower), upper)
    end = upper if upper - start >= start - lower else lower
    return end - start, start


def hinted_angles(rig: Rig, frames: BoneFrames, bone: int, base: int, axis: Array) -> Array:
    """Return the large steps so far (frames,) of `bone` against `base`, about `axis`.

    The axis is in the armature at rest. Unwrap a joint's angles less these, then add them again.
    """
    if frames.turn_hints is None:
        return np.zeros(len(frames))
    signs = np.zeros(len(rig.bone_names) + 1)  # the last is the armature object's
    signs[[bone, *bone_ancestors(rig, bone)]] += 1
    signs[[base, *bone_ancestors(rig, base)]] -= 1
    return np.asarray(frames.turn_hints @ axis @ signs[:-1])


def marker_times(rig: Rig, numbers: Array) -> list[tuple[str, float]]:
    """Return the markers within these frames, as names and seconds from the first frame."""
    inside = [each for each in rig.markers if numbers[0] <= each.frame <= numbers[-1]]
    inside.sort(key=lambda marker: marker.frame)
    return [(each.name, float(each.frame - numbers[0]) / rig.fps) for each in inside]

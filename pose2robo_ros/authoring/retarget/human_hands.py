"""Read a person's hand from the positions of its bones: where it points, and how it is closed."""

from __future__ import annotations

import re

import numpy as np

from ...model.arrays import Array
from ...model.rig import Rig
from .anatomy import ARM, CONTROL_WORDS, FINGERS, finger_named, nearest_axis, side_and_words
from .tracks import Tracks
from .vectors import angle_between, cross, direction, dot, length, perpendicular, unrotated

_MAX_WRIST_BEND = np.radians(65)  # on average; a tip that lies further aside is a placeholder
_ALONG_AN_AXIS = np.cos(np.radians(2))
_MIN_LENGTH = 1e-3  # of the whole skeleton's size
_FIST_BEND = np.radians(80)  # of each of a finger's three joints
_THUMB_BEND = np.radians(50)  # of each of the thumb's two
_BIPED_FINGER = re.compile(r"Finger([0-4])\d?(Nub)?$")  # 3ds Max numbers them from the thumb


class Hand:
    """The bones beyond one wrist. Points are the heads of all bones, as (frames, bones, 3)."""

    def __init__(self, rig: Rig, side: str, wrist: int) -> None:
        self.side = side
        self._wrist = wrist
        rest = rig.rest[:, :, 3]
        apart = length(rest - rest[wrist]) > _MIN_LENGTH * np.ptp(rest, axis=0).max()
        chains = {finger: _finger_chain(rig, side, finger) for finger in FINGERS}
        self._fingers = {
            name: [bone for bone in own if apart[bone]] for name, own in chains.items()
        }
        self._knuckles = {name: _knuckle(own) for name, own in self._fingers.items() if own}
        self._tips = [bone for name, bone in self._knuckles.items() if name != "thumb"]
        if not self._tips:
            children = [bone for bone, parent in enumerate(rig.parents) if parent == wrist]
            self._tips = [bone for bone in children if apart[bone] and bone not in chains["thumb"]]

    def directions(self, points: Array) -> tuple[Array | None, Array | None]:
        """Return where the hand points, and its normal. Either is None if no bones show it.

        The normal is the cross product of the first and the thumb's side, on both hands.
        """
        if not self._tips:
            return None, None
        along = direction(points[:, self._tips].mean(axis=1) - points[:, self._wrist])
        knuckles = [bone for name, bone in self._knuckles.items() if name != "thumb"]
        if len(knuckles) < 2:
            return along, None
        return along, direction(cross(along, points[:, knuckles[0]] - points[:, knuckles[-1]]))

    def axes_in_bone(self, points: Array, moving: Tracks, rest: Tracks | None) -> dict[str, Array]:
        """Return the hand's direction and normal in its bone's frame, as far as they are shown.

        `moving` has the same frames and axes as `points`. Where no bone lies beyond the wrist, the
        hand's bone is taken to point along the same coordinate axis as the forearm's.
        """
        wrist, elbow = f"{self.side}_wrist", f"{self.side}_elbow"

        def in_bone(tracks: Tracks, bone: str, vectors: Array) -> Array:
            return direction(unrotated(tracks.axes[bone], vectors).mean(axis=0))

        usual = rest or moving
        straight = in_bone(usual, wrist, usual.segments(self.side, ARM)[1])
        along, normal = self.directions(points)
        candidates = [] if along is None else [in_bone(moving, wrist, along)]
        forearm = in_bone(moving, elbow, moving.segments(self.side, ARM)[1])
        if forearm @ nearest_axis(forearm) > _ALONG_AN_AXIS and rest is None:
            candidates.append(forearm)
        axes = {}
        for candidate in reversed(candidates):
            if angle_between(candidate, straight) < _MAX_WRIST_BEND:
                axes[f"{self.side}_hand_along"] = candidate
        if normal is not None and axes:
            axes[f"{self.side}_hand_normal"] = in_bone(moving, wrist, normal)
        return axes

    def closures(self, points: Array) -> Array:
        """Return (frames, `FINGERS`), from 0 for a straight finger to 1 in a fist, or NaN."""
        closures = np.full((len(points), len(FINGERS)), np.nan)
        along, normal = self.directions(points)
        for column, (name, chain) in enumerate(self._fingers.items()):
            if len(chain) < 3 or along is None:
                continue
            segments = direction(np.diff(points[:, chain[-4:]], axis=1))
            if name == "thumb":
                bends = angle_between(segments[:, :-1], segments[:, 1:]) / _THUMB_BEND
            else:
                segments = np.concatenate([along[:, None], segments], axis=1)
                bends = self._flexions(segments, normal) / _FIST_BEND
            closures[:, column] = bends.mean(axis=1).clip(0.0, 1.0)
        return closures

    def _flexions(self, segments: Array, normal: Array | None) -> Array:
        """Return the angles towards the palm, leaving out how the fingers are spread."""
        if normal is None:
            return angle_between(segments[:, :-1], segments[:, 1:])
        palm = normal if self.side == "left" else -normal
        axis = cross(segments[:, 0], palm)[:, None]
        flat = perpendicular(segments, axis)
        before, after = flat[:, :-1], flat[:, 1:]
        return np.asarray(np.arctan2(dot(cross(before, after), axis), dot(before, after)))


def _knuckle(chain: list[int]) -> int:
    """Pick a finger's first joint. A chain of five begins with a bone inside the palm."""
    return chain[-4:][0]


def _finger_chain(rig: Rig, side: str, finger: str) -> list[int]:
    """Find a finger's bones by name, from the hand to the tip."""
    named = []
    for bone, name in enumerate(rig.bone_names):
        own_side, words = side_and_words(name)
        numbered = _BIPED_FINGER.search(name)
        own = FINGERS[int(numbered[1])] if numbered else finger_named(words)
        is_toe = any(word.startswith(("toe", "foot")) for word in words)
        if own_side == side and own == finger and CONTROL_WORDS.isdisjoint(words) and not is_toe:
            named.append(bone)
    if not rig.has_rotations:
        return named  # an array of points has no tree, and lists each finger in order
    chains: dict[int, list[int]] = {}
    for bone in named:
        above = [bone]
        while rig.parents[above[0]] in named:
            above.insert(0, rig.parents[above[0]])
        chains[bone] = above
    return max(chains.values(), key=len, default=[])

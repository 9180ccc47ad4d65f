"""A person's joints through a clip, in a world with Z up and lengths in leg lengths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Array
from .anatomy import SIDES
from .signals import resampled
from .vectors import UP, direction, dot

_UPRIGHT = np.cos(np.radians(35))
# The shares of a body's mass, gathered at its pairs of joints. The shoulders carry the head.
_MASSES = {"hip": 0.34, "shoulder": 0.36, "knee": 0.14, "ankle": 0.07, "elbow": 0.05, "wrist": 0.04}


@dataclass(frozen=True, eq=False)
class Tracks:
    """The paths of a person's joints.

    Attributes:
        points: For each part, such as `left_knee`, the joint's position (frames, 3).
        axes: For each part, the rotation (frames, 3, 3) of the bone that begins there.
    """

    points: dict[str, Array]
    axes: dict[str, Array]

    def middle(self, part: str) -> Array:
        """Return the point (frames, 3) between a left and a right joint, such as "hip"."""
        return np.asarray((self.points[f"left_{part}"] + self.points[f"right_{part}"]) / 2)

    def across(self, part: str) -> Array:
        """Return the direction (frames, 3) from the right to the left joint of a pair."""
        return direction(self.points[f"left_{part}"] - self.points[f"right_{part}"])

    @property
    def trunk(self) -> Array:
        """The direction (frames, 3) from the hips to the shoulders."""
        return direction(self.middle("shoulder") - self.middle("hip"))

    @property
    def straightness(self) -> Array:
        """The cosine between the legs and the trunk: 1 when standing or lying, 0 when sitting."""
        return dot(self.trunk, direction(self.middle("hip") - self.middle("ankle")))

    @property
    def body(self) -> Array:
        """The direction (frames, 3) from the ankles to the shoulders."""
        return direction(self.middle("shoulder") - self.middle("ankle"))

    def is_upright(self, up: Array = UP) -> Array:
        """Flag the frames in which the shoulders are over the feet."""
        return np.asarray(self.body @ up > _UPRIGHT)

    @cached_property
    def stacked(self) -> Array:
        """All points as one array (frames, parts, 3)."""
        return np.stack(list(self.points.values()), axis=1)

    @property
    def centre_of_mass(self) -> Array:
        """An ordinary person's, in this posture: (frames, 3)."""
        return np.asarray(sum(share * self.middle(part) for part, share in _MASSES.items()))

    def segments(self, side: str, parts: tuple[str, str, str]) -> tuple[Array, Array]:
        """Return the directions (frames, 3) of a limb's upper and lower segment."""
        first, middle, last = (self.points[f"{side}_{part}"] for part in parts)
        return direction(middle - first), direction(last - middle)

    def resampled(self, times: Array, wanted: Array) -> Tracks:
        """Interpolate the tracks from their `times` to the `wanted` ones."""
        return Tracks(
            {part: resampled(points, times, wanted) for part, points in self.points.items()},
            {part: resampled(axes, times, wanted) for part, axes in self.axes.items()},
        )

    def rotated(self, rotation: Array) -> Tracks:
        """Return the tracks rotated about the origin."""
        return Tracks(
            {part: points @ rotation.T for part, points in self.points.items()},
            {part: rotation @ axes for part, axes in self.axes.items()},
        )

    @property
    def leg_length(self) -> float:
        """The length of a thigh and a shin."""
        lengths = [
            np.linalg.norm(self.points[f"{side}_knee"] - self.points[f"{side}_{end}"], axis=1)
            for side in SIDES
            for end in ("hip", "ankle")
        ]
        return float(np.median(np.sum(lengths, axis=0)) / 2)

    @staticmethod
    def join(parts: Sequence[Tracks]) -> Tracks:
        """Put runs of frames one after another."""
        names = parts[0].points
        return Tracks(
            {name: np.concatenate([part.points[name] for part in parts]) for name in names},
            {name: np.concatenate([part.axes[name] for part in parts]) for name in names},
        )

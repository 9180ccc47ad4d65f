"""Convex hulls of the robot's shapes, and the gaps between them, for many frames at once.

For convex bodies A and B and any unit vector n, `min(B . n) - max(A . n)` is at most their signed
distance, and equals it for the best n (the separating axis theorem). So a search for n may stop
at any time and still err on the safe side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...model.arrays import Array
from .mechanism import Placed
from .vectors import cross, direction, dot, length, rotated, unrotated

_CORNERS = 48  # kept of each hull; the padding makes up for the rest
# The radii of a search for the best n, in rad. A step of the fit goes on from the step before.
QUICK_SEARCHES = ((0.4, 0.1, 0.03), (0.2, 0.06, 0.015))
THOROUGH_SEARCH = (0.5, 0.2, 0.07, 0.025) * 3
_RING = np.linspace(0.0, 2 * np.pi, 6, endpoint=False)
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_OBLIQUE = direction(np.array([0.31, 0.57, 0.76]))  # parallel to no likely normal


def _spread_directions(count: int) -> Array:
    heights = np.linspace(-1.0, 1.0, count)
    angles = _GOLDEN_ANGLE * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1)


_DIRECTIONS = np.concatenate([_spread_directions(500), np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Hull:
    """All within `padding` of the convex hull of `corners` (n, 3), in the frame of `body`."""

    body: int
    link: str
    corners: Array
    padding: float

    @staticmethod
    def around(body: int, link: str, outlines: Sequence[tuple[Array, float]]) -> Hull:
        """One hull around several outlines, each of them points and a padding."""
        least = min(padding for _, padding in outlines)
        extremes = np.concatenate(
            [
                points[(_DIRECTIONS @ points.T).argmax(axis=1)] + (padding - least) * _DIRECTIONS
                for points, padding in outlines
            ]
        )
        # Add the corner that is worst left out, again and again, beginning with the lowest.
        extents = extremes @ _DIRECTIONS.T
        wanted = extents.max(axis=0)
        kept = [int(extents[:, -1].argmax())]
        covered = extents[kept[0]]
        while len(kept) < _CORNERS:
            kept.append(int(extents[:, (wanted - covered).argmax()].argmax()))
            covered = np.maximum(covered, extents[kept[-1]])
        return Hull(body, link, extremes[kept], least + float((wanted - covered).max()))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Pairs that are close. `normals` lead from the first hull to the second, at `points`."""

    frames: Array
    pairs: Array
    gaps: Array
    normals: Array
    points: Array


class Hulls:
    """Each hull also has a capsule around it, which rules out most pairs cheaply."""

    def __init__(self, hulls: Sequence[Hull]) -> None:
        self.links = [hull.link for hull in hulls]
        self.bodies = np.array([hull.body for hull in hulls], dtype=int)
        self.corners = np.array([hull.corners for hull in hulls]).reshape(-1, _CORNERS, 3)
        self.paddings = np.array([hull.padding for hull in hulls])
        self._centres = (self.corners.max(axis=1) + self.corners.min(axis=1)) / 2
        offsets = self.corners - self._centres[:, None]
        self._offsets = np.ascontiguousarray(offsets.transpose(0, 2, 1), dtype=np.float32)
        self._sphere_radii = length(offsets).max(axis=1) + self.paddings
        longest = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][:, :, 2]
        along = dot(offsets, longest[:, None])
        aside = length(offsets - along[..., None] * longest[:, None])
        half = np.maximum(np.abs(along).max(axis=1) - 0.7 * aside.max(axis=1), 1e-6)
        self._half_axes = longest * half[:, None]
        past_end = np.maximum(np.abs(along) - half[:, None], 0.0)
        self._capsule_radii = np.hypot(aside, past_end).max(axis=1) + self.paddings

    def lowest_points(self, placed: Placed, below: float) -> tuple[Array, Array, Array]:
        """The frame, the hull and the lowest point of each hull that may reach under a height."""
        centres = placed.points(self.bodies, self._centres)
        frames, hulls = np.nonzero(centres[..., 2] - self._sphere_radii < below)
        rotations = placed.rotations[frames, self.bodies[hulls]]
        corner = (rotations[:, 2:].astype(np.float32) @ self._offsets[hulls])[:, 0].argmin(axis=1)
        points = rotated(rotations, self.corners[hulls, corner])
        points += placed.positions[frames, self.bodies[hulls]]
        points[:, 2] -= self.paddings[hulls]
        low = points[:, 2] < below
        return frames[low], hulls[low], points[low]

    def gaps(
        self, placed: Placed, pairs: Array, within: Array, known: Array, radii: Sequence[float]
    ) -> Gaps:
        """Those of `pairs` (2, pairs) whose gap is under `within` (pairs,), in order of frames.

        known: (frames, pairs, 3), normals in the first hull's frame to start from, or zeros. It
        is updated. radii: the steps of the search for better ones.
        """
        centres = placed.points(self.bodies, self._centres)
        frames, rows = self._near_by_spheres(centres, pairs, within)

        # Hulls are numbered through all frames from here on, since `take` is the fastest gather.
        hulls = pairs.take(rows, axis=1)
        numbers = frames * len(self.bodies) + hulls
        all_rotations = placed.rotations.take(self.bodies, axis=1)
        half_axes = rotated(all_rotations, self._half_axes).reshape(-1, 3).take(numbers, axis=0)
        middles = centres.reshape(-1, 3).take(numbers, axis=0)
        nearest = _nearest_on_segments(middles, half_axes)
        reach = self._capsule_radii[pairs].sum(axis=0) + within
        kept = np.flatnonzero(length(nearest[1] - nearest[0]) < reach.take(rows))
        frames, rows = frames.take(kept), rows.take(kept)
        hulls, numbers, middles, nearest = (
            each.take(kept, axis=1) for each in (hulls, numbers, middles, nearest)
        )

        rotations = all_rotations.reshape(-1, 3, 3).take(numbers, axis=0).astype(np.float32)
        corners = rotations @ self._offsets.take(hulls, axis=0)
        corners[1] += (middles[1] - middles[0]).astype(np.float32)[..., None]
        paddings = self.paddings.take(hulls).sum(axis=0)
        between = direction(nearest[1] - nearest[0] + 1e-9 * _OBLIQUE)
        before = rotated(rotations[0], known[frames, rows])
        starts = np.stack([between, np.where(before.any(axis=1)[:, None], before, between)], 1)
        gaps, normals = _best_axis(corners, starts)
        for turn, radius in enumerate(radii):
            open_ = np.flatnonzero(gaps - paddings < within[rows])
            if not len(open_):
                break
            candidates = _ring_around(normals[open_], radius, turn)
            gaps[open_], normals[open_] = _best_axis(corners.take(open_, axis=1), candidates)
        known[frames, rows] = unrotated(rotations[0], normals)

        # The thinner hull's own axis says best where along it the two meet.
        girths = self._capsule_radii.take(hulls)
        points = np.where((girths[0] < girths[1])[:, None], nearest[0], nearest[1])
        close = gaps - paddings < within[rows]
        return Gaps(
            frames[close], rows[close], (gaps - paddings)[close], normals[close], points[close]
        )

    def _near_by_spheres(self, centres: Array, pairs: Array, within: Array) -> tuple[Array, Array]:
        """The frames and the rows of pairs whose bounding spheres come within that."""
        centres = (centres - centres[:, :1]).astype(np.float32)
        products = centres @ centres.transpose(0, 2, 1).copy()
        squares = np.diagonal(products, axis1=1, axis2=2)
        apart = (squares[:, :, None] + squares[:, None] - 2 * products).reshape(len(centres), -1)
        reach = np.maximum(self._sphere_radii[pairs].sum(axis=0) + within, 0.0)
        near = apart.take(pairs[0] * len(self.bodies) + pairs[1], axis=1) < reach**2
        frames, rows = np.nonzero(near)
        return frames, rows


def _nearest_on_segments(centres: Array, half_axes: Array) -> Array:
    """The nearest points (2, n, 3) of two sets of segments."""
    first, second = half_axes
    apart = centres[1] - centres[0]
    first_square, second_square = dot(half_axes, half_axes)
    first_apart, second_apart = dot(half_axes, apart)
    both = dot(first, second)
    determinant = first_square * second_square * (1 + 1e-3) - both**2  # steady when parallel
    along_first = ((first_apart * second_square - second_apart * both) / determinant).clip(-1, 1)
    along_second = ((along_first * both - second_apart) / second_square).clip(-1, 1)
    along_first = ((along_second * both + first_apart) / first_square).clip(-1, 1)
    return np.asarray(centres + np.stack([along_first, along_second])[..., None] * half_axes)


def _best_axis(corners: Array, candidates: Array) -> tuple[Array, Array]:
    """The widest gap along any of the candidates (n, k, 3), and that candidate."""
    extents = candidates.astype(np.float32) @ corners
    # `reduceat` takes half the time of `min` and `max` over so short an axis.
    starts = np.arange(0, extents[0].size, _CORNERS)
    gaps = np.minimum.reduceat(extents[1].ravel(), starts)
    gaps -= np.maximum.reduceat(extents[0].ravel(), starts)
    gaps = gaps.reshape(candidates.shape[:2])
    best = (np.arange(len(gaps)), gaps.argmax(axis=1))
    return gaps[best].astype(float), candidates[best]


@cache
def _pattern(radius: float, turn: int) -> Array:
    """The direction X itself, and a ring around it that is turned a new way each time."""
    angles = _RING + turn * _GOLDEN_ANGLE
    ring = [np.full(len(angles), 1 / np.tan(radius)), np.cos(angles), np.sin(angles)]
    return np.vstack([[1.0, 0.0, 0.0], direction(np.transpose(ring))])


def _ring_around(normals: Array, radius: float, turn: int) -> Array:
    """The candidates (n, k, 3) of one step of a pattern search."""
    side = direction(cross(normals, _OBLIQUE))
    basis = np.stack([normals, side, cross(normals, side)], axis=1)
    return np.asarray(_pattern(radius, turn) @ basis)

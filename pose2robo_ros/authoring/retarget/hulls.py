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

from ...formats.description.solids import DIRECTIONS
from ...model.arrays import Array
from .mechanism import Placed
from .vectors import cross, direction, dot, length, rotated, unrotated

_CORNERS = 48  # kept of each hull; the padding makes up for the rest
# The radii of a search for the best n, in rad. A step of the fit goes on from the step before.
QUICK_SEARCHES = ((0.4, 0.1, 0.03), (0.2, 0.06, 0.015))
THOROUGH_SEARCH = (0.5, 0.2, 0.07, 0.025) * 3
_FEATURE_DEPTH = 0.03  # of a hull's radius: corners this far behind the foremost count as a face
_RING = np.linspace(0.0, 2 * np.pi, 6, endpoint=False)
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_OBLIQUE = direction(np.array([0.31, 0.57, 0.76]))  # parallel to no likely normal


@dataclass(frozen=True, eq=False)
class Hull:
    """All within `padding` of the convex hull of `corners` (n, 3), in the frame of `body`."""

    body: int
    link: str
    corners: Array
    padding: float

    @staticmethod
    def around(body: int, link: str, outlines: Sequence[tuple[Array, float]]) -> Hull:
        """Make one hull around several outlines, each of which is points and a padding."""
        least = min(padding for _, padding in outlines)
        parts = []
        for points, padding in outlines:
            furthest = (DIRECTIONS @ points.T).argmax(axis=1)
            if padding > least:
                parts.append(points[furthest] + (padding - least) * DIRECTIONS)
            else:
                parts.append(points[np.unique(furthest)])
        extremes = np.concatenate(parts)
        # Add the corner that is worst left out, again and again, beginning with the lowest.
        extents = extremes @ DIRECTIONS.T
        wanted = extents.max(axis=0)
        kept = [int(extents[:, -1].argmax())]
        covered = extents[kept[0]]
        while len(kept) < _CORNERS:
            kept.append(int(extents[:, (wanted - covered).argmax()].argmax()))
            covered = np.maximum(covered, extents[kept[-1]])
        return Hull(body, link, extremes[kept], least + float((wanted - covered).max()))


class Hulls:
    """The hulls of a robot. A capsule around each rules out most pairs cheaply."""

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
        """Return the frame, the index and the lowest point of each hull that is under a height."""
        centres = placed.points(self.bodies, self._centres)
        frames, hulls = np.nonzero(centres[..., 2] - self._sphere_radii < below)
        rotations = placed.rotations[frames, self.bodies[hulls]]
        corner = (rotations[:, 2:].astype(np.float32) @ self._offsets[hulls])[:, 0].argmin(axis=1)
        points = rotated(rotations, self.corners[hulls, corner])
        points += placed.positions[frames, self.bodies[hulls]]
        points[:, 2] -= self.paddings[hulls]
        low = points[:, 2] < below
        return frames[low], hulls[low], points[low]

    def sphere_gaps(self, placed: Placed, pairs: Array) -> Array:
        """Return the gaps (frames, pairs) between the bounding spheres of `pairs` (2, pairs)."""
        centres = placed.points(self.bodies, self._centres)
        centres = (centres - centres[:, :1]).astype(np.float32)
        products = centres @ centres.transpose(0, 2, 1).copy()
        squares = np.ascontiguousarray(np.diagonal(products, axis1=1, axis2=2))
        apart = products.reshape(len(centres), -1).take(pairs[0] * len(self.bodies) + pairs[1], 1)
        apart = squares.take(pairs[0], 1) + squares.take(pairs[1], 1) - 2 * apart
        radii = self._sphere_radii[pairs].sum(axis=0).astype(np.float32)
        return np.asarray(np.sqrt(np.abs(apart)) - radii)

    def gaps(
        self,
        placed: Placed,
        frames: Array,
        hulls: Array,
        within: Array,
        normals: Array,
        radii: Sequence[float],
    ) -> tuple[Array, Array]:
        """Measure the gaps of n pairs of `hulls` (2, n), each in one of `frames` (n,).

        Args:
            within: (n,). The search ends for a pair once its gap is shown to be this wide.
            normals: (n, 3), directions in the first hull's frame to start from, or zeros.
            radii: The steps of the search for better directions, in rad.

        Returns:
            A lower bound (n,) of each gap, and the directions along which they were measured.
        """
        rotations, middles = self._poses(placed, frames, hulls)
        nearest = _nearest_on_segments(middles, rotated(rotations, self._half_axes.take(hulls, 0)))
        between = nearest[1] - nearest[0]
        bounds = length(between) - self._capsule_radii.take(hulls).sum(axis=0)
        near = np.flatnonzero(bounds < within)
        if not len(near):
            return bounds, normals

        hulls, rotations, middles = (each.take(near, 1) for each in (hulls, rotations, middles))
        corners = self._corners_about_first(hulls, rotations, middles)
        paddings = self.paddings.take(hulls).sum(axis=0)
        wanted = within[near] + paddings
        between = direction(between[near] + 1e-9 * _OBLIQUE)
        before = rotated(rotations[0], normals[near])
        starts = np.stack([between, np.where(before.any(axis=1)[:, None], before, between)], 1)
        gaps, best = _best_axis(corners, starts)
        rows = np.arange(len(near))
        for turn, radius in enumerate(radii):
            unsettled = np.flatnonzero(gaps[rows] < wanted[rows])
            if not len(unsettled):
                break
            if len(unsettled) < len(rows):
                rows, corners = rows[unsettled], corners.take(unsettled, axis=1)
            gaps[rows], best[rows] = _best_axis(corners, _ring_around(best[rows], radius, turn))
        bounds[near] = gaps - paddings
        normals[near] = unrotated(rotations[0], best)
        return bounds, normals

    def contacts(
        self, placed: Placed, frames: Array, hulls: Array, normals: Array
    ) -> tuple[Array, Array]:
        """Return where pairs meet, and their normals, in the world. See `gaps` for the arguments.

        Along the normal, each hull ends in a corner, an edge or a face. The pair meets where
        those two cross, which is taken as the product of two Gaussians that cover them.
        """
        rotations, middles = self._poses(placed, frames, hulls)
        corners = self._corners_about_first(hulls, rotations, middles)
        normals = rotated(rotations[0], normals)
        extents = (np.stack([normals, -normals])[:, :, None].astype(np.float32) @ corners)[:, :, 0]
        blur = _FEATURE_DEPTH * self._sphere_radii.take(hulls).min(axis=0)[:, None]
        shares = np.exp((extents - extents.max(axis=2, keepdims=True)) / blur.astype(np.float32))
        shares /= shares.sum(axis=2, keepdims=True)
        means = corners @ shares[..., None]
        offsets = corners - means
        spreads = (offsets * shares[:, :, None]) @ offsets.swapaxes(2, 3)
        spreads = spreads + blur[..., None] ** 2 * np.eye(3)
        meeting = means[0] + spreads[0] @ np.linalg.solve(spreads.sum(axis=0), means[1] - means[0])
        return middles[0] + meeting[..., 0], normals

    def _poses(self, placed: Placed, frames: Array, hulls: Array) -> tuple[Array, Array]:
        """Return the rotations (2, n, 3, 3) and the centres (2, n, 3) of pairs of hulls."""
        # Bodies are numbered through all frames, since `take` is the fastest gather.
        numbers = frames * placed.positions.shape[1] + self.bodies.take(hulls)
        rotations = placed.rotations.reshape(-1, 3, 3).take(numbers, axis=0)
        origins = placed.positions.reshape(-1, 3).take(numbers, axis=0)
        return rotations, origins + rotated(rotations, self._centres.take(hulls, axis=0))

    def _corners_about_first(self, hulls: Array, rotations: Array, middles: Array) -> Array:
        """Return the corners (2, n, 3, corners) in world axes, from the first hull's centre."""
        corners = rotations.astype(np.float32) @ self._offsets.take(hulls, axis=0)
        corners[1] += (middles[1] - middles[0]).astype(np.float32)[..., None]
        return np.asarray(corners)


def _nearest_on_segments(centres: Array, half_axes: Array) -> Array:
    """Find the nearest points (2, n, 3) of two sets of segments."""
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
    """Return the widest gap along any of the candidates (n, k, 3), and that candidate."""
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
    """Return the direction X, and a ring around it that is rotated a new way each time."""
    angles = _RING + turn * _GOLDEN_ANGLE
    ring = [np.full(len(angles), 1 / np.tan(radius)), np.cos(angles), np.sin(angles)]
    return np.vstack([[1.0, 0.0, 0.0], direction(np.transpose(ring))])


def _ring_around(normals: Array, radius: float, turn: int) -> Array:
    """Return the candidates (n, k, 3) of one step of a pattern search."""
    side = direction(cross(normals, _OBLIQUE))
    basis = np.stack([normals, side, cross(normals, side)], axis=1)
    return np.asarray(_pattern(radius, turn) @ basis)

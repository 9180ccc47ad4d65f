"""Trees of oriented bounding boxes over triangles (Gottschalk, Lin and Manocha's OBBTree).

All trees share one set of arrays, so that one NumPy call tests many pairs of boxes, of any solids
and in any poses. A box is split only when a query first needs it: most of a robot's surface never
comes near another part, and building whole trees would take longer than most checks.
"""

from __future__ import annotations

from collections.abc import Sequence
from threading import Lock

import numpy as np

from ...model.arrays import Array
from .triangles import triangle_gaps

_PADDING = 2e-6  # m around each box, for the rounding of float32
_MAX_AXIS_SAMPLES = 500  # points from which a box's axes are found
_FIRST_WIDTH = 12  # pairs of boxes that are followed at once for each query
# Boxes are split in batches of like size, which end at these counts of triangles.
_BATCH_COUNTS = (16, 128, 512, *(2**power for power in range(11, 24)))
_WIDENING = 16
_BLOCK = 2048  # pairs that are tested in one call, which then stay in the processor's cache


class BoxTrees:
    """One tree for each surface (triangles, 3, 3). Box `i` is the root of surface `i`.

    A query asks about two surfaces in one relative pose. Its `front` is an integer array
    (3, entries) of the query's number and a box of each surface. `transforms` is
    (3, 4, queries): the second surface's frame in the first's.
    """

    def __init__(self, surfaces: Sequence[Array]) -> None:
        self.triangles = np.concatenate(surfaces)
        capacity = 2 * len(self.triangles)
        self._order = np.arange(len(self.triangles))  # each box holds a stretch of this
        self._starts = np.zeros(capacity, np.intp)
        self._counts = np.zeros(capacity, np.intp)
        self._children = np.zeros(capacity, np.intp)  # the first of two; 0 until it is split
        self._sizes = np.zeros(capacity, np.float32)  # half its diagonal; 0 for a leaf
        # Rows 0 to 2 are a box's axes, row 3 its centre, and row 4 half its sides.
        self.boxes = np.zeros((capacity, 5, 3), np.float32)
        self._used = len(surfaces)
        self._splitting = Lock()  # a player checks one move while it prepares the next clip
        start = 0
        for root, surface in enumerate(surfaces):
            points = surface.reshape(1, -1, 3)
            # Principal axes are askew on a cube, and parts are mostly drawn along their own axes.
            fits = [
                _fit(points, _principal_axes(points)),
                _fit(points, np.eye(3, dtype="f4")[None]),
            ]
            tightest = min(fits, key=lambda box: box[0, 4].prod())
            self._store(np.array([root]), tightest, np.array([start]), np.array([len(surface)]))
            start += len(surface)

    def narrow(self, front: Array, transforms: Array, margins: Array, min_sizes: Array) -> Array:
        """Drop the boxes that are over `margins` apart, and split the others down to `min_sizes`.

        Both are (queries,), in m. Returns the front that is left.
        """
        settled = [front[:, :0]]
        while front.size:
            front = front.compress(self._gaps(front, transforms) <= margins[front[0]], axis=1)
            is_small = self._sizes[front[1:]].max(axis=0) <= min_sizes[front[0]]
            settled.append(front[:, is_small])
            front = self._descend(front[:, ~is_small])
        return np.hstack(settled)

    def meeting_triangles(
        self, front: Array, transforms: Array, margins: Array, exhaustive: bool = True
    ) -> Array:
        """Find two triangles (2, queries) within `margins` of each other; -1 if there are none.

        One such pair answers a query. So only the most promising pairs of boxes are followed down
        at first, and the others wait until those have led to nothing. Unless the search is
        `exhaustive` it ends there, and -1 proves nothing.
        """
        found = np.full((2, len(margins)), -1)
        width = _FIRST_WIDTH
        while front.size:
            waiting = []
            while front.size:
                front, rank = self._ranked(front, transforms, margins)
                waiting.append(front.compress(rank >= width, axis=1))
                front = front.compress(rank < width, axis=1)
                is_leaves = ~self._sizes[front[1:]].any(axis=0)
                if is_leaves.any():
                    self._test_leaves(front[:, is_leaves], transforms, margins, found)
                    front = front[:, ~is_leaves & (found[0, front[0]] < 0)]
                front = self._descend(front)
            if not exhaustive:
                break
            front = np.hstack(waiting)
            front = front[:, found[0, front[0]] < 0]
            width *= _WIDENING
        return found

    def _ranked(self, front: Array, transforms: Array, margins: Array) -> tuple[Array, Array]:
        """Keep the entries that are near, and rank each in its query, the deepest overlap first."""
        gaps = self._gaps(front, transforms)
        near = np.flatnonzero(gaps <= margins[front[0]])
        # One sort does for both keys, since a gap is scaled to less than the step between queries.
        order = np.argsort(front[0, near] + np.arctan(gaps[near], dtype=float) / 4)
        front = front.take(near[order], axis=1)
        return front, np.arange(len(near)) - np.searchsorted(front[0], front[0])

    def _test_leaves(self, front: Array, transforms: Array, margins: Array, found: Array) -> None:
        for start in range(0, front.shape[1], _BLOCK):
            queries = front[0, start : start + _BLOCK]
            triangles = self._order[self._starts[front[1:, start : start + _BLOCK]]]
            first, second = self.triangles.take(triangles, axis=0)
            moves = transforms.take(queries, axis=2).T
            meets = triangle_gaps(first, second @ moves[:, :3] + moves[:, 3:]) <= margins[queries]
            found[:, queries[meets]] = triangles[:, meets]

    def _gaps(self, front: Array, transforms: Array) -> Array:
        """Bound the distance between the boxes of each entry from below."""
        gaps = np.empty(front.shape[1], np.float32)
        for start in range(0, front.shape[1], _BLOCK):
            block = front[:, start : start + _BLOCK]
            boxes = self.boxes.take(block[1:], axis=0).transpose(0, 2, 3, 1).copy()
            placements = transforms.take(block[0], axis=2)
            gaps[start : start + _BLOCK] = _box_gaps(boxes[0], boxes[1], placements)
        return gaps

    def _descend(self, front: Array) -> Array:
        """Replace the larger box of each entry by its children, or both if they are alike."""
        sizes = self._sizes[front[1:]]
        splits = 2 * sizes > sizes[::-1]
        self._split(front[1:][splits])
        front = np.vstack([front[:1], np.where(splits, self._children[front[1:]], front[1:])])
        # Of the four combinations of children, those are kept that exist.
        exists = np.ones((front.shape[1], 4), bool)
        exists[:, 1] = splits[0]
        exists[:, 2] = splits[1]
        exists[:, 3] = splits[0] & splits[1]
        places = np.flatnonzero(exists)
        front = front.take(places >> 2, axis=1)
        front[1] += places & 1
        front[2] += places >> 1 & 1
        return front

    def _split(self, boxes: Array) -> None:
        """Give children to those of these boxes that have none yet."""
        if self._children[boxes].all():
            return
        with self._splitting:
            boxes = np.unique(boxes[self._children[boxes] == 0])
            batches = np.searchsorted(_BATCH_COUNTS, self._counts[boxes])
            for batch in np.unique(batches):
                self._split_batch(boxes[batches == batch])

    def _split_batch(self, boxes: Array) -> None:
        """Split boxes in the middle of their longest sides."""
        starts = self._starts[boxes]
        counts = self._counts[boxes]
        places, is_repeat = _padded_ranges(starts, counts)
        members = self._order[places]
        longest = self.boxes[boxes, self.boxes[boxes, 4].argmax(axis=1)]
        corners = self.triangles.take(members, axis=0).reshape(*members.shape, 9)
        along = (corners @ np.hstack([longest] * 3)[..., None])[..., 0]
        along[is_repeat] = np.inf
        members = np.take_along_axis(members, along.argsort(axis=1), axis=1)
        self._order[places[~is_repeat]] = members[~is_repeat]

        halves = counts // 2
        starts = np.stack([starts, starts + halves], axis=1).ravel()
        counts = np.stack([halves, counts - halves], axis=1).ravel()
        members = self._order[_padded_ranges(starts, counts)[0]]
        points = self.triangles.take(members, axis=0).reshape(len(members), -1, 3)
        children = self._used + np.arange(len(members))
        self._used += len(members)
        self._store(children, _fit(points, _principal_axes(points)), starts, counts)
        self._children[boxes] = children[::2]

    def _store(self, numbers: Array, boxes: Array, starts: Array, counts: Array) -> None:
        self.boxes[numbers] = boxes
        self._starts[numbers] = starts
        self._counts[numbers] = counts
        self._sizes[numbers] = np.linalg.norm(boxes[:, 4], axis=1) * (counts > 1)


def _padded_ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """List ranges as rows of one length. Shorter ones start again, and those places are marked."""
    steps = np.arange(counts.max())
    return starts[:, None] + steps % counts[:, None], steps >= counts[:, None]


def roots_of(pairs: Array) -> Array:
    """Make the front that starts one query for each pair (2, queries) of surfaces."""
    return np.vstack([np.arange(pairs.shape[1]), pairs])


def _principal_axes(points: Array) -> Array:
    """Find the principal axes (sets, 3, 3), as rows, of sets of points (sets, n, 3)."""
    sample = points[:, :: 1 + points.shape[1] // _MAX_AXIS_SAMPLES]
    offsets = sample - np.full((1, sample.shape[1]), 1 / sample.shape[1], np.float32) @ sample
    return np.asarray(np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1].transpose(0, 2, 1))


def _fit(points: Array, axes: Array) -> Array:
    """Fit boxes (sets, 5, 3) with these axes around sets of points."""
    extents = axes @ points.transpose(0, 2, 1)
    low = extents.min(axis=2)[:, None]
    high = extents.max(axis=2)[:, None]
    return np.concatenate([axes, (low + high) / 2 @ axes, (high - low) / 2 + _PADDING], axis=1)


def _box_gaps(first: Array, second: Array, transforms: Array) -> Array:
    """Bound the distance (n,) between boxes (5, 3, n) from below, along their six axes."""
    moved = np.einsum("ijn,kjn->kin", transforms[:, :3], second[:4])
    moved[3] += transforms[:, 3] - first[3]
    # The second box's axes and centre, along the first one's axes.
    relative = np.einsum("ijn,kjn->kin", first[:3], moved)
    overlap = np.abs(relative[:3])
    along_first = np.abs(relative[3]) - first[4] - np.einsum("kin,kn->in", overlap, second[4])
    centre = np.einsum("kin,in->kn", relative[:3], relative[3])
    along_second = np.abs(centre) - second[4] - np.einsum("kin,in->kn", overlap, first[4])
    return np.asarray(np.maximum(along_first, along_second).max(axis=0))

"""A path cut into cells, over which the squared speed is a quadratic B-spline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ..curve.trajectory import Trajectory

_GRADING = 3.0  # a cell this many times wider than its neighbour is split towards it
_NARROWEST = 0.01  # s of the path: a cell this narrow is not split for that


@dataclass(frozen=True, eq=False)
class Cells:
    """The grid of the retimer. A run of cells ends where the path rests, and x may jump there.

    Attributes:
        span: The path's span that holds the cell.
        offset, width: Its place in that span.
        first: The first of its three unknowns.
        opens, closes: Whether it begins or ends a run.
        from_before, from_after: The weight, at its start and its end, of its first and last
            unknown.
    """

    span: Array
    offset: Array
    width: Array
    first: Array
    opens: Array
    closes: Array
    from_before: Array
    from_after: Array

    @staticmethod
    def cut(path: Trajectory, counts: Array) -> Cells:
        """Cut each span into about `counts` (spans,) cells."""
        span, offset, width = _pieces(path, counts)
        opens = (offset == 0) & path.resting[span]
        opens[0] = True
        closes = np.roll(opens, -1)
        from_before = width / (width + np.roll(width, 1) * ~opens)
        from_after = width / (width + np.roll(width, -1) * ~closes)
        first = _first_unknowns(opens)
        return Cells(span, offset, width, first, opens, closes, from_before, from_after)

    def __len__(self) -> int:
        return len(self.span)

    def take(self, chosen: Array | slice) -> Cells:
        return Cells(*(values[chosen] for values in vars(self).values()))

    def renumbered(self) -> Cells:
        """Return a selection of cells as runs of their own, with their unknowns numbered anew."""
        opens = np.diff(self.first, prepend=-2) > 1
        return replace(self, first=_first_unknowns(opens), opens=opens, closes=np.roll(opens, -1))

    @property
    def unknowns(self) -> Array:
        """The indices (cells, 3) of each cell's unknowns."""
        return np.asarray(self.first[:, None] + np.arange(3))

    def basis(self, part: float, order: int = 0) -> Array:
        """Compute each unknown's weight (cells, 3) in x, x' or x'', at a fraction of its cell."""
        left, middle, right = (  # the quadratic Bernstein polynomials, and their derivatives
            ((1 - part) ** 2, 2 * part * (1 - part), part**2),
            (2 * part - 2, 2 - 4 * part, 2 * part),
            (2, -4, 2),
        )[order]
        before = left * self.from_before
        after = right * self.from_after
        terms = np.stack([before, left + middle + right - before - after, after], axis=1)
        return np.asarray(terms / self.width[:, None] ** order)

    def derivatives(self, path: Trajectory, part: float, orders: Sequence[int]) -> Array:
        """Sample the path's derivatives (orders, cells, joints), at this fraction of each cell."""
        length = path.times[self.span + 1] - path.times[self.span]
        return path.inside(self.span, (self.offset + part * self.width) / length, orders)


def _first_unknowns(opens: Array) -> Array:
    """Number each cell's first unknown. Neighbours share two, so a run of n cells has n + 2."""
    return np.asarray(np.arange(len(opens)) + 2 * (np.cumsum(opens) - 1))


def _pieces(path: Trajectory, counts: Array) -> tuple[Array, Array, Array]:
    """Return each cell's span, offset and width.

    The speed takes some cells to change. So beside narrow cells, as at the edge of a gap between
    frames, a wide cell is halved again and again; or the gap would be slowed along with its edge.
    """
    even_width = np.diff(path.times) / counts
    span = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    width = even_width[span]
    offset = place * width
    moving = ~path.resting[1:-1]
    ratio = even_width[1:] / even_width[:-1]
    if not (moving & (np.maximum(ratio, 1 / ratio) > _GRADING**2)).any():
        return span, offset, width
    while True:
        joined = (offset[1:] > 0) | ~path.resting[span[1:]]
        split = np.r_[False, joined & (width[1:] > _GRADING * width[:-1])]
        split |= np.r_[joined & (width[:-1] > _GRADING * width[1:]), False]
        split &= width > _NARROWEST
        if not split.any():
            return span, offset, width
        source = np.repeat(np.arange(len(span)), 1 + split)
        is_second_half = np.diff(source, prepend=-1) == 0
        span = span[source]
        width = (width / (1 + split))[source]
        offset = offset[source] + width * is_second_half

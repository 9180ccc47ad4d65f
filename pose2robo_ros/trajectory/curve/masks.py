"""Boolean tables whose rows are frames, or the spans between frames."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array


def _padded_rows(mask: Array, before: int, after: int) -> Array:
    return np.pad(mask, [(before, after)] + [(0, 0)] * (mask.ndim - 1))


def at_ends(spans: Array) -> Array:
    """Turn a mask of spans into a mask of the frames that they touch."""
    return np.asarray(_padded_rows(spans, 1, 0) | _padded_rows(spans, 0, 1))


def widened(mask: Array, reach: int) -> Array:
    """Mark every row that is within `reach` rows of a true value."""
    counts = np.cumsum(_padded_rows(mask, reach + 1, reach), axis=0)
    window = 2 * reach + 1
    return np.asarray(counts[window:] > counts[:-window])


def runs(flags: Array) -> list[slice]:
    """List the stretches of true values in a mask of one dimension."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]

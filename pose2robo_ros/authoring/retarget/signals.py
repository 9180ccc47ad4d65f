"""Operations on a capture's signals, with frames along the first axis."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.signals import gaussian_filter, maximum_filter


def envelope(values: Array, width: float) -> Array:
    """Return a smooth curve that is nowhere below the values."""
    return gaussian_filter(maximum_filter(values, int(2 * width + 0.5)), width, widths_kept=2.0)


def bridged(values: Array, gaps: Array) -> Array:
    """Replace the frames flagged in `gaps` by straight lines between the others."""
    if gaps.all() or not gaps.any():
        return values
    columns = np.array(values).reshape(len(values), -1)
    for column in columns.T:
        column[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), column[~gaps])
    return columns.reshape(values.shape)


def velocities(points: Array, period: float) -> Array:
    """Return the velocity since the frame before. The first frame takes the second's."""
    if len(points) < 2:
        return np.zeros_like(points)
    steps = np.diff(points, axis=0) / period
    return np.concatenate([steps[:1], steps])


def resampled(values: Array, times: Array, wanted: Array) -> Array:
    """Interpolate linearly from `times` to the `wanted` ones. Flags take the nearest frame's."""
    if wanted is times:
        return values
    place = np.interp(wanted, times, np.arange(len(times)))
    if values.dtype == bool:
        return np.asarray(values[np.rint(place).astype(int)])
    before = place.astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    share = (place - before).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray((1 - share) * values[before] + share * values[after])


def cheapest_path(costs: Array, states: Array, change_cost: float) -> Array:
    """Choose one candidate in each frame, by the Viterbi algorithm. Returns their indices.

    The sum of their `costs` (frames, candidates) is least, together with `change_cost` times the
    squared change of their `states` (frames, candidates, n) from frame to frame.
    """
    squares = (states**2).sum(axis=2)
    total = costs[0]
    came_from = np.zeros(costs.shape, dtype=int)
    for row in range(1, len(costs)):
        changes = squares[row - 1] - 2 * states[row] @ states[row - 1].T
        ways = total + change_cost * changes
        came_from[row] = ways.argmin(axis=1)
        total = ways.min(axis=1) + change_cost * squares[row] + costs[row]
    path = [int(total.argmin())]
    for row in range(len(costs) - 1, 0, -1):
        path.append(came_from[row, path[-1]])
    return np.array(path[::-1])

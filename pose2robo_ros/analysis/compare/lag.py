"""Find how long a robot trails the commands in its log."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array

# s. A negative lag is a robot whose clock is a little behind. A longer one counts as an error.
_LAGS = np.linspace(-0.05, 0.5, 56)
_RESOLUTION_SECONDS = 1e-6
_MAX_ROWS = 2000  # of the run; more are thinned
_CLOSE = 1e-3  # rad or m: below this, squared errors count as in least squares


def find_lag(command_times: Array, commands: Array, times: Array, measured: Array) -> float:
    """Return the delay in seconds at which `measured` best repeats `commands`.

    Both are (rows, joints), and their times are on one clock. A joint counts only while it moves,
    and a large error hardly more than a small one, so a blocked joint does not decide. The lag is
    0 if nothing moves.
    """
    from scipy.optimize import minimize_scalar

    if len(times) < 2:
        return 0.0
    rows = slice(None, None, 1 + len(times) // _MAX_ROWS)

    def commanded(lag: float) -> Array:
        at = times[rows] - lag
        return np.column_stack([np.interp(at, command_times, column) for column in commands.T])

    weights = np.abs(np.gradient(measured, axis=0))[rows]

    def loss(lag: float) -> float:
        errors = measured[rows] - commanded(lag)
        without_sag = errors - np.median(errors, axis=0)
        costs = weights * np.log1p((np.array([errors, without_sag]) / _CLOSE) ** 2)
        return float(costs.sum(axis=1).min(axis=0).sum())

    if not (weights.any(axis=0) & np.ptp(commands, axis=0).astype(bool)).any():
        return 0.0
    best = float(min(_LAGS, key=loss))
    step = _LAGS[1] - _LAGS[0]
    options = {"xatol": _RESOLUTION_SECONDS}
    found = minimize_scalar(
        loss, bounds=(best - step, best + step), method="bounded", options=options
    )
    return min(best, float(found.x), key=loss)


def clip_times_at(row_times: Array, clip_times: Array, times: Array) -> Array:
    """Interpolate a log's clip times. They are NaN outside the clip, and where a loop restarts."""
    between = np.interp(times, row_times, clip_times)
    after = np.clip(np.searchsorted(row_times, times), 1, len(row_times) - 1)
    goes_back = clip_times[after] < clip_times[after - 1]
    return np.where(goes_back, np.nan, between)

"""Find when, in a recording, a clip starts.

A recording also holds the drive to the first pose, rests, noise and sag, and perhaps a stop half
way. So cross-correlation only proposes offsets, and a measure that ignores misfits picks one.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.trajectory import Trajectory

# The step of the grid on which they are correlated; less for a short clip, more for a long run.
_GRID_SECONDS = 0.01
_FEWEST_GRID_POINTS = 50
_MAX_GRID_POINTS = 1 << 18
_PARTS = (1, 2, 4, 8, 16)  # offsets are proposed from the whole clip, its first half, and so on
_PROPOSALS = 3  # of each part: the highest peaks of its correlation
_REACH = 10  # grid steps around a proposal, in which it is refined
_RESOLUTION_SECONDS = 1e-7  # of that refinement
_MAX_SCORED_ROWS = 1000  # of the run, in a refinement; more are thinned
_AS_GOOD = 0.99  # of the best score: the rounds of a looped clip differ by less
_CLOSE = 1e-4  # of the clip's variance: below this, squared errors count as in least squares


def find_offset(clip: Trajectory, times: Array, measured: Array) -> float:
    """Return the clip's start on `times`, which begin at 0. It is 0 if either never moves."""
    if not np.ptp(clip.positions, axis=0).any() or not np.ptp(measured, axis=0).any():
        return 0.0
    step = min(_GRID_SECONDS, clip.duration / _FEWEST_GRID_POINTS)
    step = max(step, (clip.duration + times[-1]) / _MAX_GRID_POINTS)
    wanted = clip.sample(np.arange(0.0, clip.duration + 2 * step, step))
    grid = np.arange(0.0, times[-1] + 2 * step, step)
    got = np.column_stack([np.interp(grid, times, column) for column in measured.T])
    # A run that was stopped follows only the clip's beginning, so its first parts are tried too.
    heads = (wanted[: max(2, len(wanted) // part)] for part in _PARTS)
    shifts = {shift for head in heads for shift in _proposals(head, got)}
    variance = float(wanted.var(axis=0).sum())
    fits = [_refined(clip, times, measured, variance, at * step, step) for at in sorted(shifts)]
    best = max(score for score, _ in fits)
    if best <= 0:
        return 0.0
    # Of a looped clip's equally good rounds, the first.
    return next(offset for score, offset in fits if score >= _AS_GOOD * best)


def _proposals(wanted: Array, got: Array) -> list[int]:
    """Find the shifts at which the overlap's variance in the clip is best explained by the run.

    With c and r the clip and the run over their overlap, each less its mean there, that is
    |c|^2 - |c - r|^2 = 2 c.r - |r|^2. An FFT gives c.r at every shift, and running sums the rest.
    """
    shifts = np.arange(1 - len(wanted), len(got))
    first = np.maximum(shifts, 0)
    end = np.minimum(shifts + len(wanted), len(got))
    size = 1 << len(shifts).bit_length()

    def sums(values: Array, shift: Array | int = 0) -> Array:
        running = np.concatenate([[0.0], np.cumsum(values)])
        return np.asarray(running[end - shift] - running[first - shift])

    explained = np.zeros(len(shifts))
    for clip, run in zip((wanted - wanted.mean(0)).T, (got - got.mean(0)).T, strict=True):
        products = np.fft.irfft(np.fft.rfft(run, size) * np.fft.rfft(clip[::-1], size))
        total = sums(run)
        together = products[: len(shifts)] - total * sums(clip, shifts) / (end - first)
        explained += 2 * together - (sums(run**2) - total**2 / (end - first))
    around = np.pad(explained, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((explained > around[:-2]) & (explained >= around[2:]))
    return [int(shifts[peak]) for peak in peaks[np.argsort(-explained[peaks])[:_PROPOSALS]]]


def _refined(
    clip: Trajectory, times: Array, measured: Array, variance: float, start: float, step: float
) -> tuple[float, float]:
    """Return the best score near the offset `start`, and the offset that has it.

    The score is the length of the clip's path that is followed, weighted by log(1 + 1 / error^2).
    Large errors, as after a stop, then add nothing, where least squares would let them decide.
    A constant error, such as sag, is forgiven by also scoring the errors less their median.
    """
    from scipy.optimize import minimize_scalar

    # The same rows and weights for every trial, so that the score is smooth.
    rows = np.flatnonzero((times >= start) & (times <= start + clip.duration))
    rows = rows[:: 1 + len(rows) // _MAX_SCORED_ROWS]
    if len(rows) < 2:
        return 0.0, start
    at = times[rows] - start
    paths = np.gradient([clip.sample(at), measured[rows]], axis=1)
    lengths = np.linalg.norm(paths, axis=2).min(axis=0)  # only where both move

    def closeness(errors: Array) -> float:
        return float(lengths @ np.log1p(1 / ((errors**2).sum(axis=1) / variance + _CLOSE)))

    def loss(change: float) -> float:
        errors = measured[rows] - clip.sample(at - change)
        return -max(closeness(errors), closeness(errors - np.median(errors, axis=0)))

    reach = (-_REACH * step, _REACH * step)
    options = {"xatol": _RESOLUTION_SECONDS}
    found = minimize_scalar(loss, bounds=reach, method="bounded", options=options)
    refined = (-float(found.fun), start + float(found.x))
    proposed = (-loss(0.0), start)
    return max(refined, proposed)

"""Solve one Gauss-Newton step for many frames at once.

The cost is a sum of weighted squares w r^2. With J the derivative of r, the step solves
(sum w J'J) step = -(sum w J'r). No term joins frames more than two apart, so that matrix is banded,
and LAPACK's banded Cholesky solves it in a time proportional to the number of frames.

Derivatives are in single precision, which takes half the time. That only bends each step a little,
and the next one corrects it, since the residuals are computed in double precision.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import solveh_banded

from ...model.arrays import Array

SINGLE = np.float32
_DIFFERENCES = ((1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0))
_ROUNDING = 2e-6  # this share of the diagonal is added, so that rounding leaves the matrix positive


def one_sided(gaps: Array, weight: float | Array, band: float | Array) -> tuple[Array, Array]:
    """Return the residuals and weights for the cost `weight * min(gap, 0)^2`.

    Within `band` of being broken, a bound has no residual but keeps some weight. That leaves the
    minimum where it is, and stops the next step from plunging through the bound.
    """
    nearness = np.clip(1 - gaps / band, 0.0, 1.0)
    return np.minimum(gaps, 0.0), weight * np.square(np.square(nearness))


def _by_frame(frames: Array, *terms: Array) -> tuple[Array, list[Array]]:
    """Return the frames that occur, and each of `terms` as (those frames, rows, ...), 0-padded."""
    begins = np.concatenate([[True], frames[1:] != frames[:-1]])
    slot = begins.cumsum() - 1
    rank = np.arange(len(frames)) - np.flatnonzero(begins)[slot]
    padded = [np.zeros((slot[-1] + 1, rank.max() + 1, *term.shape[1:]), SINGLE) for term in terms]
    for table, term in zip(padded, terms, strict=True):
        table[slot, rank] = term
    return frames[begins], padded


class NormalEquations:
    """The sums of one step, to which each part of the cost adds its terms."""

    def __init__(self, frames: int, unknowns: int) -> None:
        self._unknowns = unknowns
        self._gradient = np.zeros((frames, unknowns))
        # The matrix: each frame's block with itself and with the next frame, and for each
        # unknown its entries with itself in the same frame, the next, and the one after.
        self._within, self._with_next = np.zeros((2, frames, unknowns, unknowns), SINGLE)
        self._diagonals = np.zeros((3, frames, unknowns), SINGLE)

    def add(self, jacobian: Array, residuals: Array, weights: Array) -> None:
        """Add terms within frames. jacobian: (frames, rows, unknowns); others (frames, rows)."""
        self._add_at(slice(None), jacobian, residuals, weights)

    def _add_at(
        self, frames: slice | Array, jacobian: Array, residuals: Array, weights: Array
    ) -> Array:
        weighted = jacobian * weights.astype(SINGLE)[..., None]
        self._gradient[frames] += (residuals.astype(SINGLE)[:, None] @ weighted)[:, 0]
        weighted = weighted.transpose(0, 2, 1)
        self._within[frames] += weighted @ jacobian
        return np.asarray(weighted)

    def add_scattered(
        self, frames: Array, jacobian: Array, residuals: Array, weights: Array
    ) -> None:
        """Add terms of which a frame has any number. frames: (rows,), sorted."""
        if len(frames):
            used, (jacobian, residuals, weights) = _by_frame(frames, jacobian, residuals, weights)
            self._add_at(used, jacobian, residuals, weights)

    def add_scattered_between(
        self, frames: Array, before: Array, after: Array, residuals: Array, weights: Array
    ) -> None:
        """Add scattered terms on a frame and the next, with a Jacobian for either."""
        if len(frames):
            used, terms = _by_frame(frames, before, after, residuals, weights)
            self._add_across(used, used + 1, *terms)

    def add_between(self, before: Array, after: Array, residuals: Array, weights: Array) -> None:
        """Add terms on each frame and the next, with a Jacobian (frames - 1, ...) for either."""
        self._add_across(slice(None, -1), slice(1, None), before, after, residuals, weights)

    def _add_across(
        self,
        frames: slice | Array,
        next_frames: slice | Array,
        before: Array,
        after: Array,
        residuals: Array,
        weights: Array,
    ) -> None:
        self._add_at(next_frames, after, residuals, weights)
        weighted = self._add_at(frames, before, residuals, weights)
        self._with_next[frames] += weighted @ after

    def add_differences(self, order: int, residuals: Array, weights: Array) -> None:
        """Add terms on each unknown (order 0), or its first or second difference over frames."""
        count = len(self._gradient) - order
        if count <= 0:
            return
        stencil = _DIFFERENCES[order]
        pull = weights * residuals
        weights = weights.astype(SINGLE)
        for first, factor in enumerate(stencil):
            self._gradient[first : first + count] += factor * pull
            for apart, other in enumerate(stencil[first:]):
                self._diagonals[apart, first : first + count] += factor * other * weights

    def solve(self, free: slice) -> Array:
        """Return the step (frames, unknowns), which is zero outside the `free` frames."""
        size = self._unknowns
        within = self._within[free]
        # Row i of the band is row i of the matrix from its diagonal on. So the blocks are written
        # through a view whose rows are one entry shorter, which shifts each row left by one.
        band = np.zeros((len(within), size, 2 * size + 1), SINGLE)
        skewed = band.reshape(len(band), -1)[:, : 2 * size * size].reshape(-1, size, 2 * size)
        np.multiply(within, np.tri(size, dtype=SINGLE).T, out=skewed[..., :size])
        skewed[..., size:] = self._with_next[free]
        band[..., ::size] += self._diagonals[:, free].transpose(1, 2, 0)
        band[..., 0] *= 1 + _ROUNDING
        band = band.reshape(-1, 2 * size + 1)
        step = np.zeros_like(self._gradient)
        step[free] = solveh_banded(
            band.T[: len(band)],
            -self._gradient[free].astype(SINGLE).ravel(),
            lower=True,
            overwrite_ab=True,
            check_finite=False,
        ).reshape(-1, size)
        return step

"""Least squares over a whole motion, where each residual ties a few neighbouring samples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array

_BAND = 4  # samples that one residual may tie together


class NormalEquations:
    """The normal equations of a Gauss-Newton step, for `count` samples of `width` unknowns.

    They are block-banded, so the time to solve them is linear in the number of samples.
    """

    def __init__(self, count: int, width: int) -> None:
        self._blocks = np.zeros((count, _BAND, width, width))  # [k, d] ties sample k to k + d
        self._gradient = np.zeros((count, width))
        self.cost = 0.0  # the sum of the squared residuals

    def add(self, residuals: Array, jacobians: Sequence[Array], at: Array | None = None) -> None:
        """Add weighted residuals (n, rows), whose first samples are `at`, or else 0 to n - 1.

        `jacobians[d]` is (n, rows, width): by the unknowns of the sample that is d further on.
        """
        self.cost += float((residuals**2).sum())
        # NumPy multiplies stacks of matrices many times faster if each is contiguous.
        jacobians = [np.ascontiguousarray(jacobian) for jacobian in jacobians]
        for first, jacobian in enumerate(jacobians):
            rows = slice(first, first + len(residuals)) if at is None else at + first
            transposed = np.ascontiguousarray(jacobian.swapaxes(1, 2))
            self._gradient[rows] += np.einsum("nr,nrw->nw", residuals, jacobian)
            for distance, other in enumerate(jacobians[first:]):
                self._blocks[rows, distance] += transposed @ other

    def add_differences(self, residuals: Array, weights: Array, stencil: Sequence[float]) -> None:
        """Add residuals (n, width), each of one unknown combined over samples by `stencil`."""
        count, width = residuals.shape
        self.cost += float(((residuals * weights) ** 2).sum())
        diagonal = np.arange(width)
        for first, factor in enumerate(stencil):
            rows = slice(first, first + count)
            self._gradient[rows] += factor * weights**2 * residuals
            for distance, other in enumerate(stencil[first:]):
                self._blocks[rows, distance, diagonal, diagonal] += factor * other * weights**2

    def step(self) -> Array:
        """Return the change (count, width) that minimises the sum of squares."""
        from scipy.linalg import solveh_banded

        count, width = self._gradient.shape
        rows = self._blocks.transpose(0, 2, 1, 3).reshape(count, width, _BAND * width)
        band = np.zeros_like(rows)
        for row in range(width):  # LAPACK wants each row from its diagonal on
            band[:, row, : _BAND * width - row] = rows[:, row, row:]
        lower = band.reshape(count * width, -1).T
        step = solveh_banded(lower, -self._gradient.ravel(), lower=True, check_finite=False)
        return np.asarray(step.reshape(count, width))

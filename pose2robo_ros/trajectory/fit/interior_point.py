"""Minimise sum(weights / sqrt(x)) under inequalities that each tie three neighbouring unknowns.

This is Mehrotra's predictor-corrector form of the primal-dual interior-point method. For the
objective f and inequalities A x <= b, with slacks s = b - A x > 0 and multipliers z > 0, the
optimum has grad f + A^T z = 0 and s z = 0. Newton's method is aimed at s z = mu instead, with mu
falling from step to step. With s and z eliminated, a step solves

    (Hessian f + A^T diag(z / s) A) dx = -grad f - A^T (mu / s).

The Hessian is diagonal and each row of A has three neighbouring terms, so the matrix is banded, and
a step takes linear time. The predictor solves it for mu = 0, to see how far mu can fall; the
corrector solves it again with that mu. Every iterate keeps the inequalities, so stopping early
costs seconds of the clip and never safety.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.arrays import Array

# SciPy is imported where it is used: Blender lacks it, and a clip within limits never needs it.
if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_MAX_STEPS = 150
_TOLERANCE = 2e-6  # of the objective
_START_SHARE = 0.7  # of its tightest inequality, that the first iterate uses
_TO_BOUNDARY = 0.95  # of the way to a zero slack or multiplier, that a step may go
_TO_STANDSTILL = 0.7  # the same for x = 0, where the objective is far from quadratic
_REGULARISATION = 1e-14


class Rows(NamedTuple):
    """A banded matrix. Row r is terms[r] @ x[first[r] : first[r] + 3], with terms (rows, 3)."""

    first: Array
    terms: Array

    @staticmethod
    def stack(parts: Sequence[Rows]) -> Rows:
        if not parts:
            return Rows(np.zeros(0, dtype=int), np.zeros((0, 3)))
        return Rows(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def matrix(self, unknowns: int) -> csr_matrix:
        from scipy.sparse import csr_matrix

        columns = (self.first[:, None] + np.arange(3)).ravel().astype(np.int32)
        starts = np.arange(0, len(columns) + 1, 3, dtype=np.int32)
        return csr_matrix((self.terms.flatten(), columns, starts), (len(self.first), unknowns))


class Inequalities(NamedTuple):
    """The problem's constraints: at_most_one <= 1, at_most_zero <= 0, and those of jerk.

    These are jerk <= 1 / sqrt(x_at_jerk), row by row. `jerk` and `x_at_jerk` share `first`.
    """

    at_most_one: Rows
    at_most_zero: Rows
    jerk: Rows
    x_at_jerk: Rows


class _Linearised:
    """All inequalities as `matrix @ x <= bounds`, with those of jerk made linear at the last x."""

    def __init__(self, inequalities: Inequalities, unknowns: int) -> None:
        self._given = inequalities
        rows = Rows.stack(inequalities[:3])
        self.first = rows.first
        self.matrix = rows.matrix(unknowns)
        self.transposed = self.matrix.T
        self._terms = self.matrix.data.reshape(-1, 3)  # a view, shared by both matrices
        self._x_at_jerk = inequalities.x_at_jerk.matrix(unknowns)
        self._ones = slice(0, len(inequalities.at_most_one.first))
        self._jerks = slice(len(rows.first) - len(inequalities.jerk.first), None)
        self._bounds = np.zeros(len(rows.first))
        self._bounds[self._ones] = 1.0

    def inside(self, guess: Array) -> Array:
        """Scale the guess to keep every inequality. Jerk grows with x to the power 3 / 2."""
        used = self.matrix @ guess
        jerk = (used[self._jerks] * np.sqrt(self._x_at_jerk @ guess)).max(initial=0.0)
        return np.asarray(guess * _START_SHARE / max(used[self._ones].max(), jerk ** (2 / 3)))

    def slack_at(self, x: Array) -> Array:
        """Linearise at x, and return the slacks. As 1 / sqrt is convex, its tangent is stricter."""
        pace = 1 / np.sqrt(self._x_at_jerk @ x)
        tangent = (pace**3 / 2)[:, None] * self._given.x_at_jerk.terms
        self._terms[self._jerks] = self._given.jerk.terms + tangent
        self._bounds[self._jerks] = 1.5 * pace
        return np.asarray(self._bounds - self.matrix @ x)

    def cholesky(self, diagonal: Array, scale: Array) -> Array:
        """Return the lower banded factor of diag(diagonal) + A^T diag(scale) A."""
        from scipy.linalg import cholesky_banded

        band = np.zeros((3, len(diagonal)))
        count = len(diagonal) - 2
        for i in range(3):
            scaled = self._terms[:, i] * scale
            for j in range(i, 3):
                products = scaled * self._terms[:, j]
                band[j - i, i : i + count] += np.bincount(self.first, products, count)
        band[0] = (band[0] + diagonal) * (1 + _REGULARISATION)
        return np.asarray(cholesky_banded(band, lower=True, check_finite=False))


def minimise(weights: Array, inequalities: Inequalities, guess: Array) -> Array:
    """Solve for x. `guess` must be positive and keep `at_most_zero` strictly."""
    from scipy.linalg import cho_solve_banded

    system = _Linearised(inequalities, len(guess))
    x = feasible = system.inside(guess)
    duals = None
    for _ in range(_MAX_STEPS):
        slack = system.slack_at(x)
        if not slack.min() > 0:
            break
        feasible = x
        durations = weights / np.sqrt(x)
        if duals is None:  # the rows of each cell share a quarter of its duration as their gap
            rows_in_cell = np.bincount(system.first)[system.first]
            duals = durations[system.first + 1] / 4 / rows_in_cell / slack
        descent = durations / x / 2
        scale = duals / slack
        try:
            factor = (system.cholesky(1.5 * descent / x, scale), True)
        except np.linalg.LinAlgError:
            break

        predictor = cho_solve_banded(factor, descent, check_finite=False)
        gap = float((slack * duals).sum())
        gain = float((descent * predictor).sum())
        enough = _TOLERANCE * durations.sum()
        if max(gap, gain) < enough:
            break
        slack_step = -(system.matrix @ predictor)
        dual_step = -duals - scale * slack_step
        primal_length = min(_longest_step(slack, slack_step), 1.0)
        dual_length = min(_longest_step(duals, dual_step), 1.0)
        gap_after = ((slack + primal_length * slack_step) * (duals + dual_length * dual_step)).sum()
        # Nearing the inequalities while much is still to gain would leave only tiny steps.
        mu = max(gap_after**2 / gap, gain, enough / 10) / len(slack)

        centring = (mu - min(primal_length, dual_length) * slack_step * dual_step) / slack
        step = cho_solve_banded(factor, descent - system.transposed @ centring, check_finite=False)
        slack_step = -(system.matrix @ step)
        dual_step = centring - duals - scale * slack_step
        to_boundary = _TO_BOUNDARY * _longest_step(slack, slack_step)
        x = x + step * min(to_boundary, _TO_STANDSTILL * _longest_step(x, step), 1.0)
        duals = duals + dual_step * min(_TO_BOUNDARY * _longest_step(duals, dual_step), 1.0)
    return np.asarray(feasible)


def _longest_step(values: Array, change: Array) -> float:
    """Return the multiple of `change` at which the first of these positive values reaches 0."""
    return 1 / max(-float((change / values).min()), 1e-9)

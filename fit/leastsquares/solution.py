"""Coefficients, effects and covariance, from the small matrix alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import ModelError
from ...modelframe.matrix.plan import Plan
from ...numerics.arrays import Floats, Integers, Mask
from ...numerics.linalg import EPSILON, amplification, as_run, back_solve, invert, norms, triangle
from .absorbed.absorption import Absorbed
from .absorbed.solver import NOISE
from .aliasing import Echelon, echelon, rounding_of
from .reduction import Reduction

_NO_SLACK = 1e-200


@dataclass(frozen=True, eq=False)
class Solution:
    """With X = Q R, in which the rows are weighted. Arrays for responses have a column for each."""

    upper: Floats
    """R: a row for each kept column, and a column for each column of X."""
    kept: Integers
    effects: Floats
    """Q'y."""
    coefficients: Floats
    """Zero where aliased."""
    residual_norms: Floats
    count: int
    weight: float
    tol: float
    amplification: float
    null_vector: Floats | None = None
    """A vector in the null space of X. A row is estimable if it is orthogonal to this, up to rounding."""
    corrections: Floats | None = None
    """After refinement, the digits of the coefficients that float64 cannot hold."""
    absorbed: Absorbed | None = None
    """With it, X is what the absorbed factors leave of the columns."""
    residual_triangle: Floats | None = None
    """Of the residuals' own QR, if there are several responses."""

    @classmethod
    def of(cls, reduction: Reduction, tol: float, plan: Plan | None = None) -> Solution:
        found, predictors, responses = echelon(reduction, tol, plan), reduction.predictors, reduction.responses
        rank, y = len(found.kept), slice(predictors, predictors + responses)
        whole = reduction.uncentred(found.matrix)
        upper, effects, vector = whole[:rank, :predictors], whole[:rank, y], None
        coefficients = np.zeros((predictors, responses))
        coefficients[found.kept] = back_solve(whole[:, as_run(found.kept)], effects)
        if rank < predictors:
            vector = _null_vector(upper := upper.copy(order="F"), found, rounding_of(reduction))
        residual_norms = norms(found.matrix[rank:, y]) if rank < reduction.count else np.zeros(responses)
        counts = reduction.count, reduction.weight
        rest = triangle(found.matrix[rank:, y]) if responses > 1 and len(found.matrix) > rank else None
        shared = upper, found.kept, effects, coefficients, residual_norms, *counts, tol, found.amplification, vector
        return cls(*shared, residual_triangle=rest)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        return self.count - self.rank - (self.absorbed.rank if self.absorbed else 0)

    @property
    def rss(self) -> float:
        return sum_of_squares(self.residual_norms[:1])

    @property
    def is_exact(self) -> bool:
        """Whether the first response's residuals are only rounding errors."""
        left = NOISE / 100 * self.absorbed.explained if self.absorbed else 0
        return bool(self.residual_norms[0] <= 16 * EPSILON * norms(self.effects)[0] + left)

    @property
    def sigmas(self) -> Floats:
        return self.residual_norms / (math.sqrt(self.df_residual) or math.nan)

    @property
    def square(self) -> Floats:
        """R for the kept columns."""
        return self.upper[:, as_run(self.kept)]

    @cached_property
    def whitener(self) -> Floats:
        """W with X @ W = Q, and so W @ W' = inverse(X'X). Aliased columns have rows of zeros."""
        if self.rank == self.upper.shape[1]:
            return invert(self.upper)
        whitener = np.zeros((self.upper.shape[1], self.rank))
        whitener[self.kept] = invert(self.square)
        return whitener

    @cached_property
    def rounding(self) -> float:
        """The share of X @ whitener that may be rounding error. It is large for columns far from zero."""
        return min(10 * EPSILON * amplification(self.square, norms(self.square)), 1e-3)

    @property
    def full_leverage(self) -> float:
        """A leverage above this is 1 but for rounding."""
        return 1 - max(self.rounding, 1e-11)

    @property
    def usual_drift(self) -> float:
        """The largest inner product with the null vector that rounding may give a training row."""
        return math.sqrt(self.count / (self.weight or math.inf))

    def is_estimable(self, drifts: Floats, unit_variances: Floats) -> Mask:
        """A row far outside the data magnifies the rounding in a dependency, as it does every other error."""
        return drifts <= np.maximum(self.usual_drift, np.sqrt(unit_variances))

    def can_estimate(self, rows: Floats) -> Mask:
        """Whether each row's combination of the coefficients is the same whichever columns are aliased."""
        if self.null_vector is None:
            return np.ones(len(rows), dtype=bool)
        with np.errstate(over="ignore"):  # Under minute weights, a variance may be infinite.
            return self.is_estimable(abs(rows @ self.null_vector), norms((rows @ self.whitener).T) ** 2)

    def of_response(self, number: int) -> Solution:
        at = slice(number, number + 1)
        return replace(
            self,
            effects=self.effects[:, at],
            residual_triangle=None,
            coefficients=self.coefficients[:, at],
            residual_norms=self.residual_norms[at],
            corrections=None if self.corrections is None else self.corrections[:, at],
        )

    def on_columns(self, columns: Sequence[int]) -> tuple[int, float]:
        """The rank of some of the columns, and how much more they leave unexplained than all do."""
        width = self.upper.shape[1]
        if self.rank == width and 2 * len(columns) > width:
            return len(columns), self._lost_without(np.setdiff1d(np.arange(width), columns, assume_unique=True))
        is_kept = np.isin(columns, self.kept)
        chosen = self.upper[:, np.array(columns, np.intp)[np.argsort(~is_kept, kind="stable")]]
        # Row 0 is the constant's wherever there is an intercept. The kept columns are known to be independent.
        ones, counts = np.eye(self.rank, 1), (self.count + 1, self.weight)
        inner = Solution.of(Reduction.bare(chosen, self.effects[:, :1], ones, *counts, int(is_kept.sum())), self.tol)
        return inner.rank, inner.rss

    def _lost_without(self, columns: Integers) -> float:
        """The columns of inverse(R)' are each orthogonal to all of R's but one, so they span what the others miss."""
        units = np.arange(self.rank)[:, None] == columns
        directions = back_solve(self.upper, units.astype(np.float64), transposed=True)
        return squares_along(directions, self.effects[:, 0])


def squares_along(directions: Floats, effects: Floats) -> float:
    """The sum of squares of the effects' projection on some columns."""
    return sum_of_squares(triangle(np.column_stack([directions, effects]), overwrite=True)[: directions.shape[1], -1])


def sum_of_squares(values: Floats) -> float:
    length = math.hypot(*values.tolist())
    if length > 1e154:
        raise ModelError("the sums of squares are too large for float64; rescale the response")
    return length * length


def _null_vector(upper: Floats, found: Echelon, rounding: Floats) -> Floats:
    """A generic mix of a basis of the null space, each vector over the most that a training row may break it by.

    Also clears from `upper` whatever of the aliased columns is only rounding.
    """
    rank, width = upper.shape
    vector = np.ones(width)
    vector[found.kept] = 0
    aliased = vector.nonzero()[0]
    # Irrational and all different, so that two broken dependencies do not cancel.
    shares = (1 + np.sqrt(aliased + math.pi) % 1) / (8 * len(aliased))
    if not (np.count_nonzero(found.matrix[:, aliased]) or np.count_nonzero(upper[:, aliased])):
        vector[aliased] = shares / _NO_SLACK
        return vector
    upper[:, aliased[norms(upper[:, aliased]) <= rounding[aliased]]] = 0
    is_explained = np.arange(len(found.matrix))[:, None] < np.searchsorted(found.kept, aliased)
    remainders = norms(found.matrix[:, aliased] * ~is_explained)
    upper[:, aliased] *= is_explained[:rank]
    slopes = back_solve(upper[:, found.kept], upper[:, aliased])
    slack = remainders + rounding[aliased] + rounding[found.kept] @ abs(slopes)
    shares /= np.maximum(slack, _NO_SLACK)
    vector[aliased], vector[found.kept] = shares, -slopes @ shares
    return vector

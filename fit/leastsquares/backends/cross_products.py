"""Backends that start from cross-products, which are quick but square the condition number.

So they are trusted only for the *strong* columns, a set that proves itself well conditioned, and Cholesky's factor R
of those is taken. Each *weak* column, the response among them, is regressed on them by the normal equations. A second
pass over the rows forms the residuals E of those regressions, and takes both X'E and the TSQR of E. X'E would be zero
but for rounding, and solving R' against it corrects the first regression: these are the corrected semi-normal
equations (Bjorck, 1987). With no weak predictor this is Cholesky with one step of refinement; with many, it tends
to plain QR.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ....errors import ModelError
from ....numerics import routes
from ....numerics.arrays import Floats, Integers
from ....numerics.linalg import amplification, as_run, back_solve, norms
from ..problem import Problem, Triangle
from .factorization import cholesky_into
from .orthogonal import householder

_FAULTLESS = 3  # Squared, it costs less than one digit.
_TRUSTED = 1e3  # Squared, it leaves ten digits in the covariance.


def auto(problem: Problem) -> Floats | Triangle:
    if problem.rows < max(routes.CROSS_PRODUCT_ROWS, 2 * problem.width) or (gram := _Gram.of(problem)) is None:
        return householder(problem)
    # Householder's own error grows with the width, so a wide problem may amplify more.
    limit = min(problem.width, 5 * math.sqrt(problem.width))
    # Nothing is left to correct if all is very well conditioned, responses too, and BLAS took the sums.
    if not problem._sums_by_cell and (whole := gram.factor(np.arange(problem.width), _FAULTLESS)):
        return whole.small
    if problem._source.is_step and (whole := gram.factor(np.arange(problem.width), limit)):
        return whole.small
    return gram.completed(*gram.strong_columns(limit))


def cholesky(problem: Problem) -> Floats | Triangle:
    if (gram := _Gram.of(problem)) is None or (factor := gram.factor(gram.live, _TRUSTED)) is None:
        raise ModelError(
            "backend='cholesky' cannot be trusted here: the columns are aliased, nearly so, or of extreme size; "
            "use the default backend"
        )
    return gram.completed(gram.live, factor)


@dataclass(frozen=True, slots=True)
class _Gram:
    problem: Problem
    products: Floats
    lengths: Floats
    live: Integers
    """The predictors that are not zero throughout, as those of empty cells are."""

    @classmethod
    def of(cls, problem: Problem) -> _Gram | None:
        """None if the squares overflow or vanish."""
        if problem._is_extreme:
            return None
        products = problem.cross_products()
        squares = products.diagonal().copy()
        # A minute column's squares vanish, but its products with the others tell it from a column of zeros.
        if products[:, ~((squares > 1e-250) & (squares < 1e250))].any():
            return None
        return cls(problem, products, np.sqrt(squares), np.flatnonzero(squares[: problem.predictors]))

    def square(self, columns: Integers) -> Floats:
        return self.products[:, as_run(columns)][as_run(columns)]

    def factor(self, columns: Integers, limit: float) -> Triangle | None:
        """Their Cholesky factor, padded to the full width, if they amplify errors by no more than `limit`."""
        small, dummies = np.zeros(self.products.shape, order="F"), self.problem._dummies
        if not cholesky_into(
            small, self.square(columns), range(*np.searchsorted(columns, [dummies.start, dummies.stop]))
        ):
            return None
        gain = amplification(small[:, : len(columns)], self.lengths[columns])
        return Triangle(small, self.lengths, gain) if gain <= limit else None

    def strong_columns(self, limit: float) -> tuple[Integers, Triangle]:
        if factor := self.factor(self.live, limit):
            return self.live, factor
        scales = self.lengths[self.live]
        _, order, count, _ = lapack.dpstrf(self.square(self.live) / scales / scales[:, None], tol=limit**-2)
        # Each pivot is only a sign of how weak its column is, so the set that they pick is tested again.
        dropped = 0
        while not (factor := self.factor(strong := np.sort(self.live[order[: max(count - dropped, 1)] - 1]), limit)):
            dropped = 2 * dropped + 1
        return strong, factor

    def completed(self, strong: Integers, factor: Triangle) -> Floats | Triangle:
        """The strong columns' factor, moved to their places, with the weak columns filled in."""
        problem, small, rank = self.problem, factor.small, len(strong)
        weak = np.array(
            [*np.setdiff1d(self.live, strong, assume_unique=True), *range(problem.predictors, problem.width)],
            dtype=np.intp,
        )
        upper = small[:, :rank]
        if not isinstance(as_run(strong), slice):
            small = np.zeros_like(small)
            small[:, strong] = upper
        if len(weak):
            effects = back_solve(upper, self.products[np.ix_(strong, weak)], transposed=True)
            vectors = np.zeros((problem.width, len(weak)))
            vectors[strong], vectors[weak, range(len(weak))] = -back_solve(upper, effects), 1
            products, remainders = problem.combine(vectors)
            missed = back_solve(upper, products[strong], transposed=True)
            small[:rank, weak] = effects + missed
            small[rank : rank + len(remainders), weak] = _downdated(remainders, missed)
        # If every predictor is strong, the factor's own matrix was filled in, and its measures still hold.
        return factor if rank == problem.predictors else small


def _downdated(upper: Floats, missed: Floats) -> Floats:
    """A matrix with the inner products of `upper` less those of `missed`, found without squaring either."""
    scales = norms(upper)
    if (norms(missed) <= 1e-9 * scales).all() and len(scales) == 1:
        return upper
    scales[scales == 0] = 1
    share = (missed / scales) @ np.linalg.pinv(upper / scales, rcond=1e-12)
    values, vectors = np.linalg.eigh(share.T @ share)
    shrinkage = 1 - np.sqrt(np.clip(1 - values, 0, 1))
    downdated: Floats = upper - (vectors * shrinkage) @ (vectors.T @ upper)
    return downdated

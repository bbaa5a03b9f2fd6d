"""Backends that start from cross-products, which are quick but square the condition number.

So they are trusted only for the *strong* columns, a set that proves itself well conditioned. Each
*weak* column, the response among them, is regressed on those, and a second pass over the rows takes
the Householder QR of what remains of it. That pass also measures how far the first regression was
off, and corrects it. With no weak predictor this is Cholesky with one step of refinement; with many,
it tends to plain QR.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg import lapack

from ...errors import ModelError
from ...modelframe.arrays import Floats, Integers
from ..linalg import amplification, back_solve, norms
from ..problem import Problem
from .orthogonal import householder

_FEW_ROWS = 1000  # Below this Householder is quicker, and its sums are too short to lose digits.
_FAULTLESS = 8
_TRUSTED = 1e3  # Squared, it leaves ten digits in the covariance.


def auto(problem: Problem) -> Floats:
    if problem.rows < max(_FEW_ROWS, 2 * problem.width) or (gram := _gram(problem)) is None:
        return householder(problem)
    # Householder's own error grows with the width, so a wide problem may amplify more.
    limit = min(problem.width, 5 * math.sqrt(problem.width))
    # Nothing is left to correct if all is very well conditioned, responses too, and BLAS took the sums.
    columns = np.arange(problem.width)
    if not problem.sums_by_cell and (whole := _factor(gram, columns, min(limit, _FAULTLESS))) is not None:
        return whole
    strong, upper = _strong_columns(gram, _live(gram, problem), limit)
    return _completed(problem, gram, strong, upper)


def cholesky(problem: Problem) -> Floats:
    gram = _gram(problem)
    if gram is None or (upper := _factor(gram, live := _live(gram, problem), _TRUSTED)) is None:
        raise ModelError(
            "backend='cholesky' cannot be trusted here: the columns are aliased, nearly so, or of extreme size; "
            "use the default backend"
        )
    return _completed(problem, gram, live, upper)


def _gram(problem: Problem) -> Floats | None:
    if problem.is_extreme:
        return None
    gram = problem.cross_products()
    squares = gram.diagonal()
    return gram if ((squares == 0) | ((squares > 1e-250) & (squares < 1e250))).all() else None


def _live(gram: Floats, problem: Problem) -> Integers:
    """The predictors that are not zero throughout, as those of empty cells are."""
    return np.flatnonzero(gram.diagonal()[: problem.predictors])


def _as_slice(columns: Integers) -> Integers | slice:
    """Sorted columns are usually the leading ones, and a slice is several times quicker to copy."""
    return slice(len(columns)) if not len(columns) or columns[-1] == len(columns) - 1 else columns


def _square(gram: Floats, columns: Integers) -> Floats:
    return gram[:, _as_slice(columns)][_as_slice(columns)]


def _factor(gram: Floats, columns: Integers, limit: float) -> Floats | None:
    """The Cholesky factor of these columns, if they amplify errors by no more than `limit`."""
    upper, failed = lapack.dpotrf(_square(gram, columns)) if len(columns) else (np.empty((0, 0)), 0)
    return None if failed or amplification(upper, np.sqrt(gram.diagonal()[columns])) > limit else upper


def _strong_columns(gram: Floats, live: Integers, limit: float) -> tuple[Integers, Floats]:
    if (upper := _factor(gram, live, limit)) is not None:
        return live, upper
    scales = np.sqrt(gram.diagonal()[live])
    _, order, count, _ = lapack.dpstrf(_square(gram, live) / scales / scales[:, None], tol=limit**-2)
    # Each pivot is only a sign of how weak its column is, so the set that they pick is tested again.
    dropped = 0
    while (upper := _factor(gram, strong := np.sort(live[order[: max(count - dropped, 1)] - 1]), limit)) is None:
        dropped = 2 * dropped + 1
    return strong, upper


def _completed(problem: Problem, gram: Floats, strong: Integers, upper: Floats) -> Floats:
    weak = np.array([*np.setdiff1d(_live(gram, problem), strong), *range(problem.predictors, problem.width)])
    rank = len(strong)
    small = np.zeros((rank + len(weak), problem.width), order="F")
    small[:rank, _as_slice(strong)] = upper
    if len(weak):
        slopes = back_solve(upper, back_solve(upper, gram[np.ix_(strong, weak)], transposed=True))
        vectors = np.zeros((problem.width, len(weak)))
        vectors[strong], vectors[weak, range(len(weak))] = -slopes, 1
        products, remainders = problem.combine(vectors)
        missed = back_solve(upper, products[strong], transposed=True)
        small[:rank, weak] = np.dot(upper, slopes) + missed
        small[rank : rank + len(remainders), weak] = _downdated(remainders, missed)
    return small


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

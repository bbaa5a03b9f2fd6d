"""The one rule that decides rank.

Columns are taken from left to right, as in R. What remains of one, once the kept columns are
projected out, makes it aliased if it is

- under `tol` of the column's norm, which is R's test, and also under 100 `tol` of its norm about its
  mean if the model spans a constant, so that no column is lost merely for lying far from zero; or
- no more than the rounding of the columns that it depends on, whatever `tol` is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...modelframe.arrays import Floats, Integers
from ..linalg import EPSILON, amplification, back_solve, norms, triangle
from .reduction import Reduction


@dataclass(frozen=True, slots=True, eq=False)
class Echelon:
    matrix: Floats
    """The reduction, rotated so that its kept columns are upper triangular."""
    kept: Integers
    amplification: float
    """How much the kept columns, centred and scaled, magnify errors."""


def rounding_of(reduction: Reduction) -> Floats:
    """How much of each column may be error: the data's own rounding, and that of the sums which reduced them."""
    return EPSILON * (4 * reduction.sizes + (8 + math.sqrt(min(reduction.count, 2**16))) * reduction.lengths)


def echelon(reduction: Reduction, predictors: int, has_intercept: bool, tol: float) -> Echelon:
    upper, lengths = triangle(reduction.small), reduction.lengths
    # No column's remainder is a smaller share of its size than 1 / this amplification, so usually all are safe.
    if len(upper) >= predictors and np.count_nonzero(lengths[:predictors]) == predictors:
        gain = amplification(upper[:, :predictors], lengths[:predictors])
        offcentre = (
            1 if reduction.sizes is lengths else (reduction.sizes[:predictors] / lengths[:predictors]).max(initial=1)
        )
        if gain * offcentre * max(tol, 1e-11) < 1e-2:
            return Echelon(upper, np.arange(predictors), gain)
    matrix, kept = _decide(reduction, upper, predictors, has_intercept, tol)
    return Echelon(matrix, kept, amplification(matrix[: len(kept), kept], lengths[kept]))


def _decide(
    reduction: Reduction, upper: Floats, predictors: int, has_intercept: bool, tol: float
) -> tuple[Floats, Integers]:
    columns, rounding = reduction.uncentred(upper), rounding_of(reduction)
    ones = columns[:, 0 if has_intercept else -1]
    direction = ones / (norms(ones[:, None]) or 1.0)
    loose = tol * norms(columns)
    strict = np.minimum(loose, 100 * tol * norms(columns - np.outer(direction, direction @ columns)))
    matrix, kept = _sweep(upper, strict[:predictors], rounding)
    if has_intercept or norms(matrix[len(kept) :, -1:]) <= loose[-1] + rounding[-1]:
        return matrix, kept
    return _sweep(upper, loose[:predictors], rounding)


def _sweep(upper: Floats, bounds: Floats, rounding: Floats) -> tuple[Floats, Integers]:
    """Each skipped column leaves the later ones a row deeper than the diagonal, which a short reflection mends."""
    matrix = np.array(upper, order="F")
    kept: list[int] = []
    noise = 0.0  # The largest share of rounding in what remained of any kept column.
    for column in np.flatnonzero(matrix[:, : len(bounds)].any(axis=0)).tolist():
        rank = len(kept)
        below = matrix[rank : column + 1, column:]
        if not len(below):
            break
        remainder, tail, tau = lapack.dlarfg(len(below), below[0, 0], below[1:, 0].copy())
        if abs(remainder) < bounds[column] or abs(remainder) <= rounding[column]:
            continue
        if abs(remainder) <= 1e4 * noise * norms(matrix[:rank, column, None]):
            slopes = back_solve(matrix[:rank, kept], matrix[:rank, column])
            if abs(remainder) <= rounding[column] + abs(slopes) @ rounding[kept]:
                continue
        if tau:
            reflector = np.append(1.0, tail)
            # Earlier aliased columns are left behind: what remains of them is negligible.
            below -= np.outer(tau * reflector, reflector @ below)
            below[1:, 0] = 0
        noise = max(noise, rounding[column] / abs(remainder))
        kept.append(column)
    return matrix, np.array(kept, dtype=np.intp)

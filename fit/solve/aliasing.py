"""The one rule that decides rank.

Columns are taken from left to right, as in R. What remains of one, once the kept columns are
projected out, makes it aliased if it is

- under `tol` of the column's norm, which is R's test, and also under 100 `tol` of its centred norm
  if the model spans a constant, so that no column is lost merely for lying far from zero; or
- no more than the rounding of the columns that it depends on, whatever `tol` is.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...modelframe.arrays import Floats, Integers
from ...modelframe.matrix.plan import Plan, as_index
from ..linalg import EPSILON, amplification, as_run, back_solve, norms, triangle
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


def echelon(reduction: Reduction, plan: Plan, has_intercept: bool, tol: float) -> Echelon:
    live = reduction.lengths[: plan.width].nonzero()[0]
    lengths, known = reduction.lengths[live], reduction.triangle
    upper = reduction.small if known else _triangle_of(reduction.small, live, plan.width)
    # No remainder is a smaller share of its column than 1 / this amplification, so usually all are safe at once.
    if len(upper) >= len(live):
        gain = known.amplification if known else amplification(upper[:, as_run(live)], lengths)
        offcentre = 1 if reduction.sizes is reduction.lengths else (reduction.sizes[live] / lengths).max(initial=1)
        if gain * offcentre * max(tol, 1e-11) < 1e-2:
            return Echelon(upper, live, gain)
    matrix, kept = _decide(reduction, upper, plan, has_intercept, tol)
    return Echelon(matrix, kept, amplification(matrix[: len(kept), kept], reduction.lengths[kept]))


def _triangle_of(small: Floats, live: Integers, predictors: int) -> Floats:
    """Columns of zeros, as from empty cells, take no row."""
    if len(live) == predictors:
        return triangle(small)
    columns = np.concatenate([live, np.arange(predictors, small.shape[1])])
    packed = triangle(small[:, columns])
    upper = np.zeros((len(packed), small.shape[1]), order="F")
    upper[:, columns] = packed
    return upper


def _decide(
    reduction: Reduction, upper: Floats, plan: Plan, has_intercept: bool, tol: float
) -> tuple[Floats, Integers]:
    columns, rounding = reduction.uncentred(upper), rounding_of(reduction)
    ones = columns[:, 0 if has_intercept else -1]
    direction = ones / (norms(ones[:, None]) or 1.0)
    sizes, centred = norms(columns), norms(columns - np.outer(direction, direction @ columns))
    # Centring a whole column does little for t:x or t:g, whose size comes from where t lies.
    spreads = _spreads(plan, reduction.examples)
    for strip in plan.strips:
        if strip.product and (strip.factors or len(strip.product) > 1):
            at = as_index(strip.columns)
            centred[at] = np.minimum(centred[at], sizes[at] * spreads[at])
    loose = tol * sizes[: plan.width] * (np.arange(plan.width) >= reduction.independent)
    strict = np.minimum(loose, 100 * tol * centred[: plan.width])
    dummies = {column for strip in plan.strips if not strip.product for column in strip.columns}

    def is_artefact(column: int, kept: list[int], slopes: Floats, remainder: float) -> bool:
        """A variable far from zero can stand in for a dummy that comes after it, as in 0 + t + g."""
        stand_ins = spreads[kept][abs(slopes) * sizes[kept] > 0.01 * sizes[column]]
        return bool(remainder >= 100 * tol * sizes[column] * stand_ins.min(initial=1))

    matrix, kept = _sweep(upper, strict, rounding, dummies if spreads.min(initial=1) < 0.01 else set(), is_artefact)
    if has_intercept or norms(matrix[len(kept) :, -1:]) <= tol * sizes[-1] + rounding[-1]:
        return matrix, kept
    return _sweep(upper, loose, rounding, set(), is_artefact)


def _spreads(plan: Plan, examples: Floats) -> Floats:
    """For each column, about the share of its size that centring its numeric variables would leave."""
    spreads = np.ones(plan.width)
    if examples.size:
        ranges, largest = np.ptp(examples, axis=1), abs(examples).max(axis=1)
        shares = np.divide(ranges, largest, out=np.ones(len(ranges)), where=ranges > 0).clip(max=1).tolist()
        for strip in plan.strips:
            spreads[as_index(strip.columns)] = math.prod(shares[number] for number in strip.product)
    return spreads


def _sweep(
    upper: Floats,
    bounds: Floats,
    rounding: Floats,
    may_appeal: set[int],
    is_artefact: Callable[[int, list[int], Floats, float], bool],
) -> tuple[Floats, Integers]:
    """Each skipped column leaves the later ones a row deeper than the diagonal, which a short reflection mends."""
    matrix = np.array(upper, order="F")
    lengths = norms(matrix)
    kept: list[int] = []
    noise = 0.0  # The largest share of rounding in what remained of any kept column.
    for column in lengths[: len(bounds)].nonzero()[0].tolist():
        rank = len(kept)
        below = matrix[rank : column + 1, column:]
        if not len(below):
            break
        head, tail, tau = _reflector(below[:, 0])
        is_short = (remainder := abs(head)) < bounds[column]
        if remainder <= rounding[column] or (is_short and column not in may_appeal):
            continue
        if is_short or remainder <= 1e4 * noise * lengths[column]:
            slopes = back_solve(matrix[:rank, kept], matrix[:rank, column])
            if remainder <= rounding[column] + abs(slopes) @ rounding[kept]:
                continue
            if is_short and not is_artefact(column, kept, slopes, remainder):
                continue
        if tau:
            reflector = np.concatenate([[1.0], tail])
            # Earlier aliased columns are left behind: what remains of them is negligible.
            below -= reflector[:, None] * (tau * (reflector @ below))
            below[1:, 0] = 0
        noise = max(noise, rounding[column] / remainder)
        kept.append(column)
    return matrix, np.array(kept, dtype=np.intp)


def _reflector(column: Floats) -> tuple[float, Floats, float]:
    """LAPACK's reflection of a column onto its first entry: that entry, the rest of the vector, and its factor."""
    return lapack.dlarfg(len(column), column[0], column[1:].copy()) if len(column) > 1 else (column[0], column[1:], 0.0)

"""The one rule that decides rank.

Columns are taken from left to right, as in R. Projecting the kept columns out of one leaves its remainder, and the
kept columns that make up more than 1% of it are its stand-ins. The column is aliased if the remainder is

1. no more than the float64 rounding of the column and of those that it depends on, whatever `tol` is; or
2. under `tol` of the column's norm, which is R's test, and also under 100 `tol` of its centred norm if the model
   spans a constant, so that no column is lost merely for lying far from zero.

The second test is there for data that were rounded before we saw them, as when z is 2.1 x stored in float32. It
also catches two kinds of column whose small remainder is real, and these may appeal against it:

- A dummy whose stand-in lies far from zero, and so is nearly a constant itself, as t is for the last dummy in
  0 + t + g. It is judged against the stand-in's spread in place of its size.
- A monomial whose stand-ins are other powers of the same variables, as t is for t^2. We computed them all from the
  same stored numbers, so no rounding of the data can have set them apart, and standing well above the first test
  is enough. z^2 beside x^2 has no such claim.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...modelframe.matrix.plan import Plan, Strip, as_index
from ...numerics.arrays import Floats, Integers
from ...numerics.linalg import EPSILON, amplification, as_run, back_solve, norms, triangle
from .reduction import Reduction

_WELL_ABOVE = 8  # Times a bound on the rounding that is itself generous.


@dataclass(frozen=True, slots=True, eq=False)
class Echelon:
    matrix: Floats
    """The reduction, rotated so that its kept columns are upper triangular."""
    kept: Integers
    amplification: float
    """How much the kept columns, centred and scaled, magnify errors."""


def rounding_of(reduction: Reduction) -> Floats:
    """How much of each column may be error: the data's own rounding, and that of the sums which reduced them."""
    summing = EPSILON * (8 + math.sqrt(min(reduction.count, 2**16)))
    rounding = 4 * EPSILON * reduction.sizes + summing * reduction.lengths
    if removed := reduction.removed:
        return rounding + (summing + removed.noise) * removed.varying
    return rounding


def echelon(reduction: Reduction, tol: float, plan: Plan | None) -> Echelon:
    """Without a plan nothing is known of how the columns were made, and none can appeal."""
    live = reduction.lengths[: reduction.predictors].nonzero()[0]
    lengths, known = reduction.lengths[live], reduction.triangle
    upper = reduction.small if known else _triangle_of(reduction.small, live, reduction.predictors)
    # No remainder is a smaller share of its column than 1 / this amplification, so usually all are safe at once.
    room = reduction.removed.room if reduction.removed else math.inf
    if min(len(upper), room) >= len(live):
        gain = known.amplification if known else amplification(upper[:, as_run(live)], lengths)
        offcentre = 1 if reduction.sizes is reduction.lengths else (reduction.sizes[live] / lengths).max(initial=1)
        if gain * offcentre * max(tol, 1e-11, reduction.removed.noise if reduction.removed else 0) < 1e-2:
            return Echelon(upper, live, gain)
    matrix, kept = _decide(reduction, upper, tol, plan)
    kept = kept[: int(min(room, len(kept)))]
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


def _decide(reduction: Reduction, upper: Floats, tol: float, plan: Plan | None) -> tuple[Floats, Integers]:
    rounding, (sizes, centred) = rounding_of(reduction), _norms_as_given(reduction, upper)
    # Centring a whole column does little for t:x or t:g, whose size comes from where t lies.
    spreads = _spreads(strips := plan.strips if plan else (), reduction)
    for strip in strips:
        if strip.product and (strip.factors or len(strip.product) > 1):
            at = as_index(strip.columns)
            centred[at] = np.minimum(centred[at], sizes[at] * spreads[at])
    loose = tol * sizes[: reduction.predictors] * (np.arange(reduction.predictors) >= reduction.independent)
    strict = np.minimum(loose, 100 * tol * centred[: reduction.predictors])
    degrees = _degrees(plan) if plan else {}

    def wins_appeal(column: int, kept: list[int], slopes: Floats, remainder: float, noise: float) -> bool:
        stand_ins = np.array(kept, np.intp)[abs(slopes) * sizes[kept] > 0.01 * sizes[column]]
        if not degrees[column]:
            return bool(remainder >= 100 * tol * sizes[column] * spreads[stand_ins].min(initial=1))
        return remainder > _WELL_ABOVE * noise and _are_powers(degrees[column], [degrees[at] for at in stand_ins])

    is_far, has_powers = spreads.min(initial=1) < 0.01, any(own.total() > 1 for own in degrees.values())
    may_appeal = {column for column, own in degrees.items() if (has_powers if own else is_far)}
    matrix, kept = _sweep(upper, strict, rounding, may_appeal, wins_appeal)
    if reduction.has_intercept or norms(matrix[len(kept) :, -1:]) <= tol * sizes[-1] + rounding[-1]:
        return matrix, kept
    return _sweep(upper, loose, rounding, {column for column in may_appeal if degrees[column]}, wins_appeal)


def _norms_as_given(reduction: Reduction, upper: Floats) -> tuple[Floats, Floats]:
    """Of the columns before they were moved or absorbed: about zero, and about their means."""
    if removed := reduction.removed:
        centred = np.hypot(reduction.lengths, removed.varying)
        return np.hypot(centred, removed.constant), centred
    columns = reduction.uncentred(upper)
    ones = columns[:, 0 if reduction.has_intercept else -1]
    direction = ones / (norms(ones[:, None]) or 1.0)
    return norms(columns), norms(columns - np.outer(direction, direction @ columns))


def _degrees(plan: Plan) -> dict[int, Counter[str]]:
    """The monomial of each column; empty for a dummy."""
    degrees: dict[int, Counter[str]] = {}
    for strip in plan.strips:
        degrees |= dict.fromkeys(strip.columns, sum((plan.monomials[at] for at in strip.product), Counter[str]()))
    return degrees


def _are_powers(own: Counter[str], others: list[Counter[str]]) -> bool:
    """Whether the monomials are not all alike, and one of them is a multiple of all the rest."""
    highest = max([own, *others], key=Counter.total)
    return all(one <= highest for one in [own, *others]) and any(one and one != own for one in others)


def _spreads(strips: Sequence[Strip], reduction: Reduction) -> Floats:
    """For each column, about the share of its size that centring its numeric variables would leave."""
    spreads = np.ones(reduction.predictors)
    if (examples := reduction.examples).size:
        ranges, largest = np.ptp(examples, axis=1), abs(examples).max(axis=1)
        shares = np.divide(ranges, largest, out=np.ones(len(ranges)), where=ranges > 0).clip(max=1).tolist()
        for strip in strips:
            spreads[as_index(strip.columns)] = math.prod(shares[number] for number in strip.product)
    return spreads


def _sweep(
    upper: Floats,
    bounds: Floats,
    rounding: Floats,
    may_appeal: set[int],
    wins_appeal: Callable[[int, list[int], Floats, float, float], bool],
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
            if remainder <= (inherited := rounding[column] + abs(slopes) @ rounding[kept]):
                continue
            if is_short and not wins_appeal(column, kept, slopes, remainder, inherited):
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

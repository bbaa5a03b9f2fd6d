"""The middle of robust covariances, in the basis Q = X @ whitener, where it is well conditioned."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ...errors import DataError, ModelError
from ...formula.terms import Variable
from ...modelframe.arrays import Floats, Integers, require_memory
from ...modelframe.levels import positions
from ...modelframe.matrix.implicit import multiplier
from ...modelframe.parallel import fold_blocks
from ...modelframe.request import RowOption, as_option
from ...modelframe.values import as_factor
from ..rows import Part
from ..state import Estimate, Fit, squared_norms

Result = TypeVar("Result")

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
"""Each residual is divided by this power of one minus its leverage."""

FULL_LEVERAGE = 1 - 1e-11


def meat(fit: Fit, kind: str) -> Floats:
    estimate, power = fit.estimate, LEVERAGE_POWERS[kind]

    def add_up(rows: slice, basis: Floats, residuals: Floats) -> Floats:
        if power:
            if ((leverages := squared_norms(basis)) > FULL_LEVERAGE).any():
                raise ModelError(f"{kind} is undefined, because a row has a leverage of 1; use HC1")
            residuals = residuals / (1 - leverages) ** power
        basis *= residuals[:, None]
        total: Floats = np.dot(basis.T, basis)
        return total

    total: Floats = fit.rows("a robust covariance").reduce(
        lambda part: _fold(estimate, part, add_up, operator.add), operator.add
    )
    return total * (fit.nobs / (fit.df_residual or math.nan) if kind == "HC1" else 1)


def _fold(
    estimate: Estimate,
    part: Part,
    work: Callable[[slice, Floats, Floats], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """`work` on each block's rows of Q and its residuals, both weighted."""
    frame, plan, residuals = part.frame, estimate.blueprint.plan, estimate.weighted_residuals(part)
    multiply, step = multiplier(plan, estimate.solution.whitener, frame.size)

    def on_block(rows: slice) -> Result:
        basis = multiply(block := frame.block(rows))
        if block.weights is not None:
            basis *= np.sqrt(block.weights)[:, None]
        return work(rows, basis, residuals[rows])

    return fold_blocks(on_block, merge, frame.size, plan.width, step)


@dataclass(frozen=True, slots=True)
class _ClusterSums:
    """For each cluster: its rows that count, Q'e, and for HC2 and HC3 also Q'Q, side by side."""

    labels: tuple[str, ...]
    sums: Floats

    def merge(self, other: _ClusterSums) -> _ClusterSums:
        at = np.array(positions(other.labels, self.labels), dtype=np.intp)
        sums = np.vstack([self.sums, other.sums[at < 0]])
        sums[at[at >= 0]] += other.sums[at >= 0]
        return _ClusterSums((*self.labels, *(other.labels[new] for new in np.flatnonzero(at < 0))), sums)


def clustered_meat(fit: Fit, kind: str, cluster: RowOption) -> Floats:
    estimate, power, rank, cluster = fit.estimate, LEVERAGE_POWERS[kind], fit.rank, as_option(cluster)
    rows = fit.rows("a clustered covariance")
    if isinstance(cluster, Variable):
        rows = rows.reading(fit.blueprint, [cluster])
    sums = rows.reduce(lambda part: _cluster_sums(estimate, part, cluster, bool(power)), _ClusterSums.merge).sums
    sums = sums[sums[:, 0] > 0]
    if (count := len(sums)) < 2:
        raise DataError("cluster must divide the rows into at least two groups")
    scores: Floats = sums[:, 1 : rank + 1]
    if not power:
        small_sample = (fit.nobs - 1) / (fit.df_residual or math.nan) if kind == "HC1" else 1
        return np.asarray(scores.T @ scores * (count / (count - 1) * small_sample))
    # Q'(I - QQ')^-p e = (I - Q'Q)^-p Q'e, which needs no matrix the size of the cluster.
    leverages, vectors = np.linalg.eigh(sums[:, rank + 1 :].reshape(count, rank, rank))
    if (leverages > FULL_LEVERAGE).any():
        raise ModelError(f"{kind} is undefined, because one cluster alone determines a coefficient; use HC1")
    scores = np.einsum("gij,gj->gi", vectors, np.einsum("gij,gi->gj", vectors, scores) / (1 - leverages) ** power)
    return scores.T @ scores


def _cluster_sums(estimate: Estimate, part: Part, cluster: RowOption, with_leverage: bool) -> _ClusterSums:
    factor, rank = as_factor(part.column(cluster, "cluster")), estimate.solution.rank
    codes, count = part.frame.kept_rows(factor.codes), len(factor.levels)
    if codes.min(initial=0) < 0:
        row = part.sample.scope.pairing.row(int(part.sample.positions[codes.argmin()]))
        raise DataError(f"cluster is missing in {row}")
    require_memory(4 * count * (rank + 1) ** (1 + with_leverage), f"a covariance over {count:,} clusters")

    def add_up(rows: slice, basis: Floats, residuals: Floats) -> list[tuple[Integers | slice, Floats]]:
        present, cells = (
            np.unique(codes[rows], return_inverse=True) if count > len(basis) else (slice(None), codes[rows])
        )
        size = count if isinstance(present, slice) else len(present)
        sums = [_by_cell(cells, size, weights, basis) for weights in (residuals, *(basis.T if with_leverage else ()))]
        return [(present, np.hstack(sums))]

    sums = np.zeros((count, 1 + rank + rank * rank * with_leverage))
    sums[:, 0] = np.bincount(codes, part.weights, count)
    for present, partial in _fold(estimate, part, add_up, _pooled):
        sums[present, 1:] += partial
    return _ClusterSums(factor.levels, sums)


def _pooled(
    first: list[tuple[Integers | slice, Floats]], second: list[tuple[Integers | slice, Floats]]
) -> list[tuple[Integers | slice, Floats]]:
    """Sums over all the clusters add up at once. Sums over a block's own few clusters wait."""
    if isinstance(first[-1][0], slice) and isinstance(second[0][0], slice):
        return [*first[:-1], (slice(None), first[-1][1] + second[0][1]), *second[1:]]
    return first + second


def _by_cell(cells: Integers, count: int, weights: Floats, rows: Floats) -> Floats:
    from scipy.sparse import csc_array

    return np.asarray(csc_array((weights, cells, np.arange(len(cells) + 1)), shape=(count, len(cells))) @ rows)

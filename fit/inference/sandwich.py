"""The middle of robust covariances, in the basis Q = X @ whitener, where it is well conditioned."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import DataError, ModelError
from ...formula.terms import Variable
from ...grammar.tree import Chain
from ...modelframe.arrays import Floats, Integers, code_type, require_memory
from ...modelframe.levels import codes_present, positions
from ...modelframe.matrix.cells import CellSums, sums_by_group
from ...modelframe.matrix.product import multiplier
from ...modelframe.parallel import Crew
from ...modelframe.request import RowOption, as_option
from ...modelframe.values import as_factor
from ..backends.cross_products import auto
from ..rows import Part
from ..solve.reduction import Reduction
from ..state import Estimate, Fit

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
"""Each residual is divided by this power of one minus its leverage."""


def residual_unit(fit: Fit) -> float:
    """Residuals are squared in this unit, so that they neither overflow nor vanish."""
    return float(fit.solution.residual_norms[0]) or 1.0


def meat(fit: Fit, kind: str) -> Floats:
    """X' diag(e^2) X is just the cross-product of X under other weights, so a backend can reduce it."""
    estimate, power, unit = fit.estimate, LEVERAGE_POWERS[kind], residual_unit(fit)
    plan, has_intercept = fit.blueprint.plan, fit.blueprint.model.intercept

    def reduce(part: Part) -> Reduction:
        leverages = estimate.leverages(part) if power else None
        if leverages is not None and leverages.max(initial=0) == 1:
            raise ModelError(f"{kind} is undefined, because a row has a leverage of 1; use HC1")
        # Each block's residuals are computed as it is reduced, so that the rows are fetched from memory once.
        (residuals, _), weights = estimate.residuals_by_block(part), part.weights

        def scales(rows: slice) -> Floats:
            scaled = residuals(rows)[:, 0] * (1 / unit if leverages is None else (1 - leverages[rows]) ** -power / unit)
            return scaled if weights is None else scaled * weights[rows]

        return Reduction.of(plan, replace(part.frame, responses=[], offset=None), has_intercept, auto, scales)

    reduction = fit.rows("a robust covariance").reduce(reduce, Reduction.merge)
    root = reduction.uncentred(reduction.small)[:, : plan.width] @ fit.solution.whitener
    return np.asarray(root.T @ root * (fit.nobs / (fit.df_residual or math.nan) if kind == "HC1" else 1))


@dataclass(frozen=True, slots=True)
class _ClusterSums:
    """For each cluster: whether it has rows that count, Q'e, and for HC2 and HC3 also Q'Q, side by side."""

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
        if isinstance(cluster.node, Chain) and "+" in cluster.node.operators:
            raise ModelError(
                "two-way clustering is not supported; for the cells of two factors write interaction(a, b)"
            )
        rows = rows.reading(fit.blueprint, [cluster])
    with Crew():
        sums = rows.reduce(lambda part: _cluster_sums(estimate, part, cluster, bool(power)), _ClusterSums.merge).sums
    sums = sums[sums[:, 0] > 0]
    if (count := len(sums)) < 2:
        raise DataError("cluster must divide the rows into at least two groups")
    scores: Floats = sums[:, 1 : rank + 1] / residual_unit(fit)
    if not power:
        small_sample = (fit.nobs - 1) / (fit.df_residual or math.nan) if kind == "HC1" else 1
        return np.asarray(scores.T @ scores * (count / (count - 1) * small_sample))
    # Q'(I - QQ')^-p e = (I - Q'Q)^-p Q'e, which needs no matrix the size of the cluster.
    leverages, vectors = np.linalg.eigh(sums[:, rank + 1 :].reshape(count, rank, rank))
    if (leverages > fit.solution.full_leverage).any():
        raise ModelError(f"{kind} is undefined, because one cluster alone determines a coefficient; use HC1")
    scores = np.einsum("gij,gj->gi", vectors, np.einsum("gij,gi->gj", vectors, scores) / (1 - leverages) ** power)
    return np.asarray(scores.T @ scores)


def _cluster_sums(estimate: Estimate, part: Part, cluster: RowOption, with_leverage: bool) -> _ClusterSums:
    factor, rank = as_factor(part.column(cluster, "cluster")), estimate.solution.rank
    codes, count = part.frame.kept_rows(factor.codes), len(factor.levels)
    if codes.min(initial=0) < 0:
        row = part.sample.scope.pairing.row(int(part.sample.positions[codes.argmin()]))
        raise DataError(f"cluster is missing in {row}")
    require_memory(4 * count * (rank + 1) ** (1 + with_leverage), f"a covariance over {count:,} clusters")
    residuals, weights = estimate.residuals(part)[:, 0], part.weights
    by_cluster = CellSums(codes.astype(code_type(max(4 * len(codes), count, 2**16))), count)
    scores = sums_by_group(
        estimate.blueprint.plan, part.frame, by_cluster, residuals if weights is None else residuals * weights
    )
    sums = [
        codes_present(codes, None, count) if weights is None else by_cluster(weights),
        scores @ estimate.solution.whitener,
    ]
    return _ClusterSums(
        factor.levels, np.column_stack([*sums, _grams(estimate, part, codes, count)] if with_leverage else sums)
    )


def _grams(estimate: Estimate, part: Part, codes: Integers, count: int) -> Floats:
    """Q'Q of each cluster, flattened."""
    rank, order = estimate.solution.rank, np.argsort(codes, kind="stable")
    multiply, step = multiplier(estimate.blueprint.plan, estimate.solution.whitener, len(codes))
    grams = np.zeros((count, rank, rank))
    for start in range(0, len(codes), step):
        block = part.frame.block(rows := order[start : start + step])
        basis = multiply(block) if block.weights is None else multiply(block) * np.sqrt(block.weights)[:, None]
        clusters, firsts = np.unique(codes[rows], return_index=True)
        for cluster, own in zip(clusters, np.split(basis, firsts[1:]), strict=True):
            grams[cluster] += own.T @ own
    return grams.reshape(count, rank * rank)

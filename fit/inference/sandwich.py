"""The middle of robust covariances, in the basis Q = X @ whitener, where it is well conditioned."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError, ModelError
from ...formula.terms import Variable
from ...modelframe.data.groups import Groups
from ...modelframe.data.levels import codes_present
from ...modelframe.matrix.cells import CellSums, sums_by_group
from ...modelframe.matrix.product import multiplier
from ...numerics.arrays import Floats, Integers, code_type, require_memory
from ...numerics.threads import Crew
from ..leastsquares.backends.cross_products import auto
from ..leastsquares.reduction import Reduction
from ..model import Estimate, Fit
from ..rows import Chunk
from .clusters import Way

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
"""Each residual is divided by this power of one minus its leverage."""


def residual_unit(fit: Fit) -> float:
    """Residuals are squared in this unit, so that they neither overflow nor vanish."""
    return float(fit.solution.residual_norms[0]) or 1.0


def meat(fit: Fit, kind: str) -> Floats:
    """X' diag(e^2) X is just the cross-product of X under other weights, so a backend can reduce it."""
    estimate, power, unit = fit.estimate, LEVERAGE_POWERS[kind], residual_unit(fit)
    plan, has_intercept = fit.layout.plan, fit.layout.intercept

    def reweighted(chunk: Chunk) -> Reduction:
        leverages = estimate.leverages(chunk) if power else None
        if leverages is not None and leverages.max(initial=0) == 1:
            raise ModelError(f"{kind} is undefined, because a row has a leverage of 1; use HC1")
        # Each block's residuals are computed as it is reduced, so that the rows are fetched from memory once.
        (residuals, _), weights = estimate.residuals_by_block(chunk), chunk.weights

        def scales(rows: slice) -> Floats:
            scaled = residuals(rows)[:, 0] * (1 / unit if leverages is None else (1 - leverages[rows]) ** -power / unit)
            return scaled if weights is None else scaled * weights[rows]

        return Reduction.of(plan, replace(chunk.arrays, responses=[], offset=None), has_intercept, auto, scales)

    reduction = fit.rows("a robust covariance").reduce(reweighted, Reduction.merge)
    root = reduction.uncentred(reduction.small)[:, : plan.width] @ fit.solution.whitener
    return np.asarray(root.T @ root * (fit.nobs / (fit.df_residual or math.nan) if kind == "HC1" else 1))


@dataclass(frozen=True, slots=True)
class _ClusterSums:
    """For each cluster: whether it has rows that count, Q'e, and for HC2 and HC3 also Q'Q, side by side."""

    keys: pd.Index[Any]
    sums: Floats

    def merge(self, other: _ClusterSums) -> _ClusterSums:
        at = self.keys.get_indexer(other.keys)
        sums = np.vstack([self.sums, other.sums[at < 0]])
        sums[at[at >= 0]] += other.sums[at >= 0]
        return _ClusterSums(self.keys.append(other.keys[at < 0]), sums)


def clustered_meat(fit: Fit, kind: str, ways: Sequence[Way]) -> tuple[Floats, list[int]]:
    """The meat, and the number of clusters in each way.

    Pairs of rows that share a cluster in several ways must count once, so the meats of the ways' crossings are
    taken away and added in turn (Cameron, Gelbach and Miller, 2011).
    """
    estimate, with_leverage = fit.estimate, bool(LEVERAGE_POWERS[kind])
    crossings = [chosen for size in range(len(ways)) for chosen in combinations(range(len(ways)), size + 1)]
    variables = [column for way in ways for column in way.columns if isinstance(column, Variable)]

    def sums_of(chunk: Chunk) -> list[_ClusterSums]:
        groups = [way.groups(chunk) for way in ways]
        crossed = (reduce(Groups.crossed, (groups[at] for at in chosen)) for chosen in crossings)
        return [_cluster_sums(estimate, chunk, clusters, with_leverage) for clusters in crossed]

    with Crew():
        rows = fit.rows("a clustered covariance").also_reading(variables)
        found = rows.reduce(sums_of, lambda first, second: list(map(_ClusterSums.merge, first, second)))
    sums = [one.sums[one.sums[:, 0] > 0] for one in found]
    meats = [(-1) ** (len(chosen) + 1) * _meat_of(fit, kind, one) for chosen, one in zip(crossings, sums, strict=True)]
    return reduce(np.add, meats), list(map(len, sums[: len(ways)]))


def _meat_of(fit: Fit, kind: str, sums: Floats) -> Floats:
    count, rank, power = len(sums), fit.rank, LEVERAGE_POWERS[kind]
    if count < 2:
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


def _cluster_sums(estimate: Estimate, chunk: Chunk, clusters: Groups, with_leverage: bool) -> _ClusterSums:
    codes, count, rank = clusters.codes, len(clusters.keys), estimate.solution.rank
    require_memory(4 * count * (rank + 1) ** (1 + with_leverage), f"a covariance over {count:,} clusters")
    residuals, weights = estimate.residuals(chunk)[:, 0], chunk.weights
    by_cluster = CellSums(codes.astype(code_type(max(4 * len(codes), count, 2**16))), count)
    scores = sums_by_group(
        estimate.layout.plan, chunk.arrays, by_cluster, residuals if weights is None else residuals * weights
    )
    sums = [
        codes_present(codes, None, count) if weights is None else by_cluster(weights),
        scores @ estimate.solution.whitener,
    ]
    return _ClusterSums(
        clusters.keys, np.column_stack([*sums, _grams(estimate, chunk, codes, count)] if with_leverage else sums)
    )


def _grams(estimate: Estimate, chunk: Chunk, codes: Integers, count: int) -> Floats:
    """Q'Q of each cluster, flattened."""
    rank, order = estimate.solution.rank, np.argsort(codes, kind="stable")
    multiply, step = multiplier(estimate.layout.plan, estimate.solution.whitener, len(codes))
    grams = np.zeros((count, rank, rank))
    for start in range(0, len(codes), step):
        block = chunk.arrays.block(rows := order[start : start + step])
        basis = multiply(block) if block.weights is None else multiply(block) * np.sqrt(block.weights)[:, None]
        clusters, firsts = np.unique(codes[rows], return_index=True)
        for cluster, own in zip(clusters, np.split(basis, firsts[1:]), strict=True):
            grams[cluster] += own.T @ own
    return grams.reshape(count, rank * rank)

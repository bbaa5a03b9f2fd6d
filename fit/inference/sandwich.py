"""The middle of robust covariances, in the basis Q = X @ whitener, where it is well conditioned."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError, ModelError
from ...modelframe.data.groups import Groups
from ...modelframe.data.levels import codes_present
from ...modelframe.matrix.cells import CellSums, sums_by_group
from ...modelframe.matrix.product import multiplier
from ...numerics.arrays import Floats, Integers, code_type, require_memory
from ...numerics.threads import Crew, fold_blocks
from ..fitted import ByRows, Fitted
from ..model import Model
from .clusters import Way, variables_of
from .counting import Counts

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0, "HC4": 2.0}
"""Each residual is divided by this power of one minus its leverage; under HC4, by at most this."""


def residual_unit(model: Model) -> float:
    """Residuals are squared in this unit, so that they neither overflow nor vanish."""
    return float(model.residual_norms[0]) or 1.0


def meat(model: Model, kind: str) -> Floats:
    """X' diag(e^2) X is just the cross-product of X under other weights."""
    power, unit, usual = LEVERAGE_POWERS[kind], residual_unit(model), len(model.kept) / model.nobs

    def scales(fitted: Fitted) -> ByRows:
        scores = fitted.scores()
        if not power:
            return lambda rows: scores(rows) * (1 / unit)
        if (leverages := fitted.leverages()).max(initial=0) == 1:
            raise ModelError(f"{kind} is undefined, because a row has a leverage of 1; use HC1")
        if kind == "HC4":
            return lambda rows: (
                scores(rows) / unit * (1 - (own := leverages[rows])) ** -np.minimum(own / usual / 2, power)
            )
        return lambda rows: scores(rows) * ((1 - leverages[rows]) ** -power / unit)

    small_sample = model.nobs / (model.df_residual or math.nan) if kind == "HC1" else 1
    return model.rescaled_products("a robust covariance", scales) * small_sample


def serial_meat(model: Model, lag: int) -> Floats:
    """Under Bartlett's weights, it is the cross-product of the scores' moving sums over lag + 1 rows."""
    fitted = model.require_in_memory("newey_west", "partitions keep no order")
    (plan, arrays), scores, unit = fitted.regressors, fitted.scores(), residual_unit(model)
    multiply, step = multiplier(plan, model.whitener, arrays.size)

    def work(ends: slice) -> Floats:
        first, stop, _ = ends.indices(arrays.size + lag)
        rows = slice(max(first - lag, 0), min(stop, arrays.size))
        totals = np.zeros((stop - first + lag + 1, len(model.kept)), order="F")
        totals[rows.start - first + lag + 1 :][: rows.stop - rows.start] = (
            multiply(arrays.block(rows)) * (scores(rows) / unit)[:, None]
        )
        np.cumsum(totals, axis=0, out=totals)
        sums = totals[lag + 1 :] - totals[: stop - first]
        return np.asarray(sums.T @ sums)

    total: Floats = fold_blocks(work, operator.add, arrays.size + lag, plan.width, max(min(step, 2**14), 4 * lag))
    return total / (lag + 1)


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


def clustered_meat(model: Model, kind: str, ways: Sequence[Way]) -> tuple[Floats, list[int]]:
    """The meat, and the number of clusters in each way.

    Pairs of rows that share a cluster in several ways must count once, so the meats of the ways' crossings are
    taken away and added in turn (Cameron, Gelbach and Miller, 2011).
    """
    whitener, with_leverage = model.whitener, bool(LEVERAGE_POWERS[kind])
    crossings = [chosen for size in range(len(ways)) for chosen in combinations(range(len(ways)), size + 1)]
    if kind == "HC4":
        raise ModelError("HC4 has no clustered form; use HC3")
    if with_leverage:
        model.require_dummies(kind)
    counts = Counts.of(model, ways)

    def sums_of(fitted: Fitted) -> list[_ClusterSums]:
        groups = [way.groups(fitted.chunk) for way in ways]
        crossed = (reduce(Groups.crossed, (groups[at] for at in chosen)) for chosen in crossings)
        return [_cluster_sums(fitted, whitener, clusters, with_leverage, counts) for clusters in crossed]

    def merge(first: list[_ClusterSums], second: list[_ClusterSums]) -> list[_ClusterSums]:
        return list(map(_ClusterSums.merge, first, second))

    with Crew():
        found = model.reduce("a clustered covariance", sums_of, merge, variables_of(ways))
    sums = [one.sums[one.sums[:, 0] > 0] for one in found]
    meats = [
        (-1) ** (len(chosen) + 1) * _meat_of(model, kind, one, counts)
        for chosen, one in zip(crossings, sums, strict=True)
    ]
    return reduce(np.add, meats), list(map(len, sums[: len(ways)]))


def _meat_of(model: Model, kind: str, sums: Floats, counts: Counts) -> Floats:
    count, rank, power = len(sums), len(model.kept), LEVERAGE_POWERS[kind]
    if count < 2:
        raise DataError("cluster must divide the rows into at least two groups")
    scores: Floats = sums[:, 1 : rank + 1] / residual_unit(model)
    if not power:
        small_sample = (counts.rows - 1) / (max(counts.rows - counts.parameters, 0) or math.nan) if kind == "HC1" else 1
        return np.asarray(scores.T @ scores * (count / (count - 1) * small_sample))
    # Q'(I - QQ')^-p e = (I - Q'Q)^-p Q'e, which needs no matrix the size of the cluster.
    leverages, vectors = np.linalg.eigh(sums[:, rank + 1 :].reshape(count, rank, rank))
    if (leverages > model.full_leverage).any():
        raise ModelError(f"{kind} is undefined, because one cluster alone determines a coefficient; use HC1")
    scores = np.einsum("gij,gj->gi", vectors, np.einsum("gij,gi->gj", vectors, scores) / (1 - leverages) ** power)
    return np.asarray(scores.T @ scores)


def _cluster_sums(
    fitted: Fitted, whitener: Floats, clusters: Groups, with_leverage: bool, counts: Counts
) -> _ClusterSums:
    codes, count, rank = clusters.codes, len(clusters.keys), whitener.shape[1]
    require_memory(4 * count * (rank + 1) ** (1 + with_leverage), f"a covariance over {count:,} clusters")
    residuals, weights, counted = fitted.working_residuals[:, 0], fitted.working_weights, counts.counted(fitted)
    by_cluster = CellSums(codes.astype(code_type(max(4 * len(codes), count, 2**16))), count)
    scores = sums_by_group(*fitted.regressors, by_cluster, residuals if weights is None else residuals * weights)
    sums = [codes_present(codes if counted is None else codes[counted], None, count), scores @ whitener]
    grams = [_grams(fitted, whitener, codes, count)] if with_leverage else []
    return _ClusterSums(clusters.keys, np.column_stack([*sums, *grams]))


def _grams(fitted: Fitted, whitener: Floats, codes: Integers, count: int) -> Floats:
    """Q'Q of each cluster, flattened."""
    rank, order, weights = whitener.shape[1], np.argsort(codes, kind="stable"), fitted.working_weights
    multiply, step = multiplier(fitted.plan, whitener, len(codes))
    grams = np.zeros((count, rank, rank))
    for start in range(0, len(codes), step):
        basis = multiply(fitted.arrays.block(rows := order[start : start + step]))
        basis = basis if weights is None else basis * np.sqrt(weights[rows])[:, None]
        clusters, firsts = np.unique(codes[rows], return_index=True)
        for cluster, own in zip(clusters, np.split(basis, firsts[1:]), strict=True):
            grams[cluster] += own.T @ own
    return grams.reshape(count, rank * rank)

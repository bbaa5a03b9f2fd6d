"""Tests of a linear model's assumptions: constant variance, independence, and no outliers."""

from __future__ import annotations

import math
import operator
from typing import Literal

import numpy as np

from ...errors import ModelError, require_choice
from ...modelframe.matrix.product import multiplier
from ...numerics.arrays import Floats
from ...numerics.threads import fold_blocks
from ..fitted import Fitted
from ..model import Model
from ..report.table import Column, Kind, Table
from ..result import Fit, single
from .distributions import f_tail, t_tails
from .influence import Influence

_EXACT_ROWS = 100
_MOST_OUTLIERS = 10


def _plain(fit: Fit, purpose: str) -> Model:
    (model := single(fit, purpose)).require_dummies(purpose)
    if model.family or model.weighting:
        raise ModelError(f"{purpose} is for a model from lm without weights")
    if model.df_residual < 2 or model.is_exact:
        raise ModelError(f"{purpose} needs residuals, and this model fits exactly, or all but")
    return model


def bp_test(fit: Fit) -> Table:
    """Koenker's studentised Breusch-Pagan test: does the variance change with the predictors? As lmtest's `bptest`.

    >>> wk.bp_test(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))["df"].item()
    2.0
    """
    model = _plain(fit, "bp_test")
    if model.rank < 2:
        raise ModelError("bp_test needs a predictor")
    scale = model.scale
    explained, rest = model.regress("bp_test", lambda fitted: np.square(fitted.working_residuals[:, 0] / scale))
    statistic, df = model.nobs * explained**2 / (explained**2 + rest**2 or math.nan), model.rank - 1
    columns = {"BP": Column.of(Kind.STATISTIC, [statistic]), "df": Column.of(Kind.COUNT, [df])}
    columns["p.value"] = Column.of(Kind.P_VALUE, f_tail([statistic / df], df, math.inf))
    return Table(["Studentized Breusch-Pagan test", ""], [str(model.written)], columns)


def dw_test(fit: Fit, alternative: Literal["greater", "two.sided", "less"] = "greater") -> Table:
    """Durbin and Watson's test: are neighbouring rows' errors correlated? As lmtest's `dwtest`.

    The p-value is exact below 100 rows, and from a normal with the exact mean and variance beyond.

    >>> wk.dw_test(wk.lm("y ~ 1", {"y": [1, 1, 3, 3]}))["DW"].round(6).item()
    1.0
    """
    require_choice("alternative", alternative, ("greater", "two.sided", "less"))
    model = _plain(fit, "dw_test")
    fitted = model.require_in_memory("dw_test", "partitions keep no order")
    steps = np.diff(fitted.working_residuals[:, 0]) / model.residual_norms[0]
    below, above = (_exact_tails if model.nobs < _EXACT_ROWS else _normal_tails)(
        model, fitted, statistic := float(steps @ steps)
    )
    p = {"greater": below, "less": above, "two.sided": 2 * min(below, above)}[alternative]
    said = {"greater": "greater than", "less": "less than", "two.sided": "not"}[alternative]
    columns = {"DW": Column.of(Kind.STATISTIC, [statistic]), "p.value": Column.of(Kind.P_VALUE, [p])}
    return Table(
        ["Durbin-Watson test", f"Alternative: the autocorrelation is {said} 0", ""], [str(model.written)], columns
    )


def _exact_tails(model: Model, fitted: Fitted, statistic: float) -> tuple[float, float]:
    """The statistic is below d just if a weighted sum of chi-squares is below zero, whose law Imhof (1961) inverts."""
    from scipy.linalg import null_space

    basis = multiplier(fitted.plan, model.whitener, model.nobs)[0](fitted.arrays.block(slice(None)))
    weights = np.linalg.svd(np.diff(null_space(basis.T, 1e-3), axis=0), compute_uv=False) ** 2
    weights = np.append(weights, np.zeros(model.df_residual - len(weights))) - statistic
    logs = np.linspace(-40, 40, 4001)
    products = np.outer(np.exp(logs), weights)
    integral = np.sin(np.arctan(products).sum(axis=1) / 2) @ np.exp(-np.log1p(products**2).sum(axis=1) / 4)
    below = float(np.clip(0.5 - integral * 0.02 / math.pi, 0, 1))
    return below, 1 - below


def _normal_tails(model: Model, fitted: Fitted, statistic: float) -> tuple[float, float]:
    """With A the matrix of the statistic's numerator, its moments need only Q'AQ and the norm of AQ."""
    from scipy.special import ndtr

    count, df, (multiply, step) = model.nobs, model.df_residual, multiplier(fitted.plan, model.whitener, model.nobs)

    def work(rows: slice) -> Floats:
        start, stop, _ = rows.indices(count)
        basis = multiply(fitted.arrays.block(slice(max(start - 1, 0), stop + 1)))
        edge = np.zeros((1, model.rank))
        steps = np.concatenate([edge[: start == 0], basis[1:] - basis[:-1], edge[: stop == count]])
        bends = steps[1:] - steps[:-1]
        return np.append(steps[1:].T @ steps[1:], np.einsum("ij,ij", bends, bends))

    sums: Floats = fold_blocks(work, operator.add, count, model.rank, min(step, 2**14))
    inner = sums[:-1].reshape(model.rank, model.rank)
    first, second = 2 * (count - 1) - inner.trace(), 2 * (3 * count - 4) - 2 * sums[-1] + np.square(inner).sum()
    z = (statistic - first / df) / math.sqrt(2 * (second - first**2 / df) / (df * (df + 2)))
    return float(ndtr(z)), float(ndtr(-z))


def outlier_test(fit: Fit) -> Table:
    """The largest studentised residuals, with Bonferroni's p-values: up to ten below 0.05, or else the one largest.

    >>> wk.outlier_test(wk.lm("y ~ 1", {"y": [1, 2, 3, 2, 30]})).to_pandas().index.tolist()
    [4]
    """
    model = single(fit, "outlier_test")
    fitted = model.require_in_memory("outlier_test", "rstudent gives a lazy Series")
    values = Influence.of(model, fitted).in_blocks(lambda influence: influence.studentized)
    sizes = np.where(
        np.isnan(values) | (False if fitted.chunk.weights is None else fitted.chunk.weights == 0), -1, abs(values)
    )
    if model.is_exact or not (count := int(np.count_nonzero(sizes >= 0))):
        raise ModelError("outlier_test needs residuals, and this model fits exactly, or all but")
    rows = np.argpartition(sizes, -min(count, _MOST_OUTLIERS))[-min(count, _MOST_OUTLIERS) :]
    rows = rows[np.argsort(-sizes[rows], kind="stable")]
    p = t_tails(values[rows], math.inf if model.family else model.df_residual - 1)
    shown, frame = slice(max(1, np.count_nonzero(count * p <= 0.05))), fitted.chunk.frame
    columns = {
        "rstudent": Column.of(Kind.NUMBER, values[rows[shown]]),
        "unadjusted p-value": Column.of(Kind.NUMBER, p[shown]),
    }
    columns["Bonferroni p"] = Column.of(Kind.P_VALUE, np.minimum(count * p[shown], 1))
    return Table(
        ["Bonferroni outlier test", ""], frame.scope.pairing.labels(frame.positions[rows[shown]]).tolist(), columns
    )

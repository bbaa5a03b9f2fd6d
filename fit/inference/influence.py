"""Leverages and deletion diagnostics, from row blocks of Q and never from the n-by-n hat matrix.

As in R, rows of weight zero are left out, and a measure is NaN for a row whose leverage is 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats
from ...numerics.linalg import norms
from ...numerics.threads import join_blocks
from ..fitted import Fitted
from ..model import Model
from ..result import Fit, model_of, single
from ..rows import Output


@dataclass(frozen=True, slots=True)
class Influence:
    """The measures for some rows."""

    model: Model
    leverages: Floats
    residuals: Floats
    """The deviance residuals."""
    pearson: Floats
    """For least squares, both are the weighted residuals."""

    @classmethod
    def of(cls, model: Model, fitted: Fitted) -> Influence:
        pearson = fitted.pearson_residuals()
        return cls(model, fitted.leverages(), fitted.deviance_residuals() if model.family else pearson, pearson)

    def in_blocks(self, measure: Callable[[Influence], Floats]) -> Floats:
        """The measures' many temporaries then stay in cache."""

        def work(rows: slice) -> Floats:
            return measure(Influence(self.model, self.leverages[rows], self.residuals[rows], self.pearson[rows]))

        with np.errstate(all="ignore"):
            return join_blocks(work, self.leverages.shape, 2)

    @property
    def slack(self) -> Floats:
        slack = 1 - self.leverages
        if slack.min(initial=1) == 0:
            slack[slack == 0] = np.nan
        return slack

    @property
    def standardized(self) -> Floats:
        standardized: Floats = self.residuals / (self.model.scale * np.sqrt(self.slack))
        return standardized

    @property
    def _spread(self) -> float:
        """The root of the mean deviance, which for least squares is the scale."""
        model = self.model
        return math.sqrt(model.deviance / (model.df_residual or math.nan)) if model.family else model.scale

    @property
    def variance_ratios(self) -> Floats:
        """The mean deviance without each row, over that with all."""
        df = self.model.df_residual
        return np.asarray(
            (df - np.square(self.residuals / self._spread) / self.slack) / (df - 1 if df > 1 else math.nan)
        )

    @property
    def _deleted(self) -> Floats:
        """Residuals over their standard errors in the fit without their own rows."""
        return np.asarray(self.residuals / (self._spread * np.sqrt(self.slack * self.variance_ratios)))

    @property
    def studentized(self) -> Floats:
        """For a GLM, the root of the fall in deviance when a row is left out, as one step of scoring gives it."""
        if not self.model.family:
            return self._deleted
        falls = np.copysign(np.sqrt(self.residuals**2 + self.leverages * self.pearson**2 / self.slack), self.residuals)
        is_known = self.model.family.dispersion
        return np.asarray(falls / (self.model.scale if is_known else self._spread * np.sqrt(self.variance_ratios)))

    @property
    def cooks_distances(self) -> Floats:
        distances: Floats = (self.pearson / (self.model.scale * self.slack)) ** 2 * self.leverages
        return distances / self.model.rank

    @property
    def dffits(self) -> Floats:
        return self._deleted * np.sqrt(self.leverages / self.slack)

    @property
    def covariance_ratios(self) -> Floats:
        return self.variance_ratios**self.model.rank / self.slack

    @property
    def pulls(self) -> Floats:
        """How hard each row pulls on the coefficients, along its own row of X."""
        return np.where(self.leverages < 1, self._deleted / np.sqrt(self.slack), 0)


def _measured(fit: Fit, name: str, measure: Callable[[Influence], Floats]) -> pd.Series[float]:
    model = single(fit, name)
    small, output = model.without_rows(), Output(skips_weightless=True)
    found: pd.Series[float] = model.tabulate(
        name, lambda fitted: Influence.of(small, fitted).in_blocks(measure), output
    )
    return found


def hatvalues(fit: Fit) -> pd.Series[float]:
    """Each row's leverage, as a Series.

    >>> wk.hatvalues(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.7, 0.3, 0.3, 0.7]
    """
    model, output = model_of(fit, "hatvalues"), Output(skips_weightless=True, excluded=0.0)
    found: pd.Series[float] = model.tabulate("hatvalues", lambda fitted: fitted.leverages().copy(), output)
    return found


def rstandard(fit: Fit) -> pd.Series[float]:
    """Residuals over their standard errors.

    >>> wk.rstandard(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.13, 0.58, -1.4, 1.13]
    """
    return _measured(fit, "rstandard", lambda influence: influence.standardized)


def rstudent(fit: Fit) -> pd.Series[float]:
    """Residuals over standard errors from the fit without their own row.

    >>> wk.rstudent(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.09, 0.45, -7.6, 1.34]
    """
    return _measured(fit, "rstudent", lambda influence: influence.studentized)


def cooks_distance(fit: Fit) -> pd.Series[float]:
    """How far all the fitted values move when each row is left out.

    >>> wk.cooks_distance(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.02, 0.07, 0.42, 1.5]
    """
    return _measured(fit, "cooks_distance", lambda influence: influence.cooks_distances)


def dffits(fit: Fit) -> pd.Series[float]:
    """How far each row's own fitted value moves when it is left out, in standard errors.

    >>> wk.dffits(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.14, 0.29, -4.98, 2.05]
    """
    return _measured(fit, "dffits", lambda influence: influence.dffits)


def covratio(fit: Fit) -> pd.Series[float]:
    """The determinant of the coefficients' covariance without each row, over that with all.

    >>> wk.covratio(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [13.12, 3.97, 0.0, 1.7]
    """
    return _measured(fit, "covratio", lambda influence: influence.covariance_ratios)


def dfbetas(fit: Fit) -> pd.DataFrame:
    """How far each coefficient moves when each row is left out, in standard errors. Aliased ones are absent.

    >>> wk.dfbetas(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2)["x"].tolist()
    [-0.11, -0.12, -2.03, 1.64]
    """
    model = single(fit, "dfbetas")
    small, layout = model.without_rows(), model.layout
    if not (rows := model.rows("dfbetas")).is_partitioned:
        layout.require_memory(rows.most_rows * model.rank, "dfbetas", "cooks_distance sums it up for each row")
    kept = model.whitener[model.kept].T
    directions = model.whitener @ (kept / model.with_aliased(norms(model.whitener.T))[model.kept])

    def work(fitted: Fitted) -> Floats:
        pulls, weights = (
            Influence.of(small, fitted).in_blocks(lambda influence: influence.pulls),
            fitted.working_weights,
        )
        changes = map_product(fitted.plan, fitted.arrays, directions)
        changes *= (pulls if weights is None else pulls * np.sqrt(weights))[:, None]
        return changes

    output = Output(tuple(layout.columns[column] for column in model.kept), skips_weightless=True, excluded=0.0)
    found: pd.DataFrame = model.tabulate("dfbetas", work, output)
    return found

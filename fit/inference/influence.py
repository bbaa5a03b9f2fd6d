"""Leverages and deletion diagnostics, from row blocks of Q and never from the n-by-n hat matrix.

As in R, rows of weight zero are left out, and a measure is NaN for a row whose leverage is 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats
from ...numerics.linalg import norms
from ...numerics.threads import join_blocks
from ..leastsquares.solution import Solution
from ..model import Estimate, Fit, require_fit, single
from ..rows import Chunk, Output


@dataclass(frozen=True, slots=True)
class Influence:
    """The measures for some rows."""

    solution: Solution
    leverages: Floats
    residuals: Floats
    """Weighted."""

    @classmethod
    def of(cls, estimate: Estimate, chunk: Chunk) -> Influence:
        return cls(estimate.solution, estimate.leverages(chunk), estimate.weighted_residuals(chunk))

    def in_blocks(self, measure: Callable[[Influence], Floats]) -> Floats:
        """The measures' many temporaries then stay in cache."""

        def work(rows: slice) -> Floats:
            return measure(Influence(self.solution, self.leverages[rows], self.residuals[rows]))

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
        standardized: Floats = self.residuals / (self.solution.sigmas[0] * np.sqrt(self.slack))
        return standardized

    @property
    def variance_ratios(self) -> Floats:
        """The residual variance without each row, over that with all."""
        df = self.solution.df_residual
        return (df - self.standardized**2) / (df - 1 if df > 1 else math.nan)

    @property
    def studentized(self) -> Floats:
        return self.standardized / np.sqrt(self.variance_ratios)

    @property
    def cooks_distances(self) -> Floats:
        distances: Floats = (self.residuals / (self.solution.sigmas[0] * self.slack)) ** 2 * self.leverages
        return distances / self.solution.rank

    @property
    def dffits(self) -> Floats:
        return self.studentized * np.sqrt(self.leverages / self.slack)

    @property
    def covariance_ratios(self) -> Floats:
        return self.variance_ratios**self.solution.rank / self.slack

    @property
    def pulls(self) -> Floats:
        """How hard each row pulls on the coefficients, along its own row of X."""
        return np.where(self.leverages < 1, self.studentized / np.sqrt(self.slack), 0)


def _measured(fit: Fit, name: str, measure: Callable[[Influence], Floats]) -> Any:
    estimate = single(fit, name).estimate
    return fit.rows(name).tabulate(
        lambda chunk: Influence.of(estimate, chunk).in_blocks(measure), Output(skips_weightless=True)
    )


def hatvalues(fit: Fit) -> Any:
    """Each row's leverage, as a Series.

    >>> wk.hatvalues(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.7, 0.3, 0.3, 0.7]
    """
    estimate, output = require_fit(fit, "hatvalues").estimate, Output(skips_weightless=True, excluded=0.0)
    return fit.rows("hatvalues").tabulate(lambda chunk: estimate.leverages(chunk).copy(), output)


def rstandard(fit: Fit) -> Any:
    """Residuals over their standard errors.

    >>> wk.rstandard(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.13, 0.58, -1.4, 1.13]
    """
    return _measured(fit, "rstandard", lambda influence: influence.standardized)


def rstudent(fit: Fit) -> Any:
    """Residuals over standard errors from the fit without their own row.

    >>> wk.rstudent(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.09, 0.45, -7.6, 1.34]
    """
    return _measured(fit, "rstudent", lambda influence: influence.studentized)


def cooks_distance(fit: Fit) -> Any:
    """How far all the fitted values move when each row is left out.

    >>> wk.cooks_distance(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.02, 0.07, 0.42, 1.5]
    """
    return _measured(fit, "cooks_distance", lambda influence: influence.cooks_distances)


def dffits(fit: Fit) -> Any:
    """How far each row's own fitted value moves when it is left out, in standard errors.

    >>> wk.dffits(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.14, 0.29, -4.98, 2.05]
    """
    return _measured(fit, "dffits", lambda influence: influence.dffits)


def covratio(fit: Fit) -> Any:
    """The determinant of the coefficients' covariance without each row, over that with all.

    >>> wk.covratio(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [13.12, 3.97, 0.0, 1.7]
    """
    return _measured(fit, "covratio", lambda influence: influence.covariance_ratios)


def dfbetas(fit: Fit) -> Any:
    """How far each coefficient moves when each row is left out, in standard errors. Aliased ones are absent.

    >>> wk.dfbetas(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2)["x"].tolist()
    [-0.11, -0.12, -2.03, 1.64]
    """
    layout, rows = single(fit, "dfbetas").layout, fit.rows("dfbetas")
    if not rows.is_partitioned:
        layout.require_memory(rows.most_rows * fit.rank, "dfbetas", "cooks_distance sums it up for each row")
    estimate, solution = fit.estimate, fit.solution
    kept = solution.whitener[solution.kept].T
    directions = solution.whitener @ (kept / norms(kept))

    def work(chunk: Chunk) -> Floats:
        pulls = Influence.of(estimate, chunk).in_blocks(lambda influence: influence.pulls)
        changes = map_product(layout.plan, chunk.arrays, directions)
        changes *= (pulls if chunk.weights is None else pulls * np.sqrt(chunk.weights))[:, None]
        return changes

    columns = tuple(layout.columns[column] for column in solution.kept)
    return rows.tabulate(work, Output(columns, skips_weightless=True, excluded=0.0))

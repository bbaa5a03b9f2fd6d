"""Leverages and deletion diagnostics, from row blocks of Q and never from the n-by-n hat matrix.

As in R, rows of weight zero are left out, and a measure is NaN for a row whose leverage is 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...modelframe.arrays import Floats
from ...modelframe.matrix.implicit import map_product
from ..linalg import norms
from ..rows import Layout, Part
from ..state import Estimate, Fit, single


@dataclass(frozen=True)
class Influence:
    """The measures for one part's kept rows."""

    estimate: Estimate
    part: Part

    @cached_property
    def leverages(self) -> Floats:
        return self.estimate.leverages(self.part)

    @cached_property
    def slack(self) -> Floats:
        slack = 1 - self.leverages
        if not slack.all():
            slack[slack == 0] = np.nan
        return slack

    @cached_property
    def standardized(self) -> Floats:
        standardized = self.estimate.weighted_residuals(self.part) / np.sqrt(self.slack)
        standardized /= self.estimate.solution.sigmas[0]
        return standardized

    @cached_property
    def variance_ratios(self) -> Floats:
        """The residual variance without each row, over that with all."""
        df = self.estimate.solution.df_residual
        return (df - self.standardized**2) / (df - 1 if df > 1 else math.nan)

    @property
    def studentized(self) -> Floats:
        return self.standardized / np.sqrt(self.variance_ratios)

    @property
    def cooks_distances(self) -> Floats:
        return self.standardized**2 * self.leverages / (self.slack * self.estimate.solution.rank)

    @property
    def dffits(self) -> Floats:
        return self.studentized * np.sqrt(self.leverages / self.slack)

    @property
    def covariance_ratios(self) -> Floats:
        return self.variance_ratios**self.estimate.solution.rank / self.slack

    @property
    def dfbetas(self) -> Floats:
        solution, weights = self.estimate.solution, self.part.weights
        rows = solution.whitener[solution.kept]
        changes = map_product(
            self.estimate.blueprint.plan, self.part.frame, solution.whitener @ (rows.T / norms(rows.T))
        )
        sizes = np.where(self.leverages < 1, self.studentized / np.sqrt(self.slack), 0)
        changes *= (sizes if weights is None else sizes * np.sqrt(weights))[:, None]
        return changes


def _measured(fit: Fit, name: str, measure: Callable[[Influence], Floats], **layout: Any) -> Any:
    estimate = single(fit, name).estimate

    def work(part: Part) -> Floats:
        with np.errstate(all="ignore"):
            return measure(Influence(estimate, part))

    return fit.rows(name).tabulate(work, Layout(skips_weightless=True, **layout))


def hatvalues(fit: Fit) -> Any:
    """Each row's leverage, as a Series.

    >>> wk.hatvalues(wk.lm("y ~ x", {"y": [1, 3, 2, 6], "x": [1, 2, 3, 4]})).round(2).tolist()
    [0.7, 0.3, 0.3, 0.7]
    """
    return _measured(fit, "hatvalues", lambda influence: influence.leverages, excluded=0.0)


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
    blueprint, rows = single(fit, "dfbetas").blueprint, fit.rows("dfbetas")
    if not rows.in_parts:
        blueprint.require_memory(rows.most_rows * fit.rank, "dfbetas", "cooks_distance sums it up for each row")
    columns = tuple(blueprint.columns[column] for column in fit.solution.kept)
    return _measured(fit, "dfbetas", lambda influence: influence.dfbetas, columns=columns, excluded=0.0)

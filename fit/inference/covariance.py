"""The coefficients' covariance: classical, robust or clustered; and confidence intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...errors import ModelError, require_choice
from ...modelframe.arrays import Floats
from ...modelframe.data.tables import as_table, is_table
from ...modelframe.request import RowOption
from ..linalg import norms
from ..state import Fit, single
from .distributions import t_critical
from .sandwich import LEVERAGE_POWERS, clustered_meat, meat, residual_unit

_CANCELLED = 1e-12  # A variance that is a smaller share of its terms has only a few digits left.

CovarianceSpec: TypeAlias = Any
"""None for the classical covariance; a type such as "HC3"; or a matrix, such as `vcov` returns."""


@dataclass(frozen=True, slots=True)
class Covariance:
    """As `unit**2 * bread @ meat @ bread.T`. Standard errors are found without squaring, which could overflow."""

    bread: Floats
    meat: Floats | None = None
    """None for the identity."""
    unit: float = 1.0
    is_given: bool = False
    """Whether `meat` is the user's matrix, which is not in a basis where it is well conditioned."""

    @classmethod
    def of(cls, fit: Fit, spec: CovarianceSpec = None, cluster: RowOption = None) -> Covariance:
        solution = fit.solution
        if not (spec is None or isinstance(spec, str)):
            if cluster is not None:
                raise ModelError("with cluster=, the covariance must be a type such as 'HC1', and not a matrix")
            return cls._given(fit, spec)
        require_choice("the type of covariance", "const" if spec is None else spec, ("const", *LEVERAGE_POWERS))
        if cluster is not None:
            kind = "HC1" if spec in (None, "const") else spec
            return cls(solution.whitener, clustered_meat(fit, kind, cluster), residual_unit(fit))
        if spec in LEVERAGE_POWERS:
            return cls(solution.whitener, meat(fit, spec), residual_unit(fit))
        return cls(solution.whitener, unit=float(solution.sigmas[0]))

    @classmethod
    def _given(cls, fit: Fit, matrix: Any) -> Covariance:
        kept, columns = fit.solution.kept, fit.blueprint.columns
        try:
            if is_table(matrix) and not isinstance(matrix, pd.DataFrame):  # Its rows are in the order of its columns.
                table = as_table(matrix)
                matrix = pd.DataFrame({name: np.asarray(column) for name, column in table.items()}, list(table))
            if isinstance(matrix, pd.DataFrame):
                names = [columns[column] for column in kept]
                matrix = matrix.loc[names, names]
            numbers = np.array(matrix, dtype=np.float64)
        except (KeyError, TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape == (len(columns),) * 2:
            numbers = numbers[np.ix_(kept, kept)]
        if numbers.shape != (len(kept),) * 2:
            raise ModelError(
                "vcov must be a type such as 'HC3', or a matrix with a row and a column for each coefficient"
            )
        return cls(np.eye(len(columns))[:, kept], numbers, is_given=True)

    def of_combinations(self, weights: Floats) -> Covariance:
        return replace(self, bread=weights @ self.bread)

    def matrix(self) -> Floats:
        bread = self.unit * self.bread
        return (bread if self.meat is None else bread @ self.meat) @ bread.T

    def standard_errors(self) -> Floats:
        scales = norms(self.bread.T)
        if self.meat is None:
            return self.unit * scales
        rows = self.bread / np.where(scales > 0, scales, 1)[:, None]
        variances = np.einsum("ij,ij->i", rows @ self.meat, rows)
        if (
            self.is_given
            and (variances < _CANCELLED * np.einsum("ij,ij->i", abs(rows) @ abs(self.meat), abs(rows))).any()
        ):
            raise ModelError(
                "the covariance matrix has too few digits for this, as with columns far from zero; "
                "give its type as vcov=, with cluster= if need be"
            )
        return np.asarray(self.unit * scales * np.sqrt(np.maximum(variances, 0)))

    def wald(self, distances: Floats) -> float:
        """distances' inverse(covariance) distances; NaN if the covariance is singular, as with few clusters."""
        if not (self.unit > 0 and np.isfinite(self.bread).all() and norms(self.bread.T).all()):
            return np.nan
        basis, upper = np.linalg.qr(self.bread.T)
        standard = np.linalg.solve(upper.T, distances) / self.unit
        if self.meat is None:
            return float(standard @ standard)
        inner = basis.T @ self.meat @ basis
        if not (np.isfinite(inner).all() and (inner.diagonal() > 0).all()):
            return np.nan
        scales = np.sqrt(inner.diagonal())
        values, vectors = np.linalg.eigh(inner / scales / scales[:, None])
        return float(((standard / scales @ vectors) ** 2 / values).sum()) if values[0] > _CANCELLED else np.nan


def vcov(fit: Fit, type: str = "const", cluster: RowOption = None) -> pd.DataFrame:
    """The covariance matrix of the coefficients, with NaN where they are aliased.

    `type` is "const", or "HC0" to "HC3" as in R's sandwich package. `cluster` is a string in the formula
    language, or an array with an entry for each row of the data; with it, the default type is "HC1".

    >>> wk.vcov(wk.lm("weight ~ age", wk.datasets.load("birthweight")), type="HC3").round(1)
                 (Intercept)      age
    (Intercept)     1271007.4 -32627.5
    age             -32627.5    838.7
    """
    solution = single(fit, "vcov").solution
    names = fit.blueprint.column_index()
    fit.blueprint.require_memory(3 * len(names) ** 2, "the covariance matrix", "summary gives its diagonal")
    matrix = Covariance.of(fit, type, cluster).matrix()
    return pd.DataFrame(solution.with_aliased(solution.with_aliased(matrix).T), names, names, copy=False)


def confint(fit: Fit, level: float = 0.95, vcov: CovarianceSpec = None, cluster: RowOption = None) -> pd.DataFrame:
    """Confidence intervals for the coefficients.

    `vcov` is a type such as "HC3", or a matrix; `cluster` is as in `vcov`.

    >>> wk.confint(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).round(1)
                  2.5 %  97.5 %
    (Intercept) -3425.8  -120.9
    age            78.3   163.4
    sexM           11.6   314.5
    """
    solution = single(fit, "confint").solution
    margins = t_critical(level, fit.df_residual) * Covariance.of(fit, vcov, cluster).standard_errors()
    bounds = solution.with_aliased(solution.coefficients + np.outer(margins, [-1, 1]))
    labels = [f"{100 * share:.10g} %" for share in ((1 - level) / 2, (1 + level) / 2)]
    return pd.DataFrame(bounds, fit.blueprint.column_index(), pd.Index(labels), copy=False)

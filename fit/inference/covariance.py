"""The coefficients' covariance: classical, robust or clustered; and confidence intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...errors import ModelError, require_choice
from ...modelframe.arrays import Floats
from ...modelframe.request import RowOption
from ..linalg import norms
from ..state import Fit, single
from .distributions import t_critical
from .sandwich import LEVERAGE_POWERS, clustered_meat, meat, residual_unit

CovarianceSpec: TypeAlias = Any
"""None for the classical covariance; a type such as "HC3"; or a matrix, such as `vcov` returns."""


@dataclass(frozen=True, slots=True)
class Covariance:
    """As `bread @ meat @ bread.T`. Standard errors are found without squaring, which could overflow."""

    bread: Floats
    meat: Floats | None = None
    """None for the identity."""

    @classmethod
    def of(cls, fit: Fit, spec: CovarianceSpec = None, cluster: RowOption = None) -> Covariance:
        solution = fit.solution
        if not (spec is None or isinstance(spec, str)):
            return cls._given(fit, spec)
        require_choice("the type of covariance", spec or "const", ("const", *LEVERAGE_POWERS))
        if cluster is not None:
            return cls(
                solution.whitener * residual_unit(fit),
                clustered_meat(fit, "HC1" if spec in (None, "const") else spec, cluster),
            )
        if spec in LEVERAGE_POWERS:
            return cls(solution.whitener * residual_unit(fit), meat(fit, spec))
        return cls(solution.whitener * solution.sigmas[0])

    @classmethod
    def _given(cls, fit: Fit, matrix: Any) -> Covariance:
        kept, columns = fit.solution.kept, fit.blueprint.columns
        try:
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
        return cls(np.eye(len(columns))[:, kept], numbers)

    def of_combinations(self, weights: Floats) -> Covariance:
        return Covariance(weights @ self.bread, self.meat)

    def matrix(self) -> Floats:
        return (self.bread if self.meat is None else self.bread @ self.meat) @ self.bread.T

    def standard_errors(self) -> Floats:
        scales = norms(self.bread.T)
        if self.meat is None:
            return scales
        unit = self.bread / np.where(scales > 0, scales, 1)[:, None]
        with np.errstate(invalid="ignore"):
            errors: Floats = scales * np.sqrt(np.einsum("ij,ij->i", unit @ self.meat, unit))
        return errors

    def wald(self, distances: Floats) -> float:
        """distances' inverse(covariance) distances; NaN if the covariance is singular, as with few clusters."""
        if (
            not np.isfinite(self.bread).all()
            or not norms(self.bread.T).all()
            or not np.any(1 if self.meat is None else self.meat)
        ):
            return np.nan
        basis, upper = np.linalg.qr(self.bread.T)
        standard = np.linalg.solve(upper.T, distances)
        if self.meat is None:
            return float(standard @ standard)
        inner = basis.T @ self.meat @ basis
        if not np.isfinite(inner).all() or np.linalg.matrix_rank(inner, hermitian=True) < len(inner):
            return np.nan
        return float(standard @ np.linalg.solve(inner, standard))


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


def confint(fit: Fit, level: float = 0.95, vcov: CovarianceSpec = None) -> pd.DataFrame:
    """Confidence intervals for the coefficients. `vcov` is a type such as "HC3", or a matrix.

    >>> wk.confint(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).round(1)
                  2.5 %  97.5 %
    (Intercept) -3425.8  -120.9
    age            78.3   163.4
    sexM           11.6   314.5
    """
    solution = single(fit, "confint").solution
    margins = t_critical(level, fit.df_residual) * Covariance.of(fit, vcov).standard_errors()
    bounds = solution.with_aliased(solution.coefficients + np.outer(margins, [-1, 1]))
    labels = [f"{100 * share:.10g} %" for share in ((1 - level) / 2, (1 + level) / 2)]
    return pd.DataFrame(bounds, fit.blueprint.column_index(), pd.Index(labels), copy=False)

"""The coefficients' covariance: classical, robust or clustered; and confidence intervals."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import ModelError, require_choice, warn
from ...modelframe.data.tables import as_table, is_table
from ...numerics.arrays import Floats
from ...numerics.linalg import EPSILON, norms
from ..model import Model
from ..result import Fit, single
from .clusters import Cluster, read_ways
from .sandwich import LEVERAGE_POWERS, clustered_meat, meat, residual_unit, serial_meat

_CANCELLED = 1e-12  # A variance that is a smaller share of its terms has only a few digits left.
_ORIGIN = "wilkinson"  # The key under which a matrix from `vcov` remembers its degrees of freedom and its note.

VANISHED = (
    "a robust variance is zero but for rounding, so its standard error is NaN: the model fits the rows or "
    "clusters that bear on it exactly, as a dummy for each cluster does"
)

CovarianceSpec: TypeAlias = "str | ArrayLike | pd.DataFrame | None"
"""None for the classical covariance; a type such as "HC3"; or a matrix, such as `vcov` returns."""


@dataclass(frozen=True, slots=True)
class Covariance:
    """As `unit**2 * bread @ meat @ bread.T`. Standard errors are found without squaring, which could overflow."""

    bread: Floats
    df: float
    """Of the tests and intervals that use it."""
    meat: Floats | None = None
    """None for the identity."""
    unit: float = 1.0
    note: str | None = None
    """For printouts, which covariance it is; None for the classical one."""
    noise: float = 0.0
    """What rounding alone may give `meat` in any direction."""
    is_given: bool = False
    """Whether `meat` is the user's matrix, which is not in a basis where it is well conditioned."""
    strata: tuple[tuple[Floats, int], ...] = ()
    """Parts of `meat` that were estimated apart, each with its degrees of freedom."""

    @classmethod
    def of(cls, model: Model, spec: CovarianceSpec = None, cluster: Cluster = None) -> Covariance:
        if not (spec is None or isinstance(spec, str)):
            if cluster is not None:
                raise ModelError("with cluster=, the covariance must be a type such as 'HC1', and not a matrix")
            return cls._given(model, spec)
        require_choice("the type of covariance", "const" if spec is None else spec, ("const", *LEVERAGE_POWERS))
        if cluster is not None:
            return cls._clustered(
                model,
                ("HC0" if model.family and not model.layout.absorbed else "HC1") if spec in (None, "const") else spec,
                cluster,
            )
        if spec in LEVERAGE_POWERS:
            return cls._robust(model, meat(model, spec), model.df_reference, f"Covariance: robust ({spec})")
        return cls(model.whitener, model.df_reference, unit=model.scale)

    @classmethod
    def _robust(cls, model: Model, meat: Floats, df: float, note: str) -> Covariance:
        unit = residual_unit(model)
        # Residuals carry the rounding of the fitted values. In this unit, a usual variance is 1 / n.
        rounding = 16 * EPSILON * norms(model.effects)[0] / unit + model.rounding
        return cls(model.whitener, df, meat, unit, note, min(rounding, 1e-4 / math.sqrt(model.nobs)) ** 2)

    @classmethod
    def _clustered(cls, model: Model, kind: str, cluster: Cluster) -> Covariance:
        ways = read_ways(cluster, model.in_memory.chunk.frame.size if model.in_memory else None)
        meat, counts = clustered_meat(model, kind, ways)
        df = min(counts) - 1 if model.df_residual else 0
        named = " and ".join(
            f"{count:,} clusters" + f" of {way.label}" * bool(way.label)
            for way, count in zip(ways, counts, strict=True)
        )
        found = cls._robust(model, meat, df, f"Covariance: clustered ({kind}) in {named}; tests on {df:,} DF")
        return found._semidefinite() if len(ways) > 1 and df else found

    def _semidefinite(self) -> Covariance:
        """A difference of meats can give negative variances. As by sandwich's `fix`, negative eigenvalues become 0."""
        assert self.meat is not None
        values, vectors = np.linalg.eigh(self.meat)
        if not values.min(initial=0) < -_CANCELLED * values.max(initial=0) - self.noise:
            return self
        kept = np.flatnonzero(norms(self.bread.T))
        values, vectors = np.linalg.eigh(self.bread[kept] @ self.meat @ self.bread[kept].T)
        root = np.linalg.solve(self.bread[kept], vectors * np.sqrt(np.maximum(values, 0)))
        return replace(self, meat=root @ root.T)

    @classmethod
    def _given(cls, model: Model, matrix: Any) -> Covariance:
        kept, columns = model.kept, model.layout.columns
        origin = matrix.attrs.get(_ORIGIN) if isinstance(matrix, pd.DataFrame) else None
        df, note = origin or (model.df_reference, "Covariance: the matrix that was supplied")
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
        return cls(np.eye(len(columns))[:, kept], df, numbers, note=note, is_given=True)

    def of_combinations(self, weights: Floats) -> Covariance:
        return replace(self, bread=weights @ self.bread)

    def df_of_each(self) -> Floats:
        """By Satterthwaite's rule, where a variance draws on several strata."""
        if not self.strata:
            return np.full(len(self.bread), float(self.df))
        parts = np.array([np.einsum("ij,ij->i", self.bread @ meat, self.bread) for meat, _ in self.strata])
        with np.errstate(all="ignore"):
            shares = parts / parts.sum(axis=0)
            return np.asarray((1 / (np.array([1 / df for _, df in self.strata]) @ shares**2)).round(9))

    def root(self) -> Floats:
        """A matrix whose product with its own transpose is the covariance."""
        if self.meat is None:
            return self.unit * self.bread
        scales = np.sqrt(np.where(self.meat.diagonal() > 0, self.meat.diagonal(), 1))
        values, vectors = np.linalg.eigh(self.meat / scales / scales[:, None])
        return np.asarray(self.unit * (self.bread * scales) @ (vectors * np.sqrt(np.maximum(values, 0))))

    def matrix(self) -> Floats:
        bread = self.unit * self.bread
        if self.meat is None:
            return bread @ bread.T
        if not self.is_given and (has_vanished := np.isnan(self.standard_errors())).any():
            # Beside other variances a zero is right, and sums that involve it need it. Alone it estimates nothing.
            bread[has_vanished] *= 0 if bread[~has_vanished].any() else np.nan
        return bread @ self.meat @ bread.T

    def standard_errors(self) -> Floats:
        scales = norms(self.bread.T)
        if self.meat is None:
            return self.unit * scales
        rows = self.bread / np.where(scales > 0, scales, 1)[:, None]
        variances = np.einsum("ij,ij->i", rows @ self.meat, rows)
        terms = np.einsum("ij,ij->i", abs(rows) @ abs(self.meat), abs(rows))
        if self.is_given and (variances < _CANCELLED * terms).any():
            raise ModelError(
                "the covariance matrix has too few digits for this, as with columns far from zero; "
                "give its type as vcov=, with cluster= if need be"
            )
        if (has_vanished := (variances <= _CANCELLED * terms + self.noise) & (scales > 0)).any():
            warn(VANISHED)
        return np.asarray(self.unit * scales * np.sqrt(np.where(has_vanished, np.nan, variances)))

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
        if self.noise and np.linalg.eigvalsh(inner)[0] < self.noise:
            return np.nan
        scales = np.sqrt(inner.diagonal())
        values, vectors = np.linalg.eigh(inner / scales / scales[:, None])
        return float(((standard / scales @ vectors) ** 2 / values).sum()) if values[0] > _CANCELLED else np.nan


def vcov(fit: Fit, type: str = "const", cluster: Cluster = None) -> pd.DataFrame:
    """The covariance matrix of the coefficients, with NaN where they are aliased.

    `type` is "const", or "HC0" to "HC4" as in R's sandwich package. `cluster` is a term such as "firm" or
    "firm:year", or an array with an entry for each row of the data; "firm + year", or a list, clusters in both
    ways. With it the default type is "HC1", or for `glm` "HC0", and tests have one degree of freedom fewer than
    there are clusters.

    >>> wk.vcov(wk.lm("weight ~ age", wk.datasets.load("birthweight")), type="HC3").round(1)
                 (Intercept)      age
    (Intercept)     1271007.4 -32627.5
    age             -32627.5    838.7
    """
    model = single(fit, "vcov")
    model.layout.require_memory(3 * model.layout.width**2, "the covariance matrix", "summary gives its diagonal")
    return _as_table(model, Covariance.of(model, type, cluster), cluster is not None)


def newey_west(fit: Fit, lag: int) -> pd.DataFrame:
    """A covariance that allows for errors that are correlated up to `lag` rows apart, to pass as `vcov=`.

    The rows must be in order of time. It is sandwich's `NeweyWest(fit, lag, prewhite = FALSE)`.

    >>> fit = wk.lm("y ~ x", {"y": [1, 3, 2, 6, 5], "x": [1, 2, 3, 4, 5]})
    >>> bool(np.allclose(wk.newey_west(fit, 0), wk.vcov(fit, "HC0")))
    True
    """
    model = single(fit, "newey_west")
    if isinstance(lag, bool) or not (isinstance(lag, numbers.Integral) and 0 <= lag < model.nobs):
        raise ModelError(f"lag must be a whole number from 0 to {model.nobs - 1:,}, not {lag!r:.40}")
    note = f"Covariance: Newey-West, with a lag of {lag}"
    return _as_table(model, Covariance._robust(model, serial_meat(model, lag), model.df_reference, note), True)


def _as_table(model: Model, covariance: Covariance, keeps_note: bool) -> pd.DataFrame:
    names = model.layout.column_index()
    table = pd.DataFrame(model.with_aliased(model.with_aliased(covariance.matrix()).T), names, names, copy=False)
    if keeps_note:
        table.attrs[_ORIGIN] = covariance.df, covariance.note
    return table

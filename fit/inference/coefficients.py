"""The table of coefficients, which every kind of summary is built round."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...numerics.arrays import Floats
from ..model import Model
from ..report import numbers
from ..report.markup import Tabular
from ..report.page import Grid, Page
from ..report.table import Column, Kind, table_page
from .covariance import VANISHED, Covariance
from .distributions import t_tails

DIGITS = 4
_HEADINGS = {letter: pd.Index(["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]) for letter in "tz"}


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientSummary(Tabular):
    _model: Model
    _covariance: Covariance
    _table: Floats
    _shows_correlation: bool

    @classmethod
    def _of(cls, model: Model, covariance: Covariance, correlation: bool) -> Self:
        estimates, errors = model.estimates()[:, 0], model.with_aliased(covariance.standard_errors())
        with np.errstate(all="ignore"):
            t = estimates / errors
        return cls(model, covariance, np.column_stack([estimates, errors, t, t_tails(t, covariance.df)]), correlation)

    @property
    def _headings(self) -> pd.Index[str]:
        return _HEADINGS["z" if math.isinf(self._covariance.df) else "t"]

    @property
    def coefficients(self) -> pd.DataFrame:
        """Estimate, Std. Error, t or z, and its p-value. As in R, aliased coefficients have no row."""
        return pd.DataFrame(self._table[self._model.identified], self._names, self._headings.view(), copy=False)

    def to_pandas(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def _names(self) -> pd.Index[str]:
        names = self._model.layout.column_index()
        return names if self._model.rank == len(names) else names[self._model.identified]

    @property
    def df_residual(self) -> int:
        return self._model.df_residual

    @property
    def correlation(self) -> pd.DataFrame | None:
        """Of the coefficients, if it was asked for."""
        if not self._shows_correlation:
            return None
        kept, names = self._model.identified, self._names
        with np.errstate(all="ignore"):
            scaled = replace(self._covariance, bread=self._covariance.bread[kept] / self._table[kept, 1:2])
            return pd.DataFrame(scaled.matrix(), names, names)

    def _coefficient_page(self) -> Page:
        if not len(self._table):
            return ["No Coefficients"]
        is_aliased = ~np.isin(np.arange(len(self._table)), self._model.identified)
        note = f" ({is_aliased.sum()} not defined because of singularities)" if is_aliased.any() else ""
        kinds = Kind.ESTIMATE, Kind.ESTIMATE, Kind.STATISTIC, Kind.P_VALUE
        columns = {
            name: Column(values, kind, is_aliased | (~np.isfinite(self._table[:, 0]) & (name != "Estimate")))
            for name, values, kind in zip(self._headings, self._table.T, kinds, strict=True)
        }
        return ["Coefficients:" + note, *table_page(self._model.layout.columns, columns, DIGITS, "NA")]

    def _correlation_page(self) -> Page:
        if (correlation := self.correlation) is None or len(correlation) < 2:
            return []
        names, values = list(self._names), numbers.to_decimals(correlation.to_numpy(), 2) + 0.0
        width = 4 + (values < 0).any()
        columns = [
            [f"{values[row, column]:{width}.2f}" if row > column else "" for row in range(1, len(names))]
            for column in range(len(names) - 1)
        ]
        grid = Grid(["", *names[:-1]], [names[1:], *columns], frozenset(range(len(names))))
        return ["", "Correlation of Coefficients:", grid]

    def _omissions(self) -> list[str]:
        omitted = self._model.omitted
        return [f"  ({omitted} observation{'s' * (omitted > 1)} deleted due to missingness)"] * bool(omitted)

    def _notes(self) -> list[str]:
        notes = self._model.notes()
        if note := self._covariance.note:
            has_vanished = self.df_residual and np.isnan(self._table[np.isfinite(self._table[:, 0]), 1]).any()
            notes += [note, f"Note: {VANISHED}."] if has_vanished else [note]
        return notes

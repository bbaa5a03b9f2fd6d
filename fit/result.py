"""Fit: the public face of a model, and the way from it to the `Model` inside."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar, cast

import pandas as pd

from ..errors import ModelError, listing, warn
from ..formula.formula import Formula
from ..modelframe.design.design import Design
from .model import Model
from .report.listing import coefficient_page
from .report.markup import Tabular
from .report.page import Page, Printable
from .report.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """Any fitted model. It keeps its own copy of the variables, so later edits to the data change nothing.

    >>> isinstance(wk.lm("weight ~ age", wk.datasets.load("birthweight")), wk.Fit)
    True
    """

    _model: Model
    path: Table | None = None
    """For a model that `step` chose, the steps that it took."""

    @property
    def formula(self) -> Formula:
        """As in R, with the columns that `.` stood for in its place."""
        return self._model.formula

    @property
    def design(self) -> Design:
        """What builds the model's columns for any data."""
        return Design(self._model.layout, self._model.learned)

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self._model.rank

    @property
    def nobs(self) -> int:
        """The rows used, not counting those of weight zero."""
        return self._model.nobs

    @property
    def omitted(self) -> int:
        """How many rows were lost to missing values."""
        return self._model.omitted

    @property
    def df_residual(self) -> int:
        return self._model.df_residual

    @property
    def coefficients(self) -> pd.Series[float]:
        """NaN where aliased. For several responses it is a DataFrame."""
        model = self._model
        table = model.output.table(model.estimates(), model.layout.column_index())
        return cast("pd.Series[float]", table)

    @property
    def fitted_values(self) -> pd.Series[float]:
        """On the data's index, with any offset included."""
        model = self._model
        return cast("pd.Series[float]", model.tabulate("fitted_values", lambda fitted: fitted.means(), model.output))

    @property
    def fixed_effects(self) -> dict[str, pd.Series[float]]:
        """For `y ~ x | g + h`, the effects of each absorbed factor. Only their sum for a row is determined.

        The factor with most levels carries the constant; the others have a mean of zero in each connected group.
        """
        return {label: values.dropna().sort_index() for label, values in self._model.fixed_effects().items()}

    def _page(self) -> Page:
        model, layout = self._model, self._model.layout
        values = model.estimates()
        return ["Call:", model.call(), "", *coefficient_page(layout.columns, layout.response_names, values)]


AnyFit = TypeVar("AnyFit", bound=Fit)


def model_of(fit: object, purpose: str) -> Model:
    if not isinstance(fit, Fit):
        advice = "; a table has to_pandas()" * isinstance(fit, Tabular)
        raise ModelError(f"{purpose} needs a model from lm or glm, not a {type(fit).__name__}{advice}")
    return fit._model


def single(fit: object, purpose: str) -> Model:
    """The model, if it has one response."""
    model = model_of(fit, purpose)
    if len(names := model.layout.response_names) > 1:
        raise ModelError(f"{purpose} needs one response, not {listing(names)}; take one from fit.by_response()")
    return model


def warn_if_exact(model: Model) -> None:
    if model.df_residual and model.is_exact:
        warn("the fit is perfect but for rounding, so its standard errors and tests mean nothing")

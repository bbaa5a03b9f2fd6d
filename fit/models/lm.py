"""lm, and the fit that it returns."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from ...formula.formula import Formula
from ...modelframe.design.documents import from_json, to_json
from ...modelframe.frame.options import Contrasts, NaAction, Options, RowOption
from ..inference.clusters import Cluster
from ..inference.covariance import CovarianceSpec
from ..inference.residuals import residuals
from ..inference.summary import Summary, summary
from ..leastsquares.problem import Backend
from .calls import Call, data_of
from .linear import Linear
from .methods import Methods
from .saving import model_fields, model_record


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Methods):
    """A fitted linear model. It keeps its own copy of the variables, so later edits to the data change nothing.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> fit.coefficients.round(2).to_dict()
    {'(Intercept)': -1773.32, 'age': 120.89, 'sexM': 163.04}
    >>> fit.nobs, fit.df_residual, round(fit.sigma, 1)
    (24, 21, 177.1)
    """

    @property
    def sigma(self) -> float:
        """The residual standard error. For several responses it is a Series."""
        model, names = self._model, self._model.layout.response_names
        if len(names) == 1:
            return model.scale
        return cast(float, pd.Series(model.residual_norms / np.sqrt(model.df_residual or np.nan), pd.Index(names)))

    @property
    def residuals(self) -> pd.Series[float]:
        """On the data's index, and not weighted."""
        return residuals(self)

    def by_response(self) -> dict[str, LinearModel]:
        """For `cbind(y1, y2) ~ ...`, the model of each response."""
        models = self._model.by_response()
        return {name: self if len(models) == 1 else LinearModel(model) for name, model in models.items()}

    def summary(self, correlation: bool = False, vcov: CovarianceSpec = None, cluster: Cluster = None) -> Summary:
        """See `wk.summary`."""
        return summary(self, correlation, vcov, cluster)

    def to_json(self) -> str:
        """A versioned text that holds no rows and no code, and loses no digit."""
        return to_json("LinearModel", model_record(self._model))

    @classmethod
    def from_json(cls, text: str | bytes, env: Mapping[str, Any] | None = None) -> LinearModel:
        """Constants were saved; functions of your own must be given again in `env`."""
        return cls(from_json("LinearModel", text, lambda record: Linear(*model_fields(record, env or {}))))


def lm(
    formula: str | Formula,
    data: Any = None,
    backend: str | Backend = "auto",
    tol: float = 1e-7,
    *,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> LinearModel:
    """Fit a linear model by least squares, as R's lm does.

    - `data`: a pandas, Polars, Arrow or Dask table, or a mapping of columns. Without it, names are the caller's.
    - `backend`: "auto", "qr", "cholesky", "svd", or a `Backend`.
    - `tol`: a column is aliased if less than this share of it is new.
    - `weights`, `subset`, `offset`: a string in the formula language, or an array with an entry for each row.
    - `contrasts`: a name such as "contr.sum" for every factor, or a mapping from factors to contrasts.
    - `na_action`: "omit" rows with missing values; "exclude" them but keep their place in the residuals; or "fail".
    - `env`: constants, further columns and your own functions, by name.

    >>> wk.lm("weight ~ age", wk.datasets.load("birthweight"), subset='sex == "F"')
    Call:
    lm(formula = weight ~ age, subset = sex == "F")
    <BLANKLINE>
    Coefficients:
    (Intercept)          age
        -2141.7        130.4
    """
    data, options = data_of(data, env, sys._getframe(1)), Options.given(weights, subset, offset, contrasts, na_action)
    return LinearModel(Linear.of(Call(Formula(formula), data, options, backend, tol)))

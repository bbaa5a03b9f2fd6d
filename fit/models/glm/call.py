"""glm, and the fit that it returns."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ....formula.formula import Formula
from ....modelframe.design.documents import from_json, to_json
from ....modelframe.frame.options import Contrasts, NaAction, Options, RowOption
from ...families import Family
from ...inference.clusters import Cluster
from ...inference.covariance import CovarianceSpec
from ...inference.residuals import residuals
from ...inference.summary import GeneralizedSummary, summary
from ...leastsquares.problem import Backend
from ...links import Link
from ...report.page import Page
from ..calls import Call, data_of
from ..methods import Methods
from .model import Choices, Generalized
from .saving import glm_from_record, glm_record


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedLinearModel(Methods):
    """What `glm` returns. A coefficient that has no finite estimate is infinite, or NaN if its sign is open.

    >>> fit = wk.glm("y ~ g", {"y": [2, 4, 0, 0], "g": ["a", "a", "b", "b"]}, "poisson")
    >>> fit.coefficients.round(4).to_dict(), round(fit.deviance, 4)
    ({'(Intercept)': 1.0986, 'gb': -inf}, 0.6796)
    """

    _model: Generalized

    @property
    def family(self) -> str:
        """Its name."""
        return self._model.family.name

    @property
    def link(self) -> str:
        """Its name."""
        return self._model.link.name

    @property
    def deviance(self) -> float:
        return self._model.deviance

    @property
    def null_deviance(self) -> float:
        """Of the model with only the intercept and the offset."""
        return self._model.null_deviance()

    @property
    def dispersion(self) -> float:
        """1 for the binomial, the Poisson and the negative binomial; otherwise Pearson's estimate."""
        return self._model.scale**2

    @property
    def iterations(self) -> int:
        return self._model.iterations

    @property
    def theta(self) -> float | None:
        """The negative binomial's."""
        return self._model.theta[0] if self._model.theta else self._model.choices.theta

    @property
    def residuals(self) -> pd.Series[float]:
        """The deviance residuals. `wk.residuals` has the other kinds."""
        return residuals(self)

    def summary(
        self, correlation: bool = False, vcov: CovarianceSpec = None, cluster: Cluster = None
    ) -> GeneralizedSummary:
        """See `wk.summary`."""
        return summary(self, correlation, vcov, cluster)

    def to_json(self) -> str:
        """A versioned text that holds no code, and loses no digit."""
        return to_json("GeneralizedLinearModel", glm_record(self._model))

    @classmethod
    def from_json(cls, text: str | bytes, env: Mapping[str, Any] | None = None) -> GeneralizedLinearModel:
        """Functions, a `Family` and a `Link` of your own must be given again in `env`, each under its name."""
        return cls(from_json("GeneralizedLinearModel", text, lambda record: glm_from_record(record, env or {})))

    def _page(self) -> Page:
        model = self._model
        return [
            *super()._page(),
            "",
            f"Degrees of Freedom: {self.nobs - model.layout.intercept} Total (i.e. Null);  {self.df_residual} Residual",
            f"Null Deviance:\t    {self.null_deviance:.4g}",
            f"Residual Deviance: {self.deviance:.4g} \tAIC: {model.aic():.4g}".replace("nan", "NA"),
        ]


def glm(
    formula: str | Formula,
    data: Any = None,
    family: str | Family | None = None,
    link: str | Link | None = None,
    backend: str | Backend = "auto",
    tol: float = 1e-7,
    *,
    theta: float | None = None,
    trace: bool = False,
    weights: RowOption = None,
    subset: RowOption = None,
    offset: RowOption = None,
    contrasts: Contrasts = None,
    na_action: NaAction = "omit",
    env: Mapping[str, Any] | None = None,
) -> GeneralizedLinearModel:
    """Fit a generalised linear model by maximum likelihood, as R's glm does. The other arguments are `lm`'s.

    - `family`: "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson",
      "negative_binomial", or a `Family`. There is no default.
    - `link`: "identity", "log", "logit", "probit", "cloglog", "cauchit", "sqrt", "inverse", "1/mu^2", or a `Link`.
    - `theta`: the negative binomial's, which is otherwise estimated.
    - `trace`: whether to print the deviance at each iteration.

    A binomial response is 0 or 1, logical, a factor whose second level is success, `cbind(successes, failures)`,
    or proportions with the numbers of trials as `weights`.

    >>> doses = {"dose": [1, 2, 3, 4], "dead": [1, 4, 7, 9], "n": [10, 10, 10, 10]}
    >>> wk.glm("cbind(dead, n - dead) ~ dose", doses, "binomial").coefficients.round(3).tolist()
    [-3.401, 1.424]
    """
    data, options = data_of(data, env, sys._getframe(1)), Options.given(weights, subset, offset, contrasts, na_action)
    call = Call(Formula(formula), data, options, backend, tol)
    return GeneralizedLinearModel(Generalized.of(call, Choices(family, link, theta, trace)))

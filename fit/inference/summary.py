"""summary: the coefficient table and the fit's overall figures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, overload

import numpy as np
import pandas as pd

from ...modelframe.expressions.functions.quantiles import gathered_quantiles
from ...numerics.linalg import norms
from ..model import Model
from ..report import numbers
from ..report.listing import named_values
from ..report.markup import latex, markdown
from ..report.page import Page, Printable
from ..result import Fit, model_of, warn_if_exact
from ..rows import Chunk
from .clusters import Cluster
from .coefficients import DIGITS, CoefficientSummary
from .covariance import Covariance, CovarianceSpec
from .distributions import f_tail


class FStatistic(NamedTuple):
    """The test of all slopes at once, with its two degrees of freedom.

    >>> f = wk.lm("weight ~ age", wk.datasets.load("birthweight")).summary().fstatistic
    >>> round(f.value, 2), f.numdf, f.dendf, round(f.p_value, 7)
    (27.33, 1, 22, 3.04e-05)
    """

    value: float
    numdf: int
    dendf: int

    @property
    def p_value(self) -> float:
        return float(f_tail(*self))


class _HasFamily(Protocol):
    @property
    def family(self) -> str: ...


@overload
def summary(
    fit: _HasFamily, correlation: bool = False, vcov: CovarianceSpec = None, cluster: Cluster = None
) -> GeneralizedSummary: ...
@overload
def summary(fit: Fit, correlation: bool = False, vcov: CovarianceSpec = None, cluster: Cluster = None) -> Summary: ...
def summary(
    fit: Fit | _HasFamily, correlation: bool = False, vcov: CovarianceSpec = None, cluster: Cluster = None
) -> Summary | GeneralizedSummary | Summaries:
    """R's summary of a fit; for several responses, a mapping from each to its summary.

    `vcov` is a type such as "HC3", or a matrix; `cluster` is as in `vcov`. The standard errors
    and the F test then use that covariance.

    >>> s = wk.summary(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))
    >>> s.coefficients.round(3)
                 Estimate  Std. Error  t value  Pr(>|t|)
    (Intercept) -1773.322     794.586   -2.232     0.037
    age           120.894      20.463    5.908     0.000
    sexM          163.039      72.808    2.239     0.036
    >>> round(s.r_squared, 2)
    0.64
    """
    models = model_of(fit, "summary").by_response()
    summaries = {name: _summary(model, correlation, vcov, cluster) for name, model in models.items()}
    return Summaries(summaries) if len(models) > 1 else summaries.popitem()[1]


def _summary(model: Model, correlation: bool, vcov: CovarianceSpec, cluster: Cluster) -> Any:
    covariance = Covariance.of(model, vcov, cluster)
    warn_if_exact(model)
    return (GeneralizedSummary if model.family else Summary)._of(model, covariance, correlation)


@dataclass(frozen=True, eq=False, repr=False)
class Summary(CoefficientSummary):
    """What `summary` returns. It prints as R prints it, and shows as HTML in a notebook.

    >>> print(wk.lm("weight ~ age", wk.datasets.load("birthweight")).summary())
    Call:
    lm(formula = weight ~ age)
    <BLANKLINE>
    Residuals:
        Min      1Q  Median      3Q     Max
    -262.03 -158.29    8.35   88.15  366.50
    ...
    F-statistic: 27.33 on 1 and 22 DF,  p-value: 3.04e-05
    """

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._model.scale

    @property
    def _first_slope(self) -> int:
        return int(self._model.layout.intercept)

    @property
    def _norms(self) -> tuple[float, float]:
        """Of what is explained, and what is not. As in R, they are about the mean only if there is an intercept."""
        return float(norms(self._model.effects[self._first_slope :])[0]), float(self._model.residual_norms[0])

    def _share(self, absorbed: float) -> float:
        explained = math.hypot(self._norms[0], absorbed)
        return (
            (explained / (math.hypot(explained, self._norms[1]) or math.nan)) ** 2
            if self._model_df or absorbed
            else 0.0
        )

    @property
    def r_squared(self) -> float:
        """The share of the response's variation that is explained. Without an intercept, variation is from zero."""
        return self._share(self._model.absorbed_norm)

    @property
    def within_r_squared(self) -> float:
        """The same for what absorbed factors leave of the response."""
        return self._share(0)

    @property
    def adj_r_squared(self) -> float:
        ratio = (self._model.nobs - self._model.layout.expanded.intercept) / (self.df_residual or math.nan)
        return 1 - (1 - self.r_squared) * ratio if self._model_df or self._model.absorbed_norm else 0.0

    @property
    def _model_df(self) -> int:
        return self._model.rank - self._first_slope

    @property
    def fstatistic(self) -> FStatistic | None:
        """The test of every slope at once, or None if there is no slope."""
        if not self._model_df:
            return None
        covariance = self._covariance
        if covariance.meat is None:
            with np.errstate(all="ignore"):
                wald = float((self._norms[0] / np.float64(self.sigma)) ** 2)
        else:
            slopes = self._model.kept[self._first_slope :]
            wald = replace(covariance, bread=covariance.bread[slopes]).wald(self._model.coefficients[slopes, 0])
        return FStatistic(wald / self._model_df, self._model_df, int(covariance.df))

    def _page(self) -> Page:
        head = ["Call:", self._model.call(), "", *self._residual_page]
        return [*head, *self._coefficient_page(), "", *self._figures(), *self._correlation_page()]

    @cached_property
    def _residual_page(self) -> Page:
        model, purpose = self._model, "the residuals"
        if not model.has_rows:
            return []
        lightest, heaviest = model.rows(purpose).reduce(_weight_range, _wider) if model.weighting else (1, 1)
        heading = "Weighted Residuals:" if lightest != heaviest else "Residuals:"
        if not model.df_residual:
            return [heading, f"ALL {model.nobs} residuals are 0: no residual degrees of freedom!", ""]
        if model.df_residual <= 5 and (fitted := model.in_memory):
            frame, residuals = fitted.chunk.frame, fitted.pearson_residuals()
            labels = frame.scope.pairing.labels(frame.kept)
            is_numbered = frame.scope.pairing.labels().equals(pd.RangeIndex(frame.size))
            names = [str(label + 1 if is_numbered else label) for label in labels]  # R counts rows from 1.
            return [heading, *named_values(names, numbers.plain(residuals, DIGITS)), ""]
        quartiles = gathered_quantiles(
            lambda digest: model.reduce(purpose, lambda fitted: digest(fitted.pearson_residuals()), _merged).finish(),
            np.linspace(0, 1, 5),
            model.in_memory is None,
        )
        texts = numbers.plain(numbers.zapped(quartiles, DIGITS + 1), DIGITS)
        return [heading, *named_values(["Min", "1Q", "Median", "3Q", "Max"], texts), ""]

    def _figures(self) -> list[str]:
        def brief(value: float) -> str:
            return f"{value:5.4g}".replace("nan", "NaN").replace("inf", "Inf")

        [sigma] = numbers.plain(np.array([float(f"{self.sigma:.4g}")]), 7)
        lines = [f"Residual standard error: {sigma} on {self.df_residual} degrees of freedom"]
        lines += self._omissions()
        if f := self.fstatistic:
            [p] = numbers.p_values(np.array([f.p_value]), DIGITS)
            lines += [
                f"Multiple R-squared:  {brief(self.r_squared)},\tAdjusted R-squared:  {brief(self.adj_r_squared)}",
                f"F-statistic: {brief(f.value)} on {f.numdf} and {f.dendf} DF,  p-value: {p.replace('NaN', 'NA')}",
            ]
        if self._model.layout.absorbed:
            lines.append(f"Within R-squared:  {brief(self.within_r_squared)}")
        return lines + self._notes()


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedSummary(CoefficientSummary):
    """What `summary` returns for `glm`.

    >>> wk.glm("y ~ x", {"y": [2, 3, 7, 9], "x": [1, 2, 3, 4]}, "poisson").summary().coefficients.round(3)
                 Estimate  Std. Error  z value  Pr(>|z|)
    (Intercept)     0.225       0.706    0.319     0.750
    x               0.510       0.217    2.355     0.019
    """

    @property
    def dispersion(self) -> float:
        return self._model.scale**2

    def _page(self) -> Page:
        model = self._model
        assert model.family
        [dispersion], [aic] = numbers.plain(np.array([self.dispersion]), 7), numbers.plain(np.array([model.aic()]), 5)
        deviances = numbers.plain(np.array([model.null_deviance(), model.deviance]), 5)
        df = [str(model.nobs - model.layout.expanded.intercept), str(model.df_residual)]
        lines = [
            f"{name:>8} deviance: {deviance:>{max(map(len, deviances))}}  on {left:>{len(df[0])}}  degrees of freedom"
            for name, deviance, left in zip(("Null", "Residual"), deviances, df, strict=True)
        ]
        return [
            *("Call:", model.call(), "", *self._coefficient_page(), ""),
            *(f"(Dispersion parameter for {model.family.name} family taken to be {dispersion})", ""),
            *(*lines, *self._omissions(), f"AIC: {aic.replace('NaN', 'NA')}", ""),
            *(*self._notes(), *self._correlation_page()),
        ]


def _weight_range(chunk: Chunk) -> tuple[float, float]:
    weights = np.ones(1) if chunk.weights is None else chunk.weights
    return float(weights.min(initial=np.inf)), float(weights.max(initial=0))


def _wider(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return min(first[0], second[0]), max(first[1], second[1])


def _merged(first: Any, second: Any) -> Any:
    return first.merge(second)


@dataclass(frozen=True, eq=False, repr=False)
class Summaries(Printable, Mapping[str, Summary]):
    """The summary of each of several responses, by name.

    >>> summaries = wk.lm("cbind(weight, age) ~ sex", wk.datasets.load("birthweight")).summary()
    >>> list(summaries), summaries.to_pandas().loc[("age", "sexM"), "Estimate"].round(3).item()
    (['weight', 'age'], -0.417)
    """

    _by_response: Mapping[str, Summary]

    def __getitem__(self, response: str) -> Summary:
        return self._by_response[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_response)

    def __len__(self) -> int:
        return len(self._by_response)

    def to_pandas(self) -> pd.DataFrame:
        """The coefficient tables, indexed by response and coefficient."""
        return pd.concat({name: one.coefficients for name, one in self.items()})

    def to_markdown(self) -> str:
        return markdown(self._page())

    def to_latex(self) -> str:
        return latex(self._page())

    def _page(self) -> Page:
        return [part for name, one in self.items() for part in (f"Response {name} :", "", *one._page(), "")]

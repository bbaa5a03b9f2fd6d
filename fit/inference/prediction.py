"""predict: one row out for each row in, and NaN where the model has no answer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd

from ...errors import ModelError, require_choice
from ...formula.terms import Variable
from ...modelframe.data.tables import is_dask
from ...modelframe.frame.options import Options, RowOption, Unseen, as_option
from ...numerics.arrays import Floats, refusing_overflow
from ...numerics.threads import Crew
from ..families import GAUSSIAN
from ..fitted import Fitted
from ..links import IDENTITY, Link, interval_of_means
from ..model import Model
from ..result import Fit, model_of, single
from ..rows import Chunk, Output
from .clusters import Cluster
from .covariance import Covariance, CovarianceSpec
from .distributions import t_critical
from .effects import TermEffects
from .means.functions import undone_name

Interval: TypeAlias = Literal["confidence", "prediction", "none"] | None
Scale: TypeAlias = Literal["link", "response"] | None


@overload
def predict(
    fit: Fit, newdata: Any = None, *, offset: RowOption = None, type: Scale = None, unseen: Unseen = "error"
) -> pd.Series[float]: ...
@overload
def predict(
    fit: Fit,
    newdata: Any = None,
    interval: Interval = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: RowOption = None,
    offset: RowOption = None,
    *,
    type: Scale | Literal["terms"] = None,
    unseen: Unseen = "error",
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
) -> pd.DataFrame: ...
def predict(
    fit: Fit,
    newdata: Any = None,
    interval: Interval = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: RowOption = None,
    offset: RowOption = None,
    *,
    type: Scale | Literal["terms"] = None,
    unseen: Unseen = "error",
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
) -> Any:
    """A Series on the index of `newdata`; with `interval` or `se_fit`, a DataFrame of fit, lwr, upr and se.fit.

    A row with a missing value, or one that the fit cannot estimate, is NaN. `offset` and `weights` (for a
    prediction interval) are needed only if `lm` was given them as arrays. Dask data give a lazy result.
    For `glm`, `type` must say "link" or "response". Intervals are made on the link's scale.
    `type="terms"` gives a column for each term, about its mean; `attrs["constant"]` holds the rest.
    `unseen` is as in `Design.matrix`, and `vcov` and `cluster` as in `summary`.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> wk.predict(fit, {"age": [38, None], "sex": ["F", "M"]}, interval="prediction").round(1)
          fit     lwr     upr
    0  2820.7  2436.0  3205.4
    1     NaN     NaN     NaN
    """
    require_choice("interval", interval, (None, "none", "confidence", "prediction"))
    interval = None if interval == "none" else interval
    model = single(fit, "an interval or a standard error") if interval or se_fit else model_of(fit, "predict")
    if offset is not None and model.layout.offset is False:
        raise ModelError("the fit had no offset=, so predict takes none; one in the formula is read from newdata")
    require_choice("type", type, (None, "link", "response", "terms"))
    require_choice("unseen", unseen, ("error", "nan", "zero"))
    if type is None and model.link is not IDENTITY:
        raise ModelError(
            f'predict needs a scale: type="response" for means, or type="link" for their {model.link.name}'
        )
    if type == "response" and model.family is None and (name := undone_name(model)):
        raise ModelError(
            f'type="response" could mean {model.formula.response} or its inverse; leave type out for the first, and '
            f"undo the {name} yourself for the second, which for the fit and its interval gives medians"
        )
    if interval == "prediction" and model.family and not (model.family is GAUSSIAN and model.link is IDENTITY):
        raise ModelError(f'a {model.family.name} model has only interval="confidence", which is for the mean')
    is_robust = vcov is not None or cluster is not None
    if (type == "terms" and (interval or se_fit)) or (
        is_robust and interval != "confidence" and (interval or not se_fit)
    ):
        raise ModelError('type="terms" has no intervals; vcov and cluster are for se_fit and interval="confidence"')
    covariance = Covariance.of(model, vcov, cluster) if is_robust else None
    critical = t_critical(level, covariance.df if covariance else model.df_reference) if interval else math.nan
    link, terms = (
        model.link if type == "response" else IDENTITY,
        TermEffects.of(single(fit, "terms")) if type == "terms" else None,
    )
    forecast = _Forecast(
        model.without_rows(), interval, critical, se_fit, link, covariance.root() if covariance else None, terms
    )
    found = _predicted(model, forecast, newdata, weights, offset, unseen)
    if terms and isinstance(found, pd.DataFrame):
        found.attrs["constant"] = terms.constant
    return found


def _predicted(
    model: Model, forecast: _Forecast, newdata: Any, weights: RowOption, offset: RowOption, unseen: Unseen
) -> Any:
    if newdata is None:
        return _of_training_rows(model, forecast, as_option(weights), offset)
    new_weights = _inherited("weights", weights, model.weighting) if forecast.interval == "prediction" else None
    options = Options(new_weights, offset=_inherited("offset", offset, model.layout.offset))
    if not is_dask(newdata):
        return forecast.of_new(newdata, options, unseen)
    from ...modelframe.frame.partitions import Partitions

    variables = [*model.layout.inputs, *model.layout.expanded.offsets, *options.for_dask()]
    return Partitions.of(newdata, variables).map(lambda partition: forecast.of_new(partition, options, unseen))


def _inherited(name: str, given: RowOption, learned: Variable | bool) -> Variable | Any:
    if given is None and learned is True:
        raise ModelError(f"the fit was given {name} as an array, so predict needs {name}= for the new rows too")
    return as_option(given) if given is not None else learned or None


def _of_training_rows(model: Model, forecast: _Forecast, weights: Variable | Any, offset: RowOption) -> Any:
    if offset is not None:
        raise ModelError("the training rows have their own offset; pass offset= only with newdata")

    def work(fitted: Fitted) -> Floats:
        return forecast.of(fitted, fitted.chunk.weights if weights is None else fitted.chunk.reweighted(weights))

    return model.tabulate("predict without newdata", work, forecast.output, [weights] * isinstance(weights, Variable))


@dataclass(frozen=True, slots=True)
class _Forecast:
    model: Model
    interval: Interval
    critical: float
    se_fit: bool
    link: Link
    """What to undo."""
    root: Floats | None
    """Of the covariance, if it is not the classical one."""
    terms: TermEffects | None

    @property
    def output(self) -> Output:
        if self.terms:
            return Output(self.model.layout.labels)
        if not (self.interval or self.se_fit):
            return self.model.output
        return Output(("fit", *("lwr", "upr") * bool(self.interval), *("se.fit",) * bool(self.se_fit)))

    def of_new(self, newdata: Any, options: Options, unseen: Unseen) -> Any:
        model = replace(self.model, layout=self.model.layout.with_spare_level()) if unseen == "zero" else self.model
        with Crew():
            chunk = Chunk.of_new(model.layout, model.learned, newdata, options, unseen)
            return chunk.table(self.of(model.on(chunk), chunk.weights), self.output)

    def of(self, fitted: Fitted, weights: Floats | None) -> Floats:
        if self.terms:
            values, limits = self.terms.of_rows(fitted), fitted.limits()
            return values if limits is None else np.where(np.isnan(limits[:, None]), np.nan, values)
        with refusing_overflow():
            values = fitted.linear_predictors()
            if self.interval or self.se_fit:
                spreads = fitted.unit_errors(None if self.root is None else self.root / self.model.scale)
                values = self._with_errors(values[:, 0], spreads, weights)
        if (limits := fitted.limits()) is not None:
            values[limits != 0] = np.nan
            values[limits != 0, 0] = limits[limits != 0]
        return values if self.link is IDENTITY else self._as_means(values)

    def _as_means(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            means = self.link.inverse(values)
            if self.se_fit:
                means[:, -1] = values[:, -1] * abs(self.link.derivative(values[:, 0]))
            if self.interval:
                means[:, 1:3] = interval_of_means(self.link, *values.T[:3]).T
        return means

    def _with_errors(self, centres: Floats, spreads: Floats, weights: Floats | None) -> Floats:
        columns, scale = [centres], self.model.scale
        if self.interval:
            noise = 1 if weights is None else 1 / np.sqrt(weights)
            margins = self.critical * scale * (spreads if self.interval == "confidence" else _hypot(spreads, noise))
            columns += [centres - margins, centres + margins]
        return np.array([*columns, scale * spreads] if self.se_fit else columns).T


def _hypot(first: Floats, second: Floats | float) -> Floats:
    """NumPy's never overflows, but takes several times as long."""
    return np.hypot(first, second) if (first > 1e150).any() else np.sqrt(first * first + second * second)

"""predict: one row out for each row in, and NaN where the model has no answer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import Variable
from ...modelframe.data.tables import is_dask
from ...modelframe.frame.frame import new_sample
from ...modelframe.frame.options import RowOption, Selection, as_option
from ...modelframe.matrix.lengths import squared_lengths
from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats, Mask, refusing_overflow
from ...numerics.threads import Crew
from ..model import Estimate, Fit, require_fit, single
from ..rows import Layout, Part
from .distributions import t_critical

Interval: TypeAlias = Literal["confidence", "prediction", "none"] | None

_HUGE = 2.0**600


def predict(
    fit: Fit,
    newdata: Any = None,
    interval: Interval = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: RowOption = None,
    offset: RowOption = None,
) -> Any:
    """A Series on the index of `newdata`; with `interval` or `se_fit`, a DataFrame of fit, lwr, upr and se.fit.

    A row with a missing value, or one that the fit cannot estimate, is NaN. `offset` and `weights` (for a
    prediction interval) are needed only if `lm` was given them as arrays. Dask data give a lazy result.

    >>> fit = wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))
    >>> wk.predict(fit, {"age": [38, None], "sex": ["F", "M"]}, interval="prediction").round(1)
          fit     lwr     upr
    0  2820.7  2436.0  3205.4
    1     NaN     NaN     NaN
    """
    require_choice("interval", interval, (None, "none", "confidence", "prediction"))
    interval = None if interval == "none" else interval
    layout = require_fit(fit, "predict").response_layout
    if interval or se_fit:
        single(fit, "an interval or a standard error")
        layout = Layout(("fit", *("lwr", "upr") * bool(interval), *("se.fit",) * bool(se_fit)))
    if offset is not None and fit.blueprint.offset is False:
        raise ModelError("lm was given no offset=, so predict takes none; one in the formula is read from newdata")
    critical = t_critical(level, fit.df_residual) if interval else math.nan
    forecast = _Forecast(fit.estimate, interval, critical, se_fit)
    if newdata is None:
        return _of_training_rows(fit, forecast, layout, as_option(weights), offset)
    weights = _inherited("weights", weights, fit.weighting) if interval == "prediction" else None
    selection = Selection(
        weights, None, _inherited("offset", offset, fit.blueprint.offset), "omit", fit.blueprint.model.offsets
    )
    if is_dask(newdata):
        return _lazily(forecast, newdata, selection, layout)
    return forecast.of_new(newdata, selection, layout)


def _lazily(forecast: _Forecast, newdata: Any, selection: Selection, layout: Layout) -> Any:
    from ...modelframe.frame.partitions import Partitions

    variables = [*forecast.estimate.blueprint.predictors, *selection.offsets, *selection.expressions_only()]
    return Partitions.of(newdata, variables).map(lambda part: forecast.of_new(part, selection, layout))


def _inherited(name: str, given: RowOption, learned: Variable | bool) -> Variable | Any:
    if given is None and learned is True:
        raise ModelError(f"lm was given {name} as an array, so predict needs {name}= for the new rows too")
    return as_option(given) if given is not None else learned or None


def _of_training_rows(fit: Fit, forecast: _Forecast, layout: Layout, weights: Variable | Any, offset: RowOption) -> Any:
    if offset is not None:
        raise ModelError("the training rows have their own offset; pass offset= only with newdata")
    rows = fit.rows("predict without newdata")
    if isinstance(weights, Variable):
        rows = rows.also_reading([weights])
    return rows.tabulate(
        lambda part: forecast.of(part, part.weights if weights is None else part.reweighted(weights)), layout
    )


def _hypot(first: Floats, second: Floats | float) -> Floats:
    """NumPy's never overflows, but takes several times as long."""
    return np.hypot(first, second) if first.max(initial=0) > 1e150 else np.sqrt(first * first + second * second)


@dataclass(frozen=True, slots=True)
class _Forecast:
    estimate: Estimate
    interval: Interval
    critical: float
    se_fit: bool

    def of(self, part: Part, weights: Floats | None) -> Floats:
        values = self._values(part, weights)
        if (probe := self.estimate.solution.probe) is not None:
            with np.errstate(all="ignore"):
                values[self._inestimable(part, probe)] = np.nan
        return values

    def _values(self, part: Part, weights: Floats | None) -> Floats:
        with refusing_overflow():
            fitted = self.estimate.fitted(part)
        if not (self.interval or self.se_fit):
            return fitted
        sigma, spreads = self.estimate.solution.sigmas[0], self._unit_errors(part)
        columns = [fitted[:, 0]]
        with refusing_overflow():
            if self.interval:
                noise = 1 if weights is None else 1 / np.sqrt(weights)
                margins = self.critical * sigma * (spreads if self.interval == "confidence" else _hypot(spreads, noise))
                columns += [fitted[:, 0] - margins, fitted[:, 0] + margins]
            return np.array([*columns, sigma * spreads] if self.se_fit else columns).T

    def _unit_errors(self, part: Part) -> Floats:
        """Where a variance overflows, its root is found again in a smaller unit."""
        with np.errstate(all="ignore"):
            errors = np.sqrt(self.estimate.unit_variances(part))
        if len(large := np.flatnonzero(np.isinf(errors))):
            frame = replace(part.frame, size=len(large), kept=part.sample.positions[large])
            with refusing_overflow():
                scaled = squared_lengths(self.estimate.blueprint.plan, frame, self.estimate.solution.whitener / _HUGE)
                errors[large] = np.sqrt(scaled) * _HUGE
        return errors

    def of_new(self, newdata: Any, selection: Selection, layout: Layout) -> Any:
        blueprint = self.estimate.blueprint
        with Crew():
            sample = new_sample(blueprint.learned, newdata, blueprint.model.predictors, selection)
            part = Part(sample, blueprint.frame(sample, is_new=True), pads=True)
            return part.table(self.of(part, part.weights), layout)

    def _inestimable(self, part: Part, probe: Floats) -> Mask:
        solution, plan, frame = self.estimate.solution, self.estimate.blueprint.plan, part.frame
        drift = abs(map_product(plan, frame, probe[:, None])[:, 0])
        found = ~(drift <= solution.usual_drift)
        if len(doubtful := np.flatnonzero(found & (drift < 1e100))):
            frame = replace(frame, size=len(doubtful), kept=part.sample.positions[doubtful])
            found[doubtful] = ~solution.is_estimable(drift[doubtful], squared_lengths(plan, frame, solution.whitener))
        return found

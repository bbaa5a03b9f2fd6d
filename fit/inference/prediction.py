"""predict: one row out for each row in, and NaN where the model has no answer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import Variable
from ...modelframe.data.tables import is_dask
from ...modelframe.frame.frame import new_frame
from ...modelframe.frame.options import RowOption, Selection, as_option
from ...modelframe.matrix.lengths import squared_lengths
from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats, Mask, refusing_overflow
from ...numerics.threads import Crew
from ..model import Estimate, Fit, require_fit, single
from ..rows import Chunk, Output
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
    output = require_fit(fit, "predict").output
    if interval or se_fit:
        single(fit, "an interval or a standard error")
        output = Output(("fit", *("lwr", "upr") * bool(interval), *("se.fit",) * bool(se_fit)))
    if offset is not None and fit.layout.offset is False:
        raise ModelError("lm was given no offset=, so predict takes none; one in the formula is read from newdata")
    critical = t_critical(level, fit.df_residual) if interval else math.nan
    forecast = _Forecast(fit.estimate, interval, critical, se_fit)
    if newdata is None:
        return _of_training_rows(fit, forecast, output, as_option(weights), offset)
    weights = _inherited("weights", weights, fit.weighting) if interval == "prediction" else None
    selection = Selection(
        weights, None, _inherited("offset", offset, fit.layout.offset), "omit", fit.layout.expanded.offsets
    )
    if is_dask(newdata):
        return _lazily(forecast, newdata, selection, output)
    return forecast.of_new(newdata, selection, output)


def _lazily(forecast: _Forecast, newdata: Any, selection: Selection, output: Output) -> Any:
    from ...modelframe.frame.partitions import Partitions

    variables = [*forecast.estimate.layout.predictors, *selection.offsets, *selection.expressions_only()]
    return Partitions.of(newdata, variables).map(lambda chunk: forecast.of_new(chunk, selection, output))


def _inherited(name: str, given: RowOption, learned: Variable | bool) -> Variable | Any:
    if given is None and learned is True:
        raise ModelError(f"lm was given {name} as an array, so predict needs {name}= for the new rows too")
    return as_option(given) if given is not None else learned or None


def _of_training_rows(fit: Fit, forecast: _Forecast, output: Output, weights: Variable | Any, offset: RowOption) -> Any:
    if offset is not None:
        raise ModelError("the training rows have their own offset; pass offset= only with newdata")
    rows = fit.rows("predict without newdata")
    if isinstance(weights, Variable):
        rows = rows.also_reading([weights])
    return rows.tabulate(
        lambda chunk: forecast.of(chunk, chunk.weights if weights is None else chunk.reweighted(weights)), output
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

    def of(self, chunk: Chunk, weights: Floats | None) -> Floats:
        values = self._values(chunk, weights)
        if (probe := self.estimate.solution.probe) is not None:
            with np.errstate(all="ignore"):
                values[self._inestimable(chunk, probe)] = np.nan
        return values

    def _values(self, chunk: Chunk, weights: Floats | None) -> Floats:
        with refusing_overflow():
            fitted = self.estimate.fitted(chunk)
        if not (self.interval or self.se_fit):
            return fitted
        sigma, spreads = self.estimate.solution.sigmas[0], self._unit_errors(chunk)
        columns = [fitted[:, 0]]
        with refusing_overflow():
            if self.interval:
                noise = 1 if weights is None else 1 / np.sqrt(weights)
                margins = self.critical * sigma * (spreads if self.interval == "confidence" else _hypot(spreads, noise))
                columns += [fitted[:, 0] - margins, fitted[:, 0] + margins]
            return np.array([*columns, sigma * spreads] if self.se_fit else columns).T

    def _unit_errors(self, chunk: Chunk) -> Floats:
        """Where a variance overflows, its root is found again in a smaller unit."""
        with np.errstate(all="ignore"):
            errors = np.sqrt(self.estimate.unit_variances(chunk))
        if len(large := np.flatnonzero(np.isinf(errors))):
            arrays = replace(chunk.arrays, size=len(large), kept=chunk.frame.positions[large])
            with refusing_overflow():
                scaled = squared_lengths(self.estimate.layout.plan, arrays, self.estimate.solution.whitener / _HUGE)
                errors[large] = np.sqrt(scaled) * _HUGE
        return errors

    def of_new(self, newdata: Any, selection: Selection, output: Output) -> Any:
        layout = self.estimate.layout
        with Crew():
            frame = new_frame(layout.learned, newdata, layout.expanded.predictors, selection)
            chunk = Chunk(frame, layout.arrays(frame, is_new=True), pads=True)
            return chunk.table(self.of(chunk, chunk.weights), output)

    def _inestimable(self, chunk: Chunk, probe: Floats) -> Mask:
        solution, plan, arrays = self.estimate.solution, self.estimate.layout.plan, chunk.arrays
        drift = abs(map_product(plan, arrays, probe[:, None])[:, 0])
        found = ~(drift <= solution.usual_drift)
        if len(doubtful := np.flatnonzero(found & (drift < 1e100))):
            arrays = replace(arrays, size=len(doubtful), kept=chunk.frame.positions[doubtful])
            found[doubtful] = ~solution.is_estimable(drift[doubtful], squared_lengths(plan, arrays, solution.whitener))
        return found

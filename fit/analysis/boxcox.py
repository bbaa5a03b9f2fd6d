"""boxcox: the power of the response that best suits a linear model."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...errors import DataError, ModelError
from ...numerics.arrays import Floats
from ...numerics.threads import Crew, join_blocks
from ..fitted import Fitted
from ..inference.distributions import t_critical
from ..plots.canvas import BLUE, GUIDE, Canvas, GivenAxes, name_axes
from ..report.markup import Tabular
from ..report.page import Page
from ..report.table import Column, Kind, table_page
from ..result import Fit, single

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POWER = 20.0


@dataclass(frozen=True, eq=False, repr=False)
class BoxCox(Tabular):
    """What `boxcox` returns. A power of 0 stands for the log.

    >>> found = wk.boxcox(wk.lm("y ~ 1", {"y": [1, 2, 4, 8, 16]}))
    >>> abs(round(found.estimate, 4))
    0.0
    """

    estimate: float
    interval: tuple[float, float]
    """From the profile likelihood. An end that is not reached is infinite."""
    level: float
    log_lik: Callable[[float], float]
    """The profile at any power, up to a constant, as MASS gives it."""

    def to_pandas(self) -> pd.DataFrame:
        return pd.DataFrame([[self.estimate, *self.interval]], ["lambda"], ["estimate", "lower", "upper"])

    def _page(self) -> Page:
        columns = {str(name): Column.of(Kind.ESTIMATE, one) for name, one in self.to_pandas().items()}
        return [f"Box-Cox power, with its {100 * self.level:g}% interval", "", *table_page(["lambda"], columns, 3)]

    def plot(self, ax: GivenAxes = None) -> Figure:
        """The profile log-likelihood, with the interval."""
        lower, upper = np.clip(self.interval, self.estimate - 4, self.estimate + 4)
        powers = np.linspace(1.7 * lower - 0.7 * upper, 1.7 * upper - 0.7 * lower, 41)
        heights, floor = (
            list(map(self.log_lik, powers)),
            self.log_lik(self.estimate) - t_critical(self.level, math.inf) ** 2 / 2,
        )
        [axes] = (canvas := Canvas.of(ax, 1, (6, 3.6))).axes
        name_axes(axes, "", "Power (0 is the log)", "Profile log-likelihood")
        axes.plot(powers, heights, color=BLUE, linewidth=2, gid="fit")
        axes.axvspan(lower, upper, color=BLUE, alpha=0.12, linewidth=0, gid="confidence")
        axes.axhline(floor, **GUIDE)
        axes.axvline(self.estimate, **GUIDE)
        canvas.caption(
            "Box-Cox transformation", [f"Best power: {self.estimate:.3g}. Shaded: {100 * self.level:g}% interval."]
        )
        return canvas.figure


def boxcox(fit: Fit, level: float = 0.95) -> BoxCox:
    """The power of a positive response under which the errors are most nearly normal, with one variance.

    >>> lower, upper = wk.boxcox(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).interval
    >>> lower < 1 < upper
    True
    """
    from scipy.optimize import minimize_scalar

    model, drop = single(fit, "boxcox"), t_critical(level, math.inf) ** 2 / 2
    if model.layout.offset or model.layout.offsets or model.df_residual < 2 or model.is_exact:
        raise ModelError("boxcox needs a model without an offset, and with residuals")
    centre = model.reduce("boxcox", _sum_of_logs, np.add) / model.nobs

    @cache
    def log_lik(power: float) -> float:
        def transformed(fitted: Fitted) -> Floats:
            # Over its geometric mean, the response has no Jacobian.
            y = fitted.responses()

            def work(rows: slice) -> Floats:
                logs = np.log(y[rows]) - centre
                return np.asarray(np.expm1(power * logs) / power if power else logs)

            return join_blocks(work, y.shape, 8, 2**15)

        with np.errstate(all="ignore"):
            return -model.nobs * float(np.log(model.regress("boxcox", transformed)[1]))

    with Crew():
        best = float(minimize_scalar(lambda power: -log_lik(power), (0.0, 1.0), options={"xtol": 1e-4}).x)
        if not abs(best) < MOST_POWER:
            raise ModelError(
                f"the likelihood has no peak at a power within {MOST_POWER:g}; the response varies too little"
            )
        ends = [_end(lambda power: (log_lik(best) - log_lik(power)) / drop, best, side) for side in (-1, 1)]
    return BoxCox(best, (ends[0], ends[1]), level, log_lik)


def _end(fall: Callable[[float], float], best: float, side: int) -> float:
    """Where the fall is 1. Its root is nearly linear in the power, so secants find that in a few passes."""
    before, now, low = 0.0, 0.05 * side, 0.0
    while abs((high := math.sqrt(max(fall(best + now), 0))) - 1) > 1e-6:
        before, now, low = now, now + (1 - high) * (now - before) / (high - low or math.nan), high
        if not 0 < now * side < 2 * MOST_POWER:
            return side * math.inf
    return best + now


def _sum_of_logs(fitted: Fitted) -> float:
    y, weights = fitted.responses(), fitted.chunk.weights
    if not y.min(initial=1) > 0:
        row = fitted.chunk.frame.scope.pairing.row(int(fitted.chunk.frame.positions[y.argmin()]))
        raise DataError(f"boxcox needs a positive response, but it is {y.min():g} in {row}")
    return float(np.log(y if weights is None else y[weights > 0]).sum())

"""confint: Wald intervals, and those of the profile likelihood."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from ...errors import ModelError, did_you_mean, require_choice, warn
from ...numerics.arrays import Floats
from ..model import Model
from ..result import Fit, single
from .clusters import Cluster
from .covariance import Covariance, CovarianceSpec
from .distributions import t_critical

_MOST_DOUBLINGS = 40
_MOST_FAILURES = 2


def confint(
    fit: Fit,
    level: float | str | Sequence[str] = 0.95,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
    *,
    parm: str | Sequence[str] | None = None,
    method: Literal["profile", "wald"] | None = None,
    trace: bool = False,
) -> pd.DataFrame:
    """Confidence intervals for the coefficients, or for those named in `parm`.

    `vcov` is a type such as "HC3", or a matrix; `cluster` is as in `vcov`. For `glm`, the default method is
    "profile", which refits the model several times for each bound; `vcov` and `cluster` imply "wald".
    `trace` prints each coefficient as it is profiled.

    >>> wk.confint(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight"))).round(1)
                  2.5 %  97.5 %
    (Intercept) -3425.8  -120.9
    age            78.3   163.4
    sexM           11.6   314.5
    """
    model, is_robust = single(fit, "confint"), not (vcov is None and cluster is None)
    require_choice("method", method, (None, "profile", "wald"))
    if isinstance(level, str | Sequence):  # In R the names come second.
        return confint(fit, 0.95, vcov, cluster, parm=level, method=method, trace=trace)
    if is_robust and method == "profile":
        raise ModelError("a profile has no covariance to replace; with vcov= or cluster=, the method is 'wald'")
    columns, covariance = _columns(model, parm), Covariance.of(model, vcov, cluster)
    errors = model.with_aliased(covariance.standard_errors())
    if model.family and not is_robust and method != "wald":
        if not model.has_rows:
            raise ModelError("a profile needs the training rows, which JSON does not hold; use method='wald'")
        cutoff = t_critical(level, math.inf)
        bounds = np.array([_profiled(model, at, errors[at], cutoff, trace) for at in columns]).reshape(-1, 2)
    else:
        bounds = (model.coefficients + np.outer(t_critical(level, covariance.df) * errors, [-1, 1]))[columns]
    labels = [f"{100 * share:.10g} %" for share in ((1 - level) / 2, (1 + level) / 2)]
    names = model.layout.column_index()
    return pd.DataFrame(bounds, names if parm is None else names[columns], pd.Index(labels), copy=False)


def _columns(model: Model, parm: str | Sequence[str] | None) -> list[int]:
    names = model.layout.columns
    if parm is None:
        return list(range(len(names)))
    wanted = [parm] if isinstance(parm, str) else list(parm)
    if unknown := [str(name) for name in wanted if name not in names]:
        raise ModelError(f"the model has no coefficient {unknown[0]!r}{did_you_mean(unknown[0], names)}")
    return list(map(names.index, wanted))


def _profiled(model: Model, column: int, error: float, cutoff: float, trace: bool) -> Floats:
    """Where the root of the rise in scaled deviance reaches the cutoff. It is nearly linear in the coefficient."""
    from scipy.optimize import brentq

    if column not in model.identified or model.is_exact or not model.scale > 0:
        return np.full(2, np.nan)
    if math.isnan(estimate := model.estimates()[column, 0]):
        return np.array([-np.inf, np.inf])
    if trace:
        print(f"Profiling {model.layout.columns[column]}", flush=True)

    towards = math.copysign(1 / (math.hypot(*model.triangle[:, column]) or 1), estimate)

    failures: list[ModelError] = []

    @cache
    def excess(value: float) -> float:
        """A few values whose fits fail count as outside, since the bound may well lie nearer."""
        try:
            if math.isnan(rise := model.deviance_with(column, value) - model.deviance):
                raise ModelError("the family does not allow its means")
        except ModelError as failure:
            failures.append(failure)
            if len(failures) > _MOST_FAILURES:
                raise
            return cutoff
        return math.sqrt(max(rise, 0)) / model.scale - cutoff

    def crossing(inside: float, step: float | None) -> float:
        failures.clear()
        with suppress(ModelError):
            bound = searched(inside, step or (towards if excess(inside) > 0 else -towards))
            if math.isinf(bound) and math.isfinite(estimate):
                failures.append(ModelError("the deviance levels off below the cutoff"))
            elif not failures or math.isinf(bound) or abs(excess(bound)) < 1e-4:
                return bound
        name = model.layout.columns[column]
        warn(f"a bound for {name} is NaN, since the search along its profile failed: {failures[-1]}")
        return math.nan

    def searched(inside: float, step: float) -> float:
        for _ in range(_MOST_DOUBLINGS):
            if (excess(inside + step) > 0) != (excess(inside) > 0):
                return float(brentq(excess, inside, inside + step, xtol=1e-7 * abs(step), rtol=1e-15))
            inside, step = inside + step, 2 * step
        return math.copysign(math.inf, step)

    if math.isfinite(estimate):
        return np.array([crossing(estimate, side * 1.02 * cutoff * error) for side in (-1, 1)])
    bound = crossing(0.0, None)
    return np.array([bound, estimate] if estimate > 0 else [estimate, bound])

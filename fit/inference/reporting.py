"""Fits as tables for a paper: tidy and glance, with the columns of R's broom, and models side by side."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...errors import ModelError, listing
from ..report import numbers
from ..report.table import Column, Kind, Table
from ..result import Fit, single
from .clusters import Cluster
from .covariance import CovarianceSpec
from .intervals import confint
from .summary import Summary, summary


def tidy(
    fit: Fit,
    conf_int: bool = True,
    exponentiate: bool = False,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """A row for each coefficient. `exponentiate` changes the estimates and their intervals, as for odds ratios.

    >>> wk.tidy(wk.lm("weight ~ age", wk.datasets.load("birthweight"))).columns.tolist()
    ['term', 'estimate', 'std.error', 'statistic', 'p.value', 'conf.low', 'conf.high']
    """
    names = single(fit, "tidy").layout.column_index()
    table = summary(fit, vcov=vcov, cluster=cluster).coefficients.reindex(names)
    table = table.set_axis(["estimate", "std.error", "statistic", "p.value"], axis=1)
    if conf_int:
        table[["conf.low", "conf.high"]] = confint(fit, level, vcov, cluster).to_numpy()
    for name in table.columns.intersection(["estimate", "conf.low", "conf.high"]) if exponentiate else ():
        table[name] = np.exp(table[name])
    return table.rename_axis("term").reset_index()


def glance(fit: Fit) -> pd.DataFrame:
    """The fit's overall figures, in one row.

    >>> wk.glance(wk.lm("weight ~ age", wk.datasets.load("birthweight")))[["df", "df.residual", "nobs"]]
       df  df.residual  nobs
    0   1           22    24
    """
    model = single(fit, "glance")
    figures: dict[str, Any]
    if isinstance(found := summary(fit), Summary):
        f = found.fstatistic
        figures = {"r.squared": found.r_squared, "adj.r.squared": found.adj_r_squared, "sigma": found.sigma}
        figures |= zip(
            ("statistic", "p.value", "df"), (f.value, f.p_value, f.numdf) if f else [math.nan] * 3, strict=True
        )
    else:
        figures = {"null.deviance": model.null_deviance(), "df.null": model.nobs - model.layout.expanded.intercept}
    figures |= {"logLik": model.log_lik(), "AIC": model.aic(), "BIC": model.aic(math.log(model.nobs))}
    return pd.DataFrame([figures | {"deviance": model.deviance, "df.residual": model.df_residual, "nobs": model.nobs}])


def model_table(
    fits: Mapping[str, Fit] | Sequence[Fit],
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
    digits: int = 3,
    exponentiate: bool = False,
) -> Table:
    """Models side by side, with standard errors in parentheses. Its cells are text; `tidy` has the numbers.

    With `exponentiate` it shows ratios, such as odds ratios, with their 95% intervals from `confint`.

    >>> data = wk.datasets.load("birthweight")
    >>> table = wk.model_table({"Base": wk.lm("weight ~ age", data), "Full": wk.lm("weight ~ age + sex", data)})
    >>> table["Full"]["sexM"], table["Base"]["sexM"]
    ('163*', '')
    """
    named = (
        fits
        if isinstance(fits, Mapping)
        else {f"({at})": one for at, one in enumerate([fits] if isinstance(fits, Fit) else fits, 1)}
    )
    if not named:
        raise ModelError("model_table needs at least one model")
    if len({*map(str, named)}) < len(named):
        raise ModelError(f"the models' names {listing(list(named))} would not all print differently")
    found = [_cells(fit, vcov, cluster, digits, exponentiate) for fit in named.values()]
    rows = sorted(dict.fromkeys(row for cells, _ in found for row in cells), key=lambda row: row[0])
    columns = {
        str(name): Column.of(Kind.TEXT, [cells.get(row, "") for row in rows])
        for name, (cells, _) in zip(named, found, strict=True)
    }
    enclosed = "95% intervals" if exponentiate else "Standard errors"
    notes = [
        f"{enclosed} in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001",
        *dict.fromkeys(note for _, note in found if note),
    ]
    return Table([], ["" if is_error else label for _, label, is_error in rows], columns, notes)


def _cells(
    fit: Fit, vcov: CovarianceSpec, cluster: Cluster, digits: int, exponentiate: bool
) -> tuple[dict[tuple[int, str, bool], str], str | None]:
    """By section, label and whether it is a standard error; and a note on the covariance."""
    model, found, cells = single(fit, "model_table"), summary(fit, vcov=vcov, cluster=cluster), {}
    ends = np.exp(confint(fit, 0.95, vcov, cluster)) if exponentiate else None
    for name, (estimate, error, _, p) in zip(found.coefficients.index, found.coefficients.to_numpy(), strict=True):
        stars = "*" * int(sum(p < bound for bound in (0.05, 0.01, 0.001)))
        spread = [error] if ends is None else pd.DataFrame(ends).loc[name].tolist()
        cells[0, name, False] = _figure(np.exp(estimate) if exponentiate else estimate, digits) + stars
        cells[0, name, True] = (
            "" if np.isnan(spread).all() else f"({', '.join(_figure(one, digits) for one in spread)})"
        )
    cells |= {(1, f"Absorbed: {grouping.label}", False): "yes" for grouping in model.layout.absorbed}
    cells[2, "Response", False], cells[2, "Observations", False] = model.layout.response_names[0], f"{model.nobs:,}"
    if isinstance(found, Summary):
        cells[3, "R-squared", False], cells[3, "Adjusted R-squared", False] = (
            f"{found.r_squared:.3f}",
            f"{found.adj_r_squared:.3f}",
        )
    else:
        cells[3, "Deviance", False] = f"{model.deviance:.1f}"
    cells[4, "AIC", False] = f"{model.aic():.1f}" if model.has_likelihood else ""
    return cells, found._covariance.note


def _figure(value: float, digits: int) -> str:
    """To significant digits, so that a small coefficient is not shown as zero."""
    if not (value and 1e-4 <= abs(value) < 1e9):
        return numbers.plain(np.array([value]), digits)[0]
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"

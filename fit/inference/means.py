"""Estimated marginal means, and their pairwise differences."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...errors import ModelError, listing, require_choice
from ...formula.formula import Formula, terms_of
from ...grammar.tree import Call
from ...modelframe.data.values import Numeric, Value, as_strings, as_vector, picked
from ...modelframe.design.margins import made_unique
from ...numerics.arrays import Floats, Integers
from ..model import Model
from ..report.estimates import EstimateTable
from ..result import Fit, single
from ..rows import Chunk
from .clusters import Cluster
from .covariance import Covariance, CovarianceSpec
from .distributions import studentized_range_tail, t_critical, t_tails
from .grid import ReferenceGrid, find_nests
from .reference import predictor_names, reference_axes


def emmeans(
    fit: Fit,
    specs: str | Sequence[str],
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
) -> MarginalMeans:
    """The model's mean at each level of `specs`, within each of `by`, as in R's emmeans package.

    `specs` is a predictor, a list of them, or R's formula such as "~ a * b | c".
    Other factors are averaged over with equal weights. A number is held at its mean, or averaged over its
    values if it has just two; `at` gives other values or levels. What is not estimable is NaN.

    >>> wk.emmeans(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")), "sex")
     sex emmean   SE df lower.CL upper.CL
     F     2886 51.3 21     2779     2993
     M     3049 51.3 21     2942     3156
    <BLANKLINE>
    Confidence level used: 0.95
    """
    axes = reference_axes(model := single(fit, "emmeans"), {} if at is None else at)
    grid = ReferenceGrid(model, axes, find_nests(model, axes))
    specs, given = _read_specs(specs)
    groups = predictor_names(model, [*given, *([] if by is None else predictor_names(model, by))])
    shown = _shown(model, grid, specs, groups)
    targets = [*shown, *groups]
    _require_settable(model, [*targets, *predictor_names(model, list(at or ()))])

    codes, weights = grid.points(targets)
    rows, offsets = grid.averages(targets)
    exists = weights > 0
    labels = {name: _labels(picked(axes[name], at_level[exists])) for name, at_level in codes.items()}
    families = np.flatnonzero(exists) // math.prod(axes[name].shape[0] for name in shown)
    functions = _Functions(
        model, Covariance.of(model, vcov, cluster), rows[exists], offsets[exists] + _mean_offset(model)
    )

    estimates, errors = functions.evaluate()
    margins = t_critical(level, model.df_residual) * errors
    columns = {"emmean": estimates, "SE": errors, "df": functions.df(estimates)}
    columns |= {"lower.CL": estimates - margins, "upper.CL": estimates + margins}
    notes = [*_notes(model, axes, targets), f"Confidence level used: {level:g}"]
    return MarginalMeans(labels, groups, columns, notes, functions, families)


def _read_specs(specs: str | Sequence[str]) -> tuple[str | Sequence[str], Sequence[str]]:
    """R's "~ a * b | c" shows a and b, by c."""
    if not (isinstance(specs, str) and specs.startswith("~")):
        return specs, ()
    shown, _, by = specs.partition("|")
    return Formula(shown).variables, Formula(f"~ {by or 1}").variables


def _shown(model: Model, grid: ReferenceGrid, specs: str | Sequence[str], groups: Sequence[str]) -> list[str]:
    """The predictors that label the rows. A nested factor brings along those that it is nested in."""
    if not (asked := [name for name in predictor_names(model, specs) if name not in groups]):
        raise ModelError("emmeans needs a predictor to show, other than those in by=")
    return [name for name in grid.with_parents([*asked, *groups]) if name not in groups]


def _formula_columns(model: Model) -> tuple[str, ...]:
    return model.learned.required_columns([*model.layout.predictors, *model.layout.expanded.offsets])


def _require_settable(model: Model, names: Sequence[str]) -> None:
    read = _formula_columns(model)
    if unread := [name for name in names if name not in read]:
        raise ModelError(f"offset= is held at its mean; to set {listing(unread)}, write the offset in the formula")


def _notes(model: Model, axes: Mapping[str, Value], targets: Sequence[str]) -> Iterator[str]:
    if averaged := [name for name in _formula_columns(model) if name not in targets and axes[name].shape[0] > 1]:
        yield f"Results are averaged over the levels of: {', '.join(averaged)}"
    response = terms_of(model.written).response
    if response and isinstance(response.node, Call) and response.node.function != "cbind":
        yield f"Results are given on the {response.node.function} (not the response) scale."


def _mean_offset(model: Model) -> float:
    """Of the `offset=` option. One in the formula is evaluated on the grid instead."""

    def total(chunk: Chunk) -> Floats:
        return np.array([chunk.arrays.kept_rows(as_vector(chunk.frame.options["offset"])).sum(), chunk.arrays.size])

    return float(np.divide(*model.rows("the mean offset").reduce(total, operator.add))) if model.layout.offset else 0.0


def _labels(value: Value) -> list[str] | list[float]:
    if isinstance(value, Numeric) and value.unit is None and len(value.shape) == 1:
        numbers: list[float] = value.stored.tolist()
        return numbers
    return as_strings(value)


@dataclass(frozen=True, slots=True)
class _Functions:
    """Linear functions of the coefficients."""

    model: Model
    covariance: Covariance
    rows: Floats
    offsets: Floats

    def evaluate(self) -> tuple[Floats, Floats]:
        """Estimates and standard errors."""
        solution = self.model
        estimates = self.rows @ solution.coefficients[:, 0] + self.offsets
        estimates[~solution.can_estimate(self.rows)] = np.nan
        errors = self.covariance.of_combinations(np.nan_to_num(self.rows)).standard_errors()
        return estimates, np.where(np.isnan(estimates), np.nan, errors)

    def df(self, estimates: Floats) -> Floats:
        return np.where(np.isnan(estimates), np.nan, self.model.df_residual)


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(EstimateTable):
    """What `emmeans` returns: a table, and the way to compare its rows.

    >>> means = wk.emmeans(wk.lm("pulse ~ sex * time", wk.datasets.load("pulse")), "time", by="sex")
    >>> means.pairs().to_pandas().round(3)
             contrast sex  estimate     SE    df  t.ratio  p.value
    0  after - before   F     7.667  4.956  20.0    1.547    0.138
    1  after - before   M     7.000  4.956  20.0    1.412    0.173
    """

    _functions: _Functions
    _families: Integers

    def pairs(self, adjust: str = "tukey") -> EstimateTable:
        """Every difference within each `by` group; `adjust` is "tukey", "holm", "bonferroni" or "none"."""
        require_choice("adjust", adjust, _ADJUSTMENTS)
        means, model = self._functions, self._functions.model
        families = [np.flatnonzero(self._families == family) for family in np.unique(self._families)]
        counts = [math.comb(len(family), 2) for family in families]
        if not any(counts):
            raise ModelError("there is only one mean, so there is nothing to compare; give values with at=")
        model.layout.require_memory(4 * sum(counts) * model.layout.width, f"{sum(counts):,} pairs", "narrow at=")
        first, second = np.array([pair for family in families for pair in combinations(family, 2)]).T
        rows, offsets = means.rows[first] - means.rows[second], means.offsets[first] - means.offsets[second]
        differences = _Functions(model, means.covariance, rows, offsets)
        estimates, errors = differences.evaluate()
        with np.errstate(all="ignore"):
            t = estimates / errors
        by_family = np.split(t, np.cumsum(counts)[:-1])
        p = np.concatenate([_adjusted(part, adjust, model.df_residual) for part in by_family])
        names = self._row_names()
        heading = made_unique([*self.by, "contrast"])[-1]
        labels = {heading: [f"{names[one]} - {names[other]}" for one, other in zip(first, second, strict=True)]}
        columns = {"estimate": estimates, "SE": errors, "df": differences.df(estimates), "t.ratio": t, "p.value": p}
        notes = [*self.notes[:-1], *_adjustment_note(adjust, by_family)]
        return EstimateTable(
            labels | {name: [self.labels[name][at] for at in first] for name in self.by}, self.by, columns, notes
        )

    def _row_names(self) -> list[str]:
        """As in emmeans: a level that is a number follows its factor's name, and one with a sign is enclosed."""
        parts = [
            [name + text for text in texts] if pd.to_numeric(pd.Series(texts), errors="coerce").notna().all() else texts
            for name in self.labels
            if name not in self.by and (texts := self.spelled(name))
        ]
        names = [" ".join(row) for row in zip(*parts, strict=True)]
        return [f"({name})" if set(name) & set("-+*/") else name for name in names]


def _family_size(tests: int) -> float:
    """The number of means that have this many pairs."""
    return (1 + math.sqrt(1 + 8 * tests)) / 2


def _tukey(t: Floats, df: int) -> Floats:
    return studentized_range_tail(math.sqrt(2) * abs(t), _family_size(len(t)), df)


def _holm(t: Floats, df: int) -> Floats:
    p = t_tails(t, df)
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return p


_ADJUSTMENTS: dict[str, Callable[[Floats, int], Floats]] = {
    "tukey": _tukey,
    "holm": _holm,
    "bonferroni": lambda t, df: len(t) * t_tails(t, df),
    "none": t_tails,
}


def _adjusted(t: Floats, adjust: str, df: int) -> Floats:
    """Differences that are not estimable do not count towards the family."""
    p, counts = np.full(len(t), np.nan), ~np.isnan(t)
    p[counts] = np.minimum(_ADJUSTMENTS[adjust if counts.sum() > 1 else "none"](t[counts], df), 1)
    return p


def _adjustment_note(adjust: str, families: list[Floats]) -> list[str]:
    if adjust == "none" or all(len(t) < 2 for t in families):
        return []
    tests, *others = {int(np.count_nonzero(~np.isnan(t))) for t in families}
    if adjust == "tukey":
        family = "varying family sizes" if others else f"comparing a family of {_family_size(tests):.3g} estimates"
    else:
        family = "varying numbers of tests" if others else f"{tests} tests"
    return [f"P value adjustment: {adjust} method for {family}"]

"""emmeans and emtrends: the model's means and slopes, averaged over a reference grid."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast

import numpy as np

from ...errors import ModelError, listing, require_choice
from ...formula.formula import Formula
from ...modelframe.data.values import Numeric, Value, as_strings, picked
from ..inference.clusters import Cluster
from ..inference.covariance import Covariance, CovarianceSpec
from ..inference.means.axes import GridAxes
from ..inference.means.contrasts import METHODS, Method
from ..inference.means.functions import Functions, to_response, transformation_name
from ..inference.means.grid import ReferenceGrid
from ..inference.means.slopes import slopes
from ..inference.means.typical import chosen_values, discrete_columns, predictor_names
from ..inference.strata import StratifiedModel
from ..links import IDENTITY, Link
from ..model import Model
from ..result import Fit, single
from .estimates import Estimates, MarginalMeans

Specs: TypeAlias = str | Sequence[str]
"""A predictor, a list of them, or R's formula such as "~ a * b | c" or "pairwise ~ a"."""
Weighting: TypeAlias = Literal["equal", "proportional"]

_HEADINGS = {"binomial": "prob", "quasibinomial": "prob", "poisson": "rate", "quasipoisson": "rate"}
_INTERACTIONS = "NOTE: Results may be misleading due to involvement in interactions"


def emmeans(
    fit: Fit | StratifiedModel,
    specs: Specs,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
    *,
    type: Literal["link", "response"] = "link",
    weights: Weighting = "equal",
) -> MarginalMeans:
    """The model's mean at each level of `specs`, within each of `by`, as in R's emmeans package.

    Other factors are averaged over, with "equal" or "proportional" `weights`. A number is held at its mean, or
    averaged over its values if it has just two; `at` gives other values or levels. What is not estimable is NaN.
    `type="response"` undoes a link, or a log, square root or reciprocal of the response, after averaging.

    >>> wk.emmeans(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")), "sex")
     sex emmean   SE df lower.CL upper.CL
     F     2886 51.3 21     2779     2993
     M     3049 51.3 21     2942     3156
    <BLANKLINE>
    Confidence level used: 0.95
    """
    require_choice("type", type, ("link", "response"))
    model, covariance = _with_covariance(fit, "emmeans", vcov, cluster)
    request = _Request.of(GridAxes.of(model, given := chosen_values(model, at)), specs, by, weights, list(given))
    rows, offsets = request.grid.averages(request.targets)
    functions = Functions(model, covariance, rows, offsets + request.grid.axes.mean_offset())
    link = to_response(model) if type == "response" else IDENTITY
    heading = "emmean" if link is IDENTITY else _HEADINGS.get(model.family.name if model.family else "", "response")
    return request.table(functions, heading, transformation_name(model) if link is IDENTITY else link.name, link, level)


def emtrends(
    fit: Fit | StratifiedModel,
    specs: Specs,
    var: str,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
    *,
    weights: Weighting = "equal",
) -> MarginalMeans:
    """The slope of the linear predictor along the column `var`, where `emmeans` would give its value.

    >>> fit = wk.lm("weight ~ age * sex", wk.datasets.load("birthweight"))
    >>> wk.emtrends(fit, "sex", var="age")["age.trend"].round(1)
    0    130.4
    1    112.0
    Name: age.trend, dtype: float64
    """
    model, covariance = _with_covariance(fit, "emtrends", vcov, cluster)
    [name], axes = predictor_names(model, [var]), GridAxes.of(model, given := chosen_values(model, at))
    value = axes.values.get(name)
    if name != var or name in discrete_columns(model) or not (isinstance(value, Numeric) and len(value.shape) == 1):
        raise ModelError(f"var must be the name of a column that the model reads as a number, which {var} is not")
    request = _Request.of(axes, specs, by, weights, [*given, name])
    functions = Functions(model, covariance, *slopes(request.grid, request.targets, name))
    return request.table(functions, f"{name}.trend", None, IDENTITY, level)


def _with_covariance(
    fit: Fit | StratifiedModel, purpose: str, vcov: CovarianceSpec, cluster: Cluster
) -> tuple[Model, Covariance]:
    if not isinstance(fit, StratifiedModel):
        return (model := single(fit, purpose)), Covariance.of(model, vcov, cluster)
    if vcov is not None or cluster is not None:
        raise ModelError("the strata give the covariance, so there is no vcov= or cluster= to choose")
    return fit._pooled()


@dataclass(frozen=True, slots=True)
class _Request:
    grid: ReferenceGrid
    shown: Sequence[str]
    """The axes that label the rows. A nested factor brings along those that it is nested in."""
    by: Sequence[str]
    method: Method | None

    @classmethod
    def of(cls, axes: GridAxes, specs: Specs, by: Specs | None, weights: Weighting, varied: Sequence[str]) -> _Request:
        require_choice("weights", weights, ("equal", "proportional"))
        grid, (method, specs, given) = ReferenceGrid.of(axes, weights == "proportional"), _read_specs(specs, axes)
        groups = axes.named([*given, *([] if by is None else axes.named(by))])
        if not (asked := [name for name in axes.named(specs) if name not in groups]):
            raise ModelError("emmeans needs a predictor to show, other than those in by=")
        shown = [name for name in grid.with_parents([*asked, *groups]) if name not in groups]
        if unread := [name for name in (*shown, *groups, *varied) if name not in axes.in_formula]:
            raise ModelError(f"offset= is held at its mean; to set {listing(unread)}, write the offset in the formula")
        return cls(grid, shown, groups, method)

    @property
    def targets(self) -> list[str]:
        return [*self.shown, *self.by]

    def table(self, functions: Functions, heading: str, scale: str | None, link: Link, level: float) -> MarginalMeans:
        axes, (codes, weights) = self.grid.axes, self.grid.points(self.targets)
        exists = np.flatnonzero(weights)
        labels = {name: _labels(picked(axes.values[name], at[exists])) for name, at in codes.items()}
        functions = replace(functions, rows=functions.rows[exists], offsets=functions.offsets[exists])
        families, notes = exists // math.prod(map(axes.size, self.shown)), list(self._notes(functions.covariance))
        estimates = Estimates(functions, labels, self.by, families, heading, scale, link, notes, level)
        means = MarginalMeans._of(estimates, False, [_INTERACTIONS] * self._hides_interaction(heading))
        return replace(means, contrasts=means.contrast(self.method)) if self.method else means

    def _notes(self, covariance: Covariance) -> Iterator[str]:
        axes = self.grid.axes
        if averaged := [name for name in axes.in_formula if name not in self.targets and axes.size(name) > 1]:
            yield f"Results are averaged over the levels of: {', '.join(averaged)}"
        if covariance.note and covariance.df < axes.model.df_reference:
            yield covariance.note

    def _hides_interaction(self, heading: str) -> bool:
        """Whether the differences that are shown change with some other predictor."""
        axes, seen = self.grid.axes, {*self.targets, heading.removesuffix(".trend"), *self.grid.nests}
        terms = (set(axes.read_by(term)) for term in axes.model.layout.terms if len(term) > 1)
        return any(set(self.shown) <= term and not term <= seen for term in terms)


def _read_specs(specs: Specs, axes: GridAxes) -> tuple[Method | None, Specs, Sequence[str]]:
    """R's "pairwise ~ a * b | c" shows a and b, by c, and their pairs."""
    if not (isinstance(specs, str) and "~" in specs) or specs in axes.values:
        return None, specs, ()
    formula = Formula(specs)
    require_choice("the left side of specs", formula.response, (None, *METHODS))
    shown, *by = (part.right.variables for part in formula.parts)
    return cast("Method | None", formula.response), shown, [name for names in by for name in names]


def _labels(value: Value) -> list[str] | list[float]:
    if isinstance(value, Numeric) and value.unit is None and len(value.shape) == 1:
        numbers: list[float] = value.stored.tolist()
        return numbers
    return as_strings(value)

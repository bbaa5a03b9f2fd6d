"""The generalised linear model, as a Model."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from types import FrameType
from typing import Any, Self

import numpy as np

from ....errors import DataError, ModelError, WilkinsonError, listing, warn
from ....formula.formula import Formula
from ....formula.terms import Term
from ....modelframe.design.layout import Layout
from ....modelframe.expressions.learning import Learned
from ....modelframe.frame.options import remembered
from ....modelframe.matrix.plan import Plan, Strip
from ....numerics.arrays import Floats, Integers
from ....numerics.linalg import norms
from ....numerics.threads import Crew, serial_blas
from ...families import GAUSSIAN, NEGATIVE_BINOMIAL, Family, find_family, is_binomial, log_gamma, negative_binomial
from ...fitted import Fitted
from ...links import Link, find_link
from ...model import Gain, Model, Origin
from ...rows import Chunk, Rows, RowsInMemory
from ..calls import Call, require_feasible, require_in_range
from ..nesting import spans
from ..recoding import with_sum_contrasts
from .absorbing import AbsorbingRegression
from .fitted import GeneralizedFitted
from .limit import Limit
from .opening import Opening
from .regression import Cases, Regression
from .responses import as_glm_layout, counts_of, require_response
from .scoring import Scoring
from .theta import with_theta
from .working import Distribution

_DEVIANCE_ONLY = 1e-3  # A step of so many standard errors leaves the deviance right to 1e-9 or so.


@dataclass(frozen=True, slots=True)
class Choices:
    """The arguments that glm has beyond lm's."""

    family: str | Family | None
    link: str | Link | None = None
    theta: float | None = None
    trace: bool = False

    def distribution(self) -> Distribution:
        family = find_family(self.family)
        if self.theta is not None:
            if family.name != NEGATIVE_BINOMIAL:
                raise WilkinsonError(f"theta is for the {NEGATIVE_BINOMIAL} family, not the {family.name}")
            if not (isinstance(self.theta, numbers.Real) and 0 < float(self.theta) < math.inf):
                raise WilkinsonError(f"theta must be a positive number, or None to estimate it, not {self.theta!r:.40}")
            family = negative_binomial(float(self.theta))
        return Distribution(family, find_link(family.link if self.link is None else self.link))


@dataclass(frozen=True, eq=False, repr=False)
class Generalized(Model):
    choices: Choices
    distribution: Distribution
    _deviance: float
    iterations: int
    _identified: Integers
    limit: Limit | None
    theta: tuple[float, float] | None
    """If it was estimated: its value and its standard error."""
    mean: float
    known: dict[str, float] = field(default_factory=dict)
    """The null deviance and the log-likelihood, once they have been asked for. Each takes a pass."""

    @classmethod
    def of(cls, call: Call, choices: Choices) -> Self:
        family = choices.distribution().family
        with Crew():
            layout, learned, origin = call.compile("glm")
            if (own := as_glm_layout(layout, family)) is not layout:
                origin = replace(origin, rows=origin.rows.reading(own))
            return cls._estimated(call.formula, own, learned, origin, float(call.tol), choices)

    @classmethod
    def _estimated(
        cls, formula: Formula, layout: Layout, learned: Learned, origin: Origin, tol: float, choices: Choices
    ) -> Self:
        require_feasible("glm", layout, origin.rows)
        distribution, cases_of, theta = choices.distribution(), _cases_of(layout, origin.rows), None

        def opened(chunk: Chunk) -> Opening:
            require_response(layout, distribution.family, chunk, (cases := cases_of(chunk)).y)
            return Opening.of(chunk, cases)

        opening = origin.rows.reduce(opened, Opening.merge)
        opening.survey.require_rows()
        if not opening.sums[0]:
            raise DataError("no rows are left: every weight is zero")
        regression = _regression(layout.plan, layout.absorbed_counts, origin, cases_of, tol)
        scoring = Scoring(regression, distribution, opening.mean(distribution.family))
        with serial_blas(layout.width, origin.rows.most_rows), np.errstate(all="ignore"):  # An overflow is a bad step.
            start, scoring = _start(scoring, layout, opening), replace(scoring, trace=_show if choices.trace else None)
            if distribution.family.name == NEGATIVE_BINOMIAL and choices.theta is None:
                maximum, *theta = with_theta(scoring, start)
                distribution = Distribution(negative_binomial(theta[0]), distribution.link)
            else:
                maximum = scoring.maximum(start)
            require_in_range(norms(maximum.solution.upper), layout)
            solution = replace(maximum.solution, absorbed=maximum.absorbed())
            limit = Limit.of(regression, solution, maximum.directions) if maximum.directions else None
        omitted, weighting = opening.survey.chosen - opening.survey.kept, remembered(origin.options.weights)
        shared = formula, layout, learned, solution, omitted, weighting, origin
        found = maximum.deviance, maximum.iterations, maximum.identified, limit
        return cls(*shared, choices, distribution, *found, (theta[0], theta[1]) if theta else None, scoring.mean)

    def call(self) -> str:
        link = "" if self.choices.link is None else f'(link = "{self.link.name}")'
        theta = "" if self.choices.theta is None else f", theta = {self.choices.theta:g}"
        return f"glm(formula = {self.written}, family = {self.family.name}{link}{theta}{self._arguments()})"

    @property
    def family(self) -> Family:
        return self.distribution.family

    @property
    def link(self) -> Link:
        return self.distribution.link

    @property
    def given_theta(self) -> float | None:
        return self.choices.theta

    def notes(self) -> list[str]:
        notes = [f"Number of Fisher Scoring iterations: {self.iterations}", *super().notes()]
        if self.theta:
            notes.append(f"Theta: {self.theta[0]:.4g}, with a standard error of {self.theta[1]:.3g}")
        if levels := self.layout.response_levels:
            notes.append(f"Success is {self.layout.response_names[0]} = {levels[1]}, and failure is {levels[0]}")
        if self.limit:
            names = [self.layout.columns[at] for at in self.identified if self._limits[at] != 0]
            count = self.limit.count
            notes.append(f"Separation: {count:,} of the rows are fitted exactly in the limit, which is what is shown")
            notes += [f"No finite estimate, and so no Wald test, for {listing(names)}; see drop1 and confint"] * bool(
                names
            )
        return notes

    # The coefficients.

    @property
    def identified(self) -> Integers:
        return self._identified

    @cached_property
    def _limits(self) -> Floats:
        """For each coefficient, 0 if it is finite."""
        limits = np.full(self.layout.width, np.nan)
        limits[self.identified] = self.limit.of_coefficients(self.identified)[self.identified] if self.limit else 0
        return limits

    def with_aliased(self, values: Floats) -> Floats:
        return np.where(self._limits == 0, values.T, np.nan).T

    def estimates(self) -> Floats:
        return self.coefficients + self._limits[:, None]

    def with_aliased_at_zero(self) -> Self:
        """For predicting as the model without those columns would."""
        limit = self.limit and self.limit.among(self.identified)
        solution = replace(self._solution, null_vector=limit.share_of(self._solution) if limit else None)
        return replace(self, limit=limit, _solution=solution)

    @property
    def scale(self) -> float:
        known = self.family.dispersion
        return math.sqrt(known) if known else float(self.residual_norms[0]) / (math.sqrt(self.df_residual) or math.nan)

    @property
    def df_reference(self) -> float:
        return math.inf if self.family.dispersion else self.df_residual

    @property
    def is_exact(self) -> bool:
        return not self.family.dispersion and self._solution.is_exact

    # The likelihood.

    @property
    def deviance(self) -> float:
        return self._deviance

    def null_deviance(self) -> float:
        if "null" not in self.known:
            layout = self.layout
            constant = Plan((Strip(range(1)),), 1, layout.plan.level_counts).of_columns([0] * layout.expanded.intercept)
            scoring = self._scoring(constant, absorbs=False)
            if constant.width and (layout.offsets or layout.offset or self.limit):
                self.known["null"] = _null_deviance(scoring)
            else:
                self.known["null"] = scoring.deviance_at(self.link.link(np.full(constant.width, self.mean)))
        return self.known["null"]

    def log_lik(self) -> float:
        if self.family.log_density is None:
            return math.nan
        if "log_lik" not in self.known:
            # As in R, an unknown dispersion is the mean deviance; the gaussian's weights are precisions, not counts.
            total = self.nobs if self.family is GAUSSIAN else self.rows("log_lik").reduce(_total_weight, np.add)
            work = partial(_log_lik, self.layout, self.family, self.family.dispersion or self.deviance / total)
            self.known["log_lik"] = float(self.reduce("log_lik", work, np.add))
        return self.known["log_lik"]

    @property
    def parameters(self) -> int:
        return self.rank + self.absorbed_rank + (self.theta is not None or self.family.dispersion is None)

    def criterion(self, deviances: Floats) -> Floats:
        with np.errstate(all="ignore"):
            change = (
                self.nobs * np.log(deviances / self.deviance)
                if self.family is GAUSSIAN
                else (deviances - self.deviance) / self.scale**2
            )
        return np.asarray(change - 2 * self.log_lik() + 2 * (self.family.dispersion is None))

    # Smaller models. A negative binomial keeps its theta in them.

    def _scoring(self, plan: Plan, fixed: Floats | None = None, absorbs: bool = True) -> Scoring:
        origin, counts = self.origin("fitting a smaller model"), self.layout.absorbed_counts * absorbs
        cases_of = _cases_of(
            self.layout, origin.rows, lambda cases: replace(cases.on_columns(plan, fixed), absorbed=counts)
        )
        return Scoring(_regression(plan, counts, origin, cases_of, self._solution.tol), self.distribution, self.mean)

    def _within(self, columns: Sequence[int], fixed: Floats | None = None) -> tuple[int, float]:
        """The rank and the deviance. It starts from the maximum of the quadratic approximation, if that lies near."""
        scoring, upper = self._scoring(self.layout.plan.of_columns(columns), fixed), self.triangle[:, columns]
        if not (columns or self.layout.absorbed):
            return 0, scoring.deviance_at(np.zeros(0))
        start, guesses = None, []
        if not (self.limit or self.layout.absorbed):
            wanted = self.effects[:, 0] if fixed is None else self.effects[:, 0] - self.triangle @ fixed
            lengths, own = np.where(upper.any(axis=0), norms(upper), 1), self.coefficients[columns, 0]
            guess = np.linalg.lstsq(upper / lengths, wanted, rcond=1e-13)[0] / lengths
            is_near = np.linalg.norm(wanted - upper @ guess) ** 2 < self.deviance / 8
            start, guesses = guess if is_near else None, [guess, (guess + own) / 2, own, 0 * own]
        with serial_blas(self.layout.width, self.nobs), np.errstate(all="ignore"):
            is_profile = fixed is not None and not self.layout.absorbed
            if is_profile and (start is None or not scoring.deviance_at(start) < 2 * self.deviance):
                start = scoring.best_start(guesses)
            found = scoring.maximum(start, _DEVIANCE_ONLY)
        return len(found.identified), found.deviance

    def on_columns(self, columns: Sequence[int]) -> tuple[int, float]:
        if len(columns) == self.layout.width:
            return self.rank, 0.0
        rank, deviance = self._within(sorted(columns))
        return rank, max(deviance - self.deviance, 0.0)

    def deviance_with(self, column: int, value: float) -> float:
        others = [at for at in self.identified.tolist() if at != column]
        return self._within(others, np.where(np.arange(self.layout.width) == column, value, 0.0))[1]

    def sequential(self) -> list[Gain]:
        stops = [int(self.layout.intercept), *(span.stop for span in self.layout.spans)]
        fits = [self.on_columns(range(stop)) for stop in stops]
        return [Gain(two[0] - one[0], max(one[1] - two[1], 0.0) * (two[0] > one[0])) for one, two in pairwise(fits)]

    def under_sum_to_zero(self, keeps_rows: bool = False) -> Model:
        choices = replace(self.choices, theta=self.theta[0]) if self.theta else self.choices
        return self._on_layout(with_sum_contrasts(self.layout), choices)

    def refit(self, terms: Iterable[Term]) -> Self:
        return self._on_layout(self.layout.with_terms(terms), self.choices)

    def _on_layout(self, layout: Layout, choices: Choices) -> Self:
        origin, formula = self.origin("refitting"), self.formula_of(layout.expanded)
        origin, choices = replace(origin, rows=origin.rows.reading(layout)), replace(choices, trace=False)
        return self._estimated(formula, layout, self.learned, origin, self._solution.tol, choices)

    def update(self, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> Self:
        own = {name: value for name, value in changes.items() if name in ("family", "link", "theta", "trace")}
        # Another family brings its own link.
        choices = Choices(**own) if "family" in own else replace(self.choices, **{"trace": False, **own})
        others = {name: value for name, value in changes.items() if name not in own}
        return self.of(Call.changed(self, self._solution.tol, formula, caller, others), choices)

    def spans(self, smaller: Model) -> bool:
        return spans(self, smaller, self._solution.tol)

    def on(self, chunk: Chunk) -> Fitted:
        return GeneralizedFitted(self.layout.plan, self._solution, chunk, self.distribution, self.limit)


def _cases_of(
    layout: Layout, rows: Rows, change: Callable[[Cases], Cases] = lambda cases: cases
) -> Callable[[Chunk], Cases]:
    """Rows in memory are prepared once."""
    plan, has_intercept, counts = layout.plan, layout.intercept, layout.absorbed_counts

    def prepare(chunk: Chunk) -> Cases:
        return change(Cases.of(plan, has_intercept, chunk.arrays, counts))

    if not isinstance(rows, RowsInMemory):
        return prepare
    cases = prepare(rows.chunk)
    return lambda _: cases


def _regression(
    plan: Plan, absorbed: tuple[int, ...], origin: Origin, cases_of: Callable[[Chunk], Cases], tol: float
) -> Regression:
    rows = origin.rows

    def passes(work: Callable[[Cases], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return rows.reduce(lambda chunk: work(cases_of(chunk)), merge)

    kind = AbsorbingRegression if absorbed else Regression
    return kind(plan, passes, origin.backend, tol, not rows.is_partitioned)


def _start(scoring: Scoring, layout: Layout, opening: Opening) -> Floats | None:
    if (
        layout.absorbed
        or opening.sample is None
        or opening.sample.size < min(50 * layout.width, opening.survey.kept / 2)
    ):
        return None
    cases = Cases.of(layout.plan, layout.intercept, opening.sample)
    try:
        return replace(scoring, regression=replace(scoring.regression, passes=lambda work, _: work(cases))).rough()
    except ModelError:  # All the rows may do better.
        return None


def _null_deviance(scoring: Scoring) -> float:
    """Under a wild offset a constant alone may find no maximum, which takes nothing from the model itself."""
    try:
        with np.errstate(all="ignore"):
            return scoring.maximum(None, _DEVIANCE_ONLY).deviance
    except ModelError as failure:
        warn(f"the null deviance is NaN, since for the model without terms {failure}")
        return math.nan


def _show(iteration: int, deviance: float) -> None:
    print(f"Iteration {iteration}: deviance {deviance:.10g}", flush=True)


def _total_weight(chunk: Chunk) -> float:
    return chunk.arrays.size if chunk.weights is None else float(chunk.weights.sum())


def _log_lik(layout: Layout, family: Family, dispersion: float, fitted: Fitted) -> float:
    assert family.log_density
    y, weights = fitted.responses(), fitted.chunk.weights
    with np.errstate(all="ignore"):
        if family is GAUSSIAN and weights is not None:
            roots = np.sqrt(weights)
            terms = family.log_density(roots * y, roots * fitted.means()[:, 0], dispersion) + np.log(roots)
        elif is_binomial(family):
            terms = (
                _binomial_saturated(y, weights, counts_of(layout, fitted.chunk)) - fitted.deviance_residuals() ** 2 / 2
            )
        else:
            terms = family.log_density(y, fitted.means()[:, 0], dispersion) * (1 if weights is None else weights)
    return float(terms.sum() if weights is None else terms[weights > 0].sum())


def _binomial_saturated(y: Floats, weights: Floats | None, counts: Floats | None) -> Floats | float:
    """The log-likelihood of each row at its own proportion. Weights count trials, or else repeat the row's counts."""
    if weights is None:
        return 0.0
    from scipy.special import entr

    trials = weights if counts is None else counts.sum(axis=1)
    ways = log_gamma(trials + 1) - log_gamma(trials * y + 1) - log_gamma(trials * (1 - y) + 1)
    return np.asarray(weights * (ways / trials - entr(y) - entr(1 - y)))

"""Model: all that inference, selection and plots may know of a fit.

At its estimate every model is a weighted least-squares problem, W^1/2 X = QR, and this class offers what follows from
that. What else a kind of model must say is abstract. Whatever needs the rows is written for one `Fitted` chunk.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from types import FrameType
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from ..errors import ModelError
from ..formula.formula import Formula, has_dot, terms_of
from ..formula.terms import Term, Terms, Variable
from ..modelframe.design.layout import Layout
from ..modelframe.expressions.learning import Learned
from ..modelframe.frame.options import Options, remembered
from ..numerics.arrays import Floats, Integers, Mask
from .families import Family
from .fitted import ByRows, Fitted, needs_dummies
from .leastsquares.backends.cross_products import auto
from .leastsquares.problem import Solver
from .leastsquares.reduction import Reduction
from .leastsquares.solution import Solution
from .leastsquares.source import Rescaled, Source
from .links import IDENTITY, Link
from .rows import Chunk, Output, Rows, RowsInMemory

Result = TypeVar("Result")
Merge = Callable[[Result, Result], Result]


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """The call's options and its rows, for whatever must go back to them."""

    options: Options
    backend: Solver
    rows: Rows


class Gain(NamedTuple):
    """What some columns add to a model."""

    df: int
    deviance: float


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    written: Formula
    layout: Layout
    learned: Learned
    _solution: Solution
    omitted: int
    """How many rows were lost to missing values."""
    weighting: Variable | bool
    """The `weights=` option: its expression, or whether there was an array."""
    _origin: Origin | None
    """None for a model that was loaded from JSON."""

    # The call.

    @property
    def formula(self) -> Formula:
        """As in R, with the columns that `.` stood for in its place."""
        return self.formula_of(self.layout.expanded) if has_dot(self.written) else self.written

    def formula_of(self, terms: Terms) -> Formula:
        """These terms with this model's response, which may be one among several that the design has."""
        return Formula(str(replace(terms, response=terms_of(self.written).response)))

    @abstractmethod
    def call(self) -> str:
        """The call as R would show it."""

    def _arguments(self) -> str:
        options = {"weights": self.weighting, "offset": self.layout.offset}
        if self._origin:
            options["subset"] = remembered(self._origin.options.subset)
        return "".join(f", {name} = {'<array>' if one is True else one.label}" for name, one in options.items() if one)

    @property
    def family(self) -> Family | None:
        """None for least squares, whose tables show sums of squares where the others' show deviances."""
        return None

    @property
    def link(self) -> Link:
        return IDENTITY

    @property
    def given_theta(self) -> float | None:
        """A negative binomial's, unless it was estimated."""
        return None

    def notes(self) -> list[str]:
        """What its summary must say beyond the figures."""
        if not (absorbed := self._solution.absorbed):
            return []
        counts = (f"{label} ({values.count():,})" for label, values in self.fixed_effects().items())
        bound = "The rank of the absorbed factors is an upper bound, so the degrees of freedom are conservative"
        return [f"Absorbed levels: {', '.join(counts)}", *[bound] * (not absorbed.is_rank_exact)]

    # The absorbed factors, if there are any.

    @property
    def absorbed_rank(self) -> int:
        return self._solution.absorbed.rank if self._solution.absorbed else 0

    @property
    def absorbed_norm(self) -> float:
        """Of what they explain of the response, about its mean."""
        return self._solution.absorbed.explained if self._solution.absorbed else 0.0

    def fixed_effects(self) -> dict[str, pd.Series[float]]:
        """In no order, and NaN at the levels without rows."""
        pairs = zip(
            self.layout.absorbed, self._solution.absorbed.shown() if self._solution.absorbed else (), strict=True
        )
        return {grouping.label: pd.Series(values, grouping.index, name=grouping.label) for grouping, values in pairs}

    def require_dummies(self, purpose: str) -> None:
        if self.layout.absorbed:
            raise needs_dummies(purpose)

    # The coefficients.

    @property
    def coefficients(self) -> Floats:
        """A column for each response. All are finite, and they give every estimable combination its value."""
        return self._solution.coefficients

    def estimates(self) -> Floats:
        """The coefficients as they are shown: NaN where aliased, and infinite where the data are separated."""
        return self.with_aliased(self.coefficients)

    @property
    def identified(self) -> Integers:
        """The columns that are not aliased."""
        return self.kept

    @property
    def kept(self) -> Integers:
        """The columns that have a row of R. Under separation they are fewer than those identified."""
        return self._solution.kept

    @property
    def rank(self) -> int:
        return len(self.identified)

    @property
    def total_weight(self) -> float:
        """The sum of W."""
        return self._solution.weight

    @property
    def nobs(self) -> int:
        return self._solution.count

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank - self.absorbed_rank

    def with_aliased(self, values: Floats) -> Floats:
        """One entry or row for each column, with NaN where it has no finite estimate."""
        shown = np.full(values.shape, np.nan)
        shown[self.kept] = values[self.kept]
        return shown

    def can_estimate(self, rows: Floats) -> Mask:
        """Whether each row's combination of the coefficients is the same whichever columns are aliased."""
        return self._solution.can_estimate(rows)

    # Their covariance, which is scale^2 whitener whitener'.

    @property
    def triangle(self) -> Floats:
        """R: a row for each kept column, and a column for each column of X."""
        return self._solution.upper

    @property
    def whitener(self) -> Floats:
        """The inverse of R, with rows of zeros for the aliased columns."""
        return self._solution.whitener

    @property
    def effects(self) -> Floats:
        """R times the coefficients, which is Q' times the weighted response."""
        return self._solution.effects

    @property
    def residual_norms(self) -> Floats:
        """Of the Pearson residuals of each response."""
        return self._solution.residual_norms

    @property
    def residual_triangle(self) -> Floats:
        """It has the inner products of the residuals of several responses."""
        if self._solution.residual_triangle is None:
            raise ModelError("this saved model does not hold the residuals' inner products; fit it again")
        return self._solution.residual_triangle

    @property
    def rounding(self) -> float:
        """The share of X @ whitener that may be rounding error."""
        return self._solution.rounding

    @property
    def full_leverage(self) -> float:
        """A leverage above this is 1 but for rounding."""
        return self._solution.full_leverage

    @property
    def scale(self) -> float:
        """The root of the dispersion."""
        return float(self._solution.sigmas[0])

    @property
    def df_reference(self) -> float:
        """Of the t and F distributions that tests refer to; infinite where the dispersion is known."""
        return self.df_residual

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding errors, and the dispersion with them."""
        return self._solution.is_exact

    # The likelihood, and that of smaller models.

    @property
    @abstractmethod
    def deviance(self) -> float: ...

    @abstractmethod
    def log_lik(self) -> float: ...

    def null_deviance(self) -> float:
        return self.deviance + self.on_columns([0] * self.layout.intercept)[1] + self.absorbed_norm**2

    def deviance_with(self, column: int, value: float) -> float:
        """If one coefficient is held at a value."""
        return (
            self.deviance + float((value - self.coefficients[column, 0]) / np.linalg.norm(self.whitener[column])) ** 2
        )

    @property
    def has_likelihood(self) -> bool:
        return self.family is None or self.family.log_density is not None

    def aic(self, k: float = 2) -> float:
        """NaN without a likelihood."""
        return k * self.parameters - 2 * self.log_lik()

    @property
    def parameters(self) -> int:
        """How many the likelihood was maximised over."""
        return self.rank + self.absorbed_rank + 1

    @abstractmethod
    def criterion(self, deviances: Floats) -> Floats:
        """Minus twice the log-likelihood of models on the same rows with these deviances, as in R's extractAIC."""

    @abstractmethod
    def on_columns(self, columns: Sequence[int]) -> tuple[int, float]:
        """The rank of some of the columns, and how much more deviance they leave than all do."""

    def added(self, first: Sequence[int], then: Sequence[int]) -> Gain:
        """What the columns `then` add to the columns `first`."""
        both, smaller = [*first, *then], self.on_columns(first)
        larger = (self.rank, 0.0) if len(both) == self.layout.width else self.on_columns(both)
        return Gain(larger[0] - smaller[0], max(smaller[1] - larger[1], 0.0) if larger[0] > smaller[0] else 0.0)

    def losses(self, groups: Sequence[Sequence[int]], wanted: Iterable[int]) -> list[Gain]:
        """What each of the `wanted` groups of columns adds to all the other groups."""
        return [self.added([*chain(*groups[:at], *groups[at + 1 :])], groups[at]) for at in wanted]

    @abstractmethod
    def sequential(self) -> list[Gain]:
        """What each term adds to those before it."""

    @abstractmethod
    def under_sum_to_zero(self, keeps_rows: bool = False) -> Model:
        """The same model under sum-to-zero contrasts. Least squares needs no refit unless it `keeps_rows`."""

    # Other models of the same data.

    @abstractmethod
    def refit(self, terms: Iterable[Term]) -> Self:
        """Some of the terms, on the same rows."""

    @abstractmethod
    def update(self, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> Self:
        """Any formula, with some arguments of the call changed. Rows with missing values are dropped anew."""

    def by_response(self) -> dict[str, Self]:
        return {self.layout.response_names[0]: self}

    @abstractmethod
    def spans(self, smaller: Model) -> bool:
        """Whether it can reproduce every linear predictor of a model on the same rows."""

    # The rows.

    def on(self, chunk: Chunk) -> Fitted:
        """For any rows, new ones too."""
        return Fitted(self.layout.plan, self._solution, chunk)

    @property
    def has_rows(self) -> bool:
        return self._origin is not None

    def origin(self, purpose: str) -> Origin:
        if self._origin is None:
            raise ModelError(f"{purpose} needs the training rows, which a model loaded from JSON does not have")
        return self._origin

    def rows(self, purpose: str) -> Rows:
        return self.origin(purpose).rows

    def without_rows(self) -> Self:
        """Small enough to be sent to a worker."""
        return replace(self, _origin=None)

    @cached_property
    def in_memory(self) -> Fitted | None:
        """All the training rows, if they are at hand. It keeps the residuals and leverages that are asked of it."""
        rows = self._origin and self._origin.rows
        return self.on(rows.chunk) if isinstance(rows, RowsInMemory) else None

    def require_in_memory(self, purpose: str, advice: str) -> Fitted:
        self.origin(purpose)
        if self.in_memory is None:
            raise ModelError(f"{purpose} needs all the rows, and those of Dask data may not fit in memory; {advice}")
        return self.in_memory

    def _on_training(self) -> Callable[[Chunk], Fitted]:
        if (fitted := self.in_memory) is None:
            return self.without_rows().on
        return lambda _: fitted

    def reduce(
        self, purpose: str, work: Callable[[Fitted], Result], merge: Merge[Result], also: Sequence[Variable] = ()
    ) -> Result:
        """One pass over the training rows. `also` are further variables that `work` reads from its chunk."""
        on = self._on_training()
        return self.rows(purpose).also_reading(also).reduce(lambda chunk: work(on(chunk)), merge)

    def tabulate(
        self, purpose: str, work: Callable[[Fitted], Floats], output: Output, also: Sequence[Variable] = ()
    ) -> Any:
        """Values for each training row: a pandas object, or a lazy Dask one."""
        on = self._on_training()
        return self.rows(purpose).also_reading(also).tabulate(lambda chunk: (one := on(chunk)).known(work(one)), output)

    @property
    def output(self) -> Output:
        """For a value of each response."""
        names = self.layout.response_names
        return Output(names if len(names) > 1 else None)

    def rescaled_products(self, purpose: str, scales: Callable[[Fitted], ByRows]) -> Floats:
        """The inner products of the columns of X @ whitener, with each row times its scale."""
        has_intercept = self.layout.intercept

        def reduce(fitted: Fitted) -> Reduction:
            return Reduction.of(Rescaled(*fitted.regressors, has_intercept, scales(fitted)), auto)

        reduction = self.reduce(purpose, reduce, Reduction.merge)
        root = reduction.uncentred(reduction.small)[:, : reduction.predictors] @ self.whitener
        return np.asarray(root.T @ root)

    def regress(self, purpose: str, response: Callable[[Fitted], Floats]) -> tuple[float, float]:
        """Another response on the same columns and weights: the norms of its fit about its mean, and of the rest."""
        self.require_dummies(purpose)
        if not (self.layout.intercept and self.family is None):
            raise ModelError(f"{purpose} needs a model from lm, with an intercept")

        def reduce(fitted: Fitted) -> Reduction:
            arrays = replace(fitted.arrays, responses=[fitted.arrays.all_rows(response(fitted))], offset=None)
            return Reduction.of(Source(fitted.plan, arrays, True), auto)

        solution = Solution.of(self.reduce(purpose, reduce, Reduction.merge), self._solution.tol, self.layout.plan)
        return float(np.linalg.norm(solution.effects[1:])), float(solution.residual_norms[0])

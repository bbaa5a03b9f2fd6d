"""The linear model: reduce the rows, solve, and refine where digits were lost."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from types import FrameType
from typing import Any, Self

import numpy as np

from ...errors import DataError, ModelError
from ...formula.formula import Formula
from ...formula.terms import Term, Variable
from ...grammar import tree
from ...modelframe.design.layout import Layout
from ...modelframe.expressions.learning import Learned
from ...modelframe.frame.frame import Survey
from ...modelframe.frame.options import remembered
from ...numerics.arrays import Floats
from ...numerics.exact import Pair
from ...numerics.linalg import invert, triangle
from ...numerics.threads import Crew, serial_blas
from ..leastsquares.absorbed.absorption import Absorption
from ..leastsquares.absorbed.tables import Tables
from ..leastsquares.reduction import Reduction
from ..leastsquares.refinement import Misfit, loses_digits, measure_misfit, merge_misfits, refined
from ..leastsquares.solution import Solution, squares_along, sum_of_squares
from ..leastsquares.source import Source
from ..model import Gain, Model, Origin
from ..rows import Chunk
from .calls import Call, require_feasible, require_in_range
from .nesting import spans
from .recoding import under_sum_to_zero, with_sum_contrasts


@dataclass(frozen=True, eq=False, repr=False)
class Linear(Model):
    @classmethod
    def of(cls, call: Call) -> Self:
        with Crew():
            return cls.estimated(call.formula, *call.compile("lm"), float(call.tol))

    @classmethod
    def estimated(cls, formula: Formula, layout: Layout, learned: Learned, origin: Origin, tol: float) -> Self:
        if layout.response_levels is not None:
            name = layout.response_names[0]
            raise DataError(f"the response {name} is text or a factor, but lm needs numbers; see as.numeric()")
        require_feasible("lm", layout, origin.rows)
        solution, omitted = (_absorbing if layout.absorbed else _least_squares)(layout, origin, tol)
        return cls(formula, layout, learned, solution, omitted, remembered(origin.options.weights), origin)

    def call(self) -> str:
        return f"lm(formula = {self.written}{self._arguments()})"

    @property
    def deviance(self) -> float:
        return self._solution.rss

    def log_lik(self) -> float:
        count, length = self.nobs, float(self.residual_norms[0])
        log_weights = self.rows("a weighted likelihood").reduce(_log_weights, operator.add) if self.weighting else 0.0
        log_rss = 2 * math.log(length) if length else -math.inf
        return (log_weights - count * (math.log(2 * math.pi / count) + 1 + log_rss)) / 2

    def criterion(self, deviances: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(self.nobs * np.log(np.maximum(deviances, 0) / self.nobs))

    def on_columns(self, columns: Sequence[int]) -> tuple[int, float]:
        return self._solution.on_columns(columns)

    def losses(self, groups: Sequence[Sequence[int]], wanted: Iterable[int]) -> list[Gain]:
        """Where no column is aliased, one triangle and its inverse serve all the groups."""
        columns, ends = [*chain(*groups)], [0, *accumulate(map(len, groups))]
        if not (columns and np.isin(columns, self.kept).all()):
            return super().losses(groups, wanted)
        upper = triangle(np.column_stack([self.triangle[:, columns], self.effects[:, 0]]))[: len(columns)]
        directions, effects = invert(upper[:, :-1]).T, upper[:, -1]
        return [Gain(len(groups[at]), squares_along(directions[:, ends[at] : ends[at + 1]], effects)) for at in wanted]

    def sequential(self) -> list[Gain]:
        return gains_in_order(self.layout, self._solution)

    def under_sum_to_zero(self, keeps_rows: bool = False) -> Model:
        if keeps_rows or self.layout.absorbed:
            return self._on_layout(with_sum_contrasts(self.layout))
        return replace(self, _solution=under_sum_to_zero(self.layout, self._solution), _origin=None)

    def refit(self, terms: Iterable[Term]) -> Self:
        return self._on_layout(self.layout.with_terms(terms))

    def _on_layout(self, layout: Layout) -> Self:
        origin = self.origin("refitting")
        origin = replace(origin, rows=origin.rows.reading(layout))
        return self.estimated(self.formula_of(layout.expanded), layout, self.learned, origin, self._solution.tol)

    def update(self, formula: Formula, caller: FrameType, changes: Mapping[str, Any]) -> Self:
        return self.of(Call.changed(self, self._solution.tol, formula, caller, changes))

    def spans(self, smaller: Model) -> bool:
        return spans(self, smaller, self._solution.tol)

    def by_response(self) -> dict[str, Self]:
        names, terms, models = self.layout.response_names, self.layout.expanded, {}
        if len(names) == 1:
            return super().by_response()
        node = terms.response.node if terms.response else None
        own = node.arguments if isinstance(node, tree.Call) and node.function == "cbind" else ()
        for number, name in enumerate(names):
            layout = replace(self.layout, response_names=(name,), response_column=number)
            origin = self._origin and replace(self._origin, rows=self._origin.rows.reading(layout))
            response = Variable.of(own[number].value) if len(own) == len(names) else terms.response
            # A formula cannot say that a response is also a term, as cbind(x, y) ~ x can.
            formula = Formula(str(terms if response in terms.predictors else replace(terms, response=response)))
            solution = self._solution.of_response(number)
            models[name] = replace(self, written=formula, layout=layout, _solution=solution, _origin=origin)
        return models


def gains_in_order(layout: Layout, solution: Solution) -> list[Gain]:
    bounds = (np.searchsorted(solution.kept, [span.start, span.stop]).tolist() for span in layout.spans)
    return [Gain(last - first, sum_of_squares(solution.effects[first:last, 0])) for first, last in bounds]


def _least_squares(layout: Layout, origin: Origin, tol: float) -> tuple[Solution, int]:
    """The solution, and how many rows were lost to missing values."""
    plan, has_intercept, backend, rows = layout.plan, layout.intercept, origin.backend, origin.rows

    def reduce(chunk: Chunk) -> tuple[Reduction, Survey]:
        reduction = Reduction.of(Source(plan, chunk.arrays, has_intercept), backend)
        return reduction, Survey.of(chunk.frame)

    def misfit(coefficients: Pair) -> Misfit:
        return rows.reduce(lambda chunk: measure_misfit(plan, chunk.arrays, coefficients), merge_misfits)

    reduction, survey = rows.reduce(reduce, _merged)
    survey.require_rows()
    require_solvable(reduction, layout)
    solution = Solution.of(reduction, tol, plan)
    return refined(solution, misfit) if loses_digits(solution) else solution, survey.chosen - survey.kept


def _absorbing(layout: Layout, origin: Origin, tol: float) -> tuple[Solution, int]:
    if len(layout.response_names) > 1:
        raise ModelError("a model with absorbed factors has one response; fit each on its own")
    plan, counts, rows = layout.plan, layout.absorbed_counts, origin.rows

    def tabulate(chunk: Chunk) -> tuple[Tables, Survey]:
        return Tables.of(plan, chunk.arrays, counts), Survey.of(chunk.frame)

    with serial_blas(), np.errstate(all="ignore"):
        tables, survey = rows.reduce(tabulate, _merged)
        survey.require_rows()
        absorption = Absorption.of(tables)
        reduction = absorption.reduction(
            plan, lambda work, merge: rows.reduce(lambda chunk: work(chunk.arrays), merge), origin.backend
        )
        require_solvable(reduction, layout)
        solution = Solution.of(reduction, tol, plan)
        absorbed = absorption.kept(absorption.effects(solution.coefficients[:, 0]), absorption.rank)
    solution = replace(solution, absorbed=absorbed)
    solution = solution if solution.df_residual else replace(solution, residual_norms=np.zeros(1))
    return solution, survey.chosen - survey.kept


def _merged(first: tuple[Any, Survey], second: tuple[Any, Survey]) -> tuple[Any, Survey]:
    return first[0].merge(second[0]), first[1].merge(second[1])


def require_solvable(reduction: Reduction, layout: Layout) -> None:
    if not reduction.count:
        raise DataError("no rows are left: every weight is zero")
    require_in_range(reduction.sizes, layout)


def _log_weights(chunk: Chunk) -> float:
    weights = chunk.weights
    return 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())

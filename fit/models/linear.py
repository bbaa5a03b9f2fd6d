"""Rows -> solution: reduce, solve, and refine where digits were lost."""

from __future__ import annotations

from ...errors import DataError, LimitError
from ...modelframe.design.layout import Layout
from ...modelframe.frame.frame import Survey
from ...numerics.exact import Pair
from ..leastsquares.problem import Solver
from ..leastsquares.reduction import Reduction
from ..leastsquares.refinement import Misfit, loses_digits, measure_misfit, merge_misfits, refined
from ..leastsquares.solution import Solution
from ..rows import Chunk, Rows

MAX_RANK = 20_000
_WORKING_COPIES = 6  # Of the small matrix, at the worst moment.


def estimate(layout: Layout, rows: Rows, backend: Solver, tol: float) -> tuple[Solution, int]:
    """The solution, and how many rows were lost to missing values."""
    _require_feasible(layout, rows.most_rows)
    plan, has_intercept = layout.plan, layout.intercept

    def reduce(chunk: Chunk) -> tuple[Reduction, Survey]:
        return Reduction.of(plan, chunk.arrays, has_intercept, backend), Survey.of(chunk.frame, with_levels=False)

    def misfit(coefficients: Pair) -> Misfit:
        return rows.reduce(lambda chunk: measure_misfit(plan, chunk.arrays, coefficients), merge_misfits)

    reduction, survey = rows.reduce(
        reduce, lambda first, second: (first[0].merge(second[0]), first[1].merge(second[1]))
    )
    survey.require_rows()
    _require_solvable(reduction, layout)
    solution = Solution.of(reduction, plan, len(layout.response_names), has_intercept, tol)
    return refined(solution, misfit) if loses_digits(solution) else solution, survey.chosen - survey.kept


def _require_feasible(layout: Layout, most_rows: float) -> None:
    if layout.response_levels is not None:
        raise DataError(
            f"the response {layout.response_names[0]} is text or a factor, but lm needs numbers; see as.numeric()"
        )
    rank, advice = min(most_rows, layout.width), "model_matrix(sparse=True) can build the design for another solver"
    if rank > MAX_RANK:
        raise LimitError(f"lm estimates at most {MAX_RANK:,} coefficients, and {layout.widest_term()}; {advice}")
    layout.require_memory(_WORKING_COPIES * rank * layout.width, "the fit", advice)


def _require_solvable(reduction: Reduction, layout: Layout) -> None:
    if not reduction.count:
        raise DataError("no rows are left: every weight is zero")
    for column, size in enumerate(reduction.sizes.tolist()):
        if size and not 1e-290 < size < 1e290:
            name = (*layout.columns, *layout.response_names, "the weights")[column]
            raise DataError(f"{name} is too large or too small for float64, or the backend failed on it; rescale it")

"""F tests between models, once it is shown that they are nested and share their rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...errors import ModelError
from ...modelframe.matrix.product import map_product
from ...numerics.linalg import norms
from ..leastsquares.backends.cross_products import auto
from ..leastsquares.reduction import Reduction
from ..leastsquares.solution import Solution
from ..model import Fit
from ..report.table import Table
from ..rows import Chunk
from .distributions import f_test
from .same_rows import has_same_values, require_same_rows


def compare(fits: Sequence[Fit]) -> Table:
    largest = max(range(len(fits)), key=lambda at: fits[at].rank)
    pairs = set(pairwise(range(len(fits))))
    if (ranks := [fit.rank for fit in fits]) not in (sorted(ranks), sorted(ranks)[::-1]):
        pairs |= {(min(at, largest), max(at, largest)) for at in range(len(fits)) if at != largest}
    for first, second in sorted(pairs):
        try:
            small, large = sorted((fits[first], fits[second]), key=lambda fit: fit.rank)
            if not _is_plainly_nested(small, large):
                _require_nested(small, large)
        except ModelError as error:
            raise ModelError(f"models {first + 1} and {second + 1} cannot be compared: {error}") from None
    residual_df = np.array([fit.df_residual for fit in fits], dtype=np.float64)
    rss = np.array([fit.solution.rss for fit in fits])
    df, squares = (np.append(np.nan, column[:-1] - column[1:]) for column in (residual_df, rss))
    squares[df == 0] = 0  # Nested models of one rank are one model.
    f, p = f_test(squares, df, rss[largest], fits[largest].df_residual)
    models = [f"Model {number}: {fit.formula}" for number, fit in enumerate(fits, 1)]
    columns = {"Res.Df": residual_df, "RSS": rss, "Df": df, "Sum of Sq": squares, "F": f, "Pr(>F)": p}
    return Table(["Analysis of Variance Table", "", *models], range(1, len(fits) + 1), columns)


def _is_plainly_nested(small: Fit, large: Fit) -> bool:
    """Whether the smaller model is just some of the larger one's columns, which is usual, and quick to see."""
    variables = small.layout.expanded.predictors

    def alike(first: Chunk, second: Chunk) -> bool:
        require_same_rows(first, second)
        return has_same_values(first, second, variables)

    if not large.layout.has_columns_of(small.layout):
        return False
    return small.rows("a comparison").reduce_beside(large.rows("a comparison"), alike, lambda *both: all(both))


def _require_nested(small: Fit, large: Fit) -> None:
    """The larger model must fit, without residual, arbitrary mixes of the smaller one's columns."""
    small_plan, plan, has_intercept = small.layout.plan, large.layout.plan, large.layout.intercept
    mixes = small.solution.whitener @ np.random.default_rng(0).normal(size=(small.rank, 2))

    def reduce(first: Chunk, second: Chunk) -> Reduction:
        require_same_rows(first, second)
        # An offset is a term whose coefficient is fixed, so the difference of the two must be fitted too.
        ours, theirs = (
            np.zeros(arrays.size) if arrays.offset is None else arrays.kept_rows(arrays.offset)
            for arrays in (first.arrays, second.arrays)
        )
        targets = [*map_product(small_plan, first.arrays, mixes).T, ours - theirs]
        arrays = replace(second.arrays, responses=list(map(second.arrays.all_rows, targets)), offset=None)
        return Reduction.of(plan, arrays, has_intercept, auto)

    reduction = small.rows("a comparison").reduce_beside(large.rows("a comparison"), reduce, Reduction.merge)
    solution = Solution.of(reduction, plan, 3, has_intercept, large.solution.tol)
    # Measured against what varies: a target far from zero is mostly explained by the intercept alone.
    rounding = np.array([10 * small.solution.rounding] * 2 + [0]) + 1e-13
    allowed = 1e-5 * norms(solution.effects[has_intercept:]) + rounding * norms(solution.effects)
    if (solution.residual_norms > allowed).any():
        raise ModelError(f"they are not nested, since {large.formula} cannot reproduce {small.formula}; compare by aic")

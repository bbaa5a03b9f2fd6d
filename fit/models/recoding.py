"""The same model under sum-to-zero contrasts, as a change of basis that needs no data.

Any full set of contrasts whose columns add up to zero gives the same tests, so the model's own are just centred.
That adds to each term's columns only columns of its margins, which come earlier: R stays triangular, and Q'y as it is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...modelframe.data.contrasts import SUM
from ...modelframe.design.layout import Layout
from ...modelframe.design.predictors import CodedFactor, Predictor
from ...modelframe.matrix.arrays import Arrays, Block
from ...modelframe.matrix.plan import Strip, as_index
from ...numerics.arrays import Floats
from ..leastsquares.solution import Solution


def under_sum_to_zero(layout: Layout, solution: Solution) -> Solution:
    """Only its triangle and its effects are to be read."""
    from scipy.sparse import block_array, diags_array, eye_array
    from scipy.sparse.linalg import splu

    from ...modelframe.matrix.sparse import sparse_matrix

    anchors, upper = _anchors(layout), solution.upper.copy(order="F")
    if not (shifts := list(_shifts(layout, anchors.block(slice(None))))):
        return solution
    ours: Any = sparse_matrix(layout.plan, anchors)
    scales = abs(ours).max(axis=0).toarray().ravel()
    ours = ours @ diags_array(1 / scales)
    # Least squares in its augmented form, which is as sparse as the codings are.
    system = splu(block_array([[eye_array(anchors.size), ours], [ours.T, None]], format="csc"))
    for columns, cells, means in shifts:
        change = system.solve(np.pad(cells, [(0, layout.width), (0, 0)]))[anchors.size :]
        margins = np.flatnonzero(abs(change).max(axis=1) > 1e-11)
        change = change[margins] @ means
        # What rounding leaves in place of a zero would be magnified by columns of large numbers.
        change[abs(change) < 1e-11 * scales[as_index(columns)]] = 0
        rows = slice(margins.max(initial=0) + 1)
        upper[rows, as_index(columns)] -= solution.upper[rows, margins] / scales[margins] @ change
    return replace(solution, upper=upper)


def _shifts(layout: Layout, anchors: Block) -> Iterator[tuple[Sequence[int], Floats, Floats]]:
    """Centring a strip's columns over one factor takes their means from them, in each cell of the other factors.

    Yields the columns, those cells' dummies on the anchors, and the means.
    """
    for strip, axes in _contrasted(layout):
        assert strip.coding
        table = strip.coding.matrix.reshape(*(anchors.level_counts[at] for at in strip.factors), -1, order="F")
        product = anchors.product(strip)
        for axis in axes:
            means, others = table.mean(axis=axis, keepdims=True), strip.factors[:axis] + strip.factors[axis + 1 :]
            table = table - means if axis != axes[-1] else table
            means = means.reshape(-1, strip.coding.width, order="F")
            cells = anchors.cells(others) if others else np.zeros(anchors.size, np.intp)
            dummies = (cells[:, None] == np.arange(len(means))) * (1.0 if product is None else product[:, None])
            yield strip.columns, dummies, means


def _contrasted(layout: Layout) -> Iterator[tuple[Strip, list[int]]]:
    """Each strip, with its factors that have a full set of contrasts. Fewer are a smaller model, and stay so."""
    axes: dict[int, list[int]] = {}
    for term, ingredients, span in zip(layout.terms, layout.ingredients, layout.spans, strict=True):
        pairs = zip(map(layout.predictors.get, term), ingredients, strict=True)
        is_full = [
            len(ingredient.suffixes) == len(one.levels) - 1 for one, ingredient in pairs if isinstance(one, CodedFactor)
        ]
        axes |= dict.fromkeys(span, np.flatnonzero(is_full).tolist())
    return ((strip, own) for strip in layout.plan.strips if (own := axes.get(strip.columns[0])))


def _anchors(layout: Layout) -> Arrays:
    """Made-up rows that determine any function in the model: each strip's cells, with its numbers at 1.

    All other factors are at their first level, and all other numbers at 0.
    """
    plan = layout.plan
    sizes = [plan.cell_count(strip.factors) for strip in plan.strips]
    layout.require_memory(3 * sum(sizes) * plan.width, "a type 3 table", "use type=2")
    number_count = 1 + max((number for strip in plan.strips for number in strip.product), default=-1)
    numbers, codes = np.zeros((number_count, sum(sizes))), np.zeros((len(plan.level_counts), sum(sizes)), np.intp)
    for strip, size, stop in zip(plan.strips, sizes, np.cumsum(sizes), strict=True):
        numbers[list(strip.product), stop - size : stop] = 1
        shape = [plan.level_counts[factor] for factor in strip.factors]
        codes[list(strip.factors), stop - size : stop] = np.indices(shape).reshape(len(shape), size)
    return Arrays(sum(sizes), None, list(numbers), list(codes), plan.level_counts, [], None, None)


def with_sum_contrasts(layout: Layout) -> Layout:
    """For a model that must be refitted."""

    def summed(one: Predictor) -> Predictor:
        if isinstance(one, CodedFactor) and one.contrasts.width == len(one.levels) - 1:
            return CodedFactor(one.levels, SUM)
        return one

    return replace(layout, predictors={variable: summed(one) for variable, one in layout.predictors.items()})

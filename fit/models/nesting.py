"""Whether one model's columns span another's, however the two are written."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...modelframe.matrix.product import map_product
from ...numerics.linalg import norms
from ..leastsquares.backends.cross_products import auto
from ..leastsquares.reduction import Reduction
from ..leastsquares.solution import Solution
from ..leastsquares.source import Source
from ..model import Model
from ..rows import Chunk


def spans(large: Model, small: Model, tol: float) -> bool:
    """The larger model must fit, without residual, random mixes of the smaller one's columns."""
    small_plan, plan, has_intercept = small.layout.plan, large.layout.plan, large.layout.intercept
    mixes = small.whitener @ np.random.default_rng(0).normal(size=(small.whitener.shape[1], 2))

    def reduce(first: Chunk, second: Chunk) -> Reduction:
        # An offset is a term whose coefficient is fixed, so the difference of the two must be fitted too.
        ours, theirs = (
            np.zeros(arrays.size) if arrays.offset is None else arrays.kept_rows(arrays.offset)
            for arrays in (first.arrays, second.arrays)
        )
        targets = [*map_product(small_plan, first.arrays, mixes).T, ours - theirs]
        arrays = replace(second.arrays, responses=list(map(second.arrays.all_rows, targets)), offset=None)
        return Reduction.of(Source(plan, arrays, has_intercept), auto)

    reduction = small.rows("a comparison").reduce_beside(large.rows("a comparison"), reduce, Reduction.merge)
    solution = Solution.of(reduction, tol, plan)
    # Measured against what varies: a target far from zero is mostly explained by the intercept alone.
    rounding = np.array([10 * small.rounding] * 2 + [0]) + 1e-13
    allowed = 1e-5 * norms(solution.effects[has_intercept:]) + rounding * norms(solution.effects)
    return not (solution.residual_norms > allowed).any()

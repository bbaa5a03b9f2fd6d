"""Whether one model's columns span another's, however the two are written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ...modelframe.matrix.arrays import Arrays
from ...modelframe.matrix.product import map_product
from ...numerics.linalg import norms
from ..leastsquares.absorbed.absorption import absorb
from ..leastsquares.absorbed.tables import absorbed_codes
from ..leastsquares.absorbed.within import at_levels
from ..leastsquares.backends.cross_products import auto
from ..leastsquares.reduction import Reduction
from ..leastsquares.solution import Solution
from ..leastsquares.source import Source
from ..model import Model
from ..rows import Chunk


def spans(large: Model, small: Model, tol: float) -> bool:
    """The larger model must fit, without residual, random mixes of the smaller one's columns."""
    small_plan, plan, has_intercept = small.layout.plan, large.layout.plan, large.layout.intercept
    random, counts = np.random.default_rng(0), small.layout.absorbed_counts
    mixes = small.whitener @ random.normal(size=(small.whitener.shape[1], 2))
    levels = random.normal(size=(sum(counts), 2))

    def with_targets(first: Chunk, second: Chunk) -> Arrays:
        # An offset is a term whose coefficient is fixed, so the difference of the two must be fitted too.
        ours, theirs = (
            np.zeros(arrays.size) if arrays.offset is None else arrays.kept_rows(arrays.offset)
            for arrays in (first.arrays, second.arrays)
        )
        effects = [at_levels(levels, counts, absorbed_codes(first.arrays)).T] if counts else []
        targets = chain(map_product(small_plan, first.arrays, mixes).T, [ours - theirs], *effects)
        return replace(second.arrays, responses=list(map(second.arrays.all_rows, targets)), offset=None)

    def passes(work: Callable[[Arrays], Any], merge: Callable[[Any, Any], Any]) -> Any:
        rows = small.rows("a comparison"), large.rows("a comparison")
        return rows[0].reduce_beside(rows[1], lambda *chunks: work(with_targets(*chunks)), merge)

    if large.layout.absorbed:
        reduction = absorb(plan, large.layout.absorbed_counts, passes, auto)
    else:
        reduction = passes(lambda arrays: Reduction.of(Source(plan, arrays, has_intercept), auto), Reduction.merge)
    solution = Solution.of(reduction, tol, plan)
    # Measured against what varies: a target far from zero is mostly explained by the intercept alone.
    varying, whole = norms(solution.effects[has_intercept:]), norms(solution.effects)
    if reduction.removed:
        varying, whole = varying + reduction.removed.varying[plan.width :], reduction.sizes[plan.width :]
    rounding = np.where(np.arange(len(whole)) < 2, 10 * small.rounding, 0) + 1e-13
    return not (solution.residual_norms > 1e-5 * varying + rounding * whole).any()

"""The two passes of an absorbed fit, and the effects that it finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ....errors import DataError
from ....modelframe.matrix.arrays import Arrays
from ....modelframe.matrix.plan import Plan
from ....numerics.arrays import Floats, Mask
from ....numerics.linalg import norms
from ....numerics.threads import serial_blas
from ..problem import Solver
from ..reduction import Reduction, Removed
from ..source import Source
from .rank import Rank, rank_of
from .solver import NOISE, LevelSolver
from .system import System
from .tables import Tables, absorbed_codes
from .within import Projection, at_levels

ArrayPasses: TypeAlias = Callable[[Callable[[Arrays], Any], Callable[[Any, Any], Any]], Any]
"""Does some work on the arrays of each chunk, and merges the results."""


@dataclass(frozen=True, eq=False)
class Absorption:
    projection: Projection
    """Of [X y]."""
    removed: Removed
    solver: LevelSolver

    @classmethod
    def of(cls, tables: Tables) -> Absorption:
        system, counts = System(tables), tuple(map(len, tables.weights))
        if not all(np.isfinite(sums).all() for sums in tables.sums):
            raise DataError("a variable is too large for float64; rescale it")
        total = tables.weights[0].sum() or 1.0
        solver, means = LevelSolver(system), tables.sums[system.order[0]] * system.shares[:, None]
        sizes = np.maximum(tables.sizes, norms(means * np.sqrt(tables.weights[system.order[0]])[:, None]))
        sums = np.concatenate([means[:0], *(tables.sums[factor] for factor in system.spans)])
        others = solver.solve(sums - system.spread(means), sizes)
        effects = system.by_factor(means - system.means(others) if system.spans else means, others)
        # The squared norm of a projection is its inner product with what was projected.
        units, middles = np.where(sizes > 0, sizes, 1), tables.sums[0].sum(axis=0) / total
        squares = np.einsum("ij,ij->j", effects / units, np.concatenate(tables.sums) / units)
        varying = np.sqrt(np.maximum(squares - total * (middles / units) ** 2, 0)) * units
        removed = Removed(varying, abs(middles + tables.centres) * np.sqrt(total), NOISE * bool(system.spans))
        return cls(Projection(counts, effects, tables.centres), removed, solver)

    @cached_property
    def rank(self) -> Rank:
        return rank_of(self.solver)

    def reduction(self, plan: Plan, passes: ArrayPasses, backend: Solver) -> Reduction:
        projection = self.projection

        def reduce(arrays: Arrays) -> Reduction:
            return Reduction.of(Source(*projection.within(plan, arrays), has_intercept=True), backend)

        found: Reduction = passes(reduce, Reduction.merge)
        removed = self.removed
        if found.count < sum(projection.counts) + plan.width:
            removed = removed._replace(room=found.count - self.rank.value) if self.rank.is_exact else removed
        return replace(found, examples=np.empty(0), removed=removed)

    def effects(self, coefficients: Floats) -> Floats:
        """Those that go with these slopes."""
        return self.projection.of_combination(np.append(-coefficients, 1))

    def kept(self, values: Floats, rank: Rank, limits: Floats | None = None) -> Absorbed:
        """`rank` is that of all the rows, among which some may have lost their weight since."""
        projection = self.projection.of_columns(len(self.projection.centres) - 1)
        null_vector = (rank if limits is None else self.rank).null_vector
        return Absorbed(
            values, projection, null_vector, rank.value, rank.is_exact, float(self.removed.varying[-1]), limits
        )


def absorb(plan: Plan, counts: tuple[int, ...], passes: ArrayPasses, backend: Solver) -> Reduction:
    with serial_blas():
        absorption = Absorption.of(passes(lambda arrays: Tables.of(plan, arrays, counts), Tables.merge))
        return absorption.reduction(plan, passes, backend)


@dataclass(frozen=True, slots=True, eq=False)
class Absorbed:
    """What a fit keeps of its absorbed factors. Each array has an entry for each level of each."""

    values: Floats
    """All finite."""
    projection: Projection
    """Of X."""
    null_vector: Floats
    """NaN at the levels that have no finite effect."""
    rank: int
    is_rank_exact: bool
    explained: float
    """The norm of what they explain of the response, about its mean."""
    limits: Floats | None = None
    """Under separation: 0, or the infinite effect of a level whose rows all lie at one bound."""

    def of_rows(self, values: Floats, arrays: Arrays) -> Floats:
        """For each kept row."""
        return at_levels(values, self.projection.counts, absorbed_codes(arrays))

    def can_estimate(self, arrays: Arrays) -> Mask:
        """Whether the sum of each row's effects is determined, as it is not across connected groups."""
        return abs(self.of_rows(self.null_vector, arrays)) < 1e-6

    def shown(self) -> list[Floats]:
        """By factor; NaN at the levels without rows."""
        values = np.where(np.isnan(self.null_vector), np.nan, self.values)
        values = values if self.limits is None else np.where(self.limits == 0, values, self.limits)
        return np.split(values, np.cumsum(self.projection.counts[:-1], dtype=np.intp))

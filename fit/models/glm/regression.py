"""The linear half of a GLM: products with X, and weighted regressions on it, over all chunks and without X itself."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from ....modelframe.matrix.arrays import Arrays, Block
from ....modelframe.matrix.dense import dense_block
from ....modelframe.matrix.plan import Plan
from ....modelframe.matrix.product import multiplier
from ....numerics.arrays import Floats, Integers
from ....numerics.threads import join_blocks
from ...fitted import ByRows
from ...leastsquares.absorbed.absorption import Absorption
from ...leastsquares.absorbed.within import at_levels
from ...leastsquares.centring import Centring
from ...leastsquares.problem import Solver
from ...leastsquares.reduction import Reduction
from ...leastsquares.solution import Solution
from ...leastsquares.source import Source, with_responses
from .working import Distribution

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Cases:
    """The kept rows of one chunk."""

    plan: Plan
    has_intercept: bool
    arrays: Arrays
    """For X alone."""
    y: Floats
    weights: Floats | None
    offset: Floats | None
    absorbed: tuple[int, ...]
    """The levels of each absorbed factor. Their effects follow the slopes in every vector of coefficients."""

    @classmethod
    def of(cls, plan: Plan, has_intercept: bool, arrays: Arrays, absorbed: tuple[int, ...] = ()) -> Self:
        y = arrays.kept_rows(arrays.responses[0]).astype(np.float64, copy=False)
        weights, offset = (None if one is None else arrays.kept_rows(one) for one in (arrays.weights, arrays.offset))
        return cls(plan, has_intercept, replace(arrays, responses=[], offset=None), y, weights, offset, absorbed)

    @cached_property
    def centring(self) -> Centring:
        """Found once for all iterations. The working residuals need none."""
        found = Centring.of(Source(self.plan, self.arrays, has_intercept=True))
        whole = with_responses(found.plan, self.arrays, 1, ones=not self.has_intercept)
        centres, bases = np.zeros(whole.width), np.zeros(whole.width, np.intp)
        centres[: self.plan.width], bases[: self.plan.width] = found.centres, found.bases
        return replace(found, plan=whole, centres=centres, bases=bases)

    @cached_property
    def _moved(self) -> Plan:
        return Plan(self.centring.plan.strips[: len(self.plan.strips)], self.plan.width, self.plan.level_counts)

    def centred_matrix(self) -> Floats:
        return dense_block(self._moved, self.arrays.block(slice(None)))

    def shift(self, coefficients: Floats) -> Floats:
        """What the slopes gain when the columns are centred. It is the same whether or not they have gained it."""
        centres, bases, width = self.centring.centres, self.centring.bases, self.plan.width
        return np.asarray(np.bincount(bases[:width], centres[:width] * coefficients[:width], width), np.float64)

    def multiplier(self, coefficients: Floats) -> tuple[ByRows, int]:
        """A function from rows to X @ coefficients, and the rows that suit it.

        The columns are the centred ones, so that one far from zero leaves no rounding in the slopes.
        """
        moved = coefficients[: (width := self.plan.width)] + self.shift(coefficients)
        multiply, step = multiplier(self._moved, moved[:, None], self.arrays.size)

        def product(rows: slice | Integers) -> Floats:
            values = multiply(block := self.arrays.block(rows))[:, 0]
            return values + at_levels(coefficients[width:], self.absorbed, block.codes) if self.absorbed else values

        return product, step

    def product(self, coefficients: Floats) -> Floats:
        multiply, step = self.multiplier(coefficients)
        return join_blocks(multiply, self.y.shape, self.plan.width, step)

    def on_columns(self, plan: Plan, fixed: Floats | None) -> Cases:
        """For a plan of some of the columns. What the `fixed` coefficients of the others give joins the offset."""
        offset = self.offset
        if fixed is not None:
            fixed = np.append(fixed, np.zeros(sum(self.absorbed)))
            offset = self.product(fixed) if offset is None else self.product(fixed) + offset
        has_intercept = bool(plan.strips) and not (plan.strips[0].product or plan.strips[0].factors)
        return replace(self, plan=plan, has_intercept=has_intercept, offset=offset)


class Target(NamedTuple):
    """What to regress, for the rows of one chunk."""

    scales: Floats
    response: Floats
    tally: Floats
    """Sums that come back with the regression. If one is not finite, the regression is not made."""


@dataclass(frozen=True, eq=False)
class Scored(Source):
    target: Target
    is_step = True

    @property
    def responses(self) -> int:
        return 1

    def read(self, rows: slice | Integers) -> tuple[Block, Floats | None]:
        block = self.arrays.block(rows)
        block.numbers.append(self.target.response[rows])
        return block, self.target.scales[rows]

    def total_weight(self) -> float:
        return float(self.target.scales @ self.target.scales) or 1e-300


class Step(NamedTuple):
    solution: Solution
    coefficients: Floats
    size: float
    """The norm of the weighted fitted values."""
    absorption: Absorption | None = None


Passes = Callable[[Callable[[Cases], Any], Callable[[Any, Any], Any]], Any]
"""Does some work on each chunk, and merges the results."""


@dataclass(frozen=True, eq=False)
class Regression:
    plan: Plan
    passes: Passes
    backend: Solver
    tol: float
    is_in_memory: bool

    def directions(self, distribution: Distribution) -> tuple[Floats, ...]:
        """Those that are known to separate some rows before any iteration."""
        return ()

    def solve(self, target: Callable[[Cases], Target]) -> tuple[Step | None, Floats]:
        """The regression, if it could be made, and the tally."""
        reduction, tally = self.passes(partial(_reduced, target, self.backend), merge_tallied)
        if reduction is None or not np.isfinite(reduction.sizes).all():
            return None, tally
        solution = Solution.of(reduction, self.tol, self.plan)
        return Step(solution, solution.coefficients[:, 0], math.hypot(*solution.effects[:, 0].tolist())), tally


def _reduced(target: Callable[[Cases], Target], backend: Solver, cases: Cases) -> tuple[Reduction | None, Floats]:
    found = target(cases)
    if not np.isfinite(found.tally).all():
        return None, found.tally
    reduction = Reduction.of(Scored(cases.plan, cases.arrays, cases.has_intercept, found), backend, cases.centring)
    return reduction, found.tally


def merge_tallied(first: tuple[Any, Floats], second: tuple[Any, Floats]) -> tuple[Any, Floats]:
    return first[0] and second[0] and first[0].merge(second[0]), first[1] + second[1]

"""Solving the levels' system: by conjugate gradients while they are quick, and else by a sparse factorisation.

The two suit opposite graphs. Where levels are well mixed each iteration gains a digit, and a factor would fill in.
Where they form chains the iterations crawl, and the factor is a narrow band.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ....errors import ModelError
from ....numerics import routes
from ....numerics.arrays import Floats, Integers
from ....numerics.threads import map_threads
from .system import System, reciprocal

MAX_ITERATIONS = 20_000
NOISE = 1e-9
"""The share of a column's effects that may be the solver's error."""

_TOLERANCE = 1e-11
_ROUNDING = 1e-14
_RIDGE = 1e-11  # For dependencies among three factors or more, which no connected group shows.
_PATIENCE = 300
_MOST_OPERATIONS = 1e11
_MOST_ENTRIES = 5e7


@dataclass(slots=True, eq=False)
class _Attempt:
    """At one right side. Residuals are measured as sums of squares, each over its level's weight."""

    solution: Floats
    residual: Floats
    goal: float
    is_done: bool = False

    def judge(self, size: float, previous: float) -> bool:
        """Near the goal, a residual that no longer shrinks is rounding."""
        self.is_done = size <= self.goal or previous <= size <= self.goal * (NOISE / _TOLERANCE) ** 2
        return self.is_done


@dataclass(frozen=True, eq=False)
class LevelSolver:
    system: System

    def solve(self, sides: Floats, sizes: Floats) -> Floats:
        """A solution for each column. `sizes` are the norms of what was summed to give them."""
        if not sides.size:
            return np.zeros(sides.shape)
        units, attempts = np.where(sizes > 0, sizes, 1), []
        for side in (sides / units).T:
            goal = _TOLERANCE**2 * self._size(side := self.system.consistent(side)) + _ROUNDING**2
            attempts.append(_Attempt(np.zeros(len(side)), side, goal, self._size(side) <= goal))
        methods = self._methods()
        while left := [attempt for attempt in attempts if not attempt.is_done]:
            if (method := next(methods, None)) is None:
                raise ModelError(
                    f"the absorbed effects did not converge in {MAX_ITERATIONS:,} iterations, and their system is too "
                    "large to factorise: the factors are joined by very few rows; absorb fewer, or coarser, ones"
                )
            map_threads(method, left, 16 * (self._work[0] + len(sides)))
        return self.system.centred(np.array([attempt.solution for attempt in attempts]).T) * units

    def _methods(self) -> Iterator[Callable[[_Attempt], None]]:
        """Each is dearer to prepare than the last, and goes on from where that stopped."""
        system, (entries, operations) = self.system, self._work
        if len(system.weights) <= routes.FEW_LEVELS:
            yield partial(self._refine, self._factor)
        if "matrix" not in vars(system) and operations > 3 * entries:
            yield partial(self._descend, system.times, _PATIENCE, 1 / 4)
        if operations > max(50 * entries, _MOST_ENTRIES):
            yield partial(self._descend, system.times, MAX_ITERATIONS, math.inf)
            return
        times, widths = system.matrix.__matmul__, self._band[1]
        if widths @ widths > routes.CHEAP_FACTORIZATION * system.matrix.nnz:
            yield partial(self._descend, times, _PATIENCE, math.inf)
        if widths @ widths <= _MOST_OPERATIONS and widths.sum() <= _MOST_ENTRIES:
            yield partial(self._refine, self._factor)
        yield partial(self._descend, times, MAX_ITERATIONS, math.inf)

    @cached_property
    def _work(self) -> tuple[float, float]:
        return self.system.work

    @cached_property
    def _shares(self) -> Floats:
        return reciprocal(self.system.weights)

    def _size(self, residual: Floats) -> float:
        return float(residual @ (residual * self._shares))

    def _descend(self, times: Callable[[Floats], Floats], most: int, rate: float, attempt: _Attempt) -> None:
        """Conjugate gradients, which give up once an iteration leaves more than `rate` of the residual's size."""
        scales = self._shares
        if "matrix" in vars(self.system):  # Where few rows move, A's own diagonal is far below G's.
            scales = reciprocal(np.maximum(self.system.matrix.diagonal(), 1e-6 * self.system.weights))
        direction, energy, size = np.zeros(len(scales)), math.inf, self._size(attempt.residual)
        for iteration in range(most):
            energy, earlier = float(attempt.residual @ (step := attempt.residual * scales)), energy
            direction = step + energy / earlier * direction
            if not (curvature := float(direction @ (change := times(direction)))) > 0:
                attempt.judge(size, size)
                return
            attempt.solution += energy / curvature * direction
            attempt.residual = self.system.consistent(attempt.residual - energy / curvature * change)
            size, previous = self._size(attempt.residual), size
            if attempt.judge(size, previous) or (iteration > 1 and size > rate * previous):
                return

    def _refine(self, solve: Callable[[Floats], Floats], attempt: _Attempt) -> None:
        """Iterative refinement takes out what the ridge put in. Two rounds also mend what a residual hides."""
        size = math.inf
        for count in range(_PATIENCE):
            attempt.solution += (step := solve(attempt.residual))
            attempt.residual = self.system.consistent(attempt.residual - self.system.matrix @ step)
            size, previous = self._size(attempt.residual), size
            if count and (attempt.judge(size, previous) or not size < previous):
                return

    @cached_property
    def _band(self) -> tuple[Integers, Floats]:
        """An order of the unknowns, and how far each row then reaches before its diagonal, which bounds the fill."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        matrix, count = self.system.matrix, len(self.system.weights)
        if count <= routes.FEW_LEVELS:
            return np.arange(count), np.arange(count, dtype=np.float64)
        # Years are joined to every firm, and would hide how the firms lie.
        is_hub = (degrees := np.diff(matrix.indptr)) > 10 * np.median(degrees) + 10
        rest = np.flatnonzero(~is_hub)
        order = rest[reverse_cuthill_mckee(inner := matrix[rest][:, rest], symmetric_mode=True)]
        places = np.argsort(order).astype(np.int32)
        firsts = np.minimum(places, np.minimum.reduceat(np.append(places[inner.indices], count), inner.indptr[:-1]))
        reach = np.where(np.diff(inner.indptr), places - firsts, 0) + float(is_hub.sum())
        return np.concatenate([order, np.flatnonzero(is_hub)]), reach

    @cached_property
    def _factor(self) -> Callable[[Floats], Floats]:
        """Of A, scaled by G's diagonal, with one level of each connected group tied down."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        system, order, roots = self.system, self._band[0], np.sqrt(self._shares)
        ridge, heaviest_first = np.full(len(order), _RIDGE), np.argsort(-system.weights, kind="stable")
        ridge[heaviest_first[np.unique(system.groups[heaviest_first], return_index=True)[1]]] = 1
        scaled: Any = diags_array(roots) @ system.matrix @ diags_array(roots) + diags_array(ridge)
        factor = splu(scaled[order][:, order].tocsc(), "NATURAL", 0, options={"SymmetricMode": True})
        places = np.argsort(order)
        return lambda residual: factor.solve((residual * roots)[order])[places] * roots

"""A GLM with absorbed factors. Each weighted regression absorbs them anew, and all else is as for any GLM."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ....modelframe.matrix.arrays import Arrays
from ....numerics.arrays import Floats
from ...leastsquares.absorbed.absorption import Absorption
from ...leastsquares.absorbed.tables import Tables, absorbed_codes
from ...leastsquares.solution import Solution
from .regression import Cases, Regression, Step, Target, merge_tallied
from .separation import Directions, counted_rows
from .working import Distribution


@dataclass(frozen=True, eq=False)
class AbsorbingRegression(Regression):
    def solve(self, target: Callable[[Cases], Target]) -> tuple[Step | None, Floats]:
        weighted: Callable[[Cases], tuple[Arrays, Floats]] = partial(_weighted, target)
        weighted, plan = lru_cache(1)(weighted) if self.is_in_memory else weighted, self.plan

        def tabulate(cases: Cases) -> tuple[Tables | None, Floats]:
            arrays, tally = weighted(cases)
            tally = np.append(tally, len(cases.y) if cases.weights is None else np.count_nonzero(cases.weights))
            return Tables.of(plan, arrays, cases.absorbed) if np.isfinite(tally).all() else None, tally

        def passes(work: Callable[[Arrays], Any], merge: Callable[[Any, Any], Any]) -> Any:
            return self.passes(lambda cases: work(weighted(cases)[0]), merge)

        with np.errstate(all="ignore"):
            tables, tally = self.passes(tabulate, merge_tallied)
            if tables is None or not all(np.isfinite(sums).all() for sums in tables.sums):
                return None, tally
            absorption = Absorption.of(tables)
            reduction = replace(absorption.reduction(plan, passes, self.backend), count=int(tally[-1]))
            solution = Solution.of(reduction, self.tol, plan)
        slopes, removed = solution.coefficients[:, 0], absorption.removed
        size = math.hypot(*solution.effects[:, 0], removed.varying[-1], removed.constant[-1])
        return Step(solution, np.append(slopes, absorption.effects(slopes)), size, absorption), tally

    def directions(self, distribution: Distribution) -> Directions:
        """A level whose rows all lie at one bound has an infinite effect. Losing its rows may leave others so."""
        found: Directions = ()
        while distribution.infinite_bounds:
            rows, sides = self.passes(partial(_sides_by_level, distribution, found), np.add)
            if not (direction := np.sign(sides) * (abs(sides) == rows)).any():
                break
            found = (*found, np.append(np.zeros(self.plan.width), direction))
        return found


def _weighted(target: Callable[[Cases], Target], cases: Cases) -> tuple[Arrays, Floats]:
    found, arrays = target(cases), cases.arrays
    response, weights = arrays.all_rows(found.response), arrays.all_rows(np.square(found.scales))
    return replace(arrays, responses=[response], weights=weights), found.tally


def _sides_by_level(distribution: Distribution, known: Directions, cases: Cases) -> Floats:
    """For each level, its remaining rows, and the sum of their sides."""
    counted, pairs = counted_rows(cases, known), list(zip(absorbed_codes(cases.arrays), cases.absorbed, strict=True))
    values = counted, distribution.sides(cases.y) * counted
    return np.array([np.concatenate([np.bincount(codes, one, count) for codes, count in pairs]) for one in values])

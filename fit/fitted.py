"""A model's values in one chunk of rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import ModelError
from ..modelframe.matrix.arrays import Arrays
from ..modelframe.matrix.lengths import squared_lengths
from ..modelframe.matrix.plan import Plan
from ..modelframe.matrix.product import map_product, multiplier
from ..numerics.arrays import Floats, Integers, Mask, refusing_overflow
from ..numerics.threads import join_blocks
from .leastsquares.absorbed.tables import absorbed_codes
from .leastsquares.refinement import exact_residuals
from .leastsquares.solution import Solution
from .leastsquares.source import response_block
from .rows import Chunk

ByRows = Callable[[slice | Integers], Floats]
"""Values for any of the kept rows."""

_HUGE = 2.0**600


def needs_dummies(purpose: str) -> ModelError:
    return ModelError(
        f"{purpose} needs the absorbed effects' own columns and covariance, which are never computed; "
        "write the factors before the |, as factor(g), if they have no more than some thousands of levels"
    )


@dataclass(frozen=True, eq=False)
class Fitted:
    """Each array has an entry for each kept row. This is for least squares; other models have subclasses.

    It holds no more of a model than its plan and its small matrices, so it can be made on a worker.
    """

    plan: Plan
    _solution: Solution
    chunk: Chunk

    @cached_property
    def arrays(self) -> Arrays:
        """What `plan` reads. Absorbed effects have joined the offset."""
        arrays, absorbed = self.chunk.arrays, self._solution.absorbed
        if absorbed is None:
            return arrays
        offset = absorbed.of_rows(absorbed.values, arrays)
        offset += 0 if arrays.offset is None else arrays.kept_rows(arrays.offset)
        return replace(arrays, offset=arrays.all_rows(offset))

    @property
    def regressors(self) -> tuple[Plan, Arrays]:
        """The columns that R is the triangle of: X, or what the absorbed factors leave of it."""
        absorbed = self._solution.absorbed
        return absorbed.projection.within(self.plan, self.chunk.arrays) if absorbed else (self.plan, self.arrays)

    @cached_property
    def absorbed_codes(self) -> list[Integers]:
        return absorbed_codes(self.chunk.arrays)

    def linear_predictors(self) -> Floats:
        """A column for each response, with any offset included."""
        predictors = map_product(self.plan, self.arrays, self._solution.coefficients)
        if self.arrays.offset is not None:
            predictors += self.arrays.kept_rows(self.arrays.offset)[:, None]
        return predictors

    def means(self) -> Floats:
        return self.linear_predictors()

    @cached_property
    def working_weights(self) -> Floats | None:
        """The weights of the least-squares problem that the coefficients solve."""
        return self.chunk.weights

    @cached_property
    def working_residuals(self) -> Floats:
        """The residuals of that problem, not weighted. A column for each response."""
        work, step = self._residuals_by_block()
        return join_blocks(work, (self.arrays.size, len(self.arrays.responses)), self.plan.width, step)

    def _residuals_by_block(self) -> tuple[ByRows, int]:
        """A function from rows to their residuals, and the rows that suit it."""
        solution, plan, arrays = self._solution, self.plan, self.arrays
        responses = len(arrays.responses)
        if not solution.df_residual and arrays.weights is None:
            return np.zeros((arrays.size, responses)).__getitem__, arrays.size
        if solution.corrections is not None:
            return exact_residuals(plan, arrays, (solution.coefficients, solution.corrections))
        multiply, step = multiplier(plan, solution.coefficients, arrays.size)

        def residuals(rows: slice | Integers) -> Floats:
            fitted = multiply(block := response_block(arrays, rows))
            for y, column in zip(block.numbers[-responses:], fitted.T, strict=True):
                np.subtract(y, column, out=column)
            return fitted

        return residuals, step

    def pearson_residuals(self) -> Floats:
        residuals, weights = self.working_residuals[:, 0], self.working_weights
        return residuals if weights is None else residuals * np.sqrt(weights)

    def deviance_residuals(self) -> Floats:
        return self.pearson_residuals()

    def response_residuals(self) -> Floats:
        return self.working_residuals

    def responses(self) -> Floats:
        return self.chunk.arrays.kept_rows(self.chunk.arrays.responses[0]).astype(np.float64, copy=False)

    def scores(self) -> ByRows:
        """Each row's multiple of its row of X in the normal equations: its working weight times its residual.

        Residuals that are not at hand are computed as they are asked for, while their rows are in cache.
        """
        is_known, weights = "working_residuals" in vars(self), self.working_weights
        residuals: ByRows = self.working_residuals.__getitem__ if is_known else self._residuals_by_block()[0]
        return lambda rows: residuals(rows)[:, 0] if weights is None else residuals(rows)[:, 0] * weights[rows]

    @cached_property
    def unit_variances(self) -> Floats:
        """x' inverse(X'WX) x for each row."""
        if self._solution.absorbed:
            raise needs_dummies("a leverage, or a prediction's standard error,")
        return squared_lengths(self.plan, self.arrays, self._solution.whitener)

    def unit_errors(self, root: Floats | None = None) -> Floats:
        """Their roots, perhaps under another `root` of the covariance. One that overflows takes a smaller unit."""
        with np.errstate(all="ignore"):
            is_own = root is None or self._solution.absorbed
            root = self._solution.whitener if root is None else root
            errors = np.sqrt(self.unit_variances if is_own else squared_lengths(self.plan, self.arrays, root))
        if len(large := np.flatnonzero(np.isinf(errors))):
            with refusing_overflow():
                errors[large] = np.sqrt(squared_lengths(self.plan, self.arrays.picked(large), root / _HUGE)) * _HUGE
        return errors

    def leverages(self) -> Floats:
        variances, weights, full = self.unit_variances, self.working_weights, self._solution.full_leverage
        with np.errstate(all="ignore"):
            leverages = variances if weights is None else variances * weights
        return np.where(leverages > full, 1.0, leverages) if leverages.max(initial=0) > full else leverages

    def known(self, values: Floats) -> Floats:
        """With NaN in any rows without weight whose absorbed effects the other rows leave open."""
        absorbed, weights = self._solution.absorbed, self.chunk.weights
        if absorbed is None or weights is None or weights.all():
            return values
        return np.where((weights > 0) | (self.limits() == 0), values.T, np.nan).T

    def limits(self) -> Floats | None:
        """To add to each linear predictor: 0, NaN if it is not estimable, or its infinite limit. None for zeros."""
        found, absorbed = self._limits_of_slopes(), self._solution.absorbed
        if absorbed is None:
            return found
        found = np.where(absorbed.can_estimate(self.arrays), 0 if found is None else found, np.nan)
        if absorbed.limits is None:
            return found
        infinite = absorbed.of_rows(absorbed.limits, self.arrays)
        return np.where(infinite == 0, found, infinite)

    def _limits_of_slopes(self) -> Floats | None:
        solution = self._solution
        if solution.null_vector is None:
            return None
        plan, arrays = self.regressors
        with np.errstate(all="ignore"):
            drift = abs(map_product(plan, arrays, solution.null_vector[:, None])[:, 0])
            found: Mask = ~(drift <= solution.usual_drift)
            if len(doubtful := np.flatnonzero(found & (drift < 1e100))):
                variances = squared_lengths(plan, arrays.picked(doubtful), solution.whitener)
                found[doubtful] = ~solution.is_estimable(drift[doubtful], variances)
        return np.where(found, np.nan, 0)

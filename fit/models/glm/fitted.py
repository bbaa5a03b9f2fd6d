"""A GLM's values in one chunk of rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....modelframe.matrix.product import map_product
from ....numerics.arrays import Floats
from ....numerics.threads import join_blocks
from ...fitted import ByRows, Fitted
from .limit import Limit, signs
from .separation import escapes
from .working import Distribution, Working


@dataclass(frozen=True, eq=False)
class GeneralizedFitted(Fitted):
    distribution: Distribution
    limit: Limit | None

    @cached_property
    def _escapes(self) -> Floats | None:
        """Of the training rows: the infinite predictors of those that are separated, and zeros."""
        if self.limit is None:
            return None
        slopes, effects = np.split(self.limit.directions, [self.plan.width])
        moves, absorbed = map_product(self.plan, self.arrays, slopes), self._solution.absorbed
        moves = escapes(moves + absorbed.of_rows(effects, self.arrays) if absorbed else moves)
        return np.where(moves == 0, 0, np.copysign(np.inf, moves))

    def means(self) -> Floats:
        eta = self.linear_predictors()
        with np.errstate(all="ignore"):
            return self.distribution.link.inverse(eta if self._escapes is None else eta + self._escapes[:, None])

    def _limits_of_slopes(self) -> Floats | None:
        found = super()._limits_of_slopes()
        if self.limit is None or found is None:
            return found
        rows, (plan, arrays) = np.flatnonzero(found), self.regressors
        found[rows] = signs(self.limit.cone, map_product(plan, arrays.picked(rows), self.limit.basis))
        return found

    @cached_property
    def _working(self) -> Working:
        eta, y, weights = self.linear_predictors()[:, 0], self.responses(), self.chunk.weights

        def work(rows: slice) -> Floats:
            return np.array(self.distribution.working(eta[rows], y[rows], None if weights is None else weights[rows])).T

        with np.errstate(all="ignore"):
            found = join_blocks(work, (len(y), 3), 8, 2**15)
        if weights is not None:
            found[weights == 0, ::2] = 0
        if self._escapes is not None:
            found[self._escapes != 0] = 0
        return Working(*found.T)

    @cached_property
    def working_weights(self) -> Floats:
        return np.square(self._working.scales)

    @cached_property
    def working_residuals(self) -> Floats:
        return self._working.residuals[:, None]

    def scores(self) -> ByRows:
        return np.nan_to_num(self.working_weights * self._working.residuals).__getitem__

    def pearson_residuals(self) -> Floats:
        return np.copysign(self._working.scales * self._working.residuals, self.response_residuals()[:, 0])

    def deviance_residuals(self) -> Floats:
        return np.copysign(np.sqrt(np.maximum(self._working.deviances, 0)), self.response_residuals()[:, 0])

    def response_residuals(self) -> Floats:
        return self.responses()[:, None] - self.means()

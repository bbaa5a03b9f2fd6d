"""What each term contributes to the linear predictor."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

from ...modelframe.matrix.cells import CellSums, sums_by_group
from ...modelframe.matrix.product import map_product
from ...numerics.arrays import Floats
from ..fitted import Fitted
from ..model import Model


@dataclass(frozen=True, slots=True, eq=False)
class TermEffects:
    slopes: Floats
    """A column for each term, which holds its own coefficients."""
    means: Floats
    """Over the training rows. As in R they are not weighted, and are zero without an intercept."""
    constant: float

    @classmethod
    def of(cls, model: Model) -> TermEffects:
        model.require_dummies("the effect of a term")
        layout, coefficients = model.layout, model.coefficients[:, 0]
        slopes = np.zeros((layout.width, len(layout.terms)))
        for term, span in enumerate(layout.spans):
            slopes[span, term] = coefficients[span]
        if not layout.intercept:
            return cls(slopes, np.zeros(len(layout.terms)), 0.0)
        if model.weighting or model.family:
            sums: Floats = model.reduce("centring the terms", _column_sums, operator.add)
        else:
            sums = model.triangle[0]  # The constant's row of R.
        return cls(slopes, sums @ slopes / sums[0], float(sums @ coefficients / sums[0]))

    def of_rows(self, fitted: Fitted) -> Floats:
        values = map_product(fitted.plan, fitted.arrays, self.slopes)
        values -= self.means
        return values


def _column_sums(fitted: Fitted) -> Floats:
    size = fitted.arrays.size
    return np.asarray(sums_by_group(fitted.plan, fitted.arrays, CellSums(np.zeros(size, np.intp), 1), np.ones(size))[0])

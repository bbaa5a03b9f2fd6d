"""What each term contributes to the linear predictor."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...modelframe.matrix.cells import CellSums, sums_by_group
from ...modelframe.matrix.product import add_by_term
from ...numerics.arrays import Floats
from ..fitted import Fitted
from ..model import Model


@dataclass(frozen=True, slots=True, eq=False)
class TermEffects:
    coefficients: Floats
    spans: Sequence[range]
    means: Floats
    """Over the training rows. As in R they are not weighted, and are zero without an intercept."""
    constant: float

    @classmethod
    def of(cls, model: Model) -> TermEffects:
        model.require_dummies("the effect of a term")
        layout, coefficients = model.layout, model.coefficients[:, 0]
        if not layout.intercept:
            return cls(coefficients, layout.spans, np.zeros(len(layout.terms)), 0.0)
        if model.weighting or model.family:
            sums: Floats = model.reduce("centring the terms", _column_sums, operator.add)
        else:
            sums = model.triangle[0]  # The constant's row of R.
        shares = sums / sums[0] * coefficients
        return cls(
            coefficients, layout.spans, np.array([shares[span].sum() for span in layout.spans]), float(shares.sum())
        )

    def of_rows(self, fitted: Fitted) -> Floats:
        values = np.full((fitted.arrays.size, len(self.spans)), 0 - self.means, order="F")
        add_by_term(values, fitted.plan, fitted.arrays, self.coefficients, self.spans)
        return values


def _column_sums(fitted: Fitted) -> Floats:
    size = fitted.arrays.size
    return np.asarray(sums_by_group(fitted.plan, fitted.arrays, CellSums(np.zeros(size, np.intp), 1), np.ones(size))[0])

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
        # Where separation leaves a coefficient infinite, its term has no values to show.
        shares = np.zeros(layout.width)
        shares[model.identified] = np.where(np.isfinite(model.estimates()[model.identified, 0]), 0, np.nan)
        if layout.intercept:
            sums = _sums(model)
            shares += sums / sums[0] * coefficients
        means = np.array([shares[span].sum() for span in layout.spans])
        return cls(coefficients, layout.spans, means, float(shares.sum()) if layout.intercept else 0.0)

    def of_rows(self, fitted: Fitted) -> Floats:
        values = np.full((fitted.arrays.size, len(self.spans)), 0 - self.means, order="F")
        add_by_term(values, fitted.plan, fitted.arrays, self.coefficients, self.spans)
        return values


def _sums(model: Model) -> Floats:
    """Of the columns, up to a factor. Without weights they are the constant's row of R."""
    is_weighted = model.weighting or model.family
    return np.asarray(
        model.reduce("centring the terms", _column_sums, operator.add) if is_weighted else model.triangle[0]
    )


def _column_sums(fitted: Fitted) -> Floats:
    size = fitted.arrays.size
    return np.asarray(sums_by_group(fitted.plan, fitted.arrays, CellSums(np.zeros(size, np.intp), 1), np.ones(size))[0])

"""Columns far from zero are moved near it before any backend sees them, and moved back in the small matrix.

Taking a constant from a product of numbers changes no span if the model also has the same columns without that
product, its base: the intercept is the base of t, and g's dummies are the base of g:t.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...modelframe.matrix.arrays import Arrays
from ...modelframe.matrix.plan import Plan, Strip
from ...numerics.arrays import Floats, Integers
from .source import Source, with_responses

_EXAMPLES = 9


@dataclass(frozen=True, slots=True, eq=False)
class Centring:
    plan: Plan
    """Of [X y], moved. A model without an intercept has a column of ones at the end."""
    centres: Floats
    bases: Integers
    """Column j of [X y] is the plan's column j plus `centres[j]` times its column `bases[j]`."""
    examples: Floats
    """A few values of each numeric variable, in rows."""
    is_extreme: bool
    """Whether squares of the entries may overflow or vanish."""

    @classmethod
    def of(cls, source: Source) -> Centring:
        whole = with_responses(source.plan, source.arrays, source.responses, ones=not source.has_intercept)
        examples, _ = source.read(_typical_rows(source.arrays))
        plain = {(strip.factors, strip.coding): strip.columns for strip in source.plan.strips if not strip.product}
        centres, bases = np.zeros(whole.width), np.zeros(whole.width, np.intp)
        medians: dict[tuple[int, ...], float] = {(): 0.0}
        strips, is_extreme = [], False
        for strip in whole.strips:
            if strip.product not in medians:
                values = [] if (product := examples.product(strip)) is None else sorted(product.tolist())
                medians[strip.product] = centre_of(values)
                is_extreme |= bool(values) and not 1e-100 < (max(-values[0], values[-1]) or 1) < 1e100
            if (centre := medians[strip.product]) and (base := plain.get((strip.factors, strip.coding))):
                for column, base_column in zip(strip.columns, base, strict=True):
                    centres[column], bases[column] = centre, base_column
                strip = Strip(strip.columns, strip.product, strip.factors, strip.coding, centre)
            strips.append(strip)
        moved = Plan(tuple(strips), whole.width, whole.level_counts)
        return cls(moved, centres, bases, np.array(examples.numbers), is_extreme)


def centre_of(values: list[float]) -> float:
    """The median of sorted values, if they are so alike that taking it from them loses nothing."""
    is_far = values and (0 < values[-1] <= 4 * values[0] or 4 * values[-1] <= values[0] < 0)
    return values[len(values) // 2] if is_far else 0.0


def _typical_rows(arrays: Arrays) -> slice | Integers:
    """A few rows spread over the data, or over its weight."""
    if arrays.weights is None:
        return slice(None, None, arrays.size // _EXAMPLES + 1)
    step = arrays.size // 1024 + 1
    totals = np.cumsum(arrays.weights[::step] if arrays.kept is None else arrays.weights[arrays.kept[::step]])
    if not totals[-1:].any():
        return slice(0)
    return np.asarray(step * np.searchsorted(totals, totals[-1] * (np.arange(0.5, _EXAMPLES) / _EXAMPLES)))

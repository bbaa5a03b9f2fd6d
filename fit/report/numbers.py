"""Columns of numbers as R prints them in model tables."""

from __future__ import annotations

import math

import numpy as np

from ...grammar.spelling import format_numbers
from ...modelframe.expressions.functions.elementwise import rounded
from ...numerics.arrays import Floats
from ...numerics.linalg import EPSILON

LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def plain(values: Floats, digits: int) -> list[str]:
    return format_numbers(values.ravel().tolist(), digits)


def to_decimals(values: Floats, decimals: int) -> Floats:
    with np.errstate(all="ignore"):
        return rounded(values, decimals)


def zapped(values: Floats, digits: int) -> Floats:
    """Rounded to the decimals that leave the largest value about `digits` digits."""
    largest = abs(values[np.isfinite(values)]).max(initial=0)
    return to_decimals(values, math.floor(max(0, digits - math.log10(largest)) + 0.5)) if largest else values


def estimates(values: Floats, digits: int) -> list[str]:
    """One format, with the decimals that show the smallest value to `digits` digits."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    whole_digits = 1 + math.floor(math.log10(sizes.min())) if len(sizes) else 1
    return plain(to_decimals(values, max(1, digits - whole_digits)), digits)


def statistics(values: Floats, digits: int) -> list[str]:
    return plain(to_decimals(values, digits - 1), digits)


def p_values(values: Floats, digits: int) -> list[str]:
    """Those from 1e-4 up share one format, smaller ones another, and those below epsilon are a bound."""
    texts = np.full(len(values), "NaN", dtype=object)
    for group in (values >= 1e-4, (values < 1e-4) & (values >= EPSILON)):
        texts[group] = plain(values[group], digits)
    # The bound is as wide as its neighbours, if it can be.
    width = max(map(len, texts[values >= EPSILON]), default=0)
    figures = max(1, digits - 2)
    if width and figures + 6 > width:
        figures = max(1, width - 7)
    space = "" if figures == 1 and width <= 6 else " "
    texts[values < EPSILON] = f"<{space}{format_numbers([EPSILON], figures)[0]}"
    return list(texts)


def stars(p: Floats) -> list[str] | None:
    if not (p < 0.1).any():
        return None
    return [next((mark for bound, mark in _STARS if value <= bound), "") for value in p]


def unhide(texts: list[list[str]], values: list[Floats], digits: int) -> None:
    """Give back some digits to whatever is not zero but was about to print as zero."""
    hidden = [
        (column, row, float(numbers[row]))
        for column, numbers in zip(texts, values, strict=True)
        for row, text in enumerate(column)
        if numbers[row] != 0 and float(text) == 0
    ]
    for (column, row, _), text in zip(hidden, format_numbers([x for *_, x in hidden], digits - 1), strict=True):
        column[row] = text

"""Analysis of variance. One model's tables come from its small matrix, without the rows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import contains
from ...modelframe.design.layout import Layout
from ...modelframe.design.structure import INTERCEPT
from ...numerics.threads import serial_blas
from ..leastsquares.solution import Solution, sum_of_squares
from ..model import Fit, single, warn_if_exact
from ..models.recoding import under_sum_to_zero
from ..report.table import Table
from .comparison import compare
from .distributions import f_test

_TYPES = {1: 1, 2: 2, 3: 3, "I": 1, "II": 2, "III": 3}

_Test = tuple[str, int, float]
"""A label, degrees of freedom and a sum of squares."""


def anova(fit: Fit, *others: Fit, type: int | str = 1) -> Table:
    """The terms of one model, or a comparison of nested models.

    Type 1 adds the terms in order. Type 2 tests each after all that do not contain it. Type 3 tests each
    after all the others, under sum-to-zero coding whatever the model's own contrasts are.

    >>> wk.anova(wk.lm("weight ~ age + sex", wk.datasets.load("birthweight")))
    Analysis of Variance Table
    <BLANKLINE>
    Response: weight
              Df  Sum Sq Mean Sq F value    Pr(>F)
    age        1 1013799 1013799 32.3174 1.213e-05 ***
    sex        1  157304  157304  5.0145   0.03609 *
    Residuals 21  658771   31370
    ---
    Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1
    """
    require_choice("type", type, _TYPES)
    fits, kind = [single(one, "anova") for one in (fit, *others)], _TYPES[type]
    warn_if_exact(max(fits, key=lambda one: one.rank))
    if others:
        if kind != 1:
            raise ModelError("type is for the terms of one model, not for a comparison of several")
        return compare(fits)
    with serial_blas() if kind > 1 else nullcontext():
        tests = (_sequential, _marginal, _against_all)[kind - 1](fit.layout, fit.solution)
    labels, *figures = zip(*tests, ("Residuals", fit.df_residual, fit.solution.rss), strict=True)
    df, squares = (np.array(column, dtype=np.float64) for column in figures)
    f, p = f_test(squares, np.append(df[:-1], 0), squares[-1], fit.df_residual)
    response = f"Response: {fit.layout.response_names[0]}"
    if kind == 1:
        columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / np.where(df > 0, df, np.nan)}
        return Table(["Analysis of Variance Table", "", response], labels, columns | {"F value": f, "Pr(>F)": p})
    columns = {"Sum Sq": squares, "Df": df, "F value": f, "Pr(>F)": p}
    return Table([f"Anova Table (Type {'I' * kind} tests)", "", response], labels, columns)


def _sequential(layout: Layout, solution: Solution) -> list[_Test]:
    tests = []
    for label, span in zip(layout.labels, layout.spans, strict=True):
        first, last = np.searchsorted(solution.kept, [span.start, span.stop])
        if len(effects := solution.effects[first:last, 0]):
            tests.append((label, len(effects), sum_of_squares(effects)))
    return tests


def _marginal(layout: Layout, solution: Solution) -> list[_Test]:
    terms, tests = layout.terms, []
    for term, label, span in zip(terms, layout.labels, layout.spans, strict=True):
        relatives = [columns for other, columns in zip(terms, layout.spans, strict=True) if contains(other, term)]
        df, squares = solution.added(without(layout, [span, *relatives]), span)
        tests.append((label, df, squares if df else np.nan))
    return tests


def _against_all(layout: Layout, solution: Solution) -> list[_Test]:
    if solution.rank < layout.width:
        raise ModelError("type 3 tests are undefined with aliased coefficients, as from empty cells; use type=2")
    recoded = under_sum_to_zero(layout, solution)
    spans = [
        *[(INTERCEPT, range(1))] * layout.intercept,
        *zip(layout.labels, layout.spans, strict=True),
    ]
    return [(label, *recoded.added(without(layout, [span]), span)) for label, span in spans]


def without(layout: Layout, spans: Sequence[range]) -> list[int]:
    """All the other columns."""
    gone = {column for span in spans for column in span}
    return [column for column in range(layout.width) if column not in gone]

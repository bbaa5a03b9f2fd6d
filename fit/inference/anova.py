"""Analysis of variance. One model's tables come from its small matrix, without the rows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import contains
from ...modelframe.design.layout import INTERCEPT, Layout
from ...numerics.threads import serial_blas
from ..model import Gain, Model
from ..report.table import Column, Kind, Table, test_columns
from ..result import Fit, single, warn_if_exact
from .comparison import compare
from .distributions import f_test

_TYPES = {1: 1, 2: 2, 3: 3, "I": 1, "II": 2, "III": 3}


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
    models, kind = [single(one, "anova") for one in (fit, *others)], _TYPES[type]
    warn_if_exact(max(models, key=lambda one: one.rank))
    if others:
        if kind != 1:
            raise ModelError("type is for the terms of one model, not for a comparison of several")
        return compare(models)
    with serial_blas() if kind > 1 else nullcontext():
        gains = (_sequential, _marginal, _against_all)[kind - 1](models[0])
    return _variance_table(models[0], kind, gains)


def _variance_table(model: Model, kind: int, gains: list[tuple[str, Gain]]) -> Table:
    labels = [*(label for label, _ in gains), "Residuals"]
    df, squares = np.array([*(gain for _, gain in gains), (model.df_residual, model.deviance)], np.float64).T
    squares[:-1][df[:-1] == 0] = np.nan
    tested = np.append(df[:-1], 0)
    tests = test_columns(("F value", "Pr(>F)"), *f_test(squares, tested, model.deviance, model.df_residual), tested)
    counts, sums = Column.of(Kind.COUNT, df), Column.of(Kind.AMOUNT, squares)
    response = f"Response: {model.layout.response_names[0]}"
    if kind == 1:
        means = Column.of(Kind.AMOUNT, squares / np.where(df > 0, df, np.nan), expected=True)
        columns = {"Df": counts, "Sum Sq": sums, "Mean Sq": means}
        return Table(["Analysis of Variance Table", "", response], labels, columns | tests)
    return Table(
        [f"Anova Table (Type {'I' * kind} tests)", "", response], labels, {"Sum Sq": sums, "Df": counts} | tests
    )


def _sequential(model: Model) -> list[tuple[str, Gain]]:
    return [(label, gain) for label, gain in zip(model.layout.labels, model.sequential(), strict=True) if gain.df]


def _marginal(model: Model) -> list[tuple[str, Gain]]:
    layout, gains = model.layout, []
    for term, label, span in zip(layout.terms, layout.labels, layout.spans, strict=True):
        relatives = [
            columns for other, columns in zip(layout.terms, layout.spans, strict=True) if contains(other, term)
        ]
        gains.append((label, model.added(_without(layout, [span, *relatives]), span)))
    return gains


def _against_all(model: Model) -> list[tuple[str, Gain]]:
    layout = model.layout
    if model.rank < layout.width:
        raise ModelError("type 3 tests are undefined with aliased coefficients, as from empty cells; use type=2")
    recoded = model.under_sum_to_zero()
    spans = [*[(INTERCEPT, range(1))] * layout.intercept, *zip(layout.labels, layout.spans, strict=True)]
    return [(label, recoded.added(_without(layout, [span]), span)) for label, span in spans]


def _without(layout: Layout, spans: Sequence[range]) -> list[int]:
    """All the other columns."""
    gone = {column for span in spans for column in span}
    return [column for column in range(layout.width) if column not in gone]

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
from ..report.table import Column, Kind, Table
from ..result import Fit, single, warn_if_exact
from .comparison import compare
from .tests import deviance_tests, has_known_dispersion

_TYPES = {1: 1, 2: 2, 3: 3, "I": 1, "II": 2, "III": 3}


def anova(fit: Fit, *others: Fit, type: int | str = 1) -> Table:
    """The terms of one model, or a comparison of nested models. For `glm` it is the analysis of deviance.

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
    warn_if_exact(min(models, key=lambda one: one.df_residual))
    if others:
        if kind != 1:
            raise ModelError("type is for the terms of one model, not for a comparison of several")
        return compare(models)
    with serial_blas() if kind > 1 else nullcontext():
        gains = (_sequential, _marginal, _against_all)[kind - 1](models[0])
    model = models[0]
    if model.family and kind == 1:
        return _sequential_deviance_table(model, model.family.name, gains)
    return (_deviance_table if model.family else _variance_table)(model, kind, gains)


def _variance_table(model: Model, kind: int, gains: list[tuple[str, Gain]]) -> Table:
    labels = [*(label for label, _ in gains), "Residuals"]
    df, squares = np.array([*(gain for _, gain in gains), (model.df_residual, model.deviance)], np.float64).T
    squares[:-1][df[:-1] == 0] = np.nan
    tested = np.append(df[:-1], 0)
    tests = deviance_tests(model, squares, tested, "F value")
    counts, sums = Column.of(Kind.COUNT, df), Column.of(Kind.AMOUNT, squares)
    response = f"Response: {model.layout.response_names[0]}"
    if kind == 1:
        means = Column.of(Kind.AMOUNT, squares / np.where(df > 0, df, np.nan), expected=True)
        columns = {"Df": counts, "Sum Sq": sums, "Mean Sq": means}
        return Table(["Analysis of Variance Table", "", response], labels, columns | tests)
    return Table(
        [f"Anova Table (Type {'I' * kind} tests)", "", response], labels, {"Sum Sq": sums, "Df": counts} | tests
    )


def _sequential_deviance_table(model: Model, family: str, gains: list[tuple[str, Gain]]) -> Table:
    df, changes = np.array([(np.nan, np.nan), *(gain for _, gain in gains)], np.float64).T
    left_df, left = (np.append(np.cumsum(column[:0:-1])[::-1], 0) for column in (df, changes))
    columns = {
        "Df": Column.of(Kind.COUNT, df),
        "Deviance": Column.of(Kind.AMOUNT, changes),
        "Resid. Df": Column.of(Kind.COUNT, left_df + model.df_residual),
        "Resid. Dev": Column.of(Kind.AMOUNT, left + model.deviance),
        **deviance_tests(model, changes, df, "F"),
    }
    heading = ["Analysis of Deviance Table", "", f"Model: {family}, link: {model.link.name}", ""]
    heading += [f"Response: {model.layout.response_names[0]}", "", "Terms added sequentially (first to last)", ""]
    return Table(heading, ["NULL", *(label for label, _ in gains)], columns)


def _deviance_table(model: Model, kind: int, gains: list[tuple[str, Gain]]) -> Table:
    """As car's, which has no row for the intercept."""
    gains = [(label, gain) for label, gain in gains if label != INTERCEPT]
    heading = [
        f"Analysis of Deviance Table (Type {'I' * kind} tests)",
        "",
        f"Response: {model.layout.response_names[0]}",
    ]
    labels, (df, changes) = (
        [label for label, _ in gains],
        np.array([gain for _, gain in gains], np.float64).reshape(-1, 2).T,
    )
    if has_known_dispersion(model):
        tests = deviance_tests(model, changes, df, "F value", ("LR Chisq", "Pr(>Chisq)"))
        return Table(heading, labels, {"LR Chisq": tests["LR Chisq"], "Df": Column.of(Kind.COUNT, df)} | tests)
    changes = np.append(changes, model.residual_norms[0] ** 2)
    columns = {"Sum Sq": Column.of(Kind.AMOUNT, changes), "Df": Column.of(Kind.COUNT, np.append(df, model.df_residual))}
    tests = deviance_tests(model, changes, np.append(df, 0), "F value")
    return Table([*heading, "Error estimate based on Pearson residuals", ""], [*labels, "Residuals"], columns | tests)


def _sequential(model: Model) -> list[tuple[str, Gain]]:
    gains = zip(model.layout.labels, model.sequential(), strict=True)
    return [(label, gain) for label, gain in gains if gain.df or model.family]  # As in R.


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

"""Analysis of variance. One model's tables come from its small matrix, without the rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ...errors import ModelError, require_choice
from ...formula.terms import contains
from ...modelframe.design.layout import INTERCEPT, Layout
from ...numerics.threads import serial_blas
from ..model import Gain, Model
from ..report.table import Column, Kind, Table, test_columns
from ..result import Fit, model_of, single, warn_if_exact
from .clusters import Cluster
from .comparison import compare
from .covariance import Covariance, CovarianceSpec
from .distributions import f_tail
from .multivariate import TESTS, multivariate_table
from .strata import StratifiedModel
from .tests import deviance_tests, has_known_dispersion, require_test

_Hypothesis: TypeAlias = tuple[str, list[int], range]
_TYPES = {1: 1, 2: 2, 3: 3, "I": 1, "II": 2, "III": 3}


def anova(
    fit: Fit | StratifiedModel,
    *others: Fit,
    type: int | str = 1,
    test: str | None = None,
    vcov: CovarianceSpec = None,
    cluster: Cluster = None,
) -> Table:
    """The terms of one model, or a comparison of nested models. For `glm` it is the analysis of deviance.

    Type 1 adds the terms in order. Type 2 tests each after all that do not contain it. Type 3 tests each
    after all the others, under sum-to-zero coding whatever the model's own contrasts are. With `vcov` or
    `cluster`, types 2 and 3 are Wald tests.

    Several responses are tested together, by `test`: "Pillai", "Wilks", "Hotelling-Lawley" or "Roy".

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
    kind, is_robust = _TYPES[type], vcov is not None or cluster is not None
    if isinstance(fit, StratifiedModel):
        if others or kind != 1 or is_robust or test not in (None, "F"):
            raise ModelError("a model with strata has only its own sequential F tests")
        return fit.anova()
    if len((model := model_of(fit, "anova")).layout.response_names) > 1 and not (others or is_robust):
        return multivariate_table(*_hypotheses(model, kind), kind, "Pillai" if test is None else test)
    models = [single(one, "anova") for one in (fit, *others)]
    if test in TESTS:
        raise ModelError(f"{test}'s test is for the terms of one model of several responses, as in cbind(y1, y2) ~ ...")
    require_test(model, test)
    warn_if_exact(min(models, key=lambda one: one.df_residual))
    if is_robust and (others or kind == 1):
        raise ModelError("vcov and cluster are for type=2 or type=3; linear_hypothesis tests any coefficients")
    if others:
        if kind != 1:
            raise ModelError("type is for the terms of one model, not for a comparison of several")
        return compare(models)
    if is_robust:
        if kind == 3 and not (vcov is None or isinstance(vcov, str)):
            raise ModelError("type 3 recodes the model, so vcov must be a type such as 'HC3', and not a matrix")
        recoded, hypotheses = _hypotheses(model, kind, keeps_rows=True)
        return _wald_table(recoded, kind, hypotheses, Covariance.of(recoded, vcov, cluster))
    with serial_blas() if kind > 1 else nullcontext():
        gains = _sequential(model) if kind == 1 else _gains(*_hypotheses(model, kind))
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


def _hypotheses(model: Model, kind: int, keeps_rows: bool = False) -> tuple[Model, list[_Hypothesis]]:
    """The model to test in; and for each term its label, the columns that come before it, and its own."""
    layout = model.layout
    spans = [
        *[(INTERCEPT, range(1))] * (layout.intercept and kind != 2),
        *zip(layout.labels, layout.spans, strict=True),
    ]
    if kind == 1:
        return model, [(label, list(range(span.start)), span) for label, span in spans]
    if kind == 2:
        pairs = list(zip(layout.terms, layout.spans, strict=True))
        relatives = ([columns for other, columns in pairs if contains(other, term)] for term in layout.terms)
        return model, [
            (label, _without(layout, [span, *own]), span) for (label, span), own in zip(spans, relatives, strict=True)
        ]
    if model.rank < layout.width:
        raise ModelError("type 3 tests are undefined with aliased coefficients, as from empty cells; use type=2")
    return model.under_sum_to_zero(keeps_rows), [(label, _without(layout, [span]), span) for label, span in spans]


def _gains(model: Model, hypotheses: Sequence[_Hypothesis]) -> list[tuple[str, Gain]]:
    return [(label, model.added(first, then)) for label, first, then in hypotheses]


def _wald_table(model: Model, kind: int, hypotheses: Sequence[_Hypothesis], covariance: Covariance) -> Table:
    """As in car, a term's statistic is what it adds to that of the terms which contain it."""
    if len(model.kept) < model.layout.width:
        raise ModelError("Wald tests of terms are undefined with aliased or infinite coefficients")

    def wald(columns: list[int]) -> float:
        return (
            replace(covariance, bread=covariance.bread[columns]).wald(model.coefficients[columns, 0])
            if columns
            else 0.0
        )

    figures = []
    for _, first, then in hypotheses:
        later = sorted(set(range(model.layout.width)) - {*first, *then})
        figures.append((len(then), max(wald([*then, *later]) - wald(later), 0)))
    labels, is_known = [label for label, *_ in hypotheses], math.isinf(covariance.df)
    df, statistics = np.array(figures + [(covariance.df, np.nan)] * (not is_known), np.float64).reshape(-1, 2).T
    names, p = ("Chisq", "Pr(>Chisq)") if is_known else ("F", "Pr(>F)"), f_tail(statistics / df, df, covariance.df)
    tests = test_columns(names, statistics if is_known else statistics / df, p, np.arange(len(df)) < len(labels))
    heading = [
        f"Wald Tests (Type {'I' * kind})",
        "",
        f"Response: {model.layout.response_names[0]}",
        covariance.note or "",
    ]
    return Table(heading, labels + ["Residuals"] * (not is_known), {"Df": Column.of(Kind.COUNT, df)} | tests)


def _without(layout: Layout, spans: Sequence[range]) -> list[int]:
    """All the other columns."""
    gone = {column for span in spans for column in span}
    return [column for column in range(layout.width) if column not in gone]

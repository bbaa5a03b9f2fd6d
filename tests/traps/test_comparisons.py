"""Models are compared only where the comparison means something."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import assert_close, refusal, sample

import wilkinson as wk


def with_gaps(rows):
    data = sample(rows)
    data.loc[3, "x"] = data.loc[4, "z"] = np.nan
    return data


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"subset": "x > 0"}, "rows"),
        ({"subset": "row != 1"}, {"subset": "row != 2"}, "rows"),
        ({}, {"formula": "w ~ x + z"}, "response"),
        ({}, {"formula": "I(2 * y) ~ x + z"}, "response"),
        ({}, {"weights": "w"}, "weights"),
        ({"weights": "w"}, {"weights": "1/w"}, "weights"),
        ({}, {"formula": "y ~ z + a"}, "nested"),
        ({}, {"formula": "y ~ 0 + x + z + w"}, "nested"),
        ({}, {"formula": "y ~ I(x + z/1000) + w"}, "nested"),
        ({"offset": "w"}, {}, "nested|offset"),
    ],
)
def test_anova_refuses_models_that_cannot_be_compared(first, second, cause, rows):
    data = sample(rows).assign(row=range(rows))
    small, large = wk.lm("y ~ x", data, **first), wk.lm(**{"formula": "y ~ x + z", "data": data, **second})
    for pair in ((small, large), (large, small)):
        with pytest.raises(wk.WilkinsonError, match=cause):
            wk.anova(*pair)


@pytest.mark.parametrize(("column", "cause"), [("y", "response"), ("x", "nested")])
def test_anova_compares_values_and_not_names(column, cause, rows):
    data = sample(rows)
    edited = data.copy()
    edited.loc[rows // 3, column] += 1
    with pytest.raises(wk.WilkinsonError, match=cause):
        wk.anova(wk.lm("y ~ x", data), wk.lm("y ~ x + z", edited))


@pytest.mark.parametrize("larger", ["poly(x, 2)", "factor(x)", "bs(x, 4)", "0 + a + scale(x)"])
@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_nesting_is_judged_by_column_space_in_either_order(larger, origin, rows):
    data = sample(rows).assign(x=origin + np.arange(rows) % 7)
    small, large = wk.lm("y ~ x", data), wk.lm(f"y ~ {larger}", data)
    gain = (small.residuals**2).sum() - (large.residuals**2).sum()
    statistic = gain / (large.rank - 2) / large.sigma**2
    assert_close(wk.anova(small, large).to_pandas()["F"].iloc[1], statistic, 1e-6)
    assert_close(wk.anova(large, small).to_pandas()["F"].iloc[1], statistic, 1e-6)


def test_a_wider_scope_never_changes_the_rows_under_comparison(rows):
    fit = wk.lm("y ~ x", with_gaps(rows))
    for compare in (
        lambda: wk.add1(fit, "~ . + z"),
        lambda: wk.step(fit, "~ x + z"),
        lambda: wk.anova(fit, wk.update(fit, ". ~ . + z")),
        lambda: wk.anova(wk.update(fit, ". ~ . - x"), fit),
    ):
        with pytest.raises(wk.WilkinsonError, match="rows"):
            compare()


def test_dropping_a_term_brings_no_rows_back(rows):
    data = sample(rows)
    data.loc[:9, "w"] = np.nan
    fit, complete = wk.lm("y ~ x + z + w", data), wk.lm("y ~ x + z + w", data.dropna())
    assert_close(wk.drop1(fit).to_pandas(), wk.drop1(complete).to_pandas())
    chosen = wk.step(fit, k=20)
    assert "w" not in chosen.design.terms
    assert_close(chosen.residuals, wk.step(complete, k=20).residuals)


@pytest.mark.parametrize("changed", ["x", "a", "w"])
def test_models_of_one_formula_on_other_values_are_not_nested(changed):
    data = sample(40)
    other = data.assign(**{changed: data[changed].to_numpy()[::-1]})
    with pytest.raises(wk.ModelError, match="not nested"):
        wk.anova(wk.lm("y ~ x + a + offset(w)", data), wk.lm("y ~ x + a + z + offset(w)", other))


def test_models_whose_contrasts_span_other_spaces_are_not_nested():
    small, large = (
        wk.lm(formula, sample(40), contrasts={"a": contrast})
        for formula, contrast in (("y ~ a", [[1], [0], [-1]]), ("y ~ a + z", [[1], [-2], [1]]))
    )
    with pytest.raises(wk.ModelError, match="not nested"):
        wk.anova(small, large)


@pytest.mark.parametrize(
    ("formula", "scope", "direction"),
    [
        ("y ~ 1", "~ .", "forward"),
        ("y ~ 1", "~ .", None),
        ("y ~ x", None, "forward"),
        ("y ~ x", {"lower": "~ x"}, None),
    ],
)
def test_a_search_that_could_try_nothing_is_refused(formula, scope, direction):
    with refusal("no term to add or drop"):
        wk.step(wk.lm(formula, sample(60)), scope, direction)


def test_tests_of_terms_beside_a_wide_factor_take_no_more_memory_than_a_few_copies_of_the_fit():
    data = sample(6000).assign(g=pd.Categorical(np.arange(6000) % 1500))
    fit, summed = (wk.lm("y ~ a * x + g", data.assign(a=data.a[::-1].to_numpy()), contrasts=c) for c in (None, "sum"))
    tracemalloc.start()
    table = wk.anova(fit, type=3).to_pandas()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 8 * 1500**2
    assert_close(table["Sum Sq"][1:-1], wk.drop1(summed, summed.design.terms).to_pandas()["Sum of Sq"][1:], 1e-7)

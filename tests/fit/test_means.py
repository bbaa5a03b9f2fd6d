"""Marginal means and their differences are those of R's emmeans package."""

import pytest
from r.answers import assert_close, assert_prints, fitted, recorded

import wilkinson as wk

each_adjustment = pytest.mark.parametrize("adjust", ["tukey", "holm", "bonferroni", "none"])

NOTE = "NOTE: Results may be misleading due to involvement in interactions"


def means(case):
    return wk.emmeans(fitted(case), **case["options"])


def assert_same_estimates(ours, theirs):
    table = ours.to_pandas()
    assert list(table.columns) == theirs["columns"]
    # R's ptukey is good to about eight decimals.
    assert_close(table.iloc[:, -5:], theirs["values"], atol=1e-7)


@recorded("means")
def test_means_are_rs(case):
    assert_same_estimates(means(case), case["means"])


@recorded("means")
def test_means_print_as_in_r(case):
    # R sends its note on interactions to the console, apart from the table.
    assert_prints(str(means(case)).removeprefix(f"{NOTE}\n"), case["means"]["printed"])


@recorded("means")
@each_adjustment
def test_pairs_are_rs(case, adjust):
    assert_same_estimates(means(case).pairs(adjust), case["pairs"][adjust])


@recorded("means")
@each_adjustment
def test_pairs_print_as_in_r(case, adjust):
    assert_prints(means(case).pairs(adjust), case["pairs"][adjust]["printed"])

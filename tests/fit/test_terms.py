"""Tests of terms, and the selection of terms, are those of R and car."""

from r.answers import assert_close, assert_prints, assert_same_table, built, fitted, quietly, recorded

import wilkinson as wk


def assert_same(table, case, aligned=True):
    assert_same_table(table.to_pandas(), case["table"])
    assert_prints(table, case["printed"], aligned)


@recorded("comparisons")
def test_nested_models_compare_as_in_r(case):
    assert_same(quietly(wk.anova, *(built(wk.lm, model) for model in case["models"])), case)


@recorded("type II")
def test_type_two_is_cars(case):
    assert_same(wk.anova(fitted(case), type=2), case)


@recorded("type III")
def test_type_three_is_cars_under_sum_contrasts(case):
    assert_same(wk.anova(fitted(case), type=3), case)


@recorded("drop1")
def test_single_deletions_are_rs(case):
    assert_same(wk.drop1(fitted(case), **case["options"]), case)


@recorded("add1")
def test_single_additions_are_rs(case):
    assert_same(wk.add1(fitted(case), **case["options"]), case)


@recorded("vif")
def test_inflation_by_term_is_cars(case):
    assert_same(wk.vif(fitted(case)), case)


@recorded("predictor vif")
def test_inflation_by_predictor_is_cars(case):
    table = wk.vif(fitted(case), type="predictor")
    assert_same_table(table.to_pandas().iloc[:, :3], case["table"])
    assert_prints(table, ["GVIFs computed for predictors", *case["printed"]], aligned=False)


@recorded("hypotheses")
def test_linear_hypotheses_are_cars(case):
    assert_same(wk.linear_hypothesis(fitted(case), **case["options"]), case, aligned=False)


@recorded("step")
def test_step_takes_rs_path_to_rs_model(case):
    chosen = wk.step(fitted(case), **dict(case["options"]))
    path = chosen.path.to_pandas()
    assert list(path.index[1:]) == case["moves"]
    assert_close(path["AIC"], case["aic"])
    assert str(chosen.formula) == case["formula"]
    assert_same_table(chosen.coefficients.to_frame("estimate"), case["coefficients"])

"""Fits, their printouts and their predictions are R's."""

import numpy as np
from r.answers import FRAMES, assert_close, assert_prints, assert_same_table, fitted, quietly, recorded

import wilkinson as wk


@recorded("fits")
def test_the_fit_is_rs(case):
    fit = fitted(case)
    assert [fit.nobs, fit.rank, fit.df_residual] == case["counts"]
    assert_close(fit.coefficients, case["coefficients"], atol=0)
    assert_close(fit.fitted_values, case["fitted"])
    assert_close(fit.residuals, case["residuals"])


@recorded("fits")
def test_the_fit_prints_as_in_r(case):
    assert_prints(fitted(case), case["printed"])


@recorded("fits")
def test_the_summary_prints_as_in_r(case):
    assert_prints(quietly(wk.summary, fitted(case)), case["summary"])


@recorded("fits")
def test_the_sequential_anova_prints_as_in_r(case):
    assert_prints(quietly(wk.anova, fitted(case)), case["anova"])


@recorded("inference")
def test_correlations_print_as_in_r(case):
    assert_prints(wk.summary(fitted(case), correlation=True), case["correlation"])


@recorded("inference")
def test_covariances_intervals_and_likelihoods_are_rs(case):
    fit = fitted(case)
    assert_same_table(wk.vcov(fit), case["vcov"])
    assert_same_table(wk.confint(fit, level=0.9), case["confint"])
    assert_close([wk.log_lik(fit), wk.aic(fit), wk.bic(fit)], case["likelihood"])


@recorded("responses")
def test_several_responses_are_fitted_as_in_r(case):
    fit = fitted(case)
    assert_same_table(fit.coefficients, case["coefficients"])
    assert_close(fit.residuals, case["residuals"])
    assert_close(fit.predict(FRAMES["new"]), case["predicted"])
    errors = [summary.coefficients["Std. Error"].dropna() for summary in fit.summary().values()]
    assert_close(np.concatenate(errors), case["errors"])
    assert_prints(fit, case["printed"])


@recorded("predictions")
def test_intervals_and_errors_at_new_rows_are_rs(case):
    weights = np.array([1, 2, 3]) if case["interval"] == "prediction" else None
    band = fitted(case).predict(FRAMES["new"][1:], case["interval"], level=0.9, se_fit=True, weights=weights)
    assert list(band.columns) == ["fit", "lwr", "upr", "se.fit"]
    assert_close(band, case["values"])


@recorded("own predictions")
def test_intervals_and_errors_at_the_fitted_rows_are_rs(case):
    assert_close(fitted(case).predict(interval="confidence", se_fit=True), case["values"])


@recorded("influence")
def test_influence_measures_are_rs(case):
    fit = fitted(case)
    for name, values in case["measures"].items():
        assert_close(getattr(wk, name)(fit), values)


@recorded("updates")
def test_an_update_keeps_the_options_as_in_r(case):
    fit = wk.update(fitted(case), case["change"])
    assert_same_table(fit.coefficients.to_frame("estimate"), case["coefficients"])

"""Robust covariances are those of R's sandwich package, wherever they are used."""

from r.answers import assert_close, assert_same_table, fitted, recorded

import wilkinson as wk


@recorded("robust")
def test_the_covariance_is_vcov_hc(case):
    assert_same_table(wk.vcov(fitted(case), case["type"]), case["vcov"])


@recorded("robust")
def test_the_clustered_covariance_is_vcov_cl(case):
    assert_close(wk.vcov(fitted(case), case["type"], cluster="id"), case["clustered"])


@recorded("robust")
def test_summary_and_confint_use_the_covariance_by_name_or_as_a_matrix(case):
    fit = fitted(case)
    for vcov in (case["type"], wk.vcov(fit, case["type"])):
        summary = wk.summary(fit, vcov=vcov)
        assert_close(summary.coefficients, case["coefficients"], atol=0)
        assert_close(summary.fstatistic[0], case["f"])
        assert_close(wk.confint(fit, vcov=vcov), case["confint"])

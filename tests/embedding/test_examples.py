"""The examples run, and agree with R."""

import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from r.recorded import DATA, R

EXAMPLES = Path(__file__).parents[2] / "examples"


def load(name, **options):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), **options)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_an_example_prints_its_coefficients(name, capsys):
    load(name, run_name="__main__")
    assert ("dose" if name == "cox" else "(Intercept)") in capsys.readouterr().out


def test_logistic_regression_equals_glm(answers, training, new):
    example, r = load("logistic"), answers["logistic"]
    design, table = example["logistic"](r["formula"], training)
    assert list(table.index) == r["columns"]
    assert_allclose(table["Estimate"], r["estimates"], rtol=1e-9)
    assert_allclose(table["Std. Error"], r["errors"], rtol=1e-9)
    assert_allclose(example["probability"](design, table, new), r["predictions"], rtol=1e-9)


def test_ridge_equals_least_squares_with_penalty_rows(answers, training):
    _, beta = load("ridge")["ridge"]("y ~ a * x1", training, {"a": 2, "a:x1": 30})
    assert_allclose(beta, answers["ridge"], rtol=1e-9)


def test_statsmodels_on_our_matrix_equals_glm(answers, training, new):
    example, r = load("with_statsmodels"), answers["poisson"]
    design, result = example["poisson"](r["formula"], training)
    assert list(result.params.index) == r["columns"]
    assert_allclose(result.params, r["estimates"], rtol=1e-7)
    assert_allclose(result.bse, r["errors"], rtol=1e-6)
    assert_allclose(example["expected_counts"](design, result, new), r["predictions"], rtol=1e-7)


@pytest.mark.parametrize("response", ["count", "x1", "a"])
def test_logistic_regression_refuses_a_response_that_is_not_binary(response, training):
    with pytest.raises(ValueError, match="0 or 1"):
        load("logistic")["logistic"](f"{response} ~ x2", training)


def test_a_mixed_model_equals_lmer():
    table, covariances, sigma = load("mixed_model")["mixed_model"]("y ~ x + a + (x | g) + (1 | h)", DATA)
    assert_allclose(table, R["lmer"]["table"], rtol=1e-4)
    assert_allclose([*covariances[0].ravel(), *covariances[1].ravel(), sigma], R["lmer"]["variances"], rtol=1e-3)


def test_two_stage_least_squares_equals_ivreg():
    assert_allclose(load("two_stage")["two_stage"]("y ~ x + a | z + gappy + a", DATA), R["ivreg"], rtol=1e-9)


def test_a_stratified_cox_model_equals_coxph():
    assert_allclose(load("cox")["cox"]("Surv(t, b) ~ x + a + gappy + strata(h, k)", DATA), R["coxph"], rtol=1e-6)

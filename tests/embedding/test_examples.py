"""The examples run, and agree with R."""

import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).parents[2] / "examples"


def load(name, **options):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), **options)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_an_example_prints_its_coefficients(name, capsys):
    load(name, run_name="__main__")
    assert "(Intercept)" in capsys.readouterr().out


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

"""Every threshold between two routes can be moved, and neither side changes an answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from r.recorded import DATA

import wilkinson as wk
from wilkinson.numerics import routes

SIZES = {"BLOCK_ROWS", "DENSE_BLOCK_ROWS", "COPY_AHEAD_ROWS"}


def answers():
    formula = "y ~ x * a + factor(g) + k + gappy"
    fit = wk.lm(formula, DATA, weights="w")
    found = [wk.model_matrix(formula, DATA).X, wk.model_matrix(formula, DATA, sparse=True).X.toarray()]
    found += [fit.summary().coefficients, fit.predict(DATA, se_fit=True), wk.hatvalues(fit), wk.vcov(fit, cluster="h")]
    found += [wk.glm("n ~ x + a", DATA, "poisson").coefficients, wk.lm("y ~ x | g + h + a", DATA).residuals]
    return np.concatenate([np.ravel(one) for one in found])


@pytest.mark.parametrize("name", [name for name in vars(routes) if name.isupper()])
@pytest.mark.parametrize("is_low", [True, False])
def test_a_route_changes_no_answer(name, is_low, monkeypatch):
    expected = answers()
    monkeypatch.setattr(routes, name, (16 if name in SIZES else 1) if is_low else 2**24)
    assert_allclose(answers(), expected, rtol=1e-7, atol=1e-9)

"""Laws that hold for every formula and frame, tried on those of wilkinson.testing."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from r.answers import quietly

import wilkinson as wk
from wilkinson.fit.leastsquares.backends.table import BACKENDS
from wilkinson.testing import check_backend, check_design, formulas_with_data
from wilkinson.testing.spaces import outside

SEEDED = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
PAIRS = formulas_with_data(missing=True)
CONTRASTS = ["contr.sum", "contr.helmert", "contr.poly", "contr.SAS"]

assert_close = partial(assert_allclose, rtol=1e-7, atol=1e-7)


def assert_same_fit(got, expected):
    """In all that does not depend on the basis."""
    assert (got.rank, got.df_residual) == (expected.rank, expected.df_residual)
    assert_close(got.sigma, expected.sigma)
    assert_close(got.fitted_values.sort_index(), expected.fitted_values)
    assert_close(wk.hatvalues(got).sort_index(), wk.hatvalues(expected))


def sums_of_squares(fit):
    return quietly(fit.anova).to_pandas()[["Df", "Sum Sq"]]


@pytest.mark.parametrize("sparse", [False, True])
def test_our_matrices_obey_the_laws_of_designs(sparse):
    check_design(
        lambda formula, frame: wk.model_matrix(formula, frame, sparse).X, max_examples=120, seed=sparse, missing=True
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_our_backends_obey_the_laws_of_backends(backend):
    check_backend(backend, max_examples=40, missing=True)


@pytest.mark.parametrize("rows", [1, 1500], ids=["as drawn", "tall enough for cross-products"])
@SEEDED
@given(PAIRS)
def test_all_backends_agree(rows, pair):
    formula, frame = pair
    frame = frame.iloc[np.tile(np.arange(len(frame)), -(-rows // len(frame.dropna())))].reset_index(drop=True)
    expected = wk.lm(formula, frame, "qr")
    for backend in BACKENDS.keys() - {"qr"}:
        try:
            fit = wk.lm(formula, frame, backend)
        except wk.ModelError:
            assert backend == "cholesky"  # check_backend holds it to refusing only what is ill conditioned.
            continue
        assert_same_fit(fit, expected)
        assert_close(fit.coefficients, expected.coefficients)
        assert_close(sums_of_squares(fit), sums_of_squares(expected))


@SEEDED
@given(PAIRS, st.sampled_from(CONTRASTS))
def test_the_fit_does_not_depend_on_the_contrasts(pair, contrasts):
    fit, expected = wk.lm(*pair, contrasts=contrasts), wk.lm(*pair)
    assert_same_fit(fit, expected)
    assert_close(sums_of_squares(fit), sums_of_squares(expected))


@SEEDED
@given(PAIRS, st.integers(0, 99))
def test_the_fit_does_not_depend_on_the_order_of_the_rows(pair, seed):
    formula, frame = pair
    fit, expected = wk.lm(formula, frame.sample(frac=1, random_state=seed)), wk.lm(formula, frame)
    assert_same_fit(fit, expected)
    assert_close(fit.coefficients, expected.coefficients)


@SEEDED
@given(PAIRS, st.data())
def test_the_order_of_the_terms_never_changes_the_column_space(pair, data):
    formula, frame = pair
    first = wk.model_matrix(formula, frame)
    terms = data.draw(st.permutations(first.design.terms))
    second = wk.model_matrix(f"y ~ {int(first.design.intercept)} + {' + '.join(terms)}", frame)
    assert outside(first.X, second.X) == outside(second.X, first.X) == []


@SEEDED
@given(PAIRS, st.data())
def test_any_one_row_predicts_its_fitted_value(pair, data):
    fit = wk.lm(*pair)
    row = data.draw(st.sampled_from(list(fit.fitted_values.index)))
    assert_close(fit.predict(pair[1].loc[[row]].drop(columns="y")), [fit.fitted_values[row]])


@pytest.mark.filterwarnings("ignore:the fit is perfect")
@pytest.mark.parametrize(
    "copied",
    [lambda thing: type(thing).from_json(thing.to_json()), lambda thing: pickle.loads(pickle.dumps(thing))],
    ids=["json", "pickle"],
)
@SEEDED
@given(PAIRS)
def test_a_round_trip_loses_nothing(copied, pair):
    fit = wk.lm(*pair)
    new = pair[1].loc[fit.fitted_values.index]
    model, design = copied(fit), copied(fit.design)
    assert model.to_json() == fit.to_json()
    assert (design.columns, design.terms, design.levels) == (fit.design.columns, fit.design.terms, fit.design.levels)
    assert_array_equal(design.matrix(new).X, wk.model_matrix(fit).X)
    pd.testing.assert_frame_equal(model.predict(new, "prediction"), fit.predict(new, "prediction"), check_exact=True)
    pd.testing.assert_frame_equal(model.summary().coefficients, fit.summary().coefficients, check_exact=True)

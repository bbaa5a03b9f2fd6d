"""Every way into the library, so that a law is stated once and holds for all of them."""

import re
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wilkinson as wk

BUILDERS = (wk.model_frame, wk.model_matrix, partial(wk.model_matrix, sparse=True), wk.lm)


def sample(rows, seed=0):
    """Numbers x and z, weights w, crossed text factors a and b, and a response y."""
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, rows))
    cells = rng.permutation(rows) % 6
    a, b = np.array(["p", "q", "r"], object)[cells % 3], np.array(["u", "v"], object)[cells % 2]
    y = 1 + 2 * x - z + cells + noise
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": rng.uniform(0.5, 2, rows), "a": a, "b": b})


def repeated(copies, **columns):
    return pd.DataFrame({name: np.tile(list(column), copies) for name, column in columns.items()})


def least_squares(columns, y):
    return np.linalg.lstsq(np.column_stack(columns), y)[0]


def assert_close(actual, expected, tolerance=1e-9):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def predictors(fit, env=None):
    """Functions from new data to predictions, for a fit of full rank that has no offset."""
    reloaded = wk.LinearModel.from_json(fit.to_json(), env=env)
    design = wk.Design.from_json(fit.design.to_json(), env=env)
    coefficients = fit.coefficients.to_numpy()
    return (
        lambda new: fit.predict(new).to_numpy(),
        lambda new: reloaded.predict(new, interval="confidence")["fit"].to_numpy(),
        lambda new: fit.design.matrix(new).X @ coefficients,
        lambda new: design.matrix(new, sparse=True).X @ coefficients,
    )


def assert_predicts(fit, new, expected, env=None, tolerance=1e-9):
    for predict in predictors(fit, env):
        assert_close(predict(new), expected, tolerance)


@contextmanager
def refusal(match):
    """The message itself must match, and not just the formula that it shows above a caret."""
    with pytest.raises(wk.WilkinsonError) as raised:
        yield
    message = re.sub(r"\n  .*\n +\^+", " ^", str(raised.value))
    assert match is None or re.search(match, message), message


def assert_prediction_refused(fit, new, match, env=None):
    for predict in predictors(fit, env):
        with refusal(match):
            predict(new)


def assert_refused(formula, data, match, builders=BUILDERS, **options):
    for build in builders:
        with refusal(match):
            build(formula, data, **options)


def assert_same_model(formula, data, plain, **options):
    """The data give what their plain form gives, and a fit to either predicts for the other."""
    expected, reference = wk.model_matrix(formula, plain, **options), wk.lm(formula, plain, **options)
    dense, sparse = (wk.model_matrix(formula, data, sparse, **options) for sparse in (False, True))
    for matrix, entries in ((dense, dense.X), (sparse, sparse.X.toarray())):
        assert matrix.columns == expected.columns
        assert_array_equal(matrix.rows, expected.rows)
        assert_array_equal(matrix.y, expected.y)
        assert_close(entries, expected.X, 1e-12)
    assert len(wk.model_frame(formula, data, **options)) == len(expected.rows)
    fit = wk.lm(formula, data, **options)
    assert_close(fit.coefficients, reference.coefficients)
    predictions = reference.predict(plain)
    assert_close(reference.predict(data), predictions)
    assert_predicts(fit, plain, predictions)

"""A fit and the user's data never change each other."""

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import BUILDERS, assert_close, sample

import wilkinson as wk

FORMULA = "y ~ x + I(z) + a + offset(w)"


def readings(fit):
    """What is computed on demand, and so could see a later edit."""
    matrix = wk.model_matrix(fit)
    return [
        *(fit.coefficients, fit.residuals, fit.fitted_values, fit.predict(), wk.hatvalues(fit), wk.vcov(fit, "HC3")),
        *(matrix.X, matrix.y, matrix.weights, wk.update(fit, ". ~ . - x").coefficients),
    ]


def assert_same_readings(fit, expected):
    for actual, wanted in zip(readings(fit), expected, strict=True):
        assert_close(actual, wanted)


def arrays(rows):
    columns = {name: column.to_numpy(copy=True) for name, column in sample(rows).items()}
    return columns | {"a": pd.Categorical(columns["a"]), "z": pd.array(columns["z"], "Float64")}


@pytest.mark.parametrize("holder", [dict, lambda columns: pd.DataFrame(columns, copy=False)], ids=["dict", "frame"])
def test_editing_the_arrays_after_fitting_changes_nothing(holder, any_rows):
    columns, weights, chosen = arrays(any_rows), np.linspace(1, 2, any_rows), np.ones(any_rows, bool)
    expected = readings(wk.lm(FORMULA, arrays(any_rows), weights=weights.copy()))
    fit = wk.lm(FORMULA, holder(columns), weights=weights, subset=chosen)
    for column in (*columns.values(), weights):
        column[:] = column[::-1].copy()
    chosen[::2] = False
    assert_same_readings(fit, expected)


def test_editing_the_frame_after_fitting_changes_nothing(rows):
    data = sample(rows)
    fit = wk.lm(FORMULA, data, weights="w")
    data.loc[:9, ["x", "y", "w"]] = 7.0
    data.index.name = "renamed"
    del data["a"]
    assert_same_readings(fit, readings(wk.lm(FORMULA, sample(rows), weights="w")))
    assert fit.residuals.index.equals(pd.RangeIndex(rows))
    assert fit.residuals.index.name is None


def test_editing_constants_and_contrasts_after_fitting_changes_nothing():
    data, knots, coding = sample(60), np.array([-0.5, 0.5]), np.array([[1.0, 0], [0, 1], [-1, -1]])
    fit = wk.lm("y ~ ns(x, knots = k) + a", data, env={"k": knots}, contrasts={"a": coding})
    expected = fit.predict(data).copy(), fit.coefficients.copy()
    knots += 0.2
    coding *= 3
    assert_close(fit.predict(data), expected[0])
    assert_close(wk.update(fit).coefficients, expected[1])


def test_editing_what_was_read_from_a_fit_changes_nothing(rows):
    fit = wk.lm(FORMULA, sample(rows), weights="w")
    for reading in readings(fit):
        if not isinstance(reading, np.ndarray) or reading.flags.writeable:
            reading[:] = 0.0
    assert_same_readings(fit, readings(wk.lm(FORMULA, sample(rows), weights="w")))


def test_the_data_are_never_modified(any_rows):
    def clobber(x):
        x *= 2
        return x

    data = sample(any_rows)
    for build in BUILDERS:
        build("y ~ scale(x) + clobber(z) + a", data, weights="w", offset="x", env={"clobber": clobber})
    matrix = wk.model_matrix("y ~ 0 + x", data, weights="w", offset="z")
    for output in (matrix.X, matrix.y, matrix.weights, matrix.offset):
        assert not any(np.shares_memory(output, data[name].to_numpy()) for name in "yxwz")
    pd.testing.assert_frame_equal(data, sample(any_rows))

"""A power or a product that we compute is kept if it stands well above rounding."""

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import assert_close, refusal

import wilkinson as wk


@pytest.mark.parametrize(
    "terms",
    [
        "poly(yr, 3, raw = TRUE)",
        "poly(yr, degree = 4, raw = T)",
        "yr + I(yr^2) + I(yr^3)",
        "I(yr^3) + I(yr * yr) + yr",
        "I(yr / 10) + np.square(yr) + yr:I(yr^2)",
        "0 + I(yr^0) + poly(yr, 3, raw = TRUE)",
    ],
)
def test_raw_powers_of_years_are_kept(terms, copies):
    years = np.tile(np.arange(2000, 2021), copies)
    fit = wk.lm(f"y ~ {terms}", {"yr": years, "y": ((years - 2010) / 10) ** 3})
    assert fit.coefficients.notna().all()
    assert_close(fit.predict({"yr": [2020]}), [1], 1e-5)


@pytest.mark.parametrize(
    "terms", ["t + I(t^2) + x + I(t * x)", "x + t + t:x + I(t^2)", "poly(t, x, degree=2, raw=TRUE)"]
)
def test_powers_and_products_of_a_day_of_unix_times_are_kept(terms, rows):
    day, x = np.linspace(-1, 1, rows), np.cos(np.arange(rows))
    data = {"t": 1.7e9 + 43_200 * day, "x": x, "y": day**2 + day * x}
    assert_close(wk.lm(f"y ~ {terms}", data).fitted_values, data["y"], 1e-5)


@pytest.mark.parametrize(
    ("terms", "aliased"),
    [
        ("x + z + I(x^2) + I(z^2) + x:z", ["z", "I(z^2)", "x:z"]),
        ("x * w + z * w", ["z", "w:z"]),
        ("two + I(two^2)", ["I(two^2)"]),
        ("x + I(x^2) + I((x - 3)^2)", ["I((x - 3)^2)"]),
    ],
)
def test_powers_of_rounded_copies_are_still_aliased(terms, aliased, rows):
    x, w, y = np.random.default_rng(0).normal(size=(3, rows)) + 10
    data = pd.DataFrame({"x": x, "z": np.float32(2.1 * x).astype(float), "w": w, "y": y, "two": (w > 10) / 3 + 2000})
    coefficients = wk.lm(f"y ~ {terms}", data).coefficients
    assert coefficients.index[coefficients.isna()].tolist() == aliased


def test_an_interval_is_finite_where_only_its_variance_would_overflow():
    fit = wk.lm("y ~ x", {"y": [1, 3, 2, 5], "x": [1, 2, 3, 4]})
    for interval in ("confidence", "prediction"):
        near, far = (fit.predict({"x": [x, 1]}, interval, se_fit=True) for x in (1e100, 1e200))
        assert_close(far, near.mul([1e100, 1], axis=0))
    with refusal("too large for float64"):
        fit.predict({"x": [1e308]}, "confidence")

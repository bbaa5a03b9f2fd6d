"""The model that is fitted is the model that was written, with the right rows and the right rank."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import (
    assert_close,
    assert_predicts,
    assert_refused,
    least_squares,
    repeated,
    sample,
)

import wilkinson as wk

BACKENDS = ("auto", "qr", "svd")


@pytest.mark.parametrize(
    ("terms", "rank"),
    [(["x:z", "x:a"], 5), (["x:z:b", "x:a:b"], 9), (["x:a", "a:b"], 9), (["x:z", "z:a", "x:b"], 7)],
)
def test_term_order_leaves_the_column_space_alone(terms, rank, rows):
    data = sample(rows)
    formulas = ["y ~ " + " + ".join(order) for order in permutations(terms)]
    first = wk.lm(formulas[0], data)
    for formula in formulas:
        fit = wk.lm(formula, data)
        assert fit.rank == np.linalg.matrix_rank(wk.model_matrix(formula, data, sparse=True).X.toarray()) == rank
        assert_close(fit.fitted_values, first.fitted_values)


@pytest.mark.parametrize("formula", ["y ~ . - z", "y ~ x + z - z", "y ~ x*z - z - x:z", "y ~ x + log(z) - log(z)"])
def test_a_removed_variable_costs_no_rows_and_is_not_needed_again(formula, rows):
    data = sample(rows)[["y", "x", "z"]]
    data.loc[::3, "z"] = np.nan
    fit = wk.lm(formula, data)
    assert fit.nobs == len(wk.model_frame(formula, data)) == len(wk.model_matrix(formula, data).X) == rows
    intercept, slope = least_squares([np.ones(rows), data.x], data.y)
    assert_predicts(fit, {"x": [2]}, [intercept + 2 * slope])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ y + x", "response"),
        ("log(w) ~ x + log(w)", "response"),
        ("y ~ 1*x", "no term"),
        ("y ~ 2*x", r"I\("),
        ("y ~ x - offset(z)", "offset"),
        ("y ~ a:offset(z)", "offset"),
        ("y ~ a*offset(z)", "offset"),
        ("y ~ a/offset(z)", "offset"),
    ],
)
def test_a_term_without_meaning_is_refused(formula, cause):
    assert_refused(formula, sample(12), cause)


def test_an_interaction_with_one_has_no_terms_as_in_r_but_warns():
    with pytest.warns(wk.WilkinsonWarning, match="no terms"):
        assert wk.Formula("y ~ x:1").terms == ()


def test_the_square_of_one_term_is_that_term_with_a_warning_each_time():
    for _ in range(2):
        with pytest.warns(wk.WilkinsonWarning, match=r"I\(x\^2\)"):
            assert wk.lm("y ~ x^2", sample(12)).design.terms == ("x",)


def test_column_names_are_unique(rows):
    data = sample(rows).rename(columns={"x": "bv", "z": "bv.1"})
    fit = wk.lm("y ~ b + bv", data)
    assert list(fit.coefficients.index) == ["(Intercept)", "bv", "bv.1"]
    assert wk.Design.from_json(fit.design.to_json()).columns == ("(Intercept)", "bv", "bv.1")
    assert_close(fit.coefficients, least_squares([np.ones(rows), data.b == "v", data.bv], data.y))
    assert wk.model_matrix("y ~ b + bv + bv.1", data).to_pandas().columns.is_unique


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
def test_text_levels_are_in_code_point_order(dtype, any_rows):
    labels = ["a", "B", "é", "_", "Z", "\U0001f600", "\uff5e", "a ", "10", "9"]
    data = {"g": pd.Series(labels * (any_rows // 10), dtype=dtype)}
    for term in ("g", "factor(g)"):
        assert wk.model_matrix(f"~ {term} - 1", data, True).columns == tuple(term + one for one in sorted(labels))


@pytest.mark.parametrize("formula", ["y ~ t", "y ~ t + b", "y ~ 0 + b + t", "y ~ 0 + t + b"])
@pytest.mark.parametrize("origin", [1.7e9, -1.7e12])
def test_a_column_far_from_zero_keeps_its_slope(formula, origin, rows):
    data = sample(rows).assign(t=np.arange(rows) % 100.0)
    data["y"] += data.t / 4
    near = wk.lm(formula, data)
    for backend in BACKENDS:
        far = wk.lm(formula, data.assign(t=data.t + origin), backend=backend)
        assert far.rank == near.rank
        got, want = (fit.summary().coefficients.loc["t"] for fit in (far, near))
        assert_close(got["Estimate"], want["Estimate"], 1e-10)
        # Without an intercept t cannot be centred, and any QR of it is off by its rounding over its spread.
        uncentred = 10 * np.finfo(float).eps * abs(origin) / data.t.std()
        assert_close(got["Std. Error"], want["Std. Error"], 1e-10 if far.design.intercept else uncentred)
        assert_close(far.residuals, near.residuals, 1e-7)


@pytest.mark.parametrize("formula", ["y ~ t * b", "y ~ b / t", "y ~ t * x", "y ~ poly(t, 2)", "y ~ ns(t, 3)"])
def test_shifting_a_column_leaves_a_hierarchical_model_alone(formula, any_rows):
    data = sample(any_rows).assign(t=np.arange(any_rows) % 100.0)
    shifted = data.assign(t=data.t + 1.7e9)
    near, far = wk.lm(formula, data), wk.lm(formula, shifted)
    assert far.rank == near.rank
    assert_close(far.sigma, near.sigma, 1e-7)
    assert_close(far.predict(shifted[:9], se_fit=True), near.predict(data[:9], se_fit=True), 1e-5)


@pytest.mark.parametrize("other", ["x", "top"])
def test_a_minute_column_that_is_mostly_zero_is_not_taken_for_zero(other, rows):
    data = sample(rows).assign(z=[0, 1, 3] + [0] * (rows - 3), top=lambda data: data.a == "r")
    want = np.linalg.lstsq(np.column_stack([np.ones(rows), data[other], data.z]), data.y)[0][-1]
    assert_close(wk.lm(f"y ~ {other} + z", data.assign(z=data.z * 1e-170)).coefficients["z"] * 1e-170, want)
    for formula in (f"y ~ {other} + z", f"z ~ {other}"):
        with pytest.raises(wk.DataError, match="z is too large or too small"):
            wk.lm(formula, data.assign(z=data.z * 1e-295))


@pytest.mark.parametrize("column", ["x", "y", "w"])
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_scaling_a_column_costs_no_digits(column, scale, rows):
    data = sample(rows)
    scaled = data.assign(**{column: data[column] * scale})
    plain = wk.lm("y ~ x * a + z", data, weights="w")
    for backend in BACKENDS:
        fit = wk.lm("y ~ x * a + z", scaled, weights="w", backend=backend)
        assert_close(fit.summary().coefficients["t value"], plain.summary().coefficients["t value"], 1e-12)
        assert_close(fit.anova().to_pandas()["F value"], plain.anova().to_pandas()["F value"], 1e-11)
        assert_close(fit.predict(scaled) / (scale if column == "y" else 1), plain.fitted_values, 1e-12)
        assert_close(wk.cooks_distance(fit), wk.cooks_distance(plain))


def dependent_columns(rows):
    data = sample(rows)
    start, duration = 1.7e9 + 100 * data.x, 10 * data.w
    return data.assign(
        start=start,
        end=start + duration,
        duration=duration,
        ten=10 + data.x,
        rounded=(2.1 * (10 + data.x)).astype(np.float32),
        constant=(data.w * 0.1) / data.w,
        within=data.a.map({"p": 0.1, "q": 0.7, "r": 1e6}),
        zero=0.0,
    )


@pytest.mark.parametrize(
    ("others", "last"),
    [
        ("start + end", "duration"),
        ("duration + start", "end"),
        ("0 + start + end", "duration"),
        ("ten", "rounded"),
        ("0 + ten", "rounded"),
        ("x", "constant"),
        ("0 + a", "constant"),
        ("a + x", "within"),
        ("x", "zero"),
    ],
)
def test_a_column_that_depends_on_others_up_to_rounding_is_aliased(others, last, any_rows):
    data = dependent_columns(any_rows)
    smaller = wk.lm(f"y ~ {others} + z", data)
    for backend in ("auto", "qr"):
        fit = wk.lm(f"y ~ {others} + {last} + z", data, backend=backend)
        assert list(fit.coefficients.index[fit.coefficients.isna()]) == [last]
        assert fit.df_residual == smaller.df_residual
        assert_close(fit.coefficients.dropna(), smaller.coefficients, 1e-7)
        assert_close(fit.predict(data), smaller.fitted_values, 1e-6)


def test_zero_weights_leave_the_degrees_of_freedom():
    fit = wk.lm("y ~ x", {"y": [1, 3, 2, 5, 9, 0], "x": range(1, 7)}, weights=[1, 2, 1, 1, 0, 0])
    assert_close(fit.summary().coefficients["Std. Error"], [1.4447415, 0.55403309], 1e-7)


def test_a_row_of_zero_weight_counts_as_absent_however_wild(any_rows):
    data = sample(any_rows)
    data.loc[::2, ["w", "x", "y"]] = 0, 1e12, -1e15
    fit, without = (wk.lm("y ~ x * a", part, weights="w") for part in (data, data[1::2]))
    assert (fit.nobs, fit.df_residual) == (without.nobs, without.df_residual)
    assert_close(fit.summary().coefficients, without.summary().coefficients)
    assert_close([fit.summary().adj_r_squared, wk.aic(fit)], [without.summary().adj_r_squared, wk.aic(without)])
    assert_close(wk.vcov(fit, "HC1"), wk.vcov(without, "HC1"))


@pytest.mark.parametrize(
    "term",
    [
        "poly(x, 2)",
        "I(x - mean(x))",
        "I(x / sd(x))",
        "scale(x)",
        "bs(x, 5)",
        "ns(x, 3)",
        "cut(x, 3)",
        "I(x > median(x))",
    ],
)
def test_what_is_learned_comes_from_the_rows_that_are_present(term, rows):
    data = sample(rows)
    data.loc[7, "x"] = np.nan
    matrix = wk.model_matrix(f"y ~ {term}", data)
    assert list(matrix.rows) == [row for row in range(rows) if row != 7]
    assert_close(matrix.X, wk.model_matrix(f"y ~ {term}", data.dropna()).X)
    assert_close(wk.lm(f"y ~ {term}", data).coefficients, least_squares([matrix.X], matrix.y))


@pytest.mark.parametrize("contrasts", [None, "contr.sum", "contr.helmert", "contr.SAS", {"a": [[3.0], [7.0]]}])
def test_type_three_sums_of_squares_ignore_the_contrasts(contrasts, copies):
    data = repeated(copies, y=[1, 2, 4, 5, 3, 4, 10, 12, 11], a="ppppqqqqq", b="uuvvuuvvv")
    fit = wk.lm("y ~ a*b", data, contrasts=contrasts)
    for model in (fit, wk.LinearModel.from_json(fit.to_json())):
        sums = wk.anova(model, type=3).to_pandas().loc[["a", "b", "a:b"], "Sum Sq"]
        assert_close(sums / copies, [39.409091, 60.136364, 11.045455], 1e-7)


@pytest.mark.parametrize("backend", BACKENDS)
def test_more_columns_than_rows_fit_with_the_last_ones_aliased(backend):
    data = sample(3)
    fit = wk.lm("y ~ x + z + w + x:z", data, backend=backend)
    assert (fit.rank, fit.df_residual) == (3, 0)
    assert_close(fit.coefficients, [*least_squares([np.ones(3), data.x, data.z], data.y), np.nan, np.nan])
    assert np.isnan(fit.sigma)
    assert fit.summary().coefficients["Std. Error"].isna().all()
    assert fit.predict(data, interval="prediction")["lwr"].isna().all()
    assert "NaN" in str(fit.summary())


@pytest.mark.filterwarnings("ignore::wilkinson.WilkinsonWarning")
def test_a_perfect_fit_has_no_residual(any_rows):
    data = sample(any_rows).assign(x=np.arange(any_rows))
    fit = wk.lm("I(3 + 2*x) ~ x + a", data)
    assert_close(fit.coefficients, [3, 2, 0, 0], 1e-10)
    assert_close([fit.sigma, fit.summary().r_squared], [0, 1])


@pytest.mark.parametrize("term", ["scale(constant)", "standardize(constant)", "poly(constant, 1)"])
def test_rounding_noise_is_not_scaled_up_into_a_predictor(term, rows):
    assert_refused(f"y ~ {term}", dependent_columns(rows), "constant")

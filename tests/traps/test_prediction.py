"""A row's prediction depends on that row and on the fit, and on nothing else."""

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import (
    assert_close,
    assert_prediction_refused,
    assert_predicts,
    predictors,
    repeated,
    sample,
)

import wilkinson as wk

LEARNING_TERMS = [
    "I(scale(x)^2)",
    "I((x - min(x)) / (max(x) - min(x)))",
    "I(w / sum(w)) + I(x / var(x))",
    "pmin(x, quantile(x, 0.8)) + I(z > median(z))",
    "poly(x - mean(x), 2):b",
    "poly(x, z, degree = 2)",
    "exp(standardize(center(x)))",
    "bs(log(w), df = 5) + ns(x, 3)",
    "cut(x, 3)",
    "cut(x, quantile(x, c(0, 0.5, 1)), include.lowest = TRUE)",
    "as.numeric(factor(a))",
    "as.integer(interaction(a, b))",
    "as.numeric(cut(x, 4))",
    "relevel(factor(a), 'r') + ordered(b)",
    "I(ordered(a) > 'p')",
    "factor(a, labels = c('one', 'two', 'three'))",
    "factor(ifelse(x > mean(x), a, 'low'))",
    "C(a, helmert) + I(a == 'q' & x > 0 | z > 0)",
    "scale(cbind(x, z))",
    "I(x - mean(b == 'u'))",
]


def test_nested_learning_is_reused(copies):
    fit = wk.lm("y ~ I(scale(x)^2)", repeated(copies, x=range(1, 6), y=[4, 1, 0, 1, 4]))
    assert_predicts(fit, {"x": [6, 7, 8]}, [9, 16, 25])


@pytest.mark.parametrize("term", LEARNING_TERMS)
def test_any_rows_on_their_own_predict_their_fitted_values(term, rows):
    data = sample(rows)
    fit = wk.lm(f"y ~ {term}", data)
    for chosen in ([], [5], [9, 2, 2]):
        assert_close(fit.predict(data.iloc[chosen]), fit.fitted_values.iloc[chosen])
        if fit.rank == len(fit.coefficients):
            assert_predicts(fit, data.iloc[chosen], fit.fitted_values.iloc[chosen])


ROW_DEPENDENT = {
    "centre": lambda x: x - x.mean(),
    "slight": lambda x: x - x.mean() / 1000,
    "rank": lambda x: x.argsort().argsort(),
    "running": np.cumsum,
    "lag": lambda x: np.roll(x, 1),
    "position": lambda x: np.arange(len(x)),
    "winsorize": lambda x: np.clip(x, *np.quantile(x, [0.01, 0.99])),
    "above": lambda x: x > np.median(x),
    "halves": lambda x: pd.qcut(x, 2, labels=["low", "high"]),
}


@pytest.mark.parametrize("name", ROW_DEPENDENT)
def test_a_function_that_reads_other_rows_fits_but_does_not_predict(name, rows):
    data, env = sample(rows), {name: ROW_DEPENDENT[name]}
    for term in (f"{name}(x)", f"I(as.numeric({name}(x)) + z)"):
        assert_prediction_refused(wk.lm(f"y ~ {term}", data, env=env), data[:9], f"(?s){name}.*Transform", env)


def test_a_function_of_one_row_predicts_and_so_does_one_that_declares_what_it_learns(rows):
    data = sample(rows)
    env = {"cube": lambda x: x**3, "centred": wk.Transform(np.nanmean, lambda mean, x: x - mean)}
    fit = wk.lm("y ~ cube(centred(x)) + centred(z)", data, env=env)
    expected = fit.coefficients @ [1, (4 - data.x.mean()) ** 3, 5 - data.z.mean()]
    assert_predicts(fit, {"x": [4], "z": [5]}, [expected], env)


@pytest.mark.parametrize("formula", ["y ~ x + a", "y ~ 0 + x:a", "y ~ poly(x, 2) * a", "y ~ ns(x, 2) + I(a == 'p')"])
def test_a_new_row_with_a_missing_value_keeps_its_place(formula, any_rows):
    data = sample(any_rows)
    fit = wk.lm(formula, data)
    new = data.set_axis(np.arange(any_rows)[::-1] // 2)
    new.iloc[1, new.columns.get_loc("x")] = new.iloc[-1, new.columns.get_loc("a")] = None
    expected = fit.fitted_values.to_numpy(copy=True)
    expected[[1, -1]] = np.nan
    assert_predicts(fit, new, expected)
    table = fit.predict(new, interval="prediction", se_fit=True)
    assert table.index.equals(new.index)
    assert (table.isna().to_numpy() == np.isnan(expected)[:, None]).all()


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT])
@pytest.mark.parametrize("column", ["x", "a", "flag", "day"])
def test_a_lone_missing_value_of_any_spelling_suits_any_variable(blank, column):
    data = sample(30).assign(flag=lambda d: d.z > 0, day=pd.date_range("2020", periods=30))
    fit = wk.lm("y ~ x + a + flag + day", data)
    assert_predicts(fit, data[:1].assign(**{column: [blank]}), [np.nan])
    assert_predicts(fit, pd.DataFrame(columns=data.columns), np.empty(0))


@pytest.mark.parametrize("term", ["a", "factor(a)", "x:a", "C(a, sum)", "relevel(factor(a), 'q')", "ordered(a)"])
def test_a_level_never_seen_is_named_beside_the_known_ones(term, rows):
    data = sample(rows)
    fit = wk.lm(f"y ~ {term}", data)
    data.loc[rows - 1, "a"] = "novel"
    for new in (data, data.astype({"a": "category"})):
        assert_prediction_refused(fit, new, "(?s)novel.*'r'")


def test_a_level_seen_only_in_rows_that_were_dropped_is_unknown(rows):
    fit = wk.lm("y ~ a", sample(rows).astype({"a": "category"}), subset="a != 'q'")
    assert_prediction_refused(fit, {"a": ["q"]}, "(?s)'q'.*'p', 'r'")


@pytest.mark.parametrize("term", ["a", "as.numeric(a)", "factor(a)", "as.numeric(factor(a))", "relevel(a, 'q')"])
def test_known_levels_may_come_in_any_order_or_type(term, rows):
    data = sample(rows).astype({"a": pd.CategoricalDtype(["r", "p", "q"])})
    fit = wk.lm(f"y ~ {term}", data)
    for dtype in (object, "string", pd.CategoricalDtype(["unused", "q", "r", "p"], ordered=True)):
        assert_predicts(fit, data.astype({"a": dtype}), fit.fitted_values)


@pytest.mark.parametrize("level", [2, 100_000, 10**15])
def test_a_numeric_level_is_the_same_as_an_integer_or_a_float(level):
    for learned, given in ((float, int), (int, float)):
        codes = np.array([1, 1, level, level], learned)
        for term, column in (("factor(g)", codes), ("g", pd.Categorical(codes))):
            fit = wk.lm(f"y ~ {term}", {"y": [1, 2, 4, 5], "g": column})
            assert_predicts(fit, {"g": [given(level)]}, [4.5])


@pytest.mark.parametrize("formula", ["y ~ a*b", "y ~ 0 + a:b", "y ~ a:b", "y ~ b/a"])
@pytest.mark.parametrize("contrasts", [None, "contr.sum", "contr.poly"])
def test_an_empty_cell_is_not_estimable(formula, contrasts, copies):
    fit = wk.lm(formula, repeated(copies, y=[1, 2, 4, 5, 8, 9], a="ppppqq", b="uuvvuu"), contrasts=contrasts)
    new = {"a": ["q", "q"], "b": ["u", "v"]}
    for model in (fit, wk.LinearModel.from_json(fit.to_json())):
        assert_close(model.predict(new), [8.5, np.nan])
        assert model.predict(new, interval="confidence", se_fit=True).iloc[1].isna().all()


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_a_row_off_the_plane_of_collinear_columns_is_not_estimable(scale, origin, rows):
    data = sample(rows).assign(x=lambda d: origin + scale * d.x, z=lambda d: scale * d.z)
    fit = wk.lm("y ~ x + z + total", data.assign(total=data.x + data.z))
    x, z = origin + scale * np.array([3, 3, 1000]), scale * np.array([2, 2, -500])
    new = {"x": x, "z": z, "total": x + z + [0, scale, 0]}
    assert_close(fit.predict(new), wk.lm("y ~ x + z", data).predict(new) * [1, np.nan, 1], 1e-6)


def test_a_level_whose_weights_are_all_zero_is_not_estimable(rows):
    data = sample(rows)
    for level in "pq":
        fit = wk.lm("y ~ x + a", data, weights=data.a.ne(level) * 1.0)
        assert fit.predict(data).isna().equals(data.a == level)


def test_an_offset_array_must_be_given_again(rows):
    data = sample(rows)
    fit = wk.lm("y ~ x", data, offset=data.z.to_numpy())
    for model in (fit, wk.LinearModel.from_json(fit.to_json())):
        with pytest.raises(wk.WilkinsonError, match="offset="):
            model.predict(data)
        assert_close(model.predict({"x": [2]}, offset=[10]), [fit.coefficients @ [1, 2] + 10])
        assert_close(model.design.matrix({"x": [2]}).X, [[1, 2]])


def test_a_weights_array_must_be_given_again_for_a_prediction_interval(rows):
    data = sample(rows)
    fit, named = wk.lm("y ~ x", data, weights=data.w), wk.lm("y ~ x", data, weights="w")
    with pytest.raises(wk.WilkinsonError, match="weights="):
        fit.predict(data, interval="prediction")
    assert_predicts(named, data[["x"]], fit.fitted_values)
    light, heavy = (fit.predict({"x": [2]}, interval="prediction", weights=[w]).iloc[0] for w in (1, 4))
    assert_close(named.predict({"x": [2], "w": [4]}, interval="prediction").iloc[0], heavy)
    mean = fit.predict({"x": [2]}, interval="confidence").iloc[0]
    spreads = [(band.upr - band.fit) ** 2 - (mean.upr - mean.fit) ** 2 for band in (light, heavy)]
    assert_close(spreads[0] / spreads[1], 4)


@pytest.mark.parametrize(
    ("formula", "offset"),
    [("y ~ x", "z - mean(z)"), ("y ~ x + offset(z - mean(z))", None), ("y ~ x + offset(z)", "-mean(z) + 0*z")],
)
def test_a_written_offset_is_evaluated_on_the_new_data(formula, offset, rows):
    data = sample(rows)
    fit = wk.lm(formula, data, offset=offset)
    for model in (fit, wk.LinearModel.from_json(fit.to_json())):
        assert_close(model.predict({"x": [2], "z": [10]}), [fit.coefficients @ [1, 2] + 10 - data.z.mean()])
        assert_close(model.design.matrix({"x": [2]}).X, [[1, 2]])


def test_a_column_named_through_its_table_is_read_from_the_new_data(rows):
    dat = sample(rows)
    expected = wk.lm("y ~ poly(x, 2) + a", dat).fitted_values[::-1]
    formula = "dat$y ~ poly(dat$x, 2) + dat$a"
    for fit in (wk.lm(formula), wk.lm(formula, dat, env={"dat": dat}), wk.lm(formula, {"dat": dat})):
        assert_predicts(fit, dat[::-1], expected)
        assert_prediction_refused(fit, dat[["a"]], "x")


def test_a_column_absent_from_new_data_is_not_taken_from_elsewhere(rows):
    data = sample(rows)
    y, x, z = data.y, data.x, data.z
    env = {"y": y, "x": x, "z": z}
    for fit in (wk.lm("y ~ x + z"), wk.lm("y ~ x + z", data, env=env), wk.lm("y ~ x + z", data[["x", "y"]], env=env)):
        assert_prediction_refused(fit, data[["x"]], "'z'", env)
        with pytest.raises(wk.WilkinsonError, match="'z'"):
            fit.predict(data[["x"]])


@pytest.mark.parametrize("name", ["T", "pi"])
def test_a_column_absent_from_new_data_does_not_become_a_constant(name):
    data = sample(12).rename(columns={"z": name})
    assert_prediction_refused(wk.lm(f"y ~ I(x * {name})", data), data[["x"]], f"'{name}'")


@pytest.mark.parametrize("term", ["x", "log(x + 9)", "poly(x, 2)", "I(x > 0)", "x:a", "ifelse(z > 0, x, 0)"])
def test_numbers_that_arrive_as_text_are_refused(term):
    data = sample(30)
    fit = wk.lm(f"y ~ {term}", data)
    for dtype in (str, "category"):
        assert_prediction_refused(fit, data[:2].astype({"x": dtype}), "x")


def test_a_spline_extrapolates_with_a_warning():
    fit = wk.lm("y ~ bs(x, df = 4)", {"x": range(1, 7), "y": [1, 3, 2, 5, 4, 8]})
    for predict in predictors(fit):
        with pytest.warns(wk.WilkinsonWarning, match="extrapolat"):
            assert_close(predict({"x": [7]}), [15.376812], 1e-7)


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_dependence_on_other_rows_is_caught_when_only_the_new_data_bring_it_out():
    env = {"filled": lambda x: np.where(np.isnan(x), np.nanmean(x), x)}
    fit = wk.lm("y ~ filled(x)", sample(30), env=env)
    assert_prediction_refused(fit, {"x": [1, np.nan, 5]}, "(?s)filled.*Transform", env)


def test_the_columns_of_a_matrix_variable_are_matched_by_name():
    data = sample(30)
    fit = wk.lm("y ~ m", {"y": data.y, "m": data[["x", "z"]]})
    assert_predicts(fit, {"m": data[["z", "x"]]}, fit.fitted_values)

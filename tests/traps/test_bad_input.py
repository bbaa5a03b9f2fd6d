"""Bad input is an error that names the cause; odd input that is valid just works."""

import re

import numpy as np
import pandas as pd
import pytest
from traps.entry_points import BUILDERS, assert_close, assert_predicts, assert_refused, sample

import wilkinson as wk

CODERS = BUILDERS[1:]  # A frame has no columns to code, so it may hold what a matrix cannot.


@pytest.mark.parametrize("cell", ["n/a", "3,7", "?"])
@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_numerals_stored_as_text_are_not_taken_for_a_factor(cell, dtype, rows):
    data = sample(rows)
    data["x"] = pd.Series([*data.x.round(2).astype(str)[:-1], cell], dtype=dtype)
    shown = f"(?s)'[{cell}]+'"
    for formula in ("y ~ x", "y ~ x:z", "y ~ ."):
        assert_refused(formula, data, rf"{shown}.*as\.numeric\(.*factor\(", CODERS)
    assert_refused("y ~ as.numeric(x)", data, shown)
    assert len(wk.model_matrix("y ~ factor(x)", data, sparse=True).columns) == data.x.nunique()


@pytest.mark.parametrize("pattern", ["{}.5", "{},5", " {} ", "-{}e3"])
def test_numerals_are_recognised_in_their_common_spellings(pattern):
    data = sample(60).assign(x=[pattern.format(row) for row in range(60)])
    assert_refused("y ~ x", data, r"as\.numeric", CODERS)


def test_a_few_numerals_are_codes(rows):
    data = sample(rows).assign(g=["1", "2", "5"] * (rows // 3))
    assert wk.lm("y ~ g", data).design.columns == ("(Intercept)", "g2", "g5")
    assert_close(wk.model_matrix("~ 0 + as.numeric(g)", data).X[:3, 0], [1, 2, 5])


@pytest.mark.parametrize("name", ["C", "I", "T", "F", "E", "log", "lambda", "a.b", "größe", "pi", "c", "np", "offset"])
def test_a_column_may_bear_any_name(name):
    plain = sample(30)
    data = plain.rename(columns={"w": name})
    fit = wk.lm(f"y ~ {name}*x + I({name}^2/1000) + log({name}) + C(a)", data)
    assert_predicts(fit, data, wk.lm("y ~ w*x + I(w^2/1000) + log(w) + a", plain).fitted_values)


@pytest.mark.parametrize("name", ["a b", "a`b", "a\\b", "TRUE", "NA", "1", "x + z", "log(x)", "a\nb", "(Intercept)"])
def test_the_dot_takes_in_columns_of_any_name(name):
    plain = sample(30)[["y", "x", "z"]]
    data = plain.rename(columns={"z": name})
    fit = wk.lm("y ~ .", data)
    assert_predicts(wk.update(fit), data, wk.lm("y ~ x + z", plain).fitted_values)
    assert_close(wk.lm(str(fit.formula), data).coefficients, fit.coefficients)


def test_unused_columns_are_never_read(rows):
    plain = sample(rows)
    junk = pd.DataFrame({0: [[1]] * rows, (1, 2): 1j, None: np.inf, "": object(), "twice": None})
    data = pd.concat([junk, plain, junk], axis=1)
    for build in BUILDERS:
        build("y ~ x + a", data)
    assert_predicts(wk.lm("y ~ x + a", data), data, wk.lm("y ~ x + a", plain).fitted_values)
    assert wk.lm("y ~ x", {"y": plain.y, "x": plain.x, "short": [1], 3: print}).nobs == rows


@pytest.mark.parametrize("typed", ["wieght", "Weight", "weight"])
def test_a_misspelt_name_gets_the_nearest_ones(typed):
    data = sample(12).rename(columns={"w": "weight "})
    assert_refused(f"y ~ log({typed})", data, "did you mean 'weight '")
    assert_refused(f"y ~ . - {typed}", data, "did you mean 'weight '")
    assert_refused("y ~ x", data, "did you mean 'weight '", weights=typed)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ .", "x ~ y"])
def test_a_used_name_that_the_frame_has_twice_is_refused(formula):
    assert_refused(formula, sample(12).rename(columns={"z": "x"}), "'x'")


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ log(w)", {}, r"log\(w\)"),
        ("log(w) ~ x", {}, r"log\(w\)"),
        ("y ~ a:I(1/w)", {}, "1/w"),
        ("y ~ poly(log(w), 2)", {}, r"log\(w\)"),
        ("y ~ scale(log(w))", {}, r"log\(w\)"),
        ("y ~ bs(log(w), 4)", {}, r"log\(w\)"),
        ("y ~ x + offset(log(w))", {}, "offset"),
        ("y ~ x", {"weights": "1/w"}, "weights"),
        ("y ~ x", {"weights": "w - 0.1"}, "weights"),
    ],
)
def test_an_impossible_number_is_refused_with_its_first_row(formula, options, cause, any_rows):
    data = sample(any_rows).set_axis(np.arange(any_rows) + 100)
    data.loc[100, "y"] = np.nan
    data.loc[[any_rows + 90, any_rows + 95], "w"] = 0
    assert_refused(formula, data, f"(?s)(?=.*{cause})(?=.*row {any_rows + 90})", CODERS, **options)


def test_an_infinity_in_a_row_that_is_left_out_does_no_harm(rows):
    data = sample(rows)
    data.loc[3, "w"] = 0
    assert wk.lm("y ~ log(w)", data, subset="w > 0").nobs == rows - 1


def test_a_product_that_overflows_is_refused(rows):
    data = sample(rows).assign(x=lambda d: d.x * 1e200, z=lambda d: d.z * 1e200)
    assert_refused("y ~ x:z", data, "x:z", [wk.lm])


@pytest.mark.parametrize("row", [0, -1])
def test_a_product_that_overflows_is_refused_in_matrices_and_predictions_too(row, any_rows):
    data = sample(any_rows)
    fit, huge = wk.lm("y ~ x:z + a", data), data.copy()
    huge.loc[huge.index[row], ["x", "z"]] = 1e200
    for build in (fit.predict, fit.design.matrix, lambda data: wk.model_matrix("~ x:z + a", data, sparse=True)):
        with pytest.raises(wk.DataError, match="too large for float64"):
            build(huge)


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ x", {"subset": "x > 99"}, "no rows"),
        ("y ~ x + blank", {}, "blank"),
        ("y ~ x + nothing", {}, "nothing"),
        ("y ~ poly(blank, 2)", {}, "blank"),
        ("y ~ x + single", {}, "single"),
        ("y ~ x + b", {"subset": "b == 'u'"}, r"\bb\b.*level"),
        ("y ~ I(a + b)", {}, r"(?s)(factor|text).*\^"),
        ("y ~ log(a)", {}, r"(?s)(factor|text).*\^"),
        ("y ~ x + short", {"env": {"short": [1, 2, 3]}}, "short"),
        ("y ~ I(x + short)", {"env": {"short": [1, 2]}}, "short"),
        ("y ~ x", {"weights": [1, 2]}, "weights"),
        ("y ~ x", {"weights": "a"}, "weights"),
        ("y ~ x", {"offset": [1, 2]}, "offset"),
        ("y ~ x", {"subset": [True, False]}, "subset"),
        ("y ~ x", {"subset": "x"}, "subset"),
        ("y ~ x + imaginary", {}, "imaginary"),
    ],
)
def test_data_that_cannot_be_modelled_are_refused_by_name(formula, options, cause, rows):
    data = sample(rows).assign(blank=np.nan, nothing=None, single="only", imaginary=1j)
    assert_refused(formula, data, cause, CODERS, **options)


def test_a_text_response_is_refused(rows):
    assert_refused("b ~ x", sample(rows), "response b", [wk.lm])


@pytest.mark.parametrize(
    "column",
    [
        [[1, 2], [3], [4]],
        {1, 2, 3},
        {"p": 1, "q": 2, "r": 3},
        iter([1, 2, 3]),
        None,
        np.zeros((3, 2, 2)),
        np.zeros(3, "i4,f8"),
        [1, "two", 3],
        [10**400, 1, 2],
        np.array([1, 2, 3], "m8[M]"),
        [pd.Timestamp(0), 1, 2],
    ],
    ids=lambda column: type(column).__name__,
)
def test_what_is_not_a_column_is_refused_by_name(column):
    assert_refused("y ~ odd", {"y": [1, 2, 4], "odd": column}, "odd")


@pytest.mark.parametrize("data", [[1, 2], "data.csv", 3, np.zeros((3, 2)), pd.DataFrame(), {}], ids=repr)
def test_what_is_not_a_table_is_refused(data):
    assert_refused("y ~ x", data, "data|column")


@pytest.mark.parametrize(
    ("formula", "fault", "advice"),
    [
        ("y ~ x z", "z", r"\+"),
        ("y ~ x, z", ",", r"\+"),
        ("y = x", "=", "~"),
        ("y ~ poly(x; 2)", ";", ",|comma"),
        ("y ~ (x", "(", r"\)"),
        ("y ~ x + (1 | a)", "1 | a", "random"),
        ("y ~ lgo(x)", "lgo", "log"),
    ],
)
def test_a_mistake_in_the_formula_gets_a_caret_and_advice(formula, fault, advice):
    for build in BUILDERS:
        with pytest.raises(wk.FormulaError) as caught:
            build(formula, sample(12))
        message, source, carets = str(caught.value).splitlines()
        assert source.strip() == formula
        assert fault in source[carets.index("^") : len(carets)]
        assert re.search(advice, message)


def test_columns_in_several_levels_are_refused():
    data = sample(12)
    assert_refused("y ~ x", data.set_axis(pd.MultiIndex.from_product([data.columns, ["mean"]]), axis=1), "column")


@pytest.mark.parametrize(
    "call",
    ["mean(x, 0.25)", "range(x, 0)", "np.min(x, 0)", "np.sum(x, 0)", 'droplevels(a, "p")', "factor(a, NULL, NULL, 1)"],
)
def test_an_argument_that_r_or_numpy_would_read_otherwise_is_refused(call):
    assert_refused(f"y ~ I(x * {call})", sample(12), "too many arguments")


def test_numpys_round_is_numpys():
    values = np.array([0.15, 0.35, 2.675])
    assert wk.model_frame("~ np.round(x, 1)", {"x": values}).iloc[:, 0].tolist() == values.round(1).tolist()

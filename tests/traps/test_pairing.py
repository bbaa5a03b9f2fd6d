"""Rows stay paired, whatever their labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traps.entry_points import assert_close, assert_refused, assert_same_model, sample

import wilkinson as wk

INDEXES = {
    "integers": pd.Index,
    "text": lambda keys: pd.Index([f"row {key}" for key in keys]),
    "levels": lambda keys: pd.MultiIndex.from_arrays([keys // 3, keys % 3], names=["x", "a"]),
    "times": lambda keys: pd.to_datetime(keys, unit="D", utc=True),
    "categories": pd.CategoricalIndex,
    "gaps": lambda keys: pd.Index(np.where(keys == 1, np.nan, keys)),
    "mixed": lambda keys: pd.Index([str(key) if key % 2 else key for key in keys]),
}


def assert_index_is_immaterial(index, gaps):
    plain = sample(len(index))
    plain.loc[gaps, "x"] = np.nan
    data = plain.set_axis(index)
    assert_same_model("y ~ x + a", data, plain, weights="w", subset="z > -2")
    for na_action, labels in (("omit", index[plain.x.notna().to_numpy()]), ("exclude", index)):
        fit, reference = (wk.lm("y ~ x + a", part, weights=part.w, na_action=na_action) for part in (data, plain))
        for read in (lambda fit: fit.residuals, wk.predict, wk.rstudent, wk.dfbetas):
            assert read(fit).index.equals(labels)
            assert_close(read(fit), read(reference))
    assert wk.model_frame("y ~ x", data).index.equals(data.dropna().index)
    assert wk.model_matrix("y ~ x", data).to_pandas().index.equals(data.dropna().index)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    st.sampled_from(list(INDEXES)),
    st.permutations(range(24)) | st.lists(st.integers(0, 9), min_size=24, max_size=24),
    st.lists(st.integers(0, 23), max_size=4),
)
def test_the_index_changes_nothing(kind, keys, gaps):
    assert_index_is_immaterial(INDEXES[kind](np.array(keys)), gaps)


@pytest.mark.parametrize("kind", INDEXES)
def test_a_repeated_index_changes_nothing_on_many_rows(kind):
    assert_index_is_immaterial(INDEXES[kind](np.arange(5_000)[::-1] // 2), [0, 4_500])


@pytest.mark.parametrize("kind", INDEXES)
def test_a_series_in_another_order_is_aligned_by_label(kind, rows):
    data = sample(rows).set_axis(INDEXES[kind](np.arange(rows)))
    data.iloc[3, 0] = np.nan
    other = data.sample(frac=1, random_state=0)
    expected = wk.lm("y ~ x + z", data, weights="w", offset="w", subset="x > -1")
    fit = wk.lm("y ~ x + z", data[["y", "x"]], weights=other.w, offset=other.w, subset=other.x > -1, env={"z": other.z})
    assert_close(fit.residuals, expected.residuals)
    assert_close(fit.predict(data, offset=other.w), expected.predict(data))
    assert_close(wk.vcov(fit, cluster=other.a), wk.vcov(expected, cluster="a"))


def test_series_without_a_table_are_aligned_with_each_other(rows):
    data = sample(rows)
    y, x, other = data.y, data.x[::-1], data[::-1]
    for fit in (wk.lm("y ~ x"), wk.lm("y ~ x", {"y": y, "x": x}), wk.lm("data$y ~ other$x", env=locals())):
        assert_close(fit.coefficients, wk.lm("y ~ x", other).coefficients)


def test_a_series_that_cannot_be_aligned_is_refused():
    data = sample(12)
    twice = data.set_axis(np.arange(12) // 2)
    assert_refused("y ~ x", twice, "repeated", weights=twice.w[::-1])
    assert_refused("y ~ x", twice, "repeated", weights=data.w)
    assert_refused("y ~ x", data, "(?s)weights.*row 0", weights=data.w[1:])
    assert_refused("y ~ x", data[::-1].set_axis(list("abcdefghijkl")), "label", weights=data.w)


def test_a_contrast_in_a_series_is_paired_with_the_levels_by_label():
    data = {"y": [1, 2, 3], "g": ["p", "q", "r"]}
    matrix = wk.model_matrix("y ~ g", data, contrasts={"g": pd.Series({"r": 1, "q": 0, "p": -1})})
    assert matrix.X[:, 1].tolist() == [-1, 0, 1]


def test_constants_in_a_formula_are_paired_by_label_too():
    data = {"g": ["p", "q", "r"], "x": [1, 2, 3], "z": [101, 102, 103]}
    env = {"trend": pd.Series({"r": 1, "q": 0, "p": -1}), "centres": pd.Series({"z": 100, "x": 0})}
    matrix = wk.model_matrix("~ C(g, trend, 1) + scale(cbind(x, z), centres, FALSE)", data, env=env)
    assert matrix.X[:, 1:].T.tolist() == [[-1, 0, 1], [1, 2, 3], [1, 2, 3]]
    assert wk.Design.from_json(matrix.design.to_json()).matrix(data).X.tolist() == matrix.X.tolist()


def test_a_contrast_whose_index_may_be_levels_or_positions_is_refused():
    with pytest.raises(wk.DataError, match="positions or the levels"):
        wk.model_matrix("~ g", {"g": pd.Categorical([0, 1, 2], [2, 0, 1])}, contrasts={"g": pd.Series([-1, 0, 1])})


def test_a_matrix_with_other_column_names_is_refused():
    columns = pd.DataFrame({"x": [1, 2, 3], "z": [2, 0, 1]})
    with pytest.raises(wk.DataError, match="but are now 'z', 'X'"):
        wk.model_matrix("~ m", {"m": columns}).design.matrix({"m": columns.set_axis(["z", "X"], axis=1)})

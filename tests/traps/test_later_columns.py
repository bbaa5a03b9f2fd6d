"""A column that a fit did not use is read as it is now, and only beside rows that have not changed."""

import dask.dataframe as dd
import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from traps.entry_points import assert_close, refusal, sample

import wilkinson as wk

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")

CALLS = {
    "update": lambda fit: wk.update(fit, ". ~ . + z").coefficients,
    "add1": lambda fit: wk.add1(fit, "~ . + z").to_pandas(),
    "step": lambda fit: wk.step(fit, "~ . + z").coefficients,
    "cluster": lambda fit: wk.vcov(fit, cluster="z"),
    "weights": lambda fit: wk.update(fit, weights="z").coefficients,
}
HOLDERS = {
    "pandas": pd.DataFrame.copy,
    "mapping": lambda frame: {name: column.to_numpy(copy=True) for name, column in frame.items()},
    "Dask": lambda frame: dd.from_pandas(frame, npartitions=2),
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "replaced"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_column_is_read_as_it_is_now(call, holder, is_new):
    frame = sample(60).drop(columns=["z"] * is_new)
    fit = wk.lm("y ~ x + a", data := HOLDERS[holder](frame))
    data["z"] = (data["w"] * 4).round()
    assert_close(call(fit), call(wk.lm("y ~ x + a", frame.assign(z=(frame.w * 4).round()))))


def test_a_column_that_was_dropped_from_the_model_is_read_anew():
    data = sample(60)
    fits = wk.update(wk.lm("y ~ x + w", data), ". ~ . - w"), wk.step(wk.lm("y ~ x + w", data), k=10)
    data.insert(0, "first", 0)
    data["w"] = data["z"]
    for fit in fits:
        assert_close(wk.update(fit, ". ~ . + w").coefficients, wk.lm("y ~ x + z", data).coefficients)


def sort_frame(frame):
    return frame, lambda: frame.sort_values("w", inplace=True, ignore_index=True)


def edit_cell(frame):
    return frame, lambda: frame.iloc.__setitem__((-1, frame.columns.get_loc("a")), "other")


def drop_row(frame):
    return frame, lambda: frame.drop(index=3, inplace=True)


def sort_records(frame):
    records = frame.astype({"a": "U1", "b": "U1"}).to_records(index=False, column_dtypes={"a": "U1", "b": "U1"})
    return records, lambda: records.sort(order="w")


def sort_polars_series(frame):
    columns = {name: pl.Series(column.to_numpy()) for name, column in frame.items()}
    return columns, lambda: columns["x"].sort(in_place=True)


def reassign_in_dask(frame):
    data = dd.from_pandas(frame, npartitions=2)
    return data, lambda: data.__setitem__("x", data["x"] + 1)


@pytest.mark.parametrize("size", [60, 20_000])
@pytest.mark.parametrize("way", [sort_frame, edit_cell, drop_row, sort_records, sort_polars_series, reassign_in_dask])
def test_new_rows_are_never_paired_with_old(call, way, size):
    data, change = way(sample(size).assign(z=np.arange(size) % 7 + 1))
    fit, expected = (wk.lm(formula, data) for formula in ("y ~ x + a", "y ~ x"))
    change()
    with refusal("has changed since the model was fitted"):
        call(fit)
    assert_close(wk.update(fit, ". ~ . - a").coefficients, expected.coefficients)


def test_the_callers_variables_are_checked_too():
    y, x, z = sample(60)[["y", "x", "z"]].to_numpy(copy=True).T
    fit = wk.lm("y ~ x")
    assert wk.update(fit, ". ~ . + z").rank == 3
    y, x, z = y[::-1], x[::-1], z[::-1]
    with refusal("y has changed"):
        wk.update(fit, ". ~ . + z")


def test_another_storage_of_the_same_values_is_no_change():
    data = sample(60)
    fit = wk.lm("y ~ x + a", data)
    data["a"], data["x"] = data["a"].astype("category"), data["x"].astype("Float64")
    assert_close(CALLS["update"](fit), wk.lm("y ~ x + a + z", data).coefficients)


@pytest.mark.parametrize("size", [60, 90])
def test_another_table_in_env_is_the_one_that_is_fitted(size):
    fit, other = wk.lm("d$y ~ d$x", env={"d": sample(60)}), sample(size, seed=1)
    assert_close(wk.update(fit, env={"d": other}).coefficients, wk.lm("y ~ x", other).coefficients)
    with refusal("weights was an array"):
        wk.update(wk.update(fit, weights=np.ones(60)), env={"d": other})


@pytest.mark.parametrize("mixing", [lambda data, _: data.shuffle("key"), lambda data, more: data.merge(more, on="key")])
def test_two_fits_to_a_shuffled_dask_frame_can_be_compared(mixing):
    frame, more = sample(3000).assign(key=np.arange(3000) % 97), pd.DataFrame({"key": range(97), "u": 1.0})
    data = mixing(dd.from_pandas(frame, npartitions=12), dd.from_pandas(more, npartitions=12))
    formulas = "y ~ x", "y ~ poly(x, 2) + z"
    expected = wk.anova(*(wk.lm(formula, frame) for formula in formulas)).to_pandas()
    for larger in (data, data.assign(extra=1)):
        assert_close(wk.anova(wk.lm(formulas[0], data), wk.lm(formulas[1], larger)).to_pandas(), expected)


def test_a_wrapped_table_is_read_as_the_plain_one():
    frame = sample(60).assign(a=lambda d: pd.Categorical(d.a, ["r", "p", "q"])).set_axis(range(100, 160))
    wrapped = narwhals.from_native(frame)
    fit, expected = wk.lm("y ~ x + a", wrapped, weights=wrapped["w"][::-1]), wk.lm("y ~ x + a", frame, weights="w")
    pd.testing.assert_series_equal(fit.coefficients, expected.coefficients)
    pd.testing.assert_series_equal(fit.predict(wrapped), expected.predict(frame))


def test_an_arrow_table_may_repeat_the_names_that_are_not_used():
    table = pa.table([[1, 2, 4], [1, 2, 3], [0] * 3, [0] * 3], names=["y", "x", "u", "u"])
    assert_close(wk.lm("y ~ x", table).coefficients, [-2 / 3, 1.5])
    with refusal("more than one column named 'u'"):
        wk.lm("y ~ u", table)

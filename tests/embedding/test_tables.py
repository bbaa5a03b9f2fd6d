"""Polars frames and Arrow tables give what pandas gives."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import wilkinson as wk
from wilkinson.modelframe.expressions import scope

COLUMNS = {
    "y": [1.0, 3.0, 2.0, 5.0, None, 4.0, 8.0, 7.0, 2.5, 6.0, 1.5],
    "x": [1, 2, 3, None, 5, 6, 7, 9, 4, 2, 8],
    "s": ["b", "a", "B", "a", "b", None, "B", "a", "b", "B", "a"],
    "l": [True, False, None, True, False, True, True, False, False, False, True],
    "day": [datetime.date(2020, 1, day) for day in (1, 5, 2, 9, 4, 7, 3, 20, 11, 13, 30)],
}
FORMULA = "y ~ scale(x) + s + l + day"


def in_chunks(columns):
    table = pa.table(columns)
    return pa.concat_tables([table.slice(0, 4), table.slice(4)])


@pytest.fixture(params=[pl.DataFrame, pa.table, in_chunks], ids=["polars", "arrow", "chunked arrow"])
def make(request):
    return request.param


@pytest.mark.parametrize("sparse", [False, True])
def test_the_matrix_does_not_depend_on_the_library(make, sparse):
    got, expected = (wk.model_matrix(FORMULA, one(COLUMNS), sparse) for one in (make, pd.DataFrame))
    assert got.columns == expected.columns
    assert got.rows.tolist() == [0, 1, 6, 7, 8, 9, 10]
    assert_array_equal(np.asarray(got), np.asarray(expected))
    assert_array_equal(got.y, expected.y)


def test_a_model_from_one_library_predicts_for_another(make):
    table, frame = make(COLUMNS), pd.DataFrame(COLUMNS)
    expected = wk.lm(FORMULA, frame).predict(frame)
    assert_array_equal(wk.lm(FORMULA, table).predict(frame), expected)
    assert_array_equal(wk.lm(FORMULA, frame).predict(table), expected)


def test_only_the_columns_used_are_read(make, monkeypatch):
    read, read_column = [], scope.read_column
    monkeypatch.setattr(scope, "read_column", lambda column: read.append(column) or read_column(column))
    wk.lm("y ~ x + I(x^2)", make(COLUMNS | {"nested": [[1, 2]] * 11}))
    assert len(read) == 2
    assert not any(isinstance(column, pd.Series) for column in read)


def test_a_polars_enum_keeps_its_order():
    size = pl.Series(["mid", "hi", "lo"], dtype=pl.Enum(["lo", "unused", "mid", "hi"]))
    assert wk.model_matrix("~ size", pl.DataFrame({"size": size})).design.levels == {"size": ("lo", "mid", "hi")}


def test_a_polars_categorical_is_sorted_since_its_order_is_an_accident():
    frame = pl.DataFrame({"g": pl.Series(["q", "r", "p"], dtype=pl.Categorical)})
    assert wk.model_matrix("~ g", frame).design.levels == {"g": ("p", "q", "r")}
    assert_array_equal(wk.model_matrix("~ 0 + g", frame.sort("g")).X, np.eye(3))


@pytest.mark.parametrize("count", [127, 128, 255, 256, 2**15 - 1, 2**15, 2**16])
@pytest.mark.parametrize("is_enum", [True, False], ids=["Enum", "Categorical"])
def test_a_null_is_told_from_the_last_level_at_every_width_of_code(count, is_enum):
    labels = [f"g{number:05}" for number in range(count)]
    dtype = pl.Enum(labels) if is_enum else pl.Categorical(pl.Categories.random())
    frame = pl.DataFrame({"g": pl.Series([*labels, None, labels[-1]], dtype=dtype)})
    matrix = wk.model_matrix("~ 0 + g", frame, sparse=True)
    assert matrix.X.tocsr().indices.tolist() == [*range(count), count - 1]
    without_nulls = wk.model_matrix("~ 0 + g", frame.head(count), sparse=True)
    assert without_nulls.X.tocsr().indices.tolist() == [*range(count)]


@pytest.mark.parametrize(
    ("dtype", "cells", "levels"),
    [
        (pl.Float32, [0.1, None, 0.3], ("0.1", "0.3")),
        (pl.UInt64, [2**64 - 2, None, 2**64 - 1], (str(2**64 - 2), str(2**64 - 1))),
        (pl.Boolean, [False, None, True], ("FALSE", "TRUE")),
    ],
)
def test_a_polars_column_keeps_its_type_despite_nulls(dtype, cells, levels):
    matrix = wk.model_matrix("~ 0 + factor(x)", pl.DataFrame({"x": pl.Series(cells, dtype=dtype)}))
    assert matrix.design.levels == {"factor(x)": levels}
    assert_array_equal(matrix.X, np.eye(2))


@pytest.mark.parametrize("name", ["*", "^a$"])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int64, pl.String, pl.Categorical], ids=str)
def test_a_polars_name_is_not_a_pattern(name, dtype):
    column = pl.Series([1, None, 2]).cast(pl.String).cast(dtype).alias(name)
    assert_array_equal(wk.model_matrix(f"~ 0 + factor(`{name}`)", pl.DataFrame([column])).X, np.eye(2))


@pytest.mark.parametrize("between", [0, 100, 40_000])
@pytest.mark.parametrize("before", [0, 1, 127, 250, 70_000])
@pytest.mark.parametrize("gaps", [[], [None]], ids=["complete", "with a null"])
def test_a_polars_categorical_has_no_levels_of_the_columns_that_share_its_categories(before, between, gaps):
    dtype = pl.Categorical(pl.Categories.random())
    shared = pl.Series([*map(str, range(before)), "q", *map(str, range(-between, 0)), "p"], dtype=dtype)
    matrix = wk.model_matrix("~ 0 + g", {"g": pl.Series(["q", *gaps, "p", "q"], dtype=shared.dtype)})
    assert matrix.columns == ("gp", "gq")
    assert_array_equal(matrix.X, [[0, 1], [1, 0], [0, 1]])


def test_an_ordered_arrow_dictionary_is_an_ordered_factor():
    size = pa.DictionaryArray.from_arrays([1, 2, 0], ["lo", "mid", "hi"], ordered=True)
    matrix = wk.model_matrix("~ size", pa.table({"size": size}))
    assert matrix.design.levels == {"size": ("lo", "mid", "hi")}
    assert matrix.columns == ("(Intercept)", "size.L", "size.Q")


def test_a_lazy_frame_is_asked_to_be_collected():
    with pytest.raises(wk.DataError, match="collect"):
        wk.lm(FORMULA, pl.LazyFrame(COLUMNS))


@pytest.mark.parametrize("late", [[], [None], ["a", None], ["new"]], ids=str)
@pytest.mark.parametrize(
    "head", [[None], ["b", "c"], list(map("id{}".format, range(1000)))], ids=["null", "few", "many"]
)
def test_polars_text_has_the_levels_that_its_first_rows_lack(head, late):
    text = [*(head * 300_000)[:150_000], *["c", "d"] * 80_000, *late]
    frame = wk.model_frame("~ g", pl.DataFrame({"g": text}, {"g": pl.String}), na_action="pass")
    assert list(frame["g"].cat.categories) == sorted(set(text) - {None})
    assert frame["g"].astype(object).where(frame["g"].notna(), None).tolist() == text

"""However a column is stored, it gives the result of the plain column."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traps.entry_points import (
    assert_close,
    assert_prediction_refused,
    assert_predicts,
    assert_refused,
    assert_same_model,
)

import wilkinson as wk


def series(dtype):
    return lambda cells: pd.Series(cells, dtype=dtype)


def objects(convert, blank):
    return lambda cells: pd.Series([blank if cell is None else convert(cell) for cell in cells], dtype=object)


def masked(dtype):
    def store(cells):
        filler = next(cell for cell in cells if cell is not None)
        gaps = [cell is None for cell in cells]
        return np.ma.array([filler if cell is None else cell for cell in cells], dtype, mask=gaps)

    return store


def chunked(cells):
    whole = pa.array([cells[0], *cells])
    return pa.chunked_array([whole[1:4], whole[:0], whole[4:]])


ANY_KIND = {"list": list, "tuple": tuple, "arrow": pa.array, "chunked": chunked, "polars": pl.Series}
NUMBERS = {
    **ANY_KIND,
    **{name: series(name) for name in ("float32", "Int8", "UInt64", "Float32", "int16[pyarrow]", "double[pyarrow]")},
    **{f"objects with {blank}": objects(int, blank) for blank in (None, np.nan, pd.NA, pd.NaT)},
    **{f"masked {dtype}": masked(dtype) for dtype in ("u1", ">i4", "f2", "O")},
    **{f"numpy {dtype}": lambda cells, dtype=dtype: np.array(cells, dtype) for dtype in ("f2", ">f8", "longdouble")},
    "strided": lambda cells: np.array(cells[::-1], float)[::-1],
    "sparse": lambda cells: pd.arrays.SparseArray(np.array(cells, float), fill_value=1),
    "index": lambda cells: pd.Index(cells, dtype="Int64"),
    "decimal": objects(Decimal, Decimal("NaN")),
    "decimal with a signalling NaN": objects(Decimal, Decimal("sNaN")),
    "fraction": objects(Fraction, None),
    "numpy scalars": objects(np.int8, np.float32("nan")),
    "masked scalars": lambda cells: list(masked(float)(cells)),
    "arrow decimal": lambda cells: pa.array(cells, pa.decimal128(9, 2)),
    "arrow NaN": lambda cells: pa.array(np.array(cells, float)),
    "polars decimal": lambda cells: pl.Series(cells).cast(pl.Decimal(9, 2)),
    "polars Int128": lambda cells: pl.Series(cells, dtype=pl.Int128),
}
LOGICALS = {
    **ANY_KIND,
    **{name: series(name) for name in ("boolean", "bool[pyarrow]")},
    **{f"objects with {blank}": objects(np.bool_, blank) for blank in (None, np.nan, pd.NA)},
    "masked": masked(bool),
}
TEXTS = {
    **ANY_KIND,
    **{name: series(name) for name in ("string[python]", "string[pyarrow]", "category")},
    **{f"objects with {blank}": objects(np.str_, blank) for blank in (np.nan, pd.NA, pd.NaT)},
    "masked": masked("U2"),
    "bytes": objects(str.encode, None),
    "numpy strings": lambda cells: np.array(cells, np.dtypes.StringDType(na_object=None)),
    "sparse": lambda cells: pd.arrays.SparseArray(np.array(cells, object)),
    "arrow large": series(pd.ArrowDtype(pa.large_string())),
    "arrow view": lambda cells: pa.array(cells, pa.string_view()),
    "arrow dictionary": lambda cells: pa.array(["B", "a", "é", *cells]).dictionary_encode("encode")[3:],
    "polars categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "polars enum": lambda cells: pl.Series(cells, dtype=pl.Enum(["B", "a", "unused", "é"])),
}
KINDS = {
    "number": ([3, 1, 100, 0], NUMBERS, "float64", "y ~ v + I(v^2)"),
    "code": ([3, 1, 100, 0], NUMBERS, "float64", "y ~ factor(v)"),
    "logical": ([True, False], LOGICALS, object, "y ~ v + I(v * z)"),
    "text": (["a", "é", "B"], TEXTS, object, "y ~ v + I((v == 'a') * z)"),
}


def assert_storage_is_immaterial(kind, storage, cells):
    _, storages, plain, formula = KINDS[kind]
    others = dict(zip(("y", "z"), np.random.default_rng(0).normal(size=(2, len(cells))), strict=True))
    assert_same_model(formula, {**others, "v": storages[storage](cells)}, {**others, "v": np.array(cells, plain)})


@pytest.mark.parametrize(("kind", "storage"), [(kind, storage) for kind in KINDS for storage in KINDS[kind][1]])
def test_every_storage_gives_the_plain_result(kind, storage, rows):
    values = KINDS[kind][0]
    assert_storage_is_immaterial(kind, storage, [None, *values * (rows // len(values)), None])


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(st.data())
def test_storage_is_immaterial_wherever_the_gaps_lie(draws):
    kind = draws.draw(st.sampled_from(list(KINDS)))
    values, storages, _, _ = KINDS[kind]
    extra = draws.draw(st.lists(st.sampled_from([None, *values]), max_size=8))
    cells = draws.draw(st.permutations(values * 3 + extra))
    # Types are guessed from the first cells, so a long gap may come first.
    gap = [None] * draws.draw(st.sampled_from([0, 70, 1100]))
    assert_storage_is_immaterial(kind, draws.draw(st.sampled_from(list(storages))), gap + cells)


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, lambda columns: pa.table(columns).to_pandas()])
def test_every_kind_of_table_gives_the_plain_result_when_levels_first_appear_late(table, any_rows):
    rng = np.random.default_rng(0)
    g = [*np.repeat(["c", "b", "a"], any_rows // 3)[:-1].tolist(), None]
    columns = {"y": rng.normal(size=any_rows), "n": rng.integers(-2, 1, any_rows, np.int8), "g": g}
    plain = {**columns, "n": columns["n"].astype(float), "g": pd.Categorical(g)}
    assert_same_model("y ~ g + factor(n)", table(columns), plain)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "uint64", "Int8", "uint8[pyarrow]"])
def test_integer_arithmetic_never_wraps(dtype, rows):
    limits = np.iinfo(dtype.lower().partition("[")[0])
    cells = [limits.max, limits.min, 3, limits.max - 1] * (rows // 4)
    data = pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "z": pd.Series(cells[::-1], dtype=dtype)})
    x, z = np.array(cells, float), np.array(cells[::-1], float)
    formula = "~ 0 + I(x^2) + I(x + z) + I(x - z) + I(-x) + abs(x) + I(x * sum(z)) + x:z"
    expected = np.column_stack([x**2, x + z, x - z, -x, abs(x), x * z.sum(), x * z])
    matrix = wk.model_matrix(formula, data)
    assert_close(matrix.X, expected)
    assert_close(matrix.design.matrix(data, sparse=True).X.toarray(), expected)
    assert_close(wk.lm("I(2 * x * z) ~ 0 + x:z", data).coefficients, [2])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int64", "uint64"])
def test_integer_levels_may_span_their_whole_type(dtype, any_rows):
    levels = [np.iinfo(dtype).min, 5, np.iinfo(dtype).max]
    data = {"g": np.tile(np.array(levels, dtype), any_rows // 3), "y": np.tile([1.0, 2, 4], any_rows // 3)}
    fit = wk.lm("y ~ 0 + factor(g)", data)
    assert fit.design.columns == tuple(f"factor(g){level}" for level in levels)
    assert_close(fit.coefficients, [1, 2, 4])


@pytest.mark.parametrize("store", [*ANY_KIND.values(), series("Int64"), series("uint64[pyarrow]"), masked("i8")])
def test_large_ids_stay_distinct(store, rows):
    ids = [2**62, 2**62 + 1, 2**62 + 2]
    data = {"id": store([*ids * (rows // 3), None]), "y": [1, 2, 4] * (rows // 3) + [9]}
    for term in ("factor(id)", "C(id)", "as.character(id)"):
        assert_predicts(wk.lm(f"y ~ {term}", data), {"id": ids[::-1]}, [4, 2, 1])


def test_ids_beyond_64_bits_stay_distinct():
    ids = [10**20, 10**20 + 1, 10**20 + 2]
    for cells in (ids, list(map(Decimal, ids))):
        assert len(wk.model_matrix("~ factor(id)", {"id": [1, *cells]}).columns) == 4


SECONDS = np.array([1_700_006_400, -86_400, np.nan, 86_400])
INSTANTS = pd.Series(pd.to_datetime([1_700_006_400, -86_400, None, 86_400], unit="s"))
SPANS = INSTANTS - pd.Timestamp(0)
DATES = [None if pd.isna(instant) else instant.date() for instant in INSTANTS]
NAIVE_COLUMNS = [
    *(INSTANTS.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")),
    INSTANTS.astype(object),
    INSTANTS.to_numpy().astype("M8[h]"),
    INSTANTS.astype("timestamp[ms][pyarrow]"),
]
ZONED_COLUMNS = [
    INSTANTS.dt.tz_localize("UTC").dt.tz_convert(datetime.timezone(datetime.timedelta(hours=9))),
    pa.array(INSTANTS).cast(pa.timestamp("us", "Asia/Tokyo")),
    pl.Series(INSTANTS.dt.as_unit("us")).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
]
DATETIME_COLUMNS = NAIVE_COLUMNS + ZONED_COLUMNS
DATE_COLUMNS = [
    *(store(DATES) for store in (list, pa.array, pl.Series, series("date64[pyarrow]"))),
    np.array(DATES, "M8[D]"),
]
DURATION_COLUMNS = [
    *(SPANS.dt.as_unit(unit) for unit in ("s", "ns")),
    *(SPANS.astype(object), SPANS.to_numpy().astype("m8[D]"), pa.array(SPANS), pl.Series(SPANS.dt.as_unit("ms"))),
]


@pytest.mark.parametrize(
    ("columns", "unit"), [(DATETIME_COLUMNS, 1), (DATE_COLUMNS, 86_400), (DURATION_COLUMNS, 1)], ids=["s", "d", "span"]
)
def test_times_are_numbers_in_a_fixed_unit(columns, unit):
    for column in columns:
        assert_close(wk.model_matrix("~ 0 + t", {"t": column}, na_action="pass").X[:, 0], SECONDS / unit, 0)


@pytest.mark.parametrize("term", ["t", "as.numeric(t)", "scale(t)", "I(t - min(t))", "factor(t)"])
@pytest.mark.parametrize("learned", [INSTANTS, DATES], ids=["datetimes", "dates"])
def test_new_times_are_converted_to_the_unit_that_was_learned(term, learned):
    fit = wk.lm(f"y ~ {term}", {"y": SECONDS / 1e9, "t": learned})
    for column in NAIVE_COLUMNS + DATE_COLUMNS:
        assert_predicts(fit, {"t": column}, SECONDS / 1e9)


def test_a_duration_is_not_taken_for_an_instant():
    assert_prediction_refused(wk.lm("y ~ t", {"y": SECONDS, "t": INSTANTS}), {"t": SPANS}, "duration")


def test_large_ids_are_told_apart_when_rows_are_chosen():
    data, env = {"id": [2**62, 2**62 + 1, 7]}, {"wanted": [2**62], "one": 2**62}
    for subset in ("id %in% wanted", "id == one"):
        assert list(wk.model_matrix("~ id", data, subset=subset, env=env).rows) == [0]


CALENDAR = {
    "day": np.datetime64("2020-01-01") + np.arange(5).astype("m8[D]"),
    "moment": np.datetime64("2020-01-01T00:00:00") + np.arange(5).astype("m8[h]"),
    "wait": np.arange(5).astype("m8[h]"),
}


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        ('day + 1 == "2020-01-03"', [1]),
        ('7 + day - 2 >= "2020-01-09"', [3, 4]),
        ('pmax(day, median(day)) == "2020-01-03"', [0, 1, 2]),
        ('ifelse(day > mean(day), min(day), day) == "2020-01-01"', [0, 3, 4]),
        ('min(day) + (max(day) - day) < "2020-01-02"', [4]),
        ('moment + wait == "2020-01-01 04:00"', [2]),
        ("moment - min(moment) == wait", [0, 1, 2, 3, 4]),
        ('(day - 1) %in% c("2020-01-01", "2020-01-03")', [1, 3]),
    ],
)
def test_a_date_stays_a_date_through_arithmetic(test, rows):
    assert np.flatnonzero(wk.model_frame(f"~ I({test})", CALENDAR).iloc[:, 0]).tolist() == rows


@pytest.mark.parametrize(
    "mixed",
    [
        "moment - day",
        "moment - min(day)",
        "day > median(moment)",
        "day + 1 + wait",
        "day - min(day) > wait",
        "pmin(day, moment)",
        "day + wait / 2",
        "-wait + day",
        "day - 2 * wait",
        "moment %in% seq(min(day), max(day))",
        "scale(moment, center = min(day))",
        "cut(moment, range(day))",
        "day %in% quantile(moment)",
    ],
)
def test_days_are_never_mixed_with_seconds(mixed):
    assert_refused(f"wait ~ I({mixed})", CALENDAR, "dates count days")


def test_text_and_times_become_dates():
    data = CALENDAR | {"text": ["2020-01-01", "2020-01-02T23:00-05:00", None, "2020-01-04 10:00", "2020-01-06"]}
    matrix = wk.model_matrix("~ 0 + I(as.Date(text) - day) + I(day - as.Date(moment))", data)
    assert matrix.X.tolist() == [[0, 0], [0, 1], [0, 3], [1, 4]]
    assert_refused("wait ~ as.Date(text)", data | {"text": ["03/04/2020"] * 5}, "'03/04/2020' is not a date")
    assert_refused("wait ~ as.Date(text)", data | {"text": ["today"] * 5}, "'today' is not a date")


def test_even_periods_are_named_for_their_first_days():
    periods = wk.model_frame("~ cut(day, 2)", CALENDAR).iloc[:, 0]
    assert periods.tolist() == ["2020-01-01"] * 2 + ["2020-01-03"] * 3


def test_categories_of_narrow_floats_are_their_decimals():
    assert wk.model_matrix("~ g", {"g": pd.Categorical(np.float32([0.1, 0.2]))}).design.levels == {"g": ("0.1", "0.2")}


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize(
    "term",
    ["I(dose <= 0.2)", "I(0.1 != dose)", "I(dose %in% c(0.1, 0.3))", "cut(dose, c(0, 0.1, 0.2, 0.3))", "factor(dose)"],
)
def test_a_narrow_float_is_the_decimal_that_it_was_written_as(dtype, term):
    plain = pd.DataFrame({"y": [1, 3, 2, 5, 4, 8], "dose": [0.1, 0.1, 0.2, 0.2, 0.3, 0.3]})
    assert_same_model(f"y ~ {term}", plain.astype({"dose": dtype}), plain)

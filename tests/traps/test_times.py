"""Time zones, periods, times of day and distant dates."""

import datetime
import hashlib
import json
from zoneinfo import ZoneInfo

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from traps.entry_points import assert_close, assert_prediction_refused, assert_predicts, assert_refused

import wilkinson as wk

NAIVE = pd.Series(pd.date_range("2020-01-01", periods=3))
BERLIN = NAIVE.dt.tz_localize("Europe/Berlin")
ZONED = [
    BERLIN,
    BERLIN.astype(object),
    pa.array(BERLIN),
    pl.Series(BERLIN),
    NAIVE.dt.tz_localize(ZoneInfo("Europe/Berlin")),
    NAIVE.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=1))),
]


def partitioned(columns):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(pd.DataFrame(columns), 2)


@pytest.mark.parametrize(
    "test",
    [
        "t >= '2020-01-02'",
        "'2020-01-01 23:30' < t",
        "t >= '2020-01-01T23:00Z'",
        "t + 60 > '2020-01-02'",
        "t %in% c('2020-01-02', '2020-01-03 00:00')",
        "as.Date(t) >= '2020-01-02'",
        "factor(t) != '2020-01-01'",
        "pmax(t, min(t)) >= '2020-01-02'",
    ],
)
def test_a_written_time_is_in_the_zone_of_the_column(test):
    for table in (*({"y": [0, 1, 1], "t": column} for column in ZONED), partitioned({"y": [0, 1, 1], "t": BERLIN})):
        fit = wk.lm(f"y ~ I({test})", table)
        assert_close(fit.coefficients, [0, 1])
        for new in (BERLIN.dt.tz_convert("America/Lima"), NAIVE.dt.date):
            assert_predicts(fit, {"t": new}, [0, 1, 1])


@pytest.mark.parametrize("term", ["t", "as.numeric(t)", "factor(t)"])
def test_times_with_and_without_a_zone_do_not_stand_for_each_other(term):
    for zoned in ZONED:
        for learned, new in ((zoned, NAIVE), (NAIVE, zoned)):
            assert_prediction_refused(wk.lm(f"y ~ {term}", {"y": [1, 2, 4], "t": learned}), {"t": new}, "time zone")


@pytest.mark.parametrize("term", ["I(t - naive)", "I(t > min(naive))", "I(naive > '2020-01-02T00:00+01:00')", "both"])
def test_times_with_and_without_a_zone_are_not_mixed(term):
    data = {"y": [1, 2, 4], "t": BERLIN, "naive": NAIVE, "both": [BERLIN[0], NAIVE[1], None]}
    assert_refused(f"y ~ {term}", data, "time zone")


def test_an_hour_that_clocks_repeat_is_two_levels_and_needs_its_offset():
    data = {"y": [1, 2], "t": pd.date_range("2020-10-25 00:30Z", periods=2, freq="h").tz_convert("Europe/Berlin")}
    assert wk.lm("y ~ factor(t)", data).rank == 2
    assert_refused("y ~ I(t > '2020-10-25 02:30')", data, "skip or repeat")


def test_a_file_that_names_no_zone_reads_written_times_in_utc():
    document = json.loads(wk.model_matrix("~ I(t >= '2020-01-02')", {"t": BERLIN}).design.to_json())
    del document["content"]["zones"]
    document["sha256"] = hashlib.sha256(json.dumps(document["content"], sort_keys=True).encode()).hexdigest()
    assert_close(wk.Design.from_json(json.dumps(document)).matrix({"t": BERLIN}).X[:, 1], [0, 0, 1])


MONTHS = pd.Series(pd.PeriodIndex(["1970-11", None, "1970-02", "1971-01"], freq="M"))
TIMES = [datetime.time(0, 0, 10), None, datetime.time(0, 0, 1), datetime.time(0, 0, 12)]


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        *((one, ("1970-02", "1970-11", "1971-01")) for one in (MONTHS, MONTHS.astype(object), pa.array(MONTHS))),
        *((store(TIMES), ("00:00:01", "00:00:10", "00:00:12")) for store in (pd.Series, pa.array, pl.Series)),
    ],
)
def test_periods_and_times_of_day_are_groups_or_numbers_as_asked(column, levels):
    data = {"y": [10, 0, 1, 12], "t": column}
    for table in (data, partitioned(data)) if isinstance(column, pd.Series) else (data,):
        assert_refused("y ~ t", table, r"factor\(t\).*as\.numeric\(t\)", [wk.lm])
        grouped, counted = wk.lm("y ~ factor(t)", table), wk.lm("y ~ as.numeric(t)", table)
        assert grouped.design.levels["factor(t)"] == levels
        assert_close(counted.coefficients, [0, 1])
        for fit in (grouped, counted):
            assert_predicts(fit, data, [10, np.nan, 1, 12])
            assert_predicts(fit, {"t": levels}, [1, 10, 12])
        assert wk.lm("y ~ 1", table, subset=f"t >= '{levels[1]}'").nobs == 2


def test_periods_of_another_length_are_refused():
    fit = wk.lm("y ~ as.numeric(t)", {"y": [10, 0, 1, 12], "t": MONTHS})
    assert_prediction_refused(fit, {"t": MONTHS.dt.asfreq("D")}, r"period\[M\].*period\[D\]")


@pytest.mark.parametrize("store", [list, pa.array, pl.Series])
@pytest.mark.parametrize(("kind", "ticks"), [(datetime.date, 1), (datetime.datetime, 86_400)])
def test_the_first_and_last_dates_are_dates(store, kind, ticks):
    data = {"t": store([kind(9999, 12, 31), None, kind(1, 1, 1)])}
    matrix = wk.model_matrix("~ 0 + t + as.numeric(t == '9999-12-31')", data)
    days = [(kind(*day) - kind(1970, 1, 1)).days for day in ((9999, 12, 31), (1, 1, 1))]
    assert matrix.X.T.tolist() == [[day * ticks for day in days], [1, 0]]

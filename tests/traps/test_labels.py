"""When two labels are equal, when labels are numbers in disguise, and what order levels stand in."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from traps.entry_points import (
    assert_close,
    assert_prediction_refused,
    assert_predicts,
    assert_refused,
    assert_same_model,
    refusal,
)

import wilkinson as wk


def groups(labels):
    """Each label three times, with responses whose mean is its position."""
    column = pd.Series(labels).repeat(3).reset_index(drop=True)
    return pd.DataFrame({"g": column, "y": np.repeat(np.arange(len(labels)), 3) + np.tile([-1.0, 0, 1], len(labels))})


def partitioned(*frames):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(frames.__getitem__, range(len(frames)), meta=frames[0][:0], enforce_metadata=False)


@pytest.mark.parametrize("term", ["g", "factor(g)", "C(g, sum)", "relevel(factor(g), '3.9')", "as.numeric(factor(g))"])
@pytest.mark.parametrize(("known", "other"), [("3.1", "3.10"), ("2", "2.0"), ("100000", "1e+05")])
def test_text_equals_only_the_same_text(term, known, other):
    data = groups([known, "3.9"])
    for table in (data, dd.from_pandas(data, 2)):
        fit = wk.lm(f"y ~ {term}", table)
        assert_prediction_refused(fit, {"g": [other]}, "never seen")
        assert_predicts(fit, {"g": [float(other)]}, [0])


@pytest.mark.parametrize("term", ["factor(g)", "C(g, sum)", "relevel(factor(g), '3.90')", "interaction(g)"])
@pytest.mark.parametrize("store", [list, pd.Categorical])
def test_a_stored_number_equals_any_text_of_its_value(term, store):
    fit = wk.lm(f"y ~ {term}", groups(store([3.1, 3.9])))
    for model in (fit, pickle.loads(pickle.dumps(fit))):
        assert_predicts(model, {"g": ["3.10", "3.1", "3.90"]}, [0, 0, 1])


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("g == '3.10'", 0),
        ("'3.10' != g", 6),
        ("g %in% c('3.10', '3.9')", 3),
        ("is.na(factor(g, levels = c('3.10', '3.9')))", 3),
        ("g == 3.10", 3),
        ("as.numeric(g) == '3.10'", 3),
    ],
)
def test_operators_and_functions_match_labels_alike(test, count):
    assert wk.model_frame(f"~ I({test})", groups(["3.1", "3.9"])).iloc[:, 0].sum() == count


def test_a_reference_or_a_setting_must_be_the_same_text():
    data = groups(["3.1", "3.9"]).assign(h=["u", "v"] * 3)
    assert_refused("y ~ relevel(factor(g), '3.10')", data, "ref must be")
    with refusal("3.10"):
        wk.emmeans(wk.lm("y ~ g + h", data), "h", at={"g": "3.10"})


def test_a_number_that_equals_two_texts_is_refused():
    data = groups(["3.1", "3.10", "3.9"])
    for table in (data, dd.from_pandas(data, 3)):
        fit = wk.lm("y ~ factor(g)", table)
        assert_predicts(fit, {"g": ["3.10", "3.1"]}, [1, 0])
        assert_prediction_refused(fit, {"g": [3.1]}, "'3.1', '3.10'")
    for term in ("I(g == 3.1)", "I(3.1 == g)", "I(g %in% c(3.1, 4))", "factor(g, levels = c(3.1, 3.9))"):
        assert_refused(f"y ~ {term}", data, "'3.1', '3.10'")


@pytest.mark.parametrize("term", ["factor(g)", "as.character(g)"])
def test_partitions_of_integers_and_of_floats_share_their_levels(term):
    data = groups([7, 100_000])
    assert_close(wk.lm(f"y ~ 0 + {term}", partitioned(data, data.astype(float))).coefficients.sort_values(), [0, 1])


AGES = [str(age) for age in range(35, 43)]
DISGUISED = [
    ["1.5", "2", ".", "3.5"],
    ["1.5", "2", "", "n/a"],
    [*AGES, "#DIV/0!"],
    [*AGES, "about 40"],
    [*AGES, "\uff14\uff13"],
    ["11.0 kg", "12.5 kg", "9.1 kg"],
    ["\u22121.5", "2", "3"],
    ["3,7", "4,1"],
    ["$1,200", "$950"],
    ["0.4", "0.7", "<0.1"],
    pd.Categorical([21, 35, 50, "80 or older"], [21, 35, 50, "80 or older"], ordered=True),
    pd.Categorical([*AGES, "?"]),
]


@pytest.mark.parametrize("labels", DISGUISED, ids=lambda labels: ascii(labels[-1]))
def test_numbers_in_disguise_are_refused_however_few(labels):
    data = groups(labels)
    assert_refused("y ~ g", data, r"look like numbers.*as\.numeric\(.*factor\(g\)")
    assert wk.lm("y ~ factor(g)", data).rank == len(labels)
    with refusal("look like numbers"):
        wk.lm("y ~ g", dd.from_pandas(data, 3))


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "3+"],
        ["K", "1", "2", "12"],
        ["1st", "2nd", "3rd"],
        ["10 mg", "20 mg", "placebo"],
        ["0-10", "10-30", "61+"],
        ["1.2.3", "1.2.4"],
        ["2019", "2020"],
        pd.Categorical(["0.0cwt", "0.2cwt", "0.4cwt"]),
        pd.Categorical([0, 1, 2, "3+"]),
        pd.Categorical([str(number) for number in range(300, 340)]),
    ],
    ids=lambda labels: labels[-1],
)
def test_codes_stay_a_factor(labels):
    assert wk.lm("y ~ g", groups(labels)).rank == len(labels)


def test_as_numeric_reads_wide_digits_and_minus_signs_but_not_powers():
    assert_close(
        wk.model_matrix("~ 0 + as.numeric(g)", {"g": ["\u22121.5", "\uff14\uff0e\uff15"]}).X[:, 0], [-1.5, 4.5]
    )
    assert_refused("~ as.numeric(g)", {"g": ["10\u00b2"]}, "not a number", [wk.model_matrix])


@pytest.mark.parametrize("function", ["as.numeric", "as.integer"])
@pytest.mark.parametrize("labels", [[4, 6, 8], ["4", "6", "8"], [0, 1, 2], [3, 2, 1]])
def test_a_factor_of_numbers_has_two_numeric_readings(function, labels):
    data = groups(pd.Categorical(labels, labels))
    for table in (data, dd.from_pandas(data, 2)):
        assert_refused(f"y ~ {function}(g)", table, r"as\.character\(.*factor\(", [wk.lm])
    matrix = wk.model_matrix(f"~ 0 + {function}(as.character(g)) + {function}(factor(g))", data)
    assert matrix.X[::3].T.tolist() == [[*map(int, labels)], [1, 2, 3]]


def test_readings_that_agree_are_not_refused():
    assert_close(wk.lm("y ~ as.numeric(g)", groups(pd.Categorical([1, 2, 3]))).coefficients, [-1, 1])


@pytest.mark.parametrize("dtype", [object, "interval"])
@pytest.mark.parametrize("term", ["g", "factor(g)", "ordered(g)"])
def test_intervals_stand_in_order_of_value(dtype, term):
    data = groups(pd.IntervalIndex.from_breaks([-20, -5, 5, 10, 100])).astype({"g": dtype})[::-1]
    for table in (data, partitioned(data[:5], data[5:])):
        assert wk.lm(f"y ~ {term}", table).design.levels[term] == ("(-20, -5]", "(-5, 5]", "(5, 10]", "(10, 100]")


def ranked(*rankings):
    return [groups(pd.Categorical(levels, levels, ordered=True)) for levels in map(str.split, rankings)]


def in_parts(frames, folder):
    for number, frame in enumerate(frames):
        frame.to_parquet(folder / f"{number}.parquet")
    return dd.read_parquet(folder), pa.concat_tables(map(pa.Table.from_pandas, frames))


@pytest.mark.parametrize("rankings", [("mid hi", "lo mid hi"), ("mid hi", "lo mid"), ("hi", "lo hi", "lo mid hi")])
def test_ordered_levels_take_the_one_order_that_agrees_with_all_parts(rankings, tmp_path):
    for table in in_parts(ranked(*rankings), tmp_path):
        for term in ("g", "factor(g)", "C(g, sum)"):
            assert wk.lm(f"y ~ {term}", table).design.levels[term] == ("lo", "mid", "hi")
        assert_close(wk.lm("y ~ I(g > 'lo')", table).design.matrix({"g": ["lo", "mid"]}).X[:, 1], [0, 1])


@pytest.mark.parametrize("rankings", [("lo mid", "mid lo"), ("lo hi", "mid hi")])
def test_parts_that_give_no_one_order_are_refused(rankings, tmp_path):
    for table in in_parts(ranked(*rankings), tmp_path):
        assert_refused("y ~ g", table, "order of '(lo|mid)', '(lo|mid)'", [wk.lm])


def test_arrow_chunks_may_hold_more_levels_together_than_their_codes_can_count():
    names = [[f"{letter}{number:02}" for number in range(100)] for letter in "abc"]
    codes = pa.array([*range(100), None], pa.int8())
    column = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, part) for part in names])
    y = np.cos(np.arange(303))
    assert_same_model("y ~ g", pa.table({"y": y, "g": column}), {"y": y, "g": column.to_pylist()})


def test_an_old_polars_is_named(monkeypatch):
    data = pl.DataFrame({"y": [1, 2, 4], "g": ["a", "b", "a"]})
    monkeypatch.setattr(pl, "__version__", "1.9.0")
    assert_refused("y ~ g", data, r"Polars 1\.32.*1\.9\.0")


@pytest.mark.parametrize("contrast", [[2, -1, -1], pd.Series({"c": -1, "a": 2, "b": -1}), lambda _: [[2], [-1], [-1]]])
def test_a_vector_of_contrasts_is_completed(contrast):
    data = groups(["a", "b", "c"])
    for table in (data, dd.from_pandas(data, 2)):
        fit = wk.lm("y ~ g", table, contrasts={"g": contrast})
        assert_close(fit.design.matrix(data[::3]).X[:, 1:].T, [[2, -1, -1], [0, -(0.5**0.5), 0.5**0.5]])
        assert_predicts(fit, data[::3], [0, 1, 2])


def test_a_matrix_of_contrasts_keeps_its_width_as_in_r():
    assert wk.lm("y ~ g", groups(["a", "b", "c"]), contrasts={"g": [[2], [-1], [-1]]}).rank == 2

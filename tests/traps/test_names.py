"""A name has one identity however it is quoted, whatever is saved loads, and large ids stay distinct."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from traps.entry_points import assert_close, assert_predicts, assert_refused, refusal, sample

import wilkinson as wk

D = sample(24).rename(columns={"z": "a b"})
SPELLINGS = [("`a b`", 'Q("a b")'), ("x", "Q('x')"), ("`x`", "x"), ("log(w + 1)", 'log(Q("w") + 1)')]
SPELLINGS += [("I(scale(`a b`)^2)", 'I(scale(Q("a b"))^2)')]
SPELLINGS += [pair[::-1] for pair in SPELLINGS]


@pytest.mark.parametrize(("first", "second"), SPELLINGS)
def test_two_spellings_are_one_variable_under_the_first_label(first, second):
    fit, [label] = wk.lm(f"y ~ a + {first}", D), wk.Formula(f"~ {first}").terms
    assert wk.lm(f"y ~ a + {first} + {second} + {first}:{second}", D).design.terms == ("a", label)
    assert wk.lm(f"y ~ a + {first} - {second}", D).design.terms == ("a",)
    assert fit.formula.update(f". ~ . - {second}").terms == ("a",)
    assert wk.update(fit, f". ~ . + a:{second}").design.terms == ("a", label, f"a:{label}")
    assert str(wk.drop1(fit, [second])) == str(wk.drop1(fit, [first]))
    assert list(wk.add1(fit, f"~ a + b + {second}").to_pandas().index) == ["<none>", "b"]
    assert_refused(f"{first} ~ a + {second}", D, "also a term")


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 2)])
def test_a_quoted_name_is_taken_out_of_the_dot(make):
    fit = wk.lm('y ~ . - Q("a b") - Q("w")', make(D))
    assert fit.design.terms == ("x", "a", "b")
    assert_predicts(fit, D[["x", "a", "b"]], wk.lm("y ~ x + a + b", D).fitted_values)


def test_a_misspelling_in_quotes_is_not_removed_in_silence():
    assert_refused('y ~ . - Q("a c")', D, "no column 'a c'")


def test_labels_keep_the_quotes_that_were_written():
    assert wk.model_matrix('~ Q("a b") + log(Q("w")) + Q("b")', D).columns[1:] == ('Q("a b")', 'log(Q("w"))', 'Q("b")v')
    assert list(wk.model_frame('Q("y") ~ Q("a b")', D)) == ['Q("y")', 'Q("a b")']


@pytest.mark.parametrize(
    ("term", "key"),
    [('Q("g h")', "g h"), ('Q("g h")', "`g h`"), ("`g h`", "Q('g h')"), ('factor(Q("g h"))', "factor(`g h`)")],
)
def test_a_contrast_finds_its_factor_in_any_spelling_and_survives_update(term, key):
    fit = wk.lm(f"y ~ {term}", D.rename(columns={"a": "g h"}), contrasts={key: "contr.sum"})
    expected = wk.lm("y ~ a + x", D, contrasts={"a": "contr.sum"}).coefficients
    respelled = term.replace('Q("g h")', "`g h`") if "Q" in term else 'Q("g h")'
    assert_close(wk.update(fit, f". ~ {respelled} + x").coefficients, expected)


def test_two_contrasts_for_one_factor_are_refused():
    assert_refused(
        "y ~ a", D, "twice", [wk.lm, wk.model_matrix], contrasts={"a": "contr.sum", 'Q("a")': "contr.helmert"}
    )


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 2)])
@pytest.mark.parametrize("name", ["", ".", "..", " ", "`", "\\", "NA", "1", "$", "Q(", "a\nb"])
def test_any_column_that_the_dot_reaches_is_saved_updated_and_removed(name, make):
    data, plain = D[["y", "x", "w"]].rename(columns={"x": name}), wk.lm("y ~ x + w", D)
    fit = wk.lm("y ~ .", make(data))
    assert_predicts(fit, data, plain.fitted_values)
    assert wk.LinearModel.from_json(fit.to_json()).design.columns == fit.design.columns
    assert wk.update(fit, ". ~ . - w").design.columns == fit.design.columns[:2]
    assert wk.lm(fit.formula, data.assign(later=D["a b"])).design.columns == fit.design.columns
    assert wk.lm(f"y ~ . - Q({name!r})", make(data)).design.terms == ("w",)


def test_a_version_1_file_with_two_spellings_of_a_name_opens_and_predicts():
    fit = wk.LinearModel.from_json((Path(__file__).parents[1] / "embedding/saved/spellings-v1.json").read_text())
    assert fit.design.columns == ("(Intercept)", "x", 'Q("x")', 'scale(Q("z"))')
    assert_close(fit.predict({"x": [10], "z": [5]}), [1 + 2 * 10 + 3 * 5])


@pytest.mark.parametrize("change", [". ~ . + .:1", ". ~ . + z^2"])
def test_update_warns_once_with_or_without_an_offset(change):
    for formula in "y ~ x", "y ~ x + offset(w)":
        with pytest.warns(wk.WilkinsonWarning) as caught:
            wk.Formula(formula).update(change)
        assert len(caught) == 1


IDS = [2**60 + step for step in (0, 1, 2, 3, 1, 2)]
LARGE = [
    np.array(IDS),
    -np.array(IDS),
    np.array(IDS, np.uint64) + np.uint64(2**63),
    pd.array([*IDS[:5], None], "Int64"),
]


@pytest.mark.parametrize("ids", [*LARGE, pl.Series([None, *IDS[1:]]), IDS])
def test_large_ids_stay_distinct_in_a_frame_and_in_a_users_function(ids):
    data, present = {"id": ids}, [int(one) for one in ids if not pd.isna(one)]
    assert wk.model_frame("~ id", data)["id"].tolist() == present
    assert wk.model_frame("~ id", data, na_action="pass")["id"].dropna().tolist() == present
    env = {"last": lambda x: x % 4, "same": lambda x: x, "square": lambda x: x * x / 2**120}
    frame = wk.model_frame("~ last(id) + same(id) + square(id)", data, env=env)
    assert frame["last(id)"].tolist() == [one % 4 for one in present]
    assert frame["same(id)"].tolist() == present
    assert_close(frame["square(id)"], [one * one / 2**120 for one in present])


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 2)])
def test_a_function_of_large_ids_is_fitted_saved_and_predicted(make):
    data, env = pd.DataFrame({"id": [7, *IDS], "y": [0, 0, 5, 0, 0, 5, 0]}), {"is": np.equal, "wanted": 2**60 + 1}
    assert_predicts(wk.lm("y ~ is(id, wanted)", make(data), env=env), data, data["y"], env)


def test_a_function_that_needs_floats_is_told_how_to_get_them():
    with refusal(r"x \+ 0"):
        wk.model_frame("~ f(id)", {"id": IDS}, env={"f": np.log2})
    assert_close(wk.model_matrix("~ f(id + 0) - 1", {"id": IDS}, env={"f": np.log2}).X, [[60]] * 6)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64])
def test_small_integers_do_not_overflow_in_a_users_function(dtype):
    frame = wk.model_frame("~ f(k) + k", {"k": np.array([100, 2], dtype)}, env={"f": lambda k: -(k**10)})
    assert frame.to_dict("list") == {"f(k)": [-1e20, -1024], "k": [100, 2]}
    assert frame["k"].dtype == float

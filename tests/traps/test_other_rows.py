"""A user's function that treats a few rows apart, by what the other rows hold, is seen to."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from traps.entry_points import assert_prediction_refused, assert_predicts, refusal

import wilkinson as wk


def is_rare(column):
    column = pd.Series(np.asarray(column))
    return (column.map(column.value_counts(normalize=True)) < 0.01).to_numpy()


def table(seed):
    rng = np.random.default_rng(seed)
    k = rng.choice([0, 1, 3, 4], 5_000)
    k[rng.choice(5_000, 6, replace=False)] = 2
    g = np.array(list("abcde"), object)[k]
    return pd.DataFrame({"y": rng.normal(size=5_000), "x": rng.normal(size=5_000), "k": k, "half": k / 2, "g": g})


FUNCTIONS = {
    "f(g)": is_rare,
    "f(factor(g))": lambda g: is_rare(g) * 1.0,
    "f(as.character(g))": lambda g: np.where(is_rare(g), "a", g),
    "f(k)": lambda k: np.where(is_rare(k), 1, k),
    "f(half)": lambda k: np.where(is_rare(k), np.nan, k),
    "f(g, x)": lambda g, x: np.where(is_rare(g), 0, x),
    "f(x, g)": lambda x, g: np.column_stack([x, is_rare(g)]),
}


@pytest.mark.parametrize("term", FUNCTIONS)
def test_a_function_of_how_rare_a_level_is_cannot_predict(term):
    env = {"f": FUNCTIONS[term]}
    for data in map(table, range(10)):
        assert_prediction_refused(wk.lm(f"y ~ {term}", data, env=env), data[:3], "other rows", env)
    with refusal("other rows"):
        wk.lm(f"y ~ {term}", dd.from_pandas(data, 2), env=env)


def test_a_function_that_names_the_rare_level_can():
    data, env = table(0), {"f": lambda g: g == "c"}
    assert_predicts(wk.lm("y ~ f(g)", data, env=env), data, data.groupby(data.g == "c").y.transform("mean"), env)

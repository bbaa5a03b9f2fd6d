"""A bar between terms is never "or"."""

from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest
from traps.entry_points import assert_close, assert_predicts, assert_refused, refusal

import wilkinson as wk

D = pd.DataFrame({"y": [1, 3, 2, 5, 9, 4, 8, 7], "x": range(1, 9), "id": [0, 0, 1, 1, 2, 2, 3, 3]})
D = D.assign(a=D.x > 6, b=D.id == 0)
RANDOM = ["x + (x | id)", "(a | b)", "((a | b))", "x:(a | b)", "x * (a + (x | id))", "x / (a | b)", "(a | b) %in% x"]
RANDOM += ["(x + (a | b))^2", "x + (x || id)", "(0 + x | id)"]


@pytest.mark.parametrize("right", RANDOM)
def test_a_bar_in_parentheses_is_refused_with_its_meaning(right):
    message = r"random.*I\(a \| b\)"
    assert_refused(f"y ~ {right}", D, message)
    assert_refused(f"y ~ {right}", dd.from_pandas(D, 2), message, [wk.lm])
    with refusal(message):
        wk.update(wk.lm("y ~ x", D), f"~ {right}")


@pytest.mark.parametrize("right", ["x | id", "a | b", "1 | id", "x | id | a"])
def test_a_caller_that_reads_one_part_refuses_several(right):
    assert_refused(f"y ~ {right}", D, r"parts.*I\(a \| b\)", [wk.model_matrix, wk.model_frame])


def test_a_bar_is_or_in_a_call_on_the_left_and_in_subset():
    either = (D.a | D.b).to_numpy()
    assert_close(wk.model_matrix("~ I(a | b)", D).X[:, 1], either)
    assert_close(wk.model_matrix("~ ifelse((a | b), 1, 0)", D).X[:, 1], either)
    assert_close(wk.model_matrix("a | b ~ x", D).y, either)
    assert_close(wk.update(wk.lm("a | b ~ x", D), ". ~ 1").coefficients, [0.5])
    assert wk.model_matrix("y ~ x", D, subset="a | b").rows.tolist() == [0, 1, 6, 7]


@pytest.mark.parametrize("name", ["bar", "bar-in-parentheses"])
def test_a_version_1_file_in_which_a_bar_was_or_opens_and_predicts(name):
    fit = wk.LinearModel.from_json((Path(__file__).parents[1] / "embedding/saved" / f"{name}-v1.json").read_text())
    assert_predicts(fit, D[1:3], [(1 + 3 + 8 + 7) / 4, (2 + 5 + 9 + 4) / 4])
    assert "y ~ I(a | b)" in str(fit.summary())

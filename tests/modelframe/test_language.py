"""Parts, random-effect terms and specials, and what embedders ask of a design."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from r.recorded import DATA, R

import wilkinson as wk

WHOLE = "Surv(t, b) ~ scale(x) + (gappy | a/k) + (k || h) + strata(w) | poly(z, 2)"
READ = {"random": True, "specials": ["Surv", "strata"]}


def contents(m):
    return [
        m.X,
        *(term.Z.toarray() for term in m.random),
        *(np.asarray(one) for own in m.specials for one in own.arguments),
    ]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_the_whole_language_is_rebuilt_from_json_on_any_table(convert):
    expected = wk.model_matrices(WHOLE, DATA, **READ)
    assert [len(term.levels) for term in expected[0].random] == [4, 8, 6, 6]
    for m, theirs in zip(wk.model_matrices(WHOLE, convert(DATA), **READ), expected, strict=True):
        assert m.rows.tolist() == np.flatnonzero(DATA.gappy.notna()).tolist()
        again = wk.Design.from_json(m.design.to_json()).matrix(convert(DATA.iloc[m.rows]), response=True)
        for ours, rebuilt, wanted in zip(contents(m), contents(again), contents(theirs), strict=True):
            assert_allclose([ours, rebuilt], [wanted, wanted], atol=1e-12)


def test_a_formula_knows_its_parts_and_columns():
    formula = wk.Formula("y ~ x + log(z) | g")
    assert list(map(str, formula.parts)) == ["y ~ x + log(z)", "y ~ g"]
    assert formula.required_columns == ("y", "x", "z", "g")
    assert str(formula.right) == "~x + log(z) | g"
    assert str(formula.update(". ~ . - x | . + h")) == "y ~ log(z) | g + h"
    assert str(wk.Formula("y ~ x + (1 | g)").update(". ~ . + z - (1 | g)")) == "y ~ x + z"


@pytest.mark.parametrize("name", ["a b", "", ".", "`", "x + y", "TRUE", "é\n"])
def test_any_name_can_be_a_term(name):
    assert_array_equal(
        wk.model_matrix(wk.Formula.from_terms([wk.quote(name)], intercept=False), {name: [3, 4]}).X, [[3], [4]]
    )


def test_further_expressions_are_rs():
    formula = """qnorm(z/5) + pnorm(x) + logit(z/5) + C(a, contr.sdif)
        + C(factor(w), contr.poly(3, scores = c(1, 2, 5)))
        + addNA(factor(gappy > 0)) + bs(z, knots = 2, Boundary.knots = c(0, 9)) + M[, -1]"""
    m = wk.model_matrix(formula, DATA, env={"M": DATA[["x", "z", "y"]].to_numpy()})
    assert_allclose(m.X[:6], R["expressions"], atol=1e-12)


@pytest.mark.parametrize(
    "term", ['C(a, Treatment("q"))', 'C(a, levels=["q", "p", "r", "s"])', 'C(a, contr.treatment(base="q"))']
)
def test_a_baseline_in_other_tools_spelling(term):
    assert_array_equal(wk.model_matrix(term, DATA).X, wk.model_matrix('relevel(a, "q")', DATA).X)


def test_an_unseen_level_is_an_error_nan_or_zero():
    design, new = wk.model_matrix("x * k", DATA).design, {"x": 2, "k": "new"}
    with pytest.raises(wk.DataError, match="unseen=") as caught:
        design.matrix(new)
    assert (caught.value.column, caught.value.row, caught.value.levels) == ("k", 0, ("new",))
    assert_array_equal(design.matrix(new, unseen="nan").X, [[1, 2, np.nan, np.nan]])
    assert_array_equal(design.matrix(pd.Series(new), unseen="zero").X, [[1, 2, 0, 0]])


def test_declared_levels_and_all_dummies_can_be_kept():
    data = {"g": pd.Categorical(["b", "c"], list("abc"))}
    assert wk.model_matrix("g", data, drop_unused_levels=False).columns == ("(Intercept)", "gb", "gc")
    assert wk.model_matrix("g", data, full_rank=False).X.tolist() == [[1, 1, 0], [1, 0, 1]]


def test_one_hot_coding_needs_memory_of_the_order_of_its_result():
    data = {"g": pd.Categorical(np.arange(300_000) % 100_000)}
    wk.model_matrix("g", {"g": list("ab")}, sparse=True)
    tracemalloc.start()
    m, peak = wk.model_matrix("g", data, sparse=True, full_rank=False), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert m.shape == (300_000, 100_001)
    assert peak < 10 * (m.X.data.nbytes + m.X.indices.nbytes)


def test_a_design_tells_what_it_reads_and_learned():
    m = wk.model_matrix("log(t) ~ scale(x) * k + I(z / w)", DATA)
    design = m.design
    assert design.term_variables["scale(x):k"] == ("scale(x)", "k")
    assert design.variable_columns["I(z/w)"] == ("z", "w")
    assert design.learned("scale(x)")
    assert_allclose(design.matrix(DATA, response=True).y, np.log(DATA.t))
    assert_allclose(design.matrix(DATA[["k"]], terms=["k"]).X, m.X[:, design.term_columns["k"]])
    matrix, right = design.constraints("kv = 2 * scale(x) + 3")
    assert (matrix.tolist(), right.tolist()) == ([[0, -2, 1, 0, 0]], [3])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x * strata(a)", {"specials": ["strata"]}, "interaction"),
        ("y ~ x + strata(a)", {}, "specials="),
        ("y ~ (1 | x)", {"random": True}, "fractional"),
        ('y ~ C(k, levels=["u", "v", "u"])', {}, "repeat"),
        ("y ~ x || a", {"random": True}, "single"),
    ],
)
def test_nothing_is_dropped_or_reread_in_silence(formula, options, message):
    with pytest.raises(wk.WilkinsonError, match=message):
        wk.model_matrix(formula, DATA, **options)


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ x | 1", ". ~ . + w", "y ~ x + w | 1"),
        ("y ~ x | z", ". ~ . | 1", "y ~ x | 1"),
        ("y ~ x | .", ". ~ w", "y ~ w | ."),
    ],
)
def test_update_loses_no_part(old, change, new):
    assert wk.Formula(old).update(change) == wk.Formula(new)

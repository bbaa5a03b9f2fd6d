"""What a design tells an embedder, and the four things that an embedder can plug in."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import wilkinson as wk

DATA = {"y": [1, 3, 2, 6, 4, 9], "x": [1, 2, 3, 4, 5, 8], "g": ["a", "b", "c", "a", "b", "c"]}


def test_a_design_says_which_columns_belong_to_each_term():
    design = wk.model_matrix("y ~ g * poly(x, 2)", DATA).design
    assert design.term_columns == {"g": slice(1, 3), "poly(x, 2)": slice(3, 5), "g:poly(x, 2)": slice(5, 9)}
    assert design.assign.tolist() == [0, 1, 1, 2, 2, 3, 3, 3, 3]


def test_a_design_needs_only_what_is_evaluated_on_new_rows():
    design = wk.model_matrix("y ~ . - z + I(k * x / mean(z))", DATA | {"z": [2] * 6}, env={"k": 6}).design
    assert design.required_columns == ("x", "g")
    assert design.matrix({"x": [5], "g": ["c"]}).X.tolist() == [[1, 5, 0, 1, 15]]


def test_a_design_gives_each_factors_levels_and_contrasts():
    design = wk.model_matrix("~ C(g, sum) + I(x > 2) + x", DATA).design
    assert design.levels == {"C(g, sum)": ("a", "b", "c"), "I(x > 2)": ("FALSE", "TRUE")}
    assert design.contrasts["C(g, sum)"].T.to_dict("list") == {"a": [1, 0], "b": [0, 1], "c": [-1, -1]}


def test_a_factor_response_comes_as_codes_and_levels():
    matrix = wk.model_matrix('relevel(factor(g), "c") ~ x', DATA)
    assert matrix.design.response_levels == ("c", "a", "b")
    assert matrix.y.tolist() == [1, 2, 0, 1, 2, 0]
    assert wk.model_matrix("y ~ x", DATA).design.response_levels is None


def test_a_plain_function_takes_columns_and_named_constants():
    env = {"hinge": lambda x, at: np.maximum(x - at, 0)}
    design = wk.model_matrix("~ hinge(x, at = 3) - 1", DATA, env=env).design
    assert design.matrix({"x": [2, 10]}).X.tolist() == [[0], [7]]


def test_a_function_may_return_several_columns_or_a_factor():
    env = {"both": lambda x: pd.DataFrame({"up": x, "down": -x}), "side": lambda x: np.where(x > 3, "hi", "lo")}
    matrix = wk.model_matrix("~ both(x) + side(x)", DATA, env=env)
    assert matrix.columns == ("(Intercept)", "both(x)up", "both(x)down", "side(x)lo")
    assert matrix.X[1].tolist() == [1, 2, -2, 1]


def test_a_plain_function_that_looks_at_other_rows_cannot_predict():
    fit = wk.lm("y ~ share(x)", DATA, env={"share": lambda x: x / x.sum()})
    with pytest.raises(wk.WilkinsonError, match="Transform"):
        fit.predict({"x": [1, 2]})


def test_a_transform_learns_once_for_each_call_and_never_from_new_rows():
    totals = []
    share = wk.Transform(learn=lambda x: totals.append(x.sum()) or totals[-1], apply=lambda total, x: x / total)
    design = wk.model_matrix("~ share(x) + I(2 * share(y)) - 1", DATA, env={"share": share}).design
    loaded = wk.Design.from_json(design.to_json(), {"share": share})
    for one in design, loaded:
        assert one.matrix({"x": [46], "y": [100]}).X.tolist() == [[2, 8]]
    assert totals == [23, 25]


def test_an_error_in_a_function_is_reported_with_its_cause():
    with pytest.raises(wk.DataError, match="ZeroDivisionError"):
        wk.model_matrix("~ broken(x)", DATA, env={"broken": lambda x: 1 // 0})


def steps(levels):
    """Each coefficient is the difference between a level and the one before."""
    return pd.DataFrame(np.tri(len(levels))[:, 1:], list(levels), [f">={level}" for level in levels[1:]])


def test_a_contrast_may_be_a_function_of_the_levels_and_is_saved_as_its_matrix():
    fit = wk.lm("y ~ g", DATA, contrasts={"g": steps})
    assert fit.coefficients.to_dict() == pytest.approx({"(Intercept)": 3.5, "g>=b": 0, "g>=c": 2})
    assert wk.Design.from_json(fit.design.to_json()).matrix({"g": ["c"]}).X.tolist() == [[1, 1, 1]]


def test_a_contrast_of_the_wrong_height_names_the_levels():
    with pytest.raises(wk.DataError, match="'a', 'b', 'c'"):
        wk.lm("y ~ g", DATA, contrasts={"g": lambda levels: np.eye(2)})


def test_a_backend_of_ones_own_gives_every_table(training):
    widths = []

    def by_svd(problem):
        widths.append(problem.width)
        _, values, vectors = np.linalg.svd(np.vstack(list(problem.blocks())), full_matrices=False)
        return values[:, None] * vectors

    own, usual = (wk.lm("y ~ a * x1 + b", training, backend, weights="w") for backend in (by_svd, "qr"))
    assert widths == [8]
    assert_allclose(own.summary().coefficients, usual.summary().coefficients, rtol=1e-9)
    assert_allclose(own.anova(type=2).to_pandas(), usual.anova(type=2).to_pandas(), rtol=1e-9)
    assert_allclose(wk.cooks_distance(own), wk.cooks_distance(usual), rtol=1e-9)


@pytest.mark.parametrize("result", [None, np.ones(3), np.ones((3, 2)), np.full((3, 3), np.nan)])
def test_a_backend_that_returns_nonsense_is_named(result):
    with pytest.raises(wk.WilkinsonError, match="backend"):
        wk.lm("y ~ x", DATA, backend=lambda problem: result)

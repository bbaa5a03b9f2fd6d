"""wilkinson.testing keeps its promises: its examples compile, and its checks catch what is broken and nothing else."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis import strategies as st

import wilkinson as wk
from wilkinson.testing import (
    check_backend,
    check_design,
    check_parts,
    check_random,
    formulas,
    formulas_with_data,
    frames,
)

SEEDED = settings(
    max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
FEW = {"functions": [], "max_variables": 2, "max_free_rows": 3}


def failure(check, subject, **options):
    """The fault, the formula, and the lines that show the rows."""
    with pytest.raises(AssertionError) as caught:
        check(subject, **options)
    fault, formula, table = str(caught.value).split("\n\n")
    return fault, formula, [line for line in table.splitlines() if line[0].isdigit()]


# Strategies


@SEEDED
@given(formulas(), frames(missing=True, max_levels=4, max_free_rows=4))
def test_any_formula_compiles_on_any_frame(formula, frame):
    assert np.isfinite(wk.model_matrix(formula, frame).X).all()


@SEEDED
@given(formulas_with_data(full_rank=True, missing=True))
def test_full_rank_means_full_column_rank(pair):
    matrix = wk.model_matrix(*pair).X
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1]


@SEEDED
@given(formulas_with_data(kinds=["factor", "text", "logical", "integer"], empty_cells=False, missing=True))
def test_without_empty_cells_every_combination_has_a_complete_row(pair):
    factors = pair[1].dropna().drop(columns="y")
    assert len(factors.drop_duplicates()) == pair[1].drop(columns="y").nunique().prod()


@SEEDED
@given(formulas_with_data(operators=":", functions=["log"], kinds=["numeric"], intercept=True, response=False))
def test_nothing_is_drawn_that_was_not_asked_for(pair):
    formula, frame = pair
    assert re.fullmatch(r"~ ([xzw:()]|log)+", formula)
    assert set(frame) == set(re.findall("[xzw]", formula))
    assert frame.notna().all(axis=None)


@SEEDED
@given(st.data())
def test_frames_take_ones_own_columns(data):
    frame = data.draw(frames({"dose": "numeric", "arm": "ordered"}, max_levels=2, max_free_rows=0))
    assert wk.model_matrix("y ~ arm + log(dose)", frame).columns == ("(Intercept)", "arm.L", "log(dose)")


@pytest.mark.parametrize("piece", ["+", ":", "*", "/", "%in%", ")^", "- 1", "bs(", "factor(", "C("])
def test_every_part_of_the_language_is_drawn(piece):
    assert piece in find(
        formulas(),
        lambda formula: piece in formula,
        settings=settings(SEEDED, max_examples=500, phases=[Phase.generate]),
    )


def test_gaps_and_empty_cells_are_drawn_and_shrink_to_a_few_rows():
    def has_both(frame):
        return frame["g"].hasnans and len(frame.dropna().drop_duplicates()) < frame.nunique().prod()

    strategy = frames({"g": "text", "h": "text"}, response=False, missing=True, max_free_rows=4)
    assert len(find(strategy, has_both, settings=settings(SEEDED, max_examples=500))) == 3


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: formulas(operators=["|"]), "operators"),
        (lambda: formulas(functions=["tan"]), "functions"),
        (lambda: formulas(kinds=[]), "kinds"),
        (lambda: frames({"x": "date"}), "kinds"),
        (lambda: frames({"y": "numeric"}), "response"),
        (lambda: formulas_with_data(max_levels=1), "max_levels"),
        (lambda: check_design(wk.model_matrix, mising=True), "mising"),
        (lambda: check_design(wk.model_matrix, max_examples=0), "max_examples"),
        (lambda: check_design("y ~ x"), "build"),
        (lambda: check_backend("lu"), "backend"),
        (lambda: check_backend("qr", response=False), "response"),
    ],
)
def test_a_bad_option_is_named_at_once(call, named):
    with pytest.raises(wk.WilkinsonError, match=named):
        call()


# Builders


def other_contrasts_and_order(formula, frame):
    return wk.model_matrix(formula, frame, contrasts="contr.helmert").to_pandas().iloc[:, ::-1] * 1000


def from_dummies(formula, frame):
    """A builder for sums of bare columns that owes nothing to ours."""
    names = sorted(set(re.findall("[a-z]", formula.partition("~")[2])))
    return pd.get_dummies(frame.dropna()[names], drop_first=True, dtype=float).assign(constant=1.0)


def test_other_correct_builders_pass():
    check_design(other_contrasts_and_order, max_examples=40, missing=True)
    check_design(from_dummies, max_examples=40, operators="+", functions=[], intercept=True, missing=True)


def reads_star_as_plus(formula, frame):
    return wk.model_matrix(formula.replace("*", "+"), frame)


def reads_nesting_as_crossing(formula, frame):
    return wk.model_matrix(formula.replace("/", "*"), frame)


def keeps_the_baseline_out_without_an_intercept(formula, frame):
    return wk.model_matrix(formula.removesuffix(" - 1"), frame).X[:, formula.endswith(" - 1") :]


def keeps_every_dummy(formula, frame):
    names = wk.model_matrix(formula, frame).design.levels
    return wk.model_matrix(formula, frame, contrasts=dict.fromkeys(names, lambda levels: np.eye(len(levels))))


def keeps_incomplete_rows(formula, frame):
    return wk.model_matrix(formula, frame, na_action="pass")


def learns_after_dropping_rows(formula, frame):
    return wk.model_matrix(formula, frame.dropna())


def sorts_the_rows(formula, frame):
    return wk.model_matrix(formula, frame.sort_values("y"))


def edits_the_frame(formula, frame):
    frame["constant"] = 1.0
    return wk.model_matrix(formula, frame)


def divides_by_zero(formula, frame):
    return wk.model_matrix(formula, frame).X * np.inf


@pytest.mark.parametrize(
    ("build", "options", "law", "smallest"),
    [
        (reads_star_as_plus, {"operators": "+*"}, "too little", r"y ~ \w \* \w"),
        (reads_nesting_as_crossing, {"operators": "/"}, "too much", r"y ~ \w/\w( - 1)?"),
        (keeps_the_baseline_out_without_an_intercept, {}, "too little", r"y ~ a - 1"),
        (keeps_every_dummy, {"kinds": ["factor"]}, "redundant", r"y ~ a"),
        (keeps_incomplete_rows, {"missing": True}, "complete rows", r"y ~ x"),
        (
            learns_after_dropping_rows,
            {"missing": True, "functions": ["scale"], "kinds": ["numeric"], "intercept": False},
            "too much",
            r"y ~ scale\(x\) - 1",
        ),
        (sorts_the_rows, {}, "too much", r"y ~ x( - 1)?"),
        (edits_the_frame, {}, "changed the frame", r"y ~ x"),
        (divides_by_zero, {}, "infinity", r"y ~ x"),
    ],
)
def test_a_broken_builder_is_caught_on_a_tiny_example(build, options, law, smallest):
    fault, formula, rows = failure(check_design, build, **FEW | options)
    assert law in fault
    assert re.fullmatch(smallest, formula)
    assert len(rows) <= 4


def test_a_builders_own_exception_is_the_cause():
    with pytest.raises(AssertionError, match=r"KeyError was raised(.|\n)*y ~ x\n") as caught:
        check_design(lambda formula, frame: frame["absent"])
    assert isinstance(caught.value.__cause__, KeyError)


def test_the_seed_alone_decides_the_examples():
    def seen(seed):
        found = []
        check_design(lambda *pair: found.append(pair[0]) or wk.model_matrix(*pair), max_examples=10, seed=seed)
        return found

    assert seen(1) == seen(1) != seen(2)


# Backends


def tall(problem):
    return np.vstack(list(problem.blocks()))


def gram_schmidt(problem):
    """Modified Gram-Schmidt, whose triangle is as good as Householder's; with the rows in another order."""
    columns, upper = tall(problem).T.copy(), np.zeros((problem.width, problem.width))
    for at, column in enumerate(columns):
        upper[at, at] = np.linalg.norm(column)
        direction = column / (upper[at, at] or 1)
        upper[at, at + 1 :] = columns[at + 1 :] @ direction
        columns[at + 1 :] -= np.outer(upper[at, at + 1 :], direction)
    return -upper[::-1]


@pytest.mark.parametrize("backend", [tall, gram_schmidt])
def test_other_correct_backends_pass(backend):
    check_backend(backend, max_examples=25, missing=True, max_variables=3)


def reads_one_block(problem):
    return next(problem.blocks())


def works_in_single_precision(problem):
    return np.linalg.qr(tall(problem), mode="r").astype(np.float32).astype(np.float64)


def leaves_out_the_residual(problem):
    return np.linalg.qr(tall(problem), mode="r")[: problem.predictors]


def clears_small_entries(problem):
    return np.where(abs(matrix := tall(problem)) < 1e-9, 0, matrix)


def leaves_out_the_response(problem):
    return tall(problem)[:, : problem.predictors]


def adds_a_ridge_to_the_cross_products(problem):
    gram = problem.cross_products()
    return np.linalg.cholesky(gram + np.diag(1e-13 * gram.diagonal() + 1e-300)).T


def refuses(problem):
    raise wk.ModelError("too hard")


@pytest.mark.parametrize(
    ("backend", "law"),
    [
        (reads_one_block, "inner product"),
        (works_in_single_precision, "inner product"),
        (leaves_out_the_residual, "inner product"),
        (clears_small_entries, "inner product"),
        (leaves_out_the_response, "shape"),
        (adds_a_ridge_to_the_cross_products, "digits were lost"),
        (lambda problem: tall(problem) * np.nan, "NaN"),
        (refuses, "refused a well-conditioned problem"),
    ],
)
def test_a_broken_backend_is_caught_on_a_tiny_example(backend, law):
    fault, formula, rows = failure(check_backend, backend, **FEW)
    assert law in fault
    assert re.fullmatch("y ~ x( - 1)?", formula)
    assert len(rows) <= 4


def test_a_backend_is_caught_even_where_refinement_mends_its_coefficients():
    exact = {"y": [3, 5, 7, 11], "x": [1, 2, 3, 5]}
    assert wk.lm("y ~ x", exact, works_in_single_precision).coefficients.tolist() == pytest.approx([1, 2], rel=1e-12)
    # Two rows and two coefficients: every one of these fits is perfect, and so is refined.
    options = {"kinds": ["numeric"], "intercept": True, "max_variables": 1, "max_free_rows": 0}
    assert "inner product" in failure(check_backend, works_in_single_precision, **FEW | options)[0]


def random_blocks(formula, frame):
    return [term.Z for term in wk.model_matrix(formula, frame, random=True).random]


def test_our_parts_and_bars_obey_their_laws():
    check_parts(wk.model_matrices, max_examples=100, missing=True)
    check_random(random_blocks, max_examples=100, missing=True)


def test_parts_that_keep_their_own_rows_are_caught():
    with pytest.raises(AssertionError, match="complete rows"):
        check_parts(
            lambda formula, frame: [wk.model_matrix(part, frame) for part in wk.Formula(formula).parts], missing=True
        )


def test_a_z_whose_levels_are_out_of_order_is_caught():
    with pytest.raises(AssertionError, match="outside a row's own level"):
        check_random(lambda *both: [z[:, ::-1] for z in random_blocks(*both)])


def test_every_broken_law_can_be_reported():
    def build(formula, frame):
        return wk.model_matrix(formula.replace("*", "+"), frame, na_action="pass")

    with pytest.raises(AssertionError) as caught:
        check_design(build, report_all=True, missing=True, operators="+*", functions=[], kinds=["numeric"])
    assert "complete rows" in str(caught.value)
    assert "too little" in str(caught.value)

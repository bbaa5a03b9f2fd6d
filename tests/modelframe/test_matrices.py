"""Design matrices are R's, for every operator and function of the language."""

import pytest
from r.answers import FRAMES, assert_close, built, quietly, recorded

import wilkinson as wk


@recorded("matrices")
def test_terms_columns_and_rows_are_named_as_in_r(case):
    matrix = built(wk.model_matrix, case["model"])
    assert list(matrix.design.terms) == case["terms"]
    assert list(matrix.columns) == case["columns"]
    assert list(matrix.assign) == case["assign"]
    assert list(matrix.rows) == case["rows"]


@recorded("matrices")
@pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])
def test_the_matrix_is_rs(case, sparse):
    matrix = built(wk.model_matrix, case["model"], sparse=sparse).X
    assert_close(matrix.toarray() if sparse else matrix, case["X"])


@recorded("new matrices")
def test_a_saved_basis_extends_to_new_data_as_in_r(case):
    design = wk.Design.from_json(built(wk.model_matrix, case["model"]).design.to_json())
    assert_close(quietly(design.matrix, FRAMES["new"]).X, case["X"])


@recorded("formula updates")
def test_an_updated_formula_reads_as_in_r(case):
    assert str(wk.Formula(case["formula"]).update(case["change"])) == case["text"]

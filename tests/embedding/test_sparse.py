"""sparse=True gives the dense matrix's entries, and never makes the dense matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array

import wilkinson as wk


@pytest.mark.parametrize("contrasts", ["contr.treatment", "contr.sum", "contr.helmert", "contr.poly"])
@pytest.mark.parametrize("formula", ["~ 1", "~ x1 + a", "~ a*g*x1 - 1", "~ a/bs(x2, df = 5) + l:h"])
def test_a_sparse_matrix_is_the_dense_one_in_canonical_form(training, formula, contrasts):
    dense, sparse = (wk.model_matrix(formula, training, flag, contrasts=contrasts) for flag in (False, True))
    assert isinstance(sparse.X, csc_array)
    assert sparse.X.dtype == np.float64
    assert sparse.columns == dense.columns
    assert_allclose(sparse.X.toarray(), dense.X, rtol=1e-14)
    # A copy works the flag out for itself.
    assert csc_array((sparse.X.data, sparse.X.indices, sparse.X.indptr), sparse.shape).has_canonical_format


def test_a_missing_value_in_new_data_is_nan_in_its_own_terms():
    design = wk.model_matrix("~ g + x", {"g": ["a", "b", "c"], "x": [1, 2, 3]}).design
    built = design.matrix({"g": [None, "c"], "x": [5, None]}, sparse=True)
    assert_array_equal(built.X.toarray(), [[1, np.nan, np.nan, 5], [1, 0, 1, np.nan]])


def test_sparse_columns_in_pandas_are_filled_with_zero():
    frame = wk.model_matrix("~ g - 1", pd.DataFrame({"g": ["a", "b"]}, [7, 3]), sparse=True).to_pandas()
    assert frame.sparse.to_dense().to_dict() == {"ga": {7: 1, 3: 0}, "gb": {7: 0, 3: 1}}


def test_memory_follows_the_entries_and_not_the_shape():
    rows, levels = 40_000, 20_000
    data = {"id": pd.Categorical(np.arange(rows) % levels), "x": np.arange(1.0, rows + 1)}
    tracemalloc.start()
    try:
        matrix = wk.model_matrix("~ id + id:x - 1", data, sparse=True).X
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (matrix.shape, matrix.nnz) == ((rows, 2 * levels), 2 * rows)
    assert_array_equal(matrix.sum(axis=1), 1 + data["x"])
    assert peak < 8 * rows * 2 * levels / 200

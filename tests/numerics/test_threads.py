"""Threads change no result, and leave the host as it was."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import wilkinson as wk

ROWS = 1_200_000
FORMULA = "y ~ x * a + log(z) + s"


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(3)
    columns = {name: rng.uniform(1, 9, ROWS) for name in "yxz"}
    labels = {"a": pd.Categorical(rng.integers(0, 20, ROWS)), "s": rng.choice(list("pqr"), ROWS)}
    return pd.DataFrame(columns | labels)


def coefficients(frame):
    return wk.lm(FORMULA, frame).coefficients.to_numpy()


def blas_threads():
    return [library["num_threads"] for library in threadpool_info()]


def threads_seen_by(action):
    seen = set()
    threading.setprofile(lambda *_: seen.add(threading.get_ident()))
    try:
        action()
    finally:
        threading.setprofile(None)
    return seen


def test_results_do_not_depend_on_the_number_of_threads(frame):
    with threadpool_limits(1):
        alone = coefficients(frame), wk.model_matrix(FORMULA, frame).X
    with threadpool_limits(3):
        assert_array_equal(coefficients(frame), alone[0])
        assert_array_equal(wk.model_matrix(FORMULA, frame).X, alone[1])


def test_the_hosts_thread_limit_is_honoured(frame):
    with threadpool_limits(1):
        assert not threads_seen_by(lambda: coefficients(frame))
    with threadpool_limits(2):
        assert threads_seen_by(lambda: coefficients(frame))
        assert not threads_seen_by(lambda: coefficients(frame[:500]))


def test_concurrent_calls_agree_and_restore_the_hosts_settings(frame):
    before, running = blas_threads(), threading.active_count()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(coefficients, [frame] * 8))
    assert (blas_threads(), threading.active_count()) == (before, running)
    assert_array_equal(results, [coefficients(frame)] * 8)


def test_an_error_on_a_thread_restores_the_hosts_settings(frame):
    def failing(problem):
        return problem.fold(lambda block: 1 / 0, max)

    before = blas_threads()
    with pytest.raises(ZeroDivisionError):
        wk.lm(FORMULA, frame, backend=failing)
    assert blas_threads() == before


def test_a_backend_that_catches_an_error_is_left_alone(frame):
    caller, running, working = threading.get_ident(), set(), threading.Event()

    def work(block):
        if threading.get_ident() == caller:
            working.wait(60)
            raise ZeroDivisionError
        running.add(id(block))
        working.set()
        time.sleep(0.01)
        running.remove(id(block))
        return 0

    def with_fallback(problem):
        with pytest.raises(ZeroDivisionError):
            problem.fold(work, max)
        assert not running
        return np.vstack([np.linalg.qr(block, mode="r") for block in problem.blocks()])

    with threadpool_limits(2):
        assert wk.lm("y ~ x", frame, backend=with_fallback).rank == 2


def rows_fitted_from_polars(rows):
    columns = {
        "y": ([1.0, 2.0, 4.0, 3.0, None], pl.Float64),
        "i": ([1, 5, 2, 3, None], pl.Int64),
        "b": ([True, False, True, True, None], pl.Boolean),
        "d": (["u", "u", "v", "v", None], pl.Categorical),
        **{
            name: (["p", "q", "q", "p", None], dtype)
            for name, dtype in {"s": pl.String, "c": pl.Categorical, "e": pl.Enum(["p", "q"])}.items()
        },
    }
    series = {name: pl.Series(cells * (rows // 5), dtype=dtype) for name, (cells, dtype) in columns.items()}
    return wk.lm("y ~ .", pl.DataFrame(series)).nobs


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("rows", [10, 300_000])
def test_a_forked_child_can_read_polars_columns_with_nulls(rows):
    assert rows_fitted_from_polars(rows) == rows * 4 // 5
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(rows_fitted_from_polars, [rows]).get(60) == rows * 4 // 5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit(frame):
    want = coefficients(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients, [frame]).get(120), want)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x * a * s",
        "y ~ 0 + poly(x, 2):a + s:z",
        "y ~ C(a, sum) * x + ordered(s):bs(z, 4)",
        "y ~ C(a, SAS) + a:s + factor(round(z * 60))",
    ],
)
def test_blocks_and_threads_build_what_a_few_rows_at_a_time_do(frame, formula):
    frame = frame[:70_000].assign(x=frame.x.mask(frame.y < 2))
    whole, sparse = wk.model_matrix(formula, frame), wk.model_matrix(formula, frame, sparse=True)
    some = np.arange(0, len(whole.rows), 3001)
    assert_allclose(whole.X[some], whole.design.matrix(frame.iloc[whole.rows[some]]).X, rtol=1e-14, atol=1e-15)
    assert_array_equal(sparse.X.toarray(), whole.X)
    fit = wk.lm(formula, frame)
    assert_allclose(fit.fitted_values, whole.X @ fit.coefficients.fillna(0), rtol=1e-9)
    assert_allclose(fit.residuals.to_numpy() @ whole.X, 0, atol=1e-7)

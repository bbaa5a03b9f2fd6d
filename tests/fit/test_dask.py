"""Partitions give the answers that the same rows give in memory."""

import pickle
import threading
from fractions import Fraction

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wilkinson as wk

ROWS = 240


def make_frame(rows=ROWS):
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "z": rng.uniform(50, 60, rows),
            "n": rng.choice([1, 2, 10], rows),
            "w": rng.uniform(0.5, 2, rows),
            "a": rng.choice(["p", "q", "r"], rows),
            "o": pd.Categorical(rng.choice(["lo", "mid", "hi"], rows), ["lo", "unused", "mid", "hi"], ordered=True),
            "id": rng.integers(0, 12, rows),
        }
    )
    frame["y"] = frame.x + (frame.a == "q") + 0.1 * frame.z + rng.normal(size=rows)
    frame["gappy"] = frame.z.mask(rng.random(rows) < 0.1)
    return frame


FRAME = make_frame()


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def split(frame, cuts, reads=None):
    """A Dask DataFrame cut just so. Repeated cuts make empty partitions."""
    bounds = [0, *sorted(cuts), len(frame)]

    def read(start, stop):
        if reads is not None:
            reads.append(start)
        return frame.iloc[start:stop]

    return dd.from_map(read, bounds[:-1], bounds[1:], meta=frame.iloc[:0])


def assert_same(got, want):
    got, want = (x.to_pandas() if hasattr(x, "to_pandas") else x for x in (got, want))
    got = got.compute() if dask.is_dask_collection(got) else got
    check = pd.testing.assert_series_equal if isinstance(want, pd.Series) else pd.testing.assert_frame_equal
    check(got, want, rtol=1e-8, atol=1e-11, check_index_type=False)


MODELS = [
    ("y ~ x * a + o", {}),
    ("y ~ poly(z, 3) + factor(n)", {"weights": "w"}),
    ("y ~ bs(gappy, df = 5) + a", {"subset": "x > -1"}),
    ("y ~ ns(z, 3) + I(scale(x - mean(x))^2) + cut(w, quantile(w), include.lowest = TRUE)", {}),
    ("y ~ a/z + relevel(factor(n), '10') + as.numeric(o) + offset(x)", {"contrasts": "contr.sum"}),
    ("log(z) ~ 0 + interaction(a, n) + I(x > median(x)) + I(o >= 'mid')", {}),
]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(MODELS),
    st.lists(st.integers(0, ROWS), max_size=11),
    st.sampled_from(["x", "a", "z", "n", "gappy", "o"]),
)
def test_any_partitioning_gives_the_in_memory_coefficients_and_tables(model, cuts, sorted_by):
    formula, options = model
    frame = FRAME.sort_values(sorted_by)
    with dask.config.set(scheduler="sync"):
        got, want = wk.lm(formula, split(frame, cuts), **options), wk.lm(formula, frame, **options)
    assert (got.nobs, got.omitted) == (want.nobs, want.omitted)
    for read in (lambda fit: fit.coefficients, wk.summary, wk.confint, wk.drop1):
        assert_same(read(got), read(want))
    for kind in (1, 2, 3):
        assert_same(wk.anova(got, type=kind), wk.anova(want, type=kind))


@pytest.fixture(scope="module")
def fits():
    formula, frame = "y ~ x * a + log(gappy) + factor(n)", FRAME.sort_values("gappy")
    with dask.config.set(scheduler="sync"):
        return tuple(wk.lm(formula, data, weights="w") for data in (split(frame, [0, 1, 90, 90, 225]), frame))


@pytest.mark.parametrize(
    "read",
    [
        wk.vif,
        lambda fit: wk.vcov(fit, "HC3"),
        lambda fit: wk.vcov(fit, cluster="id"),
        lambda fit: wk.vcov(fit, "HC2", cluster="id"),
        lambda fit: wk.emmeans(fit, "a"),
        lambda fit: wk.emmeans(fit, "n", by="a").pairs(),
        lambda fit: wk.add1(fit, "~ . + o"),
        lambda fit: wk.step(fit, "~ . + o + id").coefficients,
        lambda fit: wk.anova(wk.update(fit, ". ~ . - x:a"), fit),
        lambda fit: pd.Series([wk.aic(fit)]),
        lambda fit: wk.LinearModel.from_json(fit.to_json()).summary(),
        lambda fit: pickle.loads(pickle.dumps(fit.design)).matrix(FRAME),
    ],
)
def test_the_analysis_after_the_fit_is_the_same(fits, read):
    assert_same(*map(read, fits))


def test_the_summary_prints_the_same(fits):
    assert str(fits[0].summary()) == str(fits[1].summary())


@pytest.mark.parametrize(
    "read",
    [
        lambda fit: fit.residuals,
        lambda fit: fit.fitted_values,
        lambda fit: fit.predict(interval="prediction"),
        wk.hatvalues,
        wk.cooks_distance,
        wk.dfbetas,
    ],
)
def test_values_for_each_row_are_lazy(fits, read):
    lazy, eager = map(read, fits)
    assert dask.is_dask_collection(lazy)
    assert_same(lazy, eager)


def test_new_dask_data_give_lazy_results(fits):
    reads = []
    new = split(FRAME, [100, 100], reads)
    predicted, matrix = fits[1].predict(new, interval="confidence"), fits[0].design.matrix(new)
    assert not reads
    assert_same(predicted, fits[1].predict(FRAME, interval="confidence"))
    assert_same(matrix, fits[1].design.matrix(FRAME))


@pytest.mark.parametrize(
    ("formula", "passes"),
    [
        ("y ~ x + log(z) + I(x > 0)", 1),
        ("y ~ x * a + factor(n)", 2),
        ("y ~ poly(x, 2) + scale(z) + a", 2),
        ("y ~ I((x - mean(x))/sd(x))", 2),
        ("y ~ poly(x - mean(x), 2) + a", 3),
    ],
)
def test_passes_are_as_few_as_the_nesting_needs(formula, passes):
    reads = []
    wk.lm(formula, split(FRAME.astype({"a": "string"}), [120], reads))
    assert len(reads) == 2 * passes


def test_only_the_columns_used_are_read():
    asked = set()

    def read(start, columns=None):
        asked.update(FRAME.columns if columns is None else columns)
        return FRAME.iloc[start : start + 120][columns]

    wk.lm("y ~ x + factor(n)", dd.from_map(read, [0, 120], meta=FRAME.iloc[:0]), weights="w")
    assert asked == {"y", "x", "n", "w"}


@pytest.mark.parametrize("order", ["shuffled", "sorted", "tied"])
def test_quantiles_are_exact_beyond_the_size_of_the_sketch(order):
    x = np.random.default_rng(1).lognormal(size=300_001)
    x = {"shuffled": x, "sorted": np.sort(x), "tied": x.round()}[order]
    frame = pd.DataFrame({"x": x, "y": np.cos(np.arange(len(x)))})
    shares = (0, 0.123456, 0.5, 0.99999, 1)
    formula = "y ~ " + " + ".join(f"I(x - quantile(x, {share}))" for share in shares)
    design = wk.lm(formula, split(frame, [10, 100_000, 190_000])).design
    assert_allclose(-design.matrix({"x": [0]}).X[0, 1:], np.quantile(x, shares), rtol=1e-14)


def test_an_ill_conditioned_polynomial_keeps_its_digits():
    """NIST's Wampler1: y = 1 + x + ... + x^5 at x = 0 to 20, on which R gets 9.3 digits."""
    frame = pd.DataFrame({"x": range(21), "y": [sum(x**power for power in range(6)) for x in range(21)]})
    fit = wk.lm("y ~ poly(x, 5, raw = TRUE)", split(frame, [2, 3, 11, 17]))
    assert_allclose(fit.coefficients, 1, rtol=1e-14)


def test_a_response_far_from_zero_keeps_its_digits():
    """Made as NIST's SmLs sets are: groups that differ in the thirteenth digit."""
    group = np.repeat(np.arange(9), 201)
    y = 1e12 + (3 + group % 3 + np.arange(len(group)) % 3 - 1) / 10
    exact = [[Fraction(value) for value in y[group == level]] for level in range(9)]
    means = [sum(values) / 201 for values in exact]
    between = 201 * sum((mean - sum(means) / 9) ** 2 for mean in means) / 8
    within = sum((value - mean) ** 2 for values, mean in zip(exact, means, strict=True) for value in values) / 1800
    fit = wk.lm("y ~ factor(group)", split(pd.DataFrame({"y": y, "group": group}), [5, 300, 1500]))
    assert wk.anova(fit).to_pandas()["F value"].iloc[0] == pytest.approx(float(between / within), rel=1e-12)


def test_object_columns_keep_their_kind_where_a_partition_has_only_gaps():
    frame = FRAME.assign(a=FRAME.a.astype(object), z=FRAME.z.astype(object))
    frame.loc[:59, ["a", "z"]] = None
    with dask.config.set({"dataframe.convert-string": False}):
        assert_same(wk.lm("y ~ a + z", split(frame, [60, 150])).coefficients, wk.lm("y ~ a + z", frame).coefficients)


def test_a_transform_merges_what_it_learns():
    env = {"unit": wk.Transform(learn=np.max, apply=lambda top, x: x / top, merge=max)}
    got, want = (wk.lm("y ~ unit(z)", data, env=env) for data in (split(FRAME, [0, 80]), FRAME))
    assert_same(got.coefficients, want.coefficients)


def test_bad_data_name_their_partition_and_row():
    frame = FRAME.assign(z=FRAME.z.mask(FRAME.index == 130, 0))
    with pytest.raises(wk.DataError, match=r"in partition 1: log\(z\) is infinite in row 130"):
        wk.lm("y ~ log(z)", split(frame, [100, 200]))


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (lambda data: wk.lm("y ~ x", data, weights=np.ones(ROWS)), "weights must be a string"),
        (lambda data: wk.lm("y ~ xx", data), "did you mean 'x'"),
        (lambda data: wk.lm("y ~ x", data, subset="x > 99"), "no rows are left"),
        (lambda data: wk.lm("y ~ f(x)", data, env={"f": lambda x: x - x.sum()}), "depends on other rows"),
        (lambda data: wk.lm("y ~ f(x)", data, env={"f": wk.Transform(np.max, np.add)}), "needs merge="),
        (lambda data: wk.lm("y ~ x", data["x"]), "only a DataFrame"),
        (lambda data: wk.model_matrix("y ~ x", data), "Dask"),
        (lambda data: wk.model_matrix(wk.lm("y ~ x", data)), "lazy"),
        (lambda data: wk.vcov(wk.lm("y ~ x", data), cluster=np.arange(ROWS)), "cluster must be a string"),
        (lambda data: wk.anova(wk.lm("y ~ 1", FRAME), wk.lm("y ~ x", data)), "in memory"),
        (lambda data: wk.anova(wk.lm("y ~ z", data), wk.lm("y ~ x + a", data)), "not nested"),
    ],
)
def test_what_cannot_work_says_why(action, reason):
    with pytest.raises(wk.WilkinsonError, match=reason):
        action(split(FRAME, [100]))


def test_a_fit_shows_progress_through_dask(capsys):
    from dask.diagnostics import ProgressBar

    with ProgressBar(dt=0.01, out=None):
        wk.lm("y ~ x", split(FRAME, [100]))
    assert "100% Completed" in capsys.readouterr().out


def test_a_cluster_gives_the_in_memory_fit_even_if_a_worker_restarts(tmp_path):
    from distributed import Client, Event, LocalCluster

    formula, frame = "y ~ poly(x, 2) * a + bs(z, df = 4)", make_frame(6000)
    want = wk.lm(formula, frame)
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path / "data")
    data = dd.read_parquet(tmp_path / "data")

    def stall(partition, partition_info=None):
        """Holds one task of the fit until its worker has been restarted."""
        from distributed import get_worker

        if partition_info["number"] == 7 and not Event("stalled").is_set():
            get_worker().log_event("stalled", get_worker().address)
            Event("stalled").set()
            Event("restarted").wait(120)
        return partition

    def restart(client):
        Event("stalled", client).wait(120)
        while not (events := client.get_events("stalled")):
            pass
        outcomes.extend(client.restart_workers([events[0][1]], timeout=60).values())
        Event("restarted", client).set()

    outcomes = []
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        assert_same(wk.summary(wk.lm(formula, data)), wk.summary(want))
        restarter = threading.Thread(target=restart, args=(client,))
        restarter.start()
        got = wk.lm(formula, data.map_partitions(stall, meta=data._meta))
        restarter.join()
    assert outcomes == ["OK"]
    assert_same(wk.summary(got), wk.summary(want))

"""cluster= is read as terms, and tests on clusters count the clusters."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from traps.entry_points import assert_close, refusal

import wilkinson as wk

RECORDED = json.loads((Path(__file__).parents[1] / "r/clusters.json").read_text())
PANEL = pd.DataFrame(RECORDED["data"])
D = pd.DataFrame({"y": [1, 3, 2, 5, 9, 4, 8, 7], "x": range(1, 9), "id": [0, 0, 1, 1, 2, 2, 3, 3], "k": [1, 2] * 4})


@pytest.fixture(params=[pd.DataFrame, lambda frame: dd.from_pandas(frame, npartitions=3)], ids=["pandas", "Dask"])
def held(request):
    return request.param


@pytest.mark.parametrize("cells", ["id:k", "id^k", "~ id:k", "k:(id)", "interaction(id, k)"])
def test_a_crossing_clusters_on_its_cells(cells):
    assert wk.vcov(wk.lm("y ~ x", D), cluster=cells).loc["x", "x"] == pytest.approx(0.0341238, abs=5e-8)


@pytest.mark.parametrize("arithmetic", ["id*k", "id/k", "id - k", "id^2", "-id", "1", "id + 1", "(id + k):x", "id | k"])
def test_arithmetic_is_not_taken_for_clusters(arithmetic):
    with refusal("a:b for the cells"):
        wk.vcov(wk.lm("y ~ x", D), cluster=arithmetic)


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: f"{case['cluster']} {case['type']}")
def test_clustering_in_several_ways_is_vcov_cl(case, held):
    fit = wk.lm(case["formula"], held(PANEL), weights=case["weights"])
    assert_close(wk.vcov(fit, case["type"], case["cluster"]), case["vcov"])


def test_some_recorded_covariance_needed_mending():
    assert {case["indefinite"] for case in RECORDED["cases"]} == {False, True}


@pytest.mark.parametrize(
    "ways", ["~a + b", ["a", "b"], ("b", "a", "a"), [PANEL.a, PANEL.b.to_numpy()], ["a", PANEL.b], PANEL[["a", "b"]]]
)
def test_two_ways_can_be_given_in_any_form(ways):
    assert_close(wk.vcov(wk.lm("y ~ x + z", PANEL), cluster=ways), RECORDED["cases"][1]["vcov"])


def test_a_list_with_an_entry_for_each_row_holds_labels():
    fit = wk.lm("y ~ x", PANEL)
    assert_close(wk.vcov(fit, cluster=PANEL.b.tolist()), wk.vcov(fit, cluster="b"))


def test_text_that_spells_one_number_twice_is_two_clusters_in_any_partitions(held):
    frame = D.assign(g=["3.1"] * 3 + ["3.10"] * 3 + ["4", "04"], plain=[0, 0, 0, 1, 1, 1, 2, 3])
    assert_close(wk.vcov(wk.lm("y ~ x", held(frame)), cluster="g"), wk.vcov(wk.lm("y ~ x", frame), cluster="plain"))


def test_every_test_and_interval_has_one_degree_of_freedom_fewer_than_the_clusters(held):
    fit = wk.lm("y ~ x", held(D))
    for options in ({"cluster": "id"}, {"vcov": wk.vcov(fit, cluster="id")}):
        summary = wk.summary(fit, **options)
        slope, error, _, p = summary.coefficients.loc["x"]
        tests = p, summary.fstatistic.p_value, wk.linear_hypothesis(fit, "x", **options).to_pandas()["Pr(>F)"][2]
        assert tests == pytest.approx([0.002556] * 3, abs=5e-7)
        assert_close(wk.confint(fit, **options).loc["x"], slope + error * stats.t.ppf([0.025, 0.975], 3))
        assert "clustered (HC1) in 4 clusters of id" in str(summary)


def test_the_fewest_clusters_count_and_those_of_no_weight_do_not():
    fit = wk.lm("y ~ x", PANEL, weights='b != "a"')
    assert wk.summary(fit, cluster="a + b").fstatistic.dendf == 3


@pytest.mark.parametrize("shift", [0, 1e6])
def test_a_variance_that_is_only_rounding_is_nan(shift, held):
    fit = wk.lm("y ~ factor(id)", held(D.assign(y=D.y / 7 + shift)))
    with pytest.warns(wk.WilkinsonWarning, match="zero but for rounding"):
        summary, intervals = wk.summary(fit, cluster="id"), wk.confint(fit, cluster="id")
        assert wk.vcov(fit, cluster="id").isna().all(axis=None)
    assert summary.coefficients.iloc[:, 1:].isna().all(axis=None)
    assert intervals.isna().all(axis=None)
    assert np.isnan(summary.fstatistic.value)
    assert "zero but for rounding" in str(summary)


def test_only_the_variances_that_vanish_are_nan():
    fit = wk.lm("y ~ 0 + g", {"y": [0.3, 0.3, 0.3, 1, 2, 6], "g": list("aaabbb")})
    with pytest.warns(wk.WilkinsonWarning, match="zero but for rounding"):
        errors = wk.summary(fit, vcov="HC0").coefficients["Std. Error"]
    assert_close(errors, [np.nan, 14**0.5 / 3])

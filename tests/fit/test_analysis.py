"""What follows the table, against emmeans, car, lmtest, sandwich, MASS and broom."""

import tracemalloc

import dask.dataframe as dd
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from r.answers import assert_prints
from r.recorded import DATA, PLOTS, R

import wilkinson as wk

FIT = wk.lm("y ~ x + a * k", DATA)
MEANS = wk.emmeans(FIT, "a")
LOGIT = wk.glm("b ~ x + a", DATA, "binomial")
SPLIT = wk.aov("y ~ n * v + Error(block/v)", PLOTS)


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def assert_numbers(table, expected, rtol=1e-6):
    frame = table if isinstance(table, pd.DataFrame) else table.to_pandas()
    found = frame.select_dtypes("number").replace(np.inf, np.nan)
    assert_allclose(found, np.array(expected, float).reshape(found.shape), rtol=rtol, atol=1e-9)


def assert_contrasts(table, r):
    assert table["contrast"].tolist() == r["labels"]
    assert_numbers(table, r["tests"], 1e-5)
    assert_numbers(table.confint(), r["intervals"], 1e-5)


@pytest.mark.parametrize("adjust", R["adjusted"])
def test_adjustments(adjust):
    assert_contrasts(MEANS.pairs(adjust), R["adjusted"][adjust])


@pytest.mark.parametrize("method", R["methods"])
def test_named_contrasts(method):
    assert_contrasts(MEANS.contrast(method), R["methods"][method])


def test_custom_and_interaction_contrasts():
    assert_contrasts(MEANS.contrast({"first": np.array([3, -1, -1, -1]) / 3, "last": {"s": -1, "r": 1}}), R["custom"])
    assert_numbers(wk.emmeans(FIT, "~ a * k").contrast(interaction=["consec", "pairwise"]), R["interaction"])


def test_dunnetts_test_is_the_multivariate_t():
    plain = wk.emmeans(wk.lm("y ~ a", DATA), "a").contrast("trt.vs.ctrl", ref="q")
    assert_allclose(plain["p.value"], R["dunnett"]["plain"], atol=3e-6)
    assert_allclose(MEANS.contrast("trt.vs.ctrl")["p.value"], R["dunnett"]["adjusted"], atol=1e-4)
    assert_allclose(MEANS.contrast("consec")["p.value"], R["dunnett"]["consec"], atol=1e-4)
    assert MEANS.contrast("consec")["p.value"].equals(MEANS.contrast("consec")["p.value"])
    ends = plain.confint(1 - plain["p.value"][0]).to_pandas().loc[0, ["lower.CL", "upper.CL"]]
    assert ends.abs().min() == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 3)])
def test_proportional_weights_and_trends(make):
    fit = wk.lm("y ~ a * k + factor(h)", make(DATA), weights="w")
    assert_numbers(wk.emmeans(fit, "k", weights="proportional"), R["proportional"])
    assert_numbers(wk.emtrends(wk.lm("y ~ x * a", make(DATA)), "a", var="x"), R["trends"])


@pytest.mark.parametrize("at", [None, {"s": [0, 1]}])
@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 3)])
def test_proportional_weights_count_a_number_with_two_values(make, at):
    data = DATA.assign(s=(np.arange(len(DATA)) % 5 == 0) * 1.0)
    fit = wk.lm("y ~ (a + x) * s", make(data))
    at_its_mean = {"s": data.s.mean()}
    for function, column, options in [(wk.emmeans, "emmean", {}), (wk.emtrends, "x.trend", {"var": "x"})]:
        found = function(fit, "a", at=at, weights="proportional", **options)
        assert_allclose(found[column], function(fit, "a", at=at_its_mean, **options)[column])


@pytest.mark.parametrize(
    ("response", "forward", "back"),
    [
        ("log(t + 1/2)", lambda t: np.log(t + 0.5), lambda mean: np.exp(mean) - 0.5),
        ("log(half + t)", lambda t: np.log(t + 0.5), lambda mean: np.exp(mean) - 0.5),
        ("log10((t + pi) - 1)", lambda t: np.log(t + np.pi - 1), lambda mean: np.exp(mean) - np.pi + 1),
        ("log(t - min(t)/2)", lambda t: np.log(t - t.min() / 2), lambda mean: np.exp(mean) + DATA.t.min() / 2),
        ("log1p(1000 - t)", lambda t: np.log(1001 - t), lambda mean: 1001 - np.exp(mean)),
        ("log(-t + 1001)", lambda t: np.log(1001 - t), lambda mean: 1001 - np.exp(mean)),
        ("sqrt(t + 3/8)", lambda t: np.sqrt(t + 3 / 8), lambda mean: mean**2 - 3 / 8),
        ("1/(t + 1)", lambda t: 1 / (t + 1), lambda mean: 1 / mean - 1),
    ],
)
def test_a_shift_is_undone_however_it_is_written(response, forward, back):
    fit = wk.lm(f"{response} ~ a", DATA, env={"half": 0.5})
    means = wk.emmeans(fit, "a", type="response")
    assert_allclose(means["response"], back(forward(DATA.t).groupby(DATA.a).mean()))
    assert ((means["lower.CL"] < means["response"]) & (means["response"] < means["upper.CL"])).all()
    assert "ratio" not in means.pairs().to_pandas()


@pytest.mark.parametrize(
    ("term", "values", "at", "derivative"),
    [
        ("log(v)", np.geomspace(1, 1e8, 30), [1, 1000, 1e8], lambda v: 1 / v),
        ("sqrt(v)", np.linspace(0, 1, 30), [1e-7, 0.5], lambda v: 0.5 / np.sqrt(v)),
        ("sin(v)", np.linspace(0, 5000, 30), [1, 4000], np.cos),
        ("sin(pi * v / 2)", np.linspace(0, 2**20, 30), [4], lambda v: np.pi / 2 * np.cos(np.pi * v / 2)),
        ("I(v^3)", np.linspace(-1, 1, 30), [0, 1], lambda v: 3 * v**2),
        ("v", 1.7e9 + np.linspace(0, 1, 30), [1.7e9 + 0.3], np.ones_like),
        ("v + I(v >= 5)", np.arange(30.0), [4.999, 5.001], np.ones_like),
        ("abs(v)", np.linspace(-1, 2, 30), [-1e-6, 1e-6], np.sign),
    ],
)
def test_a_trend_is_the_derivative_at_any_scale(term, values, at, derivative):
    fit = wk.lm(f"y ~ {term}", {"y": np.cos(np.arange(30)), "v": values})
    found = wk.emtrends(fit, "v", var="v", at={"v": at})["v.trend"]
    assert_allclose(found, fit.coefficients.iloc[1] * derivative(np.array(at, float)), rtol=1e-7, atol=1e-14)


def test_a_trend_does_not_depend_on_how_a_cubic_is_written():
    data = {"y": np.cos(np.arange(30)), "v": 1990.0 + np.arange(30)}
    fits = [wk.lm(f"y ~ {terms}", data) for terms in ("poly(v, 3)", "v + I(v^2) + I(v^3)", "bs(v)")]
    expected = np.polyval(np.polyder(np.polyfit(np.arange(30), data["y"], 3)), [0, 10.3])
    for fit in fits:
        assert_allclose(wk.emtrends(fit, "v", var="v", at={"v": [1990, 2000.3]})["v.trend"], expected, rtol=1e-6)


@pytest.mark.parametrize("term", ["I(v >= 5)", "I(v > 5)", "pmax(v - 5, 0)", "cut(v, c(-1, 5, 30))"])
def test_a_jump_or_a_kink_has_no_trend(term):
    with pytest.raises(wk.ModelError, match="at v = 5"):
        wk.emtrends(wk.lm(f"y ~ v + {term}", {"y": np.cos(np.arange(30)), "v": np.arange(30)}), "v", "v", at={"v": 5})


def test_means_come_back_on_the_responses_scale():
    logs = wk.emmeans(wk.lm("log(t) ~ x + a + k", DATA), "pairwise ~ a", type="response")
    assert_numbers(logs, R["logs"])
    assert_contrasts(logs.contrasts, R["ratios"])
    assert_contrasts(wk.emmeans(LOGIT, "a", type="response").pairs(), R["odds"])
    assert_numbers(wk.emmeans(wk.lm("log(n + 1) ~ a", DATA), "a", type="response"), R["shifted"])
    assert_numbers(wk.emmeans(wk.lm("sqrt(t) ~ a", DATA), "a", type="response"), R["roots"])
    harmonic = wk.emmeans(wk.lm("1/t ~ a", DATA), "a", type="response")["response"]
    assert_allclose(harmonic, 1 / (1 / DATA.t).groupby(DATA.a).mean())


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 3)])
@pytest.mark.parametrize("term", ["factor(x > 0.5)", "I(x > 0.5)", "cut(x, 3)", 'I(a == "p")', "I(x > gappy)"])
def test_a_computed_factor_has_the_means_of_a_stored_one(term, make):
    stored = DATA.assign(f=wk.model_frame(f"~ {term}", DATA, na_action="pass").iloc[:, 0])
    ours, theirs = wk.lm(f"y ~ k * {term}", make(DATA)), wk.lm("y ~ k * f", stored)
    for own, other in (("k", "k"), (term, "f")):
        assert_allclose(
            wk.emmeans(ours, own).to_pandas().iloc[:, 1:], wk.emmeans(theirs, other).to_pandas().iloc[:, 1:]
        )
    assert str(wk.emmeans(ours, "k")).startswith("NOTE: Results may be misleading")


def test_rounding_in_a_difference_prints_as_zero():
    pairs = wk.emmeans(wk.lm("y ~ g", {"y": [60, 62, 65, 67, 59, 63], "g": list("aabbcc")}), "g").pairs()
    assert [line.split()[3] for line in str(pairs).splitlines()[1:4]] == ["-5", "0", "5"]


def test_means_of_large_factors_need_no_dense_grid():
    rows = np.random.default_rng(0).integers(0, [1000, 200, 9], (20_000, 3))
    fit = wk.lm("y ~ factor(g) + factor(h)", pd.DataFrame(rows, columns=["g", "h", "y"]))
    tracemalloc.start()
    means, peak = wk.emmeans(fit, "g"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(means.to_pandas()) == 1000
    assert peak < 2e8


def test_a_split_plot_is_rs():
    assert_prints(
        wk.anova(SPLIT),
        [line.replace("\u2018", "'").replace("\u2019", "'") for line in R["split"]["printed"]],
        aligned=False,
    )
    for name in "vn":
        assert_numbers(wk.emmeans(SPLIT, name), R["split"][name])
    assert_numbers(wk.emmeans(SPLIT, "~ v | n").pairs(), R["split"]["pairs"])


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 3)])
def test_unbalanced_strata_have_a_table_but_no_means(make):
    fit = wk.aov("y ~ n * v + Error(block/v)", make(PLOTS.drop([1, 8])))
    assert_allclose(wk.anova(fit)["Sum Sq"], R["split"]["unbalanced"])
    with pytest.raises(wk.ModelError, match="balanced"):
        wk.emmeans(fit, "v")


@pytest.mark.parametrize(("kind", "test"), [(2, "Pillai"), (3, "Wilks")])
def test_multivariate_tests_are_cars(kind, test):
    fit = wk.lm("cbind(y, t, z) ~ x + a * k", DATA)
    for model in (fit, wk.LinearModel.from_json(fit.to_json()), wk.update(fit, data=dd.from_pandas(DATA, 3))):
        assert_numbers(wk.anova(model, type=kind, test=test).to_pandas().iloc[:-1, 1:-1], R["manova"][test])


def test_robust_covariances_and_their_tests():
    assert_numbers(wk.vcov(FIT, "HC4"), R["HC4"])
    assert_numbers(wk.newey_west(FIT, 3), R["newey_west"])
    assert_allclose(FIT.predict(DATA[:5], se_fit=True, vcov="HC3")["se.fit"], R["robust_errors"])
    for kind, expected in zip((2, 3), R["wald"], strict=True):
        assert_numbers(wk.anova(FIT, type=kind, vcov="HC3"), expected)


def test_serial_sums_do_not_depend_on_the_blocks():
    x, y = np.random.default_rng(0).normal(size=(2, 40_000))
    fit = wk.lm("y ~ 0 + x", {"x": x, "y": y})
    scores = x * fit.residuals.to_numpy()
    meat = scores @ scores + sum(2 * (1 - lag / 3) * scores[lag:] @ scores[:-lag] for lag in (1, 2))
    assert wk.newey_west(fit, 2).iloc[0, 0] == pytest.approx(meat / (x @ x) ** 2)


def test_terms_add_up_to_the_prediction():
    for fit, expected in ((FIT, "lm"), (wk.glm("b ~ x + a", DATA, "binomial", "cloglog", weights="w"), "glm")):
        assert_numbers(terms := fit.predict(DATA[:5], type="terms"), R["terms"][expected])
        assert_allclose(terms.sum(axis=1) + terms.attrs["constant"], fit.predict(DATA[:5], type="link"))


def test_checks_of_assumptions():
    assert_numbers(wk.bp_test(FIT), R["bp"])
    assert_numbers(wk.outlier_test(FIT), R["outlier"])
    assert wk.outlier_test(FIT).to_pandas().index.tolist() == [16]
    for rows, expected in zip((12, 60, 150), R["dw"], strict=True):
        assert_numbers(wk.dw_test(wk.lm("y ~ x + z", DATA[:rows])), expected)
    found = wk.boxcox(wk.lm("t ~ x + a", DATA))
    assert_allclose([found.estimate, *found.interval, found.log_lik(found.estimate)], R["boxcox"], atol=1e-4)


def test_tidy_and_glance_are_brooms():
    assert_numbers(wk.tidy(FIT), R["tidy"])
    assert_allclose(wk.tidy(LOGIT, exponentiate=True)["conf.low"], np.exp(wk.confint(LOGIT).iloc[:, 0]))
    for fit, expected in ((FIT, R["glance"]["lm"]), (LOGIT, R["glance"]["glm"])):
        assert list(wk.glance(fit)) == list(expected)
        assert_numbers(wk.glance(fit), list(expected.values()))


def test_users_text_stays_text_in_a_paper():
    fit = wk.lm("y ~ g", DATA.assign(g=DATA.k.map({"u": "a", "v": "|<b>_$&\\x"})))
    for table in (fit.summary(), wk.model_table([fit]), wk.emmeans(fit, "g")):
        assert r"\|\<b\>\_\$\&\\x" in table.to_markdown()
        assert r"\textbar{}\textless{}b\textgreater{}\_\$\&\textbackslash{}x" in table.to_latex()


def test_a_small_p_value_is_kept():
    pairs = wk.emmeans(wk.lm("t ~ a", DATA), "a").pairs("none")
    assert 1e-16 < pairs["p.value"].min() < 1e-5
    assert f"{pairs['p.value'].min():.1e}" in pairs.to_markdown()


def drawn(ax, gid):
    return next(line for line in ax.lines if line.get_gid() == gid).get_xydata()


def test_plots_of_one_term():
    [ax] = wk.plot_added(FIT, "x").axes
    assert_allclose(ax.collections[0].get_offsets(), R["added"], atol=1e-9)
    [ax] = wk.plot_partial(FIT).axes
    assert_allclose(ax.collections[0].get_offsets()[:, 1], FIT.predict(type="terms")["x"] + FIT.residuals)


def test_plot_fit_draws_the_means():
    assert_allclose(drawn(wk.plot_fit(FIT, "a").axes[0], "fit")[:, 1], MEANS["emmean"])
    assert_allclose(drawn(MEANS.plot().axes[0], "fit")[:, 0], MEANS["emmean"])
    for fit in (LOGIT, wk.lm("log(t) ~ x + a", DATA)):
        expected = wk.emmeans(fit, "a", type="response").to_pandas().iloc[:, 1]
        assert_allclose(drawn(wk.plot_fit(fit, "a", type="response").axes[0], "fit")[:, 1], expected)


def test_adjusted_points_lie_their_residuals_from_the_line():
    [ax] = wk.plot_fit(FIT, "x", by="k", adjusted=True).axes
    lines = [line for line in ax.lines if line.get_gid() == "fit"]
    for level, points, line in zip("uv", ax.collections, lines, strict=False):
        x, y = np.asarray(points.get_offsets()).T
        assert_allclose(y - np.interp(x, *line.get_xydata().T), FIT.residuals[DATA.k == level], atol=1e-9)
    assert lines[0].get_linestyle() != lines[1].get_linestyle()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MEANS.contrast({"short": [1, -1]}), "weight for each"),
        (lambda: MEANS.contrast("trt.vs.ctrl", ref="t"), "no mean 't'"),
        (lambda: MEANS.contrast("poly", ref="p"), "control"),
        (lambda: wk.emmeans(wk.lm("exp(x) ~ a", DATA), "a", type="response"), "can undo"),
        (lambda: wk.emmeans(wk.lm("y ~ a + I(x > 0) + I(x > 1)", DATA), "a"), "cannot be crossed"),
        (lambda: wk.emtrends(FIT, "a", var="k"), "as a number"),
        (lambda: wk.aov("y ~ a + Error(g)", DATA), r"factor\(g\)"),
        (lambda: wk.lm("y ~ a + Error(k)", DATA), "aov"),
        (lambda: wk.lm("y ~ a + (1 | k)", DATA), "aov"),
        (lambda: wk.anova(wk.lm("cbind(y, 2 * y) ~ a", DATA)), "depend on one another"),
        (lambda: wk.anova(FIT, vcov="HC3"), "type=2"),
        (lambda: wk.lm("log(t) ~ x", DATA).predict(type="response"), "undo the log"),
        (lambda: wk.anova(FIT, test="Wilks"), "several responses"),
        (lambda: wk.update(wk.lm("y ~ x | g", DATA), ". ~ . - g"), "second part"),
        (lambda: wk.boxcox(FIT), "positive"),
        (lambda: wk.boxcox(wk.lm("t ~ I(2 * t)", DATA)), "with residuals"),
        (lambda: wk.model_table({1: FIT, "1": LOGIT}), "print differently"),
        (lambda: wk.bp_test(LOGIT), "from lm"),
        (lambda: wk.aic(FIT, FIT), "model_table"),
    ],
)
def test_what_has_no_answer_says_why(call, message):
    with pytest.raises(wk.WilkinsonError, match=message):
        call()


def test_rs_habits_work_or_get_our_spelling():
    assert str(wk.drop1(FIT, test="F")) == str(wk.drop1(FIT))
    assert FIT.confint("x").equals(wk.confint(FIT).loc[["x"]])
    with pytest.raises(AttributeError, match=r"fit\.coefficients"):
        wk.coef(FIT)


def test_a_table_of_odds_ratios():
    ratio, low, high = np.exp([LOGIT.coefficients["x"], *wk.confint(LOGIT).loc["x"]])
    assert (
        f"| x | {ratio:.2f}\\*\\*\\* |\n|  | ({low:.2f}, {high:.2f}) |"
        in wk.model_table([LOGIT], exponentiate=True).to_markdown()
    )


@pytest.mark.filterwarnings("ignore:.*zero but for rounding")
def test_strata_without_variance_give_no_intervals_and_no_tests():
    means = wk.emmeans(wk.aov("I(0 * y) ~ n * v + Error(block/v)", PLOTS), "v")
    assert means["lower.CL"].isna().all()
    assert means.pairs()["p.value"].isna().all()

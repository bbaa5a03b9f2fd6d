"""glm: R's answers, its laws, and what must not go silently wrong."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from r.recorded import DATA, R

import wilkinson as wk
from wilkinson.numerics import routes

MODELS = {
    "logit": ("b ~ x + a", {"family": "binomial"}),
    "cloglog": ("b ~ x + a", {"family": "binomial", "link": "cloglog", "weights": "w"}),
    "poisson": ("n ~ x * k + offset(log(z))", {"family": "poisson"}),
    "quasi": ("n ~ x + a", {"family": "quasipoisson"}),
    "gamma": ("t ~ x + a", {"family": "Gamma", "link": "log"}),
    "inverse": ("t ~ z", {"family": "inverse.gaussian", "link": "log"}),
}
each_model = pytest.mark.parametrize("name", MODELS)


def fitted(name, data=DATA, **changes):
    return wk.glm(MODELS[name][0], data, **MODELS[name][1] | changes)


@each_model
def test_the_fit_and_what_follows_are_rs(name):
    fit, r = fitted(name), R["glm"][name]
    assert_allclose(fit.summary().coefficients, r["table"], rtol=1e-5)
    assert_allclose([fit.deviance, fit.null_deviance], r["deviances"], rtol=1e-9)
    assert_allclose(fit.anova()["Deviance"].iloc[1:], r["anova"], rtol=1e-7)
    assert_allclose(fit.predict(DATA[:5], type="response", se_fit=True), r["new"], rtol=1e-6)
    assert_allclose(wk.cooks_distance(fit), r["cooks"], rtol=1e-4)
    assert_allclose(wk.vcov(fit, "HC3"), r["HC3"], rtol=1e-4)
    assert_allclose(wk.vcov(fit, cluster="g"), r["clustered"], rtol=1e-4)


def test_the_negative_binomial_is_glm_nb():
    fit = wk.glm("n ~ x + offset(log(z))", DATA, "negative_binomial")
    assert_allclose([*fit.coefficients, fit.theta, wk.aic(fit)], R["nb"], rtol=1e-6)


def blockwise_qr(problem):
    return np.linalg.qr(np.vstack(list(problem.blocks())), mode="r")


@each_model
def test_partitions_backends_contrasts_and_saving_change_nothing(name):
    fit = fitted(name)
    expected = fit.predict(DATA, type="link", se_fit=True)
    others = [
        fitted(name, dd.from_pandas(DATA, 4)),
        fitted(name, backend=blockwise_qr),
        fitted(name, contrasts="contr.sum"),
    ]
    for other in [*others, wk.GeneralizedLinearModel.from_json(fit.to_json())]:
        assert_allclose(other.predict(DATA, type="link", se_fit=True), expected, rtol=1e-6, atol=1e-8)
        assert_allclose([other.deviance, other.null_deviance], [fit.deviance, fit.null_deviance])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.integers(0, 999), st.sampled_from(["a * k", "a + h", "0 + k + poly(h, 2)"]), st.sampled_from(["logit", "probit"])
)
def test_grouped_and_ungrouped_binomial_data_give_one_fit(seed, right, link):
    rows = DATA.sample(100, random_state=seed)
    cells = rows.groupby(["a", "k", "h"], as_index=False)["b"].agg(["sum", "size"])
    expected = wk.glm(f"b ~ {right}", rows, "binomial", link).predict(cells, type="response")
    for left, weights in (("cbind(sum, size - sum)", None), ("sum / size", "size")):
        assert_allclose(
            wk.glm(f"{left} ~ {right}", cells, "binomial", link, weights=weights).fitted_values, expected, atol=1e-7
        )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.integers(0, 999), st.sampled_from(["x * a", "gappy + k + offset(x)", "0 + x + I(2 * x) + k", "I(z + 1e7) + a"])
)
def test_gaussian_is_lm_and_the_score_is_zero(seed, right):
    rows = DATA.sample(80, random_state=seed)
    ours, theirs = wk.glm(f"y ~ {right}", rows, "gaussian", weights="w"), wk.lm(f"y ~ {right}", rows, weights="w")
    assert_allclose(ours.summary().coefficients, theirs.summary().coefficients, rtol=1e-6)
    assert wk.aic(ours) == pytest.approx(wk.aic(theirs))
    counts = wk.glm(f"n ~ {right}", rows, "poisson")
    x = wk.model_matrix(counts).X
    assert_allclose(wk.residuals(counts, "response") @ (x / abs(x).max(axis=0)), 0, atol=1e-6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 999),
    st.sampled_from(["logit", "cloglog", "quasi", "gamma"]),
    st.sampled_from(["x * a", "a * k", "0 + k + k:I(z + 1e4)", "x + I(2 * x)", "x + I(x + z / 1e9)", "k + offset(x)"]),
)
def test_newtons_start_changes_no_fit(seed, name, right):
    formula, rows = f"{MODELS[name][0][0]} ~ {right}", DATA.sample(30, random_state=seed)
    found = wk.glm(formula, rows, **MODELS[name][1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "NEWTON_START", 0)
        expected = wk.glm(formula, rows, **MODELS[name][1])
    assert_allclose(found.summary().coefficients, expected.summary().coefficients, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", ["quasi", "gamma", "inverse"])
def test_a_square_far_from_zero_keeps_its_standard_error(name):
    data = DATA.assign(v=np.round(16 * DATA.x) / 16)  # Its square is exact even after the move.
    formula, options = f"{MODELS[name][0][0]} ~ v + I(v^2)", MODELS[name][1]
    near, far = (wk.glm(formula, data.assign(v=data.v + move), **options).summary() for move in (0, 2**20))
    assert_allclose(far.coefficients.iloc[2, :2], near.coefficients.iloc[2, :2], rtol=2e-4)


def test_complete_separation_gives_the_limit():
    fit = wk.glm("y ~ x", {"x": range(1, 7), "y": [0, 0, 0, 1, 1, 1]}, "binomial")
    assert fit.coefficients.tolist() == [-np.inf, np.inf]
    assert fit.summary().coefficients["Pr(>|z|)"].isna().all()
    assert fit.anova()["Deviance"]["x"] == pytest.approx(12 * np.log(2))
    assert_allclose(fit.predict({"x": [0, 3.5, 9]}, type="response"), [0, np.nan, 1])
    assert "No finite estimate" in str(fit.summary())


@pytest.mark.parametrize("make", [pd.DataFrame, lambda frame: dd.from_pandas(frame, 3)])
@pytest.mark.parametrize(("response", "family"), [("b", "binomial"), ("n", "poisson")])
def test_a_level_without_events_is_infinite_and_leaves_the_rest(response, family, make):
    data = DATA.assign(y=DATA[response] * (DATA.a != "s"))
    fit, rest = wk.glm("y ~ x + a", make(data), family), wk.glm("y ~ x + a", data[data.a != "s"], family)
    assert fit.coefficients["as"] == -np.inf
    assert_allclose(fit.summary().coefficients[:-1], rest.summary().coefficients, rtol=1e-6)
    assert fit.deviance == pytest.approx(rest.deviance)


@pytest.mark.parametrize("x", [[1, 2, 3.001, 3, 5, 6], [1, 2, 4, 3, 5, 1e6]])
def test_a_large_estimate_or_an_extreme_point_is_not_separation(x):
    assert np.isfinite(wk.glm("y ~ x", {"x": x, "y": [0, 0, 0, 1, 1, 1]}, "binomial").summary().coefficients).all(
        axis=None
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wk.glm("b ~ x", DATA), "binomial.*poisson"),
        (lambda: fitted("logit").predict(DATA), 'type="response".*type="link"'),
        (lambda: wk.glm("a ~ x", DATA, "binomial"), "levels"),
        (lambda: wk.glm("n ~ x", DATA, "binomial"), "row"),
        (lambda: wk.glm("z / 4 ~ x", DATA, "binomial"), "row.*(weights|quasibinomial)"),
        (lambda: wk.glm("n - 1 ~ x", DATA, "poisson"), "row"),
        (lambda: wk.glm("n ~ x", DATA, "Gamma"), "row"),
        (lambda: wk.glm("w ~ x", DATA, "negative_binomial"), "theta"),
        (lambda: wk.glm("y ~ x", {"x": range(6), "y": [0, 1, 0, 1, 1, 1]}, "binomial", "log"), "bounds"),
        (lambda: wk.anova(wk.glm("b ~ x", DATA, "binomial", "probit"), fitted("logit")), "link"),
        (lambda: wk.anova(wk.glm("b ~ x", DATA, "poisson"), fitted("logit")), "poisson"),
        (lambda: wk.anova(wk.glm("n ~ x", DATA, "poisson"), fitted("poisson")), "offsets"),
        (lambda: wk.anova(wk.glm("b ~ x", DATA[1:], "binomial"), fitted("logit")), "rows"),
        (lambda: wk.step(fitted("quasi")), "quasi"),
        (lambda: wk.drop1(fitted("logit"), test="F"), "Chisq"),
    ],
)
def test_what_would_mislead_is_refused(call, message):
    with pytest.raises(wk.WilkinsonError, match=f"(?s){message}"):
        call()


def test_a_quasi_family_has_no_aic():
    with pytest.warns(wk.WilkinsonWarning, match="no likelihood"):
        assert np.isnan(wk.aic(fitted("quasi")))


def test_a_log_binomial_model_finds_its_own_start():
    fit = wk.glm("y ~ g", {"y": [1] * 19 + [0] + [1, 0, 0, 0], "g": ["a"] * 20 + ["b"] * 4}, "binomial", "log")
    assert_allclose(fit.coefficients, np.log([0.95, 0.25 / 0.95]))


def test_the_summary_names_the_success():
    assert "Success is k = v" in str(wk.glm("k ~ x", DATA, "binomial").summary())


def test_a_profile_bound_raises_the_deviance_by_the_critical_value(capsys):
    fit = fitted("logit")
    for bound in wk.confint(fit, "x", trace=True).iloc[0]:
        held = wk.glm("b ~ a", DATA, "binomial", offset=bound * DATA.x)
        assert held.deviance - fit.deviance == pytest.approx(1.959964**2, rel=1e-5)
    assert "x" in capsys.readouterr().out


@pytest.mark.parametrize("family", ["quasibinomial", "quasipoisson", "Gamma"])
@pytest.mark.parametrize("seed", range(20))
def test_a_saturated_model_converges_without_a_dispersion(family, seed):
    x = np.random.default_rng(seed).uniform(0.05, 0.95, (6, 7))
    assert_allclose(wk.glm("y ~ x", {"y": x[:, 0], "x": x[:, 1:]}, family).fitted_values, x[:, 0])


@pytest.mark.parametrize("level", "pqs")
@pytest.mark.parametrize("right", ["x + a", "x | a"])
def test_a_negative_binomial_with_a_level_of_zeros_is_the_fit_of_the_rest(level, right):
    data = DATA.assign(n=DATA.n * (DATA.a != level))
    fit, rest = (wk.glm(f"n ~ {right}", rows, "negative_binomial") for rows in (data, data[data.a != level]))
    assert_allclose([fit.coefficients["x"], fit.theta], [rest.coefficients["x"], rest.theta], rtol=1e-6)
    assert fit.df_residual == 150 - 5


def test_a_separated_fit_is_saved_with_its_limit():
    fit = wk.glm("y ~ x", {"x": range(1, 7), "y": [0, 0, 0, 1, 1, 1]}, "binomial")
    loaded = wk.GeneralizedLinearModel.from_json(fit.to_json())
    assert loaded.coefficients.tolist() == [-np.inf, np.inf]
    assert_allclose(loaded.predict({"x": [0, 3.5, 9]}, type="response"), [0, np.nan, 1])


@pytest.mark.parametrize("contrasts", [None, "contr.sum"])
def test_a_term_that_separation_makes_infinite_has_no_values(contrasts):
    data = pd.DataFrame({"y": [1, 0, 1, 0, 1, 0, 0, 0, 0], "g": list("aaabbbccc"), "x": [1, 2, 3, 3, 1, 0.5, 1, 2, 3]})
    fit = wk.glm("y ~ g + x", data, "binomial", contrasts=contrasts)
    terms, slope = fit.predict(data, type="terms"), wk.glm("y ~ g + x", data[:6], "binomial").coefficients["x"]
    assert terms["g"].isna().all()
    assert_allclose(terms["x"], slope * (data.x - data.x.mean()))
    with pytest.raises(wk.ModelError, match="separation leaves 'g'"):
        wk.plot_partial(fit)


@pytest.mark.parametrize(("family", "link"), [("Gamma", "inverse"), ("Gamma", "identity"), ("inverse.gaussian", None)])
def test_a_profile_under_a_link_with_limits_reaches_its_cutoff(family, link):
    x, y = np.arange(1.0, 9), np.array([1.2, 0.8, 1.5, 2.1, 1.7, 2.9, 2.4, 3.8])
    fit = wk.glm("y ~ x", {"y": y, "x": x}, family, link)
    means = {"inverse": np.reciprocal, "identity": np.positive, None: lambda eta: eta**-0.5}[link]
    for bound in wk.confint(fit, 0.99).iloc[0]:
        slopes = np.linspace(max(-bound / x) + 1e-6, 2, 200_000)
        ratios = y / means(bound + np.outer(slopes, x))
        terms = 2 * (ratios - 1 - np.log(ratios)) if family == "Gamma" else (ratios - 1) ** 2 / y
        assert (terms.sum(axis=1).min() - fit.deviance) / fit.dispersion == pytest.approx(2.5758293**2, rel=1e-5)


def test_a_failed_fit_is_never_taken_for_a_profile_bound():
    data = {"y": [0, 0, 1, 0, 1, 0, 1, 1, 0, 1], "x": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
    with pytest.warns(wk.WilkinsonWarning, match="along its profile"):
        assert np.isnan(wk.confint(wk.glm("y ~ x", data, "binomial", "log"), parm="x").iloc[0, 1])

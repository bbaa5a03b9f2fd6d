"""y ~ x | g + h is the fit with dummies, on every route of the solver."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from r.recorded import DATA, R

import wilkinson as wk
from wilkinson.fit.leastsquares.absorbed import rank, solver
from wilkinson.numerics import routes

ROUTES = {
    "default": {},
    "sparse tables": {"DENSE_CROSSING": 0},
    "conjugate gradients": {"FEW_LEVELS": 0, "CHEAP_FACTORIZATION": 0, "DENSE_CROSSING": 0},
    "band": {"FEW_LEVELS": 0, "CHEAP_FACTORIZATION": 10**9},
}


def panel(seed=0, rows=240, levels=(30, 8, 5)):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({name: random.integers(0, count, rows) for name, count in zip("ghk", levels, strict=False)})
    data = data.assign(
        x=random.normal(size=rows) + data.g / 9, z=random.normal(size=rows), w=random.uniform(1, 3, rows)
    )
    eta = 0.3 * data.x - 0.2 * data.z + np.sin(data.g)
    return data.assign(
        y=eta + random.normal(size=rows),
        n=random.poisson(np.exp(eta - 1)),
        b=(eta + random.logistic(size=rows) > 0.5).astype(int),
        a=random.choice(list("pqr"), rows),
        id=random.integers(0, 12, rows),
    )


def both(right, absorbed, data, response="y", fit=wk.lm, **options):
    dummies = " + ".join(f"interaction({term.replace(':', ', ')}, drop = TRUE)" for term in absorbed.split(" + "))
    return fit(f"{response} ~ {right} | {absorbed}", data, **options), fit(
        f"{response} ~ {dummies} + {right}", data, **options
    )


def assert_same_fit(ours, theirs):
    names = ours.coefficients.index
    assert ours.df_residual == theirs.df_residual
    assert_allclose(ours.coefficients, theirs.coefficients[names], rtol=1e-7, atol=1e-9)
    assert_allclose(ours.fitted_values, theirs.fitted_values, rtol=1e-7, atol=1e-8)
    if ours.df_residual:
        assert_allclose(wk.vcov(ours), wk.vcov(theirs).loc[names, names], rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize("route", ROUTES)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(20, 150),
    levels=st.tuples(st.integers(4, 40), st.integers(4, 25), st.integers(3, 9)),
    right=st.sampled_from(["x", "x + z", "x * a", "1", "x + offset(z)", "x + sqrt(g)"]),
    absorbed=st.sampled_from(["g", "g + h", "k + g", "g + h + k", "g + h:k"]),
    weights=st.sampled_from([None, "w", "w * (z > -1)"]),
)
def test_the_absorbed_fit_is_the_fit_with_dummies(route, seed, rows, levels, right, absorbed, weights):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ROUTES[route].items():
            patch.setattr(routes, name, value)
        ours, theirs = both(right, absorbed, data := panel(seed, rows, levels), weights=weights)
    if weights and "z" in weights:  # Rows without weight have no one fitted value.
        assert ours.df_residual == theirs.df_residual
        assert_allclose(ours.predict(data), theirs.predict(data), rtol=1e-7, atol=1e-8)
    else:
        assert_same_fit(ours, theirs)


def test_what_follows_the_fit_is_as_with_dummies():
    data = panel()
    ours, theirs = both("x * a + z", "g + h", data, weights="w")
    names, summary = ours.coefficients.index, ours.summary()
    assert_allclose(wk.vcov(ours, "HC1"), wk.vcov(theirs, "HC1").loc[names, names], rtol=1e-7)
    assert_allclose(wk.confint(ours), wk.confint(theirs).loc[names])
    assert_allclose(ours.residuals, theirs.residuals, atol=1e-9)
    assert_allclose(
        [summary.r_squared, summary.adj_r_squared], [theirs.summary().r_squared, theirs.summary().adj_r_squared]
    )
    assert summary.within_r_squared == pytest.approx(
        1 - ours.sigma**2 * ours.df_residual / _rss("y ~ factor(g) + factor(h)", data)
    )
    assert wk.aic(ours) == pytest.approx(wk.aic(theirs))
    for table in (wk.anova, lambda fit: wk.anova(fit, type=2), lambda fit: wk.anova(fit, type=3), wk.drop1):
        found = table(ours).to_pandas()
        assert_allclose(found, table(theirs).to_pandas().loc[found.index], rtol=1e-7)
    assert "Absorbed levels: g (30), h (8)" in str(summary)


def _rss(formula, data):
    return (data.w * wk.lm(formula, data, weights="w").residuals ** 2).sum()


def test_the_effects_add_up_to_the_fitted_values():
    data = panel().assign(g=lambda d: "0" + d.g.astype(str), x=lambda d: d.x + 50)
    fit = wk.lm("y ~ x | g + h:k", data)
    effects = fit.fixed_effects
    cells = effects["h:k"].loc[list(zip(data.h, data.k, strict=True))].to_numpy()
    assert_allclose(data.g.map(effects["g"]) + cells + data.x * fit.coefficients["x"], fit.fitted_values)


@pytest.mark.parametrize("small", ["y ~ x", "y ~ x | g", "y ~ 1 | g + h", "y ~ factor(g) + z", "y ~ x | I(g %/% 2)"])
def test_nested_models_are_compared(small):
    ours, theirs = both("x + z", "g + h", data := panel())
    small = wk.lm(small, data)
    assert_allclose(wk.anova(small, ours).to_pandas(), wk.anova(small, theirs).to_pandas(), rtol=1e-8)


@pytest.mark.parametrize("small", ["y ~ x | k", "y ~ factor(k)", "y ~ z | g"])
def test_models_that_are_not_nested_are_refused(small):
    with pytest.raises(wk.ModelError, match="not nested"):
        wk.anova(wk.lm(small, panel()), wk.lm("y ~ x | g + h", panel()))


@pytest.mark.parametrize("tol", [0, 1e-12, 1e-7])
@pytest.mark.parametrize("column", ["sin(g)", "I(sin(g) + cos(h))", "I(1e6 + sin(g) - h / 3)", "I(x + sin(g) + h)"])
def test_a_covariate_that_the_factors_explain_is_aliased(column, tol):
    fit = wk.lm(f"y ~ x + {column} + z | g + h", panel(rows=5000, levels=(900, 400)), tol=tol)
    assert fit.coefficients.isna().tolist() == [False, True, False]


def test_a_column_far_from_zero_keeps_its_slope():
    data = panel(rows=5000, levels=(900, 400)).assign(x=lambda d: (d.x * 64).round() / 64)
    near, far = (wk.lm(f"y ~ I(x + {shift}) | g + h", data).coefficients.iloc[0] for shift in (0, 1e11))
    assert far == pytest.approx(near, rel=1e-11)


def test_separate_groups_count_and_cannot_be_bridged():
    data = panel().assign(h=lambda d: d.h + 100 * (d.g < 15))
    ours, theirs = both("x + sin(g)", "g + h", data)
    assert_same_fit(ours, theirs)
    new = pd.DataFrame({"x": 0.0, "g": [0, 0, 20], "h": [100, 1, 1]})
    for fit in (ours, wk.LinearModel.from_json(ours.to_json())):
        assert fit.predict(new).isna().tolist() == [False, True, False]
        assert_allclose(fit.predict(new), theirs.predict(new))


def test_age_year_and_cohort_lose_one_more_degree_of_freedom(monkeypatch):
    data = panel(rows=600).assign(k=lambda d: d.g - d.h)
    ours, theirs = both("x", "g + h + k", data)
    assert_same_fit(ours, theirs)
    monkeypatch.setattr(rank, "MAX_PROBES", 0)
    bounded = wk.lm("y ~ x | g + h + k", data)
    assert bounded.df_residual == theirs.df_residual - 1
    assert "upper bound" in str(bounded.summary())


def test_a_level_that_was_never_seen_is_an_error_or_nan():
    fit, new = wk.lm("y ~ x | g", panel()), {"x": [0, 0], "g": [1, 99]}
    with pytest.raises(wk.DataError, match="'99' was never seen"):
        fit.predict(new)
    assert fit.predict(new, unseen="nan").isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ x | z", "fractional"), ("y ~ x | g | h", "part"), ("cbind(y, z) ~ x | g", "one response")],
)
def test_what_is_not_a_factor_is_refused(formula, message):
    with pytest.raises(wk.WilkinsonError, match=message):
        wk.lm(formula, panel())


@pytest.mark.parametrize(
    "call",
    [
        wk.hatvalues,
        wk.cooks_distance,
        wk.vif,
        wk.plot,
        lambda fit: wk.vcov(fit, "HC3"),
        lambda fit: wk.vcov(fit, "HC2", "id"),
        lambda fit: fit.predict(panel(), interval="confidence"),
        lambda fit: wk.emmeans(fit, "a"),
        lambda fit: wk.plot_fit(fit, "x"),
    ],
)
def test_what_needs_the_dummies_says_so(call):
    with pytest.raises(wk.ModelError, match="before the \\|"):
        call(wk.lm("y ~ x + a | g", panel()))


def test_a_solve_that_does_not_converge_is_an_error(monkeypatch):
    for name in ("MAX_ITERATIONS", "_PATIENCE", "_MOST_OPERATIONS"):
        monkeypatch.setattr(solver, name, 2)
    with pytest.raises(wk.ModelError, match="did not converge"):
        wk.lm("y ~ x | g + h", panel(rows=3000, levels=(900, 400)))


def test_a_long_chain_is_solved_exactly():
    g = np.repeat(np.arange(20_000), 3)
    h, x = g + np.tile([0, 0, 1], 20_000), np.random.default_rng(0).normal(size=len(g)).cumsum()
    fit = wk.lm("y ~ x | g + h", {"y": 2 * x + np.sin(g) + h / 100, "x": x, "g": g, "h": h})
    assert fit.coefficients["x"] == pytest.approx(2, rel=1e-10)
    assert fit.df_residual == 20_000 - 1


def test_a_huge_factor_suggests_the_bar():
    with pytest.raises(wk.LimitError, match=r"y ~ x \| g"):
        wk.lm("y ~ factor(g)", {"y": np.zeros(30_000), "g": np.arange(30_000)})


@pytest.mark.parametrize(("response", "family"), [("n", "poisson"), ("b", "binomial"), ("I(n + w)", "Gamma")])
@pytest.mark.parametrize("absorbed", ["g", "g + h"])
def test_a_glm_is_the_glm_with_dummies(response, family, absorbed):
    data = panel(levels=(40, 8)).assign(n=lambda d: d.n * (d.g != 3))
    ours, theirs = both("x + z", absorbed, data, response, wk.glm, family=family)
    assert_same_fit(ours, theirs)
    assert_allclose(
        [ours.deviance, ours.null_deviance, wk.aic(ours)], [theirs.deviance, theirs.null_deviance, wk.aic(theirs)]
    )
    assert_allclose(wk.drop1(ours).to_pandas(), wk.drop1(theirs).to_pandas().loc[["<none>", "x", "z"]], rtol=1e-5)
    assert_allclose(wk.confint(ours, "x"), wk.confint(theirs, "x"), rtol=1e-4)
    assert_allclose(wk.vcov(ours, "HC1"), wk.vcov(theirs, "HC1").loc[["x", "z"], ["x", "z"]], rtol=1e-5)


def test_a_group_of_zeros_has_an_infinite_effect():
    data = panel().assign(n=lambda d: d.n * (d.g != 3))
    fit = wk.glm("n ~ x | g + h", data, "poisson")
    assert fit.fixed_effects["g"][3] == -np.inf
    assert_allclose(fit.coefficients, wk.glm("n ~ x | g + h", data[data.g != 3], "poisson").coefficients)
    for model in (fit, wk.GeneralizedLinearModel.from_json(fit.to_json())):
        assert_allclose(model.predict(data, type="response"), fit.fitted_values)
    assert not fit.fitted_values[data.g == 3].any()


def test_a_slope_that_separates_is_infinite():
    fit = wk.glm("n ~ x + a | g", panel().assign(n=lambda d: d.n * (d.a != "r")), "poisson")
    assert fit.coefficients["ar"] == -np.inf
    assert np.isfinite(fit.coefficients[["x", "aq"]]).all()


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda data: dd.from_pandas(data, npartitions=5)])
@pytest.mark.parametrize(
    "fit", [lambda data: wk.lm("y ~ x + a | g + h:k", data), lambda data: wk.glm("n ~ x | g + k", data, "poisson")]
)
def test_other_tables_give_the_same_fit(convert, fit):
    data = panel(levels=(70, 8, 5)).assign(x=lambda d: d.x.where(d.z < 1.5)).sort_values("g", ignore_index=True)
    ours, theirs = fit(convert(data)), fit(data)
    assert ours.df_residual == theirs.df_residual
    for cluster in (None, "g", "id", "I(g %/% 3) + id"):
        assert_allclose(
            ours.summary(cluster=cluster).coefficients, theirs.summary(cluster=cluster).coefficients, rtol=1e-6
        )
    assert_allclose(ours.fixed_effects["g"], theirs.fixed_effects["g"], atol=1e-7)


def test_update_and_step_keep_the_absorbed_factors():
    fit = wk.lm("y ~ x | g", data := panel())
    assert_same_fit(wk.update(fit, ". ~ . + z"), wk.lm("y ~ x + z | g", data))
    assert_same_fit(wk.update(fit, ". ~ . | . + h"), wk.lm("y ~ x | g + h", data))
    assert str(wk.step(wk.lm("y ~ x + w | g", data), "~ . + z").formula).endswith("| g")


@pytest.mark.parametrize("cluster", ["g", "w"])
def test_clustered_errors_are_fixests(cluster):
    table = wk.lm("y ~ x + z | g^k + h", DATA).summary(cluster=cluster).coefficients
    assert_allclose(table, R["clustered_panel"][cluster], rtol=1e-7)


def test_a_level_without_weight_has_no_fitted_value():
    fit = wk.lm("y ~ x | g", data := panel(), weights="w * (g != 3) * (z < 1)")
    assert fit.fitted_values.isna().equals(data.g == 3)
    assert fit.residuals.isna().equals(data.g == 3)


@pytest.mark.parametrize("seed", range(10))
def test_more_columns_than_rows_leave_no_degrees_of_freedom(seed):
    data = panel(seed, rows=14, levels=(3,))
    fit = wk.lm("y ~ ns(x, 14) | g", data)
    assert fit.df_residual == 0
    assert_allclose(fit.fitted_values, data.y, atol=1e-5)

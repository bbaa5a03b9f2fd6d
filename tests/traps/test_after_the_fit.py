"""What is asked of a fit is not fooled by columns far from zero, by aliasing or by missing rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import wilkinson as wk

ROWS = 40


@pytest.fixture
def near():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: rng.normal(size=ROWS) for name in "xzwv"})
    return frame.assign(
        y=frame.x + rng.normal(size=ROWS),
        twice=2 * frame.x,
        g=np.tile(["a", "b"], ROWS // 2),
        t=np.arange(ROWS, dtype=float),
        firm=np.arange(ROWS) // 4,
        lone=["A"] + ["b"] * 19 + ["c"] * 20,
    )


@pytest.fixture
def far(near):
    return near.assign(t=near.t + 1.7e9)


@pytest.mark.parametrize(
    ("formula", "table"),
    [
        ("y ~ t*g + x + twice", wk.drop1),
        ("y ~ t*g + x + twice", lambda fit: wk.anova(fit, type=2)),
        ("y ~ t*v + x + twice", lambda fit: wk.step(fit).path),
        ("y ~ t + g", lambda fit: wk.add1(fit, "~ . + t:g + x + twice")),
        ("y ~ t*g", lambda fit: wk.emmeans(fit, "g", cluster="firm")),
    ],
)
def test_tables_do_not_depend_on_where_a_variable_lies(near, far, formula, table):
    got, want = (table(wk.lm(formula, data)).to_pandas() for data in (far, near))
    pd.testing.assert_frame_equal(got, want, rtol=1e-5)


def test_a_covariance_matrix_with_no_digits_left_is_refused(far):
    fit = wk.lm("y ~ t*g", far)
    with pytest.raises(wk.ModelError, match="too few digits"):
        wk.emmeans(fit, "g", vcov=wk.vcov(fit, cluster="firm"))


def test_cluster_gives_what_its_matrix_gives(near):
    fit = wk.lm("y ~ x + g", near)
    given, clustered = {"vcov": wk.vcov(fit, cluster="firm")}, {"cluster": "firm"}
    assert_allclose(wk.confint(fit, **clustered), wk.confint(fit, **given))
    assert_allclose(fit.summary(**clustered).fstatistic, fit.summary(**given).fstatistic)
    assert str(wk.linear_hypothesis(fit, "x = 1", **clustered)) == str(wk.linear_hypothesis(fit, "x = 1", **given))


def test_a_leverage_of_one_is_seen_beside_timestamps(far):
    fit = wk.lm("y ~ t + lone", far)
    assert wk.hatvalues(fit)[0] == 1
    assert np.isnan(wk.rstandard(fit)[0])
    with pytest.raises(wk.ModelError, match="leverage of 1"):
        wk.vcov(fit, "HC3")


def test_an_offset_far_from_zero_does_not_hide_that_models_are_not_nested(far):
    with pytest.raises(wk.ModelError, match="not nested"):
        wk.anova(wk.lm("y ~ x + offset(z + 1e6)", far), wk.lm("y ~ x + v", far))
    assert wk.anova(wk.lm("y ~ x + offset(z + 1e6)", far), wk.lm("y ~ x + z", far)).to_pandas()["Df"][2] == 1


def test_terms_are_not_added_to_a_chosen_model_on_equally_many_other_rows(near):
    near.loc[:2, "z"] = near.loc[3:5, "w"] = np.nan
    chosen = wk.step(wk.lm("y ~ x + z", near), k=10)
    assert (chosen.design.terms, chosen.nobs) == (("x",), ROWS - 3)
    for select in (wk.add1, wk.step):
        with pytest.raises(wk.ModelError, match="different rows"):
            select(chosen, "~ . + w")


def test_the_model_of_one_response_stays_its_own(near):
    second = wk.lm("cbind(y, log(t + 1)) ~ x + g", near).by_response()["Y2"]
    assert str(second.formula) == "log(t + 1) ~ x + g"
    assert_allclose(wk.update(second, ". ~ . - g").coefficients, wk.lm("log(t + 1) ~ x", near).coefficients)


def test_type_3_does_not_depend_on_the_size_of_the_contrasts(near):
    near["h"] = np.arange(ROWS) // 2 % 3
    huge = {"factor(h)": [[1e12, 0], [0, 1e12], [0, 0]]}
    got, want = (wk.anova(wk.lm("y ~ g * factor(h)", near, contrasts=one), type=3) for one in (huge, None))
    pd.testing.assert_frame_equal(got.to_pandas(), want.to_pandas())


def test_a_constant_column_is_estimable_at_its_own_value_alone(near):
    predicted = wk.lm("y ~ k + x", near.assign(k=3.0)).predict({"k": [3, 0], "x": [1, 1]})
    assert_allclose(predicted, [wk.lm("y ~ x", near).coefficients.sum(), np.nan])


def test_a_level_without_weight_is_not_predicted(near):
    fit = wk.lm("y ~ lone", near, weights='as.numeric(lone != "c")')
    assert list(fit.predict().isna()) == list(near.lone == "c")


def test_assigning_to_a_dask_frame_changes_nothing_in_its_fit(near):
    data = dd.from_pandas(near, npartitions=3)
    fit = wk.lm("y ~ x", data)
    data["y"] += 100
    assert_allclose(fit.residuals.compute(), wk.lm("y ~ x", near).residuals)


def test_a_level_is_one_whether_a_partition_holds_integers_or_floats(near):
    near["k"] = [7, *np.tile([3, 100_000, 200_000], 13)]
    data = dd.from_pandas(near, npartitions=2)
    got = wk.lm("y ~ factor(k)", data.assign(k=data.k.where(data.k != 7)))
    pd.testing.assert_series_equal(got.coefficients, wk.lm("y ~ factor(k)", near.assign(k=near.k[1:])).coefficients)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda fit: wk.vcov(fit, cluster="firm * t"), "two-way"),
        (lambda fit: wk.vcov(fit, np.eye(3), cluster="firm"), "not a matrix"),
        (lambda fit: wk.aic(fit, fit), "penalty"),
        (lambda fit: wk.step(fit, k="a"), "penalty"),
        (lambda fit: wk.update(fit, weight="t"), "'weights'"),
        (lambda fit: wk.linear_hypothesis(fit, {"xx": 1}), "no coefficient 'xx'"),
        (lambda fit: wk.update(fit, env=3), "env must be a mapping"),
        (lambda fit: wk.update(fit, data=None), "no column 'y'(?!.*changes)"),
        (lambda fit: wk.update(fit, ". ~ x", contrasts="contr.bogus"), "unknown contrast"),
        (lambda fit: wk.confint(fit, vcov="", cluster="firm"), "type of covariance"),
        (lambda fit: wk.anova(fit, type=True), "type must be"),
        (lambda fit: wk.step(fit, direction=np.array(["both", "forward"])), "direction must be"),
        (lambda fit: wk.model_matrix(fit, na_action="fail"), "its own rows"),
        (lambda fit: fit.predict({"x": [1], "g": ["a"]}, offset=[1]), "no offset="),
        (lambda fit: wk.emmeans(fit, "g", at={"x": [[1, 2], [3]]}), "at"),
        (lambda fit: wk.emmeans(wk.update(fit, offset="t"), "g", at={"t": 1}), "held at its mean"),
    ],
)
def test_a_request_that_would_be_misread_is_refused(near, action, cause):
    with pytest.raises(wk.WilkinsonError, match=cause):
        action(wk.lm("y ~ x + g", near))


@pytest.mark.parametrize(
    "test",
    [
        wk.summary,
        wk.anova,
        wk.drop1,
        lambda fit: wk.add1(fit, "~ . + z"),
        lambda fit: wk.anova(wk.update(fit, ". ~ x"), fit),
        lambda fit: wk.linear_hypothesis(fit, "x = 0.3"),
    ],
)
def test_every_test_of_a_perfect_fit_warns_at_the_callers_line(near, test):
    fit = wk.lm("y ~ x + g", near.assign(y=0.1 + 0.3 * near.x))
    with pytest.warns(wk.WilkinsonWarning, match="perfect") as caught:
        test(fit)
    assert [warning.filename for warning in caught] == [__file__]


def test_step_does_not_choose_between_rounding_errors(near):
    with pytest.raises(wk.ModelError, match="perfect"):
        wk.step(wk.lm("y ~ x + z + g", near.assign(y=0.1 + 0.3 * near.x)))


def test_one_of_several_responses_is_shown_as_itself(near, capsys):
    fit = wk.lm("cbind(y, exp(z)) ~ g + x", near).by_response()["Y2"]
    assert "on the exp (not the response) scale" in str(wk.emmeans(fit, "g"))
    wk.step(fit, trace=True)
    assert "exp(z) ~ g + x" in capsys.readouterr().out


def test_pairs_keep_their_names_beside_a_factor_called_contrast(near):
    fit = wk.lm("y ~ g + contrast", near.assign(contrast=np.where(near.x > 0, "high", "low")))
    pairs = wk.emmeans(fit, "contrast", by="g").pairs().to_pandas()
    assert set(pairs["contrast"]) == {"high - low"}
    pairs = wk.emmeans(fit, np.array(["g"]), by=np.array(["contrast"])).pairs().to_pandas()
    assert set(pairs["contrast"]) == {"high", "low"}
    assert pairs["contrast.1"].str.contains(" - ").all()


def test_a_cluster_among_the_callers_variables_is_asked_for_as_an_array(near):
    y, x, firm = near.y, near.x, near.firm
    fit = wk.lm("y ~ x")
    with pytest.raises(wk.DataError, match="pass cluster as an array"):
        wk.vcov(fit, cluster="firm")
    assert_allclose(wk.vcov(fit, cluster=firm), wk.vcov(wk.lm("y ~ x", {"y": y, "x": x}), cluster=firm))


@pytest.mark.filterwarnings("ignore:a robust variance is zero")
def test_a_standard_error_of_zero_has_no_correlations():
    fit = wk.lm("y ~ 0 + g", {"y": [0, 0, 1, 2], "g": list("aabb")})
    assert np.isnan(fit.summary(correlation=True, vcov="HC0").correlation.loc["ga"]).all()


@pytest.mark.parametrize("scope", [lambda full: full, lambda full: full.formula, lambda full: {"upper": full}])
def test_a_fit_with_a_dot_serves_as_a_scope(scope):
    babies = wk.datasets.load("birthweight")
    full = wk.lm("weight ~ .", babies)
    assert set(wk.step(wk.lm("weight ~ 1", babies), scope(full), "forward").formula.terms) == {"age", "sex"}
    assert "weight ~ .)" in str(wk.LinearModel.from_json(full.to_json()))


@pytest.mark.parametrize(
    "weights",
    [
        {"z": -1, "x": 2},
        pd.Series({"z": -1, "x": 2, "(Intercept)": 0}),
        pd.DataFrame({"z": [-1], "(Intercept)": [0], "x": [2]}),
        [pd.Series({"z": -1, "x": 2, "(Intercept)": 0})],
        pl.DataFrame({"z": [-1], "(Intercept)": [0], "x": [2]}),
        pd.DataFrame([[0, 2, -1]]),
        pd.Series([0, 2, -1]),
        pd.Series(["2 x = z"]),
    ],
)
def test_the_weights_of_a_hypothesis_go_by_their_labels(near, weights):
    fit = wk.lm("y ~ x + z", near)
    assert str(wk.linear_hypothesis(fit, weights)) == str(wk.linear_hypothesis(fit, "2 * x = z"))


def test_emmeans_reads_rs_formula(near):
    fit = wk.lm("y ~ g * b", near.assign(b=np.where(near.x > 0, "high", "low")))
    assert str(wk.emmeans(fit, "~ g | b")) == str(wk.emmeans(fit, "g", by="b"))
    assert str(wk.emmeans(fit, "~ g:b")) == str(wk.emmeans(fit, ["g", "b"]))


@pytest.mark.filterwarnings("ignore:the fit is perfect")
def test_one_of_several_responses_may_also_be_a_term(near):
    summaries = wk.lm("cbind(x, y) ~ x + z", near).summary()
    assert_allclose(summaries["y"].coefficients, wk.lm("y ~ x + z", near).summary().coefficients)


@pytest.mark.parametrize(
    ("weights", "rhs"),
    [
        (["x", "z"], pd.Series({"z": 0, "x": 1})),
        (pd.DataFrame({"x": [1, 0], "z": [0, 1]}, ["one", "two"]), pd.Series({"two": 0, "one": 1})),
        ({"x": pd.Series({"one": 1, "two": 0}), "z": pd.Series({"two": 1, "one": 0})}, [1, 0]),
        ([{"x": 1}, {"z": 1}], [1, 0]),
    ],
)
def test_equations_and_their_right_sides_are_paired_by_label(near, weights, rhs):
    fit = wk.lm("y ~ x + z", near)
    assert str(wk.linear_hypothesis(fit, weights, rhs=rhs)) == str(wk.linear_hypothesis(fit, ["x = 1", "z = 0"]))


def test_a_covariance_in_any_table_goes_by_its_names(near):
    fit, order = wk.lm("y ~ x + z", near), ["z", "(Intercept)", "x"]
    shuffled = pl.from_pandas(wk.vcov(fit, "HC1").loc[order, order])
    assert_allclose(wk.confint(fit, vcov=shuffled), wk.confint(fit, vcov="HC1"))

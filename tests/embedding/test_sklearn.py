"""The estimators keep scikit-learn's conventions, and give lm's answers."""

import inspect
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import wilkinson as wk
from wilkinson.integrations.sklearn import FormulaClassifier, FormulaRegressor, FormulaTransformer

RIGHT = "~ a + poly(x1, 2) + scale(x2):l"


@estimator_checks.parametrize_with_checks([FormulaTransformer(), FormulaRegressor(), FormulaClassifier()])
def test_an_estimator_check_passes(estimator, check):
    is_weights = isinstance(estimator, FormulaClassifier) and "weight_equivalence" in str(check)
    if is_weights and "y.flat[0]" in inspect.getsource(estimator_checks._enforce_estimator_tags_y):
        pytest.skip("this scikit-learn gives the check's two data sets different classes")
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_a_check_of_feature_names_passes(name):
    getattr(estimator_checks, name)("FormulaTransformer", FormulaTransformer())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_every_way_to_give_the_response_is_lm(answers, training, new, make):
    table, y = make(answers["training"]), training["y"]
    without = make({name: column for name, column in answers["training"].items() if name != "y"})
    expected = wk.lm(f"y {RIGHT}", training, weights="w")
    for formula, data, target in (f"y {RIGHT}", table, None), (f"y {RIGHT}", without, y), (RIGHT, table, y):
        regressor = pickle.loads(pickle.dumps(FormulaRegressor(formula).fit(data, target, training["w"])))
        assert_allclose([regressor.intercept_, *regressor.coef_], expected.coefficients)
        assert_allclose(regressor.predict(make(answers["new"])), expected.predict(new))


def test_a_given_y_replaces_the_named_column_and_stays_out_of_the_dot():
    frame = pd.DataFrame({"x": [0, 1, 2], "y": [9, 9, 9]})
    assert_allclose(FormulaRegressor("y ~ .").fit(frame, [1, 3, 5]).coef_, [2])
    assert frame["y"].tolist() == [9, 9, 9]


def test_a_predictor_called_y_is_not_mistaken_for_the_target():
    assert_allclose(FormulaRegressor("~ y").fit(pd.DataFrame({"y": [0, 1, 2]}), [1, 3, 5]).coef_, [2])


def test_y_and_weights_are_paired_by_position():
    frame, y, weights = pd.DataFrame({"x": [0, 1, 2]}, [2, 1, 0]), pd.Series([1, 3, 99]), pd.Series([1, 1, 0])
    assert_allclose(FormulaRegressor("~ x").fit(frame, y, weights).coef_, [2])


def test_y_beside_a_transformed_response_is_refused(training):
    with pytest.raises(wk.FormulaError, match=r"log\(y\)"):
        FormulaRegressor("log(y) ~ x1").fit(training, training["y"])


def test_score_evaluates_the_left_side_as_it_was_learned(training):
    first, rest = training[:40], training[40:]
    scaled, plain = (FormulaRegressor(f"{left} ~ x1").fit(first) for left in ("scale(y)", "y"))
    assert scaled.score(rest) == pytest.approx(plain.score(rest, rest["y"]))


def test_a_pipeline_with_linear_regression_scores_as_the_regressor(training):
    pipeline = make_pipeline(FormulaTransformer(RIGHT, drop_intercept=True), LinearRegression())
    expected = cross_val_score(pipeline, training, training["y"], cv=KFold(3))
    assert_allclose(cross_val_score(FormulaRegressor(RIGHT), training, training["y"], cv=KFold(3)), expected)
    assert_allclose(cross_val_score(FormulaRegressor(f"y {RIGHT}"), training, cv=KFold(3)), expected)


def test_a_grid_search_finds_the_true_formula(training):
    y = (training["x1"] - 5) ** 2 + training["y"] / 10
    search = GridSearchCV(FormulaRegressor(), {"formula": ["~ x1", "~ poly(x1, 2)", "~ a + x2"]}, cv=3)
    assert search.fit(training, y).best_params_ == {"formula": "~ poly(x1, 2)"}


def test_a_clone_keeps_the_options_and_forgets_the_fit(training):
    options = {"contrasts": {"a": "contr.sum"}, "env": {"twice": lambda x: 2 * x}}
    fitted = FormulaTransformer(wk.Formula("~ a + twice(x1)"), **options).fit(training)
    copy = clone(fitted)
    assert not hasattr(copy, "design_")
    assert copy.fit(training).get_feature_names_out().tolist() == ["(Intercept)", "a1", "a2", "twice(x1)"]


@pytest.mark.parametrize("sparse", [False, True])
def test_the_transformer_never_changes_the_number_of_rows(sparse):
    frame = pd.DataFrame({"y": [None, 1, 2], "x": [1, None, 3], "g": ["a", "b", None]})
    matrix = FormulaTransformer("y ~ .", sparse=sparse, drop_intercept=True).fit_transform(frame)
    assert_array_equal(matrix.toarray() if sparse else matrix, [[1, 0], [np.nan, 1], [3, np.nan]])


def test_pandas_output_has_the_index_and_rs_names():
    frame = pd.DataFrame({"g": ["a", "b"], "x": [3, 4]}, ["first", "second"])
    columns = make_column_transformer((FormulaTransformer("~ g:x - 1"), ["g", "x"]), verbose_feature_names_out=False)
    output = columns.set_output(transform="pandas").fit_transform(frame)
    assert output.to_dict() == {"ga:x": {"first": 3, "second": 0}, "gb:x": {"first": 0, "second": 4}}


@pytest.mark.parametrize("make", [list, pd.DataFrame, lambda rows: np.array(rows, object)])
def test_unnamed_columns_are_numbered_and_keep_their_kinds(make):
    transformer = FormulaTransformer("~ x1 + log2(x0)")
    assert transformer.fit_transform(make([[2, "a"], [8, "b"]])).tolist() == [[1, 0, 1], [1, 1, 3]]
    assert not hasattr(transformer, "feature_names_in_")


def test_named_columns_are_found_by_name_and_unnamed_ones_by_position():
    transformer = FormulaTransformer("~ I(u - v) - 1").fit(pd.DataFrame({"u": [1], "v": [2], "w": [3]}))
    assert transformer.transform(pd.DataFrame({"v": [1], "u": [5]})).tolist() == [[4]]
    assert transformer.transform(np.array([[5, 1, 0]])).tolist() == [[4]]
    with pytest.raises(wk.DataError, match="expecting 3 features"):
        transformer.transform(np.array([[5, 1]]))


def test_the_transformer_does_not_lose_an_offset_silently(training):
    with pytest.raises(wk.FormulaError, match=r"offset\(t\)"):
        FormulaTransformer("~ x1 + offset(t)").fit(training)


def test_named_columns_are_never_read_by_position():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "z": [5.0, 3, 8, 1]})
    regressor, swapped = FormulaRegressor("~ x + z").fit(frame, 10 * frame.x + frame.z), frame[["z", "x"]]
    assert_allclose(regressor.predict(swapped.to_records(index=False)), [15, 23, 38, 41])
    for lazy in (dd.from_pandas(swapped, npartitions=2), pl.from_pandas(swapped).lazy()):
        with pytest.raises(wk.DataError, match="compute"):
            regressor.predict(lazy)


def test_a_missing_target_is_our_own_error():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [5.0, 3, None, 1]})
    with pytest.raises(wk.DataError, match="NaN"):
        FormulaRegressor("~ x").fit(frame, frame.y)
    with pytest.raises(wk.DataError, match="cannot be scored"):
        FormulaRegressor("y ~ x").fit(frame).score(frame)


def rare_level():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60), "g": ["rare", *random.choice(list("ab"), 59)]})
    return frame, frame.x + (frame.g == "a") + random.normal(size=60)


def test_a_grid_search_survives_a_level_that_occurs_once():
    frame, y = rare_level()
    searches = [
        (FormulaRegressor(unseen="zero"), {"formula": ["~ x + g", "~ x * g"]}, y),
        (FormulaClassifier(unseen="zero"), {"formula": ["~ x + g", "~ x * g"]}, y > 0),
        (
            make_pipeline(FormulaTransformer("x + g", unseen="zero", full_rank=False), Ridge()),
            {"ridge__alpha": [1, 2]},
            y,
        ),
    ]
    for estimator, grid, target in searches:
        search = GridSearchCV(estimator, grid, error_score="raise").fit(frame, target)
        assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_features_are_ranked_by_their_own_coefficients():
    x = np.random.default_rng(0).normal(size=(50, 3))
    assert RFE(FormulaRegressor(), n_features_to_select=1).fit(x, 100 + x @ [0.1, 0.2, 5]).support_.tolist() == [
        0,
        0,
        1,
    ]


def test_a_sparse_matrix_keeps_narrow_indices_beside_a_missing_value():
    frame, y = rare_level()
    matrix = FormulaTransformer("~ x + g", sparse=True).fit_transform(frame.assign(x=frame.x.where(frame.index > 0)))
    assert matrix.indices.dtype == matrix.indptr.dtype == np.int32
    assert Lasso(0.01).fit(matrix[1:], y[1:]).coef_.any()


@pytest.mark.parametrize("estimator", [FormulaRegressor("~ x"), FormulaClassifier("~ x"), FormulaTransformer("~ x")])
def test_a_fit_that_fails_leaves_the_estimator_unfitted(estimator):
    frame, y = rare_level()
    with pytest.raises(wk.DataError):
        estimator.fit(frame, y > 0).fit(frame[["g"]], y > 0)
    with pytest.raises(NotFittedError):
        estimator.predict(frame) if hasattr(estimator, "predict") else estimator.transform(frame)


def test_the_target_is_still_there_for_what_follows_the_fit():
    frame, y = rare_level()
    model, direct = FormulaRegressor("~ x").fit(frame, y).model_, wk.lm("y ~ x", frame.assign(y=y))
    assert_allclose(wk.vcov(model, cluster="g"), wk.vcov(direct, cluster="g"))
    assert_allclose(wk.update(model, ". ~ . + g").coefficients, wk.update(direct, ". ~ . + g").coefficients)


def test_the_classifier_is_logistic_regression_without_a_penalty():
    frame, y = rare_level()
    labels, weights = np.where(y > 0, "up", "down"), np.linspace(0.5, 2, 60)
    theirs = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(frame[["x"]], labels, weights)
    ours = FormulaClassifier("side ~ x").fit(frame.assign(side=labels), sample_weight=weights)
    assert_allclose(ours.predict_proba(frame), theirs.predict_proba(frame[["x"]]), rtol=1e-7)
    assert_allclose([*ours.intercept_, *ours.coef_[0]], [*theirs.intercept_, *theirs.coef_[0]], rtol=1e-7)


def test_a_regressor_with_a_family_predicts_means():
    regressor = FormulaRegressor("~ g", family="poisson").fit(pd.DataFrame({"g": list("aabb")}), [1, 3, 4, 6])
    assert_allclose(regressor.predict(pd.DataFrame({"g": list("ab")})), [2, 5])


CLASSED = pd.DataFrame({"s": [0, 1, 0, 1, 1, 0, 0, 1, 0, 1, 1, 1], "z": [1, 2, 3, 4, 5, 2, 1, 3, 4, 5, 2, 6]})


@pytest.mark.parametrize(("level", "unseen"), [(None, "error"), ("c", "nan")])
@pytest.mark.parametrize("formula", ["s ~ z + g", "s ~ z | g"])
def test_a_row_without_a_level_gets_no_class(formula, level, unseen):
    classifier = FormulaClassifier(formula, unseen=unseen).fit(CLASSED.assign(g=list("ab") * 6))
    with pytest.raises(wk.DataError, match="1 of the rows"):
        classifier.predict_proba({"z": [1, 1], "g": ["a", level]})


@pytest.mark.parametrize("aliased", ["k", "I(2 * z + k)", "k:z"])
@pytest.mark.parametrize("groups", ["abababababab", "cacababbabab"])  # The second separates c.
def test_an_aliased_column_changes_no_probability(aliased, groups):
    data, new = CLASSED.assign(g=list(groups), k=0), pd.DataFrame({"z": [9, 2, 3], "g": list(groups[:3]), "k": 1})
    found = FormulaClassifier(f"s ~ z + g + {aliased}").fit(data).predict_proba(new)
    assert_allclose(found[:, 1], wk.glm("s ~ z + g", data, "binomial").predict(new, type="response"))


def test_a_classifiers_response_may_have_any_name():
    renamed = CLASSED.rename(columns={"s": "my s"})
    assert FormulaClassifier("`my s` ~ z").fit(renamed).score(renamed) == FormulaClassifier("s ~ z").fit(CLASSED).score(
        CLASSED
    )

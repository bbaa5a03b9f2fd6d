"""JSON and pickle: what travels, what does not, and what a bad file says."""

import hashlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import wilkinson as wk

FORMULA = "y ~ poly(x1, 2) + a * scale(x2) + offset(log(t))"


@pytest.fixture
def fit(training):
    return wk.lm(FORMULA, training, weights="w")


@pytest.fixture(params=["design", "model"])
def saved(request, fit):
    """An object of either class."""
    return fit.design if request.param == "design" else fit


def reloaded(thing, env=None):
    return type(thing).from_json(thing.to_json(), env)


def test_another_process_gets_every_digit(fit, new, tmp_path, run_python):
    (tmp_path / "model.json").write_text(fit.to_json())
    (tmp_path / "design.json").write_text(fit.design.to_json())
    (tmp_path / "rest.pickle").write_bytes(pickle.dumps((fit, new)))
    printed = run_python("""
import pickle, pathlib, wilkinson as wk
fit = wk.LinearModel.from_json(pathlib.Path("model.json").read_text())
design = wk.Design.from_json(pathlib.Path("design.json").read_bytes())
pickled, new = pickle.loads(pathlib.Path("rest.pickle").read_bytes())
results = fit.predict(new, "prediction"), fit.summary().coefficients, design.matrix(new).X, pickled.residuals
pathlib.Path("results.pickle").write_bytes(pickle.dumps(results))
print(fit.summary())
""")
    expected = fit.predict(new, "prediction"), fit.summary().coefficients, fit.design.matrix(new).X, fit.residuals
    for got, wanted in zip(pickle.loads((tmp_path / "results.pickle").read_bytes()), expected, strict=True):
        assert_array_equal(got, wanted)
    assert str(fit.summary()).partition("Coefficients:")[2] in printed


def test_saving_again_gives_the_same_text(saved):
    assert reloaded(saved).to_json() == saved.to_json()


def test_a_file_may_be_reformatted(saved):
    text = json.dumps(json.loads(saved.to_json()), indent=2, sort_keys=True)
    assert type(saved).from_json(text).to_json() == saved.to_json()


def test_no_training_row_is_saved():
    def fitted(rows):
        x, y, w, extra = np.random.default_rng(0).uniform(1, 2, (4, rows))
        data = pd.DataFrame({"x": x, "y": y, "unused": "secret"}, [f"patient {row}" for row in range(rows)])
        fit = wk.lm("y ~ poly(x, 2) + scale(extra)", data, weights=w, offset=w, env={"extra": extra})
        return fit, np.concatenate([x, y, w, extra]).tolist()

    (small, values), (large, _) = fitted(50), fitted(5000)
    text = small.to_json()
    assert [value for value in values if repr(value)[:12] in text] == []
    assert "patient" not in text
    assert "secret" not in text
    assert len(large.to_json()) < 1.1 * len(text)
    assert len(pickle.dumps(large.design)) < 1.1 * len(pickle.dumps(small.design))


WITHOUT_ROWS = {
    "confint": wk.confint,
    "vcov": wk.vcov,
    "anova": lambda fit: wk.anova(fit).to_pandas(),
    "anova of type 2": lambda fit: wk.anova(fit, type=2).to_pandas(),
    "anova of type 3": lambda fit: wk.anova(fit, type=3).to_pandas(),
    "drop1": lambda fit: wk.drop1(fit).to_pandas(),
    "vif": lambda fit: wk.vif(fit).to_pandas(),
    "linear_hypothesis": lambda fit: wk.linear_hypothesis(fit, "aq = ar").to_pandas(),
}
WITH_ROWS = {
    "residuals": lambda fit: fit.residuals,
    "fitted_values": lambda fit: fit.fitted_values,
    "predict": wk.predict,
    "a weighted likelihood": wk.aic,
    "model_matrix": wk.model_matrix,
    "hatvalues": wk.hatvalues,
    "cooks_distance": wk.cooks_distance,
    "robust vcov": lambda fit: wk.vcov(fit, type="HC3"),
    "update": lambda fit: wk.update(fit, ". ~ . + x3"),
    "add1": lambda fit: wk.add1(fit, "~ . + x3"),
    "plot": wk.plot,
}


@pytest.mark.parametrize("name", WITHOUT_ROWS)
def test_what_needs_no_rows_is_unchanged_by_loading(fit, name):
    assert_array_equal(WITHOUT_ROWS[name](reloaded(fit)), WITHOUT_ROWS[name](fit))


@pytest.mark.parametrize("name", WITH_ROWS)
def test_what_needs_the_rows_says_so(fit, name):
    with pytest.raises(wk.ModelError, match="needs the training rows"):
        WITH_ROWS[name](reloaded(fit))


def test_an_unweighted_likelihood_needs_no_rows(training):
    fit = wk.lm(FORMULA, training)
    assert wk.aic(reloaded(fit)) == wk.aic(fit)


def test_a_file_cut_short_is_an_error(saved):
    text = saved.to_json()
    for length in range(0, len(text), 97):
        with pytest.raises(wk.WilkinsonError, match="damaged"):
            type(saved).from_json(text[:length])


def test_a_changed_digit_is_an_error(saved):
    text = saved.to_json()
    places = [at for at in range(text.index('"content"'), len(text)) if text[at - 1] == "." and text[at].isdigit()]
    assert places
    for at in places:
        with pytest.raises(wk.WilkinsonError, match="damaged"):
            type(saved).from_json(f"{text[:at]}{(int(text[at]) + 1) % 10}{text[at + 1 :]}")


@pytest.mark.parametrize("text", ["", "[]", "{}", "null", b"\xff\xfe\x00", None])
def test_what_is_no_saved_file_is_an_error(saved, text):
    with pytest.raises(wk.WilkinsonError, match="not a saved"):
        type(saved).from_json(text)


def test_a_missing_part_is_an_error_even_under_a_true_checksum(saved):
    document = json.loads(saved.to_json())
    for part in document["content"]:
        content = {key: value for key, value in document["content"].items() if key != part}
        checksum = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        with pytest.raises(wk.WilkinsonError, match=f"damaged.*{part}"):
            type(saved).from_json(json.dumps(document | {"content": content, "sha256": checksum}))


def test_a_newer_version_asks_for_an_upgrade(saved):
    with pytest.raises(wk.WilkinsonError, match=r"version 999.*upgrade"):
        type(saved).from_json(json.dumps(json.loads(saved.to_json()) | {"version": 999}))


def test_one_class_does_not_open_as_the_other(fit):
    with pytest.raises(wk.WilkinsonError, match="LinearModel"):
        wk.Design.from_json(fit.to_json())


def test_constants_are_saved_and_functions_must_be_given_again():
    fit = wk.lm("y ~ I(k * cube(x))", {"x": [1, 2, 3], "y": [2, 16, 54]}, env={"k": 2, "cube": lambda x: x**3})
    for thing in fit, fit.design:
        with pytest.raises(wk.WilkinsonError, match=r"'cube'.*env="):
            reloaded(thing)
    assert reloaded(fit.design, {"cube": lambda x: x**3, "k": 100}).matrix({"x": [4]}).X.tolist() == [[1, 128]]


def test_a_state_that_is_not_plain_data_cannot_be_saved():
    odd = wk.Transform(learn=set, apply=lambda seen, x: x * len(seen))
    with pytest.raises(wk.WilkinsonError, match="learned a set"):
        wk.model_matrix("~ odd(x)", {"x": [1, 2]}, env={"odd": odd}).design.to_json()


def test_several_responses_are_saved(training, new):
    fit = wk.lm("cbind(y, count) ~ a + x1", training)
    pd.testing.assert_frame_equal(reloaded(fit).predict(new), fit.predict(new), check_exact=True)


def test_a_loaded_model_still_knows_what_it_cannot_estimate():
    fit = wk.lm("y ~ a*b", {"y": [1, 2, 4, 5, 8, 9], "a": list("ppppqq"), "b": list("uuvvuu")})
    predicted = reloaded(fit).predict({"a": ["q", "q"], "b": ["u", "v"]})
    assert predicted.tolist() == pytest.approx([8.5, np.nan], nan_ok=True)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_matrix_pickles_with_its_design(training, new, sparse):
    matrix = wk.model_matrix(FORMULA, training, sparse)
    copy = pickle.loads(pickle.dumps(matrix))
    pd.testing.assert_frame_equal(copy.to_pandas(), matrix.to_pandas(), check_exact=True)
    assert_array_equal(copy.design.matrix(new).X, matrix.design.matrix(new).X)


def test_a_pickled_model_keeps_its_rows(fit):
    larger = wk.update(pickle.loads(pickle.dumps(fit)), ". ~ . + x3")
    assert_array_equal(larger.residuals, wk.update(fit, ". ~ . + x3").residuals)
